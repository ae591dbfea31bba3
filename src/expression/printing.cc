#include "expression/printing.h"

#include "expression/decimal.h"
#include "expression/numbers.h"
#include "expression/time_printing.h"
#include "expression/unicode.h"

namespace lakeload::python {
namespace {

std::string Quoted(const Value& value, bool ascii_only) {
  const char quote = value.text.contains('\'') && !value.text.contains('"') ? '"' : '\'';
  const bool is_bytes = value.Is(Kind::kBytes);
  std::string out = is_bytes ? std::string{'b', quote} : std::string{quote};
  for (std::string_view rest = value.text; !rest.empty();) {
    const auto [code, text] =
        is_bytes ? Character{static_cast<unsigned char>(rest[0]), rest.substr(0, 1)} : FirstCharacter(rest);
    rest.remove_prefix(text.size());
    if (code == quote || code == '\\') {
      out += {'\\', text[0]};
    } else if (code == '\t' || code == '\n' || code == '\r') {
      out += code == '\t' ? "\\t" : code == '\n' ? "\\n" : "\\r";
    } else if (IsPrintable(code) && (code < 0x80 || (!ascii_only && !is_bytes))) {
      out += text;
    } else {
      out += code <= 0xFF     ? std::format("\\x{:02x}", code)
             : code <= 0xFFFF ? std::format("\\u{:04x}", code)
                              : std::format("\\U{:08x}", code);
    }
  }
  return out + quote;
}

std::string CollectionRepr(const Value& value, Arena& arena, bool ascii_only) {
  const bool is_dict = value.Is(Kind::kDict);
  const Items items = is_dict ? ItemsOf(value, arena) : Iterate(value, arena);
  if (value.Is(Kind::kTuple) && !value.text.empty())
    return std::format("{}(year={}, week={}, weekday={})", value.text, items[0].integer, items[1].integer,
                       items[2].integer);
  std::string inside;
  for (size_t at = 0; at < items.size(); ++at) {
    if (at > 0) inside += is_dict && at % 2 == 1 ? ": " : ", ";
    inside += ReprOf(items[at], arena, ascii_only);
    CheckSize(inside.size());
  }
  if (value.Is(Kind::kList)) return "[" + inside + "]";
  if (value.Is(Kind::kTuple)) return "(" + inside + (items.size() == 1 ? ",)" : ")");
  if (value.Is(Kind::kView)) return std::format("{}([{}])", value.text, inside);
  return items.empty() && !is_dict ? "set()" : "{" + inside + "}";
}

}  // namespace

std::string_view StrOf(const Value& value, Arena& arena) {
  if (value.Is(Kind::kStr)) return value.text;
  if (value.Is(Kind::kDecimal)) return arena.Keep(Decimal::Of(value).Text());
  return arena.Keep(value.is_temporal() ? TemporalStr(value) : ReprOf(value, arena));
}

std::string ReprOf(const Value& value, Arena& arena, bool ascii_only) {
  if (value.Is(Kind::kInt)) return std::to_string(value.integer);
  if (value.Is(Kind::kBool)) return value.integer != 0 ? "True" : "False";
  if (value.Is(Kind::kBigInt)) return std::string(value.text);
  if (value.Is(Kind::kFloat)) return FloatText(value.real);
  if (value.Is(Kind::kDecimal)) return "Decimal('" + Decimal::Of(value).Text() + "')";
  if (value.Is(Kind::kStr, Kind::kBytes)) return Quoted(value, ascii_only);
  if (value.is_collection()) return CollectionRepr(value, arena, ascii_only);
  return value.is_temporal() ? TemporalRepr(value, arena, ascii_only) : "None";
}

}  // namespace lakeload::python
