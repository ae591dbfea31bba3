#include "transform/batch_mapper.h"

#include <algorithm>
#include <format>
#include <memory>
#include <ranges>
#include <set>
#include <utility>

#include "base/error.h"
#include "columnar/arrays.h"
#include "columnar/bad_rows.h"
#include "columnar/cast.h"
#include "columnar/deleted_rows.h"
#include "model/fold_rule.h"
#include "transform/json_text_type.h"

namespace lakeload {
namespace {

ArrayPtr KeptRows(const ArrayPtr& array, std::span<const int32_t> kept) {
  return !array || std::ssize(kept) == array->length() ? array : TakeRows(*array, kept);
}

// `found` goes by the places of rows in `kept`.
void NoteFaultsOfKept(const RowFaults& found, std::span<const int32_t> kept, RowFaults* faults) {
  for (const auto& [row, reason] : found) NoteFault(faults, kept[row], reason);
}

}  // namespace

BatchMapper::BatchMapper(const MappedTable& table, ColumnPlan plan, Layout landing)
    : table_(table), plan_(std::move(plan)), landing_(std::move(landing)), places_(plan_.sources.size()) {
  for (const auto& [field, output] : std::views::zip(landing_.schema->fields(), plan_.outputs)) {
    if (table.HoldsOperations(output.name)) operations_ = is_order_.size();
    if (table.MarksDeletedRows(output.name) && table.sink.rule().fold) deleted_when_ = is_order_.size();
    is_order_.push_back(std::ranges::contains(table.sink.settings().order_by, field->name()));
  }
  for (const SourceColumn& source : plan_.sources) holds_json_.push_back(JsonTextType::Of(source.type) != nullptr);

  std::set<size_t> read;
  std::vector<RecordShape::Property> properties;
  arrow::FieldVector fields;
  for (const ColumnPlan::Derivation& derivation : plan_.derivations) {
    read.insert(derivation.inputs.begin(), derivation.inputs.end());
    for (const size_t output : derivation.outputs) {
      properties.push_back({.name = plan_.outputs[output].name, .rules = TextRules::For(landing_.roles[output])});
      fields.push_back(landing_.schema->fields()[output]);
    }
  }
  // With no roles, as it is for the table to say whether a key may be NULL.
  derived_shape_.emplace(std::move(properties),
                         Layout{arrow::schema(fields), std::vector<Layout::Role>(fields.size())});
  if (plan_.filter) {
    read.insert(plan_.filter->inputs.begin(), plan_.filter->inputs.end());
    const auto is_key = [this](size_t source) {
      return std::ranges::any_of(plan_.copies, [&](const ColumnPlan::Copy& copy) {
        return copy.source == source && copy.path.empty() && landing_.roles[copy.output].is_key;
      });
    };
    filters_by_key_ = !plan_.filter_may_lack_inputs && std::ranges::all_of(plan_.filter->inputs, is_key);
  }
  read_.assign(read.begin(), read.end());
}

ChangeBatch BatchMapper::Map(const ChangeBatch& changes, RowFaults* faults) {
  Pass pass{changes.rows, changes.origin, UsesOf(changes), UnchangedOf(changes), faults};
  ChangeBatch mapped = changes;
  mapped.rows = Convert(pass);
  mapped.unchanged = pass.marks.Finish(*mapped.rows);
  mapped.deletes = std::static_pointer_cast<arrow::BooleanArray>(KeptRows(changes.deletes, pass.kept));
  mapped.positions = KeptRows(changes.positions, pass.kept);
  mapped.commit_times = KeptRows(changes.commit_times, pass.kept);
  if (changes.former_keys) mapped.former_keys = MapFormerKeys(changes, pass.kept, faults);
  const auto kept = std::make_shared<const std::vector<int32_t>>(std::move(pass.kept));
  mapped.origin = [&changes, kept](int64_t row) { return changes.origin((*kept)[row]); };
  mapped.raw = [&changes, kept](int64_t row) { return RawOf(changes, (*kept)[row]); };
  return mapped;
}

std::vector<BatchMapper::Use> BatchMapper::UsesOf(const ChangeBatch& changes) {
  std::vector<Use> uses(changes.rows->num_rows(), Use::kUpsert);
  for (int64_t row = 0; changes.deletes && row < std::ssize(uses); ++row) {
    if (changes.deletes->Value(row)) uses[row] = Use::kDelete;
  }
  if (operations_ || deleted_when_) ReadMarks(changes, uses);
  return uses;
}

// The map may compute the columns that mark deletes, so they are made first, for all rows. One for which that fails
// passes for an upsert, and fails again unless the filter leaves it out.
void BatchMapper::ReadMarks(const ChangeBatch& changes, std::vector<Use>& uses) {
  RowFaults ignored;
  Pass pass{changes.rows, changes.origin, std::vector(uses.size(), Use::kMarks), UnchangedOf(changes), &ignored};
  const BatchPtr marks = Convert(pass);
  const auto mark = [&](int64_t index, Use use) {
    if (uses[pass.kept[index]] == Use::kUpsert) uses[pass.kept[index]] = use;
  };
  const ArrayPtr words = operations_ ? marks->columns()[*operations_] : nullptr;
  for (int64_t index = 0; words && words->type_id() == arrow::Type::STRING && index < words->length(); ++index) {
    if (words->IsNull(index)) continue;
    // The table refuses a word that only starts like an operation.
    if (const Op op = OpByInitial(static_cast<const arrow::StringArray&>(*words).GetView(index)); op != Op::kUpsert)
      mark(index, op == Op::kDelete ? Use::kDelete : Use::kTruncate);
  }
  if (!deleted_when_) return;
  for (const int64_t index :
       FindDeletedRows(*marks->columns()[*deleted_when_], marks->schema()->fields()[*deleted_when_]->name(),
                       table_.sink.settings().changes))
    mark(index, Use::kDeletedRow);
}

std::vector<std::vector<bool>> BatchMapper::UnchangedOf(const ChangeBatch& changes) const {
  const std::string& marker = table_.sink.settings().changes.unchanged_marker;
  std::vector<std::vector<bool>> unchanged(plan_.sources.size());
  for (size_t source = 0; source < plan_.sources.size(); ++source) {
    const ArrayPtr flags = changes.unchanged ? changes.unchanged->GetColumnByName(plan_.sources[source].name) : nullptr;
    const ArrayPtr values = changes.rows->column(static_cast<int>(source));
    const bool may_spell_marker = !marker.empty() && values->type_id() == arrow::Type::STRING;
    for (int64_t row = 0; (flags || may_spell_marker) && row < values->length(); ++row) {
      const bool is_marked = (flags && static_cast<const arrow::BooleanArray&>(*flags).Value(row)) ||
                             (may_spell_marker && values->IsValid(row) &&
                              static_cast<const arrow::StringArray&>(*values).GetView(row) == marker);
      if (!is_marked) continue;
      unchanged[source].resize(values->length());
      unchanged[source][row] = true;
    }
  }
  return unchanged;
}

BatchPtr BatchMapper::MapFormerKeys(const ChangeBatch& changes, std::span<const int32_t> kept, RowFaults* faults) {
  const BatchPtr given = TakeRows(*changes.former_keys, kept);
  arrow::ArrayVector columns;
  for (const FieldPtr& field : changes.rows->schema()->fields()) {
    const ArrayPtr key = given->GetColumnByName(field->name());
    columns.push_back(key ? key : Unwrap(arrow::MakeArrayOfNull(field->type(), given->num_rows())));
  }
  RowFaults found;
  Pass pass{.rows = arrow::RecordBatch::Make(changes.rows->schema(), given->num_rows(), std::move(columns)),
            .origin = [&](int64_t row) { return changes.origin(kept[row]); },
            .unchanged = std::vector<std::vector<bool>>(plan_.sources.size()),
            .faults = faults != nullptr ? &found : nullptr};
  for (int64_t row = 0; row < given->num_rows(); ++row) {
    const bool has_moved =
        std::ranges::any_of(given->columns(), [row](const ArrayPtr& key) { return key->IsValid(row); });
    pass.uses.push_back(has_moved ? Use::kFormerKey : Use::kNothing);
  }
  const BatchPtr mapped = Convert(pass);
  NoteFaultsOfKept(found, kept, faults);
  arrow::FieldVector fields;
  arrow::ArrayVector keys;
  for (int output = 0; output < mapped->num_columns(); ++output) {
    if (!landing_.roles[output].is_key) continue;
    fields.push_back(mapped->schema()->field(output)->WithNullable(true));
    keys.push_back(mapped->column(output));
  }
  return arrow::RecordBatch::Make(arrow::schema(std::move(fields)), mapped->num_rows(), std::move(keys));
}

BatchPtr BatchMapper::Convert(Pass& pass) {
  const BatchPtr derived = DeriveRows(pass);
  arrow::ArrayVector columns(plan_.outputs.size());
  for (int index = 0; const ColumnPlan::Derivation& derivation : plan_.derivations) {
    for (const size_t output : derivation.outputs) columns[output] = derived->column(index++);
  }
  for (const ColumnPlan::Copy& copy : plan_.copies) columns[copy.output] = CopyColumn(copy, pass);
  return arrow::RecordBatch::Make(landing_.schema, std::ssize(pass.kept), std::move(columns));
}

// Also finds the rows that are kept.
BatchPtr BatchMapper::DeriveRows(Pass& pass) {
  RecordDecoder decoder(*derived_shape_);
  const arrow::ArrayVector& columns = pass.rows->columns();
  for (int32_t row = 0; row < pass.rows->num_rows(); ++row) {
    try {
      evaluator_.Reset();
      const JsonToken& record = RecordAt(columns, row);
      if (plan_.filter && !Passes(record, pass, row)) continue;
      derived_.assign(1, {.kind = JsonKind::kObject});
      for (const ColumnPlan::Derivation& derivation : plan_.derivations) Derive(derivation, record, pass, row);
      derived_.front().span = static_cast<uint32_t>(derived_.size());
      decoder.Add(derived_.front(), /*marker=*/nullptr);
      pass.kept.push_back(row);
    } catch (const BadValue& problem) {
      NoteFault(pass.faults, row, problem.At(pass.origin(row)));
      decoder.TakeBack();
    }
  }
  return decoder.Finish(std::ssize(pass.kept));
}

const JsonToken& BatchMapper::RecordAt(const arrow::ArrayVector& columns, int64_t row) {
  record_.Start();
  for (const size_t source : read_) {
    places_[source] = record_.Add(plan_.sources[source].name, *columns[source], row, holds_json_[source]);
    if (plan_.sources[source].is_from_text) record_.TrimDecimal(*columns[source]);
  }
  for (const std::string& name : plan_.valueless) record_.AddNull(name);
  return record_.Finish();
}

bool BatchMapper::Passes(const JsonToken& record, Pass& pass, int32_t row) {
  const PropertyRule& rule = *plan_.filter->rule;
  Use& use = pass.uses[row];
  const bool is_delete = use == Use::kDelete || use == Use::kDeletedRow;
  if (use != Use::kUpsert && !is_delete) return true;
  const bool has_unchanged = std::ranges::any_of(
      pass.unchanged, [row](const std::vector<bool>& cells) { return !cells.empty() && cells[row]; });
  if (use == Use::kUpsert && has_unchanged && !filters_by_key_) {
    for (const size_t input : plan_.filter->inputs) {
      if (pass.IsUnchanged(input, row)) throw rule.ExplainUnchanged(plan_.sources[input].name);
    }
    table_.target.WarnOfFilteringUnchanged();
  }
  // The values of a delete cannot show that its row never landed, so it is dropped only for its key.
  const bool must_land = is_delete && !filters_by_key_;
  try {
    if (evaluator_.IsTrue(*rule.expression, table_.target.ScopeOf(record, {}))) return true;
  } catch (const BadValue& problem) {
    if (use == Use::kUpsert) throw rule.Explain(problem);
    use = Use::kBareDelete;
    return true;
  }
  if (must_land) use = Use::kBareDelete;
  return must_land;
}

bool BatchMapper::IsNeeded(size_t output, Use use) const {
  const bool is_key = landing_.roles[output].is_key;
  switch (use) {
    case Use::kBareDelete:
      return is_key || is_order_[output] || output == operations_ || output == deleted_when_;
    case Use::kTruncate:
      return is_order_[output] || output == operations_;
    case Use::kMarks:
      return output == operations_ || output == deleted_when_;
    case Use::kFormerKey:
      return is_key;
    default:
      return use != Use::kNothing;
  }
}

bool BatchMapper::StaysUnchanged(const ColumnPlan::Derivation& derivation, const Pass& pass, int32_t row) const {
  const auto is_unchanged = [&](size_t input) { return pass.IsUnchanged(input, row); };
  const auto unchanged = std::ranges::find_if(derivation.inputs, is_unchanged);
  if (unchanged == derivation.inputs.end()) return false;
  if (std::ranges::all_of(derivation.inputs, is_unchanged) || pass.uses[row] != Use::kUpsert) return true;
  throw derivation.rule->ExplainUnchanged(plan_.sources[*unchanged].name);
}

void BatchMapper::Derive(const ColumnPlan::Derivation& derivation, const JsonToken& record, Pass& pass, int32_t row) {
  const Use use = pass.uses[row];
  const auto is_needed_for = [&](Use purpose) {
    return std::ranges::any_of(derivation.outputs, [&](size_t output) { return IsNeeded(output, purpose); });
  };
  if (!is_needed_for(use)) return;
  if (StaysUnchanged(derivation, pass, row)) {
    for (const size_t output : derivation.outputs) pass.marks.Mark(output, std::ssize(pass.kept));
    return;
  }
  if (derivation.rule == nullptr) return Place(record_.at(places_[derivation.inputs.front()]), derivation.branch, use);

  const bool is_optional = (use == Use::kDelete || use == Use::kDeletedRow) && !is_needed_for(Use::kBareDelete);
  const auto is_null = [this](size_t input) { return record_.at(places_[input]).kind == JsonKind::kNull; };
  if (is_optional && use == Use::kDelete && std::ranges::any_of(derivation.inputs, is_null)) return;
  const PropertyRule& rule = *derivation.rule;
  try {
    result_.clear();
    evaluator_.AppendResult(*rule.expression, table_.target.ScopeOf(record, rule.property), rule.property, result_);
    Place(result_.front(), derivation.branch, use);
  } catch (const BadValue& problem) {
    if (!is_optional) throw rule.Explain(problem);
  }
}

void BatchMapper::Place(const JsonToken& value, const ColumnPlan::Branch& branch, Use use) {
  if (value.kind == JsonKind::kNull) return;
  if (value.kind == JsonKind::kObject && !branch.members.empty()) {
    for (size_t next = 0; const JsonToken& member : value) {
      next = branch.member_names.Find(member.key, next);
      if (next == branch.members.size()) {
        throw BadValue(std::format("flattening has no column for the member {}, which the input's objects lack",
                                   Excerpt(member.key)));
      }
      Place(member, branch.members[next++], use);
    }
    return;
  }
  if (!branch.output)
    throw BadValue(std::format("{} is no object, so it cannot be flattened", Excerpt(JsonText(value))));
  if (!IsNeeded(*branch.output, use)) return;
  derived_.insert(derived_.end(), &value, &value + value.span)->key = plan_.outputs[*branch.output].name;
}

ArrayPtr BatchMapper::CopyColumn(const ColumnPlan::Copy& copy, Pass& pass) const {
  ArrayPtr values = pass.rows->column(static_cast<int>(copy.source));
  for (const int field : copy.path)
    values = Unwrap(static_cast<const arrow::StructArray&>(*values).GetFlattenedField(field));
  std::vector<int32_t> rows = pass.kept;
  bool has_gaps = false;
  for (int64_t index = 0; index < std::ssize(rows); ++index) {
    const bool is_needed = IsNeeded(copy.output, pass.uses[rows[index]]);
    const bool is_unchanged = is_needed && pass.IsUnchanged(copy.source, rows[index]);
    if (is_unchanged) pass.marks.Mark(copy.output, index);
    if (is_needed && !is_unchanged) continue;
    rows[index] = -1;
    has_gaps = true;
  }
  RowFaults found;
  ArrayPtr copied = CastExactly(
      has_gaps ? TakeRows(*values, rows) : KeptRows(values, rows), *landing_.schema->fields()[copy.output],
      TextRules::For(landing_.roles[copy.output]), [&pass](int64_t row) { return pass.origin(pass.kept[row]); },
      pass.faults != nullptr ? &found : nullptr);
  NoteFaultsOfKept(found, pass.kept, pass.faults);
  return copied;
}

}  // namespace lakeload
