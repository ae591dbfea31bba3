"""JSON Lines files of plain rows, and the types that their columns get."""

import math
from datetime import UTC, date, datetime
from decimal import Decimal

import pyarrow as pa
import pytest
from deltalake import write_deltalake


def column_of(*values):
    return "".join(f'{{"n": {number}, "v": {value}}}\n' for number, value in enumerate(values))


def stored(lake):
    return lake.columns("t")["v"], [value for _, value in lake.rows("t")]


@pytest.mark.parametrize(
    ("column", "values"),
    [
        ("bigint", {"1": 1, str(2**53 + 1): 2**53 + 1, "null": None}),
        ("decimal(38,0)", {"-1": -1, str(2**64): 2**64}),
        ("decimal(38,6)", {"19.90": Decimal("19.9"), "3": 3}),
        ("decimal(38,21)", {"0.30000000000000004": Decimal("0.30000000000000004")}),
        ("double", {"1e-07": 1e-7, "0.1": 0.1, "Infinity": math.inf}),
        ("boolean", {"true": True, "false": False}),
        ("date", {'"2026-03-01"': date(2026, 3, 1)}),
        ("timestamp", {'"2026-03-01T01:00:00+01:00"': datetime(2026, 3, 1, tzinfo=UTC)}),
        ("timestamp_ntz", {'"2026-03-01T01:00:00"': datetime(2026, 3, 1, 1)}),
        ("string", {'"007"': "007", '"12"': "12"}),
        ("string", {'"true"': "true", '""': "", r'"\u00e9\n"': "é\n", '"a\u2028b"': "a\u2028b"}),
        ("string", {"1.50": "1.50", '"a"': "a", "true": "true"}),
        ("string", {'{"a":[1.50,{}]}': '{"a": [1.50, {}]}', "[]": "[]"}),
        ("string", {"9" * 39: "9" * 39}),
        ("string", {"NaN": "NaN", str(2**53 + 1): str(2**53 + 1)}),
        ("string", {"null": None}),
    ],
)
def test_values_give_the_narrowest_type_that_holds_them_exactly(lake, write, column, values):
    lake.load(write("t.jsonl", column_of(*values)))
    assert stored(lake) == (column, list(values.values()))


def test_keys_may_be_absent_repeated_or_in_any_order(lake, write):
    lake.load(write("t.jsonl", '{"a": 1, "ab": 2}\n{"ab": 3, "a": 4}\n{}\n{"C c": 5, "a": 0, "a": 6}\n'))
    assert list(lake.columns("t")) == ["a", "ab", "c_c"]
    assert lake.rows("t") == [(None, None, None), (1, 2, None), (4, 3, None), (6, None, 5)]


def test_the_last_line_of_a_large_file_can_add_a_column_and_change_a_type(lake, write):
    padding = "x" * 200
    lake.load(write("t.jsonl", f'{{"v": 1, "p": "{padding}"}}\n' * 15_000 + '{"v": "007", "late": true}'))
    assert lake.rows("t") == [("007", None, True)] + [("1", padding, None)] * 15_000


@pytest.mark.parametrize("name", ["t.jsonl", "t.ndjson", "t.json"])
def test_a_byte_order_mark_crlf_and_blank_lines_change_nothing(lake, write, name):
    lake.load(write(name, '\ufeff{"a": 1}\r\n\r\n \t\r\n  { "a" : 2 }  '))
    assert lake.rows("t") == [(1,), (2,)]


def test_the_tables_types_come_first_then_declared_ones_then_inference(lake, write):
    lake.load(write("t.jsonl", '{"a": "x"}\n'))
    later = write("later.jsonl", '{"a": 1.50, "b": "2", "c": 3}\n')
    lake.load(later, "--table", "t", "--types", "a=double,b=smallint", "--schema-policy", "evolve")
    assert lake.columns("t") == {"a": "string", "b": "smallint", "c": "bigint"}
    assert lake.rows("t") == [("1.50", 2, 3), ("x", None, None)]


def test_nested_values_fill_the_nested_columns_of_an_existing_table(lake, write):
    types = {"tags": pa.list_(pa.int64()), "at": pa.struct({"x": pa.int64(), "y": pa.string()})}
    write_deltalake(lake.path("t"), pa.schema(types | {"m": pa.map_(pa.string(), pa.int64())}).empty_table())
    lake.load(write("t.jsonl", '{"tags": [1, null], "at": {"y": "a"}, "m": {"k": 2}}\n'), "--mode", "append")
    assert lake.records("t") == [{"tags": [1, None], "at": {"x": None, "y": "a"}, "m": [("k", 2)]}]


def test_rows_with_a_type_column_are_not_taken_for_singer(lake, write):
    lake.load(write("t.jsonl", '{"type": "RECORD", "stream": "jazz"}\n'))
    assert lake.records("t") == [{"type": "RECORD", "stream": "jazz"}]


def test_keys_that_conform_alike_are_refused(lake, write):
    run = lake.load(write("t.jsonl", '{"Id": 1}\n{"id": 2}\n'), code=1)
    assert 'columns "Id" and "id" would both be named id' in run.stderr


@pytest.mark.parametrize("text", ["", "\n \n"])
def test_a_file_with_no_rows_makes_no_table(lake, write, text):
    assert "t.jsonl has no rows" in lake.load(write("t.jsonl", text)).stderr
    assert lake.tables() == []
