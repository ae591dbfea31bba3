#include "json/record_decoder.h"

#include <algorithm>
#include <format>

#include "base/time_text.h"
#include "json/validate.h"

namespace lakeload {
namespace {

[[noreturn]] void RejectViolation(const std::string& why, std::string_view column) {
  throw BadValue(std::format("{}, so the record breaks its schema. Correct the tap, or load with --no-validate", why),
                 std::string(column));
}

[[noreturn, gnu::cold]] void RejectInvalid(const JsonToken& value, const SchemaNode& schema) {
  RejectViolation(ExplainViolation(value, schema), value.key);
}

// A decimal column holds only multiples of its last place, so such a multipleOf needs no check of its own.
uint8_t FreeTypes(const SchemaNode& schema, const arrow::DataType& column) {
  if (schema.checks_type_only) return schema.types;
  if (schema.has_rules_for_every_type()) return 0;
  const auto is_implied = [&](const SchemaNode::Limit& limit) {
    if (limit.keyword != "multipleOf" || column.id() != arrow::Type::DECIMAL128) return false;
    const std::string last_place = std::format("1e-{}", static_cast<const arrow::DecimalType&>(column).scale());
    return NumberText::Parse(last_place)->IsMultipleOf(limit.number);
  };
  uint8_t free_types = TypeBit(JsonKind::kNull) | TypeBit(JsonKind::kBoolean);
  if (std::ranges::all_of(schema.limits, is_implied)) free_types |= TypeBit(JsonKind::kNumber) | kIntegerTypeBit;
  return free_types & schema.types;
}

bool IsAtom(std::string_view text) {
  return !text.empty() && (text == "null" || text == "true" || text == "false" || IsJsonNumber(text));
}

inline void Validate(const JsonToken& value, const SchemaNode& schema) {
  if (!Satisfies(value, schema)) RejectInvalid(value, schema);
}

}  // namespace

RecordShape::RecordShape(std::vector<Property> properties, const Layout& layout, const SchemaNode* checks,
                         Conventions conventions)
    : properties_(std::move(properties)), schema_(layout.schema), conventions_(std::move(conventions)) {
  for (size_t index = 0; index < properties_.size(); ++index) {
    properties_[index].is_key = layout.roles[index].is_key;
    by_name_[properties_[index].name] = index;
    keys_.emplace_back(properties_[index].name);
    if (properties_[index].is_time_of_day) properties_[index].free_types &= ~TypeBit(JsonKind::kString);
    if (properties_[index].bars_null) properties_[index].free_types &= ~TypeBit(JsonKind::kNull);
  }
  if (checks == nullptr) return;
  const auto has_column = [this](const std::string& name) { return by_name_.contains(name); };
  if (!checks->IsCheckedPropertyByProperty() || !std::ranges::all_of(checks->required, has_column)) {
    whole_record_check_ = checks;
    return;
  }
  undeclared_check_ = checks->additional_properties;
  for (int index = 0; Property& property : properties_) {
    property.check = checks->properties.at(property.name);
    property.free_types &= FreeTypes(*property.check, *schema_->field(index++)->type());
  }
  for (const std::string& name : checks->required) properties_[by_name_[name]].is_required = true;
}

RecordDecoder::RecordDecoder(const RecordShape& shape, std::string_view unchanged_marker)
    : shape_(shape),
      unchanged_marker_(unchanged_marker),
      marker_is_atom_(IsAtom(unchanged_marker)),
      transcriber_(shape.conventions_.quotes_fractions) {
  builders_.reserve(shape.properties_.size());
  for (const RecordShape::Property& property : shape.properties_) {
    builders_.emplace_back(shape.schema_->field(static_cast<int>(builders_.size()))->type(), property.rules);
  }
}

bool RecordDecoder::TryToScan(JsonScanner& text) {
  try {
    if (scans() && ScanMembers(text)) return true;
  } catch (const BadValue&) {  // NOLINT(bugprone-empty-catch): a fault in the rest of the line may come first.
  }
  TakeBack();
  return false;
}

bool RecordDecoder::ScanMembers(JsonScanner& text) {
  filled_ = 0;
  barred_nulls_.clear();
  if (!text.Take('{')) return false;
  if (text.Take('}')) return true;
  // Properties nearly always come in the schema's order.
  const size_t column_count = builders_.size();
  size_t column = 0;
  do {
    std::string_view key;
    if (column >= column_count || !text.TakeKey(shape_.keys_[column])) [[unlikely]] {
      if (!text.TakeKey(key)) return false;
      column = ColumnNamed(key);
    }
    if (column < column_count && TryToPut(text, column)) {
      ++filled_;
    } else if (!ScanValue(text, column < column_count ? shape_.properties_[column].name : key, column)) {
      return false;
    }
    ++column;
  } while (text.Take(','));
  return text.Take('}');
}

bool RecordDecoder::ScanValue(JsonScanner& text, std::string_view key, size_t column) {
  tokens_.clear();
  if (!text.TakeValue(key, tokens_)) return false;
  if (column == builders_.size() && !key.empty() && key == shape_.conventions_.delete_marker)
    NoteMarker(tokens_.front());
  Put(tokens_.front(), column);
  return true;
}

void RecordDecoder::Keep() {
  if (filled_ < builders_.size()) FillAbsent();
  ++rows_;
}

void RecordDecoder::Add(const JsonToken& record, const JsonToken* marker, std::span<const Omission> omissions) {
  filled_ = 0;
  barred_nulls_.clear();
  if (marker != nullptr && !shape_.conventions_.delete_marker.empty()) NoteMarker(*marker);
  if (shape_.whole_record_check_ != nullptr && !is_delete() && omissions.empty()) {
    checked_.clear();
    CopyWithout(record, shape_.conventions_.set_aside, checked_);
    Validate(checked_.front(), *shape_.whole_record_check_);
  }
  for (size_t column = 0; const JsonToken& member : record) {
    if (column >= builders_.size() || shape_.properties_[column].name != member.key) column = ColumnNamed(member.key);
    Put(member, column++);
  }
  for (const Omission& omission : omissions) {
    const size_t column = ColumnNamed(omission.property);
    if (column == builders_.size() || builders_[column].length() > rows_) continue;
    if (omission.is_unchanged) unchanged_.Mark(column, rows_);
    builders_[column].AppendNull();
    ++filled_;
  }
  Keep();
}

void RecordDecoder::TakeBack() {
  for (ColumnBuilder& builder : builders_) builder.Truncate(rows_);
  unchanged_.Truncate(rows_);
  if (!markers_.empty() && markers_.back().first == rows_) markers_.pop_back();
}

void RecordDecoder::NoteMarker(const JsonToken& marker) {
  if (!markers_.empty() && markers_.back().first == rows_) markers_.pop_back();
  if (marker.is_container() || marker.kind == JsonKind::kBoolean)
    throw BadValue(
        std::format("{} is not the time of a delete. Correct the tap, or remove the property with a stream map",
                    Excerpt(JsonText(marker))),
        std::string(marker.key));
  if (marker.kind != JsonKind::kNull) markers_.emplace_back(rows_, marker.text);
}

// The number of columns, for a property that has none.
size_t RecordDecoder::ColumnNamed(std::string_view name) const {
  const auto known = shape_.by_name_.find(name);
  return known == shape_.by_name_.end() ? builders_.size() : known->second;
}

// For a scalar that needs no check, or a nested value that is stored as text. False leaves the value unread, for Put.
inline bool RecordDecoder::TryToPut(JsonScanner& text, size_t column) {
  ColumnBuilder& builder = builders_[column];
  if (builder.length() > rows_) return false;
  const auto is_free = [&](uint8_t types) { return (shape_.properties_[column].free_types & types) != 0; };
  const char first = text.next();
  if (first == '"') {
    if (!is_free(TypeBit(JsonKind::kString))) return false;
    if (builder.id() == arrow::Type::STRING) {
      return text.TakeStringIf([&](std::string_view value) {
        builder.AppendPaddedString(value);
        return true;
      });
    }
    return text.TakeStringIf(
        [&](std::string_view value) { return value != unchanged_marker_ && builder.AppendText(value) == nullptr; });
  }
  if (first <= '9') {
    return text.TakeNumberIf([&](ShortNumber number) {
      return is_free(TypeBit(JsonKind::kNumber) | (number.places == 0 ? kIntegerTypeBit : 0)) &&
             builder.TryToAppend(number);
    });
  }
  if (first == '{' || first == '[') {
    if (builder.id() != arrow::Type::STRING) return false;
    const std::string_view value = transcriber_.Take(text, shape_.properties_[column].check);
    if (!value.empty()) builder.AppendPaddedString(value);
    return !value.empty();
  }
  if (first == 'n') {
    if (!is_free(TypeBit(JsonKind::kNull)) || !text.Take("null")) return false;
    builder.AppendNull();
    return true;
  }
  return builder.id() == arrow::Type::BOOL && is_free(TypeBit(JsonKind::kBoolean)) &&
         (text.Take("false") || text.Take("true")) && builder.TryToAppend(first == 't');
}

inline void RecordDecoder::Put(const JsonToken& member, size_t column) {
  if (column == builders_.size()) return PutUndeclared(member);
  const RecordShape::Property& property = shape_.properties_[column];
  // FillAbsent sees to it, once it is known whether the record is a delete.
  if (member.kind == JsonKind::kNull && property.bars_null && !property.is_key) return NoteBarredNull(column);
  if (property.check != nullptr) Validate(member, *property.check);
  ColumnBuilder& builder = builders_[column];
  if (builder.length() > rows_) {
    builder.Truncate(rows_);  // Of duplicate keys the last wins.
  } else {
    ++filled_;
  }
  if (!unchanged_marker_.empty() && member.text == unchanged_marker_) {
    unchanged_.Mark(column, rows_);
    return builder.AppendNull();
  }
  if (property.is_time_of_day && member.kind == JsonKind::kString) return PutTimeOfDay(member, column);
  Append(member, builder, column);
}

void RecordDecoder::NoteBarredNull(size_t column) {
  if (builders_[column].length() > rows_) --filled_;
  builders_[column].Truncate(rows_);
  barred_nulls_.push_back(column);
}

void RecordDecoder::PutTimeOfDay(const JsonToken& member, size_t column) {
  const std::optional<std::string> full = FullTimeOfDay(member.text);
  if (!full) RejectValue(member, "is not a time of the form 23:59:59", column);
  const std::string quoted = '"' + *full + '"';
  Append({.kind = JsonKind::kString, .text = shape_.conventions_.writes_as_python ? quoted : member.text},
         builders_[column], column);
}

void RecordDecoder::PutUndeclared(const JsonToken& member) {
  if (std::ranges::contains(shape_.conventions_.set_aside, member.key)) return;
  if (shape_.undeclared_check_ != nullptr) Validate(member, *shape_.undeclared_check_);
  if (!undeclared_.contains(member.key)) undeclared_.emplace(member.key);
}

void RecordDecoder::FillAbsent() {
  for (size_t column = 0; column < builders_.size(); ++column) {
    if (builders_[column].length() > rows_) continue;
    const RecordShape::Property& property = shape_.properties_[column];
    if (property.is_key) throw BadValue("the record lacks this key column. Correct the record", property.name);
    if (is_delete()) {
      unchanged_.Mark(column, rows_);
    } else if (property.check != nullptr && std::ranges::contains(barred_nulls_, column)) {
      RejectInvalid({.text = "null", .key = property.name}, *property.check);
    } else if (property.is_required) {
      RejectViolation("this required property is missing", property.name);
    }
    builders_[column].AppendNull();
  }
}

void RecordDecoder::RejectValue(const JsonToken& value, Misfit misfit, size_t column) const {
  const std::string text = value.is_container() ? JsonText(value) : std::string(value.text);
  throw BadValue(ExplainMisfit(text, misfit, *shape_.schema_->field(static_cast<int>(column))),
                 shape_.properties_[column].name);
}

inline void RecordDecoder::Append(const JsonToken& value, ColumnBuilder& builder, size_t column) {
  if (value.kind == JsonKind::kNull) return builder.AppendNull();
  std::string_view text = value.text;
  if (value.is_container()) {
    if (builder.id() != arrow::Type::STRING) return AppendNested(value, builder, column);
    scratch_.clear();
    AppendJsonText(value, scratch_, shape_.conventions_.quotes_fractions);
    text = scratch_;
  } else if (value.kind == JsonKind::kNumber && arrow::is_temporal(builder.id())) {
    RejectValue(value, "is a number, whose unit and epoch are unknown", column);
  } else if (value.kind == JsonKind::kNumber && builder.id() == arrow::Type::STRING &&
             shape_.conventions_.writes_as_python) {
    text = scratch_ = PythonDecimalText(text);
  }
  if (const Misfit misfit = builder.AppendText(text)) RejectValue(value, misfit, column);
}

void RecordDecoder::AppendNested(const JsonToken& value, ColumnBuilder& builder, size_t column) {
  const bool is_array = value.kind == JsonKind::kArray;
  if (builder.id() == arrow::Type::LIST && is_array) {
    for (const JsonToken& item : value) Append(item, builder.child(0), column);
  } else if (builder.id() == arrow::Type::MAP && !is_array) {
    for (const JsonToken& member : value) {
      Append({.kind = JsonKind::kString, .text = member.key}, builder.child(0), column);
      Append(member, builder.child(1), column);
    }
  } else if (builder.id() == arrow::Type::STRUCT && !is_array) {
    const arrow::FieldVector& fields = builder.type().fields();
    size_t placed = 0;
    for (int index = 0; index < std::ssize(fields); ++index) {
      const JsonToken* member = value.Find(fields[index]->name());
      Append(member != nullptr ? *member : JsonToken(), builder.child(index), column);
      placed += member != nullptr ? 1 : 0;
    }
    if (placed < value.CountMembers()) RejectValue(value, "has a member that the struct lacks", column);
  } else {
    RejectValue(value, is_array ? "is an array" : "is an object", column);
  }
  builder.CloseNested();
}

BatchPtr RecordDecoder::Finish(int64_t rows) {
  arrow::ArrayVector columns;
  for (ColumnBuilder& builder : builders_) {
    builder.Truncate(rows);
    columns.push_back(builder.Finish());
  }
  return arrow::RecordBatch::Make(shape_.schema_, rows, std::move(columns));
}

}  // namespace lakeload
