"""The types of columns whose events have no schema: JSON's own, or what the user or the table says."""

import math
from datetime import date, datetime
from decimal import Decimal

import pytest

from harness.debezium import EVOLVE, START, create, feed, field, live, row, update, with_schema

PADDING = "x" * 1000


def column_of(*values, start=0):
    return [create(key, row(key, value)) for key, value in enumerate(values, start)]


def stored(lake):
    return lake.columns("t")["v"], [value for _, value in live(lake)]


@pytest.mark.parametrize(
    ("column", "values"),
    [
        ("bigint", [None, 19439, 2**63 - 1]),
        ("double", [1, 0.1, None]),
        ("boolean", [True, False]),
        ("string", ["2026-03-01", "2026-03-02"]),
        ("string", ["2026-03-01T00:00:00Z"]),
        ("string", ["z8c=", "12.50", "007"]),
    ],
)
def test_a_new_column_takes_jsons_own_type_and_nothing_is_guessed(lake, column, values):
    feed(lake, column_of(*values))
    assert stored(lake) == (column, values)


def test_objects_and_arrays_become_json_text_with_every_digit(lake):
    feed(lake, column_of({"a": [Decimal("1.50"), {}]}, []))
    assert stored(lake) == ("string", ['{"a": [1.50, {}]}', "[]"])


def test_a_whole_number_is_not_rounded_to_make_a_double(lake):
    feed(lake, column_of(2**64 - 1))
    assert [int(value) for value in stored(lake)[1]] == [2**64 - 1]


def test_a_column_of_nulls_becomes_a_string_with_a_warning(lake):
    assert "no value for v" in feed(lake, column_of(None)).stderr
    feed(lake, column_of(7, start=1))
    assert stored(lake) == ("string", [None, "7"])


def test_a_column_takes_its_type_from_values_that_come_megabytes_later(lake):
    events = [create(key, row(key, None, padding=PADDING)) for key in range(6000)]
    feed(lake, [*events, create(6000, row(6000, 0.5, padding="", late=True))])
    assert stored(lake) == ("double", [None] * 6000 + [0.5])
    assert live(lake, "id", "late")[-2:] == [(5999, None), (6000, True)]


def test_a_fraction_that_comes_megabytes_after_whole_numbers_fails_and_names_the_way_out(lake):
    events = [create(key, row(key, 1 if key < 6000 else 0.5, padding=PADDING)) for key in range(6001)]
    error = feed(lake, events, code=1).stderr
    assert "line 6001, column v" in error and "types" in error
    feed(lake, events, "--types", "v=double")
    assert stored(lake) == ("double", [1] * 6000 + [0.5])


@pytest.mark.parametrize(
    ("name", "sent", "column", "value"),
    [
        ("Date", -1, "date", date(1969, 12, 31)),
        ("IsoDate", "2023-03-23Z", "date", date(2023, 3, 23)),
        ("Timestamp", 1000, "timestamp_ntz", datetime(1970, 1, 1, 0, 0, 1)),
        ("MicroTimestamp", 1000, "timestamp_ntz", datetime(1970, 1, 1, 0, 0, 0, 1000)),
        ("NanoTimestamp", 1000, "timestamp_ntz", datetime(1970, 1, 1, 0, 0, 0, 1)),
        ("ZonedTimestamp", "2026-03-01T01:00:00+01:00", "timestamp", START),
        ("MicroTime", 36803500000, "string", "10:13:23.5"),
        ("Decimal(10,2)", "z8c=", "decimal(10,2)", Decimal("-123.45")),
        ("Decimal(10,2)", "1234", "decimal(10,2)", Decimal("-26588.24")),
        ("Decimal(10,2)", Decimal("1.5"), "decimal(10,2)", Decimal("1.5")),
        ("VariableScaleDecimal", {"scale": 2, "value": "z8c="}, "string", "-123.45"),
        ("bytes", "AAE=", "binary", b"\0\1"),
        ("int16", 5, "smallint", 5),
    ],
)
def test_debezium_types_says_what_the_schema_would_have_and_is_remembered(lake, name, sent, column, value):
    feed(lake, column_of(sent), "--debezium-types", f"v={name}")
    feed(lake, column_of(sent, None, start=1))
    assert stored(lake) == (column, [value, value, None])


def test_debezium_types_takes_a_list_and_adds_to_what_is_remembered(lake):
    first = {"id": 1, "Price": "z8c=", "created": 1}
    feed(lake, [create(1, first)], "--debezium-types", "Price=Decimal(10,2),created=MicroTimestamp")
    feed(lake, [update(2, first | {"day": 1})], "--debezium-types", "day=Date", *EVOLVE)
    wanted = (Decimal("-123.45"), datetime(1970, 1, 1, 0, 0, 0, 1), date(1970, 1, 2))
    assert live(lake, "price", "created", "day") == [wanted]


def test_an_events_own_schema_outranks_a_remembered_type(lake):
    feed(lake, column_of(1000), "--debezium-types", "v=Timestamp")
    feed(lake, [with_schema(create(1, row(1, 10**6)), v=field("int64", "io.debezium.time.MicroTimestamp"))])
    assert stored(lake) == ("timestamp_ntz", [datetime(1970, 1, 1, 0, 0, 1)] * 2)


@pytest.mark.parametrize("setting", ["v=Datetime", "v=Decimal", "v=Decimal(a,b)", "v"])
def test_a_debezium_type_that_is_not_known_is_a_usage_error(lake, setting):
    assert "--debezium-types" in feed(lake, column_of(1), "--debezium-types", setting, code=2).stderr
    assert lake.tables() == []


@pytest.mark.parametrize(
    ("column", "sent", "value"),
    [
        ("date", 19439, date(2023, 3, 23)),
        ("binary", "AAE=", b"\0\1"),
        ("double", "-Infinity", -math.inf),
        ("decimal(10,2)", "z8c=", Decimal("-123.45")),
        ("decimal(10,3)", "z8c=", Decimal("-12.345")),
        ("decimal(10,2)", "12.50", Decimal("12.5")),
        ("decimal(10,2)", 1234, 1234),
        ("decimal(10,2)", {"scale": 1, "value": "Dw=="}, Decimal("1.5")),
        ("timestamp", "2026-03-01T00:00:00Z", START),
    ],
)
def test_a_declared_or_existing_column_says_how_its_values_are_read(lake, column, sent, value):
    feed(lake, column_of(sent), "--types", f"v={column}")
    feed(lake, column_of(sent, start=1))
    assert stored(lake) == (column, [value, value])


@pytest.mark.parametrize(
    ("column", "sent", "name", "value"),
    [
        ("timestamp_ntz", 1000, "Timestamp", datetime(1970, 1, 1, 0, 0, 1)),
        ("decimal(10,2)", "1234", "string", 1234),
        ("decimal(10,2)", "1234", "Decimal(10,2)", Decimal("-26588.24")),
    ],
)
def test_a_value_with_two_readings_is_refused_until_debezium_types_settles_it(lake, column, sent, name, value):
    events, declared = column_of(None, sent), ("--types", f"v={column}")
    error = feed(lake, events, *declared, code=1).stderr
    assert "line 2, column v" in error and "--debezium-types" in error
    feed(lake, events, *declared, "--debezium-types", f"v={name}")
    assert stored(lake) == (column, [None, value])
