#pragma once

#include <compare>
#include <string>
#include <string_view>

namespace lakeload {

inline constexpr std::string_view kDefaultSchema = "default";
// The property by which a Singer record says that its row is deleted.
inline constexpr const char* kDeletedAtProperty = "_sdc_deleted_at";

// The name that a stream, file, header or property lands under: lower case, with each run of other characters than
// letters, digits and "_" made one "_", and a "_" before a leading digit.
std::string Conform(std::string_view name);

struct TableName {
  std::string schema;
  std::string name;

  // Reads "NAME" or "SCHEMA.NAME" as the user typed it. Throws a usage error for what cannot name a folder.
  static TableName Parse(std::string_view text, std::string_view default_schema = kDefaultSchema);

  std::string ToString() const { return schema + "." + name; }
  auto operator<=>(const TableName&) const = default;
};

inline TableName AuditTableIn(const std::string& schema) { return {schema, "audit"}; }

}  // namespace lakeload
