#include "destination/lake/table_setup.h"

#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
#include "delta/features.h"
#include "delta/metadata.h"

namespace lakeload {
namespace {

constexpr const char* kVectorsFeature = "deletionVectors";
constexpr const char* kVectorsProperty = "delta.enableDeletionVectors";

// The columns as the schema spells them.
Names LayoutColumns(const std::string& table, const arrow::Schema& schema, const Names& asked, const char* option) {
  Names names;
  for (const std::string& name : asked) {
    const FieldPtr field = FindField(schema.fields(), name);
    if (!field) {
      Fail(ErrorKind::kUsage, "{}: {} names {}, but the columns are {}", table, option, name,
           Join(schema.field_names()));
    }
    if (arrow::is_nested(field->type()->id()) || field->type()->id() == arrow::Type::BINARY) {
      Fail(ErrorKind::kUsage, "{}: {} cannot use column {}, whose type is {}", table, option, name,
           TypeName(*field->type()));
    }
    if (!std::ranges::contains(names, field->name())) names.push_back(field->name());
  }
  return names;
}

}  // namespace

delta::Transaction NewTable(const std::string& table, const arrow::Schema& schema, const WriteRule& rule) {
  const Names partitions = LayoutColumns(table, schema, rule.partition_by, "--partition-by");
  if (!partitions.empty() && std::ssize(partitions) == schema.num_fields())
    Fail(ErrorKind::kUsage, "{}: --partition-by names every column, which leaves none for the files", table);
  Json protocol = delta::ProtocolFor(schema);
  Json properties = {{kMadeByProperty, "true"}};
  // Delta's own clustering would keep delta-rs from writing to the table.
  if (const Names clustering = LayoutColumns(table, schema, rule.cluster_by.value_or(Names()), "--cluster-by");
      !clustering.empty()) {
    properties[delta::kClusterByProperty] = Dump(clustering);
  }
  if (rule.deletion_vectors) {
    protocol = delta::WithFeature(protocol, kVectorsFeature);
    properties[kVectorsProperty] = "true";
  }
  return {.operation = "CREATE TABLE",
          .protocol = std::move(protocol),
          .metadata = delta::NewMetadata(schema, std::move(properties), partitions)};
}

void CheckPartitions(const std::string& table, const delta::FileLayout& layout, const WriteRule& rule) {
  const Names has = arrow::Schema(layout.partition_columns()).field_names();
  if (!rule.partition_by.empty() && !std::ranges::equal(has, rule.partition_by, EqualsIgnoringCase)) {
    Fail(ErrorKind::kUsage, "{} is {}, and --partition-by cannot change that. Leave it out, or load a new table", table,
         has.empty() ? "not partitioned" : "partitioned by " + Join(has));
  }
  for (const FieldPtr& column : layout.partition_columns()) {
    if (column->type()->id() != arrow::Type::BINARY) continue;
    Fail(ErrorKind::kRefused,
         "{} is partitioned by the binary column {}, which lakeload cannot write. Use another table", table,
         column->name());
  }
}

void CheckClustering(const std::string& table, const delta::Snapshot& snapshot, const WriteRule& rule) {
  if (!rule.cluster_by || rule.cluster_by->empty()) return;
  const Names has = delta::ClusteringColumns(snapshot);
  if (std::ranges::equal(has, *rule.cluster_by, EqualsIgnoringCase)) return;
  Warn("{} stays {}, as --cluster-by is for a new table. Leave it out, or load a new table", table,
       has.empty() ? "unclustered" : "clustered by " + Join(has));
}

bool TakesDeletionVectors(const delta::Snapshot& table) {
  return table.Lists(kVectorsFeature) && table.IsEnabled(kVectorsProperty);
}

delta::Transaction EnablingDeletionVectors(const delta::Snapshot& table) {
  Json metadata = table.metadata;
  metadata["configuration"][kVectorsProperty] = "true";
  return {.operation = "SET TBLPROPERTIES",
          .parameters = {{"properties", Dump({{kVectorsProperty, "true"}})}},
          .protocol = delta::WithFeature(table.protocol, kVectorsFeature),
          .metadata = std::move(metadata)};
}

}  // namespace lakeload
