#pragma once

#include <functional>
#include <span>

#include "destination/lake/key_survey.h"
#include "destination/lake/merge_job.h"
#include "destination/lake/resolve.h"

namespace lakeload {

// Brings together the staged and stored rows of each key, reading only key and position columns. Keys are split by
// hash into groups that fit in memory, and spill when they are too many.
class KeyGroups {
 public:
  // Reads the staged rows, then the stored rows that may match, and gives each file that it reads an empty mask in
  // `verdicts`. Unless `keeps_absent` is set, most stored rows whose key is not staged are left out.
  KeyGroups(const MergeJob& job, const KeySurvey& survey, bool keeps_absent, MergeVerdicts& verdicts);

  size_t size() const { return buckets_.size(); }
  // Calls `take` with the rows of each key of one group. Different groups may be taken on different threads.
  void ForEachKey(size_t group, const std::function<void(std::span<const Contender>)>& take);

 private:
  int64_t Add(size_t file, bool is_stored, delta::GroupFilter wants = nullptr);

  const MergeJob& job_;
  bool keeps_absent_;
  int64_t rows_;
  RowMask staged_hashes_;
  Buckets buckets_;
};

}  // namespace lakeload
