#include "source/file/csv_rows.h"

#include <algorithm>

namespace lakeload {
namespace {

// A quote is special only at the start of a field.
size_t EndOfField(std::string_view text, size_t at, char delimiter) {
  while (at < text.size() && text[at] == '"') at = std::min(text.find('"', at + 1), text.size() - 1) + 1;
  while (at < text.size() && text[at] != delimiter && text[at] != '\n' && text[at] != '\r') ++at;
  return at;
}

std::string Unquoted(std::string_view field) {
  if (field.size() < 2 || !field.starts_with('"') || !field.ends_with('"')) return std::string(field);
  std::string text;
  for (size_t at = 1; at + 1 < field.size(); at += field[at] == '"' ? 2 : 1) text += field[at];
  return text;
}

}  // namespace

void CsvRowCursor::Pass(size_t bytes) {
  for (size_t at = 0; at < bytes; ++at) {
    if (rest_[at] == '\n' || (rest_[at] == '\r' && !rest_.substr(at + 1).starts_with('\n'))) ++line_;
  }
  rest_.remove_prefix(bytes);
}

CsvRow CsvRowCursor::Next() {
  Pass(std::min(rest_.find_first_not_of("\r\n"), rest_.size()));
  CsvRow row{.line = line_};
  size_t end = EndOfField(rest_, 0, delimiter_);
  for (; end < rest_.size() && rest_[end] == delimiter_; ++row.field_count)
    end = EndOfField(rest_, end + 1, delimiter_);
  row.text = rest_.substr(0, end);
  Pass(end);
  return row;
}

bool HasSpaceBeforeQuote(std::string_view rows, char delimiter) {
  if (!rows.contains('"')) return false;
  for (size_t start = 0; start < rows.size();) {
    const size_t end = EndOfField(rows, start, delimiter);
    if (rows[start] != '"' && Trim(rows.substr(start, end - start)).starts_with('"')) return true;
    start = end + 1;
  }
  return false;
}

Names FieldsOf(std::string_view row, char delimiter) {
  Names fields;
  for (size_t start = 0; start <= row.size();) {
    const size_t end = EndOfField(row, start, delimiter);
    fields.emplace_back(Trim(Unquoted(row.substr(start, end - start))));
    start = end + 1;
  }
  return fields;
}

}  // namespace lakeload
