#include "source/singer/messages.h"

#include <format>
#include <map>

#include "base/log.h"
#include "source/singer/stream_decoder.h"

namespace lakeload {
namespace {

using Stop = ParsedMessages::Stop;

// Records that are read twice, in a run of lines, before the short way is given up.
constexpr int kMostMisses = 16;

enum class Part : uint8_t { kType, kStream, kRecord, kTimeExtracted, kVersion, kOther };

Part PartOf(ondemand::field& member) {
  static constexpr std::string_view kNames[] = {"type", "stream", "record", "time_extracted", "version"};
  return static_cast<Part>(std::ranges::find(kNames, KeyOf(member)) - std::begin(kNames));
}

class MessageParser {
 public:
  MessageParser(LineCursor lines, const SingerStreams& known, const Options& options)
      : known_(known), options_(options), result_{.rest = lines} {}

  ParsedMessages Parse() && {
    try {
      for (; !result_.rest.done(); result_.rest.Advance()) {
        if (!TryToScanRecord() && !ParseLine()) break;
      }
    } catch (const simdjson::simdjson_error& error) {
      result_.problem = ExplainSyntax(error);
    } catch (const BadValue& problem) {
      result_.problem = problem;
    }
    if (result_.problem) StopAt(Stop::kBadLine, envelope_.stream.value_or(""));
    for (auto& [name, open] : open_) {
      open.records.by_table = open.decoder->Finish();
      result_.streams.push_back(std::move(open.records));
    }
    return std::move(result_);
  }

 private:
  struct OpenStream {
    ParsedMessages::Records records;
    std::optional<StreamDecoder> decoder;
  };

  struct Envelope {
    std::optional<std::string_view> type;
    std::optional<std::string_view> stream;
    bool has_record = false;
    bool record_is_decoded = false;
    RecordEnvelope of_record;
  };

  // Null for a stream that is not known.
  OpenStream* Find(std::string_view name) {
    if (last_ != nullptr && last_->records.stream->name() == name) return last_;
    if (const auto open = open_.find(name); open != open_.end()) return last_ = &open->second;
    const auto known = known_.find(name);
    if (known == known_.end()) return nullptr;
    last_ = &open_[known->first];
    last_->records.stream = known->second;
    last_->decoder.emplace(known->second->tables(), RecordOrigin::kMessage);
    return last_;
  }

  static void TakeName(ondemand::value value, std::string_view key, std::optional<std::string_view>& name) {
    // Unescaping is rarely needed, and costs a copy.
    const std::string_view raw = value.raw_json_token();
    if (!name && raw.size() > 2 && raw.starts_with('"') && raw.ends_with('"') && !raw.contains('\\')) {
      name = std::string_view(raw.data() + 1, raw.size() - 2);
    } else if (name || value.get_string().get(name.emplace()) != simdjson::SUCCESS || name->empty()) {
      throw BadValue(std::format("the message must have one \"{}\", a string that is not empty. Correct the tap", key));
    }
  }

  static void Decode(ondemand::value record, OpenStream& stream) {
    if (!record.raw_json_token().starts_with('{')) throw BadValue("the record is not a JSON object. Correct the tap");
    if (!stream.records.stream->tables().empty()) stream.decoder->Add(record.get_object());
  }

  // Decodes the record on the way, if the members that say what it is come before it, as they nearly always do.
  void ReadEnvelope() {
    envelope_ = {};
    for (ondemand::field member : parser_.Start(result_.rest.line())) {
      const Part part = PartOf(member);
      if (part == Part::kType) {
        TakeName(member.value(), "type", envelope_.type);
      } else if (part == Part::kStream) {
        TakeName(member.value(), "stream", envelope_.stream);
      } else if (part == Part::kRecord) {
        if (std::exchange(envelope_.has_record, true)) throw BadValue("the message has two records. Correct the tap");
        OpenStream* stream = envelope_.type == "RECORD" && envelope_.stream ? Find(*envelope_.stream) : nullptr;
        if (stream != nullptr) Decode(member.value(), *stream);
        envelope_.record_is_decoded = stream != nullptr;
      } else if (part != Part::kOther) {
        TakeMetadata(member, part);
      }
    }
    parser_.CheckEnd();
  }

  void TakeMetadata(ondemand::field& member, Part part) {
    JsonToken& token = part == Part::kVersion ? envelope_.of_record.version : envelope_.of_record.time_extracted;
    if (options_.singer.adds_metadata && !ReadScalar(member.value(), token))
      throw BadValue("the message's version or time_extracted is not a plain value. Correct the tap");
  }

  bool Accept(OpenStream& stream) const {
    const int64_t line = result_.rest.number();
    stream.decoder->Accept(line, envelope_.of_record);
    if (std::exchange(stream.records.last_line, line) == 0) stream.records.first_line = line;
    return true;
  }

  bool StopAt(Stop stop, std::string_view stream) {
    result_.stop = stop;
    result_.stream_name = stream;
    return false;
  }

  // The short way for a good RECORD of a known stream. False, with nothing done, leaves the line to ParseLine.
  bool TryToScanRecord() {
    if (misses_ > kMostMisses || !scanner_.Start(result_.rest.line())) return false;
    envelope_ = {};
    OpenStream* stream = nullptr;
    if (!ScanEnvelope(stream)) {
      if (envelope_.record_is_decoded) stream->decoder->TakeBack();
      if (envelope_.has_record) ++misses_;
      return false;
    }
    envelope_.record_is_decoded ? stream->decoder->Keep() : stream->decoder->Add(early_record_.front());
    return Accept(*stream);
  }

  bool ScanEnvelope(OpenStream*& stream) {
    if (!scanner_.Take('{')) return false;
    do {
      if (scanner_.Take("\"type\":")) {
        if (envelope_.type || !scanner_.Take("\"RECORD\"")) return false;
        envelope_.type = "RECORD";
      } else if (scanner_.Take("\"stream\":")) {
        if (envelope_.stream || !scanner_.TakeString(envelope_.stream.emplace())) return false;
        stream = Find(*envelope_.stream);
        if (stream == nullptr || stream->records.stream->tables().empty()) return false;
      } else if (scanner_.Take("\"record\":")) {
        if (std::exchange(envelope_.has_record, true) || !ScanRecord(stream)) return false;
      } else if (scanner_.Take("\"time_extracted\":")) {
        if (!scanner_.TakeScalar(envelope_.of_record.time_extracted)) return false;
      } else if (!scanner_.Take("\"version\":") || !scanner_.TakeScalar(envelope_.of_record.version)) {
        return false;
      }
    } while (scanner_.Take(','));
    return scanner_.Take('}') && scanner_.done() && envelope_.type && stream != nullptr && envelope_.has_record;
  }

  bool ScanRecord(OpenStream* stream) {
    if (stream != nullptr) return envelope_.record_is_decoded = stream->decoder->TryToScan(scanner_);
    early_record_.clear();
    return scanner_.next() == '{' && scanner_.TakeValue({}, early_record_);
  }

  // False to stop.
  bool ParseLine() {
    ReadEnvelope();
    if (!envelope_.type) {
      throw BadValue(
          "the line has no \"type\", so it is no Singer message. For plain rows, use --format jsonl; for Debezium's "
          "events, --format debezium");
    }
    if (envelope_.record_is_decoded) return Accept(*last_);
    const std::string_view type = *envelope_.type;
    if (type == "STATE") return TakeState();
    if (type != "RECORD" && type != "SCHEMA" && type != "ACTIVATE_VERSION" && type != "BATCH") {
      throw BadValue(
          std::format("\"{}\" is not a type of Singer message. For plain rows, use --format jsonl", Excerpt(type)));
    }
    if (!envelope_.stream) throw BadValue(std::format("the {} message names no stream. Correct the tap", type));
    OpenStream* stream = Find(*envelope_.stream);
    if (type == "SCHEMA") {
      return (stream != nullptr && stream->records.stream->message() == result_.rest.line()) ||
             StopAt(Stop::kSchema, *envelope_.stream);
    }
    if (stream == nullptr || type != "RECORD") {
      result_.type = type;
      return StopAt(stream == nullptr ? Stop::kUnknownStream
                    : type == "BATCH" ? Stop::kBatch
                                      : Stop::kActivateVersion,
                    *envelope_.stream);
    }
    if (!envelope_.has_record) throw BadValue("the RECORD message has no \"record\". Correct the tap");
    // Reading the line again voids the strings that were taken from it.
    envelope_.stream = stream->records.stream->name();
    for (ondemand::field member : parser_.Restart()) {
      const Part part = PartOf(member);
      if (part == Part::kRecord) Decode(member.value(), *stream);
      if (part == Part::kTimeExtracted || part == Part::kVersion) TakeMetadata(member, part);
    }
    return Accept(*stream);
  }

  bool TakeState() {
    JsonTokens tokens;
    Tokenize(parser_.Restart(), {}, tokens);
    const JsonToken* value = tokens.front().Find("value");
    if (value == nullptr) throw BadValue("the STATE message has no \"value\". Correct the tap");
    const bool is_empty = value->kind == JsonKind::kNull || (value->is_container() && value->span == 1);
    // Each state cuts the records around it, and some taps send one after every record.
    std::vector<ParsedMessages::State>& states = result_.states;
    const int64_t line = result_.rest.number();
    if (!states.empty() && states.back().line - kept_state_line_ < options_.run.commit_rows / 16) states.pop_back();
    if (!states.empty()) kept_state_line_ = states.back().line;
    states.push_back({line, is_empty ? "" : JsonText(*value)});
    return true;
  }

  const SingerStreams& known_;
  const Options& options_;
  Envelope envelope_;
  LineParser parser_;
  JsonScanner scanner_;
  JsonTokens early_record_;  // One that comes before its stream's name.
  int misses_ = 0;
  std::map<std::string_view, OpenStream> open_;
  OpenStream* last_ = nullptr;
  ParsedMessages result_;
  int64_t kept_state_line_ = result_.rest.number();
};

}  // namespace

ParsedMessages ParseMessages(LineCursor lines, const SingerStreams& known, const Options& options) {
  return MessageParser(lines, known, options).Parse();
}

int64_t VersionOf(const JsonToken& message) {
  const JsonToken* version = message.Find("version");
  const std::optional<int64_t> number = version != nullptr ? IntegerOf<int64_t>(version->text) : std::nullopt;
  if (!number) throw BadValue("the message's \"version\" must be a whole number of 64 bits. Correct the tap");
  return *number;
}

bool IsSingerMessage(std::string_view line) {
  try {
    const JsonDocument message(line);
    const JsonToken& root = message.root();
    const JsonToken* type = root.Find("type");
    if (type == nullptr) return false;
    if (type->text == "STATE") return root.Find("value") != nullptr && root.CountMembers() == 2;
    const std::map<std::string_view, std::string_view> payloads = {
        {"SCHEMA", "schema"}, {"RECORD", "record"}, {"ACTIVATE_VERSION", "version"}, {"BATCH", "manifest"}};
    const auto payload = payloads.find(type->text);
    return payload != payloads.end() && root.Find("stream") != nullptr && root.Find(payload->second) != nullptr;
  } catch (const BadValue&) {
    return false;
  }
}

}  // namespace lakeload
