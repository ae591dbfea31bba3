#pragma once

#include <cstdint>
#include <random>
#include <vector>

// The program's clock, chance and threads, replaced so that one number decides all that happens.
namespace lakeload::simulation {

class Chance {
 public:
  explicit Chance(uint64_t seed) : engine_(seed) {}

  // The standard's distributions differ between libraries, and its engine does not.
  uint64_t Bits() { return engine_(); }
  int Below(int64_t bound) { return static_cast<int>(Bits() % bound); }
  bool Percent(int percent) { return Below(100) < percent; }
  template <typename Value>
  const Value& OneOf(const std::vector<Value>& values) {
    return values[Below(std::ssize(values))];
  }

 private:
  std::mt19937_64 engine_;
};

void StartMachine(uint64_t seed);
void LetTimePass(int64_t millis);

}  // namespace lakeload::simulation
