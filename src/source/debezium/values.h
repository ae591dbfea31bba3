#pragma once

#include <optional>
#include <string>
#include <vector>

#include "columnar/column_builder.h"
#include "json/tokens.h"

namespace lakeload::debezium {

// How Kafka Connect's JSON writes the values of one column.
struct ValueForm {
  enum class Kind : uint8_t {
    kUnknown,  // There is no schema, so the column's type decides, as far as it can.
    kPlain,
    kBytes,
    kDecimal,
    kVariableDecimal,
    kDate,
    kTimeOfDay,
    kTimestamp,
    kIsoLocal,  // A date or time with no zone, written with a Z all the same.
    kBits,
    kNested,
  };

  Kind kind = Kind::kUnknown;
  TypePtr type;  // That of a new column.
  int size = 0;  // Decimal places, of a number or of a second; or bits.
  std::vector<ValueForm> members;
};

// From a field of a Connect schema. Throws BadValue if it is none.
ValueForm FormOfSchema(const JsonToken& field);
// From a name such as "MicroTimestamp" or "Decimal(10,2)".
std::optional<ValueForm> FormNamed(std::string_view name);

// Throws BadValue unless the value fits exactly. `column` is for its message.
void AppendValue(const JsonToken& value, const ValueForm& form, ColumnBuilder& builder, const arrow::Field& column);

// The short way for the commonest values, which appends just what AppendValue would. False when in any doubt.
[[gnu::always_inline]] inline bool TryToAppend(const JsonToken& value, const ValueForm& form, ColumnBuilder& builder) {
  if (form.kind > ValueForm::Kind::kPlain || value.is_container()) return false;
  if (builder.id() == arrow::Type::STRING) {
    builder.AppendString(value.text);
    return true;
  }
  if (value.kind == JsonKind::kBoolean) return builder.TryToAppend(value.text[0] == 't');
  const std::optional<ShortNumber> number =
      value.kind == JsonKind::kNumber ? ShortNumber::Parse(value.text) : std::nullopt;
  return number && builder.TryToAppend(*number);
}

// What Debezium sends in place of a large value that has not changed, in each type that can be large.
class Placeholder {
 public:
  // Empty text stands for Debezium's default.
  explicit Placeholder(const std::string& text);

  bool Matches(const JsonToken& value) const {
    return value.kind == JsonKind::kString ? value.text == text_ || value.text == base64_ || value.text == as_json_
                                           : value.is_container() && HoldsIt(value);
  }

 private:
  bool HoldsIt(const JsonToken& container) const;

  std::string text_;
  std::string base64_;
  std::string as_json_;  // An hstore that maps it to itself.
};

}  // namespace lakeload::debezium
