#include "pipeline/load_sources.h"

#include "base/error.h"
#include "model/table_plan.h"
#include "pipeline/databases.h"
#include "pipeline/open.h"
#include "source/capture/file_diff.h"
#include "source/file/file_source.h"
#include "source/kafka/kafka_source.h"
#include "transform/mapped_source.h"
#include "transform/unwanted_table.h"

namespace lakeload {

namespace {

bool IsKafka(const Names& sources) { return sources.size() == 1 && SchemeOf(sources[0]) == "kafka"; }

void CheckFollow(const Names& sources, const Options& options) {
  if (!IsKafka(sources) && (options.run.follow || !options.source.kafka_config.empty()))
    Fail(ErrorKind::kUsage, "{} is for a kafka: source", options.run.follow ? "--follow" : "--kafka-config");
  const bool is_one_load = !options.run.load_id.empty() || options.run.full_refresh || options.run.dry_run ||
                           options.table.mode == Mode::kOverwrite;
  if (options.run.follow && is_one_load)
    Fail(
        ErrorKind::kUsage,
        "--follow never ends, while --load-id, --full-refresh, --dry-run and an overwrite need an end. Run them apart");
}

std::vector<FileLoad> FindLoads(const Names& sources, Destination& destination, const Options& options) {
  for (const std::string& source : sources) {
    if (const std::string scheme = SchemeOf(source); !scheme.empty()) {
      Fail(ErrorKind::kUsage,
           "{}: is not a kind of source that lakeload has. Give a file, a folder, a glob, - or one kafka: URL", scheme);
    }
  }
  return DiscoverLoads(sources, options, [&](const std::string& source) { return destination.TreeOf(source); });
}

// Notes the streams of a source, and wants none of their rows.
class StreamNoter : public LoadSink {
 public:
  const std::vector<StreamHeader>& streams() const { return streams_; }

  TableSink& Open(const StreamHeader& stream) override {
    streams_.push_back({.table = stream.table, .source_schema = stream.source_schema});
    return UnwantedTable::Get();
  }
  void ExpectCheckpoints() override {}
  void Reach(Checkpoint /*checkpoint*/) override {}
  void AfterCommit(std::function<void()> /*action*/) override {}
  std::optional<std::string> CheckpointOf(const StreamHeader& stream, const std::string& /*source*/) override {
    Open(stream);
    return std::nullopt;
  }
  Names AllCheckpoints(const std::string& /*source*/) override { return {}; }
  void Pause(bool /*may_commit*/) override {}
  void Tick() override {}

 private:
  std::vector<StreamHeader> streams_;
};

// Names the tables of Kafka's topics to a sink, and sends no events.
class KafkaTables : public Source {
 public:
  KafkaTables(const std::string& url, const Options& options) : url_(url), options_(options) {}

  bool is_pipe() const override { return true; }
  void Read(LoadSink& sink) override { kafka::LookUpTables(url_, options_, sink); }

 private:
  const std::string& url_;
  const Options& options_;
};

}  // namespace

std::vector<TableName> TablesOfSources(const Names& sources, Destination& destination, const Options& options) {
  StreamNoter noter;
  Progress progress;
  if (IsKafka(sources)) {
    WithMaps(std::make_unique<KafkaTables>(sources[0], options), options)->Read(noter);
  } else {
    for (const FileLoad& load : FindLoads(sources, destination, options))
      WithMaps(OpenFileLoad(load, options, progress), options)->Read(noter);
  }
  std::set<TableName> tables;
  for (const StreamHeader& stream : noter.streams())
    tables.insert(TableOfStream(stream, options.table, destination.default_schema()));
  return {tables.begin(), tables.end()};
}

void LoadSources(const Names& sources, Destination& destination, const Options& options, Progress& progress,
                 const Loader::Reporter& report) {
  if (sources.size() == 1 && IsDatabase(sources[0])) {
    const std::unique_ptr<capture::Database> database = OpenDatabase(sources[0], options);
    for (const capture::Job& job : PlanJobs(sources[0], {options}, *database, destination.default_schema())) {
      Loader loader(destination, job.options, progress, report);
      RunJob(job, *database, loader);
    }
    return;
  }
  CheckFollow(sources, options);
  Loader loader(destination, options, progress, report);
  if (IsKafka(sources)) {
    if (options.run.replace_load)
      Fail(ErrorKind::kUsage,
           "a load from Kafka cannot be replaced, as it goes on from its offsets. Use --full-refresh");
    return loader.Load(*WithMaps(kafka::Open(sources[0], options), options), options.run.load_id);
  }
  for (const FileLoad& load : FindLoads(sources, destination, options)) {
    if (options.run.replace_load && load.load_id.empty()) {
      Fail(ErrorKind::kUsage, "--replace-load needs to know which load to replace. Name it with --load-id");
    }
    std::unique_ptr<Source> files = WithMaps(OpenFileLoad(load, options, progress), options);
    loader.Load(*capture::WithDiff(std::move(files), options, loader, destination.default_schema()), load.load_id);
  }
}

}  // namespace lakeload
