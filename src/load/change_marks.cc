#include "load/change_marks.h"

#include "base/error.h"
#include "base/log.h"
#include "columnar/deleted_rows.h"

namespace lakeload {
namespace {

Op OpNamed(std::string_view word, const ChangeBatch& changes, int64_t row, const std::string& column,
           RowFaults* faults) {
  for (const std::string_view name : {"update", "insert", "delete", "create", "read", "upsert", "truncate"}) {
    if (EqualsIgnoringCase(word, word.size() == 1 ? name.substr(0, 1) : name)) return OpByInitial(name);
  }
  NoteFault(faults, row,
            std::format("{}, column {}: \"{}\" is not an operation. Write I, U, D or T, or the whole word",
                        changes.origin(row), column, Excerpt(word)));
  // Which asks the least of the row's other columns.
  return Op::kTruncate;
}

std::vector<Op> FindOps(const ChangeBatch& changes, const TablePlan& plan, RowFaults* faults) {
  if (!plan.rule().fold && !changes.deletes) return {};
  std::vector<Op> ops(changes.rows->num_rows(), Op::kUpsert);
  for (int64_t row = 0; changes.deletes && row < std::ssize(ops); ++row) {
    if (!changes.deletes->Value(row)) continue;
    if (!plan.rule().fold) {
      Fail(ErrorKind::kBadInput,
           "{}: this is a delete, which an append cannot apply. Load {} with a key, in upsert or history mode",
           changes.origin(row), plan.name().ToString());
    }
    // Such a row could not be stored without the values that it lacks.
    ops[row] = changes.deletes_have_values && !plan.memory().hides_unseen_deletes ? Op::kDeletedRow : Op::kDelete;
  }
  if (const std::string name = plan.OpColumn(); const ArrayPtr column = changes.rows->GetColumnByName(name)) {
    const arrow::StringArray words(column->data());
    for (int64_t row = 0; row < words.length(); ++row) {
      const Op op = OpNamed(words.IsValid(row) ? Trim(words.GetView(row)) : "", changes, row, name, faults);
      // The source's own delete stands.
      if (op != Op::kUpsert) ops[row] = op;
    }
  }
  if (const std::string name = plan.DeletedWhenColumn(); const ArrayPtr column = changes.rows->GetColumnByName(name)) {
    for (const int64_t row : FindDeletedRows(*column, name, plan.memory().changes)) {
      if (ops[row] == Op::kUpsert) ops[row] = Op::kDeletedRow;
    }
  }
  if (std::ranges::all_of(ops, [](Op op) { return op == Op::kUpsert; })) ops.clear();
  return ops;
}

void FindUnchanged(const ChangeBatch& changes, const TablePlan& plan, ChangeMarks& marks) {
  const auto mark = [&](const std::string& column, int64_t row) {
    if (!plan.rule().fold || plan.rule().Identifies(column)) {
      Fail(ErrorKind::kBadInput, "{}, column {}: the value is marked as unchanged, but {}. Have the source send it",
           changes.origin(row), column,
           plan.rule().fold ? "the key and the order need theirs" : "an append has no previous one");
    }
    marks.unchanged.try_emplace(column, changes.rows->num_rows()).first->second[row] = true;
  };
  for (int index = 0; changes.unchanged && index < changes.unchanged->num_columns(); ++index) {
    const arrow::BooleanArray flags(changes.unchanged->column_data(index));
    for (int64_t row = 0; row < flags.length(); ++row) {
      if (flags.Value(row)) mark(changes.unchanged->column_name(index), row);
    }
  }
  const std::string& marker = plan.memory().changes.unchanged_marker;
  for (int index = 0; !marker.empty() && index < changes.rows->num_columns(); ++index) {
    if (changes.rows->column(index)->type_id() != arrow::Type::STRING) continue;
    const arrow::StringArray texts(changes.rows->column_data(index));
    for (int64_t row = 0; row < texts.length(); ++row) {
      if (texts.IsValid(row) && texts.GetView(row) == marker) mark(changes.rows->column_name(index), row);
    }
  }
}

void CheckLengths(const ChangeBatch& changes, int column, size_t most, const std::string& marker, RowFaults* faults) {
  const arrow::StringArray texts(changes.rows->column_data(column));
  for (int64_t row = 0; row < texts.length(); ++row) {
    if (texts.IsValid(row) && CountCodePoints(texts.GetView(row)) > most && texts.GetView(row) != marker) {
      NoteFault(
          faults, row,
          std::format(
              "{}, column {}: \"{}\" is longer than the column's {} characters. Correct the value, or widen the column",
              changes.origin(row), changes.rows->column_name(column), Excerpt(texts.GetView(row)), most));
    }
  }
}

void CheckNulls(const ChangeBatch& changes, int index, const TablePlan& plan, const ChangeMarks& marks,
                RowFaults* faults) {
  const WriteRule& rule = plan.rule();
  const ArrayPtr column = changes.rows->column(index);
  const arrow::Field& field = *changes.rows->schema()->field(index);
  const bool orders = std::ranges::contains(rule.order_by, field.name());
  const bool is_key = std::ranges::contains(rule.key, field.name());
  if (column->null_count() == 0 || (field.nullable() && !orders && !is_key)) return;
  const bool is_feed = rule.fold && ((changes.deletes && !changes.deletes_have_values) ||
                                     changes.rows->GetColumnByName(plan.OpColumn()));
  const auto unchanged = marks.unchanged.find(field.name());
  bool has_warned = false;
  for (int64_t row = 0; row < column->length(); ++row) {
    if (column->IsValid(row) || (unchanged != marks.unchanged.end() && unchanged->second[row])) continue;
    const Op op = marks.op(row);
    const bool is_stored = op == Op::kUpsert || (op == Op::kDeletedRow && rule.fold->is_soft());
    const bool needs_value = orders || is_stored || (is_key && op != Op::kTruncate);
    if (!needs_value) continue;
    const auto is_null = [&](const std::string& name) {
      return name != rule.load_id_column && changes.rows->GetColumnByName(name)->IsNull(row);
    };
    const bool lacks_key = is_key && is_feed && std::ranges::all_of(rule.key, is_null);
    if (orders || lacks_key || !field.nullable()) {
      NoteFault(faults, row,
                std::format("{}, column {}: there is no value, but {}. Correct the row and run again",
                            changes.origin(row), field.name(),
                            orders      ? "it decides which change is the newest"
                            : lacks_key ? "a change must have a key"
                                        : "the column is NOT NULL in " + plan.name().ToString()));
    } else if (!std::exchange(has_warned, true)) {
      Warn("{}: the key column {} holds NULLs, which count as equal to each other", plan.name().ToString(),
           field.name());
    }
  }
}

void CheckRequired(const ChangeBatch& changes, const TablePlan& plan, const ChangeMarks& marks) {
  const WriteRule& rule = plan.rule();
  for (const std::string& name : plan.RequiredBeyond(*changes.rows->schema())) {
    if (name == rule.load_id_column || name == rule.fold->meta.position || rule.fold->meta.IsDerived(name)) continue;
    for (int64_t row = 0; row < changes.rows->num_rows(); ++row) {
      if (marks.op(row) != Op::kUpsert) continue;
      Fail(ErrorKind::kBadInput, "{}: column {} is NOT NULL in {}, but the input lacks it. Supply it, or use --rename",
           changes.origin(row), name, plan.name().ToString());
    }
  }
}

}  // namespace

ChangeMarks MarkChanges(const ChangeBatch& changes, const TablePlan& plan, RowFaults* faults) {
  ChangeMarks marks{.ops = FindOps(changes, plan, faults)};
  FindUnchanged(changes, plan, marks);
  for (int index = 0; index < changes.rows->num_columns(); ++index) {
    if (const std::optional<size_t> most = MaxLengthOf(*changes.rows->schema()->field(index)))
      CheckLengths(changes, index, *most, plan.memory().changes.unchanged_marker, faults);
    CheckNulls(changes, index, plan, marks, faults);
  }
  if (plan.rule().fold) CheckRequired(changes, plan, marks);
  return marks;
}

}  // namespace lakeload
