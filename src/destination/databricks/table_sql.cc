#include "destination/databricks/table_sql.h"

#include "base/error.h"
#include "base/log.h"
#include "destination/databricks/sql_text.h"

namespace lakeload::databricks {
namespace {

constexpr size_t kMaxClusterColumns = 4;
constexpr int kColumnsWithStatistics = 32;
constexpr const char* kDeletionVectorsProperty = "delta.enableDeletionVectors";

std::string Definitions(const arrow::FieldVector& fields) {
  return Listed(fields, [](const FieldPtr& field) { return QuoteName(field->name()) + " " + SqlType(*field->type()); });
}

bool CanCluster(const arrow::DataType& type) {
  return !arrow::is_nested(type.id()) && type.id() != arrow::Type::BOOL && type.id() != arrow::Type::BINARY;
}

Names ClusterColumns(const Names& path, const arrow::Schema& schema, const Names& key,
                     const std::optional<Names>& asked) {
  Names columns;
  if (!asked) {
    std::ranges::copy_if(key, std::back_inserter(columns), [&](const std::string& name) {
      return columns.size() < kMaxClusterColumns && CanCluster(*schema.GetFieldByName(name)->type());
    });
    return columns;
  }
  for (const std::string& name : *asked) {
    const FieldPtr field = FindField(schema.fields(), Conform(name));
    if (!field || !CanCluster(*field->type()) || columns.size() == kMaxClusterColumns) {
      Fail(ErrorKind::kUsage,
           "{} cannot be clustered by {}. --cluster-by takes up to 4 of its columns, of numbers, times or strings",
           Join(path, "."), name);
    }
    columns.push_back(field->name());
  }
  return columns;
}

Names PartitionColumns(const Names& path, const arrow::Schema& schema, const Names& asked) {
  Names columns;
  for (const std::string& name : asked) {
    const FieldPtr field = FindField(schema.fields(), name);
    if (!field || arrow::is_nested(field->type()->id()) || std::ranges::contains(columns, field->name()) ||
        std::ssize(columns) + 1 == schema.num_fields()) {
      Fail(ErrorKind::kUsage,
           "{} cannot be partitioned by {}. --partition-by takes some of its columns, each once, and none that is "
           "nested",
           Join(path, "."), name);
    }
    columns.push_back(field->name());
  }
  return columns;
}

// Names from a Parquet file's structs are not conformed.
bool NeedsColumnMapping(const arrow::FieldVector& fields) {
  return std::ranges::any_of(fields, [](const FieldPtr& field) {
    return field->name().find_first_of(" ,;{}()=\t\n") != std::string::npos ||
           NeedsColumnMapping(field->type()->fields());
  });
}

}  // namespace

std::string CreateTableStatement(const Names& path, const arrow::Schema& schema, const WriteRule& rule,
                                 std::map<std::string, std::string> properties) {
  std::string sql =
      std::format("CREATE TABLE IF NOT EXISTS {} ({})\nUSING DELTA", QuotePath(path), Definitions(schema.fields()));
  const Names partitions = PartitionColumns(path, schema, rule.partition_by);
  const Names clustering =
      ClusterColumns(path, schema, rule.merges() && partitions.empty() ? rule.key : Names(), rule.cluster_by);
  if (!partitions.empty() && !clustering.empty()) {
    Fail(ErrorKind::kUsage, "{} cannot be both partitioned and clustered. Leave out --partition-by or --cluster-by",
         Join(path, "."));
  }
  if (!partitions.empty()) sql += std::format("\nPARTITIONED BY ({})", Listed(partitions, QuoteName));
  if (rule.deletion_vectors) properties[kDeletionVectorsProperty] = "true";
  if (!clustering.empty()) sql += std::format("\nCLUSTER BY ({})", Listed(clustering, QuoteName));
  // Delta counts the fields of structs too, so any struct may push a column past those that get statistics.
  const bool has_structs = std::ranges::any_of(
      schema.fields(), [](const FieldPtr& field) { return field->type()->id() == arrow::Type::STRUCT; });
  if (std::ranges::any_of(clustering, [&](const std::string& name) {
        return has_structs || schema.GetFieldIndex(name) >= kColumnsWithStatistics;
      })) {
    Names described = clustering;
    for (const FieldPtr& field : schema.fields() | std::views::take(kColumnsWithStatistics)) {
      if (CanCluster(*field->type()) && !std::ranges::contains(clustering, field->name()))
        described.push_back(field->name());
    }
    properties["delta.dataSkippingStatsColumns"] = Listed(described, QuoteName, ",");
  }
  if (NeedsColumnMapping(schema.fields())) properties[kMappingProperty] = "name";
  if (properties.empty()) return sql;
  return std::format("{}\nTBLPROPERTIES ({})", sql, Listed(properties, [](const auto& property) {
                       return QuoteString(property.first) + " = " + QuoteString(property.second);
                     }));
}

void RequireDelta(const Names& path, const TableInfo& table) {
  if (!table.kind.empty())
    Fail(ErrorKind::kRefused, "{} is a {}, but lakeload loads Delta tables. Choose another table", Join(path, "."),
         table.kind);
}

void CheckPartitions(const Names& path, const TableInfo& table, const WriteRule& rule) {
  if (rule.partition_by.empty() || std::ranges::equal(rule.partition_by, table.partitions, {}, Conform, Conform))
    return;
  Fail(ErrorKind::kRefused, "{} is {}, which cannot be changed. Leave out --partition-by, or load a new table",
       Join(path, "."), table.partitions.empty() ? "not partitioned" : "partitioned by " + Join(table.partitions));
}

std::string DeletionVectorsStatement(const Names& path, const TableInfo& table, const WriteRule& rule) {
  const bool has_them =
      EqualsIgnoringCase(MemberOr<std::string>(table.properties, kDeletionVectorsProperty, ""), "true");
  return rule.deletion_vectors && !has_them ? SetPropertyStatement(path, kDeletionVectorsProperty, "true") : "";
}

arrow::FieldVector MissingColumns(const Names& path, const TableInfo& table, const arrow::FieldVector& wanted) {
  arrow::FieldVector missing;
  for (const FieldPtr& field : wanted) {
    const FieldPtr stored = FindField(table.schema->fields(), field->name());
    const auto other = table.other_types.find(Lower(field->name()));
    if (other != table.other_types.end() || (stored && TypeName(*stored->type()) != TypeName(*field->type()))) {
      Fail(ErrorKind::kRefused,
           "column {} of {} is {}, where the load has {}. Load it into a new column with --rename {}=NEW_NAME",
           field->name(), Join(path, "."),
           stored ? TypeName(*stored->type()) : other->second + ", which lakeload does not write",
           TypeName(*field->type()), field->name());
    }
    if (!stored) missing.push_back(field);
  }
  return missing;
}

std::string SetPropertyStatement(const Names& path, const std::string& name, const std::string& value) {
  return std::format("ALTER TABLE {} SET TBLPROPERTIES ({} = {})", QuotePath(path), QuoteString(name),
                     QuoteString(value));
}

Names AddColumnsStatements(const Names& path, const TableInfo& table, const arrow::FieldVector& missing) {
  Names statements;
  if (HasTimestampNtz(*arrow::struct_(missing)) && !HasTimestampNtz(*arrow::struct_(table.schema->fields()))) {
    statements.push_back(SetPropertyStatement(path, "delta.feature.timestampNtz", "supported"));
  }
  if (NeedsColumnMapping(missing) && !MapsColumns(table)) {
    Warn("{} needs column mapping for the names in its new columns, which older readers lack", Join(path, "."));
    statements.push_back(SetPropertyStatement(path, kMappingProperty, "name"));
  }
  if (!missing.empty())
    statements.push_back(std::format("ALTER TABLE {} ADD COLUMNS ({})", QuotePath(path), Definitions(missing)));
  return statements;
}

TableInfo AddColumns(Catalog& catalog, const Names& path, TableInfo table, const arrow::FieldVector& wanted) {
  for (arrow::FieldVector missing = MissingColumns(path, table, wanted); !missing.empty();) {
    Statement altered;
    for (const std::string& sql : AddColumnsStatements(path, table, missing)) {
      altered = catalog.warehouse().Try(sql);
      if (!altered.succeeded()) break;
    }
    // Adding a column twice is an error, so only the table can say whether a failure was one.
    std::optional<TableInfo> now = catalog.Describe(path);
    if (!now || now->id != table.id)
      Fail(ErrorKind::kRetry, "{} was dropped during the load. Run again to load it afresh", Join(path, "."));
    table = std::move(*now);
    const size_t missing_before = std::exchange(missing, MissingColumns(path, table, wanted)).size();
    if (missing.size() < missing_before) continue;
    if (!altered.succeeded()) catalog.warehouse().FailFrom(altered, "add columns to " + Join(path, "."));
    Fail(ErrorKind::kRetry, "Unity Catalog does not yet show the columns that were added to {}. Run again",
         Join(path, "."));
  }
  return table;
}

void PrepareSideTable(Catalog& catalog, const Names& path, const arrow::FieldVector& fields) {
  std::optional<TableInfo> table = catalog.Describe(path);
  if (!table) {
    catalog.Create(CreateTableStatement(path, arrow::Schema(fields)), path);
    table = catalog.Describe(path);
  }
  RequireDelta(path, table.value());
  AddColumns(catalog, path, *table, fields);
}

}  // namespace lakeload::databricks
