#include "source/debezium/decoder.h"

#include "base/error.h"
#include "source/debezium/run_builder.h"
#include "source/text/bad_lines.h"

namespace lakeload::debezium {
namespace {

using Action = Event::Action;

class Decoder {
 public:
  explicit Decoder(std::shared_ptr<const Knowledge> known)
      : known_(*known), reader_(known_.file_table), result_{std::move(known)} {}

  Decoded Run(MessageBatch& batch, size_t first) && {
    result_.problem = ProblemOf([&] {
      for (result_.stop = first; batch.Has(result_.stop) && Take(batch.messages[result_.stop]); ++result_.stop) {
      }
    });
    if (result_.problem) {
      if (reader_.has_source())
        AppendStreamName(reader_.TableOfEvent(batch.messages[result_.stop]), result_.problem_stream);
      for (RunBuilder& run : open_ | std::views::values) run.DropRowsOf(index());
    }
    batch.Has(std::numeric_limits<size_t>::max());
    while (!open_.empty()) Close(*open_.begin()->first);
    return std::move(result_);
  }

 private:
  int32_t index() const { return static_cast<int32_t>(result_.stop); }

  void Close(const Stream& stream) {
    if (auto open = open_.extract(&stream)) result_.pieces[open.mapped().piece()] = open.mapped().Finish();
  }

  // Null if the stream has no shape for the schema. A tombstone's key fits any.
  RunBuilder* RunFor(const Stream& stream, const Event& event) {
    const auto suits = [&](const Shape& shape) {
      return event.action == Action::kTombstone || shape.schema == event.schema;
    };
    if (const auto open = open_.find(&stream); open != open_.end() && suits(open->second.shape())) return &open->second;
    for (const std::shared_ptr<const Shape>& shape : stream.shapes | std::views::reverse) {
      if (!suits(*shape)) continue;
      Close(stream);
      result_.pieces.emplace_back();
      return &open_.try_emplace(&stream, stream, *shape, result_.pieces.size() - 1).first->second;
    }
    return nullptr;
  }

  const Stream* FindStream(const Message& message) {
    name_.clear();
    AppendStreamName(reader_.TableOfEvent(message), name_);
    if (last_ != nullptr && last_->name == name_) return last_;
    const auto known = known_.streams.find(name_);
    return last_ = known != known_.streams.end() ? known->second.get() : nullptr;
  }

  // Empty if the table does not go by it and there is none.
  void FindPosition(const Message& message, const Event& event, const Stream& stream) {
    position_ = stream.position_prefix;
    if (stream.ordering == Ordering::kOffset) {
      position_ += '1';
      AppendHex(message.topic->partitions.size(), 4, position_);
      return AppendHex(message.number, 16, position_);
    }
    if (event.source->AppendPosition(stream.ordering, event.phase, position_)) return;
    position_.clear();
    if (stream.needs_position) {
      throw BadValue(std::format(
          "the event has no position{}, so it cannot be put in order. Keep Debezium's \"source\" fields, or name "
          "columns that order the rows with --order-by",
          stream.ordering == Ordering::kArrival ? ""
                                                : " (" + kOrderingNames[std::to_underlying(stream.ordering)] + ")"));
    }
  }

  // False if more must be known.
  bool Take(const Message& message) {
    const Event& event = reader_.Read(message);
    if (event.action == Action::kNone) return true;
    const bool is_tombstone = event.action == Action::kTombstone;
    const Stream* stream = is_tombstone ? StreamOfTombstone(message, known_) : FindStream(message);
    if (stream == nullptr) return is_tombstone;
    if (message.topic != nullptr) {
      const auto offsets = stream->first_offsets.find(message.topic);
      if (offsets == stream->first_offsets.end()) return false;
      if (message.number < offsets->second[message.partition]) return true;
    }
    if (stream->is_skipped) return true;
    FindPosition(message, event, *stream);
    if (event.action != Action::kTruncate) return TakeRow(message, event, *stream);
    // Its schema may be all that there is to make the table from.
    if (stream->shapes.empty() && !event.schema.empty()) return false;
    Close(*stream);
    result_.pieces.emplace_back(Decoded::Truncate{stream, {position_, event.source->CommitMicros()}, index()});
    return true;
  }

  bool TakeRow(const Message& message, const Event& event, const Stream& stream) {
    const bool deletes = event.action != Action::kUpsert;
    const JsonToken* key = deletes && !message.key.empty() ? reader_.ReadKey(message.key).columns : nullptr;
    if (event.row == nullptr && key == nullptr) {
      throw BadValue(
          "the delete names no key, as it has no \"before\" and no message key. Load it from Kafka, with JSON keys, or "
          "give the source table a replica identity that holds the key");
    }
    RunBuilder* run = RunFor(stream, event);
    if (run == nullptr) return false;
    if (!run->StartRow(event, key)) return false;
    const bool changes_key = !deletes && event.before != nullptr &&
                             run->HasOtherKey(*event.before, /*may_have_escapes=*/true) &&
                             run->HasOtherKey(*reader_.Before(), /*may_have_escapes=*/false);
    if (changes_key) {
      if (!run->StartRow({.action = Action::kDelete, .row = event.before}, nullptr)) return false;
      run->EndRow(/*deletes=*/true, position_, event, index());
      run->StartRow(event, key);
    }
    if (!run->EndRow(deletes, position_, event, index()) || deletes) return true;
    if (changes_key || event.is_create) run->NoteNewcomer();
    if (const JsonToken* former = reader_.ReadKey(message.former_key).columns) run->NoteFormerKey(*former);
    return true;
  }

  const Knowledge& known_;
  EventReader reader_;
  Decoded result_;
  std::map<const Stream*, RunBuilder> open_;
  const Stream* last_ = nullptr;
  std::string name_;
  std::string position_;
};

}  // namespace

void AppendStreamName(const SourceTable& table, std::string& out) {
  for (const std::string_view part : {table.database, table.schema}) {
    if (!part.empty()) out.append(part).push_back('.');
  }
  out += table.name;
}

const Stream* StreamOfTombstone(const Message& message, const Knowledge& known) {
  const Stream* found = nullptr;
  int streams = 0;
  for (const std::shared_ptr<const Stream>& stream : known.streams | std::views::values) {
    if (message.topic != nullptr && !stream->first_offsets.contains(message.topic)) continue;
    ++streams;
    if (stream->tombstones_delete) found = stream.get();
  }
  if (found != nullptr && (streams > 1 || message.topic == nullptr)) {
    throw BadValue(
        std::format("this tombstone is the only sign of a delete, but does not say of which {}. Set the transform's "
                    "delete.tombstone.handling.mode to rewrite",
                    message.topic != nullptr ? "table" : "key"));
  }
  return found;
}

Decoded Decode(MessageBatch& batch, size_t first, std::shared_ptr<const Knowledge> known) {
  return Decoder(std::move(known)).Run(batch, first);
}

}  // namespace lakeload::debezium
