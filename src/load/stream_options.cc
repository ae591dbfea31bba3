#include "load/stream_options.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "base/error.h"
#include "base/log.h"

namespace lakeload {
namespace {

Names ColumnsNamedBy(const TableOptions& options) {
  Names columns = options.types | std::views::keys | std::ranges::to<Names>();
  std::ranges::copy(options.renames | std::views::keys, std::back_inserter(columns));
  return columns;
}

}  // namespace

const Options& StreamOptions::For(const StreamHeader& stream) {
  if (stream.options) return *of_tables_.emplace_back(stream.options);
  if (run_.of_stream) return of_settings_.emplace_back(run_.of_stream(stream.name));
  return run_;
}

void StreamOptions::CheckColumnsWereFound(const std::vector<const TablePlan*>& plans) const {
  if (plans.empty()) return;
  std::set<std::string> matched;
  for (const TablePlan* plan : plans) {
    if (plan->supplied().empty()) return;
    matched.insert(plan->matched_options().begin(), plan->matched_options().end());
  }
  const auto check = [&](std::string_view flag, const auto& columns) {
    for (const std::string& column : columns) {
      // Once the table has it, a column may be absent from one night's input.
      const auto knows = [&](const TablePlan* plan) { return plan->Knows(column); };
      if (matched.contains(column) || std::ranges::any_of(plans, knows)) continue;
      Fail(ErrorKind::kUsage, "{} names the column \"{}\", which the input does not have. Check its spelling", flag,
           column);
    }
  };
  check("--types", run_.table.types | std::views::keys);
  check("--rename", run_.table.renames | std::views::keys);
  check("--debezium-types",
        run_.source.debezium_types | std::views::keys |
            std::views::transform([](const std::string& name) { return name.substr(name.rfind('.') + 1); }));
  check("--track", run_.table.changes.tracked);
  check("--untracked", run_.table.changes.untracked);
  // One set of settings may serve many tables or taps, so these only warn.
  for (const std::shared_ptr<const Options>& options : of_tables_) {
    for (const std::string& column : ColumnsNamedBy(options->table)) {
      if (!matched.contains(column))
        Warn("{}: its options name the column \"{}\", which the source does not have", options->table.table, column);
    }
  }
  for (const Options& options : of_settings_) {
    for (const std::string& column : ColumnsNamedBy(options.table)) {
      if (!matched.contains(column))
        Warn("the setting streams names the column \"{}\", which the input does not have", column);
    }
  }
}

}  // namespace lakeload
