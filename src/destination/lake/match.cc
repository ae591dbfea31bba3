#include "destination/lake/match.h"

#include <mutex>

#include "destination/lake/key_groups.h"
#include "destination/lake/resolve.h"

namespace lakeload {
namespace {

// Writes one group's resolutions into the verdicts.
class VerdictWriter {
 public:
  VerdictWriter(const MergeJob& job, MergeVerdicts& verdicts)
      : verdicts_(verdicts),
        inherits_(job.staged_schema->num_fields() < job.table_schema->num_fields()),
        ties_(verdicts.ties),
        heirs_(verdicts.heirs) {}

  void Resolve(std::span<const Contender> rows) {
    using enum Resolution::Action;
    const Resolution resolution = ResolveUpsert(rows);
    for (const Contender& row : rows) {
      if (!row.is_stored) {
        ++(&row != resolution.change || resolution.action == kNone ? counts_.skipped
           : resolution.action == kInsert                          ? counts_.inserted
                                                                   : counts_.updated);
      } else if (resolution.action != kNone) {
        verdicts_.leaving[row.ref.file].Set(row.ref.row);
        if (&row != resolution.stored) ++counts_.purged;
      }
    }
    if (resolution.action == kNone) return;
    verdicts_.landing[resolution.change->ref.file].Set(resolution.change->ref.row);
    if (resolution.action == kInsert) return;
    const RowPair pair{resolution.change->ref, resolution.stored->ref};
    if (resolution.action == kUpdateIfDifferent) ties_.Add(pair.stored.file, BytesOf(pair));
    if (inherits_) heirs_.Add(pair.stored.file, BytesOf(pair));
  }

  Counts Finish() {
    ties_.Flush();
    heirs_.Flush();
    return counts_;
  }

 private:
  MergeVerdicts& verdicts_;
  bool inherits_;
  BucketWriter ties_;
  BucketWriter heirs_;
  Counts counts_;
};

}  // namespace

void MatchKeys(const MergeJob& job, MergeVerdicts& verdicts) {
  const KeySurvey survey = SurveyKeys(job);
  if (survey.keys_ascend && !std::ranges::contains(survey.may_match, true)) {
    for (size_t file = 0; file < job.staged.size(); ++file) {
      verdicts.landing[file] = RowMask(job.data.CountRows({job.staged[file]}), /*all=*/true);
      verdicts.counts.inserted += verdicts.landing[file].rows();
    }
    return;
  }
  KeyGroups groups(job, survey, /*keeps_absent=*/false, verdicts);
  std::mutex counts_mutex;
  ParallelFor(groups.size(), job.width(), [&](size_t group) {
    VerdictWriter writer(job, verdicts);
    groups.ForEachKey(group, [&](std::span<const Contender> rows) { writer.Resolve(rows); });
    const Counts counts = writer.Finish();
    const std::scoped_lock lock(counts_mutex);
    verdicts.counts += counts;
  });
}

void MatchAbsentKeys(const MergeJob& job, MergeVerdicts& verdicts) {
  KeyGroups groups(job, KeySurvey::OfEverything(job), /*keeps_absent=*/true, verdicts);
  ParallelFor(groups.size(), job.width(), [&](size_t group) {
    groups.ForEachKey(group, [&](std::span<const Contender> rows) {
      if (!std::ranges::all_of(rows, &Contender::is_stored)) return;
      for (const Contender& row : rows) verdicts.leaving[row.ref.file].Set(row.ref.row);
    });
  });
  for (const RowMask& leaving : verdicts.leaving) verdicts.counts.purged += leaving.Count();
}

}  // namespace lakeload
