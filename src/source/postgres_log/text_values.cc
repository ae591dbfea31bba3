#include "source/postgres_log/text_values.h"

#include <charconv>

#include "base/time_text.h"

namespace lakeload::postgres_log {
namespace {

Misfit AppendPrintedBytes(std::string_view text, ColumnBuilder& column) {
  if (!text.starts_with("\\x") || text.size() % 2 != 0) return "is not hexadecimal";
  std::string bytes(text.size() / 2 - 1, '\0');
  for (const char* digits = text.data() + 2; char& byte : bytes) {
    if (std::from_chars(digits, digits + 2, reinterpret_cast<uint8_t&>(byte), 16).ptr != digits + 2)
      return "is not hexadecimal";
    digits += 2;
  }
  column.AppendString(bytes);
  return nullptr;
}

Misfit AppendPrintedTime(std::string_view text, ColumnBuilder& column) {
  const std::optional<ParsedTime> time = ParseDateTime(text);
  if (!time) return "is not within the years 1 to 9999";
  if (column.id() == arrow::Type::DATE32) {
    column.AppendStored(static_cast<int32_t>(time->micros / kMicrosPerDay));
  } else {
    column.AppendStored(time->micros);
  }
  return nullptr;
}

// Takes an element in quotes off the front of `rest`.
std::string TakeQuotedElement(std::string_view& rest) {
  std::string element;
  size_t at = 1;
  for (; at + 1 < rest.size() && rest[at] != '"'; ++at) element += rest[rest[at] == '\\' ? ++at : at];
  rest.remove_prefix(std::min(at + 1, rest.size()));
  return element;
}

// Such as {1,NULL,"a \"b\""}. Bounds come first, in brackets, unless they start at 1.
Misfit AppendPrintedArray(std::string_view text, ColumnBuilder& column) {
  if (text.starts_with("{{")) return "has more than one dimension";
  if (!text.starts_with('{') || !text.ends_with('}')) return "does not start at index 1";
  ColumnBuilder& elements = column.child(0);
  for (std::string_view rest = text.substr(1, text.size() - 2); !rest.empty();) {
    if (rest.starts_with('"')) {
      if (const Misfit misfit = AppendPrinted(TakeQuotedElement(rest), elements)) return misfit;
    } else {
      const std::string_view element = rest.substr(0, rest.find(','));
      rest.remove_prefix(element.size());
      if (element == "NULL") {
        elements.AppendNull();
      } else if (const Misfit misfit = AppendPrinted(element, elements)) {
        return misfit;
      }
    }
    if (!rest.empty()) rest.remove_prefix(1);
  }
  column.CloseNested();
  return nullptr;
}

}  // namespace

Misfit AppendPrinted(std::string_view text, ColumnBuilder& column) {
  switch (column.id()) {
    case arrow::Type::STRING:
      column.AppendString(text);
      return nullptr;
    case arrow::Type::BINARY:
      return AppendPrintedBytes(text, column);
    case arrow::Type::DATE32:
    case arrow::Type::TIMESTAMP:
      return AppendPrintedTime(text, column);
    case arrow::Type::LIST:
      return AppendPrintedArray(text, column);
    case arrow::Type::INT32:
    case arrow::Type::INT64:
    case arrow::Type::DECIMAL128:
      if (const std::optional<ShortNumber> number = ShortNumber::Parse(text); number && column.TryToAppend(*number))
        return nullptr;
      [[fallthrough]];
    default:
      return column.AppendText(text);
  }
}

}  // namespace lakeload::postgres_log
