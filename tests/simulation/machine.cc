#include "simulation/machine.h"

#include <optional>

#include "base/clock.h"
#include "base/ids.h"
#include "base/threads.h"

namespace lakeload {
namespace {

std::optional<simulation::Chance> machine_chance;
int64_t machine_millis = 1'800'000'000'000;

}  // namespace

void simulation::StartMachine(uint64_t seed) { machine_chance.emplace(~seed); }
void simulation::LetTimePass(int64_t millis) { machine_millis += millis; }

int64_t NowMillis() { return machine_millis; }
void SleepSeconds(double seconds) { machine_millis += static_cast<int64_t>(seconds * 1000); }
uint64_t RandomBits() { return machine_chance->Bits(); }

int CoreCount() { return 1; }
void RunInPool(std::move_only_function<void()> task) { task(); }

std::future<void> RunInBackground(std::move_only_function<void()> task) {
  std::packaged_task<void()> packaged(std::move(task));
  packaged();
  return packaged.get_future();
}

void ParallelFor(size_t count, int /*width*/, const std::function<void(size_t)>& body) {
  for (size_t index = 0; index < count; ++index) body(index);
}

}  // namespace lakeload
