"""Runs one statement of Databricks SQL: picks its handler, and turns Spark's failures into a warehouse's."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from py4j.protocol import Py4JJavaError
from pyspark.errors.exceptions.captured import CapturedException
from pyspark.sql import SparkSession

from warehouse.errors import SqlError, not_emulated, sql_error
from warehouse.sql import catalog_commands, names, results, table_commands
from warehouse.sql.context import Context
from warehouse.sql.copy_into import copy_into
from warehouse.sql.delta_log import commit_note
from warehouse.sql.parameters import Parameter, bind
from warehouse.sql.results import Result
from warehouse.sql.rewrite import rewrite
from warehouse.sql.tokens import Cursor, tokenize
from warehouse.unity import ADMIN, CATALOG, MAIN, Unity

_ERROR_CLASS = re.compile(r"\s*\[[A-Z][A-Z0-9_.]+\]")
# These only say that a task failed; the reason is further down the chain of causes.
_WRAPPER_CLASSES = ("[TASK_WRITE_FAILED]", "[FAILED_READ_FILE.NO_HINT]")
_WAREHOUSE_SETTINGS = ("ANSI_MODE", "TIMEZONE", "TIME ZONE", "STATEMENT_TIMEOUT", "USE_CACHED_RESULT")


@dataclass(frozen=True)
class Query:
    id: str
    text: str
    principal: str = ADMIN
    catalog: str = CATALOG
    schema: str = "default"
    parameters: dict[str, Parameter] = field(default_factory=dict)


class FailedAfterCommitError(SqlError):
    """The statement's write landed before the failure, as it can when a cancel comes late."""


class Engine:
    """Safe to use from many threads at once."""

    def __init__(self, spark: SparkSession, unity: Unity) -> None:
        self._spark = spark
        self._unity = unity

    def execute(self, query: Query) -> Result:
        """Blocks until the statement ends. Raises SqlError."""
        context = self.context(query)
        try:
            tokens = bind(tokenize(query.text), query.parameters)
            while tokens and tokens[-1].key == ";":
                tokens.pop()
            return _dispatch(context, Cursor(tokens))
        except (CapturedException, Py4JJavaError) as error:
            failure = _translate(error.java_exception if isinstance(error, Py4JJavaError) else error._origin)
            message = names.from_spark(str(failure)).replace(f"file:{self._unity.data_dir}/Volumes/", "dbfs:/Volumes/")
            log = context.target and context.exists(context.target) and context.log(context.target)
            error_type = FailedAfterCommitError if log and log.commit_of(query.id) else SqlError
            raise error_type(message, failure.sql_state) from None

    def cancel(self, query_id: str) -> None:
        """Stops the statement's Spark jobs, including those that it has yet to start."""
        self._spark.sparkContext._jsc.sc().cancelJobGroupAndFutureJobs(query_id)

    def active_job_count(self) -> int:
        return len(self._spark.sparkContext.statusTracker().getActiveJobsIds())

    def drop_everything(self) -> None:
        """Leaves the catalog as it was at the start: an empty schema `default`, and no grants."""
        context = self.context(Query("drop-everything", ""))
        for schema in context.schemas():
            if schema.name != "default":
                context.session.sql(f"DROP SCHEMA {names.spark_sql_name(schema)} CASCADE")
                continue
            for table in context.tables(schema):  # Spark will not drop its default schema.
                kind = "TABLE" if context.location(table) else "VIEW"
                context.session.sql(f"DROP {kind} {names.spark_sql_name(table)}")
        for securable in [MAIN, *self._unity.all_of("EXTERNAL LOCATION")]:
            self._unity.remove(securable)

    def context(self, query: Query) -> Context:
        """Also binds the calling thread to the statement's session and job group."""
        session = self._spark.newSession()
        session._jvm.SparkSession.setActiveSession(session._jsparkSession)
        session.conf.set("spark.databricks.delta.commitInfo.userMetadata", commit_note(query.id))
        session.sparkContext.setJobGroup(query.id, "statement", interruptOnCancel=True)
        return Context(session, self._unity, query.id, query.principal, query.catalog, query.schema)


def _dispatch(context: Context, cursor: Cursor) -> Result:
    if cursor.accept("WITH"):  # Common table expressions may lead a MERGE or an INSERT.
        while not cursor.done() and not (cursor.peek(-1).key == ")" and cursor.peek().key not in (",", "AS")):
            cursor.parenthesized() if cursor.at("(") else cursor.take()
    opening = cursor.accept(*_OPENINGS)
    return _HANDLERS[opening](context, cursor) if opening else _run_as_query(context, cursor)


def _run_as_query(context: Context, cursor: Cursor) -> Result:
    return results.collect(context.session.sql(rewrite(context, cursor.tokens)))


def _set(_context: Context, cursor: Cursor) -> Result:
    """A setting ends with its statement, so an accepted one has no effect."""
    if not cursor.accept(*_WAREHOUSE_SETTINGS):
        name = ".".join(cursor.dotted_name())
        raise sql_error("CONFIG_NOT_AVAILABLE", "42K0I", f"Configuration {name} is not available.")
    return Result()


def _use(context: Context, cursor: Cursor) -> Result:
    """Only checks the name, since the choice ends with its statement."""
    if cursor.accept("CATALOG"):
        names.require_catalog(cursor.identifier())
        context.require(MAIN, "USE CATALOG")
    else:
        cursor.accept("SCHEMA", "DATABASE")
        schema = context.qualify("SCHEMA", cursor.dotted_name())
        context.require(schema, "USE SCHEMA")
        context.require_exists(schema)
    cursor.expect_end()
    return Result()


def _refuse(_context: Context, cursor: Cursor) -> Result:
    raise not_emulated(" ".join(token.key for token in cursor.tokens[: cursor.position]))


def _translate(exception: Any) -> SqlError:
    """Takes the outermost Java exception that has a telling error class, or else the outermost of all."""
    cause = exception
    while cause is not None:
        message = cause.getMessage() or ""
        if _ERROR_CLASS.match(message) and not message.startswith(_WRAPPER_CLASSES) and "getSqlState" in dir(cause):
            return SqlError(message, cause.getSqlState())
        cause = cause.getCause()
    return SqlError(exception.getMessage() or exception.toString(), None)


_OPENINGS_BY_HANDLER: dict[Callable[[Context, Cursor], Result], str] = {
    table_commands.modify: "MERGE INTO, MERGE WITH SCHEMA EVOLUTION INTO, UPDATE, DELETE FROM, ALTER TABLE, "
    "OPTIMIZE, RESTORE TABLE, RESTORE, REORG TABLE, COMMENT ON TABLE",
    table_commands.insert: "INSERT INTO, INSERT OVERWRITE",
    table_commands.truncate: "TRUNCATE TABLE",
    table_commands.vacuum: "VACUUM",
    table_commands.create: "CREATE TABLE, CREATE OR REPLACE TABLE, REPLACE TABLE, CREATE VIEW, CREATE OR REPLACE VIEW",
    table_commands.drop: "DROP TABLE, DROP VIEW",
    table_commands.inspect: "DESCRIBE HISTORY, DESC HISTORY, SHOW TBLPROPERTIES, SHOW COLUMNS IN, SHOW COLUMNS FROM",
    table_commands.describe_detail: "DESCRIBE DETAIL, DESC DETAIL",
    table_commands.describe: "DESCRIBE, DESC",
    copy_into: "COPY INTO",
    catalog_commands.create_schema: "CREATE SCHEMA, CREATE DATABASE",
    catalog_commands.alter_schema: "ALTER SCHEMA, ALTER DATABASE",
    catalog_commands.describe_schema: "DESCRIBE SCHEMA, DESCRIBE DATABASE, DESC SCHEMA, DESC DATABASE",
    catalog_commands.drop_schema: "DROP SCHEMA, DROP DATABASE",
    catalog_commands.create_volume: "CREATE VOLUME, CREATE EXTERNAL VOLUME",
    catalog_commands.drop_volume: "DROP VOLUME",
    catalog_commands.create_external_location: "CREATE EXTERNAL LOCATION",
    catalog_commands.grant_or_revoke: "GRANT, REVOKE",
    catalog_commands.show_grants: "SHOW GRANTS",
    catalog_commands.show_catalogs: "SHOW CATALOGS",
    catalog_commands.show_schemas: "SHOW SCHEMAS, SHOW DATABASES",
    catalog_commands.show_tables: "SHOW TABLES",
    catalog_commands.show_volumes: "SHOW VOLUMES",
    _run_as_query: "DESCRIBE QUERY, DESC QUERY",
    _set: "SET",
    _use: "USE",
    _refuse: "UNDROP, CREATE CATALOG, DROP CATALOG, DESCRIBE CATALOG, DESCRIBE VOLUME, LIST, BEGIN, ADD",
}
_HANDLERS = {opening: handler for handler, listed in _OPENINGS_BY_HANDLER.items() for opening in listed.split(", ")}
_OPENINGS = sorted(_HANDLERS, key=len, reverse=True)
