#include "expression/members.h"

#include <algorithm>
#include <array>

#include "base/text.h"

namespace lakeload::python {
namespace {

bool IsListed(std::string_view word, std::string_view words) { return std::ranges::contains(Split(words, ' '), word); }

bool IsNoObject(const Node& object) { return object.form == Form::kConstant && object.constant.Is(Kind::kAbsent); }

void CheckAllowed(const Node& object, std::string_view name) {
  if (object.form == Form::kName && object.name == "fake")
    Raise(
        "lakeload cannot evaluate fake.{}, which needs Python's Faker. Hash the value with md5 or sha256, or remove it",
        name);
  if (name == "format" || name == "format_map") Raise("stream maps do not allow .{}. Use an f-string", name);
  if (name.starts_with('_') || name.starts_with("func_") ||
      IsListed(name, "mro exec tb_frame gi_frame ag_frame cr_frame"))
    Raise("stream maps do not allow .{0}. For a key of that name, write ['{0}']", name);
}

bool MakesNewList(const Node& node) {
  return node.form == Form::kComprehension || node.form == Form::kSlice ||
         (node.form == Form::kCall && IsListed(node.name, "split rsplit splitlines list"));
}

}  // namespace

Meaning MeaningOf(std::string_view name) {
  if (name == "_" || name == "record") return Meaning::kRecord;
  if (name == "self") return Meaning::kSelf;
  if (name == "config") return Meaning::kConfig;
  if (name == "__stream_name__") return Meaning::kStreamName;
  return name == "__original_stream_name__" ? Meaning::kOriginalStreamName : Meaning::kProperty;
}

bool IsModuleMember(std::string_view name, std::string_view member) {
  if (name == "dict") return member == "fromkeys";
  if (name == "json")
    return IsListed(member, "dumps loads dump load JSONDecoder JSONEncoder JSONDecodeError decoder encoder");
  return name == "datetime" && IsListed(member, "datetime date time timedelta timezone tzinfo UTC MINYEAR MAXYEAR");
}

std::vector<Binding> BindAttribute(const Node& object, std::string_view name) {
  CheckAllowed(object, name);
  std::vector<Binding> bindings;
  for (const Function* attribute : FindFunctions(name, IsNoObject(object), true)) bindings.push_back({attribute});
  if (bindings.empty() && IsNoObject(object)) Raise("lakeload cannot evaluate {} as a value", name);
  return bindings;
}

std::vector<Binding> BindCall(const Node& object, std::string_view name, std::span<const std::string_view> keywords) {
  if (!IsNoObject(object)) CheckAllowed(object, name);
  const std::vector<const Function*> functions = FindFunctions(name, IsNoObject(object), false);
  if (functions.empty()) {
    if (!IsNoObject(object)) Raise("lakeload cannot evaluate the method .{}()", name);
    if (name.contains('.')) Raise("lakeload cannot evaluate {}()", name);
    Raise(
        "stream maps have no function {}(). They have int, float, str, bool, list, tuple, dict, set, md5, sha256, rand "
        "and randint, and the modules datetime and json",
        name);
  }
  if (name == "pop" && !MakesNewList(object))
    Raise("lakeload cannot evaluate .pop() where it might change the record. Use [...]");
  std::vector<Binding> bindings;
  for (const Function* function : functions) {
    if (std::optional<Binding> binding = Bind(*function, keywords)) bindings.push_back(std::move(*binding));
  }
  if (bindings.empty()) {
    const Names known = Split(functions.front()->parameters, ' ');
    for (const std::string_view keyword : keywords) {
      if (!keyword.empty() && functions.size() == 1 && !std::ranges::contains(known, keyword) &&
          !std::ranges::contains(known, std::string(keyword) + "?"))
        Raise("lakeload cannot evaluate {}() with the argument {}", name, keyword);
    }
    Raise("{}() has too few arguments, too many, or one that it does not take by name", name);
  }
  return bindings;
}

}  // namespace lakeload::python
