#include "source/postgres_log/catalog.h"

#include "base/clock.h"
#include "base/log.h"

namespace lakeload::postgres_log {
namespace {

// The table and its partitions, each with the columns that identify its rows in the log.
constexpr const char* kIdentityQuery = R"(
SELECT c.oid::regclass::text AS name, relkind AS kind, relpersistence = 'p' AS is_logged, relreplident = 'f' AS is_full,
       relkind = 'r' AND EXISTS (SELECT FROM pg_inherits WHERE inhparent = c.oid) AS has_heirs,
       ARRAY(SELECT attname FROM pg_index JOIN pg_attribute ON attrelid = indrelid
             WHERE indrelid = c.oid AND attnum = ANY ((indkey::int2[])[:indnkeyatts - 1]) AND indisvalid AND indimmediate
               AND CASE relreplident WHEN 'd' THEN indisprimary WHEN 'i' THEN indisreplident END) AS identity
FROM pg_class c WHERE c.oid = {0} OR c.oid IN (SELECT relid FROM pg_partition_tree({0})))";

constexpr const char* kUniqueKeysQuery = R"(
SELECT indimmediate AS is_immediate,
       ARRAY(SELECT attname FROM pg_attribute
             WHERE attrelid = indrelid AND attnum = ANY ((indkey::int2[])[:indnkeyatts - 1])) AS columns
FROM pg_index WHERE indrelid = {} AND indisunique AND indexprs IS NULL AND indpred IS NULL)";

// It takes no lock, unlike pg_partition_tree. A table's row type is written as the table is made.
constexpr const char* kPartsQuery = R"(
WITH RECURSIVE part(id, joined) AS (
  SELECT {}::oid, NULL::xid UNION ALL SELECT inhrelid, pg_inherits.xmin FROM pg_inherits JOIN part ON inhparent = id)
SELECT id::int8, relfilenode::int8 AS file, id::regclass::text AS name, (joined = t.xmin) IS FALSE AS was_attached
FROM part JOIN pg_class c ON c.oid = id JOIN pg_type t ON t.oid = reltype ORDER BY 1)";

bool HasAll(const Names& names, const Names& wanted) {
  return std::ranges::all_of(wanted, [&](const std::string& name) { return std::ranges::contains(names, name); });
}

// Changes are applied one by one, so a key must be unique even in the middle of a statement.
std::optional<Finding> ProblemOfKey(Connection& connection, const SourceTable& table, const Names& key) {
  if (key.empty()) return std::nullopt;
  bool is_deferrable = false;
  for (const Json& index : RowsOf(connection, std::format(kUniqueKeysQuery, table.oid))) {
    if (!HasAll(key, index["columns"].get<Names>())) continue;
    if (index["is_immediate"] == true) return std::nullopt;
    is_deferrable = true;
  }
  if (is_deferrable) {
    return Finding{Finding::Level::kProblem,
                   std::format("the key {} of {} is deferrable, so two rows can have it at once in the log. Choose "
                               "another with --key, or use --capture diff",
                               Join(key, "+"), table.name.ToString())};
  }
  return Finding{Finding::Level::kWarning,
                 std::format("no unique index enforces the key {} of {}. If two rows ever have it at once, even within "
                             "one UPDATE, a live row can be taken for deleted. Add the index, or use --capture trigger",
                             Join(key, "+"), table.name.ToString())};
}

std::optional<Finding> ProblemOfPart(const Json& part, const Names& key, bool has_virtual_columns) {
  const auto name = part["name"].get<std::string>();
  const auto identity = part["identity"].get<Names>();
  const auto problem = [&](const std::string& text, const std::string& alteration = "") {
    return Finding{Finding::Level::kProblem, name + " " + text,
                   alteration.empty() ? Names() : Names{std::format("ALTER TABLE {} {}", name, alteration)}};
  };
  if (part["kind"] == "p") return std::nullopt;
  if (part["kind"] != "r") return problem("is not a plain table, so it has no log. Use --capture cursor or diff");
  if (part["is_logged"] == false) return problem("is unlogged", "SET LOGGED");
  if (part["has_heirs"] == true)
    return problem("has tables that inherit from it, whose changes are not its own. Use --capture cursor or diff");
  if (part["is_full"] == true) {
    if (!has_virtual_columns) return std::nullopt;
    return problem("has a virtual column, so publishing it with a full replica identity would make its updates fail",
                   "REPLICA IDENTITY DEFAULT");
  }
  if (identity.empty()) {
    return problem(
        "has no replica identity, so publishing it would make its updates and deletes fail. Give it a primary key that "
        "is not deferrable, or log whole rows",
        "REPLICA IDENTITY FULL");
  }
  if (HasAll(identity, key)) return std::nullopt;
  return problem(
      std::format("logs only {} of a row that is deleted, but the key is {}. Choose that key, or log whole rows",
                  Join(identity, "+"), Join(key, "+")),
      "REPLICA IDENTITY FULL");
}

}  // namespace

Json RowsOf(Connection& connection, const std::string& query) {
  return Json::parse(*connection.Run(std::format("SELECT coalesce(json_agg(q), '[]') FROM ({}) q", query))[0][0]);
}

void Enforce(const Findings& findings) {
  for (const Finding& finding : findings) {
    const std::string text = finding.text + (finding.remedy.empty() ? "" : ": " + Join(finding.remedy, "; "));
    if (finding.level == Finding::Level::kProblem) throw Error(ErrorKind::kRefused, text);
    if (finding.level == Finding::Level::kWarning) Warn("{}", text);
  }
}

Findings CheckServer(Connection& connection) {
  const auto row = connection.Run("SELECT current_setting('wal_level'), pg_is_in_recovery()")[0];
  Findings findings;
  if (PQserverVersion(connection.get()) < kOldestServerVersion)
    findings.emplace_back(Finding::Level::kProblem,
                          "--capture log needs PostgreSQL 13 or later. Use --capture trigger");
  if (row[1] == "t")
    findings.emplace_back(Finding::Level::kProblem, "the server is a standby. --capture log needs the primary's URL");
  if (row[0] != "logical") {
    findings.emplace_back(Finding::Level::kProblem,
                          std::format("wal_level is {}. Change it, and restart the server", *row[0]),
                          Names{"ALTER SYSTEM SET wal_level = logical"});
  }
  return findings;
}

// Only what is flushed is streamed. What is not may wait long, unless a commit follows, as one does a transaction id.
Lsn EndOfLog(Connection& connection) {
  return ParseLsn(
      *connection.Run("SELECT written, CASE WHEN written > pg_current_wal_flush_lsn() THEN txid_current() "
                      "END FROM pg_current_wal_insert_lsn() written")[0][0]);
}

// A transaction gives up the lock on its id only once others can see it.
void AwaitVisible(Connection& connection, Xid transaction) {
  const std::string lock = std::format(
      "SELECT FROM pg_locks WHERE transactionid = '{}'::xid AND mode = 'ExclusiveLock' AND granted", transaction);
  for (Backoff backoff(10, std::chrono::milliseconds(5), std::chrono::milliseconds(500));
       !connection.Run(lock).empty();) {
    if (!backoff.Wait()) return;
  }
}

SourceTable SourceTable::Read(Connection& connection, const capture::SourceName& name) {
  const Json rows = RowsOf(
      connection, std::format("SELECT c.oid::int8, relkind, attnum, attname, atttypid::int8, atttypmod, attgenerated, "
                              "atthasdef OR atthasmissing OR attnotnull AS fills FROM pg_class c "
                              "JOIN pg_namespace n ON n.oid = relnamespace JOIN pg_attribute ON attrelid = c.oid "
                              "WHERE nspname = {} AND relname = {} AND attnum > 0 AND NOT attisdropped ORDER BY attnum",
                              Connection::QuoteText(name.schema), Connection::QuoteText(name.name)));
  if (rows.empty()) {
    Fail(ErrorKind::kRefused,
         "{} has been dropped or renamed. Load it under its new name with --full-refresh, or let go of it with "
         "`lakeload state drop`",
         name.ToString());
  }
  SourceTable table{.name = name, .oid = rows[0]["oid"].get<Oid>(), .is_partitioned = rows[0]["relkind"] == "p"};
  for (const Json& row : rows) {
    table.attributes.emplace_back(row["attnum"].get<int>(), row["attname"].get<std::string>(),
                                  row["atttypid"].get<Oid>(), row["atttypmod"].get<int32_t>(),
                                  row["attgenerated"].get<std::string>(), row["fills"].get<bool>());
  }
  for (const Json& row : RowsOf(connection, std::format(kPartsQuery, table.oid))) {
    table.parts.emplace_back(row["id"].get<Oid>(), row["file"].get<Oid>(), row["name"].get<std::string>(),
                             row["was_attached"].get<bool>());
  }
  return table;
}

const Attribute* SourceTable::Find(const std::string& column) const {
  const auto found = std::ranges::find(attributes, column, &Attribute::name);
  return found != attributes.end() ? &*found : nullptr;
}

std::map<Oid, Oid> SourceTable::Files() const {
  std::map<Oid, Oid> files;
  for (const Part& part : parts) files[part.oid] = part.file;
  return files;
}

Findings CheckIdentity(Connection& connection, const SourceTable& table, const Names& key) {
  Findings findings;
  for (const Json& part : RowsOf(connection, std::format(kIdentityQuery, table.oid))) {
    if (auto problem = ProblemOfPart(part, key, std::ranges::contains(table.attributes, "v", &Attribute::generated)))
      findings.push_back(*std::move(problem));
    if (part["kind"] == "p" && (part["identity"].empty() || !HasAll(part["identity"].get<Names>(), key))) {
      findings.emplace_back(Finding::Level::kWarning,
                            std::format("a new partition of {} does not inherit a replica identity, so give each "
                                        "REPLICA IDENTITY FULL before it is written to",
                                        part["name"].get<std::string>()));
    }
  }
  if (auto problem = ProblemOfKey(connection, table, key)) findings.push_back(*std::move(problem));
  return findings;
}

}  // namespace lakeload::postgres_log
