"""Messages as Debezium's PostgreSQL connector sends them, for a table of (id, name), with schemas off."""

import json


def event(op, key, name, lsn, table="t"):
    row = {"id": key, "name": name}
    source = {"connector": "postgresql", "db": "shop", "schema": "public", "table": table, "lsn": lsn}
    source |= {"ts_ms": 1_700_000_000_000 + (lsn or 0), "snapshot": "true" if op == "r" else "false"}
    before, after = (row, None) if op == "d" else (None, row)
    return {"id": key}, {"before": before, "after": after, "source": source, "op": op, "ts_ms": 1_800_000_000_000}


def line(op, key, name, lsn, **members):
    """The event as a file or a pipe has it."""
    return json.dumps(event(op, key, name, lsn)[1] | members) + "\n"


def inserts(keys, table="t"):
    """A new row for each key, which is its position too."""
    return [event("c", key, f"n{key}", key, table) for key in keys]


def inserted(keys):
    return [(key, f"n{key}") for key in keys]


def tombstone(key):
    return {"id": key}, None


def live_rows(dest, table="t", columns=("id", "name")):
    """The sorted rows that are neither marked as deleted nor closed."""
    rows = [row for row in dest.records(table) if not row.get("_is_deleted") and row.get("_is_current", True)]
    return sorted(tuple(row[name] for name in columns) for row in rows)
