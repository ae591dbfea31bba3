#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/error.h"
#include "base/json.h"
#include "base/text.h"
#include "model/options.h"

// Reads the text of options' values. A usage error says what is wrong with the value, and the caller names the option.
// One that quotes the value starts `"VALUE" is not `, which lets a pipeline file hide a value that may be a secret.
namespace lakeload {

template <typename Enum>
Enum ParseChoice(const Names& names, const std::string& value) {
  const std::optional<Enum> choice = EnumNamed<Enum>(names, value);
  if (!choice) Fail(ErrorKind::kUsage, "\"{}\" is not one of: {}", Excerpt(value), Join(names));
  return *choice;
}

// An empty value is most often a shell variable that was never set.
std::string NotEmpty(std::string value);

// Splits at the commas that are outside parentheses, so that "a=decimal(9,2),b=date" has two items.
Names ParseList(const std::string& value);
std::vector<std::pair<std::string, std::string>> ParsePairs(const std::string& value);

int64_t ParseCount(std::string_view value);
int64_t ParseCountOrZero(std::string_view value);
int64_t ParseMemory(const std::string& value);
int ParseRetentionDays(const std::string& value);

// A time above zero, such as 7d. `alternative` ends the error's message.
int64_t ParseSeconds(const std::string& value, std::string_view alternative);
bool IsZeroTime(const std::string& value);
// A time such as 7d, or 0.
int64_t ParseAgeMillis(const std::string& value);

double ParsePercent(std::string_view value);
double ParseFactor(const std::string& value);

char ParseDelimiter(const std::string& value);
// Empty for UTF-8, which needs no converting.
std::string ParseEncoding(const std::string& value);
char ParseDecimalMark(const std::string& value);

Json ObjectInTextOrFile(const std::string& value);

// What a value in JSON settings would be on the command line.
std::string TextOfOptionValue(const Json& value);

}  // namespace lakeload
