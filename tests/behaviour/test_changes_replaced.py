"""--replace-load among loads of changes."""

import pytest

from harness.change_model import MODES, feed_file, live


@pytest.mark.parametrize("mode", ["soft", "hard", "history"])
def test_a_replaced_load_takes_its_deletes_with_it_and_later_loads_keep_theirs(dest, write, mode):
    feed_file(dest, write, "n1", "I,1,1,a I,2,1,a D,6,5,", *MODES[mode])
    feed_file(dest, write, "n2", "D,1,5, D,3,5, D,4,5, U,2,3,a")
    feed_file(dest, write, "n3", "I,3,2,c D,7,5,")
    feed_file(dest, write, "n2", "D,2,2, D,5,5,", "--replace-load")
    assert live(dest) == [(1, "a"), (3, "c")]
    feed_file(dest, write, "n4", "I,4,1,d I,5,1,late I,6,1,late I,7,1,late")
    assert live(dest) == [(1, "a"), (3, "c"), (4, "d")]


@pytest.mark.parametrize("flags", [("--key", "id"), ("--partition-by", "p")], ids=["upsert", "partitioned append"])
def test_a_second_replacement_keeps_the_first(dest, write, flags):
    for number in (1, 2, 3):
        dest.load(write("t.csv", f"id,p\n{number},a\n"), "--load-id", f"n{number}", *flags)
    for number in (1, 3, 2):
        dest.load(write("t.csv", f"id,p\n{number}0,a\n"), "--load-id", f"n{number}", "--replace-load")
        if number == 3:
            assert dest.rows("t", "id") == [(2,), (10,), (30,)]
    assert dest.rows("t", "id") == [(10,), (20,), (30,)]


@pytest.mark.parametrize("change", [("--key", "id,v"), ("--order-by", "seq"), ("--deletes", "hard")], ids=str)
def test_a_full_refresh_that_changed_the_rule_is_replaced_only_by_an_overwrite(lake, write, change):
    def load(load_id, lines, *flags, **options):
        return lake.load(write("t.csv", f"op,id,seq,v\n{lines}\n"), "--load-id", load_id, *flags, **options)

    load("n1", "I,1,1,a\nD,2,1,a", "--key", "id", "--op-column", "op")
    load("n2", "I,3,1,b", "--full-refresh", *change)
    refused = load("n2", "I,2,2,c", "--replace-load", code=1)
    assert "the rows before it have" in refused.table["error"]
    assert "the rows that it removed come back" in refused.stderr
    load("n2", "I,2,2,c", "--replace-load", "--mode", "overwrite")
    assert lake.rows("t", "id", "v") == [(2, "c")]


def test_a_replacement_brings_no_deletes_to_plain_loads_that_would_not_see_them(lake, write):
    lake.load(write("t.csv", "id,seq\n1,1\n"), "--load-id", "n1", "--key", "id", "--order-by", "seq")
    lake.load(write("t.csv", "id,seq\n2,5\n"), "--load-id", "n2")
    lake.load(write("t.csv", "op,id,seq\nD,1,2\n"), "--load-id", "n3", "--op-column", "op")
    refused = lake.load(write("t.csv", "op,id,seq\nD,2,1\n"), "--load-id", "n1", "--replace-load", code=1)
    assert "load n2 would have no deletes" in refused.table["error"]
    assert lake.rows("t", "id", "_is_deleted") == [(1, True), (2, False)]


def test_an_append_can_be_replaced_after_the_table_was_given_a_key(lake, write):
    for number, flags in ((1, ()), (2, ()), (3, ("--key", "id"))):
        lake.load(write("t.csv", f"id\n{number}\n"), "--load-id", f"n{number}", *flags)
    lake.load(write("t.csv", "id\n10\n"), "--load-id", "n1", "--replace-load")
    assert lake.rows("t") == [(2,), (3,), (10,)]
