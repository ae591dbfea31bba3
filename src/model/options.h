#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/json.h"
#include "base/text.h"
#include "model/names.h"
#include "model/types.h"

// What the user asked for. An unset option leaves the choice to the table's memory or to the source.
namespace lakeload {

enum class Mode : uint8_t { kAppend, kUpsert, kOverwrite, kHistory };
enum class Deletes : uint8_t { kSoft, kHard };
enum class SchemaPolicy : uint8_t { kFreeze, kEvolve };
enum class OnError : uint8_t { kFail, kReject };
enum class Capture : uint8_t { kFull, kCursor, kDiff, kTrigger, kLog };
enum class Format : uint8_t { kSinger, kJsonLines, kCsv, kParquet, kArrow, kDebezium };
enum class DateOrder : uint8_t { kDayFirst, kMonthFirst, kYearFirst };

// The words for each enumerator, in order.
inline const Names kModeNames = {"append", "upsert", "overwrite", "history"};
inline const Names kDeletesNames = {"soft", "hard"};
inline const Names kSchemaPolicyNames = {"freeze", "evolve"};
inline const Names kOnErrorNames = {"fail", "reject"};
inline const Names kCaptureNames = {"full", "cursor", "diff", "trigger", "log"};
inline const Names kFormatNames = {"singer", "jsonl", "csv", "parquet", "arrow", "debezium"};
inline const Names kDateOrderNames = {"dmy", "mdy", "ymd"};

inline const std::string& ModeName(Mode mode) { return kModeNames[std::to_underlying(mode)]; }
inline const std::string& CaptureName(Capture capture) { return kCaptureNames[std::to_underlying(capture)]; }

template <typename Enum>
std::optional<Enum> EnumNamed(const Names& names, std::string_view name) {
  for (size_t index = 0; index < names.size(); ++index) {
    if (EqualsIgnoringCase(names[index], name)) return static_cast<Enum>(index);
  }
  return std::nullopt;
}

// How rows are read as changes. A table remembers these.
struct ChangeOptions {
  std::string op_column;
  std::string deleted_when;  // COLUMN or COLUMN=VALUE.
  std::string unchanged_marker;
  std::optional<Deletes> deletes;
  std::optional<int64_t> tombstone_seconds;         // Zero is for ever.
  std::map<std::string, std::string> meta_columns;  // By role, or by the conformed name of an order column.
  Names tracked;
  Names untracked;

  bool operator==(const ChangeOptions&) const = default;
};

// What a run should bring a table. docs/operations.md has the rules.
struct Expectations {
  int64_t min_rows = 0;
  bool must_change = false;
  int64_t fresh_seconds = 0;
  double volume_factor = 0;

  bool operator==(const Expectations&) const = default;
};

struct TableOptions {
  std::string table;   // As typed: NAME or SCHEMA.NAME.
  std::string schema;  // Takes the place of the schema that the source would choose; "*" is its database's own.
  std::optional<Mode> mode;
  std::optional<Names> key;
  std::optional<Names> order_by;
  std::optional<SchemaPolicy> schema_policy;
  std::vector<std::pair<std::string, TypePtr>> types;
  std::vector<std::pair<std::string, std::string>> renames;
  bool allow_empty = false;
  std::string load_id_column;
  std::string landing_table;  // As typed; "*" stands for the table's own name.
  std::optional<Names> cluster_by;
  Names partition_by;
  bool deletion_vectors = false;
  ChangeOptions changes;
  OnError on_error = OnError::kFail;
  int64_t max_rejects = 1000;
  std::optional<double> max_delete_percent;
  Expectations expectations;
  // With no mode, the key alone decides, as the source now gives it, whoever made the table and however it was loaded
  // before.
  bool mode_follows_key = false;
};

// How a CSV file is written. What is unset is taken from the file. docs/inputs.md has the rules.
struct CsvOptions {
  std::optional<char> decimal_mark;
  std::optional<DateOrder> date_order;
  std::optional<int64_t> skipped_lines;
  int64_t skipped_last_lines = 0;
  Names null_values;
  bool trims_spaces = false;

  bool operator==(const CsvOptions&) const = default;
};

struct SourceOptions {
  std::optional<Format> format;
  std::string encoding;  // As ICU names it. Empty for UTF-8.
  std::optional<char> delimiter;
  CsvOptions csv;
  bool skip_validation = false;
  std::string since_load;
  Names tables;  // Patterns; none means all.
  Names excluded_tables;
  std::map<std::string, std::string> debezium_types;
  std::string kafka_config;
};

// How a database is read. docs/databases.md has the rules.
struct CaptureOptions {
  std::optional<Capture> kind;
  std::string cursor;
  std::optional<int64_t> overlap_seconds;
  int64_t overlap_count = 0;  // Of a cursor that is a number.
  Names columns;
  std::string filter;
  std::string query;
  bool installs = false;
  bool uninstalls = false;
  std::string slot;
  std::string publication;

  Capture chosen() const { return kind.value_or(cursor.empty() ? Capture::kFull : Capture::kCursor); }
  bool operator==(const CaptureOptions&) const = default;
};

// What happens to a source's rows before they are loaded. docs/maps.md has the rules.
struct TransformOptions {
  Json stream_maps = Json::object();
  Json stream_map_config = Json::object();
  int64_t flattening_max_depth = 0;  // Zero is off.
  int64_t flattening_max_key_length = 255;
  std::string flattening_separator = "__";

  bool is_set() const { return !stream_maps.empty() || flattening_max_depth > 0; }
};

struct SingerOptions {
  // Rows are stored as Meltano's target-databricks stores them, and a signal ends the input.
  bool is_target = false;
  bool adds_metadata = false;
  bool hard_delete = false;
  bool activates_versions = true;
  bool trusts_end_of_input = false;
  bool cleans_up_batch_files = false;
  std::string batch_root;
};

struct RunOptions {
  std::string load_id;
  bool dry_run = false;
  bool force = false;
  bool replace_load = false;
  bool full_refresh = false;
  bool follow = false;
  int64_t memory_bytes = int64_t{512} << 20;
  int64_t parallel = 4;
  int64_t commit_rows = 1'000'000;
  int64_t commit_seconds = 60;
  std::string pipeline;
  std::string audit_schema;  // Empty for the usual one.
  std::optional<bool> audits;
  std::string webhook;

  // Empty when there is to be no audit.
  std::string AuditSchema() const {
    return !audits.value_or(true) ? "" : audit_schema.empty() ? "lakeload" : audit_schema;
  }
};

// What is given here outranks the destination's URL, the environment and the profile.
struct DatabricksOptions {
  std::string host;
  std::string warehouse;  // Its id or its HTTP path.
  std::string catalog;
  std::string profile;
  std::string auth_type;
  std::string token;
  std::string client_id;
  std::string client_secret;
  std::string staging;
  std::string default_volume = "lakeload_staging";
  std::optional<int> retain_dropped_days;
  bool may_go_inline = false;  // When the privilege for a volume is missing.
};

struct Options {
  std::string destination;
  DatabricksOptions databricks;
  SourceOptions source;
  CaptureOptions capture;
  SingerOptions singer;
  TransformOptions transform;
  TableOptions table;
  RunOptions run;
  // Where streams have table options of their own, this gives the options of one.
  std::function<Options(const std::string& stream)> of_stream;
};

}  // namespace lakeload
