#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "json/parser.h"
#include "source/text/chunks.h"

// For the readers of lines, once a line has turned out to be bad.
namespace lakeload {

// Whether the input ends in this line of the chunk.
bool LacksLineEnd(std::string_view line, const TextChunk& chunk);

// Runs `step`, and gives what is wrong with the JSON that it reads, if anything.
std::optional<BadValue> ProblemOf(const auto& step) {
  try {
    step();
    return std::nullopt;
  } catch (const simdjson::simdjson_error& error) {
    return ExplainSyntax(error);
  } catch (const BadValue& problem) {
    return problem;
  }
}

// Whether the input ends in the middle of this line's object. More rows may then be missing, so it is no bad row.
bool IsCutOff(std::string_view line, const TextChunk& chunk);
inline constexpr std::string_view kCutOffNote = ". The input ends there, with no line end, so it may have been cut off";

// Finds a chunk's lines by their numbers, fastest in rising order. The chunk's text must outlive it.
class LineFinder {
 public:
  explicit LineFinder(const TextChunk& chunk) : start_(chunk), at_(chunk) {}

  std::string operator()(int64_t number);

 private:
  LineCursor start_;
  LineCursor at_;
};

}  // namespace lakeload
