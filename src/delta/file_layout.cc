#include "delta/file_layout.h"

#include <ranges>

#include "base/error.h"
#include "base/text.h"
#include "base/time_text.h"
#include "columnar/column_builder.h"
#include "columnar/value_text.h"
#include "delta/metadata.h"

namespace lakeload::delta {
namespace {

constexpr const char* kFieldIdKey = "PARQUET:field_id";

std::string FieldIdOf(const FieldPtr& field) {
  return field->metadata() ? field->metadata()->Get(kFieldIdKey).ValueOr("") : "";
}

TypePtr WithMembers(const arrow::DataType& type, const arrow::FieldVector& members) {
  if (type.id() == arrow::Type::STRUCT) return arrow::struct_(members);
  if (type.id() == arrow::Type::LIST) return arrow::list(members[0]);
  return std::make_shared<arrow::MapType>(members[0]);
}

FieldPtr MappedField(const FieldPtr& field, const Json& json);

TypePtr MappedType(const TypePtr& type, const Json& json) {
  const auto inner = [&](const FieldPtr& field, const char* member) {
    return field->WithType(MappedType(field->type(), json.at(member)));
  };
  switch (type->id()) {
    case arrow::Type::STRUCT: {
      arrow::FieldVector members;
      for (const FieldPtr& member : type->fields())
        members.push_back(MappedField(member, json.at("fields").at(members.size())));
      return arrow::struct_(members);
    }
    case arrow::Type::LIST:
      return arrow::list(inner(type->field(0), "elementType"));
    case arrow::Type::MAP: {
      const auto& map = static_cast<const arrow::MapType&>(*type);
      return std::make_shared<arrow::MapType>(inner(map.key_field(), "keyType"), inner(map.item_field(), "valueType"));
    }
    default:
      return type;
  }
}

FieldPtr MappedField(const FieldPtr& field, const Json& json) {
  FieldPtr mapped = arrow::field(PhysicalName(json), MappedType(field->type(), json.at("type")), field->nullable());
  const Json id = MemberOr(MemberOr(json, "metadata", Json()), "delta.columnMapping.id", Json());
  return id.is_null() ? mapped : mapped->WithMetadata(arrow::key_value_metadata({kFieldIdKey}, {id.dump()}));
}

// The field under the names that a file gives to the same ids. `place` is its place among its siblings, which serves
// for the parts of lists and maps, as those have no ids.
FieldPtr NamedByIds(const FieldPtr& field, size_t place, const arrow::FieldVector& in_file) {
  const std::string id = FieldIdOf(field);
  if (!id.empty()) place = std::ranges::find(in_file, id, FieldIdOf) - in_file.begin();
  if (place >= in_file.size()) return id.empty() ? field : field->WithName("absent field " + id);
  FieldPtr named = id.empty() ? field : field->WithName(in_file[place]->name());
  if (!arrow::is_nested(field->type()->id())) return named;
  arrow::FieldVector members;
  for (const FieldPtr& member : field->type()->fields())
    members.push_back(NamedByIds(member, members.size(), in_file[place]->type()->fields()));
  return named->WithType(WithMembers(*field->type(), members));
}

std::shared_ptr<arrow::ArrayData> RenamedData(const arrow::ArrayData& data, const TypePtr& type) {
  std::shared_ptr<arrow::ArrayData> renamed = data.Copy();
  renamed->type = type;
  for (auto [child, field] : std::views::zip(renamed->child_data, type->fields()))
    child = RenamedData(*child, field->type());
  return renamed;
}

}  // namespace

FileLayout::FileLayout(const Json& metadata) {
  const Json schema = SchemaJsonOf(metadata);
  schema_ = SchemaFromJson(schema);
  for (const std::string& name : PartitionColumnsOf(metadata)) {
    partition_columns_.push_back(FindField(schema_->fields(), name));
    if (!partition_columns_.back()) Fail(ErrorKind::kCorrupt, "the partition column {} is not in the schema", name);
  }
  const std::string mode = ColumnMappingMode(metadata);
  maps_by_id_ = mode == "id";
  if (mode != "name" && !maps_by_id_) return;
  for (size_t index = 0; const FieldPtr& field : schema_->fields())
    stored_[Lower(field->name())] = MappedField(field, schema.at("fields").at(index++));
}

FieldPtr FileLayout::Stored(const FieldPtr& column) const {
  const auto found = stored_.find(Lower(column->name()));
  if (found == stored_.end()) return column;
  return arrow::is_nested(column->type()->id()) ? found->second : found->second->WithType(column->type());
}

Names FileLayout::StoredNames(Names columns) const {
  for (std::string& name : columns) name = Stored(arrow::field(name, arrow::null()))->name();
  return columns;
}

std::string FileLayout::LostColumn(const FileLayout& earlier, const Names& among) const {
  for (const std::string& name : among) {
    const FieldPtr before = earlier.schema_->GetFieldByName(name);
    if (!before) continue;
    const FieldPtr now = schema_->GetFieldByName(name);
    if (!now || Stored(now)->name() != earlier.Stored(before)->name()) return name;
    if (arrow::is_nested(now->type()->id()) && TypeName(*now->type()) != TypeName(*before->type())) return name;
  }
  return "";
}

FieldPtr FileLayout::StoredIn(const arrow::Schema& file, const FieldPtr& column) const {
  const FieldPtr stored = Stored(column);
  return maps_by_id_ && stored != column ? NamedByIds(stored, file.fields().size(), file.fields()) : stored;
}

ArrayPtr FileLayout::PartitionValue(const AddFile& file, const FieldPtr& column) const {
  const std::string text = PartitionTextIn(file.action(), Stored(column)->name());
  ColumnBuilder builder(column->type(), {.allows_leading_zeros = true});
  if (text.empty()) {
    builder.AppendNull();
  } else if (arrow::is_base_binary_like(builder.id())) {
    builder.AppendString(text);
  } else if (const Misfit misfit = builder.AppendText(text)) {
    Fail(ErrorKind::kCorrupt, "the data file {} is in the partition {}={}, which {}", file.path(), column->name(),
         Excerpt(text), misfit);
  }
  return builder.Finish();
}

ArrayPtr Renamed(const arrow::Array& array, const TypePtr& type) {
  return arrow::MakeArray(RenamedData(*array.data(), type));
}

bool HasFieldIds(const arrow::Schema& file) {
  return std::ranges::any_of(file.fields(), [](const FieldPtr& field) { return !FieldIdOf(field).empty(); });
}

Json PartitionText(const arrow::Array& column, int64_t row) {
  if (column.IsNull(row)) return nullptr;
  if (column.type_id() == arrow::Type::BINARY) return static_cast<const arrow::BinaryArray&>(column).GetString(row);
  if (column.type_id() != arrow::Type::TIMESTAMP) return ValueText(column, row);
  std::string text = FormatDateTime(column.data()->GetValues<int64_t>(1)[row], 6);
  if (column.type()->Equals(*TimestampType())) return text + "Z";
  return text.replace(text.find('T'), 1, " ");
}

}  // namespace lakeload::delta
