#include "model/table_plan.h"

#include <algorithm>

#include "base/error.h"
#include "base/log.h"
#include "model/bookkeeping.h"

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

TableName TableOfStream(const StreamHeader& stream, const TableOptions& options, const std::string& default_schema) {
  const std::string& own_schema = stream.table.schema == kDefaultSchema ? default_schema : stream.table.schema;
  const std::string asked_schema = options.schema == "*" ? stream.source_schema : options.schema;
  return TableName::Parse(options.table.empty() ? stream.table.name : options.table,
                          asked_schema.empty() ? own_schema : asked_schema);
}

std::optional<TableName> LandingTableOf(const TableName& table, const TableOptions& options) {
  if (options.landing_table.empty()) return std::nullopt;
  return TableName::Parse(Join(Split(options.landing_table, '*'), table.name), table.schema);
}

TablePlan::TablePlan(TableName name, const Options& options, const StreamHeader& stream,
                     std::optional<TableState> table, std::optional<TableMemory> remembered)
    : name_(std::move(name)),
      options_(options),
      stream_(stream),
      policy_(options.table.schema_policy.value_or(stream.schema_policy)),
      remembered_(std::move(remembered)) {
  SetTable(std::move(table));
  ChooseRule();
}

void TablePlan::SetTable(std::optional<TableState> table) {
  table_ = std::move(table);
  if (!table_) return;
  for (const FieldPtr& field : table_->schema->fields()) fields_[Lower(field->name())] = field;
}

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
  const TableMemory before = remembered_.value_or(TableMemory());
  const bool had_key = !before.key.empty();
  memory_.changes = ChooseChangeOptions(asked, before.changes, stream_, name_.ToString());
  ChooseKeyAndOrder(before);
  const bool same_rule = KeepsRule(before) && had_key;
  if (table_ && !table_->made_by_lakeload && !remembered_ && !asked.mode && memory_.key.empty() &&
      !asked.mode_follows_key) {
    Fail(ErrorKind::kUsage, "{} exists and lakeload has never loaded it. Say how to load it, with --mode or --key",
         name_.ToString());
  }

  const Mode natural = memory_.key.empty() ? Mode::kAppend : Mode::kUpsert;
  const bool key_is_new = !had_key && !memory_.key.empty() && before.mode == Mode::kAppend;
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
  if (const std::optional<TableName> landing = LandingTableOf(name_, asked)) rule_.landing_table = landing->ToString();
  if (options_.run.full_refresh) {
    rule_.purges_absent_keys = mode == Mode::kHistory || (mode == Mode::kUpsert && same_rule);
    if (!rule_.purges_absent_keys) rule_.mode = Mode::kOverwrite;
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
    memory_.ordering = before.ordering;
    return;
  }
  if (!is_history && !changes.deletes && changes.unchanged_marker.empty()) return;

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
  fold.fills_flag = table_ && !flag.empty() && used.flag().empty() && rule_.mode != Mode::kOverwrite &&
                    (flag.starts_with('_') || table_->schema->GetFieldIndex(flag) < 0);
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

const std::pair<std::string, std::string>* TablePlan::RenameOf(const std::string& column) const {
  const auto& renames = options_.table.renames;
  // An exact spelling is the only way to tell apart two columns that conform alike.
  for (const auto& rename : renames) {
    if (rename.first == column) return &rename;
  }
  return nullptr;
}

const std::pair<std::string, TypePtr>* TablePlan::DeclarationOf(const std::string& column) const {
  for (const auto& declaration : options_.table.types) {
    if (LandingName(declaration.first) == LandingName(column)) return &declaration;
  }
  return nullptr;
}

std::string TablePlan::LandingName(const std::string& column) const {
  const auto* rename = RenameOf(column);
  std::string name = rename != nullptr ? rename->second : column;
  const auto is_role = [&](const auto& role) { return Conform(name) == role.first; };
  if (const auto mapped = memory_.changes.meta_columns.find(Conform(name));
      mapped != memory_.changes.meta_columns.end() && std::ranges::none_of(kMetaRoles, is_role)) {
    name = mapped->second;
  }
  return TableSpelling(name);
}

std::string TablePlan::TableSpelling(const std::string& name) const {
  for (const std::string& spelling : {Lower(name), Conform(name)}) {
    if (const auto known = fields_.find(spelling); known != fields_.end()) return known->second->name();
  }
  return Conform(name);
}

Names TablePlan::LandingNames(const Names& columns) const {
  Names names;
  for (const std::string& column : columns) {
    if (std::string name = LandingName(column); !std::ranges::contains(names, name)) names.push_back(std::move(name));
  }
  return names;
}

std::string TablePlan::OpColumn() const {
  return memory_.changes.op_column.empty() || stream_.has_events || !rule_.fold
             ? ""
             : LandingName(memory_.changes.op_column);
}

std::string TablePlan::DeletedWhenColumn() const {
  return memory_.changes.deleted_when.empty() || !rule_.fold
             ? ""
             : LandingName(ParseDeletedWhen(memory_.changes.deleted_when).first);
}

TypePtr TablePlan::SettledType(const std::string& column) const {
  if (LandingName(column) == OpColumn()) return arrow::utf8();
  if (const auto known = fields_.find(Lower(LandingName(column))); known != fields_.end()) return known->second->type();
  const auto* declaration = DeclarationOf(column);
  return declaration != nullptr ? declaration->second : nullptr;
}

arrow::FieldVector TablePlan::Added() const {
  arrow::FieldVector added;
  for (const FieldPtr& field : supplied_) {
    if (!table_ || table_->schema->GetFieldIndex(field->name()) < 0) added.push_back(field);
  }
  return added;
}

// Adds to `drift` what a frozen schema would not allow.
FieldPtr TablePlan::Land(const SourceColumn& column, const std::string& where, Names& drift) {
  const std::string name = LandingName(column.name);
  const auto* declaration = DeclarationOf(column.name);
  if (declaration != nullptr) matched_options_.insert(declaration->first);
  if (RenameOf(column.name) != nullptr) matched_options_.insert(column.name);

  if (name == OpColumn()) return arrow::field(name, arrow::utf8());
  const TypePtr settled = SettledType(column.name);
  FieldPtr& field = fields_[Lower(name)];
  if (!field) {
    field = arrow::field(name, settled ? settled : column.type ? column.type : arrow::utf8());
    // Events reveal their columns bit by bit, and MetaFields has more to say of a missing order column.
    if (column.was_expected || (stream_.has_events && !table_) ||
        (rule_.fold && std::ranges::contains(rule_.order_by, name))) {
      exempt_.insert(name);
    } else if (table_ || !supplied_.empty()) {
      drift.push_back(std::format("{} ({}) is new", name, TypeName(*field->type())));
    }
  }

  const bool is_declared = declaration != nullptr && declaration->second->Equals(*field->type());
  if (declaration != nullptr && !is_declared) {
    Warn("{}: column {} stays {}; --types cannot change a column that exists", name_.ToString(), name,
         TypeName(*field->type()));
  }
  const TypeFit fit = column.type ? FitOf(*column.type, *field->type()) : TypeFit::kAlike;
  if (fit == TypeFit::kAlike || (fit == TypeFit::kConvertible && is_declared)) return field;
  const std::string difference =
      std::format("{} is {} in the input but {} in the table", name, TypeName(*column.type), TypeName(*field->type()));
  if (fit == TypeFit::kImpossible) {
    Fail(ErrorKind::kRefused, "{}: {}: column {}. Load it into a new column with --rename {}=NEW_NAME", where,
         name_.ToString(), difference, column.name);
  }
  if (policy_ == SchemaPolicy::kEvolve) {
    Warn("{}: column {}; each value must convert exactly", name_.ToString(), difference);
  }
  drift.push_back(difference);
  return field;
}

Layout TablePlan::Declare(const std::vector<SourceColumn>& columns, const std::string& where, bool for_deletes) {
  if (columns.empty()) Fail(ErrorKind::kBadInput, "{}: there are no columns, and a table needs at least one", where);
  Layout layout;
  arrow::FieldVector fields;
  std::map<std::string, const std::string*> taken_by;
  Names drift;
  for (const SourceColumn& column : columns) {
    const FieldPtr field = Land(column, where, drift);
    if (const auto [first, is_first] = taken_by.emplace(field->name(), &column.name); !is_first) {
      Fail(ErrorKind::kBadInput, "{}: columns \"{}\" and \"{}\" would both be named {}. {}", where, *first->second,
           column.name, field->name(),
           *first->second == column.name ? "Give each its own name in the input"
                                         : std::format("Keep them apart with --rename '{}=NEW_NAME'", column.name));
    }
    const auto* declaration = DeclarationOf(column.name);
    fields.push_back(field);
    layout.roles.push_back({.is_key = std::ranges::contains(rule_.key, field->name()),
                            .type_is_declared = declaration != nullptr && declaration->second->Equals(*field->type())});
  }
  if (policy_ == SchemaPolicy::kFreeze && !drift.empty()) {
    Fail(ErrorKind::kRefused,
         "{}: the columns differ from those of {}: {}. Allow that with --schema-policy evolve, or map a renamed column "
         "with --rename",
         where, name_.ToString(), Join(drift, "; "));
  }
  layout.schema = arrow::schema(fields);
  for (const auto& [flag, asked, name] :
       {std::tuple("--op-column", &options_.table.changes.op_column, OpColumn()),
        std::tuple("--deleted-when", &options_.table.changes.deleted_when, DeletedWhenColumn())}) {
    if (asked->empty() || for_deletes || taken_by.contains(name)) continue;
    Fail(ErrorKind::kBadInput, "{}: the column {} of {} is missing. The input has: {}", where, name, flag,
         Join(layout.schema->field_names()));
  }
  std::erase_if(fields, [op = OpColumn()](const FieldPtr& field) { return field->name() == op; });
  if (!rule_.load_id_column.empty()) fields.push_back(LoadIdField(fields, where));
  if (rule_.fold) std::ranges::copy(MetaFields(fields, where), std::back_inserter(fields));
  CheckCoverage(fields, where, for_deletes);
  Supply(std::move(fields));
  return layout;
}

void TablePlan::DeclareIdentity() {
  if (!supplied_.empty() || !table_ || !rule_.fold) return;
  std::vector<SourceColumn> columns;
  for (const FieldPtr& field : table_->schema->fields()) {
    if (rule_.Identifies(field->name()) && field->name() != rule_.fold->meta.position)
      columns.push_back({field->name()});
  }
  Declare(columns, name_.ToString(), /*for_deletes=*/true);
}

// A fold takes in the columns of earlier loads too: a new version carries them over, and a delete clears them.
void TablePlan::Supply(arrow::FieldVector fields) {
  for (const std::string& name : memory_.supplied_columns) {
    if (const auto known = fields_.find(Lower(name)); rule_.fold && known != fields_.end())
      fields.push_back(known->second);
  }
  std::set<std::string> names;
  for (const FieldPtr& field : supplied_) names.insert(field->name());
  std::ranges::copy_if(fields, std::back_inserter(supplied_),
                       [&](const FieldPtr& field) { return names.insert(field->name()).second; });
  if (rule_.fold) memory_.supplied_columns = {names.begin(), names.end()};
}

// Those that are not among the `declared` columns.
arrow::FieldVector TablePlan::MetaFields(const arrow::FieldVector& declared, const std::string& where) {
  for (const FieldPtr& field : declared) {
    if (!field->name().starts_with(kReservedPrefix)) continue;
    Fail(ErrorKind::kUsage,
         "{0}: lakeload needs names such as {1} for itself. Choose another with --rename {1}=NEW_NAME", where,
         field->name());
  }
  const FieldPtr first_order = memory_.order_by.empty() ? nullptr : FindField(declared, memory_.order_by[0]);
  if (!memory_.order_by.empty() && !first_order) return {};
  const TypePtr order_type = first_order ? first_order->type() : nullptr;
  arrow::FieldVector added;
  for (const auto& [role_name, role] : kMetaRoles) {
    const std::string& name = rule_.fold->meta.*role;
    if (name.empty()) continue;
    const bool is_declared = FindField(declared, name) != nullptr;
    const bool marks_deletes =
        name == DeletedWhenColumn() && (role == &MetaColumns::deleted || role == &MetaColumns::deleted_at);
    if ((is_declared && !marks_deletes) || FindField(added, name)) {
      Fail(ErrorKind::kUsage,
           "{}: the column {} is in use, but {} needs it for bookkeeping. Keep them apart with --rename {}=NEW_NAME or "
           "--meta-columns {}=NEW_NAME",
           where, name, name_.ToString(), name, role_name);
    }
    FieldPtr& field = fields_[Lower(name)];
    if (!field) field = arrow::field(name, MetaType(role, order_type));
    CheckMetaField(*field, role, order_type, name_.ToString());
    exempt_.insert(name);
    if (!is_declared) added.push_back(field);
  }
  if (!table_ || table_->made_by_lakeload || policy_ == SchemaPolicy::kEvolve) return added;
  Names lacking;
  for (const FieldPtr& field : fields_ | std::views::values) {
    const bool keeps_books =
        std::ranges::contains(added, field) || std::ranges::contains(rule_.order_by, field->name());
    if (keeps_books && table_->schema->GetFieldIndex(field->name()) < 0)
      lacking.push_back(std::format("{} {}", field->name(), Upper(TypeName(*field->type()))));
  }
  if (lacking.empty()) return added;
  Fail(ErrorKind::kRefused,
       "{0} lacks the bookkeeping that late changes need: {1}. Map columns that it has with --meta-columns, or add "
       "these with --schema-policy evolve or: ALTER TABLE {0} ADD COLUMNS ({1})",
       name_.ToString(), Join(lacking));
}

FieldPtr TablePlan::LoadIdField(const arrow::FieldVector& declared, const std::string& where) {
  const std::string& name = rule_.load_id_column;
  if (FindField(declared, name)) {
    Fail(ErrorKind::kUsage,
         "{}: the input has a column {}, where {} stores the load id. Keep them apart with --rename {}=NEW_NAME", where,
         name, name_.ToString(), name);
  }
  FieldPtr& field = fields_[Lower(name)];
  if (!field) field = arrow::field(name, arrow::utf8());
  return field;
}

void TablePlan::CheckCoverage(const arrow::FieldVector& fields, const std::string& where, bool for_deletes) const {
  const arrow::Schema schema(fields);
  for (const auto& [role, names] : {std::pair("key", &rule_.key), std::pair("order", &rule_.order_by)}) {
    for (const std::string& name : *names) {
      const FieldPtr field = schema.GetFieldByName(name);
      if (!field) {
        Fail(ErrorKind::kBadInput, "{}: the {} column {} of {} is missing. The input has: {}", where, role, name,
             name_.ToString(), Join(schema.field_names()));
      }
      if (arrow::is_nested(field->type()->id())) {
        Fail(ErrorKind::kUsage, "{}: column {} is {}, which cannot be part of the {}. Choose plain columns", where,
             name, TypeName(*field->type()), role);
      }
    }
  }
  // Deletes need no more than a key, so a fold looks at each row.
  if (const Names required = rule_.fold ? Names() : RequiredBeyond(schema); !required.empty()) {
    Fail(ErrorKind::kBadInput, "{}: column {} is NOT NULL in {}, but the input lacks it. Supply it, or use --rename",
         where, required[0], name_.ToString());
  }
  Names absent;
  for (const auto& [lower, field] : fields_) {
    if (schema.GetFieldIndex(field->name()) < 0) absent.push_back(field->name());
  }
  if (!absent.empty() && !for_deletes) {
    Warn("{}: the input lacks {}; new rows get NULL there{}", name_.ToString(), Join(absent),
         rule_.mode == Mode::kUpsert || rule_.mode == Mode::kHistory ? ", and updated rows keep their values" : "");
  }
}

Names TablePlan::RequiredBeyond(const arrow::Schema& columns) const {
  Names required;
  for (const FieldPtr& field : fields_ | std::views::values) {
    if (!field->nullable() && columns.GetFieldIndex(field->name()) < 0) required.push_back(field->name());
  }
  return required;
}

void TablePlan::CheckStream(const StreamHeader& stream) const {
  if (rule_.key.empty() && options_.table.mode) return;
  if (!memory_.key_is_from_source || SameColumns(LandingNames(stream.key), LandingNames(stream_.key))) return;
  Fail(ErrorKind::kRefused, "stream {} changes its key from {} to {}. Choose one with --key", stream.name,
       OrNone(stream_.key), OrNone(stream.key));
}

void TablePlan::MarkLanded() {
  arrow::FieldVector fields = table_->schema->fields();
  std::ranges::copy(Added(), std::back_inserter(fields));
  table_->schema = arrow::schema(std::move(fields));
  remembered_ = memory_;
  if (rule_.fold) rule_.fold->fills_flag = false;
}

bool TablePlan::Rebase(std::optional<TableState> table, const std::optional<TableMemory>& remembered) {
  if (table_ && (!table || table->id != table_->id)) return false;
  if (!table) return true;
  const arrow::FieldVector& now = table->schema->fields();
  for (const FieldPtr& field : supplied_) {
    const FieldPtr stored = table->schema->GetFieldByName(field->name());
    if (stored ? !stored->Equals(*field) : FindField(now, field->name()) != nullptr) return false;
    if (!stored && policy_ == SchemaPolicy::kFreeze && field->name() != rule_.load_id_column &&
        !exempt_.contains(field->name()))
      return false;
  }
  SetTable(std::move(table));
  if (remembered == remembered_) return true;
  const TableMemory planned = memory_;
  const Mode planned_mode = rule_.mode;
  remembered_ = remembered;
  ChooseRule();
  Supply({});
  return rule_.mode == planned_mode && memory_.key == planned.key && memory_.order_by == planned.order_by &&
         memory_.load_id_column == planned.load_id_column && memory_.changes == planned.changes &&
         memory_.epoch == planned.epoch;
}

}  // namespace lakeload
