"""Statements about schemas, volumes, external locations and grants. Each starts after its opening keywords."""

from warehouse.errors import not_emulated, sql_error
from warehouse.sql import names, results
from warehouse.sql.context import Context
from warehouse.sql.results import Result
from warehouse.sql.tokens import Cursor, render, string_literal
from warehouse.unity import ADMIN, CATALOG, EVERYONE, LIMITED, MAIN, METASTORE, Securable

_HOURS_PER_UNIT = {"HOUR": 1, "HOURS": 1, "DAY": 24, "DAYS": 24, "WEEK": 168, "WEEKS": 168}
_ON_TABLE = {"SELECT", "MODIFY"}
_ON_VOLUME = {"READ VOLUME", "WRITE VOLUME"}
_ON_SCHEMA = {"USE SCHEMA", "CREATE TABLE", "CREATE VOLUME"} | _ON_TABLE | _ON_VOLUME
_PRIVILEGES = {
    "CATALOG": {"USE CATALOG", "CREATE SCHEMA"} | _ON_SCHEMA,
    "SCHEMA": _ON_SCHEMA,
    "TABLE": _ON_TABLE,
    "VOLUME": _ON_VOLUME,
    "EXTERNAL LOCATION": {"READ FILES", "WRITE FILES", "CREATE EXTERNAL VOLUME", "CREATE EXTERNAL TABLE"},
}


def create_schema(context: Context, cursor: Cursor) -> Result:
    condition = cursor.accept("IF NOT EXISTS") or ""
    schema = context.qualify("SCHEMA", cursor.dotted_name())
    clauses = ""
    while not cursor.done():
        match cursor.expect("COMMENT", "MANAGED LOCATION", "RETAIN DROPPED FOR"):
            case "COMMENT":
                clauses += f" COMMENT {string_literal(cursor.string())}"
            case "MANAGED LOCATION":
                context.covering_location(cursor.string())
            case _:
                clauses += f" WITH {_retention_property(cursor)}"
    context.require(MAIN, "USE CATALOG", "CREATE SCHEMA")
    existed = context.exists(schema)
    context.session.sql(f"CREATE SCHEMA {condition} {names.spark_sql_name(schema)}{clauses}")
    if not existed:
        context.unity.add(schema, context.principal)
    return Result()


def alter_schema(context: Context, cursor: Cursor) -> Result:
    schema = context.qualify("SCHEMA", cursor.dotted_name())
    context.require(schema, "MANAGE")
    if cursor.accept("SET RETAIN DROPPED", "RETAIN DROPPED"):
        cursor.expect("TO")
        change = f"SET {_retention_property(cursor)}"
        cursor.expect_end()
    else:
        change = render(cursor.rest())
    return results.collect(context.session.sql(f"ALTER SCHEMA {names.spark_sql_name(schema)} {change}"))


def describe_schema(context: Context, cursor: Cursor) -> Result:
    extended = cursor.accept("EXTENDED") or ""
    schema = context.qualify("SCHEMA", cursor.dotted_name())
    cursor.expect_end()
    context.require(schema, "USE SCHEMA")
    result = results.collect(context.session.sql(f"DESCRIBE SCHEMA {extended} {names.spark_sql_name(schema)}"))
    return Result(result.columns, [[label, value and names.from_spark(value)] for label, value in result.rows])


def drop_schema(context: Context, cursor: Cursor) -> Result:
    condition = cursor.accept("IF EXISTS") or ""
    schema = context.qualify("SCHEMA", cursor.dotted_name())
    behaviour = cursor.accept("CASCADE", "RESTRICT") or ""
    cursor.expect_end()
    context.require(schema, "MANAGE")
    if behaviour != "CASCADE" and _volumes_in(context, schema):
        raise sql_error("SCHEMA_NOT_EMPTY", "2BP01", f"Cannot drop the schema `{schema}`: it contains volumes.")
    context.session.sql(f"DROP SCHEMA {condition} {names.spark_sql_name(schema)} {behaviour}")
    context.unity.remove(schema)
    return Result()


def create_volume(context: Context, cursor: Cursor) -> Result:
    external = cursor.peek(-2).key == "EXTERNAL"
    may_exist = cursor.accept("IF NOT EXISTS")
    volume = context.qualify("VOLUME", cursor.dotted_name())
    url = cursor.expect("LOCATION") and cursor.string() if external else None
    _finish_with_comment(cursor)
    schema = volume.containers[1]
    context.require(schema, "USE SCHEMA", "CREATE VOLUME")
    context.require_exists(schema)
    if url is not None:
        context.require(context.covering_location(url), "CREATE EXTERNAL VOLUME")
    if not context.unity.add(volume, context.principal, url) and not may_exist:
        raise sql_error("VOLUME_ALREADY_EXISTS", "42000", f"The volume `{volume}` already exists.")
    return Result()


def drop_volume(context: Context, cursor: Cursor) -> Result:
    may_be_missing = cursor.accept("IF EXISTS")
    volume = context.qualify("VOLUME", cursor.dotted_name())
    cursor.expect_end()
    context.require(volume, "MANAGE")
    if not may_be_missing:
        context.require_exists(volume)
    context.unity.remove(volume)
    return Result()


def create_external_location(context: Context, cursor: Cursor) -> Result:
    """Only records the URL: nothing is ever read from it, and any credential's name is accepted."""
    may_exist = cursor.accept("IF NOT EXISTS")
    location = Securable("EXTERNAL LOCATION", (cursor.identifier().lower(),))
    cursor.expect("URL")
    url = cursor.string()
    cursor.expect("WITH ( STORAGE CREDENTIAL", "WITH ( CREDENTIAL")
    cursor.identifier()
    cursor.expect(")")
    _finish_with_comment(cursor)
    context.require(METASTORE, "CREATE EXTERNAL LOCATION")
    if not context.unity.add(location, context.principal, url) and not may_exist:
        raise sql_error("EXTERNAL_LOCATION_ALREADY_EXISTS", "42000", f"The location `{location}` already exists.")
    return Result()


def grant_or_revoke(context: Context, cursor: Cursor) -> Result:
    granting = cursor.peek(-1).key == "GRANT"
    privileges = [_privilege(cursor)]
    while cursor.accept(","):
        privileges.append(_privilege(cursor))
    cursor.expect("ON")
    securable = _existing_securable(context, cursor)
    cursor.expect("TO" if granting else "FROM")
    principal = cursor.identifier()
    cursor.expect_end()
    context.require(securable, "MANAGE")
    if principal not in (ADMIN, LIMITED, EVERYONE):
        raise sql_error("PRINCIPAL_DOES_NOT_EXIST", "42704", f"Could not find principal with name {principal}.")
    if wrong := set(privileges) - _PRIVILEGES[securable.kind] - {"ALL PRIVILEGES", "MANAGE"}:
        detail = f"Privilege {min(wrong)} is not applicable to {securable.kind} '{securable}'."
        raise sql_error("INVALID_PARAMETER_VALUE", "22023", detail)
    for privilege in privileges:
        (context.unity.grant if granting else context.unity.revoke)(principal, privilege, securable)
    return Result()


def show_grants(context: Context, cursor: Cursor) -> Result:
    principal = None if cursor.at("ON") else cursor.identifier()
    cursor.expect("ON")
    securable = _existing_securable(context, cursor)
    cursor.expect_end()
    if principal != context.principal:
        context.require(securable, "MANAGE")
    grants = context.unity.grants_on(securable)
    rows = [[who, what, target.kind, str(target)] for who, what, target in grants if principal in (None, who)]
    return results.strings(["Principal", "ActionType", "ObjectType", "ObjectKey"], rows)


def show_catalogs(_context: Context, cursor: Cursor) -> Result:
    _refuse_filter(cursor)
    return results.strings(["catalog"], [[CATALOG]])


def show_schemas(context: Context, cursor: Cursor) -> Result:
    names.require_catalog(cursor.identifier() if cursor.accept("IN", "FROM") else context.catalog)
    _refuse_filter(cursor)
    context.require(MAIN, "USE CATALOG")
    return results.strings(["databaseName"], [[schema.name] for schema in context.visible(context.schemas())])


def show_tables(context: Context, cursor: Cursor) -> Result:
    schema = _listed_schema(context, cursor)
    rows = [[schema.name, table.name, "false"] for table in context.visible(context.tables(schema))]
    return results.strings(["database", "tableName", "isTemporary"], rows)


def show_volumes(context: Context, cursor: Cursor) -> Result:
    schema = _listed_schema(context, cursor)
    rows = [[schema.name, volume.name] for volume in context.visible(_volumes_in(context, schema))]
    return results.strings(["database", "volume_name"], rows)


def _retention_property(cursor: Cursor) -> str:
    """Kept as a schema property, where DESCRIBE SCHEMA EXTENDED shows it."""
    if not cursor.peek().text.isdecimal():
        raise cursor.unexpected()
    hours = int(cursor.take().text) * _HOURS_PER_UNIT[cursor.expect(*_HOURS_PER_UNIT)]
    if hours != 0 and not 7 * 24 <= hours <= 30 * 24:
        raise sql_error("INVALID_PARAMETER_VALUE", "22023", "The retention must be 0, or from 7 to 30 days.")
    return f"DBPROPERTIES ('retain_dropped_hours' = '{hours}')"


def _finish_with_comment(cursor: Cursor) -> None:
    if cursor.accept("COMMENT"):
        cursor.string()
    cursor.expect_end()


def _privilege(cursor: Cursor) -> str:
    words = [cursor.identifier()]
    while not cursor.at(",") and not cursor.at("ON"):
        words.append(cursor.identifier())
    return " ".join(words).upper().replace("_", " ")


def _existing_securable(context: Context, cursor: Cursor) -> Securable:
    kind = cursor.accept(*_PRIVILEGES) or ("SCHEMA" if cursor.accept("DATABASE") else "TABLE")
    if kind in ("CATALOG", "EXTERNAL LOCATION"):
        securable = Securable(kind, (cursor.identifier().lower(),))
        if kind == "CATALOG":
            names.require_catalog(securable.name)
    else:
        securable = context.qualify(kind, cursor.dotted_name())
    context.require_exists(securable)
    return securable


def _listed_schema(context: Context, cursor: Cursor) -> Securable:
    schema = context.qualify("SCHEMA", cursor.dotted_name() if cursor.accept("IN", "FROM") else [context.schema])
    _refuse_filter(cursor)
    context.require(schema, "USE SCHEMA")
    context.require_exists(schema)
    return schema


def _volumes_in(context: Context, schema: Securable) -> list[Securable]:
    return [volume for volume in context.unity.all_of("VOLUME") if schema in volume.containers]


def _refuse_filter(cursor: Cursor) -> None:
    if not cursor.done():
        raise not_emulated("patterns in SHOW statements; query information_schema instead")
