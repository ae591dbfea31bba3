"""Statements about one table. Spark runs them; this resolves the name, checks privileges and fills gaps."""

from itertools import pairwise

from warehouse.errors import not_emulated, sql_error, syntax_error
from warehouse.sql import information_schema, names, results
from warehouse.sql.context import Context
from warehouse.sql.results import Result
from warehouse.sql.rewrite import cte_names, path_table, rewrite
from warehouse.sql.tokens import Cursor
from warehouse.unity import Securable


def modify(context: Context, cursor: Cursor) -> Result:
    """MERGE, UPDATE, DELETE, ALTER TABLE and the like, whose result from Spark is the warehouse's too."""
    if path := path_table(context, Cursor(cursor.rest()).dotted_name()):
        return _run(context, cursor, path)
    return _run_on_table(context, cursor, _writable_table(context, cursor))


def insert(context: Context, cursor: Cursor) -> Result:
    cursor.accept("TABLE")
    table = _writable_table(context, cursor)
    _run_on_table(context, cursor, table)
    if not (log := context.log(table)):
        raise not_emulated("row counts for a table that is not a Delta table; the rows were inserted")
    inserted = log.rows_inserted_by(context.statement_id)
    return results.counts(num_affected_rows=inserted, num_inserted_rows=inserted)


def truncate(context: Context, cursor: Cursor) -> Result:
    table = _writable_table(context, cursor)
    cursor.dotted_name()
    cursor.expect_end()
    context.session.sql(f"DELETE FROM {names.spark_sql_name(table)}")  # This Delta has no TRUNCATE.
    return Result()


def vacuum(context: Context, cursor: Cursor) -> Result:
    table = _writable_table(context, cursor)
    options = Cursor(cursor.rest())
    options.dotted_name()
    if any(token.key == "RETAIN" for token in options.rest()):
        raise syntax_error("Syntax error at or near 'RETAIN': set delta.deletedFileRetentionDuration instead.")
    return _run_on_table(context, cursor, table)


def create(context: Context, cursor: Cursor) -> Result:
    replacing = any(token.key == "REPLACE" for token in cursor.tokens[: cursor.position])
    cursor.accept("IF NOT EXISTS")
    table = _next_table(context, cursor)
    rest = cursor.rest()
    if any(word.key == "LOCATION" and value.kind == "string" for word, value in pairwise(rest)):
        raise not_emulated("external tables")
    schema = table.containers[1]
    context.require(schema, "USE SCHEMA", "CREATE TABLE")
    context.require_exists(schema)
    existed = context.exists(table)
    if existed and replacing:
        context.require(table, "MANAGE")
    context.target = table
    result = _run_on_table(context, cursor, table)
    if not existed:
        context.unity.add(table, context.principal)
    return result


def drop(context: Context, cursor: Cursor) -> Result:
    cursor.accept("IF EXISTS")
    table = _next_table(context, cursor)
    context.require(table, "MANAGE")
    result = _run_on_table(context, cursor, table)
    context.unity.remove(table)
    return result


def inspect(context: Context, cursor: Cursor) -> Result:
    """DESCRIBE HISTORY, SHOW TBLPROPERTIES and the like, on a table or on delta.`path`."""
    if path := path_table(context, Cursor(cursor.rest()).dotted_name()):
        return _run(context, cursor, path)
    table = _next_table(context, cursor)
    context.require(table, "SELECT")
    return _run_on_table(context, cursor, table)


def describe_detail(context: Context, cursor: Cursor) -> Result:
    result = inspect(context, cursor)
    name = [column["name"] for column in result.columns].index("name")
    for row in result.rows:
        row[name] = row[name] and names.from_spark(row[name])
    return result


def describe(context: Context, cursor: Cursor) -> Result:
    cursor.accept("TABLE")
    extended = cursor.accept("EXTENDED", "FORMATTED")
    if [token.key for token in cursor.tokens[-2:]] != ["AS", "JSON"]:
        return inspect(context, cursor)
    table = context.qualify("TABLE", cursor.dotted_name())
    cursor.expect("AS JSON")
    if not extended:
        raise sql_error("DESCRIBE_JSON_NOT_EXTENDED", "0A000", "DESCRIBE TABLE ... AS JSON needs EXTENDED.")
    context.require(table, "SELECT")
    context.require_exists(table)
    return information_schema.describe_as_json(context, table)


def _next_table(context: Context, cursor: Cursor) -> Securable:
    """The table named at the cursor, which stays where it is."""
    return context.qualify("TABLE", Cursor(cursor.tokens, cursor.position).dotted_name())


def _writable_table(context: Context, cursor: Cursor) -> Securable:
    table = _next_table(context, cursor)
    context.require(table, "SELECT", "MODIFY")
    context.require_exists(table)
    context.target = table
    return table


def _run_on_table(context: Context, cursor: Cursor, table: Securable) -> Result:
    return _run(context, cursor, names.spark_sql_name(table))


def _run(context: Context, cursor: Cursor, spark_name: str) -> Result:
    """Runs the whole statement with `spark_name` in place of the name at the cursor."""
    local_names = cte_names(cursor.tokens)
    before = rewrite(context, cursor.tokens[: cursor.position], local_names)
    cursor.dotted_name()
    after = rewrite(context, cursor.rest(), local_names)
    return results.collect(context.session.sql(f"{before} {spark_name}{after}"))
