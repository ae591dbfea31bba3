#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "model/source.h"
#include "transform/batch_mapper.h"
#include "transform/column_plan.h"

namespace lakeload {

// Stands before a table's sink, and takes the source's columns. A batch must have the very schema that Declare gave.
class MappingTableSink : public TableSink {
 public:
  explicit MappingTableSink(MappedTable table) : table_(std::move(table)) {}

  TypePtr SettledType(const std::string& column) override;
  Layout Declare(const std::vector<SourceColumn>& columns, const std::string& where, bool for_deletes) override;
  void Write(const ChangeBatch& changes) override;
  bool TakeInPlace(std::vector<PlacedFile> files) override;

  bool Wants(Input* input) override { return table_.sink.Wants(input); }
  void Skip(int64_t changes) override { table_.sink.Skip(changes); }
  int64_t rows() const override { return table_.sink.rows(); }
  void Truncate(const TruncateEvent& event) override { table_.sink.Truncate(event); }
  void Purge(const std::string& column, int64_t version) override { table_.sink.Purge(column, version); }
  bool destroys_rows() const override { return table_.sink.destroys_rows(); }
  const TableMemory& settings() const override { return table_.sink.settings(); }
  const WriteRule& rule() const override { return table_.sink.rule(); }
  std::optional<std::string> Resume(const std::string& source) override { return table_.sink.Resume(source); }
  void Advance(std::string checkpoint) override { table_.sink.Advance(std::move(checkpoint)); }
  void Attach(std::shared_ptr<const PosixFile> content) override { table_.sink.Attach(std::move(content)); }
  std::shared_ptr<arrow::io::RandomAccessFile> OpenAttachment() override { return table_.sink.OpenAttachment(); }

 private:
  // One set of the source's columns.
  struct Declaration {
    std::vector<SourceColumn> columns;
    std::string where;
    bool for_deletes = false;
    std::unique_ptr<BatchMapper> mapper;  // Null when nothing changes.
  };

  MappedTable table_;
  std::map<SchemaPtr, Declaration> declarations_;
};

}  // namespace lakeload
