#pragma once

#include <functional>
#include <string>

#include "base/ids.h"
#include "base/text.h"
#include "simulation/disk.h"

// Runs of the real program, inside this one, whose system calls on the disk are intercepted by the linker.
namespace lakeload::simulation {

enum class Mishap : uint8_t {
  kNone,
  kRefusal,     // One call fails, and does nothing.
  kFalseAlarm,  // One call does its work, and reports failure.
  kFullDisk,    // From one call on, nothing can be added.
  kKill,        // From one call on, the run has no effect, and nobody hears how it ends.
  kPowerCut,    // The same for every run, and what was not synced may go.
};
inline const Names kMishapNames = {"no mishap", "a refusal", "a false alarm", "a full disk", "a kill", "a power cut"};

struct Weather {
  Mishap mishap = Mishap::kNone;
  int mishap_at = 0;  // These count the run's calls that change the disk.
  int intruder_at = 0;
  std::function<void()> intruder;  // Runs whole while this run waits. May be empty.
};

struct Ending {
  std::optional<int> exit_code;  // Nothing if the run was killed.
  bool met_mishap = false;
  bool met_intruder = false;
};

// `disk` and `chance` must outlive the calls below.
void UseDisk(Disk& disk, Chance& chance);
// `input` is the path of standard input, or empty.
Ending RunProgram(Names arguments, const std::string& input, const Weather& weather);
// Of every intercepted call so far. Two runs of one schedule must agree on it.
std::string DigestOfCalls();

}  // namespace lakeload::simulation
