#include "source/capture/diff_sink.h"

#include "columnar/arrays.h"
#include "columnar/cast.h"
#include "source/capture/feed.h"
#include "source/capture/row_key.h"

namespace lakeload::capture {

DiffTable::DiffTable(TableSink& table, DiffBasis basis) : ForwardingTableSink(table), basis_(std::move(basis)) {
  if (settings().key.empty())
    Fail(ErrorKind::kUsage, "{}: --capture diff needs a key. Name its columns with --key", basis_.table);
  if (!settings().order_by.empty()) {
    Fail(ErrorKind::kUsage,
         "{}: with --capture diff the latest copy wins, and a row that has gone has no value to be ordered by. Leave "
         "out --order-by, or load a new table",
         basis_.table);
  }
  has_work_ = table.Wants(nullptr);
  if (has_work_) ResumeFrom(table, basis_.source, basis_.stored, basis_.table);
}

void DiffTable::StartSieve() {
  if (!has_work_ || sieve_) return;
  const bool starts_afresh = basis_.starts_afresh || rule().replaces_table();
  sieve_.emplace(next(),
                 RowSieve::Settings{.table = basis_.table,
                                    .key = settings().key,
                                    .columns = schema_,
                                    .earlier = starts_afresh ? nullptr : &*basis_.stored,
                                    // Another load may have changed any row. It cannot have changed appended ones.
                                    .passes_all = !basis_.is_latest && rule().mode != Mode::kAppend,
                                    .memory_bytes = basis_.memory_bytes});
  if (starts_afresh || rule().mode == Mode::kAppend) return;
  const Json& detail = basis_.stored->detail;
  if (detail.contains("columns")) earlier_columns_ = detail.at("columns").get<std::set<std::string>>();
  returned_ = MemberOr(detail, "returned", std::set<std::string>());
  for (const std::string& name : returned_) sieve_->CountNullsOf(name);
}

// The table keeps its values in a column that a reading lacks. Once that is back, a NULL there is a change too.
void DiffTable::NoteColumn(const std::string& name, bool was_in_table) {
  if (!columns_.insert(name).second || !was_in_table || !earlier_columns_ || earlier_columns_->contains(name)) return;
  if (returned_.insert(name).second) sieve_->CountNullsOf(name);
}

Layout DiffTable::Declare(const std::vector<SourceColumn>& columns, const std::string& where, bool for_deletes) {
  std::vector<bool> were_in_table;
  were_in_table.reserve(columns.size());
  for (const SourceColumn& column : columns) were_in_table.push_back(next().SettledType(column.name) != nullptr);
  Layout layout = next().Declare(columns, where, for_deletes);
  schema_ = layout.schema;
  // An append has no key of its own to check.
  for (const std::string& name : settings().key) {
    const FieldPtr field = schema_->GetFieldByName(name);
    if (field && !arrow::is_nested(field->type()->id())) continue;
    Fail(ErrorKind::kBadInput, "{}: the key column {} of {} is {}. The input has: {}", where, name, basis_.table,
         field ? "nested" : "missing", Join(schema_->field_names()));
  }
  StartSieve();
  if (!sieve_) return layout;
  for (const auto& [field, was_in_table] : std::views::zip(schema_->fields(), were_in_table))
    NoteColumn(field->name(), was_in_table);
  return layout;
}

// With operations, even an upsert is refused for having no key, which could never be deleted.
void DiffTable::WriteAs(const BatchPtr& rows, bool deletes, Origin origin) {
  const ArrayPtr flags = Repeated(arrow::BooleanScalar(deletes), rows->num_rows());
  next().Write(
      {.rows = rows, .origin = std::move(origin), .deletes = std::static_pointer_cast<arrow::BooleanArray>(flags)});
}

void DiffTable::Write(const ChangeBatch& changes) {
  const std::vector<int32_t> fresh = sieve_->Sift(*changes.rows);
  if (fresh.empty()) return;
  WriteAs(std::ssize(fresh) == changes.rows->num_rows() ? changes.rows : TakeRows(*changes.rows, fresh),
          /*deletes=*/false, [&](int64_t row) { return changes.origin(fresh[row]); });
}

Origin DiffTable::OriginByKey(const BatchPtr& rows) const {
  return [this, rows](int64_t row) {
    std::vector<int> key;
    for (const std::string& name : settings().key) key.push_back(rows->schema()->GetFieldIndex(name));
    return std::format("{}, the row with {}", basis_.table, KeyText(*Unwrap(rows->SelectColumns(key)), row));
  };
}

BatchPtr DiffTable::RowsOfKeys(const arrow::RecordBatch& keys) {
  if (!schema_) {
    std::vector<SourceColumn> columns;
    for (const std::string& name : settings().key) columns.push_back({.name = name});
    Declare(columns, basis_.table, /*for_deletes=*/true);
  }
  arrow::ArrayVector columns;
  for (const FieldPtr& field : schema_->fields()) {
    const ArrayPtr key = keys.GetColumnByName(field->name());
    columns.push_back(key ? CastExactly(key, *field, {}, [this](int64_t /*row*/) { return basis_.table; })
                          : Unwrap(arrow::MakeArrayOfNull(field->type(), keys.num_rows())));
  }
  return arrow::RecordBatch::Make(schema_, keys.num_rows(), std::move(columns));
}

void DiffTable::Finish(LoadSink& sink) {
  if (!has_work_) return;
  StartSieve();
  const auto write = [&](const BatchPtr& rows, bool deletes) {
    WriteAs(rows, deletes, OriginByKey(rows));
    sink.Pause(/*may_commit=*/false);
  };
  const auto delete_keys = [&](const BatchPtr& keys) {
    if (sieve_->rows() == 0 && !basis_.allows_empty) {
      Fail(ErrorKind::kRefused,
           "{}: the input has no rows, so this would empty the table. If that is meant, add --allow-empty",
           basis_.table);
    }
    write(RowsOfKeys(*keys), /*deletes=*/true);
  };
  sieve_->Finish([&](const BatchPtr& rows) { write(rows, /*deletes=*/false); }, delete_keys);
  Bookmark bookmark = basis_.blank;
  bookmark.detail["columns"] = columns_;
  if (!returned_.empty()) bookmark.detail["returned"] = returned_;
  sieve_->Advance(std::move(bookmark));
  sieve_.reset();
  has_work_ = false;
}

TableSink& DiffSink::Open(const StreamHeader& stream) {
  StreamHeader header = stream;
  header.is_diffed = true;
  DiffBasis basis = find_basis_(header);
  return tables_.emplace_back(next().Open(header), std::move(basis));
}

void DiffSink::Finish() {
  for (DiffTable& table : tables_) table.Finish(next());
}

}  // namespace lakeload::capture
