"""A table of every common PostgreSQL type, with its edge values."""

import math
from datetime import UTC, date, datetime
from decimal import Decimal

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


def make_every_type(database):
    columns = ", ".join(f"{name} {declared}" for name, (declared, _, _) in zip(NAMES, CASES, strict=True))
    database.sql(f"{TYPES} CREATE TABLE t (id int PRIMARY KEY, {columns})")
    for row in zip(range(ROWS), *(padded(values) for _, _, values in CASES), strict=True):
        database.sql(f"INSERT INTO t VALUES ({', '.join(['%s'] * len(row))})", row)
    defaults = "DateStyle = 'SQL, DMY'", "IntervalStyle = sql_standard", "TimeZone = 'Asia/Tokyo'"
    for setting in (*defaults, "extra_float_digits = -5", "bytea_output = escape", "client_encoding = LATIN1"):
        database.sql(f"ALTER DATABASE {database.name} SET {setting}")
    return database
