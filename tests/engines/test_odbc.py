"""Reading through ODBC: names, keys, queries, cursors, grants, secrets and data source names."""

import json
import uuid
from dataclasses import replace

import pytest
from psycopg import sql

from harness import program
from harness.odbc import driver, ini, odbc_url, settings
from harness.people import assert_reads_what_is_chosen
from harness.servers import reserved_port
from warehouse.client import wait_until

PASSWORD = "p;w}d={é marked"


@pytest.fixture
def people(database):
    database.sql("""CREATE TABLE people (id int PRIMARY KEY, city text, secret text);
                    INSERT INTO people VALUES (1, 'Oslo', 'x'), (2, 'Rome', 'y'), (3, 'Oslo', 'z')""")
    return database


@pytest.fixture
def url(people):
    return odbc_url(people)


@pytest.fixture
def reader(people):
    """The same database, as a user who has no grants."""
    user = f"u{uuid.uuid4().hex[:12]}"
    people.sql(sql.SQL("CREATE USER {} PASSWORD {}").format(sql.Identifier(user), PASSWORD))
    return replace(people, user=user, password=PASSWORD)


def test_odd_names_stay_names(lake, database):
    database.sql("""CREATE TABLE "it's ""é"" \\_%" ("select" int PRIMARY KEY, "a""b?{fn 😀}" date);
                    INSERT INTO "it's ""é"" \\_%" VALUES (1, '2026-01-02')""")
    said = lake.load(odbc_url(database), "--source-table", 'it\'s "é" \\_%', "--table", "t").stderr
    assert "key select" in said
    assert [(row[0], str(row[1])) for row in lake.rows("t")] == [(1, "2026-01-02")]


@pytest.mark.parametrize(
    ("definition", "key"),
    [
        ("a int, b int, c int NOT NULL UNIQUE, PRIMARY KEY (b, a)", "key b+a"),
        ("a int NOT NULL, b int NOT NULL, c int UNIQUE, UNIQUE (a, b)", "key a+b"),
        ("a int UNIQUE, b int NOT NULL, c int); CREATE UNIQUE INDEX ON t (b) WHERE (c > 0", None),
    ],
)
def test_the_key_comes_from_the_catalog(lake, database, definition, key):
    database.sql(f"CREATE TABLE t ({definition}); INSERT INTO t VALUES (1, 2, 3)")
    said = lake.load(odbc_url(database), "--source-table", "t").stderr
    assert key in said if key else "upsert" not in said


def test_a_wildcard_takes_tables_but_no_views_and_another_schema_can_be_named(lake, people, url):
    people.sql("CREATE VIEW v AS SELECT * FROM people; CREATE SCHEMA other; CREATE TABLE other.far AS SELECT 1 AS id")
    lake.load(url, "--source-table", "*")
    assert lake.tables() == ["people"]
    lake.load(url, "--source-table", "other.far,v")
    assert (lake.rows("far"), len(lake.rows("v"))) == ([(1,)], 3)


def test_columns_a_filter_and_a_query_choose_what_is_read(lake, url):
    assert_reads_what_is_chosen(lake, url)


@pytest.mark.parametrize(
    ("query", "code", "why"),
    [
        ("DELETE FROM people", 2, "has no columns"),
        ("DELETE FROM people RETURNING id", 1, "read-only"),
        ("SELECT id, id FROM people", 2, "two columns named id"),
        ("SELECT 1 / (3 - id) AS n FROM people", 1, "division by zero"),
    ],
)
def test_a_query_that_writes_or_fails_half_way_lands_nothing(lake, people, query, code, why):
    url = odbc_url(people, UseDeclareFetch=1, Fetch=1)
    assert why in lake.load(url, "--query", query, "--table", "t", code=code).stderr
    assert lake.tables() == []
    assert people.sql("SELECT count(*) FROM people") == [(3,)]


def test_a_connection_that_is_lost_half_way_is_worth_retrying_and_deletes_nothing(lake, people):
    stalls = "CASE WHEN id < 3 THEN true ELSE pg_advisory_xact_lock(1) IS NOT NULL END"
    arguments = (odbc_url(people, UseDeclareFetch=1, Fetch=1), "--source-table", "people", "--where", stalls)
    lake.load(*arguments)
    version = lake.version("people")
    with people.connect() as holder:
        holder.execute("SELECT pg_advisory_lock(1)")
        process = lake.start_load(*arguments)
        waiting = "SELECT pid FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'advisory'"
        ((backend,),) = wait_until(lambda: people.sql(waiting), "the read to stall", 60)
        people.sql(f"SELECT pg_terminate_backend({backend})")
        program.finish(process, code=75)
    assert lake.version("people") == version


@pytest.mark.parametrize("declared", ["timestamptz DEFAULT now()", "timestamp DEFAULT now()", "bigserial"])
def test_a_cursor_waits_for_an_open_transaction_and_then_moves_on(lake, database, declared):
    is_time = "time" in declared
    database.sql(f"ALTER DATABASE {database.name} SET TimeZone = 'Asia/Kathmandu'")
    database.sql(f"""CREATE TABLE t (id int PRIMARY KEY, at {declared});
                     INSERT INTO t VALUES (1, {"now() - interval '3 hours'" if is_time else "DEFAULT"})""")
    arguments = (odbc_url(database), "--source-table", "t", "--cursor", "at", "--overlap", "0s" if is_time else "0")
    with database.connect() as slow, slow.transaction():
        slow.execute("INSERT INTO t VALUES (2)")
        database.sql("INSERT INTO t VALUES (3)")
        lake.load(*arguments)
        assert lake.rows("t", "id") == [(1,), (3,)]
    assert lake.load(*arguments).table["inserted"] == 1
    database.sql("INSERT INTO t VALUES (4)")
    last = lake.load(*arguments)
    assert (last.table["inserted"], lake.rows("t", "id")) == (1, [(1,), (2,), (3,), (4,)])
    assert last.table["read"] < 4


def test_check_names_the_grants_that_are_lacking_and_they_suffice(lake, people, reader):
    arguments = (odbc_url(reader), "--source-table", "people", "--cursor", "id")
    reading = f'GRANT SELECT ON "public"."people" TO "{reader.user}"'
    seeing = f'GRANT pg_read_all_stats TO "{reader.user}"'
    said = lake.run("check", *arguments, code=1).stdout
    assert reading in said
    assert seeing in said
    people.sql(reading)
    assert "cannot see the database's open transactions" in lake.load(*arguments).stderr
    people.sql(seeing)
    assert "GRANT" not in lake.run("check", *arguments).stdout


def test_a_password_of_any_characters_works_and_is_never_shown_or_stored(lake, people, reader):
    people.sql(f"GRANT SELECT ON people TO {reader.user}")
    table = ("--source-table", "people", "--cursor", "id")
    with reserved_port() as closed:
        runs = [
            lake.load(odbc_url(reader), *table),
            lake.run("check", odbc_url(reader), *table),
            lake.run("state", "show", "people"),
            lake.load(odbc_url(reader, Password=PASSWORD + "x"), *table, code=1),
            lake.load(odbc_url(reader, Port=closed), *table, code=75),
            lake.load(odbc_url(reader, Driver=lake.folder / "missing.so"), *table, code=2),
            lake.load(odbc_url(reader) + ";PWD={marked", *table, code=2),
        ]
    assert "authentication failed" in runs[3].stderr
    assert "missing.so" in runs[5].stderr
    assert "with braces" in runs[6].stderr
    assert "marked" not in json.dumps([(run.stdout, run.stderr) for run in runs])
    assert not [file for file in lake.folder.rglob("*") if file.is_file() and b"marked" in file.read_bytes()]


def test_a_data_source_name_that_comes_to_mean_another_database_does_not_take_the_checkpoint(lake, people, write):
    def load(database, name="shop", **options):
        write("odbcinst.ini", ini("pg", {"Driver": driver()}))
        file = write("odbc.ini", ini("shop", {"Driver": "pg"} | settings(database)))
        env = {"ODBCSYSINI": str(file.parent), "ODBCINI": str(file), "PGGSSENCMODE": "disable"}
        return lake.load(f"odbc:DSN={name}", "--source-table", "people", "--cursor", "id", env=env, **options)

    assert load(people).table["inserted"] == 3
    assert "Data source name not found" in load(people, "shpo", code=2).stderr
    other = people.new_database()
    other.sql("CREATE TABLE people (id int PRIMARY KEY, city text, secret text); INSERT INTO people VALUES (0)")
    assert load(people).table["read"] < 3
    assert load(other).table["inserted"] == 1, "its row lies below the first database's mark"
