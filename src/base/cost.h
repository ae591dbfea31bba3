#pragma once

#include <cstdint>
#include <utility>

namespace lakeload {

// What has been asked of a SQL warehouse.
struct Cost {
  int64_t statements = 0;
  double seconds = 0;  // Spent waiting for them.
};

// While one lives, the statements that its thread sends are added to `cost`, and to no outer meter's.
class CostMeter {
 public:
  explicit CostMeter(Cost& cost) : outer_(std::exchange(current_, &cost)) {}
  CostMeter(const CostMeter&) = delete;
  CostMeter& operator=(const CostMeter&) = delete;
  ~CostMeter() { current_ = outer_; }

  static void Add(const Cost& cost) {
    if (current_ == nullptr) return;
    current_->statements += cost.statements;
    current_->seconds += cost.seconds;
  }

 private:
  static inline thread_local Cost* current_ = nullptr;
  Cost* outer_;
};

}  // namespace lakeload
