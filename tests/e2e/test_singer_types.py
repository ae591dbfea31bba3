"""From a property's JSON Schema to its column's type, and from its values to the stored ones."""

import math
from datetime import UTC, date, datetime
from decimal import Decimal

import pytest

from harness.singer import record, schema

CENTS = {"type": "number", "multipleOf": 0.01}
DECIMAL_TEXT = {"type": "string", "format": "singer.decimal"}
DATE_TIME = {"type": "string", "format": "date-time"}
DATE = {"type": "string", "format": "date"}
TIME = {"type": "string", "format": "time"}


@pytest.fixture
def load(lake):
    """Loads values, given as JSON text, into the column t.v."""

    def run(described, values, *options, code=0):
        lines = [record("t", f'{{"n": {number}, "v": {value}}}') for number, value in enumerate(values)]
        text = schema("t", {"n": "integer", "v": described}) + "".join(lines)
        return lake.load("-", *options, stdin=text, code=code)

    return run


def stored(lake):
    return lake.columns("t")["v"], [value for _, value in lake.rows("t")]


@pytest.mark.parametrize(
    ("described", "column", "values"),
    [
        ("integer", "bigint", {str(-(2**63)): -(2**63), str(2**63 - 1): 2**63 - 1, "-0": 0, "null": None}),
        ("number", "double", {"0.1": 0.1, "3": 3.0, "5e-324": 5e-324, "1E+308": 1e308, "-Infinity": -math.inf}),
        ({"type": ["integer", "number"]}, "double", {"1": 1.0, "1.5": 1.5}),
        ("boolean", "boolean", {"true": True, "false": False, "null": None}),
        ("string", "string", {'""': "", '" 007 "': " 007 ", r'"\ud83d\ude00\u0000\/"': "😀\0/", '"null"': "null"}),
        (CENTS, "decimal(38,2)", {"19.99": Decimal("19.99"), "-1e-2": Decimal("-0.01"), "1.500": Decimal("1.5")}),
        (CENTS, "decimal(38,2)", {"9" * 36 + ".99": Decimal("9" * 36 + ".99"), "1E+3": Decimal(1000)}),
        ({"type": "number", "multipleOf": 1e-06}, "decimal(38,6)", {"0.000001": Decimal("0.000001")}),
        ({"type": "number", "multipleOf": 0.25}, "decimal(38,2)", {"0.75": Decimal("0.75")}),
        ({"type": "number", "multipleOf": 1}, "decimal(38,0)", {str(10**30): Decimal(10**30)}),
        ({"type": "integer", "multipleOf": 5}, "bigint", {"15": 15}),
        (
            {"type": "number", "multipleOf": 1e-30, "exclusiveMinimum": -1e8, "exclusiveMaximum": 1e8},
            "decimal(38,30)",
            {"99999999." + "9" * 30: Decimal("99999999." + "9" * 30)},
        ),
        (
            CENTS | {"minimum": -1e36, "exclusiveMinimum": True, "maximum": 1e36, "exclusiveMaximum": True},
            "decimal(38,2)",
            {"0.10": Decimal("0.1")},
        ),
        (
            DECIMAL_TEXT | {"multipleOf": 0.001},
            "decimal(38,3)",
            {'"12345678901234567.891"': Decimal("12345678901234567.891")},
        ),
        (
            DECIMAL_TEXT | {"additionalProperties": {"scale_precision": "(12,4)"}},
            "decimal(12,4)",
            {'"-1.5"': Decimal("-1.5"), '"0E-8"': Decimal(0)},
        ),
        (DATE, "date", {'"0001-01-01"': date.min, '"9999-12-31"': date.max, '"2024-02-29"': date(2024, 2, 29)}),
        (TIME, "string", {'"03:04:05.5+01:00"': "03:04:05.5+01:00"}),
        ({"type": "string", "format": "uuid"}, "string", {'"not checked"': "not checked"}),
        (
            "object",
            "string",
            {
                "{}": "{}",
                '{"b":1.50,"a":[1e3,null,true],"é":0}': r'{"b": 1.50, "a": [1e3, null, true], "\u00e9": 0}',
            },
        ),
        ("array", "string", {"[ ]": "[]", r'[[1],{"a":"\"\n"}]': r'[[1], {"a": "\"\n"}]', "null": None}),
        ({"type": ["string", "integer"]}, "string", {'"a"': "a", str(10**40): str(10**40)}),
        ({}, "string", {"true": "true", "1.10": "1.10", '"x"': "x", "[1]": "[1]"}),
        ({"anyOf": [{"type": "integer"}, {"type": "null"}]}, "bigint", {"1": 1, "null": None}),
        ({"anyOf": [DATE, {"type": "null"}]}, "date", {'"2026-03-01"': date(2026, 3, 1), "null": None}),
        ({"anyOf": [DATE, DATE_TIME]}, "string", {'"2026-03-01"': "2026-03-01"}),
        ({"anyOf": [CENTS, {"type": "number", "multipleOf": 0.001}]}, "decimal(38,3)", {"0.125": Decimal("0.125")}),
        ({"anyOf": [{"type": "object"}, {"type": "boolean"}]}, "string", {"false": "false", '{"a":1}': '{"a": 1}'}),
        ({"anyOf": [{"type": "integer"}, {"enum": ["none"]}]}, "string", {"1": "1", '"none"': "none"}),
    ],
)
def test_a_schema_gives_the_column_type_and_values_stay_exact(lake, load, described, column, values):
    load(described, values)
    assert stored(lake) == (column, list(values.values()))


@pytest.mark.parametrize(
    ("described", "value"),
    [
        ({"type": "number", "multipleOf": 1e-38}, "12345.12345678901234567890123456789012345678"),
        (CENTS | {"minimum": -1e60, "maximum": 1e60}, "1" + "0" * 50 + ".10"),
        (DECIMAL_TEXT, '"0.1234567890123456789012345"'),
    ],
)
def test_a_decimal_with_no_room_in_38_digits_is_kept_as_text_with_a_warning(lake, load, described, value):
    assert "v is kept as a string" in load(described, [value]).stderr
    assert stored(lake) == ("string", [value.strip('"')])


def test_every_spelling_of_a_time_gives_the_same_instant(lake, load):
    spellings = {
        "2024-01-02": (2024, 1, 2),
        "2024-01-02 03:04": (2024, 1, 2, 3, 4),
        "20240102T030405Z": (2024, 1, 2, 3, 4, 5),
        "2024-W01-2": (2024, 1, 2),
        "2024-01-02T03+05": (2024, 1, 1, 22),
        "2024-01-02T03:04:05,123456+0530": (2024, 1, 1, 21, 34, 5, 123456),
        "2024-01-02T03:04:05 +00:00": (2024, 1, 2, 3, 4, 5),
        "1969-12-31T23:59:59.5-00:30": (1970, 1, 1, 0, 29, 59, 500000),
        "0001-01-01T00:00:00Z": (1, 1, 1),
        "9999-12-31T23:59:59.999999Z": (9999, 12, 31, 23, 59, 59, 999999),
    }
    load(DATE_TIME, [f'"{text}"' for text in spellings])
    assert stored(lake) == ("timestamp", [datetime(*parts, tzinfo=UTC) for parts in spellings.values()])


def test_nanoseconds_are_cut_with_a_warning(lake, load):
    assert "cut to microseconds" in load(DATE_TIME, ['"1969-12-31T23:59:59.999999999Z"']).stderr
    assert stored(lake) == ("timestamp", [datetime(1969, 12, 31, 23, 59, 59, 999999, UTC)])


def test_nan_is_kept_in_a_double(lake, load):
    load("number", ["NaN"])
    assert repr(stored(lake)) == "('double', [nan])"


@pytest.mark.parametrize(
    ("described", "value", "why"),
    [
        ("integer", str(2**63), "is out of range"),
        ("integer", "1.5", "is not a whole number"),
        ("integer", '"007"', "would lose its leading zero"),
        ("integer", "true", "is not a number"),
        ("integer", "[1]", "is an array"),
        ("number", "1e999", "is out of range"),
        ("boolean", "2", "is neither true nor false"),
        (CENTS, "0.001", "has too many decimal places"),
        (CENTS, "1e36", "is out of range"),
        (CENTS, "NaN", "is not a number"),
        (DATE, '"2023-02-29"', "is not a date"),
        (DATE, '"2024-01-02T03:04:05Z"', "has a time of day"),
        (DATE, "20240102", "is a number, whose unit and epoch are unknown"),
        (DATE_TIME, '""', "is not a time"),
        (DATE_TIME, '"0000-00-00 00:00:00"', "is not a time"),
        (DATE_TIME, '"2024-01-02T24:00:00Z"', "is not a time"),
        (TIME, '"25:00:00"', "is not a time"),
    ],
)
def test_a_value_that_does_not_fit_is_refused_even_without_validation(lake, load, described, value, why):
    shown = value.strip('"')
    assert f'line 2, column v: "{shown}" {why}' in load(described, [value], "--no-validate", code=1).stderr
    assert lake.tables() == []


@pytest.mark.parametrize(
    ("described", "value", "expected"),
    [("integer", "1.0", 1), ("integer", '"12"', 12), ("boolean", '"false"', False), ("string", "1.50", "1.50")],
)
def test_a_value_of_another_type_converts_exactly_only_without_validation(lake, load, described, value, expected):
    assert f"line 2, column v: {value} is not of type {described}" in load(described, [value], code=1).stderr
    load(described, [value], "--no-validate")
    assert stored(lake)[1] == [expected]


@pytest.mark.parametrize(
    ("described", "value", "column"),
    [("integer", str(2**64 - 1), "decimal(20,0)"), ("number", "0.12345678901234567891", "decimal(38,20)")],
)
def test_a_declared_type_holds_what_the_usual_one_cannot(lake, load, described, value, column):
    load(described, [value], "--types", f"v={column}")
    assert stored(lake) == (column, [Decimal(value)])


def test_an_integer_whose_bounds_exceed_64_bits_lands_exactly(lake, load):
    """This is how taps describe MySQL's BIGINT UNSIGNED."""
    load({"type": "integer", "minimum": 0, "maximum": 2**64 - 1}, [str(2**64 - 1)])
    assert stored(lake)[1] == [2**64 - 1]


def test_keys_that_a_double_cannot_tell_apart_are_refused(lake, load):
    run = load("number", [str(2**53), str(2**53 + 1)], "--key", "v", code=1)
    assert 'line 3, column v: "9007199254740993" would be rounded' in run.stderr
    assert lake.tables() == []
