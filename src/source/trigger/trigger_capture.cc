#include "source/trigger/trigger_capture.h"

#include "base/log.h"
#include "source/trigger/reading.h"
#include "source/trigger/setup.h"

namespace lakeload::trigger {

void Run(const capture::Job& job, capture::Database& database, LoadRunner& runner) {
  const std::unique_ptr<ChangeTable> changes = ChangeTableOf(database, job.subjects.front().selection.table);
  if (job.options.capture.uninstalls) return Uninstall(*changes, job.options.run.dry_run);
  capture::LoadSubject(job, database, runner, [&](LoadSink& sink, const auto& described, const auto& targets) {
    ReadInto(sink, *changes, described, targets, job.options, runner);
  });
}

std::vector<Finding> Check(const capture::Job& job, capture::Database& database, LoadRunner& runner) {
  const capture::Subject& subject = job.subjects.front();
  const std::unique_ptr<ChangeTable> changes = ChangeTableOf(database, subject.selection.table);
  const capture::Relation described = database.Describe(subject.selection);
  const Installation installation = changes->Inspect();
  std::vector<Finding> findings;
  for (const std::string& blind_spot : installation.blind_spots)
    findings.push_back({Finding::Level::kWarning, std::format("{}: {}", described.Name(), blind_spot)});
  if (const std::string obstacle = ObstacleOf(installation, described); !obstacle.empty()) {
    const bool will_pass = job.options.capture.installs && !installation.statements.empty();
    findings.push_back({will_pass ? Finding::Level::kWarning : Finding::Level::kProblem,
                        obstacle,
                        {ScriptOf(*changes, installation)}});
    return findings;
  }
  const Claims claims(*changes);
  const Names subscribers = claims.Subscribers();
  findings.push_back(
      {.text = std::format("{} has its triggers, and {}", described.Name(),
                           subscribers.empty() ? "no subscriber yet" : "keeps changes for " + Join(subscribers))});
  for (const capture::Target& target : TargetsOf(subject, runner, database, described)) {
    const std::string gap = target.starts_afresh() ? "" : GapOf(target, installation, claims);
    if (!gap.empty()) findings.push_back({Finding::Level::kProblem, gap});
  }
  return findings;
}

Names Release(const std::string& /*url*/, capture::Database& database, const TableName& table,
              const capture::Bookmark& bookmark, LoadRunner& runner) {
  const Place place = Place::Of(bookmark);
  const std::unique_ptr<ChangeTable> changes = ChangeTableOf(database, place.table);
  if (!changes->Exists()) return {};
  const std::string source = place.table.ToString();
  const std::string name = SubscriberName(table, runner);
  Names done;
  if (!changes->SubscriberColumns().empty()) {
    const Claims claims(*changes);
    Names own;
    for (const Claim& claim : claims.all()) {
      if (claim.subscriber == name || claim.id == place.claim) own.push_back(claim.id);
    }
    if (!own.empty()) {
      database.Run(claims.Withdrawal(own));
      done.push_back("removed the subscription to " + source);
    }
    if (own.size() < claims.all().size()) {
      changes->Purge();
      return done;
    }
  }
  try {
    changes->Alter([&] { return changes->Removal(); });
    done.push_back(std::format("removed the triggers of {}, which has no other subscriber", source));
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kDenied) throw;
    Warn(
        "{} has no subscriber left, but goes on recording its changes, as this user may not remove its triggers. An "
        "admin must run:\n{};",
        source, changes->Script(changes->Removal()));
  }
  return done;
}

}  // namespace lakeload::trigger
