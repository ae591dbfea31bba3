"""Reading SQLite files: their types, which any value may defy, their names, queries and cursors."""

import math
import sqlite3
from contextlib import closing
from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal

import pytest


class Shop:
    def __init__(self, path):
        self.path = path
        self.url = f"sqlite://{path}"

    def sql(self, script):
        with closing(sqlite3.connect(self.path)) as connection:
            connection.executescript(script)


@pytest.fixture
def shop(tmp_path):
    return Shop(tmp_path / "a shop?%41.db")


def utc(*parts):
    return datetime(*parts, tzinfo=UTC)


# A declared type, the table's type, and each value as written and as it lands.
TYPES = [
    ("INTEGER", "bigint", {"-9223372036854775808": -(2**63), "9223372036854775807": 2**63 - 1, "'12'": 12}),
    ("TINYINT", "bigint", {"1000": 1000, "2.0": 2}),
    ("REAL", "double", {"0.1": 0.1, "1.7976931348623157e308": 1.7976931348623157e308, "9e999": math.inf, "3": 3.0}),
    ("DECIMAL(10,2)", "decimal(10,2)", {"19.99": Decimal("19.99"), "-99999999.99": Decimal("-99999999.99"), "5": 5}),
    ("NUMERIC", "string", {"0.1 + 0.2": "0.30000000000000004", "9007199254740993": "9007199254740993", "'n/a'": "n/a"}),
    ("VARCHAR(2)", "string", {"'naïve 🙂'": "naïve 🙂", "''": "", "'a' || char(0) || 'b'": "a\0b", "x'6869'": "hi"}),
    ("BLOB", "binary", {"x'00ff'": b"\0\xff", "x''": b"", "'hi'": b"hi"}),
    ("BOOLEAN", "boolean", {"1": True, "0": False, "'t'": True}),
    ("DATE", "date", {"'0001-01-01'": date(1, 1, 1), "'9999-12-31 00:00:00'": date(9999, 12, 31)}),
    (
        "DATETIME",
        "timestamp",
        {
            "'2026-01-02 03:04:05'": utc(2026, 1, 2, 3, 4, 5),
            "'2026-01-02T03:04:05.123456+02:00'": utc(2026, 1, 2, 1, 4, 5, 123456),
            "'1969-12-31 23:59Z'": utc(1969, 12, 31, 23, 59),
        },
    ),
    ("", "string", {"7": "7", "1e100": "1e+100", "'007'": "007", "x'00ff'": "X'00FF'"}),
]


def test_every_declared_type_lands_with_its_edge_values(lake, shop):
    shop.sql(f"CREATE TABLE t (id INTEGER PRIMARY KEY, {', '.join(f'c{n} {t[0]}' for n, t in enumerate(TYPES))})")
    for n, (_, _, values) in enumerate(TYPES):
        shop.sql("".join(f"INSERT INTO t (c{n}) VALUES ({value});" for value in values))
    lake.load(shop.url, "--source-table", "t")

    columns, rows = lake.columns("t"), sorted(lake.records("t"), key=lambda row: row["id"])
    for n, (declared, landed, values) in enumerate(TYPES):
        assert columns[f"c{n}"] == landed, declared
        assert [row[f"c{n}"] for row in rows if row[f"c{n}"] is not None] == list(values.values()), declared


@pytest.mark.parametrize(
    ("declared", "value", "why", "as_text"),
    [
        ("INTEGER", "1.5", "is not a whole number", "1.5"),
        ("INTEGER", "''", "is text, not a number", ""),
        ("INTEGER", "1e30", "is out of range", "1e+30"),
        ("INTEGER", "x'31'", "bytes that the column cannot hold", "X'31'"),
        ("REAL", "'NaN'", "is text, not a number", "NaN"),
        ("DECIMAL(5,2)", "0.1 + 0.2", "has too many decimal places", "0.30000000000000004"),
        ("DECIMAL(5,2)", "1000", "is out of range", "1000"),
        ("BOOLEAN", "2", "is neither true nor false", "2"),
        ("BLOB", "5", "is a number, not bytes", "5"),
        ("DATE", "20260102", "is a number", "20260102"),
        ("DATE", "'2026-01-02 03:04'", "has a time of day", "2026-01-02 03:04"),
        ("DATETIME", "1767323045", "is a number", "1767323045"),
        ("DATETIME", "'2026-02-30 00:00:00'", "is not a time", "2026-02-30 00:00:00"),
    ],
)
def test_a_value_that_defies_its_type_is_refused_and_can_be_read_as_text(lake, shop, declared, value, why, as_text):
    shop.sql(f"CREATE TABLE t (v {declared}); INSERT INTO t VALUES ({value})")
    refusal = lake.load(shop.url, "--source-table", "t", code=1).stderr
    assert f"t, column v ({declared})" in refusal
    assert why in refusal
    assert lake.tables() == []
    lake.load(shop.url, "--source-table", "t", "--types", "v=string")
    assert lake.rows("t", "v") == [(as_text,)]


def test_text_that_is_not_utf8_is_refused(lake, shop):
    shop.sql("CREATE TABLE t (v TEXT); INSERT INTO t VALUES (CAST(x'636166e9' AS TEXT))")
    refusal = lake.load(shop.url, "--source-table", "t", code=1).stderr
    assert 't, column v (TEXT): "636166e9"' in refusal
    assert "not UTF-8" in refusal


def test_a_file_in_utf16_lands_the_same(lake, shop):
    shop.sql("PRAGMA encoding = 'UTF-16le'; CREATE TABLE t (v TEXT, b BLOB); INSERT INTO t VALUES ('é🙂', x'00ff')")
    lake.load(shop.url, "--source-table", "t")
    assert lake.rows("t", "v", "b") == [("é🙂", b"\0\xff")]


@pytest.mark.parametrize("keys", ["(NULL), (NULL)", "(1), ('1')"])
def test_keys_that_only_sqlite_tells_apart_are_refused(lake, shop, keys):
    shop.sql(f"CREATE TABLE t (k PRIMARY KEY); INSERT INTO t VALUES {keys}, ('x')")
    assert "several rows have the key (k)" in lake.load(shop.url, "--source-table", "t", code=1).stderr
    shop.sql("DELETE FROM t WHERE rowid = 1")
    assert lake.load(shop.url, "--source-table", "t").counts == {"read": 2, "inserted": 2}


@pytest.mark.parametrize(
    ("definition", "key"),
    [
        ("(a, b, c, PRIMARY KEY (b, a)) WITHOUT ROWID", "key b+a"),
        ("(a NOT NULL, b NOT NULL, c NOT NULL, UNIQUE (a, b), UNIQUE (c))", "key c"),
        ("(a UNIQUE, b NOT NULL, c NOT NULL); CREATE UNIQUE INDEX i ON t (b) WHERE a", None),
        ("(a, b NOT NULL, c NOT NULL); CREATE UNIQUE INDEX i ON t (b, abs(c))", None),
    ],
)
def test_the_key_comes_from_the_catalog(lake, shop, definition, key):
    shop.sql(f"CREATE TABLE t {definition}; INSERT INTO t VALUES (1, 2, 3)")
    said = lake.load(shop.url, "--source-table", "t").stderr
    assert key in said if key else "upsert" not in said


def test_odd_names_stay_names(lake, shop):
    shop.sql("""CREATE TABLE "it's ""a"" `t`" ("select" INTEGER PRIMARY KEY, "a`b""c" TEXT, twice AS ("select" * 2));
                INSERT INTO "it's ""a"" `t`" VALUES (1, 'x')""")
    lake.load(shop.url, "--source-table", 'it\'s "a" `t`', "--table", "t")
    assert [row[:3] for row in lake.rows("t")] == [(1, "x", "2")]


def test_a_wildcard_takes_tables_but_no_views(lake, shop):
    shop.sql("""CREATE TABLE a (id INTEGER PRIMARY KEY AUTOINCREMENT); INSERT INTO a VALUES (1);
                CREATE TABLE b AS SELECT 2 AS id; CREATE VIEW v AS SELECT * FROM a""")
    lake.load(shop.url, "--source-table", "*")
    assert lake.tables() == ["a", "b"]
    lake.load(shop.url, "--source-table", "v")
    assert lake.rows("v", "id") == [(1,)]


def test_columns_a_filter_and_a_query_choose_what_is_read(lake, shop):
    shop.sql("""CREATE TABLE t (id INTEGER PRIMARY KEY, city TEXT, secret TEXT);
                INSERT INTO t VALUES (1, 'Oslo', 'x'), (2, 'Rome', 'y'), (3, 'Oslo', 'z')""")
    lake.load(shop.url, "--source-table", "t", "--columns", "city,ID", "--where", "id = 1 OR id = 2 -- the first")
    assert "secret" not in lake.columns("t")
    assert lake.rows("t", "id", "city") == [(1, "Oslo"), (2, "Rome")]

    query = "WITH c AS (SELECT city, count(*) AS n, avg(id) / 3 AS third FROM t GROUP BY city) SELECT * FROM c;"
    lake.load(shop.url, "--query", query, "--table", "all_cities", "--columns", "third,n", "--types", "n=int")
    assert lake.rows("all_cities", "n", "third") == [(1, "0.6666666666666666"), (2, "0.6666666666666666")]
    lake.load(shop.url, "--query", query, "--table", "big", "--where", "n > 1")
    assert lake.rows("big", "city") == [("Oslo",)]


@pytest.mark.parametrize(
    ("query", "why"),
    [
        ("DELETE FROM t RETURNING id", "must make one SELECT"),
        ("SELECT id FROM t; DELETE FROM t", "must make one SELECT"),
        ("SELECT id FROM t WHERE id = ?", "no parameters"),
        ("SELECT id, id FROM t", "two columns named id"),
        ("SELECT nothing_here FROM t", "no such column"),
    ],
)
def test_a_query_that_is_not_one_plain_select_is_refused(lake, shop, query, why):
    shop.sql("CREATE TABLE t (id INTEGER); INSERT INTO t VALUES (1)")
    before = shop.path.read_bytes()
    assert why in lake.load(shop.url, "--query", query, "--table", "t", code=2).stderr
    assert shop.path.read_bytes() == before


def test_a_missing_file_is_not_created_and_another_kind_of_file_is_named(lake, shop):
    assert "No such file" in lake.load(shop.url, "--source-table", "t", code=2).stderr
    assert not shop.path.exists()
    shop.path.write_text("id,name\n" * 100)
    assert "not a database" in lake.load(shop.url, "--source-table", "t", code=1).stderr


def test_a_relative_path_names_the_same_database(lake, shop):
    shop.sql("CREATE TABLE t (id INTEGER PRIMARY KEY); INSERT INTO t VALUES (1), (2)")
    lake.load(shop.url, "--source-table", "t", "--cursor", "id")
    again = lake.load(f"sqlite:{shop.path.name}", "--source-table", "t", "--cursor", "id", cwd=shop.path.parent)
    assert again.table["read"] < 2


def test_more_rows_than_one_batch_holds_all_land(lake, shop):
    shop.sql("""CREATE TABLE t AS WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 10000)
                SELECT CAST(i AS INTEGER) AS id, CAST(printf('%01000d', i) AS TEXT) AS v FROM n""")
    lake.load(shop.url, "--source-table", "t")
    assert lake.rows("t", "id", "v") == [(i, f"{i:01000d}") for i in range(1, 10001)]


@pytest.mark.parametrize("declared", ["DATETIME", "TEXT"])
def test_a_cursor_compares_times_as_times_however_they_are_spelled(lake, shop, declared):
    mark = utc(2020, 6, 1, 12)
    shop.sql(f"""CREATE TABLE t (id INTEGER PRIMARY KEY, at {declared});
                 INSERT INTO t VALUES (1, '{mark.isoformat()}'), (2, '2020-06-01T22:00:00+14:00')""")
    arguments = (shop.url, "--source-table", "t", "--cursor", "at")
    lake.load(*arguments)

    # Each of these sorts, as text, before the mark.
    later = mark + timedelta(hours=1)
    spellings = [f"{later:%Y-%m-%d %H:%M:%S}", later.astimezone(timezone(timedelta(hours=-11))).isoformat()]
    shop.sql(f"INSERT INTO t VALUES (3, '{spellings[0]}'), (4, '{spellings[1]}'), (5, NULL)")
    assert lake.load(*arguments).counts == {"read": 4, "inserted": 3, "skipped": 1}
    assert lake.rows("t", "id") == [(1,), (2,), (3,), (4,), (5,)]


def test_a_cursor_of_epoch_numbers_counts_as_a_number(lake, shop):
    shop.sql("CREATE TABLE t (id INTEGER PRIMARY KEY, at DATETIME); INSERT INTO t VALUES (1, 999), (2, 5)")
    arguments = (shop.url, "--source-table", "t", "--cursor", "at", "--types", "at=string")
    lake.load(*arguments)
    shop.sql("INSERT INTO t VALUES (3, 1000), (4, 6)")
    lake.load(*arguments)
    assert lake.rows("t", "id") == [(1,), (2,), (3,)]


@pytest.mark.parametrize(
    ("declared", "values", "why"),
    [("TEXT", "('2020-01-01'), ('1 Jan 2020')", "holds '1 Jan 2020'"), ("REAL", "(1.5)", "whole number or a time")],
)
def test_a_cursor_that_cannot_be_ordered_is_refused(lake, shop, declared, values, why):
    shop.sql(f"CREATE TABLE t (at {declared}); INSERT INTO t VALUES {values}")
    assert why in lake.load(shop.url, "--source-table", "t", "--cursor", "at", "--key", "at", code=2).stderr
