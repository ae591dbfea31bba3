#include "delta/commit.h"

#include <algorithm>

#include "base/clock.h"
#include "base/error.h"
#include "base/ids.h"

namespace lakeload::delta {
namespace {

std::string CommitText(const Transaction& transaction, int64_t base_version) {
  Json info = {{"timestamp", NowMillis()},
               {"operation", transaction.operation},
               {"operationParameters", transaction.parameters},
               {"isBlindAppend", !transaction.read_table},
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
  for (const AddFile& file : transaction.removed) add_line("remove", file.Removal());
  for (const AddFile& file : transaction.added) add_line("add", file.action());
  return text;
}

bool Conflicts(const Json& action, const Transaction& transaction) {
  const auto has = [&](const char* kind) { return !MemberOr(action, kind, Json()).is_null(); };
  if (has("protocol") || has("metaData")) return true;
  if (has("txn")) return transaction.app_versions.contains(MemberOr<std::string>(action["txn"], "appId", ""));
  // Rows added meanwhile may hold keys of ours, so appends count too.
  return transaction.read_table && (has("add") || has("remove"));
}

}  // namespace

std::optional<int64_t> Commit(const Log& log, int64_t base_version, const Transaction& transaction) {
  const std::string text = CommitText(transaction, base_version);
  for (int64_t version = base_version + 1;; ++version) {
    if (log.WasDropped()) return std::nullopt;
    if (Claim(log.store(), log.CommitPath(version), text)) {
      if (!log.WasDropped()) return version;
      // A folder cannot be locked against being dropped, so the commit has gone into what took its place.
      log.store().Delete(log.CommitPath(version));
      return std::nullopt;
    }
    const std::optional<std::vector<Json>> winner = log.ReadCommit(version);
    if (!winner || std::ranges::any_of(*winner, [&](const Json& action) { return Conflicts(action, transaction); })) {
      return std::nullopt;
    }
  }
}

Json NewMetadata(const arrow::Schema& schema, Json properties) {
  return {{"id", NewUuid()},
          {"format", {{"provider", "parquet"}, {"options", Json::object()}}},
          {"schemaString", Dump(SchemaToJson(schema))},
          {"partitionColumns", Json::array()},
          {"configuration", std::move(properties)},
          {"createdTime", NowMillis()}};
}

Json WithColumns(const Snapshot& snapshot, const arrow::FieldVector& added) {
  Json schema = snapshot.SchemaJson();
  for (const FieldPtr& field : added) schema["fields"].push_back(FieldToJson(*field));
  Json metadata = snapshot.metadata;
  metadata["schemaString"] = Dump(schema);
  return metadata;
}

}  // namespace lakeload::delta
