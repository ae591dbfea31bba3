"""--on-error reject for database values that do not fit."""

import json
from datetime import date

import pytest

from harness.logged import from_log, live
from harness.rejects import REJECT, rejects
from harness.triggered import SqliteShop

DAY = date(2026, 1, 2)


@pytest.fixture
def days(database):
    database.sql("CREATE TABLE t (id int PRIMARY KEY, v date, n int[], at timestamptz DEFAULT '2026-03-02 11:00Z')")
    database.sql(
        "INSERT INTO t VALUES (1, '2026-01-02', '{1}'), (2, 'infinity', '{2}'), (3, '2026-01-02', '{{3},{4}}')"
    )
    database.sql("INSERT INTO t VALUES (4, '2026-01-02', '{4,5}')")
    return database


@pytest.mark.parametrize("capture", ["log", "trigger"])
def test_a_bad_change_is_passed_once_and_the_rows_delete_still_lands(lake, days, capture):
    days.sql("ALTER TABLE t REPLICA IDENTITY FULL")
    arguments = (days.url, "--source-table", "t", "--capture", capture, *REJECT)
    first = lake.load(*arguments, *(["--install"] if capture == "trigger" else []))
    assert sum(table["rejected"] for table in first.tables) == 2
    assert live(lake, "t", "id", "v", "n") == [(1, DAY, [1]), (4, DAY, [4, 5])]

    days.sql("UPDATE t SET v = '-infinity' WHERE id = 1; DELETE FROM t WHERE id = 1")
    days.sql("UPDATE t SET v = '2026-01-02' WHERE id = 2")
    lake.load(*arguments)
    lake.load(*arguments)

    assert live(lake) == [(2, DAY), (4, DAY)]
    found = rejects(lake, "origin", "raw")
    assert [origin for origin, _ in found] == [f"public.t, the row with id {key}" for key in (1, 2, 3)]
    assert json.loads(found[1][1]) == {"id": 2, "v": "infinity", "n": [2], "at": "2026-03-02T11:00:00Z"}


def test_a_value_that_the_tables_type_cannot_hold_is_set_aside(lake, database):
    database.sql("CREATE TABLE t (id int PRIMARY KEY, v bigint); INSERT INTO t VALUES (1, 1), (2, 1000)")
    lake.load(*from_log(database, "--types", "v=tinyint", *REJECT))
    assert (live(lake), rejects(lake, "raw")) == ([(1, 1)], ['{"id":2,"v":1000}'])


@pytest.mark.parametrize("mode", ["upsert", "append"])
def test_a_cursors_overlap_rejects_a_row_once_and_loads_it_when_it_is_corrected(lake, days, mode):
    arguments = (days.url, "--source-table", "t", "--cursor", "at", "--mode", mode)
    assert lake.load(*arguments, *REJECT).counts == {"read": 4, "inserted": 2, "rejected": 2}
    assert lake.load(*arguments, *REJECT).counts == {"read": 4, "skipped": 4}
    days.sql("UPDATE t SET v = '2026-01-02', n = NULL WHERE id IN (2, 3)")
    assert lake.load(*arguments).counts == {"read": 4, "inserted": 2, "skipped": 2}
    assert (live(lake), len(rejects(lake, "raw"))) == ([(key, DAY) for key in (1, 2, 3, 4)], 2)


@pytest.mark.parametrize("capture", ["full", "diff"])
def test_a_capture_that_deletes_absent_keys_fails_and_says_why(lake, tmp_path, capture):
    shop = SqliteShop(tmp_path)
    arguments = (shop.url, "--source-table", "orders", "--capture", capture, *REJECT)
    lake.load(*arguments)
    before = lake.rows("orders")
    shop.sql("UPDATE orders SET amount = 'plenty' WHERE id = 2")
    error = lake.load(*arguments, code=1).stderr
    assert "the row with id 2, column amount" in error and "deletes from default.orders the keys" in error
    assert (lake.tables(), lake.rows("orders")) == (["orders"], before)


def test_sqlite_text_in_a_column_of_numbers_is_set_aside(lake, tmp_path):
    shop = SqliteShop(tmp_path)
    shop.sql("UPDATE orders SET amount = 'plenty' WHERE id = 2")
    lake.load(*shop.arguments("--install", *REJECT))
    assert lake.rows("orders", "id") == [(1,), (3,)]
    assert [json.loads(raw)["amount"] for raw in rejects(lake, "raw", table="orders")] == ["plenty"]
