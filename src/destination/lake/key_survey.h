#pragma once

#include <vector>

#include "destination/lake/merge_job.h"

namespace lakeload {

// What the staged keys and the stored statistics show, which often is that there is little or nothing to match.
struct KeySurvey {
  static KeySurvey OfEverything(const MergeJob& job);

  bool keys_ascend = true;                // Strictly, so none repeats.
  std::vector<bool> may_match;            // By stored file.
  std::vector<std::vector<bool>> groups;  // Likewise by its row groups. Empty if those were not looked at.
};
KeySurvey SurveyKeys(const MergeJob& job);

}  // namespace lakeload
