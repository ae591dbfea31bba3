#include "model/table_plan.h"

#include <algorithm>

#include "base/error.h"
#include "base/log.h"
#include "model/bookkeeping.h"
#include "model/limits.h"

namespace lakeload {

TableName TableOfStream(const StreamHeader& stream, const TableOptions& options, const std::string& default_schema) {
  const std::string& own_schema = stream.table.schema == kDefaultSchema ? default_schema : stream.table.schema;
  const std::string asked_schema = options.schema == "*" ? stream.source_schema : options.schema;
  return TableName::Parse(options.table.empty() ? stream.table.name : options.table,
                          asked_schema.empty() ? own_schema : asked_schema);
}

std::optional<TableName> LandingTableOf(const TableName& table, const TableOptions& options) {
  if (options.landing_table.empty()) return std::nullopt;
  return TableName::Parse(Replaced(options.landing_table, '*', table.name), table.schema);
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
  if (columns.size() > kMaxColumns)
    Fail(ErrorKind::kBadInput, "{}: there are more than {} columns. Have the source send fewer", where,
         WithCommas(kMaxColumns));
  Layout layout;
  arrow::FieldVector fields;
  std::map<std::string, const std::string*> taken_by;
  Names drift;
  for (const SourceColumn& column : columns) {
    const FieldPtr field = Land(column, where, drift);
    if (const auto [first, is_first] = taken_by.emplace(field->name(), &column.name); !is_first) {
      const std::string advice = column.naming_advice ? column.naming_advice() : "";
      Fail(ErrorKind::kBadInput, "{}: columns \"{}\" and \"{}\" would both be named {}. {}", where, *first->second,
           column.name, field->name(),
           *first->second == column.name
               ? "Give each its own name in the input"
               : std::format("{} with --rename '{}=NEW_NAME'", advice.empty() ? "Keep them apart" : advice + ", or",
                             column.name));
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
  // These columns are stored, so one that even the table lacks now has another name, where its changes would go unseen.
  const auto check_remembered = [&](std::string_view flag, const std::string& name) {
    if (for_deletes || name.empty() || fields_.contains(Lower(name))) return;
    Fail(ErrorKind::kRefused,
         "{0}: {1} remembers {2} {3}, but neither it nor the input has that column. Give {2} again, with the name that "
         "the column has now",
         where, name_.ToString(), flag, name);
  };
  check_remembered("--deleted-when", DeletedWhenColumn());
  if (rule_.fold && options_.table.changes.tracked.empty()) {
    for (const std::string& name : rule_.fold->tracked) check_remembered("--track", name);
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
    const std::string& name = field->name();
    if (rule_.Identifies(name) && name != rule_.fold->meta.position && name != rule_.load_id_column)
      columns.push_back({name});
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
        (name == DeletedWhenColumn() || (!stream_.deleted_at.empty() && name == LandingName(stream_.deleted_at))) &&
        (role == &MetaColumns::deleted || role == &MetaColumns::deleted_at);
    if ((is_declared && !marks_deletes) || FindField(added, name)) {
      Fail(ErrorKind::kUsage,
           "{}: the column {} is in use, but {} needs it for bookkeeping. Keep them apart with --rename {}=NEW_NAME or "
           "--meta-columns {}=NEW_NAME",
           where, name, name_.ToString(), name, role_name);
    }
    if (role != &MetaColumns::position && std::ranges::contains(rule_.key, name)) {
      Fail(ErrorKind::kUsage,
           "{}: {} is a bookkeeping column, which cannot be part of the key. Give --key the columns that identify a "
           "row in the source",
           name_.ToString(), name);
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
         rule_.merges() ? ", and updated rows keep their values" : "");
  }
}

Names TablePlan::RequiredBeyond(const arrow::Schema& columns) const {
  Names required;
  for (const FieldPtr& field : fields_ | std::views::values) {
    if (!field->nullable() && columns.GetFieldIndex(field->name()) < 0) required.push_back(field->name());
  }
  return required;
}

void TablePlan::MarkLanded() {
  arrow::FieldVector fields = table_->schema->fields();
  std::ranges::copy(Added(), std::back_inserter(fields));
  table_->schema = arrow::schema(std::move(fields));
  remembered_ = memory_;
  if (rule_.fold) rule_.fold->fills_flag = false;
  if (!std::exchange(folds_marked_deletes_, false)) return;
  rule_.fold.reset();
  ChooseFold(*remembered_);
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
