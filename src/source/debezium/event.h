#pragma once

#include <deque>
#include <string>
#include <vector>

#include "json/parser.h"
#include "source/debezium/message.h"
#include "source/debezium/source_info.h"

namespace lakeload::debezium {

// What a message says, in either form. It is good until the reader's next one.
struct Event {
  enum class Action : uint8_t { kNone, kUpsert, kDelete, kTruncate, kTombstone };

  Action action = Action::kNone;
  Phase phase = Phase::kStreamed;
  bool is_flattened = false;
  bool marks_deletes = false;  // Deletes come as events, and not as tombstones alone.
  SourceInfo source;
  const JsonToken* row = nullptr;  // The image after, or for a delete the one before. May be null then.
  std::string_view before;         // The text of an envelope's image before, if it has one.
  std::string_view schema;         // Likewise.

  bool IsColumn(std::string_view name) const { return !name.starts_with(is_flattened ? "__" : "__dbz__"); }
};

// The table that an event belongs to.
struct SourceTable {
  std::string_view database;
  std::string_view schema;
  std::string_view name;
};

// Every method throws BadValue or simdjson's own error for what is malformed.
class EventReader {
 public:
  // `file_table` names the table of a flattened line that does not.
  explicit EventReader(std::string_view file_table) : file_table_(file_table) {}

  const Event& Read(const Message& message);
  SourceTable TableOfEvent(const Message& message);

  // An update's image before, as far as is needed to find `wanted`; all of it if that is empty. Null if there is none.
  const JsonToken* Before(const Names& wanted = {});

  struct Key {
    const JsonToken* columns = nullptr;  // Null if there is no key, or it does not name them.
    std::string_view schema;
  };
  // Good until the next call.
  Key ReadKey(std::string_view text);

 private:
  // The tokens of one piece of JSON, and the parser that holds their text.
  struct Parsed {
    LineParser parser;
    JsonTokens tokens;
  };

  static std::string_view TokenizeWrapped(std::string_view text, Parsed& parsed);
  static void TokenizeSparing(ondemand::object object, JsonTokens& tokens);
  void TokenizeValue(std::string_view text);
  bool ReadEnvelope(const JsonToken& root);
  void ReadFlattened(const JsonToken& root);

  std::string_view file_table_;
  Event event_;
  Parsed value_;
  Parsed before_;
  Parsed key_;
  // A schema is many times the size of its payload, so a value that starts as an earlier one did is parsed from there
  // on.
  struct Opening {
    std::string text;  // Up to the payload.
    size_t schema_at;
    size_t schema_bytes;
  };
  std::deque<Opening> openings_;
};

// Whether a line is clearly an event, rather than a row of JSON Lines.
bool IsDebeziumEvent(std::string_view line);

// Throws BadValue if the bytes start as Avro does, in a file or behind a schema registry's framing.
void RefuseAvro(std::string_view bytes);

}  // namespace lakeload::debezium
