#pragma once

#include <string>
#include <vector>

#include "config/option_table.h"

namespace lakeload {

// docs/pipelines.md describes the file. Its paths have been made relative to the working directory.
struct PipelineFile {
  struct Entry {
    Names sources;
    Options options;    // The file's, the entry's and the flags', each above the one before.
    std::string place;  // Such as "pipeline.yml, line 3".
  };

  Options options;  // Those of the destination and of the run.
  std::vector<Entry> entries;
};

// Throws a usage error that gives the line.
PipelineFile ReadPipelineFile(const std::string& path, const Flags& flags);

}  // namespace lakeload
