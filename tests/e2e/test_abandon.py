"""`lakeload abandon` ends a sealed load for good, one way or the other."""

import pytest

from harness import program
from harness.feeding import feed_csv
from harness.program import KILLED
from harness.steps import COMMIT, FINISH, paused_load
from harness.table_folder import contents


@pytest.fixture
def load(lake, write):
    """The arguments of a load that adds 2 to a table that holds 1."""
    feed_csv(lake, "id\n1\n")
    return write("t.csv", "id\n2\n"), "--load-id", "n2"


def test_a_load_that_has_not_landed_is_given_up_and_can_be_loaded_again(lake, load):
    lake.load(*load, fault=f"kill_before:1:{COMMIT}", code=KILLED)
    assert "abandoned load n2" in lake.run("abandon", "t").stdout
    feed_csv(lake, "id\n3\n")
    assert lake.rows("t") == [(1,), (3,)]
    assert lake.load(*load).counts == {"read": 1, "inserted": 1}
    assert lake.rows("t") == [(1,), (2,), (3,)]


def test_a_load_that_has_landed_is_finished_instead(lake, load):
    lake.load(*load, fault=f"kill_after:1:{COMMIT}", code=KILLED)
    assert "load n2 had landed already" in lake.run("abandon", "t").stdout
    assert lake.load(*load).table["status"] == "skipped"
    assert lake.rows("t") == [(1,), (2,)]


def test_a_run_that_was_only_slow_cannot_land_its_abandoned_load(lake, load):
    with paused_load(lake, f"1:{COMMIT}", *load) as resume:
        lake.run("abandon", "t")
        assert "load n2 was abandoned" in resume(code=1).table["error"]
    assert lake.rows("t") == [(1,)]


def test_a_slow_run_learns_of_its_abandonment_even_after_a_later_load_was_abandoned_too(lake, load):
    with paused_load(lake, f"1:{COMMIT}", *load) as resume:
        lake.run("abandon", "t")
        feed_csv(lake, "id\n3\n", fault=f"kill_before:1:{COMMIT}", code=KILLED)
        lake.run("abandon", "t")
        assert "load n2 was abandoned" in resume(code=1).table["error"]
    assert lake.rows("t") == [(1,)]


@pytest.mark.parametrize(
    ("fault", "rows"),
    [
        (f"kill_before:1:{COMMIT}", [(1,), (2,), (3,)]),
        (f"kill_after:1:{COMMIT}", [(1,), (3,)]),
        (f"kill_after:1:{FINISH}", [(1,), (3,)]),
    ],
    ids=["before its commit", "after its commit", "at its end"],
)
def test_a_killed_abandon_counts_from_its_commit_on(lake, load, fault, rows):
    lake.load(*load, fault=f"kill_before:1:{COMMIT}", code=KILLED)
    program.finish(lake.start("abandon", "t", fault=fault), code=KILLED)
    feed_csv(lake, "id\n3\n")
    assert lake.rows("t") == rows
    lake.load(*load)
    assert lake.rows("t") == [(1,), (2,), (3,)]


def test_a_load_whose_staged_file_is_gone_blocks_the_table_until_it_is_abandoned(lake, load):
    landed = set(lake.path("t").glob("*.parquet"))
    lake.load(*load, fault=f"kill_before:1:{COMMIT}", code=KILLED)
    (staged,) = set(lake.path("t").glob("*.parquet")) - landed
    staged.unlink()
    assert "lakeload abandon default.t" in lake.load(*load, code=1).stderr
    lake.run("abandon", "default.t")
    lake.load(*load)
    assert lake.rows("t") == [(1,), (2,)]


def test_the_key_of_an_abandoned_load_is_not_remembered(lake, load):
    lake.load(*load, "--key", "id", fault=f"kill_before:1:{COMMIT}", code=KILLED)
    lake.run("abandon", "t")
    feed_csv(lake, "id\n1\n")
    assert lake.rows("t") == [(1,), (1,)]


def test_with_nothing_pending_nothing_is_written(lake, load):
    before = contents(lake.folder)
    assert lake.run("abandon", "t").stdout == "default.t: no load is pending\n"
    assert "default.other" in lake.run("abandon", "other", code=2).stderr
    assert contents(lake.folder) == before


def test_a_column_of_an_abandoned_load_can_come_to_a_history_in_another_type(lake):
    evolve = ("--schema-policy", "evolve")
    feed_csv(lake, "id,ts,v\n1,1,a\n1,2,a\n", "--key", "id", "--order-by", "ts", "--mode", "history")
    after_hidden_changes = r"kill_before:1:^claim .*/t/_delta_log/\d+\.json$"
    feed_csv(lake, "id,ts,v,x\n1,3,b,q\n1,4,b,q\n", *evolve, fault=after_hidden_changes, code=KILLED)
    lake.run("abandon", "t")
    feed_csv(lake, "id,ts,v,x\n1,5,c,7\n", *evolve)
    feed_csv(lake, "id,ts,v,x\n1,6,d,8\n")
    assert lake.rows("t", "_valid_from", "v", "x") == [(1, "a", None), (5, "c", 7), (6, "d", 8)]
