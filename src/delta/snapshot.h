#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "base/json.h"
#include "delta/add_file.h"
#include "delta/metadata.h"

namespace lakeload::delta {

inline constexpr int64_t kDayMillis = 86'400'000;

// How long a file that has left the table is kept, with its tombstone.
inline constexpr const char* kFileRetentionProperty = "delta.deletedFileRetentionDuration";
inline constexpr int64_t kUsualFileRetentionMillis = 7 * kDayMillis;

// A table at one version: what replaying its log leaves.
struct Snapshot {
  int64_t version = -1;
  Json protocol;
  Json metadata;
  std::map<std::string, AddFile> files;      // By path and deletion vector.
  std::map<std::string, Json> transactions;  // By appId.
  std::map<std::string, Json> domains;       // The live ones, by name.
  bool has_had_absolute_paths = false;

  // Takes one action of a commit or a checkpoint.
  void Replay(const std::string& kind, Json body);

  // Oldest first.
  Files LiveFiles() const;

  std::string id() const { return metadata.at("id").get<std::string>(); }
  Json SchemaJson() const { return SchemaJsonOf(metadata); }
  std::optional<std::string> Property(const char* name) const { return PropertyOf(metadata, name); }
  bool IsEnabled(const char* property) const;
  // A property such as "interval 1 week", or `fallback_ms` when it is not set. Nothing when it is not understood.
  std::optional<int64_t> DurationMillis(const char* property, int64_t fallback_ms) const;
  // Whether the protocol names the feature. Those that an old protocol only implies are not listed.
  bool Lists(std::string_view feature) const;
  // What a domain holds. Null when the table has no such domain.
  Json DomainSettings(const std::string& domain) const;

  // Zero when the application has never committed.
  int64_t TransactionVersion(const std::string& app_id) const;
};

}  // namespace lakeload::delta
