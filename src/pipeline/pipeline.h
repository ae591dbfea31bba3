#pragma once

#include <string>
#include <vector>

#include "config/option_table.h"

namespace lakeload {

// What is to be read from one source.
struct SourceEntries {
  Names sources;                 // One URL, or any number of files, folders and globs.
  std::vector<Options> entries;  // Only a database has more than one.
  Names places;                  // Of each entry, such as "pipeline.yml, line 3". Empty text for a command line.

  bool is_database() const;
};

// What a command is to work on.
struct Pipeline {
  Options options;  // Those of the destination and of the run.
  std::vector<SourceEntries> sources;
  bool is_from_file = false;
};

// These throw a usage error for options that do not suit their source. None connects to anything.
Pipeline PipelineOfLoad(const Names& sources, const Options& options);
Pipeline PipelineOfFile(const std::string& path, const Flags& flags);
// Takes the arguments of `load`, or one file whose name ends in .yml or .yaml.
Pipeline PipelineOf(const Names& arguments, const Flags& flags);

}  // namespace lakeload
