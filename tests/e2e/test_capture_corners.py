"""Captures from PostgreSQL under a time zone of the database's own, and with a long backlog of table shapes."""

from harness.logged import from_log, live, make_t

DAY = "tstzrange('2026-01-01Z', '2026-01-02Z')"
DAY_TEXT = '["2026-01-01 00:00:00+00","2026-01-02 00:00:00+00")'


def test_triggers_spell_a_time_as_the_snapshot_does_whatever_the_databases_zone(database, lake):
    ((name,),) = database.sql("SELECT current_database()")
    database.sql(f"ALTER DATABASE {name} SET TimeZone = 'Asia/Tokyo'")
    database.sql(f"CREATE TABLE t (id tstzrange PRIMARY KEY, v text); INSERT INTO t VALUES ({DAY}, 'a')")
    arguments = database.url, "--source-table", "t", "--capture", "trigger", "--install"
    lake.load(*arguments)
    database.sql("UPDATE t SET v = 'b'")
    lake.load(*arguments)
    assert live(lake) == [(DAY_TEXT, "b")]
    database.sql("ALTER TABLE t ADD w int DEFAULT 1")
    lake.load(*arguments, "--schema-policy", "evolve")
    assert live(lake, "t", "id", "w") == [(DAY_TEXT, 1)]


def test_the_log_reads_a_backlog_of_shapes_that_the_catalog_no_longer_shows(database, lake):
    make_t(database).sql("ALTER TABLE t ALTER v TYPE varchar(9)")
    lake.load(*from_log(database))
    for length in range(10, 30):
        database.sql(f"ALTER TABLE t ALTER v TYPE varchar({length}); UPDATE t SET v = '{length}' WHERE id = 1")
    lake.load(*from_log(database))
    assert live(lake) == [(1, "29"), (2, "a")]
