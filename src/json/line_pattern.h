#pragma once

#include <memory>
#include <string>
#include <vector>

#include "json/parser.h"
#include "json/unescaper.h"

namespace lakeload {

// Lines that one program writes mostly differ in their values alone. A pattern holds the tokens of one such line, and
// fills them in from another several times as fast as that could be parsed. It accepts only valid JSON, and leaves all
// else, and so every error, to the parser.
class LinePattern {
 public:
  // Null for a line that has an array, whose length would vary. Throws BadValue unless the line is one object.
  static std::unique_ptr<LinePattern> Of(std::string_view line);

  // Its tokens stay where they are. Their values are good until the next Match.
  const JsonToken& root() const { return tokens_.front(); }

  // Strings within this token keep their escapes until UnescapeAll is called.
  void Defer(const JsonToken& token);

  // Only lines that have this very value there will match, which is quicker to test than to read.
  void Fix(const JsonToken& scalar);

  // False, with the values left in any state, if the line differs in more than its scalars. It must be padded.
  bool Match(std::string_view line);
  // Throws simdjson's error for an escape that is not valid.
  void UnescapeAll();

 private:
  // A scalar, and the text that leads up to it.
  struct Slot {
    uint32_t lead_at;
    uint32_t lead_bytes;
    JsonToken* token;
    bool is_deferred = false;
  };

  explicit LinePattern(std::string_view line);
  bool Unescape(JsonToken& string);

  JsonDocument document_;
  simdjson::padded_string text_;
  JsonTokens tokens_;
  std::vector<Slot> slots_;
  std::string_view tail_;
  std::vector<JsonToken*> escaped_;
  Unescaper unescaper_;
};

}  // namespace lakeload
