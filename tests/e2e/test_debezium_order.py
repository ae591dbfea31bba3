"""How each connector's positions are compared, and where snapshots, epochs and truncations stand among them."""

import re

import pytest

from harness.debezium import (
    HARD,
    HISTORY,
    MODES,
    POSITIONS,
    SPLIT,
    create,
    delete,
    feed,
    feed_split,
    flattened,
    incremental,
    live,
    millis,
    row,
    snapshot,
    time_of,
    truncate,
    update,
    versions,
    with_schema,
)

LOW, HIGH = "00000027:00000758:0009", "00000027:00000758:000a"
# A connector, and the source fields of an earlier and of a later change.
PAIRS = [
    ("postgresql", {"lsn": 2**32 - 1}, {"lsn": 2**32}),
    ("postgresql", {"lsn": 2**53}, {"lsn": 2**53 + 1}),
    ("postgresql", {"lsn": 9, "txId": 8}, {"lsn": 2**63 - 1, "txId": 7}),
    ("mysql", {"file": "db-bin.000009", "pos": 900}, {"file": "db-bin.000010", "pos": 4}),
    ("mysql", {"file": "z.9.example-bin.000001"}, {"file": "a.1.example-bin.000002"}),
    ("mysql", {"pos": 2**32 - 1, "row": 70_000}, {"pos": 2**32, "row": 0}),
    ("mariadb", {"row": 65_535}, {"row": 65_536}),
    ("sqlserver", {"commit_lsn": LOW, "change_lsn": HIGH}, {"commit_lsn": HIGH, "change_lsn": LOW}),
    ("sqlserver", {"change_lsn": LOW, "event_serial_no": 2}, {"change_lsn": HIGH, "event_serial_no": 1}),
    ("sqlserver", {"event_serial_no": "9"}, {"event_serial_no": "10"}),
    ("db2", {"commit_lsn": "00000000:0000ffff:ffffffffffffffff"}, {"commit_lsn": "00000000:00010000:0000000000000001"}),
    ("db2", {"change_lsn": "00000000:00000001:00000000000a9b0f"}, {"change_lsn": "00000000:00000001:00000000000a9b10"}),
    ("oracle", {"commit_scn": "99", "scn": "98"}, {"commit_scn": "100", "scn": "5"}),
    ("oracle", {"commit_scn": str(2**63 - 1)}, {"commit_scn": str(2**63)}),
    ("oracle", {"commit_scn": None, "scn": "99"}, {"commit_scn": None, "scn": "100"}),
    ("oracle", {"txSeq": 9, "rs_id": None}, {"txSeq": 10, "rs_id": None}),
    ("oracle", {"txSeq": None, "rs_id": "001234.00012345.0124"}, {"txSeq": None, "rs_id": "001234.00012346.0010"}),
]
DELETES = pytest.mark.parametrize("flags", [(), HARD], ids=["soft", "hard"])


@pytest.mark.parametrize(("connector", "earlier", "later"), PAIRS)
def test_the_later_position_wins_even_if_it_comes_first_with_an_earlier_time(lake, connector, earlier, later):
    def change(key, value, fields, time):
        return update(0, row(key, value), connector=connector, ts_ms=millis(time), **fields)

    feed(lake, [change(1, "later", later, 1), change(2, "later", later, 1), change(1, "earlier", earlier, 2)])
    assert feed(lake, [change(2, "earlier", earlier, 2)]).counts == {"read": 1, "skipped": 1}
    assert live(lake) == [(1, "later"), (2, "later")]


@pytest.mark.parametrize("prefix", ["", "source."])
@pytest.mark.parametrize("connector", POSITIONS)
def test_flattened_rows_are_ordered_by_the_connectors_fields(lake, connector, prefix):
    fields = [prefix + name for name in ("table", *POSITIONS[connector](0))]
    events = [update(at + step, row(at, step), connector=connector) for at in range(90) for step in (1, 0)]
    feed(lake, [flattened(each, *fields) for each in events])
    assert live(lake) == [(at, 1) for at in range(90)]


@SPLIT
def test_of_equal_positions_the_later_arrival_wins(lake, split):
    feed_split(lake, split, [create(1, row(1, "a")), update(1, row(1, "b")), create(1, row(2, "a")), delete(1, row(2))])
    assert live(lake) == [(1, "b")]


def test_an_event_that_is_sent_again_with_another_clock_changes_nothing(lake):
    events = [snapshot(0, row(1, "a")), create(1, row(2, "b")), delete(2, row(3, "c"))]
    feed(lake, events)
    before = lake.rows("t")
    assert feed(lake, [each | {"ts_ms": millis(99)} for each in events]).counts == {"read": 3, "skipped": 3}
    assert lake.rows("t") == before


@SPLIT
def test_order_by_takes_the_place_of_the_log_position(lake, split):
    feed_split(
        lake,
        split,
        [update(1, row(1, "new", revision=2)), update(2, row(1, "old", revision=1))],
        "--order-by",
        "revision",
    )
    assert live(lake) == [(1, "new")]
    assert "_position" not in lake.columns("t")


@SPLIT
def test_a_version_never_starts_before_the_one_that_it_follows(lake, split):
    feed_split(
        lake, split, [create(5, row(1, "a")), update(6, row(1, "b"), ts_ms=millis(2)), update(7, row(1, "c"))], *HISTORY
    )
    assert versions(lake) == [(1, "a", 5, 5), (1, "b", 5, 7), (1, "c", 7, None)]


@pytest.mark.parametrize("connector", POSITIONS)
@SPLIT
def test_a_snapshot_row_ranks_below_a_streamed_change_with_a_lower_position(lake, split, connector):
    streamed = [update(5, row(1, "streamed"), connector=connector), delete(6, row(2), connector=connector)]
    feed_split(
        lake, split, [snapshot(200, row(key, "read"), connector, ts_ms=millis(1)) for key in (1, 2, 3)] + streamed
    )
    assert live(lake) == [(1, "streamed"), (3, "read")]


@pytest.mark.parametrize(
    "mark", ["true", True, "first", "first_in_data_collection", "last_in_data_collection", "last"], ids=repr
)
def test_a_create_is_a_snapshot_row_if_its_source_says_so(lake, mark):
    feed(lake, [create(9, row(1, "read"), snapshot=mark), update(5, row(1, "streamed"))])
    assert live(lake) == [(1, "streamed")]


@pytest.mark.parametrize("mark", ["false", False, None], ids=repr)
def test_other_marks_are_those_of_streamed_changes(lake, mark):
    feed(lake, [create(9, row(1, "new"), snapshot=mark), update(5, row(1, "old"))])
    assert live(lake) == [(1, "new")]


@pytest.mark.parametrize(("position", "time"), [(1, 1), (9, 1), (1, 9)])
@SPLIT
def test_a_snapshot_that_is_not_later_in_both_position_and_time_changes_no_streamed_row(lake, split, position, time):
    streamed = [update(5, row(1, "streamed")), delete(5, row(2))]
    feed_split(lake, split, streamed + [snapshot(position, row(key, "read"), ts_ms=millis(time)) for key in (1, 2, 3)])
    assert live(lake) == [(1, "streamed"), (3, "read")]


@pytest.mark.parametrize("connector", POSITIONS)
@SPLIT
def test_a_later_snapshot_outranks_the_changes_before_it_and_warns_of_missed_deletes(lake, split, connector):
    streamed = [update(1, row(key, "streamed"), connector=connector) for key in (1, 2, 3)]
    again = [snapshot(200, row(key, "read"), connector) for key in (1, 2)]
    stderr = feed_split(
        lake, split, [*streamed, *again, streamed[0], update(201, row(2, "after"), connector=connector)]
    )
    assert live(lake) == [(1, "read"), (2, "after"), (3, "streamed")]
    assert re.search("warning: .*snapshot.*--full-refresh", stderr)


@SPLIT
def test_a_first_snapshot_gives_no_warning(lake, split):
    events = [snapshot(0, row(1, "a")), snapshot(0, row(2, "a")), update(1, row(1, "b"))]
    assert "warning" not in feed_split(lake, split, map(with_schema, events))


@SPLIT
def test_a_snapshot_that_was_started_again_outranks_its_first_try(lake, split):
    feed_split(
        lake, split, [snapshot(1, row(1, "first")), snapshot(5, row(1, "second")), snapshot(5, row(2, "second"))]
    )
    assert live(lake) == [(1, "second"), (2, "second")]


@MODES
@pytest.mark.parametrize("connector", ["postgresql", "mysql", "sqlserver"])
@SPLIT
def test_an_incremental_row_stands_just_after_the_newest_streamed_change(lake, split, connector, flags):
    old = [update(4, row(1, "old"), connector=connector), update(5, row(2, "old"), connector=connector)]
    read = [incremental(5, row(key, "read"), connector) for key in (1, 2, 3)]
    feed_split(lake, split, [*old, *read, *old, update(6, row(3, "new"), connector=connector)], *flags)
    assert live(lake) == [(1, "read"), (2, "read"), (3, "new")]


@SPLIT
def test_incremental_rows_may_come_before_any_change_and_twice(lake, split):
    first = [incremental(0, row(key, "first")) for key in (1, 2)]
    feed_split(lake, split, [*first, incremental(1, row(1, "second")), update(2, row(2, "streamed"))])
    assert live(lake) == [(1, "second"), (2, "streamed")]


@SPLIT
def test_an_incremental_row_outranks_the_first_snapshot(lake, split):
    feed_split(lake, split, [snapshot(9, row(1, "first")), incremental(10, row(1, "second"))])
    assert live(lake) == [(1, "second")]


@DELETES
@SPLIT
def test_an_incremental_row_follows_a_delete_or_a_truncation_that_was_the_newest_change(lake, split, flags):
    events = [create(1, row(1, "a")), delete(2, row(1)), incremental(3, row(1, "read"))]
    events += [create(1, row(1, "a"), table="u"), truncate(2, table="u"), incremental(3, row(1, "read"), table="u")]
    feed_split(lake, split, events, *flags)
    assert live(lake) == live(lake, table="u") == [(1, "read")]


@SPLIT
def test_another_tables_changes_do_not_lift_an_incremental_row(lake, split):
    feed_split(
        lake,
        split,
        [create(50, row(1, "other"), table="u"), incremental(51, row(1, "read")), update(9, row(1, "streamed"))],
    )
    assert live(lake) == [(1, "streamed")]


@MODES
def test_a_full_refresh_starts_an_epoch_in_which_low_positions_win(lake, flags):
    feed(lake, [create(90, row(1, "old")), create(91, row(2, "old")), delete(92, row(3))], *flags)
    feed(lake, [snapshot(1, row(key, "read"), ts_ms=millis(100)) for key in (1, 3, 4)], "--full-refresh")
    assert live(lake) == [(1, "read"), (3, "read"), (4, "read")]
    feed(lake, [update(3, row(1, "new")), update(2, row(1, "stale")), create(4, row(2, "back")), delete(5, row(4))])
    assert live(lake) == [(1, "new"), (2, "back"), (3, "read")]


def test_each_epoch_outranks_the_one_before(lake):
    for epoch in range(12):
        feed(lake, [create(50 - epoch, row(1, epoch))], "--full-refresh")
        assert live(lake) == [(1, epoch)]


@MODES
def test_a_new_epoch_forgets_the_old_ones_truncation_and_newest_position(lake, flags):
    feed(lake, [create(80, row(1, "old")), truncate(90)], *flags)
    feed(lake, [create(1, row(1, "a"))], "--full-refresh")
    feed(lake, [incremental(2, row(2, "read"))])
    feed(lake, [update(3, row(2, "b"))])
    assert live(lake) == [(1, "a"), (2, "b")]


def test_a_history_takes_only_each_keys_last_event_from_a_full_refresh(lake):
    feed(lake, [create(5, row(1, "a")), create(5, row(2, "a"))], *HISTORY)
    events = [snapshot(1, row(1, "b"), ts_ms=millis(10)), update(2, row(1, "c"), ts_ms=millis(11))]
    feed(lake, events, "--full-refresh")
    assert versions(lake)[:2] == [(1, "a", 5, 11), (1, "c", 11, None)]
    assert live(lake) == [(1, "c")]


@MODES
@SPLIT
def test_a_truncation_deletes_what_is_before_it_in_its_own_table_whenever_that_arrives(lake, split, flags):
    before = [snapshot(0, row(1, "a")), create(1, row(2, "a")), create(2, row(1, "other"), table="u")]
    feed_split(
        lake, split, [*before, create(6, row(3, "after")), truncate(5), create(4, row(4, "late")), *before], *flags
    )
    assert (live(lake), live(lake, table="u")) == ([(3, "after")], [(1, "other")])


@DELETES
def test_a_truncation_counts_its_rows_as_purged_and_only_once(lake, flags):
    feed(lake, [create(1, row(1, "a")), create(2, row(2, "b"))], *flags)
    assert feed(lake, [truncate(3)]).table["purged"] == 2
    assert feed(lake, [truncate(3)]).table["purged"] == 0
    if flags:
        assert lake.rows("t") == []
    else:
        assert lake.rows("t", "v", "_is_deleted", "_deleted_at") == [("a", True, time_of(3)), ("b", True, time_of(3))]


@pytest.mark.parametrize(("form", "split"), [(dict, False), (with_schema, False), (with_schema, True)])
def test_a_truncation_may_be_a_tables_first_event(lake, split, form):
    events = [truncate(5), create(4, row(1, "before")), create(6, row(2, "after"))]
    feed_split(
        lake, split, [with_schema(each, id="int64", v="string") if form is with_schema else each for each in events]
    )
    assert live(lake) == [(2, "after")]


def test_a_truncation_that_gives_no_columns_to_make_its_table_with_is_warned_of(lake):
    assert "its truncation is not kept" in feed(lake, [truncate(5)]).stderr
    assert lake.tables() == []


@SPLIT
def test_each_truncation_closes_the_versions_that_are_open_then(lake, split):
    feed_split(
        lake,
        split,
        [create(1, row(1, "a")), truncate(2), create(3, row(1, "a")), truncate(4), create(5, row(1, "b"))],
        *HISTORY,
    )
    assert versions(lake) == [(1, "a", 1, 2), (1, "a", 3, 4), (1, "b", 5, None)]
