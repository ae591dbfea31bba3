"""Every capture feeds every mode, and its tables can be reconciled and reset."""

import json

import pytest

from harness.kafka_events import live_rows

SHOP = """
CREATE TABLE items (id int PRIMARY KEY, name text, version int NOT NULL DEFAULT 1);
INSERT INTO items VALUES (1, 'axe'), (2, 'bolt'), (3, 'cog')
"""
CHANGES = """
DELETE FROM items WHERE id = 1;
UPDATE items SET name = 'nut', version = 2 WHERE id = 2;
INSERT INTO items VALUES (4, 'saw', 2)
"""
BEFORE = [(1, "axe"), (2, "bolt"), (3, "cog")]
AFTER = [(2, "nut"), (3, "cog"), (4, "saw")]
MODES = ("append", "upsert", "overwrite", "history")


@pytest.mark.parametrize("capture", ["full", "cursor", "diff", "trigger", "log"])
def test_every_capture_feeds_every_mode(dest, database, write, capture):
    database.sql(SHOP)
    defaults = {"capture": capture} | ({"cursor": "version"} if capture == "cursor" else {})
    tables = [{"source_table": "items", "table": dest.name(mode), "mode": mode} for mode in MODES]
    pipeline = write("pipeline.yml", json.dumps({"source": "${SHOP}", "defaults": defaults, "tables": tables}))
    dest.run("run", pipeline, "--install", env={"SHOP": database.url})
    database.sql(CHANGES)
    dest.run("run", pipeline, env={"SHOP": database.url})

    unseen_delete = BEFORE[:1] if capture == "cursor" else []
    assert live_rows(dest, "upsert") == live_rows(dest, "history") == unseen_delete + AFTER
    assert live_rows(dest, "overwrite") == AFTER
    assert dest.rows("history", "id", "name") == sorted({*BEFORE, *AFTER})
    appended = dest.records("append")
    rows = sorted((row["id"], row["name"]) for row in appended if row.get("_op") != "D")
    assert rows == sorted(BEFORE + AFTER if capture == "full" else {*BEFORE, *AFTER})
    assert [row["id"] for row in appended if row.get("_op") == "D"] == ([] if capture in ("full", "cursor") else [1])


def test_a_table_of_many_types_is_reconciled_repaired_and_reset(dest, database):
    database.sql(
        r"""
        CREATE TABLE things (id int PRIMARY KEY, version int, price numeric(38, 9), weight float8, made timestamptz,
                             due timestamp, day date, code bytea, sizes numeric(30, 2)[], name text, ok boolean);
        INSERT INTO things SELECT n, 1, 1e28 + 1e-9, 0.1::float8 + 0.2, '2026-01-02 03:04:05.678901+02',
            '2026-03-29 02:30:00.000001', '1900-01-01', '\x00ff', ARRAY[1e27 + 0.01, NULL], E' é\n', true
        FROM generate_series(1, 3) n;
        INSERT INTO things (id, version, price, weight) VALUES (4, 1, 0, 'NaN')
        """
    )
    arguments = [database.url, "--source-table", "things", "--cursor", "version"]
    dest.load(*arguments)
    database.sql("DELETE FROM things WHERE id = 1; UPDATE things SET price = price + 1e-9 WHERE id = 2")

    found = dest.run("reconcile", *arguments, "--schema", dest.schema, "--rows", "--fix", "--json").table
    assert (found["status"], found["examples"]) == ("repaired", {"extra": [{"id": "1"}], "different": [{"id": "2"}]})
    assert dest.rows("things", "id", "price") == database.sql("SELECT id, price FROM things ORDER BY id")

    database.sql("DELETE FROM things WHERE id = 3")
    dest.run("state", "reset", dest.name("things"))
    assert "  reset: true\n" in dest.run("state", "show", dest.name("things")).stdout
    dest.load(*arguments)
    assert dest.rows("things", "id") == [(2,), (4,)]
