#include "expression/formatting.h"

#include <algorithm>

#include "base/text.h"
#include "expression/compare.h"
#include "expression/layout.h"
#include "expression/numbers.h"
#include "expression/printing.h"
#include "expression/time_printing.h"
#include "expression/unicode.h"

namespace lakeload::python {
namespace {

bool IsOneOf(char c, std::string_view choices) { return choices.contains(c); }

// Zero unless the text starts with one of the choices.
char TakeOneOf(std::string_view& text, std::string_view choices) {
  if (text.empty() || !IsOneOf(text[0], choices)) return 0;
  return std::exchange(text, text.substr(1))[0];
}

std::string CharacterFor(const Value& code) {
  std::string text;
  AppendCharacter(IntegerFor("the format c", code), text);
  return text;
}

// [[fill]align][sign][z][#][0][width][separator][.precision][type]
std::optional<Layout> ParseLayout(std::string_view format, const Value& value) {
  constexpr std::string_view kAligns = "<>^=";
  Layout layout;
  const std::string_view first = FirstCodePoints(format, 1);
  const bool has_fill = format.size() > first.size() && IsOneOf(format[first.size()], kAligns);
  if (has_fill) layout.fill = first;
  format.remove_prefix(has_fill ? first.size() : 0);
  layout.align = TakeOneOf(format, kAligns);
  layout.sign = TakeOneOf(format, "+- ");
  layout.drops_sign_of_zero = TakeOneOf(format, "z") != 0;
  layout.is_alternate = TakeOneOf(format, "#") != 0;
  const bool has_zero = TakeOneOf(format, "0") != 0;
  if (value.Is(Kind::kDecimal) && ((has_zero && layout.align != 0) || format.contains('_'))) return std::nullopt;
  if (has_zero && !has_fill) layout.fill = "0";
  if (has_zero && layout.align == 0 && value.is_number()) layout.align = '=';
  layout.groups_padding = layout.fill == "0" && layout.align == '=' && (has_zero || !value.Is(Kind::kDecimal));
  layout.width = TakeCount(format).value_or(0);
  layout.separator = TakeOneOf(format, ",_");
  if (TakeOneOf(format, ".") != 0) {
    layout.precision = TakeCount(format);
    if (!layout.precision) return std::nullopt;
  }
  layout.type = TakeOneOf(format, "bcdeEfFgGnosxX%");
  return format.empty() && (layout.type != 'n' || layout.separator == 0) ? std::optional(layout) : std::nullopt;
}

// Nothing if the layout does not suit the value.
std::optional<std::string> Write(Layout layout, const Value& value) {
  const bool is_bare = layout.sign == 0 && !layout.drops_sign_of_zero && !layout.is_alternate && layout.separator == 0;
  if (layout.type == 0)
    layout.type = value.is_int() ? 'd' : value.Is(Kind::kStr) ? 's' : value.Is(Kind::kDecimal) ? 'G' : '\0';
  if (layout.type == 'n') layout.type = value.is_int() ? 'd' : 'g';
  if (value.Is(Kind::kStr) && layout.type == 's' && is_bare && layout.align != '=') return layout.WriteText(value.text);
  if (!value.is_number() || layout.type == 's') return std::nullopt;
  if (!IsOneOf(layout.type, "bcdoxX"))
    return value.Is(Kind::kDecimal) ? layout.WriteDecimal(value) : layout.WriteFloat(ToDouble(value));
  if (!value.is_int() || layout.precision || layout.drops_sign_of_zero ||
      (layout.separator == ',' && layout.type != 'd'))
    return std::nullopt;
  if (layout.type != 'c') return layout.WriteInt(value);
  if (layout.align == 0) layout.align = '>';
  return is_bare ? std::optional(layout.WriteText(CharacterFor(value))) : std::nullopt;
}

// Reads a pattern for `%`, and hands out its values in turn.
class Interpolation {
 public:
  Interpolation(std::string_view pattern, const Value& values, Arena& arena)
      : rest_(pattern),
        values_(values),
        arena_(arena),
        unused_(values.Is(Kind::kTuple) ? ItemsOf(values, arena) : Items(&values, 1)) {}

  std::string Run() {
    std::string out;
    for (size_t at = rest_.find('%'); at != std::string_view::npos; at = rest_.find('%')) {
      out += rest_.substr(0, at);
      rest_.remove_prefix(at + 1);
      out += TakeOneOf(rest_, "%") != 0 ? "%" : Field();
      CheckSize(out.size());
    }
    if (!unused_.empty() && !values_.Is(Kind::kDict, Kind::kList, Kind::kBytes))
      Raise("% got more values than its string has places for");
    return out.append(rest_);
  }

 private:
  Value NextValue() {
    if (unused_.empty()) Raise("% got fewer values than its string has places for");
    return std::exchange(unused_, unused_.subspan(1))[0];
  }

  std::optional<int64_t> NextCount() {
    return TakeOneOf(rest_, "*") != 0 ? CheckedCount(IntegerFor("* in a format", NextValue())) : TakeCount(rest_);
  }

  void SelectByKey() {
    size_t size = 0;
    for (int open = 1; size < rest_.size(); ++size) {
      open += rest_[size] == '(' ? 1 : rest_[size] == ')' ? -1 : 0;
      if (open == 0) break;
    }
    if (size == rest_.size() || !values_.Is(Kind::kDict))
      Raise("%(name) needs a closing parenthesis, and a dict after the %");
    selected_ = Lookup(values_, Str(rest_.substr(0, size)));
    if (selected_.Is(Kind::kAbsent)) RaiseAbout(rest_.substr(0, size), "the dict after % lacks a key");
    unused_ = Items(&selected_, 1);
    rest_.remove_prefix(size + 1);
  }

  std::string Field() {
    if (TakeOneOf(rest_, "(") != 0) SelectByKey();
    std::string flags;
    while (const char flag = TakeOneOf(rest_, "-+ #0")) flags += flag;
    const int64_t width = NextCount().value_or(0);
    Layout layout{.align = flags.contains('-') || width < 0 ? '<' : '>',
                  .sign = flags.contains('+')   ? '+'
                          : flags.contains(' ') ? ' '
                                                : '-',
                  .is_alternate = flags.contains('#'),
                  .width = std::abs(width)};
    if (TakeOneOf(rest_, ".") != 0) layout.precision = std::max<int64_t>(NextCount().value_or(0), 0);
    TakeOneOf(rest_, "hlL");
    layout.type = TakeOneOf(rest_, "sracdiuoxXeEfFgG");
    if (layout.type == 0) Raise("a % in the string starts no format. Write %% for a percent sign");
    const Value value = NextValue();
    if (layout.type == 's') return layout.WriteText(StrOf(value, arena_));
    if (layout.type == 'r' || layout.type == 'a') return layout.WriteText(ReprOf(value, arena_, layout.type == 'a'));
    if (layout.type == 'c') {
      layout.precision.reset();
      return layout.WriteText(value.Is(Kind::kStr) && CountCodePoints(value.text) == 1 ? std::string(value.text)
                                                                                       : CharacterFor(value));
    }
    if (IsOneOf(layout.type, "oxX") ? !value.is_int() : !value.is_number())
      Raise("a format for numbers after % cannot write {}", Described(value));
    if (flags.contains('0') && layout.align == '>') {
      layout.fill = "0";
      layout.align = '=';
    }
    if (IsOneOf(layout.type, "iu")) layout.type = 'd';
    return IsOneOf(layout.type, "doxX") ? layout.WriteInt(Truncate(value, arena_)) : layout.WriteFloat(ToDouble(value));
  }

  std::string_view rest_;
  const Value& values_;
  Arena& arena_;
  Items unused_;
  Value selected_;
};

}  // namespace

std::string Formatted(const Value& value, std::string_view format, Arena& arena) {
  if (format.empty()) return std::string(StrOf(value, arena));
  if (format.find_first_of("{}") != std::string_view::npos) RaiseAbout(format, "a format cannot hold braces");
  if (value.Is(Kind::kDate, Kind::kDateTime, Kind::kTime)) return Strftime(value, format);
  const std::optional<Layout> layout = ParseLayout(format, value);
  std::optional<std::string> text = layout ? Write(*layout, value) : std::nullopt;
  if (!text) RaiseAbout(format, std::format("{} cannot be written in this format", Described(value)));
  return std::move(*text);
}

std::string Interpolated(std::string_view pattern, const Value& values, Arena& arena) {
  return Interpolation(pattern, values, arena).Run();
}

}  // namespace lakeload::python
