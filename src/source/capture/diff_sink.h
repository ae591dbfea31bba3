#pragma once

#include <functional>
#include <list>
#include <optional>
#include <set>
#include <string>

#include "model/forwarding_sinks.h"
#include "source/capture/row_sieve.h"

namespace lakeload::capture {

// Where a table stands before a diff.
struct DiffBasis {
  std::string table;   // For messages.
  std::string source;  // What the checkpoints go by.
  std::optional<Bookmark> stored;
  Bookmark blank;
  bool starts_afresh = true;
  bool is_latest = true;  // As in a Recollection.
  bool allows_empty = false;
  int64_t memory_bytes = 0;
};

// Takes every row of a source, as it lands, and gives a table just the changes since the last time.
class DiffTable : public ForwardingTableSink {
 public:
  DiffTable(TableSink& table, DiffBasis basis);

  Layout Declare(const std::vector<SourceColumn>& columns, const std::string& where, bool for_deletes) override;
  void Write(const ChangeBatch& changes) override;
  bool TakeInPlace(std::vector<PlacedFile> /*files*/) override { return false; }

  // To be called only when the source has been read to its end. Harmless to repeat.
  void Finish(LoadSink& sink);

 private:
  void StartSieve();
  void NoteColumn(const std::string& name, bool was_in_table);
  void WriteAs(const BatchPtr& rows, bool deletes, Origin origin);
  Origin OriginByKey(const BatchPtr& rows) const;
  BatchPtr RowsOfKeys(const arrow::RecordBatch& keys);

  DiffBasis basis_;
  bool has_work_ = false;
  std::optional<RowSieve> sieve_;  // From when the columns are known until the work is done.
  SchemaPtr schema_;
  std::optional<std::set<std::string>> earlier_columns_;  // Those of the last reading, if they count and are known.
  std::set<std::string> columns_;
  std::set<std::string> returned_;  // The table had them while a reading did not.
};

// Puts a DiffTable before each table.
class DiffSink : public ForwardingLoadSink {
 public:
  // It may complete the stream's header.
  using FindBasis = std::function<DiffBasis(StreamHeader& stream)>;

  DiffSink(LoadSink& sink, FindBasis find_basis) : ForwardingLoadSink(sink), find_basis_(std::move(find_basis)) {}

  TableSink& Open(const StreamHeader& stream) override;
  // Says that the streams opened so far have been read to their ends.
  void Finish();

 private:
  FindBasis find_basis_;
  std::list<DiffTable> tables_;
};

}  // namespace lakeload::capture
