#include "pipeline/scheduler.h"

#include <condition_variable>
#include <deque>
#include <set>
#include <thread>

#include "base/clock.h"
#include "base/error.h"
#include "base/log.h"
#include "base/signals.h"
#include "load/webhook.h"
#include "pipeline/databases.h"
#include "pipeline/load_sources.h"
#include "pipeline/newcomers.h"
#include "pipeline/tasks.h"

namespace lakeload {
namespace {

constexpr int64_t kMemoryForATask = int64_t{128} << 20;
constexpr int64_t kLeastMemory = int64_t{16} << 20;
constexpr double kLongestRetrySeconds = 60;
// Signals and progress are looked at this often.
constexpr std::chrono::milliseconds kTick(50);
// Under --follow, progress is shown only for a task that has been reading for this long, and still is.
constexpr double kBusySeconds = 2;

// A task and its turns. During a turn, its thread alone uses all but `progress`, `has_ended` and the last group.
struct Lane {
  Task task;
  const SourceEntries* unplanned = nullptr;  // Its turn is to plan this source, and so make `planned`.
  std::vector<Task> planned;                 // They take its place.
  std::optional<Error> error;                // Of the last turn.
  bool error_is_reported = false;
  bool has_caught_up = false;  // From then on, loads that change nothing go unreported.
  double retry_seconds = 0;
  std::optional<Accountant> accountant;
  Progress progress;
  std::atomic<bool> has_ended = false;

  bool is_follower = false;
  bool is_done = false;
  double due_seconds = 0;
  double started_seconds = 0;
  double moved_seconds = 0;
  int64_t rows_seen = 0;
  std::jthread turn;
};

bool ChangedRows(const TableReport& table) {
  const Counts& counts = table.counts;
  return table.status == LoadStatus::kLoaded && (counts.read != counts.skipped || counts.purged > 0);
}

class Scheduler {
 public:
  Scheduler(const Pipeline& pipeline, Destination& destination, Progress& progress, const Loader::Reporter& report)
      : pipeline_(pipeline),
        follows_(pipeline.options.run.follow),
        planner_(destination),
        destination_(&destination),
        progress_(progress),
        report_(report) {}

  int Run(const StoreWrapper& wrap) {
    CheckWebhook(pipeline_.options.run);
    std::optional<WindDown> wind_down;
    if (follows_) wind_down.emplace();
    for (const SourceEntries& source : pipeline_.sources) Plan(source);
    ShareMemory(wrap);
    std::optional<Stopwatch> stopping;
    while (Dispatch()) {
      if (!stopping && IsStopping()) stopping.emplace();
      if (stopping && stopping->seconds() > kBusySeconds)
        LogLineOnce("finishing the loads in hand; a second signal ends them at once, and loses nothing");
      ShowProgress();
      std::unique_lock lock(mutex_);
      turn_ended_.wait_for(lock, kTick, [this] { return std::exchange(has_news_, false); });
    }
    progress_.step = nullptr;
    return Conclude();
  }

 private:
  static bool IsStopping() { return WindDown::WasAsked() || StopWasRequested(); }

  void Plan(const SourceEntries& source) {
    std::vector<Task> tasks;
    try {
      tasks = planner_.Plan(source);
    } catch (const std::exception& failure) {
      Lane& lane = lanes_.emplace_back(planner_.Unreached(source), &source);
      lane.error = Error::From(failure);
      Settle(lane);
    }
    Add(std::move(tasks));
  }

  void Add(std::vector<Task> tasks) {
    for (Task& task : tasks) {
      Lane& lane = lanes_.emplace_back(std::move(task));
      lane.is_follower = lane.task.follows_by_itself();
      lane.error = lane.task.failure;
      if (lane.error) Settle(lane);
    }
  }

  // A follower keeps its share for good. The other tasks take turns at as many shares as are left.
  void ShareMemory(const StoreWrapper& wrap) {
    const RunOptions& run = pipeline_.options.run;
    int64_t followers = 0;
    int64_t others = 0;
    for (const Lane& lane : lanes_) {
      if (lane.is_done) continue;
      ++(lane.is_follower ? followers : others);
      if (lane.unplanned == nullptr) continue;
      std::set<std::string> slots;
      for (const Options& entry : lane.unplanned->entries) {
        if (entry.capture.chosen() == Capture::kLog) slots.insert(entry.capture.slot);
      }
      followers += std::ssize(slots);
      others += run.parallel;
    }
    width_ = std::min({others, run.parallel, std::max<int64_t>(run.memory_bytes / kMemoryForATask - followers, 1)});
    shared_options_ = pipeline_.options;
    if (width_ + followers <= 1) return;
    shared_options_.run.memory_bytes = std::max(run.memory_bytes / (width_ + followers), kLeastMemory);
    shared_destination_ = OpenDestination(shared_options_, wrap);
    destination_ = shared_destination_.get();
  }

  // Settles the turns that have ended, and starts those that are due, the longest waiting first. False at the end.
  bool Dispatch() {
    std::vector<Task> planned;
    for (Lane& lane : lanes_) {
      if (!lane.has_ended.exchange(false)) continue;
      lane.turn.join();
      Settle(lane);
      std::ranges::move(std::exchange(lane.planned, {}), std::back_inserter(planned));
    }
    Add(std::move(planned));

    const bool is_stopping = IsStopping();
    std::vector<Lane*> waiting;
    int64_t free = width_;
    bool is_busy = false;
    for (Lane& lane : lanes_) {
      if (lane.turn.joinable()) {
        is_busy = true;
        free -= lane.is_follower ? 0 : 1;
      } else if (!lane.is_done && !is_stopping) {
        waiting.push_back(&lane);
      }
    }
    std::ranges::stable_sort(waiting, {}, &Lane::due_seconds);
    for (Lane* lane : waiting) {
      if (lane->due_seconds <= clock_.seconds() && (lane->is_follower || free-- > 0)) Start(*lane);
    }
    return is_busy || !waiting.empty();
  }

  void Start(Lane& lane) {
    lane.task.Adjust([&](Options& options) {
      options.run.memory_bytes = shared_options_.run.memory_bytes;
      options.run.follow = lane.is_follower;
    });
    lane.started_seconds = clock_.seconds();
    lane.error.reset();
    lane.error_is_reported = false;
    lane.turn = std::jthread([this, &lane] {
      try {
        TakeTurn(lane);
      } catch (const std::exception& failure) {
        lane.error = Error::From(failure);
      }
      lane.progress.step = nullptr;
      const std::scoped_lock lock(mutex_);
      lane.has_ended = has_news_ = true;
      turn_ended_.notify_one();
    });
  }

  Accountant& AccountantOf(Lane& lane) {
    if (!lane.accountant)
      lane.accountant.emplace(*destination_, pipeline_.options.run,
                              follows_ ? Accountant::Watch::kFollower : Accountant::Watch::kRun);
    return *lane.accountant;
  }

  // Each turn has its own connection, so the database sees no more of them than there are shares.
  void TakeTurn(Lane& lane) {
    const Task& task = lane.task;
    AccountantOf(lane).StartLoad();
    const auto report = [&](const LoadReport& load) { Report(lane, load); };
    if (lane.unplanned != nullptr) {
      lane.planned = planner_.Plan(*lane.unplanned);
    } else if (task.job && task.job->capture == Capture::kLog) {
      ReadLog(lane);
    } else if (task.job) {
      Loader loader(*destination_, task.job->options, lane.progress, report, &AccountantOf(lane));
      RunJob(*task.job, *OpenDatabase(task.job->url), loader);
    } else {
      LoadSources(task.sources, *destination_, task.options, lane.progress, AccountantOf(lane), report);
    }
  }

  // A failure is held back until it is known whether some of the tables can go on.
  void ReadLog(Lane& lane) {
    const capture::Job& job = *lane.task.job;
    LoadReport failed;
    try {
      const auto report = [&](const LoadReport& load) {
        if (!load.error) return Report(lane, load);
        failed = load;
      };
      Loader loader(*destination_, job.options, lane.progress, report, &AccountantOf(lane));
      RunJob(job, *OpenDatabase(job.url), loader);
    } catch (const Error& error) {
      lane.planned = SetAsideNewcomers(lane.task, error, *destination_);
      if (lane.planned.empty()) {
        if (failed.error) Report(lane, std::move(failed));
        throw;
      }
      failed.error.reset();
      std::erase_if(failed.tables, [](const TableReport& table) { return table.status == LoadStatus::kFailed; });
      if (!failed.tables.empty()) Report(lane, std::move(failed));
    }
  }

  void Report(Lane& lane, LoadReport load) {
    lane.error_is_reported = load.error.has_value();
    if (load.error) {
      for (const TableName& table : lane.task.tables) {
        const auto is_it = [&](const TableReport& other) {
          return EqualsIgnoringCase(other.table.ToString(), table.ToString());
        };
        if (std::ranges::none_of(load.tables, is_it))
          load.tables.push_back({.table = table, .detail = load.error->what()});
      }
      AccountantOf(lane).Settle(load);
    } else {
      if (std::exchange(lane.retry_seconds, 0) > 0) Info("{}: loading again", lane.task.Name());
      const auto is_news = [&](const TableReport& table) {
        return ChangedRows(table) || !table.alerts.empty() || (lane.is_follower && table.counts.read > 0);
      };
      if (follows_ && lane.has_caught_up && std::ranges::none_of(load.tables, is_news)) return;
    }
    lane.has_caught_up |= lane.is_follower && !load.error;
    const std::scoped_lock lock(report_mutex_);
    report_(load);
  }

  // Decides what follows a turn.
  void Settle(Lane& lane) {
    if (!lane.error) {
      lane.has_caught_up = true;
      lane.retry_seconds = 0;
      lane.is_done = !follows_ || lane.unplanned != nullptr || !lane.planned.empty();
      lane.due_seconds = lane.started_seconds + static_cast<double>(lane.task.options.run.commit_seconds);
      return lane.task.Adjust([](Options& options) { options.capture.installs = false; });
    }
    const std::string name = lane.task.Name();
    const std::string_view why = lane.error->what();
    const std::string message = why.starts_with(name) ? std::string(why) : std::format("{}: {}", name, why);
    lane.is_done = !follows_ || lane.error->kind() != ErrorKind::kRetry || IsStopping();
    if (lane.is_done) {
      LogLine(message, LogLevel::kError);
    } else {
      if (clock_.seconds() - lane.started_seconds > kLongestRetrySeconds) lane.retry_seconds = 0;
      lane.retry_seconds = std::clamp(2 * lane.retry_seconds, 1.0, kLongestRetrySeconds);
      lane.due_seconds = clock_.seconds() + lane.retry_seconds;
      LogLine(std::format("{} (next try in {} s)", message, lane.retry_seconds), LogLevel::kWarning);
    }
    try {
      if (!lane.error_is_reported) Report(lane, {.error = lane.error});
    } catch (const Error& error) {
      LogLineOnce(error.what(), LogLevel::kError);
    }
  }

  void ShowProgress() {
    const double now = clock_.seconds();
    const char* step = nullptr;
    int64_t rows = 0;
    for (Lane& lane : lanes_) {
      const int64_t own = lane.progress.rows;
      if (std::exchange(lane.rows_seen, own) != own) lane.moved_seconds = now;
      if (follows_ && (now - lane.started_seconds < kBusySeconds || now - lane.moved_seconds > kBusySeconds)) continue;
      rows += own;
      if (step == nullptr) step = lane.progress.step;
    }
    progress_.rows = rows;
    progress_.step = step;
  }

  int Conclude() const {
    int code = 0;
    Names failed;
    for (const Lane& lane : lanes_) {
      // Without --follow, only a signal leaves a task undone.
      if (!lane.error && (lane.is_done || follows_)) continue;
      code = GravestExitCode(code, lane.error.value_or(Error(ErrorKind::kRetry, "")));
      failed.push_back(lane.task.Name());
    }
    if (!failed.empty() && (lanes_.size() > 1 || !lanes_.front().is_done))
      LogLine("not up to date: " + Join(failed), LogLevel::kError);
    if (code != 0) return code;
    const auto has_alerts = [](const Lane& lane) { return lane.accountant && lane.accountant->has_alerts(); };
    return std::ranges::any_of(lanes_, has_alerts) ? kAlertExitCode : 0;
  }

  const Pipeline& pipeline_;
  const bool follows_;
  TaskPlanner planner_;
  Options shared_options_;
  std::unique_ptr<Destination> shared_destination_;
  Destination* destination_;
  Progress& progress_;
  const Loader::Reporter& report_;
  const Stopwatch clock_;
  int64_t width_ = 0;
  std::mutex report_mutex_;
  std::mutex mutex_;
  std::condition_variable turn_ended_;
  bool has_news_ = false;
  std::deque<Lane> lanes_;
};

}  // namespace

int RunTasks(const Pipeline& pipeline, Destination& destination, const StoreWrapper& wrap, Progress& progress,
             const Loader::Reporter& report) {
  return Scheduler(pipeline, destination, progress, report).Run(wrap);
}

}  // namespace lakeload
