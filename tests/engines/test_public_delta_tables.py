"""Tables that Spark and Databricks wrote for other projects' tests are read, continued, and read back by Spark."""

import base64
import shutil
from dataclasses import dataclass, field
from decimal import Decimal

import pyarrow as pa
import pytest
from deltalake import DeltaTable, QueryBuilder
from spark_tables import by_key, folder_of, shown_rows, spark_rows, sql_name

from harness.feeding import feed_arrow, feed_csv
from harness.table_folder import contents, last_version


@dataclass
class Table:
    """The version, count and stated values are those of SOURCE.md."""

    version: int
    count: int
    key: str
    stated: dict = field(default_factory=dict)
    update: dict = field(default_factory=dict)  # What a merge changes in one row.
    new_keys: tuple = (100, 101)
    refused_for: str | None = None
    spark_columns: str = "*"


# Spark's to_json has no spelling for a map's key that is an array.
NESTED = "struct_of_arrays_maps_of_structs"
WITH_KEYS_AS_TEXT = f"""* EXCEPT ({NESTED}), IF({NESTED} IS NULL, NULL,
    named_struct('aa', {NESTED}.aa, 'ab', transform_keys({NESTED}.ab, (k, v) -> to_json(k)))) AS {NESTED}"""

TABLES = {
    "basic-with-inserts-deletes-checkpoint": Table(
        13, 41, "id", {"id": [n for n in range(66) if n % 10 < 5 or n >= 50]}
    ),
    "v1-multi-part-partitioned-struct-stats-only": Table(5, 5, "id", update={"value": "new", "part": 9}),
    "v2-checkpoint-json": Table(2, 10, "id", {"id": [*range(10)]}),
    "dv-partitioned-with-checkpoint": Table(
        15, 35, "col1", {"col1": [n for n in range(50) if n % 2 or n > 28]}, {"col2": "new"}
    ),
    "table-with-columnmapping-mode-name": Table(
        0, 6, "IntegerType", update={"StringType": "new"}, spark_columns=WITH_KEYS_AS_TEXT
    ),
    "data-reader-escaped-chars": Table(
        2, 3, "_1", {"_2": ["bar+%21", "bar+%22", "bar+%23"]}, {"_2": "a/b +%20="}, ("x", "y")
    ),
    "data-reader-timestamp_ntz": Table(1, 9, "id", {"id": [*range(9)]}, {"tsNtzPartition": None}),
    "type-widening": Table(2, 2, "byte_long", update={"int_long": 2**40}, new_keys=(2**40, 2**41)),
    "basic-decimal-table": Table(
        0, 4, "col1", update={"part": Decimal("-0.00001")}, new_keys=(Decimal("7.01"), Decimal("7.02"))
    ),
    "table_with_liquid_clustering": Table(0, 10, "id", {"id": [*range(10)]}, refused_for="liquid"),
    "cdf-table": Table(3, 9, "id", update={"name": "new"}),
}


def read_by_spark(standin, lake, table):
    rows = spark_rows(standin, lake, table.spark_columns)
    for row in rows:
        if row.get("BinaryType"):
            row["BinaryType"] = base64.b64decode(row["BinaryType"]).hex()
    return by_key(rows, table.key)


def first_two_rows(standin, lake, key, copy):
    """As Arrow, through a plain copy, since deltalake does not read every feature."""
    rows = f"SELECT * FROM {sql_name(lake)} WHERE {key} IS NOT NULL ORDER BY {key} LIMIT 2"
    standin.sql(f"CREATE TABLE {copy} AS {rows}")
    plain = QueryBuilder().register("t", DeltaTable(folder_of(standin, copy)))
    return pa.table(plain.execute(f'SELECT * FROM t ORDER BY "{key}"').read_all())


def test_no_public_table_is_left_out(public_data):
    assert sorted(path.name for path in (public_data / "delta-tables").iterdir() if path.is_dir()) == sorted(TABLES)


@pytest.mark.parametrize("name", TABLES)
def test_a_public_table_is_read_and_then_continued_or_refused(lake, standin, public_data, schema, name):
    table = TABLES[name]
    shutil.copytree(public_data / "delta-tables" / name, lake.path("t"))
    rows = by_key(shown_rows(lake), table.key)
    assert (last_version(lake.path("t")), len(rows)) == (table.version, table.count)
    assert {column: sorted(row[column] for row in rows.values()) for column in table.stated} == table.stated
    if table.refused_for:
        before = contents(lake.folder)
        for flags in (("--mode", "append"), ("--key", table.key)):
            assert f"Delta feature {table.refused_for}," in feed_csv(lake, "id\n1\n", *flags, code=1).table["error"]
        assert contents(lake.folder) == before
        return
    assert rows == read_by_spark(standin, lake, table)

    # The new rows are copies of the first, so that they have a value of every type.
    stored = first_two_rows(standin, lake, table.key, f"{schema}.plain")
    first, second = stored.to_pylist()
    appended, inserted = ({table.key: key} for key in table.new_keys)
    feed_arrow(lake, pa.Table.from_pylist([first | appended], stored.schema), "--mode", "append")
    changes = pa.Table.from_pylist([first | table.update, first | inserted, second], stored.schema)
    flags = ("--key", table.key, "--op-column", "op", "--deletes", "hard")
    merge = feed_arrow(lake, changes.append_column("op", [["U", "I", "D"]]), *flags)
    assert merge.counts == {"read": 3, "inserted": 1, "deleted": 1, "updated" if table.update else "skipped": 1}

    rows |= {key: rows[first[table.key]] | {table.key: key} for key in table.new_keys}
    rows[first[table.key]] |= table.update
    del rows[second[table.key]]
    assert read_by_spark(standin, lake, table) == by_key(shown_rows(lake), table.key) == rows
