#include "simulation/schedule.h"

#include <algorithm>
#include <print>
#include <stdexcept>

#include "columnar/value_text.h"
#include "destination/lake/lake.h"
#include "simulation/process.h"
#include "simulation/workload.h"
#include "store/local_store.h"

namespace lakeload::simulation {
namespace {

constexpr int64_t kMillisInADay = 86'400'000;
// About as many calls as a plain load makes.
constexpr int kCallsInARun = 64;
constexpr int kStormyTries = 3;

// Each row as the values of these columns. `skips` names a flag that hides a row, if the table has it.
Names ReadTable(const std::filesystem::path& lake, const TableName& name, const Names& columns,
                const std::string& skips) {
  const std::unique_ptr<Destination> destination = OpenLake(OpenLocalStore(lake), RunOptions().memory_bytes);
  const std::unique_ptr<Table> table = destination->OpenTable(name);
  Names rows;
  if (!table->Refresh()) return rows;
  table->Scan(std::nullopt, std::nullopt, [&](const BatchPtr& batch) {
    const auto text = [&](const std::string& column, int64_t row) {
      const ArrayPtr values = batch->GetColumnByName(column);
      return values && values->IsValid(row) ? ValueText(*values, row) : "";
    };
    for (int64_t row = 0; row < batch->num_rows(); ++row) {
      if (text(skips, row) == "true") continue;
      rows.push_back(Join(columns | std::views::transform([&](const std::string& column) {
                            return text(column, row);
                          }) | std::ranges::to<Names>(),
                          " "));
    }
  });
  std::ranges::sort(rows);
  return rows;
}

class Schedule {
 public:
  Schedule(uint64_t number, const std::filesystem::path& folder)
      : lake_(folder / "disk/lake"), chance_(number), disk_(folder / "disk"), workload_(folder, chance_) {
    std::filesystem::create_directory(folder / "disk");
    StartMachine(number);
    // As a run leaves it that dies before its first sync.
    if (chance_.Percent(10) && std::filesystem::create_directory(lake_)) disk_.Add(lake_, /*is_folder=*/true);
    UseDisk(disk_, chance_);
  }

  Tally Play() {
    std::println(stderr, "-- {}", kKindNames[std::to_underlying(workload_.kind())]);
    for (int steps = 2 + chance_.Below(5); steps > 0; --steps) {
      Job first = NextJob(/*is_first=*/true);
      if (!chance_.Percent(35)) {
        Step({std::move(first)});
      } else {
        const bool is_twin = first.input.empty() && chance_.Percent(25);
        Step({first, is_twin ? first : NextJob(/*is_first=*/false)});
      }
      if (chance_.Percent(25)) LetDaysPass(chance_.Below(40));
    }
    CheckAudit();
    return tally_;
  }

 private:
  struct Task {
    Job job;
    bool is_acknowledged = false;
  };

  bool HasTable() const { return !done_.empty(); }

  // Maintenance may then delete what a replay of the loads so far would need.
  void LetDaysPass(int days) {
    LetTimePass(days * kMillisInADay);
    replayable_.clear();
  }

  // A new load, a replay without an earlier one, a replacement of one, or a job that must change no row. Only the first
  // of a step may have a pipe.
  Job NextJob(bool is_first) {
    if (!replayable_.empty() && chance_.Percent(25)) {
      const std::string load = chance_.OneOf(replayable_);
      std::erase(replayable_, load);
      if (is_first && chance_.Percent(40)) {
        replaced_.push_back(load);
        return workload_.NextReplacement(
            *std::ranges::find(done_, load, [](const Job& job) { return job.landing->load; })->landing);
      }
      return {.arguments = {"replay", "t", "--from", load, "--skip", load}, .undoes = load};
    }
    if (HasTable() && chance_.Percent(20)) return {.arguments = {"maintain"}};
    if (HasTable() && chance_.Percent(15)) {
      Job repeat = chance_.OneOf(done_);
      // A pipe with no id is a new load, which an overwrite in between would show.
      if (!repeat.lands_in_pieces && (is_first || repeat.input.empty()) &&
          !std::ranges::contains(replaced_, repeat.landing->load))
        return {repeat.arguments, repeat.input};
    }
    return workload_.NextLoad(/*may_use_pipe=*/is_first);
  }

  // Mostly one of the first `usual` calls, though no call of a longer run is out of reach.
  int SomeCall(int64_t usual) {
    while (chance_.Percent(35)) usual += kCallsInARun;
    return chance_.Below(usual);
  }

  Weather NextWeather() {
    return {.mishap = static_cast<Mishap>(chance_.Below(std::ssize(kMishapNames))),
            .mishap_at = SomeCall(kCallsInARun)};
  }

  // Runs one or two jobs until each has succeeded, the second perhaps in the midst of the first.
  void Step(const std::vector<Job>& jobs) {
    tasks_.clear();
    for (const Job& job : jobs) {
      tasks_.push_back({job});
      if (job.has_load_id && !std::ranges::contains(replayable_, job.landing->load))
        replayable_.push_back(job.landing->load);
    }
    for (int tries = 0; !std::ranges::all_of(tasks_, &Task::is_acknowledged); ++tries) {
      Task& task = *std::ranges::find(tasks_, false, &Task::is_acknowledged);
      const bool is_stormy = tries < kStormyTries;
      Weather weather = is_stormy ? NextWeather() : Weather();
      if (is_stormy && &task != &tasks_.back() && !tasks_.back().is_acknowledged) {
        weather.intruder_at = SomeCall(kCallsInARun / 2);
        weather.intruder = [this] { Try(tasks_.back(), NextWeather()); };
      }
      Try(task, weather);
      if (chance_.Percent(25)) {
        std::println(stderr, "-- the power is cut");
        disk_.CutPower(chance_);
      }
      Observe();
      if (HasTable() && !task.is_acknowledged && chance_.Percent(20)) Meddle();
    }
    pasts_ = Observe();
    for (const Task& task : tasks_) {
      if (task.job.landing) done_.push_back(task.job);
    }
  }

  // What a person might do between a failure and its retry.
  void Meddle() {
    const bool abandons = chance_.Percent(50);
    if (!abandons && std::ranges::none_of(tasks_, &Job::rebuilds, &Task::job)) LetDaysPass(chance_.Below(20));
    Task meddling{{.arguments = abandons ? Names{"abandon", "t"} : Names{"maintain"}}};
    Try(meddling, NextWeather());
    Observe();
  }

  void Try(Task& task, const Weather& weather) {
    Names arguments = task.job.arguments;
    arguments.insert(arguments.end(), {"--dest", lake_});
    const Ending ending = RunProgram(std::move(arguments), task.job.input, weather);
    ++tally_.runs;
    tally_.mishaps += ending.met_mishap ? 1 : 0;
    tally_.intrusions += ending.met_intruder ? 1 : 0;
    task.is_acknowledged = ending.exit_code == 0;
    const int code = ending.exit_code.value_or(0);
    const bool has_reason = (ending.met_mishap && code != 2) || (ending.met_intruder && code == 75);
    if (code != 0 && !has_reason) throw std::runtime_error(std::format("the run has no reason to exit {}", code));
  }

  // Every way in which the tasks can have landed by now, after `past`.
  std::vector<Landings> Futures(const Landings& past, std::vector<const Task*> tasks) const {
    std::vector<Landings> futures;
    if (std::ranges::none_of(tasks, &Task::is_acknowledged)) futures.push_back(past);
    for (const Task* task : tasks) {
      std::vector<const Task*> others = tasks;
      std::erase_if(others, [&](const Task* other) {
        return other->job.landing == task->job.landing && other->job.undoes == task->job.undoes;
      });
      if (task->job.rebuilds()) {
        Landings next = past;
        std::erase_if(next, [&](const Landing& landing) { return landing.load == task->job.undoes; });
        if (task->job.replaces) std::ranges::replace(next, task->job.landing->load, *task->job.landing, &Landing::load);
        std::ranges::move(Futures(next, others), std::back_inserter(futures));
        continue;
      }
      const Landing& whole = *task->job.landing;
      // An overwrite may fall between the pieces, or between two runs, of a pipe that has no id.
      const bool may_repeat = task->job.lands_in_pieces && !others.empty() && !others[0]->job.replaces &&
                              others[0]->job.landing.value_or(Landing()).overwrites;
      const auto count = std::ssize(whole.changes);
      for (int64_t last = task->job.lands_in_pieces && !task->is_acknowledged ? 1 : count; last <= count; ++last) {
        Landings next = past;
        next.push_back({whole.load, {whole.changes.begin(), whole.changes.begin() + last}, whole.overwrites});
        std::ranges::move(Futures(next, others), std::back_inserter(futures));
        for (int64_t first = 1; may_repeat && first < last; ++first) {
          next = past;
          next.push_back({whole.load, {whole.changes.begin(), whole.changes.begin() + first}});
          next.push_back(*others[0]->job.landing);
          next.push_back({whole.load, {whole.changes.begin() + first, whole.changes.begin() + last}});
          futures.push_back(std::move(next));
        }
      }
    }
    return futures;
  }

  // Gives the histories that explain the table's rows.
  std::vector<Landings> Observe() const {
    const Kind kind = workload_.kind();
    const Names rows = ReadTable(
        lake_, {"default", "t"},
        kind == Kind::kHistory ? Names{"id", "v", "_valid_from", "_valid_to"} : Names{"id", "v"}, "_is_deleted");
    std::vector<const Task*> landing;
    for (const Task& task : tasks_) {
      if (task.job.landing || !task.job.undoes.empty()) landing.push_back(&task);
    }
    std::vector<Landings> explanations;
    std::string allowed;
    for (const Landings& past : pasts_) {
      for (Landings& future : Futures(past, landing)) {
        const Names expected = RowsAfter(kind, future);
        allowed += "\n  " + Join(expected);
        if (expected == rows) explanations.push_back(std::move(future));
      }
    }
    if (explanations.empty())
      throw std::runtime_error(std::format("the table has\n  {}\nbut may only have one of{}", Join(rows), allowed));
    return explanations;
  }

  // One more load, in fair weather, writes the rows that others have left unwritten.
  void CheckAudit() {
    tasks_ = {{workload_.NextLoad(/*may_use_pipe=*/false)}};
    Try(tasks_[0], {});
    Observe();
    const Names rows = ReadTable(lake_, AuditTableIn("lakeload"), {"load_id", "status"}, "");
    for (const Job& job : done_) {
      const auto count = std::ranges::count(rows, job.landing->load + " loaded");
      if (job.has_load_id && count != 1 + std::ranges::count(replaced_, job.landing->load))
        throw std::runtime_error(std::format("the audit has {} rows for load {}", count, job.landing->load));
    }
  }

  const std::filesystem::path lake_;
  Chance chance_;
  Disk disk_;
  Workload workload_;
  std::vector<Task> tasks_;
  Names replayable_;
  Names replaced_;         // Once for each time.
  std::vector<Job> done_;  // The loads of earlier steps.
  // The orders in which they may have landed. Those that the table's rows cannot tell apart are all kept.
  std::vector<Landings> pasts_ = {{}};
  Tally tally_;
};

}  // namespace

Tally PlaySchedule(uint64_t number, const std::filesystem::path& folder) { return Schedule(number, folder).Play(); }

}  // namespace lakeload::simulation
