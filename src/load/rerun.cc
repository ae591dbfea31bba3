#include "load/rerun.h"

#include <algorithm>
#include <ranges>

#include "base/error.h"
#include "base/log.h"
#include "load/lineage.h"

namespace lakeload {
namespace {

Names SortedDigests(const std::vector<InputRecord>& inputs) {
  Names digests = inputs | std::views::transform(&InputRecord::digest) | std::ranges::to<Names>();
  std::ranges::sort(digests);
  return digests;
}

}  // namespace

std::vector<InputRecord> RecordsOf(const std::vector<Input*>& inputs) {
  std::vector<InputRecord> records;
  records.reserve(inputs.size());
  for (Input* input : inputs) records.push_back({input->identity(), input->Digest()});
  return records;
}

RerunJudge::RerunJudge(const TrackedTable& table, const WriteRule& rule, const RunOptions& options, const LoadId& id,
                       std::vector<Input*> inputs, bool inputs_are_one)
    : table_(table), appends_(rule.mode == Mode::kAppend), inputs_(std::move(inputs)) {
  if (id.is_explicit) {
    JudgeLoadId(options, id.text);
    return;
  }
  if (options.force || inputs_.empty()) return;
  if (options.full_refresh || rule.mode == Mode::kOverwrite || inputs_are_one) JudgeLeftOut();
  if (options.full_refresh || !skip_reason_.empty()) return;
  if (rule.mode == Mode::kOverwrite) {
    JudgeOverwrite();
  } else if (inputs_are_one) {
    JudgeAsOne();
  } else {
    judges_files_ = true;
  }
}

void RerunJudge::JudgeLoadId(const RunOptions& options, const std::string& id) {
  const Manifest* earlier = table_.WithLoadId(id);
  if (earlier == nullptr || (options.force && !options.replace_load)) return;
  // A pipe's content is not known until it is too late, so the id alone speaks for it.
  const bool comparable = !inputs_.empty() && !earlier->inputs.empty();
  const bool differs = comparable && SortedDigests(RecordsOf(inputs_)) != SortedDigests(earlier->inputs);
  if (options.replace_load && (differs || !comparable || options.force)) {
    replaces_ = earlier->number;
    return;
  }
  if (IsLeftOut(earlier)) {
    if (differs) return;
    same_load_ = earlier;
    skip_reason_ = StaysOut(*earlier, "load " + id);
    return;
  }
  if (differs) {
    Fail(ErrorKind::kRefused,
         "{}: load {} has landed already, from files with other content. To swap its rows for these add "
         "--replace-load; to add these, give them a new load id",
         table_.name().ToString(), id);
  }
  same_load_ = earlier;
  skip_reason_ = std::format(
      "load {} has landed already{}", id,
      options.replace_load ? ", from the same files. To read them again with other options, add --force" : "");
}

void RerunJudge::JudgeOverwrite() {
  const Manifest* latest = table_.Latest();
  if (latest == nullptr || latest->rule.mode != Mode::kOverwrite || latest->inputs != RecordsOf(inputs_)) return;
  // A replacement stands in an earlier load's place, so the rows of others may lie on top of its own.
  if (latest->replaces != 0 && PlaceOf(*table_.ledger(), *latest) != latest->number - 1) return;
  const std::optional<Outcome> outcome = table_.ledger()->OutcomeOf(latest->number);
  if (outcome && outcome->version && outcome->version != table_.state()->version) return;
  skip_reason_ = std::format("the same files were the table's latest load, {}", latest->load_id);
}

void RerunJudge::JudgeAsOne() {
  const Manifest* last = table_.FromPath(inputs_.front()->identity());
  const auto is_last = [&](const Input* input) { return table_.FromPath(input->identity()) == last; };
  if (last != nullptr && std::ranges::all_of(inputs_, is_last) && last->inputs == RecordsOf(inputs_) &&
      !MayBeUndone(*last))
    skip_reason_ = std::format("already loaded, by load {}", last->load_id);
}

// A diff has only what differed from the loads before it, which a rebuild may have changed since. That no longer
// matters once a later copy has been compared.
bool RerunJudge::MayBeUndone(const Manifest& diff) const {
  bool was_rebuilt = false;
  for (const Manifest* later = table_.Latest(); later != nullptr && later->number > diff.number;
       later = table_.ledger()->LandedBefore(later->number)) {
    const bool is_diff =
        !later->inputs.empty() && later->checkpoint && later->checkpoint->source.starts_with(kCapturePrefix);
    if (is_diff && !IsLeftOut(later) && !WasReplaced(*later)) return false;
    was_rebuilt |= later->rebuilds();
  }
  return was_rebuilt && !appends_;
}

// For files that are loaded all together or not at all.
void RerunJudge::JudgeLeftOut() {
  std::map<int64_t, std::vector<Input*>> unchanged;  // By the load that had them.
  for (Input* input : inputs_) {
    const Manifest* last = table_.FromPath(input->identity());
    if (IsLeftOut(last) && HadUnchanged(*last, *input)) unchanged[last->number].push_back(input);
  }
  for (const auto& [number, inputs] : unchanged) {
    const Manifest& load = table_.ledger()->Read(number);
    if (inputs.size() == inputs_.size() && inputs.size() == load.inputs.size()) {
      skip_reason_ = StaysOut(load, "the input");
      return;
    }
    Warn("{}: the input has {} of load {}, such as {}, although a replay has left that load out",
         table_.name().ToString(), Counted(std::ssize(inputs), "unchanged file"), load.load_id, inputs[0]->identity());
  }
}

std::string RerunJudge::StaysOut(const Manifest& load, const std::string& what) const {
  Warn(
      "{}: {} is skipped, as it is unchanged since a replay left load {} out. Correct it, or add --force to load it as "
      "it is",
      table_.name().ToString(), what, load.load_id);
  return std::format("load {} was left out by {}", load.load_id, table_.ledger()->LeavingOut(load)->load_id);
}

bool RerunJudge::IsLeftOut(const Manifest* load) const {
  return load != nullptr && table_.ledger()->LeavingOut(*load) != nullptr;
}

// The index knows only a path's last load.
const Manifest* RerunJudge::LastKeptFrom(const std::string& identity, const Manifest& before) const {
  const Manifest* load = &before;
  do {
    load = table_.ledger()->LandedBefore(load->number);
  } while (load != nullptr && (!std::ranges::contains(load->inputs, identity, &InputRecord::identity) ||
                               IsLeftOut(load) || WasReplaced(*load)));
  return load;
}

// The last load that appended this content and has not been replaced.
const Manifest* RerunJudge::LastAppending(const std::string& digest) const {
  Ledger* ledger = table_.ledger();
  const auto counts = [&](const Manifest& load) {
    return load.rule.key.empty() && std::ranges::contains(load.inputs, digest, &InputRecord::digest) &&
           !WasReplaced(load);
  };
  const Manifest* load = ledger != nullptr ? ledger->Appending(digest) : nullptr;
  while (load != nullptr && !counts(*load)) load = ledger->LandedBefore(load->number);
  return load;
}

// Several loads may have had one id, and a replacement swaps only the last of those before it.
bool RerunJudge::WasReplaced(const Manifest& load) const {
  if (!load.load_id_is_explicit) return false;
  Ledger& ledger = *table_.ledger();
  const Manifest* later = ledger.WithLoadId(load.load_id);
  while (later != nullptr && later->number > load.number) {
    if (later->replaces == load.number) return true;
    const bool leads_back = later->replaces != 0 && later->load_id == load.load_id;
    later = leads_back ? &ledger.Read(later->replaces) : ledger.LandedBefore(later->number);
  }
  return false;
}

bool RerunJudge::HadUnchanged(const Manifest& load, Input& input) {
  auto& records = records_[load.number];
  if (records.empty()) {
    for (const InputRecord& record : load.inputs) records.emplace(record.identity, record.digest);
  }
  return records.contains({input.identity(), input.Digest()});
}

std::string RerunJudge::FileSkipReason(Input& input) {
  if (!judges_files_) return skip_reason_;
  Ledger* ledger = table_.ledger();
  const Manifest* last = table_.FromPath(input.identity());
  if (last != nullptr && WasReplaced(*last)) last = appends_ ? LastKeptFrom(input.identity(), *last) : nullptr;
  if (IsLeftOut(last)) {
    if (HadUnchanged(*last, input)) return StaysOut(*last, input.identity());
    last = appends_ ? LastKeptFrom(input.identity(), *last) : nullptr;
  }
  if (last != nullptr && HadUnchanged(*last, input)) {
    return std::format("already loaded, by load {}", last->load_id);
  }
  // With nothing to compare it to, the digest is left to be taken as the file is read.
  if (!appends_ || (inputs_.size() == 1 && (ledger == nullptr || ledger->head() == 0))) return "";

  std::string twin;
  if (const Manifest* load = LastAppending(input.Digest())) {
    if (IsLeftOut(load)) return StaysOut(*load, input.identity());
    twin = std::ranges::find(load->inputs, input.Digest(), &InputRecord::digest)->identity;
  } else if (const auto [first, is_first] = accepted_.emplace(input.Digest(), input.identity()); !is_first) {
    twin = first->second;
  }
  if (!twin.empty()) {
    Warn("{}: {} is skipped, as the same content was appended from {}. --force loads it again",
         table_.name().ToString(), input.identity(), twin);
    return std::format("already appended from {}", twin);
  }
  if (last != nullptr) {
    Fail(ErrorKind::kRefused,
         "{}: {} has changed since load {} appended it, so appending it again could double rows. Merge it with --key, "
         "replace the table with --mode overwrite, or, if all its rows are new, give a new --load-id or --force",
         table_.name().ToString(), input.identity(), last->load_id);
  }
  return "";
}

}  // namespace lakeload
