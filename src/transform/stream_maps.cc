#include "transform/stream_maps.h"

#include <algorithm>
#include <map>
#include <optional>
#include <utility>

#include "base/log.h"
#include "columnar/column_builder.h"
#include "columnar/deleted_rows.h"
#include "json/parser.h"
#include "json/property_type.h"
#include "model/fold_rule.h"
#include "model/names.h"
#include "transform/flat_schema.h"
#include "transform/map_rules.h"
#include "transform/mapped_schema.h"
#include "transform/member_tools.h"

namespace lakeload {
namespace {

// What a stream's mappers go by.
struct RecordPlan {
  struct Step {
    const PropertyRule* rule = nullptr;
    Names inputs;               // The declared properties that it may read.
    Names lacking_if_null;      // Those of them for which a delete's null says nothing.
    bool is_essential = false;  // It is tried even on a delete that lacks its inputs.
  };

  const Step* StepOf(std::string_view property) const {
    const auto found = std::ranges::find_if(steps, [&](const Step& step) { return step.rule->property == property; });
    return found == steps.end() ? nullptr : &*found;
  }

  // Empty for a property that the mapped stream lacks.
  std::span<const std::string> ColumnsOf(std::string_view property) const {
    const auto found = columns.find(property);
    return found == columns.end() ? std::span<const std::string>() : found->second;
  }

  MapTarget target;
  std::optional<Step> filter;
  std::vector<Step> steps;
  NameIndex source_names;
  std::vector<uint8_t> is_kept;  // By the number of a source's name, and then for all others.
  std::optional<FlatSchema> flat;
  std::map<std::string, Names, std::less<>> columns;  // What flattening makes of each property after the map.
};

class RecordMapper : public MappedStream::Mapper {
 public:
  RecordMapper(const RecordPlan& plan, const ChangeProperties& changes)
      : plan_(plan), changes_(changes), computes_marker_(plan.StepOf(kDeletedAtProperty) != nullptr) {
    if (plan.flat) flattener_.emplace(*plan.flat);
    if (computes_marker_) marking_.emplace_back(kDeletedAtProperty);
    if (!changes.operations.empty() || !changes.deleted_when.empty()) PlanDeletes();
    const auto is_key = [&](const std::string& input) {
      const PropertyRule* rule = plan.target.rule->Find(input);
      const std::span<const std::string> columns = plan.ColumnsOf(input);
      return (rule == nullptr || rule->IsCopyOf(input)) && columns.size() == 1 &&
             std::ranges::contains(changes.key, columns.front());
    };
    filters_by_key_ = plan.filter && !plan.filter->inputs.empty() && std::ranges::all_of(plan.filter->inputs, is_key);
  }

  const JsonToken* Map(const JsonToken& record, bool is_partial) override {
    evaluator_.Reset();
    has_unchanged_ = !changes_.options.unchanged_marker.empty() && HasUnchanged(record);
    use_ = Use::kUpsert;
    if (!marking_.empty()) is_partial |= ReadMarks(record);
    if (plan_.filter && !Passes(record, is_partial)) return nullptr;
    Start(is_partial);
    size_t members = 0;
    if (plan_.target.rule->keeps_others) {
      size_t next = 0;
      for (const JsonToken& member : record) {
        const size_t number = plan_.source_names.Find(member.key, next);
        if (number < plan_.source_names.size()) next = number + 1;
        if (plan_.is_kept[number] == 0) continue;
        has_unchanged_&& IsUnchanged(&member) ? Omit(member.key, /*is_unchanged=*/true) : Put(member);
        ++members;
      }
    }
    for (const RecordPlan::Step& step : plan_.steps) members += PutResult(step, record, is_partial) ? 1 : 0;
    if (members == 0 && plan_.target.rule->changes_records()) return nullptr;
    return use_ == Use::kUpsert || use_ == Use::kDelete ? &Finish() : &Strip(Finish());
  }

  std::span<const RecordDecoder::Omission> omissions() const override { return omissions_; }

 private:
  // What --op-column and --deleted-when make of a record.
  enum class Use : uint8_t {
    kUpsert,
    kDelete,
    kBareDelete,  // Its values are of a row that the filter leaves out, and must not land.
    kTruncate,
  };

  void PlanDeletes() {
    for (const auto& [property, columns] : plan_.columns) {
      for (const std::string& column : columns) {
        if (column == changes_.operations || column == changes_.deleted_when) {
          marking_.push_back(property);
        } else if (!std::ranges::contains(changes_.order, column)) {
          needless_to_truncate_.push_back(column);
          if (!std::ranges::contains(changes_.key, column)) needless_to_delete_.push_back(column);
        }
      }
    }
  }

  const Names& needless() const { return use_ == Use::kTruncate ? needless_to_truncate_ : needless_to_delete_; }

  bool IsUnchanged(const JsonToken* value) const {
    return value != nullptr && value->kind == JsonKind::kString && value->text == changes_.options.unchanged_marker;
  }

  bool HasUnchanged(const JsonToken& record) const {
    bool has_unchanged = false;
    for (const JsonToken& member : record) has_unchanged |= IsUnchanged(&member);
    return has_unchanged;
  }

  // The map may compute the properties that mark deletes, so they are made first. A record for which that fails passes
  // for an upsert, and fails again unless the filter leaves it out. Returns whether it gets the time of a delete.
  bool ReadMarks(const JsonToken& record) {
    Start(/*is_partial=*/false);
    for (const std::string& property : marking_) {
      try {
        if (const RecordPlan::Step* step = plan_.StepOf(property)) {
          PutResult(*step, record, /*is_partial=*/false);
        } else if (const JsonToken* member = record.Find(property)) {
          Put(*member);
        }
      } catch (const BadValue&) {  // NOLINT(bugprone-empty-catch)
      }
    }
    const JsonToken& marks = Finish();
    const auto value_of = [&](std::string_view name) {
      const JsonToken* value = name.empty() ? nullptr : marks.Find(name);
      return value != nullptr && value->kind != JsonKind::kNull ? value : nullptr;
    };
    if (const JsonToken* flag = value_of(changes_.deleted_when); flag != nullptr && MarksDeletedRow(*flag))
      use_ = Use::kDelete;
    if (const JsonToken* word = value_of(changes_.operations)) {
      // The table refuses a word that only starts like an operation.
      if (const Op op = OpByInitial(word->text); op != Op::kUpsert)
        use_ = op == Op::kDelete ? Use::kDelete : Use::kTruncate;
    }
    const JsonToken* marker = computes_marker_ ? value_of(kDeletedAtProperty) : nullptr;
    return marker != nullptr && !marker->text.empty();
  }

  // Most records have the same flag as the one before.
  bool MarksDeletedRow(const JsonToken& flag) {
    std::string text = flag.is_container() ? JsonText(flag) : std::string(flag.text);
    if (last_flag_ == text) return last_flag_deletes_;
    ColumnBuilder value(changes_.deleted_when_type, {.allows_leading_zeros = true, .cuts_nanoseconds = true});
    last_flag_deletes_ = value.AppendText(text) == nullptr &&
                         !FindDeletedRows(*value.Finish(), changes_.deleted_when, changes_.options).empty();
    last_flag_ = std::move(text);
    return last_flag_deletes_;
  }

  // False if a partial record lacks what the step needs. Asking first also stops `get` from making up a value.
  template <typename Evaluate>
  bool TryStep(const RecordPlan::Step& step, const JsonToken& record, bool is_partial, Evaluate evaluate) {
    const auto is_lacking = [&](const std::string& name) {
      const JsonToken* value = record.Find(name);
      return value == nullptr || (value->kind == JsonKind::kNull && std::ranges::contains(step.lacking_if_null, name));
    };
    const bool is_optional = is_partial && !step.is_essential;
    if (is_optional && std::ranges::any_of(step.inputs, is_lacking)) return false;
    try {
      evaluate(*step.rule->expression, plan_.target.ScopeOf(record, step.rule->property));
      return true;
    } catch (const MissingName& problem) {
      if (is_partial) return false;
      throw step.rule->Explain(problem);
    } catch (const BadValue& problem) {
      const auto is_null = [&](const std::string& name) { return record.Find(name)->kind == JsonKind::kNull; };
      if (is_optional && std::ranges::any_of(step.inputs, is_null)) return false;
      throw step.rule->Explain(problem);
    }
  }

  // Null if the step reads nothing that is unchanged.
  const std::string* UnchangedInput(const RecordPlan::Step& step, const JsonToken& record) const {
    if (!has_unchanged_) return nullptr;
    const auto found =
        std::ranges::find_if(step.inputs, [&](const std::string& name) { return IsUnchanged(record.Find(name)); });
    return found == step.inputs.end() ? nullptr : &*found;
  }

  bool Passes(const JsonToken& record, bool is_partial) {
    const RecordPlan::Step& filter = *plan_.filter;
    if (use_ != Use::kUpsert) return use_ == Use::kTruncate || DeletePasses(record);
    if (const std::string* input = UnchangedInput(filter, record)) {
      if (is_partial) return true;
      throw filter.rule->ExplainUnchanged(*input);
    }
    if (has_unchanged_ && !is_partial && !filters_by_key_) plan_.target.WarnOfFilteringUnchanged();
    bool passes = true;
    TryStep(filter, record, is_partial, [&](const Expression& expression, const ExpressionScope& scope) {
      passes = evaluator_.IsTrue(expression, scope);
    });
    return passes;
  }

  // The values of a delete cannot show that its row never landed, so it is dropped only for its key.
  bool DeletePasses(const JsonToken& record) {
    try {
      if (evaluator_.IsTrue(*plan_.filter->rule->expression, plan_.target.ScopeOf(record, {}))) return true;
      if (filters_by_key_) return false;
    } catch (const BadValue&) {  // NOLINT(bugprone-empty-catch): then it cannot be judged.
    }
    use_ = Use::kBareDelete;
    return true;
  }

  bool PutResult(const RecordPlan::Step& step, const JsonToken& record, bool is_partial) {
    const std::string& property = step.rule->property;
    if (const std::string* input = UnchangedInput(step, record)) {
      const auto is_unchanged = [&](const std::string& name) { return IsUnchanged(record.Find(name)); };
      if (use_ == Use::kUpsert && !is_partial && !std::ranges::all_of(step.inputs, is_unchanged))
        throw step.rule->ExplainUnchanged(*input);
      Omit(property, /*is_unchanged=*/true);
      return true;
    }
    result_.clear();
    const auto evaluate = [&](const Expression& expression, const ExpressionScope& scope) {
      evaluator_.AppendResult(expression, scope, property, result_);
    };
    try {
      if (!TryStep(step, record, is_partial, evaluate)) return false;
    } catch (const BadValue&) {
      const auto is_needless = [&](const std::string& column) { return std::ranges::contains(needless(), column); };
      if (use_ == Use::kUpsert || !std::ranges::all_of(plan_.ColumnsOf(property), is_needless)) throw;
      Omit(property, /*is_unchanged=*/false);
      return true;
    }
    Put(result_.front());
    return true;
  }

  void Start(bool is_partial) {
    if (flattener_) flattener_->StartRecord(is_partial);
    mapped_.resize(1);
    omissions_.clear();
  }

  const JsonToken& Finish() {
    return mapped_.front() = {.kind = JsonKind::kObject, .span = static_cast<uint32_t>(mapped_.size())};
  }

  // Leaves only what the delete or the truncation needs.
  const JsonToken& Strip(const JsonToken& mapped) {
    result_.clear();
    CopyWithout(mapped, needless(), result_);
    std::erase_if(omissions_,
                  [&](const auto& omission) { return std::ranges::contains(needless(), omission.property); });
    for (const std::string& column : needless()) omissions_.emplace_back(column, /*is_unchanged=*/false);
    return result_.front();
  }

  void Omit(std::string_view property, bool is_unchanged) {
    for (const std::string& column : plan_.ColumnsOf(property)) omissions_.emplace_back(column, is_unchanged);
  }

  void Put(const JsonToken& member) {
    if (flattener_) return flattener_->Add(member, mapped_);
    mapped_.insert(mapped_.end(), &member, &member + member.span);
  }

  const RecordPlan& plan_;
  const ChangeProperties& changes_;
  bool computes_marker_;
  bool filters_by_key_ = false;
  Names marking_;             // The properties, after the map, that tell deletes from upserts.
  Names needless_to_delete_;  // Columns, like the next.
  Names needless_to_truncate_;
  std::optional<std::string> last_flag_;
  bool last_flag_deletes_ = false;
  Use use_ = Use::kUpsert;  // Of the record in hand, like the next two.
  bool has_unchanged_ = false;
  std::vector<RecordDecoder::Omission> omissions_;
  Evaluator evaluator_;
  std::optional<RecordFlattener> flattener_;
  JsonTokens result_;
  JsonTokens mapped_;
};

class PlannedStream : public MappedStream {
 public:
  PlannedStream(MapTarget target, const JsonToken& schema, const Names& key, const Flattening& flattening)
      : plan_{.target = std::move(target)} {
    const MappedSchema mapped = MapSchema(schema, rule());
    key_ = plan_.target.KeyAmong(mapped.properties, key);
    PlanSteps(*schema.Find("properties"));
    schema_.emplace(mapped.text);
    if (flattening.is_on()) {
      plan_.flat.emplace(schema_->root(), flattening, name());
      for (std::string& part : key_) part = plan_.flat->KeyColumn(part);
      schema_.emplace(plan_.flat->text());
    }
    for (const std::string& property : mapped.properties)
      plan_.columns[property] = plan_.flat ? plan_.flat->ColumnsOf(property) : Names{property};
    WarnOfMissedRemovals(*schema.Find("properties"));
  }

  const std::string& name() const override { return plan_.target.name; }
  const Names& key() const override { return key_; }
  const JsonToken& schema() const override { return schema_->root(); }
  bool Mentions(std::string_view property) const override { return rule().Find(property) != nullptr; }

  bool changes_records() const override {
    return rule().changes_records() || (plan_.flat && plan_.flat->changes_records());
  }

  std::unique_ptr<Mapper> NewMapper(const ChangeProperties& changes) const override {
    if (!changes_records()) return nullptr;
    return std::make_unique<RecordMapper>(plan_, changes);
  }

 private:
  const StreamRule& rule() const { return *plan_.target.rule; }

  void WarnOfMissedRemovals(const JsonToken& properties) const {
    for (const PropertyRule& step : rule().properties) {
      if (step.expression || properties.Find(step.property) != nullptr) continue;
      for (const JsonToken& column : *schema().Find("properties")) {
        if (Conform(column.key) != Conform(step.property)) continue;
        Warn("stream {}: its map removes {}, which it does not have, and so leaves {}. {}", plan_.target.source,
             step.property, column.key, kSpellingAdvice);
      }
    }
  }

  void PlanSteps(const JsonToken& properties) {
    const auto plan_step = [&](const PropertyRule& rule, bool is_filter) {
      RecordPlan::Step step{&rule};
      // A delete cannot do without its key, and a filter that is about deletes must get to judge them.
      step.is_essential =
          is_filter ? rule.text.contains(kDeletedAtProperty) : std::ranges::contains(key_, rule.property);
      for (const JsonToken& property : properties) {
        if (!rule.MayRead(property.key)) continue;
        step.inputs.emplace_back(property.key);
        // A delete that a filter drops by mistake would leave its row alive for ever.
        if (is_filter || BarsNull(property)) step.lacking_if_null.emplace_back(property.key);
      }
      return step;
    };
    if (rule().filter) plan_.filter = plan_step(*rule().filter, /*is_filter=*/true);
    for (const JsonToken& property : properties) plan_.source_names.Add(property.key);
    for (const PropertyRule& step : rule().properties) plan_.source_names.Add(step.property);
    plan_.is_kept.assign(plan_.source_names.size() + 1, 1);
    for (const PropertyRule& step : rule().properties) {
      plan_.is_kept[plan_.source_names.Find(step.property, 0)] = 0;
      if (step.expression) plan_.steps.push_back(plan_step(step, /*is_filter=*/false));
    }
  }

  RecordPlan plan_;
  Names key_;
  std::optional<JsonDocument> schema_;
};

}  // namespace

struct StreamMaps::Rules {
  MapRules maps;
  Flattening flattening;

  explicit Rules(const TransformOptions& options) : maps(options), flattening(options) {}
};

StreamMaps::StreamMaps(const TransformOptions& options) : rules_(std::make_unique<Rules>(options)) {}

StreamMaps::~StreamMaps() = default;

MappedStreams StreamMaps::Apply(const std::string& stream, const JsonToken& schema, const Names& key) const {
  MappedStreams streams;
  for (MapTarget& target : rules_->maps.TargetsOf(stream)) {
    streams.push_back(std::make_shared<PlannedStream>(std::move(target), schema, key, rules_->flattening));
  }
  return streams;
}

void StreamMaps::WarnOfUnmatched() const { rules_->maps.WarnOfUnmatched(); }

}  // namespace lakeload
