#include "source/capture/bad_values.h"

#include "columnar/value_text.h"

namespace lakeload::capture {

void BadValues::Note(const UnfitValue& unfit, ColumnBuilder& builder, int64_t row) {
  builder.Truncate(row);
  builder.AppendNull();
  notes_[row].push_back(Json::array({unfit.column(), unfit.value(), unfit.reason()}));
}

BatchPtr BadValues::AddTo(const BatchPtr& rows) {
  if (!is_on_) return rows;
  arrow::StringBuilder texts;
  for (const auto& [row, notes] : std::exchange(notes_, {})) {
    Check(texts.AppendNulls(row - texts.length()));
    Check(texts.Append(Dump(notes)));
  }
  Check(texts.AppendNulls(rows->num_rows() - texts.length()));
  return Unwrap(rows->AddColumn(rows->num_columns(), kBadValuesColumn, Unwrap(texts.Finish())));
}

std::vector<NotedValue> BadValuesOf(const ArrayPtr& notes, int64_t row) {
  if (!notes || notes->IsNull(row)) return {};
  std::vector<NotedValue> values;
  for (const Json& note : Json::parse(ValueText(*notes, row)))
    values.push_back({note[0].get<size_t>(), note[1].get<std::string>(), note[2].get<std::string>()});
  return values;
}

}  // namespace lakeload::capture
