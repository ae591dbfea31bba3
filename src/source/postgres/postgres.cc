#include "source/postgres/postgres.h"

#include "source/postgres/select.h"
#include "source/postgres/snapshot.h"

namespace lakeload::postgres {
namespace {

constexpr const char* kListTables = R"(
SELECT nspname, relname, relkind IN ('r', 'p') AND NOT relispartition
FROM pg_class JOIN pg_namespace n ON n.oid = relnamespace
WHERE relkind IN ('r', 'p', 'v', 'm', 'f') AND nspname !~ '^pg_' AND nspname <> 'information_schema' ORDER BY 1, 2)";

// An index does not cover the rows that a table has through plain inheritance, so such a table has no key.
constexpr const char* kFindKey = R"(
WITH best AS (
  SELECT indrelid, columns
  FROM pg_index JOIN pg_class t ON t.oid = indrelid JOIN pg_class i ON i.oid = indexrelid,
       LATERAL (SELECT (indkey::int2[])[0:indnkeyatts - 1] AS columns) AS own
  WHERE indrelid = {} AND indisunique AND indisvalid AND indpred IS NULL
    AND (t.relkind = 'p' OR NOT EXISTS (SELECT FROM pg_inherits WHERE inhparent = indrelid))
    AND columns <@ ARRAY(SELECT attnum FROM pg_attribute WHERE attrelid = indrelid AND attnotnull)
    AND NOT EXISTS (SELECT FROM pg_constraint
                    WHERE conrelid = indrelid AND contype = 'n' AND NOT convalidated AND conkey && columns)
  ORDER BY indisprimary DESC, indnkeyatts, i.relname LIMIT 1)
SELECT attname FROM best JOIN pg_attribute ON attrelid = indrelid AND attnum = ANY (columns)
ORDER BY array_position(columns, attnum))";

class PostgresDatabase final : public capture::Database {
 public:
  explicit PostgresDatabase(const std::string& url) : url_(url), connection_(url) {
    PGconn* server = connection_.get();
    const std::string cluster = Holds("has_function_privilege('pg_control_system()', 'EXECUTE')")
                                    ? *Run("SELECT system_identifier FROM pg_control_system()")[0][0]
                                    : std::format("{}:{}", PQhost(server), PQport(server));
    identity_ = std::format("postgresql:{}/{}", cluster, *Run("SELECT current_database()")[0][0]);
    for (const auto& row : Run("SELECT unnest(current_schemas(false))")) default_schemas_.push_back(*row[0]);
  }

  capture::Engine engine() const override { return capture::Engine::kPostgres; }
  std::string identity() const override { return identity_; }
  std::string address() const override { return connection_.address(); }
  Names default_schemas() const override { return default_schemas_; }

  std::vector<Listing> ListTables() override {
    std::vector<Listing> tables;
    for (const auto& row : Run(kListTables)) {
      const bool is_own = row[0]->starts_with(capture::kOwnPrefix) || row[1]->starts_with(capture::kOwnPrefix);
      tables.push_back({{*row[0], *row[1]}, row[2] == "t" && !is_own});
    }
    return tables;
  }

  capture::Relation Describe(const capture::Selection& selection) override {
    capture::Relation relation{.selection = selection};
    const bool is_table = selection.query.empty();
    for (TypedColumn& typed : is_table ? ColumnsOfTable(connection_, selection.table)
                                       : ColumnsOfStatement(connection_, SelectFrom(selection, "*"))) {
      if (std::ranges::contains(relation.columns, typed.column.name, &capture::Column::name))
        Fail(ErrorKind::kUsage, "the query gives two columns named {}. Name each with AS", typed.column.name);
      relation.columns.push_back(std::move(typed.column));
    }
    if (is_table) {
      for (const auto& row : Run(std::format(kFindKey, OidOf(selection.table)))) relation.key.push_back(*row[0]);
    }
    relation.KeepSelectedColumns();
    return relation;
  }

  std::unique_ptr<capture::Snapshot> Begin() override { return BeginSnapshot(url_); }

  std::vector<Finding> Check(const capture::Relation& relation, bool for_cursor) override {
    std::vector<Finding> findings = {CheckReading(relation)};
    if (for_cursor) findings.push_back(CheckActivity());
    return findings;
  }

  capture::TextRows Run(const std::string& sql) override { return connection_.Run(sql); }
  std::string QuoteName(const std::string& name) const override { return Connection::QuoteName(name); }
  std::string QuoteText(const std::string& text) const override { return Connection::QuoteText(text); }

 private:
  bool Holds(const std::string& condition) { return Run("SELECT " + condition)[0][0] == "t"; }
  std::string Role() { return QuoteName(*Run("SELECT current_user")[0][0]); }

  Finding CheckReading(const capture::Relation& relation) {
    try {
      Begin()->Run(SelectColumns(relation) + " LIMIT 0");
      return {.text = relation.Name() + " can be read"};
    } catch (const Error& error) {
      const bool lacks_grants = error.kind() == ErrorKind::kDenied && relation.selection.query.empty();
      return {Finding::Level::kProblem, std::format("{} cannot be read: {}", relation.Name(), error.what()),
              lacks_grants ? GrantsToRead(relation.selection.table) : Names()};
    }
  }

  Names GrantsToRead(const capture::SourceName& table) {
    Names grants;
    if (!Holds(std::format("has_schema_privilege({}, 'USAGE')", QuoteText(table.schema))))
      grants.push_back(std::format("GRANT USAGE ON SCHEMA {} TO {}", QuoteName(table.schema), Role()));
    if (!Holds(std::format("has_table_privilege({}, 'SELECT')", OidOf(table))))
      grants.push_back(std::format("GRANT SELECT ON {} TO {}", Connection::QuoteName(table), Role()));
    if (Holds(std::format("row_security_active({})", OidOf(table))))
      grants.push_back(std::format("ALTER ROLE {} BYPASSRLS", Role()));
    return grants;
  }

  Finding CheckActivity() {
    if (Begin()->oldest_open_micros()) return {.text = "open transactions can be seen"};
    const std::string risk = "so a cursor can miss the rows of one that outlasts --overlap";
    if (Holds("pg_is_in_recovery()"))
      return {Finding::Level::kWarning, "a standby does not show the primary's open transactions, " + risk};
    return {Finding::Level::kWarning,
            "open transactions cannot be seen, " + risk,
            {Holds(kSeesActivity) ? "ALTER SYSTEM SET track_activities = on"
                                  : std::format("GRANT pg_read_all_stats TO {}", Role())}};
  }

  const std::string url_;
  Connection connection_;
  std::string identity_;
  Names default_schemas_;
};

}  // namespace

std::unique_ptr<capture::Database> Open(const std::string& url) { return std::make_unique<PostgresDatabase>(url); }

}  // namespace lakeload::postgres
