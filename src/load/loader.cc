#include "load/loader.h"

#include <algorithm>
#include <vector>

#include <arrow/util/utf8.h>

#include "base/clock.h"
#include "base/ids.h"
#include "base/log.h"
#include "base/threads.h"
#include "base/time_text.h"
#include "load/stream_options.h"
#include "load/table_claims.h"
#include "load/table_load.h"

namespace lakeload {
namespace {

constexpr int kReadAttempts = 5;

// The one table that --table names, whatever the source holds.
std::optional<TableName> TableNamedBy(const Options& options, const Destination& destination) {
  if (options.table.table.empty() || options.table.table.contains('*') || options.table.schema == "*")
    return std::nullopt;
  return TableOfStream({.table = {std::string(kDefaultSchema), ""}}, options.table, destination.default_schema());
}

// A ledger stores text, so it would never find any other id again.
void RequireTextualLoadId(const std::string& load_id) {
  arrow::util::InitializeUTF8();
  if (!arrow::util::ValidateUTF8(std::string_view(load_id)))
    Fail(ErrorKind::kUsage, "the load id {} is not UTF-8 text. Rename its folder", PercentEncode(load_id));
}

LoadId NewLoadId() {
  std::string time = FormatDateTime(NowMillis() * 1000, 0);
  std::erase_if(time, [](char c) { return c == '-' || c == ':'; });
  return {.text = std::format("{}Z-{}", time, NewUuid().substr(0, 8))};
}

// Small batches take over twice what they count for, and the program and the chunks being parsed need their share.
// A little memory must still hold a row group, or every file would be small.
int64_t StagingAllowance(int64_t memory_bytes) {
  constexpr int64_t kOtherwiseUsedBytes = 128 << 20;
  constexpr int64_t kLeastUsefulBytes = 40 << 20;
  return std::max((memory_bytes - kOtherwiseUsedBytes) * 2 / 5, std::min(memory_bytes / 3, kLeastUsefulBytes));
}

}  // namespace

// One reading of a source.
class Loader::Run : public LoadSink {
 public:
  Run(Loader& loader, bool is_pipe, const std::string& load_id)
      : loader_(loader),
        options_(loader.options_),
        id_(load_id.empty() ? NewLoadId() : LoadId{load_id, true}),
        commits_along_the_way_(is_pipe && load_id.empty() && !options_.run.dry_run) {}

  TableSink& Open(const StreamHeader& stream) override {
    if (const auto known = by_stream_.find(stream.name); known != by_stream_.end()) {
      known->second->plan().CheckStream(stream);
      return *known->second;
    }
    const Options& options = stream_options_.For(stream);
    const TableName name = TableOfStream(stream, options.table, loader_.destination_.default_schema());
    claims_.Take(stream, name, options.table);
    opening_ = name;
    TableLoad& load =
        *loads_.emplace_back(std::make_unique<TableLoad>(loader_.Track(name), options, id_, stream, loader_.progress_));
    opening_.reset();
    LogLineOnce(std::format("{} in {}: {}", name.ToString(), loader_.destination_.Describe(), load.plan().Describe()));
    // A source that keeps a checkpoint with each table looks to the others' for where a new one starts.
    commits_along_the_way_ &= source_expects_checkpoints_ || !load.WaitsForEnd();
    return *(by_stream_[stream.name] = &load);
  }

  void ExpectCheckpoints() override { source_expects_checkpoints_ = true; }

  void Reach(Checkpoint checkpoint) override {
    checkpoint_ = std::move(checkpoint);
    checkpoint_is_new_ = true;
    CommitIfDue(1);
  }

  void AfterCommit(std::function<void()> action) override { after_commit_.push_back(std::move(action)); }

  std::optional<std::string> CheckpointOf(const StreamHeader& stream, const std::string& source) override {
    return loader_.Recall(TableOfStream(stream, options_.table, loader_.destination_.default_schema()), source)
        .checkpoint;
  }

  Names AllCheckpoints(const std::string& source) override {
    Names checkpoints;
    for (const TableListing& listing : loader_.destination_.ListTables()) {
      TrackedTable table(listing.name, loader_.destination_.OpenTable(listing.name));
      try {
        if (!table.table().Refresh().value_or(TableState()).made_by_lakeload) continue;
        table.Look();
        if (std::optional<std::string> found = table.CheckpointOf(source)) checkpoints.push_back(*std::move(found));
      } catch (const Error& error) {
        Warn("{} is passed over in the search for Kafka's offsets: {}", listing.name.ToString(), error.what());
      }
    }
    return checkpoints;
  }

  void Pause(bool may_commit) override {
    KeepWithinMemory();
    if (may_commit) CommitIfDue(1);
  }

  void Tick() override {
    KeepWithinMemory();
    // Rows committed past the last checkpoint are sent again after a crash, so one is waited for, for a while.
    CommitIfDue(2);
  }

  void Finish() {
    CheckOptionsWereUsed();
    if (loads_.empty()) Warn("the input is empty, so there was nothing to load");
    for (const std::unique_ptr<TableLoad>& load : loads_) load->EndInput();
    const bool has_news = checkpoint_is_new_ || std::ranges::any_of(loads_, &TableLoad::HasSomethingToReport);
    has_news || !has_committed_ ? Commit(/*is_last=*/true) : Watch(/*is_last=*/true);
    RunAfterCommit();
  }

  // Says what became of every table, now that the load has failed.
  void ReportFailure(const Error& error) {
    LoadReport report{.load_id = id_.text,
                      .tables = TakeReports(),
                      .source_expects_checkpoints = source_expects_checkpoints_,
                      .error = error};
    for (const std::unique_ptr<TableLoad>& load : loads_) {
      if (std::ranges::contains(report.tables, load->plan().name(), &TableReport::table)) continue;
      report.tables.push_back(load->IsSkipped() ? load->ReportSkipped()
                                                : load->Report(LoadStatus::kFailed, error.what()));
    }
    if (opening_)
      report.tables.push_back({.table = *opening_, .detail = error.what(), .stream = claims_.StreamOf(*opening_)});
    loader_.report_(report);
  }

  bool has_landed_rows() const {
    return std::ranges::any_of(reports_, [](const std::optional<TableReport>& report) {
      return report && report->status == LoadStatus::kLoaded;
    });
  }

 private:
  // A source that went on from a checkpoint would never ask again for what is pending.
  bool WithholdsCheckpoint() const { return std::ranges::any_of(loads_, &TableLoad::destroys_rows); }

  void RunAfterCommit() {
    if (options_.run.dry_run) return;
    for (const std::function<void()>& action : std::exchange(after_commit_, {})) action();
  }

  std::vector<TableReport> TakeReports() {
    std::vector<TableReport> made;
    for (std::optional<TableReport>& report : std::exchange(reports_, {})) {
      if (report) made.push_back(std::move(*report));
    }
    return made;
  }

  void CommitIfDue(int64_t patience) {
    if (!commits_along_the_way_) return;
    int64_t rows = 0;
    bool has_news = checkpoint_is_new_ && !WithholdsCheckpoint();
    for (const std::unique_ptr<TableLoad>& load : loads_) {
      if (load->WaitsForEnd()) continue;
      rows += load->rows();
      has_news = has_news || rows > 0 || load->HasNews();
    }
    if (!has_news) {
      age_ = Stopwatch();
      if (loader_.accountant_.follows() && unwatched_.seconds() >= static_cast<double>(options_.run.commit_seconds))
        Watch(/*is_last=*/false);
    } else if (rows / patience >= options_.run.commit_rows ||
               age_.seconds() / static_cast<double>(patience) >= static_cast<double>(options_.run.commit_seconds)) {
      Commit(/*is_last=*/false);
    }
  }

  void KeepWithinMemory() {
    std::vector<Stager*> stagers;
    int64_t held_bytes = 0;
    for (const std::unique_ptr<TableLoad>& load : loads_) {
      if (load->stager() == nullptr) continue;
      stagers.push_back(load->stager());
      held_bytes += load->stager()->held_bytes();
    }
    while (held_bytes > StagingAllowance(options_.run.memory_bytes)) {
      Stager* largest = std::ranges::max(stagers, {}, &Stager::held_bytes);
      held_bytes -= largest->held_bytes();
      largest->ReleaseMemory();
    }
  }

  void CheckOptionsWereUsed() const {
    std::vector<const TablePlan*> plans;
    plans.reserve(loads_.size());
    for (const std::unique_ptr<TableLoad>& load : loads_) {
      // Its input has not been read.
      if (load->IsSkipped()) return;
      plans.push_back(&load->plan());
    }
    stream_options_.CheckColumnsWereFound(plans);
  }

  // A table that already had this load has only what its stored checkpoint covers, whatever the source sent this time.
  std::optional<Checkpoint> CoveredCheckpoint() const {
    const Manifest* earliest = nullptr;
    for (const std::unique_ptr<TableLoad>& load : loads_) {
      const Manifest* same = load->same_load();
      if (same != nullptr && (earliest == nullptr || same->sealed_at_ms < earliest->sealed_at_ms)) earliest = same;
    }
    return earliest != nullptr ? earliest->checkpoint : checkpoint_;
  }

  void Settle(LoadReport& report, bool is_last) {
    std::vector<TableAccount> accounts;
    accounts.reserve(loads_.size());
    for (const std::unique_ptr<TableLoad>& load : loads_)
      accounts.push_back({load->plan().name(), &load->table(), load->options().table.expectations});
    if (loads_.empty() && is_last) {
      accounts.push_back({.name = TableNamedBy(options_, loader_.destination_).value_or(TableName()),
                          .expected = options_.table.expectations});
    }
    loader_.accountant_.Settle(report, std::move(accounts),
                               {.is_end = is_last, .load_id_is_explicit = id_.is_explicit});
    unwatched_ = Stopwatch();
  }

  // Judges the tables although there is nothing to commit.
  void Watch(bool is_last) {
    LoadReport report{.load_id = id_.text, .source_expects_checkpoints = source_expects_checkpoints_};
    Settle(report, is_last);
    if (!report.tables.empty()) loader_.report_(report);
  }

  void Commit(bool is_last) {
    loader_.progress_.step = "committing";
    // No table is touched until none can refuse.
    const int width = loader_.destination_.commit_width();
    const auto takes_part = [&](size_t index) { return is_last || !loads_[index]->WaitsForEnd(); };
    ParallelFor(loads_.size(), width, [&](size_t index) {
      if (takes_part(index)) loads_[index]->Prepare();
    });
    reports_.resize(loads_.size());
    ParallelFor(loads_.size(), width, [&, checkpoint = CoveredCheckpoint()](size_t index) {
      if (takes_part(index) && (loads_[index]->HasSomethingToReport() || (is_last && !has_committed_)))
        reports_[index] = loads_[index]->Commit(checkpoint);
    });
    const bool withholds = !is_last && WithholdsCheckpoint();
    const bool tells_source =
        source_expects_checkpoints_ && !options_.run.dry_run && !withholds && (checkpoint_is_new_ || id_.is_explicit);
    LoadReport report{.load_id = id_.text,
                      .tables = TakeReports(),
                      .checkpoint = tells_source ? CoveredCheckpoint() : std::nullopt,
                      .source_expects_checkpoints = source_expects_checkpoints_};
    Settle(report, is_last);
    has_committed_ = true;
    checkpoint_is_new_ &= withholds;
    age_ = Stopwatch();
    if (!is_last) id_ = NewLoadId();
    for (const std::unique_ptr<TableLoad>& load : loads_) {
      if (load->rows() == 0) load->Rename(id_);
    }
    loader_.progress_.step = is_last ? nullptr : "reading";
    loader_.report_(report);
    if (!withholds) RunAfterCommit();
  }

  Loader& loader_;
  const Options& options_;
  LoadId id_;
  bool commits_along_the_way_;
  StreamOptions stream_options_{options_};
  TableClaims claims_{loader_.destination_, options_.run};
  std::vector<std::unique_ptr<TableLoad>> loads_;
  std::map<std::string, TableLoad*> by_stream_;
  std::optional<TableName> opening_;
  std::vector<std::optional<TableReport>> reports_;  // Of the commit in hand, by load.
  std::optional<Checkpoint> checkpoint_;
  std::vector<std::function<void()>> after_commit_;
  bool source_expects_checkpoints_ = false;
  bool checkpoint_is_new_ = false;
  bool has_committed_ = false;
  Stopwatch age_;
  Stopwatch unwatched_;
};

Loader::Loader(Destination& destination, const Options& options, Progress& progress, Reporter report,
               Accountant* accountant)
    : destination_(destination),
      options_(options),
      progress_(progress),
      report_(std::move(report)),
      accountant_(accountant != nullptr
                      ? *accountant
                      : own_accountant_.emplace(destination, options.run, Accountant::Watch::kNothing)) {}

TrackedTable& Loader::Track(const TableName& name) {
  std::unique_ptr<TrackedTable>& table = tables_[name.ToString()];
  if (!table) table = std::make_unique<TrackedTable>(name, destination_.OpenTable(name));
  return *table;
}

Recollection Loader::Recall(const TableName& name, const std::string& source) {
  TrackedTable& table = Track(name);
  table.Look();
  if (table.ledger() == nullptr) return {};
  const Manifest* latest = table.ledger()->Latest();
  const bool has_checkpoint = latest != nullptr && latest->checkpoint && !latest->checkpoint->value.empty();
  return {.checkpoint = table.ledger()->CheckpointOf(source),
          .memory = table.Remembered(),
          .may_have_rows = table.Remembered() || !table.state()->made_by_lakeload,
          .is_latest = table.ledger()->WithCheckpointOf(source) == latest,
          .latest_source = has_checkpoint ? latest->checkpoint->source : ""};
}

void Loader::Load(Source& source, const std::string& load_id) {
  for (int attempt = 1;; ++attempt) {
    Run run(*this, source.is_pipe(), load_id);
    progress_.rows = progress_.bytes_read = progress_.bytes_in_all = 0;
    progress_.step = "reading";
    try {
      RequireTextualLoadId(load_id);
      source.Read(run);
      return run.Finish();
    } catch (const std::exception& failure) {
      progress_.step = nullptr;
      if (dynamic_cast<const Overtaken*>(&failure) != nullptr && !source.is_pipe() && attempt < kReadAttempts &&
          !run.has_landed_rows()) {
        Info("another run changed a table meanwhile, so the input is read again");
        continue;
      }
      const Error error = Error::From(failure);
      run.ReportFailure(error);
      throw Error(error);
    }
  }
}

}  // namespace lakeload
