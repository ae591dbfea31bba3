"""--load-id-column stores the id of the load that last changed each row."""

import pytest

from harness.feeding import feed_csv

COLUMN = ("--load-id-column", "batch")


def test_the_column_is_added_to_a_frozen_table_and_remembered(dest):
    feed_csv(dest, "id\n1\n")
    feed_csv(dest, "id\n2\n", "--load-id", "it's ${2}", *COLUMN)
    feed_csv(dest, "id\n3\n", "--load-id", "n3")
    assert dest.rows("t", "id", "batch") == [(1, None), (2, "it's ${2}"), (3, "n3")]


def test_a_row_that_differs_only_in_its_load_id_is_skipped(dest):
    feed_csv(dest, "id,v\n1,a\n2,b\n", "--key", "id", "--load-id", "n1", *COLUMN)
    assert feed_csv(dest, "id,v\n1,a\n2,c\n", "--load-id", "n2").counts == {"read": 2, "updated": 1, "skipped": 1}
    assert dest.rows("t") == [(1, "a", "n1"), (2, "c", "n2")]


@pytest.mark.parametrize("deletes", [(), ("--deletes", "soft"), ("--deletes", "hard")], ids=["plain", "soft", "hard"])
def test_a_load_id_that_orders_the_rows_is_stored_though_nothing_else_changed(dest, deletes):
    feed_csv(dest, "id,v\n1,a\n", "--key", "id", "--order-by", "batch", "--load-id", "n1", *COLUMN, *deletes)
    assert feed_csv(dest, "id,v\n1,a\n", "--load-id", "n3").counts == {"read": 1, "updated": 1}
    assert feed_csv(dest, "id,v\n1,late\n", "--load-id", "n2").counts == {"read": 1, "skipped": 1}
    assert dest.rows("t", "id", "v", "batch") == [(1, "a", "n3")]


def test_an_empty_input_loads_into_a_table_with_the_load_id_in_its_key(dest):
    feed_csv(dest, "op,id\nI,1\n", "--key", "id,batch", "--op-column", "op", "--load-id", "n1", *COLUMN)
    dest.load("-", "--format", "jsonl", "--table", "t", "--load-id", "n2", stdin="")
    assert dest.rows("t", "id", "batch") == [(1, "n1")]


def test_replacing_a_load_swaps_the_rows_with_its_id(dest):
    feed_csv(dest, "id\n1\n2\n", "--load-id", "n1", *COLUMN)
    feed_csv(dest, "id\n2\n", "--load-id", "n2")
    run = feed_csv(dest, "id\n3\n", "--load-id", "n1", "--replace-load")
    assert run.counts == {"read": 1, "inserted": 1} | dest.overwritten(2)
    assert dest.rows("t") == [(2, "n2"), (3, "n1")]


def test_an_input_with_a_column_of_that_name_is_refused(dest):
    assert "--rename batch=NEW_NAME" in feed_csv(dest, "id,batch\n1,x\n", *COLUMN, code=2).stderr
    assert dest.tables() == []
