#include "model/manifest.h"

namespace lakeload {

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

}  // namespace lakeload
