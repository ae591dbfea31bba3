#include "config/option_table.h"

#include <algorithm>
#include <cstdlib>

#include "base/error.h"
#include "base/secrets.h"
#include "config/option_values.h"

namespace lakeload {
namespace {

void Append(Names& names, const std::string& value) { std::ranges::copy(ParseList(value), std::back_inserter(names)); }

void AddNames(std::optional<Names>& names, const std::string& value) {
  Append(names ? *names : names.emplace(), value);
}

void AddTypes(Options& options, const std::string& value) {
  for (const auto& [column, name] : ParsePairs(value)) {
    const TypePtr type = ParseTypeName(name);
    if (!type) {
      Fail(ErrorKind::kUsage,
           "\"{}\" is not a type. Use string, boolean, tinyint, smallint, int, bigint, float, double, decimal(P,S) "
           "with P up to 38, date, timestamp, timestamp_ntz or binary",
           Excerpt(name));
    }
    options.table.types.emplace_back(column, type);
  }
}

void SetOverlap(Options& options, const std::string& value) {
  if (IsZeroTime(value)) {
    options.capture.overlap_seconds = 0;
  } else if (IsDigit(NotEmpty(value).back())) {
    options.capture.overlap_count = ParseCount(value);
  } else {
    options.capture.overlap_seconds = ParseSeconds(value, "nor a number");
  }
}

void AddPairs(std::map<std::string, std::string>& pairs, const std::string& value) {
  for (auto& [name, item] : ParsePairs(value)) pairs[name] = std::move(item);
}

// Whoever has such a URL may post to it.
void SetWebhook(Options& options, const std::string& value) {
  if (!value.starts_with("https://") && !value.starts_with("http://"))
    Fail(ErrorKind::kUsage, "the value, which is not shown, does not start with https://");
  RegisterSecret(options.run.webhook = NotEmpty(value));
}

}  // namespace

const std::vector<OptionSpec>& OptionTable() {
  using enum OptionSpec::Group;
  using Value = const std::string&;
  static const std::vector<OptionSpec> table = {
      {"dest", kDestination, "PLACE",
       "A folder, a bucket URL, databricks://HOST/CATALOG or a JDBC URL (default: $LAKELOAD_DEST, else ./lake)",
       [](Options& to, Value value) { to.destination = NotEmpty(value); }},

      {"warehouse", kDestination, "ID",
       "Databricks: the SQL warehouse's id or HTTP path (default: $DATABRICKS_WAREHOUSE_ID)",
       [](Options& to, Value value) { to.databricks.warehouse = NotEmpty(value); }},
      {"profile", kDestination, "NAME", "Databricks: the profile in ~/.databrickscfg",
       [](Options& to, Value value) { to.databricks.profile = NotEmpty(value); }},
      {"staging", kDestination, "PLACE", "Databricks: /Volumes/... or bucket URL for staged files and ledgers",
       [](Options& to, Value value) { to.databricks.staging = NotEmpty(value); }},

      {"format", kSource, "FORMAT", "singer, jsonl, csv, parquet, arrow or debezium (default: by extension)",
       [](Options& to, Value value) { to.source.format = ParseChoice<Format>(kFormatNames, value); }},
      {"delimiter", kSource, "CHAR", "CSV field separator (default: the one that the header has)",
       [](Options& to, Value value) { to.source.delimiter = ParseDelimiter(value); }},
      {"encoding", kSource, "NAME", "The encoding of text files, such as windows-1252 or utf-16 (default: utf-8)",
       [](Options& to, Value value) { to.source.encoding = ParseEncoding(value); }},
      {"decimal-mark", kSource, "MARK", "CSV: point for 1,234.5 or comma for 1.234,5 (default: what the values show)",
       [](Options& to, Value value) { to.source.csv.decimal_mark = ParseDecimalMark(value); }},
      {"date-order", kSource, "ORDER", "CSV: dmy, mdy or ymd, for dates like 01/02/26 (default: what the values show)",
       [](Options& to, Value value) { to.source.csv.date_order = ParseChoice<DateOrder>(kDateOrderNames, value); }},
      {"skip-lines", kSource, "N", "CSV: lines to leave out above the header",
       [](Options& to, Value value) { to.source.csv.skipped_lines = ParseCountOrZero(value); }},
      {"skip-last-lines", kSource, "N", "CSV: lines to leave out at the end, such as totals; blank ones do not count",
       [](Options& to, Value value) { to.source.csv.skipped_last_lines = ParseCountOrZero(value); }},
      {"null-values", kSource, "A,B", "CSV: values that stand for NULL, such as n/a,NULL",
       [](Options& to, Value value) { Append(to.source.csv.null_values, value); }, true},
      {"trim-spaces", kSource, "", "CSV: remove the spaces around text too",
       [](Options& to, Value value) { to.source.csv.trims_spaces = value == "true"; }},
      {"no-validate", kSource, "", "Do not check Singer records against their JSON Schema",
       [](Options& to, Value value) { to.source.skip_validation = value == "true"; }},
      {"add-record-metadata", kSource, "", "Singer: add the _sdc_ columns, which ACTIVATE_VERSION needs",
       [](Options& to, Value value) { to.singer.adds_metadata = value == "true"; }},
      {"trust-end-of-input", kSource, "",
       "Singer: overwrite or purge although the last state shows a stream unfinished",
       [](Options& to, Value value) { to.singer.trusts_end_of_input = value == "true"; }},
      {"stream-maps", kSource, "JSON|FILE", "Filter, compute, hash, drop and rename, as Singer's stream maps do",
       [](Options& to, Value value) { to.transform.stream_maps = ObjectInTextOrFile(value); }},
      {"stream-map-config", kSource, "JSON|FILE", "What the maps' expressions know as config",
       [](Options& to, Value value) { to.transform.stream_map_config = ObjectInTextOrFile(value); }},
      {"flattening-max-depth", kSource, "N", "Make columns of the members of nested objects, this many levels down",
       [](Options& to, Value value) { to.transform.flattening_max_depth = ParseCountOrZero(value); }},
      {"flattening-max-key-length", kSource, "N", "Flat names of this length are shortened (default: 255)",
       [](Options& to, Value value) { to.transform.flattening_max_key_length = ParseCount(value); }},
      {"flattening-separator", kSource, "TEXT", "What joins the parts of a flat name (default: __)",
       [](Options& to, Value value) { to.transform.flattening_separator = NotEmpty(value); }},
      {"since-load", kSource, "ID", "Skip the load_id= folders up to and including this one",
       [](Options& to, Value value) { to.source.since_load = NotEmpty(value); }},

      {"source-table", kSource, "A,B", "The tables to load, as NAME or SCHEMA.NAME with * (default for Debezium: all)",
       [](Options& to, Value value) { Append(to.source.tables, value); }, true},
      {"exclude-table", kSource, "A,B", "Databases: tables to leave out of --source-table, named in the same way",
       [](Options& to, Value value) { Append(to.source.excluded_tables, value); }, true},
      {"capture", kSource, "KIND",
       "full, cursor, diff, trigger or log (default: cursor with --cursor, else full); files take diff",
       [](Options& to, Value value) { to.capture.kind = ParseChoice<Capture>(kCaptureNames, value); }},
      {"cursor", kSource, "COLUMN", "Databases: a time or a version that rises whenever a row changes",
       [](Options& to, Value value) { to.capture.cursor = NotEmpty(value); }},
      {"overlap", kSource, "TIME|N", "How far below the cursor's mark a read starts (default: 5m)", SetOverlap},
      {"columns", kSource, "A,B", "Databases: the columns to read (default: all)",
       [](Options& to, Value value) { Append(to.capture.columns, value); }, true},
      {"where", kSource, "SQL", "Databases: a condition on the rows to read",
       [](Options& to, Value value) { to.capture.filter = NotEmpty(value); }},
      {"query", kSource, "SQL", "Databases: a query to read in place of a table",
       [](Options& to, Value value) { to.capture.query = NotEmpty(value); }},
      {"install", kSource, "", "Create or update the triggers and change tables that --capture trigger needs",
       [](Options& to, Value value) { to.capture.installs = value == "true"; }},
      {"uninstall", kSource, "", "Remove the triggers, or the slot and the publication, and load nothing",
       [](Options& to, Value value) { to.capture.uninstalls = value == "true"; }},
      {"slot", kSource, "NAME", "PostgreSQL's log: the replication slot (default: one of lakeload's own)",
       [](Options& to, Value value) { to.capture.slot = NotEmpty(value); }},
      {"publication", kSource, "NAME", "PostgreSQL's log: the publication (default: the slot's name)",
       [](Options& to, Value value) { to.capture.publication = NotEmpty(value); }},
      {"debezium-types", kSource, "COLUMN=NAME",
       "Debezium with no schemas: such as at=MicroTimestamp,price=Decimal(9,2)",
       [](Options& to, Value value) { AddPairs(to.source.debezium_types, value); }, true},
      {"kafka-config", kSource, "FILE", "Kafka: a file of librdkafka's settings, as for SASL and TLS",
       [](Options& to, Value value) { to.source.kafka_config = NotEmpty(value); }},
      {"table", kTable, "SCHEMA.NAME", "Table to load (default: the source's name, in schema default)",
       [](Options& to, Value value) { TableName::Parse(to.table.table = NotEmpty(value)); }},
      {"schema", kTable, "NAME", "Schema for every table of the source; * keeps those of a database's tables",
       [](Options& to, Value value) { TableName::Parse("table", to.table.schema = NotEmpty(value)); }},
      {"mode", kTable, "MODE", "append, upsert, overwrite or history (default: as before; upsert if there is a key)",
       [](Options& to, Value value) { to.table.mode = ParseChoice<Mode>(kModeNames, value); }},
      {"key", kTable, "A,B", "Columns that identify a row",
       [](Options& to, Value value) { AddNames(to.table.key, value); }, true},
      {"order-by", kTable, "A,B", "Columns that say which row of a key is the newest (default: the last to arrive)",
       [](Options& to, Value value) { AddNames(to.table.order_by, value); }, true},
      {"op-column", kTable, "COLUMN", "Column that says I, U, D or T; it is not stored",
       [](Options& to, Value value) { to.table.changes.op_column = NotEmpty(value); }},
      {"deleted-when", kTable, "COLUMN[=VALUE]", "A row is a delete when this column is set, or has this value",
       [](Options& to, Value value) { to.table.changes.deleted_when = NotEmpty(value); }},
      {"deletes", kTable, "KIND", "soft marks a deleted row, hard removes it (default: as before, else soft)",
       [](Options& to, Value value) { to.table.changes.deletes = ParseChoice<Deletes>(kDeletesNames, value); }},
      {"tombstone-lifetime", kTable, "TIME",
       "How long a hard delete holds off late changes, such as 30d (default: forever)",
       [](Options& to, Value value) {
         to.table.changes.tombstone_seconds = value == "forever" ? 0 : ParseSeconds(value, "nor \"forever\"");
       }},
      {"unchanged-marker", kTable, "TEXT", "A value that stands for the column's previous one",
       [](Options& to, Value value) { to.table.changes.unchanged_marker = NotEmpty(value); }},
      {"track", kTable, "A,B", "History: the columns that make a new version (default: all but key and order)",
       [](Options& to, Value value) { Append(to.table.changes.tracked, value); }, true},
      {"untracked", kTable, "A,B", "History: columns that do not",
       [](Options& to, Value value) { Append(to.table.changes.untracked, value); }, true},
      {"meta-columns", kTable, "ROLE=COLUMN", "The table's own bookkeeping columns, such as deleted=is_deleted",
       [](Options& to, Value value) { AddPairs(to.table.changes.meta_columns, value); }, true},
      {"schema-policy", kTable, "POLICY", "freeze refuses new columns, evolve adds them (default: evolve for Singer)",
       [](Options& to, Value value) { to.table.schema_policy = ParseChoice<SchemaPolicy>(kSchemaPolicyNames, value); }},
      {"types", kTable, "COLUMN=TYPE", "Types for new columns, such as zip=string,price=decimal(12,2)", AddTypes, true},
      {"rename", kTable, "A=B", "Load the source's column A as B",
       [](Options& to, Value value) { std::ranges::copy(ParsePairs(value), std::back_inserter(to.table.renames)); },
       true},
      {"allow-empty", kTable, "", "Let an input with no rows empty the table",
       [](Options& to, Value value) { to.table.allow_empty = value == "true"; }},

      {"on-error", kTable, "ACTION", "fail stops at a bad row, reject sets it aside in TABLE_rejects (default: fail)",
       [](Options& to, Value value) { to.table.on_error = ParseChoice<OnError>(kOnErrorNames, value); }},
      {"max-rejects", kTable, "N", "A load with more bad rows than this fails after all (default: 1000)",
       [](Options& to, Value value) { to.table.max_rejects = ParseCount(value); }},
      {"max-delete", kTable, "PERCENT", "Refuse a load that would delete more of the live rows, such as 10%",
       [](Options& to, Value value) { to.table.max_delete_percent = ParsePercent(value); }},
      {"expect-rows", kTable, "N", "Exit 3 if a run reads fewer rows",
       [](Options& to, Value value) { to.table.expectations.min_rows = ParseCount(value); }},
      {"expect-change", kTable, "", "Exit 3 if a run changes no row",
       [](Options& to, Value value) { to.table.expectations.must_change = value == "true"; }},
      {"expect-fresh", kTable, "TIME", "Exit 3 if no row has changed for this long, such as 26h",
       [](Options& to, Value value) {
         to.table.expectations.fresh_seconds = value == "off" ? -1 : ParseSeconds(value, "nor \"off\"");
       }},
      {"expect-volume", kTable, "FACTOR",
       "Exit 3 if the day's changes are this many times above or below the weekday's usual",
       [](Options& to, Value value) { to.table.expectations.volume_factor = ParseFactor(value); }},
      {"load-id-column", kTable, "NAME", "Store each row's load id in this column",
       [](Options& to, Value value) { to.table.load_id_column = NotEmpty(value); }},
      {"landing-table", kTable, "SCHEMA.NAME", "Databricks: keep every change in this table too; * is the table's name",
       [](Options& to, Value value) { TableName::Parse(to.table.landing_table = NotEmpty(value)); }},
      {"partition-by", kTable, "A,B", "Partition columns of a new table",
       [](Options& to, Value value) { Append(to.table.partition_by, value); }, true},
      {"deletion-vectors", kTable, "", "Let merges mark old rows and not rewrite their files; the table remembers it",
       [](Options& to, Value value) { to.table.deletion_vectors = value == "true"; }},
      {"cluster-by", kTable, "A,B", "Clustering of a new table, or none (default: its key)",
       [](Options& to, Value value) {
         AddNames(to.table.cluster_by, value);
         if (to.table.cluster_by == Names{"none"}) to.table.cluster_by->clear();
       },
       true},
      {"retain-dropped", kTable, "DAYS", "Databricks: how long a new schema keeps dropped tables, 0 or 7 to 30",
       [](Options& to, Value value) { to.databricks.retain_dropped_days = ParseRetentionDays(value); }},

      {"load-id", kRun, "ID", "Name this load, so that it lands once however often it is run",
       [](Options& to, Value value) { to.run.load_id = NotEmpty(value); }},
      {"replace-load", kRun, "", "Swap the rows of an earlier load with the same id for these",
       [](Options& to, Value value) { to.run.replace_load = value == "true"; }},
      {"force", kRun, "", "Load input that would be skipped or refused as a rerun",
       [](Options& to, Value value) { to.run.force = value == "true"; }},
      {"full-refresh", kRun, "", "The input is the whole table: rows that it lacks are removed",
       [](Options& to, Value value) { to.run.full_refresh = value == "true"; }},
      {"follow", kRun, "", "Kafka, databases and pipelines: keep reading until SIGTERM or SIGINT",
       [](Options& to, Value value) { to.run.follow = value == "true"; }},
      {"dry-run", kRun, "", "Check the input and print the plan; write nothing",
       [](Options& to, Value value) { to.run.dry_run = value == "true"; }},
      {"pipeline-name", kRun, "NAME",
       "What the audit calls this job (default: the pipeline file's name, or the command)",
       [](Options& to, Value value) { to.run.pipeline = NotEmpty(value); }},
      {"audit-schema", kRun, "NAME", "The schema of the table audit (default: lakeload)",
       [](Options& to, Value value) { TableName::Parse("audit", to.run.audit_schema = NotEmpty(value)); }},
      {"no-audit", kRun, "", "Write no audit rows, as LAKELOAD_AUDIT=off also says",
       [](Options& to, Value value) { to.run.audits = value != "true"; }},
      {"webhook", kRun, "URL", "Post failed loads and expectations here (default: $LAKELOAD_WEBHOOK)", SetWebhook},
      {"memory", kRun, "SIZE", "Memory to plan for; larger merges spill to $TMPDIR (default: 512MiB)",
       [](Options& to, Value value) { to.run.memory_bytes = ParseMemory(value); }},
      {"parallel", kRun, "N", "Databases and pipelines: the most loads at once, within --memory (default: 4)",
       [](Options& to, Value value) { to.run.parallel = ParseCount(value); }},
      {"commit-rows", kRun, "N",
       "With no load id, Kafka, a log or a pipe commits after this many rows (default: 1000000)",
       [](Options& to, Value value) { to.run.commit_rows = ParseCount(value); }},
      {"commit-seconds", kRun, "N",
       "... or when its oldest row has waited this long; --follow polls this often (default: 60)",
       [](Options& to, Value value) { to.run.commit_seconds = ParseCount(value); }},
  };
  return table;
}

const OptionSpec* OptionNamed(std::string_view name) {
  const auto spec = std::ranges::find(OptionTable(), name, &OptionSpec::name);
  return spec == OptionTable().end() ? nullptr : &*spec;
}

void SetFlags(const Flags& flags, Options& options) {
  for (const auto& [spec, values] : flags) {
    try {
      for (const std::string& value : values) spec->set(options, value);
    } catch (const Error& error) {
      Fail(error.kind(), "--{}: {}", spec->name, error.what());
    }
  }
}

void FillFromEnvironment(Options& options) {
  const char* destination = std::getenv("LAKELOAD_DEST");
  if (options.destination.empty() && destination != nullptr) options.destination = destination;
  const auto fill = [](const char* variable, const auto& set) {
    const char* value = std::getenv(variable);
    try {
      if (value != nullptr && *value != '\0') set(value);
    } catch (const Error& error) {
      Fail(error.kind(), "{}: {}", variable, error.what());
    }
  };
  if (!options.run.audits && options.run.audit_schema.empty())
    fill("LAKELOAD_AUDIT", [&](const char* value) { options.run.audits = ParseChoice<bool>({"off", "on"}, value); });
  if (options.run.webhook.empty()) fill("LAKELOAD_WEBHOOK", [&](const char* value) { SetWebhook(options, value); });
}

Options OptionsOf(const Flags& flags) {
  Options options;
  SetFlags(flags, options);
  FillFromEnvironment(options);
  if (options.destination.empty()) options.destination = "lake";
  if (options.run.pipeline.empty()) options.run.pipeline = "load";
  return options;
}

}  // namespace lakeload
