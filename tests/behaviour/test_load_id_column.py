"""--load-id-column stores the id of the load that last changed each row."""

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


def test_replacing_a_load_swaps_the_rows_with_its_id(dest):
    feed_csv(dest, "id\n1\n2\n", "--load-id", "n1", *COLUMN)
    feed_csv(dest, "id\n2\n", "--load-id", "n2")
    run = feed_csv(dest, "id\n3\n", "--load-id", "n1", "--replace-load")
    assert run.counts == {"read": 1, "inserted": 1} | dest.overwritten(2)
    assert dest.rows("t") == [(2, "n2"), (3, "n1")]


def test_an_input_with_a_column_of_that_name_is_refused(dest):
    assert "--rename batch=NEW_NAME" in feed_csv(dest, "id,batch\n1,x\n", *COLUMN, code=2).stderr
    assert dest.tables() == []
