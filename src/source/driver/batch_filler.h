#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "columnar/column_builder.h"
#include "source/capture/bad_values.h"
#include "source/capture/database.h"

namespace lakeload::driver {

// Two small letters or digits for each byte.
std::string HexOf(std::string_view bytes);

// Gathers the values of a relation into batches. Each goes into the type that its column is read as, exactly, or is
// refused through Relation::FailValue. Every column gets one value for each row.
class BatchFiller {
 public:
  BatchFiller(const capture::Relation& relation, const capture::TakeBatch& take);

  const capture::Relation& relation() const { return relation_; }
  arrow::Type::type id(size_t column) const { return builders_[column].id(); }

  // Runs `add`, which gives the column its value through the calls below, so that a bad one can be noted.
  void Fill(size_t column, const auto& add) { bad_values_.Guard(builders_[column], rows_, add); }

  void AddNull(size_t column) { builders_[column].AppendNull(); }
  void AddText(size_t column, std::string_view text);
  // A string gets them in hex.
  void AddBytes(size_t column, std::string_view bytes);
  void AddInteger(size_t column, int64_t value);
  void AddReal(size_t column, double value);
  void AddReal(size_t column, float value);
  // For a caller that knows the column's type: see ColumnBuilder::AppendStored.
  template <typename Value>
  void AddStored(size_t column, Value value) {
    builders_[column].AppendStored(value);
  }

  void EndRow();
  // Passes on the rows that are left.
  void Flush();

 private:
  void Restart();

  const capture::Relation& relation_;
  const capture::TakeBatch& take_;
  SchemaPtr schema_;
  std::vector<ColumnBuilder> builders_;
  capture::BadValues bad_values_;
  int64_t rows_ = 0;
  size_t bytes_ = 0;
};

}  // namespace lakeload::driver
