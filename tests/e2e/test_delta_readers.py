"""Other engines read what lakeload wrote, lakeload continues what they wrote, and the other way round."""

import math
import operator
from datetime import UTC, date, datetime
from decimal import Decimal

import polars as pl
import pyarrow as pa
import pyarrow.dataset as ds
import pytest
from deltalake import write_deltalake

from harness.feeding import feed_arrow, feed_csv
from harness.steps import matching, traced_load
from harness.table_folder import actions, checkpoint_versions, delete_commits_before

EVERY_TYPE = {
    "boolean": pa.array([True, None]),
    "tinyint": pa.array([-128, None], pa.int8()),
    "smallint": pa.array([32767, None], pa.int16()),
    "int": pa.array([-(2**31), None], pa.int32()),
    "bigint": pa.array([2**63 - 1, None]),
    "float": pa.array([0.1, None], pa.float32()),
    "double": pa.array([1e308, None]),
    "small_decimal": pa.array([Decimal("-1.50"), None], pa.decimal128(5, 2)),
    "large_decimal": pa.array([Decimal("9" * 28 + "." + "9" * 10), None], pa.decimal128(38, 10)),
    "string": pa.array(["\U0001f30a", None]),
    "binary": pa.array([b"\0\xff", None]),
    "date": pa.array([date(1582, 10, 10), None]),
    "timestamp": pa.array([datetime(1969, 1, 2, 3, 4, 5, 6, UTC), None], pa.timestamp("us", "UTC")),
    "timestamp_ntz": pa.array([datetime(2024, 1, 2, 3, 4, 5, 6), None], pa.timestamp("us")),
    "array": pa.array([[1, None], None]),
    "struct": pa.array([{"a": 1, "b": ["x"]}, None]),
}
# Neighbours that a rounded or cut-off statistic would mix up.
NEIGHBOURS = {
    "long string": pa.array(["x" * 40 + end for end in ("a", "b", "\U0010ffff")]),
    "string cut in a character": pa.array(["x" * 31 + "\U0001f30a" + end for end in ("", "a", "\u00e9")]),
    "huge string": pa.array(["a", "b" * 10_000, "c" * 10_000]),
    "bigint": pa.array([2**53, 2**53 + 1, 2**53 + 2]),
    "float": pa.array([0.1, 0.2, 0.3], pa.float32()),
    "infinity": pa.array([-math.inf, 0.0, math.inf]),
    "decimal": pa.array([Decimal(f"1234567890123456789.0{last}") for last in "123"], pa.decimal128(38, 2)),
    "timestamp": pa.array([-1, 1001, 1999], pa.timestamp("us", "UTC")),
    "timestamp_ntz": pa.array([-1, 1001, 1999], pa.timestamp("us")),
}


def polars_rows(lake, **options):
    return sorted(pl.read_delta(str(lake.path("t")), **options).rows())


def load_series(lake, write, numbers):
    """Load N sets the key 0, and the key N, to N."""
    paths = [write(f"t/load_id={n:02}/part.csv", f"id,v\n0,{n}\n{n},{n}\n") for n in numbers]
    lake.load(paths[0].parents[1], "--key", "id")


def rows_after(last):
    return [(0, last)] + [(number, number) for number in range(1, last + 1)]


def test_every_column_type_is_read_back_after_a_merge_has_rewritten_it(lake):
    table = pa.table({"id": [1, 2]} | EVERY_TYPE)
    feed_arrow(lake, table, "--key", "id")
    assert feed_arrow(lake, table).counts == {"read": 2, "skipped": 2}
    changed = table.slice(1).set_column(1, "boolean", pa.array([False]))
    assert feed_arrow(lake, changed).counts == {"read": 1, "updated": 1}

    wanted = table.slice(0, 1).to_pylist() + changed.to_pylist()
    assert sorted(lake.records("t"), key=operator.itemgetter("id")) == wanted
    assert pl.read_delta(str(lake.path("t"))).sort("id").to_dicts() == wanted


@pytest.mark.parametrize(("value", "versions"), [("2024-01-02T03:04:05Z", (1, 2)), ("2024-01-02T03:04:05", (3, 7))])
def test_a_new_table_has_the_oldest_protocol_that_its_types_allow(lake, value, versions):
    feed_csv(lake, f"at\n{value}\n")
    protocol = lake.delta("t").protocol()
    assert (protocol.min_reader_version, protocol.min_writer_version) == versions


def test_a_table_is_read_before_a_checkpoint_after_it_and_from_it_alone(lake, write):
    for last, checkpoints in ((9, []), (11, [10])):
        load_series(lake, write, range(1, last + 1))
        assert checkpoint_versions(lake.path("t")) == checkpoints
        assert lake.rows("t") == polars_rows(lake) == rows_after(last)
    delete_commits_before(lake.path("t"), 10)
    assert lake.rows("t") == polars_rows(lake) == rows_after(11)
    load_series(lake, write, range(1, 21))
    delete_commits_before(lake.path("t"), 20)
    assert lake.rows("t") == polars_rows(lake) == rows_after(20)


def test_every_earlier_version_can_still_be_read(lake, write):
    load_series(lake, write, range(1, 12))
    assert lake.records("t", version=0) == []
    for version in (1, 9, 10, 11):
        assert polars_rows(lake, version=version) == rows_after(version)
        shown = lake.run("show", "t", "--version", version, "--format", "csv").stdout.splitlines()
        assert sorted(shown[1:]) == sorted(f"{key},{value}" for key, value in rows_after(version))


@pytest.mark.parametrize("kind", NEIGHBOURS)
def test_filters_and_merges_that_go_by_file_statistics_find_every_row(lake, kind):
    values = NEIGHBOURS[kind]
    for number in range(3):
        feed_arrow(lake, pa.table({"k": values[number : number + 1], "n": [number]}), "--key", "k")
    for compare in (operator.eq, operator.ge, operator.le):
        for number, value in enumerate(values):
            found = pl.scan_delta(str(lake.path("t"))).filter(compare(pl.col("k"), pl.Series(values)[number]))
            wanted = [other for other in range(3) if compare(other, number)]
            assert sorted(found.collect()["n"]) == wanted, (compare, value)
            found = lake.delta("t").to_pyarrow_dataset().to_table(filter=compare(ds.field("k"), value))
            assert sorted(found["n"].to_pylist()) == wanted, (compare, value)
    assert feed_arrow(lake, pa.table({"k": values, "n": [7, 8, 9]})).counts == {"read": 3, "updated": 3}


def test_a_file_with_a_nan_is_not_skipped_by_a_filter_that_the_nan_passes(lake):
    feed_arrow(lake, pa.table({"n": [1, 2], "v": [1.0, math.nan]}))
    table = pl.scan_delta(str(lake.path("t")))
    assert table.filter(pl.col("v") > 5).collect()["n"].to_list() == [2]
    assert table.filter(pl.col("v") != 1).collect()["n"].to_list() == [2]


def test_a_table_that_another_engine_wrote_needs_a_mode_or_key_and_is_then_continued(lake):
    for number in (1, 2, 3):
        write_deltalake(lake.path("t"), pa.table({"Id": pa.array([number], pa.int32()), "V": ["old"]}), mode="append")
    lake.delta("t").delete('"Id" = 3')
    lake.delta("t").create_checkpoint()
    delete_commits_before(lake.path("t"), 3)

    assert "--mode or --key" in feed_csv(lake, "id,v\n2,new\n", code=2).stderr
    assert feed_csv(lake, "id,v\n2,new\n3,new\n", "--key", "id").counts == {"read": 2, "inserted": 1, "updated": 1}
    assert lake.columns("t") == {"Id": "int", "V": "string"}
    assert lake.rows("t") == polars_rows(lake) == [(1, "old"), (2, "new"), (3, "new")]


def test_after_another_engine_writes_compacts_and_cleans_up_loads_are_still_known(lake, write):
    load_series(lake, write, range(1, 4))
    write_deltalake(lake.path("t"), pa.table({"id": [50], "v": [50]}), mode="append")
    lake.delta("t").optimize.compact()
    lake.delta("t").vacuum(retention_hours=0, enforce_retention_duration=False, dry_run=False, full=True)
    lake.delta("t").create_checkpoint()
    delete_commits_before(lake.path("t"), lake.version("t"))
    version = lake.version("t")

    load_series(lake, write, range(1, 5))
    assert (lake.rows("t"), lake.version("t")) == ([*rows_after(4), (50, 50)], version + 1)


def test_a_merge_opens_and_rewrites_only_the_files_that_can_hold_its_keys(lake, write):
    for low in (10, 20, 30):
        feed_csv(lake, f"id,v\n{low},a\n{low + 5},a\n", "--key", "id")
    low, middle, high = (actions(lake.path("t"), version, "add")[0]["path"] for version in (1, 2, 3))
    run, steps = traced_load(lake, write("t.csv", "id,v\n1,b\n25,b\n99,b\n"))
    assert run.counts == {"read": 3, "inserted": 2, "updated": 1}
    assert [name for name in (low, middle, high) if matching(steps, name)] == [middle]
    assert [removed["path"] for removed in actions(lake.path("t"), 4, "remove")] == [middle]


@pytest.mark.parametrize("mode", ["append", "upsert", "overwrite"])
def test_rows_that_can_land_as_they_were_staged_are_encoded_once(lake, write, mode):
    feed_csv(lake, "id\n1\n5\n", "--key", "id")
    _, steps = traced_load(lake, write("t.csv", "id\n4\n2\n"), "--mode", mode)
    (added,) = actions(lake.path("t"), 2, "add")
    assert matching(steps, "^create ") == [f"create default/t/{added['path']}"]
