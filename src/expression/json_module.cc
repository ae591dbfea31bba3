#include "expression/json_module.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "base/text.h"
#include "expression/compare.h"
#include "expression/function.h"
#include "expression/printing.h"
#include "expression/time_printing.h"
#include "expression/unicode.h"
#include "json/parser.h"

namespace lakeload::python {
namespace {

// The JSON for None, a bool or a number.
std::string_view AtomText(const Value& value, Arena& arena) {
  if (value.Is(Kind::kNone)) return "null";
  if (value.Is(Kind::kBool)) return value.integer != 0 ? "true" : "false";
  if (value.Is(Kind::kBigInt, Kind::kDecimal)) return value.text;
  if (value.Is(Kind::kFloat) && !std::isfinite(value.real))
    return std::isnan(value.real) ? "NaN" : value.real > 0 ? "Infinity" : "-Infinity";
  return StrOf(value, arena);
}

std::string_view KeyText(const Value& key, Arena& arena) {
  if (key.Is(Kind::kStr)) return key.text;
  if (key.kind > Kind::kFloat) Raise("{} cannot be a key in JSON. Put str() around it", Described(key));
  return AtomText(key, arena);
}

// One call of json.dumps.
class Dumper {
 public:
  static constexpr std::string_view kParameters =
      "obj * default? sort_keys? ensure_ascii? allow_nan? indent? separators?";

  explicit Dumper(const Call& call)
      : arena_(call.arena),
        falls_back_on_str_(IsTruthy(call[1])),
        sorts_keys_(IsTruthy(call[2])),
        escapes_(!call.Has(3) || IsTruthy(call[3]) ? JsonEscapes::kAllButAscii : JsonEscapes::kMinimal),
        allows_nan_(!call.Has(4) || IsTruthy(call[4])) {
    if (call[5].is_given()) {
      indent_ = call[5].Is(Kind::kStr) ? call[5].text : Calculate(Operator::kMultiply, Str(" "), call[5], arena_).text;
      comma_ = ",";
    }
    if (!call[6].is_given()) return;
    const Items separators = Iterate(call[6], arena_);
    if (separators.size() != 2) Raise("json.dumps needs two separators");
    comma_ = TextFor("a separator", separators[0]);
    colon_ = TextFor("a separator", separators[1]);
  }

  Value Dump(const Value& value) {
    Write(value, 0);
    return NewStr(out_, arena_);
  }

 private:
  void Write(const Value& value, size_t depth) {
    CheckFinite(value);
    if (value.kind <= Kind::kFloat) {
      out_ += AtomText(value, arena_);
    } else if (value.Is(Kind::kList, Kind::kTuple, Kind::kDict)) {
      WriteMembers(value, depth);
    } else if (value.Is(Kind::kStr) || falls_back_on_str_) {
      WriteString(StrOf(value, arena_));
    } else {
      Raise("json.dumps cannot write {}. Pass default=str", Described(value));
    }
    CheckSize(out_.size());
  }

  void WriteMembers(const Value& collection, size_t depth) {
    const bool is_dict = collection.Is(Kind::kDict);
    const Items items = ItemsOf(collection, arena_);
    std::vector<const Value*> members;
    for (size_t at = 0; at < items.size(); at += is_dict ? 2 : 1) members.push_back(&items[at]);
    if (is_dict && sorts_keys_)
      std::ranges::stable_sort(members,
                               [&](const Value* a, const Value* b) { return Compare(Operator::kLess, *a, *b); });
    out_ += is_dict ? '{' : '[';
    for (const Value* member : members) {
      if (member != members.front()) out_ += comma_;
      BreakLine(depth + 1);
      if (is_dict) {
        CheckFinite(*member);
        WriteString(KeyText(*member++, arena_));
        out_ += colon_;
      }
      Write(*member, depth + 1);
    }
    if (!members.empty()) BreakLine(depth);
    out_ += is_dict ? '}' : ']';
  }

  void WriteString(std::string_view text) {
    CheckSize(out_.size() + text.size());
    AppendJsonString(text, out_, escapes_);
  }

  void BreakLine(size_t depth) {
    if (indent_) out_.append("\n").append(Repeated(*indent_, depth));
  }

  void CheckFinite(const Value& value) const {
    if (!allows_nan_ && value.Is(Kind::kFloat) && !std::isfinite(value.real))
      Raise("json.dumps met NaN or infinity, and allow_nan is off");
  }

  Arena& arena_;
  bool falls_back_on_str_;
  bool sorts_keys_;
  JsonEscapes escapes_;
  bool allows_nan_;
  std::optional<std::string_view> indent_;
  std::string_view comma_ = ", ";
  std::string_view colon_ = ": ";
  std::string out_;
};

// The parser reads objects, so the text is made the one member of one.
Value LoadJson(const Call& call) {
  const std::string_view text = call.Text(0);
  std::optional<JsonDocument> document;
  try {
    document.emplace(std::format("{{\"\":{}}}", text));
  } catch (const BadValue&) {
    document.reset();  // Its message speaks of lines of input, and may quote a secret.
  }
  if (!document || document->root().CountMembers() != 1)
    RaiseAbout(text, "json.loads got a string that is not valid JSON");
  const JsonToken& loaded = *document->root().begin();
  JsonTokens tokens(&loaded, &loaded + loaded.span);
  for (JsonToken& token : tokens) {
    token.key = call.arena.Keep(token.key);
    token.text = call.arena.Keep(token.text);
  }
  return FromJson(call.arena.Keep(std::span<const JsonToken>(tokens)).front(), true);
}

constexpr Function kJsonFunctions[] = {
    {kGlobal, "json.dumps", Dumper::kParameters, [](const Call& call) { return Dumper(call).Dump(call[0]); }},
    {kGlobal, "json.loads", "s", LoadJson},
};

}  // namespace

std::span<const Function> JsonFunctions() { return kJsonFunctions; }

void AppendTokens(const Value& value, std::string_view key, JsonTokens& out, Arena& scratch, Arena& kept) {
  const size_t first = out.size();
  if (value.is_json && !value.has_floats) {
    out.insert(out.end(), value.token, value.token + value.token->span);
    out[first].key = key;
  } else if (value.Is(Kind::kStr)) {
    out.emplace_back(JsonKind::kString, 1, kept.Keep(value.text), key);
  } else if (value.Is(Kind::kDate, Kind::kDateTime, Kind::kTime)) {
    out.emplace_back(JsonKind::kString, 1, kept.Keep(IsoFormat(value)), key);
  } else if (value.kind <= Kind::kDecimal) {
    const JsonKind kind = value.Is(Kind::kNone)   ? JsonKind::kNull
                          : value.Is(Kind::kBool) ? JsonKind::kBoolean
                                                  : JsonKind::kNumber;
    out.emplace_back(kind, 1, kept.Keep(AtomText(value, scratch)), key);
  } else if (value.Is(Kind::kList, Kind::kTuple, Kind::kDict)) {
    const bool is_dict = value.Is(Kind::kDict);
    out.emplace_back(is_dict ? JsonKind::kObject : JsonKind::kArray, 1, "", key);
    const Items items = ItemsOf(value, scratch);
    for (size_t at = 0; at < items.size(); ++at) {
      const std::string_view name = is_dict ? kept.Keep(KeyText(items[at++], scratch)) : "";
      AppendTokens(items[at], name, out, scratch, kept);
    }
    out[first].span = static_cast<uint32_t>(out.size() - first);
  } else {
    Raise("the result holds {}, which cannot be stored. Put {}() around it", Described(value),
          value.is_collection() ? "list" : "str");
  }
}

}  // namespace lakeload::python
