#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "base/text.h"

namespace lakeload {

enum class JsonKind : uint8_t { kNull, kBoolean, kNumber, kString, kArray, kObject };

// One value in a flat list, where the members of an array or object follow it. The text belongs to the input or to
// the parser, and is good until the parser moves on to another line.
struct JsonToken {
  JsonKind kind = JsonKind::kNull;
  uint32_t span = 1;      // This token and all that it contains.
  std::string_view text;  // A string unescaped; a number (NaN and Infinity too), true or false as written.
  std::string_view key;   // For a member of an object.

  class Iterator {
   public:
    explicit Iterator(const JsonToken* at) : at_(at) {}
    const JsonToken& operator*() const { return *at_; }
    void operator++() { at_ += at_->span; }
    bool operator==(const Iterator&) const = default;

   private:
    const JsonToken* at_;
  };

  // These run over the direct members.
  Iterator begin() const { return Iterator(this + 1); }
  Iterator end() const { return Iterator(this + span); }

  size_t CountMembers() const;

  // The object's last member of that name, or null.
  const JsonToken* Find(std::string_view name) const;

  // A null, which has no members.
  static const JsonToken& None();

  bool is_container() const { return kind == JsonKind::kArray || kind == JsonKind::kObject; }
  bool is_true() const { return kind == JsonKind::kBoolean && text == "true"; }
};

using JsonTokens = std::vector<JsonToken>;

// What is wrong with a line of input. Whoever knows the file and the line adds them.
class BadValue : public std::runtime_error {
 public:
  explicit BadValue(const std::string& problem, std::string column = "")
      : std::runtime_error(problem), column_(std::move(column)) {}

  // Such as "orders.jsonl, line 3, column id: ...".
  std::string At(std::string_view where) const;

 private:
  std::string column_;
};

// JSON text laid out as Python's json.dumps does, which is how Singer targets store it. Numbers keep their digits.
// Those that Python reads as Decimals can be written as strings, as they are by a target that gives dumps
// `default=str`.
void AppendJsonText(const JsonToken& value, std::string& out, bool quotes_fractions = false);
std::string JsonText(const JsonToken& value);
// Gives the end of the text, which is at most six times as long as any JSON that the value was read from.
char* WriteJsonText(const JsonToken& value, char* out, bool quotes_fractions);

// The same text for all values that JSON Schema holds equal.
std::string CanonicalText(const JsonToken& value);

// Appends a copy of an object or an array without the members, or the strings, that have one of these names.
void CopyWithout(const JsonToken& container, const Names& names, JsonTokens& out);

}  // namespace lakeload
