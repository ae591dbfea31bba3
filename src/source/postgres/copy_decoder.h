#pragma once

#include <string_view>
#include <vector>

#include "columnar/column_builder.h"
#include "source/capture/bad_values.h"
#include "source/capture/database.h"
#include "source/postgres/types.h"

namespace lakeload::postgres {

// Turns one binary COPY into batches of a relation's schema. It trusts no length, and is of no use once it has thrown.
class CopyDecoder {
 public:
  // Both must outlive it.
  CopyDecoder(const capture::Relation& relation, const std::vector<Wire>& wires);

  // Takes whole rows, as the server sends them, with the header before the first and the trailer after the last.
  void Add(std::string_view message);
  // Throws unless the trailer has come.
  void End() const;

  // How many bytes have been added since the last batch.
  size_t pending_bytes() const { return pending_bytes_; }
  BatchPtr TakeBatch();

 private:
  class Input;

  void StartBatch();
  void AddValue(size_t column, std::string_view bytes, ColumnBuilder& builder) const;
  void AddArray(size_t column, std::string_view bytes, ColumnBuilder& builder) const;
  Int128 DecimalOf(size_t column, std::string_view bytes, const arrow::DecimalType& type) const;
  [[noreturn]] void FailTime(size_t column, int64_t days_since_2000, int infinity) const;

  const capture::Relation& relation_;
  const std::vector<Wire>& wires_;
  SchemaPtr schema_;
  std::vector<ColumnBuilder> builders_;
  capture::BadValues bad_values_;
  size_t pending_bytes_ = 0;
  bool has_started_ = false;
  bool has_ended_ = false;
};

}  // namespace lakeload::postgres
