#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "base/json.h"

namespace lakeload::delta {

// Receives an action's kind, such as "add", and its body.
using TakeAction = std::function<void(const std::string& kind, Json body)>;

// The lines of a commit or of a JSON checkpoint. `file` names it in the error that damage gives.
std::vector<Json> ParseActions(std::string_view text, const std::string& file);
void ReplayActions(std::string_view text, const std::string& file, const TakeAction& take);

// The body of a commit's `commitInfo`. Null if it has none.
Json CommitInfoOf(const std::vector<Json>& actions);

}  // namespace lakeload::delta
