#include "base/text.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <format>
#include <ranges>

#include "base/secrets.h"

namespace lakeload {
namespace {

constexpr uint8_t kEscapedAlways = 1;
constexpr uint8_t kEscapedForAscii = 2;
constexpr std::array<uint8_t, 256> kEscapeClasses = [] {
  std::array<uint8_t, 256> classes{};
  for (size_t c = 0; c < classes.size(); ++c) {
    classes[c] = c < ' ' || c == '"' || c == '\\' ? kEscapedAlways : c > '~' ? kEscapedForAscii : 0;
  }
  return classes;
}();

char LowerChar(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; }

char* WriteUnicodeEscape(uint32_t unit, char* out) {
  *out++ = '\\';
  *out++ = 'u';
  for (int shift = 12; shift >= 0; shift -= 4) *out++ = "0123456789abcdef"[(unit >> shift) & 0xF];
  return out;
}

char* WriteEscaped(std::string_view character, char* out) {
  constexpr std::string_view kSpecial = "\"\\\b\f\n\r\t";
  constexpr std::string_view kShortEscapes = "\"\\bfnrt";
  uint32_t code = static_cast<unsigned char>(character[0]);
  if (code < 0x80) {
    const size_t special = kSpecial.find(character[0]);
    if (special == std::string_view::npos) return WriteUnicodeEscape(code, out);
    *out++ = '\\';
    *out++ = kShortEscapes[special];
    return out;
  }
  code &= 0x7FU >> std::min<size_t>(character.size(), 4);
  for (const char c : character.substr(1)) code = (code << 6) | (static_cast<unsigned char>(c) & 0x3FU);
  if (code <= 0xFFFF) return WriteUnicodeEscape(code, out);
  return WriteUnicodeEscape(0xDC00 + (code & 0x3FF), WriteUnicodeEscape(0xD800 + ((code - 0x10000) >> 10), out));
}

}  // namespace

std::string Lower(std::string_view text) {
  std::string lower(text);
  std::ranges::transform(lower, lower.begin(), LowerChar);
  return lower;
}

std::string Upper(std::string_view text) {
  std::string upper(text);
  std::ranges::transform(upper, upper.begin(),
                         [](char c) { return c >= 'a' && c <= 'z' ? static_cast<char>(c - 'a' + 'A') : c; });
  return upper;
}

bool EqualsIgnoringCase(std::string_view a, std::string_view b) {
  return std::ranges::equal(a, b, {}, LowerChar, LowerChar);
}

std::string_view Trim(std::string_view text) {
  const auto is_space = [](char c) { return c == ' ' || c == '\t' || c == '\r' || c == '\n'; };
  while (!text.empty() && is_space(text.back())) text.remove_suffix(1);
  while (!text.empty() && is_space(text.front())) text.remove_prefix(1);
  return text;
}

size_t CountCodePoints(std::string_view utf8) { return utf8.size() - std::ranges::count_if(utf8, IsUtf8Continuation); }

std::string_view FirstCodePoints(std::string_view utf8, size_t count) {
  size_t end = 0;
  for (; end < utf8.size() && count > 0; --count) {
    ++end;
    while (end < utf8.size() && IsUtf8Continuation(utf8[end])) ++end;
  }
  return utf8.substr(0, end);
}

Names Split(std::string_view text, char separator) {
  Names parts;
  for (const auto part : std::views::split(text, separator)) parts.emplace_back(part.begin(), part.end());
  return parts;
}

std::string Replaced(std::string_view text, char each, std::string_view with) { return Join(Split(text, each), with); }

std::string Quoted(std::string_view text, char quote) {
  return quote + Replaced(text, quote, std::string(2, quote)) + quote;
}

std::string Join(const Names& parts, std::string_view separator) {
  std::string joined;
  for (const std::string& part : parts) {
    if (&part != parts.data()) joined += separator;
    joined += part;
  }
  return joined;
}

std::string Excerpt(std::string_view text) {
  // Masked before it is cut, which could leave the start of a secret. No secret is as long as this.
  const std::string masked = Redact(std::string(text.substr(0, 16'384)));
  const std::string_view start = FirstCodePoints(masked, 60);
  return std::format("{}{}", start, start.size() < masked.size() ? "..." : "");
}

std::string WithCommas(int64_t number) {
  std::string text = std::to_string(number);
  for (auto at = std::ssize(text) - 3; at > (number < 0 ? 1 : 0); at -= 3) text.insert(at, ",");
  return text;
}

std::string Counted(int64_t number, std::string_view noun) {
  return std::format("{} {}{}", WithCommas(number), noun, number == 1 ? "" : "s");
}

std::string PercentEncode(std::string_view text, std::string_view keep) {
  std::string encoded;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    if (IsAsciiLetter(c) || IsDigit(c) || std::string_view("-._~").contains(c) || keep.contains(c)) {
      encoded += c;
    } else {
      encoded += std::format("%{:02X}", byte);
    }
  }
  return encoded;
}

std::string PercentDecode(std::string_view text) {
  std::string decoded;
  for (size_t at = 0; at < text.size(); ++at) {
    uint8_t byte = 0;
    const char* digits = text.data() + at + 1;
    if (text[at] == '%' && at + 2 < text.size() && std::from_chars(digits, digits + 2, byte, 16).ptr == digits + 2) {
      decoded += static_cast<char>(byte);
      at += 2;
    } else {
      decoded += text[at];
    }
  }
  return decoded;
}

char* WriteJsonString(std::string_view utf8, char* out, JsonEscapes escapes) {
  const uint8_t wanted = escapes == JsonEscapes::kAllButAscii ? kEscapedAlways | kEscapedForAscii : kEscapedAlways;
  *out++ = '"';
  for (size_t at = 0; at < utf8.size();) {
    const auto byte = static_cast<unsigned char>(utf8[at]);
    if ((kEscapeClasses[byte] & wanted) == 0) [[likely]] {
      *out++ = utf8[at++];
    } else {
      const std::string_view character = byte < 0x80 ? utf8.substr(at, 1) : FirstCodePoints(utf8.substr(at), 1);
      out = WriteEscaped(character, out);
      at += character.size();
    }
  }
  *out++ = '"';
  return out;
}

void AppendJsonString(std::string_view utf8, std::string& out, JsonEscapes escapes) {
  const size_t before = out.size();
  out.resize_and_overwrite(before + JsonStringRoom(utf8), [&](char* text, size_t /*room*/) {
    return WriteJsonString(utf8, text + before, escapes) - text;
  });
}

}  // namespace lakeload
