"""Snapshots that overlap the stream, and settings that reach across tables."""

import pytest

from harness.debezium import (
    HARD,
    SPLIT,
    create,
    delete,
    feed,
    feed_split,
    incremental,
    live,
    millis,
    row,
    snapshot,
    update,
)


@SPLIT
def test_a_transaction_that_was_open_during_an_incremental_snapshot_outranks_it(lake, split):
    committed_last = update(10, row(1, "new"), ts_ms=millis(40))
    feed_split(lake, split, [create(5, row(1, "old")), create(20, row(2, "b")), incremental(30, row(1, "old"))])
    feed_split(lake, split, [committed_last, update(50, row(2, "c"))])
    assert live(lake) == [(1, "new"), (2, "c")]


@SPLIT
def test_a_repeated_incremental_row_does_not_bring_back_its_deleted_key(lake, split):
    read = incremental(10, row(1, "read"))
    feed_split(lake, split, [create(1, row(2, "b")), read, delete(20, row(1)), read])
    assert live(lake) == [(2, "b")]


def test_a_repeat_of_old_events_does_not_hide_a_later_snapshot(lake):
    first = create(1, row(1, "a"))
    for events in ([first, update(5, row(1, "b"))], [first], [snapshot(6, row(1, "read"))]):
        feed(lake, events)
    assert live(lake) == [(1, "read")]


def test_a_later_snapshot_at_an_earlier_position_is_warned_of(lake):
    run = feed(lake, [create(90, row(1, "old")), snapshot(1, row(1, "new"), ts_ms=millis(100))])
    assert "renumbered" in run.stderr


def test_the_same_table_of_another_database_is_refused(lake):
    feed(lake, [create(2, row(1, "ours"))])
    assert "other.public.t" in feed(lake, [create(1, row(1, "theirs"), db="other")], code=1).stderr


def test_a_declared_type_can_name_its_table(lake):
    events = [create(1, {"id": 1, "at": 19_000}), create(2, {"id": 1, "at": 19_000}, table="u")]
    feed(lake, events, "--debezium-types", "at=Date,u.at=MicroTimestamp")
    assert [str(lake.rows(table, "at")[0][0]) for table in "tu"] == ["2022-01-08", "1970-01-01 00:00:00.019000"]


@pytest.mark.parametrize("name", ["Decimal()", "Bits()", "Decimal(", "Decimal(a,b)"])
def test_a_declared_type_with_no_sizes_is_refused(lake, name):
    assert "is not one of" in feed(lake, [create(1, row(1, "a"))], "--debezium-types", f"v={name}", code=2).stderr


@SPLIT
def test_a_hard_delete_clears_a_column_that_its_load_lacks(lake, split):
    feed(lake, [create(1, {"id": 1, "v": "a", "w": "old"})], *HARD)
    feed_split(lake, split, [delete(2, {"id": 1}), create(3, row(1, "b"))])
    assert live(lake, "v", "w") == [("b", None)]


def test_a_flattened_row_may_have_the_columns_of_a_transaction_marker(lake):
    columns = {"id": 1, "status": "END", "event_count": 2, "data_collections": "x", "__op": "c", "__table": "t"}
    feed(lake, [columns])
    assert live(lake, "id", "status") == [(1, "END")]


def test_a_load_id_that_comes_again_prints_no_checkpoint(lake):
    for _ in range(2):
        assert feed(lake, [create(1, row(1, "a"))], "--load-id", "one").loads[0]["state"] is None
