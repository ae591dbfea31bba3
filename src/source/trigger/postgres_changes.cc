#include "source/trigger/change_table.h"

// A row is recorded as its text, so the trigger names no column and outlives any ALTER TABLE. A mark is a snapshot.
namespace lakeload::trigger {
namespace {

// The order is the place in the log, since a sequence would change what lastval() tells the application.
constexpr const char* kPostgresChanges = R"(CREATE TABLE {} (
  xid xid8 DEFAULT pg_current_xact_id(),
  seq bigint DEFAULT pg_current_wal_insert_lsn() - '0/0',
  written_at timestamptz NOT NULL DEFAULT clock_timestamp(),
  op text NOT NULL,
  old_row text,
  new_row text,
  PRIMARY KEY (xid, seq)
))";

constexpr const char* kPostgresSubscribers = R"(CREATE TABLE {} (
  claim text PRIMARY KEY,
  subscriber text NOT NULL,
  reading bigint NOT NULL,
  mark pg_snapshot,
  claimed_at timestamptz NOT NULL DEFAULT now()
))";

// The settings give each value a text that reads back exactly, whatever the writer's session has.
constexpr const char* kPostgresFunction = R"(CREATE FUNCTION {0}() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER
SET search_path = pg_catalog, pg_temp SET DateStyle = 'ISO, YMD' SET IntervalStyle = postgres
SET extra_float_digits = 3 SET lc_monetary FROM CURRENT
AS ${1}${2}${1}$)";

constexpr const char* kPostgresBody = R"(
BEGIN
  IF to_regclass({1}) IS NULL THEN
    RETURN NULL;{2}
  ELSIF TG_OP = 'TRUNCATE' THEN
    INSERT INTO {0} (op) VALUES ('T');
  ELSE
    INSERT INTO {0} (op, old_row, new_row) VALUES (left(TG_OP, 1),
      CASE WHEN TG_OP <> 'INSERT' THEN concat(OLD{3}) END,
      CASE WHEN TG_OP <> 'DELETE' THEN concat(NEW{3}) END);
  END IF;
  RETURN NULL;
END
)";

// A partition may order its columns in another way, so its rows are cast to the table's type. That takes the table's
// name, which may have changed.
constexpr const char* kPostgresRenameGuard = R"(
  ELSIF NOT EXISTS (SELECT FROM pg_partition_ancestors(TG_RELID) WHERE relid = to_regclass({1})) THEN
    INSERT INTO {0} (op) VALUES ('X');)";

constexpr const char* kPostgresTable = R"(
SELECT relkind, pg_get_userbyid(relowner), has_schema_privilege(relowner, relnamespace, 'USAGE'),
       EXISTS (SELECT FROM pg_inherits WHERE inhparent = pg_class.oid), relpersistence, current_user
FROM pg_class WHERE oid = {}::regclass)";

// The length of a varchar is left out, as raising it changes no value.
constexpr const char* kPostgresColumns = R"(
SELECT attname,
       CASE WHEN attisdropped THEN ''
            ELSE concat_ws(':', attnum, atttypid, CASE WHEN atttypid <> 'varchar'::regtype THEN atttypmod END) END,
       CASE WHEN attgenerated = 'v'
            THEN format('(%s)::%s', pg_get_expr(adbin, adrelid), format_type(atttypid, atttypmod)) END
FROM pg_attribute LEFT JOIN pg_attrdef ON adrelid = attrelid AND adnum = attnum
WHERE attrelid = {}::regclass AND attnum > 0)";

constexpr const char* kPostgresPartitions = R"(
SELECT relid::oid, t.xmin, pg_relation_filenode(relid), tgenabled
FROM pg_partition_tree({}) LEFT JOIN pg_trigger t ON tgrelid = relid AND tgname = {} WHERE isleaf AND level > 0)";

// The cast is fenced by OFFSET, or it would be made again for each column.
constexpr const char* kPostgresEvents = R"(
SELECT lakeload_minor, lakeload_op, lakeload_micros, {0} FROM (
  SELECT lakeload_minor, lakeload_op, lakeload_micros, lakeload_xid, (lakeload_row).* FROM (
    SELECT 4 * seq + half.step AS lakeload_minor, half.op AS lakeload_op, xid AS lakeload_xid,
           (extract(epoch FROM written_at) * 1000000)::bigint AS lakeload_micros, ({1})::{2} AS lakeload_row
    FROM (SELECT * FROM {3} WHERE {4} ORDER BY seq, xid OFFSET 0) c,
         LATERAL (VALUES (0, translate(c.op, 'U', 'O'), old_row), (2, c.op, new_row)) AS half(step, op, image)
    WHERE image IS NOT NULL OR (half.step = 0 AND c.op IN ('T', 'X')) OFFSET 0) images) events)";

// Adds a NULL for each column that the row lacks. Only outside quotes does a comma part two values.
constexpr const char* kPostgresPadded =
    R"(left(image, -1) || repeat(',', {} - 1 - length(regexp_replace(image, '"[^"]*"|[^,"]+', '', 'g'))) || ')')";

constexpr const char* kPostgresPurge = R"(
DELETE FROM {0}
WHERE xid < (SELECT pg_snapshot_xmax(mark) FROM {1} ORDER BY 1 NULLS FIRST LIMIT 1)
  AND NOT EXISTS (SELECT FROM {1} WHERE NOT pg_visible_in_snapshot(xid, mark)))";

class PostgresChanges final : public ChangeTable {
 public:
  PostgresChanges(capture::Database& database, const capture::SourceName& source) : ChangeTable(database, source) {}

  Installation Inspect() override {
    const auto table = database().Run(std::format(kPostgresTable, Text(source_table()))).at(0);
    is_partitioned_ = table[0] == "p";
    if (!is_partitioned_ && table[0] != "r") Refuse("it is not a plain table");
    if (!is_partitioned_ && table[3] == "t") Refuse("other tables inherit from it");
    if (table[4] != "p") Refuse("it is unlogged, so a crash empties it unnoticed");

    Installation found{.columns = ReadColumns(), .grants = Grants(database().QuoteName(*table[5]))};
    bool covers_partitions = true;
    for (const auto& row :
         database().Run(std::format(kPostgresPartitions, Text(source_table()), Text(OwnName("rows"))))) {
      found.partitions[*row[0]] = {row[1].value_or(""), row[2].value_or("")};
      covers_partitions &= row[3] == "A";
    }
    found.state = State(covers_partitions);
    if (found.state == Installation::State::kBroken) found.statements = Removal();
    if (found.state == Installation::State::kBroken || found.state == Installation::State::kAbsent)
      AddCreation(database().QuoteName(*table[1]), table[2] == "t", found.statements);
    if (is_partitioned_)
      found.blind_spots = {"no trigger fires when a partition is attached, detached, dropped or truncated alone"};
    return found;
  }

  bool Exists() override { return CountObjects() != "0"; }
  Names SubscriberColumns() const override {
    return Values(std::format(
        "SELECT attname FROM pg_attribute WHERE attrelid = to_regclass({}) AND attnum > 0 AND NOT attisdropped",
        Text(subscribers())));
  }

  // The triggers go with the function, so that the table is locked first, as it is by its writers.
  Names Removal() const override {
    return {std::format("DROP FUNCTION IF EXISTS {}() CASCADE", Own("record")),
            std::format("DROP TABLE IF EXISTS {}, {}, {}", changes(), subscribers(), Own("state"))};
  }

  void Alter(const std::function<Names()>& plan) override {
    RunBetween(std::format("BEGIN ISOLATION LEVEL READ COMMITTED; SELECT pg_advisory_xact_lock(hashtext({})); {}",
                           Text(OwnName("lock")), kLockTimeout),
               plan, "COMMIT", "ROLLBACK");
  }

  std::string Script(const Names& statements) const override {
    return std::format("BEGIN;\n{};\n{};\nCOMMIT", kLockTimeout, Join(statements, ";\n"));
  }

  View Begin(bool /*is_dry_run*/) override {
    View view{.snapshot = database().Begin()};
    view.mark = *view.snapshot->Run("SELECT pg_current_snapshot()")[0][0];
    return view;
  }

  std::string Events(const Names& columns, const EventRange& range) const override {
    Names values = Quoted(columns);
    for (const auto& [column, value] : std::views::zip(columns, values)) {
      if (const auto formula = formulas_.find(column); formula != formulas_.end())
        value = std::format("{} AS {}", formula->second, value);
    }
    return std::format(kPostgresEvents, Join(values),
                       range.may_lack_columns ? std::format(kPostgresPadded, width_) : "image", source_table(),
                       changes(), After(range.after));
  }

  // The triggers of a statement fire after those of the statements that it has set off.
  bool may_misreport() const override { return true; }

  std::string Differ(const Names& recorded, const Names& present) const override {
    return std::format("concat(ROW({})) <> concat(ROW({}))", Join(recorded), Join(present));
  }

  // IS NOT DISTINCT FROM can neither be looked up nor hashed. The first half can be the one, and the second the other.
  std::string EqualOrBothNull(const std::string& a, const std::string& b) const override {
    return std::format("({0} = {1} OR ({0} IS NULL AND {1} IS NULL)) AND ARRAY[{0}] = ARRAY[{1}]", a, b);
  }

  std::string Spelling(const std::string& value) const override { return std::format("concat(ROW({}))", value); }

  void Purge() override { database().Run(std::format(kPostgresPurge, changes(), subscribers())); }

 private:
  // Writers queue behind a statement that waits for the table.
  static constexpr const char* kLockTimeout = "SET LOCAL lock_timeout = '10s'";

  std::string After(const std::string& mark) const override {
    return std::format("xid >= pg_snapshot_xmin({0}) AND NOT pg_visible_in_snapshot(xid, {0})", Text(mark));
  }

  ColumnSignatures ReadColumns() {
    ColumnSignatures columns;
    width_ = 0;
    formulas_.clear();
    for (const auto& row : database().Run(std::format(kPostgresColumns, Text(source_table())))) {
      CheckColumnName(*row[0]);
      columns[*row[0]] = *row[1];
      if (!row[1]->empty()) ++width_;
      if (row[2]) formulas_[*row[0]] = *row[2];
    }
    return columns;
  }

  std::string CountObjects() const {
    return Value(
        std::format("SELECT num_nonnulls(to_regclass({}), to_regclass({}), to_regclass({}), to_regprocedure({}))",
                    Text(changes()), Text(subscribers()), Text(Own("state")), Text(Own("record") + "()")));
  }

  // It changes when a trigger is disabled, even for a while, or is made again, as by a restore.
  std::string Fingerprint() const {
    return std::format(
        "(SELECT string_agg(concat_ws(':', oid, xmin), ' ' ORDER BY oid) FROM pg_trigger\n"
        "  WHERE tgrelid = {}::regclass AND tgfoid = {}::regproc)",
        Text(source_table()), Text(Own("record")));
  }

  Installation::State State(bool covers_partitions) const {
    using enum Installation::State;
    const std::string objects = CountObjects();
    if (objects != "4") return objects == "0" ? kAbsent : kBroken;
    Names rights;
    for (const auto& [table, privileges] : Privileges()) {
      for (const std::string& privilege : privileges)
        rights.push_back(std::format("has_table_privilege({}, '{}')", Text(table), privilege));
    }
    if (Value("SELECT " + Join(rights, " AND ")) != "t") return kForbidden;
    const std::string is_intact =
        Value(std::format("SELECT triggers = {} AND prosrc = {} FROM {}, pg_proc WHERE oid = {}::regproc",
                          Fingerprint(), Text(Body()), Own("state"), Text(Own("record"))));
    return is_intact == "t" && covers_partitions ? kCurrent : kBroken;
  }

  std::vector<std::pair<std::string, Names>> Privileges() const {
    return {{source_table(), {"SELECT"}},
            {Own("state"), {"SELECT"}},
            {changes(), {"SELECT", "DELETE"}},
            {subscribers(), {"SELECT", "INSERT", "UPDATE", "DELETE"}}};
  }

  Names Grants(const std::string& role) const {
    Names grants;
    for (const auto& [table, privileges] : Privileges())
      grants.push_back(std::format("GRANT {} ON {} TO {}", Join(privileges), table, role));
    return grants;
  }

  std::string Body() const {
    return std::format(kPostgresBody, changes(), Text(changes()),
                       is_partitioned_ ? std::format(kPostgresRenameGuard, changes(), Text(source_table())) : "",
                       is_partitioned_ ? "::" + source_table() : "");
  }

  // All goes to the table's owner, so that the function does not run with the rights of whoever installed it.
  void AddCreation(const std::string& owner, bool owner_uses_schema, Names& statements) const {
    const std::string function = Own("record");
    const std::string table = source_table();
    if (!owner_uses_schema)
      statements.push_back(std::format("GRANT USAGE ON SCHEMA {} TO {}", database().QuoteName(source().schema), owner));
    statements.insert(
        statements.end(),
        {std::format(kPostgresChanges, changes()), std::format(kPostgresSubscribers, subscribers()),
         std::format("CREATE TABLE {} (triggers text PRIMARY KEY)", Own("state")),
         std::format(kPostgresFunction, function, OwnName("body"), Body()),
         std::format("REVOKE ALL ON FUNCTION {}() FROM PUBLIC", function),
         std::format("CREATE TRIGGER {} AFTER INSERT OR UPDATE OR DELETE ON {}\n  FOR EACH ROW EXECUTE FUNCTION {}()",
                     OwnName("rows"), table, function),
         std::format("CREATE TRIGGER {} AFTER TRUNCATE ON {}\n  FOR EACH STATEMENT EXECUTE FUNCTION {}()",
                     OwnName("truncate"), table, function),
         std::format("ALTER TABLE {} ENABLE ALWAYS TRIGGER {},\n  ENABLE ALWAYS TRIGGER {}", table, OwnName("rows"),
                     OwnName("truncate")),
         std::format("INSERT INTO {} {}", Own("state"), Fingerprint()),
         std::format("ALTER FUNCTION {}() OWNER TO {}", function, owner)});
    for (const std::string& made : {changes(), subscribers(), Own("state")})
      statements.push_back(std::format("ALTER TABLE {} OWNER TO {}", made, owner));
  }

  // As last inspected.
  bool is_partitioned_ = false;
  int width_ = 0;
  std::map<std::string, std::string> formulas_;  // Of virtual columns, which a trigger sees as NULL.
};

}  // namespace

std::unique_ptr<ChangeTable> PostgresChangeTable(capture::Database& database, const capture::SourceName& source) {
  return std::make_unique<PostgresChanges>(database, source);
}

}  // namespace lakeload::trigger
