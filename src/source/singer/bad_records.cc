#include "source/singer/bad_records.h"

#include <algorithm>
#include <memory>
#include <vector>

#include <re2/re2.h>

#include "base/number_text.h"
#include "source/text/bad_lines.h"

namespace lakeload {
namespace {

// Null if the line is no JSON object.
std::unique_ptr<JsonDocument> DocumentOf(std::string_view line) {
  std::unique_ptr<JsonDocument> document;
  ProblemOf([&] { document = std::make_unique<JsonDocument>(line); });
  return document;
}

// Null unless there is just one.
const JsonToken* OnlyMember(const JsonToken& object, std::string_view name, JsonKind kind) {
  const JsonToken* last = object.Find(name);
  for (const JsonToken& member : object) {
    if (member.key == name) return &member == last && member.kind == kind ? last : nullptr;
  }
  return nullptr;
}

// A message that was cut off may have run into the next, which could be of any kind.
std::optional<std::string> StreamOfBrokenRecord(std::string_view line) {
  static const re2::RE2 start(R"re(\{\s*(?:"type"\s*:\s*"RECORD"\s*,\s*"stream"\s*:\s*"([^"\\]+)"|)re"
                              R"re("stream"\s*:\s*"([^"\\]+)"\s*,\s*"type"\s*:\s*"RECORD")\s*,)re",
                              re2::RE2::Latin1);
  static const re2::RE2 another(R"re("type"\s*:\s*"(?:RECORD|SCHEMA|STATE|ACTIVATE_VERSION|BATCH)")re",
                                re2::RE2::Latin1);
  std::string name_after_type;
  std::string name_before_type;
  if (!re2::RE2::Consume(&line, start, &name_after_type, &name_before_type) || re2::RE2::PartialMatch(line, another))
    return std::nullopt;
  return name_after_type + name_before_type;
}

// `record` is null if the line has none that can be read.
void RejectWhereUnfit(const SingerStream& stream, const BadRecord& bad, const JsonToken* record, RecordOrigin origin,
                      const RecordEnvelope& envelope) {
  const std::vector<std::unique_ptr<StreamTable>>& tables = stream.tables();
  std::vector<std::optional<BadValue>> problems(tables.size());
  std::vector<DecodedRecords> decoded(tables.size());
  for (size_t index = 0; record != nullptr && tables.size() > 1 && index < tables.size(); ++index) {
    StreamDecoder decoder({&tables[index], 1}, origin);
    problems[index] = ProblemOf([&] {
      decoder.Add(*record);
      decoder.Accept(bad.number, envelope);
    });
    decoded[index] = std::move(decoder.Finish().front());
  }
  if (std::ranges::none_of(problems, &std::optional<BadValue>::has_value)) std::ranges::fill(problems, bad.problem);
  const RecordPlaces places{[&](int64_t /*number*/) { return bad.where; },
                            [&](int64_t /*number*/) { return std::string(bad.line); }};
  for (const auto& [table, problem, records] : std::views::zip(tables, problems, decoded)) {
    if (problem) {
      table->Reject(
          {bad.where, std::string(bad.line), problem->At(bad.where), IntegerOf<int64_t>(envelope.version.text)});
    } else {
      table->Write(records, bad.number, bad.number + 1, places);
    }
  }
}

}  // namespace

std::optional<std::string> StreamOfBadRecord(std::string_view line) {
  const std::unique_ptr<JsonDocument> message = DocumentOf(line);
  if (!message) return StreamOfBrokenRecord(line);
  const JsonToken* type = OnlyMember(message->root(), "type", JsonKind::kString);
  const JsonToken* stream = OnlyMember(message->root(), "stream", JsonKind::kString);
  if (type == nullptr || type->text != "RECORD" || stream == nullptr) return std::nullopt;
  return std::string(stream->text);
}

bool RejectsBadRecords(const SingerStream& stream) {
  return std::ranges::any_of(
      stream.tables(), [](const std::unique_ptr<StreamTable>& table) { return table->sink().rejects_bad_rows(); });
}

void RejectMessage(const SingerStream& stream, const BadRecord& bad) {
  const std::unique_ptr<JsonDocument> document = DocumentOf(bad.line);
  const JsonToken& message = document ? document->root() : JsonToken::None();
  const auto value_of = [&](std::string_view name) {
    const JsonToken* member = message.Find(name);
    return member != nullptr ? *member : JsonToken();
  };
  RejectWhereUnfit(stream, bad, OnlyMember(message, "record", JsonKind::kObject), RecordOrigin::kMessage,
                   {value_of("time_extracted"), value_of("version")});
}

void RejectLineOfBatch(const SingerStream& stream, const BadRecord& bad, RecordOrigin origin,
                       const RecordEnvelope& envelope) {
  const std::unique_ptr<JsonDocument> record = DocumentOf(bad.line);
  RejectWhereUnfit(stream, bad, record ? &record->root() : nullptr, origin, envelope);
}

}  // namespace lakeload
