#include "transform/column_plan.h"

#include <algorithm>
#include <map>
#include <ranges>

#include "base/error.h"
#include "base/log.h"
#include "json/parser.h"
#include "json/property_type.h"
#include "transform/json_text_type.h"
#include "transform/mapped_schema.h"

namespace lakeload {
namespace {

// Null for a type that is no opinion.
TypePtr PlainType(const TypePtr& type) {
  if (JsonTextType::Of(type) != nullptr) return arrow::utf8();
  return type && type->id() == arrow::Type::NA ? nullptr : type;
}

class ColumnPlanner {
 public:
  ColumnPlanner(const MappedTable& table, bool for_deletes, ColumnPlan& plan)
      : table_(table), rule_(*table.target.rule), for_deletes_(for_deletes), plan_(plan) {}

  void Run() {
    // As with a Singer stream, a property that is replaced keeps its place, unless only those listed are kept.
    for (size_t source = 0; source < plan_.sources.size(); ++source) {
      const std::string& name = plan_.sources[source].name;
      const PropertyRule* rule = rule_.Find(name);
      if (rule == nullptr && table_.PropertyOf(name) == name) AddSource(name, source);
      if (rule != nullptr && rule->expression && rule_.keeps_others) AddRule(*rule);
    }
    for (const PropertyRule& rule : rule_.properties) {
      if (rule.expression && !std::ranges::contains(properties_, rule.property)) AddRule(rule);
    }
    if (rule_.filter) plan_.filter = {.rule = &*rule_.filter, .inputs = InputsOf(*rule_.filter)};
    const auto is_read = [this](const std::string& name) { return rule_.filter && rule_.filter->MayRead(name); };
    plan_.filter_may_lack_inputs = for_deletes_ || std::ranges::any_of(plan_.valueless, is_read);
    if (for_deletes_) return;
    table_.target.KeyAmong(properties_, table_.source_key);
    for (const PropertyRule& rule : rule_.properties) CheckSpelling(rule);
  }

 private:
  std::optional<size_t> SourceNamed(std::string_view name) const {
    const auto found = std::ranges::find(plan_.sources, name, &SourceColumn::name);
    return found == plan_.sources.end() ? std::nullopt : std::optional<size_t>(found - plan_.sources.begin());
  }

  std::vector<size_t> InputsOf(const PropertyRule& rule) const {
    std::vector<size_t> inputs;
    for (size_t source = 0; source < plan_.sources.size(); ++source) {
      if (rule.MayRead(plan_.sources[source].name)) inputs.push_back(source);
    }
    return inputs;
  }

  void AddSource(const std::string& property, size_t source) {
    const SourceColumn& column = plan_.sources[source];
    properties_.push_back(property);
    path_ = {property};
    was_expected_ = column.was_expected;
    if (JsonTextType::Of(column.type) != nullptr && MembersToExpand(column.type) != nullptr) {
      AddDerivation({.inputs = {source}}, column.type, /*is_guess=*/true);
    } else {
      AddCopy({.source = source}, column.type);
    }
  }

  void AddRule(const PropertyRule& rule) {
    for (size_t source = 0; source < plan_.sources.size(); ++source) {
      if (rule.IsCopyOf(plan_.sources[source].name)) return AddSource(rule.property, source);
    }
    properties_.push_back(rule.property);
    if (std::ranges::any_of(plan_.valueless, [&](const std::string& name) { return rule.IsCopyOf(name); })) return;
    // A delete's columns may be too few to tell the type of a result.
    if (for_deletes_ && !Identifies(rule.property)) return;
    path_ = {rule.property};
    was_expected_ = std::ranges::any_of(plan_.sources, &SourceColumn::was_expected);
    const std::optional<std::string_view> stated = SchemaStatedBy(rule.text);
    TypePtr type = stated                  ? TypeOfProperty(JsonDocument(*stated).root()).type
                   : IsHashCall(rule.text) ? arrow::utf8()
                                           : nullptr;
    const bool is_guess = !type;
    if (const std::optional<size_t> own = SourceNamed(rule.property); own && is_guess && rule.text != "record") {
      type = plan_.sources[*own].type;
      // Expressions have bytes as hexadecimal text.
      if (PlainType(type) && TypeName(*PlainType(type)).contains("binary")) type = nullptr;
    }
    AddDerivation({.rule = &rule, .inputs = InputsOf(rule)}, type, is_guess);
  }

  bool Identifies(const std::string& property) const {
    const TableMemory& settings = table_.sink.settings();
    const auto is_it = [&](const std::string& name) {
      return table_.LandsAs(table_.flattening.NameOf(property), name);
    };
    return std::ranges::any_of(settings.key, is_it) || std::ranges::any_of(settings.order_by, is_it);
  }

  // Null unless a value of this type, at `path_`, is replaced by its members.
  const arrow::FieldVector* MembersToExpand(const TypePtr& type) const {
    if (!type || !table_.flattening.Expands(path_.size())) return nullptr;
    const JsonTextType* json = JsonTextType::Of(type);
    const arrow::FieldVector& members = json != nullptr ? json->members() : type->fields();
    return (json != nullptr || type->id() == arrow::Type::STRUCT) && !members.empty() ? &members : nullptr;
  }

  size_t AddOutput(const TypePtr& type, bool is_guess) {
    std::string name(path_.front());
    if (table_.flattening.is_on()) table_.flattening.WriteName(path_, name);
    const std::string path = Join(Names(path_.begin(), path_.end()), ".");
    if (const auto [other, is_new] = paths_.emplace(name, path); !is_new && other->second != path)
      RefuseFlatTwins(table_.target.name, other->second, path, name);
    const bool defers_to_table = (is_guess || JsonTextType::Of(type) != nullptr) && table_.sink.SettledType(name);
    plan_.outputs.push_back({name, defers_to_table ? nullptr : PlainType(type), was_expected_});
    return plan_.outputs.size() - 1;
  }

  void AddCopy(ColumnPlan::Copy copy, const TypePtr& type) {
    const arrow::FieldVector* members = MembersToExpand(type);
    if (members == nullptr) {
      // A source that leaves the type to the table has heard only of its first output's.
      const TypePtr settled = !type && !IsPrimary(copy.source) ? SettledTypeOf(copy.source) : nullptr;
      copy.output = AddOutput(type ? type : settled, /*is_guess=*/settled != nullptr);
      plan_.copies.push_back(std::move(copy));
      return;
    }
    for (copy.path.push_back(0); const FieldPtr& member : *members) {
      path_.push_back(member->name());
      AddCopy(copy, member->type());
      path_.pop_back();
      ++copy.path.back();
    }
  }

  bool IsPrimary(size_t source) const { return table_.PropertyOf(plan_.sources[source].name) == path_.front(); }

  TypePtr SettledTypeOf(size_t source) const {
    return table_.sink.SettledType(table_.flattening.NameOf(*table_.PropertyOf(plan_.sources[source].name)));
  }

  void AddDerivation(ColumnPlan::Derivation derivation, const TypePtr& type, bool is_guess) {
    const size_t first = plan_.outputs.size();
    derivation.branch = BranchFor(type, is_guess);
    derivation.outputs = std::views::iota(first, plan_.outputs.size()) | std::ranges::to<std::vector>();
    plan_.derivations.push_back(std::move(derivation));
  }

  ColumnPlan::Branch BranchFor(const TypePtr& type, bool is_guess) {
    ColumnPlan::Branch branch;
    const arrow::FieldVector* members = MembersToExpand(type);
    const JsonTextType* json = JsonTextType::Of(type);
    if (members == nullptr || (json != nullptr && json->has_non_objects())) branch.output = AddOutput(type, is_guess);
    if (members == nullptr) return branch;
    for (const FieldPtr& member : *members) {
      if (branch.member_names.Add(member->name()) < branch.members.size()) continue;
      path_.push_back(member->name());
      branch.members.push_back(BranchFor(member->type(), is_guess));
      path_.pop_back();
    }
    return branch;
  }

  // A rule that misses its column by a capital, or that names a flat column, would leave it unmasked.
  void CheckSpelling(const PropertyRule& rule) const {
    if (SourceNamed(rule.property) || std::ranges::contains(plan_.valueless, rule.property)) return;
    for (const auto& [name, path] : paths_) {
      if (path == rule.property || (Conform(name) != Conform(rule.property))) continue;
      Fail(ErrorKind::kUsage,
           "stream {}: its map names {}, which is not a column of the input, and so would leave {} as it is. {}",
           table_.target.source, rule.property, path, kSpellingAdvice);
    }
    if (rule.expression) return;
    for (const auto& [name, path] : paths_) {
      if (path != rule.property) continue;
      Fail(ErrorKind::kUsage, "stream {}: its map cannot remove the member {}. Give its object a new value without it",
           table_.target.source, path);
    }
    Warn("stream {}: its map removes {}, which the input does not have", table_.target.source, rule.property);
  }

  const MappedTable& table_;
  const StreamRule& rule_;
  const bool for_deletes_;
  ColumnPlan& plan_;
  Names properties_;                          // After the map, and before flattening.
  std::map<std::string, std::string> paths_;  // By output, as "a.b".
  std::vector<std::string_view> path_;        // Of the output in hand.
  bool was_expected_ = false;                 // Likewise.
};

}  // namespace

ColumnPlan::ColumnPlan(const MappedTable& table, const std::vector<SourceColumn>& columns, bool for_deletes) {
  for (const SourceColumn& column : columns) {
    if (column.type && column.type->id() == arrow::Type::NA) {
      valueless.push_back(column.name);
    } else {
      sources.push_back(column);
    }
  }
  ColumnPlanner(table, for_deletes, *this).Run();
}

bool ColumnPlan::changes_nothing() const {
  const auto stays = [this](const Copy& copy) {
    return copy.path.empty() && copy.source == copy.output && outputs[copy.output].name == sources[copy.source].name;
  };
  return !filter && derivations.empty() && outputs.size() == sources.size() && std::ranges::all_of(copies, stays);
}

Layout ColumnPlan::SourceLayout(const Layout& landing) const {
  Layout layout{.roles = std::vector<Layout::Role>(sources.size())};
  arrow::FieldVector fields;
  for (const SourceColumn& column : sources) {
    const TypePtr type = PlainType(column.type);
    fields.push_back(arrow::field(column.name, type ? type : arrow::utf8()));
  }
  // A column that lands whole is converted once, by the source. One that has its own type and lands twice keeps it.
  for (const Copy& copy : copies | std::views::reverse) {
    const bool lands_twice = std::ranges::count(copies, copy.source, &Copy::source) > 1;
    if (!copy.path.empty() || (lands_twice && sources[copy.source].type)) continue;
    fields[copy.source] = fields[copy.source]->WithType(landing.schema->fields()[copy.output]->type());
    layout.roles[copy.source] = landing.roles[copy.output];
  }
  // For the source, the key is whatever the table's key is made from.
  const auto is_key = [&](size_t output) { return landing.roles[output].is_key; };
  for (const Copy& copy : copies) layout.roles[copy.source].is_key |= is_key(copy.output);
  for (const Derivation& derivation : derivations) {
    for (const size_t input : derivation.inputs)
      layout.roles[input].is_key |= std::ranges::any_of(derivation.outputs, is_key);
  }
  layout.schema = arrow::schema(std::move(fields));
  return layout;
}

}  // namespace lakeload
