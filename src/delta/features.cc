#include "delta/features.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"

namespace lakeload::delta {
namespace {

constexpr int kFeatureReaderVersion = 3;
constexpr int kFeatureWriterVersion = 7;

// Features whose use, where it matters, is looked for below.
const Names kKnownReaderFeatures = {
    "columnMapping",       "deletionVectors", "timestampNtz",        "typeWidening",     "typeWidening-preview",
    "vacuumProtocolCheck", "variantType",     "variantType-preview", "variantShredding", "variantShredding-preview"};
const Names kKnownWriterFeatures = {"allowColumnDefaults", "appendOnly",      "changeDataFeed",    "checkConstraints",
                                    "generatedColumns",    "identityColumns", "inCommitTimestamp", "invariants"};

[[noreturn]] void RefuseFeature(const std::string& table, std::string_view feature, std::string_view detail = "") {
  Fail(ErrorKind::kRefused,
       "{} uses the Delta feature {}{}, which lakeload does not handle. Nothing was written; use another table", table,
       feature, detail);
}

Names Listed(const Json& protocol, const char* list) { return MemberOr(protocol, list, Names()); }

void RefuseUnknown(const std::string& table, const Names& listed, bool for_writing) {
  Names unknown;
  std::ranges::copy_if(listed, std::back_inserter(unknown), [&](const std::string& feature) {
    return !std::ranges::contains(kKnownReaderFeatures, feature) &&
           !(for_writing && std::ranges::contains(kKnownWriterFeatures, feature));
  });
  if (!unknown.empty()) RefuseFeature(table, Join(unknown, " and "));
}

// The name of a column, at any depth, that has a metadata key with this prefix. Empty if there is none.
std::string ColumnMarked(const Json& type, std::string_view prefix) {
  if (!type.is_structured()) return "";
  if (const auto metadata = type.find("metadata"); metadata != type.end()) {
    for (const auto& entry : metadata->items()) {
      if (entry.key().starts_with(prefix)) return MemberOr<std::string>(type, "name", "?");
    }
  }
  for (const Json& part : type) {
    if (std::string column = ColumnMarked(part, prefix); !column.empty()) return column;
  }
  return "";
}

void CheckRowRules(const Snapshot& snapshot, const std::string& table, const arrow::Schema& supplied) {
  const Json schema = snapshot.SchemaJson();
  for (const auto& [feature, mark] :
       {std::pair("invariants", "delta.invariants"), std::pair("generatedColumns", "delta.generationExpression"),
        std::pair("identityColumns", "delta.identity.")}) {
    if (const std::string column = ColumnMarked(schema, mark); !column.empty()) {
      RefuseFeature(table, feature, std::format(" (on column {})", column));
    }
  }
  for (const Json& field : schema.at("fields")) {
    if (const std::string column = ColumnMarked(field, "CURRENT_DEFAULT");
        !column.empty() && !FindField(supplied.fields(), column)) {
      RefuseFeature(table, "allowColumnDefaults", std::format(" (on column {}, which the input lacks)", column));
    }
  }
  const Json properties = MemberOr(snapshot.metadata, "configuration", Json());
  for (const auto& property : properties.items()) {
    if (Lower(property.key()).starts_with("delta.constraints.")) {
      RefuseFeature(table, "checkConstraints", std::format(" ({})", property.key()));
    }
  }
}

}  // namespace

void CheckReadable(const Snapshot& snapshot, const std::string& table) {
  const int version = snapshot.protocol.at("minReaderVersion").get<int>();
  if (version > kFeatureReaderVersion) RefuseFeature(table, std::format("reader version {}", version));
  RefuseUnknown(table, Listed(snapshot.protocol, "readerFeatures"), /*for_writing=*/false);
  if (Lower(snapshot.Property("delta.columnMapping.mode").value_or("none")) != "none") {
    RefuseFeature(table, "columnMapping");
  }
  if (std::ranges::any_of(snapshot.files, [](const auto& entry) { return entry.second.deleted_rows() > 0; })) {
    RefuseFeature(table, "deletionVectors");
  }
  if (const Names partitions = Listed(snapshot.metadata, "partitionColumns"); !partitions.empty()) {
    RefuseFeature(table, "partitioning", std::format(" (by {})", Join(partitions)));
  }
  for (const auto& [key, file] : snapshot.files) {
    if (key.starts_with('/') || key.contains(":/")) RefuseFeature(table, "absolute file paths", " (a shallow clone)");
  }
}

void CheckWritable(const Snapshot& snapshot, const std::string& table, Change change, const arrow::Schema& supplied) {
  const int version = snapshot.protocol.at("minWriterVersion").get<int>();
  if (version > kFeatureWriterVersion) RefuseFeature(table, std::format("writer version {}", version));
  RefuseUnknown(table, Listed(snapshot.protocol, "writerFeatures"), /*for_writing=*/true);
  if (snapshot.IsEnabled("delta.enableInCommitTimestamps")) RefuseFeature(table, "inCommitTimestamp");
  if (change == Change::kNone) return;

  CheckReadable(snapshot, table);
  CheckRowRules(snapshot, table, supplied);
  if (change != Change::kAppend && snapshot.IsEnabled("delta.appendOnly")) {
    Fail(ErrorKind::kRefused, "{} uses the Delta feature appendOnly, so its rows cannot be changed. Use --mode append",
         table);
  }
  if (change == Change::kMerge && snapshot.IsEnabled("delta.enableChangeDataFeed")) {
    RefuseFeature(table, "changeDataFeed", " (for merges)");
  }
}

Json ProtocolFor(const arrow::Schema& schema) {
  const Json portable = {{"minReaderVersion", 1}, {"minWriterVersion", 2}};
  return HasTimestampNtz(*arrow::struct_(schema.fields())) ? WithTimestampNtz(portable) : portable;
}

Json WithTimestampNtz(const Json& protocol) {
  Names reader = Listed(protocol, "readerFeatures");
  Names writer = Listed(protocol, "writerFeatures");
  if (std::ranges::contains(writer, std::string("timestampNtz"))) return nullptr;
  if (protocol.at("minReaderVersion") == 2) reader.emplace_back("columnMapping");
  const int version = protocol.at("minWriterVersion").get<int>();
  for (const auto& [since, feature] : std::initializer_list<std::pair<int, const char*>>{{2, "appendOnly"},
                                                                                         {2, "invariants"},
                                                                                         {3, "checkConstraints"},
                                                                                         {4, "changeDataFeed"},
                                                                                         {4, "generatedColumns"},
                                                                                         {5, "columnMapping"},
                                                                                         {6, "identityColumns"}}) {
    if (version >= since && version < kFeatureWriterVersion) writer.emplace_back(feature);
  }
  reader.emplace_back("timestampNtz");
  writer.emplace_back("timestampNtz");
  return {{"minReaderVersion", kFeatureReaderVersion},
          {"minWriterVersion", kFeatureWriterVersion},
          {"readerFeatures", reader},
          {"writerFeatures", writer}};
}

}  // namespace lakeload::delta
