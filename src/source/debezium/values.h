#pragma once

#include <optional>

#include "columnar/column_builder.h"
#include "json/tokens.h"
#include "source/debezium/value_form.h"

namespace lakeload::debezium {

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

}  // namespace lakeload::debezium
