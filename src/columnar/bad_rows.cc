#include "columnar/bad_rows.h"

#include <memory>
#include <utility>

#include "base/text.h"
#include "columnar/arrays.h"
#include "columnar/cast.h"
#include "columnar/value_text.h"

namespace lakeload {
namespace {

void AppendAnyValueJson(const ArrayPtr& array, int64_t row, std::string& out);

void AppendFieldsJson(const arrow::FieldVector& fields, const arrow::ArrayVector& columns, int64_t row,
                      std::string& out) {
  out += '{';
  for (size_t index = 0; index < fields.size(); ++index) {
    if (index > 0) out += ',';
    AppendJsonString(fields[index]->name(), out);
    out += ':';
    AppendAnyValueJson(columns[index], row, out);
  }
  out += '}';
}

// A map is written as the list of its entries, since its keys may have any type.
void AppendAnyValueJson(const ArrayPtr& array, int64_t row, std::string& out) {
  const arrow::Type::type id = array->type_id();
  if (array->IsNull(row)) {
    out += "null";
  } else if (const ArrayPtr plain = WithoutEncoding(array->Slice(row, 1), *arrow::utf8())) {
    AppendAnyValueJson(plain, 0, out);
  } else if (id == arrow::Type::STRUCT) {
    AppendFieldsJson(array->type()->fields(), static_cast<const arrow::StructArray&>(*array).fields(), row, out);
  } else if (id == arrow::Type::LIST || id == arrow::Type::MAP) {
    const ArrayPtr items = static_cast<const arrow::ListArray&>(*array).value_slice(row);
    out += '[';
    for (int64_t item = 0; item < items->length(); ++item) {
      if (item > 0) out += ',';
      AppendAnyValueJson(items, item, out);
    }
    out += ']';
  } else if (arrow::is_nested(id)) {
    AppendJsonString(ValueText(*array, row), out);
  } else {
    AppendValueJson(*array, row, out);
  }
}

}  // namespace

std::string RowAsJson(const arrow::RecordBatch& rows, int64_t row) {
  std::string json;
  AppendFieldsJson(rows.schema()->fields(), rows.columns(), row, json);
  return json;
}

std::string RawOf(const ChangeBatch& changes, int64_t row) {
  if (changes.raw) return changes.raw(row);
  std::string json = RowAsJson(*changes.rows, row);
  return changes.deletes && changes.deletes->Value(row) ? json.insert(1, R"("_op":"D",)") : json;
}

std::vector<int32_t> RowsWithout(const RowFaults& faults, int64_t row_count) {
  std::vector<int32_t> rows;
  for (int32_t row = 0; row < row_count; ++row) {
    if (!faults.contains(row)) rows.push_back(row);
  }
  return rows;
}

ChangeBatch TakeChanges(const ChangeBatch& changes, std::vector<int32_t> rows) {
  const auto take = [&](const auto& values) { return values ? TakeRows(*values, rows) : nullptr; };
  ChangeBatch taken{.rows = take(changes.rows),
                    .deletes = std::static_pointer_cast<arrow::BooleanArray>(take(changes.deletes)),
                    .deletes_have_values = changes.deletes_have_values,
                    .positions = take(changes.positions),
                    .commit_times = take(changes.commit_times),
                    .unchanged = take(changes.unchanged),
                    .former_keys = take(changes.former_keys)};
  const auto places = std::make_shared<const std::vector<int32_t>>(std::move(rows));
  taken.origin = [&changes, places](int64_t row) { return changes.origin((*places)[row]); };
  taken.raw = [&changes, places](int64_t row) { return RawOf(changes, (*places)[row]); };
  return taken;
}

ChangeBatch RejectFaulty(const ChangeBatch& changes, const RowFaults& faults, TableSink& table) {
  if (faults.empty()) return changes;
  for (const auto& [row, reason] : faults) table.Reject({changes.origin(row), RawOf(changes, row), reason});
  return TakeChanges(changes, RowsWithout(faults, changes.rows->num_rows()));
}

}  // namespace lakeload
