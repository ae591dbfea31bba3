#include "source/text/bad_lines.h"

namespace lakeload {

bool LacksLineEnd(std::string_view line, const TextChunk& chunk) {
  return chunk.is_last &&
         std::string_view(line.end(), chunk.text.end()).find_first_of("\r\n") == std::string_view::npos;
}

bool IsCutOff(std::string_view line, const TextChunk& chunk) {
  if (!line.starts_with('{') || !LacksLineEnd(line, chunk)) return false;
  return ProblemOf([line] { const JsonDocument whole(line); }).has_value();
}

std::string LineFinder::operator()(int64_t number) {
  if (number < at_.number()) at_ = start_;
  while (at_.number() < number && !at_.done()) at_.Advance();
  return std::string(at_.line());
}

}  // namespace lakeload
