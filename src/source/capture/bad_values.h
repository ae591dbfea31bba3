#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "base/json.h"
#include "columnar/column_builder.h"
#include "source/capture/database.h"

// For a relation that `notes_bad_values`, a value that its column cannot hold is read as NULL, and a last column of the
// batch tells of it. Being a column, that stays with its row through sieves and spills. It is NULL for a good row,
// whose digest it therefore leaves as it was.
namespace lakeload::capture {

inline constexpr const char* kBadValuesColumn = "_lakeload_bad_values";

// Gathers that column while a batch is filled.
class BadValues {
 public:
  explicit BadValues(const Relation& relation) : is_on_(relation.notes_bad_values) {}

  // Runs `append`, which gives `builder` the value of this row or throws.
  [[gnu::always_inline]] void Guard(ColumnBuilder& builder, int64_t row, const auto& append) {
    try {
      append();
    } catch (const UnfitValue& unfit) {
      if (!is_on_) throw;
      Note(unfit, builder, row);
    }
  }

  // Ends the batch.
  BatchPtr AddTo(const BatchPtr& rows);

 private:
  void Note(const UnfitValue& unfit, ColumnBuilder& builder, int64_t row);

  bool is_on_;
  std::map<int64_t, Json> notes_;
};

struct NotedValue {
  size_t column;
  std::string value;
  std::string reason;
};

// `notes` is that column, and may be null.
std::vector<NotedValue> BadValuesOf(const ArrayPtr& notes, int64_t row);

}  // namespace lakeload::capture
