#include "source/trigger/setup.h"

#include <atomic>

#include "base/error.h"
#include "base/log.h"
#include "source/trigger/trigger_capture.h"

namespace lakeload::trigger {
namespace {

std::atomic<bool> logs_scripts = false;

void PrintScript(const std::string& script) { logs_scripts ? LogLineOnce(script + ";") : PrintResult(script + ";\n"); }

}  // namespace

void KeepScriptsOffStdout() { logs_scripts = true; }

std::string ObstacleOf(const Installation& installation, const capture::Relation& relation) {
  if (installation.state == Installation::State::kAbsent) return relation.Name() + " has no triggers yet";
  if (installation.state == Installation::State::kForbidden)
    return std::format("this user lacks the grants to read the changes of {}", relation.Name());
  if (installation.state == Installation::State::kBroken) {
    return std::format(
        "the triggers of {} are incomplete, have been dropped, disabled or restored, or no longer fit the table. Once "
        "they are made anew, each table that they have fed needs --full-refresh",
        relation.Name());
  }
  for (const capture::Column& column : relation.columns) {
    if (!installation.columns.contains(column.name))
      return std::format("the triggers of {} do not record its new column {}", relation.Name(), column.name);
  }
  return "";
}

std::string ScriptOf(const ChangeTable& changes, const Installation& installation) {
  Names statements = installation.statements;
  if (!installation.is_recording()) std::ranges::copy(installation.grants, std::back_inserter(statements));
  return changes.Script(statements);
}

std::optional<Installation> Provide(ChangeTable& changes, const capture::Relation& relation, const Options& options) {
  Installation installation = changes.Inspect();
  if (options.capture.installs && !installation.statements.empty()) {
    if (options.run.dry_run) {
      Info("{}: --install would run these statements", relation.Name());
      PrintScript(changes.Script(installation.statements));
      return std::nullopt;
    }
    try {
      changes.Alter([&] { return changes.Inspect().statements; });
    } catch (const Error& error) {
      Fail(error.kind(), "the triggers of {} cannot be made: {}. {}", relation.Name(), error.what(),
           error.kind() == ErrorKind::kRetry ? "That has to wait for the table's open transactions"
                                             : "Without --install, the statements are printed for an admin");
    }
    Info("{}: {} its triggers", relation.Name(), installation.is_recording() ? "updated" : "installed");
    installation = changes.Inspect();
  }
  const std::string obstacle = ObstacleOf(installation, relation);
  if (obstacle.empty()) return installation;
  const bool needs_only_grants = installation.state == Installation::State::kForbidden;
  if (installation.statements.empty() && !needs_only_grants)
    Fail(ErrorKind::kRetry, "{} has just been altered. Run it again", relation.Name());
  PrintScript(ScriptOf(changes, installation));
  Fail(needs_only_grants ? ErrorKind::kDenied : ErrorKind::kRefused,
       "{}. Have an admin review and run the statements that were printed{}", obstacle,
       needs_only_grants ? "" : ", or add --install");
}

void Uninstall(ChangeTable& changes, bool is_dry_run) {
  const std::string table = changes.source().ToString();
  if (!changes.Exists()) return Info("{} has no triggers to remove", table);
  if (is_dry_run) {
    Info("{}: --uninstall would run these statements", table);
    return PrintScript(changes.Script(changes.Removal()));
  }
  try {
    changes.Alter([&] { return changes.Removal(); });
  } catch (const Error& error) {
    Fail(error.kind(),
         "the triggers of {} cannot be removed: {}. With --dry-run, the statements are printed for an admin", table,
         error.what());
  }
  Info("{}: removed its triggers and the changes that they had recorded", table);
}

}  // namespace lakeload::trigger
