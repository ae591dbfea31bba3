#pragma once

#include <memory>
#include <string_view>

#include "model/types.h"

namespace lakeload {

// Prints batches of one schema to stdout.
class RowPrinter {
 public:
  virtual ~RowPrinter() = default;
  virtual void Print(const arrow::RecordBatch& batch) = 0;
  virtual void Finish() {}
};

// "jsonl" and "csv" give every value exactly. "table" is for people: it shortens long values, and can show types.
std::unique_ptr<RowPrinter> NewRowPrinter(std::string_view format, bool shows_types);

}  // namespace lakeload
