#include "delta/metadata.h"

#include <algorithm>
#include <cstdlib>

#include "base/clock.h"
#include "base/ids.h"

namespace lakeload::delta {
namespace {

int64_t HighestColumnId(const Json& type) {
  if (!type.is_structured()) return 0;
  auto highest = MemberOr<int64_t>(type, "delta.columnMapping.id", 0);
  for (const Json& part : type) highest = std::max(highest, HighestColumnId(part));
  return highest;
}

// Gives an id and a physical name to a field and to every field inside it.
void MapFields(Json& type, const std::string& table_id, int64_t& last_id) {
  if (!type.is_structured()) return;
  if (type.contains("metadata")) {
    const std::string name = "col-" + UuidOfName(Dump({table_id, ++last_id, type.at("name")}));
    type["metadata"] = {{"delta.columnMapping.id", last_id}, {"delta.columnMapping.physicalName", name}};
  }
  for (Json& part : type) MapFields(part, table_id, last_id);
}

}  // namespace

Json SchemaJsonOf(const Json& metadata) { return Json::parse(metadata.at("schemaString").get<std::string>()); }

Names PartitionColumnsOf(const Json& metadata) { return MemberOr(metadata, "partitionColumns", Names()); }

std::optional<std::string> PropertyOf(const Json& metadata, const char* name) {
  const Json value = MemberOr(MemberOr(metadata, "configuration", Json()), name, Json());
  return value.is_string() ? std::optional(value.get<std::string>()) : std::nullopt;
}

std::string ColumnMappingMode(const Json& metadata) {
  // A mode that is not text throws, as taking it for "none" would read every column as NULL.
  return Lower(MemberOr<std::string>(MemberOr(metadata, "configuration", Json()), "delta.columnMapping.mode", "none"));
}

std::string PhysicalName(const Json& field) {
  return MemberOr(MemberOr(field, "metadata", Json()), "delta.columnMapping.physicalName",
                  field.at("name").get<std::string>());
}

Json NewMetadata(const arrow::Schema& schema, Json properties, const Names& partition_columns) {
  return {{"id", NewUuid()},
          {"format", {{"provider", "parquet"}, {"options", Json::object()}}},
          {"schemaString", Dump(SchemaToJson(schema))},
          {"partitionColumns", partition_columns},
          {"configuration", std::move(properties)},
          {"createdTime", NowMillis()}};
}

Json WithColumns(Json metadata, const arrow::FieldVector& added) {
  Json schema = SchemaJsonOf(metadata);
  Json fields = SchemaToJson(arrow::Schema(added)).at("fields");
  if (ColumnMappingMode(metadata) != "none") {
    // The property remembers the ids of dropped columns too.
    constexpr const char* kLastId = "delta.columnMapping.maxColumnId";
    int64_t last_id = std::max<int64_t>(std::strtoll(PropertyOf(metadata, kLastId).value_or("").c_str(), nullptr, 10),
                                        HighestColumnId(schema));
    MapFields(fields, metadata.at("id").get<std::string>(), last_id);
    metadata["configuration"][kLastId] = std::to_string(last_id);
  }
  for (Json& field : fields) schema["fields"].push_back(std::move(field));
  metadata["schemaString"] = Dump(schema);
  return metadata;
}

}  // namespace lakeload::delta
