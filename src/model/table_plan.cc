#include "model/table_plan.h"

#include <algorithm>

#include "base/error.h"
#include "base/log.h"

namespace lakeload {
namespace {

std::string OrNone(const Names& names) { return names.empty() ? "none" : Join(names); }

bool SameColumns(const Names& a, const Names& b) { return std::ranges::is_permutation(a, b); }

void CheckLengths(const ChangeBatch& changes, int column, size_t most) {
  const arrow::StringArray texts(changes.rows->column_data(column));
  for (int64_t row = 0; row < texts.length(); ++row) {
    if (texts.IsValid(row) && CountCodePoints(texts.GetView(row)) > most) {
      Fail(ErrorKind::kBadInput,
           "{}, column {}: \"{}\" is longer than the column's {} characters. Correct the value, or widen the column",
           changes.origin(row), changes.rows->column_name(column), Excerpt(texts.GetView(row)), most);
    }
  }
}

int64_t FirstNull(const arrow::Array& array) {
  int64_t row = 0;
  while (array.IsValid(row)) ++row;
  return row;
}

}  // namespace

TableName TableOfStream(const StreamHeader& stream, const TableOptions& options, const std::string& default_schema) {
  const std::string& own_schema = stream.table.schema == kDefaultSchema ? default_schema : stream.table.schema;
  return TableName::Parse(options.table.empty() ? stream.table.name : options.table,
                          options.schema.empty() ? own_schema : options.schema);
}

std::optional<TableName> LandingTableOf(const TableName& table, const TableOptions& options) {
  if (options.landing_table.empty()) return std::nullopt;
  return TableName::Parse(Join(Split(options.landing_table, '*'), table.name), table.schema);
}

TablePlan::TablePlan(TableName name, const Options& options, const StreamHeader& stream,
                     std::optional<TableState> table, std::optional<TableMemory> remembered)
    : name_(std::move(name)),
      options_(options),
      source_key_(stream.key),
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

void TablePlan::ChooseRule() {
  const TableOptions& asked = options_.table;
  const TableMemory before = remembered_.value_or(TableMemory());
  const bool had_key = !before.key.empty();

  memory_.key_is_from_source = !asked.key && (!had_key || before.key_is_from_source);
  memory_.key = LandingNames(asked.key.value_or(source_key_));
  if (!asked.key && had_key && (source_key_.empty() || !before.key_is_from_source)) memory_.key = before.key;
  memory_.order_by = asked.order_by ? LandingNames(*asked.order_by) : before.order_by;

  const bool same_rule = SameColumns(memory_.key, before.key) && memory_.order_by == before.order_by;
  if (had_key && !same_rule && !options_.run.full_refresh) {
    Fail(ErrorKind::kRefused,
         "{} has been loaded with key {} and order {}, but this run has key {} and order {}. Keep the table's, or add "
         "--full-refresh to rebuild the table from this input",
         name_.ToString(), OrNone(before.key), OrNone(before.order_by), OrNone(memory_.key), OrNone(memory_.order_by));
  }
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

  if (memory_.key.empty() && (mode == Mode::kUpsert || !memory_.order_by.empty())) {
    Fail(ErrorKind::kUsage, "{}: {} needs a key. Name its columns with --key", name_.ToString(),
         mode == Mode::kUpsert ? "upsert" : "--order-by");
  }
  rule_ = mode == Mode::kAppend ? WriteRule() : WriteRule{mode, memory_.key, memory_.order_by};
  memory_.load_id_column = asked.load_id_column.empty() ? before.load_id_column : LandingName(asked.load_id_column);
  rule_.load_id_column = memory_.load_id_column;
  if (const std::optional<TableName> landing = LandingTableOf(name_, asked)) rule_.landing_table = landing->ToString();
  if (options_.run.full_refresh) {
    rule_.purges_absent_keys = mode == Mode::kUpsert && same_rule;
    if (!rule_.purges_absent_keys) rule_.mode = Mode::kOverwrite;
  }
}

std::string TablePlan::Describe() const {
  std::string text = ModeName(rule_.mode);
  text += rule_.key.empty() ? ", no key" : ", key " + Join(rule_.key, "+");
  if (!rule_.order_by.empty()) text += ", order by " + Join(rule_.order_by, "+");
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
  const std::string& name = rename != nullptr ? rename->second : column;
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

TypePtr TablePlan::SettledType(const std::string& column) const {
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

  const TypePtr settled = SettledType(column.name);
  FieldPtr& field = fields_[Lower(name)];
  if (!field) {
    field = arrow::field(name, settled ? settled : column.type ? column.type : arrow::utf8());
    if (table_ || !supplied_.empty()) drift.push_back(std::format("{} ({}) is new", name, TypeName(*field->type())));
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

Layout TablePlan::Declare(const std::vector<SourceColumn>& columns, const std::string& where) {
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
  if (!rule_.load_id_column.empty()) {
    fields.push_back(LoadIdField(fields, where));
    taken_by.emplace(fields.back()->name(), nullptr);
  }
  CheckCoverage(fields, where);
  for (const FieldPtr& known : supplied_) taken_by.erase(known->name());
  std::ranges::copy_if(fields, std::back_inserter(supplied_),
                       [&](const FieldPtr& field) { return taken_by.contains(field->name()); });
  return layout;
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

void TablePlan::CheckCoverage(const arrow::FieldVector& fields, const std::string& where) const {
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
  Names absent;
  for (const auto& [lower, field] : fields_) {
    if (schema.GetFieldIndex(field->name()) >= 0) continue;
    if (!field->nullable()) {
      Fail(ErrorKind::kBadInput, "{}: column {} is NOT NULL in {}, but the input lacks it. Supply it, or use --rename",
           where, field->name(), name_.ToString());
    }
    absent.push_back(field->name());
  }
  if (!absent.empty()) {
    Warn("{}: the input lacks {}; new rows get NULL there{}", name_.ToString(), Join(absent),
         rule_.mode == Mode::kUpsert ? ", and updated rows keep their values" : "");
  }
}

void TablePlan::CheckStream(const StreamHeader& stream) const {
  if (rule_.key.empty() && options_.table.mode) return;
  if (!memory_.key_is_from_source || SameColumns(LandingNames(stream.key), LandingNames(source_key_))) return;
  Fail(ErrorKind::kRefused, "stream {} changes its key from {} to {}. Choose one with --key", stream.name,
       OrNone(source_key_), OrNone(stream.key));
}

void TablePlan::CheckChanges(const ChangeBatch& changes) const {
  if (changes.deletes || changes.positions || changes.unchanged) {
    Fail(ErrorKind::kRefused, "{}: {} takes whole rows only, not deletes, log positions or unchanged values",
         name_.ToString(), ModeName(rule_.mode));
  }
  for (int index = 0; index < changes.rows->num_columns(); ++index) {
    const ArrayPtr column = changes.rows->column(index);
    const arrow::Field& field = *changes.rows->schema()->field(index);
    if (const std::optional<size_t> most = MaxLengthOf(field)) CheckLengths(changes, index, *most);
    if (column->null_count() == 0) continue;
    const bool orders = std::ranges::contains(rule_.order_by, field.name());
    if (orders || !field.nullable()) {
      Fail(ErrorKind::kBadInput, "{}, column {}: there is no value, but {}. Correct the row and run again",
           changes.origin(FirstNull(*column)), field.name(),
           orders ? "it decides which change is the newest" : "the column is NOT NULL in " + name_.ToString());
    }
    if (std::ranges::contains(rule_.key, field.name())) {
      Warn("{}: the key column {} holds NULLs, which count as equal to each other", name_.ToString(), field.name());
    }
  }
}

void TablePlan::MarkLanded() {
  arrow::FieldVector fields = table_->schema->fields();
  std::ranges::copy(Added(), std::back_inserter(fields));
  table_->schema = arrow::schema(std::move(fields));
  remembered_ = memory_;
}

bool TablePlan::Rebase(std::optional<TableState> table, const std::optional<TableMemory>& remembered) {
  if (table_ && (!table || table->id != table_->id)) return false;
  if (!table) return true;
  const arrow::FieldVector& now = table->schema->fields();
  for (const FieldPtr& field : supplied_) {
    const FieldPtr stored = table->schema->GetFieldByName(field->name());
    if (stored ? !stored->Equals(*field) : FindField(now, field->name()) != nullptr) return false;
    if (!stored && policy_ == SchemaPolicy::kFreeze && field->name() != rule_.load_id_column) return false;
  }
  SetTable(std::move(table));
  if (remembered == remembered_) return true;
  const TableMemory planned = memory_;
  const Mode planned_mode = rule_.mode;
  remembered_ = remembered;
  ChooseRule();
  return rule_.mode == planned_mode && memory_.key == planned.key && memory_.order_by == planned.order_by &&
         memory_.load_id_column == planned.load_id_column;
}

}  // namespace lakeload
