#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "expression/value.h"

namespace lakeload::python {

// How a string literal opened.
struct Quoting {
  std::string_view quote;  // One mark or three.
  bool is_raw = false;
  bool is_bytes = false;
  bool is_formatted = false;
};

// Reads an expression's words, symbols and literals as the parser asks for them, since what a character means inside
// an f-string depends on the grammar around it. All but TakeText and TakeHere first pass over space and comments.
class Scanner {
 public:
  // The text is copied to the arena, which also holds all that is returned.
  Scanner(std::string_view text, Arena& arena);

  // A symbol or a keyword, but not the start of a longer one.
  bool Sees(std::string_view token);
  bool Take(std::string_view token);
  void Expect(std::string_view token);
  void ExpectEnd();
  bool AtEnd();

  // Empty if a name is not next. A keyword is not one.
  std::string_view TakeName();
  // A name and the "=" after it, or else nothing.
  std::string_view TakeKeywordArgument();
  std::optional<Value> TakeNumber();
  std::optional<Quoting> TakeOpeningQuote();

  // Up to the closing quote or, in an f-string, the brace that opens a field or closes its format.
  std::string TakeText(const Quoting& quoting, bool is_format);
  bool TakeHere(std::string_view characters);

  // Between these two, a line break is space.
  void Open() { ++open_brackets_; }
  void Close(std::string_view bracket);

  const char* position() const { return rest_.data(); }
  void SkipSpace();
  [[noreturn]] void RaiseSyntax(std::string_view problem = "") const;

 private:
  void TakeEscape(const Quoting& quoting, std::string& out);

  Arena& arena_;
  std::string_view text_;
  std::string_view rest_;
  int open_brackets_ = 0;
};

}  // namespace lakeload::python
