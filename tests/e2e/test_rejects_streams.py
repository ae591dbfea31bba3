"""--on-error reject for Singer messages and Debezium's events."""

import json

import pytest

from harness.kafka_events import line, live_rows
from harness.rejects import REJECT, places, rejects
from harness.singer import schema, state
from harness.target import (
    KEYED,
    LOG_BASED,
    Target,
    activate,
    assert_error_names,
    delete,
    full_sync,
    live_and_deleted,
    message,
    record,
    rows,
    states,
)


@pytest.fixture
def target(lake, tmp_path):
    return Target(lake, tmp_path, on_error="reject")


BAD_RECORDS = {
    "invalid": record({"id": 2, "v": 2}),
    "out of range": record({"v": "x", "id": 2**70}),
    "no key": record({"v": "x"}),
    "no object": record([2]),
    "no record": message("RECORD", stream="t"),
    "the record first": json.dumps({"record": {"id": "x"}, "stream": "t", "type": "RECORD"}) + "\n",
    "broken": '{"type": "RECORD", "stream": "t", "record": {"id": 2, "v": "x}}\n',
    "a marker that is no time": record({"id": 1, "_sdc_deleted_at": "false"}),
}


@pytest.mark.parametrize("bad", BAD_RECORDS.values(), ids=BAD_RECORDS)
def test_a_bad_record_is_set_aside_and_the_state_passes_it(lake, target, bad):
    run = target(LOG_BASED + rows("a", 1) + bad + rows("c", 3) + state(1), add_record_metadata=True)
    assert (lake.rows("t", "id", "v"), live_and_deleted(lake), states(run)) == ([(1, "a"), (3, "c")], ([1, 3], []), [1])
    assert (rejects(lake, "raw"), places(lake)) == ([bad.strip()], [3])


NO_BAD_ROWS = {
    "no stream": '{"type": "RECORD", "str\n',
    "two messages run together": '{"type": "RECORD", "stream": "t", "record": {"id' + state(5),
    "an unknown stream": record({"id": 2}, stream="other"),
    "a bad schema": message("SCHEMA", stream="t", schema=5),
    "a bad state": message("STATE"),
    "cut short": '{"type": "RECORD", "stream": "t", "record": {"id": 2',
}


@pytest.mark.parametrize("bad", NO_BAD_ROWS.values(), ids=NO_BAD_ROWS)
def test_a_line_that_is_not_one_record_for_certain_still_fails(lake, target, bad):
    assert_error_names(target(KEYED + rows("a", 1) + bad, code=1), "line 3")
    assert lake.tables() == []


def test_a_repeated_load_id_passes_over_bad_lines(lake):
    text = KEYED + rows("a", 1) + BAD_RECORDS["broken"] + state(1)
    for status in ("loaded", "skipped"):
        assert lake.load("-", "--load-id", "n1", *REJECT, stdin=text).table["status"] == status
    assert places(lake) == [3]


def test_bad_records_bring_a_commit_on_and_the_limit_is_for_each(lake):
    text = KEYED + "".join(record({"id": "x"}) * 2 + state(number) for number in range(3))
    run = lake.load("-", *REJECT, "--max-rejects", 2, "--commit-rows", 2, stdin=text)
    assert [(load["tables"][0]["rejected"], load["state"]) for load in run.loads] == [(2, 0), (2, 1), (2, 2)]
    assert rejects(lake, "load_id") == sorted(load["load_id"] for load in run.loads for _ in range(2))


def test_a_record_is_rejected_only_for_the_tables_that_it_does_not_suit(lake, target):
    maps = {"t": {}, "shares": {"__source__": "t", "share": "int(100 // id)"}}
    target(KEYED + rows("a", 1, 0, 2), stream_maps=maps)
    assert (lake.rows("t", "id"), lake.rows("shares", "share")) == ([(0,), (1,), (2,)], [(50,), (100,)])
    assert (places(lake), rejects(lake, "raw", table="shares")) == ([], [rows("a", 0).strip()])


@pytest.mark.parametrize("encoding", ["jsonl", "parquet", "arrow file"])
def test_bad_rows_of_a_batch_file_are_set_aside(lake, target, encoding):
    values = [{"id": key, "day": "never" if key % 2500 == 2 else "2026-01-02"} for key in range(1, 6001)]
    header = schema("t", {"id": "integer", "day": {"type": "string", "format": "date"}}, ["id"])
    target(header + target.batch(encoding, values))
    assert lake.rows("t", "id") == [(key,) for key in range(1, 6001) if key % 2500 != 2]
    assert places(lake) == [2, 2502, 5002]
    assert json.loads(rejects(lake, "raw")[0]) == values[1]


@pytest.mark.parametrize(
    "sync",
    [
        activate(2) + record({"id": 1, "v": 5}, version=2) + rows("b", 2, version=2),
        record({"id": 1, "v": 5}) + rows("b", 2, version=2) + activate(2),
        # A later run would go on from the state, and then activate the version.
        rows("b", 2, version=2) + record({"id": 1, "v": 5}, version=2) + state(1),
    ],
    ids=["activated before", "activated after", "not activated yet"],
)
def test_a_record_is_not_set_aside_where_a_purge_would_take_its_row(lake, target, sync):
    target(full_sync(1, "a", 1, 2), add_record_metadata=True)
    run = target(KEYED + sync, add_record_metadata=True, code=1)
    assert_error_names(run, "activating version 2 deletes from default.t")
    assert (lake.tables(), lake.rows("t", "v"), live_and_deleted(lake)) == (["t"], [("a",)] * 2, ([1, 2], []))


def test_a_version_that_purges_nothing_lets_records_be_set_aside(lake, target):
    for key in (1, 2):
        sync = full_sync(1, "a", key, header=LOG_BASED) + record({"id": "x"}, version=1) + delete(9, version=1)
        target(sync + activate(1), add_record_metadata=True)
    assert (live_and_deleted(lake)[0], places(lake)) == ([1, 2], [4, 4])


def feed_events(lake, text, *flags, **options):
    flags = ("--format", "debezium", "--key", "id", "--types", "name=int", *REJECT, *flags)
    return lake.load("-", *flags, stdin=text, **options)


BAD_EVENTS = {
    "a misfit": line("u", 1, "x", 5),
    "an unknown operation": line("z", 1, 5, 5),
    "no row": line("u", 1, 5, 5, after=None),
    "no key": line("u", None, 5, 5),
    "a misfit under a new key": line("u", 7, "x", 5, before={"id": 1, "name": 1}),
}


@pytest.mark.parametrize("place", [0, 1], ids=["first", "later"])
@pytest.mark.parametrize("bad", BAD_EVENTS.values(), ids=BAD_EVENTS)
def test_a_bad_event_is_set_aside_whole(lake, bad, place):
    events = [line("c", 1, 1, 1), line("c", 2, 2, 9)]
    events.insert(place, bad)
    assert feed_events(lake, "".join(events)).counts == {"read": 3, "inserted": 2, "rejected": 1}
    assert live_rows(lake) == [(1, 1), (2, 2)]
    assert (rejects(lake, "raw"), places(lake)) == ([bad.strip()], [place + 1])


def test_a_delete_lands_though_its_image_has_the_bad_value(lake):
    feed_events(lake, line("c", 1, 1, 1) + line("c", 2, 2, 2) + line("u", 1, "x", 3) + line("d", 1, "x", 4))
    assert (live_rows(lake), places(lake)) == ([(2, 2)], [3])


def test_a_broken_event_is_set_aside_only_if_it_is_whole_and_there_is_one_table(lake):
    text = line("c", 1, 1, 1) + '{"before": null, "aft'
    assert "line 2" in feed_events(lake, text + "\n", code=1).stderr
    assert "line 2" in feed_events(lake, text, "--table", "t", code=1).stderr
    assert lake.tables() == []
    feed_events(lake, text + "\n" + line("c", 2, 2, 2), "--table", "t")
    assert (live_rows(lake), places(lake)) == ([(1, 1), (2, 2)], [2])
