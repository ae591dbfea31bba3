#include "source/debezium/feed.h"

#include <fnmatch.h>

#include "base/error.h"
#include "base/log.h"
#include "columnar/arrays.h"
#include "source/debezium/columns.h"
#include "transform/unwanted_table.h"

namespace lakeload::debezium {
namespace {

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
  TableSink& table = sink.Open(id_.Header(inputs));
  if (&table == &UnwantedTable::Get()) return;
  table_ = &table;
  const TableMemory& settings = table_->settings();
  stream_.needs_position =
      settings.order_by.empty() && !settings.key.empty() && (!id_.is_flattened || id_.ordering != Ordering::kArrival);
  stream_.rejects_bad_rows = table_->rejects_bad_rows();
  stream_.is_mapped = options.transform.is_set();
  stream_.position_prefix = PositionPrefix(settings.epoch);
  stream_.placeholder = Placeholder(settings.changes.unchanged_marker);
  state_ = table_->Resume(source).transform(FeedState::Parse).value_or(FeedState());
  // What replaces the table must be read from its start.
  if (options.run.full_refresh || options.table.mode.value_or(settings.mode) == Mode::kOverwrite)
    state_ = {.forms = state_.forms, .untyped = state_.untyped};
  // A table's own come last, and so outrank those for all tables.
  for (const bool is_own : {false, true}) {
    for (const auto& [column, name] : options.source.debezium_types) {
      const size_t dot = column.rfind('.');
      if (is_own ? dot != std::string::npos && IsSelected(id_, {column.substr(0, dot)}) : dot == std::string::npos)
        state_.forms[Conform(column.substr(dot + 1))] = name;
    }
  }
  if (!settings.order_by.empty() && id_.ordering != Ordering::kArrival) {
    Warn(
        "{} goes by --order-by, and a delete has only the values of its image before. It then ties with the row's last "
        "change, which it replaces, or is stale if the image lacks them. The source's own positions have no such "
        "trouble",
        id_.name);
  }

  // A flattened event may leave out the database or the schema.
  const auto ends_with_name = [](const std::string& full, const std::string& name) {
    return ("." + full).ends_with("." + name);
  };
  if (ends_with_name(state_.source_table, id_.name)) return;
  if (!state_.source_table.empty() && !ends_with_name(id_.name, state_.source_table) && !id_.schema.empty() &&
      state_.source_table.contains('.') && options.table.table.empty()) {
    Fail(ErrorKind::kRefused,
         "{} would land in the table that holds {}. Keep them apart with --schema '*' or NAME, or name the table with "
         "--table",
         id_.name, state_.source_table);
  }
  state_.source_table = id_.name;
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
  // An expression may name a column that has had only NULLs, and so is not made yet.
  if (stream_.is_mapped) {
    for (const std::string& name : state_.untyped) declared.push_back({name, arrow::null()});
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
    if (seen.has_objects && options_.transform.flattening_max_depth > 0)
      Warn("the events of {} have no schema, so {} is not flattened, and stays JSON text", id_.name, seen.name);
    if (std::ranges::contains(columns, seen.name, &Shape::Column::name)) continue;
    const std::optional<ValueForm> declared = DeclaredForm(seen.name);
    if (declared || seen.type || table_->SettledType(seen.name)) {
      if (!declared && !table_->SettledType(seen.name)) guessed.push_back(seen.name);
      columns.push_back({seen.name, declared.value_or(ValueForm{.type = seen.type})});
    } else if (seen.has_placeholders && stream_.is_mapped) {
      // Only long values are left out, and with no schema those are text.
      columns.push_back({seen.name, ValueForm{.type = arrow::utf8()}});
    } else if (seen.is_in_upsert) {
      state_.untyped.insert(seen.name);
    }
  }
  AddShape("", std::move(columns), where, !has_upserts);
  if (!guessed.empty()) {
    Warn(
        "the events of {} have no schema, so any dates and times land as numbers, and decimals and bytes as base64 "
        "text. --debezium-types names their real types",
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

void Feed::PlaceSnapshotRows(Decoded::Run& run, std::span<const Message> messages) {
  const arrow::StringArray positions(run.changes.positions->data());
  const arrow::TimestampArray times(run.changes.commit_times->data());
  std::map<int64_t, std::string> moved;
  const auto same_partition = [&](int64_t a, int64_t b) {
    const Message& first = messages[run.messages[a]];
    const Message& second = messages[run.messages[b]];
    return first.topic == second.topic && first.partition == second.partition;
  };
  for (const auto rows : std::views::iota(int64_t{0}, positions.length()) | std::views::chunk_by(same_partition)) {
    StreamMarks& marks = state_.marks[MarkName(messages[run.messages[rows.front()]])];
    const auto place = [&](int64_t row) {
      if (std::optional<std::string> position =
              marks.Place(run.phases[row], positions.GetView(row), times.Value(row), id_.name))
        moved[row] = *std::move(position);
    };
    // Mostly nothing can move, and only the newest need be noted.
    if (marks.followed.position.empty() &&
        std::ranges::all_of(rows, [&](int64_t row) { return run.phases[row] == Phase::kStreamed; })) {
      place(std::ranges::max(rows, {}, [&](int64_t row) { return positions.GetView(row); }));
    } else {
      std::ranges::for_each(rows, place);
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
  ChangeBatch before = std::exchange(
      last_change_, {.rows = changes.rows->Slice(count - 1),
                     .deletes = std::static_pointer_cast<arrow::BooleanArray>(changes.deletes->Slice(count - 1)),
                     .positions = changes.positions->Slice(count - 1)});
  if (newcomers.empty() || id_.ordering == Ordering::kOffset) return;
  // Before a map, columns have the source's names and types, which a new schema may change. Both halves of a change of
  // key have one schema.
  const auto was_there = [&](const FieldPtr& field) {
    const ArrayPtr earlier = before.rows->GetColumnByName(field->name());
    return earlier && earlier->type()->Equals(*field->type());
  };
  if (before.rows && !std::ranges::all_of(changes.former_keys->schema()->fields(), was_there)) before = {};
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
  run.changes.raw = [&](int64_t row) { return RawOf(messages[run.messages[row]]); };
  table_->Write(run.changes);
}

bool Feed::Has(const Message& message) const {
  return message.topic != nullptr && message.number < stream_.first_offsets.at(message.topic)[message.partition];
}

void Feed::Reject(const Message& message, const std::string& file, const BadValue& problem) {
  if (stream_.is_skipped || Has(message)) return;
  const std::string where = WhereIs(message, file);
  table_->Reject({where, RawOf(message), problem.At(where)});
}

void Feed::Truncate(const TruncateEvent& event, const Message& message) {
  table_->Truncate(event);
  state_.marks[MarkName(message)].Place(Phase::kStreamed, event.position, event.commit_micros.value_or(0), id_.name);
}

std::vector<int64_t> Feed::Join(const Topic& topic) {
  std::vector<int64_t> offsets = topic.FirstOffsets();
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
