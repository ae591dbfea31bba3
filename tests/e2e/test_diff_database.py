"""--capture diff and full on PostgreSQL."""

import pytest

from harness.table_folder import contents


@pytest.fixture
def load(lake, database):
    database.sql("CREATE TABLE stock (sku text PRIMARY KEY, count int); INSERT INTO stock VALUES ('a', 1), ('b', 2)")
    return lambda *options, **how: lake.load(database.url, "--source-table", "stock", *options, **how)


DIFF = ("--capture", "diff", "--deletes", "hard")


def test_only_what_changed_is_written(lake, database, load):
    load(*DIFF)
    database.sql("DELETE FROM stock WHERE sku = 'a'; INSERT INTO stock VALUES ('A', 1), ('a ', NULL)")
    assert load(*DIFF).counts == {"read": 4, "inserted": 2, "deleted": 1, "skipped": 1}
    assert lake.rows("stock") == [("A", 1), ("a ", None), ("b", 2)]
    before = set(contents(lake.folder))
    assert load(*DIFF).counts == {"read": 3, "skipped": 3}
    assert set(contents(lake.folder)) == before


@pytest.mark.parametrize("mode", ["upsert", "history"])
def test_a_full_read_of_the_same_rows_makes_no_version(lake, load, mode):
    load("--mode", mode)
    before = lake.version("stock")
    assert load().counts == {"read": 2, "skipped": 2}
    assert lake.version("stock") == before


def test_an_added_column_changes_only_the_rows_that_have_a_value(lake, database, load):
    load(*DIFF)
    database.sql("ALTER TABLE stock ADD note text; UPDATE stock SET note = 'low' WHERE sku = 'a'")
    assert "note (string) is new" in load(*DIFF, code=1).stderr
    assert load(*DIFF, "--schema-policy", "evolve").counts == {"read": 2, "updated": 1, "skipped": 1}
    assert lake.rows("stock") == [("a", 1, "low"), ("b", 2, None)]


def test_a_read_that_fails_deletes_nothing(lake, database, load):
    database.sql("INSERT INTO stock SELECT n::text, n FROM generate_series(1, 200000) n")
    load(*DIFF)
    assert "division by zero" in load(*DIFF, "--where", "1 / (count - 199999) = 0", code=1).stderr
    assert lake.delta("stock").to_pyarrow_dataset().count_rows() == 200_002


def test_a_narrower_filter_deletes_the_rows_outside_it(lake, load):
    load(*DIFF)
    load(*DIFF, "--where", "count > 1")
    assert lake.rows("stock") == [("b", 2)]


def test_a_diff_takes_over_from_full_reads(lake, database, load):
    load()
    database.sql("DELETE FROM stock WHERE sku = 'a'")
    load(*DIFF)
    assert lake.rows("stock") == [("b", 2)]


def test_another_load_is_undone_for_the_rows_of_this_source_alone(lake, load, write):
    load(*DIFF)
    lake.load(write("stock.csv", "sku,count\na,99\nz,0\n"))
    load(*DIFF)
    assert lake.rows("stock") == [("a", 1), ("b", 2), ("z", 0)]


def test_a_dry_run_counts_the_changes_and_keeps_the_digests(lake, database, load):
    load(*DIFF)
    database.sql("DELETE FROM stock WHERE sku = 'a'")
    assert "would apply 1 change" in load(*DIFF, "--dry-run").table["note"]
    assert load(*DIFF).counts == {"read": 2, "deleted": 1, "skipped": 1}


def test_a_column_that_comes_back_brings_its_nulls(lake, database, load):
    load(*DIFF)
    load(*DIFF, "--columns", "sku", "--schema-policy", "evolve")
    database.sql("UPDATE stock SET count = NULL WHERE sku = 'a'")
    load(*DIFF)
    assert lake.rows("stock") == [("a", None), ("b", 2)]
    before = set(contents(lake.folder))
    assert load(*DIFF).counts == {"read": 2, "skipped": 2}
    assert set(contents(lake.folder)) == before
