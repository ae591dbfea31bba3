#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "model/forwarding_sinks.h"
#include "transform/batch_mapper.h"
#include "transform/column_plan.h"

namespace lakeload {

// Stands before a table's sink, and takes the source's columns. A batch must have the very schema that Declare gave.
class MappingTableSink : public ForwardingTableSink {
 public:
  explicit MappingTableSink(MappedTable table) : ForwardingTableSink(table.sink), table_(std::move(table)) {}

  TypePtr SettledType(const std::string& column) override;
  Layout Declare(const std::vector<SourceColumn>& columns, const std::string& where, bool for_deletes) override;
  void Write(const ChangeBatch& changes) override;
  bool TakeInPlace(std::vector<PlacedFile> files) override;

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
