"""Spark reads the tables that lakeload writes by itself."""

import math
from datetime import UTC, date, datetime
from decimal import Decimal

import pyarrow as pa
from spark_tables import sql_name

from harness.feeding import feed_arrow, feed_csv
from harness.table_folder import checkpoint_versions, delete_commits_before

# A value, its type, and Spark's name for the type and text for the value.
EVERY_TYPE = [
    (True, pa.bool_(), "boolean", "true"),
    (-128, pa.int8(), "tinyint", "-128"),
    (32767, pa.int16(), "smallint", "32767"),
    (-(2**31), pa.int32(), "int", "-2147483648"),
    (2**63 - 1, pa.int64(), "bigint", "9223372036854775807"),
    (0.1, pa.float32(), "float", "0.1"),
    (math.nan, pa.float64(), "double", "NaN"),
    (Decimal("-1.50"), pa.decimal128(5, 2), "decimal(5,2)", "-1.50"),
    (Decimal("9" * 38), pa.decimal128(38, 0), "decimal(38,0)", "9" * 38),
    ("\U0001f30a\0", pa.string(), "string", "\U0001f30a\0"),
    (b"a\0", pa.binary(), "binary", "a\0"),
    (date(1, 1, 1), pa.date32(), "date", "0001-01-01"),
    (datetime(1500, 1, 2, 3, 4, 5, 6, UTC), pa.timestamp("us", "UTC"), "timestamp", "1500-01-02 03:04:05.000006"),
    (datetime(2024, 1, 2, 3, 4, 5, 6), pa.timestamp("us"), "timestamp_ntz", "2024-01-02 03:04:05.000006"),
    ([1, None], pa.list_(pa.int64()), "array<bigint>", "[1, null]"),
    ({"a": 1}, pa.struct({"a": pa.int64()}), "struct<a:bigint>", "{1}"),
    ([("k", 1)], pa.map_(pa.string(), pa.int64()), "map<string,bigint>", "{k -> 1}"),
]
# Neighbours that a rounded or cut-off statistic would mix up, and the literal for the last of each.
NEIGHBOURS = {
    "text": (pa.array(["x" * 40 + "a", "x" * 40 + "\U0001f30a"]), f"'{'x' * 40}\U0001f30a'"),
    "whole": (pa.array([2**53, 2**53 + 1]), str(2**53 + 1)),
    "single": (pa.array([0.05, 0.1], pa.float32()), "0.1F"),
    "real": (pa.array([1.0, math.nan]), "double('NaN')"),
    "endless": (pa.array([1.0, math.inf]), "double('Infinity')"),
    "exact": (pa.array([Decimal(f"1234567890123456789.0{last}") for last in "12"]), "1234567890123456789.02"),
    "zoned": (pa.array([1001, 1999], pa.timestamp("us", "UTC")), "TIMESTAMP '1970-01-01 00:00:00.001999Z'"),
    "local": (pa.array([1001, 1999], pa.timestamp("us")), "TIMESTAMP_NTZ '1970-01-01 00:00:00.001999'"),
}


def test_every_type_is_read_after_it_was_added_and_merged(lake, standin):
    columns = {f"c{n}": pa.array([value, None], kind) for n, (value, kind, _, _) in enumerate(EVERY_TYPE)}
    feed_csv(lake, "id\n1\n3\n", "--key", "id")
    feed_arrow(lake, pa.table({"id": [1, 2]} | columns), "--schema-policy", "evolve")
    feed_csv(lake, "id,c0\n2,false\n")

    types = ", ".join(f"typeof({name})" for name in columns)
    assert standin.sql(f"SELECT {types} FROM {sql_name(lake)} LIMIT 1") == [[each[2] for each in EVERY_TYPE]]
    values = ", ".join(f"CAST({name} AS STRING)" for name in columns)
    assert standin.sql(f"SELECT {values} FROM {sql_name(lake)} ORDER BY id") == [
        [each[3] for each in EVERY_TYPE],
        ["false"] + [None] * (len(columns) - 1),
        [None] * len(columns),
    ]


def test_earlier_versions_are_read_and_so_is_a_checkpoint_with_no_commits_before_it(lake, standin, write):
    paths = [write(f"t/load_id={n:02}/part.csv", f"id,v\n0,{n}\n{n},{n}\n") for n in range(1, 13)]
    lake.load(paths[0].parents[1], "--key", "id")
    totals = f"SELECT count(*), sum(v) FROM {sql_name(lake)}"
    assert checkpoint_versions(lake.path("t")) == [10]
    delete_commits_before(lake.path("t"), 10)
    assert standin.sql(totals) == [["13", "90"]]
    assert standin.sql(f"{totals} VERSION AS OF 10") == [["11", "65"]]
    assert [row[0] for row in standin.sql(f"DESCRIBE HISTORY {sql_name(lake)}")] == ["12", "11", "10"]


def test_an_overwritten_version_is_still_read(lake, standin):
    feed_csv(lake, "id\n1\n")
    feed_csv(lake, "id\n2\n", "--mode", "overwrite")
    read = [standin.sql(f"SELECT id FROM {sql_name(lake)} VERSION AS OF {version}") for version in (1, 2)]
    assert read == [[["1"]], [["2"]]]


def test_filters_that_use_the_statistics_miss_no_row(lake, standin):
    feed_arrow(lake, pa.table({"id": [1, 2]} | {name: values for name, (values, _) in NEIGHBOURS.items()}))
    found = {
        name: standin.sql(f"SELECT id FROM {sql_name(lake)} WHERE {name} >= {literal}")
        for name, (_, literal) in NEIGHBOURS.items()
    }
    assert found == {name: [["2"]] for name in NEIGHBOURS}
