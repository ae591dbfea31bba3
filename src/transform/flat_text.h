#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "json/tokens.h"
#include "model/options.h"

// The two kinds of text that flattening makes, as Singer's SDK makes them.
namespace lakeload {

struct Flattening {
  explicit Flattening(const TransformOptions& options)
      : max_depth(options.flattening_max_depth),
        max_name_length(options.flattening_max_key_length),
        separator(options.flattening_separator) {}

  bool is_on() const { return max_depth > 0; }
  // Whether an object that is reached by this many names is replaced by its members.
  bool Expands(size_t path_length) const { return static_cast<int64_t>(path_length) <= max_depth; }

  // Joins a path, abbreviating its parts from the left while the whole is too long.
  void WriteName(std::span<const std::string_view> path, std::string& name) const;
  // That of a property at the top, which changes only if it is too long.
  std::string NameOf(std::string_view property) const;

  int64_t max_depth;
  int64_t max_name_length;
  std::string separator;
};

// For two properties, given as "a.b", that would get one name.
[[noreturn]] void RefuseFlatTwins(std::string_view stream, std::string_view first, std::string_view second,
                                  std::string_view name);

// With no spaces, ASCII only, fractions as Python's Decimal prints them, and null for a number that is not finite.
void AppendCompactJson(const JsonToken& value, std::string& out);

}  // namespace lakeload
