#include "transform/mapping_table_sink.h"

#include <algorithm>
#include <ranges>

#include "base/error.h"
#include "base/log.h"
#include "columnar/bad_rows.h"

namespace lakeload {

TypePtr MappingTableSink::SettledType(const std::string& column) {
  const std::optional<std::string> property = table_.PropertyOf(column);
  return property ? table_.sink.SettledType(table_.flattening.NameOf(*property)) : nullptr;
}

Layout MappingTableSink::Declare(const std::vector<SourceColumn>& columns, const std::string& where, bool for_deletes) {
  ColumnPlan plan(table_, columns, for_deletes);
  Layout landing = table_.sink.Declare(plan.outputs, where, for_deletes);
  const auto names_of = [](const std::vector<SourceColumn>& list) {
    return list | std::views::transform(&SourceColumn::name) | std::ranges::to<Names>();
  };
  if (!for_deletes) {
    CheckMarksAreKept(table_.target.source, names_of(plan.sources), names_of(plan.outputs), landing, table_.flattening,
                      table_.sink);
  }
  const bool changes_nothing = plan.changes_nothing() && !(for_deletes && table_.target.rule->changes_records());
  Layout layout = changes_nothing ? landing : plan.SourceLayout(landing);
  // A source that has let go of a schema sends no more batches of it.
  std::erase_if(declarations_, [](const auto& declared) { return declared.first.use_count() == 1; });
  declarations_[layout.schema] = {
      columns, where, for_deletes,
      changes_nothing ? nullptr : std::make_unique<BatchMapper>(table_, std::move(plan), std::move(landing))};
  return layout;
}

void MappingTableSink::Write(const ChangeBatch& changes) {
  const auto found = declarations_.find(changes.rows->schema());
  if (found == declarations_.end())
    Fail(ErrorKind::kInternal, "stream {} sent a batch whose columns it has not declared", table_.target.source);
  Declaration& declared = found->second;
  if (!declared.mapper) return table_.sink.Write(changes);
  // Columns that were first seen in deletes turn out to be all that there are, so the rest can now be computed.
  if (declared.for_deletes && (!changes.deletes || changes.deletes->false_count() > 0)) {
    declared.for_deletes = false;
    for (SourceColumn& column : declared.columns) column.was_expected = true;
    ColumnPlan plan(table_, declared.columns, /*for_deletes=*/false);
    Layout landing = table_.sink.Declare(plan.outputs, declared.where);
    declared.mapper = std::make_unique<BatchMapper>(table_, std::move(plan), std::move(landing));
  }
  RowFaults faults;
  const ChangeBatch mapped = declared.mapper->Map(changes, rejects_bad_rows() ? &faults : nullptr);
  if (!faults.empty()) return Write(RejectFaulty(changes, faults, table_.sink));
  table_.sink.Skip(changes.rows->num_rows() - mapped.rows->num_rows());
  if (mapped.rows->num_rows() > 0) table_.sink.Write(mapped);
}

bool MappingTableSink::TakeInPlace(std::vector<PlacedFile> files) {
  const auto is_mapped = [](const Declaration& declared) { return declared.mapper != nullptr; };
  if (std::ranges::none_of(declarations_ | std::views::values, is_mapped))
    return table_.sink.TakeInPlace(std::move(files));
  Info("{}: the files are read through this machine, as their rows are mapped or flattened", table_.target.name);
  return false;
}

}  // namespace lakeload
