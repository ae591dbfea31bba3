#include "base/local_number.h"

#include <algorithm>
#include <initializer_list>

#include "base/number_text.h"
#include "base/text.h"

namespace lakeload {
namespace {

using Spellings = std::initializer_list<std::string_view>;

constexpr Spellings kMinusSigns = {"-", "\u2212"};
constexpr Spellings kSpaces = {" ", "\u00A0", "\u202F", "\u2009"};
constexpr Spellings kApostrophes = {"'", "\u2019"};
constexpr Spellings kUnitSigns = {"$", "\u20AC", "\u00A3", "\u00A5", "\u20B9", "%", "\u00B0C", "\u00B0F", "\u00B0"};

// Gives what it took, which may be nothing.
std::string_view TakePrefix(std::string_view& text, Spellings prefixes) {
  for (const std::string_view prefix : prefixes) {
    if (!text.starts_with(prefix)) continue;
    text.remove_prefix(prefix.size());
    return prefix;
  }
  return {};
}

bool TakeSuffix(std::string_view& text, Spellings suffixes) {
  for (const std::string_view suffix : suffixes) {
    if (!text.ends_with(suffix)) continue;
    text.remove_suffix(suffix.size());
    return true;
  }
  return false;
}

// Gives the count.
size_t MoveDigits(std::string_view& text, std::string& to) {
  const size_t count = std::ranges::find_if_not(text, IsDigit) - text.begin();
  to += text.substr(0, count);
  text.remove_prefix(count);
  return count;
}

std::string_view TakeGroupSeparator(std::string_view& text, char decimal_mark) {
  for (const Spellings kind : {Spellings{decimal_mark == '.' ? "," : "."}, kSpaces, kApostrophes}) {
    if (const std::string_view taken = TakePrefix(text, kind); !taken.empty()) return taken;
  }
  return {};
}

}  // namespace

std::optional<LocalNumber> LocalNumber::Parse(std::string_view text, char decimal_mark) {
  LocalNumber number;
  if (!TakePrefix(text, kMinusSigns).empty()) {
    number.plain = "-";
  } else if (text.starts_with('(') ? TakeSuffix(text, {")"}) : TakeSuffix(text, kMinusSigns)) {
    TakePrefix(text, {"("});
    number.plain = "-";
    number.may_be_code = true;
  }
  const bool starts_with_zero = text.starts_with('0');
  const size_t leading = MoveDigits(text, number.plain);
  if (const std::string_view separator = TakeGroupSeparator(text, decimal_mark); !separator.empty()) {
    if (leading == 0 || leading > 3 || starts_with_zero) return std::nullopt;
    // India puts two digits in each group but the last.
    size_t group = MoveDigits(text, number.plain);
    while ((group == 3 || (group == 2 && separator == ",")) && !TakePrefix(text, {separator}).empty())
      group = MoveDigits(text, number.plain);
    if (group != 3) return std::nullopt;
    number.may_be_code = true;
  }
  if (text.starts_with(decimal_mark)) {
    text.remove_prefix(1);
    number.plain += '.';
    if (MoveDigits(text, number.plain) == 0) return std::nullopt;
    number.has_fraction = true;
    number.may_be_code = false;
  }
  if (!text.empty() && text[0] != 'e' && text[0] != 'E') return std::nullopt;
  number.plain += text;
  return NumberText::Parse(number.plain) ? std::optional(std::move(number)) : std::nullopt;
}

bool IsNumberWithUnit(std::string_view text) {
  constexpr size_t kLongestUnit = 3;
  TakePrefix(text, kMinusSigns);
  if (!TakePrefix(text, kUnitSigns).empty()) {
    TakePrefix(text, kSpaces);
  } else if (TakeSuffix(text, kUnitSigns)) {
    TakeSuffix(text, kSpaces);
  } else {
    const size_t space = text.rfind(' ');
    if (space == std::string_view::npos || text.size() - space - 1 > kLongestUnit ||
        !std::ranges::all_of(text.substr(space + 1), IsAsciiLetter))
      return false;
    text = text.substr(0, space);
  }
  return LocalNumber::Parse(text, '.') || LocalNumber::Parse(text, ',');
}

}  // namespace lakeload
