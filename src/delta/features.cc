#include "delta/features.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"

namespace lakeload::delta {
namespace {

constexpr int kFeatureReaderVersion = 3;
constexpr int kFeatureWriterVersion = 7;

// Features whose use, where it matters, is looked for below.
const Names kKnownReaderFeatures = {"columnMapping",
                                    "deletionVectors",
                                    "timestampNtz",
                                    "typeWidening",
                                    "typeWidening-preview",
                                    "v2Checkpoint",
                                    "vacuumProtocolCheck",
                                    "variantType",
                                    "variantType-preview",
                                    "variantShredding",
                                    "variantShredding-preview"};
const Names kKnownWriterFeatures = {"allowColumnDefaults",  "appendOnly",      "changeDataFeed",  "checkConstraints",
                                    "checkpointProtection", "clustering",      "domainMetadata",  "generatedColumns",
                                    "identityColumns",      "icebergCompatV1", "icebergCompatV2", "icebergCompatV3",
                                    "inCommitTimestamp",    "invariants",      "rowTracking"};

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

// Each clustering column as the physical names that lead to it.
std::vector<Names> ClusteringPaths(const Snapshot& snapshot) {
  std::vector<Names> paths;
  for (const Json& column : MemberOr(snapshot.DomainSettings(kClusteringDomain), "clusteringColumns", Json::array())) {
    // Spark writes arrays of names, and the protocol's example has plain ones.
    paths.push_back(column.is_string() ? Names{column.get<std::string>()} : column.get<Names>());
  }
  return paths;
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
  if (const std::string mode = Lower(snapshot.Property("delta.columnMapping.mode").value_or("none"));
      mode != "none" && mode != "name" && mode != "id") {
    RefuseFeature(table, "columnMapping", std::format(" (in mode {})", mode));
  }
  // The newest commits are then with the coordinator.
  if (snapshot.Property("delta.coordinatedCommits.commitCoordinator-preview"))
    RefuseFeature(table, "coordinatedCommits-preview");
  if (snapshot.has_had_absolute_paths &&
      std::ranges::any_of(snapshot.files | std::views::values, &AddFile::has_absolute_path))
    RefuseFeature(table, "absolute file paths", " (a shallow clone)");
}

void CheckWritable(const Snapshot& snapshot, const std::string& table, Change change, const arrow::Schema& supplied) {
  const int version = snapshot.protocol.at("minWriterVersion").get<int>();
  if (version > kFeatureWriterVersion) RefuseFeature(table, std::format("writer version {}", version));
  RefuseUnknown(table, Listed(snapshot.protocol, "writerFeatures"), /*for_writing=*/true);
  for (const int edition : {1, 2, 3}) {
    if (snapshot.IsEnabled(std::format("delta.enableIcebergCompatV{}", edition).c_str()))
      RefuseFeature(table, std::format("icebergCompatV{}", edition));
  }
  if (change == Change::kNone) return;

  CheckReadable(snapshot, table);
  // Statistics, which clustering demands, are written for top-level columns only.
  for (const Names& path : ClusteringPaths(snapshot)) {
    if (path.size() > 1) RefuseFeature(table, "clustering", std::format(" (by the nested column {})", Join(path, ".")));
  }
  if (change == Change::kMoveRows) return;

  CheckRowRules(snapshot, table, supplied);
  for (const char* reserved : {"_change_type", "_commit_version", "_commit_timestamp"}) {
    if (snapshot.IsEnabled("delta.enableChangeDataFeed") && FindField(supplied.fields(), reserved)) {
      Fail(ErrorKind::kRefused,
           "{} uses the Delta feature changeDataFeed, which keeps the column name {} for itself. Use --rename {}=NAME",
           table, reserved, reserved);
    }
  }
  if (change != Change::kAppend && snapshot.IsEnabled("delta.appendOnly")) {
    Fail(ErrorKind::kRefused, "{} uses the Delta feature appendOnly, so its rows cannot be changed. Use --mode append",
         table);
  }
}

Json ProtocolFor(const arrow::Schema& schema) {
  const Json portable = {{"minReaderVersion", 1}, {"minWriterVersion", 2}};
  return HasTimestampNtz(*arrow::struct_(schema.fields())) ? WithTimestampNtz(portable) : portable;
}

Json WithFeature(const Json& protocol, const std::string& feature) {
  Names reader = Listed(protocol, "readerFeatures");
  Names writer = Listed(protocol, "writerFeatures");
  if (std::ranges::contains(writer, feature)) return nullptr;
  const int version = protocol.at("minWriterVersion").get<int>();
  for (const auto& [since, implied] : std::initializer_list<std::pair<int, const char*>>{{2, "appendOnly"},
                                                                                         {2, "invariants"},
                                                                                         {3, "checkConstraints"},
                                                                                         {4, "changeDataFeed"},
                                                                                         {4, "generatedColumns"},
                                                                                         {6, "identityColumns"}}) {
    if (version >= since && version < kFeatureWriterVersion) writer.emplace_back(implied);
  }
  const auto list_for_both = [&](const std::string& name) {
    for (Names* list : {&reader, &writer}) {
      if (!std::ranges::contains(*list, name)) list->push_back(name);
    }
  };
  if (protocol.at("minReaderVersion") == 2) list_for_both("columnMapping");
  list_for_both(feature);
  return {{"minReaderVersion", kFeatureReaderVersion},
          {"minWriterVersion", kFeatureWriterVersion},
          {"readerFeatures", reader},
          {"writerFeatures", writer}};
}

Names ClusteringColumns(const Snapshot& snapshot) {
  const Json fields = snapshot.SchemaJson().at("fields");
  Names columns;
  const auto add_column = [&](const std::string& wanted, bool is_physical) {
    for (const Json& field : fields) {
      const auto name = field.at("name").get<std::string>();
      if (EqualsIgnoringCase(is_physical ? PhysicalName(field) : name, wanted)) columns.push_back(name);
    }
  };
  if (snapshot.domains.contains(kClusteringDomain)) {
    for (const Names& path : ClusteringPaths(snapshot)) {
      if (path.size() == 1) add_column(path.front(), /*is_physical=*/true);
    }
    return columns;
  }
  const Json named =
      Json::parse(snapshot.Property(kClusterByProperty).value_or("[]"), nullptr, /*allow_exceptions=*/false);
  if (!named.is_array() || !std::ranges::all_of(named, &Json::is_string)) {
    Fail(ErrorKind::kCorrupt, "the table property {} is not a JSON array of column names. Set it to one, or unset it",
         kClusterByProperty);
  }
  for (const Json& name : named) add_column(name.get<std::string>(), /*is_physical=*/false);
  return columns;
}

}  // namespace lakeload::delta
