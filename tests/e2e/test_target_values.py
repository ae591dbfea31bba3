"""Values as the existing target stores them, and what real taps send: each lands exactly, or is refused by place."""

import json
import math
from datetime import UTC, datetime
from decimal import Decimal

import pytest

from harness.singer import record, schema
from harness.target import DATE_TIME, Target, assert_error_names

STREAM = "shop-orders"
TIME = {"type": "string", "format": "time"}
ESCAPED_TIME = {"anyOf": [{"type": "string", "format": "date-time"}, {"type": ["string", "null"]}]}
SCALED = {"additionalProperties": {"scale_precision": "(38,20)"}}
MANY_DIGITS = "123456789012345678.12345678901234567891"


@pytest.fixture(params=[None, {STREAM: {"__filter__": "n >= 0"}}], ids=["plain", "mapped"])
def load(request, lake, tmp_path):
    """Loads values, given as JSON text, as the property `Odd Value`."""
    target = Target(lake, tmp_path, stream_maps=request.param)

    def run(described, values, **settings):
        lines = [record(STREAM, f'{{"n": {number}, "Odd Value": {value}}}') for number, value in enumerate(values)]
        return target(schema(STREAM, {"n": "integer", "Odd Value": described}) + "".join(lines), **settings)

    return run


def stored(lake):
    return lake.columns("orders")["odd_value"], [value for _, value in lake.rows("orders")]


def test_nested_values_are_stored_as_python_writes_them(lake, load):
    numbers = ["1.50", "1e3", "2", "-0.0", "0.000001", "0.0000001", "12.5E-1", "1.0e+2", "0e0", "0E-10", "1" + "0" * 30]
    values = [f'{{"z":[{number}],"a":{{"b":{number}}}}}' for number in [*numbers, MANY_DIGITS, "NaN", "-Infinity"]]
    values += [r'{"é😀":"\u00E9\/\n\u007f\u0000","t":[true,null,{},[ ]]}', '["1.5",1.5]']
    load({"type": ["object", "array"]}, values)
    assert stored(lake) == (
        "string",
        [json.dumps(json.loads(each, parse_float=Decimal), default=str) for each in values],
    )


@pytest.mark.parametrize(
    ("described", "column", "values"),
    [
        (
            TIME,
            "string",
            {
                '"03:04:05Z"': '"03:04:05+00:00"',
                '"03:04"': '"03:04:00"',
                '"03:04:05.5-01:30"': '"03:04:05.500000-01:30"',
                '"030405.000"': '"03:04:05"',
            },
        ),
        (
            ESCAPED_TIME,
            "timestamp",
            {'"2026-01-02T03:04:05Z"': datetime(2026, 1, 2, 3, 4, 5, tzinfo=UTC), "null": None},
        ),
        (
            {"anyOf": [{"type": "null"}, {"type": "number"}, {"type": "string"}]},
            "string",
            {"1.50": "1.50", "1e3": "1E+3", "7": "7", '"n/a"': "n/a", "null": None},
        ),
        ({"oneOf": [{"type": "string"}, {"type": "object"}]}, "string", {'"a"': "a", '{"a":1}': '{"a": 1}'}),
        ({"type": ["string", "integer"]}, "string", {'"007"': "007", str(10**40): str(10**40)}),
        ({}, "string", {"true": "true", "0.10": "0.10", '"x"': "x", "[0.10]": '["0.10"]', "null": None}),
        (
            {"type": "string", "format": "singer.decimal"} | SCALED,
            "decimal(38,20)",
            {f'"{MANY_DIGITS}"': Decimal(MANY_DIGITS)},
        ),
        (
            {"type": ["string", "number"], "format": "singer.decimal"} | SCALED,
            "decimal(38,20)",
            {MANY_DIGITS: Decimal(MANY_DIGITS), '"1e-20"': Decimal("1e-20")},
        ),
        ({"type": "string", "format": "x-singer.decimal"}, "string", {f'"{MANY_DIGITS}0"': f"{MANY_DIGITS}0"}),
        ({"type": "number", "multipleOf": 1e-10}, "decimal(38,10)", {"1.0000000001": Decimal("1.0000000001")}),
        ({"type": "number", "multipleOf": 1e-20}, "decimal(38,20)", {MANY_DIGITS: Decimal(MANY_DIGITS)}),
        ({"type": "number", "multipleOf": 1e-38}, "string", {"1.5": "1.5"}),
        ("number", "double", {"Infinity": math.inf, "-Infinity": -math.inf, "null": None}),
        ({"type": "integer", "minimum": 0, "maximum": 2**64 - 1}, "decimal(38,0)", {str(2**64 - 1): 2**64 - 1}),
        ("string", "string", {r'"a\u0000b"': "a\0b"}),
    ],
)
def test_an_odd_schema_or_value_lands_exactly(lake, load, described, column, values):
    load(described, values)
    assert stored(lake) == (column, list(values.values()))


def test_nan_is_kept(lake, load):
    load("number", ["NaN"])
    assert repr(stored(lake)) == "('double', [nan])"


@pytest.mark.parametrize(
    ("described", "value", "settings"),
    [
        (ESCAPED_TIME, '"0000-00-00 00:00:00"', {}),
        (DATE_TIME, '"2026-01-02T03:04:05+00:00+00:00"', {}),
        (TIME, '"25:00:00"', {}),
        ({"type": ["integer", "null"], "maximum": 127}, "135", {}),
        ("integer", str(2**64 - 1), {}),
        ("integer", "1.5", {"validate_records": False}),
        ({"type": ["number", "null"], "multipleOf": 1e-10}, "0.12345678901", {}),
        ({"type": ["number", "null"], "multipleOf": 1e-10}, "NaN", {"validate_records": False}),
        ("number", str(2**53 + 1), {"streams": {"*": {"key": ["odd_value"]}}}),
    ],
)
def test_a_value_that_cannot_land_exactly_is_refused_by_stream_line_and_property(
    lake, load, described, value, settings
):
    first = "null" if described is not TIME else '"01:02:03"'
    run = load(described, [first, value], code=1, **settings)
    assert_error_names(run, STREAM, "line 3", "Odd Value", value.strip('"'))
    assert lake.tables() == []


@pytest.mark.parametrize(
    ("described", "value", "settings", "expected"),
    [
        ({"type": "integer", "maximum": 127}, "135", {"validate_records": False}, 135),
        ("boolean", '"false"', {"validate_records": False}, False),
        (ESCAPED_TIME, '"0000-00-00"', {"streams": {"*": {"types": {"odd_value": "string"}}}}, "0000-00-00"),
        ("integer", str(2**64 - 1), {"streams": {"*": {"types": {"odd_value": "decimal(20,0)"}}}}, 2**64 - 1),
    ],
)
def test_a_setting_lets_a_refused_value_land_exactly(lake, load, described, value, settings, expected):
    load(described, [value], **settings)
    assert stored(lake)[1] == [expected]


def test_very_long_names_are_kept_whole(lake, tmp_path):
    first, second = "n" * 300 + "a", "n" * 300 + "b"
    Target(lake, tmp_path)(schema("t", {first: "integer", second: "integer"}) + record("t", {first: 1, second: 2}))
    assert lake.records("t") == [{first: 1, second: 2}]


def test_another_taps_marker_is_a_plain_column_until_it_is_named_as_one(lake, tmp_path):
    target = Target(lake, tmp_path, hard_delete=True)
    messages = schema("t", {"id": "integer", "_sdc_lsn_deleted_at": DATE_TIME}, ["id"]) + record("t", {"id": 1})
    messages += record("t", {"id": 2, "_sdc_lsn_deleted_at": "2026-01-02T00:00:00Z"})
    target(messages)
    assert lake.rows("t") == [(1, None), (2, datetime(2026, 1, 2, tzinfo=UTC))]
    target(messages, streams={"t": {"deleted_when": "_sdc_lsn_deleted_at", "deletes": "hard"}})
    assert lake.rows("t") == [(1, None)]


@pytest.mark.parametrize(("key", "count"), [("id", 1), (None, 2), ([], 2)])
def test_key_properties_may_be_a_bare_name_or_null(lake, tmp_path, key, count):
    header = json.dumps(json.loads(schema("t", {"id": "integer"})) | {"key_properties": key}) + "\n"
    Target(lake, tmp_path)(header + 2 * record("t", {"id": 1}))
    assert lake.rows("t") == count * [(1,)]
