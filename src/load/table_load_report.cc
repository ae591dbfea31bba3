#include "base/json.h"
#include "base/log.h"
#include "base/text.h"
#include "load/column_text.h"
#include "load/table_load.h"

// What a table's load says of itself.
namespace lakeload {
namespace {

constexpr int kLoadsWorthAWalk = 16;

// The loads that hold the checkpoints left since the table's rows were last replaced, and perhaps older ones. A table
// that is replaced often is spared the search of its whole ledger.
std::vector<const Manifest*> WithRecentCheckpoints(Ledger& ledger) {
  std::vector<const Manifest*> loads;
  const Manifest* load = ledger.Latest();
  for (int walked = 0; load != nullptr; load = ledger.LandedBefore(load->number)) {
    if (++walked > kLoadsWorthAWalk) return ledger.WithCheckpoints();
    if (load->checkpoint && ledger.WithCheckpointOf(load->checkpoint->source) == load) loads.push_back(load);
    if (load->rule.replaces_table()) break;
  }
  return loads;
}

// Whether the next run of the load's source passes over what it has sent, even if the table has lost it.
bool SendsOnlyNews(const Manifest& load) {
  const Checkpoint& checkpoint = *load.checkpoint;
  if (load.memory.mode == Mode::kOverwrite) return false;
  if (!checkpoint.source.starts_with(kCapturePrefix)) return checkpoint.source.starts_with("kafka:");
  const Json bookmark = Json::parse(checkpoint.value, nullptr, /*allow_exceptions=*/false);
  const auto is = [&](Capture capture) {
    return MemberOr<std::string>(bookmark, "capture", "") == CaptureName(capture);
  };
  if (MemberOr(bookmark, "reset", false) || is(Capture::kFull)) return false;
  // A diff with a key sends every row after another source's load.
  return !is(Capture::kDiff) || load.memory.mode == Mode::kAppend;
}

}  // namespace

// Their checkpoints stay, as a table may be seeded from a file and then go on.
void TableLoad::WarnOfOtherSources() const {
  for (const Manifest* load : WithRecentCheckpoints(*table_.ledger())) {
    if (load->checkpoint->source == checkpoint_source_ || !SendsOnlyNews(*load)) continue;
    Warn(
        "{}: this load replaces the table's rows, but {} keeps its checkpoint and will send only what is new. If the "
        "table should have that source's earlier rows, load it with --full-refresh",
        table_.name().ToString(), load->checkpoint->source);
  }
}

Counts TableLoad::LeftOut() const {
  return {.read = filtered_ + rejected_.count(), .skipped = filtered_, .rejected = rejected_.count()};
}

std::string TableLoad::DescribeWork() const {
  std::string work =
      folding_ ? std::format("would apply {}{}", Counted(rows_, "change"), truncates() ? " and a truncation" : "")
               : std::format("would {} {}", ModeName(plan_.rule().mode), Counted(rows_, "row"));
  if (rejected_.count() > 0) work += std::format(" and reject {}", WithCommas(rejected_.count()));
  if (const std::optional<VersionPurge> purge = purge_.due())
    work += std::format(" and purge the versions before {}", purge->version);
  if (judge_->replaces() != 0) work += std::format(" in place of those of load {}", id_.text);
  if (const arrow::FieldVector added = plan_.Added(); !added.empty()) {
    work += std::format(", after {} ({})", table_.state() ? "adding columns" : "creating the table",
                        Join(DescribeColumns(added)));
  }
  if (const Manifest* pending = table_.Pending()) {
    work += std::format("; load {} is sealed and would be finished first", pending->load_id);
  }
  return work;
}

TableReport TableLoad::Report(LoadStatus status, std::string detail) const {
  Counts counts = LeftOut();
  counts.read += rows_;
  return {.table = table_.name(),
          .status = status,
          .detail = std::move(detail),
          .counts = status == LoadStatus::kSkipped ? Counts() : counts,
          .exists = table_.state().has_value(),
          .version = table_.state().and_then([](const TableState& state) { return state.version; }),
          .stream = stream_name_,
          .number = same_load() != nullptr ? same_load()->number : 0,
          .cost = cost_};
}

TableReport TableLoad::ReportPlan() const {
  TableReport report = Report(LoadStatus::kPlanned, DescribeWork());
  if (!HasWork()) return report;
  const Manifest draft = MakeManifest(std::nullopt);
  const bool can_replace = table_.state() && table_.Pending() == nullptr;
  report.sql = table_.table().Explain(draft, can_replace ? table_.ReplacementFor(draft) : std::nullopt,
                                      rows_ <= kRowsWrittenOut && files_.empty() ? &dry_rows_ : nullptr);
  return report;
}

TableReport TableLoad::ReportSkipped() const {
  if (!judge_->skip_reason().empty()) return Report(LoadStatus::kSkipped, judge_->skip_reason());
  return Report(LoadStatus::kSkipped,
                wanted_.size() > 1 ? std::format("all {} files are already loaded", wanted_.size()) : skip_reason_);
}

}  // namespace lakeload
