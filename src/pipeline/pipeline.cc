#include "pipeline/pipeline.h"

#include "base/error.h"
#include "config/pipeline_file.h"
#include "pipeline/databases.h"
#include "pipeline/load_sources.h"

namespace lakeload {
namespace {

bool IsPipelineFile(const std::string& path) {
  return !path.contains("://") && (Lower(path).ends_with(".yml") || Lower(path).ends_with(".yaml"));
}

// Empty if there is none.
std::string_view FlagForDatabases(const Options& options, bool is_kafka) {
  const CaptureOptions& asked = options.capture;
  for (const auto& [flag, is_given] :
       {std::pair("--capture", asked.kind && (is_kafka || asked.kind != Capture::kDiff)),
        std::pair("--cursor", !asked.cursor.empty()),
        std::pair("--overlap", asked.overlap_seconds || asked.overlap_count != 0),
        std::pair("--columns", !asked.columns.empty()), std::pair("--where", !asked.filter.empty()),
        std::pair("--query", !asked.query.empty()), std::pair("--install", asked.installs),
        std::pair("--uninstall", asked.uninstalls), std::pair("--slot", !asked.slot.empty()),
        std::pair("--publication", !asked.publication.empty()),
        std::pair("--exclude-table", !options.source.excluded_tables.empty())}) {
    if (is_given) return flag;
  }
  return "";
}

void CheckOptionsSuit(const Names& sources, const Options& options, bool is_from_file) {
  const bool is_database = std::ranges::any_of(sources, IsDatabase);
  const bool is_kafka = IsKafka(sources);
  if (is_database && sources.size() > 1)
    Fail(ErrorKind::kUsage, "a database must be the only source. Name its tables with --source-table");
  if (const std::string_view flag = FlagForDatabases(options, is_kafka); !is_database && !flag.empty()) {
    Fail(ErrorKind::kUsage, "{} is for a postgresql:, mysql:, sqlite: or odbc: source{}. Check the source, or {}", flag,
         flag == "--capture" ? ", though files take --capture diff" : "",
         is_from_file ? "leave it out; in an entry, null takes back a default" : "leave it out");
  }
  if (!is_kafka && !options.source.kafka_config.empty())
    Fail(ErrorKind::kUsage, "--kafka-config is for a kafka: source");
  if (!options.run.follow) return;
  if (!is_kafka && !is_database && !is_from_file)
    Fail(ErrorKind::kUsage, "--follow is for a kafka: source, a database or a pipeline");
  if (!options.run.load_id.empty() || options.run.full_refresh || options.run.dry_run || options.capture.uninstalls ||
      options.table.mode == Mode::kOverwrite) {
    Fail(ErrorKind::kUsage,
         "--follow never ends, while {}--load-id, --full-refresh, --dry-run and an overwrite need an end. Run them "
         "apart",
         options.capture.uninstalls ? "--uninstall, " : "");
  }
}

// So that one default, "raw.*", serves every kind of source.
void TurnWildcardIntoSchema(TableOptions& options) {
  if (!options.table.contains('*')) return;
  const TableName name = TableName::Parse(options.table);
  if (name.name != "*" || (name.schema != "*" && name.schema.contains('*')))
    Fail(ErrorKind::kUsage, "for files and Kafka, * in table stands only for a whole name, as in raw.*");
  if (options.table.contains('.')) options.schema = name.schema;
  options.table.clear();
}

}  // namespace

bool SourceEntries::is_database() const { return sources.size() == 1 && IsDatabase(sources[0]); }

Pipeline PipelineOfLoad(const Names& sources, const Options& options) {
  if (sources.empty()) return {.options = options};
  if (sources.size() == 1 && IsPipelineFile(sources[0]) && !options.source.format && !IsDatabase(sources[0]))
    Fail(ErrorKind::kUsage, "the source is a pipeline file. Give it to `lakeload run`");
  CheckOptionsSuit(sources, options, /*is_from_file=*/false);
  return {.options = options, .sources = {{sources, {options}, {""}}}};
}

Pipeline PipelineOfFile(const std::string& path, const Flags& flags) {
  PipelineFile file = ReadPipelineFile(path, flags);
  Pipeline pipeline{.options = std::move(file.options), .is_from_file = true};
  const Options flagged = OptionsOf(flags);
  for (auto& [sources, options, place] : file.entries) {
    // These two flags are for the entries that keep something in their database.
    if (const Capture capture = options.capture.chosen(); capture != Capture::kTrigger && capture != Capture::kLog) {
      if (flagged.capture.uninstalls) continue;
      if (flagged.capture.installs) options.capture.installs = false;
    }
    try {
      CheckOptionsSuit(sources, options, /*is_from_file=*/true);
      if (!IsDatabase(sources[0])) TurnWildcardIntoSchema(options.table);
    } catch (const Error& error) {
      Fail(error.kind(), "{}: {}", place, error.what());
    }
    const auto same = std::ranges::find(pipeline.sources, sources, &SourceEntries::sources);
    SourceEntries& source =
        same != pipeline.sources.end() && same->is_database() ? *same : pipeline.sources.emplace_back(sources);
    source.entries.push_back(std::move(options));
    source.places.push_back(std::move(place));
  }
  if (pipeline.sources.empty())
    Fail(ErrorKind::kUsage, "--uninstall is for the captures trigger and log, and {} has neither", path);
  return pipeline;
}

Pipeline PipelineOf(const Names& arguments, const Flags& flags) {
  if (arguments.size() == 1 && IsPipelineFile(arguments[0])) return PipelineOfFile(arguments[0], flags);
  return PipelineOfLoad(arguments, OptionsOf(flags));
}

}  // namespace lakeload
