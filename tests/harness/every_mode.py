"""One read of a table in PostgreSQL or MySQL that feeds a table in each mode."""

import json

from harness.kafka_events import live_rows

SHOP = """
CREATE TABLE items (id int PRIMARY KEY, name text, version int NOT NULL DEFAULT 1);
INSERT INTO items (id, name) VALUES (1, 'axe'), (2, 'bolt'), (3, 'cog')
"""
CHANGES = """
DELETE FROM items WHERE id = 1;
UPDATE items SET name = 'nut', version = 2 WHERE id = 2;
INSERT INTO items VALUES (4, 'saw', 2)
"""
BEFORE = [(1, "axe"), (2, "bolt"), (3, "cog")]
AFTER = [(2, "nut"), (3, "cog"), (4, "saw")]
MODES = ("append", "upsert", "overwrite", "history")


def assert_feeds_every_mode(dest, database, write, capture):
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
