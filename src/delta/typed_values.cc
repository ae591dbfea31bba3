#include "delta/typed_values.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "base/text.h"
#include "base/time_text.h"
#include "columnar/value_text.h"
#include "delta/add_file.h"
#include "delta/metadata.h"

namespace lakeload::delta {
namespace {

// Before 1900, Spark may have written dates and times in the Julian calendar.
constexpr int64_t kFirstPlainMicros = -25'567 * kMicrosPerDay;

std::string NameInFiles(const Json& field, bool is_mapped) {
  return is_mapped ? PhysicalName(field) : field.at("name").get<std::string>();
}

TypePtr PlainTypeOf(const Json& field) {
  return field.at("type").is_string() ? ParseTypeName(field.at("type").get<std::string>()) : nullptr;
}

TypePtr BoundTypeOf(const Json& field) {
  TypePtr type = PlainTypeOf(field);
  if (!type || type->id() == arrow::Type::BOOL || type->id() == arrow::Type::BINARY) return nullptr;
  // The text of a float's bound is not a bound of the double that the float has become.
  const bool was_widened = MemberOr(field, "metadata", Json()).contains("delta.typeChanges");
  return type->id() == arrow::Type::DOUBLE && was_widened ? nullptr : type;
}

// The fields, nested as they are in the table, to which `leaf_type` gives a type.
TypePtr StatisticsTree(const Json& fields, bool is_mapped, const std::function<TypePtr(const Json&)>& leaf_type) {
  arrow::FieldVector tree;
  for (const Json& field : fields) {
    const Json members = MemberOr(field.at("type"), "fields", Json());
    const TypePtr type = members.is_null() ? leaf_type(field) : StatisticsTree(members, is_mapped, leaf_type);
    if (type && (members.is_null() || type->num_fields() > 0))
      tree.push_back(arrow::field(NameInFiles(field, is_mapped), type));
  }
  return arrow::struct_(tree);
}

// So that parsing keeps their every digit.
std::string WithNumbersQuoted(std::string_view json) {
  std::string quoted;
  for (size_t start = 0, end = 0; start < json.size(); start = end) {
    const bool is_number = json[start] == '-' || IsDigit(json[start]);
    end = is_number ? json.find_first_not_of("+-.0123456789Ee", start) : start + 1;
    if (json[start] == '"') {
      while (end < json.size() && json[end] != '"') end += json[end] == '\\' ? 2 : 1;
      ++end;
    }
    if (is_number) quoted += '"';
    quoted += json.substr(start, end - start);
    if (is_number) quoted += '"';
  }
  return quoted;
}

void AppendStatistic(const Json& value, ColumnBuilder& builder) {
  if (builder.id() == arrow::Type::STRUCT && value.is_object()) {
    for (int index = 0; index < builder.type().num_fields(); ++index) {
      const auto member = value.find(builder.type().field(index)->name());
      if (member == value.end()) {
        builder.child(index).AppendNull();
      } else {
        AppendStatistic(*member, builder.child(index));
      }
    }
    return builder.CloseNested();
  }
  if (!value.is_string() && !value.is_boolean()) return builder.AppendNull();
  const std::string text = value.is_string() ? value.get<std::string>() : value.dump();
  const bool lacks_zone = builder.id() == arrow::Type::TIMESTAMP && builder.type().Equals(*TimestampType()) &&
                          !ParseDateTime(text).value_or(ParsedTime()).has_zone;
  if (lacks_zone || builder.AppendText(text) != nullptr) builder.AppendNull();
}

// Rounded down. Nothing outside the calendar.
std::optional<int64_t> MicrosAt(const arrow::Array& times, int64_t row) {
  static constexpr int64_t kNanosPerTick[] = {1'000'000'000, 1'000'000, 1'000, 1};
  const Int128 nanos = times.type_id() == arrow::Type::DATE32
                           ? Int128{times.data()->GetValues<int32_t>(1)[row]} * kMicrosPerDay * 1000
                           : Int128{times.data()->GetValues<int64_t>(1)[row]} *
                                 kNanosPerTick[static_cast<const arrow::TimestampType&>(*times.type()).unit()];
  const Int128 wide = (nanos - (nanos % 1000 + 1000) % 1000) / 1000;
  const auto micros = static_cast<int64_t>(wide);
  return micros == wide && IsInCalendar(micros) ? std::optional(micros) : std::nullopt;
}

// Empty when it is left out. `column` says whether a time has a zone, which INT96 does not.
std::string StatisticJson(const arrow::Array& values, int64_t row, const arrow::DataType& column) {
  const arrow::Type::type id = values.type_id();
  std::string json;
  if (values.IsNull(row) || (id == arrow::Type::STRUCT) != (column.id() == arrow::Type::STRUCT)) return json;
  if (id == arrow::Type::STRUCT) {
    for (int index = 0; index < values.num_fields(); ++index) {
      const std::string& name = values.type()->field(index)->name();
      const FieldPtr field = static_cast<const arrow::StructType&>(column).GetFieldByName(name);
      if (!field) continue;
      const std::string member =
          StatisticJson(*static_cast<const arrow::StructArray&>(values).field(index), row, *field->type());
      if (member.empty()) continue;
      if (!json.empty()) json += ',';
      AppendJsonString(name, json);
      json += ':' + member;
    }
    return '{' + json + '}';
  }
  if (id == arrow::Type::FLOAT || id == arrow::Type::DOUBLE) {
    const double value =
        id == arrow::Type::FLOAT ? values.data()->GetValues<float>(1)[row] : values.data()->GetValues<double>(1)[row];
    if (value == 0) return std::signbit(value) ? "-0.0" : "0";
    return std::isfinite(value) ? std::format("{}", value) : "";
  }
  if (id == arrow::Type::DATE32 || id == arrow::Type::TIMESTAMP) {
    const std::optional<int64_t> micros = MicrosAt(values, row);
    if (!micros || *micros < kFirstPlainMicros) return json;
    if (column.id() == arrow::Type::DATE32) return std::format("\"{}\"", FormatDateTime(*micros, 0).substr(0, 10));
    return std::format("\"{}{}\"", FormatDateTime(*micros, 3), column.Equals(*TimestampType()) ? "Z" : "");
  }
  if (arrow::is_integer(id) || id == arrow::Type::BOOL || id == arrow::Type::DECIMAL128 || arrow::is_string(id))
    AppendValueJson(values, row, json);
  return json;
}

}  // namespace

TypedValues::TypedValues(const Json& metadata) {
  const bool is_mapped = ColumnMappingMode(metadata) != "none";
  const Json schema = SchemaJsonOf(metadata);
  const Names partition_names = PartitionColumnsOf(metadata);
  Json stored = Json::array();
  for (const Json& field : schema.at("fields")) {
    const auto name = field.at("name").get<std::string>();
    if (std::ranges::none_of(partition_names,
                             [&](const std::string& each) { return EqualsIgnoringCase(each, name); })) {
      stored.push_back(field);
    } else if (const TypePtr type = PlainTypeOf(field)) {
      partitions_.push_back(arrow::field(NameInFiles(field, is_mapped), type));
    }
  }
  const TypePtr bounds = StatisticsTree(stored, is_mapped, BoundTypeOf);
  const TypePtr null_counts = StatisticsTree(stored, is_mapped, [](const Json&) { return arrow::int64(); });
  arrow::FieldVector fields = {arrow::field("numRecords", arrow::int64()), arrow::field("minValues", bounds),
                               arrow::field("maxValues", bounds), arrow::field("nullCount", null_counts),
                               arrow::field("tightBounds", arrow::boolean())};
  // Parquet cannot hold an empty struct.
  std::erase_if(fields, [](const FieldPtr& field) {
    return field->type()->id() == arrow::Type::STRUCT && field->type()->num_fields() == 0;
  });
  statistics_ = arrow::struct_(fields);
}

void TypedValues::AppendStatistics(const Json& add, ColumnBuilder& builder) {
  AppendStatistic(
      Json::parse(WithNumbersQuoted(MemberOr<std::string>(add, "stats", "")), nullptr, /*allow_exceptions=*/false),
      builder);
}

void TypedValues::AppendPartition(const Json& add, ColumnBuilder& builder) {
  for (int index = 0; index < builder.type().num_fields(); ++index) {
    const std::string text = PartitionTextIn(add, builder.type().field(index)->name());
    ColumnBuilder& column = builder.child(index);
    if (text.empty()) {
      column.AppendNull();
    } else if (column.id() == arrow::Type::BINARY) {
      column.AppendString(text);
    } else if (const Misfit misfit = column.AppendText(text)) {
      Fail(ErrorKind::kCorrupt, "the log holds the partition value {}, which {}", Excerpt(text), misfit);
    }
  }
  builder.CloseNested();
}

std::string TypedValues::StatisticsText(const arrow::StructArray& statistics, int64_t row) const {
  return StatisticJson(statistics, row, *statistics_);
}

Json TypedValues::PartitionValues(const arrow::StructArray& partition, int64_t row) const {
  Json texts = Json::object();
  for (const FieldPtr& field : partitions_) {
    const ArrayPtr values = partition.GetFieldByName(field->name());
    if (!values) Fail(ErrorKind::kCorrupt, "a checkpoint has no values for the partition column {}", field->name());
    Json& text = texts[field->name()];
    if (values->IsNull(row)) continue;
    if (values->type_id() == arrow::Type::BINARY) {
      text = static_cast<const arrow::BinaryArray&>(*values).GetString(row);
      continue;
    }
    std::string value = ValueText(*values, row);
    if (field->type()->Equals(*TimestampNtzType())) std::ranges::replace(value, 'T', ' ');
    if (field->type()->Equals(*TimestampType()) && !value.ends_with('Z')) value += 'Z';
    text = std::move(value);
  }
  return texts;
}

}  // namespace lakeload::delta
