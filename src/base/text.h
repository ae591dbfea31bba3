#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace lakeload {

using Names = std::vector<std::string>;

// These four know ASCII only.
std::string Lower(std::string_view text);
std::string Upper(std::string_view text);
bool EqualsIgnoringCase(std::string_view a, std::string_view b);
std::string_view Trim(std::string_view text);

inline bool IsDigit(char c) { return c >= '0' && c <= '9'; }
inline bool IsAsciiLetter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }
inline bool IsUtf8Continuation(char c) { return (static_cast<unsigned char>(c) & 0xC0) == 0x80; }
size_t CountCodePoints(std::string_view utf8);
std::string_view FirstCodePoints(std::string_view utf8, size_t count);

Names Split(std::string_view text, char separator);
std::string Join(const Names& parts, std::string_view separator = ", ");
std::string Replaced(std::string_view text, char each, std::string_view with);
// Between two quotes, with any that it holds doubled.
std::string Quoted(std::string_view text, char quote);

// For messages: the start of a value, and numbers such as "1,234" and "1 row".
std::string Excerpt(std::string_view text);
std::string WithCommas(int64_t number);
std::string Counted(int64_t number, std::string_view noun);

// Escapes all but letters, digits, "-._~" and the characters of `keep`.
std::string PercentEncode(std::string_view text, std::string_view keep = "");
std::string PercentDecode(std::string_view text);

enum class JsonEscapes : uint8_t { kMinimal, kAllButAscii };
// Writes the quoted string at `out`, which must have JsonStringRoom bytes free, and returns its end.
char* WriteJsonString(std::string_view utf8, char* out, JsonEscapes escapes);
inline size_t JsonStringRoom(std::string_view utf8) { return 6 * utf8.size() + 2; }
void AppendJsonString(std::string_view utf8, std::string& out, JsonEscapes escapes = JsonEscapes::kMinimal);

}  // namespace lakeload
