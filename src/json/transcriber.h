#pragma once

#include <memory>
#include <string_view>

#include "json/scanner.h"
#include "json/schema.h"

namespace lakeload {

// Checks an object or an array against its schema and lays it out as AppendJsonText does, in the one pass that reads
// it. Most of such a value is copied as it stands, with no tokens made.
class Transcriber {
 public:
  explicit Transcriber(bool quotes_fractions) : quotes_fractions_(quotes_fractions) {}

  // `schema` may be null. The text is padded, and good until the next call. It is empty, and the value is left unread,
  // if that is faulty or stands in a very long line.
  std::string_view Take(JsonScanner& text, const SchemaNode* schema);

 private:
  [[gnu::always_inline]] bool TakeValue(JsonScanner& text, const SchemaNode* schema, int depth);
  bool TakeObject(JsonScanner& text, const SchemaNode* schema, int depth);
  bool TakeArray(JsonScanner& text, const SchemaNode* schema, int depth);
  bool TakeTokens(JsonScanner& text, const SchemaNode* schema, int depth);
  [[gnu::always_inline]] std::string_view CopyString(JsonScanner& text, bool may_have_escapes);

  bool quotes_fractions_;
  std::unique_ptr<char[]> buffer_;
  size_t capacity_ = 0;
  char* out_ = nullptr;
  JsonTokens tokens_;
};

}  // namespace lakeload
