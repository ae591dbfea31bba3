"""A bad event fails the load with its line, and leaves every table as it was."""

import json

import pytest

from harness.debezium import (
    KEY,
    create,
    delete,
    feed,
    field,
    flattened,
    lines,
    live,
    millis,
    row,
    truncate,
    update,
    with_schema,
)
from harness.table_folder import contents

GOOD = update(2, row(1, "b"))
CONVERTER = "org.apache.kafka.connect.json.JsonConverter"


def without(event, name):
    return {each: value for each, value in event.items() if each != name}


@pytest.fixture
def refused(lake, write):
    """Loads a file over the table t, which must fail and change no file. Returns the error."""
    feed(lake, [create(1, row(1, "a"))])
    before = {path: data for path, data in contents(lake.folder).items() if data is not None}

    def load(content, *flags):
        path = write("events.jsonl", content)
        run = lake.load(path, "--format", "debezium", *KEY, *flags, code=1)
        assert {path: data for path, data in contents(lake.folder).items() if data is not None} == before
        return run.loads[-1]["error"].replace(f"{path.parent}/", "")

    return load


# An event, and a word that its error must have.
BAD = {
    "a delete with no image": (delete(3, None), "key"),
    "a delete without the key": (delete(3, {"v": "a"}), "key"),
    "a delete with a null key": (delete(3, row(None, "a")), "key"),
    "a create without the key": (create(3, {"v": "a"}), "key"),
    "a create with a null key": (create(3, row(None, "a")), "key"),
    "a null key with a schema": (with_schema(create(3, row(None, "a")), id="int64"), "key"),
    "an update with no after image": (update(3, None, row(1, "a")), "after"),
    "an image that is text": (create(3, '{"id": 1}'), "after"),
    "a null lsn": (update(3, row(1), lsn=None), "position"),
    "an lsn that is no number": (update(3, row(1), lsn="soon"), "lsn"),
    "a truncation with no lsn": (truncate(3, lsn=None), "position"),
    "no source": (without(GOOD, "source"), "source"),
    "no op": (without(GOOD, "op"), 'no "op"'),
    "an unknown op": (GOOD | {"op": "x"}, '"x" is not an operation'),
    "a key of another type": (create(3, row("one")), "column id"),
    "a cut line": (lines([GOOD])[:-30], "JSON"),
    "two events on a line": (lines([GOOD]).strip() * 2, "JSON"),
    "a broken value": (lines([GOOD]).strip().replace('"b"', "nope"), "JSON"),
    "an array": ([GOOD], "object"),
    "a payload that is text": ({"schema": field("string"), "payload": json.dumps(GOOD)}, "payload"),
    "a payload that is an array": ({"schema": field("array"), "payload": [GOOD]}, "payload"),
    "a tool's last words": ("Processed a total of 2 messages", "JSON"),
}


@pytest.mark.parametrize("case", BAD)
def test_a_bad_event_is_named_by_its_line(refused, case):
    event, word = BAD[case]
    error = refused(lines([GOOD, create(2, row(1), table="other"), None, "", event, GOOD]))
    assert error.startswith("events.jsonl, line 5")
    assert word in error


@pytest.mark.parametrize(("event", "word"), [(create(3, {"v": "a"}), "key"), (update(3, row(1), lsn=None), "position")])
def test_a_flattened_row_needs_its_key_and_the_position_that_the_others_have(refused, event, word):
    error = refused(lines(flattened(each, "table", "lsn") for each in (GOOD, event)))
    assert error.startswith("events.jsonl, line 2")
    assert word in error


@pytest.mark.parametrize(
    ("connector", "fields"),
    [
        ("mysql", {"file": None}),
        ("mysql", {"file": "no-number"}),
        ("mysql", {"pos": None}),
        ("sqlserver", {"commit_lsn": None}),
        ("sqlserver", {"commit_lsn": "not hex"}),
        ("db2", {"commit_lsn": None}),
        ("oracle", {"scn": None, "commit_scn": None}),
        ("oracle", {"scn": "soon"}),
    ],
)
def test_a_streamed_change_of_any_connector_needs_its_position(lake, connector, fields):
    run = feed(lake, [create(1, row(1), connector=connector), update(2, row(1), connector=connector, **fields)], code=1)
    assert "line 2" in run.stderr
    assert lake.tables() == []


def test_a_connector_whose_order_is_not_known_needs_order_by(lake):
    events = [update(1, row(1, value, revision=revision)) for value, revision in [("new", 2), ("old", 1)]]
    for each in events:
        each["source"] = {"connector": "spanner", "ts_ms": millis(1), "table": "t"}
    error = feed(lake, events, code=1).stderr
    assert "line 1" in error and "--order-by" in error
    feed(lake, events, "--order-by", "revision")
    assert live(lake) == [(1, "new")]


def test_positions_of_two_connectors_are_not_compared(lake):
    feed(lake, [create(9, row(1, "a"))])
    later = [update(1, row(1, "b"), connector="mysql")]
    assert "--full-refresh" in feed(lake, later, code=1).stderr
    feed(lake, later, "--full-refresh")
    assert live(lake) == [(1, "b")]


def test_a_tombstone_that_is_the_only_sign_of_a_delete_has_no_key_in_a_file(lake):
    run = feed(lake, [row(1, "a", __table="t"), None], code=1)
    assert "line 2" in run.stderr and "key" in run.stderr
    assert lake.tables() == []


def test_the_first_bad_line_of_a_large_file_is_the_one_named(refused):
    events = [update(at, row(at, "x" * 500)) for at in range(12_000)]
    events[9000] = events[11_900] = delete(3, None)
    assert refused(lines(events)).startswith("events.jsonl, line 9001")


def test_text_that_is_not_utf8_is_named_by_its_line(refused):
    assert refused(lines([GOOD, update(3, row(1, "é"))]).encode("latin-1")).startswith("events.jsonl, line 2")


def test_a_kafka_key_before_the_value_is_refused(refused):
    assert refused('{"id":1}\t' + lines([GOOD])).startswith("events.jsonl, line 1")


def test_indented_events_are_refused(refused):
    assert refused(json.dumps(GOOD, indent=2)).startswith("events.jsonl, line 1")


AVRO_AS_JSON = create(3, {"shop.public.t.Value": {"id": 1, "v": {"string": "a"}}}, lsn={"long": 5})
AVRO = {
    "framed for a schema registry": b"\0\0\0\0\7\0\2\2\2\2a\x163.3.1.Final\x14postgresql\xc2\xff\n",
    "a container file": b'Obj\1\2\x16avro.schema\x20{"type":"record"}\0\xfe\n',
    "dumped as JSON": lines([AVRO_AS_JSON | {"ts_ms": {"long": 1}}]),
    "dumped as JSON, from MySQL": lines([create(3, AVRO_AS_JSON["after"], connector="mysql", table={"string": "t"})]),
}


@pytest.mark.parametrize("form", AVRO)
def test_avro_is_refused_by_name_with_the_converter_that_gives_json(refused, form):
    error = refused(AVRO[form])
    assert "Avro" in error and CONVERTER in error


def test_a_json_column_that_looks_like_an_avro_union_is_loaded(lake):
    feed(lake, [create(1, row(1, {"string": "a"}))])
    assert live(lake) == [(1, '{"string": "a"}')]
