#include "source/singer/singer_reader.h"

#include <algorithm>

#include "base/log.h"
#include "base/signals.h"
#include "source/singer/bad_records.h"
#include "source/singer/batch_reader.h"
#include "source/text/bad_lines.h"

namespace lakeload {
namespace {

constexpr double kIdleSeconds = 2;

class SingerPipe : public Source {
 public:
  SingerPipe(std::string path, const Options& options) : path_(std::move(path)), options_(options) {
    if (options.singer.is_target) wind_down_.emplace();
  }

  bool is_pipe() const override { return true; }

  void Read(LoadSink& sink) override {
    SingerReader reader(sink, options_, {});
    reader.Read(OpenPipe(path_), PipeName(path_), nullptr);
    reader.Finish();
  }

 private:
  std::string path_;
  const Options& options_;
  std::optional<WindDown> wind_down_;
};

// The lines at which a table's records start to come from another stream than before, in order.
std::vector<int64_t> LinesWhereStreamsAlternate(const ParsedMessages& parsed) {
  std::map<const TableSink*, std::vector<const DecodedRecords*>> feeds;
  for (const ParsedMessages::Records& records : parsed.streams) {
    for (const auto& [table, decoded] : std::views::zip(records.stream->tables(), records.by_table))
      feeds[&table->sink()].push_back(&decoded);
  }
  std::vector<int64_t> turns;
  for (const std::vector<const DecodedRecords*>& streams : feeds | std::views::values) {
    if (streams.size() < 2) continue;
    std::map<int64_t, const DecodedRecords*> by_line;
    for (const DecodedRecords* stream : streams) {
      for (const int64_t line : stream->numbers) by_line[line] = stream;
    }
    for (const DecodedRecords* last = nullptr; const auto& [line, stream] : by_line) {
      if (std::exchange(last, stream) != stream) turns.push_back(line);
    }
  }
  std::ranges::sort(turns);
  return turns;
}

int64_t CountColumns(const ParsedMessages& parsed) {
  int64_t columns = 0;
  for (const ParsedMessages::Records& records : parsed.streams) {
    for (const DecodedRecords& decoded : records.by_table) columns += decoded.rows->num_columns();
  }
  return columns;
}

std::string StepOf(const std::string& stream, const TableSink& table) {
  return std::format("the {} of stream {}", table.rule().mode == Mode::kOverwrite ? "overwrite" : "purge", stream);
}

}  // namespace

std::unique_ptr<Source> OpenSingerPipe(std::string path, const Options& options) {
  return std::make_unique<SingerPipe>(std::move(path), options);
}

void SingerReader::Read(std::unique_ptr<ByteStream> bytes, const std::string& name, Input* input) {
  name_ = name;
  input_ = input;
  progress_.StartFile(name);
  input_start_ += int64_t{1} << 40;
  streams_ = std::make_shared<const SingerStreams>();
  sink_.ExpectCheckpoints();
  ParseInOrder(
      ChunkReader(std::move(bytes), name).FittedTo([this] { return busy_columns_.load(); }, options_.run.memory_bytes),
      options_.run.memory_bytes,
      [this](const TextChunk& chunk) {
        return std::pair(chunk, ParseMessages(LineCursor(chunk), *streams_.load(), options_));
      },
      [this](std::pair<TextChunk, ParsedMessages>& ahead) { Consume(ahead.first, std::move(ahead.second)); });
}

std::string SingerReader::Where(const std::string& stream, int64_t line) const {
  // A target's user never sees the input, and so needs more than its line.
  const bool names_stream = options_.singer.is_target && !stream.empty();
  return names_stream ? std::format("stream {} in {}", Excerpt(stream), AtLine(name_, line)) : AtLine(name_, line);
}

bool SingerReader::IsCurrent(const ParsedMessages& parsed) const {
  const std::shared_ptr<const SingerStreams> streams = streams_.load();
  return std::ranges::all_of(parsed.streams, [&](const ParsedMessages::Records& records) {
    return streams->at(records.stream->name()) == records.stream;
  });
}

void SingerReader::Consume(const TextChunk& chunk, ParsedMessages parsed) {
  if (!IsCurrent(parsed)) parsed = ParseMessages(LineCursor(chunk), *streams_.load(), options_);
  if (!parsed.streams.empty()) busy_columns_ = CountColumns(parsed);
  for (Emit(parsed, chunk); parsed.stop != ParsedMessages::Stop::kEnd; Emit(parsed, chunk)) {
    LineCursor rest = parsed.rest;
    try {
      if (TakeLine(parsed, chunk)) rest.Advance();
    } catch (const BadValue& problem) {
      std::string message = problem.At(Where(parsed.stream_name, rest.number()));
      if (IsCutOff(rest.line(), chunk)) message += kCutOffNote;
      if (const std::string step = PendingStep(); !step.empty())
        message += std::format(". For now {} is held back", step);
      throw Error(ErrorKind::kBadInput, message);
    }
    parsed = ParseMessages(rest, *streams_.load(), options_);
  }
  if (!chunk.text.empty()) silence_ = Stopwatch();
  // No state is on its way from a tap that is silent.
  silence_.seconds() >= kIdleSeconds ? sink_.Pause(/*may_commit=*/true) : sink_.Tick();
}

bool SingerReader::TakeLine(const ParsedMessages& parsed, const TextChunk& chunk) {
  using enum ParsedMessages::Stop;
  const std::string& name = parsed.stream_name;
  const std::string_view line = parsed.rest.line();
  const int64_t number = parsed.rest.number();
  if (parsed.stop == kBadLine) {
    const bool may_go_on = IsCutOff(line, chunk) ? WindDown::WasAsked() : TryToReject(parsed);
    if (!may_go_on) throw BadValue(*parsed.problem);
  } else if (parsed.stop == kSchema) {
    // A file that declares the stream itself may be a later sync, whose batches are not of an earlier file's version.
    if (!streams_.load()->contains(name)) versions_.erase(name);
    Declare(line, Where(name, number));
  } else if (parsed.stop == kActivateVersion) {
    ActivateVersion(*streams_.load()->at(name), JsonDocument(line).root());
  } else if (parsed.stop == kBatch) {
    const auto version = versions_.find(name);
    ReadBatch(JsonDocument(line).root(), *streams_.load()->at(name),
              version != versions_.end() ? std::optional(version->second) : std::nullopt, sink_, options_);
    progress_.NoteRecords(name, input_start_ + number, input_start_ + number);
    sink_.Tick();
  } else if (streams_.load()->contains(name)) {
    return false;
  } else if (const auto earlier = ever_declared_.find(name); earlier != ever_declared_.end()) {
    Declare(earlier->second->message(), Where(name, number));
    return false;
  } else if (parsed.type != "ACTIVATE_VERSION" || options_.singer.is_target || ActivatesVersions(name)) {
    throw BadValue(std::format("{} {} of stream {} comes before its SCHEMA. Load the tap's output from its start",
                               parsed.type.starts_with('A') ? "an" : "a", parsed.type, Excerpt(name)));
  }
  return true;
}

bool SingerReader::TryToReject(const ParsedMessages& parsed) {
  const int64_t number = parsed.rest.number();
  const std::optional<std::string> name = StreamOfBadRecord(parsed.rest.line());
  if (!name || !ever_declared_.contains(*name)) return false;
  if (!streams_.load()->contains(*name)) Declare(ever_declared_.at(*name)->message(), Where(*name, number));
  const std::shared_ptr<const SingerStream> stream = streams_.load()->at(*name);
  // No table wants the stream's records, as when they have had this load.
  if (stream->tables().empty())
    return (options_.of_stream ? options_.of_stream(*name) : options_).table.on_error == OnError::kReject;
  if (!RejectsBadRecords(*stream)) return false;
  RejectMessage(*stream, {parsed.rest.line(), number, Where(*name, number), *parsed.problem});
  progress_.NoteRecords(*name, input_start_ + number, input_start_ + number);
  return true;
}

void SingerReader::Declare(std::string_view message, const std::string& where) {
  const auto stream = std::make_shared<const SingerStream>(
      message, SingerContext{sink_, options_, maps_, inputs_, input_, started_at_ms_, where, newest_versions_});
  for (const std::unique_ptr<StreamTable>& table : stream->tables())
    tables_.try_emplace(table->stream().name(), &table->sink()).first->second.streams.insert(stream->name());
  auto streams = std::make_shared<SingerStreams>(*streams_.load());
  (*streams)[stream->name()] = ever_declared_[stream->name()] = stream;
  streams_ = std::move(streams);
  progress_.NoteStream(stream->name());
}

bool SingerReader::ActivatesVersions(const std::string& stream) const {
  if (options_.singer.activates_versions && !options_.singer.adds_metadata)
    Warn(
        "stream {}: ACTIVATE_VERSION is ignored without --add-record-metadata, so rows that the source no longer has "
        "stay",
        stream);
  return options_.singer.activates_versions && options_.singer.adds_metadata;
}

void SingerReader::ActivateVersion(const SingerStream& stream, const JsonToken& message) {
  if (stream.tables().empty() || !ActivatesVersions(stream.name())) return;
  const int64_t version = versions_[stream.name()] = VersionOf(message);
  for (const std::unique_ptr<StreamTable>& table : stream.tables()) {
    FedTable& fed = tables_.at(table->stream().name());
    // One stream must not call off the purge of another, which is refused at the end of input.
    if (fed.activated && fed.streams.size() > 1 && fed.sink->destroys_rows()) continue;
    fed.sink->Purge(kVersionProperty, version);
    fed.has_changed_version |= fed.activated.value_or(version) != version;
    fed.activated = version;
  }
}

// Each STATE goes exactly between the records that it covers and those after it, as a commit may happen there.
void SingerReader::Emit(const ParsedMessages& parsed, const TextChunk& chunk) {
  LineFinder lines(chunk);
  int64_t written = 0;
  const auto write_by_stream = [&](int64_t line) {
    for (const ParsedMessages::Records& records : parsed.streams) {
      const RecordPlaces places{[&](int64_t number) { return Where(records.stream->name(), number); }, std::ref(lines)};
      for (const auto& [table, decoded] : std::views::zip(records.stream->tables(), records.by_table))
        table->Write(decoded, written, line, places);
    }
    written = line;
  };
  const std::vector<int64_t> turns = LinesWhereStreamsAlternate(parsed);
  auto turn = turns.begin();
  const auto write_until = [&](int64_t line) {
    for (; turn != turns.end() && *turn < line; ++turn) write_by_stream(*turn);
    write_by_stream(line);
  };
  for (const ParsedMessages::State& state : parsed.states) {
    write_until(state.line);
    sink_.Reach({std::string(kSingerSource), state.value});
  }
  write_until(parsed.stop == ParsedMessages::Stop::kEnd ? std::numeric_limits<int64_t>::max() : parsed.rest.number());
  if (!parsed.states.empty()) progress_.NoteState(parsed.states.back().value);
  for (const ParsedMessages::Records& records : parsed.streams) {
    if (records.last_line > 0)
      progress_.NoteRecords(records.stream->name(), input_start_ + records.first_line,
                            input_start_ + records.last_line);
  }
}

std::string SingerReader::PendingStep() const {
  const auto pending =
      std::ranges::find_if(tables_, [](const auto& table) { return table.second.sink->destroys_rows(); });
  return pending == tables_.end() ? "" : StepOf(pending->first, *pending->second.sink);
}

// A table guards against a run with no records, but here the records of an earlier sync stand in for the last one's.
void SingerReader::RefuseEmptyLastSync(const std::string& name, const FedTable& table) const {
  if (!table.activated || !table.has_changed_version || !table.sink->destroys_rows() ||
      table.sink->rule().mode == Mode::kHistory || !newest_versions_.at(name).IsOlderThan(*table.activated))
    return;
  if ((options_.of_stream ? options_.of_stream(name) : options_).table.allow_empty) return;
  Fail(ErrorKind::kRefused,
       "stream {} has activated version {} but has no rows of it, so the input looks cut short: the purge would take "
       "every row that came, and is held back. If that is meant, add --allow-empty",
       name, *table.activated);
}

void SingerReader::Finish() const {
  if (!name_.empty()) maps_.WarnOfUnmatched();
  if (WindDown::WasAsked()) {
    const std::string step = options_.run.load_id.empty() ? PendingStep() : "load " + options_.run.load_id;
    if (!step.empty())
      Fail(ErrorKind::kRetry, "a signal cut the input short, so {} is held back and nothing more is loaded. Run again",
           step);
    Warn("a signal ended the input; what was read until then is loaded");
  }
  for (const auto& [name, table] : tables_) {
    // An id that a part of the input has used up would make the retry skip the rest.
    if (!table.sink->destroys_rows() && options_.run.load_id.empty()) continue;
    if (table.activated && table.sink->destroys_rows() && table.streams.size() > 1) {
      Fail(ErrorKind::kRefused,
           "streams {} all land as {}, so the ACTIVATE_VERSION of one would purge the others' rows. Give each its own "
           "__alias__, or set process_activate_version_messages to false",
           Join({table.streams.begin(), table.streams.end()}), name);
    }
    RefuseEmptyLastSync(name, table);
    for (const std::string& stream : table.streams) {
      const std::string sign = options_.singer.trusts_end_of_input ? "" : progress_.SignOfBeingUnfinished(stream);
      if (sign.empty()) continue;
      Fail(ErrorKind::kBadInput,
           "{}. So {} is held back and nothing more is loaded. See why the tap "
           "stopped, and run it again; if it did finish, add --trust-end-of-input",
           sign, table.sink->destroys_rows() ? StepOf(name, *table.sink) : "load " + options_.run.load_id);
    }
  }
}

}  // namespace lakeload
