#pragma once

#include <thread>

#include "base/progress.h"

namespace lakeload {

// Shows a load's progress on stderr for as long as it lives: as a line that is redrawn on a terminal, and otherwise
// as a plain line every ten seconds.
class ProgressLine {
 public:
  explicit ProgressLine(const Progress& progress);

 private:
  std::jthread thread_;
};

}  // namespace lakeload
