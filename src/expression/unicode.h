#pragma once

#include <cstdint>
#include <string>
#include <string_view>

// Python's view of text: a sequence of code points. All text here is valid UTF-8.
namespace lakeload::python {

struct Character {
  int32_t code = 0;
  std::string_view text;
};

// Both need text that is not empty.
Character FirstCharacter(std::string_view text);
Character LastCharacter(std::string_view text);

// For bytes that may not be UTF-8. The code is negative for a bad sequence.
Character CheckedFirstCharacter(std::string_view bytes);

// For range-based loops.
class Characters {
 public:
  explicit Characters(std::string_view text) : rest_(text) {}
  Characters begin() const { return *this; }
  static std::default_sentinel_t end() { return {}; }
  Character operator*() const { return FirstCharacter(rest_); }
  void operator++() { rest_.remove_prefix(FirstCharacter(rest_).text.size()); }
  bool operator==(std::default_sentinel_t /*end*/) const { return rest_.empty(); }

 private:
  std::string_view rest_;
};

// Throws for a surrogate, and for a number outside Unicode.
void AppendCharacter(int64_t code, std::string& out);

bool IsAscii(std::string_view text);
bool IsSpace(int32_t code);
bool IsPrintable(int32_t code);
std::string_view StripSpace(std::string_view text, bool left, bool right);
// Empty if the text does not start with one.
std::string_view LeadingIdentifier(std::string_view text);
std::string Repeated(std::string_view text, size_t count);

enum class Casing : uint8_t { kLower, kUpper, kFold, kTitle, kCapitalize, kSwap };
std::string Recased(std::string_view text, Casing casing);

}  // namespace lakeload::python
