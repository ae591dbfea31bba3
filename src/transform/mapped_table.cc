#include "transform/mapped_table.h"

#include <algorithm>

#include "model/bookkeeping.h"

namespace lakeload {

std::optional<std::string> MappedTable::PropertyOf(const std::string& column) const {
  const PropertyRule* own = target.rule->Find(column);
  // Without these, deletes would pass for upserts.
  const bool marks_deletes = HoldsOperations(column) || MarksDeletedRows(column);
  if (own != nullptr ? own->IsCopyOf(column) : target.rule->keeps_others || marks_deletes) return column;
  for (const PropertyRule& rule : target.rule->properties) {
    if (rule.IsCopyOf(column)) return rule.property;
  }
  return std::nullopt;
}

bool MappedTable::LandsAs(const std::string& column, const std::string& name) const {
  const auto renames_it = [&](const auto& rename) {
    return rename.first == column && Conform(rename.second) == Conform(name);
  };
  return Conform(column) == Conform(name) || std::ranges::any_of(options.renames, renames_it);
}

bool MappedTable::HoldsOperations(const std::string& column) const {
  const std::string& name = sink.settings().changes.op_column;
  return !name.empty() && sink.rule().fold && LandsAs(column, name);
}

bool MappedTable::MarksDeletedRows(const std::string& column) const {
  const std::string& deleted_when = sink.settings().changes.deleted_when;
  return !deleted_when.empty() && LandsAs(column, ParseDeletedWhen(deleted_when).first);
}

}  // namespace lakeload
