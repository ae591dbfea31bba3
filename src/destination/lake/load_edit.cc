#include "destination/lake/load_edit.h"

#include <atomic>

#include "base/threads.h"
#include "destination/lake/replacement.h"

namespace lakeload {

LoadEdit::LoadEdit(const delta::DataFiles& data, const std::string& hidden_folder, const Manifest& load,
                   const std::optional<Replacement>& replacement, const delta::Files& before,
                   TableEdit::Settings settings)
    : hiding_(replacement ? replacement->HidingAs(load) : std::nullopt), drafts_(data.log()) {
  if (hiding_ || (!replacement && load.rule.fold && load.rule.fold->has_hidden))
    settings.hidden = &hidden_.emplace(data, hidden_folder, hiding_ ? *hiding_ : load);
  if (!replacement) {
    edit_.emplace(data, drafts_, before, std::move(settings));
    counts_ = Apply(load);
    return;
  }
  Rebuild rebuild = PlanRebuild(data.log(), hidden_folder, *replacement);
  if (hidden_ && rebuild.revives_tombstones) hidden_->BringBack(rebuild.hidden_start.value());
  if (hidden_ && rebuild.hidden_start) hidden_->ReadFrom(std::move(*rebuild.hidden_start));
  edit_.emplace(data, drafts_, std::move(rebuild.start), std::move(settings));
  for (const Manifest* earlier : rebuild.loads) {
    if (hidden_ && earlier->rule.mode == Mode::kOverwrite) hidden_->DropAdded();
    // What it hides now belongs to the load that applies it again.
    Manifest step = *earlier;
    step.number = load.number;
    const Counts counts = Apply(step);
    if (load.replay || earlier->number == load.number) counts_ += counts;
  }
}

Counts LoadEdit::Apply(const Manifest& step) {
  Counts counts = edit_->Apply(step);
  if (step.purge) counts.purged += edit_->Purge(step);
  return counts;
}

int64_t CountLiveRows(const delta::DataFiles& data, const delta::Files& files, const MetaColumns& liveness) {
  const bool is_history = !liveness.valid_from.empty();
  const MetaColumns known = Within(liveness, data.schema()->field_names());
  const std::string& flag = is_history ? known.current : known.deleted;
  const std::string& end = is_history ? known.valid_to : known.deleted_at;
  arrow::FieldVector fields;
  for (const std::string& name : {flag, end}) {
    if (!name.empty()) fields.push_back(data.schema()->GetFieldByName(name));
  }
  if (fields.empty()) return data.CountRows(files);
  std::atomic<int64_t> live = 0;
  ParallelFor(files.size(), CoreCount(), [&](size_t file) {
    data.Read(files[file], arrow::schema(fields), [&](const BatchPtr& rows, int64_t /*first_row*/) {
      const auto flags = std::static_pointer_cast<arrow::BooleanArray>(rows->GetColumnByName(flag));
      const ArrayPtr ends = rows->GetColumnByName(end);
      int64_t count = 0;
      for (int64_t row = 0; row < rows->num_rows(); ++row) {
        const bool is_open = !ends || ends->IsNull(row);
        const bool has_flag = flags && flags->IsValid(row);
        const bool is_live = is_history ? is_open || (has_flag && flags->Value(row))
                             : has_flag ? !flags->Value(row)
                                        : is_open;
        count += is_live ? 1 : 0;
      }
      live += count;
    });
  });
  return live;
}

}  // namespace lakeload
