#include "destination/databricks/fold_query.h"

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
  rule_.is_history() ? JudgeHistory() : JudgeUpsert();
}

void FoldQuery::Define(const std::string& name, const std::string& query) {
  with_ += std::format("{} {} AS (\n{}\n)", with_.empty() ? "WITH" : ",", last_ = name, query);
}

void FoldQuery::Extend(const std::string& name, const std::string& columns, const std::string& filter) {
  Define(name, std::format("SELECT *,\n{}\nFROM {}{}", columns, last_, filter.empty() ? "" : " WHERE " + filter));
}

std::string FoldQuery::Alias(const std::string& column) const {
  return std::format("c{}", std::ranges::find(values_, column, &arrow::Field::name) - values_.begin());
}

std::string FoldQuery::Keys() const {
  return Listed(load_.rule.key, [&](const std::string& name) { return Alias(name); });
}

std::string FoldQuery::Over(std::string_view frame, std::string_view group) const {
  const std::string ties =
      rule_.is_history() ? std::format(", CASE WHEN place = {} THEN t END, id IS NULL, ends NULLS LAST", kStored) : "";
  return std::format("OVER (PARTITION BY {}{}{} ORDER BY pos, place{}, seq{})", Keys(), group.empty() ? "" : ", ",
                     group, ties, frame);
}

std::string FoldQuery::SoFar(std::string_view group) const {
  return Over(" ROWS BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW", group);
}

std::string FoldQuery::StructOf(const std::function<bool(const std::string&)>& includes) const {
  Names members = {"'_', 0"};
  for (const FieldPtr& field : values_) {
    const std::string alias = Alias(field->name());
    if (includes(field->name())) members.push_back(std::format("'{}', {}", alias, Comparable(alias, *field->type())));
  }
  return std::format("named_struct({})", Join(members));
}

// What two events of a key must share to be alike, besides being deletes or not.
std::string FoldQuery::Image() const {
  return StructOf([&](const std::string& name) {
    return name != load_.rule.load_id_column && !std::ranges::contains(load_.rule.key, name);
  });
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
  const std::string select = Select({.place = kStaged,
                                     .part = kPartColumn,
                                     .seq = seq,
                                     .op = std::format("coalesce({}, 0)", value(kOpColumn)),
                                     .pos = Position(order.empty() ? Names{seq} : order, Time("")),
                                     .time = value(rule_.meta.time()),
                                     .unchanged = value(kUnchangedColumn),
                                     .value = value});
  if (sources_.fence.empty()) return select + "\nFROM changes";
  return std::format("{}\nFROM (\n{}\n)", select, Guarded(sources_.changes, load_.rows, sources_.fence).query);
}

std::string FoldQuery::OldEvents(int place, const std::string& relation) const {
  const MetaColumns& meta = rule_.meta;
  const arrow::FieldVector columns = place == kHidden ? HiddenFields(load_) : load_.columns->fields();
  const auto value = [&](const std::string& name) {
    return FindField(columns, name) ? "target." + QuoteName(name) : "NULL";
  };
  EventTerms terms{.place = place, .op = "0", .time = value(meta.time()), .value = value};
  Names order = load_.rule.order_by | std::views::transform(value) | std::ranges::to<Names>();
  // A version that another writer made is placed by its start, unless its order columns are later.
  if (rule_.is_history() && !load_.memory.order_by.empty())
    order[0] = std::format("greatest({}, {})", order[0], terms.time);
  terms.pos = Position(order.empty() ? Names{"-1L"} : order, terms.time);
  Names filters;
  if (place == kHidden) {
    terms.seq = value(kLoadNumberColumn);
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
  Extend("settled", std::format("lead(place) {0} AS next_place, lead(t) {0} AS next_t", Over("")),
         std::format("place < {} AND NOT (place = {} AND seq = {})", kStaged, kHidden, load_.number));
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
        "coalesce(last_value(CASE WHEN NOT ({0}) THEN named_struct('v', {1}) END, true) {2}, "
        "first_value(named_struct('v', {1})) {2}).v",
        Join(keeps, " OR "), own, SoFar());
  }
  own = std::format("CASE WHEN op = 0 THEN {} END", own);
  if (keeps.empty()) return own;
  return std::format("(last_value(CASE WHEN op > 0 OR NOT ({}) THEN named_struct('v', {}) END, true) {}).v",
                     Join(keeps, " OR "), own, SoFar());
}

void FoldQuery::Inherit() {
  const std::string has_previous = std::format("lag(op) {} {}", Over(""), rule_.is_soft() ? "IS NOT NULL" : "<=> 0");
  Define(
      "inherited",
      std::format(
          "SELECT place, part, seq, op, pos, t, ends, id,\nop = 0 AND coalesce(unchanged, '') <> '' AND NOT ({}) AS "
          "is_orphan,\n{}\nFROM {}",
          has_previous,
          Listed(
              values_, [&](const FieldPtr& field) { return Inherited(field) + " AS " + Alias(field->name()); }, ",\n"),
          last_));
}

void FoldQuery::JudgeUpsert() {
  Extend(
      "ranked",
      std::format(
          "last_value(CASE WHEN place = {0} THEN named_struct('deletes', op > 0, 'image', {1}) END, true) {2} AS was,\n"
          "max(CASE WHEN place = {3} THEN pos END) {2} AS tombstone,\n"
          "bool_or(place = {0} OR op <> 1) {2} AS has_image, bool_or(place = {4}) {2} AS has_staged,\n"
          "bool_or(is_orphan) {2} AS orphan, lead(place) {5} IS NULL AS is_newest",
          kStored, Image(), SoFar(), kHidden, kStaged, Over("")));
  const std::vector<Truncation>& truncations = load_.fold_state.truncations;
  const std::string is_truncated = truncations.empty() ? "false" : "pos < " + PositionOf(truncations.back());
  Extend("swept",
         std::format("op = 0 AND ({0} OR {1}) AS is_swept,\nCASE WHEN op > 0 THEN t WHEN {0} THEN {2} WHEN {1} THEN "
                     "{3} END AS since",
                     is_truncated, load_.rule.purges_absent_keys ? "NOT has_staged" : "false",
                     Time(truncations.empty() ? "" : truncations.back().time), Time(load_.fold_state.purge_time)),
         "is_newest");
  Extend("folded", std::format("op > 0 OR is_swept AS flag, (op = 0 AND NOT is_swept) OR {} AS has_row",
                               !rule_.is_soft()                    ? "false"
                               : load_.memory.hides_unseen_deletes ? "has_image"
                                                                   : "true"));
  Extend("actions",
         std::format(
             "has_row AND (place = {0} OR is_swept) AND NOT (was.deletes <=> flag AND was.image <=> {1}) AS writes,\n"
             "NOT has_row AND was IS NOT NULL AS removes,\n"
             "{2} AND place = {0} AND op > 0 AND NOT has_row AND NOT (tombstone <=> pos) AS hides",
             kStaged, Image(), rule_.has_hidden));
  Extend(
      "verdicts",
      std::format(
          "CASE WHEN place < {} OR is_swept OR NOT (writes OR removes OR hides) THEN NULL WHEN op > 0 THEN 'deleted'\n"
          "WHEN was.deletes <=> false THEN 'updated' ELSE 'inserted' END AS outcome,\n"
          "is_swept AND was.deletes <=> false AS purges",
          kStaged));
}

void FoldQuery::JudgeHistory() {
  const bool has_positions = !load_.rule.order_by.empty();
  std::string filter;
  Extend("keyed",
         std::format(
             "{} AS image, lead(place) {} IS NULL AS is_last, bool_or(place = {}) OVER (PARTITION BY {}) AS has_staged",
             Image(), Over(""), kStaged, Keys()));
  if (load_.rule.purges_absent_keys) {
    // A key that a full refresh has is back, even with the position that it had when it was purged.
    filter = std::format("NOT (is_last AND has_staged AND place = {} AND id IS NULL)", kStored);
    // A new epoch tells the source's past again.
    if (!rule_.meta.position.empty()) filter += std::format(" AND (is_last OR place < {})", kStaged);
  }
  Extend("tied",
         std::format("coalesce(lag(pos) {0} = pos AND lag(place) {0} > {1} AND NOT (lag(place) {0} = {2} AND place = "
                     "{2}), false) AS supersedes",
                     Over(""), kTruncation, kStored),
         filter);
  Extend("numbered", std::format("count_if(NOT supersedes) {} AS step", SoFar()));
  Extend("superseded", std::format("first_value(t) {0} AS first_t, lead(place) {1} IS NULL AS counts,\n"
                                   "last_value(CASE WHEN id IS NOT NULL THEN named_struct('id', id, 'image', image, "
                                   "'t', t, 'ends', ends) END, true) {0} AS stored,\n"
                                   "last_value(CASE WHEN place = {2} THEN named_struct('deletes', op > 0, 'image', "
                                   "image) END, true) {0} AS hidden",
                                   SoFar("step"), Over("", "step"), kHidden));
  const std::string tracked = StructOf([&](const std::string& name) { return load_.rule.Tracks(name); });
  // What was settled stays so, whatever is tracked now.
  Extend(
      "steps",
      std::format(
          "max(first_t) {0} AS shown_t, lag(op) {1} <=> 0 AS follows_version, lag(image) {1} AS image_before,\n"
          "op = 0 AND lag(op) {1} <=> 0 AND CASE WHEN lag(place) {1} < {2} AND place < {2} THEN lag(place) {1} = {3}\n"
          "ELSE lag({4}) {1} <=> {4} END AS continues",
          SoFar(), Over(""), kStaged, kHidden, tracked),
      "counts");
  Extend(
      "bounded",
      std::format("count_if(NOT continues) {0} AS version, lead(shown_t) {1} AS closed_t, lead(place) {1} AS closer,\n"
                  "NOT coalesce(lead(continues) {1}, false) AS ends_version",
                  SoFar(), Over("")));
  const std::string is_absent = load_.rule.purges_absent_keys ? "NOT has_staged" : "false";
  const std::string whole = Over(" ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING", "version");
  Extend(
      "versions",
      std::format(
          "first_value(shown_t) {0} AS since, last_value(stored, true) {0} AS kept, op = 0 AND ends_version AS shows,\n"
          "CASE WHEN closer IS NULL AND {1} THEN greatest(shown_t, {2}) ELSE closed_t END AS till,\n"
          "coalesce(hidden.deletes = (op > 0) AND hidden.image <=> image, false) AS is_hidden",
          whole, is_absent, Time(load_.fold_state.purge_time)));
  const std::string is_repeat =
      has_positions ? "CASE WHEN stored IS NULL THEN is_hidden ELSE op = 0 AND stored.image <=> image END"
                    : "CASE WHEN follows_version THEN op = 0 AND image_before <=> image ELSE op > 0 END";
  Extend("actions",
         std::format("shows AND NOT (kept.image <=> image AND kept.t <=> since AND kept.ends <=> till) AS writes,\n"
                     "stored IS NOT NULL AND (op > 0 OR NOT (kept.id <=> stored.id)) AS removes,\n"
                     "{0} AND (place IN ({1}, {2}) OR id IS NOT NULL) AND (op > 0 OR continues OR NOT ends_version) "
                     "AND NOT is_hidden AS hides,\n"
                     "CASE WHEN place < {2} OR {3} THEN NULL WHEN op > 0 THEN 'deleted'\n"
                     "WHEN follows_version OR stored IS NOT NULL OR hidden.deletes <=> false THEN 'updated' ELSE "
                     "'inserted' END AS outcome",
                     rule_.has_hidden, kHidden, kStaged, is_repeat));
  Define("verdicts",
         std::format(
             "SELECT {}, part, op, first_t AS t, writes, removes, hides, outcome, since, till, till IS NULL AS flag,\n"
             "CASE WHEN shows THEN kept.id ELSE stored.id END AS id, is_orphan AS orphan,\n"
             "writes AND kept IS NOT NULL AND kept.ends IS NULL AND coalesce(closer = {}, {}) AS purges\nFROM actions",
             Listed(values_, [&](const FieldPtr& field) { return Alias(field->name()); }), kTruncation, is_absent));
}

}  // namespace lakeload::databricks
