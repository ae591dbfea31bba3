"""Turns the tables and files that a query reads into what Spark knows, checking the caller may read them."""

from warehouse.errors import not_emulated
from warehouse.sql import file_sources, information_schema, names
from warehouse.sql.context import Context
from warehouse.sql.tokens import Cursor, Token, render, string_literal
from warehouse.unity import ADMIN, BUCKET_SCHEMES, CATALOG

_PATH_FORMATS = ("parquet", "delta", "csv", "json", "text", "orc", "binaryfile")
_NOT_TABLES = ("VALUES", "LATERAL", "SELECT")
_AFTER_FROM_LIST = {"WHERE", "HAVING", "LIMIT", "WINDOW", "VALUES", "LATERAL", "WHEN", "BY"}


def rewrite(context: Context, tokens: list[Token], local_names: set[str] | None = None) -> str:
    """Spark SQL for `tokens`. `local_names` are the statement's CTEs, when `tokens` is only a part of it."""
    local_names = cte_names(tokens) if local_names is None else local_names
    with_metadata = file_sources.mentions_metadata(tokens)
    constants = {
        "CURRENT_USER": context.principal,
        "SESSION_USER": context.principal,
        "CURRENT_CATALOG": context.catalog,
        "CURRENT_SCHEMA": context.schema,
        "CURRENT_DATABASE": context.schema,
    }
    cursor = Cursor(tokens)
    clauses = [""]  # For each open parenthesis: SELECT, FROM, or "" outside both.
    output = []
    while not cursor.done():
        token, start = cursor.peek(), cursor.position
        replacement = None
        if token.key in constants and cursor.accept(f"{token.key} ( )"):
            replacement = string_literal(constants[token.key].lower())
        elif token.is_name and cursor.peek(-1).key != ".":
            if _at_table_position(cursor, clauses[-1]):
                replacement = _source(context, cursor, local_names, with_metadata)
            elif token.name.lower() == CATALOG and len(parts := cursor.dotted_name()) >= 3:
                # LIKE and CLONE sources, and columns qualified by a table's full name.
                columns = "".join("." + _quote(part) for part in parts[3:])
                replacement = _table(context, parts[:3]) + columns
        if replacement is None:
            cursor.position = start
            _track_clause(cursor, clauses)
            output.append(cursor.take())
        else:
            output.append(Token("generated", replacement, token.lead or " "))
    return render(output)


def cte_names(tokens: list[Token]) -> set[str]:
    found = set()
    for position in (index for index, token in enumerate(tokens) if token.key == "WITH"):
        cursor = Cursor(tokens, position + 1)
        while cursor.peek().is_name:
            name = cursor.identifier()
            if cursor.at("("):
                cursor.parenthesized()
            if not (cursor.accept("AS") and cursor.at("(")):
                break
            found.add(name.lower())
            cursor.parenthesized()
            if not cursor.accept(","):
                break
    return found


def path_table(context: Context, parts: list[str]) -> str | None:
    """Spark's name for format.`path`, or None if `parts` is an ordinary name."""
    if len(parts) != 2 or parts[0].lower() not in _PATH_FORMATS or "/" not in parts[1]:
        return None
    file_format, path = parts
    if path.removeprefix("dbfs:").startswith(("/Volumes/", *BUCKET_SCHEMES)):
        path = str(context.readable_path(path))
    elif context.principal != ADMIN or not path.startswith("/") or path.startswith("//"):
        # Local paths stay open to the admin so that tests can have Spark read tables written elsewhere.
        raise not_emulated(f"reading {path}, which is outside every volume")
    return f"{file_format}.{_quote(path)}"


def _track_clause(cursor: Cursor, clauses: list[str]) -> None:
    """Tells a query's FROM from the ones in EXTRACT(x FROM y) and IS DISTINCT FROM."""
    key, previous = cursor.peek().key, cursor.peek(-1).key
    if key == "(":
        clauses.append("")
    elif key == ")" and len(clauses) > 1:
        clauses.pop()
    elif previous == ".":
        return
    elif key == "SELECT":
        clauses[-1] = "SELECT"
    elif key == "FROM" and clauses[-1] == "SELECT" and previous != "DISTINCT":
        clauses[-1] = "FROM"
    elif key in _AFTER_FROM_LIST and clauses[-1] == "FROM":
        clauses[-1] = ""


def _at_table_position(cursor: Cursor, clause: str) -> bool:
    previous = cursor.peek(-1).key
    if cursor.peek().key in _NOT_TABLES or cursor.peek(-2).key in (".", "DISTINCT"):
        return False
    if previous == "USING":  # A MERGE's source, unlike the USING DELTA of a CREATE TABLE.
        return cursor.peek(1).key == "." or cursor.peek().key.lower() not in _PATH_FORMATS
    return previous == "JOIN" or (clause == "FROM" and previous in ("FROM", ","))


def _source(context: Context, cursor: Cursor, local_names: set[str], with_metadata: bool) -> str | None:
    """Consumes what a query reads from. None if Spark understands it as it is."""
    parts = cursor.dotted_name()
    if len(parts) == 1:
        name = parts[0].lower()
        if name == "read_files" and cursor.at("("):
            return context.temporary_view(file_sources.read_files(context, cursor.parenthesized(), with_metadata))
        if name in local_names or cursor.at("("):
            return None
    return path_table(context, parts) or _table(context, parts)


def _table(context: Context, parts: list[str]) -> str:
    table = context.qualify("TABLE", parts)
    if table.path[1] == "information_schema":
        if table.path[0] == CATALOG:
            context.require(table.containers[0], "USE CATALOG")
        return context.temporary_view(information_schema.view(context, table.name))
    context.require(table, "SELECT")
    return names.spark_sql_name(table)


def _quote(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"
