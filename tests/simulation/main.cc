// Runs the real program on a disk that fails, and compares its table with a model. docs/testing.md has the method.
//
//   lakeload_simulation NUMBER        plays that schedule, and tells its story
//   lakeload_simulation FIRST COUNT   plays so many on all cores, and names those that fail

#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <map>
#include <print>
#include <span>
#include <thread>

#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "simulation/process.h"
#include "simulation/schedule.h"

namespace lakeload::simulation {
namespace {

constexpr unsigned kLongestScheduleSeconds = 300;

// What a process of its own says of a schedule.
struct SharedTally {
  std::atomic<int64_t> runs;
  std::atomic<int64_t> mishaps;
  std::atomic<int64_t> intrusions;
};

// In memory if it can be, as a schedule makes thousands of small files.
std::filesystem::path NewFolder() {
  std::string path =
      (access("/dev/shm", W_OK) == 0 ? "/dev/shm" : std::filesystem::temp_directory_path()) / "lakeload-XXXXXX";
  if (mkdtemp(path.data()) == nullptr) std::abort();
  return path;
}

bool Passes(uint64_t number, const std::filesystem::path& folder, SharedTally& all) {
  alarm(kLongestScheduleSeconds);
  try {
    const Tally tally = PlaySchedule(number, folder);
    all.runs += tally.runs;
    all.mishaps += tally.mishaps;
    all.intrusions += tally.intrusions;
    return true;
  } catch (const std::exception& failure) {
    std::println(stderr, "schedule {} fails: {}", number, failure.what());
    return false;
  }
}

int PlayOne(uint64_t number) {
  SharedTally tally{};
  const std::filesystem::path folder = NewFolder();
  const bool passes = Passes(number, folder, tally);
  std::println("calls: {}", DigestOfCalls());
  if (passes) {
    std::filesystem::remove_all(folder);
  } else {
    std::println("its files are in {}", folder.native());
  }
  return passes ? 0 : 1;
}

int PlayMany(uint64_t first, uint64_t count) {
  auto* tally =
      new (mmap(nullptr, sizeof(SharedTally), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0)) SharedTally{};
  std::map<pid_t, std::pair<uint64_t, std::filesystem::path>> playing;
  int failures = 0;
  for (uint64_t number = first; number < first + count || !playing.empty();) {
    if (number < first + count && playing.size() < std::thread::hardware_concurrency()) {
      const std::filesystem::path folder = NewFolder();
      const pid_t child = fork();
      if (child == 0) {
        const bool is_quiet =
            std::freopen("/dev/null", "w", stdout) != nullptr && std::freopen("/dev/null", "w", stderr) != nullptr;
        _exit(is_quiet && Passes(number, folder, *tally) ? 0 : 1);
      }
      if (child < 0) std::abort();
      playing[child] = {number++, folder};
      continue;
    }
    int status = 0;
    const auto [played, folder] = playing.extract(wait(&status)).mapped();
    std::filesystem::remove_all(folder);
    if (status == 0) continue;
    ++failures;
    std::println("schedule {} fails", played);
    std::fflush(stdout);
  }
  std::println("{} of {} schedules failed. The others had {} runs, {} mishaps and {} second writers", failures, count,
               tally->runs.load(), tally->mishaps.load(), tally->intrusions.load());
  return failures == 0 ? 0 : 1;
}

}  // namespace
}  // namespace lakeload::simulation

int main(int argc, char** argv) {
  const std::span<char*> arguments(argv, argc);
  const auto number = [&](size_t index) { return std::strtoull(arguments[index], nullptr, 10); };
  if (argc == 2) return lakeload::simulation::PlayOne(number(1));
  if (argc == 3) return lakeload::simulation::PlayMany(number(1), number(2));
  std::fputs("usage: lakeload_simulation NUMBER | FIRST COUNT\n", stderr);
  return 2;
}
