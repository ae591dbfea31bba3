#include "delta/snapshot.h"

#include <algorithm>

#include <re2/re2.h>

#include "base/error.h"
#include "base/text.h"
#include "delta/action_shapes.h"

namespace lakeload::delta {

void Snapshot::Replay(const std::string& kind, Json body) {
  CheckActionShape(kind, body);
  if (kind == "add") {
    std::string key = LogicalFileKey(body);
    // A checkpoint that was written here is in this order.
    const auto added = files.insert_or_assign(files.end(), std::move(key), AddFile(std::move(body)));
    has_had_absolute_paths |= added->second.has_absolute_path();
  } else if (kind == "remove") {
    files.erase(LogicalFileKey(body));
  } else if (kind == "txn") {
    const auto app_id = body.at("appId").get<std::string>();
    transactions[app_id] = std::move(body);
  } else if (kind == "domainMetadata") {
    const auto domain = body.at("domain").get<std::string>();
    if (MemberOr(body, "removed", false)) {
      domains.erase(domain);
    } else {
      domains[domain] = std::move(body);
    }
  } else if (kind == "metaData") {
    metadata = std::move(body);
  } else if (kind == "protocol") {
    protocol = std::move(body);
  }
}

Files Snapshot::LiveFiles() const {
  std::vector<std::pair<int64_t, const AddFile*>> dated;
  dated.reserve(files.size());
  for (const auto& [key, file] : files)
    dated.emplace_back(MemberOr<int64_t>(file.action(), "modificationTime", 0), &file);
  std::ranges::stable_sort(dated, {}, [](const auto& entry) { return entry.first; });
  Files live;
  live.reserve(dated.size());
  for (const auto& [time, file] : dated) live.push_back(*file);
  return live;
}

bool Snapshot::IsEnabled(const char* property) const {
  return EqualsIgnoringCase(Property(property).value_or(""), "true");
}

std::optional<int64_t> Snapshot::DurationMillis(const char* property, int64_t fallback_ms) const {
  static const RE2 term(R"(\s*(\d{1,9})\s+([a-z]+?)s?\b)");
  // Delta takes no months or years, whose length varies.
  static const std::map<std::string, int64_t> unit_millis = {{"week", 7 * kDayMillis}, {"day", kDayMillis},
                                                             {"hour", 3'600'000},      {"minute", 60'000},
                                                             {"second", 1000},         {"millisecond", 1}};
  const std::optional<std::string> setting = Property(property);
  if (!setting) return fallback_ms;
  const std::string text = Lower(Trim(*setting));
  std::string_view rest = text;
  if (rest.starts_with("interval ")) rest.remove_prefix(std::string_view("interval ").size());
  int64_t total = 0;
  do {
    int64_t count = 0;
    std::string unit;
    if (!RE2::Consume(&rest, term, &count, &unit) || !unit_millis.contains(unit)) return std::nullopt;
    if (__builtin_add_overflow(total, count * unit_millis.at(unit), &total)) return std::nullopt;
  } while (!rest.empty());
  return total;
}

bool Snapshot::Lists(std::string_view feature) const {
  return std::ranges::contains(MemberOr(protocol, "writerFeatures", Names()), feature) ||
         std::ranges::contains(MemberOr(protocol, "readerFeatures", Names()), feature);
}

Json Snapshot::DomainSettings(const std::string& domain) const {
  const auto found = domains.find(domain);
  if (found == domains.end()) return nullptr;
  Json settings =
      Json::parse(MemberOr<std::string>(found->second, "configuration", ""), nullptr, /*allow_exceptions=*/false);
  if (settings.is_discarded())
    Fail(ErrorKind::kCorrupt, "the domain {} in the table's log is not JSON. Restore the log from a backup", domain);
  return settings;
}

int64_t Snapshot::TransactionVersion(const std::string& app_id) const {
  const auto found = transactions.find(app_id);
  return found == transactions.end() ? 0 : found->second.at("version").get<int64_t>();
}

}  // namespace lakeload::delta
