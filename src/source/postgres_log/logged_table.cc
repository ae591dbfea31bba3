#include "source/postgres_log/logged_table.h"

#include "base/log.h"

namespace lakeload::postgres_log {
namespace {

// Whether a change of type leaves every value as it was.
bool IsWidening(const Attribute& before, const Attribute& after) {
  static constexpr std::array<Oid, 3> kIntegers = {21, 23, 20};
  static constexpr std::array<Oid, 2> kTexts = {1043, 25};
  static constexpr Oid kNumeric = 1700;
  const auto is_in = [&](const auto& types) {
    return std::ranges::contains(types, before.type) && std::ranges::contains(types, after.type);
  };
  // The server refuses an integer that does not fit. A numeric's scale is the low half of its modifier.
  return is_in(kIntegers) ||
         (is_in(kTexts) && (after.modifier < 0 || (before.modifier >= 0 && after.modifier >= before.modifier))) ||
         (before.type == kNumeric && after.type == kNumeric && before.modifier % 65536 == after.modifier % 65536);
}

}  // namespace

LoggedTable::LoggedTable(Session& session, const capture::Selection& selection, Options options)
    : session_(session),
      options_(std::move(options)),
      relation_(session.database.Describe(selection)),
      source_(SourceTable::Read(session.control, selection.table)) {
  Look();
  if (!target_->starts_afresh()) return;
  const std::optional<TableMemory> memory = session_.runner.Recall(target_->table(), target_->source()).memory;
  overwrites_ = options_.table.mode.value_or(memory ? memory->mode : Mode::kAppend) == Mode::kOverwrite;
  if (!memory) return;
  if (!memory->key_is_from_source) remembered_key_ = memory->key;
  if (!memory->ordering.empty() && memory->ordering != target_->header().ordering && !overwrites_ &&
      !target_->options().run.full_refresh)
    FailBroken(std::format("it has followed {}, but this is {}", memory->ordering, target_->header().ordering));
}

Names LoggedTable::ExpectedKey() const {
  if (options_.table.mode == Mode::kAppend) return {};
  const Names asked = options_.table.key.value_or(remembered_key_);
  if (asked.empty()) return relation_.key;
  Names key = column_names();
  std::erase_if(key, [&](const std::string& name) { return !std::ranges::contains(asked, Conform(name), Conform); });
  return key;
}

void LoggedTable::Look() {
  target_.emplace(session_.runner, session_.database, relation_, options_);
  mark_ = LogMark::Of(target_->stored());
  if (mark_ || target_->starts_afresh()) return;
  // It was overwritten, with no slot to go on from.
  options_.run.full_refresh = true;
  Look();
}

void LoggedTable::LookAfterSnapshot() {
  options_.run.full_refresh = false;
  Look();
}

void LoggedTable::SetPublication(const Publication& publication) {
  publication_ = &publication;
  if (needs_slot()) KeepLoggedColumns();
}

void LoggedTable::KeepLoggedColumns() {
  std::erase_if(relation_.columns, [this](const capture::Column& column) {
    const Attribute* attribute = source_.Find(column.name);
    if (attribute == nullptr || attribute->generated.empty() || publication_->HasGenerated(source_, *attribute))
      return false;
    Warn("{}: the generated column {} is left out, as the log does not have it", relation_.Name(), column.name);
    return true;
  });
}

void LoggedTable::FailBroken(const std::string& why) const {
  Fail(ErrorKind::kRefused, "{} cannot go on from its checkpoint: {}. Take a new snapshot with --full-refresh",
       target_->table().ToString(), why);
}

void LoggedTable::CheckUnbroken() {
  SourceTable now = SourceTable::Read(session_.control, source_.name);
  if (now.oid != mark_->oid) FailBroken(std::format("{} has been replaced by another table", relation_.Name()));
  if (publication_->Membership(now.oid) != mark_->membership) {
    FailBroken(std::format("{} has not been in the publication {} all the while, so changes may be missing",
                           relation_.Name(), publication_->name()));
  }
  if (std::exchange(source_, now).attributes != now.attributes) {
    relation_ = session_.database.Describe(relation_.selection);
    KeepLoggedColumns();
  }
  const Names selected = column_names();
  for (const Attribute& column : source_.attributes) {
    if (std::ranges::contains(selected, column.name)) CheckColumn(column);
  }
  WarnOfPartitions();
  const std::string edition = publication_->Edition();
  if (!mark_->edition.empty() && edition != mark_->edition)
    WarnOfUnlogged(
        std::format("the publication {} has been altered, and may have left out changes", publication_->name()));
  mark_->edition = edition;
  mark_->columns = source_.attributes;
  mark_->files = source_.Files();
}

void LoggedTable::WarnOfUnlogged(const std::string& what) const {
  Warn("{}. The log does not tell, so {} may differ from {}; `lakeload reconcile --rows --fix` mends that", what,
       target_->table().ToString(), relation_.Name());
}

bool LoggedTable::HasNewFile(const Part& part) const {
  const auto known = mark_->files.find(part.oid);
  return known != mark_->files.end() && known->second != part.file;
}

void LoggedTable::WarnOfPartitions() const {
  if (!source_.is_partitioned || mark_->files.empty()) return;
  Names attached;
  Names rewritten;
  bool has_old_file = false;
  int64_t gone = std::ssize(mark_->files);
  for (const Part& part : source_.parts) {
    if (!mark_->files.contains(part.oid)) {
      if (part.was_attached) attached.push_back(part.name);
      continue;
    }
    --gone;
    if (HasNewFile(part)) {
      rewritten.push_back(part.name);
    } else {
      has_old_file |= part.file != 0;
    }
  }
  if (gone > 0) WarnOfUnlogged(std::format("{} has lost {}", relation_.Name(), Counted(gone, "partition")));
  if (!attached.empty()) WarnOfUnlogged(std::format("{} may have had rows when attached", Join(attached)));
  // A truncation of the whole table, which is in the log, leaves no old file.
  if (!rewritten.empty() && has_old_file)
    WarnOfUnlogged(std::format("{} may have been truncated apart from the other partitions", Join(rewritten)));
}

bool LoggedTable::HasPartition(Oid oid) const {
  return SourceTable::Read(session_.control, source_.name).Files().contains(oid);
}

// The log has nothing of what ALTER TABLE does to the rows.
void LoggedTable::CheckColumn(const Attribute& column) const {
  const std::string where = std::format("the column {} of {}", column.name, relation_.Name());
  const std::vector<Attribute>& known = mark_->columns;
  const auto before = std::ranges::find(known, column.number, &Attribute::number);
  const auto namesake = std::ranges::find(known, column.name, &Attribute::name);
  if (namesake != known.end() && namesake != before) FailBroken(where + " has been replaced by another of that name");
  if (before == known.end()) {
    // A default that differs from row to row is written into a new file, and leaves no other trace once it is dropped.
    if (!column.fills_old_rows &&
        std::ranges::none_of(source_.parts, [this](const Part& part) { return HasNewFile(part); }))
      return;
    Warn(
        "{} is new, and the log does not have the values that it gave to the rows that were there. They are NULL in "
        "{} until they change; `lakeload reconcile --rows --fix` or --full-refresh fills them in",
        where, target_->table().ToString());
    return;
  }
  if (before->name != column.name && !std::ranges::contains(options_.table.renames | std::views::keys, column.name)) {
    FailBroken(std::format("{} was named {}, and --rename '{}={}' would let it land as before", where, before->name,
                           column.name, before->name));
  }
  if ((before->type != column.type || before->modifier != column.modifier) && !IsWidening(*before, column))
    FailBroken(where + " has a new type, and the log does not have the values that were converted");
}

capture::Column LoggedTable::Describe(const Shape::Column& column) const {
  const Attribute* attribute = source_.Find(column.name);
  const auto known = std::ranges::find(relation_.columns, column.name, &capture::Column::name);
  if (known != relation_.columns.end() && attribute != nullptr && attribute->type == column.type &&
      attribute->modifier == column.modifier)
    return *known;
  // A type that has been dropped since is taken as text.
  const std::string type = *session_.control.Run(
      std::format("SELECT coalesce((SELECT format_type(oid, {}) FROM pg_type WHERE oid = {}), 'text')", column.modifier,
                  column.type))[0][0];
  return session_.database
      .Describe({.query = std::format("SELECT NULL::{} AS {}", type, Connection::QuoteName(column.name))})
      .columns.front();
}

LogMark LoggedTable::NewMark(const std::string& slot, Lsn floor) const {
  return {.floor = floor,
          .slot = slot,
          .publication = publication_->name(),
          .oid = source_.oid,
          .membership = publication_->Membership(source_.oid),
          .edition = publication_->Edition(),
          .columns = source_.attributes,
          .files = source_.Files()};
}

}  // namespace lakeload::postgres_log
