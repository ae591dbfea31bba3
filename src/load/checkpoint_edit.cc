#include "load/checkpoint_edit.h"

#include "base/clock.h"
#include "base/ids.h"
#include "load/attachment.h"
#include "load/lineage.h"

namespace lakeload {
namespace {

// Hands on all that the table remembers, under a rule that takes no row away.
Manifest EmptyLoadAfter(const TrackedTable& table) {
  const Manifest& latest = *table.ledger()->Latest();
  arrow::FieldVector columns;
  for (const FieldPtr& field : latest.columns->fields()) {
    if (FieldPtr stored = table.state()->schema->GetFieldByName(field->name())) columns.push_back(std::move(stored));
  }
  Manifest load{.number = table.ledger()->head() + 1,
                .table_id = table.state()->id,
                .attempt = NewUuid(),
                .sealed_at_ms = NowMillis(),
                .rule = latest.rule.ForNoRows(),
                .memory = latest.memory,
                .columns = arrow::schema(std::move(columns))};
  load.load_id = kCheckpointEditPrefix + load.attempt.substr(0, 8);
  load.fold_state = InheritedFoldState(*table.ledger(), load);
  return load;
}

}  // namespace

void EditCheckpoint(TrackedTable& table, const CheckpointEdit& edit) {
  Manifest load;
  do {
    table.Recover();
    if (table.CheckpointOf(edit.before.source) != edit.before.value)
      Fail(ErrorKind::kRetry, "{} was loaded by another run meanwhile. Stop that run, and try again",
           table.name().ToString());
    load = EmptyLoadAfter(table);
    load.checkpoint = {edit.before.source, edit.after};
    if (edit.starts_epoch && !load.memory.ordering.empty()) ++load.memory.epoch;
    table.table().CheckWritable(load.rule, *load.columns);
    table.table().BeforeSeal(load);
  } while (!table.ledger()->Seal(load));
  table.Land();
  DeleteEarlierAttachments(table.table().ledger_place(), load);
}

}  // namespace lakeload
