"""Spark makes a table with some feature, lakeload appends and merges, and Spark reads and continues it."""

import json
import shutil
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import pyarrow as pa
import pytest
from spark_tables import by_key, folder_of, from_its_checkpoint, shown_rows, spark_rows, sql_name

from harness.change_model import feed_ops
from harness.feeding import feed_arrow, feed_csv
from harness.table_folder import actions, checkpoint_versions, contents, delete_commits_before, last_version

VECTORS = {"delta.enableDeletionVectors": "true"}
MAPPED = {"delta.columnMapping.mode": "name"}


@pytest.fixture
def make(lake, standin, schema):
    """Makes the lake's table `t` with Spark. The second commit after these statements is due a checkpoint."""

    def make_table(definition, properties, *statements):
        table = f"{schema}.t"
        properties = {"delta.checkpointInterval": len(statements) + 2} | properties
        settings = ", ".join(f"'{name}' = '{value}'" for name, value in properties.items())
        standin.sql(f"CREATE TABLE {table} {definition} TBLPROPERTIES ({settings})")
        for statement in statements:
            standin.sql(statement.format(t=table))
        shutil.copytree(folder_of(standin, table), lake.path("t"))

    return make_table


def values_of(node, name):
    """At any depth."""
    if isinstance(node, dict) and name in node:
        yield node[name]
    for part in node.values() if isinstance(node, dict) else node if isinstance(node, list) else ():
        yield from values_of(part, name)


@pytest.mark.parametrize("mode", ["name", "id"])
def test_mapped_columns_that_were_renamed_dropped_and_added(lake, standin, make, mode):
    make(
        "(id INT, a STRING, again INT, s STRUCT<x: INT, y: INT>, l ARRAY<STRUCT<z: INT>>, p STRING) PARTITIONED BY (p)",
        {"delta.columnMapping.mode": mode},
        "INSERT INTO {t} SELECT id, 'old', 7, struct(id, 8), array(struct(9)), 'p' FROM range(1, 3)",
        "ALTER TABLE {t} RENAME COLUMN a TO `b c`",
        "ALTER TABLE {t} RENAME COLUMN s.x TO w",
        "ALTER TABLE {t} RENAME COLUMN p TO q",
        "ALTER TABLE {t} DROP COLUMNS (again, s.y)",
        "ALTER TABLE {t} ADD COLUMNS (again INT, s.y INT)",
    )
    old = {"b c": "old", "l": [{"z": 9}], "q": "p", "again": None}
    rows = {key: old | {"id": key, "s": {"w": key, "y": None}} for key in (1, 2)}
    assert by_key(shown_rows(lake)) == rows

    new = {"b c": "new", "s": {"w": 5, "y": 6}, "l": [{"z": 4}], "q": "r", "again": 3, "fresh": {"m": [{"n": 2}]}}
    feed_arrow(lake, pa.Table.from_pylist([new | {"id": 3}]), "--mode", "append", "--schema-policy", "evolve")
    assert feed_arrow(lake, pa.Table.from_pylist([new | {"id": 2}]), "--key", "id").counts == {"read": 1, "updated": 1}
    rows = {1: rows[1] | {"fresh": None}, 2: new | {"id": 2}, 3: new | {"id": 3}}
    assert by_key(spark_rows(standin, from_its_checkpoint(lake))) == by_key(shown_rows(lake)) == rows

    (before,), (after,) = (actions(lake.path("t"), version, "metaData") for version in (6, 7))
    last_id = int(before["configuration"]["delta.columnMapping.maxColumnId"])
    fresh = json.loads(after["schemaString"])["fields"][-1]
    assert sorted(values_of(fresh, "delta.columnMapping.id")) == [last_id + 1, last_id + 2, last_id + 3]
    assert after["configuration"]["delta.columnMapping.maxColumnId"] == str(last_id + 3)


@pytest.mark.parametrize("more", [{}, VECTORS | MAPPED], ids=["rewriting", "marking and mapped"])
def test_row_tracking_with_commit_times_and_clustering(lake, standin, make, more):
    make(
        "(id INT, v STRING) CLUSTER BY (v)",
        {"delta.enableRowTracking": "true", "delta.enableInCommitTimestamps": "true"} | more,
        "INSERT INTO {t} SELECT id, 'old' FROM range(1, 5)",
        "UPDATE {t} SET v = 'spark' WHERE id = 1",
    )
    tracked = "*, _metadata.row_id AS row_id, _metadata.row_commit_version AS version"
    before = by_key(spark_rows(standin, lake, tracked))
    feed_csv(lake, "id,v\n5,appended\n", "--mode", "append")
    feed_csv(lake, "id,v\n2,merged\n6,merged\n", "--key", "id")
    copy = from_its_checkpoint(lake)
    standin.sql(f"UPDATE {sql_name(copy)} SET v = 'spark' WHERE id = 6")

    rows = by_key(spark_rows(standin, copy, tracked))
    wanted = {1: "spark", 2: "merged", 3: "old", 4: "old", 5: "appended", 6: "spark"}
    assert {key: row["v"] for key, row in rows.items()} == {row["id"]: row["v"] for row in shown_rows(copy)} == wanted
    assert len({row["row_id"] for row in rows.values()}) == 6
    assert [rows[key]["version"] for key in (5, 2, 6)] == [3, 4, 5]
    assert (rows[3] == before[3]) == bool(more), "only a row that is not copied keeps its id"
    (ours,), (sparks,) = (actions(copy.path("t"), version, "domainMetadata") for version in (4, 5))
    first_of_sparks = max(add["baseRowId"] for add in actions(copy.path("t"), 5, "add"))
    marks = [json.loads(domain["configuration"])["rowIdHighWaterMark"] for domain in (ours, sparks)]
    assert marks[0] + 1 == first_of_sparks <= marks[1]

    times = [actions(lake.path("t"), version, "commitInfo")[0]["inCommitTimestamp"] for version in range(5)]
    assert times == sorted(set(times))
    appended_at = datetime.fromtimestamp(0, UTC) + timedelta(milliseconds=times[3])
    at_append = f"{sql_name(lake)} TIMESTAMP AS OF '{appended_at.isoformat()}'"
    assert standin.sql(f"SELECT count(*) FROM {at_append}") == [["5"]]
    assert '["v"]' in standin.sql(f"DESCRIBE DETAIL {sql_name(copy)}")[0]


def test_clustering_columns_get_statistics_wherever_they_stand(lake, make):
    columns = [f"c{number}" for number in range(40)]
    definition = f"({', '.join(f'{name} INT' for name in columns)}) CLUSTER BY (c39)"
    make(definition, MAPPED | {"delta.dataSkippingStatsColumns": "c39"})
    for flags in (("--mode", "append"), ("--key", "c0")):
        feed_csv(lake, f"{','.join(columns)}\n{'1,' * 39}{len(flags[1])}\n", *flags)
    (domain,) = actions(lake.path("t"), 0, "domainMetadata")
    ((physical,),) = json.loads(domain["configuration"])["clusteringColumns"]
    stats = [json.loads(add["stats"]) for version in (1, 2) for add in actions(lake.path("t"), version, "add")]
    assert [each["maxValues"][physical] for each in stats] == [6, 2]


def test_clustering_by_a_nested_column_is_refused(lake, make):
    make("(id INT, s STRUCT<x: INT>) CLUSTER BY (s.x)", {})
    before = contents(lake.folder)
    error = feed_csv(lake, "id\n1\n", "--mode", "append", code=1).table["error"]
    assert "Delta feature clustering (by the nested column s.x)" in error
    assert contents(lake.folder) == before


def test_v2_checkpoints_and_typed_statistics(lake, standin, make):
    make(
        "(id INT, v STRING, p DATE) PARTITIONED BY (p)",
        {"delta.checkpointPolicy": "v2", "delta.checkpointInterval": 2, "delta.checkpoint.writeStatsAsStruct": "true"}
        | VECTORS,
        "INSERT INTO {t} SELECT id, 'old', DATE '2024-01-02' FROM range(1, 4)",
        "DELETE FROM {t} WHERE id = 1",
    )
    assert checkpoint_versions(lake.path("t")) == []
    delete_commits_before(lake.path("t"), 2)
    feed_csv(lake, "id,v,p\n4,appended,2024-01-03\n", "--mode", "append")
    feed_csv(lake, "id,v,p\n2,merged,2024-01-03\n", "--key", "id")
    copy = from_its_checkpoint(lake)
    rows = by_key(spark_rows(standin, copy))
    assert {key: row["v"] for key, row in rows.items()} == {2: "merged", 3: "old", 4: "appended"}
    assert by_key(shown_rows(copy)) == rows
    assert spark_rows(standin, copy, where="p = DATE '2024-01-03' AND id >= 4") == [rows[4]]


def test_widened_types(lake, standin, make):
    make(
        "(id INT, d DECIMAL(5,2), s STRUCT<x: SMALLINT>)",
        {"delta.enableTypeWidening": "true"},
        "INSERT INTO {t} SELECT id, 1.25, struct(CAST(id AS SMALLINT)) FROM range(1, 3)",
        "ALTER TABLE {t} ALTER COLUMN id TYPE BIGINT",
        "ALTER TABLE {t} ALTER COLUMN d TYPE DECIMAL(22,4)",
        "ALTER TABLE {t} ALTER COLUMN s.x TYPE BIGINT",
    )
    wide = {"d": Decimal("123456789012345678.0001"), "s": {"x": 2**40}}
    feed_arrow(lake, pa.Table.from_pylist([wide | {"id": 2**40}]), "--mode", "append")
    assert feed_arrow(lake, pa.Table.from_pylist([wide | {"id": 2}]), "--key", "id").counts == {"read": 1, "updated": 1}
    rows = [{"id": 1, "d": Decimal("1.25"), "s": {"x": 1}}, wide | {"id": 2}, wide | {"id": 2**40}]
    assert by_key(spark_rows(standin, from_its_checkpoint(lake))) == by_key(shown_rows(lake)) == by_key(rows)


@pytest.mark.parametrize(
    ("layout", "more"),
    [
        ("", {}),
        ("", VECTORS),
        ("PARTITIONED BY (p)", MAPPED),
        ("PARTITIONED BY (p)", VECTORS | {"delta.columnMapping.mode": "id"}),
    ],
    ids=["plain", "marking", "partitioned and mapped", "all at once"],
)
def test_the_change_data_feed_is_read_with_table_changes(lake, standin, make, layout, more):
    make(
        f"(id INT, v STRING, p STRING) {layout}",
        {"delta.enableChangeDataFeed": "true"} | more,
        "INSERT INTO {t} SELECT id, 'old', 'a' FROM range(1, 6)",
    )
    feed_csv(lake, "id,v,p\n6,new,b\n", "--mode", "append")
    feed_ops(lake, "U,1,new,b D,2,, U,3,old,a I,7,new,", "--deletes", "hard", header="op,id,v,p")
    feed_ops(lake, "D,4,,", header="op,id,v,p")
    feed_csv(lake, "id,v,p\n8,new,a\n", "--mode", "overwrite")
    assert last_version(lake.path("t")) == 5
    feed = f"SELECT _commit_version, _change_type, id, v, p FROM table_changes('{sql_name(lake)}', 2) ORDER BY 1, 2, 3"
    assert [" ".join(map(str, row)) for row in standin.sql(feed)] == [
        "2 insert 6 new b",
        "3 delete 2 old a",
        "3 insert 7 new None",
        "3 update_postimage 1 new b",
        "3 update_preimage 1 old a",
        "4 delete 4 old a",
        "5 delete 1 new b",
        "5 delete 3 old a",
        "5 delete 5 old a",
        "5 delete 6 new b",
        "5 delete 7 new None",
        "5 insert 8 new a",
    ]
