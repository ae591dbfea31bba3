#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/text.h"
#include "json/tokens.h"

namespace lakeload {

// What a tap's output shows of which streams it has finished.
class TapProgress {
 public:
  void StartFile(const std::string& name) { files_.push_back({.name = name}); }
  // The file in hand has messages of this stream.
  void NoteStream(const std::string& stream) { last_files_[stream] = files_.size() - 1; }
  // `first` and `last` are places in the input.
  void NoteRecords(const std::string& stream, int64_t first, int64_t last);
  void NoteState(const std::string& value) { files_.back().state = value; }

  // Says which file looks cut short, and how its last state shows the stream unfinished. Empty if none does.
  std::string SignOfBeingUnfinished(const std::string& stream) const;

 private:
  struct File {
    std::string name;
    std::optional<std::string> state;  // Its last.
  };

  std::string SignInState(const JsonToken& state, const std::string& stream) const;

  std::map<std::string, std::pair<int64_t, int64_t>> records_;
  std::vector<File> files_;
  std::map<std::string, size_t> last_files_;  // By stream.
};

}  // namespace lakeload
