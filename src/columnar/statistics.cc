#include "columnar/statistics.h"

#include <algorithm>
#include <cmath>

#include <parquet/arrow/reader.h>
#include <parquet/metadata.h>
#include <parquet/statistics.h>

#include "base/error.h"
#include "base/number_text.h"
#include "base/text.h"
#include "base/time_text.h"
#include "columnar/column_builder.h"
#include "columnar/row_encoding.h"
#include "columnar/value_text.h"

namespace lakeload {
namespace {

constexpr int kIndexedColumns = 32;
constexpr size_t kBoundCodePoints = 32;

enum class Bound : uint8_t { kLowest, kHighest };

struct FooterColumn {
  std::shared_ptr<parquet::Statistics> statistics;  // Over all row groups; null when any lacks them.
  bool has_bounds = true;
};

FooterColumn MergeRowGroups(const parquet::FileMetaData& footer, int leaf) {
  FooterColumn column{.statistics = parquet::Statistics::Make(footer.schema()->Column(leaf))};
  const auto merge_as = [&]<typename Typed>(const parquet::Statistics& part) {
    if (auto* whole = dynamic_cast<Typed*>(column.statistics.get())) whole->Merge(static_cast<const Typed&>(part));
  };
  for (int group = 0; group < footer.num_row_groups(); ++group) {
    const auto part = footer.RowGroup(group)->ColumnChunk(leaf)->statistics();
    if (!part || !part->HasNullCount()) return {};
    // Parquet drops the bounds of very long values.
    column.has_bounds &= part->HasMinMax() || part->num_values() == 0;
    merge_as.operator()<parquet::BoolStatistics>(*part);
    merge_as.operator()<parquet::Int32Statistics>(*part);
    merge_as.operator()<parquet::Int64Statistics>(*part);

    merge_as.operator()<parquet::ByteArrayStatistics>(*part);
    merge_as.operator()<parquet::FLBAStatistics>(*part);
  }
  column.has_bounds &= column.statistics->HasMinMax();
  return column;
}

// Empty when the bound must be left out.
std::string StringBound(std::string_view text, Bound bound) {
  std::string kept(FirstCodePoints(text, kBoundCodePoints));
  if (kept.size() < text.size() && bound == Bound::kHighest) {
    constexpr std::string_view kHighestCodePoint = "\U0010FFFF";
    if (text.substr(kept.size()).starts_with(kHighestCodePoint)) return "";
    kept += kHighestCodePoint;
  }
  std::string json;
  AppendJsonString(kept, json);
  return json;
}

std::string BoundJson(const arrow::Scalar& scalar, const arrow::DataType& type, Bound bound) {
  const ArrayPtr value = Unwrap(arrow::MakeArrayFromScalar(scalar, 1));
  switch (type.id()) {
    case arrow::Type::BINARY:
      return "";
    case arrow::Type::STRING:
      return StringBound(ValueText(*value, 0), bound);
    case arrow::Type::TIMESTAMP: {
      const int64_t micros = value->data()->GetValues<int64_t>(1)[0];
      if (!IsInCalendar(micros)) return "";
      return std::format("\"{}{}\"", FormatDateTime(micros, 3), type.Equals(*TimestampType()) ? "Z" : "");
    }
    case arrow::Type::DATE32: {
      const int64_t days = value->data()->GetValues<int32_t>(1)[0];
      const bool plain = std::abs(days) < 10'000'000 && IsInCalendar(days * kMicrosPerDay);
      return plain ? std::format("\"{}\"", FormatDate(days)) : "";
    }
    default:
      return ValueText(*value, 0);
  }
}

void AppendMember(std::string& members, const std::string& name, const std::string& json) {
  if (!members.empty()) members += ',';
  AppendJsonString(name, members);
  members += ':' + json;
}

const Json* StatisticOf(const Json& statistics, const char* kind, const std::string& column) {
  const auto group = statistics.find(kind);
  if (group == statistics.end()) return nullptr;
  const auto value = group->find(column);
  return value == group->end() || value->is_null() ? nullptr : &*value;
}

std::optional<std::string> EncodeBound(const Json* json, const TypePtr& type, Bound bound) {
  if (json == nullptr || arrow::is_floating(type->id())) return std::nullopt;
  if (type->id() == arrow::Type::STRING && !json->is_string()) return std::nullopt;
  const std::string text = json->is_string() ? json->get<std::string>() : json->dump();
  if (type->id() == arrow::Type::DECIMAL128) {
    // Some writers pass decimals through a double, which holds 15 digits.
    const std::optional<NumberText> number = NumberText::Parse(text);
    if (!number || number->whole_digits() + static_cast<const arrow::DecimalType&>(*type).scale() > 15) {
      return std::nullopt;
    }
  }
  ArrayPtr value;
  if (type->id() == arrow::Type::TIMESTAMP) {
    const std::optional<ParsedTime> time = ParseDateTime(text);
    if (!time || (!time->has_zone && type->Equals(*TimestampType()))) return std::nullopt;
    // Bounds are cut to milliseconds.
    const int64_t micros = time->micros + (bound == Bound::kHighest ? 1000 : -1000);
    value = Unwrap(arrow::MakeArrayFromScalar(arrow::Int64Scalar(micros), 1));
  } else {
    ColumnBuilder builder(type);
    if (builder.AppendText(text) != nullptr) return std::nullopt;
    value = builder.Finish();
  }
  std::string encoded;
  EncodeValue(*value, 0, encoded);
  return type->id() == arrow::Type::STRING && bound == Bound::kHighest ? RaisePastPrefix(encoded) : encoded;
}

}  // namespace

void FloatTally::Add(const arrow::Array& floats) {
  nulls += floats.null_count();
  const auto add_all = [&](const auto& values) {
    for (int64_t row = 0; row < values.length(); ++row) {
      if (values.IsNull(row)) continue;
      const double value = values.Value(row);
      is_finite &= std::isfinite(value);
      lowest = std::min(lowest, value);
      highest = std::max(highest, value);
    }
  };
  if (floats.type_id() == arrow::Type::FLOAT) return add_all(static_cast<const arrow::FloatArray&>(floats));
  add_all(static_cast<const arrow::DoubleArray&>(floats));
}

std::string StatisticsJson(const parquet::FileMetaData& footer, const arrow::Schema& schema, const Names& also,
                           const std::map<std::string, FloatTally>& floats) {
  std::string lowest;
  std::string highest;
  std::string nulls;
  for (int leaf = 0; leaf < footer.num_columns(); ++leaf) {
    const std::string& name = footer.schema()->GetColumnRoot(leaf)->name();
    const arrow::DataType& type = *schema.GetFieldByName(name)->type();
    const auto is_named = [&](const std::string& other) { return EqualsIgnoringCase(other, name); };
    if (arrow::is_nested(type.id()) || (leaf >= kIndexedColumns && std::ranges::none_of(also, is_named))) continue;
    if (const auto tally = floats.find(name); tally != floats.end()) {
      AppendMember(nulls, name, std::to_string(tally->second.nulls));
      if (!tally->second.is_finite || tally->second.lowest > tally->second.highest) continue;
      // A float is printed as the double that it equals, and a zero as both zeros, for readers that tell them apart.
      AppendMember(lowest, name, tally->second.lowest == 0 ? "-0.0" : std::format("{}", tally->second.lowest));
      AppendMember(highest, name, std::format("{}", tally->second.highest + 0.0));
      continue;
    }
    const FooterColumn column = MergeRowGroups(footer, leaf);
    if (!column.statistics) continue;
    AppendMember(nulls, name, std::to_string(column.statistics->null_count()));
    if (!column.has_bounds) continue;
    std::shared_ptr<arrow::Scalar> min;
    std::shared_ptr<arrow::Scalar> max;
    Check(parquet::arrow::StatisticsAsScalars(*column.statistics, &min, &max));
    const std::string min_json = BoundJson(*min, type, Bound::kLowest);
    const std::string max_json = BoundJson(*max, type, Bound::kHighest);
    if (min_json.empty() || max_json.empty()) continue;
    AppendMember(lowest, name, min_json);
    AppendMember(highest, name, max_json);
  }
  return std::format(R"({{"numRecords":{},"minValues":{{{}}},"maxValues":{{{}}},"nullCount":{{{}}}}})",
                     footer.num_rows(), lowest, highest, nulls);
}

ColumnRange RangeOf(const Json& statistics, const arrow::Field& column) {
  const Json* nulls = StatisticOf(statistics, "nullCount", column.name());
  return {.lowest = EncodeBound(StatisticOf(statistics, "minValues", column.name()), column.type(), Bound::kLowest),
          .highest = EncodeBound(StatisticOf(statistics, "maxValues", column.name()), column.type(), Bound::kHighest),
          .may_have_null = nulls == nullptr || *nulls != 0};
}

}  // namespace lakeload
