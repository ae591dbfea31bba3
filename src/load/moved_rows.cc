#include "load/moved_rows.h"

#include "base/error.h"
#include "columnar/arrays.h"
#include "columnar/parquet_reader.h"
#include "columnar/row_encoding.h"

namespace lakeload {
namespace {

using Cells = std::map<std::string, ArrayPtr>;  // One value for each column.

// The values that some keys have had, by position.
class KeyPasts {
 public:
  // `tags` are those of the columns that are wanted.
  KeyPasts(const WriteRule& rule, const arrow::RecordBatch& keys, const std::string& tags) : rule_(rule), tags_(tags) {
    for (int64_t row = 0; row < keys.num_rows(); ++row) pasts_[EncodedRow(keys.columns(), row)];
  }

  void Note(const arrow::RecordBatch& batch) {
    const arrow::ArrayVector key = ColumnsOf(batch, rule_.key);
    const ArrayPtr ops = batch.GetColumnByName(kOpColumn);
    std::vector<int32_t> wanted;
    for (int32_t row = 0; row < batch.num_rows(); ++row) {
      const bool is_upsert = !ops || ops->data()->GetValues<Op>(1)[row] == Op::kUpsert;
      if (is_upsert && pasts_.contains(EncodedRow(key, row))) wanted.push_back(row);
    }
    const BatchPtr rows = TakeRows(batch, wanted);
    for (int64_t row = 0; row < rows->num_rows(); ++row) Note(*rows, row, GivenCells(*rows, row));
  }

  void Note(const arrow::RecordBatch& batch, int64_t row, Cells cells) {
    if (const auto past = pasts_.find(EncodedRow(ColumnsOf(batch, rule_.key), row)); past != pasts_.end())
      past->second.emplace(PositionOf(batch, row), std::move(cells));
  }

  // Null if the key is not known to have had a value there by then.
  ArrayPtr Find(const std::string& key, const std::string& position, const std::string& column) const {
    const auto& past = pasts_.at(key);
    for (auto at = std::make_reverse_iterator(past.upper_bound(position)); at != past.rend(); ++at) {
      if (const auto cell = at->second.find(column); cell != at->second.end()) return cell->second;
    }
    return nullptr;
  }

  std::string PositionOf(const arrow::RecordBatch& batch, int64_t row) const {
    return EncodedRow(ColumnsOf(batch, rule_.order_by), row);
  }

  bool Wants(const std::string& column) const { return tags_.contains(UnchangedTag(column)); }

  // Of the wanted columns, those that are not marked as unchanged.
  Cells GivenCells(const arrow::RecordBatch& batch, int64_t row) const {
    const ArrayPtr tags = batch.GetColumnByName(kUnchangedColumn);
    const std::string unchanged = tags && tags->IsValid(row) ? arrow::StringArray(tags->data()).GetString(row) : "";
    Cells cells;
    for (int index = 0; index < batch.num_columns(); ++index) {
      const std::string& name = batch.column_name(index);
      if (Wants(name) && !unchanged.contains(UnchangedTag(name))) cells[name] = batch.column(index)->Slice(row, 1);
    }
    return cells;
  }

 private:
  const WriteRule& rule_;
  const std::string& tags_;
  std::map<std::string, std::multimap<std::string, Cells>> pasts_;
};

void NoteTableAndFiles(const Manifest& draft, Table& table, const std::optional<TableState>& state,
                       const BatchPtr& keys, KeyPasts& pasts) {
  const auto fields_where = [&](arrow::FieldVector fields, const auto& is_there) {
    std::erase_if(fields, [&](const FieldPtr& field) {
      const std::string& name = field->name();
      return !is_there(name) ||
             !(draft.rule.Identifies(name) || name.starts_with(kReservedPrefix) || pasts.Wants(name));
    });
    return arrow::schema(std::move(fields));
  };
  const auto is_stored = [&](const std::string& name) { return state->schema->GetFieldIndex(name) >= 0; };
  if (state && draft.rule.mode != Mode::kOverwrite) {
    // Rows from before the table had positions rank lowest.
    arrow::FieldVector lacking = fields_where(ValueFields(draft), [&](const std::string& name) {
                                   return draft.rule.Identifies(name) && !is_stored(name);
                                 })->fields();
    table.FindRows(keys, fields_where(ValueFields(draft), is_stored), [&](BatchPtr rows) {
      for (const FieldPtr& field : lacking)
        rows = Unwrap(rows->AddColumn(0, field, Unwrap(arrow::MakeArrayOfNull(field->type(), rows->num_rows()))));
      pasts.Note(*rows);
    });
  }
  for (const StagedFile& file : draft.files) {
    ParquetReader reader(table.OpenStaged(file), file.path, ErrorKind::kStorage);
    reader.ReadAs(fields_where(StagedFields(draft),
                               [&](const std::string& name) { return std::ranges::contains(file.columns, name); }));
    while (const BatchPtr rows = reader.Next()) pasts.Note(*rows);
  }
}

BatchPtr WithCells(const arrow::RecordBatch& held, std::span<const Cells> rows) {
  arrow::ArrayVector columns;
  for (int index = 0; index < held.num_columns(); ++index) {
    if (std::ranges::none_of(rows, [&](const Cells& cells) { return cells.contains(held.column_name(index)); })) {
      columns.push_back(held.column(index));
      continue;
    }
    arrow::ArrayVector values;
    for (const Cells& cells : rows) {
      const auto cell = cells.find(held.column_name(index));
      values.push_back(cell != cells.end() ? cell->second : held.column(index)->Slice(std::ssize(values), 1));
    }
    columns.push_back(Unwrap(arrow::Concatenate(values)));
  }
  return arrow::RecordBatch::Make(held.schema(), held.num_rows(), std::move(columns));
}

}  // namespace

BatchPtr MovedRows::HoldBack(const BatchPtr& rows, const arrow::RecordBatch& former_keys) {
  // A stream map may have dropped the columns that a moved row left unchanged.
  const ArrayPtr tags = rows->GetColumnByName(kUnchangedColumn);
  if (!tags) return rows;
  std::vector<int32_t> moved;
  std::vector<int32_t> others;
  for (int32_t row = 0; row < rows->num_rows(); ++row) {
    const bool has_moved =
        std::ranges::any_of(former_keys.columns(), [row](const ArrayPtr& key) { return key->IsValid(row); });
    (has_moved && tags->IsValid(row) ? moved : others).push_back(row);
  }
  if (moved.empty()) return rows;
  held_.push_back(TakeRows(*rows, moved));
  former_keys_.push_back(TakeRows(former_keys, moved));
  return TakeRows(*rows, others);
}

std::vector<BatchPtr> MovedRows::Release(const Manifest& draft, Table& table, const std::optional<TableState>& state) {
  const std::vector<BatchPtr> held = std::exchange(held_, {});
  arrow::RecordBatchVector in_key_order;
  for (const BatchPtr& keys : std::exchange(former_keys_, {})) {
    std::vector<int> indices;
    for (const std::string& name : draft.rule.key) indices.push_back(keys->schema()->GetFieldIndex(name));
    in_key_order.push_back(Unwrap(keys->SelectColumns(indices)));
  }
  const BatchPtr keys = Unwrap(arrow::ConcatenateRecordBatches(in_key_order));

  std::set<std::string> tags;
  for (const BatchPtr& batch : held) {
    for (const std::optional<std::string_view> text :
         arrow::StringArray(batch->GetColumnByName(kUnchangedColumn)->data()))
      tags.emplace(text.value());
  }
  const std::string all_tags = Join({tags.begin(), tags.end()});
  KeyPasts pasts(draft.rule, *keys, all_tags);
  NoteTableAndFiles(draft, table, state, keys, pasts);

  // In order of position, since a row may move twice.
  std::vector<std::tuple<std::string, int64_t, const arrow::RecordBatch*, int64_t>> moves;
  for (const BatchPtr& batch : held) {
    for (int64_t row = 0; row < batch->num_rows(); ++row)
      moves.emplace_back(pasts.PositionOf(*batch, row), std::ssize(moves), batch.get(), row);
  }
  std::ranges::sort(moves);
  std::vector<Cells> filled(moves.size());
  for (const auto& [position, number, batch, row] : moves) {
    Cells& cells = filled[number] = pasts.GivenCells(*batch, row);
    std::string still_unchanged;
    for (const std::string& name : batch->schema()->field_names()) {
      if (!pasts.Wants(name) || cells.contains(name)) continue;
      if (ArrayPtr value = pasts.Find(EncodedRow(keys->columns(), number), position, name)) {
        cells[name] = std::move(value);
      } else {
        still_unchanged += UnchangedTag(name);
      }
    }
    cells[kUnchangedColumn] = Repeated(arrow::StringScalar(still_unchanged), 1);
    pasts.Note(*batch, row, cells);
  }

  std::vector<BatchPtr> released;
  for (std::span<const Cells> rest = filled; const BatchPtr& batch : held) {
    released.push_back(WithCells(*batch, rest.first(batch->num_rows())));
    rest = rest.subspan(batch->num_rows());
  }
  return released;
}

}  // namespace lakeload
