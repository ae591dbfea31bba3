#include "model/bookkeeping.h"

#include "base/error.h"

namespace lakeload {
namespace {

bool IsRole(const std::string& name) {
  return std::ranges::any_of(kMetaRoles, [&](const auto& role) { return name == role.first; });
}

std::string RoleNamed(const std::string& name, const std::optional<Names>& order_by) {
  static const std::map<std::string, std::string> synonyms = {
      {"is_deleted", "deleted"}, {"is_current", "current"}, {"order", "position"}};
  std::string role = Conform(name);
  if (const auto synonym = synonyms.find(role); synonym != synonyms.end()) role = synonym->second;
  return role == "position" && order_by ? Conform(order_by->front()) : role;
}

}  // namespace

ChangeOptions ChooseChangeOptions(const TableOptions& asked, const ChangeOptions& before, const StreamHeader& stream,
                                  const std::string& table) {
  ChangeOptions chosen = before;
  const ChangeOptions& given = asked.changes;
  for (const auto text : {&ChangeOptions::op_column, &ChangeOptions::deleted_when, &ChangeOptions::unchanged_marker}) {
    if (!(given.*text).empty()) chosen.*text = given.*text;
  }
  if (stream.has_events && !given.op_column.empty())
    Fail(ErrorKind::kUsage, "{}: the source's changes carry their own operation. Leave out --op-column", table);
  if (given.deletes) chosen.deletes = given.deletes;
  if (!chosen.deletes && (stream.has_events || !chosen.op_column.empty() || !chosen.deleted_when.empty()))
    chosen.deletes = Deletes::kSoft;
  if (given.tombstone_seconds) chosen.tombstone_seconds = given.tombstone_seconds;
  if (!given.tracked.empty() || !given.untracked.empty()) {
    chosen.tracked = given.tracked;
    chosen.untracked = given.untracked;
  }
  for (const auto& [name, column] : given.meta_columns) {
    const std::string role = RoleNamed(name, asked.order_by);
    const bool orders = std::ranges::contains(asked.order_by.value_or(Names()), role, Conform);
    if (!IsRole(role) && !orders && !before.meta_columns.contains(role)) {
      Fail(ErrorKind::kUsage,
           "--meta-columns: {} is no --order-by column, nor one of: deleted, deleted_at, position, valid_from, "
           "valid_to, current",
           Excerpt(name));
    }
    chosen.meta_columns[role] = column;
  }
  return chosen;
}

MetaColumns ChooseMetaColumns(const TableMemory& settings, const std::string& table) {
  const auto column = [&](const std::string& role, const char* usual, bool may_be_none) {
    const auto given = settings.changes.meta_columns.find(role);
    if (given == settings.changes.meta_columns.end()) return std::string(usual);
    if (given->second != "none") return given->second;
    if (!may_be_none)
      Fail(ErrorKind::kUsage, "{} cannot do without a column for {}. Name one in --meta-columns", table, role);
    return std::string();
  };
  MetaColumns meta;
  if (!settings.ordering.empty()) meta.position = column("position", "_position", false);
  if (settings.mode == Mode::kHistory) {
    meta.valid_from = column("valid_from", "_valid_from", false);
    meta.valid_to = column("valid_to", "_valid_to", false);
    meta.current = column("current", "_is_current", true);
  } else if (settings.changes.deletes == Deletes::kSoft) {
    meta.deleted = column("deleted", "_is_deleted", true);
    meta.deleted_at = column("deleted_at", "_deleted_at", !meta.deleted.empty());
  }
  return meta;
}

TypePtr MetaType(std::string MetaColumns::* role, const TypePtr& first_order) {
  if (role == &MetaColumns::deleted || role == &MetaColumns::current) return arrow::boolean();
  if (role == &MetaColumns::position) return arrow::utf8();
  const bool follows_order =
      first_order && (role != &MetaColumns::deleted_at || first_order->id() == arrow::Type::TIMESTAMP);
  return follows_order ? first_order : TimestampType();
}

void CheckMetaField(const arrow::Field& field, std::string MetaColumns::* role, const TypePtr& first_order,
                    const std::string& table) {
  const TypePtr wanted = MetaType(role, first_order);
  const arrow::Type::type id = field.type()->id();
  const bool takes_any_time =
      role == &MetaColumns::deleted_at || (wanted->id() == arrow::Type::TIMESTAMP && !first_order);
  const bool fits = wanted->Equals(*field.type()) || (takes_any_time && id == arrow::Type::TIMESTAMP) ||
                    (role == &MetaColumns::deleted_at && id == arrow::Type::DATE32);
  if (!fits) {
    Fail(ErrorKind::kRefused, "{}: the bookkeeping column {} is {}, but must be {}. Name another in --meta-columns{}",
         table, field.name(), TypeName(*field.type()), TypeName(*wanted),
         wanted == first_order ? ", or give the first --order-by column that type with --types" : "");
  }
  if (!field.nullable() && (role == &MetaColumns::deleted_at || role == &MetaColumns::valid_to)) {
    Fail(ErrorKind::kRefused,
         "{}: the bookkeeping column {} is NOT NULL, but live rows have NULL there. Drop the constraint", table,
         field.name());
  }
}

std::pair<std::string, std::optional<std::string>> ParseDeletedWhen(const std::string& text) {
  const size_t equals = text.find('=');
  if (equals == std::string::npos) return {text, std::nullopt};
  std::string_view value = Trim(std::string_view(text).substr(equals + 1));
  if (value.size() >= 2 && value.starts_with('\'') && value.ends_with('\'')) value = value.substr(1, value.size() - 2);
  return {std::string(Trim(std::string_view(text).substr(0, equals))), std::string(value)};
}

}  // namespace lakeload
