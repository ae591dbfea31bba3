#include "config/option_values.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <map>

#include <unicode/ucnv.h>

#include "base/number_text.h"
#include "config/json_file.h"

namespace lakeload {
namespace {

// Nothing unless the whole text is a plain number.
std::optional<double> PlainNumber(std::string_view text) {
  double number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number, std::chars_format::fixed);
  return error == std::errc() && end == text.end() && std::isfinite(number) ? std::optional(number) : std::nullopt;
}

}  // namespace

std::string NotEmpty(std::string value) {
  if (value.empty()) Fail(ErrorKind::kUsage, "the value is empty");
  if (WithValidUtf8(value) != value) Fail(ErrorKind::kUsage, "the value is not UTF-8 text");
  return value;
}

Names ParseList(const std::string& value) {
  Names items(1);
  int depth = 0;
  for (const char c : NotEmpty(value)) {
    depth += c == '(' ? 1 : c == ')' ? -1 : 0;
    if (c == ',' && depth <= 0) {
      items.emplace_back();
    } else {
      items.back() += c;
    }
  }
  for (std::string& item : items) item = NotEmpty(std::string(Trim(item)));
  return items;
}

std::vector<std::pair<std::string, std::string>> ParsePairs(const std::string& value) {
  std::vector<std::pair<std::string, std::string>> pairs;
  for (const std::string_view item : ParseList(value)) {
    const size_t equals = item.rfind('=');
    if (equals == std::string::npos || equals + 1 == item.size()) {
      Fail(ErrorKind::kUsage, "\"{}\" is not of the form COLUMN=VALUE", Excerpt(item));
    }
    pairs.emplace_back(Trim(item.substr(0, equals)), Trim(item.substr(equals + 1)));
  }
  return pairs;
}

int64_t ParseCount(std::string_view value) {
  if (const int64_t count = IntegerOf<int64_t>(value).value_or(0); count > 0) return count;
  Fail(ErrorKind::kUsage, "\"{}\" is not a whole number above zero", Excerpt(value));
}

int64_t ParseCountOrZero(std::string_view value) { return value == "0" ? 0 : ParseCount(value); }

int64_t ParseMemory(const std::string& value) {
  double number = 0;
  const char* end = std::from_chars(value.data(), value.data() + value.size(), number, std::chars_format::fixed).ptr;
  const std::string unit = Lower(Trim(end));
  const bool gibibytes = unit == "g" || unit == "gb" || unit == "gib";
  const double bytes = number * (gibibytes ? 1 << 30 : unit == "m" || unit == "mb" || unit == "mib" ? 1 << 20 : 0);
  if (bytes >= 16 << 20 && bytes < 1e15) return static_cast<int64_t>(bytes);
  Fail(ErrorKind::kUsage, "\"{}\" is not a size of at least 16MiB, such as 512MiB or 2GiB", Excerpt(value));
}

int ParseRetentionDays(const std::string& value) {
  for (int days = 0; days <= 30; days = std::max(days + 1, 7)) {
    if (value == std::to_string(days)) return days;
  }
  Fail(ErrorKind::kUsage, "\"{}\" is not 0, or a number of days from 7 to 30", Excerpt(value));
}

int64_t ParseSeconds(const std::string& value, std::string_view alternative) {
  static const std::map<char, int64_t> seconds_in = {{'s', 1}, {'m', 60}, {'h', 3600}, {'d', 86'400}};

  if (value.size() < 2 || value.size() > 10 || !seconds_in.contains(value.back()))
    Fail(ErrorKind::kUsage, "\"{}\" is not a time such as 30d, 12h, 90m or 45s, {}", Excerpt(value), alternative);
  return ParseCount(value.substr(0, value.size() - 1)) * seconds_in.at(value.back());
}

bool IsZeroTime(const std::string& value) { return std::ranges::contains(Names{"0", "0s", "0m", "0h", "0d"}, value); }

int64_t ParseAgeMillis(const std::string& value) { return IsZeroTime(value) ? 0 : ParseSeconds(value, "nor 0") * 1000; }

// The sign is needed, as 0.5 could be meant as a half.
double ParsePercent(std::string_view value) {
  const double percent = value.ends_with('%') ? PlainNumber(Trim(value.substr(0, value.size() - 1))).value_or(-1) : -1;
  if (percent >= 0 && percent <= 100) return percent;
  Fail(ErrorKind::kUsage, "\"{}\" is not a share from 0% to 100%, such as 10%", Excerpt(value));
}

double ParseFactor(const std::string& value) {
  if (const double factor = PlainNumber(value).value_or(0); factor > 1) return factor;
  Fail(ErrorKind::kUsage, "\"{}\" is not a number above 1, such as 3", Excerpt(value));
}

char ParseDelimiter(const std::string& value) {
  if (value == "\\t" || value == "tab") return '\t';
  if (value.size() == 1 && !std::string_view("\"\r\n").contains(value[0])) return value[0];
  Fail(ErrorKind::kUsage, "\"{}\" is not one character, or \"tab\"", Excerpt(value));
}

std::string ParseEncoding(const std::string& value) {
  UErrorCode status = U_ZERO_ERROR;
  const icu::LocalUConverterPointer converter(ucnv_open(NotEmpty(value).c_str(), &status));
  if (status > U_ZERO_ERROR)
    Fail(ErrorKind::kUsage, "\"{}\" is not an encoding, such as windows-1252, utf-16 or shift_jis", Excerpt(value));
  return ucnv_getType(converter.getAlias()) == UCNV_UTF8 ? "" : value;
}

char ParseDecimalMark(const std::string& value) {
  if (value == "." || value == ",") return value[0];
  return ParseChoice<bool>({"point", "comma"}, value) ? ',' : '.';
}

Json ObjectInTextOrFile(const std::string& value) {
  return Trim(value).starts_with('{') ? ParseSettingsObject(value, "the value") : ReadSettingsFile(NotEmpty(value));
}

std::string TextOfOptionValue(const Json& value) { return value.is_string() ? value.get<std::string>() : Dump(value); }

}  // namespace lakeload
