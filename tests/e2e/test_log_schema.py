"""What ALTER TABLE does to a table that follows PostgreSQL's log."""

import pytest

from harness.following import following
from harness.logged import from_log, live, make_t

EVOLVE = "--schema-policy", "evolve"


@pytest.fixture
def shop(lake, database):
    lake.load(*from_log(make_t(database)))
    return database


def test_a_new_column_stops_a_frozen_table_and_loses_nothing(lake, shop):
    shop.sql("INSERT INTO t VALUES (3, 'c'); ALTER TABLE t ADD n numeric(4, 1); INSERT INTO t VALUES (4, 'd', 1.5)")

    assert "n (decimal(4,1)) is new" in lake.load(*from_log(shop), code=1).stderr

    assert "rows that were there" not in lake.load(*from_log(shop, *EVOLVE)).stderr
    assert live(lake, "t", "id", "v", "n") == shop.sql("SELECT * FROM t ORDER BY id")


def test_a_default_that_filled_the_rows_is_warned_of_once(lake, shop):
    shop.sql("ALTER TABLE t ADD n int DEFAULT 7")

    assert "the column n of public.t is new" in lake.load(*from_log(shop, *EVOLVE)).stderr

    assert lake.rows("t", "n") == [(None,), (None,)]
    assert "is new" not in lake.load(*from_log(shop)).stderr
    lake.load(*from_log(shop, "--full-refresh"))
    assert lake.rows("t", "n") == [(7,), (7,)]


def test_a_default_that_was_dropped_after_it_filled_the_rows_is_warned_of(lake, shop):
    shop.sql("ALTER TABLE t ADD n float8 DEFAULT random(); ALTER TABLE t ALTER n DROP DEFAULT")

    assert "the column n of public.t is new" in lake.load(*from_log(shop, *EVOLVE)).stderr


def test_a_column_that_is_added_while_following_lands(lake, shop):
    with following(lake, *from_log(shop, *EVOLVE, "--commit-rows", "1")) as follower:
        shop.sql("INSERT INTO t VALUES (3, 'c')")
        follower.wait_for_reads(1)
        shop.sql("INSERT INTO t VALUES (4, 'd'); ALTER TABLE t ADD n int DEFAULT 7; INSERT INTO t VALUES (5, 'e', 8)")
        follower.wait_for_reads(3)
        assert "the column n of public.t is new" in follower.stop().stderr

    assert lake.rows("t", "id", "n")[3:] == [(4, None), (5, 8)]


def test_a_dropped_column_stays_and_gets_the_values_that_it_had(lake, shop):
    shop.sql("INSERT INTO t VALUES (3, 'c'); ALTER TABLE t DROP v; INSERT INTO t VALUES (4)")

    assert "the input lacks v" in lake.load(*from_log(shop)).stderr

    assert live(lake) == [(1, "a"), (2, "a"), (3, "c"), (4, None)]


def test_a_wider_type_goes_on(lake, database):
    database.sql("CREATE TABLE t (id int PRIMARY KEY, v varchar(1))")
    lake.load(*from_log(database))
    database.sql("INSERT INTO t VALUES (1, 'a'); ALTER TABLE t ALTER id TYPE bigint, ALTER v TYPE text")
    database.sql("INSERT INTO t VALUES (2, 'longer')")

    lake.load(*from_log(database))

    assert live(lake) == [(1, "a"), (2, "longer")]


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ("ALTER TABLE t ALTER v TYPE char(3)", "the column v of public.t has a new type"),
        ("ALTER TABLE t DROP v, ADD v text DEFAULT 'b'", "the column v of public.t has been replaced"),
        ("DROP TABLE t; CREATE TABLE t (id int PRIMARY KEY, v text); INSERT INTO t VALUES (5)", "has been replaced"),
        (
            "CREATE UNIQUE INDEX i ON t (v, id); UPDATE t SET v = id; ALTER TABLE t ALTER v SET NOT NULL;"
            "CREATE UNIQUE INDEX j ON t (v); ALTER TABLE t REPLICA IDENTITY USING INDEX j;"
            "UPDATE t SET id = id + 2; ALTER TABLE t REPLICA IDENTITY DEFAULT",
            "the replica identity of public.t lacked the key",
        ),
    ],
    ids=["type", "column", "table", "identity"],
)
def test_what_changes_rows_behind_the_logs_back_needs_a_refresh(lake, shop, change, complaint):
    shop.sql(change)

    refused = lake.load(*from_log(shop, *EVOLVE), code=1)

    assert complaint in refused.stderr
    assert "--full-refresh" in refused.stderr
    lake.load(*from_log(shop, "--full-refresh"))
    shop.sql("INSERT INTO t VALUES (9, 'z')")
    lake.load(*from_log(shop))
    assert live(lake) == shop.sql("SELECT * FROM t ORDER BY id")


def test_a_renamed_column_lands_as_before_when_asked_to(lake, shop):
    shop.sql("INSERT INTO t VALUES (3, 'c'); ALTER TABLE t RENAME v TO w; INSERT INTO t VALUES (4, 'd')")

    assert "--rename 'w=v'" in lake.load(*from_log(shop, *EVOLVE), code=1).stderr

    lake.load(*from_log(shop, "--rename", "w=v"))
    assert live(lake) == shop.sql("SELECT * FROM t ORDER BY id")


@pytest.mark.parametrize("change", ["DROP TABLE t", "ALTER TABLE t RENAME TO u; INSERT INTO u VALUES (4)"])
def test_a_follower_notices_that_its_table_is_gone(lake, shop, change):
    with following(lake, *from_log(shop, "--commit-seconds", "1", "--commit-rows", "1")) as follower:
        shop.sql("INSERT INTO t VALUES (3, 'c')")
        follower.wait_for_reads(1)
        shop.sql(change)

        assert "public.t has been dropped or renamed" in follower.end(code=1).stderr


def test_a_generated_column_is_in_the_snapshot_only_if_it_is_in_the_stream(lake, database):
    database.sql("""
        CREATE TABLE t (id int PRIMARY KEY, kept int GENERATED ALWAYS AS (id * 2) STORED,
                        shown int GENERATED ALWAYS AS (id * 3) VIRTUAL);
        INSERT INTO t VALUES (1);
        CREATE PUBLICATION plain FOR TABLE t;
    """)
    loads = from_log(database), from_log(database, "--table", "u", "--publication", "plain")
    assert "generated column shown is left out" in lake.load(*loads[0]).stderr
    assert "generated column kept is left out" in lake.load(*loads[1]).stderr
    database.sql("INSERT INTO t VALUES (2)")

    for load in loads:
        lake.load(*load)

    assert (lake.rows("t", "id", "kept"), lake.rows("u", "id")) == ([(1, 2), (2, 4)], [(1,), (2,)])
    assert "shown" not in lake.columns("t")
    assert "kept" not in lake.columns("u")


@pytest.fixture
def parted(database):
    database.sql("""
        CREATE TABLE t (id int, v text NOT NULL, n int, PRIMARY KEY (id, n)) PARTITION BY LIST (n);
        CREATE TABLE one PARTITION OF t FOR VALUES IN (1);
        CREATE TABLE two PARTITION OF t FOR VALUES IN (2);
        CREATE TABLE loose (LIKE t);
        INSERT INTO t VALUES (1, 'a', 1), (2, 'b', 2);
        INSERT INTO loose VALUES (3, 'c', 3);
    """)
    return database


@pytest.mark.parametrize(
    ("change", "warning"),
    [
        ("TRUNCATE one", "one may have been truncated"),
        ("DROP TABLE one", "public.t has lost 1 partition"),
        ("ALTER TABLE t DETACH PARTITION one", "public.t has lost 1 partition"),
        ("ALTER TABLE t ATTACH PARTITION loose FOR VALUES IN (3)", "loose may have had rows when attached"),
        (
            "ALTER PUBLICATION own SET (publish = 'insert'); DELETE FROM one;"
            "ALTER PUBLICATION own SET (publish = 'insert, update, delete, truncate')",
            "has been altered",
        ),
    ],
    ids=["truncated", "dropped", "detached", "attached", "narrowed"],
)
def test_what_the_log_does_not_show_is_warned_of_once_and_reconciled(lake, parted, change, warning):
    load = from_log(parted, "--publication", "own")
    lake.load(*load)
    parted.sql(change)

    assert warning in lake.load(*load).stderr

    assert live(lake) != parted.sql("SELECT id, v FROM t ORDER BY id")
    lake.run("reconcile", *load, "--fix")
    assert live(lake) == parted.sql("SELECT id, v FROM t ORDER BY id")
    assert "may differ" not in lake.load(*load).stderr


def test_what_the_log_shows_of_partitions_draws_no_warning(lake, parted):
    lake.load(*from_log(parted))
    parted.sql("CREATE TABLE three PARTITION OF t FOR VALUES IN (3); TRUNCATE t; INSERT INTO t VALUES (4, 'd', 3)")

    assert "may differ" not in lake.load(*from_log(parted)).stderr
    assert live(lake) == [(4, "d")]


@pytest.mark.parametrize(
    ("change", "code"), [("DELETE FROM three", 1), ("UPDATE three SET v = 'd'", 1), ("UPDATE one SET v = 'd'", 0)]
)
def test_a_partition_whose_identity_lacked_the_key_is_not_misread(lake, parted, change, code):
    parted.sql("ALTER TABLE one REPLICA IDENTITY FULL; ALTER TABLE two REPLICA IDENTITY FULL")
    lake.load(*from_log(parted, "--key", "v"))
    parted.sql("CREATE TABLE three PARTITION OF t FOR VALUES IN (3); INSERT INTO t VALUES (3, 'c', 3)")
    parted.sql(f"{change}; ALTER TABLE three REPLICA IDENTITY FULL")

    run = lake.load(*from_log(parted), code=code)

    if code:
        assert "the replica identity of public.t lacked the key" in run.stderr
        lake.load(*from_log(parted, "--full-refresh"))
    assert live(lake) == parted.sql("SELECT id, v FROM t ORDER BY id")
