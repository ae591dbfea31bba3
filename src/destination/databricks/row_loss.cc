#include "destination/databricks/row_loss.h"

#include <algorithm>

#include "destination/databricks/fold_sql.h"
#include "destination/databricks/journal.h"
#include "destination/databricks/purge_sql.h"
#include "destination/databricks/sql_text.h"
#include "destination/databricks/write_sql.h"

namespace lakeload::databricks {
namespace {

// Of the row `target`.
std::string LiveCondition(const Names& columns, const MetaColumns& liveness) {
  const MetaColumns known = Within(liveness, columns);
  const auto value = [](const std::string& name) { return name.empty() ? "NULL" : OfTarget(name); };
  if (!liveness.valid_from.empty())
    return std::format("({} IS NULL OR coalesce({}, false))", value(known.valid_to), value(known.current));
  if (known.deleted.empty() && known.deleted_at.empty()) return "true";
  return std::format("NOT coalesce({}, {} IS NOT NULL)", value(known.deleted), value(known.deleted_at));
}

// The load is not sealed, so neither the table nor its hidden changes need have its columns yet.
class LossQuery {
 public:
  LossQuery(Catalog& catalog, const Names& path, const TableInfo& table, const Manifest& draft)
      : catalog_(catalog), path_(path), draft_(draft), columns_(table.columns) {
    for (const FieldPtr& field : draft.columns->fields()) {
      if (!std::ranges::contains(columns_, field->name())) columns_.push_back(field->name());
    }
    stored_ = RowsWithColumns(QuotePath(path), table.columns, columns_, draft.columns->fields());
  }

  // Gives `live`, and `lost` or `remaining`.
  std::string Sql(const Rebuild* rebuild, const MetaColumns& liveness) const {
    const std::string live = LiveRowCount(stored_, columns_, liveness) + " AS live";
    if (rebuild != nullptr || draft_.rule.mode == Mode::kOverwrite) {
      const std::string rows = std::format("(\n{}\n)", RowsAfterLoad(rebuild));
      return std::format("SELECT {}, {} AS remaining", live, LiveRowCount(rows, columns_, Liveness(draft_, draft_)));
    }
    std::string with;
    Names losses;
    if (draft_.rule.fold && (draft_.rows > 0 || draft_.sweeps())) {
      const FoldQuery fold(draft_, {.changes = ChangesInFiles(draft_), .stored = stored_, .hidden = Hidden(draft_)});
      with = fold.With() + "\n";
      losses.push_back(fold.LostRows());
    } else if (draft_.rule.purges_absent_keys) {
      losses.push_back(CountAbsent(LiveCondition(columns_, liveness)));
    }
    if (draft_.purge && !draft_.rule.purges_absent_keys) losses.push_back(CountAbsent(IsPurgedRow(*draft_.purge)));
    return std::format("{}SELECT {}, {} AS lost", with, live, losses.empty() ? "0" : Join(losses, " + "));
  }

 private:
  std::string Hidden(const Manifest& load) const {
    const Names path = HiddenTablePath(path_, load.table_id);
    const std::optional<TableInfo> hidden = load.rule.fold->has_hidden ? catalog_.Describe(path) : std::nullopt;
    if (!hidden) return "";
    const arrow::FieldVector fields = HiddenFields(load);
    return RowsWithColumns(QuotePath(path), hidden->columns, arrow::Schema(fields).field_names(), fields);
  }

  // The stored rows that meet the condition, and whose key the load lacks.
  std::string CountAbsent(const std::string& condition) const {
    std::string rows = stored_ + " AS target";
    if (!draft_.rule.key.empty() && draft_.rows > 0) {
      rows += std::format(" LEFT ANTI JOIN (\n{}\n) AS source ON {}", ChangesInFiles(draft_).query,
                          KeysMatch(draft_, OfSource));
    }
    return std::format("(SELECT count(*) FROM {} WHERE {})", rows, condition);
  }

  std::string RowsAfterLoad(const Rebuild* rebuild) const {
    if (!draft_.rule.fold)
      return rebuild != nullptr ? rebuild->RowsAfterAll(columns_) : RowsOf(draft_, ChangesInFiles(draft_), columns_);
    if (draft_.rule.mode == Mode::kOverwrite) {
      return FoldStatements(draft_, {.changes = ChangesInFiles(draft_)})
          .RowsAfter(std::format("(SELECT * FROM {} WHERE false)", stored_), columns_);
    }
    const Manifest all = rebuild->Combine().load;
    const std::string base = rebuild->BaseRows(columns_);
    return FoldStatements(all, {.changes = ChangesInFiles(all), .stored = base, .hidden = Hidden(all)})
        .RowsAfter(base, columns_);
  }

  Catalog& catalog_;
  const Names& path_;
  const Manifest& draft_;
  Names columns_;
  std::string stored_;
};

}  // namespace

std::string LiveRowCount(const std::string& rows, const Names& columns, const MetaColumns& liveness) {
  return std::format("(SELECT count(*) FROM {} AS target WHERE {})", rows, LiveCondition(columns, liveness));
}

RowLoss CountLoss(Catalog& catalog, const Names& path, const TableInfo& table, const Manifest& draft,
                  const Rebuild* rebuild, const MetaColumns& liveness) {
  const std::string name = Join(path, ".");
  const Statement counted = catalog.warehouse().Run(LossQuery(catalog, path, table, draft).Sql(rebuild, liveness),
                                                    "count what would be deleted from " + name, TagsOf(draft, name));
  const int64_t live = counted.Count("live").value();
  const std::optional<int64_t> remaining = counted.Count("remaining");
  return {live, std::clamp<int64_t>(remaining ? live - *remaining : counted.Count("lost").value(), 0, live)};
}

}  // namespace lakeload::databricks
