#include "source/debezium/feed.h"

#include <fnmatch.h>

#include "base/error.h"
#include "base/log.h"
#include "columnar/arrays.h"
#include "source/debezium/columns.h"

namespace lakeload::debezium {
namespace {

std::string JustAfter(std::string_view position, int64_t micros) {
  return std::format("{}+{:014x}", position, std::max<int64_t>(micros, 0));
}

std::string MarkName(const Message& message) {
  return message.topic != nullptr ? std::format("{}/{}", message.topic->name, message.partition) : "";
}

}  // namespace

bool IsSelected(const StreamId& id, const Names& patterns) {
  return patterns.empty() || std::ranges::any_of(patterns, [&](const std::string& pattern) {
           return std::ranges::any_of(
               Names{id.table, id.schema + "." + id.table, id.name},
               [&](const std::string& name) { return fnmatch(pattern.c_str(), name.c_str(), FNM_CASEFOLD) == 0; });
         });
}

Feed::Feed(StreamId id, LoadSink& sink, const Options& options, const std::vector<Input*>& inputs,
           const std::string& source)
    : id_(std::move(id)),
      options_(options),
      stream_{
          .name = id_.name, .is_skipped = true, .ordering = id_.ordering, .tombstones_delete = id_.tombstones_delete} {
  if (!IsSelected(id_, options.source.tables)) return;
  table_ = &sink.Open(id_.Header(inputs));
  const TableMemory& settings = table_->settings();
  stream_.needs_position =
      settings.order_by.empty() && !settings.key.empty() && (!id_.is_flattened || id_.ordering != Ordering::kArrival);
  stream_.position_prefix = PositionPrefix(settings.epoch);
  stream_.placeholder = Placeholder(settings.changes.unchanged_marker);
  state_ = table_->Resume(source).transform(FeedState::Parse).value_or(FeedState());
  if (options.run.full_refresh) state_ = {.forms = state_.forms, .untyped = state_.untyped};
  for (const auto& [column, name] : options.source.debezium_types) state_.forms[Conform(column)] = name;

  const std::string source_table = id_.schema.empty() ? "" : id_.schema + "." + id_.table;
  if (source_table.empty()) return;
  if (!state_.source_table.empty() && state_.source_table != source_table && options.table.table.empty()) {
    Fail(ErrorKind::kRefused,
         "{} would land in the table that holds {}. Keep them apart with --schema '*', or name the table with --table",
         source_table, state_.source_table);
  }
  state_.source_table = source_table;
}

std::shared_ptr<const Stream> Feed::Describe(Input* input) {
  stream_.is_skipped = !is_selected() || !table_->Wants(input);
  return std::make_shared<const Stream>(stream_);
}

std::optional<ValueForm> Feed::DeclaredForm(const std::string& column) const {
  const auto declared = state_.forms.find(Conform(column));
  return declared != state_.forms.end() ? FormNamed(declared->second) : std::nullopt;
}

void Feed::AddShape(std::string schema, std::vector<Shape::Column> columns, const std::string& where,
                    bool for_deletes) {
  std::vector<SourceColumn> declared;
  declared.reserve(columns.size());
  for (const Shape::Column& column : columns) {
    // A type that values suggested, or a string that stands in for a decimal, does not outrank the table's.
    const ValueForm::Kind kind = column.form.kind;
    const bool is_guess = kind == ValueForm::Kind::kUnknown || kind == ValueForm::Kind::kVariableDecimal ||
                          (kind == ValueForm::Kind::kDecimal && column.form.type->id() == arrow::Type::STRING);
    declared.push_back({column.name, is_guess && table_->SettledType(column.name) ? nullptr : column.form.type,
                        state_.untyped.erase(column.name) > 0 || state_.has_only_deletes});
  }
  Shape shape{.schema = std::move(schema),
              .columns = std::move(columns),
              .untyped = {state_.untyped.begin(), state_.untyped.end()},
              .layout = table_->Declare(declared, where, for_deletes)};
  for (size_t index = 0; index < shape.columns.size(); ++index) {
    shape.by_name[shape.columns[index].name] = index;
    if (shape.layout.roles[index].is_key) shape.key.push_back(shape.columns[index].name);
  }
  state_.has_only_deletes = for_deletes && (state_.has_only_deletes || stream_.shapes.empty());
  std::erase_if(stream_.shapes, [&](const std::shared_ptr<const Shape>& old) { return old->schema == shape.schema; });
  stream_.shapes.push_back(std::make_shared<const Shape>(std::move(shape)));
}

void Feed::Learn(std::span<const Message> messages, const Knowledge& known, const std::string& where) {
  EventReader reader(known.file_table);
  const Event& event = reader.Read(messages[0]);
  const bool is_tombstone = event.action == Event::Action::kTombstone;
  const std::string_view schema = is_tombstone ? reader.ReadKey(messages[0].key).schema : event.schema;
  if (schema.empty()) return LearnFromValues(messages, known, where);
  AddShape(std::string(schema), ColumnsOfSchema(schema, event), where, is_tombstone);
}

void Feed::LearnFromValues(std::span<const Message> messages, const Knowledge& known, const std::string& where) {
  const auto earlier = std::ranges::find(stream_.shapes, "", &Shape::schema);
  std::vector<Shape::Column> columns =
      earlier != stream_.shapes.end() ? (*earlier)->columns : std::vector<Shape::Column>();
  bool has_upserts = false;
  Names guessed;
  for (const SeenColumn& seen : SurveyColumns(messages, stream_, known)) {
    has_upserts |= seen.is_in_upsert;
    if (std::ranges::contains(columns, seen.name, &Shape::Column::name)) continue;
    const std::optional<ValueForm> declared = DeclaredForm(seen.name);
    if (declared || seen.type || table_->SettledType(seen.name)) {
      if (!declared && !table_->SettledType(seen.name)) guessed.push_back(seen.name);
      columns.push_back({seen.name, declared.value_or(ValueForm{.type = seen.type})});
    } else if (seen.is_in_upsert) {
      state_.untyped.insert(seen.name);
    }
  }
  AddShape("", std::move(columns), where, !has_upserts);
  if (!guessed.empty()) {
    Warn(
        "the events of {} have no schema, so any dates and times land as numbers, and decimals and bytes as base64 "
        "text. "
        "--debezium-types names their real types",
        id_.name);
  }
}

void Feed::Finish() {
  const auto shape = std::ranges::find(stream_.shapes, "", &Shape::schema);
  if (state_.untyped.empty() || shape == stream_.shapes.end()) return;
  const Names untyped(state_.untyped.begin(), state_.untyped.end());
  Warn(
      "the events of {} have no schema and no value for {}, so a string column is made. --types gives a new column "
      "another type",
      id_.name, lakeload::Join(untyped));
  std::vector<Shape::Column> columns = (*shape)->columns;
  for (const std::string& name : untyped) columns.push_back({name});
  AddShape("", std::move(columns), id_.name, /*for_deletes=*/false);
  Save();
}

// A snapshot row is of a time after the changes that were streamed before it, and before those that follow.
void Feed::PlaceSnapshotRows(Decoded::Run& run, std::span<const Message> messages) {
  const arrow::StringArray positions(run.changes.positions->data());
  const arrow::TimestampArray times(run.changes.commit_times->data());
  const size_t start = stream_.position_prefix.size() + 1;
  std::map<int64_t, std::string> moved;
  const Message* last = nullptr;
  FeedState::Mark* mark = nullptr;
  bool is_fresh = false;
  for (int64_t row = 0; row < positions.length(); ++row) {
    const Message& message = messages[run.messages[row]];
    if (last == nullptr || last->topic != message.topic || last->partition != message.partition) {
      mark = &state_.marks[MarkName(*(last = &message))];
      is_fresh = fresh_marks_.contains(MarkName(message));
    }
    const std::string_view position = positions.GetView(row);
    const int64_t micros = times.Value(row);
    if (run.phases[row] == Phase::kStreamed) {
      // An input that is fed again starts below the ledger's mark, and must place its snapshot rows as it did before.
      if (!is_fresh || position > mark->position) {
        mark->position = position;
        mark->micros = micros;
      }
      if (!std::exchange(is_fresh, true)) fresh_marks_.insert(MarkName(message));
    } else if (run.phases[row] == Phase::kIncrementalSnapshot) {
      // Failing that, it still follows the first snapshot.
      const bool is_later = !mark->position.empty() && (is_fresh || micros >= mark->micros);
      moved[row] = JustAfter(is_later ? mark->position : stream_.position_prefix + "0~", micros);
    } else if (!mark->position.empty() && micros > mark->micros &&
               position.substr(start) > std::string_view(mark->position).substr(start)) {
      if (moved.empty())
        Warn("{} has a new snapshot. Keys that were deleted before it and never streamed stay until a --full-refresh",
             id_.name);
      moved[row] = JustAfter(mark->position, micros);
    }
  }
  if (moved.empty()) return;
  arrow::StringBuilder placed;
  for (int64_t row = 0; row < positions.length(); ++row)
    Check(placed.Append(moved.contains(row) ? moved[row] : positions.GetView(row)));
  run.changes.positions = Unwrap(placed.Finish());
}

// Where no header says so, a change of key shows as a delete and then an upsert at the same position.
void Feed::FindFormerKeys(ChangeBatch& changes, std::span<const int32_t> newcomers) {
  const auto count = static_cast<int32_t>(changes.rows->num_rows());
  const ChangeBatch before = std::exchange(
      last_change_, {.rows = changes.rows->Slice(count - 1),
                     .deletes = std::static_pointer_cast<arrow::BooleanArray>(changes.deletes->Slice(count - 1)),
                     .positions = changes.positions->Slice(count - 1)});
  if (newcomers.empty() || id_.ordering == Ordering::kOffset) return;
  const auto position_at = [&](const ChangeBatch& batch, int64_t row) {
    const std::string_view position = static_cast<const arrow::StringArray&>(*batch.positions).GetView(row);
    // SQL Server numbers the two.
    return id_.ordering == Ordering::kLsnPair ? position.substr(0, position.rfind('-')) : position;
  };
  // Into the headers' keys, then the rows' own, then that of the change before them.
  std::vector<int32_t> sources = std::views::iota(0, count) | std::ranges::to<std::vector>();
  for (const int32_t row : newcomers) {
    const ChangeBatch& batch = row > 0 ? changes : before;
    const int32_t previous = std::max(row - 1, 0);
    const bool has_moved = batch.rows && batch.deletes->Value(previous) && !position_at(changes, row).empty() &&
                           position_at(batch, previous) == position_at(changes, row);
    if (has_moved) sources[row] = row > 0 ? count + previous : 2 * count;
  }
  arrow::ArrayVector keys;
  for (const auto& [field, from_headers] :
       std::views::zip(changes.former_keys->schema()->fields(), changes.former_keys->columns())) {
    arrow::ArrayVector all = {from_headers, changes.rows->GetColumnByName(field->name())};
    if (before.rows) all.push_back(before.rows->GetColumnByName(field->name()));
    keys.push_back(TakeRows(*Unwrap(arrow::Concatenate(all)), sources));
  }
  changes.former_keys = arrow::RecordBatch::Make(changes.former_keys->schema(), count, std::move(keys));
}

void Feed::Write(Decoded::Run run, std::span<const Message> messages, const std::string& file) {
  if (run.messages.empty()) return;
  if (stream_.needs_position && id_.ordering != Ordering::kOffset) PlaceSnapshotRows(run, messages);
  FindFormerKeys(run.changes, run.newcomers);
  run.changes.origin = [&](int64_t row) { return WhereIs(messages[run.messages[row]], file); };
  table_->Write(run.changes);
}

void Feed::Truncate(const TruncateEvent& event, const Message& message) {
  table_->Truncate(event);
  FeedState::Mark& mark = state_.marks[MarkName(message)];
  if (fresh_marks_.insert(MarkName(message)).second || event.position > mark.position)
    mark = {event.position, event.commit_micros.value_or(0)};
}

std::vector<int64_t> Feed::Join(const Topic& topic) {
  std::vector<int64_t> offsets =
      topic.partitions | std::views::transform(&Topic::Range::first) | std::ranges::to<std::vector>();
  const auto stored = state_.topics.find(topic.name);
  if (stored == state_.topics.end()) return stream_.first_offsets[&topic] = offsets;
  const bool goes_by_offset = stream_.needs_position && id_.ordering == Ordering::kOffset;
  const auto refuse = [&](const std::string& why, bool may_force) {
    if (options_.run.force && may_force) return Warn("{}: {}. --force goes on from what there is", id_.name, why);
    Fail(ErrorKind::kRefused, "{}: {}. Have Debezium take a new snapshot, and run with --full-refresh{}", id_.name, why,
         may_force ? "; or go on from what there is with --force, and risk rows that are wrong" : "");
  };
  std::vector<int64_t> next = stored->second.next_offsets;
  const auto is_past_end = [&](size_t partition) {
    return partition >= offsets.size() || next[partition] > topic.partitions[partition].end;
  };
  const bool has_other_id = !stored->second.id.empty() && !topic.id.empty() && stored->second.id != topic.id;
  if (has_other_id || std::ranges::any_of(std::views::iota(size_t{0}, next.size()), is_past_end)) {
    refuse(std::format("topic {} has been made anew, or has lost messages, since its offsets were stored", topic.name),
           !goes_by_offset);
    state_.topics.erase(stored);
    return stream_.first_offsets[&topic] = offsets;
  }
  if (goes_by_offset && next.size() < offsets.size())
    refuse(std::format(
               "topic {} has gained partitions, so keys have moved and offsets no longer put their changes in order",
               topic.name),
           true);
  next.resize(offsets.size());
  for (size_t partition = 0; partition < offsets.size(); ++partition) {
    if (next[partition] < offsets[partition]) {
      refuse(
          std::format("topic {}, partition {}, offset {} has expired, and the oldest left is {}, so changes are lost",
                      topic.name, partition, next[partition], offsets[partition]),
          true);
    }
    offsets[partition] = std::max(offsets[partition], next[partition]);
  }
  return stream_.first_offsets[&topic] = offsets;
}

void Feed::Reach(const Topic& topic, const std::vector<int64_t>& next_offsets, const std::vector<StreamId>& streams) {
  FeedState::TopicState& state = state_.topics[topic.name] = {topic.id, stream_.first_offsets.at(&topic), streams};
  for (const auto& [own, read] : std::views::zip(state.next_offsets, next_offsets)) own = std::max(own, read);
}

void Feed::Save() {
  if (!stream_.is_skipped) table_->Advance(state_.Format());
}

}  // namespace lakeload::debezium
