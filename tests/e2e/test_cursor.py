"""--capture cursor on PostgreSQL."""

import pytest

from harness.table_folder import contents


@pytest.fixture
def load(lake, database):
    def run(*options, cursor="at", **how):
        return lake.load(database.url, "--source-table", "t", "--cursor", cursor, *options, **how)

    return run


@pytest.fixture
def add(database):
    """Makes the table if need be, and adds rows of an id and the SQL for their cursor."""

    def insert(*rows, cursor="timestamptz", key="PRIMARY KEY"):
        database.sql(f"CREATE TABLE IF NOT EXISTS t (id int {key}, note text, at {cursor})")
        for number, at in rows:
            database.sql(f"INSERT INTO t VALUES ({number}, NULL, {at})")

    return insert


def ids(lake):
    return [number for (number,) in lake.rows("t", "id")]


def test_a_run_reads_the_overlap_and_what_is_newer(lake, add, load):
    add((1, "'2026-03-02 11:00Z'"), (2, "'2026-03-02 11:55Z'"), (3, "'2026-03-02 12:00Z'"))
    load()
    add((4, "'2026-03-02 11:56Z'"), (5, "'2026-03-02 12:00Z'"), (6, "'2026-03-02 21:30+09'"))
    assert load().counts == {"read": 5, "inserted": 3, "skipped": 2}
    before = set(contents(lake.folder))
    load()
    assert load().counts == {"read": 1, "skipped": 1}
    assert {path.parent for path in set(contents(lake.folder)) - before} <= set(lake.folder.rglob("_lakeload/**"))
    assert ids(lake) == [1, 2, 3, 4, 5, 6]


def test_a_later_write_with_an_earlier_or_equal_stamp_wins(lake, database, add, load):
    add((1, "'2026-03-02 12:00Z'"))
    load("--mode", "history")
    for note, at in (("same", "at"), ("earlier", "at - interval '1 minute'")):
        database.sql(f"UPDATE t SET note = '{note}', at = {at}")
        load()
        load()
    assert lake.rows("t", "note", "_is_current") == [(None, False), ("earlier", True), ("same", False)]


@pytest.mark.parametrize(
    ("cursor", "value"),
    [
        ("timestamptz", "clock_timestamp()"),
        ("timestamp", "clock_timestamp() AT TIME ZONE 'UTC'"),
        ("timestamp", "clock_timestamp() AT TIME ZONE 'America/Lima'"),
        ("timestamp", "clock_timestamp() AT TIME ZONE 'Asia/Tokyo'"),
        ("bigint", "nextval('versions')"),
    ],
)
def test_a_transaction_that_outlasts_the_overlap_is_not_missed(lake, database, add, load, cursor, value):
    database.sql("CREATE SEQUENCE versions")
    add((1, value), cursor=cursor)
    options = ("--overlap", "0", "--mode", "append")
    load(*options)
    with database.connect() as slow, slow.transaction():
        slow.execute(f"INSERT INTO t VALUES (2, NULL, {value})")
        for number in (3, 4):
            add((number, value))
            load(*options)
    load(*options)
    assert ids(lake) == [1, 2, 3, 4]


def test_a_number_moves_the_mark_at_once_when_nothing_is_open(add, load):
    add((1, 10), (2, 20), (3, 30), cursor="int")
    load()
    assert load().counts == {"read": 1, "skipped": 1}
    add((4, 30), (5, 25))
    assert load("--overlap", "5").counts == {"read": 3, "inserted": 2, "skipped": 1}


def test_rows_with_no_cursor_are_always_read(lake, database, add, load):
    add((1, "NULL"))
    load()
    add((2, "'2026-03-02 12:00Z'"))
    load()
    database.sql("UPDATE t SET note = 'changed' WHERE id = 1")
    assert load().counts == {"read": 2, "updated": 1, "skipped": 1}
    assert lake.rows("t", "id", "note") == [(1, "changed"), (2, None)]


def test_a_row_from_the_future_does_not_blind_later_runs(lake, add, load):
    add((1, "now() - interval '1 day'"), (2, "'2999-01-01Z'"))
    load()
    add((3, "now()"))
    load()
    assert ids(lake) == [1, 2, 3]


def test_the_hour_that_repeats_in_autumn_is_read(lake, add, load):
    add((1, "'2025-10-26 02:58'"), cursor="timestamp")
    load()
    add((2, "'2025-10-26 02:01'"))
    load()
    assert ids(lake) == [1, 2]


@pytest.mark.parametrize(("cursor", "at"), [("date", "'2026-03-02'"), ("timestamptz", "NULL"), ("numeric(9)", 7)])
def test_an_append_with_no_key_keeps_each_copy_of_a_row_once(lake, add, load, cursor, at):
    for copies in (2, 1, 0):
        add(*[(1, at)] * copies, cursor=cursor, key="")
        assert load().counts.get("inserted", 0) == copies
    assert ids(lake) == [1, 1, 1]


def test_a_longer_overlap_doubles_no_appended_row(lake, add, load):
    add((1, "'2026-03-02 11:00Z'"), (2, "'2026-03-02 12:00Z'"))
    load("--mode", "append")
    load("--overlap", "1d")
    load("--overlap", "1d")
    assert ids(lake) == [1, 2]


def test_a_longer_overlap_finds_what_an_upsert_missed(lake, add, load):
    add((2, "'2026-03-02 12:00Z'"))
    load()
    add((1, "'2026-03-02 11:00Z'"))
    load()
    assert ids(lake) == [2]
    load("--overlap", "2h")
    assert ids(lake) == [1, 2]


def test_a_map_that_never_gives_the_same_value_doubles_no_row(lake, add, load):
    add((1, "now()"))
    for _ in range(2):
        load("--mode", "append", "--stream-maps", '{"t": {"at": null, "seen": "str(datetime.datetime.now())"}}')
    assert ids(lake) == [1]


def test_what_would_misread_the_mark_is_refused(lake, database, add, load):
    add((1, "now()"))
    load()
    assert "needs a unit" in load("--overlap", "5", code=2).stderr
    assert "--full-refresh" in load(cursor="id", code=1).stderr
    database.sql("ALTER TABLE t ALTER at TYPE bigint USING 1")
    assert "is bigint in the input" in load(code=1).stderr
    assert "note" in load("--table", "other", cursor="note", code=2).stderr
    assert lake.tables() == ["t"]


def test_a_number_that_has_started_again_is_warned_of(lake, database, add, load):
    add((1, 1), (2, 5), cursor="int")
    load()
    assert "has fallen" not in load().stderr
    database.sql("TRUNCATE t")
    add((3, 1))
    assert "the cursor at has fallen from 5 to 1" in load().stderr
    load("--full-refresh")
    assert ids(lake) == [3]


def test_a_new_column_whose_old_rows_are_not_read_is_warned_of_once(database, add, load):
    add((1, 1), (2, 5), cursor="int")
    load()
    database.sql("ALTER TABLE t ADD x int DEFAULT 7")
    assert "the column x is new" in load("--schema-policy", "evolve").stderr
    assert "is new" not in load().stderr


def test_other_stream_maps_are_warned_of_once(add, load):
    add((1, 1), cursor="int")
    load()
    assert "other stream maps" not in load("--stream-maps", '{"t": {}, "u": {"note": "1"}}').stderr
    masked = ("--stream-maps", '{"t": {"note": "\'x\'"}}')
    assert "other stream maps" in load(*masked).stderr
    assert "other stream maps" not in load(*masked).stderr


def test_an_append_from_a_database_that_has_moved_is_refused(lake, postgres, add, load):
    add((1, 1), cursor="int", key="")
    load()
    moved = postgres.new_database()
    moved.sql("CREATE TABLE t (id int, note text, at int); INSERT INTO t VALUES (1, NULL, 1)")
    again = (moved.url, "--source-table", "t", "--cursor", "at")

    assert "every row would land twice" in lake.load(*again, code=1).stderr
    assert ids(lake) == [1]
    lake.load(*again, "--force")
    assert ids(lake) == [1, 1]
    postgres.drop(moved)


@pytest.mark.parametrize("replacing", [("--full-refresh",), ("--mode", "overwrite")], ids=" ".join)
@pytest.mark.parametrize("loads_between", [0, 17])
def test_a_replacement_from_another_source_warns_of_the_checkpoint_that_stays(
    lake, add, load, write, replacing, loads_between
):
    def seed(*flags):
        return lake.load(write("t.csv", "id,note,at\n9,seed,\n"), *flags).stderr

    add((1, "'2026-03-01 12:00Z'"), (2, "'2026-03-02 12:00Z'"))
    load()
    for _ in range(loads_between):
        assert "keeps its checkpoint" not in seed("--force")
    warned = seed("--force", *replacing)
    assert "/public.t keeps its checkpoint" in warned and "load it with --full-refresh" in warned
    assert ids(lake) == [9]
    assert "keeps its checkpoint" not in load("--full-refresh").stderr
    assert ids(lake) == [1, 2]
