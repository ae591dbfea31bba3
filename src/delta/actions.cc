#include "delta/actions.h"

#include <algorithm>
#include <ranges>

#include "base/error.h"
#include "base/text.h"

namespace lakeload::delta {

std::vector<Json> ParseActions(std::string_view text, const std::string& file) {
  std::vector<Json> actions;
  for (const auto piece : std::views::split(text, '\n')) {
    const std::string_view line = Trim(std::string_view(piece));
    if (!line.empty()) actions.push_back(Json::parse(line, nullptr, /*allow_exceptions=*/false));
  }
  if (actions.empty() || !std::ranges::all_of(actions, &Json::is_object))
    Fail(ErrorKind::kCorrupt, "{} is damaged: it is not lines of JSON. Restore it from a backup", file);
  return actions;
}

void ReplayActions(std::string_view text, const std::string& file, const TakeAction& take) {
  try {
    for (Json& action : ParseActions(text, file)) {
      for (auto& [kind, body] : action.get_ref<Json::object_t&>()) {
        if (!body.is_null()) take(kind, std::move(body));
      }
    }
  } catch (const Json::exception& error) {
    Fail(ErrorKind::kCorrupt, "{} is damaged ({}). Restore it from a backup", file, error.what());
  }
}

Json CommitInfoOf(const std::vector<Json>& actions) {
  for (const Json& action : actions) {
    if (Json info = MemberOr(action, "commitInfo", Json()); !info.is_null()) return info;
  }
  return nullptr;
}

}  // namespace lakeload::delta
