#include "simulation/workload.h"

#include <algorithm>
#include <format>
#include <fstream>
#include <numeric>

namespace lakeload::simulation {
namespace {

constexpr int kKeys = 8;
constexpr int kMostChanges = 400;

std::string TextOf(const std::vector<Change>& changes, std::string_view format, Kind kind) {
  const bool has_ops = HasDeletes(kind);
  std::string text = format == "csv" ? std::format("id,seq,v,half{}\n", has_ops ? ",op" : "") : "";
  if (format == "singer") {
    text = std::format(
        R"({{"type":"SCHEMA","stream":"t","key_properties":[],"schema":{{"properties":{{"id":{{"type":"integer"}},)"
        R"("seq":{{"type":"integer"}},"v":{{"type":"string"}},"half":{{"type":"integer"}}{}}}}}}})"
        "\n",
        has_ops ? R"(,"op":{"type":"string"})" : "");
  }
  for (const Change& change : changes) {
    const char op = change.deletes ? 'D' : 'U';
    const std::string object =
        std::format(R"({{"id":{},"seq":{},"v":"{}","half":{}{}}})", change.id, change.position, change.value(),
                    change.id % 2, has_ops ? std::format(R"(,"op":"{}")", op) : "");
    if (format == "csv") {
      text += std::format("{},{},{},{}{}\n", change.id, change.position, change.value(), change.id % 2,
                          has_ops ? std::format(",{}", op) : "");
    } else if (format == "jsonl") {
      text += object + "\n";
    } else {
      text += std::format(R"({{"type":"RECORD","stream":"t","record":{}}})"
                          "\n"
                          R"({{"type":"STATE","value":{{"at":{}}}}})"
                          "\n",
                          object, change.position);
    }
  }
  return text;
}

}  // namespace

Workload::Workload(std::filesystem::path folder, Chance& chance)
    : folder_(std::move(folder)),
      chance_(chance),
      kind_(static_cast<Kind>(chance.Below(std::ssize(kKindNames)))),
      table_options_{"--table", "t"},
      unused_positions_(kMostChanges) {
  const auto add = [this](bool is_wanted, const Names& options) {
    if (is_wanted) table_options_.insert(table_options_.end(), options.begin(), options.end());
  };
  add(kind_ != Kind::kAppend, {"--key", "id"});
  add(HasPositions(kind_), {"--order-by", "seq"});
  add(HasDeletes(kind_), {"--op-column", "op"});
  add(kind_ == Kind::kHardDeletes, {"--deletes", "hard"});
  add(chance.Percent(35), {"--deletion-vectors"});
  add(chance.Percent(20), {"--partition-by", "half"});
  std::iota(unused_positions_.begin(), unused_positions_.end(), 1);
}

// Positions come in no order, and a source that has them may send a change again.
std::vector<Change> Workload::NextChanges() {
  std::vector<Change> changes;
  for (int count = 1 + chance_.Below(6); count > 0; --count) {
    if (HasPositions(kind_) && !sent_.empty() && chance_.Percent(20)) {
      changes.push_back(chance_.OneOf(sent_));
      continue;
    }
    std::swap(unused_positions_[chance_.Below(std::ssize(unused_positions_))], unused_positions_.back());
    changes.push_back({chance_.Below(kKeys), unused_positions_.back(), HasDeletes(kind_) && chance_.Percent(25)});
    unused_positions_.pop_back();
    sent_.push_back(changes.back());
  }
  return changes;
}

Job Workload::JobFor(const Landing& landing, bool is_piped, bool has_load_id) {
  static const Names formats = {"csv", "jsonl", "singer"};
  static const Names modes = {"append", "upsert", "upsert", "upsert", "upsert", "history"};
  const std::string& format = chance_.OneOf(formats);
  const std::string path = folder_ / std::format("n{}.{}", loads_, format);
  std::ofstream(path) << TextOf(landing.changes, format, kind_);
  contents_[landing.load] = landing.changes;

  Job job{.arguments = {"load", is_piped ? "-" : path, "--format", format, "--mode",
                        landing.overwrites ? "overwrite" : modes[std::to_underlying(kind_)]},
          .input = is_piped ? path : "",
          .landing = landing,
          .has_load_id = has_load_id,
          .lands_in_pieces = is_piped && !has_load_id};
  job.arguments.insert(job.arguments.end(), table_options_.begin(), table_options_.end());
  if (has_load_id) job.arguments.insert(job.arguments.end(), {"--load-id", landing.load});
  if (job.lands_in_pieces) job.arguments.insert(job.arguments.end(), {"--commit-rows", "2"});
  return job;
}

Job Workload::NextLoad(bool may_use_pipe) {
  const Landing landing{std::format("n{}", ++loads_), NextChanges(), !HasDeletes(kind_) && chance_.Percent(12)};
  const bool is_piped = may_use_pipe && chance_.Percent(30);
  // Without an id, a pipe converges only by its positions, and an overwrite is skipped only while it is the latest.
  return JobFor(landing, is_piped, landing.overwrites || (is_piped && !HasPositions(kind_)) || chance_.Percent(50));
}

Job Workload::NextReplacement(const Landing& earlier) {
  ++loads_;
  // A replacement with the load's own content would rightly be skipped.
  std::vector<Change> changes = NextChanges();
  while (changes == contents_.at(earlier.load)) changes = NextChanges();
  Job job = JobFor({earlier.load, changes, earlier.overwrites}, /*is_piped=*/false, /*has_load_id=*/true);
  job.arguments.emplace_back("--replace-load");
  job.replaces = true;
  return job;
}

}  // namespace lakeload::simulation
