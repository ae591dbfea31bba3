#pragma once

#include <cstdint>
#include <filesystem>

namespace lakeload::simulation {

struct Tally {
  int64_t runs = 0;
  int64_t mishaps = 0;
  int64_t intrusions = 0;
};

// Plays the schedule that this number stands for in an empty folder, telling its story on stderr. Throws at the first
// thing that the model does not allow. A process can play only one.
Tally PlaySchedule(uint64_t number, const std::filesystem::path& folder);

}  // namespace lakeload::simulation
