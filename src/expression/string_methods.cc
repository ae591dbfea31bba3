#include <algorithm>

#include <unicode/uchar.h>

#include "base/text.h"
#include "expression/function.h"
#include "expression/operators.h"
#include "expression/unicode.h"

namespace lakeload::python {
namespace {

constexpr size_t kNowhere = std::string_view::npos;

enum class Side : uint8_t { kLeft, kRight, kBoth };

template <Casing kCasing>
Value ChangeCase(const Call& call) {
  return NewStr(Recased(call.self.text, kCasing), call.arena);
}

template <Side kSide>
Value Strip(const Call& call) {
  std::string_view text = call.self.text;
  if (!call[0].is_given()) return Str(StripSpace(text, kSide != Side::kRight, kSide != Side::kLeft));
  const std::string_view unwanted = call.Text(0);
  while (kSide != Side::kRight && !text.empty() && unwanted.contains(FirstCharacter(text).text))
    text.remove_prefix(FirstCharacter(text).text.size());
  while (kSide != Side::kLeft && !text.empty() && unwanted.contains(LastCharacter(text).text))
    text.remove_suffix(LastCharacter(text).text.size());
  return Str(text);
}

std::string_view SeparatorOf(const Call& call) {
  if (call.Text(0).empty()) Raise("{} cannot use an empty separator", call.name);
  return call.Text(0);
}

// The first or last place of `separator`, or of a space if that is empty. Empty if there is none.
std::string_view FindSeparator(std::string_view text, std::string_view separator, Side from) {
  if (!separator.empty()) {
    const size_t at = from == Side::kLeft ? text.find(separator) : text.rfind(separator);
    return at == kNowhere ? std::string_view() : text.substr(at, separator.size());
  }
  while (!text.empty()) {
    const Character next = from == Side::kLeft ? FirstCharacter(text) : LastCharacter(text);
    if (IsSpace(next.code)) return next.text;
    from == Side::kLeft ? text.remove_prefix(next.text.size()) : text.remove_suffix(next.text.size());
  }
  return {};
}

void AddPart(std::string_view part, Values& parts) {
  CheckSize(parts.size() * sizeof(Value));
  parts.push_back(Str(part));
}

template <Side kFrom>
Value SplitText(const Call& call) {
  const std::string_view separator = call[0].is_given() ? SeparatorOf(call) : "";
  std::string_view rest = call.self.text;
  Values parts;
  for (auto splits_left = static_cast<uint64_t>(call.Integer(1, -1));; --splits_left) {
    if (separator.empty()) rest = StripSpace(rest, kFrom == Side::kLeft, kFrom == Side::kRight);
    const std::string_view found = splits_left == 0 ? "" : FindSeparator(rest, separator, kFrom);
    if (found.empty()) break;
    const std::string_view before(rest.begin(), found.begin());
    const std::string_view after(found.end(), rest.end());
    AddPart(kFrom == Side::kLeft ? before : after, parts);
    rest = kFrom == Side::kLeft ? after : before;
  }
  if (!separator.empty() || !rest.empty()) AddPart(rest, parts);
  if (kFrom == Side::kRight) std::ranges::reverse(parts);
  return NewCollection(Kind::kList, parts, call.arena);
}

Value SplitLines(const Call& call) {
  constexpr std::string_view kBreaks = "\n\r\v\f\x1C\x1D\x1E\u0085\u2028\u2029";
  const std::string_view text = call.self.text;
  Values lines;
  const char* start = text.begin();
  for (const Character& character : Characters(text)) {
    if (character.text.begin() < start || !kBreaks.contains(character.text)) continue;
    const bool is_pair = std::string_view(character.text.begin(), text.end()).starts_with("\r\n");
    const char* const next = character.text.end() + (is_pair ? 1 : 0);
    AddPart({start, IsTruthy(call[0]) ? next : character.text.begin()}, lines);
    start = next;
  }
  if (start != text.end()) AddPart({start, text.end()}, lines);
  return NewCollection(Kind::kList, lines, call.arena);
}

template <Side kFrom>
Value Partition(const Call& call) {
  const std::string_view text = call.self.text;
  std::string_view found = FindSeparator(text, SeparatorOf(call), kFrom);
  if (found.empty()) found = text.substr(kFrom == Side::kLeft ? text.size() : 0, 0);
  return NewCollection(Kind::kTuple,
                       std::array{Str({text.begin(), found.begin()}), Str(found), Str({found.end(), text.end()})},
                       call.arena);
}

Value JoinTexts(const Call& call) {
  std::string joined;
  std::string_view separator;
  for (const Value& item : Iterate(call[0], call.arena)) {
    joined.append(std::exchange(separator, call.self.text)).append(TextFor("each item for join", item));
    CheckSize(joined.size());
  }
  return NewStr(joined, call.arena);
}

Value ReplaceText(const Call& call) {
  const std::string_view old_text = call.Text(0);
  const std::string_view new_text = call.Text(1);
  std::string_view rest = call.self.text;
  std::string out;
  for (auto left = static_cast<uint64_t>(call.Integer(2, -1)); left > 0; --left) {
    const size_t at = rest.find(old_text);
    if (at == kNowhere) break;
    out.append(rest.substr(0, at)).append(new_text);
    CheckSize(out.size());
    if (rest.empty()) break;
    // An empty string is found before each character.
    const std::string_view passed = old_text.empty() ? FirstCharacter(rest).text : "";
    out += passed;
    rest.remove_prefix(at + old_text.size() + passed.size());
  }
  return NewStr(out.append(rest), call.arena);
}

// What the arguments `start` and `end` select; nothing if they cross, where not even an empty string is found.
std::optional<std::string_view> SearchedPart(const Call& call) {
  const std::string_view text = call.self.text;
  if (!call.Has(1)) return text;
  const auto size = static_cast<int64_t>(CountCodePoints(text));
  const int64_t start = std::max<int64_t>(BoundIn(size, call[1], 0), 0);
  const int64_t end = std::clamp<int64_t>(BoundIn(size, call[2], size), 0, size);
  if (start > end) return std::nullopt;
  return FirstCodePoints(text, end).substr(FirstCodePoints(text, start).size());
}

template <Side kFrom, bool kMustFind>
Value FindText(const Call& call) {
  const std::string_view wanted = call.Text(0);
  const std::optional<std::string_view> part = SearchedPart(call);
  const size_t at = !part ? kNowhere : kFrom == Side::kLeft ? part->find(wanted) : part->rfind(wanted);
  if (at == kNowhere && kMustFind) Raise("{} did not find the string", call.name);
  return Int(at == kNowhere ? -1 : static_cast<int64_t>(CountCodePoints({call.self.text.begin(), part->begin() + at})));
}

Value CountText(const Call& call) {
  const std::string_view wanted = call.Text(0);
  const std::optional<std::string_view> part = SearchedPart(call);
  if (!part) return Int(0);
  if (wanted.empty()) return Int(static_cast<int64_t>(CountCodePoints(*part)) + 1);
  int64_t count = 0;
  for (size_t at = part->find(wanted); at != kNowhere; at = part->find(wanted, at + wanted.size())) ++count;
  return Int(count);
}

template <Side kSide>
Value HasAffix(const Call& call) {
  const std::optional<std::string_view> part = SearchedPart(call);
  return Bool(std::ranges::any_of(
      call[0].Is(Kind::kTuple) ? ItemsOf(call[0], call.arena) : Items(&call[0], 1), [&](const Value& item) {
        const std::string_view affix = TextFor(call.name, item);
        return part && (kSide == Side::kLeft ? part->starts_with(affix) : part->ends_with(affix));
      }));
}

template <Side kSide>
Value RemoveAffix(const Call& call) {
  std::string_view text = call.self.text;
  if (kSide == Side::kLeft && text.starts_with(call.Text(0))) text.remove_prefix(call.Text(0).size());
  if (kSide == Side::kRight && text.ends_with(call.Text(0))) text.remove_suffix(call.Text(0).size());
  return Str(text);
}

size_t MissingWidth(const Call& call) {
  const auto length = static_cast<int64_t>(CountCodePoints(call.self.text));
  const size_t missing = std::max(call.Integer(0), length) - length;
  CheckSize(missing);
  return missing;
}

template <Side kFilled>
Value Justify(const Call& call) {
  const std::string_view fill = call.Text(1, " ");
  if (CountCodePoints(fill) != 1) Raise("{} needs one character to fill with", call.name);
  const size_t missing = MissingWidth(call);
  const size_t before = kFilled == Side::kBoth   ? missing / 2 + (missing & call.Integer(0) & 1)
                        : kFilled == Side::kLeft ? missing
                                                 : 0;
  return NewStr(Repeated(fill, before).append(call.self.text).append(Repeated(fill, missing - before)), call.arena);
}

Value FillWithZeros(const Call& call) {
  std::string text(call.self.text);
  return NewStr(text.insert(text.starts_with('-') || text.starts_with('+') ? 1 : 0, MissingWidth(call), '0'),
                call.arena);
}

bool IsLetter(int32_t code) { return u_isalpha(code) != 0; }
int NumericType(int32_t code) { return u_getIntPropertyValue(code, UCHAR_NUMERIC_TYPE); }
bool IsDecimalDigit(int32_t code) { return NumericType(code) == U_NT_DECIMAL; }
bool IsAnyDigit(int32_t code) { return IsDecimalDigit(code) || NumericType(code) == U_NT_DIGIT; }
bool IsNumeric(int32_t code) { return NumericType(code) != U_NT_NONE; }
bool IsAlphanumeric(int32_t code) { return IsLetter(code) || IsNumeric(code); }

template <bool (*kTest)(int32_t), bool kIfEmpty = false>
Value AllAre(const Call& call) {
  for (const Character& character : Characters(call.self.text)) {
    if (!kTest(character.code)) return Bool(false);
  }
  return Bool(kIfEmpty || !call.self.text.empty());
}

template <Casing kCasing>
Value HasCasing(const Call& call) {
  bool has_cased = false;
  bool follows_cased = false;
  for (const Character& character : Characters(call.self.text)) {
    const bool is_lower = u_isULowercase(character.code) != 0;
    const bool is_upper = u_isUUppercase(character.code) != 0;
    const bool is_cased = is_lower || is_upper || u_istitle(character.code) != 0;
    const bool fits = kCasing == Casing::kTitle   ? is_lower == follows_cased
                      : kCasing == Casing::kLower ? is_lower
                                                  : is_upper;
    if (is_cased && !fits) return Bool(false);
    has_cased |= is_cased;
    follows_cased = is_cased;
  }
  return Bool(has_cased);
}

// Both encode and decode: the two encodings differ only in which characters they have.
Value Transcode(const Call& call) {
  const std::string encoding = Lower(call.Text(0, "utf-8"));
  const std::string_view on_error = call.Text(1, "strict");
  const bool is_ascii = encoding == "ascii";
  if (!is_ascii && encoding != "utf-8" && encoding != "utf8" && encoding != "utf_8")
    RaiseAbout(encoding, "lakeload knows only the encodings utf-8 and ascii");
  const bool encodes = call.self.Is(Kind::kStr);
  const std::string_view text = call.self.text;
  std::string out;
  for (size_t at = 0; at < text.size();) {
    const auto [code, bytes] = CheckedFirstCharacter(text.substr(at, is_ascii && !encodes ? 1 : text.size()));
    at += bytes.size();
    if (code >= 0 && (code < 0x80 || !is_ascii)) {
      out += bytes;
    } else if (on_error == "replace") {
      out += encodes ? "?" : "\uFFFD";
    } else if (on_error != "ignore") {
      Raise("{} met a character that is not in its encoding. Pass 'ignore' or 'replace'", call.name);
    }
  }
  return {.kind = encodes ? Kind::kBytes : Kind::kStr, .text = call.arena.Keep(out)};
}

constexpr uint32_t kOnStr = On(Kind::kStr);

constexpr Function kStringMethods[] = {
    {kOnStr, "lower", "", ChangeCase<Casing::kLower>},
    {kOnStr, "upper", "", ChangeCase<Casing::kUpper>},
    {kOnStr, "casefold", "", ChangeCase<Casing::kFold>},
    {kOnStr, "title", "", ChangeCase<Casing::kTitle>},
    {kOnStr, "capitalize", "", ChangeCase<Casing::kCapitalize>},
    {kOnStr, "swapcase", "", ChangeCase<Casing::kSwap>},
    {kOnStr, "strip", "chars? /", Strip<Side::kBoth>},
    {kOnStr, "lstrip", "chars? /", Strip<Side::kLeft>},
    {kOnStr, "rstrip", "chars? /", Strip<Side::kRight>},
    {kOnStr, "split", "sep? maxsplit?", SplitText<Side::kLeft>},
    {kOnStr, "rsplit", "sep? maxsplit?", SplitText<Side::kRight>},
    {kOnStr, "splitlines", "keepends?", SplitLines},
    {kOnStr, "partition", "sep /", Partition<Side::kLeft>},
    {kOnStr, "rpartition", "sep /", Partition<Side::kRight>},
    {kOnStr, "join", "items /", JoinTexts},
    {kOnStr, "replace", "old new count? /", ReplaceText},
    {kOnStr, "find", "sub start? end? /", FindText<Side::kLeft, false>},
    {kOnStr, "rfind", "sub start? end? /", FindText<Side::kRight, false>},
    {kOnStr, "index", "sub start? end? /", FindText<Side::kLeft, true>},
    {kOnStr, "rindex", "sub start? end? /", FindText<Side::kRight, true>},
    {kOnStr, "count", "sub start? end? /", CountText},
    {kOnStr, "startswith", "prefix start? end? /", HasAffix<Side::kLeft>},
    {kOnStr, "endswith", "suffix start? end? /", HasAffix<Side::kRight>},
    {kOnStr, "removeprefix", "prefix /", RemoveAffix<Side::kLeft>},
    {kOnStr, "removesuffix", "suffix /", RemoveAffix<Side::kRight>},
    {kOnStr, "ljust", "width fillchar? /", Justify<Side::kRight>},
    {kOnStr, "rjust", "width fillchar? /", Justify<Side::kLeft>},
    {kOnStr, "center", "width fillchar? /", Justify<Side::kBoth>},
    {kOnStr, "zfill", "width /", FillWithZeros},
    {kOnStr, "isalpha", "", AllAre<IsLetter>},
    {kOnStr, "isalnum", "", AllAre<IsAlphanumeric>},
    {kOnStr, "isdecimal", "", AllAre<IsDecimalDigit>},
    {kOnStr, "isdigit", "", AllAre<IsAnyDigit>},
    {kOnStr, "isnumeric", "", AllAre<IsNumeric>},
    {kOnStr, "isspace", "", AllAre<IsSpace>},
    {kOnStr, "isprintable", "", AllAre<IsPrintable, true>},
    {kOnStr, "isascii", "", [](const Call& call) { return Bool(IsAscii(call.self.text)); }},
    {kOnStr, "isidentifier", "",
     [](const Call& call) { return Bool(IsTruthy(call.self) && LeadingIdentifier(call.self.text) == call.self.text); }},
    {kOnStr, "islower", "", HasCasing<Casing::kLower>},
    {kOnStr, "isupper", "", HasCasing<Casing::kUpper>},
    {kOnStr, "istitle", "", HasCasing<Casing::kTitle>},
    {kOnStr, "encode", "encoding? errors?", Transcode},
    {On(Kind::kBytes), "decode", "encoding? errors?", Transcode},
};

}  // namespace

std::span<const Function> StringMethods() { return kStringMethods; }

}  // namespace lakeload::python
