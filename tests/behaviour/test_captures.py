"""Every capture feeds every mode, and its tables can be reconciled and reset."""

import pytest

from harness.every_mode import assert_feeds_every_mode


@pytest.mark.parametrize("capture", ["full", "cursor", "diff", "trigger", "log"])
def test_every_capture_feeds_every_mode(dest, database, write, capture):
    assert_feeds_every_mode(dest, database, write, capture)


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
