#include "pipeline/tasks.h"

#include "pipeline/databases.h"
#include "pipeline/load_sources.h"
#include "source/capture/plan.h"

namespace lakeload {
namespace {

Error AtPlace(const std::string& place, const Error& error) {
  return place.empty() ? error : Error(error.kind(), std::format("{}: {}", place, error.what()));
}

}  // namespace

Task TaskOf(capture::Job job) {
  Task task{.sources = {job.url}};
  // Tables that share a read commit as often as the most eager of them asks.
  RunOptions& run = job.options.run;
  for (const capture::Subject& subject : job.subjects) {
    for (const Options& table : subject.tables) {
      task.tables.push_back(TableName::Parse(table.table.table));
      run.commit_rows = std::min(run.commit_rows, table.run.commit_rows);
      run.commit_seconds = std::min(run.commit_seconds, table.run.commit_seconds);
    }
  }
  task.options = job.options;
  task.job = std::move(job);
  return task;
}

std::string Task::Name() const {
  return tables.empty() ? place : Join(tables | std::views::transform(&TableName::ToString) | std::ranges::to<Names>());
}

bool Task::follows_by_itself() const {
  return options.run.follow && (job ? job->capture == Capture::kLog : IsKafka(sources));
}

void Task::Adjust(const std::function<void(Options&)>& change) {
  change(options);
  if (!job) return;
  change(job->options);
  for (capture::Subject& subject : job->subjects) std::ranges::for_each(subject.tables, change);
}

std::vector<Task> TaskPlanner::Plan(const SourceEntries& source) {
  std::vector<Task> tasks = source.is_database() ? PlanDatabase(source) : std::vector{PlanInput(source)};
  for (Task& task : tasks) Claim(task, source);
  return tasks;
}

Task TaskPlanner::Unreached(const SourceEntries& source) const {
  Task task{.sources = source.sources, .options = source.entries.front()};
  for (const Options& entry : source.entries)
    std::ranges::move(capture::TablesNamedBy(entry, destination_.default_schema()), std::back_inserter(task.tables));
  return task;
}

std::vector<Task> TaskPlanner::PlanDatabase(const SourceEntries& source) const {
  const std::string& url = source.sources[0];
  capture::Plan plan = capture::PlanJobs(url, source.entries, *OpenDatabase(url), destination_.default_schema());
  std::vector<Task> tasks;
  tasks.reserve(plan.unplanned.size() + plan.jobs.size());
  for (const auto& [entry, table, error] : plan.unplanned)
    tasks.push_back({.sources = {url}, .tables = {table}, .failure = AtPlace(source.places[entry], error)});
  for (capture::Job& job : plan.jobs) tasks.push_back(TaskOf(std::move(job)));
  return tasks;
}

Task TaskPlanner::PlanInput(const SourceEntries& source) const {
  Task task{.sources = source.sources, .options = source.entries.front(), .place = source.places.front()};
  task.tables = TablesOfPaths(task.sources, destination_, task.options);
  return task;
}

void TaskPlanner::Claim(Task& task, const SourceEntries& source) {
  const std::scoped_lock lock(mutex_);
  for (const TableName& table : task.tables) {
    const SourceEntries* first = fed_from_.emplace(Lower(table.ToString()), &source).first->second;
    if (first == &source || task.failure) continue;
    task.failure =
        Error(ErrorKind::kUsage, std::format("{}: {} is fed by the source of {} already. Give each source a "
                                             "table of its own, or list files together in one entry",
                                             source.places.front(), table.ToString(), first->places.front()));
  }
}

}  // namespace lakeload
