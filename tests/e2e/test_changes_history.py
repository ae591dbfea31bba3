"""--mode history keeps every version of each key."""

from datetime import UTC, date, datetime
from decimal import Decimal

import pyarrow as pa
import pytest

from harness import singer
from harness.change_model import at, feed_ops, versions
from harness.feeding import feed_arrow, feed_csv

HISTORY = ("--mode", "history")
TWO = "op,id,seq,v,w"


def test_a_history_needs_no_operation_column_and_has_three_columns_of_its_own(lake):
    feed_csv(lake, "id,seq,v\n1,1,a\n1,2,b\n", "--key", "id", "--order-by", "seq", *HISTORY)
    assert list(lake.columns("t")) == ["id", "seq", "v", "_valid_from", "_valid_to", "_is_current"]
    assert lake.rows("t") == [(1, 1, "a", 1, 2, False), (1, 2, "b", 2, None, True)]


def test_a_late_change_splits_a_version_between_two_changes_that_were_alike(lake):
    feed_ops(lake, "I,1,1,A U,1,3,A", *HISTORY)
    assert versions(lake) == [(1, 1, None, "A")]
    assert feed_ops(lake, "U,1,2,B").counts == {"read": 1, "updated": 1}
    assert versions(lake) == [(1, 1, 2, "A"), (1, 2, 3, "B"), (1, 3, None, "A")]


def test_a_late_change_that_equals_the_next_version_moves_its_start(lake):
    feed_ops(lake, "I,1,1,A U,1,5,B", *HISTORY)
    feed_ops(lake, "U,1,3,B")
    assert versions(lake) == [(1, 1, 3, "A"), (1, 3, None, "B")]


def test_a_change_that_replaces_another_at_its_position_can_join_its_neighbours(lake):
    feed_ops(lake, "I,1,1,A U,1,2,B U,1,3,A I,2,1,A D,2,2, I,2,3,A", *HISTORY)
    feed_ops(lake, "U,1,2,A U,2,2,A")
    assert versions(lake) == [(1, 1, None, "A"), (2, 1, None, "A")]


def test_a_delete_that_came_first_closes_the_version_that_comes_late(lake):
    assert feed_ops(lake, "D,1,5,x", *HISTORY).counts == {"read": 1, "deleted": 1}
    assert lake.rows("t") == []
    assert feed_ops(lake, "I,1,1,A I,1,7,A D,1,5,x").counts == {"read": 3, "inserted": 2, "skipped": 1}
    assert versions(lake) == [(1, 1, 5, "A"), (1, 7, None, "A")]


@pytest.mark.parametrize(
    "times",
    [
        pa.array([-1, 2], pa.int32()),
        pa.array([date(1999, 12, 31), date(2000, 1, 1)]),
        pa.array([at(1), at(1.000001)]),
        pa.array([datetime(1969, 1, 1), datetime(2024, 1, 1)]),
        pa.array([Decimal("9.5"), Decimal("10.5")]),
        pa.array([-0.5, 0.25]),
        pa.array(["a10", "a9"]),
    ],
    ids=lambda times: str(times.type),
)
def test_the_times_have_the_type_of_the_first_order_column(lake, times):
    changes = pa.table({"op": ["I", "D"], "id": [1, 1], "at": times})
    feed_arrow(lake, changes[1:], "--key", "id", "--op-column", "op", "--order-by", "at", *HISTORY)
    feed_arrow(lake, changes[:1])
    columns = lake.columns("t")
    assert columns["_valid_from"] == columns["_valid_to"] == columns["at"]
    assert lake.rows("t", "_valid_from", "_valid_to") == [tuple(times.to_pylist())]


def test_with_no_order_the_times_are_those_of_reading_and_an_equal_row_is_a_repeat(lake):
    start = datetime.now(UTC).replace(microsecond=0)
    feed_csv(lake, "id,v\n1,a\n2,a\n", "--key", "id", *HISTORY)
    assert feed_csv(lake, "id,v\n1,b\n2,a\n").counts == {"read": 2, "updated": 1, "skipped": 1}
    (_, first, *_), (_, second, *_), (_, other, *_) = versions(lake)
    assert versions(lake) == [(1, first, second, "a"), (1, second, None, "b"), (2, other, None, "a")]
    assert start <= first <= other < second <= datetime.now(UTC)


def test_a_singer_stream_can_be_kept_as_a_history(lake):
    stream = singer.schema("t", {"id": "integer", "seq": "integer", "v": "string"}, key=["id"])
    stream += singer.records("t", [{"id": 1, "seq": 2, "v": "b"}, {"id": 1, "seq": 1, "v": "a"}])
    lake.load("-", "--order-by", "seq", *HISTORY, stdin=stream)
    assert versions(lake) == [(1, 1, 2, "a"), (1, 2, None, "b")]


@pytest.mark.parametrize("choice", [("--track", "v"), ("--untracked", "w")])
def test_an_untracked_column_is_overwritten_by_the_versions_newest_change_and_the_choice_is_remembered(lake, choice):
    feed_ops(lake, "I,1,1,A,first U,1,5,A,newest", *HISTORY, *choice, header=TWO)
    feed_ops(lake, "U,1,2,A,late", header=TWO)
    assert versions(lake, "v", "w") == [(1, 1, None, "A", "newest")]
    feed_ops(lake, "U,1,3,B,split", header=TWO)
    assert versions(lake, "v", "w") == [(1, 1, 3, "A", "late"), (1, 3, 5, "B", "split"), (1, 5, None, "A", "newest")]


def test_leaving_a_column_out_later_keeps_the_versions_that_it_opened(lake):
    feed_ops(lake, "I,1,1,A,x U,1,2,A,y", *HISTORY, header=TWO)
    feed_ops(lake, "U,1,3,A,z", "--untracked", "w", header=TWO)
    assert versions(lake, "w") == [(1, 1, 2, "x"), (1, 2, None, "z")]


def test_tracking_a_column_later_does_not_split_the_versions_that_overwrote_it(lake):
    feed_ops(lake, "I,1,1,A,x U,1,2,A,y", *HISTORY, "--track", "v", header=TWO)
    feed_ops(lake, "U,1,3,A,z", "--track", "v,w", header=TWO)
    assert versions(lake, "w") == [(1, 1, 3, "y"), (1, 3, None, "z")]


def test_a_column_that_this_load_lacks_is_carried_over(lake):
    feed_ops(lake, "I,1,1,A,x I,2,1,A,y", *HISTORY, header=TWO)
    feed_ops(lake, "U,1,2,B U,1,3,C U,2,2,A I,3,2,A")
    assert versions(lake, "v", "w") == [
        (1, 1, 2, "A", "x"),
        (1, 2, 3, "B", "x"),
        (1, 3, None, "C", "x"),
        (2, 1, None, "A", "y"),
        (3, 2, None, "A", None),
    ]


def test_a_new_column_is_tracked_and_is_null_in_changes_that_were_hidden_before_it(lake):
    feed_ops(lake, "I,1,1,A U,1,3,A I,2,1,A I,3,1,A", *HISTORY)
    rows = "U,1,2,A,new U,2,2,A, U,3,2,A,new"
    assert "--schema-policy evolve" in feed_ops(lake, rows, header=TWO, code=1).stderr
    feed_ops(lake, rows, "--schema-policy", "evolve", header=TWO)
    assert versions(lake, "w") == [
        (1, 1, 2, None),
        (1, 2, 3, "new"),
        (1, 3, None, None),
        (2, 1, None, None),
        (3, 1, 2, None),
        (3, 2, None, "new"),
    ]


def test_tracked_values_are_compared_one_by_one(lake):
    feed_ops(lake, 'I,1,1,a1,x U,1,2,a,1x U,1,3,a, U,1,4,,a U,1,5,"",a', *HISTORY, header=TWO)
    assert lake.rows("t", "_valid_from") == [(1,), (2,), (3,), (4,), (5,)]


def test_not_a_number_equals_itself(lake):
    changes = pa.table({"id": [1, 1], "seq": [1, 2], "v": [float("nan")] * 2})
    feed_arrow(lake, changes, "--key", "id", "--order-by", "seq", *HISTORY)
    assert feed_arrow(lake, changes).counts == {"read": 2, "skipped": 2}
    assert lake.rows("t", "_valid_from", "_valid_to") == [(1, None)]
