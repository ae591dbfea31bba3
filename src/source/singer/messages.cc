#include "source/singer/messages.h"

#include <cstring>
#include <format>
#include <map>

#include "base/log.h"

namespace lakeload {
namespace {

using Stop = ParsedMessages::Stop;

enum class Part : uint8_t { kType, kStream, kRecord, kOther };

Part PartOf(ondemand::field& member) {
  // The line's padding makes these reads safe.
  const char* raw = member.key().raw();
  if (std::memcmp(raw, "type\"", 5) == 0) return Part::kType;
  if (std::memcmp(raw, "stream\"", 7) == 0) return Part::kStream;
  if (std::memcmp(raw, "record\"", 7) == 0) return Part::kRecord;
  const std::string_view key = KeyOf(member);
  return key == "type" ? Part::kType : key == "stream" ? Part::kStream : key == "record" ? Part::kRecord : Part::kOther;
}

class MessageParser {
 public:
  MessageParser(LineCursor lines, const SingerStreams& known) : known_(known), result_{.rest = lines} {}

  ParsedMessages Parse() && {
    try {
      for (; !result_.rest.done(); result_.rest.Advance()) {
        if (!ParseLine()) break;
      }
    } catch (const simdjson::simdjson_error& error) {
      result_.problem = ExplainSyntax(error);
    } catch (const BadValue& problem) {
      result_.problem = problem;
    }
    if (result_.problem) result_.stop = Stop::kBadLine;
    for (auto& [name, open] : open_) {
      if (open.decoder) {
        open.records.rows = open.decoder->Finish(std::ssize(open.records.lines));
        open.records.undeclared.assign(open.decoder->undeclared().begin(), open.decoder->undeclared().end());
      }
      result_.streams.push_back(std::move(open.records));
    }
    return std::move(result_);
  }

 private:
  struct OpenStream {
    ParsedMessages::Records records;
    std::optional<RecordDecoder> decoder;
  };

  struct Envelope {
    std::optional<std::string_view> type;
    std::optional<std::string_view> stream;
    bool has_record = false;
    bool record_is_decoded = false;
  };

  // Null for a stream that is not known.
  OpenStream* Find(std::string_view name) {
    if (last_ != nullptr && last_->records.stream->name() == name) return last_;
    const auto known = known_.find(name);
    if (known == known_.end()) return nullptr;
    last_ = &open_[known->first];
    if (!last_->records.stream) {
      last_->records.stream = known->second;
      if (known->second->shape() != nullptr) last_->decoder.emplace(*known->second->shape());
    }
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
    if (stream.decoder) stream.decoder->Add(record.get_object());
  }

  // Decodes the record on the way, if the members that say what it is come before it, as they nearly always do.
  Envelope ReadEnvelope() {
    Envelope envelope;
    for (ondemand::field member : parser_.Start(result_.rest.line())) {
      const Part part = PartOf(member);
      if (part == Part::kType) {
        TakeName(member.value(), "type", envelope.type);
      } else if (part == Part::kStream) {
        TakeName(member.value(), "stream", envelope.stream);
      } else if (part == Part::kRecord) {
        if (std::exchange(envelope.has_record, true)) throw BadValue("the message has two records. Correct the tap");
        OpenStream* stream = envelope.type == "RECORD" && envelope.stream ? Find(*envelope.stream) : nullptr;
        if (stream != nullptr) Decode(member.value(), *stream);
        envelope.record_is_decoded = stream != nullptr;
      }
    }
    parser_.CheckEnd();
    return envelope;
  }

  bool StopAt(Stop stop, std::string_view stream) {
    result_.stop = stop;
    result_.stream_name = stream;
    return false;
  }

  // False to stop.
  bool ParseLine() {
    const Envelope envelope = ReadEnvelope();
    if (!envelope.type) {
      throw BadValue(
          "the line has no \"type\", so it is no Singer message. For plain rows, use --format jsonl; for Debezium's "
          "events, --format debezium");
    }
    if (envelope.record_is_decoded) {
      last_->records.lines.push_back(result_.rest.number());
      return true;
    }
    const std::string_view type = *envelope.type;
    if (type == "STATE") return TakeState();
    if (type == "BATCH") throw BadValue("BATCH messages are not handled. Turn off the tap's batch_config");
    if (type != "RECORD" && type != "SCHEMA" && type != "ACTIVATE_VERSION") {
      throw BadValue(
          std::format("\"{}\" is not a type of Singer message. For plain rows, use --format jsonl", Excerpt(type)));
    }
    if (!envelope.stream) throw BadValue(std::format("the {} message names no stream. Correct the tap", type));
    OpenStream* stream = Find(*envelope.stream);
    if (type == "SCHEMA") {
      return (stream != nullptr && stream->records.stream->message() == result_.rest.line()) ||
             StopAt(Stop::kSchema, *envelope.stream);
    }
    if (type == "ACTIVATE_VERSION") {
      Warn(
          "stream {}: ACTIVATE_VERSION is ignored, so rows that the source no longer has stay. --full-refresh removes "
          "them",
          *envelope.stream);
      return true;
    }
    if (stream == nullptr) return StopAt(Stop::kUnknownStream, *envelope.stream);
    if (!envelope.has_record) throw BadValue("the RECORD message has no \"record\". Correct the tap");
    for (ondemand::field member : parser_.Restart()) {
      if (PartOf(member) == Part::kRecord) Decode(member.value(), *stream);
    }
    stream->records.lines.push_back(result_.rest.number());
    return true;
  }

  bool TakeState() {
    JsonTokens tokens;
    Tokenize(parser_.Restart(), {}, tokens);
    const JsonToken* value = tokens.front().Find("value");
    if (value == nullptr) throw BadValue("the STATE message has no \"value\". Correct the tap");
    const bool is_empty = value->kind == JsonKind::kNull || (value->is_container() && value->span == 1);
    result_.state = is_empty ? "" : JsonText(*value);
    result_.state_line = result_.rest.number();
    return true;
  }

  const SingerStreams& known_;
  LineParser parser_;
  std::map<std::string_view, OpenStream> open_;
  OpenStream* last_ = nullptr;
  ParsedMessages result_;
};

}  // namespace

ParsedMessages ParseMessages(LineCursor lines, const SingerStreams& known) {
  return MessageParser(lines, known).Parse();
}

bool IsSingerMessage(std::string_view line) {
  try {
    const JsonDocument message(line);
    const JsonToken& root = message.root();
    const JsonToken* type = root.Find("type");
    if (type == nullptr) return false;
    if (type->text == "STATE") return root.Find("value") != nullptr && root.CountMembers() == 2;
    const std::map<std::string_view, std::string_view> payloads = {
        {"SCHEMA", "schema"}, {"RECORD", "record"}, {"ACTIVATE_VERSION", "version"}};
    const auto payload = payloads.find(type->text);
    return payload != payloads.end() && root.Find("stream") != nullptr && root.Find(payload->second) != nullptr;
  } catch (const BadValue&) {
    return false;
  }
}

}  // namespace lakeload
