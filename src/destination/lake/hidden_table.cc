#include "destination/lake/hidden_table.h"

#include <numeric>

#include "base/error.h"
#include "columnar/arrays.h"
#include "columnar/bad_rows.h"
#include "columnar/cast.h"
#include "delta/checkpoint.h"
#include "delta/commit.h"
#include "delta/features.h"
#include "delta/metadata.h"
#include "destination/lake/loads_in_log.h"
#include "destination/lake/table_edit.h"

namespace lakeload {
namespace {

constexpr const char* kHiddenAppId = "lakeload";
// Each load that hides anything adds a file, and every later one may have to open it.
constexpr size_t kMaxSmallFiles = 16;
constexpr int64_t kSmallFileBytes = 8 << 20;

int64_t HighestIn(const delta::AddFile& file, const char* column) {
  return MemberOr(MemberOr(file.Statistics(), "maxValues", Json()), column, std::numeric_limits<int64_t>::max());
}

void MoveFilesWhere(delta::Files& from, delta::Files& to, const std::function<bool(const delta::AddFile&)>& moves) {
  std::ranges::copy_if(from, std::back_inserter(to), moves);
  std::erase_if(from, moves);
}

FieldPtr AsHidden(const FieldPtr& field, const delta::FileLayout& layout) {
  const FieldPtr stored = layout.Stored(field);
  return arrow::field(stored->name(), stored->type());
}

// NULL where a value does not fit, and those rows are noted in `misfits`.
ArrayPtr CastOrNull(const ArrayPtr& values, const arrow::Field& column, RowFaults& misfits) {
  ArrayPtr cast;
  try {
    cast = CastExactly(values, column, {}, [](int64_t /*row*/) { return std::string(); }, &misfits);
  } catch (const Error&) {
    // No value of the one type fits the other.
    for (int64_t row = 0; row < values->length(); ++row) misfits.emplace(row, "");
    return Unwrap(arrow::MakeArrayOfNull(column.type(), values->length()));
  }
  if (misfits.empty()) return cast;
  std::vector<int32_t> rows(values->length());
  std::ranges::iota(rows, 0);
  for (const auto& [row, why] : misfits) rows[row] = -1;
  return TakeRows(*cast, rows);
}

// A value that does not fit is of a column that the table no longer has, such as one of an abandoned load. It becomes
// NULL, or its row goes if it is in an `identifying` column.
BatchPtr Retyped(const arrow::RecordBatch& rows, const SchemaPtr& columns, const Names& identifying) {
  arrow::ArrayVector values;
  values.reserve(columns->num_fields());
  RowFaults lost;
  for (const FieldPtr& column : columns->fields()) {
    RowFaults misfits;
    const ArrayPtr known = rows.GetColumnByName(column->name());
    values.push_back(known ? CastOrNull(known, *column, misfits)
                           : Unwrap(arrow::MakeArrayOfNull(column->type(), rows.num_rows())));
    if (std::ranges::contains(identifying, Lower(column->name()), Lower)) lost.merge(misfits);
  }
  const BatchPtr retyped = arrow::RecordBatch::Make(columns, rows.num_rows(), std::move(values));
  return TakeRows(*retyped, RowsWithout(lost, rows.num_rows()));
}

}  // namespace

BatchPtr AsHidden(const arrow::RecordBatch& rows, const delta::FileLayout& layout) {
  arrow::FieldVector fields;
  arrow::ArrayVector columns;
  for (const auto& [field, column] : std::views::zip(rows.schema()->fields(), rows.columns()))
    columns.push_back(delta::Renamed(*column, fields.emplace_back(AsHidden(field, layout))->type()));
  return arrow::RecordBatch::Make(arrow::schema(std::move(fields)), rows.num_rows(), std::move(columns));
}

bool IsSettledHiddenFile(const delta::Snapshot& hidden, const delta::AddFile& file) {
  return HighestIn(file, kLoadNumberColumn) < hidden.TransactionVersion(kHiddenAppId);
}

std::optional<delta::Files> HiddenFilesBefore(const delta::Log& hidden, const Manifest& load) {
  for (int64_t version = hidden.latest() ? hidden.latest()->version : -1; version >= 0; --version) {
    const std::optional<std::vector<Json>> actions = hidden.ReadCommit(version);
    if (!actions) return std::nullopt;
    // A compaction has no number.
    bool is_earlier = MemberOr(delta::CommitInfoOf(*actions), "timestamp", INT64_MAX) < load.sealed_at_ms;
    for (const Json& action : *actions) {
      if (action.contains("txn")) is_earlier = action.at("txn").at("version").get<int64_t>() < load.number;
    }
    if (is_earlier) return hidden.At(version).LiveFiles();
  }
  return delta::Files();
}

BatchPtr HiddenRowsSince(const arrow::RecordBatch& rows, int64_t since_ms) {
  const arrow::Int64Array sealed(rows.GetColumnByName(kSealedAtColumn)->data());
  std::vector<int32_t> alive;
  for (int32_t row = 0; row < sealed.length(); ++row) {
    if (sealed.Value(row) >= since_ms) alive.push_back(row);
  }
  return TakeRows(rows, alive);
}

HiddenTable::HiddenTable(const delta::DataFiles& table, const std::string& folder, const Manifest& load)
    : layout_(table.layout()),
      load_(load),
      prefix_(folder.substr(table.log().folder().size() + 1) + "/"),
      log_(table.log().store(), folder) {
  log_.Refresh();
  if (!log_.latest()) return;
  delta::CheckWritable(*log_.latest(), log_.store().Locate(folder), delta::Change::kMerge, *Columns());
  kept_ = log_.latest()->LiveFiles();
  MoveFilesWhere(kept_, removed_, [&](const delta::AddFile& file) {
    return HighestIn(file, kLoadNumberColumn) == load.number ||
           HighestIn(file, kSealedAtColumn) < load.hidden_since_ms();
  });
  // Where a later rebuild or overwrite has voided that load's hidden changes, its own must stand in for them.
  const std::optional<int64_t> restored = load.table_id.empty() ? std::nullopt : LoadRestoredTo(table.log());
  if (restored && !load.fold_state.IsVoid(*restored)) {
    undone_after_ = *restored;
    undone_through_ = table.log().latest().value().TransactionVersion(std::string(kAppIdPrefix) + load.table_id);
  }
  const bool changes_types = ChangesTypes();
  delta::Files stale;
  MoveFilesWhere(kept_, stale, [&](const delta::AddFile& file) {
    return changes_types || (undone_after_ < undone_through_ && HighestIn(file, kLoadNumberColumn) > undone_after_);
  });
  CarryOver(stale);
  std::ranges::copy(stale, std::back_inserter(removed_));
}

arrow::FieldVector HiddenTable::KnownColumns() const {
  return log_.latest() ? SchemaFromJson(log_.latest()->SchemaJson())->fields() : arrow::FieldVector();
}

// A column follows the table's to another type.
SchemaPtr HiddenTable::Columns() const {
  arrow::FieldVector fields = KnownColumns();
  const auto follow = [&](const FieldPtr& field, bool is_needed) {
    const FieldPtr stored = AsHidden(field, layout_);
    const auto known = std::ranges::find(fields, FindField(fields, stored->name()));
    if (known != fields.end()) {
      *known = (*known)->WithType(stored->type());
    } else if (is_needed) {
      fields.push_back(stored);
    }
  };
  for (const FieldPtr& field : layout_.schema()->fields()) follow(field, /*is_needed=*/false);
  for (const FieldPtr& field : HiddenFields(load_)) follow(field, /*is_needed=*/true);
  return arrow::schema(std::move(fields));
}

bool HiddenTable::ChangesTypes() const {
  const arrow::FieldVector known = KnownColumns();
  const SchemaPtr columns = Columns();
  const auto type_of = [](const FieldPtr& field) { return TypeName(*field->type()); };
  return std::ranges::mismatch(known, columns->fields(), {}, type_of, type_of).in1 != known.end();
}

// Copies the rows of earlier loads that are neither expired nor undone to new files, in the table's present types.
void HiddenTable::CarryOver(const delta::Files& files) {
  if (files.empty()) return;
  Stager& copies = *carriers_.emplace_back(NewFiles());
  const SchemaPtr columns = Columns();
  Names identifying = layout_.StoredNames(load_.rule.key);
  std::ranges::copy(layout_.StoredNames(load_.rule.order_by), std::back_inserter(identifying));
  const delta::DataFiles data(log_, log_.latest().value().metadata);
  for (const delta::AddFile& file : files) {
    data.Read(file, data.schema(), [&](const BatchPtr& rows, int64_t /*first_row*/) {
      const arrow::Int64Array loads(rows->GetColumnByName(kLoadNumberColumn)->data());
      std::vector<int32_t> standing;
      for (int32_t row = 0; row < loads.length(); ++row) {
        if (loads.Value(row) <= undone_after_ || loads.Value(row) > undone_through_) standing.push_back(row);
      }
      const BatchPtr alive = HiddenRowsSince(*TakeRows(*rows, standing), load_.hidden_since_ms());
      if (alive->num_rows() == 0) return;
      const BatchPtr retyped = Retyped(*alive, columns, identifying);
      if (retyped->num_rows() > 0) copies.Write(retyped);
    });
  }
  for (const StagedFile& file : copies.Finish()) carried_.push_back(delta::AddFile::For(file));
}

delta::Files HiddenTable::files() const {
  delta::Files files;
  const delta::Files none;
  for (const delta::Files* some : {earlier_ ? &*earlier_ : &kept_, earlier_ ? &none : &carried_, &added_}) {
    for (const delta::AddFile& file : *some) {
      Json action = file.action();
      action["path"] = PercentEncode(prefix_ + file.path(), "/");
      files.emplace_back(std::move(action), delta::AddFile::Form::kMapped);
    }
  }
  return files;
}

std::unique_ptr<Stager> HiddenTable::NewFiles() const {
  return NewDataFiles(log_, {.key = layout_.StoredNames(load_.rule.key)});
}

void HiddenTable::Add(std::unique_ptr<Stager> written) {
  for (const StagedFile& file : written->Finish()) added_.push_back(delta::AddFile::For(file));
  written_.push_back(std::move(written));
}

void HiddenTable::BringBack(delta::Files earlier) {
  std::erase_if(earlier, [&](const delta::AddFile& file) { return log_.latest().value().files.contains(file.key()); });
  CarryOver(earlier);
}

void HiddenTable::DropAdded() {
  added_.clear();
  written_.clear();
}

void HiddenTable::JoinSmallFiles() {
  const auto is_small = [](const delta::AddFile& file) { return file.bytes() < kSmallFileBytes; };
  if (std::cmp_less_equal(std::ranges::count_if(kept_, is_small), kMaxSmallFiles)) return;
  delta::Files small;
  MoveFilesWhere(kept_, small, is_small);
  CarryOver(small);
  std::ranges::copy(small, std::back_inserter(removed_));
}

bool HiddenTable::Commit() {
  const std::optional<delta::Snapshot>& before = log_.latest();
  if (before && before->TransactionVersion(kHiddenAppId) > load_.number) return false;
  if (added_.empty() && carried_.empty() && removed_.empty()) return true;
  const SchemaPtr columns = Columns();
  const arrow::FieldVector known = KnownColumns();
  JoinSmallFiles();
  delta::Transaction transaction{.operation = "WRITE",
                                 .read_table = true,
                                 .app_versions = {{kHiddenAppId, load_.number}},
                                 .removed = removed_,
                                 .added = added_};
  std::ranges::copy(carried_, std::back_inserter(transaction.added));
  if (!before) {
    transaction.protocol = delta::ProtocolFor(*columns);
    transaction.metadata = delta::NewMetadata(*columns, Json::object());
  } else if (ChangesTypes() || columns->fields().size() > known.size()) {
    if (HasTimestampNtz(*arrow::struct_(columns->fields())))
      transaction.protocol = delta::WithTimestampNtz(before->protocol);
    transaction.metadata = before->metadata;
    transaction.metadata["schemaString"] = Dump(SchemaToJson(*columns));
  }
  const auto keep = [&](bool kept) {
    for (const std::unique_ptr<Stager>& files : written_) files->SetKept(kept);
    for (const std::unique_ptr<Stager>& files : carriers_) files->SetKept(kept);
  };
  keep(true);
  const std::optional<int64_t> version = delta::Commit(log_, before ? before->version : -1, transaction);
  keep(version.has_value());
  if (version && before) delta::CheckpointIfDue(log_, *version);
  return version.has_value();
}

}  // namespace lakeload
