#include "columnar/deleted_rows.h"

#include "base/error.h"
#include "columnar/column_builder.h"
#include "columnar/value_text.h"
#include "model/bookkeeping.h"

namespace lakeload {
namespace {

// A flag that is off has a value too, and exports have their ways of writing NULL.
bool IsSet(std::string_view text) {
  static const Names off = {"", "false", "f", "no", "n", "off", "null", "\\n"};
  if (text.starts_with("0000-00-00")) return false;
  const std::optional<NumberText> number = NumberText::Parse(text);
  return number ? number->digit_count() > 0 : !std::ranges::contains(off, Lower(text));
}

}  // namespace

std::vector<int64_t> FindDeletedRows(const arrow::Array& values, const std::string& column,
                                     const ChangeOptions& options) {
  std::optional<std::string> wanted = ParseDeletedWhen(options.deleted_when).second;
  if (wanted) {
    ColumnBuilder value(values.type());
    if (const Misfit misfit = value.AppendText(*wanted)) {
      Fail(ErrorKind::kUsage, "--deleted-when: \"{}\" {}, and the column {} is {}", Excerpt(*wanted), misfit, column,
           TypeName(*values.type()));
    }
    wanted = ValueText(*value.Finish(), 0);
  }
  std::vector<int64_t> rows;
  for (int64_t row = 0; row < values.length(); ++row) {
    if (values.IsNull(row)) continue;
    // CHAR columns are exported with their padding.
    const std::string text(Trim(ValueText(values, row)));
    if (text == options.unchanged_marker && !text.empty()) continue;
    if (wanted ? text == *wanted : IsSet(text)) rows.push_back(row);
  }
  return rows;
}

}  // namespace lakeload
