"""A read of PostgreSQL sees one moment, over however many connections, or it fails."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pyarrow.parquet as pq
import pytest

from harness.program import finish
from warehouse.client import wait_until

ROWS = 20_000
# Pages that are nearly empty make a table large enough to be split.
SPARSE = "WITH (fillfactor = 10)"
COLUMNS = "(id int, v text)"
FILL = f"INSERT INTO t SELECT n, repeat(md5(n::text), 3) FROM generate_series(1, {ROWS}) n"
LAYOUTS = {
    "plain": f"CREATE TABLE t {COLUMNS} {SPARSE}; {FILL}",
    "partitioned": f"""CREATE TABLE t {COLUMNS} PARTITION BY RANGE (id);
        CREATE TABLE low PARTITION OF t FOR VALUES FROM (0) TO (5000) {SPARSE};
        CREATE TABLE rest PARTITION OF t DEFAULT PARTITION BY HASH (id);
        CREATE TABLE high PARTITION OF rest FOR VALUES WITH (MODULUS 1, REMAINDER 0) {SPARSE}; {FILL}""",
    "inherited": f"""CREATE TABLE t {COLUMNS}; CREATE TABLE child (more int) INHERITS (t) {SPARSE}; {FILL};
        INSERT INTO child SELECT -id, v FROM t""",
}
LOAD = "--source-table", "t", "--mode", "overwrite"
# Holds a read up while the test has the advisory lock.
GATED = "--where", "pg_advisory_xact_lock_shared(1) IS NOT NULL"


def waiting(database, count, query="%"):
    """The ids of the sessions that wait for a lock, once there are this many."""
    sessions = "SELECT pid FROM pg_stat_activity WHERE datname = %s AND wait_event_type = 'Lock' AND query LIKE %s"

    def found():
        pids = [pid for (pid,) in database.sql(sessions, [database.name, query])]
        return len(pids) >= count and pids

    return wait_until(found, f"{count} sessions to wait for a lock")


def source_rows(database):
    return database.sql("SELECT id, v FROM t ORDER BY id")


@pytest.mark.parametrize("layout", LAYOUTS)
def test_parallel_ranges_see_one_moment_while_rows_move_and_a_truncate_waits(lake, database, layout):
    database.sql(LAYOUTS[layout])
    before = source_rows(database)
    with ThreadPoolExecutor() as pool, database.connect() as gate:
        gate.execute("SELECT pg_advisory_lock(1)")
        load = lake.start_load(database.url, *LOAD, *GATED)
        waiting(database, 2, "COPY%ctid%")
        database.sql("UPDATE t SET id = id + 7000, v = repeat(v, 9) WHERE id % 7 = 0; DELETE FROM t WHERE id % 5 = 0")
        database.sql("VACUUM (TRUNCATE false) t")
        pool.submit(database.sql, "TRUNCATE t")
        waiting(database, 1, "TRUNCATE%")
        gate.close()
        finish(load)

    assert lake.rows("t", "id", "v") == before
    assert source_rows(database) == []


def test_ranges_arrive_in_the_order_of_the_tables_pages(lake, database):
    database.sql(LAYOUTS["plain"])

    lake.load(database.url, *LOAD)

    (file,) = lake.delta("t").file_uris()
    assert pq.read_table(file)["id"].to_pylist() == list(range(1, ROWS + 1))


def test_losing_one_connection_loads_nothing(lake, database):
    database.sql(LAYOUTS["plain"])
    with database.connect() as gate:
        gate.execute("SELECT pg_advisory_lock(1)")
        load = lake.start_load(database.url, *LOAD, *GATED)
        database.sql("SELECT pg_terminate_backend(%s, 60000)", [max(waiting(database, 2, "COPY%ctid%"))])
        # The others are still held up, and are not waited for.
        assert "public.t: PostgreSQL" in finish(load, code=75).stderr

    assert lake.tables() == []


def test_a_read_goes_on_alone_when_a_statement_queues_between_its_connections(lake, database):
    database.sql(LAYOUTS["partitioned"])
    before = source_rows(database)
    with ThreadPoolExecutor() as pool, database.connect() as holder:
        with holder.transaction():
            holder.execute("LOCK high")
            load = lake.start_load(database.url, *LOAD)
            waiting(database, 1)
            pool.submit(database.sql, "TRUNCATE t")
            waiting(database, 2)
        assert "reading over 1 connection" in finish(load).stderr

    assert lake.rows("t", "id", "v") == before


@pytest.mark.parametrize(("limit", "grant"), [(2, "SELECT"), (-1, "SELECT (id, v)")])
def test_a_user_who_cannot_read_in_ranges_reads_the_table_whole(lake, database, limit, grant):
    reader = replace(database, user=f"reader_{database.name}")
    database.sql(f"CREATE ROLE {reader.user} LOGIN PASSWORD '{reader.password}' CONNECTION LIMIT {limit}")
    database.sql(f"{LAYOUTS['plain']}; GRANT {grant} ON t TO {reader.user}")

    lake.load(reader.url, *LOAD)

    assert lake.rows("t", "id", "v") == source_rows(database)


@pytest.mark.parametrize(
    ("source", "change", "complaint"),
    [
        ("t", "TRUNCATE low; INSERT INTO t VALUES (1, now())", "public.low was truncated"),
        ("seen", "TRUNCATE low; INSERT INTO t VALUES (1, now())", "public.low was truncated"),
        ("low", "ALTER TABLE t ADD filled float8 DEFAULT random()", "public.low was truncated"),
        ("t", "DROP TABLE low; CREATE TABLE low PARTITION OF t DEFAULT", "public.low was truncated"),
        ("t", "INSERT INTO spare TABLE t; DROP TABLE t CASCADE; ALTER TABLE spare RENAME TO t", "public.t was"),
        ("t", "DROP VIEW seen; ALTER TABLE t ALTER at TYPE timestamptz", "column at has just changed"),
    ],
)
def test_a_table_that_is_replaced_before_it_is_locked_is_not_misread(lake, database, source, change, complaint):
    database.sql("""CREATE TABLE t (id int, at timestamp) PARTITION BY LIST (id); CREATE TABLE spare (LIKE t);
        CREATE TABLE low PARTITION OF t DEFAULT; CREATE VIEW seen AS TABLE t; INSERT INTO t VALUES (1, now())""")
    with database.connect() as changer, changer.transaction():
        changer.execute(change)
        load = lake.start_load(database.url, "--source-table", source)
        waiting(database, 1)

    assert complaint in finish(load, code=75).stderr
    assert lake.tables() == []


@pytest.mark.parametrize(
    ("declared", "value"),
    [
        ("smallint", "{}"),
        ("numeric(20)", "{} + 1e18"),
        ("date", "date '2001-01-01' + 2 * {}"),
        ("timestamp", "timestamp '1969-07-20 12:00' + {} * interval '1 hour 1 microsecond'"),
        ("timestamptz", "timestamptz '2001-01-01 12:00+09' + {} * interval '1 hour 1 microsecond'"),
    ],
)
def test_a_cursor_of_each_type_reads_from_its_mark(lake, database, declared, value):
    def add(*numbers):
        database.sql(f"INSERT INTO t VALUES {', '.join(f'({number}, {value.format(number)})' for number in numbers)}")

    database.sql(f"CREATE TABLE t (id int PRIMARY KEY, at {declared}); INSERT INTO t VALUES (0, NULL)")
    load = database.url, "--source-table", "t", "--cursor", "at"
    add(1, 3)
    lake.load(*load)
    add(2, 4)

    # The mark itself, what follows it, and the NULL.
    assert lake.load(*load).counts == {"read": 3, "inserted": 1, "skipped": 2}
    assert lake.rows("t", "id", "at") == database.sql("SELECT * FROM t WHERE id <> 2 ORDER BY id")


def test_a_prepared_transaction_holds_the_cursors_mark_back(lake, database):
    database.sql("CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (2)")
    database.sql(f"BEGIN; INSERT INTO t VALUES (1); PREPARE TRANSACTION '{database.name}'")
    load = database.url, "--source-table", "t", "--cursor", "id"
    lake.load(*load)
    database.sql(f"COMMIT PREPARED '{database.name}'")

    lake.load(*load)

    assert lake.rows("t", "id") == [(1,), (2,)]


def test_the_servers_time_limits_are_lifted_for_a_read(lake, database):
    limits = "statement", "transaction", "idle_session", "idle_in_transaction_session"
    database.sql(";".join(f"ALTER DATABASE {database.name} SET {limit}_timeout = '1min'" for limit in limits))
    settings = ", ".join(f"current_setting('{limit}_timeout') AS {limit}" for limit in limits)

    lake.load(database.url, "--query", f"SELECT {settings}", "--table", "t")

    assert lake.rows("t") == [("0",) * len(limits)]
