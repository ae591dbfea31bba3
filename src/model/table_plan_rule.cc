// The part of a TablePlan that chooses the write rule, from the options, the source and the table's memory.

#include "base/error.h"
#include "model/bookkeeping.h"
#include "model/table_plan.h"

namespace lakeload {
namespace {

std::string OrNone(const Names& names) { return names.empty() ? "none" : Join(names); }

bool SameColumns(const Names& a, const Names& b) { return std::ranges::is_permutation(a, b); }

// In a feed of many tables, "TABLE.COLUMN" is part of that table's key alone, and sets plain names aside.
std::optional<Names> KeyFor(const StreamHeader& stream, const std::optional<Names>& asked) {
  if (!asked || !stream.has_events) return asked;
  Names own;
  Names shared;
  for (const std::string& item : *asked) {
    const size_t dot = item.rfind('.');
    if (dot == std::string::npos) {
      shared.push_back(item);
    } else if (const std::string table = Conform(item.substr(0, dot));
               table == stream.table.name || table == Conform(stream.source_schema + "." + stream.table.name)) {
      own.push_back(item.substr(dot + 1));
    }
  }
  return !own.empty() ? own : !shared.empty() ? std::optional(shared) : std::nullopt;
}

}  // namespace

void TablePlan::ChooseKeyAndOrder(const TableMemory& before) {
  const std::optional<Names> key = KeyFor(stream_, options_.table.key);
  const bool had_key = !before.key.empty();
  memory_.key_is_from_source = !key && (!had_key || before.key_is_from_source);
  memory_.key = LandingNames(key.value_or(stream_.key));
  if (!key && had_key && (stream_.key.empty() || !before.key_is_from_source)) memory_.key = before.key;
  memory_.order_by = options_.table.order_by ? LandingNames(*options_.table.order_by) : before.order_by;
  memory_.ordering = memory_.order_by.empty() ? stream_.ordering : "";
  memory_.epoch = before.epoch + (options_.run.full_refresh && remembered_ && !memory_.ordering.empty() ? 1 : 0);
}

// Whether the table's rows can be continued. Throws if not, unless they are to be replaced.
bool TablePlan::KeepsRule(const TableMemory& before) const {
  if (before.key.empty()) return true;
  const bool is_history = before.mode == Mode::kHistory;
  // Rows with no position rank lowest, and a new epoch outranks positions of any kind.
  const bool positions_compare = before.ordering.empty() || before.ordering == memory_.ordering ||
                                 (options_.run.full_refresh && !memory_.ordering.empty());
  const bool same_order =
      SameColumns(memory_.key, before.key) && memory_.order_by == before.order_by && positions_compare;
  const bool same_deletes = is_history || !before.changes.deletes || before.changes.deletes == memory_.changes.deletes;
  if (same_order && same_deletes) return true;
  if (options_.run.full_refresh && !is_history) return false;
  const auto describe = [&](const TableMemory& rule) {
    if (same_order) return kDeletesNames[std::to_underlying(*rule.changes.deletes)] + " deletes";
    return std::format("key {} and order {}", OrNone(rule.key),
                       rule.ordering.empty() ? OrNone(rule.order_by) : rule.ordering);
  };
  Fail(ErrorKind::kRefused, "{} has been loaded with {}, but this run has {}. Keep the table's, or {}",
       name_.ToString(), describe(before), describe(memory_),
       is_history ? "load a new table" : "add --full-refresh to rebuild the table from this input");
}

void TablePlan::ChooseRule() {
  const TableOptions& asked = options_.table;
  TableMemory before = remembered_.value_or(TableMemory());
  const bool follows_source = asked.mode_follows_key && !asked.key && before.key_is_from_source;
  if (follows_source && asked.mode == Mode::kOverwrite) before.key.clear();
  const bool had_key = !before.key.empty();
  memory_.changes = ChooseChangeOptions(asked, before.changes, stream_, name_.ToString());
  ChooseKeyAndOrder(before);
  // Tombstones guard only a table whose every load looks at them.
  if (options_.singer.hard_delete && !memory_.order_by.empty() && !memory_.changes.deletes)
    memory_.changes.deletes = Deletes::kHard;
  const bool same_rule = KeepsRule(before) && had_key;
  if (table_ && !table_->made_by_lakeload && !remembered_ && !asked.mode && !asked.mode_follows_key &&
      (memory_.key.empty() || (stream_.is_whole && !asked.key))) {
    Fail(ErrorKind::kUsage, "{} exists and lakeload has never loaded it. Say how to load it, with --mode or --key",
         name_.ToString());
  }

  const Mode keyless = stream_.is_whole ? Mode::kOverwrite : Mode::kAppend;
  const Mode natural = memory_.key.empty() || (follows_source && stream_.key.empty()) ? keyless : Mode::kUpsert;
  const bool key_is_new =
      !had_key && !memory_.key.empty() && before.mode == Mode::kAppend && (asked.key || !stream_.options);
  const Mode usual = remembered_ && !key_is_new && !asked.mode_follows_key ? before.mode : natural;
  const Mode mode = asked.mode.value_or(usual);
  // One overwrite must not turn the next night's small load into another.
  memory_.mode = mode == Mode::kOverwrite && remembered_ ? usual : mode;

  if (remembered_ && (mode == Mode::kHistory) != (before.mode == Mode::kHistory)) {
    Fail(ErrorKind::kRefused,
         "{} has been loaded in {} mode, and cannot go to or from history. Load a new table, with --table",
         name_.ToString(), ModeName(before.mode));
  }
  // Events may be appended as they come, but only when that is asked for.
  const bool asks_to_fold = asked.changes != ChangeOptions() || (stream_.has_events && !asked.mode && !remembered_);
  const bool merges = mode == Mode::kUpsert || mode == Mode::kHistory;
  if (memory_.key.empty() && (merges || asks_to_fold || !memory_.order_by.empty())) {
    const std::string what = merges ? ModeName(mode) : asks_to_fold ? "applying changes" : "--order-by";
    throw KeyIsNeeded(std::format("{}: {} needs a key. Name its columns with --key", name_.ToString(), what));
  }
  if (mode == Mode::kAppend && asks_to_fold)
    Fail(ErrorKind::kUsage, "{}: append takes whole rows only. For changes, use --mode upsert or history",
         name_.ToString());
  rule_ = mode == Mode::kAppend ? WriteRule() : WriteRule{mode, memory_.key, memory_.order_by};
  memory_.load_id_column = asked.load_id_column.empty() ? before.load_id_column : LandingName(asked.load_id_column);
  rule_.load_id_column = memory_.load_id_column;
  rule_.cluster_by = asked.cluster_by;
  rule_.partition_by = LandingNames(asked.partition_by);
  rule_.deletion_vectors = asked.deletion_vectors;
  if (const std::optional<TableName> landing = LandingTableOf(name_, asked)) rule_.landing_table = landing->ToString();
  if (options_.run.full_refresh) {
    rule_.purges_absent_keys = mode == Mode::kHistory || (mode == Mode::kUpsert && same_rule);
    if (!rule_.purges_absent_keys) rule_.mode = Mode::kOverwrite;
  } else if (stream_.is_whole) {
    rule_.purges_absent_keys = merges && table_;
  }
  ChooseFold(before);
}

void TablePlan::ChooseFold(const TableMemory& before) {
  const ChangeOptions& changes = memory_.changes;
  const bool is_history = rule_.mode == Mode::kHistory;
  const ChangeOptions& asked = options_.table.changes;
  if (!is_history && !(asked.tracked.empty() && asked.untracked.empty()))
    Fail(ErrorKind::kUsage, "{}: --track and --untracked are for --mode history", name_.ToString());
  if (asked.tombstone_seconds && (is_history || !changes.deletes))
    Fail(ErrorKind::kUsage, "{}: --tombstone-lifetime is for an upsert with deletes", name_.ToString());
  memory_.hides_unseen_deletes = before.hides_unseen_deletes;
  if (rule_.mode != Mode::kOverwrite) memory_.supplied_columns = before.supplied_columns;
  if (rule_.key.empty()) {
    memory_.changes = before.changes;
    if (!stream_.appends_events || stream_.ordering.empty()) memory_.ordering = before.ordering;
    return;
  }
  if (!is_history && !changes.deletes && changes.unchanged_marker.empty() && !folds_marked_deletes_) return;

  FoldRule& fold = rule_.fold.emplace(ChooseMetaColumns(memory_, name_.ToString()), LandingNames(changes.tracked),
                                      LandingNames(changes.untracked));
  const MetaColumns used = rule_.mode == Mode::kOverwrite ? MetaColumns() : ChooseMetaColumns(before, name_.ToString());
  for (const auto& [name, role] : kMetaRoles) {
    if (!(used.*role).empty() && !EqualsIgnoringCase(used.*role, fold.meta.*role)) {
      Fail(ErrorKind::kRefused, "{} keeps {} in its column {}, which --meta-columns cannot change", name_.ToString(),
           name, used.*role);
    }
    if (!(fold.meta.*role).empty()) fold.meta.*role = TableSpelling(fold.meta.*role);
  }
  if (folds_marked_deletes_ && !StampColumn().empty()) fold.meta.deleted_at = StampColumn();
  if (is_history) std::ranges::move(LandingNames(stream_.untracked), std::back_inserter(fold.untracked));
  if (!fold.meta.position.empty()) rule_.order_by = {fold.meta.position};
  memory_.hides_unseen_deletes |=
      fold.is_soft() && std::ranges::any_of(fields_ | std::views::values, [&](const FieldPtr& field) {
        return !field->nullable() && !rule_.Identifies(field->name()) && !fold.meta.IsDerived(field->name());
      });
  const bool removes_rows = changes.deletes == Deletes::kHard || memory_.hides_unseen_deletes;
  fold.has_hidden = !rule_.order_by.empty() && (is_history || removes_rows);
  fold.tombstone_seconds = is_history ? 0 : changes.tombstone_seconds.value_or(0);
  // A column of the usual name may be there already, from a load that added it and was abandoned.
  const std::string& flag = fold.meta.flag();
  fold.fills_flag = table_ && !flag.empty() && rule_.mode != Mode::kOverwrite &&
                    ((used.flag().empty() && flag.starts_with('_')) || table_->schema->GetFieldIndex(flag) < 0);
}

std::string TablePlan::StampColumn() const {
  const bool has_own_way = !rule_.key.empty() && (rule_.mode == Mode::kHistory || memory_.changes.deletes);
  if (has_own_way || options_.singer.hard_delete) return "";
  const TypePtr type = SettledType(stream_.deleted_at);
  return type && arrow::is_temporal(type->id()) ? LandingName(stream_.deleted_at) : "";
}

void TablePlan::FoldMarkedDeletes() {
  if (stream_.deleted_at.empty() || rule_.key.empty() || rule_.mode == Mode::kHistory || memory_.changes.deletes)
    return;
  if (std::exchange(folds_marked_deletes_, true)) return;
  ChooseFold(remembered_.value_or(TableMemory()));
  Supply(MetaFields(supplied_, name_.ToString()));
  // A row that is removed must leave its key's next one nothing, not even in a column that the stream no longer has.
  if (options_.singer.hard_delete && table_ && table_->made_by_lakeload) Supply(table_->schema->fields());
}

VersionPurge TablePlan::PurgeBelow(const std::string& column, int64_t version) const {
  VersionPurge purge{.column = LandingName(column), .version = version, .deleted_at = StampColumn()};
  const bool has_own_way = rule_.fold && memory_.changes.deletes;
  if (has_own_way) {
    purge.deleted = rule_.fold->meta.deleted;
    purge.deleted_at = rule_.fold->meta.deleted_at;
  }
  const bool is_unmarkable = !has_own_way && !options_.singer.hard_delete && !purge.is_soft();
  if (is_unmarkable || SettledType(column)->id() != arrow::Type::INT64) {
    Fail(ErrorKind::kRefused,
         "{}: older versions cannot be purged, as its column {} is not a {}. Give the column that type, or load a new "
         "table",
         name_.ToString(), is_unmarkable ? stream_.deleted_at : column, is_unmarkable ? "timestamp" : "bigint");
  }
  return purge;
}

std::string TablePlan::Describe() const {
  std::string text = ModeName(rule_.mode);
  text += rule_.key.empty() ? ", no key" : ", key " + Join(rule_.key, "+");
  if (!rule_.order_by.empty())
    text += ", order by " + (memory_.ordering.empty() ? Join(rule_.order_by, "+") : memory_.ordering);
  if (rule_.fold && !rule_.fold->is_history() && memory_.changes.deletes)
    text += std::format(", {} deletes", kDeletesNames[std::to_underlying(*memory_.changes.deletes)]);
  return options_.run.full_refresh ? text + ", full refresh" : text;
}

void TablePlan::CheckStream(const StreamHeader& stream) const {
  if (rule_.key.empty() && options_.table.mode) return;
  if (!memory_.key_is_from_source || SameColumns(LandingNames(stream.key), LandingNames(stream_.key))) return;
  Fail(ErrorKind::kRefused, "stream {} changes its key from {} to {}. Choose one with --key", stream.name,
       OrNone(stream_.key), OrNone(stream.key));
}

}  // namespace lakeload
