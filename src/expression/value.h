#pragma once

#include <cstdint>
#include <format>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "expression/arena.h"
#include "json/tokens.h"

// Python's values. None can be changed, so they share their text and items freely.
namespace lakeload::python {

// What simpleeval lets a literal, `+` or `*` make.
inline constexpr size_t kMaxLength = 100'000;
// For one evaluation, and for any one value written out in full.
inline constexpr size_t kMaxBytes = size_t{256} << 20;

enum class Kind : uint8_t {
  kAbsent,  // An optional argument that was left out, or a lookup that found nothing.
  kNone,
  kBool,
  kInt,
  kBigInt,  // Only for what 64 bits cannot hold.
  kFloat,
  kDecimal,  // Always finite.
  kStr,
  kBytes,
  kList,
  kTuple,
  kSet,
  kDict,
  kView,  // What a dict's keys(), values() and items() give.
  kDate,
  kDateTime,
  kTime,
  kTimeDelta,
  kTimeZone,
};

struct Collection;

struct Value {
  Kind kind = Kind::kAbsent;
  bool is_json = false;             // A list or dict that is read from `token` when needed.
  bool has_floats = false;          // Its JSON's fractions are floats, not decimals.
  bool has_zone = false;            // Of a datetime or time; always true of a timezone.
  bool is_fold : 1 = false;         // The second of two equal readings of the clock, when it was put back.
  int32_t offset_seconds : 31 = 0;  // Of the zone.
  union {
    int64_t integer = 0;  // Also microseconds: of a timedelta, or on the local clock since 1970 or since midnight.
    double real;
    const JsonToken* token;
    const Collection* collection;
  };
  // A str's UTF-8, bytes, a big integer or decimal as a JSON number, the type of a view or a named tuple, or a zone's
  // name.
  std::string_view text;

  template <typename... Kinds>
  bool Is(Kinds... kinds) const {
    return ((kind == kinds) || ...);
  }
  bool is_given() const { return kind > Kind::kNone; }
  bool is_small_int() const { return Is(Kind::kBool, Kind::kInt); }
  bool is_int() const { return Is(Kind::kBool, Kind::kInt, Kind::kBigInt); }
  bool is_number() const { return kind >= Kind::kBool && kind <= Kind::kDecimal; }
  bool is_collection() const { return kind >= Kind::kList && kind <= Kind::kView; }
  bool is_temporal() const { return kind >= Kind::kDate; }
};

using Values = std::vector<Value>;
using Items = std::span<const Value>;

inline Value None() { return {.kind = Kind::kNone}; }
inline Value Bool(bool truth) { return {.kind = Kind::kBool, .integer = truth ? 1 : 0}; }
inline Value Int(int64_t number) { return {.kind = Kind::kInt, .integer = number}; }
inline Value Float(double number) { return {.kind = Kind::kFloat, .real = number}; }
// The text must last as long as the value.
inline Value Str(std::string_view text) { return {.kind = Kind::kStr, .text = text}; }
inline Value NewStr(std::string_view text, Arena& arena) { return Str(arena.Keep(text)); }

// A set's items and a dict's keys must be distinct already; a dict's keys and values alternate. Refuses what is nested
// too deeply or would be too large to write out, so that whatever walks a value needs no limits of its own.
Value NewCollection(Kind kind, Items items, Arena& arena);

Value FromJson(const JsonToken& token, bool has_floats);
Value FromJsonNumber(std::string_view text, bool has_floats);

// What a collection holds, as NewCollection takes it.
Items ItemsOf(const Value& collection, Arena& arena);
// The same, for one that is not JSON.
Items BuiltItems(const Value& collection);
// What `for` would visit.
Items Iterate(const Value& value, Arena& arena);

bool IsTruthy(const Value& value);

// Such as "None", "a str" and "an int".
std::string_view Described(const Value& value);

// These throw unless the value is of that type. `user` names the function or operator that needs it.
std::string_view TextFor(std::string_view user, const Value& value);
int64_t IntegerFor(std::string_view user, const Value& value);

// Messages never hold a value, which might be a secret. RaiseAbout carries one apart from its message.
[[noreturn]] void RaiseFormatted(std::string_view format, std::format_args arguments);
template <typename... Args>
[[noreturn]] void Raise(std::format_string<const Args&...> format, const Args&... args) {
  RaiseFormatted(format.get(), std::make_format_args(args...));
}

class BadOperand : public BadValue {
 public:
  BadOperand(const std::string& problem, std::string operand) : BadValue(problem), operand_(std::move(operand)) {}
  const std::string& operand() const { return operand_; }

 private:
  std::string operand_;
};
[[noreturn]] void RaiseAbout(std::string_view operand, const std::string& problem);

// Throws if text of this size could not be kept.
void CheckSize(size_t bytes);

}  // namespace lakeload::python
