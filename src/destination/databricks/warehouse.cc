#include "destination/databricks/warehouse.h"

#include <re2/re2.h>

#include "base/cost.h"
#include "base/error.h"
#include "base/ids.h"
#include "base/log.h"
#include "base/signals.h"

namespace lakeload::databricks {
namespace {

const std::string kStatementsPath = "/api/2.0/sql/statements";
const std::string kHistoryPath = "/api/2.0/sql/history/queries";
constexpr const char* kTokenTag = "lakeload_statement";
constexpr int64_t kClockSkewMillis = 300'000;
constexpr int64_t kLongestDelayMillis = 3'600'000;
constexpr double kCancelSeconds = 30;

Statement FailedWith(const std::string& error_code, std::string_view message) {
  Statement statement{
      .state = Statement::State::kFailed, .error_code = error_code, .message = std::string(Trim(message))};
  re2::RE2::PartialMatch(message, R"(\[([A-Z][A-Z0-9_]+)[A-Z0-9_.]*\])", &statement.error_class);
  return statement;
}

}  // namespace

bool Statement::was_denied() const {
  return state == State::kFailed && (error_class == "INSUFFICIENT_PERMISSIONS" ||
                                     error_class == "UNAUTHORIZED_ACCESS" || message.contains("PERMISSION_DENIED:"));
}

bool Statement::lost_a_race() const {
  static const Names classes = {"DELTA_CONCURRENT_APPEND",
                                "DELTA_CONCURRENT_DELETE_READ",
                                "DELTA_CONCURRENT_DELETE_DELETE",
                                "DELTA_CONCURRENT_WRITE",
                                "DELTA_PROTOCOL_CHANGED",
                                "DELTA_METADATA_CHANGED",
                                "COPY_INTO_DUPLICATED_FILES_COPY_NOT_ALLOWED"};
  return std::ranges::contains(classes, error_class);
}

bool Statement::may_have_committed() const {
  return !lost_a_race() && (is_worth_repeating() || error_code == "INTERNAL_ERROR");
}

bool Statement::is_worth_repeating() const {
  static const Names codes = {"ABORTED",
                              "IO_ERROR",
                              "RESOURCE_EXHAUSTED",
                              "SERVICE_UNDER_MAINTENANCE",
                              "TEMPORARILY_UNAVAILABLE",
                              "WORKSPACE_TEMPORARILY_UNAVAILABLE"};
  return state == State::kUnknown || lost_a_race() || std::ranges::contains(codes, error_code);
}

std::optional<int64_t> Statement::Count(std::string_view column) const {
  const size_t index = std::ranges::find(columns, column) - columns.begin();
  if (rows.empty() || index >= rows[0].size() || !rows[0][index]) return std::nullopt;
  return std::stoll(*rows[0][index]);
}

const std::string& Warehouse::id() const {
  const std::string& id = workspace_.connection().warehouse_id;
  if (id.empty())
    Fail(ErrorKind::kUsage, "no SQL warehouse is given. Name one with --warehouse or DATABRICKS_WAREHOUSE_ID");
  return id;
}

Json Warehouse::Describe() {
  const HttpReply reply = workspace_.Send({.url = "/api/2.0/sql/warehouses/" + id()});
  if (reply.status == 403) {
    Fail(ErrorKind::kDenied,
         "{} may not use the SQL warehouse {}. An admin must give it CAN USE, on the warehouse's Permissions page",
         workspace_.Principal(), id());
  }
  if (reply.status == 404 || MemberOr<std::string>(BodyOf(reply), "state", "").starts_with("DELET")) {
    Fail(ErrorKind::kUsage, "{} has no SQL warehouse {}. Its id is the end of its HTTP path",
         workspace_.connection().host, id());
  }
  if (!reply.ok()) workspace_.FailFrom(reply, "find the SQL warehouse " + id());
  return BodyOf(reply);
}

std::optional<std::string> Warehouse::Submit(const std::string& sql, const std::string& token, QueryTags tags) {
  FailIfStopping();
  tags[kTokenTag] = token;
  Json body = {
      {"warehouse_id", id()}, {"statement", std::format("{}\n-- lakeload {}", sql, token)}, {"wait_timeout", "0s"}};
  for (const auto& [key, value] : tags)
    body["query_tags"].push_back({{"key", key}, {"value", FirstCodePoints(value, 128)}});
  const HttpReply reply = workspace_.Send({.method = "POST",
                                           .url = kStatementsPath,
                                           .headers = {"Content-Type: application/json"},
                                           .body = Dump(body),
                                           .must_not_repeat = true});
  if (!reply.ok() && !IsUndecided(reply)) {
    Describe();
    workspace_.FailFrom(reply, "send a statement");
  }
  CostMeter::Add({.statements = 1});
  const auto statement_id = MemberOr<std::string>(BodyOf(reply), "statement_id", "");
  return statement_id.empty() ? std::nullopt : std::optional(statement_id);
}

Json Warehouse::ReadHistory(const std::string& query) {
  const HttpReply reply = workspace_.Send({.url = kHistoryPath + "?" + query});
  if (!reply.ok())
    Warn("the query history cannot be read (HTTP {}), so a statement whose reply was lost cannot be found or canceled",
         reply.status);
  return BodyOf(reply);
}

std::optional<std::string> Warehouse::FindByToken(const std::string& token, int64_t sent_at_ms) {
  std::string query = std::format(
      "filter_by.query_start_time_range.start_time_ms={}&filter_by.query_start_time_range.end_time_ms={}&max_results="
      "1000",
      sent_at_ms - kClockSkewMillis, sent_at_ms + kLongestDelayMillis);
  for (std::string page_token;;) {
    const Json page = ReadHistory(query + page_token);
    for (const Json& entry : MemberOr(page, "res", Json())) {
      // In the tags, or in the text's last line.
      if (Dump(entry).contains(token)) return entry.at("query_id").get<std::string>();
    }
    page_token = MemberOr<std::string>(page, "next_page_token", "");
    if (page_token.empty()) return std::nullopt;
    page_token = "&page_token=" + PercentEncode(page_token);
  }
}

void Warehouse::ReadRows(Json chunk, const std::string& id, Statement& statement) {
  while (true) {
    for (const Json& values : MemberOr(chunk, "data_array", Json())) {
      Statement::Row& row = statement.rows.emplace_back();
      for (const Json& value : values)
        row.push_back(value.is_null() ? std::nullopt : std::optional(value.get<std::string>()));
    }
    const auto next = MemberOr<int64_t>(chunk, "next_chunk_index", -1);
    if (next < 0) return;
    const std::optional<Json> found = workspace_.Find(
        std::format("{}/{}/result/chunks/{}", kStatementsPath, PercentEncode(id), next), "a statement's result");
    if (!found)
      Fail(ErrorKind::kRetry, "a statement's result expired while it was being read. Run the same command again");
    chunk = *found;
  }
}

// For a statement that is another principal's, or is too old for its status to be kept.
std::optional<Statement> Warehouse::PollHistory(const std::string& id) {
  const Json entries = MemberOr(ReadHistory("filter_by.statement_ids=" + PercentEncode(id)), "res", Json());
  if (entries.empty()) return Statement();
  const auto status = MemberOr<std::string>(entries[0], "status", "");
  if (status == "FINISHED") return Statement{.state = Statement::State::kSucceeded, .result_is_gone = true};
  if (status == "CANCELED") return Statement{.state = Statement::State::kCanceled};
  if (status == "FAILED") return FailedWith("", MemberOr<std::string>(entries[0], "error_message", ""));
  return std::nullopt;
}

// Nothing while it is alive.
std::optional<Statement> Warehouse::Poll(const std::string& id) {
  const HttpReply reply = workspace_.Send({.url = kStatementsPath + "/" + PercentEncode(id)});
  if (reply.status == 403 || reply.status == 404) return PollHistory(id);
  if (!reply.ok()) workspace_.FailFrom(reply, "follow the statement " + id);
  const Json body = BodyOf(reply);
  const auto state = body.at("status").at("state").get<std::string>();
  if (state == "CANCELED") return Statement{.state = Statement::State::kCanceled};
  if (state == "FAILED") {
    const Json error = MemberOr(body["status"], "error", Json());
    return FailedWith(MemberOr<std::string>(error, "error_code", ""), MemberOr<std::string>(error, "message", ""));
  }
  if (state != "SUCCEEDED" && state != "CLOSED") return std::nullopt;
  Statement statement{.state = Statement::State::kSucceeded, .result_is_gone = state == "CLOSED"};
  const Json manifest = MemberOr(body, "manifest", Json());
  for (const Json& column : MemberOr(MemberOr(manifest, "schema", Json()), "columns", Json()))
    statement.columns.push_back(column.at("name").get<std::string>());
  ReadRows(MemberOr(body, "result", Json()), id, statement);
  if (MemberOr(manifest, "truncated", false))
    Fail(ErrorKind::kRefused, "the warehouse cut a result short. Ask for fewer rows, with --limit");
  return statement;
}

void Warehouse::Cancel(const std::string& id) {
  workspace_.Send({.method = "POST", .url = std::format("{}/{}/cancel", kStatementsPath, PercentEncode(id))});
}

void Warehouse::CancelAndStop(const std::string& id) {
  Cancel(id);
  std::optional<Statement> ended = Poll(id);
  for (const Stopwatch waited; !ended && waited.seconds() < kCancelSeconds; ended = Poll(id)) SleepSeconds(0.2);
  Fail(ErrorKind::kRetry, "stopped by a signal; the warehouse {} its statement",
       !ended               ? "is still canceling"
       : ended->succeeded() ? "had finished"
                            : "has canceled");
}

Statement Warehouse::Await(const std::string& id, std::optional<double> patience_seconds) {
  bool is_canceled = false;
  // Late by a tenth of the time taken, at most.
  for (const Stopwatch waited; !StopWasRequested(); SleepSeconds(std::clamp(waited.seconds() / 10, 0.03, 1.0))) {
    try {
      if (std::optional<Statement> ended = Poll(id); ended && !StopWasRequested()) {
        CostMeter::Add({.seconds = waited.seconds()});
        return std::move(*ended);
      }
    } catch (const Error&) {
      if (!StopWasRequested()) throw;
    }
    if (patience_seconds && waited.seconds() >= *patience_seconds && !std::exchange(is_canceled, true)) Cancel(id);
    if (waited.seconds() > 20)
      LogLineOnce(is_canceled ? "waiting for the warehouse to cancel the statement " + id
                              : "waiting for the warehouse, which may be starting");
  }
  CancelAndStop(id);
}

Statement Warehouse::Try(const std::string& sql, const QueryTags& tags) {
  Backoff backoff = StatementBackoff();
  Statement statement;
  do {
    const SignalGrace grace;
    const std::optional<std::string> id = Submit(sql, NewUuid(), tags);
    statement = id ? Await(*id) : Statement();
    FailIfStopping();
    // No rows must not be taken for the answer.
    if (statement.result_is_gone) statement = Statement();
  } while (statement.is_worth_repeating() && backoff.Wait());
  return statement;
}

Statement Warehouse::Run(const std::string& sql, const std::string& action, const QueryTags& tags) {
  Statement statement = Try(sql, tags);
  if (!statement.succeeded()) FailFrom(statement, action);
  return statement;
}

Statement Warehouse::TryOnce(const std::string& sql, const QueryTags& tags) {
  const SignalGrace grace;
  const std::string token = NewUuid();
  const int64_t sent_at_ms = NowMillis();
  std::optional<std::string> id = Submit(sql, token, tags);
  for (const Stopwatch waited; !id && waited.seconds() < kShowSeconds; SleepSeconds(0.5))
    id = FindByToken(token, sent_at_ms);
  if (id) return Await(*id);
  FailIfStopping();
  return {};
}

void Warehouse::FailFrom(const Statement& statement, const std::string& action) {
  if (statement.was_denied()) workspace_.FailAsDenied(statement.message, action);
  if (statement.state == Statement::State::kCanceled)
    Fail(ErrorKind::kRetry, "cannot {}: its statement was canceled on the warehouse", action);
  if (statement.state == Statement::State::kUnknown)
    Fail(ErrorKind::kRetry, "cannot {}: the warehouse gives no answer", action);
  // What follows the first lines is the statement again, or a query plan.
  std::string_view reason = statement.message;
  for (const std::string_view tail : {"== SQL", "SQLSTATE:", "\n\tat "}) reason = reason.substr(0, reason.find(tail));
  reason = Trim(FirstCodePoints(reason, 1000));
  if (reason.ends_with('.')) reason.remove_suffix(1);
  const bool may_pass = statement.lost_a_race() || statement.may_have_committed();
  Fail(may_pass ? ErrorKind::kRetry : ErrorKind::kRefused, "cannot {}: {}", action, reason);
}

}  // namespace lakeload::databricks
