#include "load/ledger.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/log.h"
#include "load/ledger_format.h"
#include "store/store.h"

namespace lakeload {
namespace {

constexpr int64_t kLoadsBetweenIndexes = 8;
constexpr std::string_view kManifestSuffix = ".json";
constexpr std::string_view kOutcomeSuffix = ".done.json";

// The facts that an index keeps. Their kinds are stored, so they can never change.
std::string LatestFact() { return LedgerIndex::KeyOf("latest", ""); }
std::string LoadIdFact(const std::string& load_id) { return LedgerIndex::KeyOf("id", load_id); }
std::string CheckpointFact(const std::string& source) { return LedgerIndex::KeyOf("checkpoint", source); }
std::string LeftOutFact(int64_t number) { return LedgerIndex::KeyOf("left out", std::to_string(number)); }
std::string PathFact(const std::string& identity) { return LedgerIndex::KeyOf("path", identity); }
std::string ContentFact(const std::string& digest) { return LedgerIndex::KeyOf("content", digest); }

void AddFacts(const Manifest& manifest, LedgerIndex::Entries& facts) {
  facts[LatestFact()] = manifest.number;
  if (manifest.load_id_is_explicit) facts[LoadIdFact(manifest.load_id)] = manifest.number;
  if (manifest.checkpoint) facts[CheckpointFact(manifest.checkpoint->source)] = manifest.number;
  if (manifest.replay) {
    for (const int64_t number : manifest.replay->left_out) facts[LeftOutFact(number)] = manifest.number;
  }
  for (const InputRecord& input : manifest.inputs) {
    facts[PathFact(input.identity)] = manifest.number;
    if (manifest.rule.key.empty()) facts[ContentFact(input.digest)] = manifest.number;
  }
}

}  // namespace

Ledger::Ledger(LedgerPlace place) : place_(std::move(place)) {
  if (const std::optional<std::string> text = place_.store.Get(place_.folder + "/index")) {
    std::optional<LedgerIndex> index = LedgerIndex::Parse(*text);
    if (!index) Warn("the index in {} cannot be read, and is made again from the manifests", Locate());
    index_ = std::move(index).value_or(LedgerIndex());
  }
  head_ = finished_ = index_.through();
  Refresh();
  if (place_.was_used && head_ == 0) {
    Fail(ErrorKind::kCorrupt,
         "the ledger in {} is gone. Without it rows could land twice, so restore it, or load into a new table",
         Locate());
  }
}

std::string Ledger::Locate() const { return place_.store.Locate(place_.folder); }

std::string Ledger::PathOf(int64_t number, std::string_view suffix) const {
  return std::format("{}/{:020}{}", place_.folder, number, suffix);
}

bool Ledger::TryToRead(int64_t number) {
  if (manifests_.contains(number)) return true;
  const std::string path = PathOf(number, kManifestSuffix);
  const std::optional<std::string> text = place_.store.Get(path);
  if (text) manifests_.emplace(number, ParseManifest(*text, place_.store.Locate(path)));
  return text.has_value();
}

const Manifest& Ledger::Read(int64_t number) {
  if (!TryToRead(number)) {
    Fail(ErrorKind::kCorrupt, "the ledger record {} is missing. Without it rows could land twice, so restore it",
         place_.store.Locate(PathOf(number, kManifestSuffix)));
  }
  return manifests_.at(number);
}

std::optional<Outcome> Ledger::OutcomeOf(int64_t number) {
  if (const auto known = outcomes_.find(number); known != outcomes_.end()) return known->second;
  const std::string path = PathOf(number, kOutcomeSuffix);
  const std::optional<std::string> text = place_.store.Get(path);
  if (!text) return std::nullopt;
  return outcomes_[number] = ParseOutcome(*text, place_.store.Locate(path));
}

const Manifest* Ledger::LandedBefore(int64_t number) {
  while (--number > 0) {
    if (!OutcomeOf(number).value_or(Outcome()).abandoned) return &Read(number);
  }
  return nullptr;
}

void Ledger::Refresh() {
  pending_facts_.clear();
  while (TryToRead(finished_ + 1)) {
    head_ = finished_ + 1;
    const std::optional<Outcome> outcome = OutcomeOf(head_);
    if (!outcome) return AddFacts(Read(head_), pending_facts_);
    if (!outcome->abandoned) AddFacts(Read(head_), unindexed_);
    finished_ = head_;
  }
}

const Manifest* Ledger::Pending() { return head_ > finished_ ? &Read(head_) : nullptr; }

const Manifest* Ledger::Find(const std::string& key) {
  const auto recent = unindexed_.find(key);
  const int64_t number = pending_facts_.contains(key) ? head_
                         : recent != unindexed_.end() ? recent->second
                                                      : index_.Find(key);
  return number == 0 ? nullptr : &Read(number);
}

const Manifest* Ledger::Latest() { return Find(LatestFact()); }
const Manifest* Ledger::WithLoadId(const std::string& load_id) { return Find(LoadIdFact(load_id)); }
const Manifest* Ledger::FromPath(const std::string& identity) { return Find(PathFact(identity)); }
const Manifest* Ledger::Appending(const std::string& digest) { return Find(ContentFact(digest)); }

const Manifest* Ledger::LeavingOut(const Manifest& load) { return Find(LeftOutFact(load.number)); }

const Manifest* Ledger::WithCheckpointOf(const std::string& source) {
  const Manifest* load = Find(CheckpointFact(source));
  return load != nullptr && !load->checkpoint->value.empty() ? load : nullptr;
}

std::vector<const Manifest*> Ledger::WithCheckpoints() {
  std::set<int64_t> numbers = index_.Numbers();
  for (int64_t number = index_.through() + 1; number <= head_; ++number) numbers.insert(number);
  std::vector<const Manifest*> loads;
  for (const int64_t number : numbers | std::views::reverse) {
    const Manifest& load = Read(number);
    if (load.checkpoint && WithCheckpointOf(load.checkpoint->source) == &load) loads.push_back(&load);
  }
  return loads;
}

std::optional<std::string> Ledger::CheckpointOf(const std::string& source) {
  const Manifest* load = WithCheckpointOf(source);
  return load != nullptr ? std::optional(load->checkpoint->value) : std::nullopt;
}

bool Ledger::Seal(const Manifest& manifest) {
  if (!Claim(place_.store, PathOf(manifest.number, kManifestSuffix), FormatManifest(manifest))) return false;
  head_ = manifest.number;
  AddFacts(manifests_[head_] = manifest, pending_facts_);
  return true;
}

void Ledger::Forget() {
  manifests_.erase(manifests_.begin(), manifests_.lower_bound(head_));
  outcomes_.erase(outcomes_.begin(), outcomes_.lower_bound(head_));
}

void Ledger::Sync() { place_.store.Sync(place_.folder); }

void Ledger::Finish(Outcome outcome) {
  outcome.finished_at_ms = NowMillis();
  if (Claim(place_.store, PathOf(head_, kOutcomeSuffix), FormatOutcome(outcome))) outcomes_[head_] = outcome;
  Refresh();
  if (finished_ < index_.through() + kLoadsBetweenIndexes) return;
  index_.Extend(std::exchange(unindexed_, {}), finished_);
  try {
    // A slow run may put an older index over a newer one, which only leaves more manifests to read.
    place_.store.Put(place_.folder + "/index", index_.Format());
  } catch (const Error& error) {
    Warn("the ledger's index is out of date, which only costs time: {}", error.what());
  }
}

}  // namespace lakeload
