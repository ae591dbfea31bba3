#include "transform/stream_maps.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "base/log.h"
#include "json/parser.h"
#include "json/property_type.h"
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
    // The declared properties that it may read. None for a part of the key, which a delete cannot do without.
    Names inputs;
    Names lacking_if_null;  // Those of them for which a delete's null says nothing.
  };

  MapTarget target;
  std::optional<Step> filter;
  std::vector<Step> steps;
  NameIndex source_names;
  std::vector<uint8_t> is_kept;  // By the number of a source's name, and then for all others.
  std::optional<FlatSchema> flat;
};

class RecordMapper : public MappedStream::Mapper {
 public:
  explicit RecordMapper(const RecordPlan& plan) : plan_(plan) {
    if (plan.flat) flattener_.emplace(*plan.flat);
  }

  const JsonToken* Map(const JsonToken& record, bool is_partial) override {
    evaluator_.Reset();
    if (plan_.filter && !Passes(record, is_partial)) return nullptr;
    if (flattener_) flattener_->StartRecord(is_partial);
    mapped_.resize(1);
    size_t members = 0;
    if (plan_.target.rule->keeps_others) {
      size_t next = 0;
      for (const JsonToken& member : record) {
        const size_t number = plan_.source_names.Find(member.key, next);
        if (number < plan_.source_names.size()) next = number + 1;
        if (plan_.is_kept[number] == 0) continue;
        Put(member);
        ++members;
      }
    }
    for (const RecordPlan::Step& step : plan_.steps) members += PutResult(step, record, is_partial) ? 1 : 0;
    if (members == 0 && plan_.target.rule->changes_records()) return nullptr;
    mapped_.front() = {.kind = JsonKind::kObject, .span = static_cast<uint32_t>(mapped_.size())};
    return &mapped_.front();
  }

 private:
  // False if a partial record lacks what the step needs. Asking first also stops `get` from making up a value.
  template <typename Evaluate>
  bool TryStep(const RecordPlan::Step& step, const JsonToken& record, bool is_partial, Evaluate evaluate) {
    const auto is_lacking = [&](const std::string& name) {
      const JsonToken* value = record.Find(name);
      return value == nullptr || (value->kind == JsonKind::kNull && std::ranges::contains(step.lacking_if_null, name));
    };
    if (is_partial && std::ranges::any_of(step.inputs, is_lacking)) return false;
    try {
      evaluate(*step.rule->expression, plan_.target.ScopeOf(record, step.rule->property));
      return true;
    } catch (const MissingName& problem) {
      if (is_partial) return false;
      throw step.rule->Explain(problem);
    } catch (const BadValue& problem) {
      const auto is_null = [&](const std::string& name) { return record.Find(name)->kind == JsonKind::kNull; };
      if (is_partial && std::ranges::any_of(step.inputs, is_null)) return false;
      throw step.rule->Explain(problem);
    }
  }

  bool Passes(const JsonToken& record, bool is_partial) {
    bool passes = true;
    TryStep(*plan_.filter, record, is_partial, [&](const Expression& expression, const ExpressionScope& scope) {
      passes = evaluator_.IsTrue(expression, scope);
    });
    return passes;
  }

  bool PutResult(const RecordPlan::Step& step, const JsonToken& record, bool is_partial) {
    result_.clear();
    const auto evaluate = [&](const Expression& expression, const ExpressionScope& scope) {
      evaluator_.AppendResult(expression, scope, step.rule->property, result_);
    };
    if (!TryStep(step, record, is_partial, evaluate)) return false;
    Put(result_.front());
    return true;
  }

  void Put(const JsonToken& member) {
    if (flattener_) return flattener_->Add(member, mapped_);
    mapped_.insert(mapped_.end(), &member, &member + member.span);
  }

  const RecordPlan& plan_;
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
    WarnOfMissedRemovals(*schema.Find("properties"));
  }

  const std::string& name() const override { return plan_.target.name; }
  const Names& key() const override { return key_; }
  const JsonToken& schema() const override { return schema_->root(); }
  bool Mentions(std::string_view property) const override { return rule().Find(property) != nullptr; }

  std::unique_ptr<Mapper> NewMapper() const override {
    if (!rule().changes_records() && !(plan_.flat && plan_.flat->changes_records())) return nullptr;
    return std::make_unique<RecordMapper>(plan_);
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
      if (std::ranges::contains(key_, rule.property)) return step;
      for (const JsonToken& property : properties) {
        if (!rule.MayRead(property.key)) continue;
        step.inputs.emplace_back(property.key);
        // A delete that a filter drops by mistake would leave its row alive for ever.
        if (is_filter || BarsNull(property)) step.lacking_if_null.emplace_back(property.key);
      }
      return step;
    };
    if (rule().filter) plan_.filter = plan_step(*rule().filter, /*is_filter=*/true);
    // One that is about deletes must get to judge them.
    if (rule().filter && rule().filter->text.contains("_sdc_deleted_at")) plan_.filter = {.rule = &*rule().filter};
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
