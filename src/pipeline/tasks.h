#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "pipeline/pipeline.h"
#include "source/capture/job.h"

namespace lakeload {

// Tables that are loaded together and fail together: a database's job, or an entry of files or of Kafka.
struct Task {
  Names sources;
  Options options;
  std::optional<capture::Job> job;
  std::vector<TableName> tables;  // Those that are known before the source is read.
  std::string place;              // Of its entry, if it is not a job.
  std::optional<Error> failure;   // It could not be planned.

  // For messages.
  std::string Name() const;
  // Under --follow it never ends. The others are run again and again.
  bool follows_by_itself() const;
  // Changes the run's options in every copy of them that the task has.
  void Adjust(const std::function<void(Options&)>& change);
};

Task TaskOf(capture::Job job);

// Sees to it that one entry feeds each table. Safe from any thread.
class TaskPlanner {
 public:
  explicit TaskPlanner(Destination& destination) : destination_(destination) {}

  // Throws if the source is a database that cannot be reached or listed.
  std::vector<Task> Plan(const SourceEntries& source);
  // Stands for all of such a source's tables.
  Task Unreached(const SourceEntries& source) const;

 private:
  std::vector<Task> PlanDatabase(const SourceEntries& source) const;
  Task PlanInput(const SourceEntries& source) const;
  void Claim(Task& task, const SourceEntries& source);

  Destination& destination_;
  std::mutex mutex_;
  std::map<std::string, const SourceEntries*> fed_from_;
};

}  // namespace lakeload
