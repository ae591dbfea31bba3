"""Debezium's events leave the same tables on every destination."""

from datetime import date
from decimal import Decimal

import pytest

from harness.debezium import (
    HARD,
    HISTORY,
    UNAVAILABLE,
    base64_of,
    create,
    decimal_field,
    delete,
    feed,
    field,
    incremental,
    live,
    pipe,
    row,
    snapshot,
    time_of,
    truncate,
    update,
    versions,
    with_schema,
)


def test_late_repeated_and_incremental_events_find_their_places_among_soft_deletes(dest):
    first = [snapshot(0, row(key, "read")) for key in (1, 2, 3)] + [update(9, row(1, "new")), delete(8, row(4, "d"))]
    assert feed(dest, first).counts == {"read": 5, "inserted": 3, "deleted": 1, "skipped": 1}
    second = [update(2, row(1, "stale")), create(3, row(4, "late")), delete(10, row(2)), incremental(11, row(3, "i"))]
    assert pipe(dest, second).counts == {"read": 4, "updated": 1, "deleted": 1, "skipped": 2}
    assert dest.rows("t", "id", "v", "_is_deleted", "_deleted_at") == [
        (1, "new", False, None),
        (2, "read", True, time_of(10)),
        (3, "i", False, None),
        (4, "d", True, time_of(8)),
    ]


def test_unavailable_values_of_text_and_bytes_follow_their_row_to_a_new_key(dest):
    def feed_typed(events, *flags):
        schemas = {"photo": "bytes", "price": decimal_field(2, 10), "day": field("int32", "io.debezium.time.Date")}
        feed(dest, [with_schema(each, **schemas) for each in events], *flags)

    def unchanged(key):
        return row(key, UNAVAILABLE, photo=base64_of(UNAVAILABLE.encode()), price="z8c=", day=-1)

    feed_typed([create(key, row(key, f"large {key}", photo="AAE=", price=None, day=None)) for key in (1, 2)], *HARD)
    feed_typed([update(3, unchanged(1)), delete(4, row(2)), create(4, unchanged(3))])
    others = (b"\0\1", Decimal("-123.45"), date(1969, 12, 31))
    assert dest.rows("t", "id", "v", "photo", "price", "day") == [(1, "large 1", *others), (3, "large 2", *others)]


def test_a_late_event_splits_a_version_and_a_truncation_closes_the_open_ones(dest):
    feed(dest, [create(1, row(1, "a")), update(4, row(1, "c")), create(2, row(2, "a"))], *HISTORY)
    pipe(dest, [truncate(5), update(3, row(1, "b")), create(6, row(2, "b")), create(1, row(1, "a"))])
    assert versions(dest) == [(1, "a", 1, 3), (1, "b", 3, 4), (1, "c", 4, 5), (2, "a", 2, 5), (2, "b", 6, None)]


def test_a_full_refresh_outranks_higher_positions_and_deletes_absent_keys(dest):
    feed(dest, [create(90, row(1, "old")), create(91, row(2, "old"))])
    pipe(dest, [snapshot(1, row(1, "read"))], "--full-refresh")
    assert dest.rows("t", "id", "v", "_is_deleted") == [(1, "read", False), (2, "old", True)]


@pytest.mark.parametrize("flags", [(), HARD], ids=["soft", "hard"])
def test_the_empty_text_of_a_deleted_row_is_no_partition_value(dest, flags):
    rows = [create(1, {"id": 1, "v": "a"}), create(2, {"id": 2, "v": "b"})]
    feed(dest, rows, "--partition-by", "v", *flags)
    feed(dest, [delete(3, {"id": 1, "v": ""}), delete(4, {"id": 3, "v": ""})])
    assert live(dest) == [(2, "b")]
