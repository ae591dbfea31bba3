"""What append, upsert and overwrite make of a table, and what the table remembers of them."""

from harness.feeding import feed_csv

ORDERED = ("--key", "id", "--order-by", "seq")


def test_with_no_key_every_row_is_appended_even_a_repeated_one(dest):
    assert feed_csv(dest, "id,v\n1,a\n1,a\n").counts == {"read": 2, "inserted": 2}
    assert feed_csv(dest, "id,v\n1,a\n2,b\n").counts == {"read": 2, "inserted": 2}
    assert dest.rows("t") == [(1, "a"), (1, "a"), (1, "a"), (2, "b")]
    assert dest.columns("t") == {"id": "bigint", "v": "string"}


def test_with_no_order_the_last_arrival_wins_and_an_identical_row_is_skipped(dest):
    first = feed_csv(dest, "id,v\n1,a\n2,b\n1,c\n3,d\n3,d\n", "--key", "id")
    assert first.counts == {"read": 5, "inserted": 3, "skipped": 2}
    assert dest.rows("t") == [(1, "c"), (2, "b"), (3, "d")]

    second = feed_csv(dest, "id,v\n1,e\n2,b\n3,\n4,f\n", "--key", "id")
    assert second.counts == {"read": 4, "inserted": 1, "updated": 2, "skipped": 1}
    assert dest.rows("t") == [(1, "e"), (2, "b"), (3, None), (4, "f")]


def test_within_a_load_the_highest_position_wins_and_a_tie_goes_to_the_later_row(dest):
    run = feed_csv(dest, "id,seq,v\n1,10,new\n1,9,stale\n2,5,early\n2,5,late\n3,-1,same\n3,-1,same\n", *ORDERED)
    assert run.counts == {"read": 6, "inserted": 3, "skipped": 3}
    assert dest.rows("t") == [(1, 10, "new"), (2, 5, "late"), (3, -1, "same")]


def test_across_loads_stale_and_identical_rows_are_skipped_and_ties_and_newer_rows_land(dest):
    feed_csv(dest, "id,seq,v\n1,5,a\n2,5,a\n3,5,a\n4,5,a\n5,5,a\n", *ORDERED)
    run = feed_csv(dest, "id,seq,v\n1,4,stale\n2,5,a\n3,5,tie\n4,6,newer\n5,6,a\n6,1,new\n", *ORDERED)
    assert run.counts == {"read": 6, "inserted": 1, "updated": 3, "skipped": 2}
    assert dest.rows("t") == [(1, 5, "a"), (2, 5, "a"), (3, 5, "tie"), (4, 6, "newer"), (5, 6, "a"), (6, 1, "new")]


def test_a_compound_order_compares_its_columns_from_the_left(dest):
    feed_csv(dest, "id,day,seq\n1,2,1\n2,2,9\n", "--key", "id", "--order-by", "day,seq")
    assert feed_csv(dest, "id,day,seq\n1,1,99\n2,2,10\n").counts == {"read": 2, "updated": 1, "skipped": 1}
    assert dest.rows("t") == [(1, 2, 1), (2, 2, 10)]


def test_a_compound_key_matches_only_when_every_part_does(dest):
    feed_csv(dest, "a,b,v\nx,yz,1\nxy,z,2\nx,z,3\n", "--key", "a,b")
    run = feed_csv(dest, "a,b,v\nxy,z,4\nz,x,5\n", "--key", "b,a")
    assert run.counts == {"read": 2, "inserted": 1, "updated": 1}
    assert dest.rows("t") == [("x", "yz", 1), ("x", "z", 3), ("xy", "z", 4), ("z", "x", 5)]


def test_null_keys_equal_each_other_and_nothing_else(dest):
    first = feed_csv(dest, "a,b,v\n,,1\n,,2\n0,,3\n,0,4\n0,0,5\n", "--key", "a,b")
    assert first.counts == {"read": 5, "inserted": 4, "skipped": 1}
    assert feed_csv(dest, "a,b,v\n,,6\n0,,7\n").counts == {"read": 2, "updated": 2}
    assert dest.rows("t") == [(None, None, 6), (None, 0, 4), (0, None, 7), (0, 0, 5)]


def test_a_null_position_in_the_input_fails_the_load_at_its_line(dest, write):
    feed_csv(dest, "id,seq\n1,1\n", *ORDERED)
    run = dest.load(write("t.csv", "id,seq\n1,2\n2,\n"), code=1)
    assert "t.csv, line 3, column seq" in run.stderr
    assert run.table["status"] == "failed"
    assert dest.rows("t") == [(1, 1)]


def test_a_null_position_in_the_table_is_the_lowest(dest):
    feed_csv(dest, "id,seq\n1,\n2,7\n")
    assert feed_csv(dest, "id,seq\n1,-5\n2,-5\n", *ORDERED).counts == {"read": 2, "updated": 1, "skipped": 1}
    assert dest.rows("t") == [(1, -5), (2, 7)]


def test_an_overwrite_replaces_the_rows_and_the_next_load_appends_again(dest):
    feed_csv(dest, "id\n1\n2\n3\n")
    assert feed_csv(dest, "id\n4\n4\n", "--mode", "overwrite").counts == {"read": 2, "inserted": 2} | dest.overwritten(
        3
    )
    feed_csv(dest, "id\n5\n")
    assert dest.rows("t") == [(4,), (4,), (5,)]


def test_a_keyed_overwrite_keeps_one_row_a_key_and_the_next_load_upserts_again(dest):
    feed_csv(dest, "id,seq\n1,9\n2,9\n", *ORDERED)
    run = feed_csv(dest, "id,seq\n1,2\n1,1\n3,1\n", "--mode", "overwrite")
    assert run.counts == {"read": 3, "inserted": 2, "skipped": 1} | dest.overwritten(2)
    assert feed_csv(dest, "id,seq\n3,2\n").counts == {"read": 1, "updated": 1}
    assert dest.rows("t") == [(1, 2), (3, 2)]


def test_overwriting_with_no_rows_needs_allow_empty(dest):
    feed_csv(dest, "id\n1\n2\n")
    assert "--allow-empty" in feed_csv(dest, "id\n", "--mode", "overwrite", code=1).stderr
    assert dest.rows("t") == [(1,), (2,)]
    assert feed_csv(dest, "id\n", "--mode", "overwrite", "--allow-empty").counts == dest.overwritten(2)
    assert dest.rows("t") == []


def test_a_full_refresh_of_an_upsert_removes_the_absent_keys_but_all_only_with_allow_empty(dest):
    feed_csv(dest, "id,v\n1,a\n2,b\n3,c\n", "--key", "id")
    run = feed_csv(dest, "id,v\n1,a\n2,x\n4,d\n", "--full-refresh")
    assert run.counts == {"read": 3, "inserted": 1, "updated": 1, "skipped": 1, "purged": 1}
    assert "--allow-empty" in feed_csv(dest, "id,v\n", "--full-refresh", code=1).stderr
    assert dest.rows("t") == [(1, "a"), (2, "x"), (4, "d")]


def test_a_full_refresh_of_an_append_replaces_the_rows_once(dest):
    feed_csv(dest, "id\n1\n2\n")
    assert feed_csv(dest, "id\n3\n", "--full-refresh").counts == {"read": 1, "inserted": 1} | dest.overwritten(2)
    feed_csv(dest, "id\n4\n")
    assert dest.rows("t") == [(3,), (4,)]


def test_a_load_that_forgets_the_key_and_order_gets_the_remembered_ones(dest):
    feed_csv(dest, "id,seq\n1,5\n2,5\n", *ORDERED)
    assert "upsert, key id, order by seq" in feed_csv(dest, "id,seq\n1,4\n2,6\n").stderr
    assert dest.rows("t") == [(1, 5), (2, 6)]


def test_another_key_or_order_is_refused_until_a_full_refresh_and_then_remembered(dest):
    feed_csv(dest, "id,seq,v\n1,1,a\n", *ORDERED)
    for flags in (("--key", "v", "--force"), ("--order-by", "v")):
        assert "--full-refresh" in feed_csv(dest, "id,seq,v\n2,2,b\n", *flags, code=1).stderr
    assert dest.rows("t") == [(1, 1, "a")]

    feed_csv(dest, "id,seq,v\n2,2,b\n2,2,c\n", "--key", "v", "--full-refresh")
    feed_csv(dest, "id,seq,v\n3,3,b\n")
    assert dest.rows("t") == [(2, 2, "c"), (3, 3, "b")]


def test_an_upsert_with_no_key_is_bad_usage(dest):
    assert "--key" in feed_csv(dest, "id\n1\n", "--mode", "upsert", code=2).stderr
    assert dest.tables() == []
