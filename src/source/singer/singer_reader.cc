#include "source/singer/singer_reader.h"

#include <algorithm>

#include "base/error.h"
#include "base/log.h"

namespace lakeload {
namespace {

class SingerPipe : public Source {
 public:
  SingerPipe(std::string path, const Options& options) : path_(std::move(path)), options_(options) {}

  bool is_pipe() const override { return true; }
  void Read(LoadSink& sink) override {
    SingerReader(sink, options_, {}).Read(OpenPipe(path_), PipeName(path_), nullptr);
  }

 private:
  std::string path_;
  const Options& options_;
};

}  // namespace

std::unique_ptr<Source> OpenSingerPipe(std::string path, const Options& options) {
  return std::make_unique<SingerPipe>(std::move(path), options);
}

void SingerReader::Read(std::unique_ptr<ByteStream> bytes, const std::string& name, Input* input) {
  name_ = name;
  input_ = input;
  streams_ = std::make_shared<const SingerStreams>();
  sink_.ExpectCheckpoints();
  ParseInOrder(
      ChunkReader(std::move(bytes), name), options_.run.memory_bytes,
      [this](const TextChunk& chunk) { return std::pair(chunk, ParseMessages(LineCursor(chunk), *streams_.load())); },
      [this](std::pair<TextChunk, ParsedMessages>& ahead) { Consume(ahead.first, std::move(ahead.second)); });
}

bool SingerReader::IsCurrent(const ParsedMessages& parsed) const {
  const std::shared_ptr<const SingerStreams> streams = streams_.load();
  return std::ranges::all_of(parsed.streams, [&](const ParsedMessages::Records& records) {
    return streams->at(records.stream->name()) == records.stream;
  });
}

void SingerReader::Consume(const TextChunk& chunk, ParsedMessages parsed) {
  using enum ParsedMessages::Stop;
  if (!IsCurrent(parsed)) parsed = ParseMessages(LineCursor(chunk), *streams_.load());
  for (Emit(parsed); parsed.stop != kEnd; Emit(parsed)) {
    LineCursor rest = parsed.rest;
    if (parsed.stop == kBadLine) throw Error(ErrorKind::kBadInput, parsed.problem->At(AtLine(name_, rest.number())));
    if (parsed.stop == kSchema) {
      Declare(rest.line(), rest.number());
      rest.Advance();
    } else if (!streams_.load()->contains(parsed.stream_name)) {
      const auto earlier = ever_declared_.find(parsed.stream_name);
      if (earlier == ever_declared_.end()) {
        Fail(ErrorKind::kBadInput,
             "{}: a RECORD of stream {} comes before its SCHEMA. Load the tap's output from its start",
             AtLine(name_, rest.number()), Excerpt(parsed.stream_name));
      }
      Declare(earlier->second->message(), rest.number());
    }
    parsed = ParseMessages(rest, *streams_.load());
  }
  sink_.Tick();
}

void SingerReader::Declare(std::string_view message, int64_t line) {
  const SingerContext context{sink_, options_.source, inputs_, input_, AtLine(name_, line)};
  try {
    const auto stream = std::make_shared<const SingerStream>(message, context);
    auto streams = std::make_shared<SingerStreams>(*streams_.load());
    (*streams)[stream->name()] = ever_declared_[stream->name()] = stream;
    streams_ = std::move(streams);
  } catch (const BadValue& problem) {
    throw Error(ErrorKind::kBadInput, problem.At(context.where));
  }
}

// The STATE goes exactly between the records that it covers and those after it, as a commit may happen there.
void SingerReader::Emit(const ParsedMessages& parsed) {
  const auto covered = [&](const ParsedMessages::Records& records) {
    return std::ranges::lower_bound(records.lines, parsed.state_line) - records.lines.begin();
  };
  for (const ParsedMessages::Records& records : parsed.streams) EmitRows(records, 0, covered(records));
  if (parsed.state) sink_.Reach({std::string(kSingerSource), *parsed.state});
  for (const ParsedMessages::Records& records : parsed.streams) {
    EmitRows(records, covered(records), std::ssize(records.lines));
    for (const std::string& property : records.undeclared) {
      Warn("stream {}: the property {} is not in the schema, so it is not loaded", records.stream->name(),
           Excerpt(property));
    }
  }
}

void SingerReader::EmitRows(const ParsedMessages::Records& records, int64_t begin, int64_t end) {
  if (!records.rows || begin == end) return;
  records.stream->table().Write({.rows = records.rows->Slice(begin, end - begin),
                                 .origin = [&](int64_t row) { return AtLine(name_, records.lines[begin + row]); }});
}

}  // namespace lakeload
