#include "expression/syntax.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "expression/members.h"
#include "expression/scanner.h"

namespace lakeload::python {
namespace {

// Bounds the recursion of the parser, and of all that walks its tree.
constexpr int kMaxNesting = 250;

[[noreturn]] void RaiseTooNested() { Raise("the expression is nested more than {} deep", kMaxNesting); }

Node Constant(const Value& value) { return {.constant = value}; }

void Adopt(Node& parent, Node child) {
  parent.height = std::max(parent.height, child.height + 1);
  if (parent.height > kMaxNesting) RaiseTooNested();
  parent.children.push_back(std::move(child));
}

template <typename... Children>
Node Branch(Node parent, Children... children) {
  (Adopt(parent, std::move(children)), ...);
  return parent;
}

bool IsSingleton(const Node& node) {
  return node.form == Form::kConstant && node.constant.Is(Kind::kNone, Kind::kBool);
}

// Zero for an operator that is not read by Parser::Arithmetic.
int PrecedenceOf(Operator op) {
  constexpr auto kLevels = std::to_array({5, 5, 6, 6, 6, 6, 0, 4, 4, 3, 1, 2});
  return kLevels.at(static_cast<size_t>(op));
}

// Recursive descent through Python's grammar. Each function reads one of its rules, from the loosest to the tightest.
class Parser {
 public:
  Parser(std::string_view text, Arena& arena) : arena_(arena), in_(text, arena) {}

  Node Whole() {
    Node node = BareTuple(Expression());
    in_.ExpectEnd();
    return node;
  }

 private:
  // Runs a rule that may come back to itself.
  template <typename Rule, typename... Arguments>
  Node Nested(Rule rule, Arguments... arguments) {
    if (++depth_ > kMaxNesting) RaiseTooNested();
    Node node = (this->*rule)(arguments...);
    --depth_;
    return node;
  }

  Node Expression() { return Nested(&Parser::Conditional); }

  // `first`, or the tuple that it starts if a comma follows.
  Node BareTuple(Node first) {
    if (!in_.Sees(",")) return first;
    Node tuple = Branch({.form = Form::kCollection, .makes = Kind::kTuple}, std::move(first));
    while (in_.Take(",") && !in_.AtEnd() && !in_.Sees(")") && !in_.Sees("]") && !in_.Sees("}"))
      Adopt(tuple, Expression());
    return tuple;
  }

  Node Conditional() {
    if (in_.Sees("lambda")) Raise("stream maps do not allow lambda");
    Node result = Disjunction();
    if (!in_.Take("if")) return result;
    Node test = Disjunction();
    in_.Expect("else");
    return Branch({.form = Form::kConditional}, std::move(test), std::move(result), Expression());
  }

  Node Chain(Form form, std::string_view word, Node (Parser::*operand)()) {
    Node first = (this->*operand)();
    if (!in_.Sees(word)) return first;
    Node chain = Branch({.form = form}, std::move(first));
    while (in_.Take(word)) Adopt(chain, (this->*operand)());
    return chain;
  }

  Node Disjunction() { return Chain(Form::kOr, "or", &Parser::Conjunction); }
  Node Conjunction() { return Chain(Form::kAnd, "and", &Parser::Negation); }
  Node Negation() { return in_.Take("not") ? Branch({.form = Form::kNot}, Nested(&Parser::Negation)) : Comparison(); }

  std::optional<Operator> TakeComparison() {
    if (in_.Take("is")) return in_.Take("not") ? Operator::kIsNot : Operator::kIs;
    if (in_.Take("not")) {
      in_.Expect("in");
      return Operator::kNotIn;
    }
    for (auto op = Operator::kEqual; op <= Operator::kIn; op = Operator(std::to_underlying(op) + 1)) {
      if (in_.Take(SymbolOf(op))) return op;
    }
    return std::nullopt;
  }

  Node Comparison() {
    Node first = Arithmetic(1);
    std::optional<Operator> op = TakeComparison();
    if (!op) return first;
    bool follows_singleton = IsSingleton(first);
    Node chain = Branch({.form = Form::kComparison}, std::move(first));
    for (; op; op = TakeComparison()) {
      Node operand = Arithmetic(1);
      if (*op >= Operator::kIs && !follows_singleton && !IsSingleton(operand))
        Raise("lakeload can evaluate \"is\" only beside None, True or False. Use ==");
      follows_singleton = IsSingleton(operand);
      Adopt(chain, Branch({.form = Form::kUnary, .op = *op}, std::move(operand)));
    }
    return chain;
  }

  std::optional<Operator> TakeArithmetic(int min_precedence) {
    for (auto op = Operator::kAdd; op <= Operator::kBitXor; op = Operator(std::to_underlying(op) + 1)) {
      if (PrecedenceOf(op) >= min_precedence && in_.Take(SymbolOf(op))) return op;
    }
    return std::nullopt;
  }

  Node Arithmetic(int min_precedence) {
    Node left = Factor();
    while (const std::optional<Operator> op = TakeArithmetic(min_precedence))
      left = Branch({.form = Form::kBinary, .op = *op}, std::move(left),
                    Nested(&Parser::Arithmetic, PrecedenceOf(*op) + 1));
    return left;
  }

  Node Factor() {
    for (const Operator op : {Operator::kAdd, Operator::kSubtract, Operator::kInvert}) {
      if (in_.Take(SymbolOf(op))) return Branch({.form = Form::kUnary, .op = op}, Nested(&Parser::Factor));
    }
    Node base = Primary();
    if (!in_.Take("**")) return base;
    return Branch({.form = Form::kBinary, .op = Operator::kPower}, std::move(base), Nested(&Parser::Factor));
  }

  std::string_view ExpectName() {
    const std::string_view name = in_.TakeName();
    if (name.empty()) in_.RaiseSyntax();
    return name;
  }

  Node Primary() {
    Node node = Atom();
    for (;;) {
      if (in_.Take(".")) {
        node = Member(std::move(node), ExpectName());
      } else if (in_.Take("[")) {
        node = Subscripted(std::move(node));
      } else if (in_.Sees("(")) {
        if (node.form != Form::kName) Raise("stream maps can call only functions and methods, by their names");
        node = Called(Node(), node.name);
      } else {
        return node;
      }
    }
  }

  Node Member(Node object, std::string_view name) {
    if (object.form == Form::kName && IsModuleMember(object.name, name)) {
      std::string path = std::format("{}.{}", object.name, name);
      if (FindFunctions(path, true, true).empty() && in_.Take(".")) path.append(".").append(ExpectName());
      name = arena_.Keep(path);
      object = Node();
    }
    if (in_.Sees("(")) return Called(std::move(object), name);
    Node attribute{.form = Form::kAttribute, .name = name, .bindings = BindAttribute(object, name)};
    return Branch(std::move(attribute), std::move(object));
  }

  Node Called(Node object, std::string_view name) {
    Node call = Branch({.form = Form::kCall, .name = name}, std::move(object));
    std::vector<std::string_view> keywords;
    in_.Expect("(");
    in_.Open();
    while (!in_.Sees(")")) {
      if (in_.Sees("*") || in_.Sees("**")) Raise("stream maps do not allow * or ** in a call");
      const std::string_view keyword = in_.TakeKeywordArgument();
      if (keyword.empty() && !keywords.empty() && !keywords.back().empty())
        in_.RaiseSyntax("arguments with names must come last");
      keywords.push_back(keyword);
      Node argument = Expression();
      if (name == "json.dumps" && keyword == "default") argument = Fallback(argument);
      Adopt(call, in_.Sees("for") ? Comprehension(Kind::kList, std::move(argument)) : std::move(argument));
      if (!in_.Take(",")) break;
    }
    in_.Close(")");
    if (name == "dict" && call.children[0].constant.Is(Kind::kAbsent) && !keywords.empty() && !keywords.back().empty())
      return DictOfKeywords(std::move(call), keywords);
    call.bindings = BindCall(call.children[0], name, keywords);
    return call;
  }

  // Functions are not values here, so json.dumps is told only whether to fall back on str.
  static Node Fallback(const Node& argument) {
    const bool is_str = argument.form == Form::kName && argument.name == "str";
    if (!is_str && !argument.constant.Is(Kind::kNone))
      Raise("lakeload can evaluate json.dumps with default=str, but no other default");
    return Constant(Bool(is_str));
  }

  // dict(items, a=1) is {**dict(items), 'a': 1}.
  static Node DictOfKeywords(Node call, std::vector<std::string_view> keywords) {
    const auto positional = std::ranges::count(keywords, "");
    std::vector<Node> arguments(std::make_move_iterator(call.children.begin() + 1 + positional),
                                std::make_move_iterator(call.children.end()));
    call.children.resize(1 + positional);
    call.bindings = BindCall(call.children[0], call.name, std::span(keywords).first(positional));
    Node dict =
        Branch({.form = Form::kCollection, .makes = Kind::kDict}, Branch({.form = Form::kSpread}, std::move(call)));
    for (size_t at = 0; at < arguments.size(); ++at)
      Adopt(dict, Branch({.form = Form::kPair}, Constant(Str(keywords[positional + at])), std::move(arguments[at])));
    return dict;
  }

  Node Subscripted(Node container) {
    in_.Open();
    const auto bound = [&] { return in_.Sees(":") || in_.Sees("]") ? Constant(None()) : Expression(); };
    if (in_.Sees("]")) in_.RaiseSyntax();
    Node node = Branch({.form = Form::kSubscript}, std::move(container), BareTuple(bound()));
    if (in_.Take(":")) {
      node.form = Form::kSlice;
      Adopt(node, bound());
      Adopt(node, in_.Take(":") ? bound() : Constant(None()));
    }
    in_.Close("]");
    return node;
  }

  Node Atom() {
    if (const std::optional<Value> number = in_.TakeNumber()) return Constant(*number);
    if (const std::optional<Quoting> quoting = in_.TakeOpeningQuote()) return Strings(*quoting);
    if (in_.Take("None")) return Constant(None());
    if (in_.Take("True")) return Constant(Bool(true));
    if (in_.Take("False")) return Constant(Bool(false));
    if (in_.Take("(")) return Display(Kind::kTuple, ")");
    if (in_.Take("[")) return Display(Kind::kList, "]");
    if (in_.Take("{")) return Display(Kind::kDict, "}");
    const std::string_view name = ExpectName();
    return {.form = Form::kName, .meaning = MeaningOf(name), .name = name};
  }

  // What stands in brackets. Braces turn out to hold a set if their first item has no colon.
  Node Display(Kind kind, std::string_view closer) {
    in_.Open();
    Node node{.form = Form::kCollection, .makes = kind};
    while (!in_.Sees(closer)) {
      const bool is_first = node.children.empty();
      const bool spreads = (kind == Kind::kList && in_.Take("*")) || (node.makes == Kind::kDict && in_.Take("**"));
      Node item = spreads ? Branch({.form = Form::kSpread}, Expression()) : Expression();
      if (node.makes == Kind::kDict && !spreads && is_first && !in_.Sees(":")) node.makes = Kind::kSet;
      if (node.makes == Kind::kDict && !spreads) {
        in_.Expect(":");
        item = Branch({.form = Form::kPair}, std::move(item), Expression());
      }
      if (is_first && !spreads && in_.Sees("for")) {
        if (node.makes == Kind::kSet) Raise("stream maps do not allow set comprehensions. Write set([...])");
        // simpleeval makes a list of a generator expression.
        node = Comprehension(kind == Kind::kDict ? kind : Kind::kList, std::move(item));
        break;
      }
      if (is_first && kind == Kind::kTuple && !in_.Sees(",")) {
        node = std::move(item);
        break;
      }
      Adopt(node, std::move(item));
      if (!in_.Take(",")) break;
    }
    in_.Close(closer);
    return node;
  }

  Node Comprehension(Kind kind, Node result) {
    std::vector<Node> loops;
    while (in_.Take("for")) {
      Node& loop = loops.emplace_back(Branch({.form = Form::kLoop}, Targets()));
      in_.Expect("in");
      do {
        Adopt(loop, Nested(&Parser::Disjunction));
      } while (in_.Take("if"));
    }
    for (; !loops.empty(); loops.pop_back()) result = Branch(std::move(loops.back()), std::move(result));
    return Branch({.form = Form::kComprehension, .makes = kind}, std::move(result));
  }

  Node Targets() {
    Node first = Nested(&Parser::Atom);
    if (in_.Sees(",")) first = Branch({.form = Form::kCollection, .makes = Kind::kTuple}, std::move(first));
    while (in_.Take(",") && !in_.Sees("in")) Adopt(first, Nested(&Parser::Atom));
    CheckTarget(first);
    return first;
  }

  void CheckTarget(const Node& target) const {
    if (target.form != Form::kName && target.makes != Kind::kTuple &&
        (target.form != Form::kCollection || target.makes != Kind::kList))
      in_.RaiseSyntax("only names can stand between \"for\" and \"in\"");
    for (const Node& part : target.children) CheckTarget(part);
  }

  // Literals that follow each other are one string.
  Node Strings(const Quoting& first) {
    Node joined{.form = Form::kJoinedText};
    for (std::optional<Quoting> quoting = first; quoting; quoting = in_.TakeOpeningQuote()) {
      if (quoting->is_bytes != first.is_bytes) in_.RaiseSyntax("bytes and a string cannot be joined");
      ReadParts(*quoting, false, joined);
      if (!in_.TakeHere(quoting->quote)) in_.RaiseSyntax("an f-string needs }} for a brace");
    }
    if (!std::ranges::all_of(joined.children, [](const Node& part) { return part.constant.Is(Kind::kStr); }))
      return joined;
    std::string text;
    for (const Node& part : joined.children) text += part.constant.text;
    if (CountCodePoints(text) > kMaxLength) Raise("a string is longer than {} characters", WithCommas(kMaxLength));
    return Constant({.kind = first.is_bytes ? Kind::kBytes : Kind::kStr, .text = arena_.Keep(text)});
  }

  void ReadParts(const Quoting& quoting, bool is_format, Node& joined) {
    for (;;) {
      if (const std::string text = in_.TakeText(quoting, is_format); !text.empty())
        Adopt(joined, Constant(NewStr(text, arena_)));
      if (!in_.TakeHere("{")) return;
      ReadField(quoting, joined);
    }
  }

  void ReadField(const Quoting& quoting, Node& joined) {
    if (++depth_ > kMaxNesting) RaiseTooNested();
    in_.Open();
    const char* const start = in_.position();
    Node field = BareTuple(Expression());
    if (in_.Take("=")) {
      in_.SkipSpace();
      Adopt(joined, Constant(Str({start, in_.position()})));
    }
    // simpleeval ignores the conversion.
    if (in_.Take("!") && !in_.Take("r") && !in_.Take("s") && !in_.Take("a")) in_.RaiseSyntax();
    if (in_.Take(":")) {
      Node format{.form = Form::kJoinedText};
      ReadParts(quoting, true, format);
      field = Branch({.form = Form::kFormatted}, std::move(field), std::move(format));
    }
    in_.Close("}");
    Adopt(joined, std::move(field));
    --depth_;
  }

  Arena& arena_;
  Scanner in_;
  int depth_ = 0;
};

}  // namespace

Node Parse(std::string_view text, Arena& arena) { return Parser(text, arena).Whole(); }

}  // namespace lakeload::python
