"""The statements for changes, where other options of a load alter them."""

import json

import pyarrow as pa
import pytest

from harness.change_model import MODES, feed_ops, live, versions
from harness.feeding import feed_arrow, feed_csv

CHANGES = ("--key", "id", "--op-column", "op", "--order-by", "seq")


@pytest.mark.parametrize("mode", ["hard", "history"])
def test_the_sql_of_a_dry_run_applies_the_changes(unity, standin, mode):
    rows = "U,1,3,? I,1,1,a U,1,2,it's D,2,2, I,2,1,b I,3,1,c"
    statements = feed_ops(unity, rows, *MODES[mode], "--unchanged-marker", "?", "--dry-run").table["sql"]
    assert [each["path"] for each in standin.requests() if each["method"] in ("PUT", "DELETE")] == []
    assert [each["sql"] for each in standin.statements() if not each["sql"].startswith(("SELECT", "DESCRIBE"))] == []
    for statement in statements:
        if not statement.startswith("--"):
            unity.sql(statement)
    assert live(unity, "id", "seq", "v") == [(1, 3, "it's"), (3, 1, "c")]


def test_a_landing_table_keeps_the_deletes_and_a_table_that_gains_them_gets_false(unity):
    landing = ("--landing-table", "raw")
    feed_csv(unity, "id,seq,v\n1,1,a\n2,1,b\n", "--key", "id", "--order-by", "seq", "--load-id", "n1", *landing)
    run = feed_ops(unity, "D,1,2, D,3,2,", "--load-id", "n2", "--load-id-column", "batch", *landing)
    assert run.counts == {"read": 2, "deleted": 2}
    rows = unity.rows("t", "id", "v", "_is_deleted", "batch")
    assert rows == [(1, "a", True, "n2"), (2, "b", False, None), (3, None, True, "n2")]
    assert unity.rows("raw", "_load_id", "id") == [("n1", 1), ("n1", 2), ("n2", 1), ("n2", 3)]


def test_the_operations_of_a_file_in_a_volume_are_applied(unity):
    unity.create_volume()
    path = unity.stage("t.parquet", {"op": ["d", "I", "I"], "id": [1, 1, 2], "seq": [2, 1, 1]})
    assert unity.load(path, *CHANGES).counts == {"read": 3, "inserted": 1, "deleted": 1, "skipped": 1}
    assert unity.rows("t", "id", "_is_deleted") == [(1, True), (2, False)]


def test_a_history_tracks_maps_and_gains_a_column_while_changes_are_hidden(unity):
    def changes(seqs, value, **more):
        maps = pa.array([[("k", value)]] * len(seqs), pa.map_(pa.string(), pa.int64()))
        return pa.table({"op": ["U"] * len(seqs), "id": [1] * len(seqs), "seq": seqs, "v": maps} | more)

    feed_arrow(unity, changes([1, 3], 7), *CHANGES, "--mode", "history")
    feed_arrow(unity, changes([2], 8, w=["new"]), "--schema-policy", "evolve")
    assert [(start, end, json.loads(v), w) for _, start, end, v, w in versions(unity, "v", "w")] == [
        (1, 2, {"k": 7}, None),
        (2, 3, {"k": 8}, "new"),
        (3, None, {"k": 7}, None),
    ]


def test_a_full_refresh_of_a_history_closes_the_absent_keys(unity):
    feed_ops(unity, "I,1,1,a I,2,1,b", "--mode", "history")
    assert feed_ops(unity, "R,1,7,a", "--full-refresh").counts == {"read": 1, "updated": 1, "purged": 1}
    assert versions(unity) == [(1, 1, None, "a"), (2, 1, 7, "b")]


def test_an_overwrite_applies_its_own_deletes_and_forgets_the_earlier_tombstones(unity):
    feed_ops(unity, "I,1,9,old D,2,9,", "--deletes", "hard")
    feed_ops(unity, "I,3,1,a D,4,3, I,4,2,b", "--mode", "overwrite")
    feed_ops(unity, "I,2,1,forgotten I,4,1,late")
    assert live(unity) == [(2, "forgotten"), (3, "a")]
