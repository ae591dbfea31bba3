#include "destination/databricks/journal.h"

#include <cmath>

#include "base/error.h"
#include "base/ids.h"
#include "base/log.h"
#include "base/signals.h"
#include "columnar/arrays.h"
#include "columnar/parquet_writer.h"

namespace lakeload::databricks {
namespace {

// How long another run's first try is given to end by itself. Each later one gets eight times as long, so that runs
// that follow each other faster than the statement ends do not keep it from ever landing.
constexpr double kGraceSeconds = 5;
constexpr std::string_view kTryPrefix = "try-";
constexpr std::string_view kScratchSuffix = ".scratch";
constexpr std::string_view kOutcomeName = "outcome.json";
constexpr std::string_view kForecastName = "forecast.json";

bool IsTry(const std::string& name) { return name.starts_with(kTryPrefix) && name.ends_with(".json"); }

// A cancel may come too late, and the warehouse then still reports it.
bool MayHaveLanded(const Statement& statement) {
  return statement.may_have_committed() || statement.state == Statement::State::kCanceled;
}

}  // namespace

QueryTags TagsOf(const Manifest& load, const std::string& table) {
  return {{"lakeload_table", table}, {"lakeload_load_id", load.load_id}};
}

Journal::Journal(Catalog& catalog, const std::string& ledger_folder, const Manifest& load, std::string table)
    : catalog_(catalog),
      load_(load),
      table_(std::move(table)),
      ledger_folder_(ledger_folder),
      folder_(std::format("{}/statements/{}", ledger_folder, load.attempt)) {}

std::string Journal::TryPath(int number) const { return std::format("{}/{}{}.json", folder_, kTryPrefix, number); }

void Journal::Open() {
  const SchemaPtr schema = arrow::schema({{"is_open", arrow::boolean()}});
  ParquetWriter writer(catalog_.store().Create(fence()), schema);
  writer.Write(*arrow::RecordBatch::Make(schema, 1, {Repeated(arrow::BooleanScalar(true), 1)}));
  writer.Close();
  writer.Publish();
}

std::optional<Outcome> Journal::ReadOutcome(std::string_view name) {
  const std::string path = std::format("{}/{}", folder_, name);
  const std::optional<std::string> text = catalog_.store().Get(path);
  if (!text) return std::nullopt;
  try {
    const Json json = Json::parse(*text);
    return Outcome{json.at("abandoned").get<bool>(), Counts::FromJson(json.at("counts"))};
  } catch (const Json::exception& error) {
    Fail(ErrorKind::kCorrupt, "{} cannot be read ({}). Restore it from a backup", path, error.what());
  }
}

bool Journal::ClaimOutcome(std::string_view name, const Outcome& outcome) {
  return Claim(catalog_.store(), std::format("{}/{}", folder_, name),
               Dump({{"abandoned", outcome.abandoned}, {"counts", outcome.counts.ToJson()}}));
}

std::optional<Outcome> Journal::StoredOutcome() { return ReadOutcome(kOutcomeName); }

std::optional<Counts> Journal::Forecast() {
  return ReadOutcome(kForecastName).transform([](const Outcome& outcome) { return outcome.counts; });
}

void Journal::NoteForecast(const Counts& counts) { ClaimOutcome(kForecastName, {.counts = counts}); }

void Journal::NoteScratchTable(const std::string& name) {
  catalog_.store().Put(std::format("{}/{}{}", folder_, name, kScratchSuffix), "");
}

Names Journal::ScratchTables() {
  Names tables;
  for (const std::string& name : catalog_.store().List(folder_)) {
    if (name.ends_with(kScratchSuffix)) tables.push_back(name.substr(0, name.size() - kScratchSuffix.size()));
  }
  return tables;
}

int Journal::CountTries() {
  const Names names = catalog_.store().List(folder_);
  return static_cast<int>(std::ranges::count_if(names, IsTry));
}

Journal::Window Journal::ReadWindow() {
  Window window;
  for (const FileEntry& entry : catalog_.tree().List(folder_)) {
    const bool is_try = IsTry(entry.name);
    window.tries += is_try ? 1 : 0;
    if (is_try || entry.name == kOutcomeName) window.after_ms = std::min(window.after_ms, entry.modified_ms);
    if (entry.name == kOutcomeName) window.until_ms = entry.modified_ms;
  }
  if (!load_.purge) return window;
  // A purge is one more statement, between this outcome and the ledger's.
  ++window.tries;
  const std::vector<FileEntry> records = catalog_.tree().List(ledger_folder_);
  const auto done = std::ranges::find(records, std::format("{:020}.done.json", load_.number), &FileEntry::name);
  if (done != records.end()) window.until_ms = done->modified_ms;
  return window;
}

// Waits for the end of a try, whichever run sent it.
Statement Journal::Settle(int number, std::optional<double> patience_seconds, bool waits_for_id) {
  const Json record = Json::parse(catalog_.store().Get(TryPath(number)).value());
  for (const Stopwatch waited;; SleepSeconds(0.5)) {
    std::optional<std::string> id = catalog_.store().Get(TryPath(number) + ".id");
    if (!id)
      id = catalog_.warehouse().FindByToken(record.at("token").get<std::string>(),
                                            record.at("sent_at_ms").get<int64_t>());
    if (id) {
      ended_.insert(number);
      return id->empty() ? Statement{.state = Statement::State::kFailed}
                         : catalog_.warehouse().Await(*id, patience_seconds);
    }
    FailIfStopping();
    if (!waits_for_id || waited.seconds() >= kShowSeconds) return {};
  }
}

// Nothing if another run has claimed the number, or has ended the load.
std::optional<Statement> Journal::Send(int number, const std::string& sql) {
  Store& store = catalog_.store();
  const std::string token = NewUuid();
  if (!Claim(store, TryPath(number), Dump({{"token", token}, {"sent_at_ms", NowMillis()}}))) return std::nullopt;
  const SignalGrace grace;
  std::optional<std::string> id;
  try {
    // Whoever deletes the fence lists the tries afterwards, so one of us sees the other.
    if (!store.Get(fence())) {
      Fail(ErrorKind::kRefused, "{}: load {} can no longer land, as it is being abandoned or {} was deleted", table_,
           load_.load_id, fence());
    }
    id = catalog_.warehouse().Submit(sql, token, TagsOf(load_, table_));
  } catch (const Error&) {
    store.Put(TryPath(number) + ".id", "");
    if (StoredOutcome()) return std::nullopt;
    throw;
  }
  if (!id) return Settle(number, std::nullopt, /*waits_for_id=*/true);
  store.Put(TryPath(number) + ".id", *id);
  ended_.insert(number);
  return catalog_.warehouse().Await(*id);
}

// Whether it was another run that canceled a try, rather than a person.
bool Journal::IsTakenOver(int number) {
  for (const Stopwatch waited; waited.seconds() < kGraceSeconds; SleepSeconds(0.25)) {
    if (CountTries() > number || StoredOutcome()) return true;
  }
  return false;
}

Outcome Journal::Conclude(const Outcome& outcome) {
  const Outcome first = ClaimOutcome(kOutcomeName, outcome) ? outcome : StoredOutcome().value();
  catalog_.store().Delete(fence());
  for (int number = CountTries(); number > 0; --number) {
    if (!ended_.contains(number)) Settle(number, 0, /*waits_for_id=*/false);
  }
  return first;
}

Outcome Journal::Apply(const std::function<std::string()>& prepare, const Counter& count) {
  Backoff backoff = StatementBackoff();
  // Only the statement that is found at the start is ever canceled, or two runs could cancel each other for ever.
  bool may_cancel = true;
  bool may_be_repeat = false;
  int judged = 0;
  Statement last;
  do {
    if (const std::optional<Outcome> outcome = StoredOutcome()) return Conclude(*outcome);
    for (const int tries = CountTries(); judged < tries;) {
      ++judged;
      last = Settle(judged, may_cancel ? std::optional(kGraceSeconds * std::pow(8, judged - 1)) : std::nullopt,
                    /*waits_for_id=*/judged == tries);
      if (last.succeeded()) return Conclude({.counts = count(last, may_be_repeat)});
      may_be_repeat |= MayHaveLanded(last);
    }
    may_cancel = false;

    const std::string sql = prepare();
    if (sql.empty()) return Conclude({});
    std::optional<Statement> sent = Send(judged + 1, sql);
    if (!sent) continue;
    ++judged;
    last = std::move(*sent);
    if (last.succeeded()) return Conclude({.counts = count(last, may_be_repeat)});
    may_be_repeat |= MayHaveLanded(last);
    const bool goes_on =
        last.is_worth_repeating() ||
        (last.state == Statement::State::kCanceled ? IsTakenOver(judged) : StoredOutcome().has_value());
    if (!goes_on) break;
  } while (backoff.Wait());
  catalog_.warehouse().FailFrom(last, "write " + table_);
}

Outcome Journal::Abandon(const std::function<std::optional<Counts>(const Statement&, bool may_be_repeat)>& count) {
  if (const std::optional<Outcome> outcome = StoredOutcome()) return Conclude(*outcome);
  catalog_.store().Delete(fence());
  bool is_uncertain = false;
  const auto landed = [&]() -> std::optional<Counts> {
    is_uncertain = false;
    for (int number = 1, tries = CountTries(); number <= tries; ++number) {
      const Statement ended = Settle(number, 0, /*waits_for_id=*/number == tries);
      if (const std::optional<Counts> counts = ended.succeeded() ? count(ended, is_uncertain) : std::nullopt)
        return counts;
      is_uncertain |= ended.may_have_committed();
    }
    return std::nullopt;
  };
  if (const std::optional<Counts> counts = landed()) return Conclude({.counts = *counts});
  // COPY INTO reads no fence, so a late one must find nothing to copy. One may have arrived meanwhile.
  for (const StagedFile& file : load_.files) {
    if (!file.in_place) catalog_.store().Delete(file.path);
  }
  if (const std::optional<Counts> counts = is_uncertain ? landed() : std::nullopt) return Conclude({.counts = *counts});
  if (is_uncertain) {
    Warn(
        "{}: the warehouse does not say whether a statement of load {} landed. Before loading the same rows again, "
        "look for it in DESCRIBE HISTORY",
        table_, load_.load_id);
  }
  return Conclude({.abandoned = true});
}

}  // namespace lakeload::databricks
