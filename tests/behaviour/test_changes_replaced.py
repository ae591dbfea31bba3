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
