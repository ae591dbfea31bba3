"""COPY INTO: appends the files that the table has not loaded before, judged by path alone."""

import threading
from dataclasses import dataclass, field
from pathlib import Path

from pyspark.sql import DataFrame

from warehouse.errors import not_emulated, sql_error, syntax_error
from warehouse.sql import file_sources, results
from warehouse.sql.context import Context
from warehouse.sql.delta_log import commit_note
from warehouse.sql.rewrite import rewrite
from warehouse.sql.tokens import Cursor, Token

_MAX_FILES = 1000
# Copies into one table take turns, so that two of them never both find the same file unloaded.
_table_locks: dict[str, threading.Lock] = {}


@dataclass
class _Copy:
    path: str = ""
    select: list[Token] = field(default_factory=list)  # SELECT ... FROM, or nothing in the plain form.
    by_position: bool = False
    columns: list[str] = field(default_factory=list)
    file_format: str = ""
    files: list[str] | None = None
    pattern: str | None = None
    format_options: dict[str, str] = field(default_factory=dict)
    force: bool = False
    merge_schema: bool = False


def copy_into(context: Context, cursor: Cursor) -> results.Result:
    table = context.qualify("TABLE", cursor.dotted_name())
    copy = _parse(cursor)
    context.require(table, "SELECT", "MODIFY")
    if not context.exists(table) or not (log := context.log(table)):
        raise sql_error("DELTA_MISSING_DELTA_TABLE_COPY_INTO", "42P01", f"Table `{table}` doesn't exist.")
    context.target = table
    base = context.readable_path(copy.path)
    files = _source_files(context, copy, base)

    inserted = 0
    with _table_locks.setdefault(log.metadata()["id"], threading.Lock()):
        loaded = set() if copy.force else context.log(table).copied_files()
        if new_files := [file for file in files if context.unity.volume_path(file) not in loaded]:
            note = commit_note(context.statement_id, [context.unity.volume_path(file) for file in new_files])
            writer = _rows(context, copy, base, new_files).write.format("delta").mode("append")
            writer.options(userMetadata=note, mergeSchema=copy.merge_schema).save(str(context.location(table)))
            inserted = context.log(table).rows_inserted_by(context.statement_id)
    return results.counts(num_affected_rows=inserted, num_inserted_rows=inserted, num_skipped_corrupt_files=0)


def _parse(cursor: Cursor) -> _Copy:
    copy = _Copy(by_position=bool(cursor.accept("BY POSITION")))
    if cursor.at("("):
        copy.columns = [item.identifier() for item in cursor.each_item()]
    cursor.expect("FROM")
    if cursor.at("("):
        query = cursor.parenthesized()
        query.expect("SELECT")
        while not query.at("FROM") or query.peek(-1).key == "DISTINCT":
            query.parenthesized() if query.at("(") else query.take()
        query.take()
        copy.select = query.tokens[: query.position]
        copy.path = query.string()
        query.expect_end()  # The documented form has no filter or join.
    else:
        copy.path = cursor.string()
    cursor.expect("FILEFORMAT =")
    copy.file_format = cursor.identifier()
    if cursor.at("VALIDATE"):
        raise not_emulated("COPY INTO ... VALIDATE")
    if cursor.accept("FILES ="):
        copy.files = [item.string() for item in cursor.each_item()]
        if len(copy.files) > _MAX_FILES:
            raise syntax_error(f"FILES takes at most {_MAX_FILES} names.")
    elif cursor.accept("PATTERN ="):
        copy.pattern = cursor.string()
    if cursor.accept("FORMAT_OPTIONS"):
        copy.format_options = _options(cursor)
    if cursor.accept("COPY_OPTIONS"):
        options = _options(cursor)
        copy.force = options.pop("force", "false").lower() == "true"
        copy.merge_schema = options.pop("mergeschema", "false").lower() == "true"
        if options:
            raise not_emulated(f"the COPY_OPTIONS {sorted(options)}")
    cursor.expect_end()
    return copy


def _options(cursor: Cursor) -> dict[str, str]:
    options = {}
    for item in cursor.each_item():
        name = item.string().lower()
        item.expect("=")
        options[name] = item.option_value()
    return options


def _source_files(context: Context, copy: _Copy, base: Path) -> list[Path]:
    if copy.files is not None:
        files = sorted({context.readable_path(f"{copy.path}/{name}") for name in copy.files})
        if missing := [context.unity.volume_path(file) for file in files if not file.is_file()]:
            raise sql_error("PATH_NOT_FOUND", "42K03", f"Path does not exist: {missing[0]}.")
        return files
    files = file_sources.find_files(context, context.readable_path(f"{copy.path}/{copy.pattern or ''}"))
    if files is None and not base.exists():
        raise sql_error("PATH_NOT_FOUND", "42K03", f"Path does not exist: {copy.path}.")
    if not files:
        raise sql_error("COPY_INTO_SOURCE_SCHEMA_INFERENCE_FAILED", "42KD9", f"No files to read in {copy.path}.")
    return files


def _rows(context: Context, copy: _Copy, base: Path, files: list[Path]) -> DataFrame:
    """The rows to append, under the table's column names. Delta itself refuses types that differ."""
    with_metadata = file_sources.mentions_metadata(copy.select)
    frame = file_sources.read(context, base, files, copy.file_format, copy.format_options, with_metadata)
    if copy.select:
        frame = context.session.sql(rewrite(context, [*copy.select, Token("generated", context.temporary_view(frame))]))

    table_columns = context.columns(context.target).fieldNames()
    wanted = table_columns if copy.by_position else copy.columns or frame.columns
    unknown = {name.lower() for name in wanted} - {name.lower() for name in table_columns}
    if len(wanted) != len(frame.columns) or (unknown and not copy.merge_schema):
        detail = f"The source has the columns {frame.columns} and the table has {table_columns}."
        raise sql_error("COPY_INTO_SCHEMA_MISMATCH_WITH_TARGET_TABLE", "42KDG", detail)
    return frame.toDF(*wanted)
