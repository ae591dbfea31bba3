#pragma once

#include <cstdlib>
#include <initializer_list>
#include <string>

namespace lakeload {

// The value of the first of these variables that is not empty. Empty if there is none.
inline std::string EnvironmentValue(std::initializer_list<const char*> names) {
  for (const char* name : names) {
    if (const char* value = std::getenv(name); value != nullptr && *value != 0) return value;
  }
  return "";
}

}  // namespace lakeload
