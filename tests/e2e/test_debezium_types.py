"""The columns and values that Kafka Connect's schemas and Debezium's logical types give."""

import math
from datetime import UTC, date, datetime
from decimal import Decimal

import pytest

from harness.debezium import (
    HARD,
    START,
    base64_of,
    create,
    decimal_field,
    delete,
    feed,
    field,
    live,
    row,
    struct,
    unscaled,
    update,
    with_schema,
)

CONNECT = "org.apache.kafka.connect.data."
VARIABLE = struct({"scale": "int32", "value": "bytes"}, "io.debezium.data.VariableScaleDecimal")
FIRST, LAST = datetime.min, datetime.max
BEFORE_1970 = datetime(1969, 12, 31, 23, 59, 59, 999999)
INFINITY, MINUS_INFINITY = 9223372036825200000, -9223372036832400000


def time_field(name, kind="int64"):
    return field(kind, f"io.debezium.time.{name}")


def bits_field(length):
    return field("bytes", "io.debezium.data.Bits", parameters={"length": str(length)})


def bits(number):
    """With no byte above the highest bit that is set, as PostgreSQL's connector sends them."""
    return base64_of(number.to_bytes((number.bit_length() + 7) // 8, "little"))


def variable(number, scale):
    return {"scale": scale, "value": unscaled(number)}


def same(*values):
    return [(value, value) for value in values]


def column_of(schema, values):
    return [with_schema(create(key, row(key, value)), v=schema) for key, value in enumerate(values)]


# A schema, the column that it gives, and values as they are sent and as they are stored.
CASES = {
    "int8": ("int8", "tinyint", same(-128, 127)),
    "int16": ("int16", "smallint", same(-(2**15), 2**15 - 1)),
    "int32": ("int32", "int", same(-(2**31), 2**31 - 1)),
    "int64": ("int64", "bigint", same(-(2**63), 2**53 + 1, 2**63 - 1)),
    "float": ("float", "float", [(0.5, 0.5), (Decimal("3.4028235E38"), (2 - 2**-23) * 2**127)]),
    "double": ("double", "double", [*same(0.1, 1, 5e-324), ("Infinity", math.inf), ("-Infinity", -math.inf)]),
    "boolean": ("boolean", "boolean", same(True, False)),
    "string": ("string", "string", same("", "null", "2026-03-01", 'é\n"\\\0\U0001f30a\u2028')),
    "bytes": ("bytes", "binary", [("", b""), ("AA==", b"\0"), ("+/8=", b"\xfb\xff"), ("YWJj", b"abc")]),
    "Decimal": (
        decimal_field(2, 10),
        "decimal(10,2)",
        [("z8c=", Decimal("-123.45"))]
        + [(unscaled(n), Decimal(n) / 100) for n in (0, -1, 127, 128, -128, -129, 10**10 - 1, 1 - 10**10)],
    ),
    "Decimal of 38 digits": (
        decimal_field(0),
        "decimal(38,0)",
        [(unscaled(n), n) for n in (10**38 - 1, 1 - 10**38, 2**63, 2**64, -(2**63) - 1)],
    ),
    "Decimal as a number": (
        decimal_field(10, 38),
        "decimal(38,10)",
        same(Decimal("9" * 28 + "." + "9" * 10), Decimal("-1E-10"), Decimal("0E-10"), Decimal("1.5E+3"), 7),
    ),
    "Decimal of 65 digits": (
        decimal_field(3, 65),
        "string",
        [(unscaled(1 - 10**65), f"-{'9' * 62}.999"), (unscaled(5), "0.005"), (unscaled(0), "0.000")],
    ),
    "VariableScaleDecimal": (
        VARIABLE,
        "string",
        [
            (variable(150, 2), "1.50"),
            (variable(-5, 4), "-0.0005"),
            (variable(0, 0), "0"),
            (variable(12, -3), "12000"),
            (variable(10**90 + 1, 45), f"1{'0' * 45}.{'0' * 44}1"),
        ],
    ),
    "Date": (time_field("Date", "int32"), "date", [(-1, date(1969, 12, 31)), (-719162, date.min), (2932896, date.max)]),
    "Connect's Date": (field("int32", CONNECT + "Date"), "date", [(19439, date(2023, 3, 23))]),
    "IsoDate": (time_field("IsoDate", "string"), "date", [("2023-03-23Z", date(2023, 3, 23))]),
    "Timestamp": (
        time_field("Timestamp"),
        "timestamp_ntz",
        [(-1, BEFORE_1970.replace(microsecond=999000)), (-62135596800000, FIRST)],
    ),
    "Connect's Timestamp": (
        field("int64", CONNECT + "Timestamp"),
        "timestamp_ntz",
        [(1500, datetime(1970, 1, 1, 0, 0, 1, 500000))],
    ),
    "MicroTimestamp": (time_field("MicroTimestamp"), "timestamp_ntz", [(-1, BEFORE_1970), (253402300799999999, LAST)]),
    "NanoTimestamp": (
        time_field("NanoTimestamp"),
        "timestamp_ntz",
        [(-1000, BEFORE_1970), (9223372036854775000, datetime(2262, 4, 11, 23, 47, 16, 854775))],
    ),
    "IsoTimestamp": (
        time_field("IsoTimestamp", "string"),
        "timestamp_ntz",
        [("1969-12-31T23:59:59.999999Z", BEFORE_1970), ("0001-01-01T00:00:00Z", FIRST)],
    ),
    "ZonedTimestamp": (
        time_field("ZonedTimestamp", "string"),
        "timestamp",
        [
            ("2026-03-01T00:00:00Z", START),
            ("2026-03-01T05:45:00.5+05:45", START.replace(microsecond=500000)),
            ("2026-02-28T16:00:00.000001000-08:00", START.replace(microsecond=1)),
            ("9999-12-31T23:59:59.999999Z", LAST.replace(tzinfo=UTC)),
        ],
    ),
    "Time": (time_field("Time", "int32"), "string", [(0, "00:00:00"), (36803500, "10:13:23.5")]),
    "Connect's Time": (field("int32", CONNECT + "Time"), "string", [(1, "00:00:00.001")]),
    "MicroTime": (time_field("MicroTime"), "string", [(1, "00:00:00.000001"), (86400 * 10**6, "24:00:00")]),
    "MySQL's TIME": (time_field("MicroTime"), "string", [(3020399 * 10**6, "838:59:59"), (-500000, "-00:00:00.5")]),
    "NanoTime": (time_field("NanoTime"), "string", [(86400 * 10**9 - 1, "23:59:59.999999999")]),
    "10 bits": (bits_field(10), "bigint", [("AQI=", 513), ("AAA=", 0), (bits(0), 0), (bits(5), 5)]),
    "63 bits": (bits_field(63), "bigint", [(bits(2**63 - 1), 2**63 - 1)]),
    "64 bits": (bits_field(64), "decimal(20,0)", [(bits(2**64 - 1), 2**64 - 1), (bits(1), 1)]),
    "65 bits": (bits_field(65), "string", [(bits(2**64 + 2), "1" + "0" * 62 + "10"), (bits(1), "0" * 64 + "1")]),
    "bits of any length": (bits_field(2**31 - 1), "string", [(bits(0b10000101), "10000101")]),
    "ZonedTime": (time_field("ZonedTime", "string"), "string", same("10:13:23.5Z")),
    "MicroDuration": (time_field("MicroDuration"), "bigint", same(-1)),
    "Interval": (time_field("Interval", "string"), "string", same("P1Y2M3DT4H5M6.78S")),
    "Year": (time_field("Year", "int32"), "int", same(2155)),
    "Json": (field("string", "io.debezium.data.Json"), "string", same('{"a":  1.50}')),
    "a name of someone else's": (field("int32", "com.example.Date"), "int", same(5)),
    "array": (field("array", items=field("int32")), "array", same([], [1, None])),
    "array of decimals": (field("array", items=decimal_field(2, 5)), "array", [(["z8c="], [Decimal("-123.45")])]),
    "map": (field("map", keys=field("string"), values=field("int32")), "map", [({"a": None}, [("a", None)]), ({}, [])]),
    "map with other keys": (
        field("map", keys=field("int32"), values=field("string")),
        "map",
        [([[1, "a"]], [(1, "a")])],
    ),
    "struct": (
        struct({"on": time_field("Date", "int32"), "data": "bytes"}),
        "struct",
        [({"data": "AA==", "on": 1}, {"on": date(1970, 1, 2), "data": b"\0"}), ({}, {"on": None, "data": None})],
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_a_schema_gives_its_column_and_exact_values(lake, case):
    schema, column, pairs = CASES[case]
    sent, stored = zip(*pairs, (None, None), strict=True)
    feed(lake, column_of(schema, sent), env={"TZ": "Asia/Tokyo"})
    assert lake.columns("t")["v"] == column
    assert live(lake) == list(enumerate(stored))


@pytest.mark.parametrize("case", ["bytes", "Decimal", "VariableScaleDecimal", "Date", "MicroTimestamp", "64 bits"])
def test_a_key_of_a_logical_type_matches_itself_in_both_images(lake, case):
    schema, _, ((gone, _), (kept, stored), *_) = CASES[case]
    feed(lake, [with_schema(create(1, row(key, "a")), id=schema) for key in (gone, kept)], *HARD)
    later = [delete(2, row(gone)), update(3, row(kept, "b"), row(kept, "a"))]
    feed(lake, [with_schema(each, id=schema) for each in later])
    assert live(lake) == [(stored, "b")]


def test_not_a_number_is_a_double(lake):
    feed(lake, column_of("double", ["NaN"]))
    assert math.isnan(live(lake)[0][1])


def test_a_negative_scale_gives_whole_numbers(lake):
    feed(lake, column_of(decimal_field(-2, 3), [unscaled(-999)]))
    assert live(lake) == [(0, -99900)]


def test_a_scale_above_the_precision_gives_small_fractions(lake):
    feed(lake, column_of(decimal_field(5, 2), [unscaled(99)]))
    assert live(lake) == [(0, Decimal("0.00099"))]


def test_a_null_never_becomes_the_schemas_default_and_required_columns_may_be_null_in_a_delete(lake):
    schemas = {"v": field("string", default="default"), "n": field("int32", optional=False)}
    feed(lake, [with_schema(each, **schemas) for each in (create(1, row(1, n=1)), delete(2, row(2, n=None)))])
    assert lake.rows("t", "id", "v", "n") == [(1, None, 1), (2, None, None)]


def test_types_makes_a_decimal_of_a_variable_scale_while_no_digit_is_lost(lake):
    declared = ("--types", "v=decimal(6,2)")
    feed(lake, column_of(VARIABLE, [variable(15, 1), variable(-12500, 4)]), *declared)
    assert (lake.columns("t")["v"], live(lake)) == ("decimal(6,2)", [(0, 1.5), (1, -1.25)])
    assert "line 1, column v" in feed(lake, column_of(VARIABLE, [variable(1, 3)]), *declared, code=1).stderr


@pytest.mark.parametrize(
    ("schema", "sent", "text"),
    [
        (time_field("Timestamp"), INFINITY, "infinity"),
        (time_field("MicroTimestamp"), INFINITY, "infinity"),
        (time_field("MicroTimestamp"), MINUS_INFINITY, "-infinity"),
        (time_field("NanoTimestamp"), 2**63 - 1, "infinity"),
        (time_field("NanoTimestamp"), -(2**63), "-infinity"),
        (time_field("ZonedTimestamp", "string"), "infinity", "infinity"),
        (time_field("ZonedTimestamp", "string"), "-infinity", "-infinity"),
        (time_field("NanoTimestamp"), 2 - 2**63, "1677-09-21T00:12:43.145224194"),
        (time_field("NanoTimestamp"), 100, "1970-01-01T00:00:00.0000001"),
        (time_field("ZonedTimestamp", "string"), "2026-03-01T00:00:00.0000001Z", "2026-03-01T00:00:00.0000001Z"),
    ],
)
def test_infinity_and_nanoseconds_fail_the_load_unless_the_column_is_a_string(lake, schema, sent, text):
    events = column_of(schema, [None, sent])
    assert "line 2, column v" in feed(lake, events, code=1).stderr
    assert lake.tables() == []
    feed(lake, events, "--types", "v=string")
    assert live(lake) == [(0, None), (1, text)]


@pytest.mark.parametrize(
    ("schema", "sent"),
    [
        ("int8", 128),
        ("int32", 1.5),
        ("int64", 2**63),
        ("int64", "seven"),
        ("boolean", "perhaps"),
        ("bytes", "not base64"),
        ("bytes", "A"),
        (decimal_field(2, 4), unscaled(10**4)),
        (decimal_field(2, 4), Decimal("0.001")),
        (decimal_field(0), unscaled(10**38)),
        (decimal_field(0), unscaled(2**128 + 1)),
        (decimal_field(2, 4), ""),
        (VARIABLE, {"scale": 1}),
        (time_field("Date", "int32"), 2**40),
        # What PostgreSQL's connector sends for a date of infinity.
        (time_field("Date", "int32"), -2147472692),
        (time_field("Timestamp"), 2**62),
        (time_field("ZonedTimestamp", "string"), "2026-02-30T00:00:00Z"),
        (bits_field(10), bits(2**70)),
        (field("array", items=field("int32")), 5),
    ],
)
def test_a_value_that_does_not_fit_its_schema_fails_with_its_line_and_column(lake, schema, sent):
    assert "line 2, column v" in feed(lake, column_of(schema, [None, sent]), code=1).stderr
    assert lake.tables() == []


def test_an_object_in_place_of_an_iso_date_fails_the_load_unless_the_column_is_a_string(lake):
    events = column_of(time_field("IsoDate", "string"), [{"day": 1}])
    assert "is an object" in feed(lake, events, code=1).stderr
    feed(lake, events, "--types", "v=string")
    assert live(lake) == [(0, '{"day": 1}')]
