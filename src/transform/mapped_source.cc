#include "transform/mapped_source.h"

#include <algorithm>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <utility>

#include <fnmatch.h>

#include "base/error.h"
#include "base/log.h"
#include "transform/map_rules.h"
#include "transform/mapping_table_sink.h"
#include "transform/unwanted_table.h"

namespace lakeload {
namespace {

// Whether a name such as "public.Orders" or "orders.csv" seems meant for the stream "orders".
bool IsOtherSpelling(const std::string& name, const std::string& stream) {
  if (name.find_first_of("*?[") != std::string::npos)
    return fnmatch(Lower(name).c_str(), stream.c_str(), FNM_NOESCAPE) == 0;
  return Conform(name) == stream || Conform(name.substr(name.find_last_of(".-/") + 1)) == stream ||
         Conform(name.substr(0, name.find('.'))) == stream;
}

// One reading of a source, which lands each stream in the table of one number among those that it becomes.
class MappingSink : public ForwardingLoadSink {
 public:
  MappingSink(LoadSink& sink, std::shared_ptr<const MapRules> rules, const Options& options, size_t pass, bool is_pipe)
      : ForwardingLoadSink(sink), rules_(std::move(rules)), options_(options), pass_(pass), is_pipe_(is_pipe) {}

  bool needs_another_pass() const { return needs_another_pass_; }

  TableSink& Open(const StreamHeader& stream) override {
    if (stream.is_mapped) return pass_ == 0 ? next().Open(stream) : UnwantedTable::Get();
    std::optional<MapTarget> target = TargetOf(stream);
    if (!target) return UnwantedTable::Get();
    TableSink& table = next().Open(HeaderAfter(stream, *target));
    const MappedTable mapped{*std::move(target), Flattening(options_.transform), stream.key, options_.table, table};
    return tables_.try_emplace(stream.name, mapped).first->second;
  }

  std::optional<std::string> CheckpointOf(const StreamHeader& stream, const std::string& source) override {
    if (stream.is_mapped) return next().CheckpointOf(stream, source);
    const std::optional<MapTarget> target = TargetOf(stream);
    return target ? next().CheckpointOf(HeaderAfter(stream, *target), source) : std::nullopt;
  }

  // Only streams that map themselves have these three, and they have had their say in the first pass.
  void ExpectCheckpoints() override {
    if (pass_ == 0) next().ExpectCheckpoints();
  }
  void Reach(Checkpoint checkpoint) override {
    if (pass_ == 0) next().Reach(std::move(checkpoint));
  }
  void AfterCommit(std::function<void()> action) override {
    if (pass_ == 0) next().AfterCommit(std::move(action));
  }

  // A feed of events may lack any table tonight, but files that no map matches would land unmasked by mistake.
  void CheckMapsWereUsed() const {
    if (names_.empty()) return;
    if (!has_events_ && rules_->WasIgnored()) {
      Fail(ErrorKind::kUsage,
           "the stream maps are for {}, but this input's {} {}. Correct the map, or add \"{}\": {{}} to load it as it "
           "is",
           Join(rules_->Unmatched()), names_.size() == 1 ? "stream is" : "streams are",
           Join(Names(names_.begin(), names_.end())), *names_.begin());
    }
    rules_->WarnOfUnmatched();
  }

 private:
  // Files that are sent to a table also go by its name.
  std::string NameOf(const StreamHeader& stream) const {
    if (stream.has_events || options_.table.table.empty() || rules_->HasEntryNamed(stream.table.name))
      return stream.table.name;
    const std::string table = TableName::Parse(options_.table.table).name;
    return rules_->HasEntryNamed(table) ? table : stream.table.name;
  }

  std::optional<MapTarget> TargetOf(const StreamHeader& stream) {
    const std::string name = NameOf(stream);
    names_.insert(name);
    has_events_ |= stream.has_events;
    std::vector<MapTarget> targets = rules_->TargetsOf(name);
    for (const std::string& unmatched : rules_->Unmatched()) {
      if (!IsOtherSpelling(unmatched, name) || rules_->HasEntryNamed(name)) continue;
      Fail(ErrorKind::kUsage, "the stream map for {} does not match the stream {}. Name it {} in the map", unmatched,
           name, name);
    }
    if (targets.size() > 1 && is_pipe_) {
      Fail(ErrorKind::kUsage,
           "stream {} would become {} tables through __source__, but its events can be read only once. Load each table "
           "in a run of its own",
           name, targets.size());
    }
    if (targets.empty()) LogLineOnce(std::format("stream {} is dropped by the stream maps", name));
    needs_another_pass_ |= targets.size() > pass_ + 1;
    return pass_ < targets.size() ? std::optional(std::move(targets[pass_])) : std::nullopt;
  }

  StreamHeader HeaderAfter(StreamHeader stream, const MapTarget& target) const {
    if (target.name != target.source) stream.table.name = Conform(target.name);
    if (target.name != target.source || pass_ > 0) stream.name += ", as " + target.name;
    if (pass_ > 0) stream.name += std::format(" (copy {})", pass_);
    stream.key = target.rule->key.value_or(stream.key);
    for (std::string& part : stream.key) part = Flattening(options_.transform).NameOf(part);
    return stream;
  }

  const std::shared_ptr<const MapRules> rules_;
  const Options& options_;
  const size_t pass_;
  const bool is_pipe_;
  std::map<std::string, MappingTableSink> tables_;
  std::set<std::string> names_;
  bool has_events_ = false;
  bool needs_another_pass_ = false;
};

class MappedSource : public Source {
 public:
  MappedSource(std::unique_ptr<Source> source, const Options& options)
      : source_(std::move(source)), options_(options), rules_(std::make_shared<MapRules>(options.transform)) {}

  bool is_pipe() const override { return source_->is_pipe(); }

  void Read(LoadSink& sink) override {
    for (size_t pass = 0;; ++pass) {
      MappingSink mapping(sink, rules_, options_, pass, is_pipe());
      source_->Read(mapping);
      if (pass == 0) mapping.CheckMapsWereUsed();
      if (!mapping.needs_another_pass()) return;
    }
  }

 private:
  const std::unique_ptr<Source> source_;
  const Options& options_;
  const std::shared_ptr<const MapRules> rules_;
};

}  // namespace

std::unique_ptr<Source> WithMaps(std::unique_ptr<Source> source, const Options& options) {
  if (!options.transform.is_set()) return source;
  return std::make_unique<MappedSource>(std::move(source), options);
}

std::unique_ptr<LoadSink> MapsBefore(LoadSink& sink, const Options& options) {
  return std::make_unique<MappingSink>(sink, std::make_shared<MapRules>(options.transform), options, 0,
                                       /*is_pipe=*/true);
}

}  // namespace lakeload
