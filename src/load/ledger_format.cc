#include "load/ledger_format.h"

#include "base/error.h"
#include "base/json.h"

namespace lakeload {
namespace {

// A record is written in the lowest format that holds it.
constexpr int kPlainFormat = 1;
constexpr int kChangesFormat = 2;
constexpr int kPurgeFormat = 3;
constexpr int kReplayFormat = 4;

template <typename Record>
Record ParseRecord(std::string_view text, const std::string& where, int newest_format, Record (*read)(const Json&)) {
  int format = 0;
  try {
    const Json json = Json::parse(text);
    format = json.at("format").get<int>();
    if (format <= newest_format) return read(json);
  } catch (const std::exception& error) {
    Fail(ErrorKind::kCorrupt,
         "the ledger record {} cannot be read ({}). Without it rows could land twice, so restore it from a backup",
         where, error.what());
  }
  Fail(ErrorKind::kRefused, "the ledger record {} has format {}, and this lakeload knows up to {}. Upgrade lakeload",
       where, format, newest_format);
}

Mode ModeOf(const Json& json) { return EnumNamed<Mode>(kModeNames, json.at("mode").get<std::string>()).value(); }

std::optional<Placement> ReadPlacement(const Json& json) {
  if (json.is_null()) return std::nullopt;
  Placement placement{json.at("modified_ms").get<int64_t>(), json.at("layout").get<std::string>(),
                      json.at("stored_names").get<Names>()};
  for (const Json& value : json.at("constants")) {
    placement.constants.push_back(value.is_null() ? std::nullopt : std::optional(value.get<std::string>()));
  }
  return placement;
}

Json PlacementJson(const std::optional<Placement>& placement) {
  if (!placement) return nullptr;
  Json constants = Json::array();
  for (const std::optional<std::string>& value : placement->constants) constants.push_back(JsonOrNull(value));
  return {{"modified_ms", placement->modified_ms},
          {"layout", placement->layout},
          {"stored_names", placement->stored_names},
          {"constants", constants}};
}

Json FoldJson(const std::optional<FoldRule>& fold) {
  if (!fold) return nullptr;
  Json json = {{"tracked", fold->tracked},
               {"untracked", fold->untracked},
               {"has_hidden", fold->has_hidden},
               {"tombstone_seconds", fold->tombstone_seconds},
               {"fills_flag", fold->fills_flag}};
  for (const auto& [name, role] : kMetaRoles) json["columns"][name] = fold->meta.*role;
  return json;
}

std::optional<FoldRule> ReadFold(const Json& json) {
  if (json.is_null()) return std::nullopt;
  FoldRule fold{.tracked = json.at("tracked").get<Names>(),
                .untracked = json.at("untracked").get<Names>(),
                .has_hidden = json.at("has_hidden").get<bool>(),
                .tombstone_seconds = json.at("tombstone_seconds").get<int64_t>(),
                .fills_flag = json.at("fills_flag").get<bool>()};
  for (const auto& [name, role] : kMetaRoles) json.at("columns").at(name).get_to(fold.meta.*role);
  return fold;
}

Json TruncationsJson(const std::vector<Truncation>& truncations) {
  Json json = Json::array();
  for (const Truncation& truncation : truncations)
    json.push_back(
        {{"position", truncation.position}, {"rows_before", truncation.rows_before}, {"time", truncation.time}});
  return json;
}

std::vector<Truncation> ReadTruncations(const Json& json) {
  std::vector<Truncation> truncations;
  truncations.reserve(json.size());
  for (const Json& truncation : json) {
    truncations.push_back({truncation.at("position").get<Names>(), truncation.at("rows_before").get<int64_t>(),
                           truncation.at("time").get<std::string>()});
  }
  return truncations;
}

Json ReplayJson(const Replay& replay) {
  const Corrections& given = replay.corrections;
  Json options = Json::object();
  if (given.mode) options["mode"] = ModeName(*given.mode);
  if (given.key) options["key"] = *given.key;
  if (given.order_by) options["order_by"] = *given.order_by;
  if (given.deletes) options["deletes"] = kDeletesNames[std::to_underlying(*given.deletes)];
  if (!given.tracked.empty()) options["tracked"] = given.tracked;
  if (!given.untracked.empty()) options["untracked"] = given.untracked;
  return {{"from", replay.from}, {"left_out", replay.left_out}, {"options", options}};
}

Replay ReadReplay(const Json& json) {
  const Json& options = json.at("options");
  Corrections given{.tracked = MemberOr(options, "tracked", Names()),
                    .untracked = MemberOr(options, "untracked", Names())};
  if (options.contains("mode")) given.mode = ModeOf(options);
  if (options.contains("key")) given.key = options.at("key").get<Names>();
  if (options.contains("order_by")) given.order_by = options.at("order_by").get<Names>();
  if (options.contains("deletes")) {
    given.deletes = EnumNamed<Deletes>(kDeletesNames, options.at("deletes").get<std::string>());
    if (!given.deletes) Fail(ErrorKind::kCorrupt, "its kind of deletes is unknown");
  }
  return {json.at("from").get<int64_t>(), json.at("left_out").get<std::vector<int64_t>>(), std::move(given)};
}

// The members that format 2 adds to a manifest.
void AddChangeMembers(const Manifest& manifest, Json& json) {
  const ChangeOptions& changes = manifest.memory.changes;
  json["format"] = kChangesFormat;
  json["rule"]["fold"] = FoldJson(manifest.rule.fold);
  json["defaults"].update({{"op_column", changes.op_column},
                           {"deleted_when", changes.deleted_when},
                           {"unchanged_marker", changes.unchanged_marker},
                           {"deletes", changes.deletes ? kDeletesNames[std::to_underlying(*changes.deletes)] : ""},
                           {"tombstone_seconds", JsonOrNull(changes.tombstone_seconds)},
                           {"meta_columns", changes.meta_columns},
                           {"tracked", changes.tracked},
                           {"untracked", changes.untracked},
                           {"ordering", manifest.memory.ordering},
                           {"epoch", manifest.memory.epoch},
                           {"hides_unseen_deletes", manifest.memory.hides_unseen_deletes},
                           {"supplied_columns", manifest.memory.supplied_columns}});
  const FoldState& state = manifest.fold_state;
  json["fold_state"] = {{"truncations", TruncationsJson(state.truncations)},
                        {"void_loads", state.void_loads},
                        {"truncates", state.truncates},
                        {"purge_time", state.purge_time}};
  if (state.brought) json["fold_state"]["brought"] = TruncationsJson(*state.brought);
}

void ReadChangeMembers(const Json& json, Manifest& manifest) {
  manifest.rule.fold = ReadFold(json.at("rule").at("fold"));
  const Json& defaults = json.at("defaults");
  ChangeOptions& changes = manifest.memory.changes;
  defaults.at("op_column").get_to(changes.op_column);
  defaults.at("deleted_when").get_to(changes.deleted_when);
  defaults.at("unchanged_marker").get_to(changes.unchanged_marker);
  changes.deletes = EnumNamed<Deletes>(kDeletesNames, defaults.at("deletes").get<std::string>());
  if (const Json& seconds = defaults.at("tombstone_seconds"); !seconds.is_null())
    changes.tombstone_seconds = seconds.get<int64_t>();
  defaults.at("meta_columns").get_to(changes.meta_columns);
  defaults.at("tracked").get_to(changes.tracked);
  defaults.at("untracked").get_to(changes.untracked);
  defaults.at("ordering").get_to(manifest.memory.ordering);
  defaults.at("epoch").get_to(manifest.memory.epoch);
  defaults.at("hides_unseen_deletes").get_to(manifest.memory.hides_unseen_deletes);
  defaults.at("supplied_columns").get_to(manifest.memory.supplied_columns);
  const Json& state = json.at("fold_state");
  manifest.fold_state.truncations = ReadTruncations(state.at("truncations"));
  if (state.contains("brought")) manifest.fold_state.brought = ReadTruncations(state.at("brought"));
  state.at("void_loads").get_to(manifest.fold_state.void_loads);
  state.at("truncates").get_to(manifest.fold_state.truncates);
  state.at("purge_time").get_to(manifest.fold_state.purge_time);
}

Json ContextJson(const LoadContext& context) {
  return {{"pipeline", context.pipeline},
          {"audit_schema", context.audit_schema},
          {"started_at_ms", context.started_at_ms},
          {"filtered", context.filtered},
          {"rejected", context.rejected},
          {"added_columns", context.added_columns},
          {"has_expectations", context.has_expectations},
          {"note", context.note}};
}

LoadContext ReadContext(const Json& json) {
  return {json.at("pipeline").get<std::string>(),  json.at("audit_schema").get<std::string>(),
          json.at("started_at_ms").get<int64_t>(), json.at("filtered").get<int64_t>(),
          json.at("rejected").get<int64_t>(),      json.at("added_columns").get<Names>(),
          json.at("has_expectations").get<bool>(), json.at("note").get<std::string>()};
}

Manifest ReadManifest(const Json& json) {
  const Json& rule = json.at("rule");
  const Json& memory = json.at("defaults");
  Manifest manifest{
      .number = json.at("number").get<int64_t>(),
      .table_id = json.at("table_id").get<std::string>(),
      .attempt = json.at("attempt").get<std::string>(),
      .load_id = json.at("load_id").get<std::string>(),
      .load_id_is_explicit = json.at("load_id_is_explicit").get<bool>(),
      .load_id_was_known = json.at("load_id_was_known").get<bool>(),
      .sealed_at_ms = json.at("sealed_at_ms").get<int64_t>(),
      .rule = {ModeOf(rule), rule.at("key").get<Names>(), rule.at("order_by").get<Names>(),
               rule.at("purges_absent_keys").get<bool>(), rule.at("load_id_column").get<std::string>(),
               rule.at("landing_table").get<std::string>()},
      .memory = {ModeOf(memory), memory.at("key").get<Names>(), memory.at("order_by").get<Names>(),
                 memory.at("key_is_from_source").get<bool>(), memory.at("load_id_column").get<std::string>()},
      .columns = SchemaFromJson(json.at("columns")),
      .rows = json.at("rows").get<int64_t>(),
      .replaces = json.at("replaces").get<int64_t>()};
  if (json.contains("table_version")) manifest.table_version = json.at("table_version").get<int64_t>();
  if (json.contains("context")) manifest.context = ReadContext(json.at("context"));
  for (const Json& file : json.at("files")) {
    manifest.files.push_back({file.at("path").get<std::string>(), file.at("rows").get<int64_t>(),
                              file.at("bytes").get<int64_t>(), file.at("columns").get<Names>(),
                              file.at("statistics").get<std::string>(), ReadPlacement(file.at("in_place"))});
  }
  for (const Json& input : json.at("inputs")) {
    manifest.inputs.push_back({input.at("path").get<std::string>(), input.at("digest").get<std::string>()});
  }
  if (const Json& checkpoint = json.at("checkpoint"); !checkpoint.is_null()) {
    manifest.checkpoint = {checkpoint.at("source").get<std::string>(), checkpoint.at("value").get<std::string>()};
  }
  if (json.at("format") != kPlainFormat) ReadChangeMembers(json, manifest);
  if (json.contains("void_loads")) json.at("void_loads").get_to(manifest.fold_state.void_loads);
  if (json.at("format") == kReplayFormat) manifest.replay = ReadReplay(json.at("replay"));
  if (json.at("format") == kPurgeFormat) {
    const Json& purge = json.at("purge");
    manifest.purge = {purge.at("column").get<std::string>(), purge.at("version").get<int64_t>(),
                      purge.at("deleted").get<std::string>(), purge.at("deleted_at").get<std::string>(),
                      purge.at("time").get<std::string>()};
  }
  return manifest;
}

Outcome ReadOutcome(const Json& json) {
  const Json& version = json.at("version");
  return {json.at("abandoned").get<bool>(), Counts::FromJson(json.at("counts")),
          version.is_null() ? std::nullopt : std::optional(version.get<int64_t>()),
          MemberOr<int64_t>(json, "finished_at_ms", 0)};
}

}  // namespace

std::string FormatManifest(const Manifest& manifest) {
  Json json = {{"format", kPlainFormat},
               {"number", manifest.number},
               {"table_id", manifest.table_id},
               {"attempt", manifest.attempt},
               {"load_id", manifest.load_id},
               {"load_id_is_explicit", manifest.load_id_is_explicit},
               {"load_id_was_known", manifest.load_id_was_known},
               {"sealed_at_ms", manifest.sealed_at_ms},
               {"rule",
                {{"mode", ModeName(manifest.rule.mode)},
                 {"key", manifest.rule.key},
                 {"order_by", manifest.rule.order_by},
                 {"purges_absent_keys", manifest.rule.purges_absent_keys},
                 {"load_id_column", manifest.rule.load_id_column},
                 {"landing_table", manifest.rule.landing_table}}},
               {"defaults",
                {{"mode", ModeName(manifest.memory.mode)},
                 {"key", manifest.memory.key},
                 {"order_by", manifest.memory.order_by},
                 {"key_is_from_source", manifest.memory.key_is_from_source},
                 {"load_id_column", manifest.memory.load_id_column}}},
               {"columns", SchemaToJson(*manifest.columns)},
               {"rows", manifest.rows},
               {"replaces", manifest.replaces},
               {"files", Json::array()},
               {"inputs", Json::array()},
               {"checkpoint", nullptr},
               {"context", ContextJson(manifest.context)}};
  if (manifest.table_version) json["table_version"] = *manifest.table_version;
  for (const StagedFile& file : manifest.files) {
    json["files"].push_back({{"path", file.path},
                             {"rows", file.rows},
                             {"bytes", file.bytes},
                             {"columns", file.columns},
                             {"statistics", file.statistics},
                             {"in_place", PlacementJson(file.in_place)}});
  }
  for (const InputRecord& input : manifest.inputs) {
    json["inputs"].push_back({{"path", input.identity}, {"digest", input.digest}});
  }
  if (manifest.checkpoint) {
    json["checkpoint"] = {{"source", manifest.checkpoint->source}, {"value", manifest.checkpoint->value}};
  }
  if (manifest.rule.fold || manifest.memory.changes != ChangeOptions() || manifest.purge || manifest.replay ||
      !manifest.memory.ordering.empty()) {
    AddChangeMembers(manifest, json);
  } else if (!manifest.fold_state.void_loads.empty()) {
    // A replay may have left out the only loads that hid changes.
    json["void_loads"] = manifest.fold_state.void_loads;
  }
  if (manifest.replay) json.update({{"format", kReplayFormat}, {"replay", ReplayJson(*manifest.replay)}});
  if (const std::optional<VersionPurge>& purge = manifest.purge) {
    json["format"] = kPurgeFormat;
    json["purge"] = {{"column", purge->column},
                     {"version", purge->version},
                     {"deleted", purge->deleted},
                     {"deleted_at", purge->deleted_at},
                     {"time", purge->time}};
  }
  return Dump(json) + "\n";
}

Manifest ParseManifest(std::string_view text, const std::string& where) {
  return ParseRecord(text, where, kReplayFormat, ReadManifest);
}

std::string FormatOutcome(const Outcome& outcome) {
  return Dump({{"format", kPlainFormat},
               {"abandoned", outcome.abandoned},
               {"counts", outcome.counts.ToJson()},
               {"version", JsonOrNull(outcome.version)},
               {"finished_at_ms", outcome.finished_at_ms}}) +
         "\n";
}

Outcome ParseOutcome(std::string_view text, const std::string& where) {
  return ParseRecord(text, where, kPlainFormat, ReadOutcome);
}

}  // namespace lakeload
