#include "pipeline/load_sources.h"

#include <filesystem>
#include <map>
#include <set>

#include "base/error.h"
#include "base/log.h"
#include "base/secrets.h"
#include "cloud/buckets.h"
#include "config/passwords.h"
#include "model/table_plan.h"
#include "pipeline/open.h"
#include "source/capture/file_diff.h"
#include "source/file/file_source.h"
#include "source/kafka/kafka_source.h"
#include "transform/mapped_source.h"
#include "transform/unwanted_table.h"

namespace lakeload {

namespace {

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

// Warns when a table is refreshed by a second load of a series. `firsts` has the id of each table's first.
void NoteRefreshes(const LoadReport& report, std::map<TableName, std::string>& firsts) {
  for (const TableReport& table : report.tables) {
    if (table.status != LoadStatus::kLoaded && table.status != LoadStatus::kPlanned) continue;
    const std::string& first = firsts.try_emplace(table.table, report.load_id).first->second;
    if (first == report.load_id) continue;
    Warn(
        "{0}: under --full-refresh each load_id= folder stands for the whole table, so only the last one's rows stay. "
        "To keep them all, load the folder load_id={1} alone with --full-refresh --force, and then the series with "
        "--since-load {1} --force",
        table.table.ToString(), first);
  }
}

}  // namespace

// No message quotes a source that may be a mistyped URL.
std::vector<FileLoad> FindLoads(const Names& sources, Destination& destination, const Options& options) {
  constexpr std::string_view kAdvice =
      "Give a file, a folder, a glob, -, an s3://, abfss:// or gs:// URL, or one URL that starts with postgresql://, "
      "mysql://, sqlite:, odbc: or kafka://";
  for (const std::string& source : sources) {
    if (const std::string scheme = SchemeOf(source); !scheme.empty() && !cloud::IsBucketUrl(source))
      Fail(ErrorKind::kUsage, "{}: is not a kind of source that lakeload has. {}", UnlessSecret(scheme), kAdvice);
  }
  try {
    return DiscoverLoads(sources, options, [&](const std::string& source) { return destination.TreeOf(source); });
  } catch (const Error& error) {
    const auto is_secret = [&](const std::string& source) {
      return !cloud::IsBucketUrl(source) && MayHoldPassword(source) &&
             std::string_view(error.what()).contains(Redact(source));
    };
    std::error_code ignored;
    if (const auto secret = std::ranges::find_if(sources, is_secret);
        secret == sources.end() || std::filesystem::exists(*secret, ignored))
      throw;
    Fail(ErrorKind::kUsage, "the source, which is not shown as it may hold a password, gives no file and is no URL. {}",
         kAdvice);
  }
}

bool IsKafka(const Names& sources) { return sources.size() == 1 && SchemeOf(sources[0]) == "kafka"; }

std::vector<TableName> TablesOfPaths(const Names& sources, Destination& destination, const Options& options) {
  const auto table_of = [&](const std::string& name) {
    return TableOfStream({.table = {std::string(kDefaultSchema), name}}, options.table, destination.default_schema());
  };
  if (!options.table.table.empty()) return {table_of("")};
  if (IsKafka(sources) || !options.transform.stream_maps.empty()) return {};
  std::set<TableName> tables;
  try {
    for (const FileLoad& load : FindLoads(sources, destination, options)) {
      for (const auto& [name, files] : load.tables) {
        if (files[0].format != Format::kSinger && files[0].format != Format::kDebezium) tables.insert(table_of(name));
      }
    }
  } catch (const Error& error) {
    // An export that has not arrived is a failure of the table that it has fed so far.
    if (error.kind() != ErrorKind::kUsage || sources.size() > 1) return {};
    try {
      const TableName usual = table_of(TableOfAbsentSource(sources[0]));
      if (destination.OpenTable(usual)->Refresh()) return {usual};
    } catch (const Error&) {
      return {};
    }
    return {};
  }
  return {tables.begin(), tables.end()};
}

std::vector<TableName> TablesOfSources(const Names& sources, Destination& destination, const Options& options) {
  StreamNoter noter;
  Progress progress;
  if (IsKafka(sources)) {
    const auto name_tables = [&](LoadSink& sink) { kafka::LookUpTables(sources[0], options, sink); };
    WithMaps(std::make_unique<FunctionSource>(/*is_pipe=*/true, name_tables), options)->Read(noter);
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
                 Accountant& accountant, const Loader::Reporter& report) {
  bool is_refreshed_series = false;
  std::map<TableName, std::string> first_refreshes;
  const auto note_and_report = [&](const LoadReport& ended) {
    if (is_refreshed_series) NoteRefreshes(ended, first_refreshes);
    report(ended);
  };
  Loader loader(destination, options, progress, note_and_report, &accountant);
  if (IsKafka(sources)) {
    if (options.run.replace_load)
      Fail(ErrorKind::kUsage,
           "a load from Kafka cannot be replaced, as it goes on from its offsets. Use --full-refresh");
    return loader.Load(*WithMaps(kafka::Open(sources[0], options), options), options.run.load_id);
  }
  const std::vector<FileLoad> loads = FindLoads(sources, destination, options);
  is_refreshed_series = options.run.full_refresh && loads.size() > 1;
  for (const FileLoad& load : loads) {
    accountant.set_place(loads.size() == 1        ? SeriesPlace::kAlone
                         : &load == &loads.back() ? SeriesPlace::kLast
                                                  : SeriesPlace::kEarlier);
    if (options.run.replace_load && load.load_id.empty()) {
      Fail(ErrorKind::kUsage, "--replace-load needs to know which load to replace. Name it with --load-id");
    }
    std::unique_ptr<Source> files = WithMaps(OpenFileLoad(load, options, progress), options);
    loader.Load(*capture::WithDiff(std::move(files), options, loader, destination.default_schema()), load.load_id);
  }
}

}  // namespace lakeload
