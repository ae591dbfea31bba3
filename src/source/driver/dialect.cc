#include "source/driver/dialect.h"

#include <map>

#include "base/error.h"
#include "base/number_text.h"
#include "base/time_text.h"

namespace lakeload::driver {
namespace {

// Nothing for NULL, and for a time that is no moment, such as an infinite one.
std::optional<int64_t> CursorValue(const Relation& relation, size_t cursor, CursorKind kind, const TextRows& result,
                                   bool rounds_up) {
  const std::optional<std::string>& text = result.at(0).at(0);
  if (!text) return std::nullopt;
  if (const std::optional<int64_t> number = IntegerOf<int64_t>(*text)) return number;
  if (kind == CursorKind::kNumber) {
    Fail(ErrorKind::kBadInput, "{}, column {}: \"{}\" is not a whole number of 64 bits, so it cannot be a cursor",
         relation.Name(), relation.columns[cursor].name, Excerpt(*text));
  }
  return ParseDateTime(*text).transform(
      [&](const ParsedTime& time) { return time.micros + (rounds_up && time.finer_than_micros ? 1 : 0); });
}

}  // namespace

std::string SqlDateTime(int64_t micros) {
  return FormatDateTime(std::clamp(micros, kFirstMicros, kLastMicros), 6).replace(10, 1, " ");
}

std::string Dialect::QuoteTable(const SourceName& table) const {
  return table.schema.empty() ? QuoteName(table.name) : QuoteName(table.schema) + "." + QuoteName(table.name);
}

// The user's SQL may end in a comment, so a new line follows it.
std::string Dialect::From(const Selection& selection, const std::string& condition) const {
  Names conditions;
  for (const std::string& part : {selection.filter, condition}) {
    if (!part.empty()) conditions.push_back(std::format("({}\n)", part));
  }
  return std::format("FROM {}{}{}",
                     selection.query.empty() ? QuoteTable(selection.table)
                                             : std::format("({}\n) lakeload_query", selection.BareQuery()),
                     conditions.empty() ? "" : " WHERE ", Join(conditions, " AND "));
}

std::string Dialect::ColumnList(const Relation& relation) const {
  Names list;
  for (const Column& column : relation.columns) {
    const std::string name = QuoteName(column.name);
    const std::string projection = Projection(column);
    list.push_back(projection == name ? name : std::format("{} AS {}", projection, name));
  }
  return Join(list);
}

std::string Dialect::SelectAll(const Selection& selection) const {
  return selection.query.empty() ? "SELECT * " + From({.table = selection.table}, "1 = 0") : selection.BareQuery();
}

std::string Dialect::Select(const Relation& relation, const std::optional<CursorRange>& range) const {
  const Selection& selection = relation.selection;
  std::string condition;
  if (range && (range->lowest || range->highest)) {
    const Column& column = relation.columns[range->column];
    const std::string cursor = Cursor(column, range->kind);
    Names bounds;
    if (range->lowest) bounds.push_back(std::format("{} >= {}", cursor, Bound(column, range->kind, *range->lowest)));
    if (range->highest) bounds.push_back(std::format("{} <= {}", cursor, Bound(column, range->kind, *range->highest)));
    condition = std::format("{} IS NULL OR {}", cursor, Join(bounds, " AND "));
  }
  const auto is_plain = [this](const Column& column) { return Projection(column) == QuoteName(column.name); };
  if (!selection.query.empty() && selection.filter.empty() && condition.empty() &&
      std::ranges::all_of(relation.columns, is_plain)) {
    return selection.BareQuery();
  }
  return std::format("SELECT {} {}", ColumnList(relation), From(selection, condition));
}

std::string Dialect::SelectNothing(const Relation& relation) const {
  return std::format("SELECT {} {}", ColumnList(relation), From(relation.selection, "1 = 0"));
}

std::string Dialect::Aggregate(const Selection& selection, const std::string& function,
                               const std::string& condition) const {
  return std::format("SELECT {} {}", function, From(selection, condition));
}

CursorSurvey Dialect::Survey(const Relation& relation, size_t cursor, CursorKind kind, int64_t now,
                             const RunSql& run) const {
  const Column& column = relation.columns[cursor];
  const std::string value = Cursor(column, kind);
  const std::string highest = CursorText(column, std::format("MAX({})", value));
  const TextRows of_all = run(Aggregate(relation.selection, highest));
  CursorSurvey survey{.kind = kind, .highest = CursorValue(relation, cursor, kind, of_all, /*rounds_up=*/true)};
  if (kind == CursorKind::kNumber) return survey;
  const std::string is_past = std::format("{} <= {}", value, Bound(column, kind, now));
  const TextRows of_past =
      survey.highest && *survey.highest <= now ? of_all : run(Aggregate(relation.selection, highest, is_past));
  survey.highest_past = CursorValue(relation, cursor, kind, of_past, /*rounds_up=*/false);
  return survey;
}

std::vector<size_t> PlacesOf(const Relation& relation, const Names& result) {
  std::vector<size_t> places;
  for (const Column& column : relation.columns) {
    const auto found = std::ranges::find(result, column.name);
    if (found == result.end())
      Fail(ErrorKind::kRetry, "{} lost the column {} while it was read. Run it again", relation.Name(), column.name);
    places.push_back(found - result.begin());
  }
  return places;
}

CursorKind KindOfCursor(const Relation& relation, size_t cursor) {
  const Column& column = relation.columns[cursor];
  if (!column.type) FailAsCursor(relation, cursor);
  const arrow::DataType& type = *column.type;
  const auto* decimal = dynamic_cast<const arrow::DecimalType*>(&type);
  if (column.is_row_version || arrow::is_integer(type.id()) || (decimal != nullptr && decimal->scale() == 0))
    return CursorKind::kNumber;
  if (type.Equals(*TimestampType())) return CursorKind::kInstant;
  if (type.Equals(*TimestampNtzType()) || type.id() == arrow::Type::DATE32) return CursorKind::kLocalTime;
  FailAsCursor(relation, cursor);
}

void FailAsCursor(const Relation& relation, size_t cursor) {
  const Column& column = relation.columns[cursor];
  Fail(ErrorKind::kUsage,
       "{}, column {} ({}): a cursor must be a whole number or a time. Name another with --cursor, or use --capture "
       "diff",
       relation.Name(), column.name, column.declared);
}

Names NarrowestKey(const TextRows& index_columns) {
  std::map<std::string, Names> indexes;
  for (const auto& row : index_columns) indexes[*row[0]].push_back(row[1].value_or(""));
  Names key;
  for (const Names& columns : std::views::values(indexes)) {
    if (!std::ranges::contains(columns, "") && (key.empty() || columns.size() < key.size())) key = columns;
  }
  return key;
}

void SettleColumns(Relation& relation) {
  if (relation.columns.empty()) Fail(ErrorKind::kUsage, "{} has no columns. Give --query a SELECT", relation.Name());
  std::set<std::string> names;
  for (const Column& column : relation.columns) {
    if (column.name.empty() || !names.insert(column.name).second) {
      Fail(ErrorKind::kUsage, "{} has {}. Give each a name of its own with AS", relation.Name(),
           column.name.empty() ? "a column with no name" : "two columns named " + column.name);
    }
  }
  if (!std::ranges::all_of(relation.key, [&](const std::string& name) { return names.contains(name); }))
    relation.key.clear();
  relation.KeepSelectedColumns();
}

Finding CheckReading(const Relation& relation, const std::function<void()>& read, const std::string& grant) {
  try {
    read();
    return {.text = std::format("{} can be read", relation.Name())};
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::kRetry) throw;
    const bool has_remedy = error.kind() == ErrorKind::kDenied && relation.selection.query.empty() && !grant.empty();
    return {.level = Finding::Level::kProblem,
            .text = std::format("{} cannot be read: {}", relation.Name(), error.what()),
            .remedy = has_remedy ? Names{grant} : Names{}};
  }
}

Finding CheckOpenTransactions(bool can_see, const std::string& grant) {
  if (can_see) return {.text = "open transactions can be seen"};
  return {.level = Finding::Level::kWarning,
          .text = "open transactions cannot be seen, so a cursor can miss the rows of one that outlasts --overlap",
          .remedy = grant.empty() ? Names{} : Names{grant}};
}

TypePtr DecimalType(int64_t precision, int64_t scale) {
  const int64_t places = std::max<int64_t>(scale, 0);
  const int64_t digits = std::max<int64_t>(precision - scale, 0) + places;
  if (precision < 1 || digits > kMaxDecimalDigits) return nullptr;
  return arrow::decimal128(static_cast<int32_t>(digits), static_cast<int32_t>(places));
}

void SetDecimal(Column& column, int64_t precision, int64_t scale) {
  const TypePtr decimal = DecimalType(precision, scale);
  column.type = decimal ? decimal : arrow::utf8();
  column.is_spelled_out = !decimal;
}

}  // namespace lakeload::driver
