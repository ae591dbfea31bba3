#pragma once

#include <string>
#include <string_view>

namespace lakeload {

// Meltano's bookmarks go by this name.
inline constexpr std::string_view kTargetName = "target-databricks";

std::string TargetVersionLine();

// What `--about` prints. `format` is "json", "markdown" or "text".
std::string AboutTarget(std::string_view format);

}  // namespace lakeload
