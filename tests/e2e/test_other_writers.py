"""Loads into a table that deltalake has changed since the last one."""

import re
import shutil

import pyarrow as pa
import pytest
from deltalake import DeltaTable, write_deltalake

from harness.feeding import feed_csv
from harness.program import KILLED
from harness.steps import COMMIT
from harness.table_folder import delete_commits_before

ORDERED = ("--key", "id", "--order-by", "ts")
HARD = (*ORDERED, "--op-column", "op", "--deletes", "hard")


def merge_with_a_new_column(lake):
    """This gives the table a new id."""
    source = pa.table({"id": [9], "extra": [1]})
    merge = lake.delta("t").merge(source, "s.id = t.id", source_alias="s", target_alias="t", merge_schema=True)
    merge.when_not_matched_insert_all().execute()


@pytest.mark.parametrize("cleans_log", [False, True])
def test_a_merge_that_adds_a_column_does_not_make_a_file_land_twice(lake, write, cleans_log):
    first, second = write("a.csv", "id\n1\n"), write("b.csv", "id\n2\n")
    lake.load(first, "--table", "t")
    merge_with_a_new_column(lake)
    if cleans_log:
        lake.delta("t").create_checkpoint()
        delete_commits_before(lake.path("t"), lake.version("t"))
    for path in (first, second, first, second):
        lake.load(path, "--table", "t")
    assert lake.rows("t", "id") == [(1,), (2,), (9,)]


def test_a_merge_that_adds_a_column_leaves_the_key_and_the_tombstones(lake):
    feed_csv(lake, "id,ts,op\n1,1,I\n2,5,D\n", *HARD)
    merge_with_a_new_column(lake)
    feed_csv(lake, "id,ts,op\n1,2,U\n2,1,I\n")
    assert lake.rows("t", "id", "ts") == [(1, 2), (9, None)]


def test_a_table_that_was_replaced_starts_afresh(lake, write):
    path = write("t.csv", "id\n1\n")
    lake.load(path)
    DeltaTable.create(lake.path("t"), pa.schema([("id", pa.int64())]), mode="overwrite")
    for _ in range(2):
        lake.load(path, "--mode", "append")
        assert lake.rows("t") == [(1,)]


def test_a_replacement_that_the_log_no_longer_shows_is_warned_of_with_the_way_on(lake, write):
    path = write("t.csv", "id\n1\n")
    lake.load(path)
    DeltaTable.create(lake.path("t"), pa.schema([("id", pa.int64())]), mode="overwrite")
    write_deltalake(lake.path("t"), pa.table({"id": [2]}), mode="append")
    lake.delta("t").create_checkpoint()
    delete_commits_before(lake.path("t"), lake.version("t"))
    warned = lake.load(path, "--mode", "append").stderr
    shutil.rmtree(re.search(r"If the table was replaced, delete (\S+)", warned)[1])
    assert "new id" not in lake.load(path, "--mode", "append").stderr
    assert lake.rows("t") == [(1,), (2,)]


def test_tombstones_follow_a_key_to_another_type_or_go(lake):
    feed_csv(lake, "id,ts,op\na,1,I\nb,5,D\n2,5,D\n", *HARD)
    write_deltalake(lake.path("t"), pa.table({"id": [1], "ts": [1]}), mode="overwrite", schema_mode="overwrite")
    for _ in range(2):
        feed_csv(lake, "id,ts,op\n2,1,I\n3,1,I\n")
        assert lake.rows("t") == [(1, 1), (3, 1)]


def test_rows_are_marked_live_when_a_restore_has_taken_the_flag_away(lake):
    feed_csv(lake, "id,ts\n1,1\n2,1\n", *ORDERED)
    version = lake.version("t")
    feed_csv(lake, "id,ts,op\n1,2,D\n", "--op-column", "op")
    lake.delta("t").restore(version)
    feed_csv(lake, "id,ts,op\n3,3,I\n")
    assert lake.rows("t", "id", "_is_deleted") == [(1, False), (2, False), (3, False)]


def test_a_sealed_append_does_not_land_without_a_column_that_is_now_not_null(lake):
    feed_csv(lake, "id\n1\n")
    feed_csv(lake, "id\n2\n", fault=f"kill_before:1:{COMMIT}", code=KILLED)
    columns = pa.schema([("id", pa.int64()), pa.field("n", pa.int64(), nullable=False)])
    write_deltalake(lake.path("t"), pa.table({"id": [1], "n": [1]}, columns), mode="overwrite", schema_mode="overwrite")
    assert "has changed column n" in feed_csv(lake, "id,n\n3,3\n", code=1).table["error"]
    lake.run("abandon", "t")
    assert lake.rows("t") == [(1, 1)]


def test_a_delete_that_a_restore_undid_does_not_take_the_row_again(lake):
    feed_csv(lake, "id,ts,op\n1,1,I\n2,5,D\n", *HARD)
    version = lake.version("t")
    feed_csv(lake, "id,ts,op\n1,5,D\n")
    lake.delta("t").restore(version)
    feed_csv(lake, "id,ts,op\n3,5,D\n")
    feed_csv(lake, "id,ts,op\n1,3,U\n2,1,I\n3,1,I\n")
    assert lake.rows("t") == [(1, 3)]


def test_versions_that_a_restore_undid_do_not_come_back(lake):
    feed_csv(lake, "id,ts,v\n1,1,a\n1,2,a\n", *ORDERED, "--mode", "history")
    version = lake.version("t")
    feed_csv(lake, "id,ts,v\n1,3,bad\n1,4,bad\n")
    lake.delta("t").restore(version)
    feed_csv(lake, "id,ts,v\n1,5,c\n")
    assert lake.rows("t", "_valid_from", "_valid_to", "v") == [(1, 5, "a"), (5, None, "c")]
