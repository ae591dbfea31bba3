#include "source/singer/stream.h"

#include <format>

#include "base/log.h"
#include "json/property_type.h"

namespace lakeload {
namespace {

// "sales-orders" lands in sales.orders.
TableName TableNamedBy(std::string_view stream) {
  const Names pieces = Split(stream, '-');
  return {pieces.size() > 1 ? Conform(pieces[pieces.size() - 2]) : std::string(kDefaultSchema), Conform(pieces.back())};
}

Names KeyOfStream(const JsonToken& message) {
  const JsonToken* key = message.Find("key_properties");
  if (key == nullptr || key->kind == JsonKind::kNull) return {};
  if (key->kind == JsonKind::kString) return {std::string(key->text)};
  Names names;
  for (const JsonToken& name : *key) {
    if (name.kind == JsonKind::kString) names.emplace_back(name.text);
  }
  if (key->kind != JsonKind::kArray || names.size() != key->CountMembers()) {
    throw BadValue(
        std::format("key_properties must be a list of names, not {}. Correct the tap", Excerpt(JsonText(*key))));
  }
  return names;
}

}  // namespace

SingerStream::SingerStream(std::string_view message, const SingerContext& context)
    : message_(message), document_(message) {
  const JsonToken& root = document_.root();
  name_ = root.Find("stream")->text;
  const JsonToken* schema = root.Find("schema");
  const JsonToken* properties = schema != nullptr ? schema->Find("properties") : nullptr;
  if (properties == nullptr || properties->kind != JsonKind::kObject) {
    throw BadValue(
        std::format("the schema of stream {} has no \"properties\", so it gives no columns. Correct the tap", name_));
  }
  if (!context.options.skip_validation) checks_.emplace(*schema, "stream " + name_);
  table_ = &context.sink.Open({name_, TableNamedBy(name_), KeyOfStream(root), SchemaPolicy::kEvolve, context.inputs});
  if (table_->Wants(context.input)) DeclareColumns(*properties, context.where);
}

void SingerStream::DeclareColumns(const JsonToken& properties, const std::string& where) {
  std::vector<SourceColumn> columns;
  std::vector<RecordShape::Property> shapes;
  for (const JsonToken& property : properties) {
    const std::string name(property.key);
    const PropertyType described = TypeOfProperty(property);
    if (described.is_number_in_text && !table_->SettledType(name)) {
      Warn(
          "stream {}: {} is kept as a string, as its schema gives no scale that fits a decimal. --types "
          "'{}=decimal(38,9)' would make it a number",
          name_, name, name);
    }
    columns.push_back({name, described.type});
    shapes.push_back({.name = name, .is_time_of_day = described.is_time_of_day});
    shapes.back().rules.allows_leading_zeros =
        described.is_number_in_text || (described.type && arrow::is_decimal(described.type->id()));
  }
  const Layout layout = table_->Declare(columns, where);
  for (size_t index = 0; index < shapes.size(); ++index) {
    const bool is_number = shapes[index].rules.allows_leading_zeros;
    shapes[index].rules = TextRules::For(layout.roles[index]);
    shapes[index].rules.allows_leading_zeros |= is_number;
    // As in Singer's SDK: taps of .NET and Go services often send more digits than microseconds.
    shapes[index].rules.cuts_nanoseconds = true;
  }
  shape_.emplace(std::move(shapes), layout, checks_ ? &checks_->root() : nullptr);
}

}  // namespace lakeload
