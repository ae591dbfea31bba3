"""Unity Catalog's names, metadata and privileges, as the stand-in emulates them."""

import io
import json

import pytest
from databricks.sdk.errors import NotFound, PermissionDenied
from standin_helpers import failure


def test_names_are_lower_cased_and_may_hold_what_spark_refuses(standin, execute):
    standin.sql("CREATE SCHEMA `MAIN`.`Odd-Schema`")
    standin.sql("CREATE TABLE Main.`odd-schema`.`It's``É` (MixedCase INT)")
    assert standin.sql("SHOW TABLES IN main.`ODD-schema`") == [["odd-schema", "it's`é", "false"]]
    reply = execute("SELECT * FROM `it's``é`", catalog="main", schema="odd-schema")
    assert [column.name for column in reply.manifest.schema.columns] == ["MixedCase"]
    assert "`main`.`odd-schema`.`no-such`" in failure(standin, "SELECT * FROM main.`odd-schema`.`no-such`")
    assert "not a valid table name" in failure(standin, "CREATE TABLE main.`odd-schema`.`a b` (a INT)")


def test_literals_comments_and_quoted_names_are_not_rewritten(execute):
    text = "FROM main.a.b read_files('/Volumes/main/a/b') -- /* COPY INTO"
    reply = execute(f"SELECT \"{text}\" AS `FROM main.a.b`, r'\\' /* it's /* FROM x.y.z */ */ -- FROM x.y.z\n;")
    assert reply.result.data_array == [[text, "\\"]]
    assert reply.manifest.schema.columns[0].name == "FROM main.a.b"


def test_from_inside_an_expression_names_no_table(standin):
    statement = """WITH a AS (SELECT DATE'2024-02-29' AS d), b (e) AS (SELECT 1)
        SELECT extract(YEAR FROM a.d), a.d IS DISTINCT FROM a.d, e FROM a, b ORDER BY d, e"""
    assert standin.sql(statement) == [["2024", "false", "1"]]


def test_sparks_string_traps_are_kept(standin):
    assert standin.sql(r"SELECT 'a''b', 'a${x}b', 'a$\{x}b', 'a\'b\\'") == [["ab", "ab", "a${x}b", "a'b\\"]]


@pytest.mark.parametrize(("retention", "hours"), [("0 HOURS", 0), ("7 DAYS", 168), ("4 WEEKS", 672)])
def test_retention_is_kept_and_if_not_exists_leaves_it(standin, retention, hours):
    standin.sql(f"CREATE SCHEMA main.retained_{hours} COMMENT 'c' RETAIN DROPPED FOR {retention}")
    standin.sql(f"CREATE SCHEMA IF NOT EXISTS main.retained_{hours} RETAIN DROPPED FOR 8 DAYS")
    described = dict(standin.sql(f"DESCRIBE SCHEMA EXTENDED main.retained_{hours}"))
    assert f"(retain_dropped_hours,{hours})" in described["Properties"]


@pytest.mark.parametrize("retention", ["6 DAYS", "31 DAYS"])
def test_retention_out_of_range_is_refused(standin, retention):
    assert "7 to 30 days" in failure(standin, f"CREATE SCHEMA main.unmade RETAIN DROPPED FOR {retention}")


def test_information_schema_and_describe_agree_with_the_table(standin, schema, volume):
    standin.sql(f"CREATE TABLE {schema}.T (Id BIGINT NOT NULL, d DECIMAL(38, 2), ntz TIMESTAMP_NTZ) CLUSTER BY (Id)")
    standin.sql(f"ALTER TABLE {schema}.t ADD COLUMNS (at TIMESTAMP)")
    name = schema.removeprefix("main.")

    def query(columns, view, column):
        return standin.sql(f"SELECT {columns} FROM main.information_schema.{view} WHERE {column} = '{name}'")

    assert query(
        "table_name, ordinal_position, column_name, is_nullable, full_data_type", "columns", "table_schema"
    ) == [
        ["t", "0", "Id", "NO", "bigint"],
        ["t", "1", "d", "YES", "decimal(38,2)"],
        ["t", "2", "ntz", "YES", "timestamp_ntz"],
        ["t", "3", "at", "YES", "timestamp"],
    ]
    assert query("table_name, data_source_format, created < last_altered", "tables", "table_schema") == [
        ["t", "DELTA", "true"]
    ]
    assert query("catalog_name, schema_owner", "schemata", "schema_name") == [["main", "admin"]]
    assert query("volume_name, volume_type", "volumes", "volume_schema") == [["files", "MANAGED"]]

    [[document]] = standin.sql(f"DESCRIBE TABLE EXTENDED {schema}.t AS JSON")
    assert json.loads(document)["columns"] == [
        {"name": "Id", "type": {"name": "bigint"}, "nullable": False},
        {"name": "d", "type": {"name": "decimal", "precision": 38, "scale": 2}, "nullable": True},
        {"name": "ntz", "type": {"name": "timestamp_ntz"}, "nullable": True},
        {"name": "at", "type": {"name": "timestamp_ltz"}, "nullable": True},
    ]
    assert "DESCRIBE_JSON_NOT_EXTENDED" in failure(standin, f"DESCRIBE TABLE {schema}.t AS JSON")


def test_table_id_changes_when_the_table_is_dropped(standin, schema):
    details = []
    for _ in range(2):
        standin.sql(f"CREATE TABLE {schema}.t (a INT)")
        details += standin.sql(f"DESCRIBE DETAIL {schema}.t")
        standin.sql(f"DROP TABLE {schema}.t")
    (file_format, first_id, name, *_), (_, second_id, *_) = details
    assert (file_format, name) == ("delta", f"{schema}.t")
    assert first_id != second_id


def test_external_volume_needs_an_external_location(standin, schema):
    create = f"CREATE EXTERNAL VOLUME {schema}.outside LOCATION 's3://bucket/landing/a'"
    assert "EXTERNAL_LOCATION_DOES_NOT_EXIST" in failure(standin, create)
    standin.sql("CREATE EXTERNAL LOCATION landing URL 's3://bucket/landing' WITH (STORAGE CREDENTIAL role)")
    standin.sql(create)
    assert "VOLUME_ALREADY_EXISTS" in failure(standin, create)
    assert standin.sql(f"SHOW VOLUMES IN {schema}") == [[schema.removeprefix("main."), "outside"]]


def test_each_missing_privilege_is_named_until_granted(standin, schema):
    standin.sql("REVOKE ALL PRIVILEGES ON CATALOG main FROM `limited`")
    standin.sql(f"CREATE TABLE {schema}.t (a INT)")
    columns = f"SELECT column_name FROM system.information_schema.columns WHERE 'main.' || table_schema = '{schema}'"
    assert standin.sql(columns, "limited") == []
    for statement, privilege, kind, name in [
        (f"SELECT * FROM {schema}.t", "USE CATALOG", "Catalog", "main"),
        (f"SELECT * FROM {schema}.t", "USE SCHEMA", "Schema", schema),
        (f"SELECT * FROM (SELECT 1), {schema}.t", "SELECT", "Table", f"{schema}.t"),
        (f"DELETE FROM {schema}.t", "MODIFY", "Table", f"{schema}.t"),
        (f"CREATE TABLE {schema}.own (a INT)", "CREATE TABLE", "Schema", schema),
        (f"CREATE VOLUME {schema}.own", "CREATE VOLUME", "Schema", schema),
        (f"CREATE SCHEMA {schema}_own", "CREATE SCHEMA", "Catalog", "main"),
    ]:
        message = failure(standin, statement, "limited")
        assert f"User does not have {privilege} on {kind} '{name}'" in message
        assert message.startswith("PERMISSION_DENIED:" if "CREATE" in privilege else "[INSUFFICIENT_PERMISSIONS]")
        standin.sql(f"GRANT {privilege} ON {kind} {name} TO `limited`")

    assert standin.sql(columns, "limited") == [["a"]]
    assert ["limited", "MODIFY", "TABLE", f"{schema}.t"] in standin.sql(f"SHOW GRANTS ON TABLE {schema}.t")
    standin.sql(f"CREATE TABLE {schema}.own (a INT)", "limited")
    assert standin.sql(f"INSERT INTO {schema}.own VALUES (1)", "limited") == [["1", "1"]]
    assert "MANAGE" in failure(standin, f"DROP TABLE {schema}.t", "limited")
    assert "MANAGE" in failure(standin, f"GRANT SELECT ON SCHEMA {schema} TO `limited`", "limited")
    assert "not applicable" in failure(standin, f"GRANT USAGE ON SCHEMA {schema} TO `limited`")


def test_volume_privileges_guard_the_files_api_and_sql(connect, standin, schema, volume):
    files = connect("limited").files
    standin.sql("GRANT USE CATALOG ON CATALOG main TO `limited`")
    standin.sql(f"GRANT USE SCHEMA ON SCHEMA {schema} TO `limited`")
    with pytest.raises(PermissionDenied, match="READ VOLUME"):
        list(files.list_directory_contents(volume))
    assert "READ VOLUME on Volume" in failure(standin, f"SELECT * FROM parquet.`{volume}`", "limited")

    standin.sql(f"GRANT READ VOLUME, WRITE VOLUME ON SCHEMA {schema} TO `limited`")
    files.upload(f"{volume}/f", io.BytesIO(b"1"))
    standin.sql(f"REVOKE WRITE VOLUME ON SCHEMA {schema} FROM `limited`")
    with pytest.raises(PermissionDenied, match="WRITE VOLUME"):
        files.delete(f"{volume}/f")
    assert files.download(f"{volume}/f").contents.read() == b"1"


def test_the_sdk_describes_a_table_whose_id_changes_when_it_is_made_again(standin, sdk, schema):
    create = f"CREATE TABLE {schema}.t (id BIGINT NOT NULL, price DECIMAL(9, 2)) TBLPROPERTIES ('a' = 'b')"
    standin.sql(create)
    table = sdk.tables.get(f"{schema}.T")
    assert [(column.name, column.type_text, column.nullable) for column in table.columns] == [
        ("id", "bigint", False),
        ("price", "decimal(9,2)", True),
    ]
    assert (table.table_type.value, table.data_source_format.value, table.properties) == (
        "MANAGED",
        "DELTA",
        {"a": "b"},
    )
    standin.sql(f"DROP TABLE {schema}.t")
    with pytest.raises(NotFound):
        sdk.tables.get(f"{schema}.t")
    standin.sql(create)
    assert sdk.tables.get(f"{schema}.t").table_id != table.table_id
    assert sdk.schemas.get(schema).full_name == schema
