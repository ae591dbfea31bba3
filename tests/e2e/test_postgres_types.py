"""Each PostgreSQL type lands exactly, or is refused by column."""

import math
from dataclasses import replace
from datetime import UTC, date, datetime
from decimal import Decimal

import pytest

TYPES = """
CREATE TYPE mood AS ENUM ('sad', 'so, so');
CREATE TYPE pair AS (a int, b text);
CREATE DOMAIN price AS numeric(6, 2);
CREATE DOMAIN cost AS price;
CREATE DOMAIN numbers AS int[];
CREATE DOMAIN feeling AS mood;
"""
UUID = "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"
LONG = "".join(f"{number * 7919 % 100_003:x}" for number in range(40_000))


def same(*texts):
    return {text: text for text in texts}


def decimals(*texts):
    return {text: Decimal(text) for text in texts}


def integers(bits):
    return {str(number): number for number in (0, -(2 ** (bits - 1)), 2 ** (bits - 1) - 1)}


def times(zone):
    texts = "0001-01-01 00:00:00", "1969-12-31 23:59:59.999999", "2000-01-01 00:00:00", "9999-12-31 23:59:59.999999"
    return {text: datetime.fromisoformat(text).replace(tzinfo=zone) for text in texts}


# The source's type, the table's, and what each literal becomes.
CASES = [
    ("boolean", "boolean", {"true": True, "false": False}),
    ("smallint", "smallint", integers(16)),
    ("integer", "int", integers(32)),
    ("bigint", "bigint", integers(64)),
    ("oid", "bigint", {"4294967295": 2**32 - 1}),
    ("real", "float", {"1.5": 1.5, "-Infinity": -math.inf, "1e-45": 2.0**-149}),
    ("float8", "double", {"0.1": 0.1, "Infinity": math.inf, "5e-324": 5e-324}),
    ("numeric(10,2)", "decimal(10,2)", decimals("0", "-0.01", "10000", "99999999.99", "-12345.6")),
    ("numeric(38,0)", "decimal(38,0)", decimals("9" * 38, "-" + "9" * 38, "1e37")),
    ("numeric(38,38)", "decimal(38,38)", decimals("0." + "9" * 38, "-1e-38")),
    ("numeric(38,17)", "decimal(38,17)", decimals("123456789012345678901.00000000000000001")),
    ("numeric(3,-2)", "decimal(5,0)", decimals("99900", "-100")),
    ("numeric(2,5)", "decimal(5,5)", decimals("0.00099", "-0.00001")),
    ("numeric(37,-2)", "string", same("1200")),
    ("numeric(39,1)", "string", same("9" * 38 + ".9")),
    ("numeric", "string", same("1.500", "NaN", "-Infinity", "1" + "0" * 60)),
    ("date", "date", {text: date.fromisoformat(text) for text in ("0001-01-01", "1999-12-31", "9999-12-31")}),
    ("timestamp", "timestamp_ntz", times(None)),
    ("timestamptz", "timestamp", times(UTC) | {"2026-01-01 05:45+05:45": datetime(2026, 1, 1, tzinfo=UTC)}),
    ("bytea", "binary", {"": b"", "\\x00ff5c": b"\x00\xff\\"}),
    ("text", "string", same("", " é😀\t\n\\'\" ", "NULL", LONG)),
    ("varchar(5)", "string", same("ab ")),
    ("char(4)", "string", {"ab": "ab  "}),
    ("name", "string", same("n")),
    ('"char"', "string", same("x")),
    ("uuid", "string", {UUID.upper(): UUID}),
    ("json", "string", same('{"b":1,  "b": 1.0}', "null")),
    ("jsonb", "string", {'{"b":1e2,"a":"é"}': '{"a": "é", "b": 100}'}),
    ("time", "string", same("24:00:00", "01:02:03.000004")),
    ("timetz", "string", same("01:02:03+05:45")),
    ("interval", "string", {"1 year -2 days 3.5 seconds": "P1Y-2DT3.5S"}),
    ("money", "string", {"-1234.5": "-$1,234.50"}),
    ("inet", "string", same("10.0.0.1", "::1/64")),
    ("macaddr", "string", same("08:00:2b:01:02:03")),
    ("varbit", "string", same("", "0101")),
    ("point", "string", same("(0.1,2)")),
    ("tstzrange", "string", {"[2026-01-01 01:00+01,)": '["2026-01-01 00:00:00+00",)', "empty": "empty"}),
    ("tsvector", "string", {"b a": "'a' 'b'"}),
    ("mood", "string", same("so, so")),
    ("pair", "string", same("(,)", "(1,)", '(1,"a b")')),
    ("cost", "decimal(6,2)", decimals("9999.99")),
    ("feeling", "string", same("sad")),
    ("int2vector", "string", same("1 2")),
    ("int[]", "array", {"{}": [], "{1,NULL,-3}": [1, None, -3]}),
    ("boolean[]", "array", {"{t,NULL,f}": [True, None, False]}),
    ("text[]", "array", {'{"",NULL,"NULL","a,\\"b"}': ["", None, "NULL", 'a,"b']}),
    ("char(2)[]", "array", {"{a}": ["a "]}),
    ("numeric(4,1)[]", "array", {"{1.5}": [Decimal("1.5")]}),
    ("numeric[]", "array", {"{1.50,NaN}": ["1.50", "NaN"]}),
    ("timestamptz[]", "array", {'{"2026-01-01 00:00Z"}': [datetime(2026, 1, 1, tzinfo=UTC)]}),
    ("uuid[]", "array", {f"{{{UUID},NULL}}": [UUID, None]}),
    ("inet[]", "array", {"{10.0.0.1,NULL}": ["10.0.0.1", None], "{}": []}),
    ("mood[]", "array", {'{"so, so"}': ["so, so"]}),
    ("pair[]", "array", {'{"(,)","(1,a)"}': ["(,)", "(1,a)"]}),
    ("cost[]", "array", {"{1.25}": [Decimal("1.25")]}),
    ("numbers", "array", {"{7}": [7]}),
    ("numbers[]", "array", {'{"{1,2}","{3}"}': ["{1,2}", "{3}"]}),
    ("box[]", "string", same("{(1,1),(0,0);(3,3),(2,2)}")),
]
NAMES = [f"c{number}" for number in range(len(CASES))]
ROWS = 1 + max(len(values) for _, _, values in CASES)


def padded(values):
    return [*values, *[None] * (ROWS - len(values))]


@pytest.fixture
def every_type(database):
    columns = ", ".join(f"{name} {declared}" for name, (declared, _, _) in zip(NAMES, CASES, strict=True))
    database.sql(f"{TYPES} CREATE TABLE t (id int PRIMARY KEY, {columns})")
    for row in zip(range(ROWS), *(padded(values) for _, _, values in CASES), strict=True):
        database.sql(f"INSERT INTO t VALUES ({', '.join(['%s'] * len(row))})", row)
    defaults = "DateStyle = 'SQL, DMY'", "IntervalStyle = sql_standard", "TimeZone = 'Asia/Tokyo'"
    for setting in (*defaults, "extra_float_digits = -5", "bytea_output = escape", "client_encoding = LATIN1"):
        database.sql(f"ALTER DATABASE {database.name} SET {setting}")
    return database


@pytest.mark.parametrize("source", [("--source-table", "t"), ("--query", "SELECT * FROM t")], ids=["table", "query"])
def test_every_type_lands_exactly_whatever_the_servers_defaults(lake, every_type, source):
    lake.load(every_type.url, *source, "--table", "t")

    types, records = lake.columns("t"), sorted(lake.records("t"), key=lambda record: record["id"])
    for name, (declared, stored, values) in zip(NAMES, CASES, strict=True):
        assert (types[name], [record[name] for record in records]) == (stored, padded(values.values())), declared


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
