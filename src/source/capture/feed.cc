#include "source/capture/feed.h"

#include "columnar/arrays.h"
#include "columnar/bad_rows.h"
#include "columnar/cast.h"
#include "source/capture/bad_values.h"
#include "source/capture/row_key.h"
#include "transform/mapped_source.h"

namespace lakeload::capture {
namespace {

constexpr size_t kHexDigits = 16;

void WriteHex(uint64_t number, char* out) {
  for (size_t digit = kHexDigits; digit-- > 0; number >>= 4U) out[digit] = "0123456789abcdef"[number & 15U];
}

// Text that sorts as positions do, after all those of earlier epochs.
class PositionText {
 public:
  explicit PositionText(int64_t epoch) : text_(std::format("{:05}-{:016}-{:016}", epoch, 0, 0)) {}

  const std::string& Of(Position position) {
    WriteHex(position.major, &text_[text_.size() - 2 * kHexDigits - 1]);
    WriteHex(position.minor, &text_[text_.size() - kHexDigits]);
    return text_;
  }

 private:
  std::string text_;
};

// The row in the database's own columns, with the text of each value that could not be read.
std::string RawOfCaptured(const Captured& changes, int64_t row) {
  BatchPtr one = changes.rows->Slice(row, 1);
  if (const ArrayPtr notes = one->GetColumnByName(kBadValuesColumn)) {
    one = Unwrap(one->RemoveColumn(one->num_columns() - 1));
    for (const NotedValue& noted : BadValuesOf(notes, 0)) {
      const auto column = static_cast<int>(noted.column);
      one = Unwrap(one->SetColumn(column, arrow::field(one->column_name(column), arrow::utf8()),
                                  Repeated(arrow::StringScalar(noted.value), 1)));
    }
  }
  return RawOf(
      {.rows = one,
       .deletes =
           changes.deletes ? std::static_pointer_cast<arrow::BooleanArray>(changes.deletes->Slice(row, 1)) : nullptr},
      0);
}

}  // namespace

void ResumeFrom(TableSink& table, const std::string& source, const std::optional<Bookmark>& stored,
                const std::string& name) {
  if (!IsSameBookmark(table.Resume(source), stored))
    Fail(ErrorKind::kRetry, "{} was loaded by another run meanwhile. Run it again", name);
}

Feed::Feed(LoadSink& sink, Target target) : target_(std::move(target)) {
  if (target_.options().transform.is_set()) maps_ = MapsBefore(sink, target_.options());
  table_ = &(maps_ ? *maps_ : sink).Open(target_.header());
  if (!target_.header().ordering.empty() && !table_->settings().order_by.empty()) {
    Fail(ErrorKind::kUsage,
         "{}: with --capture {} the source orders the changes, and a delete has no value to be ordered by. Leave out "
         "--order-by, or load a new table",
         target_.table().ToString(), CaptureName(target_.options().capture.chosen()));
  }
  is_wanted_ = table_->Wants(nullptr);
  if (is_wanted_) ResumeFrom(*table_, target_.source(), target_.stored(), target_.table().ToString());
}

void Feed::Declare(const Relation& relation) {
  if (!is_wanted_) return;
  relation_name_ = relation.Name();
  std::vector<SourceColumn> columns;
  as_text_.clear();
  for (const Column& column : relation.columns) {
    as_text_.push_back(column.as_text);
    // Text converts to whatever the table has chosen for it, value by value.
    const bool has_no_opinion = column.as_text || column.is_spelled_out;
    columns.push_back({.name = column.name, .type = has_no_opinion ? nullptr : column.type});
  }
  layout_ = table_->Declare(columns, relation_name_);
  key_.clear();
  for (size_t column = 0; column < columns.size(); ++column) {
    if (layout_.roles[column].is_key) key_.push_back(column);
  }
}

Relation Feed::AsRead(Relation relation) const {
  for (size_t column = 0; column < as_text_.size(); ++column) relation.columns[column].as_text = as_text_[column];
  return relation;
}

Origin Feed::OriginOf(const BatchPtr& rows) const {
  return [this, rows](int64_t row) {
    if (key_.empty()) return relation_name_;
    const BatchPtr keys = Unwrap(rows->SelectColumns({key_.begin(), key_.end()}));
    return std::format("{}, the row with {}", relation_name_, KeyText(*keys, row));
  };
}

// The delete of a row whose last change was rejected has the same bad value, and must land all the same.
bool Feed::IsNeeded(const Captured& changes, size_t column, int64_t row) const {
  return key_.empty() || !changes.deletes || !changes.deletes->Value(row) || std::ranges::contains(key_, column);
}

RowFaults Feed::NotedFaults(const Captured& changes, const Origin& origin) const {
  RowFaults faults;
  const ArrayPtr notes = changes.rows->GetColumnByName(kBadValuesColumn);
  if (!notes || notes->null_count() == notes->length()) return faults;
  for (int64_t row = 0; row < notes->length(); ++row) {
    for (const NotedValue& noted : BadValuesOf(notes, row)) {
      if (IsNeeded(changes, noted.column, row))
        NoteFault(&faults, row, std::format("{}, {}", origin(row), noted.reason));
    }
  }
  return faults;
}

ArrayPtr Feed::Convert(const Captured& changes, const ArrayPtr& values, int column, const Origin& origin,
                       RowFaults& faults) const {
  const arrow::Field& field = *layout_.schema->field(column);
  if (values->type()->Equals(*field.type())) return values;
  RowFaults found;
  ArrayPtr converted = CastExactly(values, field, TextRules::For(layout_.roles[column]), origin,
                                   table_->rejects_bad_rows() ? &found : nullptr);
  for (const auto& [row, reason] : found) {
    if (IsNeeded(changes, column, row)) NoteFault(&faults, row, reason);
  }
  return converted;
}

ArrayPtr Feed::PositionsOf(const Captured& changes) const {
  if (changes.positions.empty()) return nullptr;
  PositionText text(table_->settings().epoch);
  if (changes.positions.size() == 1)
    return Repeated(arrow::StringScalar(text.Of(changes.positions[0])), changes.rows->num_rows());
  ColumnBuilder texts(arrow::utf8());
  for (const Position position : changes.positions) texts.AppendString(text.Of(position));
  return texts.Finish();
}

void Feed::Write(const Captured& changes) {
  const int64_t count = changes.rows->num_rows();
  if (!is_wanted_ || count == 0) return;
  ChangeBatch batch{.origin = OriginOf(changes.rows),
                    .deletes = changes.deletes,
                    .positions = PositionsOf(changes),
                    .commit_times = changes.commit_times,
                    .raw = [&](int64_t row) { return RawOfCaptured(changes, row); }};
  RowFaults faults = NotedFaults(changes, batch.origin);
  arrow::ArrayVector columns;
  columns.reserve(layout_.schema->num_fields());
  for (int column = 0; column < layout_.schema->num_fields(); ++column)
    columns.push_back(Convert(changes, changes.rows->column(column), column, batch.origin, faults));
  batch.rows = arrow::RecordBatch::Make(layout_.schema, count, std::move(columns));

  if (changes.unchanged) {
    Names names;
    for (const FieldPtr& field : changes.unchanged->schema()->fields())
      names.push_back(layout_.schema->field(changes.rows->schema()->GetFieldIndex(field->name()))->name());
    batch.unchanged = Unwrap(changes.unchanged->RenameColumns(names));
  }
  if (changes.former_rows && !key_.empty()) {
    arrow::FieldVector fields;
    arrow::ArrayVector keys;
    for (const size_t column : key_) {
      fields.push_back(layout_.schema->field(static_cast<int>(column)));
      keys.push_back(
          Convert(changes, changes.former_rows->columns()[column], static_cast<int>(column), batch.origin, faults));
    }
    batch.former_keys = arrow::RecordBatch::Make(arrow::schema(std::move(fields)), count, std::move(keys));
  }
  const ChangeBatch others = RejectFaulty(batch, faults, *table_);
  if (others.rows->num_rows() > 0) table_->Write(others);
}

std::string Feed::TextOf(Position position) const { return PositionText(table_->settings().epoch).Of(position); }

void Feed::Truncate(Position position, std::optional<int64_t> commit_micros) {
  if (is_wanted_) table_->Truncate({TextOf(position), commit_micros, relation_name_});
}

void Feed::Advance(const Bookmark& bookmark) {
  if (is_wanted_) table_->Advance(bookmark.Format());
}

Feeds OpenFeeds(LoadSink& sink, const std::vector<Target>& targets) {
  Feeds feeds;
  for (const Target& target : targets) feeds.emplace_back(sink, target);
  return feeds;
}

bool AnyIsWanted(const Feeds& feeds) { return std::ranges::any_of(feeds, &Feed::is_wanted); }

Relation DeclareTo(Feeds& feeds, Relation relation) {
  relation.notes_bad_values =
      std::ranges::any_of(feeds, [](const Feed& feed) { return feed.table().rejects_bad_rows(); });
  for (Feed& feed : feeds) {
    if (!feed.is_wanted()) continue;
    for (Column& column : relation.columns) {
      const TypePtr settled = feed.table().SettledType(column.name);
      const bool is_text = column.type && column.type->id() == arrow::Type::STRING;
      column.as_text = !is_text && settled && settled->id() == arrow::Type::STRING;
      if (column.type_read()) continue;
      Fail(ErrorKind::kRefused,
           "{}, column {}: no Delta type holds every {} exactly. Load it as text with --types {}=string, or leave it "
           "out with --columns",
           relation.Name(), column.name, column.declared, column.name);
    }
    feed.Declare(relation);
  }
  return relation;
}

std::vector<FeedGroup> GroupByRead(Feeds& feeds, const Relation& relation) {
  std::vector<FeedGroup> groups;
  for (Feed& feed : feeds) {
    if (!feed.is_wanted()) continue;
    const auto group = std::ranges::find_if(
        groups, [&](const FeedGroup& other) { return other.feeds.front()->as_text() == feed.as_text(); });
    (group != groups.end() ? *group : groups.emplace_back(feed.AsRead(relation))).feeds.push_back(&feed);
  }
  return groups;
}

void CopySnapshot(Snapshot& snapshot, const Relation& relation, Feeds& feeds, const Bookmark& bookmark,
                  LoadSink& sink) {
  if (!AnyIsWanted(feeds)) return;
  const bool has_positions = !feeds.front().target().header().ordering.empty();
  for (const FeedGroup& group : GroupByRead(feeds, relation)) {
    snapshot.Read(group.relation, std::nullopt, [&](const BatchPtr& rows) {
      Captured changes{.rows = rows};
      if (has_positions) {
        changes.positions = {bookmark.SnapshotPosition()};
        changes.commit_times =
            Repeated(arrow::TimestampScalar(snapshot.taken_micros(), TimestampType()), rows->num_rows());
      }
      for (Feed* feed : group.feeds) feed->Write(changes);
      sink.Pause(/*may_commit=*/false);
    });
  }
  for (Feed& feed : feeds) {
    Bookmark own = feed.target().NewBookmark();
    own.floor = bookmark.floor;
    own.detail = bookmark.detail;
    feed.Advance(own);
  }
}

}  // namespace lakeload::capture
