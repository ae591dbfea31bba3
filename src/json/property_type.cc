#include "json/property_type.h"

#include <algorithm>
#include <set>

#include "base/number_text.h"
#include "json/schema.h"

namespace lakeload {
namespace {

// With no bounds to go by, a decimal must leave room for any 64-bit count of whole units.
constexpr int64_t kAssumedWholeDigits = 18;

std::optional<NumberText> NumberKeyword(const JsonToken& schema, std::string_view name) {
  const JsonToken* keyword = schema.Find(name);
  return keyword != nullptr && keyword->kind == JsonKind::kNumber ? NumberText::Parse(keyword->text) : std::nullopt;
}

// The digits before the point that a number's bounds allow, if it has both.
std::optional<int64_t> BoundedWholeDigits(const JsonToken& schema) {
  int64_t digits = 0;
  for (const auto& [inclusive, exclusive] :
       {std::pair("minimum", "exclusiveMinimum"), std::pair("maximum", "exclusiveMaximum")}) {
    const JsonToken* draft_4_flag = schema.Find(exclusive);
    std::optional<NumberText> bound = NumberKeyword(schema, exclusive);
    const bool is_exclusive = bound || (draft_4_flag != nullptr && draft_4_flag->is_true());
    if (!bound) bound = NumberKeyword(schema, inclusive);
    if (!bound) return std::nullopt;
    // Taps describe numeric(38,2) as lying strictly within 1e36, which is one digit longer than any value.
    const std::string canonical = bound->Canonical();
    const bool is_power_of_ten = bound->digit_count() == 1 && canonical.contains("0.10e");
    digits = std::max(digits, bound->whole_digits() - (is_exclusive && is_power_of_ten ? 1 : 0));
  }
  return digits;
}

// As the bounds of MySQL's BIGINT UNSIGNED do.
bool ExceedsBigint(const JsonToken* schema) {
  const std::optional<NumberText> lowest = NumberKeyword(*schema, "minimum");
  const std::optional<NumberText> highest = NumberKeyword(*schema, "maximum");
  // BIGINT's own bounds print as these once they have been through a double.
  return (lowest && lowest->Compare(*NumberText::Parse("-9223372036854776000")) < 0) ||
         (highest && highest->Compare(*NumberText::Parse("9223372036854776000")) > 0);
}

// Null when 38 digits are too few.
TypePtr DecimalFromStep(const JsonToken& schema, const NumberText& step) {
  const int64_t whole_digits = BoundedWholeDigits(schema).value_or(kAssumedWholeDigits);
  if (whole_digits + step.places() > kMaxDecimalDigits) return nullptr;
  return arrow::decimal128(kMaxDecimalDigits, static_cast<int32_t>(step.places()));
}

// From the hint "additionalProperties": {"scale_precision": "(38,20)"}.
TypePtr DecimalFromHint(const JsonToken& schema) {
  const JsonToken* extras = schema.Find("additionalProperties");
  const JsonToken* hint = extras != nullptr ? extras->Find("scale_precision") : nullptr;
  return hint != nullptr ? ParseTypeName("decimal" + std::string(hint->text)) : nullptr;
}

// The widest decimal of the branches that allow a number. Null unless each gives a scale that leaves room.
TypePtr DecimalOf(const std::vector<const JsonToken*>& branches) {
  TypePtr widest;
  for (const JsonToken* branch : branches) {
    const std::optional<NumberText> step = NumberKeyword(*branch, "multipleOf");
    TypePtr type = DecimalFromHint(*branch);
    if (!type && step) type = DecimalFromStep(*branch, *step);
    if (!type) return nullptr;
    const auto scale = [](const TypePtr& decimal) { return static_cast<const arrow::DecimalType&>(*decimal).scale(); };
    if (!widest || scale(type) > scale(widest)) widest = type;
  }
  return widest;
}

}  // namespace

bool BarsNull(const JsonToken& schema) {
  if (const JsonToken* type = schema.Find("type")) return (TypeBitsOf(*type) & TypeBit(JsonKind::kNull)) == 0;
  const JsonToken* branches = schema.Find("anyOf");
  if (branches == nullptr) return false;
  for (const JsonToken& branch : *branches) {
    if (!BarsNull(branch)) return false;
  }
  return true;
}

PropertyType TypeOfProperty(const JsonToken& schema) {
  constexpr uint8_t kNumber = TypeBit(JsonKind::kNumber);
  constexpr uint8_t kString = TypeBit(JsonKind::kString);
  std::vector<const JsonToken*> branches;
  if (const JsonToken* any_of = schema.Find("anyOf")) {
    for (const JsonToken& branch : *any_of) branches.push_back(&branch);
  }
  if (branches.empty()) branches.push_back(&schema);

  uint8_t types = 0;
  std::set<std::string_view> formats;
  std::vector<const JsonToken*> numeric;
  bool promises_digits = false;
  for (const JsonToken* branch : branches) {
    const JsonToken* type = branch->Find("type");
    const JsonToken* format = branch->Find("format");
    const uint8_t bits = type != nullptr ? TypeBitsOf(*type) : kAnyTypeBits;
    const bool is_decimal =
        format != nullptr && (format->text == "singer.decimal" || format->text == "x-singer.decimal");
    types |= is_decimal && (bits & kString) != 0 ? (bits & ~kString) | kNumber : bits;
    if (format != nullptr) formats.insert(format->text);
    if (is_decimal || (bits & kNumber) != 0) numeric.push_back(branch);
    promises_digits |= is_decimal || ((bits & kNumber) != 0 && branch->Find("multipleOf") != nullptr);
  }
  types &= ~TypeBit(JsonKind::kNull);

  if (types == kIntegerTypeBit)
    return {.type = std::ranges::any_of(branches, ExceedsBigint) ? arrow::decimal128(kMaxDecimalDigits, 0)
                                                                 : arrow::int64()};
  if (types == TypeBit(JsonKind::kBoolean)) return {.type = arrow::boolean()};
  if ((types & ~kIntegerTypeBit) == kNumber) {
    if (!promises_digits) return {.type = arrow::float64()};
    const TypePtr decimal = DecimalOf(numeric);
    return {.type = decimal, .is_number_in_text = !decimal};
  }
  if (types != kString) return {};
  const std::string_view format = formats.size() == 1 ? *formats.begin() : "";
  if (format == "date-time") return {.type = TimestampType()};
  if (format == "date") return {.type = arrow::date32()};
  return {.type = arrow::utf8(), .is_time_of_day = format == "time"};
}

}  // namespace lakeload
