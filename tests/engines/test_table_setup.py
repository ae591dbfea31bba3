"""How tables, schemas and staging are made on a warehouse, and how other writers' tables are continued."""

import json
from datetime import datetime

import pyarrow as pa
import pytest

from harness.feeding import feed_arrow, feed_csv

WIDE = ",".join(f"c{n}" for n in range(40)) + "\n" + ",".join(map(str, range(40))) + "\n"
MAP = pa.map_(pa.string(), pa.int64())
EVOLVE = ("--schema-policy", "evolve")


def create(unity, definition):
    unity.create_schema()
    unity.sql(f"CREATE TABLE {unity.full_name('t')} {definition}")


def clustering(unity):
    properties = dict(unity.sql(f"SHOW TBLPROPERTIES {unity.full_name('t')}"))
    return [name for (name,) in json.loads(properties.get("clusteringColumns", "[]"))]


@pytest.mark.parametrize(
    ("flags", "columns"),
    [
        (("--key", "c1,c0,c2,c3,c4"), ["c1", "c0", "c2", "c3"]),
        (("--key", "c39"), ["c39"]),
        (("--cluster-by", "C2,c35"), ["c2", "c35"]),
        (("--key", "c0", "--cluster-by", "none"), []),
    ],
)
def test_a_new_table_is_clustered_by_its_key_or_as_asked(unity, flags, columns):
    assert feed_csv(unity, WIDE, *flags).counts == {"read": 1, "inserted": 1}
    assert clustering(unity) == columns


def test_clustering_by_a_missing_column_is_refused(unity):
    assert "cannot be clustered by nope" in feed_csv(unity, "id\n1\n", "--cluster-by", "nope", code=2).stderr
    assert unity.tables() == []


@pytest.mark.parametrize(("days", "hours"), [(0, 0), (30, 720)])
def test_a_new_schema_keeps_dropped_tables_as_long_as_asked(unity, days, hours):
    feed_csv(unity, "id\n1\n", "--retain-dropped", days)
    described = dict(unity.sql(f"DESCRIBE SCHEMA EXTENDED {unity.full_schema}"))
    assert f"(retain_dropped_hours,{hours})" in described["Properties"]


def test_a_retention_that_unity_catalog_lacks_is_refused(unity):
    assert "7 to 30" in feed_csv(unity, "id\n1\n", "--retain-dropped", 3, code=2).stderr


@pytest.mark.parametrize("place", ["{volume}/it's here/", "{schema}.files"])
def test_a_table_remembers_its_staging_and_refuses_another(unity, standin, place):
    staging = place.format(volume=unity.volume, schema=unity.full_schema)
    feed_csv(unity, "id\n1\n", "--load-id", "n1", "--staging", staging)
    assert feed_csv(unity, "id\n1\n", "--load-id", "n1").table["status"] == "skipped"
    assert "not under --staging" in feed_csv(unity, "id\n1\n", "--staging", f"{unity.volume}2", code=2).stderr
    assert {each["path"].split("/")[8] for each in standin.requests() if each["method"] == "PUT"} == {"files"}
    assert unity.rows("t") == [(1,)]


def test_evolve_adds_a_zoneless_time_and_a_struct_with_spaced_names(unity):
    feed_csv(unity, "id\n1\n", "--key", "id")
    feed_csv(unity, "id,at\n2,2024-01-02 03:04:05\n", *EVOLVE)
    assert unity.columns("t") == {"id": "bigint", "at": "timestamp_ntz"}
    feed_arrow(unity, pa.table({"id": [1], "s": [{"a b": 1}]}), *EVOLVE)
    assert unity.rows("t") == [(1, None, '{"a b":1}'), (2, datetime(2024, 1, 2, 3, 4, 5), None)]


def test_another_writers_table_is_continued_under_its_own_names_and_types(unity):
    create(
        unity,
        "(`Order Id` INT NOT NULL, Name VARCHAR(5), extra VARIANT, Region STRING) USING DELTA PARTITIONED BY (Region) "
        "TBLPROPERTIES ('delta.columnMapping.mode' = 'name')",
    )
    table = unity.full_name("t")
    read = f"SELECT `Order Id`, Name, to_json(extra), Region FROM {table} ORDER BY 1"
    header = "region,order id,NAME\n"
    unity.sql(f"INSERT INTO {table} SELECT 1, 'old', parse_json('[1]'), 'north'")
    assert "--mode or --key" in feed_csv(unity, header + "south,1,new\n", code=2).stderr
    feed_csv(unity, header + "south,1,new\neast,2,b\n", "--key", "order id")
    assert "NOT NULL" in feed_csv(unity, header + "east,,b\n", code=1).stderr
    feed_csv(unity, header + "west,3,c\n", "--mode", "append")
    assert unity.sql(read) == [["1", "new", "[1]", "south"], ["2", "b", None, "east"], ["3", "c", None, "west"]]
    feed_csv(unity, header + "west,4,d\n", "--mode", "overwrite")
    assert unity.sql(read) == [["4", "d", None, "west"]]
    assert "variant" in feed_csv(unity, "order id,extra\n5,x\n", *EVOLVE, code=1).stderr


def test_a_value_too_long_for_a_varchar_is_refused_and_does_not_block_the_next_load(unity):
    create(unity, "(v VARCHAR(3)) USING DELTA")
    feed_csv(unity, "v\nabcd\n", "--mode", "append", code=1)
    feed_csv(unity, "v\nabc\n", "--mode", "append")
    assert unity.sql(f"SELECT v FROM {unity.full_name('t')}") == [["abc"]]


def test_a_rebuild_that_would_put_null_for_a_default_is_refused(unity):
    create(
        unity,
        "(id BIGINT, origin STRING DEFAULT 'shop') USING DELTA "
        "TBLPROPERTIES ('delta.feature.allowColumnDefaults' = 'supported')",
    )
    feed_csv(unity, "id\n1\n", "--key", "id", "--load-id", "n1")
    feed_csv(unity, "id\n2\n", "--load-id", "n2")
    replace = ("--replace-load", "--load-id")
    assert "n2 lacks the column origin" in feed_csv(unity, "id,origin\n3,web\n", *replace, "n1", code=1).stderr
    assert "n2 lacks the column origin" in feed_csv(unity, "id\n3\n", *replace, "n2", code=1).stderr
    unity.run("replay", unity.name("t"), "--from", "n1", "--skip", "n1", code=1)
    assert unity.rows("t") == [(1, "shop"), (2, "shop")]
    feed_csv(unity, "id,origin\n3,web\n", *replace, "n2")
    assert unity.rows("t") == [(1, "shop"), (3, "web")]


def test_a_view_is_refused(unity):
    unity.create_schema()
    unity.sql(f"CREATE VIEW {unity.full_name('t')} AS SELECT 1L AS id")
    assert "is a VIEW" in feed_csv(unity, "id\n1\n", "--mode", "append", code=1).stderr


def test_nested_values_are_stored_compared_and_updated(unity):
    def rows(last):
        return pa.table(
            {
                "s": [{"a b": 1, "c`d": ["x", None]}] * 2,
                "id": [1, 2],
                "m": pa.array([[("k", 1)], [("k", last)]], MAP),
                "deep": pa.array([[[(7, b"\0")]], []], pa.list_(pa.map_(pa.int32(), pa.binary()))),
            }
        )

    feed_arrow(unity, rows(None), "--key", "id")
    assert feed_arrow(unity, rows(2)).counts == {"read": 2, "updated": 1, "skipped": 1}
    struct = '{"a b":1,"c`d":["x",null]}'
    assert unity.rows("t") == [(struct, 1, '{"k":1}', '[{"7":"AA=="}]'), (struct, 2, '{"k":2}', "[]")]


def test_a_table_name_with_backticks_and_signs_stays_a_name(unity):
    name = "A`b';--%41?#*"
    unity.load("-", "--format", "csv", "--table", name, "--key", "id", stdin="id\n1\n")
    assert unity.tables() == [name.lower()]
    assert unity.sql(f"SELECT id FROM {unity.full_name(name)}") == [["1"]]


@pytest.mark.parametrize("name", ["a b", "a${x}"])
def test_a_table_name_that_a_warehouse_cannot_take_is_refused_before_any_statement(unity, standin, name):
    run = unity.load("-", "--format", "csv", "--table", name, stdin="id\n1\n", code=None)
    assert (run.code in (1, 2), name in run.stderr, standin.statements()) == (True, True, [])


def test_a_load_is_not_replaced_over_another_writers_change(unity):
    feed_csv(unity, "id\n1\n", "--load-id", "n1")
    unity.sql(f"INSERT INTO {unity.full_name('t')} VALUES (9)")
    assert "another writer" in feed_csv(unity, "id\n2\n", "--load-id", "n1", "--replace-load", code=1).stderr
    assert unity.rows("t") == [(1,), (9,)]


def test_a_load_is_replaced_after_a_later_one_added_a_map(unity):
    feed_csv(unity, "id,v\n1,a\n", "--key", "id", "--load-id", "n1")
    feed_arrow(unity, pa.table({"id": [1], "m": pa.array([[("k", 1)]], MAP)}), *EVOLVE)
    feed_csv(unity, "id,v\n1,b\n", "--load-id", "n1", "--replace-load")
    assert unity.rows("t") == [(1, "b", '{"k":1}')]
