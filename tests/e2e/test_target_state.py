"""When the Singer target commits and prints its state, and what a signal does."""

import signal

import pytest

from harness import program
from harness.singer import schema, state
from harness.steps import COMMIT, FINISH, SEAL, wait_until_paused
from harness.target import COLUMNS, KEYED, KEYLESS, Pipe, activate, full_sync, record, rows, states
from warehouse.client import wait_until

A_WHILE = 0.7


def ids(lake, table="t"):
    return [key for (key,) in lake.rows(table, "id")] if table in lake.tables() else []


def test_rows_of_all_streams_count_towards_a_commit_at_the_next_state(lake, target):
    with target.pipe(batch_size_rows=4) as pipe:
        pipe.send(KEYED + schema("u", COLUMNS) + rows("a", 1, 2) + rows("a", 1, stream="u") + state({"at": 1}))
        assert (pipe.next_state(A_WHILE), ids(lake)) == (None, [])
        pipe.send(rows("a", 2, stream="u") + state({"at": 2}) + rows("a", 3))
        assert (pipe.next_state(), ids(lake), ids(lake, "u")) == ({"at": 2}, [1, 2], [1, 2])
        assert (states(pipe.close(state({"at": 3}))), ids(lake)) == ([{"at": 3}], [1, 2, 3])


def test_whenever_a_state_is_printed_every_row_before_it_can_be_read(lake, target):
    with target.pipe(batch_size_rows=300) as pipe:
        pipe.send(KEYLESS + schema("u", COLUMNS, ["id"]))
        for end in range(200, 1400, 200):
            keys = range(end - 200, end)
            pipe.send(rows("a", *keys) + rows("a", *keys, stream="u") + state({"rows": end}))
            assert (pipe.next_state(), ids(lake), ids(lake, "u")) == ({"rows": end}, [*range(end)], [*range(end)])
        assert pipe.close().stdout == ""


@pytest.mark.parametrize("step", [f"2:{SEAL}", f"4:{COMMIT}", f"2:{FINISH}"])
def test_no_state_is_printed_until_the_last_table_is_done(target, step):
    with target.pipe(batch_size_rows=2, fault=f"stop_before:{step}") as pipe:
        pipe.send(KEYED + schema("u", COLUMNS) + rows("a", 1) + rows("a", 1, stream="u") + state({"at": 1}))
        wait_until_paused(pipe.process)
        assert pipe.next_state(0) is None
        pipe.process.send_signal(signal.SIGCONT)
        assert pipe.next_state() == {"at": 1}


def test_an_idle_tap_gets_its_rows_committed_and_its_newest_state_printed(lake, target):
    with target.pipe(commit_seconds=1) as pipe:
        pipe.send(KEYED + rows("a", 1) + state({"at": 1}) + rows("a", 2) + state({"at": 2}) + rows("a", 3))
        assert (pipe.next_state(), ids(lake)) == ({"at": 2}, [1, 2, 3])


def test_a_state_that_follows_committed_rows_is_printed_while_the_tap_is_idle(lake, target):
    with target.pipe(commit_seconds=1) as pipe:
        pipe.send(KEYED + rows("a", 1))
        wait_until(lambda: ids(lake) == [1], "the row")
        pipe.send(state({"at": 1}))
        assert (pipe.next_state(), lake.version("t")) == ({"at": 1}, 1)


@pytest.mark.parametrize("count", [3, 6], ids=["at the limit and silent", "at twice the limit"])
def test_a_tap_that_sends_no_state_gets_its_rows_committed(lake, target, count):
    with target.pipe(batch_size_rows=3, commit_seconds=3600) as pipe:
        pipe.send(KEYED + rows("a", *range(count)))
        wait_until(lambda: ids(lake), "a commit")
        assert (ids(lake), pipe.close().stdout) == ([*range(count)], "")


def test_a_slow_tap_that_never_falls_silent_gets_its_rows_committed(lake, target):
    with target.pipe(commit_seconds=1) as pipe:
        pipe.send(KEYED)
        wait_until(lambda: pipe.send(rows("a", 1)) or ids(lake), "a commit")
        assert ids(lake) == [1]


def test_after_a_bad_record_only_the_state_of_the_last_commit_has_been_printed(lake, target):
    messages = KEYED + rows("a", 1, 2) + state({"at": 2}) + rows("a", 3) + state({"at": 3}) + record({"id": "four"})
    assert (states(target(messages, batch_size_rows=2, code=1)), ids(lake)) == ([{"at": 2}], [1, 2])


@pytest.mark.parametrize(
    ("settings", "start"),
    [({"load_method": "overwrite"}, ""), ({"load_id": "n1"}, ""), ({"add_record_metadata": True}, activate(2))],
    ids=["overwrite", "load id", "purge"],
)
def test_the_state_waits_for_the_end_of_input_when_a_step_does(lake, target, settings, start):
    target(full_sync(1, "old", 9), add_record_metadata=True)
    with target.pipe(batch_size_rows=1, commit_seconds=1, **settings) as pipe:
        pipe.send(KEYED + start + rows("a", 1, 2, version=2) + state({"at": 2}))
        assert (pipe.next_state(1.5), (9, None) in lake.rows("t", "id", "_sdc_deleted_at")) == (None, True)
        assert states(pipe.close()) == [{"at": 2}]


def test_one_overwritten_stream_withholds_the_state_of_all(lake, target):
    with target.pipe(batch_size_rows=1, streams={"t": {"mode": "overwrite"}}) as pipe:
        pipe.send(KEYED + rows("a", 1) + schema("u", COLUMNS) + rows("a", 1, stream="u") + state({"at": 1}))
        assert (pipe.next_state(A_WHILE), ids(lake)) == (None, [])
        assert (states(pipe.close()), ids(lake), ids(lake, "u")) == ([{"at": 1}], [1], [1])


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
@pytest.mark.parametrize("tail", ["", rows("a", 3)[:30]], ids=["between lines", "in a line"])
def test_a_signal_commits_the_whole_lines_and_prints_their_state(lake, target, number, tail):
    with target.pipe() as pipe:
        pipe.send(KEYLESS + rows("a", 1) + state({"at": 1}) + rows("a", 2) + tail)
        assert (states(pipe.stop(number, code=0)), ids(lake)) == ([{"at": 1}], [1, 2])


@pytest.mark.parametrize(
    ("settings", "start"),
    [({"load_method": "overwrite"}, ""), ({"load_id": "n1"}, ""), ({"hard_delete": True}, activate(2))],
    ids=["overwrite", "load id", "purge"],
)
def test_a_signal_commits_nothing_of_a_load_that_needs_the_whole_input(lake, target, settings, start):
    target(full_sync(1, "old", 1, 2), add_record_metadata=True)
    messages = KEYED + start + rows("new", 2, version=2) + state({"at": 1})
    with target.pipe(add_record_metadata=True, trust_end_of_input=True, **settings) as pipe:
        pipe.send(messages)
        assert (pipe.stop(signal.SIGTERM, code=75).stdout, lake.rows("t", "v")) == ("", [("old",), ("old",)])
    assert states(target(messages, add_record_metadata=True, **settings)) == [{"at": 1}]
    assert lake.rows("t", "id", "v")[-1] == (2, "new")


def test_a_signal_during_a_commit_lets_it_finish(lake, target):
    with target.pipe(batch_size_rows=1, fault=f"stop_before:1:{SEAL}") as pipe:
        pipe.send(KEYLESS + rows("a", 1) + state({"at": 1}))
        wait_until_paused(pipe.process)
        pipe.process.send_signal(signal.SIGTERM)
        assert (states(pipe.stop(signal.SIGCONT, code=0)), ids(lake)) == ([{"at": 1}], [1])


def test_a_second_signal_stops_the_run_at_once(lake, target):
    with target.pipe(fault=f"stop_before:1:{SEAL}") as pipe:
        pipe.send(KEYED + rows("a", 1) + state({"at": 1}))
        pipe.process.send_signal(signal.SIGTERM)
        wait_until_paused(pipe.process)
        pipe.process.send_signal(signal.SIGTERM)
        run = pipe.stop(signal.SIGCONT, code=None)
    assert (run.code in (75, -signal.SIGTERM), run.stdout) == (True, "")


def test_the_load_command_dies_at_once_on_a_signal(lake):
    with lake.start("load", "-", bufsize=0) as process:
        pipe = Pipe(process)
        pipe.send(KEYED + rows("a", 1) + state({"at": 1}))
        run = pipe.stop(signal.SIGTERM, code=None)
    assert (run.code in (75, -signal.SIGTERM), run.stdout, ids(lake)) == (True, "", [])


def test_a_state_that_nobody_reads_fails_the_run_and_keeps_the_rows(lake, target):
    with target.pipe() as pipe:
        pipe.process.stdout.close()
        pipe.process.stdout = None
        assert program.finish(pipe.process, KEYED + rows("a", 1) + state({"at": 1}), code=None).code != 0
    assert ids(lake) == [1]
