#include "source/postgres_log/publication.h"

namespace lakeload::postgres_log {
namespace {

constexpr const char* kPublications = "SELECT *, obj_description(oid, 'pg_publication') AS comment FROM pg_publication";
constexpr const char* kRollsMember = "lakeload_slots";
constexpr int kCommentFormat = 1;
constexpr int kFirstToPublishSchemas = 150000;
constexpr int kFirstToLogGenerated = 180000;

// The entry that the publication p has for a table's schema.
constexpr const char* kSchemaEntry = R"(
(SELECT n.oid FROM pg_publication_namespace n JOIN pg_class c ON relnamespace = pnnspid
 WHERE pnpubid = p.oid AND c.oid = {}))";

// For a publication's oid, the tables that it may keep, and those that it must have.
constexpr const char* kTableChanges = R"(
SELECT CASE WHEN r.oid IS NULL THEN 'ADD' ELSE 'DROP' END, relnamespace::regnamespace || '.' || quote_ident(relname)
FROM pg_class c LEFT JOIN pg_publication_rel r ON prrelid = c.oid AND prpubid = {}
WHERE CASE WHEN r.oid IS NOT NULL THEN c.oid <> ALL ({}) ELSE c.oid = ANY ({}) END)";

constexpr const char* kNestedTables = R"(
WITH listed AS (SELECT prrelid FROM pg_publication_rel JOIN pg_publication p ON p.oid = prpubid WHERE pubname = {})
SELECT prrelid::regclass, relid FROM listed, pg_partition_ancestors(prrelid)
WHERE relid <> prrelid AND relid IN (TABLE listed))";

std::string OidsOf(const Followers& followers) {
  Names oids;
  for (const Follower& follower : followers) oids.push_back(std::to_string(follower.oid));
  return std::format("ARRAY[{}]::oid[]", Join(oids));
}

// Nothing unless the comment is lakeload's.
std::optional<Rolls> RollsOf(const Json& publication) {
  const Json comment = Json::parse(MemberOr<std::string>(publication, "comment", ""), nullptr, false);
  if (!comment.contains(kRollsMember)) return std::nullopt;
  if (MemberOr(comment, "format", 1) > kCommentFormat) {
    Fail(ErrorKind::kRefused, "the publication {} was made by a newer lakeload. Upgrade this one",
         publication.at("pubname").get<std::string>());
  }
  Rolls rolls;
  for (const auto& [slot, roll] : comment[kRollsMember].items())
    rolls[slot] = {roll.at("destination").get<std::string>(), ParseFollowers(roll.at("tables"))};
  return rolls;
}

std::string CommentOf(const Rolls& rolls) {
  Json slots;
  for (const auto& [slot, roll] : rolls)
    slots[slot] = {{"destination", roll.destination}, {"tables", FormatFollowers(roll.followers)}};
  return Dump({{"format", kCommentFormat}, {kRollsMember, slots}});
}

}  // namespace

Publication::Publication(Connection& connection, std::string name) : connection_(connection), name_(std::move(name)) {
  Read();
}

void Publication::Read() {
  const Json rows =
      RowsOf(connection_, std::format("{} WHERE pubname = {}", kPublications, Connection::QuoteText(name_)));
  row_ = rows.empty() ? Json() : rows[0];
  rolls_ = RollsOf(row_);
}

std::map<std::string, Rolls> Publication::ListOwn(Connection& connection) {
  std::map<std::string, Rolls> own;
  for (const Json& row : RowsOf(connection, kPublications)) {
    if (std::optional<Rolls> rolls = RollsOf(row)) own[row["pubname"].get<std::string>()] = *std::move(rolls);
  }
  return own;
}

Roll Publication::RollOf(const std::string& slot) const {
  return rolls_ && rolls_->contains(slot) ? rolls_->at(slot) : Roll();
}

Names Publication::PlanRoll(const std::string& slot, const Roll& roll, const Followers& joining) const {
  if (is_anothers()) return {};
  const std::string quoted = Connection::QuoteName(name_);
  Rolls rolls = rolls_.value_or(Rolls());
  rolls[slot] = roll;
  if (roll.followers.empty()) rolls.erase(slot);
  if (rolls.empty()) return exists() ? Names{"DROP PUBLICATION " + quoted} : Names();

  Names statements;
  if (!exists()) {
    statements.push_back(std::format(
        "CREATE PUBLICATION {} WITH (publish_via_partition_root = true{})", quoted,
        PQserverVersion(connection_.get()) >= kFirstToLogGenerated ? ", publish_generated_columns = stored" : ""));
  }
  Followers needed;
  for (const Roll& each : rolls | std::views::values) needed.insert(each.followers.begin(), each.followers.end());
  for (const auto& change : connection_.Run(
           std::format(kTableChanges, MemberOr<std::string>(row_, "oid", "0"), OidsOf(needed), OidsOf(joining))))
    statements.push_back(std::format("ALTER PUBLICATION {} {} TABLE ONLY {}", quoted, *change[0], *change[1]));
  if (rolls != rolls_)
    statements.push_back(
        std::format("COMMENT ON PUBLICATION {} IS {}", quoted, Connection::QuoteText(CommentOf(rolls))));
  return statements;
}

void Publication::SetRoll(const std::string& slot, const Roll& roll, const Followers& joining) {
  // Runs on other slots may share the publication.
  connection_.Execute(
      std::format("BEGIN ISOLATION LEVEL READ COMMITTED; SELECT pg_advisory_xact_lock(hashtext('{}'), hashtext({}))",
                  kRollsMember, Connection::QuoteText(name_)));
  try {
    Read();
    for (const std::string& statement : PlanRoll(slot, roll, joining)) connection_.Execute(statement);
    if (!joining.empty() && !is_anothers()) CheckNoTableIsPartOfAnother();
  } catch (const Error& error) {
    if (PQstatus(connection_.get()) == CONNECTION_OK) connection_.Execute("ROLLBACK");
    if (error.kind() != ErrorKind::kDenied) throw;
    Fail(error.kind(),
         "{}. `lakeload check` lists the grants; or name a publication that a DBA has made, with --publication",
         error.what());
  }
  connection_.Execute("COMMIT");
  Read();
}

// The changes of such a partition would come only as those of its table.
void Publication::CheckNoTableIsPartOfAnother() const {
  for (const auto& row : connection_.Run(std::format(kNestedTables, Connection::QuoteText(name_)))) {
    Fail(ErrorKind::kRefused,
         "{} is a partition of {}, so the publication {} cannot have both. Give one a --slot and a publication of its "
         "own",
         *row[0], *row[1], name_);
  }
}

Json Publication::EntryOf(const capture::SourceName& table) const {
  const Json rows =
      RowsOf(connection_,
             std::format("SELECT * FROM pg_publication_tables WHERE (pubname, schemaname, tablename) = ({}, {}, {})",
                         Connection::QuoteText(name_), Connection::QuoteText(table.schema),
                         Connection::QuoteText(table.name)));
  return rows.empty() ? Json() : rows[0];
}

bool Publication::HasGenerated(const SourceTable& table, const Attribute& column) const {
  if (column.generated != "s" || PQserverVersion(connection_.get()) < kFirstToLogGenerated) return false;
  if (!exists() || MemberOr<std::string>(row_, "pubgencols", "") == "s") return true;
  return std::ranges::contains(MemberOr(EntryOf(table.name), "attnames", Names()), column.name);
}

Findings Publication::Check(const SourceTable& table, const Names& columns) const {
  Findings findings;
  const auto problem = [&](const std::string& text, const std::string& alteration = "") {
    findings.emplace_back(
        Finding::Level::kProblem, std::format("the publication {} {}", name_, text),
        alteration.empty() ? Names()
                           : Names{std::format("ALTER PUBLICATION {} {}", Connection::QuoteName(name_), alteration)});
  };
  const auto is_set = [this](const char* flag) { return MemberOr(row_, flag, false); };
  const std::string name = table.name.ToString();
  if (!std::ranges::all_of(std::array{"pubinsert", "pubupdate", "pubdelete", "pubtruncate"}, is_set))
    problem("leaves out some kinds of change", "SET (publish = 'insert, update, delete, truncate')");
  const Json entry = EntryOf(table.name);
  if (table.is_partitioned && !is_set("pubviaroot")) {
    problem(std::format("gives the changes of {} as those of its partitions", name),
            "SET (publish_via_partition_root = true)");
  } else if (entry.is_null()) {
    problem("lacks " + name, "ADD TABLE " + Connection::QuoteName(table.name));
  }
  if (!MemberOr<std::string>(entry, "rowfilter", "").empty())
    problem(std::format("filters the rows of {}. Name another with --publication", name));
  const Names published = MemberOr(entry, "attnames", columns);
  for (const std::string& column : columns) {
    if (!std::ranges::contains(published, column))
      problem(std::format("lacks the column {} of {}. Leave it out with --columns, or name another", column, name));
  }
  return findings;
}

std::string Publication::Membership(Oid table) const {
  const std::string of_schema =
      PQserverVersion(connection_.get()) >= kFirstToPublishSchemas ? std::format(kSchemaEntry, table) : "NULL";
  return connection_
      .Run(std::format("SELECT max(concat(p.oid, '/', coalesce(r.oid, {}))) FROM pg_publication p "
                       "LEFT JOIN pg_publication_rel r ON prpubid = p.oid AND prrelid = {} WHERE pubname = {}",
                       of_schema, table, Connection::QuoteText(name_)))[0][0]
      .value_or("");
}

std::string Publication::Edition() const {
  return connection_
      .Run("SELECT max(xmin::text) FROM pg_publication WHERE pubname = " + Connection::QuoteText(name_))[0][0]
      .value_or("");
}

}  // namespace lakeload::postgres_log
