#pragma once

#include <cstdint>

#include "columnar/unchanged_cells.h"
#include "model/source.h"
#include "source/file/csv_block.h"
#include "source/file/csv_verdict.h"

namespace lakeload {

// One column of a block, in the type that `layout` gives it. A row whose value does not fit is set aside in the block,
// which leaves the result too long. A value whose meaning is in doubt is no fault of its row, and always throws.
ArrayPtr ConvertCsvColumn(CsvBlock& block, int32_t index, const CsvColumn& column, const Layout& layout,
                          std::string_view unchanged_marker, UnchangedCells& unchanged);

}  // namespace lakeload
