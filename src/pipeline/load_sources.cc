#include "pipeline/load_sources.h"

#include "base/error.h"
#include "model/table_plan.h"
#include "pipeline/open.h"
#include "source/file/file_source.h"
#include "source/kafka/kafka_source.h"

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
class StreamNoter : public LoadSink, TableSink {
 public:
  const std::vector<StreamHeader>& streams() const { return streams_; }

  TableSink& Open(const StreamHeader& stream) override {
    streams_.push_back({.table = stream.table, .source_schema = stream.source_schema});
    return *this;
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
  bool Wants(Input* /*input*/) override { return false; }
  TypePtr SettledType(const std::string& /*column*/) override { return nullptr; }
  Layout Declare(const std::vector<SourceColumn>& /*columns*/, const std::string& /*where*/,
                 bool /*for_deletes*/) override {
    return {};
  }
  void Write(const ChangeBatch& /*changes*/) override {}
  bool TakeInPlace(std::vector<PlacedFile> /*files*/) override { return true; }
  void Truncate(const TruncateEvent& /*event*/) override {}
  void Skip(int64_t /*changes*/) override {}
  int64_t rows() const override { return 0; }
  void Purge(const std::string& /*column*/, int64_t /*version*/) override {}
  bool destroys_rows() const override { return false; }
  const WriteRule& rule() const override { return rule_; }
  const TableMemory& settings() const override { return settings_; }
  std::optional<std::string> Resume(const std::string& /*source*/) override { return std::nullopt; }
  void Advance(std::string /*checkpoint*/) override {}

  TableMemory settings_;
  WriteRule rule_;
  std::vector<StreamHeader> streams_;
};

}  // namespace

std::vector<TableName> TablesOfSources(const Names& sources, Destination& destination, const Options& options) {
  StreamNoter noter;
  Progress progress;
  if (IsKafka(sources)) {
    kafka::LookUpTables(sources[0], options, noter);
  } else {
    for (const FileLoad& load : FindLoads(sources, destination, options))
      OpenFileLoad(load, options, progress)->Read(noter);
  }
  std::set<TableName> tables;
  for (const StreamHeader& stream : noter.streams())
    tables.insert(TableOfStream(stream, options.table, destination.default_schema()));
  return {tables.begin(), tables.end()};
}

void LoadSources(const Names& sources, Destination& destination, const Options& options, Progress& progress,
                 const Loader::Reporter& report) {
  CheckFollow(sources, options);
  Loader loader(destination, options, progress, report);
  if (IsKafka(sources)) {
    if (options.run.replace_load)
      Fail(ErrorKind::kUsage,
           "a load from Kafka cannot be replaced, as it goes on from its offsets. Use --full-refresh");
    return loader.Load(*kafka::Open(sources[0], options), options.run.load_id);
  }
  for (const FileLoad& load : FindLoads(sources, destination, options)) {
    if (options.run.replace_load && load.load_id.empty()) {
      Fail(ErrorKind::kUsage, "--replace-load needs to know which load to replace. Name it with --load-id");
    }
    loader.Load(*OpenFileLoad(load, options, progress), load.load_id);
  }
}

}  // namespace lakeload
