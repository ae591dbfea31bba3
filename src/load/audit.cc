#include "load/audit.h"

#include <re2/re2.h>

#include "base/secrets.h"
#include "columnar/column_builder.h"
#include "load/activity.h"

namespace lakeload {
namespace {

// A tap's state can run to megabytes. The ledger has all of it.
constexpr size_t kLongestAuditText = 65'536;

// Whether it has masked anything.
bool MaskCredentials(Json& value) {
  static const std::string names = "(?i)(?:token|secret|passw|credential|authorization|(?:api|access|private)[_-]?key)";
  static const re2::RE2 name(names);
  static const re2::RE2 within_text(names + R"(\w*"?\s*[:=])");
  bool has_masked = false;
  for (const auto& [key, member] : value.items()) {
    const bool is_secret = (value.is_object() && re2::RE2::PartialMatch(key, name)) ||
                           (member.is_string() && re2::RE2::PartialMatch(member.get<std::string>(), within_text));
    if (is_secret) member = "***";
    has_masked |= is_secret || (member.is_structured() && MaskCredentials(member));
  }
  return has_masked;
}

// A tap may keep a credential in its state, and more people read the audit than the ledger. A state that has none
// keeps its own text, and so every digit.
std::string WithoutCredentials(const std::string& state) {
  Json value = Json::parse(state, nullptr, /*allow_exceptions=*/false);
  return value.is_structured() && MaskCredentials(value) ? Dump(value) : state;
}

// Makes a batch a column at a time.
class AuditColumns {
 public:
  explicit AuditColumns(const std::vector<AuditRow>& rows) : rows_(rows) {}

  void AddText(const char* name, const auto& text_of) {
    ColumnBuilder column(arrow::utf8());
    for (const AuditRow& row : rows_) {
      // A file's name, and so a message, need not be UTF-8.
      const std::string text = WithValidUtf8(Redact(std::invoke(text_of, row)));
      text.empty() ? column.AppendNull() : column.AppendString(FirstCodePoints(text, kLongestAuditText));
    }
    Add(name, column);
  }

  template <typename Value = int64_t>
  void AddNumber(const char* name, const auto& value_of, const TypePtr& type = arrow::int64()) {
    ColumnBuilder column(type);
    for (const AuditRow& row : rows_) {
      const std::optional<Value> value = std::invoke(value_of, row);
      value ? column.AppendStored(*value) : column.AppendNull();
    }
    Add(name, column);
  }

  void AddTime(const char* name, int64_t AuditRow::* millis) {
    AddNumber(
        name, [&](const AuditRow& row) { return row.*millis > 0 ? std::optional(row.*millis * 1000) : std::nullopt; },
        TimestampType());
  }

  BatchPtr Finish() { return arrow::RecordBatch::Make(arrow::schema(fields_), std::ssize(rows_), columns_); }

 private:
  void Add(const char* name, ColumnBuilder& column) {
    fields_.push_back(arrow::field(name, columns_.emplace_back(column.Finish())->type()));
  }

  const std::vector<AuditRow>& rows_;
  arrow::FieldVector fields_;
  arrow::ArrayVector columns_;
};

}  // namespace

AuditRow AuditRowOf(const TableName& table, const Manifest& load, const Outcome& outcome) {
  AuditRow row{.schema = load.context.audit_schema,
               .id = load.attempt,
               .started_at_ms = load.context.started_at_ms,
               .finished_at_ms = outcome.finished_at_ms,
               .pipeline = load.context.pipeline,
               .load_id = load.load_id,
               .table = table.ToString(),
               .status = outcome.abandoned ? "abandoned" : "loaded",
               .mode = ModeName(load.rule.mode),
               .version = outcome.version,
               .note = load.context.note,
               .table_id = load.table_id,
               .number = load.number};
  if (outcome.abandoned) return row;
  row.counts = CountsOfLoad(load, outcome);
  for (const StagedFile& file : load.files) row.bytes += file.bytes;
  row.checkpoint = load.checkpoint;
  row.added_columns = load.context.added_columns;
  if (row.note.empty() && load.replaces != 0) row.note = "in place of the earlier load with this id";
  return row;
}

Records AuditRecords(const std::vector<AuditRow>& rows) {
  using Row = const AuditRow&;
  AuditColumns columns(rows);
  columns.AddText("audit_id", &AuditRow::id);
  columns.AddTime("started_at", &AuditRow::started_at_ms);
  columns.AddTime("finished_at", &AuditRow::finished_at_ms);
  columns.AddText("pipeline", &AuditRow::pipeline);
  columns.AddText("table_name", &AuditRow::table);
  columns.AddText("load_id", &AuditRow::load_id);
  columns.AddText("status", &AuditRow::status);
  columns.AddText("mode", &AuditRow::mode);
  for (const auto& [name, count] :
       {std::pair("rows_read", &Counts::read), std::pair("rows_inserted", &Counts::inserted),
        std::pair("rows_updated", &Counts::updated), std::pair("rows_deleted", &Counts::deleted),
        std::pair("rows_skipped", &Counts::skipped), std::pair("rows_rejected", &Counts::rejected)}) {
    columns.AddNumber(name, [count](Row row) { return row.counts.*count; });
  }
  columns.AddNumber("rows_purged", [](Row row) {
    return row.counts.purged_is_known ? std::optional(row.counts.purged) : std::nullopt;
  });
  columns.AddNumber("bytes", &AuditRow::bytes);
  columns.AddNumber("table_version", &AuditRow::version);
  columns.AddText("checkpoint_source", [](Row row) { return row.checkpoint.value_or(Checkpoint()).source; });
  columns.AddText("checkpoint",
                  [](Row row) { return WithoutCredentials(row.checkpoint.value_or(Checkpoint()).value); });
  columns.AddText("schema_changes",
                  [](Row row) { return row.added_columns.empty() ? "" : "added " + Join(row.added_columns); });
  columns.AddNumber("statements",
                    [](Row row) { return row.cost.transform([](Cost cost) { return cost.statements; }); });
  columns.AddNumber<double>(
      "warehouse_seconds", [](Row row) { return row.cost.transform([](Cost cost) { return cost.seconds; }); },
      arrow::float64());
  columns.AddText("alerts", [](Row row) {
    return Join(row.alerts | std::views::transform(&Alert::message) | std::ranges::to<Names>(), "; ");
  });
  columns.AddText("error", &AuditRow::error);
  columns.AddText("note", &AuditRow::note);

  Records records{.table = AuditTableIn(rows.front().schema), .rows = columns.Finish()};
  for (Row row : rows) records.marks.emplace_back(row.table_id, row.number);
  return records;
}

}  // namespace lakeload
