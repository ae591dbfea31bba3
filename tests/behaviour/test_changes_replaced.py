"""--replace-load among loads of changes."""

import pytest

from harness.change_model import MODES, feed_file, live


@pytest.mark.parametrize("mode", ["soft", "hard", "history"])
def test_a_replaced_load_takes_its_deletes_with_it_and_later_loads_keep_theirs(dest, write, mode):
    feed_file(dest, write, "n1", "I,1,1,a I,2,1,a D,6,5,", *MODES[mode])
    feed_file(dest, write, "n2", "D,1,5, D,3,5, D,4,5, U,2,3,a")
    feed_file(dest, write, "n3", "I,3,2,c D,7,5,")
    feed_file(dest, write, "n2", "D,2,2, D,5,5,", "--replace-load")
    assert live(dest) == [(1, "a"), (3, "c")]
    feed_file(dest, write, "n4", "I,4,1,d I,5,1,late I,6,1,late I,7,1,late")
    assert live(dest) == [(1, "a"), (3, "c"), (4, "d")]


@pytest.mark.parametrize("flags", [("--key", "id"), ("--partition-by", "p")], ids=["upsert", "partitioned append"])
def test_a_second_replacement_keeps_the_first(dest, write, flags):
    for number in (1, 2, 3):
        dest.load(write("t.csv", f"id,p\n{number},a\n"), "--load-id", f"n{number}", *flags)
    for number in (1, 3, 2):
        dest.load(write("t.csv", f"id,p\n{number}0,a\n"), "--load-id", f"n{number}", "--replace-load")
        if number == 3:
            assert dest.rows("t", "id") == [(2,), (10,), (30,)]
    assert dest.rows("t", "id") == [(10,), (20,), (30,)]
