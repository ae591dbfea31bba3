"""Statements that outlive their run, signals, rival runs and `lakeload abandon`."""

import signal

import pytest
from warehouse_loads import (
    POLL_PATH,
    WRITE_SQL,
    csv_load,
    running_load,
    staging_volume,
    wait_for_request,
    wait_for_writes,
    write_states,
)

from harness import program
from harness.program import KILLED
from warehouse.client import wait_until

ROWS = [(1, "a"), (2, "b")]
AFTER_SUBMISSION = r"kill_after:1:^put .*\.id$"


def kill_while_held(standin, unity, load, kind, **fields):
    """Kills a load whose write is held, and returns the hold."""
    hold = standin.inject(kind, sql=WRITE_SQL, **fields)
    with running_load(unity, *load):
        hold.wait_until_fired()
    return hold


def abandon(unity, **options):
    return unity.run("abandon", unity.name("t"), **options)


def test_a_rerun_cancels_the_statement_that_a_killed_run_left_and_sends_its_own(standin, unity, write):
    load = csv_load(write, "n1", "append", ROWS)
    hold = kill_while_held(standin, unity, load, "hold")
    assert unity.load(*load).table["status"] == "skipped"
    hold.release()
    assert write_states(standin) == ["CANCELED", "SUCCEEDED"]
    assert unity.rows("t") == ROWS


def test_a_rerun_waits_for_a_stray_statement_that_ignores_its_cancel(standin, unity, write):
    old, new = csv_load(write, "n1", "upsert", [(1, "old")]), csv_load(write, "n2", "upsert", [(1, "new")])
    hold = kill_while_held(standin, unity, old, "hold", ignore_cancel=True)
    with running_load(unity, *new) as process:
        wait_for_request(standin, "POST", "/cancel$")
        assert write_states(standin) == ["RUNNING"]
        hold.release()
        assert program.finish(process).counts == {"read": 1, "updated": 1}
    assert write_states(standin) == ["SUCCEEDED", "SUCCEEDED"]
    assert unity.rows("t") == [(1, "new")]


@pytest.mark.parametrize(
    ("mode", "late_state", "rows"),
    [
        ("append", "SUCCEEDED", [(1, "new"), (1, "old")]),
        ("upsert", "FAILED", [(1, "new")]),
        ("overwrite", "FAILED", [(1, "new")]),
    ],
)
def test_a_request_that_arrives_after_a_later_load_changes_nothing(standin, unity, write, mode, late_state, rows):
    hold = kill_while_held(standin, unity, csv_load(write, "n1", mode, [(1, "old")]), "hold_request")
    unity.load(*csv_load(write, "n2", mode, [(1, "new")]))
    hold.release()
    assert wait_for_writes(standin, 3) == ["SUCCEEDED", "SUCCEEDED", late_state]
    assert unity.rows("t") == rows


def test_sigterm_cancels_the_statement_and_exits_75_and_a_rerun_lands_the_load(standin, unity, write):
    load = csv_load(write, "n1", "append", ROWS)
    hold = standin.inject("hold", sql=WRITE_SQL)
    with running_load(unity, *load) as process:
        hold.wait_until_fired()
        process.send_signal(signal.SIGTERM)
        assert "stopped by a signal" in program.finish(process, code=75).table["error"]
    assert write_states(standin) == ["CANCELED"]
    unity.load(*load)
    assert unity.rows("t") == ROWS


def test_sigterm_cancels_the_statement_even_while_its_polls_are_throttled(standin, unity, write):
    standin.inject("hold", sql=WRITE_SQL)
    throttle = standin.inject("throttle", method="GET", path=POLL_PATH, sql=WRITE_SQL, times=1000)
    with running_load(unity, *csv_load(write, "n1", "append", ROWS)) as process:
        throttle.wait_until_fired()
        process.send_signal(signal.SIGTERM)
        program.finish(process, code=75)
    assert write_states(standin) == ["CANCELED"]


def test_sigterm_exits_75_while_it_is_unknown_whether_the_statement_arrived(standin, unity, write):
    standin.inject("lost_request", sql=WRITE_SQL, times=1000)
    search = standin.inject("hold_reply", path="/history/queries")
    with running_load(unity, *csv_load(write, "n1", "append", ROWS)) as process:
        search.wait_until_fired()
        process.send_signal(signal.SIGTERM)
        search.release()
        program.finish(process, code=75)


def test_two_runs_of_one_load_at_once_land_it_once(standin, unity, write):
    load = csv_load(write, "n1", "append", ROWS)
    with running_load(unity, *load) as first, running_load(unity, *load) as second:
        statuses = sorted(program.finish(process).table["status"] for process in (first, second))
    assert statuses == ["loaded", "skipped"]
    assert unity.rows("t") == ROWS


def test_two_loads_that_race_for_one_number_both_land(standin, unity, write):
    unity.load(*csv_load(write, "n0", "append", [(0, "first")]))
    seals = standin.inject("hold_request", method="PUT", path=r"/0+2\.json$", times=2)
    with (
        running_load(unity, *csv_load(write, "n1", "append", ROWS[:1])) as first,
        running_load(unity, *csv_load(write, "n2", "append", ROWS[1:])) as second,
    ):
        wait_until(lambda: seals.fired() == 2, "both seals")
        seals.release()
        assert [program.finish(process).counts for process in (first, second)] == [{"read": 1, "inserted": 1}] * 2
    assert unity.rows("t") == [(0, "first"), *ROWS]


def test_a_slow_run_whose_load_another_takes_over_still_reports_its_counts(standin, unity, write):
    hold = standin.inject("hold", sql=WRITE_SQL)
    with running_load(unity, *csv_load(write, "n1", "append", ROWS)) as slow:
        hold.wait_until_fired()
        assert unity.load(*csv_load(write, "n2", "append", [(3, "c")])).counts == {"read": 1, "inserted": 1}
        assert program.finish(slow).counts == {"read": 2, "inserted": 2}
    assert unity.rows("t") == [*ROWS, (3, "c")]


def test_abandon_cancels_a_live_statement_and_the_load_can_be_loaded_again(standin, unity, write):
    load = csv_load(write, "n1", "append", ROWS)
    hold = kill_while_held(standin, unity, load, "hold")
    assert "abandoned load n1" in abandon(unity).stdout
    hold.release()
    assert write_states(standin) == ["CANCELED"]
    assert unity.load(*load).counts == {"read": 2, "inserted": 2}
    assert unity.rows("t") == ROWS


@pytest.mark.parametrize("mode", ["append", "upsert"])
def test_abandon_finishes_a_load_whose_statement_has_landed(standin, unity, write, mode):
    load = csv_load(write, "n1", mode, ROWS)
    unity.load(*load, fault=AFTER_SUBMISSION, code=KILLED)
    assert wait_for_writes(standin, 1) == ["SUCCEEDED"]
    assert "load n1 had landed already" in abandon(unity).stdout
    assert unity.load(*load).table["status"] == "skipped"
    assert unity.rows("t") == ROWS


@pytest.mark.parametrize("mode", ["append", "upsert"])
def test_a_request_that_arrives_after_its_load_was_abandoned_lands_nothing(standin, unity, write, mode):
    hold = kill_while_held(standin, unity, csv_load(write, "n1", mode, ROWS), "hold_request")
    assert "abandoned load n1" in abandon(unity).stdout
    hold.release()
    assert wait_for_writes(standin, 1) == ["FAILED"]
    assert unity.rows("t") == []


def test_a_late_append_lands_nothing_even_if_abandon_was_killed_once_it_had_decided(standin, unity, write):
    load = csv_load(write, "n1", "append", ROWS)
    hold = kill_while_held(standin, unity, load, "hold_request")
    abandon(unity, fault=r"kill_after:1:^claim .*/outcome\.json$", code=KILLED)
    assert unity.load(*load).counts == {"read": 2, "inserted": 2}
    hold.release()
    wait_for_writes(standin, 2)
    assert unity.rows("t") == ROWS


def test_a_sealed_load_that_breaks_a_constraint_blocks_the_table_until_it_is_abandoned(standin, unity, write):
    unity.load(*csv_load(write, "n1", "append", ROWS[:1]))
    unity.sql(f"ALTER TABLE {unity.full_name('t')} ADD CONSTRAINT positive CHECK (id > 0)")
    error = unity.load(*csv_load(write, "n2", "append", [(-1, "bad"), (5, "good")]), code=1).table["error"]
    assert "positive" in error
    assert f"lakeload abandon {unity.name('t')}" in error
    later = csv_load(write, "n3", "append", ROWS[1:])
    assert "Load n2 is sealed" in unity.load(*later, code=1).stderr
    assert "abandoned load n2" in abandon(unity).stdout
    assert unity.load(*later).counts == {"read": 1, "inserted": 1}
    assert unity.rows("t") == ROWS


def test_a_deleted_staging_volume_is_an_error_and_not_a_fresh_start(standin, unity, write):
    load = csv_load(write, "n1", "append", ROWS)
    unity.load(*load)
    volume = f"{unity.full_schema}.{staging_volume(unity)}"
    unity.sql(f"DROP VOLUME {volume}")
    assert "which is gone" in unity.load(*load, code=1).stderr
    unity.sql(f"CREATE VOLUME {volume}")
    assert "which is gone" in unity.load(*load, code=1).stderr
    assert unity.rows("t") == ROWS
