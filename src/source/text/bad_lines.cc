#include "source/text/bad_lines.h"

namespace lakeload {

bool IsCutOff(std::string_view line, const TextChunk& chunk) {
  if (!chunk.is_last || !line.starts_with('{') || std::string_view(line.end(), chunk.text.end()).contains('\n'))
    return false;
  return ProblemOf([line] { const JsonDocument whole(line); }).has_value();
}

std::string LineFinder::operator()(int64_t number) {
  if (number < at_.number()) at_ = start_;
  while (at_.number() < number && !at_.done()) at_.Advance();
  return std::string(at_.line());
}

}  // namespace lakeload
