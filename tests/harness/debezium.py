"""Debezium events, and short ways to load them into the table `t`.

An event's `at` is its place in the source's log. It decides both its position and its commit time.
"""

import base64
import json
import re
from datetime import UTC, datetime, timedelta

import pytest

from harness.kafka_events import live_rows

UNAVAILABLE = "__debezium_unavailable_value"
START = datetime(2026, 3, 1, tzinfo=UTC)
KEY = ("--key", "id")
HARD = ("--deletes", "hard")
HISTORY = ("--mode", "history")
EVOLVE = ("--schema-policy", "evolve")
MODES = pytest.mark.parametrize("flags", [(), HARD, HISTORY], ids=["soft", "hard", "history"])
SPLIT = pytest.mark.parametrize("split", [False, True], ids=["one load", "a load each"])


def time_of(at):
    return START + timedelta(seconds=at)


def millis(at):
    return int(time_of(at).timestamp()) * 1000


def _digits(at, count):
    """Splits a place into parts, of which the lower ones start again whenever a higher one rises."""
    return [at // 3 ** (count - 1), *(at // 3**power % 3 for power in reversed(range(count - 1)))]


def _hex_lsn(number):
    return f"{0x27 + number // 16:08x}:{0x758:08x}:{8 + number % 16:04x}"


# The numbers gain a digit early on, so that positions compared as plain text come out in the wrong order.
def _postgresql(at):
    return {"schema": "public", "txId": 900, "lsn": 99_960 + 8 * at, "xmin": None}


def _binlog(at):
    file, pos, row = _digits(at, 3)
    return {"server_id": 1, "gtid": None, "file": f"db-bin.{999_999 + file}", "pos": 900 + 60 * pos, "row": 9 + row}


def _sqlserver(at):
    commit, change, serial = _digits(at, 3)
    return {"schema": "dbo", "change_lsn": _hex_lsn(change), "commit_lsn": _hex_lsn(commit), "event_serial_no": serial}


def _db2(at):
    commit, change = _digits(at, 2)
    return {"schema": "SHOP", "change_lsn": _hex_lsn(change), "commit_lsn": _hex_lsn(commit)}


def _oracle(at):
    commit, scn, sequence, record, ssn = _digits(at, 5)
    scns = {"scn": str(999 + scn), "commit_scn": str(9999 + commit), "lcr_position": None}
    return {"schema": "SHOP", **scns, "rs_id": f"0x0034b1.{9 + record:08x}.0010", "ssn": 9 + ssn, "txSeq": 9 + sequence}


POSITIONS = {
    "postgresql": _postgresql,
    "mysql": _binlog,
    "mariadb": _binlog,
    "sqlserver": _sqlserver,
    "db2": _db2,
    "oracle": _oracle,
}
_ABSENT_FROM_SNAPSHOTS = {"change_lsn", "event_serial_no", "commit_scn", "rs_id", "txSeq"}


def event(op, at, before=None, after=None, connector="postgresql", **source):
    """Keywords replace fields of the source block. The connector's own clock runs backwards, as it orders nothing."""
    common = {"version": "3.3.1.Final", "connector": connector, "name": "shop", "ts_ms": millis(at)}
    source = common | {"snapshot": "false", "db": "shop", "table": "t"} | POSITIONS[connector](at) | source
    return {"before": before, "after": after, "source": source, "op": op, "ts_ms": millis(10**7 - at)}


def create(at, row, /, **source):
    return event("c", at, None, row, **source)


def update(at, row, before=None, /, **source):
    return event("u", at, before, row, **source)


def delete(at, row, /, **source):
    return event("d", at, row, None, **source)


def truncate(at, **source):
    return {name: value for name, value in event("t", at, **source).items() if name not in ("before", "after")}


def snapshot(at, row, /, connector="postgresql", **source):
    fields = dict.fromkeys(_ABSENT_FROM_SNAPSHOTS & POSITIONS[connector](at).keys())
    if connector == "oracle":
        fields["scn"] = _oracle(at)["commit_scn"]
    return event("r", at, None, row, connector, **{"snapshot": "true"} | fields | source)


def incremental(at, row, /, connector="postgresql", **source):
    absent = {"lsn": None, "txId": None} if connector == "postgresql" else {}
    return event("r", at, None, row, connector, snapshot="incremental", **absent | source)


def flattened(envelope, *fields):
    """What ExtractNewRecordState makes of an event, with deletes rewritten and these as its `add.fields`."""
    added = {}
    for name in fields:
        of_source = name.removeprefix("source.")
        added["__" + name.replace(".", "_")] = envelope[name] if name in envelope else envelope["source"][of_source]
    return (envelope["after"] or envelope["before"]) | added | {"__deleted": json.dumps(envelope["op"] == "d")}


def field(kind, name=None, **keywords):
    """A Kafka Connect schema."""
    return {"type": kind, "optional": True, **({"name": name, "version": 1} if name else {}), **keywords}


def struct(fields, name=None):
    """A field is a schema, or the name of a plain type."""
    schemas = {column: field(each) if isinstance(each, str) else each for column, each in fields.items()}
    return field("struct", name, fields=[each | {"field": column} for column, each in schemas.items()])


def decimal_field(scale, precision=None):
    parameters = {"scale": str(scale)} | ({"connect.decimal.precision": str(precision)} if precision else {})
    return field("bytes", "org.apache.kafka.connect.data.Decimal", parameters=parameters)


def _plain_types(values):
    return {name: "int64" if isinstance(value, int) else "string" for name, value in values.items()}


def with_schema(payload, **fields):
    """Puts a schema beside an envelope or a flattened row. Columns that are not named are int64 or string."""
    if "source" not in payload:
        return {"schema": struct(_plain_types(payload) | fields, "shop.public.t.Value"), "payload": payload}
    row = struct(_plain_types(payload.get("after") or payload.get("before") or {}) | fields, "shop.public.t.Value")
    source = struct(_plain_types(payload["source"]), f"io.debezium.connector.{payload['source']['connector']}.Source")
    parts = {"before": row, "after": row, "source": source, "op": "string", "ts_ms": "int64"}
    return {"schema": struct(parts, "shop.public.t.Envelope"), "payload": payload}


def base64_of(data):
    return base64.b64encode(data).decode()


def unscaled(number):
    """An integer as a Decimal's bytes."""
    return base64_of(number.to_bytes(max(number, ~number).bit_length() // 8 + 1, signed=True))


def lines(events):
    """Text is taken as a line, and a Decimal is written as a bare number with all its digits."""
    encode = json.JSONEncoder(separators=(",", ":"), ensure_ascii=False, default=lambda number: f"\1{number}").encode
    text = "".join((each if isinstance(each, str) else encode(each)) + "\n" for each in events)
    return re.sub(r'"\\u0001([^"]*)"', r"\1", text)


def pipe(dest, events, *flags, **options):
    return dest.load("-", "--format", "debezium", *flags, stdin=lines(events), **options)


def feed(dest, events, *flags, **options):
    """Pipes events whose key is `id`."""
    return pipe(dest, events, *KEY, *flags, **options)


def feed_split(dest, split, events, *flags):
    """Feeds the events in one load, or in a load each. Returns all that was written to stderr."""
    loads = [[each] for each in events] if split else [events]
    return "".join(feed(dest, each, *flags).stderr for each in loads)


def live(dest, *columns, table="t"):
    """The rows that are neither deleted nor past, as sorted tuples of these columns, or of `id` and `v`."""
    return live_rows(dest, table, columns or ("id", "v"))


def versions(dest, table="t"):
    """A history as sorted tuples of `id`, `v`, and the places at which the version starts and ends."""

    def place(time):
        return time and (time - START).total_seconds()

    rows = dest.rows(table, "id", "_valid_from", "_valid_to", "v")
    return [(key, value, place(start), place(end)) for key, start, end, value in rows]


def source_columns(dest, table="t"):
    """Each column's type, without the bookkeeping."""
    bookkeeping = ("_position", "_is_deleted", "_deleted_at", "_valid_from", "_valid_to", "_is_current")
    return {name: kind for name, kind in dest.columns(table).items() if name not in bookkeeping}


def row(key, value=None, **others):
    return {"id": key, "v": value, **others}
