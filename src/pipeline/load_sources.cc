#include "pipeline/load_sources.h"

#include "base/error.h"
#include "model/table_plan.h"
#include "pipeline/open.h"
#include "source/file/file_source.h"

namespace lakeload {

namespace {

std::vector<FileLoad> FindLoads(const Names& sources, Destination& destination, const Options& options) {
  for (const std::string& source : sources) {
    if (const std::string scheme = SchemeOf(source); !scheme.empty()) {
      Fail(ErrorKind::kUsage, "{}: is not a kind of source that lakeload has. Give a file, a folder, a glob or -",
           scheme);
    }
  }
  return DiscoverLoads(sources, options, [&](const std::string& source) { return destination.TreeOf(source); });
}

// Notes the streams of a source, and wants none of their rows.
class StreamNoter : public LoadSink, TableSink {
 public:
  const std::vector<StreamHeader>& streams() const { return streams_; }

  TableSink& Open(const StreamHeader& stream) override {
    streams_.push_back({.table = stream.table});
    return *this;
  }
  void ExpectCheckpoints() override {}
  void Reach(Checkpoint /*checkpoint*/) override {}
  void Tick() override {}

 private:
  bool Wants(Input* /*input*/) override { return false; }
  TypePtr SettledType(const std::string& /*column*/) override { return nullptr; }
  Layout Declare(const std::vector<SourceColumn>& /*columns*/, const std::string& /*where*/) override { return {}; }
  void Write(const ChangeBatch& /*changes*/) override {}
  bool TakeInPlace(std::vector<PlacedFile> /*files*/) override { return true; }
  void Truncate(const Truncation& /*truncation*/) override {}
  std::optional<Checkpoint> LastCheckpoint(const std::string& /*source*/) override { return std::nullopt; }

  std::vector<StreamHeader> streams_;
};

}  // namespace

std::vector<TableName> TablesOfSources(const Names& sources, Destination& destination, const Options& options) {
  StreamNoter noter;
  Progress progress;
  for (const FileLoad& load : FindLoads(sources, destination, options))
    OpenFileLoad(load, options, progress)->Read(noter);
  std::set<TableName> tables;
  for (const StreamHeader& stream : noter.streams())
    tables.insert(TableOfStream(stream, options.table, destination.default_schema()));
  return {tables.begin(), tables.end()};
}

void LoadSources(const Names& sources, Destination& destination, const Options& options, Progress& progress,
                 const Loader::Reporter& report) {
  Loader loader(destination, options, progress, report);
  for (const FileLoad& load : FindLoads(sources, destination, options)) {
    if (options.run.replace_load && load.load_id.empty()) {
      Fail(ErrorKind::kUsage, "--replace-load needs to know which load to replace. Name it with --load-id");
    }
    loader.Load(*OpenFileLoad(load, options, progress), load.load_id);
  }
}

}  // namespace lakeload
