#pragma once

#include <cstddef>
#include <string>
#include <string_view>

// What JSON and YAML files of settings have in common.
namespace lakeload {

// Objects keep their order, so each key is looked for among those before it.
inline constexpr size_t kMostKeysInMapping = 20'000;

// The file's bytes. Throws a usage error, which calls it the `kind` of file, if they cannot be read or are too many.
std::string ReadSettingsText(const std::string& path, std::string_view kind, size_t most_mebibytes);

}  // namespace lakeload
