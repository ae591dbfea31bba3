"""Each PostgreSQL type lands exactly, or is refused by column."""

from dataclasses import replace
from decimal import Decimal

import pytest

from harness.postgres_types import CASES, NAMES, ROWS, make_every_type, padded


@pytest.fixture
def every_type(database):
    return make_every_type(database)


@pytest.mark.parametrize(
    ("source", "spelled_otherwise"),
    [
        (("--source-table", "t"), {}),
        # A query runs in the user's zone, which shows in the text of a range.
        (("--query", "SELECT * FROM t"), {"tstzrange": ['["2026-01-01 09:00:00+09",)', "empty"]}),
    ],
    ids=["table", "query"],
)
def test_every_type_lands_exactly_whatever_the_servers_defaults(lake, every_type, source, spelled_otherwise):
    lake.load(every_type.url, *source, "--table", "t")

    types, records = lake.columns("t"), sorted(lake.records("t"), key=lambda record: record["id"])
    for name, (declared, stored, values) in zip(NAMES, CASES, strict=True):
        wanted = padded(spelled_otherwise.get(declared, values.values()))
        assert (types[name], [record[name] for record in records]) == (stored, wanted), declared


def test_any_column_can_land_as_the_text_that_postgres_prints(lake, every_type):
    lake.load(every_type.url, "--source-table", "t", "--types", ",".join(f"{name}=string" for name in NAMES))

    with every_type.connect() as connection:
        connection.execute("SET DateStyle = ISO; SET IntervalStyle = iso_8601; SET TimeZone = UTC")
        connection.execute("SET extra_float_digits = 1; SET bytea_output = hex; SET client_encoding = UTF8")
        printed = connection.pgconn.exec_(f"SELECT {', '.join(NAMES)} FROM t ORDER BY id".encode())
    for row, (_, *texts) in enumerate(lake.rows("t", "id", *NAMES)):
        for column, text in enumerate(texts):
            assert (text if text is None else text.encode()) == printed.get_value(row, column), CASES[column][0]
    assert row == ROWS - 1


def test_decimals_of_every_scale_keep_their_digits(lake, database):
    digits = (
        "(SELECT left(string_agg((floor(random() * 13)::int % 10)::text, ''), n % 38 + 1) FROM generate_series(1, 38))"
    )
    columns = ", ".join(f"((sign || digits || 'e-{scale}')::numeric(38, {scale})) AS s{scale}" for scale in range(39))
    rows = (
        f"SELECT n, CASE n % 3 WHEN 0 THEN '-' ELSE '' END AS sign, {digits} AS digits FROM generate_series(1, 380) n"
    )
    database.sql(f"SELECT setseed(0); CREATE TABLE t AS SELECT n, {columns} FROM ({rows}) drawn")

    lake.load(database.url, "--source-table", "t")

    assert lake.rows("t") == database.sql("SELECT * FROM t ORDER BY n")


def test_nan_and_negative_zero_stay_what_they_are(lake, database):
    lake.load(database.url, "--query", "SELECT 'NaN'::real AS a, '-0'::float8 AS b", "--table", "t")

    assert repr(lake.rows("t")) == "[(nan, -0.0)]"


@pytest.mark.parametrize(
    ("declared", "value", "complaint"),
    [
        ("numeric(5,2)", "NaN", '"NaN" is not a number'),
        ("numeric(5,2)[]", "{1.00,NaN}", '"NaN" is not a number'),
        ("date", "infinity", '"infinity" is not a day'),
        ("date", "0001-12-31 BC", '"0001-12-31 BC" is outside the years 1 to 9999'),
        ("date", "10000-01-01", '"10000-01-01" is outside'),
        ("date", "5874897-12-31", '"5874897-12-31" is outside'),
        ("timestamp without time zone", "-infinity", '"-infinity" is not a day'),
        ("timestamp without time zone", "0001-12-31 23:59:59.999999 BC", '"0001-12-31 BC" is outside'),
        ("timestamp with time zone", "294276-12-31 23:59:59+00", '"294276-12-31" is outside'),
        ("integer[]", "{{1,2},{3,4}}", "more than one dimension"),
        ("inet[]", "{{::1},{::2}}", "more than one dimension"),
        ("text[]", "[0:1]={a,b}", '"[0:1]={...}" is an array that does not start at 1'),
    ],
)
def test_a_value_that_its_column_cannot_hold_is_refused_and_loads_as_text(lake, database, declared, value, complaint):
    database.sql(f"CREATE TABLE t (id int PRIMARY KEY, v {declared}); INSERT INTO t VALUES (1, NULL), (2, '{value}')")

    refused = lake.load(database.url, "--source-table", "t", code=1)

    assert f"public.t, column v ({declared})" in refused.stderr
    assert complaint in refused.stderr
    assert "--types v=string" in refused.stderr
    assert lake.tables() == []
    lake.load(database.url, "--source-table", "t", "--types", "v=string")
    assert lake.rows("t", "v") == [(None,), (value,)]


def test_a_number_of_any_length_takes_a_declared_type_but_is_never_rounded(lake, database):
    database.sql("CREATE TABLE t (id int PRIMARY KEY, v numeric); INSERT INTO t VALUES (1, 1.500)")
    lake.load(database.url, "--source-table", "t", "--types", "v=decimal(5,2)")
    database.sql("INSERT INTO t VALUES (2, 1.505)")

    refused = lake.load(database.url, "--source-table", "t", code=1)

    assert "too many decimal places" in refused.stderr
    assert lake.rows("t", "id", "v") == [(1, Decimal("1.50"))]


@pytest.mark.parametrize(("encoding", "code"), [("LATIN1", 0), ("SQL_ASCII", 1)])
def test_text_is_converted_from_the_databases_encoding_or_refused(lake, database, encoding, code):
    other = replace(database, name=f"{database.name}_{encoding.lower()}")
    database.sql(f"CREATE DATABASE {other.name} ENCODING {encoding} TEMPLATE template0")
    other.sql("CREATE TABLE t AS SELECT E'caf\\xe9' AS v")

    result = lake.load(other.url, "--source-table", "t", code=code)

    assert "invalid byte sequence" in result.stderr if code else lake.rows("t", "v") == [("café",)]
