#include "load/fold_staging.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/time_text.h"
#include "columnar/arrays.h"
#include "columnar/row_encoding.h"
#include "columnar/value_text.h"

namespace lakeload {
namespace {

std::optional<int64_t> MicrosAt(const ArrayPtr& times, int64_t row) {
  if (!times || times->IsNull(row)) return std::nullopt;
  if (times->type_id() == arrow::Type::TIMESTAMP) return times->data()->GetValues<int64_t>(1)[row];
  if (times->type_id() == arrow::Type::DATE32) return times->data()->GetValues<int32_t>(1)[row] * kMicrosPerDay;
  return std::nullopt;
}

// Times with no zone are taken to be in UTC.
ArrayPtr TimesAs(const TypePtr& type, int64_t rows, const auto& micros_at) {
  const bool as_days = type->id() == arrow::Type::DATE32;
  arrow::Int64Builder micros;
  arrow::Int32Builder days;
  for (int64_t row = 0; row < rows; ++row) {
    const std::optional<int64_t> time = micros_at(row);
    const auto day_of = [](int64_t at) {
      return static_cast<int32_t>(at / kMicrosPerDay - (at % kMicrosPerDay < 0 ? 1 : 0));
    };
    Check(as_days ? days.AppendOrNull(time.transform(day_of)) : micros.AppendOrNull(time));
  }
  return Unwrap(Unwrap(as_days ? days.Finish() : micros.Finish())->View(type));
}

std::vector<int32_t> RowsWhere(int64_t rows, const auto& is_kept, bool leaves_gaps) {
  std::vector<int32_t> kept;
  for (int32_t row = 0; row < rows; ++row) {
    if (is_kept(row) || leaves_gaps) kept.push_back(is_kept(row) ? row : -1);
  }
  return kept;
}

ArrayPtr UnchangedTags(const ChangeMarks& marks, int64_t rows) {
  arrow::StringBuilder tags;
  for (int64_t row = 0; row < rows; ++row) {
    std::string text;
    for (const auto& [column, is_marked] : marks.unchanged) {
      if (is_marked[row]) text += UnchangedTag(column);
    }
    Check(text.empty() ? tags.AppendNull() : tags.Append(text));
  }
  return Unwrap(tags.Finish());
}

}  // namespace

// Each row is read a microsecond after the one before, so a load can run ahead of the clock by its size.
FoldStaging::FoldStaging(const TablePlan& plan, const Manifest* latest)
    : plan_(plan), last_read_micros_(latest != nullptr ? latest->sealed_at_ms * 1000 + latest->rows : 0) {}

FieldPtr FoldStaging::TimeField() const { return FindField(plan_.supplied(), plan_.rule().fold->meta.time()); }

// Null if the table has no column for them.
ArrayPtr FoldStaging::TimesOf(const ChangeBatch& changes, const ChangeMarks& marks) {
  const FieldPtr field = TimeField();
  if (!field) return nullptr;
  const bool is_history = plan_.rule().fold->is_history();
  const Names& order_by = plan_.memory().order_by;
  ArrayPtr order = order_by.empty() ? nullptr : changes.rows->GetColumnByName(order_by[0]);
  if (is_history && order) return order;
  const ArrayPtr own = changes.rows->GetColumnByName(field->name());
  last_read_micros_ = std::max(last_read_micros_, NowMillis() * 1000);
  return TimesAs(field->type(), changes.rows->num_rows(), [&](int64_t row) -> std::optional<int64_t> {
    if (!is_history && marks.op(row) == Op::kUpsert) return std::nullopt;
    for (const ArrayPtr& times : {own, order, changes.commit_times}) {
      if (const std::optional<int64_t> micros = MicrosAt(times, row)) return micros;
    }
    return ++last_read_micros_;
  });
}

void FoldStaging::NoteLatest(const arrow::Array& times) {
  std::string encoded;
  for (int64_t row = 0; row < times.length(); ++row) {
    encoded.clear();
    EncodeValue(times, row, encoded);
    if (encoded <= latest_order_) continue;
    latest_order_ = encoded;
    latest_time_ = ValueText(times, row);
  }
}

BatchPtr FoldStaging::Shape(const ChangeBatch& changes, const ChangeMarks& marks, int64_t rows_before) {
  const WriteRule& rule = plan_.rule();
  const MetaColumns& meta = rule.fold->meta;
  const int64_t count = changes.rows->num_rows();
  arrow::FieldVector fields;
  arrow::ArrayVector columns;
  const auto add = [&](const std::string& name, const ArrayPtr& values) {
    fields.push_back(arrow::field(name, values->type()));
    columns.push_back(values);
  };
  const std::string op_column = plan_.OpColumn();
  for (int index = 0; index < changes.rows->num_columns(); ++index) {
    const std::string& name = changes.rows->column_name(index);
    if (name == op_column || meta.IsDerived(name)) continue;
    const ArrayPtr values = changes.rows->column(index);
    const auto marked = marks.unchanged.find(name);
    const auto has_value = [&](int32_t row) { return !marked->second[row]; };
    add(name, marked == marks.unchanged.end() ? values
                                              : TakeRows(*values, RowsWhere(count, has_value, /*leaves_gaps=*/true)));
  }
  if (!meta.position.empty()) add(meta.position, changes.positions);
  if (!meta.deleted.empty()) {
    std::vector<bool> deleted(count);
    for (int64_t row = 0; row < count; ++row) deleted[row] = marks.op(row) != Op::kUpsert;
    add(meta.deleted, BooleansOf(deleted));
  }
  const ArrayPtr times = TimesOf(changes, marks);
  if (times) add(meta.time(), times);
  if (!meta.valid_to.empty())
    add(meta.valid_to, Unwrap(arrow::MakeArrayOfNull(FindField(plan_.supplied(), meta.valid_to)->type(), count)));
  if (!meta.current.empty()) add(meta.current, Repeated(arrow::BooleanScalar(true), count));
  if (rule.purges_absent_keys && rule.fold->is_history() && !plan_.memory().order_by.empty()) NoteLatest(*times);

  // Once there they stay, as each change of columns starts a file.
  has_ops_ |= !marks.ops.empty();
  has_unchanged_ |= !marks.unchanged.empty();
  if (has_ops_)
    add(kOpColumn, NumbersOf<arrow::Int8Array>(marks.ops.empty() ? std::vector(count, Op::kUpsert) : marks.ops));
  if (has_unchanged_) add(kUnchangedColumn, UnchangedTags(marks, count));

  BatchPtr rows = arrow::RecordBatch::Make(arrow::schema(std::move(fields)), count, std::move(columns));
  if (!std::ranges::contains(marks.ops, Op::kTruncate)) return rows;
  for (int64_t row = 0; row < count; ++row) {
    if (marks.ops[row] != Op::kTruncate) {
      ++rows_before;
      continue;
    }
    Truncation& truncation = truncations_.emplace_back(Names(), rows_before, times ? ValueText(*times, row) : "");
    for (const ArrayPtr& column : ColumnsOf(*rows, rule.order_by))
      truncation.position.push_back(ValueText(*column, row));
  }
  return TakeRows(
      *rows, RowsWhere(count, [&](int32_t row) { return marks.ops[row] != Op::kTruncate; }, /*leaves_gaps=*/false));
}

void FoldStaging::Truncate(const TruncateEvent& event, int64_t rows_before) {
  if (!plan_.memory().order_by.empty()) {
    Fail(ErrorKind::kBadInput,
         "{}: this truncation has no value for --order-by, so it cannot be placed. Order {} by the source's positions, "
         "or have the source skip truncations",
         event.where, plan_.name().ToString());
  }
  const FieldPtr field = TimeField();
  last_read_micros_ = std::max(last_read_micros_ + 1, NowMillis() * 1000);
  const auto micros = [&](int64_t /*row*/) { return event.commit_micros.value_or(last_read_micros_); };
  const ArrayPtr time = TimesAs(field ? field->type() : TimestampType(), 1, micros);
  truncations_.push_back({plan_.rule().order_by.empty() ? Names() : Names{event.position}, rows_before,
                          plan_.rule().fold->meta.time().empty() ? "" : ValueText(*time, 0)});
}

void FoldStaging::Describe(Manifest& load) const {
  FoldState& state = load.fold_state;
  if (const FieldPtr field = TimeField(); field && load.rule.purges_absent_keys) {
    const bool follows_order = load.rule.fold->is_history() && !load.memory.order_by.empty();
    const auto now = [&](int64_t /*row*/) { return std::max(last_read_micros_ + 1, NowMillis() * 1000); };
    state.purge_time = follows_order ? latest_time_ : ValueText(*TimesAs(field->type(), 1, now), 0);
  }
  BringTruncations(load, truncations_);
}

void FoldStaging::StartNextLoad() {
  truncations_.clear();
  has_ops_ = has_unchanged_ = false;
}

void BringTruncations(Manifest& load, std::vector<Truncation> brought) {
  FoldState& state = load.fold_state;
  if (brought.empty()) return;
  const auto rank = [&](const Truncation& truncation) {
    return std::pair(EncodedPosition(truncation, load.rule, *load.columns),
                     truncation.position.empty() ? truncation.rows_before : 0);
  };
  std::map<std::pair<std::string, int64_t>, Truncation> ranked;
  for (const Truncation& truncation : state.truncations) ranked.emplace(rank(truncation), truncation);
  for (const Truncation& truncation : brought) {
    const auto [at, is_new] = ranked.emplace(rank(truncation), truncation);
    state.truncates |= is_new && (load.rule.fold->is_history() || std::next(at) == ranked.end());
  }
  state.truncations = ranked | std::views::values | std::ranges::to<std::vector>();
  if (!load.rule.fold->is_history()) state.truncations = {state.truncations.back()};
  state.brought = std::move(brought);
}

}  // namespace lakeload
