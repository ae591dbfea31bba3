"""PostgreSQL's log feeds every destination."""

import pytest

from harness.logged import LARGE, from_log, live, make_t


@pytest.mark.parametrize("mode", ["upsert", "history"])
def test_the_table_follows_updates_new_keys_and_a_truncation(dest, database, mode):
    make_t(database, rows=3).sql(f"UPDATE t SET v = '{LARGE}' WHERE id = 1")
    dest.load(*from_log(database, "--mode", mode))
    database.sql("UPDATE t SET id = 9 WHERE id = 1; UPDATE t SET v = 'b' WHERE id = 2; DELETE FROM t WHERE id = 3")

    dest.load(*from_log(database))

    assert live(dest) == [(2, "b"), (9, LARGE)]
    database.sql("TRUNCATE t; INSERT INTO t VALUES (2, 'c')")
    dest.load(*from_log(database))
    assert live(dest) == [(2, "c")]
