#pragma once

#include <map>
#include <set>
#include <string>

#include "base/text.h"
#include "json/tokens.h"

namespace lakeload {

// What a tap's output shows of which streams it has finished.
class TapProgress {
 public:
  // `first` and `last` are places in the input.
  void NoteRecords(const std::string& stream, int64_t first, int64_t last);
  void NoteState(const std::string& value) { state_ = value; }

  // How the last state shows the stream unfinished. Empty if it does not.
  std::string SignOfBeingUnfinished(const std::string& stream) const;

 private:
  std::map<std::string, std::pair<int64_t, int64_t>> records_;
  std::string state_;
};

}  // namespace lakeload
