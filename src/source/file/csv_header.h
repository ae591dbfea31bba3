#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <string>

#include "base/text.h"
#include "model/options.h"
#include "source/text/chunks.h"
#include "source/text/input_file.h"

namespace lakeload {

// What the start of a CSV file says of the rest.
struct CsvHeader {
  char delimiter = ',';
  int64_t lines_above = 0;
  Names names;              // None for a file that is blank.
  int32_t field_count = 0;  // With the nameless fields after the last name.
  bool quotes_all = false;
};

// Whether the table or the user knows a column of this name.
using IsColumn = std::function<bool(const std::string& name)>;

// Throws if the delimiter is in doubt, or if a title stands where the header should.
CsvHeader ReadCsvHeader(InputFile& file, const SourceOptions& options, const IsColumn& is_column);

// Chunks of whole rows, of which the first is the header.
ChunkReader CsvChunks(InputFile& file, const CsvHeader& header, const SourceOptions& options,
                      std::atomic<int64_t>* bytes_read = nullptr);

}  // namespace lakeload
