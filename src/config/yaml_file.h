#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/error.h"

namespace lakeload {

// A value of a YAML file, with its aliases, merges and variables resolved. A scalar is the text that was written.
struct YamlValue {
  enum class Shape : uint8_t { kNull, kText, kList, kMapping };

  Shape shape = Shape::kNull;
  std::string place;  // Such as "pipeline.yml, line 3".
  std::string key;    // Of a mapping's member.
  std::string text;
  bool is_bare = false;       // It has no quotes and no variable.
  bool has_variable = false;  // Here or within, so it may hold a secret.
  std::vector<YamlValue> items;

  template <typename... Args>
  [[noreturn]] void Refuse(std::format_string<Args...> format, Args&&... args) const {
    Fail(ErrorKind::kUsage, "{}: {}", place, std::format(format, std::forward<Args>(args)...));
  }
};

// Throws a usage error that gives the line, and quotes no value.
YamlValue ReadYamlFile(const std::string& path);

// The key in quotes, unless it is so odd that it may be a stray part of a secret.
std::string DescribeKey(const std::string& key);

}  // namespace lakeload
