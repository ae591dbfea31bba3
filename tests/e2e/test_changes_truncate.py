"""A truncation deletes every row below its position, and whatever comes late from before it."""

import pytest

from harness.change_model import MODES, at, feed_ops, live, versions


@pytest.mark.parametrize("mode", ["soft", "hard"])
def test_a_truncation_purges_the_live_rows_below_it_once(lake, mode):
    feed_ops(lake, "I,1,1,a I,2,4,b I,3,5,equal I,4,6,above D,5,1,", *MODES[mode])
    assert feed_ops(lake, "truncate,,5,").table["purged"] == 2
    assert live(lake) == [(3, "equal"), (4, "above")]
    assert feed_ops(lake, "t,,5,").table["purged"] == 0


def test_a_soft_truncation_keeps_the_rows_with_its_time(lake):
    feed_ops(lake, f"I,1,{at(1).isoformat()},a D,2,{at(2).isoformat()},b")
    feed_ops(lake, f"T,,{at(5).isoformat()},")
    assert lake.rows("t", "id", "v", "_is_deleted", "_deleted_at") == [(1, "a", True, at(5)), (2, "b", True, at(2))]


@pytest.mark.parametrize("mode", ["soft", "hard", "history"])
def test_the_highest_truncation_is_remembered_over_many_loads(lake, mode):
    feed_ops(lake, "I,1,1,a T,,10,", *MODES[mode])
    feed_ops(lake, "T,,3,")
    for seq in range(11, 22):
        feed_ops(lake, f"U,9,{seq},new")
    feed_ops(lake, "U,1,9,late I,2,9,late")
    assert live(lake) == [(9, "new")]


def test_in_a_history_it_closes_the_versions_that_are_open_then(lake):
    feed_ops(lake, "I,1,1,a I,2,1,a U,2,7,b I,3,1,a U,3,7,a I,4,1,a D,4,2, I,5,6,a", "--mode", "history")
    feed_ops(lake, "T,,5,")
    feed_ops(lake, "I,6,3,late")
    assert versions(lake) == [
        (1, 1, 5, "a"),
        (2, 1, 5, "a"),
        (2, 7, None, "b"),
        (3, 1, 5, "a"),
        (3, 7, None, "a"),
        (4, 1, 2, "a"),
        (5, 6, None, "a"),
        (6, 3, 5, "late"),
    ]


@pytest.mark.parametrize("mode", ["soft", "hard", "history"])
def test_with_no_order_it_deletes_what_arrived_before_it(lake, mode):
    feed_ops(lake, "I,1,a I,2,a", *MODES[mode], header="op,id,v")
    feed_ops(lake, "I,3,b T,, I,2,a I,4,c", header="op,id,v")
    feed_ops(lake, "I,5,d", header="op,id,v")
    assert live(lake) == [(2, "a"), (4, "c"), (5, "d")]


def test_a_truncation_with_no_position_is_refused(lake):
    feed_ops(lake, "I,1,1,a")
    assert "line 2, column seq" in feed_ops(lake, "T,,,", code=1).stderr
    assert live(lake) == [(1, "a")]
