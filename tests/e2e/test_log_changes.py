"""Each kind of change in PostgreSQL's log, in each mode."""

import pytest

from harness.logged import LARGE, from_log, live, make_t, publications, slots


@pytest.fixture
def shop(database):
    return make_t(database)


def test_a_snapshot_is_followed_by_just_the_committed_changes(lake, shop):
    assert lake.load(*from_log(shop)).counts == {"read": 2, "inserted": 2}
    shop.sql("INSERT INTO t VALUES (3, 'c'); UPDATE t SET v = NULL WHERE id = 1; DELETE FROM t WHERE id = 2")
    shop.sql("BEGIN; INSERT INTO t VALUES (4, 'never'); ROLLBACK")

    assert lake.load(*from_log(shop)).counts == {"read": 3, "inserted": 1, "updated": 1, "deleted": 1}

    assert lake.rows("t", "id", "v", "_is_deleted") == [(1, None, False), (2, "a", True), (3, "c", False)]
    version = lake.version("t")
    assert lake.load(*from_log(shop)).counts == {}
    assert lake.version("t") == version


def test_a_transaction_that_commits_after_a_later_one_is_not_skipped(lake, shop):
    lake.load(*from_log(shop))
    with shop.connect() as slow, slow.transaction():
        slow.execute("INSERT INTO t VALUES (3, 'slow')")
        shop.sql("UPDATE t SET v = 'quick' WHERE id = 1")
        lake.load(*from_log(shop))
        assert live(lake) == [(1, "quick"), (2, "a")]
        slow.execute("UPDATE t SET v = 'slow' WHERE id = 1")
    lake.load(*from_log(shop))

    assert live(lake) == [(1, "slow"), (2, "a"), (3, "slow")]


def test_a_commit_that_did_not_wait_for_the_disk_is_loaded(lake, shop):
    lake.load(*from_log(shop))
    shop.sql("SET synchronous_commit = off; INSERT INTO t VALUES (3, 'c')")

    assert lake.load(*from_log(shop)).counts == {"read": 1, "inserted": 1}


def test_a_history_has_each_version_from_its_commit_on(lake, shop):
    lake.load(*from_log(shop, "--mode", "history"))
    ((before,),) = shop.sql("SELECT now()")
    for statement in ("UPDATE t SET v = 'b'", "UPDATE t SET v = 'b'", "DELETE FROM t WHERE id = 2"):
        shop.sql(statement)
    ((after,),) = shop.sql("SELECT now()")

    lake.load(*from_log(shop))

    versions = [(1, "a", False), (1, "b", True), (2, "a", False), (2, "b", False)]
    assert lake.rows("t", "id", "v", "_is_current") == versions
    assert all(before < start < after for v, start in lake.rows("t", "v", "_valid_from") if v == "b")


def test_an_append_stores_each_event_in_order(lake, shop):
    lake.load(*from_log(shop, "--mode", "append"))
    shop.sql(f"UPDATE t SET v = '{LARGE}' WHERE id = 1; UPDATE t SET id = 7 WHERE id = 1; TRUNCATE t")

    lake.load(*from_log(shop))

    assert [event[1:] for event in lake.rows("t", "_position", "_op", "id", "v", "_unchanged")] == [
        ("U", 1, "a", None),
        ("U", 2, "a", None),
        ("U", 1, LARGE, None),
        ("D", 1, None, None),
        ("U", 7, None, "v"),
        ("T", None, None, None),
    ]


def test_an_update_of_a_table_with_no_key_is_appended_as_both_its_rows(lake, database):
    database.sql("CREATE TABLE t (a int, b int); ALTER TABLE t REPLICA IDENTITY FULL; INSERT INTO t VALUES (1, 1)")
    lake.load(*from_log(database, "--mode", "append"))
    database.sql("UPDATE t SET b = 2")

    lake.load(*from_log(database))

    assert [event[1:] for event in lake.rows("t", "_position", "_op", "b")] == [("U", 1), ("D", 1), ("U", 2)]


def test_an_overwrite_reads_the_table_again_and_needs_no_slot(lake, shop):
    lake.load(*from_log(shop, "--mode", "overwrite"))
    shop.sql("DELETE FROM t WHERE id = 1")

    lake.load(*from_log(shop))

    assert lake.rows("t", "id") == [(2,)]
    assert slots(shop) == publications(shop) == []
    shop.sql("UPDATE t SET id = 3")
    lake.load(*from_log(shop, "--mode", "upsert"))
    shop.sql("INSERT INTO t VALUES (4, 'd')")
    lake.load(*from_log(shop))
    assert live(lake) == [(3, "a"), (4, "d")]


def test_the_stream_goes_on_after_one_overwrite(lake, shop):
    lake.load(*from_log(shop))
    shop.sql("DELETE FROM t WHERE id = 1")
    lake.load(*from_log(shop, "--mode", "overwrite"))
    shop.sql("INSERT INTO t VALUES (3, 'c')")

    assert lake.load(*from_log(shop)).counts == {"read": 1, "inserted": 1}
    assert live(lake) == [(2, "a"), (3, "c")]


@pytest.mark.parametrize("identity", ["DEFAULT", "FULL"])
@pytest.mark.parametrize("mode", [("--deletes", "soft"), ("--deletes", "hard"), ("--mode", "history")], ids=" ".join)
def test_large_values_that_did_not_change_are_kept_even_under_a_new_key(lake, database, identity, mode):
    database.sql(f"CREATE TABLE t (id int PRIMARY KEY, n int, v text); ALTER TABLE t REPLICA IDENTITY {identity}")
    database.sql(f"INSERT INTO t SELECT id, 0, id || '{LARGE}' FROM generate_series(1, 3) id")
    lake.load(*from_log(database, *mode))
    database.sql("UPDATE t SET n = 1 WHERE id = 1; UPDATE t SET id = 20 WHERE id = 2")
    database.sql(f"INSERT INTO t VALUES (4, 0, '4{LARGE}'); UPDATE t SET id = 40 WHERE id = 4")
    database.sql("UPDATE t SET id = 2 WHERE id = 3; UPDATE t SET id = 3 WHERE id = 20; UPDATE t SET n = 2 WHERE id > 1")

    lake.load(*from_log(database))

    assert live(lake, "t", "id", "n", "v") == database.sql("SELECT * FROM t ORDER BY id")


def test_a_key_that_is_stored_out_of_its_row_is_still_known(lake, database):
    database.sql("CREATE TABLE t (id text PRIMARY KEY, v int); ALTER TABLE t ALTER id SET STORAGE EXTERNAL")
    database.sql("INSERT INTO t VALUES (%s, 1)", [LARGE[:2500]])
    lake.load(*from_log(database))
    database.sql("UPDATE t SET v = 2")

    assert lake.load(*from_log(database)).counts == {"read": 1, "updated": 1}
    assert live(lake) == [(LARGE[:2500], 2)]


def test_another_key_than_the_primary_one_is_followed_through_a_full_identity(lake, database):
    database.sql("CREATE TABLE t (id int PRIMARY KEY, v text UNIQUE); ALTER TABLE t REPLICA IDENTITY FULL")
    database.sql("INSERT INTO t VALUES (1, 'a'), (2, 'b')")
    lake.load(*from_log(database, "--key", "v"))
    database.sql("UPDATE t SET id = 9 WHERE v = 'a'; UPDATE t SET v = 'c' WHERE id = 2")

    assert lake.load(*from_log(database)).counts == {"read": 3, "inserted": 1, "updated": 1, "deleted": 1}
    assert live(lake) == [(2, "c"), (9, "a")]


@pytest.mark.parametrize("mode", ["upsert", "history"])
def test_a_truncation_removes_just_the_rows_before_it(lake, shop, mode):
    shop.sql("CREATE TABLE u (id int PRIMARY KEY, v text); INSERT INTO u VALUES (1, 'u')")
    lake.load(*from_log(shop, "--mode", mode, table="t,u"))
    shop.sql("INSERT INTO t VALUES (3, 'c'); TRUNCATE t, u; INSERT INTO t VALUES (2, 'again')")

    lake.load(*from_log(shop, table="t,u"))

    assert (live(lake), live(lake, "u")) == ([(2, "again")], [])


def test_a_partitioned_table_is_one_table(lake, database):
    database.sql("""
        CREATE TABLE t (id int PRIMARY KEY, v text) PARTITION BY RANGE (id);
        CREATE TABLE low PARTITION OF t FOR VALUES FROM (0) TO (10);
        CREATE TABLE high (v text, id int PRIMARY KEY);
        ALTER TABLE t ATTACH PARTITION high FOR VALUES FROM (10) TO (20);
    """)
    database.sql(f"INSERT INTO t VALUES (1, '{LARGE}'), (11, 'b'), (12, 'c')")
    lake.load(*from_log(database))
    database.sql("CREATE TABLE later PARTITION OF t DEFAULT; INSERT INTO later VALUES (30, 'd')")
    database.sql(
        "UPDATE t SET id = 13 WHERE id = 1; UPDATE high SET v = 'e' WHERE id = 11; DELETE FROM t WHERE id = 12"
    )

    lake.load(*from_log(database))

    assert live(lake) == [(11, "e"), (13, LARGE), (30, "d")]
    database.sql("TRUNCATE t")
    lake.load(*from_log(database))
    assert live(lake) == []


def test_a_transaction_lands_whole_however_many_batches_it_takes(lake, shop):
    lake.load(*from_log(shop))
    shop.sql("INSERT INTO t SELECT n, repeat('x', 200) FROM generate_series(3, 60002) n")
    shop.sql("DELETE FROM t WHERE id = 1")

    run = lake.load(*from_log(shop, "--commit-rows", "100", "--memory", "64MiB"))

    assert [load["tables"][0]["read"] for load in run.loads][:2] == [60_000, 1]


def test_chosen_columns_and_maps_apply_to_the_stream_too(lake, database):
    database.sql("CREATE TABLE t (id int PRIMARY KEY, secret text, v text); INSERT INTO t VALUES (1, 's', 'a')")
    load = from_log(database, "--columns", "v,id", "--stream-maps", '{"t": {"v": "v.upper()"}}')
    lake.load(*load)
    database.sql("ALTER TABLE t ADD other int; INSERT INTO t VALUES (2, 's', 'b'), (3, 's', 'c')")
    database.sql("DELETE FROM t WHERE id = 3")

    lake.load(*load)

    assert live(lake) == [(1, "A"), (2, "B")]
    assert not {"secret", "other"} & set(lake.columns("t"))


def test_names_are_only_text(lake, database):
    database.sql('''CREATE TABLE "it's; ""t""" ("the ""id""" int PRIMARY KEY)''')
    load = from_log(database, "--table", "t", "--publication", 'Bob\'s, "own"', table='it\'s; "t"')
    lake.load(*load)
    database.sql('''INSERT INTO "it's; ""t""" VALUES (1)''')

    assert lake.load(*load).counts == {"read": 1, "inserted": 1}
    assert publications(database) == ['Bob\'s, "own"']
