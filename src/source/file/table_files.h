#pragma once

#include <string>
#include <vector>

#include "base/progress.h"
#include "model/source.h"
#include "source/file/discovery.h"
#include "source/text/input_file.h"

namespace lakeload {

struct SourceFile {
  FoundFile found;
  std::unique_ptr<InputFile> file;

  // Null for a pipe, which the ledger does not remember.
  Input* input() const { return found.is_pipe ? nullptr : file.get(); }
};

std::vector<Input*> InputsOf(const std::vector<const SourceFile*>& files);

// Loads files of rows into one table. Types are inferred over all of them, so their order does not matter to that.
void ReadTableFiles(const std::string& table_name, const std::vector<const SourceFile*>& files, LoadSink& sink,
                    const Options& options, Progress& progress);

}  // namespace lakeload
