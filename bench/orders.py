"""The `orders` workload: twelve columns of the usual kinds, each row a pure function of its key and revision."""

import json
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, timedelta
from typing import Any

STREAM = "shop-orders"
_ROWS_PER_STATE = 10_000
_FIRST_ORDER = datetime(2026, 1, 1, tzinfo=UTC)
_FIRST_EXTRACTION = datetime(2026, 6, 1, tzinfo=UTC)
_WORD = (1 << 64) - 1
STATUSES = ("new", "paid", "packed", "shipped", "delivered", "returned")
CITIES = ("Lisbon", "Zürich", "Osaka", "São Paulo", "Nairobi", "Denver", "Kraków", "Perth")
NOTE_WORDS = ("leave", "at", "door", "ring", "twice", "fragile", "gift", '"urgent"', "café", "C:\\dock")


def _optional(kind: str, **keywords: Any) -> dict[str, Any]:
    return {"type": [kind, "null"], **keywords}


SCHEMA = {
    "type": "object",
    "required": ["order_id"],
    "properties": {
        "order_id": {"type": "integer"},
        "customer_id": _optional("integer"),
        "status": _optional("string"),
        "amount": _optional("number", multipleOf=0.01),
        "quantity": _optional("integer"),
        "discount": _optional("number"),
        "is_gift": _optional("boolean"),
        "email": _optional("string"),
        "note": _optional("string"),
        "order_date": _optional("string", format="date"),
        "source_updated_at": _optional("string", format="date-time"),
        "shipping": _optional("object", properties={"city": {"type": "string"}, "zip": {"type": "string"}}),
    },
}
SQL_TYPES = {
    "order_id": "BIGINT",
    "customer_id": "BIGINT",
    "status": "VARCHAR",
    "amount": "DECIMAL(18, 2)",
    "quantity": "BIGINT",
    "discount": "DOUBLE",
    "is_gift": "BOOLEAN",
    "email": "VARCHAR",
    "note": "VARCHAR",
    "order_date": "DATE",
    "source_updated_at": "TIMESTAMPTZ",
    "shipping": "VARCHAR",
}


def _scramble(key: int, revision: int) -> int:
    mixed = (0x9E3779B97F4A7C15 * (key + 1) + 0xD1B54A32D192ED03 * revision) & _WORD
    mixed = (0xBF58476D1CE4E5B9 * (mixed ^ mixed >> 31)) & _WORD
    return mixed ^ mixed >> 29


def row(key: int, revision: int = 0) -> dict[str, Any]:
    noise = _scramble(key, revision)

    def draw(shift: int, choices: int) -> int:
        return (noise >> shift) % choices

    customer = draw(0, 500_000)
    placed = _FIRST_ORDER + timedelta(seconds=key)
    return {
        "order_id": key,
        "customer_id": customer,
        "status": STATUSES[draw(20, 6)],
        "amount": draw(8, 1_000_000) / 100,
        "quantity": 1 + draw(30, 20),
        "discount": draw(12, 1000) / 4000 if draw(0, 3) == 0 else None,
        "is_gift": draw(0, 11) == 0,
        "email": f"user{customer}@example.com",
        "note": None if draw(0, 4) else " ".join(NOTE_WORDS[draw(8 + 6 * word, 10)] for word in range(6)),
        "order_date": str(placed.date()),
        "source_updated_at": (placed + timedelta(revision, 0, draw(0, 1_000_000))).isoformat(),
        "shipping": {"city": CITIES[draw(40, 8)], "zip": str(draw(0, 99_991)).zfill(5)},
    }


def singer_lines(keys: Iterable[int], revision: int = 0, with_times: bool = False) -> Iterator[str]:
    """`with_times` adds `time_extracted` to each record, as taps on the Singer SDK do."""
    encode = json.JSONEncoder(separators=(",", ":")).encode

    def state(rows: int) -> str:
        return encode({"type": "STATE", "value": {"bookmarks": {STREAM: {"rows": rows}}}}) + "\n"

    yield encode({"type": "SCHEMA", "stream": STREAM, "schema": SCHEMA, "key_properties": ["order_id"]}) + "\n"
    rows = 0
    for rows, key in enumerate(keys, 1):
        message = {"type": "RECORD", "stream": STREAM, "record": row(key, revision)}
        if with_times:
            message["time_extracted"] = (_FIRST_EXTRACTION + timedelta(microseconds=37 * rows)).isoformat()
        yield encode(message) + "\n"
        if rows % _ROWS_PER_STATE == 0:
            yield state(rows)
    if rows % _ROWS_PER_STATE:
        yield state(rows)
