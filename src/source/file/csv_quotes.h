#pragma once

#include <string>
#include <string_view>

#include <arrow/csv/options.h>

#include "source/text/chunks.h"

namespace lakeload {

arrow::csv::ParseOptions CsvDialectOf(char delimiter);

// How many leading bytes of the text are whole rows.
size_t WholeCsvRows(std::string_view text, char delimiter);

// Throws for a quote that leaves in doubt where rows end.
void CheckCsvQuotes(const TextChunk& chunk, char delimiter, const std::string& name);

}  // namespace lakeload
