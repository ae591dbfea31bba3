#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "load/tracked_table.h"
#include "model/options.h"
#include "model/source.h"

namespace lakeload {

struct LoadId {
  std::string text;
  bool is_explicit = false;  // Given by the user or by a folder's name, so that it can come again.
};

// What a rerun means for one table, by its ledger as it stands. Refusals are thrown.
class RerunJudge {
 public:
  // `inputs` are all the files that the load offers the table; none for a pipe.
  RerunJudge(const TrackedTable& table, const WriteRule& rule, const RunOptions& options, const LoadId& id,
             std::vector<Input*> inputs, bool inputs_are_one);

  // Why the whole load is skipped. Empty when it is not.
  const std::string& skip_reason() const { return skip_reason_; }

  // The load with the same explicit id, if that is why.
  const Manifest* same_load() const { return same_load_; }

  // The number of the load whose rows this one swaps, or zero.
  int64_t replaces() const { return replaces_; }

  // Whether files are judged one by one. If not, all are loaded or none.
  bool judges_files() const { return judges_files_; }

  // Why one file is skipped. Empty when it is to be loaded. Ask once for each file.
  std::string FileSkipReason(Input& input);

 private:
  void JudgeLoadId(const RunOptions& options, const std::string& id);
  void JudgeOverwrite();
  void JudgeAsOne();
  bool MayBeUndone(const Manifest& diff) const;
  void JudgeLeftOut();
  // Warns that `what` is skipped, and gives the reason.
  std::string StaysOut(const Manifest& load, const std::string& what) const;
  bool IsLeftOut(const Manifest* load) const;
  const Manifest* LastKeptFrom(const std::string& identity, const Manifest& before) const;
  const Manifest* LastAppending(const std::string& digest) const;
  bool WasReplaced(const Manifest& load) const;
  // Whether the load had this file, with the content that it has now.
  bool HadUnchanged(const Manifest& load, Input& input);

  const TrackedTable& table_;
  bool appends_;
  std::vector<Input*> inputs_;
  std::string skip_reason_;
  const Manifest* same_load_ = nullptr;
  int64_t replaces_ = 0;
  bool judges_files_ = false;
  std::map<std::string, std::string> accepted_;  // This load's files, by digest.
  // The paths and digests of earlier loads, by number. Paths that are not UTF-8 may be recorded alike.
  std::map<int64_t, std::set<std::pair<std::string_view, std::string_view>>> records_;
};

std::vector<InputRecord> RecordsOf(const std::vector<Input*>& inputs);

}  // namespace lakeload
