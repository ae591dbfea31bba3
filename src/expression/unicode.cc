#include "expression/unicode.h"

#include <algorithm>
#include <array>

#include <unicode/bytestream.h>
#include <unicode/casemap.h>
#include <unicode/stringoptions.h>
#include <unicode/uchar.h>
#include <unicode/utf8.h>

#include "base/text.h"
#include "expression/value.h"

namespace lakeload::python {
namespace {

bool IsCased(int32_t code) { return u_hasBinaryProperty(code, UCHAR_CASED) != 0; }
bool IsCaseIgnorable(int32_t code) { return u_hasBinaryProperty(code, UCHAR_CASE_IGNORABLE) != 0; }

// Whether a letter of `text` ends a word, which decides the form of a small sigma.
bool EndsWord(std::string_view text, std::string_view letter) {
  std::string_view before(text.begin(), letter.begin());
  while (!before.empty() && IsCaseIgnorable(LastCharacter(before).code))
    before.remove_suffix(LastCharacter(before).text.size());
  if (before.empty() || !IsCased(LastCharacter(before).code)) return false;
  for (const Character& after : Characters({letter.end(), text.end()})) {
    if (!IsCaseIgnorable(after.code)) return !IsCased(after.code);
  }
  return true;
}

void AppendRecased(std::string_view text, const Character& character, Casing casing, std::string& out) {
  constexpr int32_t kCapitalSigma = 0x3A3;
  if (casing == Casing::kLower && character.code == kCapitalSigma && EndsWord(text, character.text)) {
    out += "ς";
    return;
  }
  icu::StringByteSink<std::string> sink(&out);
  UErrorCode status = U_ZERO_ERROR;
  if (casing == Casing::kLower) {
    icu::CaseMap::utf8ToLower("", 0, character.text, sink, nullptr, status);
  } else if (casing == Casing::kUpper) {
    icu::CaseMap::utf8ToUpper("", 0, character.text, sink, nullptr, status);
  } else if (casing == Casing::kFold) {
    icu::CaseMap::utf8Fold(0, character.text, sink, nullptr, status);
  } else {
    constexpr uint32_t kOptions = U_TITLECASE_WHOLE_STRING | U_TITLECASE_NO_BREAK_ADJUSTMENT;
    icu::CaseMap::utf8ToTitle("", kOptions, nullptr, character.text, sink, nullptr, status);
  }
  if (U_FAILURE(status) != 0) Raise("the case of a letter cannot be changed: {}", u_errorName(status));
}

}  // namespace

Character FirstCharacter(std::string_view text) {
  size_t size = 0;
  int32_t code = 0;
  U8_NEXT_UNSAFE(text, size, code);
  return {code, text.substr(0, size)};
}

Character CheckedFirstCharacter(std::string_view bytes) {
  size_t size = 0;
  int32_t code = 0;
  U8_NEXT(bytes, size, bytes.size(), code);  // NOLINT(bugprone-inc-dec-in-conditions): inside ICU's macro.
  return {code, bytes.substr(0, size)};
}

Character LastCharacter(std::string_view text) {
  size_t start = text.size() - 1;
  while (IsUtf8Continuation(text[start])) --start;
  return FirstCharacter(text.substr(start));
}

void AppendCharacter(int64_t code, std::string& out) {
  if (code < 0 || code > UCHAR_MAX_VALUE || U_IS_SURROGATE(code))
    Raise("a character is outside Unicode, or is half of a surrogate pair");
  std::array<uint8_t, U8_MAX_LENGTH> bytes{};
  size_t size = 0;
  U8_APPEND_UNSAFE(bytes, size, code);
  out.append(bytes.begin(), bytes.begin() + size);
}

bool IsAscii(std::string_view text) {
  unsigned char bits = 0;
  for (const char byte : text) bits |= byte;
  return bits < 0x80;
}

bool IsSpace(int32_t code) {
  if (code < 0x80) return (code >= '\t' && code <= '\r') || (code >= 0x1C && code <= ' ');
  return u_isUWhiteSpace(code) != 0;
}

bool IsPrintable(int32_t code) { return code == ' ' || (U_GET_GC_MASK(code) & (U_GC_C_MASK | U_GC_Z_MASK)) == 0; }

std::string_view StripSpace(std::string_view text, bool left, bool right) {
  while (left && !text.empty() && IsSpace(FirstCharacter(text).code))
    text.remove_prefix(FirstCharacter(text).text.size());
  while (right && !text.empty() && IsSpace(LastCharacter(text).code))
    text.remove_suffix(LastCharacter(text).text.size());
  return text;
}

std::string_view LeadingIdentifier(std::string_view text) {
  size_t size = 0;
  for (const Character& character : Characters(text)) {
    if (character.code != '_' &&
        u_hasBinaryProperty(character.code, size == 0 ? UCHAR_XID_START : UCHAR_XID_CONTINUE) == 0)
      break;
    size += character.text.size();
  }
  return text.substr(0, size);
}

std::string Repeated(std::string_view text, size_t count) {
  CheckSize(text.size() * count);
  std::string out;
  for (; count > 0; --count) out += text;
  return out;
}

std::string Recased(std::string_view text, Casing casing) {
  if (casing <= Casing::kFold && IsAscii(text)) return casing == Casing::kUpper ? Upper(text) : Lower(text);
  std::string out;
  bool starts_word = true;
  for (const Character& character : Characters(text)) {
    Casing chosen = casing;
    if (casing == Casing::kTitle || casing == Casing::kCapitalize) {
      chosen = starts_word ? Casing::kTitle : Casing::kLower;
      starts_word = casing == Casing::kTitle && !IsCased(character.code);
    } else if (casing == Casing::kSwap) {
      if (u_isUUppercase(character.code) == 0 && u_isULowercase(character.code) == 0) {
        out += character.text;
        continue;
      }
      chosen = u_isUUppercase(character.code) != 0 ? Casing::kLower : Casing::kUpper;
    }
    if (character.code < 0x80) {
      out += chosen == Casing::kLower || chosen == Casing::kFold ? Lower(character.text) : Upper(character.text);
    } else {
      AppendRecased(text, character, chosen, out);
    }
  }
  return out;
}

}  // namespace lakeload::python
