#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "expression/value.h"

// The functions, methods and attributes that expressions can use. Each subject's file holds a table of them.
namespace lakeload::python {

struct Call {
  Arena& arena;
  std::string_view name;
  Value self;
  Items arguments;  // By parameter, up to the last that was given; absent where left out.

  const Value& operator[](size_t parameter) const {
    static constexpr Value kLeftOut{};
    return parameter < arguments.size() ? arguments[parameter] : kLeftOut;
  }
  bool Has(size_t parameter) const { return !(*this)[parameter].Is(Kind::kAbsent); }
  std::string_view Text(size_t parameter) const { return TextFor(name, (*this)[parameter]); }
  std::string_view Text(size_t parameter, std::string_view otherwise) const {
    return Has(parameter) ? Text(parameter) : otherwise;
  }
  int64_t Integer(size_t parameter) const { return IntegerFor(name, (*this)[parameter]); }
  int64_t Integer(size_t parameter, int64_t otherwise) const { return Has(parameter) ? Integer(parameter) : otherwise; }
};

template <typename... Kinds>
constexpr uint32_t On(Kinds... kinds) {
  return ((1U << static_cast<uint32_t>(kinds)) | ...);
}
// For what belongs to no value, such as `md5` and `datetime.date.today`.
inline constexpr uint32_t kGlobal = On(Kind::kAbsent);

// Stands for the parameters of what is read and not called.
inline constexpr std::string_view kAttribute = ".";

struct Function {
  uint32_t receivers;  // The kinds of `self` that have it.
  std::string_view name;
  // Names with spaces between. "?" ends an optional one; "/" and "*" mean what they do in Python.
  std::string_view parameters;
  Value (*run)(const Call&);
};

std::span<const Function> BuiltinFunctions();
std::span<const Function> StringMethods();
std::span<const Function> CollectionMethods();
std::span<const Function> DatetimeFunctions();
std::span<const Function> JsonFunctions();

std::vector<const Function*> FindFunctions(std::string_view name, bool is_global, bool is_attribute);

// A function, and the parameter that each argument of one call goes to.
struct Binding {
  const Function* function;
  std::vector<uint8_t> parameters;
  size_t width = 0;  // One more than the highest of them.
};

// `keywords` has an entry for each argument, empty if it goes by position. Nothing if they do not fit.
std::optional<Binding> Bind(const Function& function, std::span<const std::string_view> keywords);

}  // namespace lakeload::python
