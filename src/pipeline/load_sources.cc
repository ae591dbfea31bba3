#include "pipeline/load_sources.h"

#include "base/error.h"
#include "pipeline/open.h"
#include "source/file/file_source.h"

namespace lakeload {

void LoadSources(const Names& sources, Destination& destination, const Options& options, Progress& progress,
                 const Loader::Reporter& report) {
  for (const std::string& source : sources) {
    if (const std::string scheme = SchemeOf(source); !scheme.empty()) {
      Fail(ErrorKind::kUsage, "{}: is not a kind of source that lakeload has. Give a file, a folder, a glob or -",
           scheme);
    }
  }
  Loader loader(destination, options, progress, report);
  for (const FileLoad& load : DiscoverLoads(sources, options, [](const std::string&) { return nullptr; })) {
    if (options.run.replace_load && load.load_id.empty()) {
      Fail(ErrorKind::kUsage, "--replace-load needs to know which load to replace. Name it with --load-id");
    }
    loader.Load(*OpenFileLoad(load, options, progress), load.load_id);
  }
}

}  // namespace lakeload
