#include "source/postgres_log/table_stream.h"

namespace lakeload::postgres_log {

Names KeyOf(const capture::Feed& feed, const capture::Relation& declared) {
  Names key;
  for (const size_t column : feed.key()) key.push_back(declared.columns[column].name);
  return key;
}

TableStream::TableStream(LoadSink& sink, LoggedTable& table, Followers peers)
    : table_(table),
      peers_(std::move(peers)),
      feeds_(capture::OpenFeeds(sink, {table.target()})),
      floor_(table.mark()->floor) {
  // The log tells of a new column only with the next row, but the schema policy should not wait for that.
  const capture::Relation declared = DeclareTo(feeds_, table.relation());
  key_ = KeyOf(feed(), declared);
}

void TableStream::SetShape(const Shape& shape, Xid transaction) {
  if (shape == shape_) return;
  Flush();
  const bool had_shape = !shape_.columns.empty();
  rows_.reset();
  shape_ = shape;
  const auto is_known = [this](const Shape::Column& column) {
    const Attribute* known = table_.source().Find(column.name);
    return known != nullptr && known->type == column.type && known->modifier == column.modifier;
  };
  if (!had_shape && shape.name == table_.source().name && std::ranges::all_of(shape.columns, is_known)) return;
  table_.AwaitCatalog(transaction);
  table_.CheckUnbroken();
}

void TableStream::NoteIfPartition(Oid oid, const Shape& shape, Xid transaction) {
  if (!table_.source().is_partitioned) return;
  const auto is_unlogged_key = [this](const Shape::Column& column) {
    return !column.is_in_identity && std::ranges::contains(key_, column.name);
  };
  keyless_partitions_.erase(oid);
  // With no identity at all, the server refuses its updates and deletes.
  if (std::ranges::none_of(shape.columns, &Shape::Column::is_in_identity) ||
      std::ranges::none_of(shape.columns, is_unlogged_key))
    return;
  table_.AwaitCatalog(transaction);
  if (table_.HasPartition(oid)) keyless_partitions_.insert(oid);
}

// A change does not say which partition it is from.
bool TableStream::MayHideKey(const RowChange& change) const {
  if (!logs_key_) return true;
  if (keyless_partitions_.empty()) return false;
  return change.old_row.empty() ||
         std::ranges::any_of(key_cells_, [&](size_t cell) { return change.old_row[cell].kind != Cell::kText; });
}

void TableStream::TakeShape() {
  const capture::Relation& selected = table_.relation();
  ChangeRows::Plan plan{.relation = {.selection = selected.selection}};
  std::vector<size_t> logged;
  std::vector<size_t> own_key;
  for (size_t cell = 0; cell < shape_.columns.size(); ++cell) {
    const Shape::Column& column = shape_.columns[cell];
    if (column.is_in_identity) logged.push_back(cell);
    if (column.is_in_identity && std::ranges::contains(selected.key, column.name)) own_key.push_back(cell);
    if (!selected.selection.columns.empty() &&
        !std::ranges::contains(selected.columns, column.name, &capture::Column::name))
      continue;
    plan.relation.columns.push_back(table_.Describe(column));
    plan.cell_of.push_back(cell);
  }
  // The chosen columns have all been there since the snapshot, so this one's values came under another name.
  for (const capture::Column& column : selected.columns) {
    if (selected.selection.columns.empty() ||
        std::ranges::contains(plan.relation.columns, column.name, &capture::Column::name))
      continue;
    table_.FailBroken(
        std::format("for a while, the log of {} had no column named {}", shape_.name.ToString(), column.name));
  }
  plan.relation = DeclareTo(feeds_, std::move(plan.relation));
  plan.key = feed().key();
  for (const size_t column : plan.key) plan.identity.push_back(plan.cell_of[column]);
  key_cells_ = plan.identity;
  const auto is_logged = [&](size_t cell) { return shape_.columns[cell].is_in_identity; };
  logs_key_ = table_.source().is_partitioned || std::ranges::all_of(plan.identity, is_logged);
  if (plan.key.empty()) {
    plan.identity = !own_key.empty() && own_key.size() == selected.key.size() ? own_key
                    : !logged.empty()                                         ? logged
                                                                              : plan.cell_of;
  }
  rows_.emplace(std::move(plan));
}

void TableStream::Add(const RowChange& change, const Stamp& stamp) {
  if (!Lacks(stamp)) return;
  const size_t width = shape_.columns.size();
  if ((change.operation == 'D' ? change.old_row : change.new_row).size() != width ||
      (!change.old_row.empty() && change.old_row.size() != width))
    FailMessage("has a row that does not match its table");
  if (!rows_) TakeShape();
  if (change.operation != 'I' && MayHideKey(change))
    table_.FailBroken(std::format("for a while, the replica identity of {} lacked the key", shape_.name.ToString()));
  rows_->Add(change, stamp);
  has_news_ = true;
}

void TableStream::Truncate(const Stamp& stamp) {
  if (!Lacks(stamp)) return;
  Flush();
  feed().Truncate(stamp.position(), stamp.commit_micros);
  has_news_ = true;
}

void TableStream::Flush() {
  if (rows_ && !rows_->empty()) feed().Write(rows_->Take());
}

void TableStream::Advance(Lsn lsn) {
  if (!feed().is_wanted()) return;
  LogMark mark = *table_.mark();
  mark.floor = floor_ = std::max(floor_, lsn);
  mark.peers = peers_;
  feed().Advance(mark.Into(table_.target().NewBookmark()));
  has_news_ = false;
}

}  // namespace lakeload::postgres_log
