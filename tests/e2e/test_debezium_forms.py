"""The forms that an event may take, and the messages among them that hold no row."""

import json
from datetime import timedelta

import pytest

from harness.debezium import (
    HARD,
    HISTORY,
    KEY,
    SPLIT,
    create,
    delete,
    feed,
    feed_split,
    flattened,
    lines,
    live,
    millis,
    pipe,
    row,
    snapshot,
    struct,
    time_of,
    truncate,
    update,
    with_schema,
)

STORY = [
    snapshot(0, row(1, "read")),
    snapshot(0, row(2, "read")),
    create(1, row(3, "created")),
    update(2, row(1, "updated"), row(1, "read")),
    delete(3, row(2, "read")),
]
ENDING = [(1, "updated", False, None), (2, "read", True, time_of(3)), (3, "created", False, None)]
STORED = ("id", "v", "_is_deleted", "_deleted_at")
METADATA = ("op", "table", "lsn", "source.ts_ms")
FORMS = {
    "envelope": lambda event: event,
    "envelope with a schema": with_schema,
    "envelope with a null schema": lambda event: {"schema": None, "payload": event},
    "envelope as a payload alone": lambda event: {"payload": event},
    "envelope before its schema": lambda event: dict(reversed(with_schema(event).items())),
    "envelope with its fields sorted": lambda event: json.dumps(event, sort_keys=True),
    "envelope with its fields reversed": lambda event: dict(reversed(event.items())),
    "envelope without null fields": lambda event: {name: value for name, value in event.items() if value},
    "flattened": lambda event: flattened(event, *METADATA),
    "flattened with a schema": lambda event: with_schema(flattened(event, *METADATA)),
    "flattened with qualified fields": lambda event: flattened(
        event, "op", "source.table", "source.lsn", "source.ts_ms", "ts_ms"
    ),
}
NO_ROWS = {
    "tombstone": None,
    "tombstone with a null schema": {"schema": None, "payload": None},
    "heartbeat": {"ts_ms": millis(2)},
    "heartbeat with a schema": {
        "schema": struct({"ts_ms": "int64"}, "io.debezium.connector.common.Heartbeat"),
        "payload": {"ts_ms": millis(2)},
    },
    "logical message": truncate(9, schema="", table="") | {"op": "m", "message": {"prefix": "p", "content": "YQ=="}},
    "transaction start": {"status": "BEGIN", "id": "9:1", "event_count": None, "data_collections": None, "ts_ms": 1},
    "transaction end": {
        "status": "END",
        "id": "9:1",
        "event_count": 1,
        "data_collections": [{"data_collection": "public.t", "event_count": 1}],
        "ts_ms": 1,
    },
    "schema change": {
        "source": truncate(9, connector="mysql")["source"],
        "ts_ms": 1,
        "databaseName": "shop",
        "schemaName": None,
        "ddl": "ALTER TABLE t ADD c INT",
        "tableChanges": [{"type": "ALTER", "id": '"shop"."t"', "table": {"columns": [{"name": "id"}]}}],
    },
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_table(lake, form):
    run = feed(lake, map(FORMS[form], STORY))
    assert run.counts == {"read": 5, "inserted": 2, "deleted": 1, "skipped": 2}
    assert lake.rows("t", *STORED) == ENDING
    bookkeeping = {"_position": "string", "_is_deleted": "boolean", "_deleted_at": "timestamp"}
    assert lake.columns("t") == {"id": "bigint", "v": "string"} | bookkeeping


@pytest.mark.parametrize("form", FORMS)
def test_every_form_is_ordered_by_its_position(lake, form):
    feed(lake, map(FORMS[form], reversed(STORY)))
    assert lake.rows("t", *STORED) == ENDING


@pytest.mark.parametrize("form", ["envelope", "envelope with a schema", "flattened", "flattened with a schema"])
@pytest.mark.parametrize("name", ["events.jsonl", "events.json"])
def test_a_file_of_events_needs_no_format(lake, write, form, name):
    lake.load(write(name, lines(map(FORMS[form], STORY))), *KEY)
    assert lake.rows("t", *STORED) == ENDING


@pytest.mark.parametrize(
    "plain",
    [{"id": 1, "op": "c", "source": "web"}, {"id": 1, "before": "a", "after": "b"}, {"id": 1, "payload": "a"}],
    ids=str,
)
def test_rows_with_some_names_of_an_envelope_are_not_taken_for_events(lake, write, plain):
    lake.load(write("t.jsonl", lines([plain])))
    assert lake.records("t") == [plain]


def test_events_can_be_loaded_as_plain_rows(lake, write):
    lake.load(write("raw.jsonl", lines(STORY)), "--format", "jsonl")
    assert lake.rows("raw", "op") == [("c",), ("d",), ("r",), ("r",), ("u",)]


@pytest.mark.parametrize("kind", NO_ROWS)
def test_a_message_with_no_row_is_passed_over_wherever_it_stands(lake, kind):
    other = NO_ROWS[kind]
    assert feed(lake, [other, *STORY[:3], other, *STORY[3:], other]).counts["read"] == 5
    assert (lake.tables(), lake.rows("t", *STORED)) == (["t"], ENDING)


def test_such_messages_are_passed_over_among_flattened_rows_too(lake):
    events = [flattened(event, *METADATA) for event in STORY]
    feed(lake, [*events[:2], *NO_ROWS.values(), *events[2:]])
    assert (lake.tables(), lake.rows("t", *STORED)) == (["t"], ENDING)


@pytest.mark.parametrize("events", [[], list(NO_ROWS.values())], ids=["nothing", "no rows"])
def test_an_input_without_changes_makes_no_table(lake, events):
    feed(lake, events)
    assert lake.tables() == []


def test_columns_may_have_the_names_of_an_envelopes_fields(lake):
    values = {"id": 1, "op": "d", "before": "a", "after": "b", "source": "c", "schema": "d", "payload": "e", "ts_ms": 5}
    feed(lake, [create(1, values)])
    assert live(lake, *values) == [tuple(values.values())]


def test_a_flattened_row_with_such_columns_is_still_a_row(lake):
    values = {"id": 1, "op": "d", "status": "END", "source": "web", "payload": "e", "ddl": "f", "ts_ms": 5}
    feed(lake, [flattened(create(1, values), *METADATA)])
    assert live(lake, *values) == [tuple(values.values())]


@pytest.mark.parametrize("others", [{}, {"schema": None}], ids=["alone", "beside schema"])
def test_a_flattened_row_whose_column_is_named_payload_is_unwrapped_once(lake, others):
    types = {"payload": struct({"x": "int32"})} | dict.fromkeys(others, "string")
    values = [{"x": 1}, {"x": 2}, None]
    events = [{"schema": struct(types), "payload": others | {"payload": value}} for value in values]
    pipe(lake, events, "--table", "t", "--mode", "append")
    assert sorted((each["payload"] for each in lake.records("t")), key=str) == sorted(values, key=str)


@pytest.mark.parametrize("mark", [{"__deleted": "true"}, {"__deleted": True}, {"__op": "d"}], ids=str)
def test_flattened_rows_with_no_position_go_by_arrival_into_the_table_of_their_file(lake, write, mark):
    events = [row(1, "b"), row(2, "a"), row(1, "a"), row(2) | mark, row(3) | mark, row(3, "back")]
    lake.load(write("Stock Items.jsonl", lines(events)), "--format", "debezium", *KEY)
    assert live(lake, table="stock_items") == [(1, "a"), (3, "back")]
    feed(lake, [row(1, "later")], "--table", "stock_items")
    assert live(lake, table="stock_items") == [(1, "later"), (3, "back")]


def test_forms_may_change_between_loads_and_within_one(lake):
    feed(lake, [update(5, row(1, "new")), with_schema(update(5, row(2, "new"))), update(4, row(2, "stale"))])
    feed(lake, [flattened(each, *METADATA) for each in (update(4, row(1, "stale")), update(6, row(2, "newer")))])
    assert live(lake) == [(1, "new"), (2, "newer")]


@SPLIT
def test_a_soft_delete_keeps_the_last_values_and_not_the_fillers_of_its_before_image(lake, split):
    feed_split(lake, split, [create(1, row(1, "kept", n=7)), delete(2, row(1, "", n=0))])
    assert lake.rows("t", "id", "v", "n", "_is_deleted") == [(1, "kept", 7, True)]


def test_a_delete_may_hold_the_key_alone(lake):
    feed(lake, [delete(2, {"id": 1}), create(1, row(1, "a")), create(3, row(2, "b"))], *HARD)
    assert lake.rows("t", "id", "v") == [(2, "b")]
    assert list(lake.columns("t")) == ["id", "v", "_position"]


def test_the_time_is_the_sources_finest_or_else_the_connectors(lake):
    events = [create(1, row(1)), create(2, row(2), ts_us=millis(2) * 1000 + 7), snapshot(0, row(3), ts_ms=0)]
    events[2]["ts_ms"] = millis(30)
    feed(lake, events, *HISTORY)
    times = [time_of(1), time_of(2) + timedelta(microseconds=7), time_of(30)]
    assert lake.rows("t", "_valid_from") == [(time,) for time in times]
