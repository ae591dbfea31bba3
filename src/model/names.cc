#include "model/names.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"

namespace lakeload {

std::string Conform(std::string_view name) {
  std::string conformed;
  bool in_run = false;
  for (const char c : Lower(name)) {
    const bool plain = IsDigit(c) || (c >= 'a' && c <= 'z') || c == '_';
    if (plain || !in_run) conformed += plain ? c : '_';
    in_run = !plain;
  }
  return conformed.empty() || IsDigit(conformed[0]) ? "_" + conformed : conformed;
}

TableName TableName::Parse(std::string_view text, std::string_view default_schema) {
  const size_t dot = text.find('.');
  TableName table{std::string(dot == std::string_view::npos ? default_schema : text.substr(0, dot)),
                  std::string(text.substr(dot + 1))};
  for (const std::string& part : {table.schema, table.name}) {
    const auto is_barred = [](unsigned char c) { return c < ' ' || c == '.' || c == '/' || c == '\\'; };
    if (part.empty() || part.size() > 255 || std::ranges::any_of(part, is_barred)) {
      Fail(ErrorKind::kUsage,
           "\"{}\" is not a table name. Write NAME or SCHEMA.NAME, each part 1 to 255 characters with no dot or slash",
           Excerpt(table.ToString()));
    }
  }
  return table;
}

}  // namespace lakeload
