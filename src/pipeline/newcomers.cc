#include "pipeline/newcomers.h"

#include "pipeline/check.h"
#include "pipeline/databases.h"

namespace lakeload {

std::vector<Task> SetAsideNewcomers(const Task& task, const Error& error, Destination& destination) {
  if (error.kind() == ErrorKind::kRetry || task.tables.size() < 2 || task.options.capture.uninstalls) return {};
  const capture::Job& job = *task.job;
  std::unique_ptr<capture::Database> database;
  try {
    database = OpenDatabase(job.url);
  } catch (const Error&) {
    return {};
  }
  std::vector<Task> tasks;
  capture::Job rest = job;
  for (capture::Subject& subject : rest.subjects) {
    std::erase_if(subject.tables, [&](const Options& table) {
      const capture::Job alone{job.url, job.capture, job.options, {{subject.selection, {table}}}};
      const Names obstacles = ObstaclesToJoining(alone, *database, destination);
      if (obstacles.empty()) return false;
      tasks.push_back(TaskOf(alone));
      tasks.back().failure = Error(error.kind(), Join(obstacles, "; "));
      return true;
    });
  }
  std::erase_if(rest.subjects, [](const capture::Subject& subject) { return subject.tables.empty(); });
  if (tasks.empty() || rest.subjects.empty()) return {};
  tasks.push_back(TaskOf(std::move(rest)));
  return tasks;
}

}  // namespace lakeload
