"""Merges into a table with a change data feed. deltalake reads the feed."""

import random
from collections import Counter

import pyarrow as pa
import pytest
from deltalake import write_deltalake

from harness.change_model import MODES, TRAFFIC, feed_changes, feed_ops, random_loads
from harness.feeding import feed_csv
from harness.table_folder import actions

FEED = {"delta.enableChangeDataFeed": "true"}


def last_changes(lake, *columns):
    version = lake.version("t")
    rows = pa.table(lake.delta("t").load_cdf(starting_version=version, ending_version=version).read_all()).to_pylist()
    return [(row["_change_type"], *(row[name] for name in columns)) for row in rows]


@pytest.mark.parametrize("flags", [(), ("--deletion-vectors",)], ids=["rewriting", "marking"])
@pytest.mark.parametrize("partitions", [None, ["v"]], ids=["plain", "partitioned"])
def test_the_feed_has_what_changed_and_not_what_was_copied(lake, partitions, flags):
    rows = pa.table({"id": [1, 2, 3, 4, 5], "v": list("aaaab")})
    write_deltalake(lake.path("t"), rows, partition_by=partitions, configuration=FEED)
    options = {"header": "op,id,v"}
    feed_ops(lake, "U,1,x D,2,a U,3,a I,6,y", "--deletes", "hard", *flags, **options)
    updates = [("update_postimage", 1, "x"), ("update_preimage", 1, "a")]
    assert sorted(last_changes(lake, "id", "v")) == [("delete", 2, "a"), ("insert", 6, "y"), *updates]
    feed_ops(lake, "D,4,a", **options)
    assert last_changes(lake, "id", "v") == [("delete", 4, "a")]


def test_a_commit_of_whole_files_needs_no_change_data(lake):
    write_deltalake(lake.path("t"), pa.table({"id": [1], "v": ["a"]}), configuration=FEED)
    feed_csv(lake, "id,v\n2,b\n", "--key", "id")
    assert last_changes(lake, "id") == [("insert", 2)]
    feed_csv(lake, "id,v\n3,c\n", "--mode", "overwrite")
    assert sorted(last_changes(lake, "id")) == [("delete", 1), ("delete", 2), ("insert", 3)]
    assert actions(lake.path("t"), 1, "cdc") == actions(lake.path("t"), 2, "cdc") == []


@pytest.mark.parametrize("flags", [(), ("--deletion-vectors",)], ids=["rewriting", "marking"])
@pytest.mark.parametrize("mode", ["soft", "hard", "history"])
def test_the_feed_of_random_changes_leads_from_each_version_to_the_next(lake, mode, flags):
    first, *later = random_loads(random.Random(mode), TRAFFIC["shuffled"], keys=30, loads=5)
    feed_changes(lake, first, *MODES[mode])
    lake.delta("t").alter.set_table_properties(FEED)
    columns = list(lake.columns("t"))
    for changes in later:
        before = Counter(lake.rows("t"))
        feed_changes(lake, changes, *flags)
        after = Counter(lake.rows("t"))
        feed = last_changes(lake, *columns)
        assert Counter(row[1:] for row in feed if row[0] in ("delete", "update_preimage")) == before - after
        assert Counter(row[1:] for row in feed if row[0] in ("insert", "update_postimage")) == after - before


def test_a_replacement_that_changes_no_row_is_not_in_the_feed(lake, write):
    write_deltalake(lake.path("t"), pa.table({"id": [1], "v": ["a"]}), configuration=FEED)
    lake.load(write("t.csv", "id,v\n2,b\n"), "--key", "id", "--load-id", "n1")
    lake.load(write("t.csv", "v,id\nb,2\n"), "--load-id", "n1", "--replace-load")
    assert actions(lake.path("t"), lake.version("t"), "remove")
    assert last_changes(lake, "id") == []
