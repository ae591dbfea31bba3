#pragma once

#include <deque>
#include <string>
#include <vector>

#include "json/line_pattern.h"
#include "json/parser.h"
#include "source/debezium/message.h"
#include "source/debezium/source_info.h"

namespace lakeload::debezium {

// What a message says, in either form. It is good until the reader's next one.
struct Event {
  enum class Action : uint8_t { kNone, kUpsert, kDelete, kTruncate, kTombstone };

  Action action = Action::kNone;
  Phase phase = Phase::kStreamed;
  bool is_create = false;
  bool is_flattened = false;
  bool marks_deletes = false;  // Deletes come as events, and not as tombstones alone.
  const SourceInfo* source = nullptr;
  const JsonToken* row = nullptr;     // The image after, or for a delete the one before. May be null then.
  const JsonToken* before = nullptr;  // Its strings may still have their escapes: see EventReader::Before.
  std::string_view schema;            // Its text, if there is one.
  bool is_patterned = false;          // Every event with the same `row` pointer has the same members there.

  bool IsColumn(std::string_view name) const { return !name.starts_with(is_flattened ? "__" : "__dbz__"); }
};

// The table that an event belongs to.
struct SourceTable {
  std::string_view database;
  std::string_view schema;
  std::string_view name;
};

// Topics are named PREFIX.SCHEMA.TABLE.
SourceTable TableOfTopic(std::string_view topic);

// Every method throws BadValue or simdjson's own error for what is malformed.
class EventReader {
 public:
  // `file_table` names the table of a flattened line that does not.
  explicit EventReader(std::string_view file_table) : file_table_(file_table) {}

  const Event& Read(const Message& message);
  SourceTable TableOfEvent(const Message& message);
  // Whether the last Read, even if it failed, got far enough for TableOfEvent.
  bool has_source() const { return has_source_; }

  // The event's image before, with its strings unescaped. Null if there is none.
  const JsonToken* Before();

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

    // Leaves no tokens if the text is no object.
    void Read(std::string_view text);
  };

  // Where the parts of an event are among its tokens.
  struct Anatomy {
    enum class Form : uint8_t { kNoRow, kEnvelope, kFlattened };

    Form form = Form::kNoRow;
    const JsonToken* op = nullptr;
    const JsonToken* deleted = nullptr;
    const JsonToken* before = nullptr;  // These two are objects, or null pointers.
    const JsonToken* after = nullptr;
    SourceInfo source;
  };
  struct Pattern {
    std::unique_ptr<LinePattern> line;
    Anatomy anatomy;
    int64_t matches = 0;
  };

  static std::string_view TakePayload(std::string_view& text, Parsed& parsed);
  static bool LocateEnvelope(const JsonToken& root, Anatomy& anatomy);
  static Anatomy Locate(const JsonToken& root);
  const Anatomy* Dissect(std::string_view text);
  const Anatomy* MatchPattern(std::string_view text);
  void LearnPattern(std::string_view text);

  std::string_view file_table_;
  Event event_;
  bool has_source_ = false;
  Anatomy anatomy_;
  Parsed value_;
  Parsed key_;
  std::vector<Pattern> patterns_;  // The commonest first.
  LinePattern* matched_ = nullptr;
  int patterns_tried_ = 0;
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

}  // namespace lakeload::debezium
