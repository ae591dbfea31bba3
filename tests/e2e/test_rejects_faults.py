"""A load with bad rows is interrupted at every step that writes: each is recorded exactly once."""

import pytest

from harness.program import KILLED
from harness.rejects import REJECT, places, rejects, waiting
from harness.steps import COMMIT, SEAL, WRITES, each_step, paused_load

ROWS = '{"n": 1}\n{"n": "a"}\n{"n": 3}\nb\n'
FLAGS = ("--table", "t", "--types", "n=int", *REJECT)


@pytest.mark.parametrize(("action", "code"), [("kill_before", KILLED), ("kill_after", KILLED), ("fail_after", None)])
def test_interrupted_at_any_write_and_run_again(lake, write, action, code):
    arguments = (write("a.jsonl", ROWS), *FLAGS)
    for trial, at in each_step(lake, WRITES, *arguments):
        trial.load(*arguments, fault=f"{action}:{at}", code=code)
        assert places(trial) == [] or trial.rows("t") == [(1,), (3,)]
        trial.load(*arguments)
        assert (trial.rows("t"), places(trial)) == ([(1,), (3,)], [2, 4])


def test_killed_at_any_write_another_load_records_the_rejects_of_whatever_landed(lake, write):
    lake.load(write("first.jsonl", '{"n": 0}\n'), *FLAGS)
    arguments = (write("a.jsonl", ROWS), *FLAGS)
    for trial, at in each_step(lake, WRITES, *arguments):
        trial.load(*arguments, fault=f"kill_after:{at}", code=KILLED)
        trial.load(write("b.jsonl", 'c\n{"n": 5}\n'), *FLAGS)
        assert (trial.rows("t"), places(trial)) in [([(0,), (5,)], [1]), ([(0,), (1,), (3,), (5,)], [1, 2, 4])]
        assert waiting(trial) == []


def test_the_rejects_of_an_abandoned_load_are_not_recorded(lake, write):
    lake.load(write("first.jsonl", '{"n": 0}\n'), *FLAGS)
    arguments = (write("a.jsonl", ROWS), *FLAGS)
    lake.load(*arguments, fault=f"kill_before:1:{COMMIT}", code=KILLED)
    lake.run("abandon", "t")
    lake.load(*arguments)
    assert (lake.rows("t"), places(lake), waiting(lake)) == ([(0,), (1,), (3,)], [2, 4], [])


@pytest.mark.parametrize("step", [SEAL, r"^claim .*/t_rejects/_delta_log/", r"^delete .*/rejected/"])
@pytest.mark.parametrize(("rival", "expected"), [("a", [2, 4]), ("b", [1, 2, 4])], ids=["same", "other"])
def test_a_run_that_another_overtakes_records_nothing_twice(lake, write, step, rival, expected):
    lake.load(write("first.jsonl", '{"n": 0}\n'), *FLAGS)
    files = {"a": write("a.jsonl", ROWS), "b": write("b.jsonl", 'c\n{"n": 5}\n')}
    with paused_load(lake, f"1:{step}", files["a"], *FLAGS) as resume:
        lake.load(files[rival], *FLAGS)
        resume()
    assert places(lake) == expected


def test_a_table_that_is_made_anew_adds_to_the_same_rejects(lake, write):
    for _ in range(2):
        lake.load(write("a.jsonl", ROWS), *FLAGS)
        lake.drop("t")
    assert places(lake) == [2, 2, 4, 4]


def test_rejects_wait_while_another_table_has_their_name(lake, write):
    lake.load(write("t_rejects.csv", "id\n1\n"))
    arguments = (write("a.jsonl", ROWS), *FLAGS)
    assert "t_rejects is not as lakeload makes it" in lake.load(*arguments, code=None).stderr
    assert (lake.rows("t_rejects"), len(waiting(lake))) == ([(1,)], 1)
    lake.drop("t_rejects")
    lake.load(*arguments)
    assert (lake.rows("t"), places(lake), waiting(lake)) == ([(1,), (3,)], [2, 4], [])


def test_more_rejects_than_are_recorded_at_once_survive_a_kill_between_two_parts(lake, write):
    bad = [f"{number:02}" + "x" * 900_000 for number in range(24)]
    arguments = (write("a.jsonl", '{"n": 1}\n' + "\n".join(bad) + "\n"), *FLAGS)
    lake.load(*arguments, fault=r"kill_after:1:^claim .*/t_rejects/_delta_log/0+1\.json", code=KILLED)
    assert 0 < len(places(lake)) < len(bad)
    lake.load(*arguments)
    assert rejects(lake, "raw") == bad
