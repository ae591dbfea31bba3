"""Each form that real Debezium can give to the same changes ends in the same table."""

import pytest

from harness.kafka_connect import converters, flattened
from harness.kafka_events import live_rows

POSITION = "op,table,lsn,source.ts_ms"
FORMS = {
    "envelope": {},
    "flattened with tombstones": flattened("tombstone"),
    "flattened with tombstones and positions": flattened("tombstone", POSITION),
    "flattened and rewritten": flattened("rewrite"),
    "flattened and rewritten with positions": flattened("rewrite", POSITION),
    "flattened and rewritten with tombstones": flattened("rewrite-with-tombstone", POSITION),
}
LARGE = "0123456789" * 400


@pytest.fixture(autouse=True)
def items(database):
    database.sql(f"""
        CREATE TABLE items (id int PRIMARY KEY, name text DEFAULT 'unnamed', body text);
        ALTER TABLE items ALTER body SET STORAGE EXTERNAL;
        INSERT INTO items SELECT n, 'first', n || '{LARGE}' FROM generate_series(1, 6) n""")


def change(capture, lake, statements, *options):
    """Loads what these statements do, and expects the table to equal its source."""
    capture.database.sql(statements)
    capture.catch_up()
    lake.load(capture.url, *options)
    assert lake.tables() == ["items"]
    source = sorted(capture.database.sql("SELECT id, name, body FROM items"))
    assert live_rows(lake, "items", ("id", "name", "body")) == source


@pytest.mark.parametrize("schemas", [True, False], ids=["schemas", "no schemas"])
@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_updates_deletes_and_new_keys_land(lake, debezium, database, form, schemas):
    with debezium.capturing(database, converters(schemas=schemas) | form) as capture:
        for statements in (
            "UPDATE items SET name = 'second' WHERE id = 1; DELETE FROM items WHERE id = 2",
            "DELETE FROM items WHERE id IN (3, 4)",
            "INSERT INTO items VALUES (3, 'again', 'small'); UPDATE items SET name = NULL WHERE id = 5;"
            "UPDATE items SET id = 7, body = 'moved' WHERE id = 6",
        ):
            change(capture, lake, statements, "--table", "items")
    deleted = [row for row in lake.rows("items", "id", "name", "body", "_is_deleted") if row[-1]]
    assert deleted == [(key, "first", f"{key}{LARGE}", True) for key in (2, 4, 6)]
    assert [name for name in lake.columns("items") if name.startswith("__")] == []


@pytest.mark.parametrize("options", [("--deletes", "soft"), ("--deletes", "hard"), ("--mode", "history")], ids=" ".join)
def test_a_large_value_follows_its_row_through_changes_of_key(lake, debezium, database, options):
    with debezium.capturing(database) as capture:
        change(capture, lake, "UPDATE items SET id = id + 10 WHERE id <= 3", *options)
        # Each of the keys 4 to 6 gets another row's value, while its own moves on twice.
        moves = "UPDATE items SET id = id + 20 WHERE id < 10; UPDATE items SET id = id - 7 WHERE id < 20;"
        change(capture, lake, moves + "UPDATE items SET id = id + 10 WHERE id > 20", *options)


def test_heartbeats_transaction_markers_and_logical_messages_are_passed_over(lake, broker, debezium, database):
    with debezium.capturing(database, {"heartbeat.interval.ms": 50, "provide.transaction.metadata": True}) as capture:
        database.sql("DELETE FROM items WHERE id > 1")
        capture.catch_up()
    extras = {f"__debezium-heartbeat.{capture.name}", f"{capture.name}.transaction", f"{capture.name}.message"}
    assert extras <= broker.topic_names()
    assert lake.load(broker.url(f"*{capture.name}*")).table["read"] == 11
    assert (lake.tables(), live_rows(lake, "items")) == (["items"], [(1, "first")])


def test_a_new_column_needs_evolve(lake, debezium, database):
    with debezium.capturing(database) as capture:
        change(capture, lake, "UPDATE items SET name = 'second' WHERE id = 1")
        database.sql("UPDATE items SET name = 'third' WHERE id = 1; ALTER TABLE items ADD stock int")
        database.sql("UPDATE items SET stock = 5 WHERE id = 2")
        capture.catch_up()
        error = lake.load(capture.url, code=1).stderr
        assert "stock" in error and "--schema-policy evolve" in error
        change(capture, lake, "UPDATE items SET stock = 7 WHERE id = 3", "--schema-policy", "evolve")
    assert lake.rows("items", "id", "stock") == sorted(database.sql("SELECT id, stock FROM items"))


def test_an_incremental_snapshot_brings_rows_that_were_never_streamed(lake, debezium, database):
    database.sql("CREATE SCHEMA control; CREATE TABLE control.signals (id text PRIMARY KEY, type text, data text)")
    settings = {"snapshot.mode": "no_data", "signal.data.collection": "control.signals"}
    with debezium.capturing(database, settings) as capture:
        database.sql("UPDATE items SET name = 'second', body = 'small' WHERE id = 1")
        request = '{"data-collections": ["public.items"]}'
        database.sql("INSERT INTO control.signals VALUES ('all', 'execute-snapshot', %s)", [request])
        capture.wait_until(lambda: sum(map(len, capture.topic("items").values().values())) == 7, "the snapshot")
        change(capture, lake, "UPDATE items SET name = 'third' WHERE id = 2; DELETE FROM items WHERE id = 3")
