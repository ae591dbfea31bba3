#include "load/corrections.h"

#include <algorithm>

#include "base/error.h"
#include "load/column_text.h"
#include "model/bookkeeping.h"
#include "model/source.h"

namespace lakeload {
namespace {

[[noreturn]] void RefuseCorrection(const Manifest& load, std::string_view option, std::string_view why) {
  Fail(ErrorKind::kRefused,
       "{} cannot be applied to the kept changes of load {}: {}. Leave it out, or load the source again with it, by "
       "--full-refresh or into a new table",
       option, load.load_id, why);
}

bool HasTruncations(const Manifest& load) { return load.fold_state.brought && !load.fold_state.brought->empty(); }

// A Singer stream marks its deletes in a column, whatever the table's options.
bool FoldsMarkedDeletes(const Manifest& load) {
  return load.rule.fold && !load.rule.fold->is_history() && !load.memory.changes.deletes &&
         load.memory.changes.unchanged_marker.empty();
}

void RequireColumns(const Manifest& load, std::string_view option, const Names& columns) {
  for (const std::string& name : columns) {
    const FieldPtr field = load.columns->GetFieldByName(name);
    const auto has_it = [&](const StagedFile& file) { return std::ranges::contains(file.columns, name); };
    if (load.columns->num_fields() > 0 && (!field || !std::ranges::all_of(load.files, has_it)))
      RefuseCorrection(load, option, "they lack the column " + name);
    if (field && (arrow::is_nested(field->type()->id()) || (load.rule.fold && load.rule.fold->meta.IsDerived(name))))
      RefuseCorrection(load, option, std::format("the column {} is nested, or is for bookkeeping", name));
  }
}

void CorrectOrder(Manifest& load, const Names& order_by) {
  TableMemory& memory = load.memory;
  if (order_by == memory.order_by) return;
  const auto refuse = [&](std::string_view why) { RefuseCorrection(load, "--order-by", why); };
  if (!memory.ordering.empty()) refuse("the source's own positions order them");
  if (HasTruncations(load)) refuse("their truncation has no place in another order");
  if (FoldsMarkedDeletes(load) && !load.rule.fold->is_soft()) refuse("their deletes would need tombstones");
  if (memory.mode == Mode::kHistory &&
      (memory.order_by.empty() || order_by.empty() || order_by[0] != memory.order_by[0]))
    refuse("a history's times come from its first order column, which must stay");
  RequireColumns(load, "--order-by", order_by);
  memory.order_by = order_by;
}

// The mode that the load itself then has.
Mode CorrectMode(Manifest& load, const Corrections& given, bool had_key, bool from_first_load) {
  TableMemory& memory = load.memory;
  const WriteRule& rule = load.rule;
  if (!given.mode) {
    if (!given.key || had_key || memory.mode != Mode::kAppend) return rule.mode;
    memory.mode = Mode::kUpsert;
    return rule.mode == Mode::kAppend ? Mode::kUpsert : rule.mode;
  }
  if ((given.mode == Mode::kHistory) != (memory.mode == Mode::kHistory))
    RefuseCorrection(load, "--mode", "a table cannot go to or from history");
  if (given.mode != Mode::kOverwrite || from_first_load) memory.mode = *given.mode;
  if (given.mode == Mode::kAppend && rule.fold) RefuseCorrection(load, "--mode", "append takes whole rows only");
  if (given.mode == Mode::kAppend && rule.purges_absent_keys) return Mode::kOverwrite;
  // A load with no rows was not meant to empty the table.
  return given.mode == Mode::kOverwrite && load.rows == 0 && !rule.replaces_table() ? rule.mode : *given.mode;
}

void CorrectRule(Manifest& load, Mode mode, std::string_view option) {
  const TableMemory& memory = load.memory;
  WriteRule& rule = load.rule;
  if (memory.key.empty() && (mode == Mode::kUpsert || !memory.order_by.empty())) {
    Fail(ErrorKind::kUsage, "{} needs a key, and load {} had none. Name its columns with --key",
         mode == Mode::kUpsert ? "--mode upsert" : "--order-by", load.load_id);
  }
  const bool is_keyed = mode != Mode::kAppend && !memory.key.empty();
  if (is_keyed && rule.key.empty()) {
    const bool has_events = load.checkpoint && load.columns->GetFieldIndex("_op") >= 0;
    if (has_events || memory.changes.deletes || !memory.changes.unchanged_marker.empty())
      RefuseCorrection(load, option, "they were kept as plain rows, and not as changes");
    RequireColumns(load, option, memory.key);
    RequireColumns(load, option, memory.order_by);
  }
  // A capture overwrites because it has the whole table.
  const bool is_captured = load.checkpoint && load.checkpoint->source.starts_with(kCapturePrefix);
  rule.purges_absent_keys |= is_captured && rule.mode == Mode::kOverwrite;
  rule.mode = mode;
  rule.purges_absent_keys &= rule.merges();
  rule.key = is_keyed ? memory.key : Names();
  if (!rule.fold || rule.fold->meta.position.empty()) rule.order_by = is_keyed ? memory.order_by : Names();
}

// Rows are dated by their first order column if that is a time, and otherwise by the load's seal.
void DateSoftDeletes(Manifest& load) {
  FoldRule& fold = *load.rule.fold;
  const FieldPtr time = load.columns->GetFieldByName(fold.meta.deleted_at);
  if (!time) return;
  const FieldPtr order = load.memory.order_by.empty() ? nullptr : load.columns->GetFieldByName(load.memory.order_by[0]);
  fold.delete_time_column = order && order->type()->Equals(*time->type()) ? order->name() : "";
  fold.delete_time = MomentAsValue(load.sealed_at_ms, *time->type());
  if (load.fold_state.purge_time.empty()) load.fold_state.purge_time = fold.delete_time;
  if (load.purge && load.purge->time.empty()) load.purge->time = fold.delete_time;
  if (!load.fold_state.brought) return;
  for (Truncation& truncation : *load.fold_state.brought) {
    if (truncation.time.empty())
      truncation.time = fold.delete_time_column.empty() ? fold.delete_time : truncation.position.at(0);
  }
}

void CorrectDeletes(Manifest& load, Deletes deletes) {
  ChangeOptions& changes = load.memory.changes;
  const auto refuse = [&](std::string_view why) { RefuseCorrection(load, "--deletes", why); };
  if (load.memory.mode == Mode::kHistory) refuse("in a history a delete closes a version");
  if (!changes.deletes && (FoldsMarkedDeletes(load) || load.purge)) refuse("the Singer settings chose how they delete");
  if (changes.deletes.value_or(deletes) == deletes) return;
  if (changes.meta_columns.contains("deleted") || changes.meta_columns.contains("deleted_at"))
    refuse("the table has its own columns for deleted rows");
  changes.deletes = deletes;
  const MetaColumns chosen = ChooseMetaColumns(load.memory, "");
  load.memory.hides_unseen_deletes = false;
  Names& supplied = load.memory.supplied_columns;
  std::erase_if(supplied, [](const std::string& name) { return name == "_is_deleted" || name == "_deleted_at"; });
  if (!load.rule.fold) return;

  MetaColumns& meta = load.rule.fold->meta;
  arrow::FieldVector fields = load.columns->fields();
  std::erase_if(fields, [&](const FieldPtr& field) { return meta.IsDerived(field->name()); });
  meta.deleted = chosen.deleted;
  meta.deleted_at = chosen.deleted_at;
  if (load.purge) load.purge = {load.purge->column, load.purge->version, meta.deleted, meta.deleted_at};
  if (deletes == Deletes::kSoft && !fields.empty()) {
    const FieldPtr order = load.memory.order_by.empty() ? nullptr : FindField(fields, load.memory.order_by[0]);
    for (const auto role : {&MetaColumns::deleted, &MetaColumns::deleted_at}) {
      if (FindField(fields, meta.*role)) refuse(std::format("they have a column {} of their own", meta.*role));
      fields.push_back(arrow::field(meta.*role, MetaType(role, order ? order->type() : nullptr)));
      supplied.insert(std::ranges::lower_bound(supplied, meta.*role), meta.*role);
    }
  }
  load.columns = arrow::schema(std::move(fields));
  if (deletes == Deletes::kSoft) return DateSoftDeletes(load);
  load.rule.fold->delete_time_column = load.rule.fold->delete_time = load.fold_state.purge_time = "";
  if (!load.fold_state.brought) return;
  for (Truncation& truncation : *load.fold_state.brought) truncation.time.clear();
}

void CorrectTracking(Manifest& load, const Corrections& given) {
  if (!load.rule.fold || !load.rule.fold->is_history())
    Fail(ErrorKind::kUsage, "--track and --untracked are for --mode history, which load {} did not have", load.load_id);
  FoldRule& fold = *load.rule.fold;
  ChangeOptions& changes = load.memory.changes;
  // Those that the source leaves out stay out.
  std::erase_if(fold.untracked, [&](const std::string& name) {
    return std::ranges::contains(changes.untracked, Conform(name), Conform);
  });
  std::ranges::copy(given.untracked, std::back_inserter(fold.untracked));
  fold.tracked = changes.tracked = given.tracked;
  changes.untracked = given.untracked;
}

}  // namespace

void Correct(Manifest& load, const Corrections& given, bool from_first_load) {
  TableMemory& memory = load.memory;
  const TableMemory before = memory;
  if (given.key) {
    if (load.rule.mode != Mode::kAppend) RequireColumns(load, "--key", *given.key);
    memory.key = *given.key;
    memory.key_is_from_source = false;
  }
  if (given.order_by) CorrectOrder(load, *given.order_by);
  CorrectRule(load, CorrectMode(load, given, !before.key.empty(), from_first_load), given.key ? "--key" : "--mode");
  if (given.deletes) CorrectDeletes(load, *given.deletes);
  if (!given.tracked.empty() || !given.untracked.empty()) CorrectTracking(load, given);
  if (!load.rule.fold) return;
  FoldRule& fold = *load.rule.fold;
  if (memory.changes.deletes == Deletes::kSoft && memory.order_by != before.order_by) DateSoftDeletes(load);
  const bool removes_rows = memory.changes.deletes == Deletes::kHard || memory.hides_unseen_deletes;
  fold.has_hidden = !load.rule.order_by.empty() && (fold.is_history() || removes_rows);
}

}  // namespace lakeload
