#include "destination/databricks/catalog.h"

#include <re2/re2.h>

#include "base/error.h"
#include "destination/databricks/places.h"
#include "destination/databricks/sql_text.h"

namespace lakeload::databricks {
namespace {

bool IsComputed(const Json& column) {
  const Json field = Json::parse(MemberOr<std::string>(column, "type_json", ""), nullptr, /*allow_exceptions=*/false);
  const std::string marks = Dump(MemberOr(field, "metadata", Json()));
  return marks.contains("CURRENT_DEFAULT") || marks.contains("delta.identity.") ||
         marks.contains("delta.generationExpression");
}

// Null for a type that lakeload does not have.
FieldPtr FieldOf(const Json& column) {
  try {
    std::string text = column.at("type_json").get<std::string>();
    std::string length;
    re2::RE2::PartialMatch(MemberOr<std::string>(column, "type_text", "") + text,
                           R"re((?i)(?:^|")(?:var)?char\((\d+)\))re", &length);
    re2::RE2::GlobalReplace(&text, R"re("(?:var)?char\(\d+\)")re", R"("string")");
    Json field = Json::parse(text);
    field["name"] = column.at("name");
    field["nullable"] = IsComputed(column) || MemberOr(column, "nullable", true);
    const FieldPtr read = SchemaFromJson({{"fields", Json::array({field})}})->field(0);
    return length.empty() || read->type()->id() != arrow::Type::STRING ? read
                                                                       : WithMaxLength(*read, std::stoul(length));
  } catch (const std::exception&) {
    return nullptr;
  }
}

std::string KindOf(const Json& table) {
  auto type = MemberOr<std::string>(table, "table_type", "");
  const auto format = MemberOr<std::string>(table, "data_source_format", "");
  if (!type.starts_with("MANAGED") && !type.starts_with("EXTERNAL")) return type;
  return format == "DELTA" ? "" : format + " table";
}

bool SchemaIsMissing(const Statement& statement) {
  return statement.error_class == "SCHEMA_NOT_FOUND" || statement.message.contains("SCHEMA_DOES_NOT_EXIST");
}

}  // namespace

Catalog::Catalog(const Options& options, const StoreWrapper& wrap_store)
    : options_(options),
      workspace_(ResolveConnection(options)),
      warehouse_(workspace_),
      tree_(TreeOfPlaces(workspace_)),
      store_(wrap_store ? wrap_store(StoreOfPlaces(workspace_)) : StoreOfPlaces(workspace_)),
      name_(workspace_.connection().catalog) {}

const std::string& Catalog::name() {
  const std::scoped_lock lock(mutex_);
  if (name_.empty())
    name_ = warehouse_.Run("SELECT current_catalog()", "find the warehouse's default catalog").rows.at(0).at(0).value();
  if (name_ == "hive_metastore") {
    Fail(ErrorKind::kUsage,
         "the catalog is hive_metastore, but lakeload needs one of Unity Catalog's. Name it, as in "
         "databricks://HOST/CATALOG");
  }
  return name_;
}

Names Catalog::PathOf(const TableName& table) {
  Names path = {name(), Lower(table.schema), Lower(table.name)};
  for (const std::string& part : path) {
    if (std::ranges::any_of(part, [](unsigned char c) { return c <= ' ' || c == '.' || c == '/' || c == 0x7F; })) {
      Fail(ErrorKind::kUsage, "Unity Catalog allows no space, dot or slash in a name, as \"{}\" has. Choose another",
           Excerpt(part));
    }
    QuoteName(part);
  }
  return path;
}

std::optional<TableInfo> Catalog::Describe(const Names& path) {
  const std::optional<Json> table = workspace_.Find("/api/2.1/unity-catalog/tables/" + PercentEncode(Join(path, ".")),
                                                    "the table " + Join(path, "."));
  if (!table) return std::nullopt;
  TableInfo info{.id = table->at("table_id").get<std::string>(),
                 .kind = KindOf(*table),
                 .properties = MemberOr(*table, "properties", Json::object())};
  std::vector<Json> columns = MemberOr(*table, "columns", std::vector<Json>());
  std::ranges::stable_sort(columns, {}, [](const Json& column) { return MemberOr(column, "position", 0); });
  arrow::FieldVector fields;
  std::map<int, std::string> partitions;
  for (const Json& column : columns) {
    info.columns.push_back(column.at("name").get<std::string>());
    if (const int index = MemberOr(column, "partition_index", -1); index >= 0) partitions[index] = info.columns.back();
    if (IsComputed(column)) info.computed.push_back(info.columns.back());
    if (FieldPtr field = FieldOf(column)) {
      fields.push_back(std::move(field));
    } else {
      info.other_types[Lower(info.columns.back())] = MemberOr<std::string>(column, "type_text", "");
    }
  }
  info.partitions = partitions | std::views::values | std::ranges::to<Names>();
  info.schema = arrow::schema(std::move(fields));
  return info;
}

void Catalog::RequireWarehouse() {
  const std::scoped_lock lock(mutex_);
  if (!warehouse_is_usable_) warehouse_.Describe();
  warehouse_is_usable_ = true;
}

std::string Catalog::CreateSchemaStatement(const Names& schema) const {
  const std::optional<int> days = options_.databricks.retain_dropped_days;
  const std::string retention =
      !days ? "" : std::format(" RETAIN DROPPED FOR {} {}", *days, *days == 0 ? "HOURS" : "DAYS");
  return std::format("CREATE SCHEMA IF NOT EXISTS {}{}", QuotePath(schema), retention);
}

bool Catalog::SchemaExists(const Names& schema) {
  return workspace_
      .Find("/api/2.1/unity-catalog/schemas/" + PercentEncode(Join(schema, ".")), "the schema " + Join(schema, "."))
      .has_value();
}

void Catalog::Create(const std::string& sql, const Names& path) {
  // Even with IF NOT EXISTS, making a schema takes a privilege that using one does not.
  const Names schema = ParentOf(path);
  Statement made = warehouse_.Try(sql);
  if (SchemaIsMissing(made)) {
    const Statement parent = warehouse_.Try(CreateSchemaStatement(schema));
    if (!parent.succeeded() && !SchemaExists(schema))
      warehouse_.FailFrom(parent, "create the schema " + Join(schema, "."));
    made = warehouse_.Try(sql);
  }
  // Spark says this while another statement is making the same table.
  for (Backoff backoff(8, std::chrono::milliseconds(250), std::chrono::seconds(4));
       made.error_class == "DELTA_CREATE_TABLE_WITH_NON_EMPTY_LOCATION" && backoff.Wait();)
    made = warehouse_.Try(sql);
  if (!made.succeeded() && !made.error_class.ends_with("ALREADY_EXISTS"))
    warehouse_.FailFrom(made, "create " + Join(path, "."));
}

}  // namespace lakeload::databricks
