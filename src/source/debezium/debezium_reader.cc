#include "source/debezium/debezium_reader.h"

#include "base/error.h"
#include "base/log.h"
#include "source/text/bad_lines.h"

namespace lakeload::debezium {
namespace {

// How far the types of columns are looked for, and the table of a bad event, wherever the batch in hand ends.
constexpr size_t kSurveyBytes = 1 << 20;
constexpr size_t kSearchBytes = 64 << 20;

class EventPipe : public Source {
 public:
  EventPipe(std::string path, const Options& options) : path_(std::move(path)), options_(options) {}

  bool is_pipe() const override { return true; }

  void Read(LoadSink& sink) override {
    DebeziumReader reader(sink, options_, {}, kLinesSource);
    reader.ReadLines(OpenPipe(path_), PipeName(path_), options_.table.table, nullptr);
    reader.Finish();
  }

 private:
  std::string path_;
  const Options& options_;
};

MessageBatch CopyOfValue(const Message& message) {
  const auto text = std::make_shared<const simdjson::padded_string>(message.value);
  return {.storage = text, .messages = {{*text, message.number, message.topic, message.partition}}};
}

// Runs `step`, and gives what is wrong with a message its place.
auto AtMessage(const Message& message, const std::string& file, const auto& step) {
  try {
    return step();
  } catch (const simdjson::simdjson_error& error) {
    throw Error(ErrorKind::kBadInput, ExplainSyntax(error).At(WhereIs(message, file)));
  } catch (const BadValue& problem) {
    throw Error(ErrorKind::kBadInput, problem.At(WhereIs(message, file)));
  }
}

}  // namespace

std::unique_ptr<Source> OpenPipeOfEvents(std::string path, const Options& options) {
  return std::make_unique<EventPipe>(std::move(path), options);
}

DebeziumReader::DebeziumReader(LoadSink& sink, const Options& options, std::vector<Input*> inputs, std::string source)
    : sink_(sink),
      options_(options),
      inputs_(std::move(inputs)),
      source_(std::move(source)),
      known_(std::make_shared<const Knowledge>()) {
  for (const auto& [column, name] : options.source.debezium_types) {
    if (FormNamed(name)) continue;
    Fail(ErrorKind::kUsage,
         "--debezium-types: \"{}\" is not one of: Date, Time, MicroTime, NanoTime, Timestamp, MicroTimestamp, "
         "NanoTimestamp, ZonedTimestamp, IsoDate, IsoTimestamp, Decimal(P,S), VariableScaleDecimal, Bits(N), or a "
         "plain type such as bytes",
         Excerpt(name));
  }
}

// Nothing for a message that belongs to no table.
std::optional<StreamId> DebeziumReader::Identify(const Message& message) const {
  const std::shared_ptr<const Knowledge> known = known_.load();
  EventReader reader(known->file_table);
  const Event& event = reader.Read(message);
  if (event.action == Event::Action::kNone || event.action == Event::Action::kTombstone) return std::nullopt;
  const SourceTable table = reader.TableOfEvent(message);
  if (table.name.empty()) throw BadValue("the event does not name its table. Name one with --table");
  StreamId id{.schema = std::string(table.schema),
              .table = std::string(table.name),
              .ordering = event.source->FindOrdering(),
              .is_flattened = event.is_flattened,
              .tombstones_delete = !event.marks_deletes,
              .is_from_truncation = event.action == Event::Action::kTruncate};
  AppendStreamName(table, id.name);
  // A tombstone has no position but its offset.
  if (message.topic != nullptr && event.is_flattened && (id.tombstones_delete || id.ordering == Ordering::kArrival))
    id.ordering = Ordering::kOffset;
  if (const JsonToken* key = reader.ReadKey(message.key).columns) {
    for (const JsonToken& column : *key) {
      if (!column.key.starts_with("__dbz__")) id.key.emplace_back(column.key);
    }
  }
  return id;
}

Feed& DebeziumReader::FeedOf(const StreamId& id) {
  return feeds_.try_emplace(id.name, id, sink_, options_, inputs_, source_).first->second;
}

void DebeziumReader::Publish(Feed& feed) {
  auto known = std::make_shared<Knowledge>(*known_.load());
  known->streams[feed.id().name] = feed.Describe(input_);
  known_ = std::move(known);
}

// That of the first message; for a truncation, that of another message of its table, if there is one at hand.
std::optional<StreamId> DebeziumReader::IdentifyWithKey(std::span<const Message> messages) {
  std::optional<StreamId> id = Identify(messages[0]);
  if (!id || !id->is_from_truncation || messages[0].topic == nullptr || feeds_.contains(id->name)) return id;
  if (const auto sampled = sampled_.find(id->name); sampled != sampled_.end()) return sampled->second;
  for (const Message& message : messages) {
    std::optional<StreamId> other;
    // Decoding reports a message that is wrong.
    ProblemOf([&] { other = Identify(message); });
    if (other && other->name == id->name && !other->is_from_truncation) return other;
  }
  return id;
}

// Finds out the first thing that the first message needs: its table, that the table is in this topic, or its columns.
// False if it is a truncation that must wait for a message with its table's key.
bool DebeziumReader::Learn(std::span<const Message> messages) {
  const Message& message = messages[0];
  const std::shared_ptr<const Knowledge> known = known_.load();
  const std::optional<StreamId> id = IdentifyWithKey(messages);
  try {
    if (id) FeedOf(*id);
  } catch (const KeyIsNeeded& error) {
    if (message.topic == nullptr) throw;
    if (!id->is_from_truncation)
      throw BadValue(std::format("the message has no key that names its columns, and {}", error.what()));
    waiting_truncations_.push_back({id->name, CopyOfValue(message)});
    return false;
  }
  Feed& feed = feeds_.at(id ? id->name : StreamOfTombstone(message, *known)->name);
  const auto stream = known->streams.find(feed.id().name);
  if (message.topic != nullptr &&
      (stream == known->streams.end() || !stream->second->first_offsets.contains(message.topic))) {
    feed.Join(*message.topic);
    topics_[message.topic].streams.push_back(feed.id());
  } else if (stream != known->streams.end()) {
    feed.Learn(messages, *known, WhereIs(message, file_));
  }
  Publish(feed);
  return true;
}

bool DebeziumReader::IsTypedByValues(const Message& message) const {
  const std::shared_ptr<const Knowledge> known = known_.load();
  EventReader reader(known->file_table);
  return reader.Read(message).schema.empty();
}

// Of those that the input in hand has had. `stream` is empty if the message does not name its own.
std::vector<Feed*> DebeziumReader::FeedsThatMayOwn(const Message& message, const std::string& stream) {
  std::vector<Feed*> feeds;
  const std::shared_ptr<const Knowledge> knowledge = known_.load();
  for (const auto& [name, known] : knowledge->streams) {
    const bool is_in_topic = message.topic == nullptr || known->first_offsets.contains(message.topic);
    if (is_in_topic && (stream.empty() || name == stream)) feeds.push_back(&feeds_.at(name));
  }
  return feeds;
}

// Finds the table of the first message, which is wrong, if one of the others is of the same stream or topic.
void DebeziumReader::LearnFromLaterMessage(std::span<const Message> messages, const std::string& stream) {
  for (size_t index = 1; index < messages.size(); ++index) {
    std::optional<StreamId> id;
    if (messages[index].topic != messages[0].topic || ProblemOf([&] { id = Identify(messages[index]); })) continue;
    if (!id || id->is_from_truncation || (!stream.empty() && id->name != stream)) continue;
    AtMessage(messages[index], file_, [&] { return Learn(messages.subspan(index)); });
    return;
  }
}

// False if the message at which decoding has stopped is no bad row of a table that is known.
bool DebeziumReader::TryToReject(const MessageBatch& batch, const Decoded& decoded, BatchQueue& later) {
  if (!rejects_bad_rows()) return false;
  const Message& message = batch.messages[decoded.stop];
  const std::string& stream = decoded.problem_stream;
  if (message.topic == nullptr) {
    const bool has_one_table =
        !options_.table.table.empty() && !options_.table.table.contains('*') && options_.source.tables.empty();
    if (IsCutOff(message.value, batch.lines) || (stream.empty() && !has_one_table)) return false;
    // An earlier file may have shown the table.
    const auto earlier = stream.empty() && feeds_.size() == 1 ? feeds_.begin() : feeds_.find(stream);
    if (earlier != feeds_.end() && FeedsThatMayOwn(message, stream).empty()) Publish(earlier->second);
  }
  if (FeedsThatMayOwn(message, stream).empty())
    LearnFromLaterMessage(later.Continued(std::span(batch.messages).subspan(decoded.stop), kSearchBytes), stream);
  const std::vector<Feed*> feeds = FeedsThatMayOwn(message, stream);
  // It may have been rejected while the topic had had just one table.
  if (feeds.size() != 1)
    return std::ranges::any_of(feeds, [&](const Feed* feed) { return feed->is_selected() && feed->Has(message); });
  // A rejected row cannot be committed before its table has columns.
  if (feeds.front()->awaits_columns()) later.Peek(kSurveyBytes);
  feeds.front()->Reject(message, file_, *decoded.problem);
  return true;
}

// Applies those whose table has now been opened, before any of its rows.
void DebeziumReader::ApplyWaitingTruncations(BatchQueue& later, std::set<Feed*>& changed) {
  const auto ready = std::ranges::stable_partition(
      waiting_truncations_, [this](const WaitingTruncation& waiting) { return !feeds_.contains(waiting.stream); });
  std::vector<WaitingTruncation> taken = ready | std::views::as_rvalue | std::ranges::to<std::vector>();
  waiting_truncations_.erase(ready.begin(), ready.end());
  for (WaitingTruncation& truncation : taken) Apply(truncation.batch, {}, later, changed);
}

void DebeziumReader::Apply(MessageBatch& batch, Decoded decoded, BatchQueue& later, std::set<Feed*>& changed) {
  const std::span<const Message> messages = batch.messages;
  if (decoded.known != known_.load()) decoded = Decode(batch, 0, known_.load());
  for (int lessons = 0;;) {
    for (auto& piece : decoded.pieces) {
      Feed& feed = feeds_.at(std::visit([](const auto& either) { return either.stream->name; }, piece));
      changed.insert(&feed);
      if (auto* truncate = std::get_if<Decoded::Truncate>(&piece)) {
        truncate->event.where = WhereIs(messages[truncate->message], file_);
        feed.Truncate(truncate->event, messages[truncate->message]);
      } else {
        feed.Write(std::get<Decoded::Run>(std::move(piece)), messages, file_);
      }
    }
    const size_t stop = decoded.stop;
    if (stop == messages.size()) break;
    const bool is_needed = AtMessage(messages[stop], file_, [&] {
      if (decoded.problem && TryToReject(batch, decoded, later)) return false;
      if (decoded.problem) throw BadValue(*decoded.problem);
      // One message has only so much to teach.
      if (++lessons > 3)
        throw BadValue("the event's key or its image before has columns that its row lacks. Correct the event");
      if (!IsTypedByValues(messages[stop])) return Learn(messages.subspan(stop));
      return Learn(later.Continued(messages.subspan(stop), kSurveyBytes));
    });
    ApplyWaitingTruncations(later, changed);
    decoded = Decode(batch, is_needed ? stop : stop + 1, known_.load());
    if (decoded.stop > stop) lessons = 0;
  }
}

void DebeziumReader::Save(const MessageBatch& batch, std::set<Feed*> changed) {
  std::set<const Topic*> topics;
  for (const MessageBatch::Progress& progress : batch.progress) {
    topics_.at(progress.topic).next_offsets[progress.partition] = progress.next_offset;
    topics.insert(progress.topic);
  }
  for (const Topic* topic : topics) {
    const TopicProgress& progress = topics_.at(topic);
    for (const StreamId& id : progress.streams) {
      Feed& feed = feeds_.at(id.name);
      feed.Reach(*topic, progress.next_offsets, progress.streams);
      changed.insert(&feed);
    }
  }
  for (Feed* feed : changed) feed->Save();
}

void DebeziumReader::ReadLines(std::unique_ptr<ByteStream> bytes, const std::string& name, const std::string& table,
                               Input* input) {
  file_ = name;
  input_ = input;
  known_ = std::make_shared<const Knowledge>(Knowledge{.file_table = table});
  ChunkReader chunks(std::move(bytes), name);
  // Events with no schema are typed by a megabyte or more, which one chunk then holds.
  chunks.StartAtFullSize();
  ReadMessages([&] {
    return chunks.Next().transform([](const TextChunk& chunk) {
      return MessageBatch{.storage = chunk.storage, .unsplit = LineCursor(chunk), .lines = chunk};
    });
  });
}

void DebeziumReader::ReadMessages(const BatchQueue::NextBatch& next_batch) {
  BatchQueue batches(ParseWindow(options_.run.memory_bytes), next_batch, known_);
  while (auto entry = batches.Next()) {
    std::set<Feed*> changed;
    Apply(entry->batch, std::move(entry->decoded), batches, changed);
    Save(entry->batch, std::move(changed));
    // What was learnt by looking ahead is committed with the events that showed it. Offsets stay before a waiting
    // truncation while rows that it removes may be unread.
    const bool waits = batches.has_peeked() || (entry->batch.has_backlog && !waiting_truncations_.empty());
    sink_.Pause(entry->batch.may_be_committed && !waits);
  }
}

// Takes up the topic's streams from a table's checkpoint, if that has them.
bool DebeziumReader::Recall(const Topic& topic, const std::optional<std::string>& checkpoint) {
  FeedState state = checkpoint.transform(FeedState::Parse).value_or(FeedState());
  const auto stored = state.topics.find(topic.name);
  if (stored == state.topics.end() || options_.run.full_refresh) return false;
  topics_[&topic].streams = std::move(stored->second.streams);
  return true;
}

bool DebeziumReader::FindTableByName(const Topic& topic) {
  const SourceTable table = TableOfTopic(topic.name);
  const StreamId id{.schema = std::string(table.schema), .table = std::string(table.name)};
  return topics_.contains(&topic) || Recall(topic, sink_.CheckpointOf(id.Header({}), source_));
}

bool DebeziumReader::FindTableOf(const Message& message) {
  if (rejects_bad_rows() && ProblemOf([&] { Identify(message); })) return false;
  const std::optional<StreamId> id = AtMessage(message, file_, [&] { return Identify(message); });
  if (!id || id->is_from_truncation || !IsSelected(*id, options_.source.tables)) return false;
  sampled_.emplace(id->name, *id);
  Recall(*message.topic, sink_.CheckpointOf(id->Header({}), source_));
  return true;
}

void DebeziumReader::FindTableBySearch(const Topic& topic) {
  for (const std::string& checkpoint : sink_.AllCheckpoints(source_)) {
    if (Recall(topic, checkpoint)) return;
  }
}

std::vector<int64_t> DebeziumReader::Join(const Topic& topic) {
  TopicProgress& progress = topics_[&topic];
  if (std::exchange(progress.id, topic.id) != topic.id) progress.next_offsets.clear();
  std::vector<int64_t> lowest;
  for (const StreamId& id : progress.streams) {
    Feed& feed = FeedOf(id);
    const std::vector<int64_t> needed = feed.Join(topic);
    Publish(feed);
    if (!feed.is_selected()) continue;
    if (lowest.empty()) lowest = needed;
    for (const auto& [low, own] : std::views::zip(lowest, needed)) low = std::min(low, own);
  }
  if (lowest.empty()) lowest = topic.FirstOffsets();
  // What this run has read it need not read again.
  for (const auto& [low, read] : std::views::zip(lowest, progress.next_offsets)) low = std::max(low, read);
  return progress.next_offsets = lowest;
}

void DebeziumReader::Finish() {
  for (Feed& feed : feeds_ | std::views::values) feed.Finish();
  for (const WaitingTruncation& waiting : waiting_truncations_) {
    Warn(
        "{}: the truncation of {} is not kept, as that table has had no row. If older rows of it come later, load them "
        "with --full-refresh",
        WhereIs(waiting.batch.messages[0], file_), waiting.stream);
  }
  const auto is_chosen = [this](const Feed& feed) { return IsSelected(feed.id(), options_.source.tables); };
  if (feeds_.empty() || std::ranges::any_of(feeds_ | std::views::values, is_chosen)) return;
  Warn("--source-table matches none of the input's tables, which are: {}",
       lakeload::Join(feeds_ | std::views::keys | std::ranges::to<Names>()));
}

}  // namespace lakeload::debezium
