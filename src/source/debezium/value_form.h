#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "json/tokens.h"
#include "model/types.h"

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

// The text of an object's member. Empty if either is absent or null.
std::string_view TextOf(const JsonToken* object, std::string_view name);

}  // namespace lakeload::debezium
