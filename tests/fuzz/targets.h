#pragma once

#include <map>
#include <string_view>

// Each target gives arbitrary bytes to one of the program's parsers. It may throw an Error that is not kInternal, or a
// BadValue; anything else is a finding.
namespace lakeload::fuzz {

using Target = void (*)(std::string_view bytes);

// Whole inputs, through a dry run.
void FuzzSinger(std::string_view bytes);
void FuzzDebezium(std::string_view bytes);
void FuzzCsv(std::string_view bytes);
void FuzzJsonLines(std::string_view bytes);

// Compares the scanner with the parser.
void FuzzJsonScanner(std::string_view bytes);
// A schema, a line end, and an object to check against it.
void FuzzJsonSchema(std::string_view bytes);
void FuzzExpression(std::string_view bytes);
void FuzzUrl(std::string_view bytes);

// Relation and change messages, one after another.
void FuzzPgoutput(std::string_view bytes);
// The first byte chooses the type of the one column.
void FuzzCopy(std::string_view bytes);

// A table's first commit or, if their number is odd, a JSON checkpoint whose first line is `_last_checkpoint` too.
void FuzzDeltaLog(std::string_view bytes);
// A descriptor, a line end, and the bitmap of the file that it may name.
void FuzzDeletionVector(std::string_view bytes);

inline const std::map<std::string_view, Target> kTargets = {{"singer", FuzzSinger},
                                                            {"debezium", FuzzDebezium},
                                                            {"csv", FuzzCsv},
                                                            {"jsonl", FuzzJsonLines},
                                                            {"json_scanner", FuzzJsonScanner},
                                                            {"json_schema", FuzzJsonSchema},
                                                            {"expression", FuzzExpression},
                                                            {"url", FuzzUrl},
                                                            {"pgoutput", FuzzPgoutput},
                                                            {"copy", FuzzCopy},
                                                            {"delta_log", FuzzDeltaLog},
                                                            {"deletion_vector", FuzzDeletionVector}};

inline std::pair<std::string_view, std::string_view> SplitFirstLine(std::string_view bytes) {
  const size_t end = std::min(bytes.find('\n'), bytes.size());
  return {bytes.substr(0, end), bytes.substr(std::min(end + 1, bytes.size()))};
}

}  // namespace lakeload::fuzz
