"""A ledger that cannot be trusted stops the load, and a long one costs no more than a short one."""

import json
import shutil

import pytest

from harness.feeding import feed_csv
from harness.program import KILLED
from harness.steps import COMMIT, matching, traced_load
from harness.table_folder import commit_path, contents


def ledger_of(lake):
    return lake.path("t") / "_lakeload" / lake.delta("t").metadata().id


def record(lake, number, suffix=".json"):
    return ledger_of(lake) / f"{number:020}{suffix}"


def series(write, length):
    """A folder of that many loads of one row each."""
    paths = [write(f"t/load_id={number:03}/part.csv", f"id\n{number}\n") for number in range(length)]
    return paths[0].parents[1]


def refusal(lake, *arguments):
    before = contents(lake.folder)
    error = lake.load(*arguments, code=1).loads[-1]["error"]
    assert contents(lake.folder) == before
    return error


@pytest.mark.parametrize("suffix", [".json", ".done.json"])
@pytest.mark.parametrize("text", ["", '{"format":1,"num', '{"format":1}'], ids=["empty", "cut off", "no fields"])
def test_a_damaged_record_is_an_error_that_names_it_even_when_forced(lake, write, suffix, text):
    folder = series(write, 2)
    lake.load(folder)
    record(lake, 2, suffix).write_text(text)
    assert f"{record(lake, 2, suffix)} cannot be read" in refusal(lake, folder, "--force")


@pytest.mark.parametrize(("suffix", "newer"), [(".json", 5), (".done.json", 2)])
def test_a_record_in_a_newer_format_asks_for_a_newer_program(lake, write, suffix, newer):
    folder = series(write, 1)
    lake.load(folder)
    path = record(lake, 1, suffix)
    path.write_text(json.dumps(json.loads(path.read_text()) | {"format": newer}))
    assert "Upgrade lakeload" in refusal(lake, folder)


@pytest.mark.parametrize(("length", "lost"), [(3, 1), (3, 2), (3, 3), (9, 1)])
def test_a_missing_manifest_is_an_error(lake, write, length, lost):
    folder = series(write, length)
    lake.load(folder)
    record(lake, lost).unlink()
    assert str(ledger_of(lake)) in refusal(lake, folder)


def test_a_missing_ledger_is_an_error_and_not_a_fresh_start(lake, write):
    folder = series(write, 2)
    lake.load(folder)
    shutil.rmtree(lake.path("t") / "_lakeload")
    assert "has had 2 loads" in refusal(lake, folder)


def test_a_log_that_lost_its_last_commit_is_an_error(lake, write):
    folder = series(write, 2)
    lake.load(folder)
    commit_path(lake.path("t"), 2).unlink()
    assert "is at version 1" in refusal(lake, folder)


def test_the_ledger_of_an_earlier_table_in_the_same_folder_is_void(lake, write):
    folder = series(write, 2)
    lake.load(folder)
    feed_csv(lake, "id\n9\n", fault=f"kill_before:1:{COMMIT}", code=KILLED)
    shutil.rmtree(lake.path("t") / "_delta_log")
    lake.load(folder)
    assert lake.rows("t") == [(0,), (1,)]


@pytest.mark.parametrize(
    "damage",
    [
        lambda path: path.unlink(),
        lambda path: path.write_text(""),
        lambda path: path.write_text(path.read_text()[:-46]),
    ],
    ids=["missing", "empty", "a line short"],
)
def test_a_lost_index_costs_no_memory_of_any_load(lake, write, damage):
    lake.load(series(write, 9))
    damage(ledger_of(lake) / "index")
    run = lake.load(series(write, 10))
    assert [load["tables"][0]["status"] for load in run.loads] == ["skipped"] * 9 + ["loaded"]
    assert lake.rows("t") == [(number,) for number in range(10)]


def test_a_rerun_takes_as_many_steps_after_90_loads_as_after_10(lake, write):
    # The lengths are equally far past a checkpoint, which comes every 10 loads, and an index, which comes every 8.
    first = write("t.csv", "id\n-1\n")
    lake.load(first)
    step_counts = []
    for length in (10, 90):
        lake.load(series(write, length))
        run, steps = traced_load(lake, first)
        assert run.table["status"] == "skipped"
        step_counts.append(len(steps))
    assert step_counts[0] == step_counts[1]


def test_a_dry_run_leaves_a_pending_load_pending_and_names_it(lake, write):
    feed_csv(lake, "id\n1\n", "--load-id", "n1", fault=f"kill_before:2:{COMMIT}", code=KILLED)
    run, steps = traced_load(lake, write("t.csv", "id\n2\n"), "--dry-run")
    assert "load n1 is sealed" in run.table["note"]
    assert matching(steps, "^(get|open) ") == steps
