#include "destination/databricks/fold_query.h"

#include "destination/databricks/fold_rules.h"
#include "destination/databricks/sql_text.h"

namespace lakeload::databricks {

// NULL unless they are set.
struct FoldQuery::EventTerms {
  int place;
  std::string part = "0";
  std::string seq = "0L";
  std::string op;
  std::string pos;
  std::string time = "NULL";
  std::string ends = "NULL";
  std::string id = "NULL";
  std::string unchanged = "NULL";
  std::function<std::string(const std::string&)> value;
};

FoldQuery::FoldQuery(const Manifest& load, Sources sources)
    : load_(load), rule_(*load.rule.fold), sources_(std::move(sources)), values_(ValueFields(load)) {
  const FieldPtr time = load.columns->GetFieldByName(rule_.meta.time());
  time_type_ = SqlType(time ? *time->type() : *TimestampType());
  Define("changes", sources_.changes.query);
  Names events = {StagedEvents()};
  if (!sources_.stored.empty()) events.push_back(OldEvents(kStored, sources_.stored));
  if (!sources_.hidden.empty()) events.push_back(OldEvents(kHidden, sources_.hidden));
  Define("events", Join(events, "\nUNION ALL\n"));
  if (rule_.is_history()) AddInferredEvents();
  Inherit();
  Judge();
}

void FoldQuery::Define(const std::string& name, const std::string& query) {
  with_ += std::format("{} {} AS (\n{}\n)", with_.empty() ? "WITH" : ",", last_ = name, query);
}

std::string FoldQuery::Alias(const std::string& column) const {
  return std::format("c{}", std::ranges::find(values_, column, &arrow::Field::name) - values_.begin());
}

std::string FoldQuery::Keys() const {
  return Listed(load_.rule.key, [&](const std::string& name) { return Alias(name); });
}

std::string FoldQuery::LostRows() const {
  if (!rule_.is_history()) return "(SELECT count_if(flag AND was.deletes <=> false) FROM actions)";
  return std::format(
      "(SELECT count(*) FROM (SELECT 1 FROM actions GROUP BY {}\nHAVING bool_or(stored IS NOT NULL AND stored.ends IS "
      "NULL) AND NOT bool_or(shows AND till IS NULL)))",
      Keys());
}

std::string FoldQuery::Order() const {
  if (!rule_.is_history()) return "pos, place, seq, part";
  return std::format("pos, place, CASE WHEN place = {} THEN t END, id IS NULL, ends NULLS LAST, seq, part", kStored);
}

std::string FoldQuery::StructOf(const std::function<bool(const std::string&)>& includes) const {
  Names members = {"'_', 0"};
  for (const FieldPtr& field : values_) {
    const std::string alias = Alias(field->name());
    if (includes(field->name())) members.push_back(std::format("'{}', {}", alias, Comparable(alias, *field->type())));
  }
  return std::format("named_struct({})", Join(members));
}

std::string FoldQuery::VersionId(const std::string& table) const {
  Names columns = load_.rule.order_by;
  columns.insert(columns.end(), {rule_.meta.valid_from, rule_.meta.valid_to});
  return std::format("struct({})",
                     Listed(columns, [&](const std::string& name) { return table + "." + QuoteName(name); }));
}

std::string FoldQuery::Time(const std::string& text) const {
  return std::format("CAST({} AS {})", text.empty() ? "NULL" : QuoteString(text), time_type_);
}

// Versions from before the table had positions go by their time. `after` is 1 just after the position.
std::string FoldQuery::Position(const Names& terms, const std::string& time, int after) const {
  Names members;
  for (const std::string& term : terms) members.push_back(std::format("'p{}', {}", members.size(), term));
  if (rule_.is_history()) {
    if (!rule_.meta.position.empty())
      members.push_back(std::format("'start', CASE WHEN {} IS NULL THEN {} END", terms[0], time));
    members.push_back(std::format("'after', {}", after));
  }
  return std::format("named_struct({})", Join(members));
}

std::string FoldQuery::PositionOf(const Truncation& truncation) const {
  Names terms;
  for (const auto& [text, name] : std::views::zip(truncation.position, load_.rule.order_by))
    terms.push_back(ReadLiteral(QuoteString(text), *load_.columns->GetFieldByName(name)->type()));
  return Position(terms.empty() ? Names{std::format("{}L", truncation.rows_before)} : terms, Time(""));
}

std::string FoldQuery::Select(const EventTerms& terms) const {
  return std::format(
      "SELECT {} AS place, {} AS part, {} AS seq, {} AS op, {} AS pos, CAST({} AS {}) AS t,\n"
      "CAST({} AS {}) AS ends, {} AS id, CAST({} AS STRING) AS unchanged,\n{}",
      terms.place, terms.part, terms.seq, terms.op, terms.pos, terms.time, time_type_, terms.ends, time_type_, terms.id,
      terms.unchanged, Listed(values_, [&](const FieldPtr& field) {
        const std::string value = terms.value(field->name());
        return std::format("{} AS {}",
                           value == "NULL" ? std::format("CAST(NULL AS {})", SqlType(*field->type())) : value,
                           Alias(field->name()));
      }));
}

std::string FoldQuery::StagedEvents() const {
  const auto value = [&](const std::string& name) {
    return FindField(sources_.changes.columns, name) ? QuoteName(name) : "NULL";
  };
  // Rows are numbered within their load, and only a replacement folds several. It has no truncation.
  const std::string seq =
      load_.fold_state.truncates ? kRowColumn : std::format("{} * {}L + {}", kPartColumn, int64_t{1} << 40, kRowColumn);
  const Names order = load_.rule.order_by | std::views::transform(QuoteName) | std::ranges::to<Names>();
  std::string time = value(rule_.delete_time_column.empty() ? rule_.meta.time() : rule_.delete_time_column);
  if (!rule_.delete_time.empty())
    time = std::format("CASE WHEN {} > 0 THEN coalesce({}, {}) END", value(kOpColumn), time, Time(rule_.delete_time));
  const std::string select = Select({.place = kStaged,
                                     .part = kPartColumn,
                                     .seq = seq,
                                     .op = std::format("coalesce({}, 0)", value(kOpColumn)),
                                     .pos = Position(order.empty() ? Names{seq} : order, Time("")),
                                     .time = time,
                                     .unchanged = value(kUnchangedColumn),
                                     .value = value});
  if (sources_.fence.empty()) return select + "\nFROM changes";
  return std::format("{}\nFROM (\n{}\n)", select, Guarded(sources_.changes, load_.rows, sources_.fence).query);
}

std::string FoldQuery::OldEvents(int place, const std::string& relation) const {
  const MetaColumns& meta = rule_.meta;
  const arrow::FieldVector columns = place == kHidden ? HiddenFields(load_) : load_.columns->fields();
  const auto value = [&](const std::string& name) { return FindField(columns, name) ? OfTarget(name) : "NULL"; };
  EventTerms terms{.place = place, .op = "0", .time = value(meta.time()), .value = value};
  Names order = load_.rule.order_by | std::views::transform(value) | std::ranges::to<Names>();
  // A version that another writer made is placed by its start, unless its order columns are later.
  if (rule_.is_history() && !load_.memory.order_by.empty())
    order[0] = std::format("greatest({}, {})", order[0], terms.time);
  terms.pos = Position(order.empty() ? Names{"-1L"} : order, terms.time);
  Names filters;
  if (place == kHidden) {
    terms.seq = value(kLoadNumberColumn);
    terms.part = value(kSealedAtColumn);  // Orders those of a replay, which share its number.
    terms.op = value(kOpColumn);
    for (const auto& [first, last] : load_.fold_state.void_loads)
      filters.push_back(std::format("{} NOT BETWEEN {} AND {}", terms.seq, first, last));
    if (load_.hidden_since_ms() > 0)
      filters.push_back(std::format("{} >= {}", value(kSealedAtColumn), load_.hidden_since_ms()));
  } else if (rule_.is_history()) {
    terms.ends =
        std::format("CASE WHEN NOT coalesce({}, false) THEN {} END", value(meta.current), value(meta.valid_to));
    terms.id = VersionId("target");
    // Where arrival is the order, nothing can be late.
    if (order.empty()) filters.push_back(terms.ends + " IS NULL");
  } else if (rule_.is_soft()) {
    terms.op = std::format("CASE WHEN coalesce({}, {} IS NOT NULL) THEN {} ELSE 0 END", value(meta.deleted), terms.time,
                           std::to_underlying(Op::kDeletedRow));
  }
  std::string query = std::format("{}\nFROM {} AS target", Select(terms), relation);
  if (!load_.sweeps())
    query += " LEFT SEMI JOIN changes ON " +
             KeysMatch(load_, [](const std::string& name) { return "changes." + QuoteName(name); });
  return filters.empty() ? query : query + "\nWHERE " + Join(filters, " AND ");
}

// Each truncation is a delete of every key. A version may also have been closed by something that left no change: a
// purge, or another writer. This load's own hidden changes explain nothing, as the table may not have the load yet.
void FoldQuery::AddInferredEvents() {
  const auto keys_only = [&](const std::string& name) {
    return std::ranges::contains(load_.rule.key, name) ? Alias(name) : "NULL";
  };
  if (!load_.fold_state.truncations.empty()) {
    const std::string truncations = Listed(load_.fold_state.truncations, [&](const Truncation& truncation) {
      return std::format("named_struct('pos', {}, 't', {})", PositionOf(truncation), Time(truncation.time));
    });
    Define(
        "with_truncations",
        std::format(
            "SELECT * FROM events\nUNION ALL\n{}\nFROM (SELECT DISTINCT {} FROM events)\nLATERAL VIEW "
            "explode(array({})) AS truncation",
            Select(
                {.place = kTruncation, .op = "1", .pos = "truncation.pos", .time = "truncation.t", .value = keys_only}),
            Keys(), truncations));
  }
  if (load_.rule.order_by.empty() || sources_.stored.empty()) return;
  const std::string all = last_;
  Define("settled", std::format("SELECT *, lead(place) OVER in_order AS next_place, lead(t) OVER in_order AS next_t\n"
                                "FROM {} WHERE place < {} AND NOT (place = {} AND seq = {})\n"
                                "WINDOW in_order AS (PARTITION BY {} ORDER BY {})",
                                all, kStaged, kHidden, load_.number, Keys(), Order()));
  Names own;
  Names at_end;
  for (const std::string& name : load_.rule.order_by) {
    own.push_back(std::format("pos.p{}", own.size()));
    const bool is_time = at_end.empty() && rule_.meta.position.empty();
    at_end.push_back(is_time ? "ends"
                     : !rule_.meta.position.empty()
                         ? own[0]
                         : ReadLiteral("NULL", *load_.columns->GetFieldByName(name)->type()));
  }
  const std::string position = std::format("greatest({}, {})", Position(own, "t", 1), Position(at_end, "ends"));
  Define("with_ends",
         std::format("SELECT * FROM {}\nUNION ALL\n{}\nFROM settled WHERE ends IS NOT NULL AND (next_place IS NULL OR "
                     "next_t > ends)",
                     all, Select({.place = kStored, .op = "1", .pos = position, .time = "ends", .value = keys_only})));
}

std::string FoldQuery::Inherited(const FieldPtr& field) const {
  const std::string& name = field->name();
  std::string own = Alias(name);
  if (load_.rule.Identifies(name) || name == load_.rule.load_id_column) return own;
  Names parts;
  for (size_t part = 0; part < sources_.changes.parts.size(); ++part) {
    if (!std::ranges::contains(sources_.changes.parts[part], name)) parts.push_back(std::to_string(part));
  }
  Names keeps;
  if (!parts.empty()) keeps.push_back(std::format("(place = {} AND part IN ({}))", kStaged, Join(parts)));
  if (FindField(sources_.changes.columns, kUnchangedColumn))
    keeps.push_back(std::format("coalesce(contains(unchanged, {}), false)", QuoteString(UnchangedTag(name))));
  if (rule_.is_soft()) {
    keeps.push_back(std::format("op = {}", std::to_underlying(Op::kDelete)));
    return std::format(
        "coalesce(last_value(CASE WHEN NOT ({0}) THEN named_struct('v', {1}) END, true) OVER so_far,\n"
        "  first_value(named_struct('v', {1})) OVER so_far).v",
        Join(keeps, " OR "), own);
  }
  own = std::format("CASE WHEN op = 0 THEN {} END", own);
  if (keeps.empty()) return own;
  return std::format("(last_value(CASE WHEN op > 0 OR NOT ({}) THEN named_struct('v', {}) END, true) OVER so_far).v",
                     Join(keeps, " OR "), own);
}

void FoldQuery::Inherit() {
  const std::string values =
      Listed(values_, [&](const FieldPtr& field) { return Inherited(field) + " AS " + Alias(field->name()); }, ",\n");
  Define("inherited",
         std::format("SELECT place, part, seq, op, pos, t, ends, id,\n"
                     "op = 0 AND coalesce(unchanged, '') <> '' AND NOT (lag(op) OVER in_order {0}) AS is_orphan,\n"
                     "{1}\nFROM {2}\n"
                     "WINDOW in_order AS (PARTITION BY {3} ORDER BY {4}),\n"
                     "so_far AS (PARTITION BY {3} ORDER BY {4} ROWS UNBOUNDED PRECEDING)",
                     rule_.is_soft() ? "IS NOT NULL" : "<=> 0", values, last_, Keys(), Order()));
}

void FoldQuery::Judge() {
  const std::vector<Truncation>& truncations = load_.fold_state.truncations;
  const auto truth = [](bool value) { return value ? "true" : "false"; };
  const std::map<std::string_view, std::string> terms = {
      {"truncation", std::to_string(kTruncation)},
      {"hidden", std::to_string(kHidden)},
      {"stored", std::to_string(kStored)},
      {"staged", std::to_string(kStaged)},
      {"load", std::to_string(load_.number)},
      {"key", Keys()},
      {"order", Order()},
      {"values", Listed(values_, [&](const FieldPtr& field) { return Alias(field->name()); })},
      {"image", StructOf([&](const std::string& name) {
         if (std::ranges::contains(load_.rule.key, name)) return false;
         return name != load_.rule.load_id_column || load_.rule.Identifies(name);
       })},
      {"tracked", StructOf([&](const std::string& name) { return load_.rule.Tracks(name); })},
      {"is_truncated", truncations.empty() ? "false" : "pos < " + PositionOf(truncations.back())},
      {"truncation_time", Time(truncations.empty() ? "" : truncations.back().time)},
      {"purges", truth(load_.rule.purges_absent_keys)},
      {"purge_time", Time(load_.fold_state.purge_time)},
      {"is_soft", truth(rule_.is_soft())},
      {"hides_unseen", truth(load_.memory.hides_unseen_deletes)},
      {"has_hidden", truth(rule_.has_hidden)},
      {"has_positions", truth(!load_.rule.order_by.empty())},
      {"has_epochs", truth(!rule_.meta.position.empty())},
  };
  // In one pass, since a term may hold users' text.
  const Names pieces = Split(rule_.is_history() ? kHistorySql : kUpsertSql, '$');
  with_ += pieces[0];
  for (const std::string_view piece : pieces | std::views::drop(1)) {
    const size_t end = piece.find_first_not_of("abcdefghijklmnopqrstuvwxyz_");
    with_.append(terms.at(piece.substr(0, end))).append(piece.substr(end));
  }
}

}  // namespace lakeload::databricks
