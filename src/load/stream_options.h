#pragma once

#include <deque>
#include <memory>
#include <vector>

#include "model/options.h"
#include "model/table_plan.h"

namespace lakeload {

// The options that each stream of one source is loaded with.
class StreamOptions {
 public:
  // The run's options must outlive it.
  explicit StreamOptions(const Options& run) : run_(run) {}

  // Its table's own, or those that the settings give it, or else the run's. They live as long as this does.
  const Options& For(const StreamHeader& stream);

  // Refuses or warns of a column that an option names and no plan has, which would otherwise do nothing, in silence.
  // `plans` are those of all the streams, at the end of input.
  void CheckColumnsWereFound(const std::vector<const TablePlan*>& plans) const;

 private:
  const Options& run_;
  std::vector<std::shared_ptr<const Options>> of_tables_;
  std::deque<Options> of_settings_;
};

}  // namespace lakeload
