"""Rows land exactly once, and are counted rightly, whatever happens to a request or to the run."""

import pytest
from warehouse_loads import POLL_PATH, WRITE_SQL, csv_load, requests_to, write_states

from harness.program import KILLED
from harness.steps import WRITES, matching, traced_load

ROWS = [(1, "a"), (2, "b")]
BOTH_INSERTED = {"read": 2, "inserted": 2}
REQUEST_FAULTS = ["lost_request", "lost_reply", "unavailable_before", "unavailable_after", "throttle", "expired_token"]
OTHER_REQUESTS = {
    "poll": {"method": "GET", "path": POLL_PATH, "sql": WRITE_SQL},
    "upload": {"method": "PUT", "path": r"/part-00000\.parquet$"},
    "fence": {"method": "PUT", "path": r"/fence\.parquet$"},
    "seal": {"method": "PUT", "path": r"/\d+\.json$"},
    "try": {"method": "PUT", "path": r"/try-1\.json$"},
    "statement id": {"method": "PUT", "path": r"/try-1\.json\.id$"},
    "outcome": {"method": "PUT", "path": r"/outcome\.json$"},
    "end of the fence": {"method": "DELETE", "path": r"/fence\.parquet$"},
    "finish": {"method": "PUT", "path": r"\.done\.json$"},
}


@pytest.fixture
def unity(unity, standin):
    """Loads with OAuth, whose tokens can expire."""
    unity.env = standin.environment(oauth=True)
    return unity


@pytest.mark.parametrize(
    ("mode", "kind"),
    [
        *(("append", kind) for kind in REQUEST_FAULTS),
        ("upsert", "lost_request"),
        ("upsert", "unavailable_after"),
        ("overwrite", "unavailable_before"),
        ("overwrite", "lost_reply"),
    ],
)
def test_a_write_whose_submission_meets_a_fault_runs_once(standin, unity, write, mode, kind):
    fault = standin.inject(kind, sql=WRITE_SQL)
    assert unity.load(*csv_load(write, "n1", mode, ROWS)).counts == BOTH_INSERTED
    assert fault.fired() == 1
    assert write_states(standin) == ["SUCCEEDED"]
    assert unity.rows("t") == ROWS


@pytest.mark.parametrize(
    ("mode", "kind"),
    [*(("append", kind) for kind in REQUEST_FAULTS), ("upsert", "lost_reply"), ("overwrite", "unavailable_after")],
)
def test_a_load_whose_poll_upload_and_ledger_writes_each_meet_a_fault_lands_once(standin, unity, write, mode, kind):
    faults = {name: standin.inject(kind, **request) for name, request in OTHER_REQUESTS.items()}
    load = csv_load(write, "n1", mode, ROWS)
    assert unity.load(*load).counts == BOTH_INSERTED
    assert {name: fault.fired() for name, fault in faults.items()} == dict.fromkeys(faults, 1)
    assert unity.load(*load).table["status"] == "skipped"
    assert write_states(standin) == ["SUCCEEDED"]
    assert unity.rows("t") == ROWS


@pytest.mark.parametrize(
    ("mode", "error_class"),
    [
        ("append", "COPY_INTO_DUPLICATED_FILES_COPY_NOT_ALLOWED"),
        ("upsert", "DELTA_CONCURRENT_APPEND.WITHOUT_HINT"),
        ("overwrite", "DELTA_METADATA_CHANGED"),
    ],
)
def test_a_write_that_meets_conflicts_is_repeated_until_it_lands(standin, unity, write, mode, error_class):
    standin.inject("conflict", sql=WRITE_SQL, error_class=error_class, times=2)
    assert unity.load(*csv_load(write, "n1", mode, ROWS)).counts == BOTH_INSERTED
    assert write_states(standin) == ["FAILED", "FAILED", "SUCCEEDED"]
    assert unity.rows("t") == ROWS


def test_a_write_that_fails_for_good_is_sent_once_and_the_next_run_completes_it(standin, unity, write):
    standin.inject("conflict", sql=WRITE_SQL, error_class="DELTA_CONCURRENT_TRANSACTION")
    load = csv_load(write, "n1", "append", ROWS)
    assert "DELTA_CONCURRENT_TRANSACTION" in unity.load(*load, code=1).table["error"]
    assert write_states(standin) == ["FAILED"]
    assert unity.load(*load).table["status"] == "skipped"
    assert unity.rows("t") == ROWS


def test_an_upsert_whose_reply_is_lost_still_tells_inserts_from_updates_and_duplicates(standin, unity, write):
    unity.load(*csv_load(write, "n1", "upsert", ROWS))
    standin.inject("lost_reply", sql=WRITE_SQL)
    rows = [(1, "a"), (2, "new"), (3, "c")]
    run = unity.load(*csv_load(write, "n2", "upsert", rows))
    assert run.counts == {"read": 3, "inserted": 1, "updated": 1, "skipped": 1}
    assert unity.rows("t") == rows


def test_lost_replies_to_the_statements_that_make_a_table_do_no_harm(standin, unity, write):
    for kind in ("VOLUME", "SCHEMA", "TABLE"):
        standin.inject("lost_reply", sql=f"^CREATE {kind}")
    assert unity.load(*csv_load(write, "n1", "append", ROWS)).counts == BOTH_INSERTED
    assert unity.rows("t") == ROWS


def test_a_cold_warehouse_is_waited_for_and_its_statement_is_not_canceled(standin, unity, write):
    standin.configure(stopped=True)
    standin.inject("cold_start", sql=WRITE_SQL, seconds=6)
    assert unity.load(*csv_load(write, "n1", "append", ROWS)).counts == BOTH_INSERTED
    assert write_states(standin) == ["SUCCEEDED"]
    assert requests_to(standin, "POST", "/cancel$") == []
    assert unity.rows("t") == ROWS


@pytest.mark.parametrize("mode", ["append", "upsert"])
def test_a_run_killed_after_any_writing_step_is_completed_by_its_rerun(standin, unity, write, mode):
    rows = [(-1, "first"), (0, "traced")]
    unity.load(*csv_load(write, "first", mode, rows[:1]))
    _, steps = traced_load(unity, *csv_load(write, "traced", mode, rows[1:]))
    # Until a file is closed, its bytes are in a scratch file that dies with the run.
    pattern = "^(close|put|claim|delete) "
    assert {step.split()[0] for step in matching(steps, WRITES)} - {"create", "write"} == {
        "close",
        "put",
        "claim",
        "delete",
    }
    for number, step in enumerate(matching(steps, pattern), 1):
        print(f"step {number}: {step}")
        rows.append((number, "killed"))
        load = csv_load(write, f"n{number}", mode, rows[-1:])
        unity.load(*load, fault=f"kill_after:{number}:{pattern}", code=KILLED)
        rerun = unity.load(*load)
        assert rerun.counts == ({"read": 1, "inserted": 1} if rerun.table["status"] == "loaded" else {})
    assert write_states(standin).count("SUCCEEDED") == len(rows)
    assert unity.rows("t") == rows
