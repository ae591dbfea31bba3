#include "expression/scanner.h"

#include <algorithm>
#include <array>
#include <charconv>

#include <unicode/bytestream.h>
#include <unicode/normalizer2.h>
#include <unicode/uchar.h>

#include "base/text.h"
#include "expression/numbers.h"
#include "expression/unicode.h"

namespace lakeload::python {
namespace {

constexpr size_t kMaxExpressionBytes = 1'000'000;

constexpr auto kKeywords = std::to_array<std::string_view>(
    {"False", "None",     "True",  "and",    "as",   "assert", "async",  "await",    "break",
     "class", "continue", "def",   "del",    "elif", "else",   "except", "finally",  "for",
     "from",  "global",   "if",    "import", "in",   "is",     "lambda", "nonlocal", "not",
     "or",    "pass",     "raise", "return", "try",  "while",  "with",   "yield"});

constexpr auto kLongSymbols = std::to_array<std::string_view>({"**", "//", "<<", ">>", "<=", ">=", "==", "!="});

// Python reads any line break as "\n", inside strings too.
std::string CheckedSource(std::string_view text) {
  if (text.size() > kMaxExpressionBytes)
    Raise("the expression is longer than {} bytes", WithCommas(kMaxExpressionBytes));
  std::string source;
  for (size_t at = 0; at < text.size();) {
    const auto [code, bytes] = CheckedFirstCharacter(text.substr(at));
    at += bytes.size();
    if (code <= 0) Raise("the expression is not UTF-8 text");
    if (code != '\r' || !text.substr(at).starts_with('\n')) AppendCharacter(code == '\r' ? '\n' : code, source);
  }
  return source;
}

}  // namespace

Scanner::Scanner(std::string_view text, Arena& arena)
    : arena_(arena), text_(arena.Keep(CheckedSource(text))), rest_(text_) {
  Open();
  SkipSpace();
  open_brackets_ = 0;
}

void Scanner::SkipSpace() {
  for (;;) {
    if (rest_.starts_with('#')) rest_.remove_prefix(std::min(rest_.find('\n'), rest_.size()));
    if (!TakeHere(" ") && !TakeHere("\t") && !TakeHere("\f") && !TakeHere("\\\n") &&
        (open_brackets_ == 0 || !TakeHere("\n")))
      return;
  }
}

bool Scanner::TakeHere(std::string_view characters) {
  if (!rest_.starts_with(characters)) return false;
  rest_.remove_prefix(characters.size());
  return true;
}

bool Scanner::Sees(std::string_view token) {
  SkipSpace();
  if (!rest_.starts_with(token)) return false;
  if (const std::string_view word = LeadingIdentifier(rest_); !word.empty()) return word == token;
  return token.size() > 1 || !std::ranges::contains(kLongSymbols, rest_.substr(0, 2));
}

bool Scanner::Take(std::string_view token) { return Sees(token) && TakeHere(token); }

void Scanner::Expect(std::string_view token) {
  if (!Take(token)) RaiseSyntax(std::format("\"{}\" is missing", token));
}

void Scanner::Close(std::string_view bracket) {
  Expect(bracket);
  --open_brackets_;
}

bool Scanner::AtEnd() {
  SkipSpace();
  return rest_.empty() || rest_.starts_with('\n');
}

void Scanner::ExpectEnd() {
  const bool ends_line = AtEnd();
  Open();
  if (!AtEnd()) RaiseSyntax(ends_line ? "an expression of several lines needs parentheses around it" : "");
}

void Scanner::RaiseSyntax(std::string_view problem) const {
  const std::string where = rest_.empty()
                                ? "at its end"
                                : std::format("at character {}", CountCodePoints({text_.begin(), rest_.begin()}) + 1);
  const std::string_view word = LeadingIdentifier(rest_);
  const std::string_view next = word.empty() ? FirstCodePoints(rest_, 1) : word;
  const std::string unexpected =
      next.empty() ? "a value is missing" : std::format("\"{}\" is not expected there", Excerpt(next));
  Raise("the expression is not valid Python {}: {}", where, problem.empty() ? std::string_view(unexpected) : problem);
}

std::string_view Scanner::TakeName() {
  SkipSpace();
  const std::string_view name = LeadingIdentifier(rest_);
  if (std::ranges::contains(kKeywords, name)) return {};
  rest_.remove_prefix(name.size());
  if (IsAscii(name)) return name;
  std::string normal;
  icu::StringByteSink<std::string> sink(&normal);
  UErrorCode status = U_ZERO_ERROR;
  if (const icu::Normalizer2* form = icu::Normalizer2::getNFKCInstance(status))
    form->normalizeUTF8(0, name, sink, nullptr, status);
  if (U_FAILURE(status) != 0) Raise("the name {} cannot be read: {}", name, u_errorName(status));
  return arena_.Keep(normal);
}

std::string_view Scanner::TakeKeywordArgument() {
  const std::string_view before = rest_;
  if (const std::string_view name = TakeName(); !name.empty() && Take("=")) return name;
  rest_ = before;
  return {};
}

std::optional<Value> Scanner::TakeNumber() {
  SkipSpace();
  const auto is_one_of = [&](size_t at, std::string_view set) { return at < rest_.size() && set.contains(rest_[at]); };
  const auto past = [&](size_t at, std::string_view set) {
    return std::min(rest_.find_first_not_of(set, at), rest_.size());
  };
  constexpr std::string_view kDigits = "0123456789";
  constexpr std::string_view kDigitRun = "0123456789_";
  if (!is_one_of(rest_.starts_with('.') ? 1 : 0, kDigits)) return std::nullopt;
  const bool has_base = rest_.starts_with('0') && is_one_of(1, "xXoObB");
  const size_t whole_end =
      has_base ? past(2, is_one_of(1, "xX") ? "0123456789_abcdefABCDEF" : kDigitRun) : past(0, kDigitRun);
  size_t end = whole_end;
  if (!has_base && is_one_of(end, ".")) end = past(end + 1, kDigitRun);
  if (const size_t power = end + (is_one_of(end + 1, "+-") ? 2 : 1);
      !has_base && is_one_of(end, "eE") && is_one_of(power, kDigits))
    end = past(power, kDigitRun);
  if (is_one_of(end, "jJ")) Raise("lakeload cannot evaluate complex numbers");
  const std::string_view numeral = rest_.substr(0, end);
  const std::optional<Value> number =
      end == whole_end ? ParseInt(numeral, 0, arena_) : ParseFloat(numeral).transform(Float);
  if (!number) RaiseSyntax("this is not how a number is written");
  rest_.remove_prefix(end);
  return number;
}

std::optional<Quoting> Scanner::TakeOpeningQuote() {
  constexpr auto kPrefixes = std::to_array<std::string_view>({"", "r", "u", "b", "f", "br", "rb", "fr", "rf"});
  SkipSpace();
  const std::string prefix = Lower(LeadingIdentifier(rest_));
  const std::string_view after = rest_.substr(prefix.size());
  if ((!after.starts_with('\'') && !after.starts_with('"')) || !std::ranges::contains(kPrefixes, prefix))
    return std::nullopt;
  const std::string_view quote = after.substr(0, after.starts_with(std::string(3, after[0])) ? 3 : 1);
  rest_ = after.substr(quote.size());
  return Quoting{quote, prefix.contains('r'), prefix.contains('b'), prefix.contains('f')};
}

std::string Scanner::TakeText(const Quoting& quoting, bool is_format) {
  std::string text;
  while (!rest_.starts_with(quoting.quote)) {
    if (rest_.empty() || (rest_[0] == '\n' && quoting.quote.size() == 1)) RaiseSyntax("a string is not closed");
    const char c = rest_[0];
    if (quoting.is_bytes && !IsAscii({&c, 1})) RaiseSyntax("bytes can hold only ASCII characters");
    if (quoting.is_formatted && (c == '{' || c == '}')) {
      if (is_format || !rest_.starts_with(std::string(2, c))) break;
      rest_.remove_prefix(1);
    }
    rest_.remove_prefix(1);
    if (c == '\\' && !rest_.empty()) {
      TakeEscape(quoting, text);
    } else {
      text += c;
    }
  }
  return text;
}

void Scanner::TakeEscape(const Quoting& quoting, std::string& out) {
  constexpr std::string_view kLetters = "\\'\"abfnrtv";
  constexpr std::string_view kMeanings = "\\'\"\a\b\f\n\r\t\v";
  const char c = rest_[0];
  const size_t hex_digits = c == 'x' ? 2 : quoting.is_bytes ? 0 : c == 'u' ? 4 : c == 'U' ? 8 : 0;
  if (quoting.is_raw) {
    out += '\\';
    if (std::string_view("\\'\"\n").contains(c) && TakeHere({&c, 1})) out += c;
  } else if (kLetters.contains(c)) {
    out += kMeanings[kLetters.find(c)];
    rest_.remove_prefix(1);
  } else if (hex_digits > 0 || (c >= '0' && c <= '7')) {
    const std::string_view digits = hex_digits > 0 ? rest_.substr(1, hex_digits) : rest_.substr(0, 3);
    uint32_t code = 0;
    const char* const end = std::from_chars(digits.begin(), digits.end(), code, hex_digits > 0 ? 16 : 8).ptr;
    if (end < digits.begin() + hex_digits) RaiseSyntax("an escape has too few digits");
    quoting.is_bytes ? out.push_back(static_cast<char>(code)) : AppendCharacter(code, out);
    rest_ = {end, rest_.end()};
  } else if (c == 'N' && !quoting.is_bytes) {
    const size_t end = rest_.find('}');
    if (!rest_.starts_with("N{") || end == std::string_view::npos) RaiseSyntax("\\N needs a name in braces");
    UErrorCode status = U_ZERO_ERROR;
    const int32_t code = u_charFromName(U_UNICODE_CHAR_NAME, std::string(rest_.substr(2, end - 2)).c_str(), &status);
    if (U_FAILURE(status) != 0) RaiseSyntax("no character has this name");
    AppendCharacter(code, out);
    rest_.remove_prefix(end + 1);
  } else if (!TakeHere("\n")) {
    out += '\\';
  }
}

}  // namespace lakeload::python
