#include "destination/lake/hidden_table.h"

#include "columnar/arrays.h"
#include "delta/checkpoint.h"
#include "delta/commit.h"
#include "delta/features.h"
#include "delta/metadata.h"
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
}

arrow::FieldVector HiddenTable::KnownColumns() const {
  return log_.latest() ? SchemaFromJson(log_.latest()->SchemaJson())->fields() : arrow::FieldVector();
}

// A column follows the table's to a wider type.
SchemaPtr HiddenTable::Columns() const {
  arrow::FieldVector fields = KnownColumns();
  for (const FieldPtr& field : HiddenFields(load_)) {
    const FieldPtr stored = AsHidden(field, layout_);
    const auto known = std::ranges::find(fields, FindField(fields, stored->name()));
    if (known == fields.end()) {
      fields.push_back(stored);
    } else {
      *known = (*known)->WithType(stored->type());
    }
  }
  return arrow::schema(std::move(fields));
}

delta::Files HiddenTable::files() const {
  delta::Files files;
  for (const delta::Files* some : {earlier_ ? &*earlier_ : &kept_, &added_}) {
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

void HiddenTable::DropAdded() {
  added_.clear();
  written_.clear();
}

// Joins the small ones once they are too many, or all of them.
void HiddenTable::JoinEarlierFiles(bool joins_all) {
  const auto is_small = [&](const delta::AddFile& file) { return joins_all || file.bytes() < kSmallFileBytes; };
  if (!joins_all && std::cmp_less_equal(std::ranges::count_if(kept_, is_small), kMaxSmallFiles)) return;
  delta::Files small;
  MoveFilesWhere(kept_, small, is_small);
  std::unique_ptr<Stager> joined = NewFiles();
  const SchemaPtr columns = Columns();
  const delta::DataFiles data(log_, log_.latest().value().metadata);
  for (const delta::AddFile& file : small) {
    delta::RowReader reader = data.Open(file);
    reader.Select(columns);
    while (const BatchPtr batch = reader.Next()) joined->Write(HiddenRowsSince(*batch, load_.hidden_since_ms()));
    removed_.push_back(file);
  }
  Add(std::move(joined));
}

bool HiddenTable::Commit() {
  const std::optional<delta::Snapshot>& before = log_.latest();
  if (before && before->TransactionVersion(kHiddenAppId) > load_.number) return false;
  if (added_.empty() && removed_.empty()) return true;
  const SchemaPtr columns = Columns();
  const arrow::FieldVector known = KnownColumns();
  const auto type_of = [](const FieldPtr& field) { return TypeName(*field->type()); };
  const bool changes_types = std::ranges::mismatch(known, columns->fields(), {}, type_of, type_of).in1 != known.end();
  JoinEarlierFiles(/*joins_all=*/changes_types);
  delta::Transaction transaction{.operation = "WRITE",
                                 .read_table = true,
                                 .app_versions = {{kHiddenAppId, load_.number}},
                                 .removed = removed_,
                                 .added = added_};
  if (!before) {
    transaction.protocol = delta::ProtocolFor(*columns);
    transaction.metadata = delta::NewMetadata(*columns, Json::object());
  } else if (changes_types || columns->fields().size() > known.size()) {
    if (HasTimestampNtz(*arrow::struct_(columns->fields())))
      transaction.protocol = delta::WithTimestampNtz(before->protocol);
    transaction.metadata = before->metadata;
    transaction.metadata["schemaString"] = Dump(SchemaToJson(*columns));
  }
  const auto keep = [&](bool kept) {
    for (const std::unique_ptr<Stager>& files : written_) files->SetKept(kept);
  };
  keep(true);
  const std::optional<int64_t> version = delta::Commit(log_, before ? before->version : -1, transaction);
  keep(version.has_value());
  if (version && before) delta::CheckpointIfDue(log_, *version);
  return version.has_value();
}

}  // namespace lakeload
