"""A load is interrupted at every step that writes, and run again: each row lands exactly once."""

import json
import random
import resource
from dataclasses import dataclass

import pytest

from harness import singer
from harness.feeding import feed_csv
from harness.program import KILLED
from harness.steps import COMMIT, LOAD_WRITES, WRITES, each_step
from harness.table_folder import contents


@dataclass
class Case:
    """A load, with each table's rows before and after it."""

    arguments: tuple
    before: dict
    after: dict
    stdin: str = ""
    state: dict | None = None

    def rows_in(self, lake):
        return {table: lake.rows(table) if table in lake.tables() else [] for table in self.after}

    def steps(self, lake, pattern=WRITES):
        return each_step(lake, pattern, *self.arguments, stdin=self.stdin)

    def interrupt(self, lake, fault, code):
        """No table may be left half loaded, and a state may be printed only once every row has landed."""
        run = lake.load(*self.arguments, stdin=self.stdin, fault=fault, code=code)
        rows = self.rows_in(lake)
        for table, found in rows.items():
            assert found in (self.before[table], self.after[table])
        if run.code == 0 or any(load["state"] for load in run.loads):
            assert rows == self.after
        return run

    def complete(self, lake, fault=None):
        run = lake.load(*self.arguments, stdin=self.stdin, fault=fault)
        assert self.rows_in(lake) == self.after
        assert run.loads[-1]["state"] == self.state
        for table in self.after:
            done = list(lake.path(table).glob("_lakeload/*/*.done.json"))
            assert len(done) == len(list(lake.path(table).glob("_lakeload/*/*[0-9].json"))) == lake.version(table)
        return run


def first_append(lake, write):
    return Case((write("t.csv", "id\n1\n1\n2\n"),), {"t": []}, {"t": [(1,), (1,), (2,)]})


def upsert(lake, write):
    feed_csv(lake, "id,v\n1,a\n2,b\n", "--key", "id")
    before, after = [(1, "a"), (2, "b")], [(1, "a"), (2, "x"), (3, "y")]
    return Case((write("t.csv", "id,v\n2,x\n3,y\n"),), {"t": before}, {"t": after})


def overwrite(lake, write):
    feed_csv(lake, "id\n1\n2\n")
    return Case((write("t.csv", "id\n3\n"), "--mode", "overwrite"), {"t": [(1,), (2,)]}, {"t": [(3,)]})


def singer_pipe(lake, write):
    stream = singer.schema("events", {"id": "integer"}) + singer.schema("users", {"id": "integer"}, key=["id"])
    for number in (1, 2):
        stream += singer.record("events", {"id": number}) + singer.record("users", {"id": number})
        stream += singer.state({"at": number})
    after = {"events": [(1,), (2,)], "users": [(1,), (2,)]}
    return Case(("-", "--load-id", "n1"), {"events": [], "users": []}, after, stream, {"at": 2})


@pytest.fixture(params=[first_append, upsert, overwrite, singer_pipe])
def case(request, lake, write):
    return request.param(lake, write)


@pytest.mark.parametrize("action", ["kill_before", "kill_after"])
def test_killed_at_any_write_and_run_again_every_row_lands_once(lake, case, action):
    for trial, at in case.steps(lake):
        case.interrupt(trial, f"{action}:{at}", KILLED)
        case.complete(trial)


@pytest.mark.parametrize("action", ["fail_before", "fail_after"])
def test_a_full_disk_at_any_write_is_reported_and_a_rerun_lands_every_row_once(lake, case, action):
    for trial, at in case.steps(lake, LOAD_WRITES):
        run = case.interrupt(trial, f"{action}:{at}", 1)
        assert "No space left on device" in run.loads[-1]["error"]
        case.complete(trial)


@pytest.mark.parametrize("action", ["lose_request", "lose_reply"])
def test_a_claim_of_unknown_outcome_is_read_back_and_the_load_goes_on(lake, case, action):
    for trial, at in case.steps(lake, "^claim "):
        run = case.complete(trial, f"{action}:{at}")
        assert [table["status"] for table in run.loads[0]["tables"]] == ["loaded"] * len(case.after)


def test_killed_again_at_any_write_of_the_recovery_every_row_still_lands_once(lake, write):
    case = upsert(lake, write)
    case.interrupt(lake, f"kill_before:1:{COMMIT}", KILLED)
    for trial, at in case.steps(lake):
        case.interrupt(trial, f"kill_after:{at}", KILLED)
        case.complete(trial)


def test_a_sealed_load_is_completed_by_another_load_though_its_input_is_gone(lake, write):
    feed_csv(lake, "id\n1\n")
    path = write("t.csv", "id\n2\n")
    lake.load(path, fault=f"kill_before:1:{COMMIT}", code=KILLED)
    path.unlink()
    assert feed_csv(lake, "id\n3\n").counts == {"read": 1, "inserted": 1}
    assert lake.rows("t") == [(1,), (2,), (3,)]


def test_when_a_rerun_sends_more_than_one_table_got_the_state_covers_only_what_all_have(lake, write):
    case = singer_pipe(lake, write)
    case.interrupt(lake, "kill_before:1:^claim default/users/", KILLED)
    more = singer.record("events", {"id": 3}) + singer.record("users", {"id": 3}) + singer.state({"at": 3})
    run = lake.run("load", *case.arguments, stdin=case.stdin + more)
    assert json.loads(run.stdout) == {"at": 2}
    assert case.rows_in(lake) == {"events": [(1,), (2,)], "users": [(1,), (2,), (3,)]}


@pytest.mark.parametrize(("loads_before", "extra"), [(7, "/index$"), (9, "checkpoint")], ids=["index", "checkpoint"])
def test_a_fault_around_a_checkpoint_or_the_ledgers_index_loses_nothing(lake, write, loads_before, extra):
    for number in range(loads_before):
        folder = write(f"t/load_id={number}/part.csv", f"id\n{number}\n").parents[1]
    lake.load(folder)
    before = [(number,) for number in range(loads_before)]
    case = Case((write("t.csv", "id\n99\n"),), {"t": before}, {"t": [*before, (99,)]})
    for action, code in (("kill_before", KILLED), ("kill_after", KILLED), ("fail_before", 0)):
        for trial, at in case.steps(lake, f"{WRITES}.*{extra}"):
            case.interrupt(trial, f"{action}:{at}", code)
            case.complete(trial)


@pytest.mark.parametrize("limit", [100, 50_000])
def test_when_files_really_cannot_grow_the_load_fails_cleanly_and_a_rerun_lands_it(lake, write, limit):
    feed_csv(lake, "id,v\n-1,a\n")
    files = sorted(contents(lake.folder))
    noise = random.Random(0)
    rows = [(number, "x" + noise.randbytes(32).hex()) for number in range(5000)]
    path = write("t.csv", "id,v\n" + "".join(f"{number},{text}\n" for number, text in rows))

    run = lake.load(path, code=1, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)))
    assert "File too large" in run.table["error"]
    assert sorted(contents(lake.folder)) == files
    lake.load(path)
    assert lake.rows("t") == [(-1, "a"), *rows]
