#include "base/log.h"
#include "base/number_text.h"
#include "columnar/bad_rows.h"
#include "columnar/value_text.h"
#include "load/table_load.h"

// When a table's load may set a bad row aside.
namespace lakeload {
namespace {

[[noreturn]] void FailAsUnrejectable(const std::string& reason, const std::string& harm) {
  Fail(ErrorKind::kBadInput, "{}. --on-error reject cannot set this row aside, as {}", reason, harm);
}

}  // namespace

void TableLoad::Reject(const BadRow& row) {
  if (!rejects_bad_rows()) throw Error(ErrorKind::kBadInput, row.reason);
  const std::string name = table_.name().ToString();
  const WriteRule& rule = plan_.rule();
  const bool refreshes_keys = options_.run.full_refresh && !rule.key.empty();
  if (is_diffed_ || (table_.state() && (rule.purges_absent_keys || refreshes_keys)))
    FailAsUnrejectable(row.reason, std::format("this load deletes from {} the keys that it does not get", name));
  if (const std::string harm = purge_.HarmOfVersion(row.version); !harm.empty()) FailAsUnrejectable(row.reason, harm);
  if (rejected_.count() >= options_.table.max_rejects) {
    Fail(ErrorKind::kBadInput,
         "{}: the load has more than {}, which is the limit of --max-rejects, so none of it is loaded. Correct the "
         "input, or raise the limit. The first is {}",
         name, Counted(options_.table.max_rejects, "bad row"),
         rejected_.count() > 0 ? rejected_.first_reason() : row.reason);
  }
  rejected_.Add(row);
  if (first_rejection_.empty()) first_rejection_ = row.reason;
}

ChangeBatch TableLoad::RejectRows(const ChangeBatch& changes, const RowFaults& faults) {
  const ArrayPtr versions = changes.rows->GetColumnByName(purge_.version_column());
  for (const auto& [row, reason] : faults) {
    const bool has_version = versions && versions->IsValid(row);
    Reject({changes.origin(row), RawOf(changes, row), reason,
            has_version ? IntegerOf<int64_t>(ValueText(*versions, row)) : std::nullopt});
  }
  return TakeChanges(changes, RowsWithout(faults, changes.rows->num_rows()));
}

void TableLoad::CheckRejects() const {
  if (first_rejection_.empty() || IsSkipped()) return;
  if (const std::string harm = purge_.HarmOfDue(); !harm.empty()) FailAsUnrejectable(first_rejection_, harm);
  if (rejected_.count() == 0) return;
  if (!HasWork()) {
    FailAsUnrejectable(rejected_.first_reason(),
                       std::format("there is no good row to make {} with", table_.name().ToString()));
  }
  if (rows_ == 0 && table_.state() && (plan_.rule().replaces_table() || judge_->replaces() != 0))
    FailAsUnrejectable(rejected_.first_reason(), "every row is bad, and the load would replace rows with none");
}

void TableLoad::WarnOfRejects() const {
  if (rejected_.count() == 0) return;
  Warn("{}: load {} {} {} to {}. The first is {}", table_.name().ToString(), id_.text,
       options_.run.dry_run ? "would reject" : "rejected", Counted(rejected_.count(), "bad row"),
       RejectsTableOf(table_.name()).ToString(), rejected_.first_reason());
}

}  // namespace lakeload
