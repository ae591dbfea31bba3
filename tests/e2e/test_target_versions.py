"""ACTIVATE_VERSION: the rows of earlier versions are purged at the end of input."""

from datetime import UTC, datetime, timedelta

import pytest

from harness.program import KILLED
from harness.singer import schema, state
from harness.steps import COMMIT, WRITES, each_step
from harness.target import (
    COLUMNS,
    GONE,
    KEYED,
    KEYLESS,
    LOG_BASED,
    Target,
    activate,
    assert_error_names,
    delete,
    full_sync,
    live_and_deleted,
    logged,
    message,
    record,
    rows,
    states,
)
from warehouse.client import wait_until

SECONDS = 1_780_000_000
HARD_FLAGS = ("--add-record-metadata", "--deletes", "hard")


@pytest.fixture
def target(lake, tmp_path):
    return Target(lake, tmp_path, add_record_metadata=True)


@pytest.fixture(params=[False, True], ids=["soft", "hard"])
def outcome(request, target):
    """Sets hard_delete, and gives what `live_and_deleted` must find when these ids are live and those are purged."""
    target.settings["hard_delete"] = request.param
    return lambda live, purged: (live, [] if request.param else purged)


@pytest.mark.parametrize(("before", "after"), [(1, 0), (0, 1), (1, 1)], ids=["start", "end", "both"])
def test_rows_not_sent_again_are_purged_and_unchanged_ones_survive(lake, target, outcome, before, after):
    target(full_sync(1, "a", 1, 2, 3))
    version = lake.version("t")
    records = rows("a", 2, version=2) + rows("b", 3, 4, version=2)
    assert states(target(KEYED + before * activate(2) + records + after * activate(2) + state(1))) == [1]
    assert (live_and_deleted(lake), lake.version("t")) == (outcome([2, 3, 4], [1]), version + 1)
    assert lake.rows("t", "id", "v", "_sdc_table_version")[-3:] == [(2, "a", 2), (3, "b", 2), (4, "b", 2)]


def test_a_soft_purge_stamps_only_that_column_once_and_a_later_record_clears_it(lake, target):
    target(full_sync(1, "a", 1, 2, 3, header=LOG_BASED) + delete(4, version=1))
    before = min(lake.records("t"), key=lambda row: row["id"])
    began = datetime.now(UTC) - timedelta(milliseconds=1)
    target(full_sync(2, "a", 3))
    stamped = min(lake.records("t"), key=lambda row: row["id"])
    stamp = stamped["_sdc_deleted_at"]
    assert (began <= stamp <= datetime.now(UTC), stamped) == (True, before | {"_sdc_deleted_at": stamp})
    target(full_sync(3, "a", 2, 3))
    assert lake.rows("t", "id", "_sdc_deleted_at") == [(1, stamp), (2, None), (3, None), (4, GONE)]


def test_a_hard_purge_also_removes_rows_that_were_stamped_earlier(lake, target):
    target(full_sync(1, "a", 1, 2))
    target(full_sync(2, "a", 2))
    target(full_sync(3, "a", 2), hard_delete=True)
    assert live_and_deleted(lake) == ([2], [])


@pytest.mark.parametrize(("header", "method"), [(KEYLESS, "upsert"), (KEYED, "append-only")], ids=["no key", "append"])
def test_appended_rows_of_earlier_versions_are_purged(lake, target, outcome, header, method):
    target(full_sync(1, "a", 1, 2, header=header), load_method=method)
    target(full_sync(2, "a", 2, 3, 3, header=header), load_method=method)
    assert live_and_deleted(lake) == outcome([2, 3, 3], [1, 2])


def test_rows_with_no_version_or_a_later_one_are_left_alone(lake, target, outcome):
    target(KEYED + rows("a", 1))
    target(KEYED + rows("a", 2, version=9) + rows("a", 3, version=4) + rows("a", 4))
    target(full_sync(5, "a", 5) + rows("a", 6))
    assert live_and_deleted(lake) == outcome([1, 2, 4, 5, 6], [3])


def test_a_table_that_gains_its_metadata_now_loses_no_row(lake, target, outcome):
    target(KEYED + rows("a", 1, 2), add_record_metadata=False)
    target(full_sync(5, "a", 2))
    assert live_and_deleted(lake) == outcome([1, 2], [])


@pytest.mark.parametrize("header", [KEYED, KEYLESS], ids=["key", "no key"])
@pytest.mark.parametrize("has_table", [False, True], ids=["new table", "old table"])
def test_rows_of_an_earlier_version_in_the_same_run_are_purged(lake, target, outcome, header, has_table):
    if has_table:
        target(header + rows("a", 0, version=1))
    target(full_sync(1, "a", 1, header=header) + full_sync(2, "a", 2, header=header))
    assert live_and_deleted(lake) == outcome([2], [0, 1] if has_table else [1])


def test_a_pending_purge_takes_a_later_record_of_an_earlier_version(lake, target, outcome):
    target(full_sync(1, "a", 0))
    target(full_sync(2, "a", 2) + rows("a", 1, version=1))
    assert live_and_deleted(lake) == outcome([2], [0, 1])


def test_an_activation_that_finds_no_older_rows_withholds_no_state(lake, target, outcome):
    target(full_sync(1, "a", 1))
    with target.pipe(batch_size_rows=1) as pipe:
        pipe.send(full_sync(1, "a", 2) + state({"currently_syncing": "t"}))
        assert pipe.next_state() == {"currently_syncing": "t"}
        pipe.close()
    assert live_and_deleted(lake) == outcome([1, 2], [])


def test_the_old_version_activated_first_and_the_new_one_last_purges_by_the_last(lake, target, outcome):
    target(full_sync(1, "a", 1, 2))
    target(KEYED + activate(1) + rows("a", 2, version=2) + activate(2))
    assert live_and_deleted(lake) == outcome([2], [1])


@pytest.mark.parametrize(
    ("stored", "activated", "is_purged"),
    [
        (SECONDS * 1000, SECONDS + 60, True),
        (SECONDS, (SECONDS + 60) * 1000, True),
        (SECONDS + 60, SECONDS * 1000, False),
        ((SECONDS + 60) * 1000, SECONDS, False),
        (SECONDS * 1000, SECONDS * 1000 + 1, True),
        (7, SECONDS, True),
    ],
)
def test_versions_in_seconds_and_in_milliseconds_are_compared_as_times(lake, target, stored, activated, is_purged):
    target(full_sync(stored, "a", 1, 2))
    target(full_sync(activated, "a", 2))
    assert live_and_deleted(lake) == (([2], [1]) if is_purged else ([1, 2], []))


def test_rows_commit_along_the_way_but_the_purge_and_the_state_wait(lake, target, outcome):
    target(full_sync(1, "a", 1, 2))
    with target.pipe(batch_size_rows=2) as pipe:
        pipe.send(full_sync(2, "b", 3, 4) + state(1))
        wait_until(lambda: len(lake.rows("t")) == 4, "the rows")
        assert (pipe.next_state(0.3), live_and_deleted(lake)) == (None, ([1, 2, 3, 4], []))
        assert states(pipe.close(rows("a", 2, version=2) + state(2))) == [2]
    assert live_and_deleted(lake) == outcome([2, 3, 4], [1])


def test_a_purge_still_happens_when_every_row_was_committed_earlier(lake, target, outcome):
    target(full_sync(1, "a", 1, 2))
    assert states(target(full_sync(2, "a", 2, 3) + state(1), batch_size_rows=1)) == [1]
    assert live_and_deleted(lake) == outcome([2, 3], [1])


def test_a_failed_run_purges_nothing_and_the_next_one_does(lake, target, outcome):
    target(full_sync(1, "a", 1, 2, 3))
    assert target(full_sync(2, "a", 3, 4) + state(1) + '{"type": "REC', batch_size_rows=2, code=1).stdout == ""
    assert live_and_deleted(lake) == ([1, 2, 3, 4], [])
    target(full_sync(3, "a", 2, 3))
    assert live_and_deleted(lake) == outcome([2, 3], [1, 4])


def test_a_stale_record_of_the_new_version_keeps_its_key_alive_with_the_newer_values(lake, target, outcome):
    target.settings["streams"] = {"t": {"order_by": ["v"]}}
    target(full_sync(1, "5", 1, 2, 3))
    target(full_sync(2, "4", 2) + rows("5", 3, version=2))
    assert (live_and_deleted(lake), lake.rows("t", "id", "v")[-2:]) == (outcome([2, 3], [1]), [(2, "5"), (3, "5")])


def test_a_stale_record_that_was_committed_along_the_way_keeps_its_key_alive(lake, target, outcome):
    target.settings["streams"] = {"t": {"order_by": ["v"]}}
    target(full_sync(1, "5", 1, 2))
    target(full_sync(2, "4", 2) + state(1) + rows("5", 3, version=2), batch_size_rows=1)
    assert (live_and_deleted(lake), lake.rows("t", "id", "v")[-2:]) == (outcome([2, 3], [1]), [(2, "5"), (3, "5")])


def test_a_purged_row_comes_back_at_the_same_position(lake, target, outcome):
    target.settings["streams"] = {"t": {"order_by": ["v"]}}
    for version, keys in enumerate([(1, 2), (2,), (1, 2)], 1):
        target(full_sync(version, "5", *keys))
    assert live_and_deleted(lake) == outcome([1, 2], [])


def test_a_log_based_run_that_activates_the_tables_own_version_needs_no_records(lake, target, outcome):
    target(full_sync(1, "a", 1, 2))
    assert states(target(KEYED + activate(1) + state(1))) == [1]
    assert live_and_deleted(lake) == outcome([1, 2], [])


def test_a_run_with_no_records_may_purge_if_a_live_row_is_left(lake, target, outcome):
    target(KEYED + rows("a", 1, version=1) + rows("a", 2, version=2))
    target(KEYED + activate(2))
    assert live_and_deleted(lake) == outcome([2], [1])


def test_a_soft_purge_of_every_row_needs_allow_empty(lake, target):
    target(full_sync(1, "a", 1, header=LOG_BASED) + delete(2, version=2))
    assert_error_names(target(full_sync(2, "a"), code=1), "allow_empty")
    assert live_and_deleted(lake) == ([1], [2])
    target(full_sync(2, "a"), allow_empty=True)
    assert live_and_deleted(lake) == ([], [1, 2])


@pytest.mark.parametrize(
    ("settings", "warnings"), [({"add_record_metadata": False}, 1), ({"process_activate_version_messages": False}, 0)]
)
def test_without_metadata_or_when_turned_off_nothing_is_purged_or_withheld(lake, target, settings, warnings):
    target(full_sync(1, "a", 1, 2))
    run = target(
        full_sync(2, "a", 2) + state(1) + activate(2) + state(2), hard_delete=True, batch_size_rows=1, **settings
    )
    assert (states(run), live_and_deleted(lake)) == ([1, 2], ([1, 2], []))
    assert sum("add_record_metadata" in warning for warning in logged(run, "WARNING")) == warnings


def test_only_the_activated_stream_is_purged_in_each_of_its_mapped_outputs(lake, target, outcome):
    target.settings["stream_maps"] = {"copy": {"__source__": "t"}}
    other = schema("u", COLUMNS, ["id"])
    target(full_sync(1, "a", 1, 2) + other + rows("a", 1, version=1, stream="u"))
    target(full_sync(2, "a", 2) + other + rows("a", 2, version=2, stream="u"))
    found = [live_and_deleted(lake, table) for table in ("t", "copy", "u")]
    assert found == [outcome([2], [1]), outcome([2], [1]), ([1, 2], [])]


def test_an_overwrite_with_versions_leaves_only_the_new_rows(lake, target):
    target(full_sync(1, "a", 1, 2))
    target(full_sync(2, "a", 2, 3), load_method="overwrite")
    assert live_and_deleted(lake) == ([2, 3], [])


def test_a_table_with_soft_deletes_of_its_own_is_purged_in_that_way(lake, target):
    target(full_sync(1, "a", 1, 2), streams={"t": {"deletes": "soft"}})
    target(full_sync(2, "a", 2), hard_delete=True)
    found = lake.rows("t", "id", "_is_deleted", "_deleted_at")
    assert [(key, flag, at is not None) for key, flag, at in found] == [(1, True, True), (2, False, False)]


def test_a_table_with_hard_deletes_of_its_own_is_purged_in_that_way(lake, target):
    target(full_sync(1, "a", 1, 2), streams={"t": {"deletes": "hard"}})
    target(full_sync(2, "a", 2))
    assert live_and_deleted(lake) == ([2], [])


def test_a_history_is_not_purged_but_a_full_refresh_closes_its_absent_keys(lake, target):
    target(full_sync(1, "a", 1, 2), streams={"t": {"mode": "history"}})
    target(full_sync(2, "a", 2), streams={"t": {"mode": "history"}}, hard_delete=True)
    assert lake.rows("t", "id", "_is_current", "_sdc_deleted_at") == [(1, True, None), (2, True, None)]
    target(full_sync(3, "a", 2), streams={"t": {"mode": "history", "full_refresh": True}})
    assert lake.rows("t", "id", "_is_current") == [(1, False), (2, True)]


def test_a_purge_reaches_every_file_of_a_large_table_with_little_memory(lake, target, outcome):
    for start in range(0, 30_000, 10_000):
        target(KEYED + rows("a", *range(start, start + 10_000), version=1))
    target(full_sync(2, "a", *range(0, 20_000, 2)), memory="32MiB")
    assert live_and_deleted(lake) == outcome([*range(0, 20_000, 2)], [*range(1, 20_000, 2), *range(20_000, 30_000)])


@pytest.mark.parametrize(
    ("line", "named"),
    [
        (activate(2, "unknown"), "unknown"),
        (message("ACTIVATE_VERSION", stream="t"), "version"),
        (activate("two"), "version"),
        (activate(2.5), "version"),
        (record({"id": 3}, version="two"), "version"),
    ],
)
def test_a_bad_version_is_refused_at_its_line(lake, target, line, named):
    target(full_sync(1, "a", 1))
    assert_error_names(target(KEYED + rows("a", 2, version=2) + line, code=1), "line 3", named)
    assert live_and_deleted(lake) == ([1], [])


@pytest.mark.parametrize(("flags", "deleted"), [(HARD_FLAGS[:1], [1, 2]), (HARD_FLAGS, [])], ids=["soft", "hard"])
def test_the_load_command_purges_and_counts_each_row_once(lake, flags, deleted):
    lake.load("-", *flags, stdin=full_sync(1, "a", 1, 2, 3))
    run = lake.load("-", *flags, stdin=full_sync(2, "a", 3, 4))
    assert run.counts == {"read": 2, "inserted": 1, "updated": 1, "purged": 2}
    assert lake.load("-", *flags, stdin=full_sync(3, "a", 3, 4)).counts == {"read": 2, "updated": 2}
    assert live_and_deleted(lake) == ([3, 4], deleted)


def test_a_dry_run_purges_nothing(lake):
    lake.load("-", *HARD_FLAGS, stdin=full_sync(1, "a", 1, 2))
    assert lake.load("-", *HARD_FLAGS, "--dry-run", stdin=full_sync(2, "a", 2)).table["status"] == "planned"
    assert live_and_deleted(lake) == ([1, 2], [])


@pytest.mark.parametrize("action", ["kill_before", "kill_after"])
@pytest.mark.parametrize(
    ("header", "flags", "after"),
    [(KEYED, HARD_FLAGS, ([2, 3], [])), (KEYLESS, HARD_FLAGS[:1], ([2, 3], [1, 2]))],
    ids=["hard upsert", "soft append"],
)
def test_killed_at_any_write_the_purge_lands_with_its_rows_or_not_at_all(lake, action, header, flags, after):
    lake.load("-", *flags, stdin=full_sync(1, "a", 1, 2, header=header))
    load, messages = ("-", *flags, "--load-id", "n2"), full_sync(2, "a", 2, 3, header=header) + state(1)
    for trial, at in each_step(lake, WRITES, *load, stdin=messages):
        trial.load(*load, stdin=messages, fault=f"{action}:{at}", code=KILLED)
        assert live_and_deleted(trial) in (([1, 2], []), after)
        assert trial.load(*load, stdin=messages).loads[-1]["state"] == 1
        assert live_and_deleted(trial) == after


def test_a_sealed_purge_is_finished_by_a_run_that_activates_nothing(lake, target, outcome):
    target(full_sync(1, "a", 1, 2))
    assert target(full_sync(2, "a", 2) + state(1), fault=f"kill_before:1:{COMMIT}", code=KILLED).stdout == ""
    assert live_and_deleted(lake) == ([1, 2], [])
    target(KEYED + rows("a", 3), hard_delete=not target.settings["hard_delete"])
    assert live_and_deleted(lake) == outcome([2, 3], [1])


@pytest.mark.parametrize("load_id", ["n1", "n2"])
def test_a_load_cannot_be_replaced_across_a_purge(lake, write, load_id):
    lake.load(write("1.singer", KEYED + rows("a", 1, 2, version=1)), *HARD_FLAGS, "--load-id", "n1")
    lake.load(write("2.singer", full_sync(2, "a", 2)), *HARD_FLAGS, "--load-id", "n2")
    other = write("3.singer", full_sync(2, "b", 3) if load_id == "n2" else KEYED + rows("b", 3, version=1))
    run = lake.load(other, *HARD_FLAGS, "--load-id", load_id, "--replace-load", code=1)
    assert ("purge" in run.loads[-1]["error"], live_and_deleted(lake)) == (True, ([2], []))


def test_a_row_with_no_version_does_not_let_a_stream_with_no_records_purge_the_rest(lake, target, outcome):
    target(KEYED + rows("a", 0) + rows("a", 1, 2, version=1))
    assert_error_names(target(full_sync(2, "b"), code=1), "allow_empty")
    assert live_and_deleted(lake) == outcome([0, 1, 2], [])


def test_a_stale_record_of_an_earlier_commit_keeps_a_late_activation_from_purging(lake, target, outcome):
    target.settings["streams"] = {"t": {"order_by": ["v"]}}
    target(full_sync(1, "b", 1))
    run = target(KEYED + rows("a", 1, version=2) + state(1) + rows("a", 2, version=2) + activate(2), batch_size_rows=1)
    assert live_and_deleted(lake) == outcome([1, 2], [])
    assert "not purged" in "".join(logged(run, "WARNING"))


def test_a_batch_does_not_take_the_version_of_an_earlier_files_sync(lake, target, write):
    first = write("1.singer", KEYED + activate(1) + target.batch("jsonl", [{"id": 1}]))
    second = write("2.singer", KEYED + target.batch("jsonl", [{"id": 2}]) + activate(2))
    lake.load(first, second, *HARD_FLAGS)
    assert live_and_deleted(lake) == ([2], [])


@pytest.mark.parametrize("order", ["ab", "ba"])
def test_the_purge_of_one_of_two_streams_in_a_table_is_refused_whichever_comes_first(lake, target, order):
    target(full_sync(1, "a", 1, 2))
    versions = {"a": 2, "b": 1}
    messages = "".join(schema(name, COLUMNS, ["id"]) + activate(versions[name], name) for name in order)
    maps = {name: {"__alias__": "t"} for name in order}
    run = target(messages + rows("a", 3, version=2, stream="a") + state(1), stream_maps=maps, code=1)
    assert_error_names(run, "all land as t")
    assert (run.stdout, live_and_deleted(lake)) == ("", ([1, 2], []))


def test_the_records_of_an_earlier_sync_do_not_let_an_empty_one_purge_every_row(lake, target, outcome):
    target(full_sync(1, "a", 1))
    messages = full_sync(2, "a", 1, 2) + full_sync(3, "a") + state(1)
    run = target(messages, code=1)
    assert_error_names(run, "version 3", "allow_empty")
    assert (run.stdout, live_and_deleted(lake)) == ("", ([1], []))
    target(messages, allow_empty=True)
    assert live_and_deleted(lake) == outcome([], [1, 2])
