"""Captures under a database's own settings, with odd keys, and with a backlog of table shapes."""

import json
import sqlite3
from contextlib import closing

import pytest

from harness.logged import from_log, live, make_t
from harness.program import run

DAY = "tstzrange('2026-01-01Z', '2026-01-02Z')"
DAY_TEXT = '["2026-01-01 00:00:00+00","2026-01-02 00:00:00+00")'


def by_triggers(url, *options):
    return url, "--source-table", "t", "--capture", "trigger", "--install", *options


def run_in_sqlite(path, script):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(script)
    return f"sqlite:{path}"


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


def test_triggers_follow_a_key_with_a_null_from_one_row_to_another(database, lake):
    database.sql("CREATE TABLE t (id int PRIMARY KEY, a int, b text)")
    database.sql("INSERT INTO t VALUES (1, 1, NULL), (2, 2, NULL), (3, 1, ''), (4, 2, '')")
    lake.load(*by_triggers(database.url, "--key", "a,b"))
    database.sql("UPDATE t SET a = a + 1")
    lake.load(*by_triggers(database.url))
    assert live(lake, "t", "id", "a", "b") == [(1, 2, None), (2, 3, None), (3, 2, ""), (4, 3, "")]


def test_triggers_delete_a_replaced_row_whose_key_has_a_null(lake, tmp_path):
    path = tmp_path / "shop.db"
    run_in_sqlite(path, "CREATE TABLE t (a int, b int, v text UNIQUE, PRIMARY KEY (a, b))")
    arguments = by_triggers(run_in_sqlite(path, "INSERT INTO t VALUES (1, NULL, 'x'), (2, NULL, 'y')"))
    lake.load(*arguments)
    run_in_sqlite(path, "REPLACE INTO t VALUES (3, 3, 'x'); INSERT OR IGNORE INTO t VALUES (4, 4, 'y')")
    lake.load(*arguments)
    assert live(lake, "t", "a", "b", "v") == [(2, None, "y"), (3, 3, "x")]


@pytest.mark.parametrize(("options", "key"), [((), "1.00"), (("--types", "id=bigint"), 1)])
def test_a_key_that_the_applications_trigger_respells_lands_once(database, lake, options, key):
    database.sql("""
        CREATE TABLE t (id numeric PRIMARY KEY, v text);
        CREATE FUNCTION respell() RETURNS trigger LANGUAGE plpgsql
        AS 'BEGIN UPDATE t SET id = round(id, 2) WHERE id = NEW.id; RETURN NULL; END';
        CREATE TRIGGER a AFTER INSERT ON t FOR EACH ROW EXECUTE FUNCTION respell()""")
    lake.load(*by_triggers(database.url, *options))
    database.sql("INSERT INTO t VALUES (1, 'a')")
    lake.load(*by_triggers(database.url, *options))
    assert live(lake) == [(key, "a")]


def test_triggers_read_a_fragment_of_xml_whatever_the_databases_xmloption(database, lake):
    database.sql(f"ALTER DATABASE {database.name} SET xmloption = document")
    database.sql("CREATE TABLE t (id int PRIMARY KEY, v xml)")
    lake.load(*by_triggers(database.url))
    database.sql("INSERT INTO t VALUES (1, xmlparse(content 'a<b/>'))")
    lake.load(*by_triggers(database.url))
    assert live(lake) == [(1, "a<b/>")]


def test_the_log_stops_at_rows_that_came_while_a_chosen_column_had_another_name(database, lake):
    arguments = from_log(make_t(database), "--columns", "id,v")
    lake.load(*arguments)
    database.sql("ALTER TABLE t RENAME v TO w; UPDATE t SET w = 'b'; ALTER TABLE t RENAME w TO v")
    assert "had no column named v" in lake.load(*arguments, code=1).stderr
    lake.load(*arguments, "--full-refresh")
    assert live(lake) == [(1, "b"), (2, "b")]


def test_a_cursor_with_no_type_goes_on_from_and_through_an_empty_table(lake, tmp_path):
    path = tmp_path / "shop.db"
    url = run_in_sqlite(path, "CREATE TABLE t (id int PRIMARY KEY, v)")
    for script in ("", "INSERT INTO t VALUES (1, 1)", "DELETE FROM t", "INSERT INTO t VALUES (2, 2)"):
        run_in_sqlite(path, script)
        lake.load(url, "--source-table", "t", "--capture", "cursor", "--cursor", "v")
    assert lake.rows("t", "id") == [(1,), (2,)]


@pytest.mark.parametrize(
    "capture",
    [
        {"capture": "full"},
        {"capture": "cursor", "cursor": "id"},
        {"capture": "diff"},
        {"capture": "trigger", "install": True},
        {"capture": "log"},
    ],
    ids=lambda options: options["capture"],
)
def test_a_column_that_one_table_takes_as_text_keeps_its_type_in_another(database, lake, tmp_path, capture):
    database.sql(r"CREATE TABLE t (id int PRIMARY KEY, b bytea DEFAULT '\x00ff', a int[] DEFAULT '{1,2}')")
    tables = [{"table": "as_text", "types": {"b": "string", "a": "string"}}, {"table": "typed"}]
    entries = [{"source_table": "t", **capture, **table} for table in tables]
    pipeline = tmp_path / "pipeline.yml"
    pipeline.write_text(json.dumps({"source": database.url, "dest": str(lake.folder), "tables": entries}))
    for key in (1, 2):
        database.sql(f"INSERT INTO t VALUES ({key})")
        run("run", str(pipeline))
    assert lake.rows("as_text", "id", "b", "a") == [(key, r"\x00ff", "{1,2}") for key in (1, 2)]
    assert lake.rows("typed", "id", "b", "a") == [(key, b"\x00\xff", [1, 2]) for key in (1, 2)]
