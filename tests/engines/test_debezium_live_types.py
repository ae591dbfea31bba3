"""PostgreSQL's common types land exactly through real Debezium, from a snapshot and from the stream."""

import math
from datetime import UTC, date, datetime
from decimal import Decimal

import pytest

from harness.kafka_connect import converters

UUID = "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"
WIDE = "-" + "9" * 45 + ".00001"
# For each column: its type in PostgreSQL, its type in the lake, and what each of some literals becomes.
TYPES = {
    "small": ("smallint", "smallint", {"-32768": -32768, "32767": 32767}),
    "medium": ("integer DEFAULT 7", "int", {"-2147483648": -(2**31), "2147483647": 2**31 - 1}),
    "big": ("bigint", "bigint", {"-9223372036854775808": -(2**63), "9223372036854775807": 2**63 - 1}),
    "single": ("real", "float", {"1.5": 1.5, "1e-45": 2.0**-149, "Infinity": math.inf, "NaN": math.nan}),
    "twice": (
        "double precision",
        "double",
        {"0.1": 0.1, "1.7976931348623157e308": 1.7976931348623157e308, "-Infinity": -math.inf, "NaN": math.nan},
    ),
    "flag": ("boolean", "boolean", {"t": True, "f": False}),
    "words": ("text", "string", {text: text for text in ("", 'é 日本 🦆 "a"\\\n\t\x01', "null", " 12 ")}),
    "padded": ("char(3)", "string", {"a": "a  "}),
    "photo": ("bytea", "binary", {r"\x": b"", r"\x00ff80": b"\x00\xff\x80"}),
    "price": ("numeric(10,2)", "decimal(10,2)", {n: Decimal(n) for n in ("-123.45", "99999999.99", "0.00", "1.28")}),
    "exact": ("numeric(38,10)", "decimal(38,10)", {n: Decimal(n) for n in (f"-{'9' * 28}.{'9' * 10}", "1E-10")}),
    "wide": ("numeric(50,5)", "string", {WIDE: WIDE, "0.5": "0.50000"}),
    "free": ("numeric", "string", {n: n for n in (WIDE, "1.1", "0", "0.000000000000000000000001")}),
    "cash": ("money", "decimal(38,2)", {"-1234.56": Decimal("-1234.56")}),
    "day": ("date", "date", {d: date.fromisoformat(d) for d in ("0001-01-01", "1969-12-31", "9999-12-31")}),
    "micros": (
        "timestamp",
        "timestamp_ntz",
        {t: datetime.fromisoformat(t) for t in ("1969-12-31 23:59:59.999999", "9999-12-31 23:59:59.999999")},
    ),
    "millis": ("timestamp(3)", "timestamp_ntz", {"1900-01-01 00:00:00.001": datetime(1900, 1, 1, 0, 0, 0, 1000)}),
    "instant": (
        "timestamptz",
        "timestamp",
        {
            "2024-02-29 23:30:00.000001-05:30": datetime(2024, 3, 1, 5, 0, 0, 1, UTC),
            "1969-07-20 20:17:00Z": datetime(1969, 7, 20, 20, 17, tzinfo=UTC),
        },
    ),
    "clock": ("time", "string", {t: t for t in ("00:00:00", "10:13:23.5", "23:59:59.999999", "24:00:00")}),
    "coarse_clock": ("time(3)", "string", {"10:13:23.007": "10:13:23.007"}),
    "zoned_clock": ("timetz", "string", {"10:13:23.5+02": "08:13:23.5Z"}),
    "span": ("interval", "bigint", {"1 day 00:00:00.000001": 86_400_000_001, "-1 second": -1_000_000}),
    "token": ("uuid", "string", {UUID: UUID}),
    "document": ("jsonb", "string", {text: text for text in ('{"a": [1, null, 1.10]}', "null")}),
    "feeling": ("mood", "string", {"sad": "sad"}),
    "network": ("inet", "string", {"192.0.2.0/24": "192.0.2.0/24"}),
    "one_bit": ("bit(1)", "boolean", {"1": True, "0": False}),
    "ten_bits": ("bit(10)", "bigint", {"1000000011": 515, "0000000000": 0}),
    "word": ("bit(64)", "decimal(20,0)", {"1" * 64: Decimal(2**64 - 1)}),
    "many_bits": ("bit(70)", "string", {bits: bits for bits in ("01" + "0" * 65 + "011", "0" * 69 + "1")}),
    "numbers": ("integer[]", "array", {"{}": [], "{1,NULL,-3}": [1, None, -3]}),
    "labels": ("text[]", "array", {'{"a,b","",NULL}': ["a,b", "", None]}),
    "prices": ("numeric(5,2)[]", "array", {"{-1.50}": [Decimal("-1.50")]}),
    "days": ("date[]", "array", {"{1969-12-31}": [date(1969, 12, 31)]}),
}
# The last row is all NULL.
ROWS = 5
STREAMED = 100


def column(values):
    return [*values, *[None] * (ROWS - len(values))]


def capture_samples(debezium, database, names, settings=None):
    """Returns the source of a table that gets the same rows before the snapshot and after it."""

    def insert(first_id):
        for row in zip(range(first_id, first_id + ROWS), *(column(TYPES[name][2]) for name in names), strict=True):
            database.sql(f"INSERT INTO samples VALUES ({', '.join(['%s'] * len(row))})", row)

    columns = ", ".join(f"{name} {TYPES[name][0]}" for name in names)
    database.sql(f"CREATE TYPE mood AS ENUM ('sad'); CREATE TABLE samples (id int PRIMARY KEY, {columns})")
    insert(0)
    with debezium.capturing(database, settings) as capture:
        insert(STREAMED)
        capture.catch_up()
    return capture.url


def assert_exact(lake, names):
    types, rows = lake.columns("samples"), sorted(lake.records("samples"), key=lambda row: row["id"])
    assert {name: types[name] for name in names} == {name: TYPES[name][1] for name in names}
    for name in names:
        assert [comparable(row[name]) for row in rows] == list(map(comparable, column(TYPES[name][2].values()))) * 2, (
            name
        )


def comparable(value):
    return "not a number" if isinstance(value, float) and math.isnan(value) else value


def test_the_schemas_give_every_type(lake, debezium, database):
    lake.load(capture_samples(debezium, database, TYPES))
    assert_exact(lake, TYPES)


def test_without_schemas_the_types_are_those_of_json_or_the_ones_that_are_given(lake, debezium, database):
    given = {
        "photo": "bytes",
        "price": "Decimal(10,2)",
        "day": "Date",
        "micros": "MicroTimestamp",
        "millis": "Timestamp",
        "instant": "ZonedTimestamp",
        "clock": "MicroTime",
        "free": "VariableScaleDecimal",
    }
    names = [*given, "big", "flag", "words", "token"]
    source = capture_samples(debezium, database, names, converters(schemas=False))
    lake.load(source, "--debezium-types", ",".join(f"{name}={kind}" for name, kind in given.items()))
    assert_exact(lake, names)


@pytest.mark.parametrize("kind", ["timestamp", "timestamptz", "date"])
def test_infinity_fails_the_load_unless_the_column_is_a_string(lake, debezium, database, kind):
    database.sql(f"CREATE TABLE samples (id int PRIMARY KEY, expires {kind})")
    with debezium.capturing(database) as capture:
        database.sql("INSERT INTO samples VALUES (1, 'infinity'), (2, '-infinity')")
        capture.catch_up()
    error = lake.load(capture.url, code=1).stderr
    assert "expires" in error and "infinity" in error
    lake.load(capture.url, "--types", "expires=string")
    assert lake.rows("samples", "id", "expires") == [(1, "infinity"), (2, "-infinity")]
