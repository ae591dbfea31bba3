#include "source/odbc/vendor.h"

#include <re2/re2.h>

namespace lakeload::odbc {
namespace {

using driver::Column;
using driver::CursorKind;
using driver::SetDecimal;

class SqlServer final : public Vendor {
 public:
  SqlServer()
      : Vendor({// A lower TEXTSIZE would cut long values without a word.
                .session = {"SET NOCOUNT ON; SET ROWCOUNT 0; SET TEXTSIZE 2147483647"},
                .default_schemas = "SELECT SCHEMA_NAME() UNION ALL SELECT N'dbo'",
                .system_schemas = "sys|INFORMATION_SCHEMA",
                .unique_keys = "SELECT i.name, COL_NAME(c.object_id, c.column_id) FROM sys.indexes i "
                               "JOIN sys.index_columns c ON c.object_id = i.object_id AND c.index_id = i.index_id "
                               "WHERE i.object_id = OBJECT_ID(QUOTENAME({0}) + N'.' + QUOTENAME({1})) "
                               "AND i.is_unique = 1 AND i.has_filter = 0 AND i.is_disabled = 0 AND c.key_ordinal > 0 "
                               "ORDER BY c.key_ordinal",
                .clocks = "SELECT SYSUTCDATETIME(), SYSDATETIME()",
                .oldest_open = "SELECT COALESCE(MIN(a.transaction_begin_time), GETDATE()) "
                               "FROM sys.dm_tran_active_transactions a JOIN sys.dm_tran_database_transactions d "
                               "ON d.transaction_id = a.transaction_id "
                               "WHERE d.database_id = DB_ID() AND a.transaction_type IN (1, 4)",
                .user = "SELECT USER_NAME()",
                .oldest_open_grant = "USE master; GRANT VIEW SERVER STATE TO {0}",
                .lacks_snapshots = "SELECT N'ALTER DATABASE ' + QUOTENAME(name) + N' SET ALLOW_SNAPSHOT_ISOLATION ON' "
                                   "FROM sys.databases WHERE database_id = DB_ID() AND snapshot_isolation_state <> 1",
                .before_snapshot = "SET TRANSACTION ISOLATION LEVEL SNAPSHOT"}) {}

  std::string QuoteName(const std::string& name) const override { return "[" + Replaced(name, ']', "]]") + "]"; }
  std::string QuoteText(const std::string& text) const override { return "N" + Vendor::QuoteText(text); }

  // "timestamp" is rowversion's older name.
  void Refine(const Field& field, Column& column) const override {
    column.is_row_version = field.type == SQL_BINARY && column.declared == "timestamp";
  }

 protected:
  std::string TimeLiteral(const std::string& time, bool is_utc) const override {
    return std::format("CAST('{}{}' AS {})", time, is_utc ? " +00:00" : "", is_utc ? "datetimeoffset" : "datetime2");
  }

  // A datetime prints as .003, but compares with a bound as .0033333.
  std::string CursorText(const Column& column, const std::string& value) const override {
    if (column.is_row_version) return std::format("CAST({} AS bigint)", value);
    return column.type->Equals(*TimestampNtzType()) ? std::format("CAST({} AS datetime2)", value) : value;
  }
};

// The driver takes a NUMBER of no precision for a double, and drops zones, so the server writes such values as text.
class Oracle final : public Vendor {
 public:
  Oracle()
      : Vendor({// S gives a year before the common era a sign, and so gets it refused.
                .session = {"ALTER SESSION SET TIME_ZONE = '+00:00'",
                            "ALTER SESSION SET NLS_CALENDAR = 'GREGORIAN' NLS_NUMERIC_CHARACTERS = '.,' "
                            "NLS_DATE_FORMAT = 'SYYYY-MM-DD HH24:MI:SS' "
                            "NLS_TIMESTAMP_FORMAT = 'SYYYY-MM-DD HH24:MI:SS.FF9' "
                            "NLS_TIMESTAMP_TZ_FORMAT = 'SYYYY-MM-DD HH24:MI:SS.FF9 TZH:TZM'"},
                .default_schemas = "SELECT SYS_CONTEXT('USERENV', 'CURRENT_SCHEMA') FROM DUAL",
                .system_schemas = "SYS|SYSTEM|XDB|(AUD|CTX|DV|LBAC|MD|OLAP|WM)SYS|DBSNMP|OUTLN",
                .column_types = "SELECT column_name, data_type, "
                                "COALESCE(data_precision, CASE data_scale WHEN 0 THEN 38 END), data_scale "
                                "FROM all_tab_columns WHERE owner = {0} AND table_name = {1}",
                .unique_keys = "SELECT k.constraint_name, c.column_name FROM all_constraints k JOIN all_cons_columns c "
                               "ON c.owner = k.owner AND c.constraint_name = k.constraint_name "
                               "WHERE k.owner = {0} AND k.table_name = {1} AND k.constraint_type = 'U' "
                               "AND k.status = 'ENABLED' AND k.validated = 'VALIDATED' ORDER BY c.position",
                .clocks = "SELECT TO_CHAR(SYS_EXTRACT_UTC(SYSTIMESTAMP)), TO_CHAR(CAST(SYSTIMESTAMP AS TIMESTAMP)) "
                          "FROM DUAL",
                .oldest_open = "SELECT TO_CHAR(COALESCE(CAST(MIN(start_date) AS TIMESTAMP), "
                               "CAST(SYSTIMESTAMP AS TIMESTAMP))) FROM gv$transaction",
                .user = "SELECT USER FROM DUAL",
                .oldest_open_grant = "GRANT SELECT ON SYS.GV_$TRANSACTION TO {0}",
                .in_snapshot = "SET TRANSACTION READ ONLY"}) {}

  void Refine(const Field& field, Column& column) const override {
    const std::string& name = column.declared;
    if (name == "binary_float" || name == "binary_double") return;
    if (name == "date" || name.starts_with("timestamp")) {
      column.type = name.ends_with("zone") ? TimestampType() : TimestampNtzType();
    } else if (name.starts_with("interval")) {
      column.type = arrow::utf8();
    } else if (name == "number") {
      SetDecimal(column, static_cast<int64_t>(field.size), field.scale);
    } else if (name == "float" || (column.type && arrow::is_floating(column.type->id()))) {
      SetDecimal(column, 0, 0);
    }
  }

 protected:
  std::string Projection(const Column& column) const override { return CursorText(column, QuoteName(column.name)); }

  // With no format given, it is the value's own type that picks one, whatever the driver said of it.
  std::string CursorText(const Column& column, const std::string& value) const override {
    const arrow::Type::type type = column.type ? column.type->id() : arrow::Type::NA;
    if (column.is_spelled_out || type == arrow::Type::DECIMAL128) return std::format("TO_CHAR({}, 'TM9')", value);
    const bool is_time = type == arrow::Type::TIMESTAMP || column.declared.starts_with("interval");
    return is_time ? std::format("LTRIM(TO_CHAR({}))", value) : value;
  }

  std::string TimeLiteral(const std::string& time, bool is_utc) const override {
    return std::format("TIMESTAMP '{}{}'", time, is_utc ? " +00:00" : "");
  }
};

class Db2 final : public Vendor {
 public:
  // Only Db2 for Linux, Unix and Windows has SYSCAT and the monitor's functions.
  explicit Db2(bool has_syscat)
      : Vendor(
            {.default_schemas = "SELECT RTRIM(CURRENT SCHEMA) FROM SYSIBM.SYSDUMMY1",
             .system_schemas = "SYS.*|QSYS2?",
             .unique_keys = has_syscat
                                ? "SELECT k.constname, c.colname FROM SYSCAT.TABCONST k JOIN SYSCAT.KEYCOLUSE c ON "
                                  "c.tabschema = k.tabschema AND c.tabname = k.tabname AND c.constname = k.constname "
                                  "WHERE k.tabschema = {0} AND k.tabname = {1} AND k.type = 'U' "
                                  "AND k.enforced = 'Y' ORDER BY c.colseq"
                                : "",
             .clocks = "SELECT CURRENT TIMESTAMP - CURRENT TIMEZONE, CURRENT TIMESTAMP FROM SYSIBM.SYSDUMMY1",
             .oldest_open = has_syscat ? "SELECT COALESCE(MIN(uow_start_time), CURRENT TIMESTAMP) FROM "
                                         "TABLE(SYSPROC.MON_GET_UNIT_OF_WORK(NULL, -2)) t WHERE uow_log_space_used > 0"
                                       : "",
             .user = "SELECT RTRIM(SESSION_USER) FROM SYSIBM.SYSDUMMY1",
             .oldest_open_grant = "GRANT EXECUTE ON FUNCTION SYSPROC.MON_GET_UNIT_OF_WORK TO USER {0}"}) {}

 protected:
  std::string TimeLiteral(const std::string& time, bool /*is_utc*/) const override {
    return std::format("TIMESTAMP('{}')", time);
  }
};

// The driver drops zones and fractions, takes infinity for the year 9999, and money for a double.
class Postgres final : public Vendor {
 public:
  Postgres()
      : Vendor({.session = {"SET standard_conforming_strings = on; SET extra_float_digits = 3; "
                            "SET IntervalStyle = iso_8601; SET default_transaction_read_only = on; "
                            "SET statement_timeout = 0; SET idle_in_transaction_session_timeout = 0"},
                .default_schemas = "SELECT unnest(current_schemas(false))",
                .system_schemas = "pg_.*|information_schema",
                // Of a domain over a domain, only the driver names the type that lies beneath.
                .column_types = "SELECT column_name, udt_name, numeric_precision, numeric_scale FROM "
                                "information_schema.columns WHERE table_schema = {0} AND table_name = {1} "
                                "AND udt_schema = 'pg_catalog'",
                .unique_keys = "SELECT k.conname, a.attname FROM pg_constraint k JOIN pg_attribute a "
                               "ON a.attrelid = k.conrelid AND a.attnum = ANY (k.conkey) WHERE k.contype = 'u' "
                               "AND k.conrelid = format('%I.%I', {0}, {1})::regclass "
                               "ORDER BY array_position(k.conkey, a.attnum)",
                .clocks = "SELECT clock_timestamp()::text, clock_timestamp()::timestamp::text",
                .oldest_open = "SELECT min(xact_start)::timestamp::text FROM pg_stat_activity "
                               "WHERE datname = current_database() AND backend_type <> 'autovacuum worker' "
                               "AND pg_has_role('pg_read_all_stats', 'USAGE')",
                .user = "SELECT current_user",
                .oldest_open_grant = "GRANT pg_read_all_stats TO {0}",
                .in_snapshot = "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY"}) {}

  void Refine(const Field& /*field*/, Column& column) const override {
    if (column.declared == "bool") column.type = arrow::boolean();
    if (column.declared == "timestamptz") column.type = TimestampType();
    if (column.declared == "money" || column.declared == "interval") column.type = arrow::utf8();
  }

 protected:
  std::string Projection(const Column& column) const override { return CursorText(column, QuoteName(column.name)); }

  std::string CursorText(const Column& column, const std::string& value) const override {
    if (column.declared == "timestamptz") return std::format("CAST(timezone('UTC', {}) AS varchar(100))", value);
    static const re2::RE2 garbled("date|time.*|interval|money");
    return re2::RE2::FullMatch(column.declared, garbled) ? std::format("CAST({} AS varchar(100))", value) : value;
  }

  std::string TimeLiteral(const std::string& time, bool is_utc) const override {
    return is_utc ? std::format("TIMESTAMPTZ '{}+00'", time) : std::format("TIMESTAMP '{}'", time);
  }
};

}  // namespace

std::unique_ptr<Vendor> Vendor::Of(const Connection& connection) {
  const std::string name = Upper(connection.TextInfo(SQL_DBMS_NAME));
  if (name == "MICROSOFT SQL SERVER") return std::make_unique<SqlServer>();
  if (name == "ORACLE") return std::make_unique<Oracle>();
  if (name.starts_with("DB2")) return std::make_unique<Db2>(name.starts_with("DB2/") && !name.starts_with("DB2/400"));
  if (name == "POSTGRESQL") return std::make_unique<Postgres>();
  const std::string quote = connection.TextInfo(SQL_IDENTIFIER_QUOTE_CHAR);
  return std::make_unique<Vendor>(Phrases(), quote == "`" ? '`' : '"');
}

std::string Vendor::QuoteName(const std::string& name) const { return Quoted(name, quote_); }

std::string Vendor::Bound(const Column& column, CursorKind kind, int64_t value) const {
  if (column.is_row_version) return std::format("0x{:016X}", std::max<int64_t>(value, 0));
  if (kind == CursorKind::kNumber) return std::to_string(value);
  return TimeLiteral(driver::SqlDateTime(value), kind == CursorKind::kInstant);
}

std::string Vendor::TimeLiteral(const std::string& time, bool /*is_utc*/) const {
  return std::format("{{ts '{}'}}", time);
}

}  // namespace lakeload::odbc
