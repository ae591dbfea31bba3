"""Partitioned tables, ours and deltalake's."""

import json
import os
from datetime import UTC, date, datetime
from decimal import Decimal
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import write_deltalake

from harness.change_model import MODES, check_random_loads
from harness.feeding import feed_arrow, feed_csv
from harness.table_folder import actions, contents

BY_P = ("--partition-by", "p")
VALUES = {
    "string": pa.array(["a b", "x/y=z", "50%+%21", "é:*?", "..", "_hidden", "__HIVE", "long" * 200, " ", None]),
    "bigint": pa.array([-(2**63), 0, 2**63 - 1, None]),
    "boolean": pa.array([True, False, None]),
    "double": pa.array([0.1, -2.5e-7, 1e300, None]),
    "decimal": pa.array([Decimal("12.50"), Decimal("0.01"), None], pa.decimal128(10, 2)),
    "date": pa.array([date(1969, 12, 31), date(9999, 12, 31), None]),
    "timestamp": pa.array([datetime(2024, 1, 2, 3, 4, 5, 6, UTC), datetime(1969, 1, 1, tzinfo=UTC), None]),
    "timestamp_ntz": pa.array([datetime(2024, 1, 2, 3, 4, 5, 6), datetime(2024, 1, 2), None]),
}


@pytest.mark.parametrize("kind", VALUES)
def test_partition_values_of_every_type_come_back_and_match_as_keys(lake, kind):
    values = VALUES[kind]
    rows = pa.table({"id": range(len(values)), "p": values, "v": ["old"] * len(values)})
    feed_arrow(lake, rows, "--key", "p", *BY_P)
    assert lake.delta("t").metadata().partition_columns == ["p"]
    assert lake.rows("t") == [(n, value, "old") for n, value in enumerate(values.to_pylist())]
    run = feed_arrow(lake, rows.set_column(2, "v", pa.array(["new"] * len(values))))
    assert run.counts == {"read": len(values), "updated": len(values)}
    assert lake.rows("t") == [(n, value, "new") for n, value in enumerate(values.to_pylist())]
    for add in actions(lake.path("t"), 2, "add"):
        assert pq.read_schema(lake.path("t") / unquote(add["path"])).names == ["id", "v"]


def test_an_update_moves_a_row_between_the_partitions_of_deltalakes_table(lake):
    rows = pa.table({"id": [1, 2, 3], "p": ["a%", "a%", "b c"], "q": [1, 1, None], "own": list("xyz")})
    write_deltalake(lake.path("t"), rows, partition_by=["p", "q"])
    assert feed_csv(lake, "id,p\n1,b c\n3,b c\n4,\n", "--key", "id").counts == {
        "read": 3,
        "inserted": 1,
        "updated": 1,
        "skipped": 1,
    }
    wanted = [(1, "b c", 1, "x"), (2, "a%", 1, "y"), (3, "b c", None, "z"), (4, None, None, None)]
    assert lake.rows("t", *rows.column_names) == wanted
    shown = map(json.loads, lake.run("show", "t", "--format", "jsonl").stdout.splitlines())
    assert sorted(tuple(row.values()) for row in shown) == wanted


def test_a_key_that_holds_the_partition_opens_no_other_partition(lake):
    feed_csv(lake, "id,p,v\n1,a,0\n1,b,0\n", "--key", "p,id", *BY_P)
    (other,) = lake.path("t").glob("p=a/*.parquet")
    moved = other.rename(lake.folder / "away")
    assert feed_csv(lake, "id,p,v\n1,b,1\n").counts == {"read": 1, "updated": 1}
    moved.rename(other)
    assert lake.rows("t") == [(1, "a", 0), (1, "b", 1)]


def test_rows_scattered_over_many_partitions_spill_and_make_one_file_each(lake, tmp_path):
    spill = tmp_path / "spill"
    spill.mkdir()
    os.utime(spill, (0, 0))
    rows = pa.table({"id": range(300_000), "p": [n % 150 for n in range(300_000)], "v": ["text " * 4] * 300_000})
    feed_arrow(lake, rows, *BY_P, "--memory", "16MiB", env={"TMPDIR": str(spill)})
    assert spill.stat().st_mtime > 0, "nothing was spilled"
    assert len(lake.delta("t").file_uris()) == 150
    assert lake.rows("t", "id", "p") == [(n, n % 150) for n in range(300_000)]


def test_overwrite_new_columns_and_a_replaced_load_work_on_partitions(lake, write):
    lake.load(write("t.csv", "id,p\n1,a\n2,b\n"), *BY_P, "--load-id", "one")
    feed_csv(lake, "id,p,v\n3,a,x\n", "--schema-policy", "evolve")
    lake.load(write("t.csv", "id,p\n4,c\n"), "--load-id", "one", "--replace-load")
    assert lake.rows("t") == [(3, "a", "x"), (4, "c", None)]
    assert feed_csv(lake, "id,p,v\n5,d,y\n", "--mode", "overwrite").counts["purged"] == 2
    assert lake.rows("t") == [(5, "d", "y")]


def test_an_empty_string_is_refused_before_the_seal_and_not_made_null(lake):
    feed_csv(lake, "id,p\n1,a\n", *BY_P)
    assert "partition column p has an empty string" in feed_csv(lake, 'id,p\n2,b\n3,""\n', code=1).table["error"]
    feed_csv(lake, "id,p\n4,\n")
    assert lake.rows("t") == [(1, "a"), (4, None)]


@pytest.mark.parametrize(
    ("columns", "why"),
    [("nope", "names nope, but the columns are id, p"), ("id,p", "every column")],
)
def test_partitions_that_a_new_table_cannot_have_are_refused(lake, columns, why):
    assert why in feed_csv(lake, "id,p\n1,a\n", "--partition-by", columns, code=2).stderr
    assert lake.tables() == []


@pytest.mark.parametrize(("first", "why"), [((), "is not partitioned"), (BY_P, "is partitioned by p")])
def test_the_partitions_of_a_table_cannot_be_changed(lake, first, why):
    feed_csv(lake, "id,p,v\n1,a,x\n", *first)
    before = contents(lake.folder)
    assert why in feed_csv(lake, "id,p,v\n2,b,y\n", "--partition-by", "v", code=2).stderr
    assert contents(lake.folder) == before


def test_cluster_columns_are_remembered_and_get_statistics_wherever_they_stand(lake):
    wide = pa.table({f"c{n}": [n] for n in range(40)})
    feed_arrow(lake, wide, "--cluster-by", "C38")
    feed_arrow(lake, wide)
    assert json.loads(lake.delta("t").metadata().configuration["lakeload.clusterBy"]) == ["c38"]
    for version in (1, 2):
        assert json.loads(actions(lake.path("t"), version, "add")[0]["stats"])["minValues"]["c38"] == 38


@pytest.mark.parametrize("mode", MODES)
def test_random_changes_agree_with_the_model(lake, mode):
    check_random_loads(lake, mode, "shuffled", seed=2, keys=30, loads=5, more_flags=("--partition-by", "name"))


def test_a_first_load_with_an_empty_string_makes_no_table(lake):
    assert "has an empty string" in feed_csv(lake, 'id,p\n1,""\n', *BY_P, code=1).table["error"]
    assert lake.tables() == []


def test_a_soft_delete_with_an_empty_string_in_its_key_is_not_taken_for_the_null_key(lake):
    flags = ("--key", "id,p", "--order-by", "seq", "--op-column", "op", *BY_P)
    feed_csv(lake, "op,id,p,seq,v\nI,1,,1,old\nI,2,a,1,other\n", *flags)
    assert "has an empty string" in feed_csv(lake, 'op,id,p,seq,v\nD,1,"",9,\n', code=1).table["error"]
    feed_csv(lake, "op,id,p,seq,v\nU,1,,2,new\n")
    assert lake.rows("t", "id", "p", "v", "_is_deleted") == [(1, None, "new", False), (2, "a", "other", False)]
