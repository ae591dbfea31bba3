#include "destination/lake/fold_group.h"

#include "base/error.h"
#include "columnar/arrays.h"
#include "columnar/row_encoding.h"

namespace lakeload {
namespace {

// Where arrival is the order, stored rows come first and have no position.
std::string ArrivalPosition(int64_t ref) {
  const uint64_t big_endian = std::byteswap(static_cast<uint64_t>(ref));
  return std::string(BytesOf(big_endian));
}

int64_t RefOfRowNumber(const Manifest& load, int64_t number) {
  int64_t file = 0;
  for (; file < std::ssize(load.files) && number >= load.files[file].rows; ++file) number -= load.files[file].rows;
  return (file << 32) + number;
}

}  // namespace

SchemaPtr GroupSchema(const arrow::Schema& table) {
  arrow::FieldVector fields;
  for (const FieldPtr& field : table.fields()) fields.push_back(field->WithNullable(true));
  fields.insert(fields.end(),
                {arrow::field(kLoadNumberColumn, arrow::int64()), arrow::field(kOpColumn, arrow::int8()),
                 arrow::field(kUnchangedColumn, arrow::utf8()), arrow::field(kSealedAtColumn, arrow::int64()),
                 arrow::field(kPlaceColumn, arrow::int8()), arrow::field(kRefColumn, arrow::int64())});
  return arrow::schema(std::move(fields));
}

FoldGroup::FoldGroup(const Manifest& load, BatchPtr batch)
    : load_(load),
      rule_(*load.rule.fold),
      batch_(std::move(batch)),
      order_(ColumnsOf(*batch_, load.rule.order_by)),
      places_(batch_->GetColumnByName(kPlaceColumn)->data()->GetValues<Place>(1)),
      refs_(batch_->GetColumnByName(kRefColumn)->data()->GetValues<int64_t>(1)),
      load_numbers_(batch_->GetColumnByName(kLoadNumberColumn)->data()),
      sealed_times_(batch_->GetColumnByName(kSealedAtColumn)->data()),
      ops_(batch_->GetColumnByName(kOpColumn)->data()),
      unchanged_(batch_->GetColumnByName(kUnchangedColumn)->data()) {
  for (const FieldPtr& field : ValueFields(load)) {
    const std::string& name = field->name();
    const bool identifies = load.rule.Identifies(name);
    Value& value = values_.emplace_back(name, UnchangedTag(name), batch_->GetColumnByName(name), identifies,
                                        identifies || name != load.rule.load_id_column, load.rule.Tracks(name));
    for (const StagedFile& file : load.files) value.in_staged_file.push_back(std::ranges::contains(file.columns, name));
  }
  shown_.cells.resize(values_.size());
  hidden_.cells.resize(values_.size());
  if (!rule_.meta.flag().empty()) flags_.emplace(batch_->GetColumnByName(rule_.meta.flag())->data());
  for (const Truncation& truncation : load.fold_state.truncations) {
    std::string position = order_.empty() ? ArrivalPosition(RefOfRowNumber(load, truncation.rows_before))
                                          : EncodedPosition(truncation, load.rule, *batch_->schema());
    truncations_.push_back({.place = Place::kTruncation, .position = std::move(position), .deletes = true});
  }
  GatherTimes();
}

void FoldGroup::GatherTimes() {
  const FieldPtr field = batch_->schema()->GetFieldByName(rule_.meta.time());
  if (!field) return;
  arrow::ArrayVector times = {batch_->GetColumnByName(field->name())};
  if (rule_.is_history()) times.push_back(Unwrap(batch_->GetColumnByName(rule_.meta.valid_to)->View(field->type())));
  auto next = static_cast<int32_t>(std::ssize(times) * batch_->num_rows());
  const auto add = [&](const std::string& text) {
    if (text.empty()) return -1;
    times.push_back(ValueOfText(text, *field));
    return next++;
  };
  for (auto [event, truncation] : std::views::zip(truncations_, load_.fold_state.truncations))
    event.time = add(truncation.time);
  purge_time_ = add(load_.fold_state.purge_time);
  delete_time_ = add(rule_.delete_time);
  if (const ArrayPtr order = batch_->GetColumnByName(rule_.delete_time_column)) {
    first_order_time_ = next;
    times.push_back(order);
  }
  times_ = Unwrap(arrow::Concatenate(times));
}

RowRef FoldGroup::RefOf(int32_t row) const {
  return {static_cast<uint32_t>(refs_[row] >> 32), static_cast<uint32_t>(refs_[row])};
}

Op FoldGroup::OpOf(int32_t row) const { return ops_.IsValid(row) ? static_cast<Op>(ops_.Value(row)) : Op::kUpsert; }

std::string FoldGroup::PositionOf(int32_t row, Place place) const {
  if (order_.empty()) return place == Place::kStaged ? ArrivalPosition(refs_[row]) : "";
  std::string position = EncodedRow(order_, row);
  if (!rule_.is_history() || place == Place::kStaged) return position;
  // A version that another writer made is placed by its start, unless its order columns are later.
  if (!rule_.meta.position.empty())
    return order_[0]->IsValid(row) ? position : position + EncodedRow({&times_, 1}, row);
  const std::string first = EncodedRow({order_.data(), 1}, row);
  return std::max(first, EncodedRow({&times_, 1}, row)) + position.substr(first.size());
}

std::string FoldGroup::PositionAt(int32_t time, const Event& neighbour) const {
  const std::string encoded = EncodedRow({&times_, 1}, time);
  if (rule_.meta.position.empty()) return encoded + std::string(order_.size() - 1, '\0');
  return order_[0]->IsValid(neighbour.row) ? neighbour.position : '\0' + encoded;
}

FoldGroup::Event FoldGroup::EventAt(int32_t row) const {
  const Place place = places_[row];
  const bool has_time = times_ && times_->IsValid(row);
  const bool is_marked = rule_.is_soft() && (flags_ && flags_->IsValid(row) ? flags_->Value(row) : has_time);
  Event event{place, PositionOf(row, place), row, has_time ? row : -1,
              place == Place::kStored ? is_marked : OpOf(row) != Op::kUpsert};
  if (place == Place::kStaged && event.deletes)
    event.time = first_order_time_ >= 0 ? first_order_time_ + row : has_time ? row : delete_time_;
  return event;
}

int32_t FoldGroup::EndOf(const Event& version) const {
  const auto end = static_cast<int32_t>(batch_->num_rows() + version.row);
  const bool is_current = flags_ && flags_->IsValid(version.row) && flags_->Value(version.row);
  return times_->IsValid(end) && !is_current ? end : -1;
}

std::strong_ordering FoldGroup::CompareTimes(int32_t a, int32_t b) const {
  if (a == b || a < 0 || b < 0) return a <=> b;
  return EncodedRow({&times_, 1}, a) <=> EncodedRow({&times_, 1}, b);
}

void FoldGroup::ForEachKey(const std::function<void(Events&)>& fold) {
  const arrow::ArrayVector key = ColumnsOf(*batch_, load_.rule.key);
  std::vector<std::pair<std::string, int32_t>> rows;
  rows.reserve(batch_->num_rows());
  for (int32_t row = 0; row < batch_->num_rows(); ++row) rows.emplace_back(EncodedRow(key, row), row);
  std::ranges::sort(rows);
  Events events;
  for (const auto same : rows | std::views::chunk_by([](const auto& a, const auto& b) { return a.first == b.first; })) {
    events.clear();
    for (const int32_t row : same | std::views::values) events.push_back(EventAt(row));
    fold(events);
  }
}

void FoldGroup::Arrange(Events& events) {
  std::ranges::sort(events, [&](const Event& a, const Event& b) {
    if (const auto order = std::tie(a.position, a.place) <=> std::tie(b.position, b.place); order != 0)
      return order < 0;
    if (a.place == Place::kStored && rule_.is_history()) {
      if (const auto order = CompareTimes(a.time, b.time); order != 0) return order < 0;
      if (a.row >= 0 && b.row >= 0 && (EndOf(a) < 0) != (EndOf(b) < 0)) return EndOf(b) < 0;
    }
    if (a.row < 0 || b.row < 0) return a.row > b.row;
    const auto arrival = [&](int32_t row) {
      const bool is_hidden = load_numbers_.IsValid(row);
      return std::tuple(is_hidden ? load_numbers_.Value(row) : 0, is_hidden ? sealed_times_.Value(row) : 0, refs_[row]);
    };
    return arrival(a.row) < arrival(b.row);
  });
  cells_.assign(events.size() * values_.size(), -1);
  for (size_t index = 0; index < events.size(); ++index) {
    events[index].cells = std::span(cells_).subspan(index * values_.size(), values_.size());
    if (events[index].row >= 0) Inherit(events[index], index > 0 ? &events[index - 1] : nullptr);
  }
}

void FoldGroup::Inherit(Event& event, const Event* previous) {
  const int32_t row = event.row;
  const bool is_staged = event.place == Place::kStaged;
  const bool keeps_all = event.place != Place::kStored && OpOf(row) == Op::kDelete;
  const std::string_view unchanged = unchanged_.IsValid(row) ? unchanged_.GetView(row) : "";
  const bool has_previous = previous != nullptr && (!previous->deletes || rule_.is_soft());
  for (size_t index = 0; index < values_.size(); ++index) {
    const Value& value = values_[index];
    event.cells[index] = row;
    if (value.identifies || (!value.is_compared && event.place != Place::kHidden)) continue;
    const bool is_marked = !event.deletes && unchanged.contains(value.tag);
    if (event.deletes && !rule_.is_soft()) {
      event.cells[index] = -1;
    } else if (keeps_all || unchanged.contains(value.tag) || (is_staged && !value.in_staged_file[RefOf(row).file])) {
      if (has_previous) event.cells[index] = previous->cells[index];
      if (!has_previous && is_marked && !std::ranges::contains(result_.orphans, value.name))
        result_.orphans.push_back(value.name);
    }
  }
}

bool FoldGroup::HasImage(const Event& event) const {
  return event.place == Place::kStored || OpOf(event.row) != Op::kDelete;
}

bool FoldGroup::Agree(const Event& a, const Event& b, bool Value::* which) const {
  std::string of_a;
  std::string of_b;
  for (size_t index = 0; index < values_.size(); ++index) {
    if (!(values_[index].*which) || a.cells[index] == b.cells[index]) continue;
    for (const auto& [cell, bytes] : {std::pair(a.cells[index], &of_a), std::pair(b.cells[index], &of_b)})
      cell < 0 ? bytes->push_back('\0') : EncodeValue(*values_[index].column, cell, *bytes);
    if (of_a != of_b) return false;
    of_a.clear();
    of_b.clear();
  }
  return true;
}

bool FoldGroup::AreAlike(const Event& a, const Event& b) const {
  return a.deletes == b.deletes && Agree(a, b, &Value::is_compared);
}

bool FoldGroup::TrackAlike(const Event& a, const Event& b) const { return Agree(a, b, &Value::is_tracked); }

void FoldGroup::Output::Add(const Event& event, int32_t own_row, bool flag, int32_t time, int32_t end) {
  for (size_t index = 0; index < cells.size(); ++index) cells[index].push_back(event.cells[index]);
  own_rows.push_back(own_row);
  flags.push_back(flag);
  times.push_back(time);
  ends.push_back(end);
}

void FoldGroup::Show(const Event& event, const Event* stored, bool flag, int32_t time, int32_t end) {
  shown_.Add(event, stored != nullptr ? stored->row : -1, flag, time, end);
}

void FoldGroup::Hide(const Event& event) { hidden_.Add(event, -1, event.deletes, event.time, -1); }

void FoldGroup::Remove(const Event& stored) { result_.leaving.push_back(RefOf(stored.row)); }

BatchPtr FoldGroup::Build(const Output& output, const arrow::FieldVector& fields) const {
  const auto count = std::ssize(output.flags);
  const auto column = [&](const arrow::Field& field) -> ArrayPtr {
    const std::string& name = field.name();
    if (name == kLoadNumberColumn) return Repeated(arrow::Int64Scalar(load_.number), count);
    if (name == kSealedAtColumn) return Repeated(arrow::Int64Scalar(load_.sealed_at_ms), count);
    if (name == kOpColumn)
      return NumbersOf<arrow::Int8Array>(std::vector<int8_t>(output.flags.begin(), output.flags.end()));
    if (name == rule_.meta.flag()) return BooleansOf(output.flags);
    if (name == rule_.meta.time()) return TakeRows(*times_, output.times);
    if (name == rule_.meta.valid_to) return Unwrap(TakeRows(*times_, output.ends)->View(field.type()));
    const auto value = std::ranges::find(values_, name, &Value::name);
    return TakeRows(*batch_->GetColumnByName(name),
                    value != values_.end() ? output.cells[value - values_.begin()] : output.own_rows);
  };
  arrow::ArrayVector columns;
  for (const FieldPtr& field : fields) columns.push_back(column(*field));
  return arrow::RecordBatch::Make(arrow::schema(fields), count, std::move(columns));
}

FoldResult FoldGroup::Finish() {
  const arrow::FieldVector& all = batch_->schema()->fields();
  result_.rows = Build(shown_, {all.begin(), all.begin() + batch_->schema()->GetFieldIndex(kLoadNumberColumn)});
  result_.hidden = Build(hidden_, HiddenFields(load_));
  return std::move(result_);
}

}  // namespace lakeload
