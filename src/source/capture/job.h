#pragma once

#include <string>
#include <vector>

#include "model/options.h"
#include "source/capture/database.h"

namespace lakeload::capture {

// What is read once, and the tables that it feeds, which have one key.
struct Subject {
  Selection selection;
  std::vector<Options> tables;  // The options of each, which name it in full.
};

// Tables that are loaded together, and fail together: those of one subject, or all that follow one log.
struct Job {
  std::string url;
  Capture capture = Capture::kFull;
  Options options;  // Those of the run, and of the capture.
  std::vector<Subject> subjects;
};

}  // namespace lakeload::capture
