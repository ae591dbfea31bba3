#pragma once

#include <deque>
#include <exception>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/progress.h"
#include "load/tracked_table.h"
#include "model/table_plan.h"
#include "ops/row_matcher.h"
#include "transform/unwanted_table.h"

namespace lakeload::ops {

struct ReconcileOptions {
  bool compares_rows = false;  // Otherwise only keys, where there are any.
  bool fixes = false;
};

// The table is not meant to equal what the source has.
class NotComparable : public Error {
 public:
  explicit NotComparable(const std::string& message) : Error(ErrorKind::kUsage, message) {}
};

// For a source that has changes only.
[[noreturn]] void FailAsNotWhole(std::string_view what);

// Takes what a source would write to a table, in the table's names and types, and compares it with what is there.
// As its base does, it lands nothing.
class Comparison : public UnwantedTable {
 public:
  struct Declaration {
    std::vector<SourceColumn> columns;
    std::string where;
  };

  // Throws if there is no such table, or if it is not comparable.
  Comparison(Destination& destination, const TableName& name, const StreamHeader& stream, Options options,
             ReconcileOptions asked, int64_t memory_bytes, Progress& progress);

  bool Wants(Input* /*input*/) override { return true; }
  TypePtr SettledType(const std::string& column) override { return plan_.SettledType(column); }
  Layout Declare(const std::vector<SourceColumn>& columns, const std::string& where, bool for_deletes) override;
  void Write(const ChangeBatch& changes) override;
  bool rejects_bad_rows() const override { return options_.table.on_error == OnError::kReject; }
  // Leaves the row out of the comparison, as a load leaves it out of the table.
  void Reject(const BadRow& row) override;
  bool TakeInPlace(std::vector<PlacedFile> /*files*/) override { return false; }
  const TableMemory& settings() const override { return plan_.memory(); }
  const WriteRule& rule() const override { return plan_.rule(); }
  std::optional<std::string> Resume(const std::string& source) override;

  // Keys that have a higher position in the table are then left out.
  void SetReadingPosition(std::string position, int64_t micros);
  // Reads the table, once the whole source has been written.
  RowMatcher::Tally Finish();

  const StreamHeader& stream() const { return stream_; }
  const Options& options() const { return options_; }
  TrackedTable& table() { return table_; }
  RowMatcher& matcher() { return matcher_; }
  const std::vector<Declaration>& declarations() const { return declarations_; }
  // The number of the table's last load before the source was read.
  int64_t head_at_start() const { return head_at_start_; }
  // The name that the source's checkpoint goes by. Empty for files.
  const std::string& source() const { return source_; }
  const std::string& reading_position() const { return reading_position_; }
  int64_t reading_micros() const { return reading_micros_; }

 private:
  MetaColumns meta() const { return rule().fold ? rule().fold->meta : MetaColumns(); }
  Names ComparedOf(const arrow::Schema& columns) const;
  std::vector<RowMatcher::Standing> StandingsInTable(const arrow::RecordBatch& rows) const;

  StreamHeader stream_;
  Options options_;
  ReconcileOptions asked_;
  Progress& progress_;
  TrackedTable table_;
  TablePlan plan_;
  RowMatcher matcher_;
  int64_t head_at_start_;
  std::vector<Declaration> declarations_;
  std::set<std::string> declared_;  // As they land.
  std::string source_;
  std::string reading_position_;
  int64_t reading_micros_ = 0;
  int64_t bad_rows_ = 0;
  std::string first_bad_row_;
};

// Stands in for a load, and makes a comparison of each stream.
class ComparingSink : public LoadSink {
 public:
  // The references must outlive it. `memory_bytes` is for each table.
  ComparingSink(Destination& destination, const Options& options, ReconcileOptions asked, int64_t memory_bytes,
                Progress& progress)
      : destination_(destination), options_(options), asked_(asked), memory_bytes_(memory_bytes), progress_(progress) {}

  std::deque<Comparison>& comparisons() { return comparisons_; }
  // What kept the other streams' tables from being opened. Their rows are not wanted.
  const std::map<TableName, std::exception_ptr>& failures() const { return failures_; }

  TableSink& Open(const StreamHeader& stream) override;
  void ExpectCheckpoints() override;
  void Reach(Checkpoint /*checkpoint*/) override {}
  void AfterCommit(std::function<void()> /*action*/) override {}
  std::optional<std::string> CheckpointOf(const StreamHeader& /*stream*/, const std::string& /*source*/) override {
    return std::nullopt;
  }
  Names AllCheckpoints(const std::string& /*source*/) override { return {}; }
  void Pause(bool /*may_commit*/) override {}
  void Tick() override {}

 private:
  Destination& destination_;
  const Options& options_;
  ReconcileOptions asked_;
  int64_t memory_bytes_;
  Progress& progress_;
  std::deque<Comparison> comparisons_;
  std::map<TableName, std::exception_ptr> failures_;
};

}  // namespace lakeload::ops
