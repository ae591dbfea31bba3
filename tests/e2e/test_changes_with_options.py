"""Deletes and history together with the other options of a load."""

from datetime import UTC, datetime

import pytest

from harness.change_model import MODES, feed_file, feed_ops, live, versions
from harness.feeding import feed_csv
from harness.table_folder import contents

EVERY_MODE = pytest.mark.parametrize("mode", ["soft", "hard", "history"])


def test_a_full_refresh_marks_the_absent_keys_once(lake):
    feed_ops(lake, "I,1,1,a I,2,1,b D,3,1,c")
    assert feed_ops(lake, "R,1,1,a", "--full-refresh").counts == {"read": 1, "skipped": 1, "purged": 1}
    rows = lake.rows("t", "id", "v", "_is_deleted", "_deleted_at")
    assert [(*row[:3], bool(row[3])) for row in rows] == [
        (1, "a", False, False),
        (2, "b", True, True),
        (3, "c", True, True),
    ]
    assert feed_ops(lake, "R,1,1,a", "--full-refresh").counts == {"read": 1, "skipped": 1}
    assert lake.rows("t", "id", "v", "_is_deleted", "_deleted_at") == rows


@pytest.mark.parametrize("mode", ["soft", "hard"])
def test_a_key_that_one_full_refresh_lacked_comes_back_with_the_next(lake, mode):
    feed_ops(lake, "I,1,5,a I,2,5,b", *MODES[mode])
    feed_ops(lake, "R,1,9,a", "--full-refresh")
    assert live(lake) == [(1, "a")]
    assert feed_ops(lake, "R,1,9,a R,2,5,b", "--full-refresh").counts == {"read": 2, "inserted": 1, "skipped": 1}
    assert live(lake) == [(1, "a"), (2, "b")]


def test_a_full_refresh_leaves_no_tombstones_for_the_absent_keys(lake):
    feed_ops(lake, "I,1,5,a I,2,5,b", "--deletes", "hard")
    assert feed_ops(lake, "R,1,5,a", "--full-refresh").table["purged"] == 1
    feed_ops(lake, "I,2,1,older")
    assert lake.rows("t") == [(1, 5, "a"), (2, 1, "older")]


def test_a_full_refresh_of_a_history_closes_the_absent_keys_at_the_inputs_highest_position(lake):
    feed_ops(lake, "I,1,1,a I,2,1,a U,2,2,b I,3,1,a D,3,2, I,4,1,a", "--mode", "history")
    run = feed_ops(lake, "R,1,7,c R,4,1,a R,5,6,d", "--full-refresh")
    assert run.counts == {"read": 3, "inserted": 1, "updated": 1, "skipped": 1, "purged": 1}
    feed_ops(lake, "U,2,5,late")
    assert versions(lake) == [
        (1, 1, 7, "a"),
        (1, 7, None, "c"),
        (2, 1, 2, "a"),
        (2, 2, 5, "b"),
        (2, 5, 7, "late"),
        (3, 1, 2, "a"),
        (4, 1, None, "a"),
        (5, 6, None, "d"),
    ]


def test_a_full_refresh_of_a_history_closes_an_absent_key_that_is_newer_than_the_whole_input(lake):
    feed_ops(lake, "I,1,1,a I,2,9,b", "--mode", "history")
    feed_ops(lake, "R,1,1,a", "--full-refresh")
    assert live(lake) == [(1, "a")]
    assert [row for row in versions(lake) if row[2] is not None and row[2] < row[1]] == []


def test_snapshots_with_no_order_make_a_history(lake):
    feed_csv(lake, "id,v\n1,a\n2,b\n", "--key", "id", "--mode", "history")
    start = datetime.now(UTC).replace(microsecond=0)
    assert feed_csv(lake, "id,v\n1,a\n", "--full-refresh").counts == {"read": 1, "skipped": 1, "purged": 1}
    assert feed_csv(lake, "id,v\n1,a\n2,b\n", "--full-refresh").counts == {"read": 2, "inserted": 1, "skipped": 1}
    kept, closed, again = versions(lake)
    assert (kept[2], again[2]) == (None, None)
    assert start <= closed[2] <= again[1]


@EVERY_MODE
def test_a_full_refresh_with_no_rows_needs_allow_empty(lake, mode):
    feed_ops(lake, "I,1,1,a", *MODES[mode])
    assert "--allow-empty" in feed_ops(lake, "", "--full-refresh", code=1).stderr
    assert live(lake) == [(1, "a")]
    assert feed_ops(lake, "", "--full-refresh", "--allow-empty").counts == {"purged": 1}
    assert live(lake) == []


@pytest.mark.parametrize("mode", ["soft", "hard"])
def test_an_overwrite_applies_its_own_deletes_and_forgets_the_earlier_ones(lake, mode):
    feed_ops(lake, "I,1,9,old D,2,9, D,3,9, T,,8,", *MODES[mode])
    feed_ops(lake, "I,2,1,a D,4,3, I,4,2,b D,5,3,", "--mode", "overwrite")
    assert live(lake) == [(2, "a")]
    assert lake.rows("t", "id") == ([(2,), (4,), (5,)] if mode == "soft" else [(2,)])
    feed_ops(lake, "I,3,1,forgotten I,5,1,late")
    assert live(lake) == [(2, "a"), (3, "forgotten")]


@EVERY_MODE
def test_a_load_with_a_truncation_in_it_or_after_it_cannot_be_replaced(lake, write, mode):
    feed_file(lake, write, "n1", "I,1,1,a", *MODES[mode])
    feed_file(lake, write, "n2", "T,,9,")
    for load_id in ("n1", "n2"):
        assert "truncation" in feed_file(lake, write, load_id, "I,2,10,b", "--replace-load", code=1).table["error"]
    assert live(lake) == []


def test_the_load_id_column_names_the_load_that_deleted_a_row(lake):
    feed_ops(lake, "I,1,1,a I,2,1,b D,3,1,", "--load-id", "n1", "--load-id-column", "batch")
    assert feed_ops(lake, "D,1,2, I,2,1,b D,3,1,", "--load-id", "n2").counts == {"read": 3, "deleted": 1, "skipped": 2}
    assert lake.rows("t", "id", "batch") == [(1, "n2"), (2, "n1"), (3, "n1")]


def test_the_load_id_column_is_not_tracked(lake):
    feed_ops(lake, "I,1,1,a I,2,1,a", "--mode", "history", "--load-id", "n1", "--load-id-column", "batch")
    run = feed_ops(lake, "I,1,1,a U,2,2,a I,3,2,a", "--load-id", "n2")
    assert run.counts == {"read": 3, "inserted": 1, "updated": 1, "skipped": 1}
    assert versions(lake, "batch") == [(1, 1, None, "n1"), (2, 1, None, "n2"), (3, 2, None, "n2")]


@EVERY_MODE
def test_a_dry_run_leaves_no_tombstone_and_no_truncation(lake, mode):
    feed_ops(lake, "I,1,1,a", *MODES[mode])
    before = contents(lake.folder)
    assert feed_ops(lake, "D,2,9, T,,9,", "--dry-run").table["status"] == "planned"
    assert contents(lake.folder) == before


@pytest.mark.parametrize("mode", ["soft", "hard"])
def test_deletes_hold_when_the_table_gains_a_column(lake, mode):
    feed_ops(lake, "I,1,1,a D,2,5, I,3,1,c", *MODES[mode])
    feed_ops(lake, "U,1,2,b,7 I,2,4,late,7 D,3,2,, D,4,5,,", "--schema-policy", "evolve", header="op,id,seq,v,w")
    feed_ops(lake, "U,1,3,c I,4,4,late")
    assert live(lake, "id", "v", "w") == [(1, "c", 7)]


@EVERY_MODE
def test_the_files_of_one_load_are_folded_together_though_their_columns_differ(lake, write, mode):
    write("t/a.csv", "op,id,seq,v\nI,1,1,a\nI,2,1,b\n")
    write("t/b.jsonl", '{"op": "D", "id": 2, "seq": 2}\n')
    folder = write("t/c.csv", "seq,id,op,v\n2,1,U,c\n").parent
    lake.load(folder, "--key", "id", "--op-column", "op", "--order-by", "seq", *MODES[mode])
    assert live(lake) == [(1, "c")]


def test_the_options_name_columns_as_they_are_after_a_rename(lake):
    feed_ops(lake, "I,1,1,a D,1,2, I,2,1,b", "--rename", "Change Type=op", header="Change Type,id,seq,v")
    assert live(lake) == [(2, "b")]


def feed_by_load_id(lake, load_id, rows, *flags):
    order = ("--order-by", "lid", "--load-id-column", "lid", "--load-id", load_id)
    return feed_ops(lake, rows, *order, *flags, header="op,id,v")


@EVERY_MODE
def test_a_truncation_is_placed_by_a_load_id_that_orders_the_table(lake, mode):
    feed_by_load_id(lake, "b", "I,1,old I,2,old", *MODES[mode])
    feed_by_load_id(lake, "c", "T,, I,2,new")
    feed_by_load_id(lake, "a", "I,3,late")
    assert live(lake, "id", "v", "lid") == [(2, "new", "c")]


def test_a_history_takes_its_times_from_a_load_id_that_orders_it(lake):
    for load_id, value in (("a", "first"), ("c", "third"), ("b", "second")):
        feed_by_load_id(lake, load_id, f"U,1,{value}", "--mode", "history")
    assert versions(lake) == [(1, "a", "b", "first"), (1, "b", "c", "second"), (1, "c", None, "third")]


def test_a_key_that_has_the_load_id_may_be_null_in_its_other_column(lake):
    flags = ("--key", "id,lid", "--load-id-column", "lid", "--load-id", "a", "--op-column", "op")
    feed_csv(lake, "op,id,v\nI,1,x\nI,,y\n", *flags)
    assert set(lake.rows("t", "id", "v", "lid")) == {(1, "x", "a"), (None, "y", "a")}


def test_a_full_refresh_that_reopens_a_purged_version_counts_it_as_updated(lake):
    feed_ops(lake, "I,1,5,a I,2,5,b", "--mode", "history")
    feed_ops(lake, "R,1,9,a", "--full-refresh")
    run = feed_ops(lake, "R,1,9,a R,2,5,b", "--full-refresh")
    assert run.counts == {"read": 2, "updated": 1, "skipped": 1}
    assert "changed none" not in run.stderr
    assert versions(lake) == [(1, 5, None, "a"), (2, 5, None, "b")]
    assert feed_ops(lake, "R,1,9,a R,2,5,b", "--full-refresh").counts == {"read": 2, "skipped": 2}
