#include "model/manifest.h"

#include "base/error.h"
#include "model/bookkeeping.h"

namespace lakeload {

WriteRule WriteRule::ForNoRows() const {
  WriteRule rule = *this;
  if (mode == Mode::kOverwrite) rule.mode = key.empty() ? Mode::kAppend : Mode::kUpsert;
  rule.purges_absent_keys = false;
  if (rule.fold) rule.fold->fills_flag = false;
  return rule;
}

arrow::FieldVector StagedFields(const Manifest& load) {
  arrow::FieldVector fields = load.columns->fields();
  for (const FieldPtr& extra :
       {arrow::field(kOpColumn, arrow::int8()), arrow::field(kUnchangedColumn, arrow::utf8())}) {
    const auto has_it = [&](const StagedFile& file) { return std::ranges::contains(file.columns, extra->name()); };
    if (load.rule.fold && std::ranges::any_of(load.files, has_it)) fields.push_back(extra);
  }
  return fields;
}

arrow::FieldVector ValueFields(const Manifest& load) {
  arrow::FieldVector fields = load.columns->fields();
  std::erase_if(fields, [&](const FieldPtr& field) { return load.rule.fold->meta.IsDerived(field->name()); });
  return fields;
}

arrow::FieldVector HiddenFields(const Manifest& load) {
  arrow::FieldVector fields = {arrow::field(kLoadNumberColumn, arrow::int64()),
                               arrow::field(kSealedAtColumn, arrow::int64()), arrow::field(kOpColumn, arrow::int8())};
  const FoldRule& fold = *load.rule.fold;
  for (const FieldPtr& field : load.columns->fields()) {
    const bool is_needed = fold.is_history()
                               ? !fold.meta.IsDerived(field->name()) || field->name() == fold.meta.valid_from
                               : load.rule.Identifies(field->name());
    if (is_needed) fields.push_back(arrow::field(field->name(), field->type()));
  }
  return fields;
}

MetaColumns Liveness(const Manifest& load, const Manifest& neighbour) {
  for (const Manifest* each : {&load, &neighbour}) {
    MetaColumns columns = each->rule.fold ? each->rule.fold->meta : ChooseMetaColumns(each->memory, "");
    if (each->purge && each->purge->is_soft())
      columns = {.deleted = each->purge->deleted, .deleted_at = each->purge->deleted_at};
    if (!columns.flag().empty() || !columns.time().empty()) return columns;
  }
  return {};
}

MetaColumns Within(MetaColumns columns, const Names& table) {
  for (const auto& [name, role] : kMetaRoles) {
    const auto found = std::ranges::find(table, Lower(columns.*role), Lower);
    columns.*role = found != table.end() ? *found : "";
  }
  return columns;
}

std::optional<Manifest> Replacement::HidingAs(const Manifest& load) const {
  std::optional<Manifest> hiding;
  arrow::FieldVector fields;
  for (const Manifest& step : loads) {
    if (!step.rule.fold || !step.rule.fold->has_hidden) continue;
    hiding = Manifest{.number = load.number, .sealed_at_ms = step.sealed_at_ms, .rule = step.rule};
    for (const FieldPtr& field : step.columns->fields()) {
      if (!FindField(fields, field->name())) fields.push_back(field);
    }
  }
  if (hiding) hiding->columns = arrow::schema(std::move(fields));
  return hiding;
}

void Replacement::Refuse(const std::string& table, std::string_view why) const {
  if (is_replay) {
    Fail(ErrorKind::kRefused,
         "{} cannot be replayed from load {}: {}. Load the corrections as a new load, or rebuild the table from its "
         "source with --full-refresh",
         table, old_load.load_id, why);
  }
  Fail(ErrorKind::kRefused,
       "load {} of {} cannot be replaced: {}. Load the corrections under a new load id, or rebuild the table with "
       "--full-refresh",
       old_load.load_id, table, why);
}

}  // namespace lakeload
