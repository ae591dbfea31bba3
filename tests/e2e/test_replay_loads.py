"""Replays that leave loads out: what they undo, what a rerun then does, and what refuses them."""

import json
import random
import sqlite3
import time
from collections import Counter
from contextlib import closing

import pyarrow as pa
import pytest
from deltalake import write_deltalake

from harness.change_model import MARKER, MODES, TRAFFIC, feed_changes, feed_ops, live, random_loads
from harness.destinations import Lake
from harness.feeding import feed_csv
from harness.replays import feed, refusal, replay
from harness.singer import state
from harness.target import KEYED, rows
from harness.upkeep import NO_PAST, let_days_pass, maintain

KEY = ("--key", "id")


def three_loads(lake, *flags):
    feed(lake, "n1", "1,a 2,a", *flags)
    feed(lake, "n2", "2,b 3,b")
    feed(lake, "n3", "3,c 4,c")


@pytest.mark.parametrize("layout", [(), ("--partition-by", "v"), ("--deletion-vectors",)])
@pytest.mark.parametrize(
    ("start", "skip", "after", "counts"),
    [
        ("n2", ["n2"], "1a 2a 3c 4c", {"read": 2, "inserted": 2}),
        ("n1", ["n1"], "2b 3c 4c", {"read": 4, "inserted": 3, "updated": 1, "purged": 1}),
        ("n3", ["n3"], "1a 2b 3b", {"purged": 1}),
        ("n1", ["n3", "n2"], "1a 2a", {"read": 2, "inserted": 2, "purged": 2}),
        ("n1", ["n1", "n2", "n3"], "", {"purged": 4}),
        ("n2", [], "1a 2b 3c 4c", {"read": 4, "inserted": 2, "updated": 2}),
    ],
)
def test_upserts_are_left_out_in_one_commit(lake, layout, start, skip, after, counts):
    three_loads(lake, *KEY, *layout)
    run = replay(lake, start, skip=skip)
    assert (run.counts, run.table["version"], lake.version("t")) == (counts, 4, 4)
    assert [f"{key}{value}" for key, value in lake.rows("t", "id", "v")] == after.split()
    assert feed(lake, "n4", "9,z 9,z").counts == {"read": 2, "inserted": 1, "skipped": 1}


def test_generated_ids_are_taken_and_an_unknown_one_lists_the_latest(lake):
    ids = [feed_csv(lake, f"id\n{number}\n").loads[0]["load_id"] for number in range(12)]
    error = refusal(lake, "nightly", code=2)
    assert [each for each in ids if each in error] == ids[2:]
    assert f"Give --from {ids[0]}" in refusal(lake, ids[1], skip=[ids[0]], code=2)
    run = replay(lake, ids[0], skip=ids[1:11])
    assert lake.rows("t") == [(0,), (11,)]
    assert "cannot be left out" in refusal(lake, ids[0], skip=[run.loads[0]["load_id"]], code=2)


def test_a_dry_run_writes_nothing_and_a_repeat_is_skipped(lake):
    three_loads(lake)
    files = set(lake.folder.rglob("*"))
    planned = replay(lake, "n1", "--dry-run", skip=["n2"]).table
    assert planned["status"] == "planned"
    assert planned["note"].startswith("would replay from n1 without n2: 4 changes of 2 loads")
    assert set(lake.folder.rglob("*")) == files
    summary = lake.run("replay", "t", "--from", "n1", "--skip", "n2").stdout
    assert "4 read, 4 inserted, 2 purged (version 4): replay from n1 without n2" in summary
    assert (replay(lake, "n1", skip=["n2"]).table["status"], lake.version("t")) == ("skipped", 4)
    (manifest,) = lake.path("t").glob("_lakeload/*/*4.json")
    sealed = json.loads(manifest.read_text())
    assert (sealed["format"], sealed["replay"]) == (4, {"from": 1, "left_out": [2], "options": {}})
    assert sealed["context"]["note"] == "replay from n1 without n2"


@pytest.mark.parametrize("mode", ["soft", "hard", "history"])
@pytest.mark.parametrize("how", [("--mode", "overwrite"), ("--full-refresh",)])
def test_undoing_an_overwrite_or_a_full_refresh_brings_back_rows_and_tombstones(lake, mode, how):
    how = ("--full-refresh",) if mode == "history" else how
    feed_ops(lake, "I,1,3,a D,2,5, T,,2,", *MODES[mode])
    feed_ops(lake, "I,9,4,x", *how, "--load-id", "bad")
    feed_ops(lake, "I,2,4,late I,3,1,late I,4,6,b")
    replay(lake, "bad", skip=["bad"])
    feed_ops(lake, "I,2,3,late I,5,1,late")
    assert live(lake) == [(1, "a"), (4, "b")]


def test_an_overwrite_that_stays_still_forgets_the_tombstones_before_it(lake):
    feed_ops(lake, "I,1,1,a D,2,5,", "--deletes", "hard")
    feed_ops(lake, "D,3,5,", "--load-id", "n2")
    feed_ops(lake, "I,9,1,x D,4,5,", "--mode", "overwrite")
    feed_ops(lake, "D,9,5,", "--load-id", "bad")
    replay(lake, "n2", skip=["bad"])
    feed_ops(lake, "I,2,1,b I,3,1,b I,4,1,late")
    assert live(lake) == [(2, "b"), (3, "b"), (9, "x")]


def test_a_truncation_that_a_left_out_one_had_hidden_takes_effect(lake):
    feed_ops(lake, "I,1,1,a I,2,4,a")
    feed_ops(lake, "T,,9,", "--load-id", "bad")
    feed_ops(lake, "T,,3,")
    replay(lake, "bad", skip=["bad"])
    assert live(lake) == [(2, "a")]


def test_the_tombstones_of_the_only_load_with_deletes_stay_void_after_plain_loads(lake):
    feed(lake, "n1", "1,1,a", *KEY, "--order-by", "seq", header="id,seq,v")
    feed_ops(lake, "D,2,9,", "--deletes", "hard", "--load-id", "bad")
    replay(lake, "bad", skip=["bad"])
    feed(lake, "n3", "3,1,a", header="id,seq,v")
    feed_ops(lake, "I,2,1,b", "--deletes", "hard")
    assert live(lake, "id") == [(1,), (2,), (3,)]


def test_rows_get_their_flag_when_the_first_load_of_deletes_is_left_out(lake):
    feed(lake, "n1", "1,1,a 2,1,a", *KEY, "--order-by", "seq", header="id,seq,v")
    feed_ops(lake, "D,1,2,", "--load-id", "bad")
    feed_ops(lake, "D,2,2,")
    replay(lake, "bad", skip=["bad"])
    assert lake.rows("t", "id", "_is_deleted") == [(1, False), (2, True)]


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("traffic", TRAFFIC)
def test_replays_match_a_table_that_never_had_the_left_out_loads(lake, tmp_path, mode, traffic):
    chance = random.Random(f"replay {mode} {traffic}")
    loads = random_loads(chance, TRAFFIC[traffic], keys=30, loads=8)
    flags = (
        *MODES[mode],
        "--types",
        "name=string,note=string",
        *["--unchanged-marker", MARKER] * TRAFFIC[traffic].markers,
    )
    left_out = set()
    for number, changes in enumerate(loads):
        feed_changes(lake, changes, *flags, "--load-id", f"n{number}")
        if number in (3, 5):
            start = chance.randint(0, number)
            skipped = chance.randint(start, number)
            replay(lake, f"n{start}", skip=[f"n{skipped}"])
            left_out.add(skipped)
        if number in (2, 6):
            maintain(lake)
    fresh = Lake(tmp_path / "fresh")
    for number, changes in enumerate(loads):
        if number not in left_out:
            feed_changes(fresh, changes, *flags)
    # Without an order, times are those at which the rows were read.
    untimed = () if TRAFFIC[traffic].ordered else ("_valid_from", "_valid_to", "_deleted_at")

    def content(dest):
        return Counter(
            repr({name: row[name] for name in sorted(row) if name not in untimed}) for row in dest.records("t")
        )

    assert content(lake) == content(fresh)


@pytest.mark.parametrize("flags", [(), KEY], ids=["append", "upsert"])
def test_replays_and_replacements_keep_what_each_other_did(lake, flags):
    for number in (1, 2, 3, 4):
        feed(lake, f"n{number}", f"{number},a", *flags)
    feed(lake, "n3", "30,a", "--replace-load")
    replay(lake, "n2", skip=["n2"])
    assert lake.rows("t", "id") == [(1,), (4,), (30,)]
    feed(lake, "n1", "10,a", "--replace-load")
    feed(lake, "n4", "40,a", "--replace-load")
    assert lake.rows("t", "id") == [(10,), (30,), (40,)]
    replay(lake, "n3", skip=["n3"])
    assert lake.rows("t", "id") == [(10,), (40,)]
    feed(lake, "n2", "20,a", "--replace-load")
    replay(lake, "n1")
    assert lake.rows("t", "id") == [(10,), (20,), (40,)]


def test_a_left_out_load_that_is_replaced_takes_its_old_place(lake):
    three_loads(lake, *KEY)
    replay(lake, "n2", skip=["n2"])
    assert feed(lake, "n2", "2,x 3,x").table["status"] == "skipped"
    feed(lake, "n2", "2,x 3,x", "--replace-load")
    assert lake.rows("t") == [(1, "a"), (2, "x"), (3, "c"), (4, "c")]


@pytest.mark.parametrize(
    "flags",
    [(), KEY, ("--load-id", "bad"), ("--mode", "overwrite"), ("--full-refresh",), (*KEY, "--capture", "diff")],
    ids=" ".join,
)
def test_a_left_out_file_stays_out_until_it_is_corrected(lake, write, flags):
    feed(lake, "n1", "1,a", *flags[:2] * ("--key" in flags))
    path = write("t.csv", "id,v\n2,bad\n")
    bad = lake.load(path, *flags).loads[0]["load_id"]
    replay(lake, bad, skip=[bad])
    for number in range(8):
        feed(lake, f"later{number}", "")
    rerun = lake.load(path, *flags)
    assert (rerun.table["status"], live(lake)) == ("skipped", [(1, "a")])
    assert f"unchanged since a replay left load {bad} out" in rerun.stderr
    lake.load(write("t.csv", "id,v\n2,good\n"), *flags)
    assert (2, "good") in live(lake)


def test_a_left_out_file_is_known_under_another_path_and_force_loads_it(lake, write):
    bad = lake.load(write("t.csv", "id\n1\n")).loads[0]["load_id"]
    replay(lake, bad, skip=[bad])
    assert lake.load(write("copy/t.csv", "id\n1\n")).table["status"] == "skipped"
    lake.load(write("t.csv", "id\n1\n"), "--force")
    assert lake.load(write("t.csv", "id\n1\n")).table["note"].startswith("already loaded")
    assert lake.rows("t") == [(1,)]


def test_an_append_still_knows_the_load_of_a_path_before_the_left_out_one(lake, write):
    lake.load(write("t.csv", "id\n1\n"))
    bad = lake.load(write("t.csv", "id\n1\n2\n"), "--force").loads[0]["load_id"]
    replay(lake, bad, skip=[bad])
    assert "could double rows" in lake.load(write("t.csv", "id\n1\n3\n"), code=1).stderr


def test_the_checkpoint_is_kept(lake):
    for number in (1, 2):
        lake.load("-", "--load-id", f"n{number}", stdin=KEYED + rows("a", number) + state({"at": number}))
    before = lake.run("state", "show", "t", "--json").stdout
    replay(lake, "n2", skip=["n2"])
    assert (lake.run("state", "show", "t", "--json").stdout, lake.rows("t", "id")) == (before, [(1,)])


@pytest.mark.parametrize(
    ("capture", "after"),
    [(("--capture", "diff"), [(1, "b")]), (("--cursor", "n", "--overlap", "10"), [(1, "b"), (2, "a")])],
)
def test_a_capture_finds_again_what_was_undone(lake, tmp_path, capture, after):
    def change(script):
        with closing(sqlite3.connect(tmp_path / "shop.db")) as connection:
            connection.executescript(script)
        return lake.load(f"sqlite://{tmp_path}/shop.db", "--source-table", "t", *capture).loads[0]["load_id"]

    change("CREATE TABLE t (id INTEGER PRIMARY KEY, v TEXT, n INTEGER); INSERT INTO t VALUES (1, 'a', 1), (2, 'a', 1)")
    bad = change("UPDATE t SET v = 'b', n = 2 WHERE id = 1; DELETE FROM t WHERE id = 2")
    replay(lake, bad, skip=[bad])
    assert live(lake) == [(1, "a"), (2, "a")]
    change("")
    assert live(lake) == after


def test_a_replay_from_a_capture_that_made_no_version_keeps_the_load_before_it(lake, write):
    diff = ("--capture", "diff", "--table", "t", *KEY)
    lake.load(write("monday.csv", "id,v\n1,a\n"), *diff)
    idle = lake.load(write("tuesday.csv", "v,id\na,1\n"), *diff).loads[0]["load_id"]
    assert lake.version("t") == 1
    replay(lake, idle)
    assert live(lake) == [(1, "a")]


def test_another_writers_rows_refuse_it_but_those_from_before_stay(lake):
    write_deltalake(lake.path("t"), pa.table({"id": [7], "v": ["theirs"]}))
    feed(lake, "n1", "1,a", "--mode", "append")
    feed(lake, "n2", "2,a")
    lake.delta("t").optimize.compact()
    replay(lake, "n1", skip=["n1"])
    assert lake.rows("t", "id") == [(2,), (7,)]
    lake.delta("t").delete("id = 7")
    assert "another writer has changed rows since, in version 5" in refusal(lake, "n2", skip=["n2"])


@pytest.mark.parametrize(("flags", "days"), [((), 7), (("--retain-changes", "40d"), 40)])
@pytest.mark.parametrize("mode", ["append", "hard", "history"])
def test_it_works_for_as_long_as_changes_are_kept_and_is_refused_after(lake, mode, flags, days):
    def load(load_id, key):
        if mode == "append":
            return feed(lake, load_id, f"{key},a")
        return feed_ops(lake, f"I,{key},1,a I,1,{key},a D,9{key},1,", *MODES[mode], "--load-id", load_id)

    load("n1", 1)
    let_days_pass(lake.path("t"), 90)
    for key in (2, 3, 4):
        load(f"n{key}", key)
    maintain(lake, *flags)
    let_days_pass(lake.path("t"), days - 1)
    maintain(lake, *flags)
    replay(lake, "n2", skip=["n3"])
    assert live(lake, "id") == [(1,), (2,), (4,)]
    maintain(lake, *NO_PAST)
    reason = "log no longer reaches back" if days > 30 else "has been vacuumed"
    assert reason in refusal(lake, "n2", skip=["n4"])


def test_a_tombstone_that_has_expired_since_still_stops_the_change_that_it_stopped(lake):
    feed_ops(lake, "I,1,1,a D,2,5,", "--deletes", "hard", "--tombstone-lifetime", "1d")
    feed_ops(lake, "I,2,1,late", "--load-id", "n2")
    let_days_pass(lake.path("t"), 3)
    feed_ops(lake, "D,1,2, D,3,2,", "--load-id", "bad")
    maintain(lake)
    replay(lake, "n2", skip=["bad"])
    assert live(lake) == [(1, "a")]


def test_tombstones_come_back_with_the_lifetime_that_a_load_had_cut_short(lake):
    feed_ops(lake, "I,1,1,a D,2,5,", "--deletes", "hard")
    time.sleep(1.1)
    feed_ops(lake, "I,3,1,a", "--tombstone-lifetime", "1s", "--load-id", "bad")
    replay(lake, "bad", skip=["bad"])
    feed_ops(lake, "I,2,1,late")
    assert live(lake) == [(1, "a")]


def test_the_change_feed_shows_just_what_was_undone(lake):
    table = pa.table({"id": [1], "v": ["a"]})
    write_deltalake(lake.path("t"), table, configuration={"delta.enableChangeDataFeed": "true"})
    feed(lake, "bad", "1,x 2,x", *KEY)
    feed(lake, "n2", "3,a")
    version = replay(lake, "bad", skip=["bad"]).table["version"]
    changes = pa.table(lake.delta("t").load_cdf(starting_version=version).read_all()).to_pylist()
    found = sorted((row["_change_type"], row["id"], row["v"]) for row in changes)
    assert found == [("delete", 2, "x"), ("update_postimage", 1, "a"), ("update_preimage", 1, "x")]


def test_the_unchanged_file_of_a_diff_brings_back_what_only_the_left_out_load_had(lake, write):
    diff = "--key", "id", "--capture", "diff"
    for load_id, lines in (("d1", "1,1\n2,2"), ("d2", "1,5\n2,999"), ("d3", "1,5\n2,2")):
        path = write("t.csv", f"id,v\n{lines}\n")
        lake.load(path, *diff, "--load-id", load_id)
    assert "may lag its source" in lake.run("replay", "t", "--from", "d2", "--skip", "d2").stderr
    lake.load(path, *diff)
    assert lake.rows("t", "id", "v") == [(1, 5), (2, 2)]
