#pragma once

#include <filesystem>
#include <map>
#include <optional>

#include "simulation/machine.h"
#include "simulation/model.h"

namespace lakeload::simulation {

// A command that is run until it succeeds.
struct Job {
  Names arguments;
  std::string input;               // The path of its standard input, or empty.
  std::optional<Landing> landing;  // What it adds to the table.
  std::string undoes;              // Or the load that it takes out.
  bool replaces = false;           // Its landing takes the place of the one that has its name.
  bool has_load_id = false;
  bool lands_in_pieces = false;  // Any first part of its changes may be seen.

  bool rebuilds() const { return replaces || !undoes.empty(); }
};

// Makes random jobs for one table, `default.t`, and saves their input in `folder`.
class Workload {
 public:
  Workload(std::filesystem::path folder, Chance& chance);

  Kind kind() const { return kind_; }
  Job NextLoad(bool may_use_pipe);
  Job NextReplacement(const Landing& earlier);

 private:
  std::vector<Change> NextChanges();
  Job JobFor(const Landing& landing, bool is_piped, bool has_load_id);

  std::filesystem::path folder_;
  Chance& chance_;
  Kind kind_;
  Names table_options_;
  std::vector<int> unused_positions_;
  std::vector<Change> sent_;
  std::map<std::string, std::vector<Change>> contents_;  // The latest of each load.
  int loads_ = 0;
};

}  // namespace lakeload::simulation
