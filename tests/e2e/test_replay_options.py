"""Replays with corrected options: each gives what the right options would have, or is refused by name."""

import random

import pytest

from harness.change_model import MODES, TRAFFIC, feed_changes, feed_ops, live, random_loads, versions
from harness.destinations import Lake
from harness.replays import feed, refusal, replay

WIDE = {"header": "id,region,seq,v"}


def two_loads(dest, *flags):
    feed(dest, "n1", "1,eu,5,a 1,us,4,b 2,eu,1,c", *flags, **WIDE)
    feed(dest, "n2", "1,eu,3,d 2,eu,2,e", **WIDE)


@pytest.mark.parametrize(
    ("wrong", "given", "right"),
    [
        ("", "--key id", "--key id"),
        ("", "--mode upsert --key ID --order-by seq", "--key id --order-by seq"),
        ("--key id", "--key id,region", "--key id,region"),
        ("--key id", "--order-by seq", "--key id --order-by seq"),
        ("--key id --order-by v", "--order-by seq", "--key id --order-by seq"),
        ("--key id", "--mode append", "--mode append"),
        ("--key id", "--mode overwrite", "--key id --mode overwrite"),
        ("--mode overwrite", "--mode append", "--mode append"),
    ],
)
def test_the_table_and_its_later_loads_are_as_if_it_had_had_the_options(lake, tmp_path, wrong, given, right):
    fresh = Lake(tmp_path / "fresh")
    two_loads(fresh, *right.split())
    two_loads(lake, *wrong.split())
    replay(lake, "n1", *given.split())
    assert lake.rows("t") == fresh.rows("t")
    for dest in (lake, fresh):
        feed(dest, "n3", "1,us,1,f 2,eu,9,g", **WIDE)
    assert lake.rows("t") == fresh.rows("t")
    replay(lake, "n2")
    assert lake.rows("t") == fresh.rows("t")


def test_an_overwrite_that_was_meant_as_an_upsert_is_merged(lake):
    feed(lake, "n1", "1,a 2,a", "--key", "id")
    feed(lake, "n2", "2,b", "--mode", "overwrite")
    replay(lake, "n2", "--mode", "upsert")
    assert lake.rows("t") == [(1, "a"), (2, "b")]


def test_a_key_given_part_way_warns_of_the_rows_before_and_holds_though_every_load_is_left_out(lake):
    feed(lake, "n1", "1,a")
    feed(lake, "n2", "1,b")
    assert "not merged by the new key" not in replay(lake, "n1", "--key", "id", "--dry-run").stderr
    assert "not merged by the new key" in replay(lake, "n2", "--key", "id").stderr
    replay(lake, "n2", "--order-by", "v", skip=["n2"])
    assert feed(lake, "n3", "1,A").counts == {"read": 1, "skipped": 1}


def test_loads_after_a_correction_that_had_no_load_left_can_be_replayed(lake):
    feed(lake, "n1", "1,a", "--key", "id")
    feed(lake, "bad", "1,x")
    replay(lake, "bad", "--key", "id,v", skip=["bad"])
    feed(lake, "n3", "1,b")
    replay(lake, "n1")
    assert lake.rows("t") == [(1, "a"), (1, "b")]


def test_loads_that_took_their_key_from_a_left_out_one_need_it_corrected(lake):
    feed(lake, "n1", "1,a 2,a", "--key", "id")
    feed(lake, "bad", "1,b", "--key", "v", "--full-refresh")
    feed(lake, "n3", "2,c")
    assert "n3 would have key v and order none, but the rows before it have key id" in refusal(
        lake, "bad", skip=["bad"]
    )
    replay(lake, "bad", "--key", "id", skip=["bad"])
    assert lake.rows("t") == [(1, "a"), (2, "c")]


@pytest.mark.parametrize(
    ("wrong", "given", "right"),
    [
        ("soft", "--deletes hard", "hard"),
        ("hard", "--deletes soft", "soft"),
        ("history", "--untracked note", "untracked"),
        ("history", "--track name", "untracked"),
        ("untracked", "--track name,note", "history"),
    ],
)
@pytest.mark.parametrize("traffic", ["shuffled", "shuffled truncations"])
def test_deletes_and_tracking_are_as_if_they_had_been_given(lake, tmp_path, wrong, given, right, traffic):
    *loads, later = random_loads(random.Random(given), TRAFFIC[traffic], keys=30, loads=5)
    fresh = Lake(tmp_path / "fresh")
    for number, changes in enumerate(loads):
        feed_changes(lake, changes, *MODES[wrong], "--load-id", f"n{number}")
        feed_changes(fresh, changes, *MODES[right])
    replay(lake, "n0", *given.split())
    for dest in (lake, fresh):
        feed_changes(dest, later)
    assert lake.rows("t", *fresh.columns("t")) == fresh.rows("t")


def test_a_history_takes_a_further_order_column(lake):
    feed_ops(lake, "I,1,1,2,b I,1,1,1,a", "--mode", "history", "--load-id", "n1", header="op,id,seq,n,v")
    replay(lake, "n1", "--order-by", "seq,n")
    assert versions(lake) == [(1, 1, None, "b"), (1, 1, 1, "a")]


@pytest.mark.parametrize(
    ("flags", "start", "given", "code", "words"),
    [
        ((), "n1", "--mode history", 1, "--mode cannot be applied"),
        ((), "n1", "--mode append", 1, "append takes whole rows only"),
        ((), "n1", "--order-by v", 1, "some have no value for v"),
        ((), "n1", "--key id,v", 1, "--key cannot be applied to the kept changes of load n2"),
        ((), "n1", "--key name", 2, '--key names the column "name"'),
        ((), "n1", "--key _is_deleted", 1, "is for bookkeeping"),
        ((), "n1", "--track v", 2, "--track and --untracked are for --mode history"),
        ((), "n1", "--types v=int", 2, "--types cannot be applied"),
        ((), "n1", "--force", 2, "--force cannot be applied"),
        ((), "n2", "--deletes hard", 1, "would have hard deletes, but the rows before it have soft"),
        (MODES["hard"], "n2", "--order-by seq,id", 1, "the rows before it have key id and order seq"),
        (MODES["history"], "n1", "--mode upsert", 1, "cannot go to or from history"),
        (MODES["history"], "n1", "--order-by id", 1, "first order column"),
        (MODES["history"], "n1", "--deletes hard", 1, "--deletes cannot be applied"),
    ],
)
def test_what_cannot_be_applied_to_changes_is_refused_by_name(lake, flags, start, given, code, words):
    feed_ops(lake, "I,1,1,a I,2,1,a", *flags, "--load-id", "n1")
    feed_ops(lake, "D,1,2,", "--load-id", "n2")
    assert words in refusal(lake, start, *given.split(), code=code)
    assert live(lake) == [(2, "a")]


def test_what_cannot_be_applied_to_plain_rows_is_refused_by_name(lake):
    feed(lake, "n1", "1,a")
    feed(lake, "n2", "2", header="id")
    assert "--mode upsert needs a key" in refusal(lake, "n1", "--mode", "upsert", code=2)
    assert "--order-by needs a key" in refusal(lake, "n1", "--order-by", "id", code=2)
    assert "load n2: they lack the column v" in refusal(lake, "n1", "--key", "v")
    assert "these loads took no deletes" in refusal(lake, "n1", "--deletes", "soft", code=2)


def test_replacing_an_append_that_was_replayed_as_an_overwrite_brings_back_what_that_removed(lake):
    feed(lake, "n1", "1,a")
    feed(lake, "n2", "2,b")
    replay(lake, "n2", "--mode", "overwrite")
    assert lake.rows("t", "id") == [(2,)]
    feed(lake, "n2", "3,c", "--replace-load")
    assert lake.rows("t", "id") == [(1,), (3,)]
