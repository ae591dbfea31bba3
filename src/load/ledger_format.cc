#include "load/ledger_format.h"

#include "base/error.h"
#include "base/json.h"

namespace lakeload {
namespace {

constexpr int kLedgerFormat = 1;

template <typename Record>
Record ParseRecord(std::string_view text, const std::string& where, Record (*read)(const Json&)) {
  int format = 0;
  try {
    const Json json = Json::parse(text);
    format = json.at("format").get<int>();
    if (format <= kLedgerFormat) return read(json);
  } catch (const std::exception& error) {
    Fail(ErrorKind::kCorrupt,
         "the ledger record {} cannot be read ({}). Without it rows could land twice, so restore it from a backup",
         where, error.what());
  }
  Fail(ErrorKind::kRefused, "the ledger record {} has format {}, and this lakeload knows up to {}. Upgrade lakeload",
       where, format, kLedgerFormat);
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
  return manifest;
}

Outcome ReadOutcome(const Json& json) {
  const Json& version = json.at("version");
  return {json.at("abandoned").get<bool>(), Counts::FromJson(json.at("counts")),
          version.is_null() ? std::nullopt : std::optional(version.get<int64_t>())};
}

}  // namespace

std::string FormatManifest(const Manifest& manifest) {
  Json json = {{"format", kLedgerFormat},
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
               {"checkpoint", nullptr}};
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
  return Dump(json) + "\n";
}

Manifest ParseManifest(std::string_view text, const std::string& where) {
  return ParseRecord(text, where, ReadManifest);
}

std::string FormatOutcome(const Outcome& outcome) {
  return Dump({{"format", kLedgerFormat},
               {"abandoned", outcome.abandoned},
               {"counts", outcome.counts.ToJson()},
               {"version", JsonOrNull(outcome.version)}}) +
         "\n";
}

Outcome ParseOutcome(std::string_view text, const std::string& where) { return ParseRecord(text, where, ReadOutcome); }

}  // namespace lakeload
