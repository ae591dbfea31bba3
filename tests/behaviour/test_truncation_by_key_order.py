"""A truncation's position has every order column, also one that is part of the key."""

import pytest

from harness.change_model import MODES, live
from harness.feeding import feed_csv


@pytest.mark.parametrize("mode", ["soft", "hard", "history"])
def test_a_late_row_from_before_a_truncation_is_not_live(dest, mode):
    changes = ("--key", "day,id", "--order-by", "day,seq", "--op-column", "op", *MODES[mode])
    feed_csv(dest, "op,day,id,seq\nI,1,1,1\nT,5,0,1\n", *changes)
    feed_csv(dest, "op,day,id,seq\nI,2,2,9\nI,6,3,1\n")
    assert live(dest, "id") == [(3,)]
