#include "transform/mapped_table.h"

#include <algorithm>

#include "base/error.h"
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

void CheckMarksAreKept(const std::string& stream, const Names& sources, const Names& mapped, const Layout& landing,
                       const Flattening& flattening, const TableSink& sink) {
  if (!sink.rule().fold) return;
  const auto is_made_from = [&](const std::string& column, const std::string& source) {
    return Conform(column) == Conform(source) ||
           (flattening.is_on() && Conform(column).starts_with(Conform(source + flattening.separator)));
  };
  const ChangeOptions& changes = sink.settings().changes;
  for (const auto& [flag, mark] : {std::pair("--op-column", changes.op_column),
                                   std::pair("--deleted-when", ParseDeletedWhen(changes.deleted_when).first)}) {
    if (mark.empty() || std::ranges::contains(mapped, Conform(mark), Conform) ||
        std::ranges::contains(landing.schema->field_names(), Conform(mark), Conform))
      continue;
    for (const std::string& source : sources) {
      const auto keeps_it = [&](const std::string& column) { return is_made_from(column, source); };
      if (!is_made_from(mark, source) || std::ranges::any_of(mapped, keeps_it)) continue;
      Fail(
          ErrorKind::kUsage,
          "stream {}: its map drops {}, but the table has {} {}, so deletes would pass for upserts. Keep it in the map",
          stream, source, flag, mark);
    }
  }
}

}  // namespace lakeload
