"""`lakeload replay` on every destination. tests/e2e has the many cases."""

from harness.change_model import feed_ops, live, versions
from harness.replays import feed, replay
from harness.target import Target, full_sync, live_and_deleted


def test_an_overwrite_is_undone_and_appends_are_given_a_key_in_one_commit(dest):
    feed(dest, "n1", "1,a 2,a 2,b")
    feed(dest, "bad", "9,x", "--mode", "overwrite")
    feed(dest, "n3", "1,c 3,c")
    version = dest.version("t")
    run = replay(dest, "n1", "--key", "id", skip=["bad"])
    assert run.counts == {"read": 5, "inserted": 3, "updated": 1, "skipped": 1}
    assert (dest.version("t"), dest.tables().count("t")) == (version + 1, 1)
    assert not [name for name in dest.tables() if "replay" in name]
    feed(dest, "n4", "3,d")
    assert dest.rows("t") == [(1, "c"), (2, "b"), (3, "d")]


def test_a_history_loses_the_truncation_and_deletes_of_a_left_out_load_and_keeps_the_later_ones(dest):
    feed_ops(dest, "I,1,1,a I,2,1,a", "--mode", "history")
    feed_ops(dest, "T,,4, D,3,9,", "--load-id", "bad")
    feed_ops(dest, "D,2,6, U,1,5,a")
    assert replay(dest, "bad", skip=["bad"]).counts == {"read": 2, "updated": 1, "deleted": 1}
    feed_ops(dest, "U,1,3,b U,2,2,b I,3,2,b")
    spans = [(1, 1, 3, "a"), (1, 3, 5, "b"), (1, 5, None, "a"), (2, 1, 2, "a"), (2, 2, 6, "b"), (3, 2, None, "b")]
    assert versions(dest) == spans


def test_hard_deletes_become_soft(dest):
    feed_ops(dest, "I,1,1,a I,2,1,a D,2,5,", "--deletes", "hard", "--load-id", "n1")
    replay(dest, "n1", "--deletes", "soft")
    rows = dest.rows("t", "id", "v", "_is_deleted", "_deleted_at")
    assert [(*row[:3], row[3] is not None) for row in rows] == [(1, "a", False, False), (2, "a", True, True)]
    assert live(dest) == [(1, "a")]


def test_a_singer_purge_is_undone_and_an_earlier_one_is_repeated(dest, tmp_path):
    target = Target(dest, tmp_path, add_record_metadata=True)
    for version, ids in enumerate([(1, 2, 3), (1, 2), (1,)], 1):
        target(full_sync(version, "a", *ids), load_id=f"n{version}")
    replay(dest, "n2", skip=["n3"])
    assert live_and_deleted(dest) == ([1, 2], [3])
