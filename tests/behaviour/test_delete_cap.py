"""--max-delete on every destination. tests/e2e has the many cases."""

import pytest

from harness.change_model import MODES, feed_ops, live
from harness.replays import feed
from harness.target import full_sync, live_and_deleted


def assert_refused(run, figures):
    assert f"would delete {figures} live rows" in run.loads[0]["error"]


@pytest.mark.parametrize("mode", ["hard", "history"])
def test_only_deletes_that_take_a_live_row_count(dest, mode):
    feed_ops(dest, "I,1,5,a I,2,5,a I,3,5,a I,4,5,a I,5,5,a D,5,6,", *MODES[mode])
    changes = "D,1,6, D,1,7, D,2,4, D,3,6, I,3,7,b D,5,7, D,8,7, I,9,7,b"
    assert_refused(feed_ops(dest, changes, "--max-delete", "24%", code=1), "1 of 4")
    assert live(dest, "id") == [(1,), (2,), (3,), (4,)]


def test_absent_keys_and_the_shrinking_of_an_overwrite_or_a_replacement_count(dest):
    feed(dest, "n1", "1,a 2,a 3,a 4,a", "--key", "id")
    cap = ("--max-delete", "25%")
    assert_refused(feed(dest, "n2", "1,b 7,b 8,b", "--full-refresh", *cap, code=1), "3 of 4")
    assert_refused(feed(dest, "n2", "7,b 8,b 8,c", "--mode", "overwrite", *cap, code=1), "2 of 4")
    assert_refused(feed(dest, "n1", "1,b", "--replace-load", *cap, code=1), "3 of 4")
    assert feed(dest, "n2", "1,a 2,a 3,a", "--full-refresh", *cap).counts == {"read": 3, "skipped": 3, "purged": 1}


def test_a_singer_purge_counts(dest):
    flags = ("-", "--add-record-metadata", "--trust-end-of-input")
    dest.load(*flags, stdin=full_sync(1, "a", 1, 2, 3))
    assert_refused(dest.load(*flags, "--max-delete", "50%", stdin=full_sync(2, "a", 1, 4), code=1), "2 of 3")
    assert live_and_deleted(dest) == ([1, 2, 3], [])
