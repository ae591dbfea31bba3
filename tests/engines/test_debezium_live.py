"""Real PostgreSQL, Debezium and Kafka. The loader is killed while writes go on, and ends equal to the source."""

import random
import signal
import time
from itertools import pairwise

import pytest

from harness import busy_shop
from harness.following import following, ledger_reads
from harness.kafka_events import live_rows
from harness.program import KILLED
from harness.steps import COMMIT, FINISH, SEAL

UNAVAILABLE = b"__debezium_unavailable_value"


@pytest.fixture
def capture(debezium, database):
    """The shop, with its snapshot in Kafka."""
    database.sql(busy_shop.SETUP)
    with debezium.capturing(database, {"schema.include.list": "public"}) as running:
        running.catch_up()
        yield running


def kill_after_a_commit(dest, *arguments):
    with following(dest, *arguments) as follower:
        follower.wait_for_reads(1)
        time.sleep(random.random() / 2)
        follower.stop(signal.SIGKILL, code=KILLED)


def load_through_kills(lake, capture, *options):
    arguments = capture.url, *options, "--commit-rows", 70, "--commit-seconds", 1
    with busy_shop.writing(capture.database):
        for turn, step in enumerate([SEAL, COMMIT, FINISH]):
            with following(lake, *arguments, fault=f"kill_before:{turn + 2}:{step}") as follower:
                follower.end(code=KILLED)
            kill_after_a_commit(lake, *arguments)
            if turn == 1:
                capture.database.sql("TRUNCATE baskets; INSERT INTO baskets VALUES (1)")
        with following(lake, *arguments) as follower:
            follower.wait_for_reads(1)
            follower.stop()
    capture.catch_up()
    lake.load(capture.url, *options)

    assert_equal_to_source(lake, capture, busy_shop.COLUMNS)
    assert ledger_reads(lake, "accounts") == len(events(capture, "accounts"))
    assert any(UNAVAILABLE in event and b'"op":"c"' in event for event in events(capture, "documents"))


def events(capture, table):
    return [value for values in capture.topic(table).values().values() for value in values if value]


def assert_equal_to_source(dest, capture, tables):
    assert dest.tables() == sorted(tables)
    for table in tables:
        assert live_rows(dest, table, busy_shop.COLUMNS[table]) == busy_shop.source_rows(capture.database, table), table


def test_soft_deletes_keep_a_row_for_every_key_that_there_ever_was(lake, capture):
    load_through_kills(lake, capture)
    for table in ("accounts", "documents"):
        assert lake.rows(table, "id") == sorted({(key,) for key, _ in busy_shop.versions(capture.database, table)})
        assert {(row["_is_deleted"], row["_deleted_at"] is None) for row in lake.records(table)} == {
            (False, True),
            (True, False),
        }


def test_hard_deletes_leave_just_the_rows_of_the_source(lake, capture):
    load_through_kills(lake, capture, "--deletes", "hard")
    for table, columns in busy_shop.COLUMNS.items():
        assert lake.rows(table, *columns) == busy_shop.source_rows(capture.database, table)


def test_a_history_has_every_committed_version_once_and_in_order(lake, capture):
    load_through_kills(lake, capture, "--mode", "history")
    for table in ("accounts", "documents", "baskets"):
        assert lake.rows(table, "id", "revision") == busy_shop.versions(capture.database, table), table
        spans = lake.rows(table, "id", "_position", "_valid_from", "_valid_to")
        for (key, _, start, end), (next_key, _, next_start, _) in pairwise(spans):
            assert key != next_key or start <= end <= next_start, (table, key)


def test_the_warehouse_ends_equal_to_the_source(unity, capture):
    tables = ["baskets", "documents"]
    arguments = capture.url, "--source-table", ",".join(tables)
    with following(unity, *arguments, "--commit-seconds", 1) as follower:
        follower.wait_for_reads(1)
        with busy_shop.writing(capture.database):
            capture.wait_until(lambda: len(events(capture, "documents")) > 150, "the shop to be busy")
            capture.database.sql("TRUNCATE baskets; INSERT INTO baskets VALUES (1)")
            follower.stop(signal.SIGKILL, code=KILLED)
    capture.catch_up()
    unity.load(*arguments)
    assert_equal_to_source(unity, capture, tables)
