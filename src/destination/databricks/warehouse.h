#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "destination/databricks/workspace.h"

namespace lakeload::databricks {

using QueryTags = std::map<std::string, std::string>;

// A statement that has ended, as far as can be told.
struct Statement {
  enum class State : uint8_t { kSucceeded, kFailed, kCanceled, kUnknown };
  using Row = std::vector<std::optional<std::string>>;

  State state = State::kUnknown;
  std::string error_code;
  std::string error_class;  // Such as "DELTA_CONCURRENT_APPEND", with no subclass.
  std::string message;
  bool result_is_gone = false;  // It succeeded, but the warehouse has let go of its rows.
  Names columns;
  std::vector<Row> rows;

  bool succeeded() const { return state == State::kSucceeded; }
  bool was_denied() const;
  // It met another writer, and committed nothing.
  bool lost_a_race() const;
  // That, or a fault of the service that may pass.
  bool is_worth_repeating() const;
  // Although it did not report success.
  bool may_have_committed() const;
  // A whole number of the first row.
  std::optional<int64_t> Count(std::string_view column) const;
};

// Paces the repeats of a statement.
inline Backoff StatementBackoff() { return {25, std::chrono::milliseconds(200), std::chrono::seconds(60)}; }

// How long a statement that was sent is given to show itself in the warehouse's history.
inline constexpr double kShowSeconds = 5;

// The Statement Execution API of one SQL warehouse. Safe from any thread.
class Warehouse {
 public:
  explicit Warehouse(Workspace& workspace) : workspace_(workspace) {}

  // Throws unless there is such a warehouse, and the caller may see it. Does not start it.
  Json Describe();

  // For a statement that is harmless to repeat, which happens after a lost reply or a race. Try returns a failure and
  // Run throws it. `action` completes "cannot".
  Statement Try(const std::string& sql, const QueryTags& tags = {});
  Statement Run(const std::string& sql, const std::string& action, const QueryTags& tags = {});
  // For one that is not. Its state may be unknown, and it may then still be running.
  Statement TryOnce(const std::string& sql, const QueryTags& tags);
  [[noreturn]] void FailFrom(const Statement& statement, const std::string& action);

  // Sends a statement at most once, and gives its id, or nothing if it is unknown whether it arrived. After an
  // exception it did not. `token` is unique to this call. The caller holds a SignalGrace until Await has returned.
  std::optional<std::string> Submit(const std::string& sql, const std::string& token, QueryTags tags);
  // The id of the statement that was submitted with this token, if the history shows it. The history can lag.
  std::optional<std::string> FindByToken(const std::string& token, int64_t sent_at_ms);
  // Waits for the end of a statement, and cancels it once `patience_seconds` have passed. After a signal it cancels
  // the statement and throws.
  Statement Await(const std::string& id, std::optional<double> patience_seconds = std::nullopt);

 private:
  const std::string& id() const;
  void Cancel(const std::string& id);
  [[noreturn]] void CancelAndStop(const std::string& id);
  Json ReadHistory(const std::string& query);
  std::optional<Statement> Poll(const std::string& id);
  std::optional<Statement> PollHistory(const std::string& id);
  void ReadRows(Json chunk, const std::string& id, Statement& statement);

  Workspace& workspace_;
};

}  // namespace lakeload::databricks
