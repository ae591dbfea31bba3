"""A load of changes writes in two places. It is interrupted or overtaken at every step, and still lands as one."""

import pytest

from harness.change_model import MODES, feed_ops, live
from harness.program import KILLED
from harness.steps import copy_of, each_step, paused_load

# The steps that decide something. The others only fill a file that nothing names yet.
DECISIVE = "^(close|claim|delete) |^put .*/index$"
LATE = "U,1,2,between U,2,2,late I,4,2,late I,5,0,truncated"


@pytest.fixture(params=["soft", "hard", "history"])
def load(request, lake, write):
    """The arguments of a load with a change that alters no value, two deletes and a truncation."""
    feed_ops(lake, "I,1,1,a I,2,1,b I,6,0,c", *MODES[request.param])
    return write("t.csv", "op,id,seq,v\nU,1,3,a\nD,2,3,\nI,3,3,new\nD,4,3,\nT,,1,\n"), "--load-id", "n2"


def rows(lake):
    return lake.rows("t", *(column for column in lake.columns("t") if column != "_deleted_at"))


def rows_after_late_changes(lake):
    """These show what is kept beside the table."""
    feed_ops(lake, LATE)
    return rows(lake)


def outcomes(lake, load):
    """The rows after a clean run, and after the late changes that follow it."""
    clean = copy_of(lake)
    clean.load(*load)
    after, after_late = rows(clean), rows_after_late_changes(clean)
    assert live(clean) == [(1, "a"), (3, "new")]
    return after, after_late


@pytest.mark.parametrize(("action", "code"), [("kill_after", KILLED), ("fail_before", 1)], ids=["killed", "disk full"])
def test_stopped_at_any_write_and_run_again_the_load_lands_with_its_hidden_changes(lake, load, action, code):
    before = rows(lake)
    after, after_late = outcomes(lake, load)
    for trial, at in each_step(lake, DECISIVE, *load):
        trial.load(*load, fault=f"{action}:{at}", code=code)
        assert rows(trial) in (before, after)
        trial.load(*load)
        assert rows(trial) == after
        assert rows_after_late_changes(trial) == after_late


@pytest.mark.parametrize("action", ["lose_request", "lose_reply"])
def test_a_claim_of_unknown_outcome_is_read_back_and_the_counts_hold(lake, load, action):
    counts = copy_of(lake).load(*load).counts
    _, after_late = outcomes(lake, load)
    for trial, at in each_step(lake, "^claim ", *load):
        assert trial.load(*load, fault=f"{action}:{at}").counts == counts
        assert rows_after_late_changes(trial) == after_late


def test_a_load_that_is_abandoned_after_any_step_counts_wholly_or_not_at_all(lake, load):
    _, with_it = outcomes(lake, load)
    without_it = rows_after_late_changes(copy_of(lake))
    verdicts = []
    for trial, at in each_step(lake, "^claim ", *load):
        trial.load(*load, fault=f"kill_after:{at}", code=KILLED)
        verdicts.append("abandoned load n2" in trial.run("abandon", "t").stdout)
        assert rows_after_late_changes(trial) == (without_it if verdicts[-1] else with_it)
        trial.load(*load)
        assert live(trial) == [(1, "a"), (3, "new")]
    assert set(verdicts) == {True, False}


def test_a_slow_run_leaves_nothing_of_a_load_that_was_abandoned_meanwhile(lake, load):
    without_it = rows_after_late_changes(copy_of(lake))
    abandoned = 0
    for trial, at in each_step(lake, DECISIVE, *load):
        with paused_load(trial, at, *load) as resume:
            if "abandoned load n2" in trial.run("abandon", "t").stdout:
                abandoned += 1
                assert "load n2 was abandoned" in resume(code=1).table["error"]
                assert rows_after_late_changes(trial) == without_it
    assert abandoned


def test_late_changes_that_overtake_the_load_at_any_write_end_alike(lake, load):
    clean = copy_of(lake)
    clean.load(*load)
    after_late = rows_after_late_changes(clean)
    for trial, at in each_step(lake, DECISIVE, *load):
        with paused_load(trial, at, *load) as resume:
            feed_ops(trial, LATE)
            resume()
        assert set(feed_ops(trial, LATE).counts) == {"read", "skipped"}
        assert live(trial) == [(1, "a"), (3, "new")]
        # The values of a deleted row do depend on the order.
        assert "_is_deleted" in trial.columns("t") or rows(trial) == after_late


def test_two_runs_of_one_load_land_it_once(lake, load):
    _, after_late = outcomes(lake, load)
    for trial, at in each_step(lake, DECISIVE, *load):
        with paused_load(trial, at, *load) as resume:
            runs = [trial.load(*load), resume()]
        assert sorted(run.table["status"] for run in runs) == ["loaded", "skipped"]
        assert rows_after_late_changes(trial) == after_late


@pytest.mark.parametrize("mode", ["hard", "history"])
def test_a_first_load_that_is_killed_at_any_write_keeps_its_deletes_when_run_again(lake, write, mode):
    load = (write("t.csv", "op,id,seq,v\nI,1,1,a\nD,2,3,\n"), "--key", "id", "--op-column", "op", "--order-by", "seq")
    load += MODES[mode]
    for trial, at in each_step(lake, DECISIVE, *load):
        trial.load(*load, fault=f"kill_after:{at}", code=KILLED)
        trial.load(*load)
        feed_ops(trial, "I,2,2,late")
        assert live(trial) == [(1, "a")]


def test_a_table_that_gains_deletes_gets_false_in_its_rows_wherever_that_load_is_killed(lake, write):
    lake.load(write("first/t.csv", "id,v\n1,a\n2,b\n"), "--key", "id")
    load = (write("t.csv", "op,id,v\nD,1,\n"), "--op-column", "op")
    for trial, at in each_step(lake, DECISIVE, *load):
        trial.load(*load, fault=f"kill_after:{at}", code=KILLED)
        trial.load(*load)
        assert trial.rows("t", "id", "_is_deleted") == [(1, True), (2, False)]


def test_a_history_with_no_order_gets_no_second_version_from_a_rerun(lake, write):
    feed_ops(lake, "I,1,a", "--mode", "history", header="op,id,v")
    path = write("t.csv", "op,id,v\nU,1,b\nD,1,\nI,1,c\n")
    for trial, at in each_step(lake, DECISIVE, path):
        trial.load(path, fault=f"kill_after:{at}", code=KILLED)
        trial.load(path)
        assert trial.rows("t", "v", "_is_current") == [("a", False), ("b", False), ("c", True)]
