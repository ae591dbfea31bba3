#include "delta/commit.h"

#include <algorithm>
#include <cstdlib>
#include <set>

#include "base/clock.h"
#include "base/error.h"
#include "base/ids.h"

namespace lakeload::delta {
namespace {

std::string CommitText(const Transaction& transaction, int64_t base_version) {
  Json info = {{"timestamp", NowMillis()},
               {"operation", transaction.operation},
               {"operationParameters", transaction.parameters},
               {"isBlindAppend", !transaction.read_table && transaction.removed.empty()},
               {"engineInfo", "lakeload/" LAKELOAD_VERSION},
               // Makes the text unique, so that a commit of unknown outcome can be recognised.
               {"txnId", NewUuid()}};
  if (base_version >= 0) info["readVersion"] = base_version;
  if (!transaction.note.is_null()) info["lakeload"] = transaction.note;

  std::string text;
  const auto add_line = [&](const char* kind, const Json& body) {
    if (!body.is_null()) text += Dump({{kind, body}}) + "\n";
  };
  add_line("commitInfo", info);
  add_line("protocol", transaction.protocol);
  add_line("metaData", transaction.metadata);
  // With no lastUpdated, no retention setting ever expires the record.
  for (const auto& [app_id, version] : transaction.app_versions)
    add_line("txn", {{"appId", app_id}, {"version", version}});
  const auto add_file_line = [&](const char* kind, Json body, bool changes_data) {
    body["dataChange"] = changes_data;
    add_line(kind, body);
  };
  for (const AddFile& file : transaction.removed) add_file_line("remove", file.Removal(), transaction.changes_data);
  for (const AddFile& file : transaction.added) add_file_line("add", file.action(), transaction.changes_data);
  for (const Json& file : transaction.change_files) add_file_line("cdc", file, false);
  return text;
}

bool Conflicts(const Json& action, const Transaction& transaction, const std::set<std::string>& removed_paths) {
  const auto has = [&](const char* kind) { return !MemberOr(action, kind, Json()).is_null(); };
  if (has("protocol") || has("metaData")) return true;
  if (has("txn")) return transaction.app_versions.contains(MemberOr<std::string>(action["txn"], "appId", ""));
  if (!has("add") && !has("remove")) return false;
  const Json& file = action[has("add") ? "add" : "remove"];
  if (removed_paths.contains(PercentDecode(MemberOr<std::string>(file, "path", "")))) return true;
  // Rows added meanwhile may hold keys of ours, so appends count too. Rows that only moved do not.
  return transaction.read_table && transaction.changes_data && MemberOr(file, "dataChange", true);
}

int64_t HighestColumnId(const Json& type) {
  if (!type.is_structured()) return 0;
  auto highest = MemberOr<int64_t>(type, "delta.columnMapping.id", 0);
  for (const Json& part : type) highest = std::max(highest, HighestColumnId(part));
  return highest;
}

// Gives an id and a physical name to a field and to every field inside it.
void MapFields(Json& type, int64_t& last_id) {
  if (!type.is_structured()) return;
  if (type.contains("metadata")) {
    type["metadata"] = {{"delta.columnMapping.id", ++last_id},
                        {"delta.columnMapping.physicalName", "col-" + NewUuid()}};
  }
  for (Json& part : type) MapFields(part, last_id);
}

}  // namespace

std::optional<int64_t> Commit(const Log& log, int64_t base_version, const Transaction& transaction) {
  const std::string text = CommitText(transaction, base_version);
  std::set<std::string> removed_paths;
  for (const AddFile& file : transaction.removed) removed_paths.insert(file.path());
  for (int64_t version = base_version + 1;; ++version) {
    if (log.WasDropped()) return std::nullopt;
    if (Claim(log.store(), log.CommitPath(version), text)) {
      if (!log.WasDropped()) return version;
      // A folder cannot be locked against being dropped, so the commit has gone into what took its place.
      log.store().Delete(log.CommitPath(version));
      return std::nullopt;
    }
    const std::optional<std::vector<Json>> winner = log.ReadCommit(version);
    if (!winner || std::ranges::any_of(
                       *winner, [&](const Json& action) { return Conflicts(action, transaction, removed_paths); })) {
      return std::nullopt;
    }
  }
}

Json NewMetadata(const arrow::Schema& schema, Json properties, const Names& partition_columns) {
  return {{"id", NewUuid()},
          {"format", {{"provider", "parquet"}, {"options", Json::object()}}},
          {"schemaString", Dump(SchemaToJson(schema))},
          {"partitionColumns", partition_columns},
          {"configuration", std::move(properties)},
          {"createdTime", NowMillis()}};
}

Json WithColumns(const Snapshot& snapshot, const arrow::FieldVector& added) {
  Json schema = snapshot.SchemaJson();
  Json metadata = snapshot.metadata;
  Json fields = SchemaToJson(arrow::Schema(added)).at("fields");
  if (Lower(snapshot.Property("delta.columnMapping.mode").value_or("none")) != "none") {
    // The property remembers the ids of dropped columns too.
    constexpr const char* kLastId = "delta.columnMapping.maxColumnId";
    int64_t last_id = std::max<int64_t>(std::strtoll(snapshot.Property(kLastId).value_or("").c_str(), nullptr, 10),
                                        HighestColumnId(schema));
    MapFields(fields, last_id);
    metadata["configuration"][kLastId] = std::to_string(last_id);
  }
  for (Json& field : fields) schema["fields"].push_back(std::move(field));
  metadata["schemaString"] = Dump(schema);
  return metadata;
}

}  // namespace lakeload::delta
