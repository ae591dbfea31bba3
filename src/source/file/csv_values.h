#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <utility>

#include "columnar/unchanged_cells.h"
#include "model/source.h"
#include "source/file/csv_block.h"
#include "source/file/csv_verdict.h"

namespace lakeload {

// Why a value that was loaded may not be what was meant.
enum class CsvCaution : uint8_t { kTwoMeanings, kCode, kCentury, kYearFirst };

struct CsvNote {
  int64_t row = 0;
  std::string text;  // It follows the value's place in a warning.
};

// The first note of each kind, by column.
using CsvNotes = std::map<std::pair<int32_t, CsvCaution>, CsvNote>;

// One column of a block, in the type that `layout` gives it. A row whose value does not fit is set aside in the block,
// which leaves the result too long. A value whose meaning is in doubt is no fault of its row, and always throws.
ArrayPtr ConvertCsvColumn(CsvBlock& block, int32_t index, const CsvColumn& column, const Layout& layout,
                          std::string_view unchanged_marker, UnchangedCells& unchanged, CsvNotes& notes);

}  // namespace lakeload
