#include "delta/snapshot.h"

#include <algorithm>

#include "base/text.h"

namespace lakeload::delta {

void Snapshot::Replay(Json action) {
  for (auto& [kind, body] : action.get_ref<Json::object_t&>()) {
    if (body.is_null()) continue;
    if (kind == "add") {
      const std::string key = LogicalFileKey(body);
      tombstones.erase(key);
      files.insert_or_assign(key, AddFile(std::move(body)));
    } else if (kind == "remove") {
      const std::string key = LogicalFileKey(body);
      files.erase(key);
      tombstones[key] = std::move(body);
    } else if (kind == "txn") {
      const auto app_id = body.at("appId").get<std::string>();
      transactions[app_id] = std::move(body);
    } else if (kind == "metaData") {
      metadata = std::move(body);
    } else if (kind == "protocol") {
      protocol = std::move(body);
    }
  }
}

Files Snapshot::LiveFiles() const {
  Files live;
  for (const auto& [key, file] : files) live.push_back(file);
  std::ranges::stable_sort(live, {},
                           [](const AddFile& file) { return MemberOr<int64_t>(file.action(), "modificationTime", 0); });
  return live;
}

Json Snapshot::SchemaJson() const { return Json::parse(metadata.at("schemaString").get<std::string>()); }

std::optional<std::string> Snapshot::Property(const char* name) const {
  const Json value = MemberOr(MemberOr(metadata, "configuration", Json()), name, Json());
  return value.is_string() ? std::optional(value.get<std::string>()) : std::nullopt;
}

bool Snapshot::IsEnabled(const char* property) const {
  return EqualsIgnoringCase(Property(property).value_or(""), "true");
}

int64_t Snapshot::TransactionVersion(const std::string& app_id) const {
  const auto found = transactions.find(app_id);
  return found == transactions.end() ? 0 : found->second.at("version").get<int64_t>();
}

}  // namespace lakeload::delta
