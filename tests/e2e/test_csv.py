"""CSV files: their dialects, and the types that their columns get."""

import csv
import io
from datetime import UTC, date, datetime
from decimal import Decimal

import pytest

CLEAN = "id,name,day\n1,Zoë,2026-03-01\n2,Bo,2026-03-02\n"


def column_of(*values):
    return "n,v\n" + "".join(f"{number},{value}\n" for number, value in enumerate(values))


def stored(lake):
    return lake.columns("t")["v"], [value for _, value in lake.rows("t")]


@pytest.mark.parametrize(
    "text",
    [
        pytest.param(CLEAN, id="clean"),
        pytest.param("\ufeff" + CLEAN, id="byte-order mark"),
        pytest.param('\ufeff"id"' + CLEAN[2:], id="byte-order mark before a quote"),
        pytest.param(CLEAN.replace("\n", "\r\n"), id="crlf"),
        pytest.param(CLEAN.replace("\n", "\r"), id="cr"),
        pytest.param(CLEAN.strip(), id="no last line end"),
        pytest.param(CLEAN.replace(",", ";"), id="semicolons"),
        pytest.param(CLEAN.replace(",", "\t"), id="tabs"),
        pytest.param(CLEAN.replace(",", "|"), id="bars"),
        pytest.param("\n" + CLEAN.replace("\n", "\n\n"), id="blank lines"),
        pytest.param(CLEAN + "  \n", id="a line of spaces"),
        pytest.param(CLEAN.replace("\n", ",\n"), id="a delimiter after each row"),
        pytest.param(CLEAN.replace(",2026", ", 2026").replace("\n1", "\n 1"), id="padded numbers and dates"),
        pytest.param(" ID , Name ,DAY" + CLEAN[11:], id="padded header"),
        pytest.param('"' + CLEAN.strip().replace(",", '","').replace("\n", '"\n"') + '"', id="all quoted"),
    ],
)
def test_a_file_as_people_save_it_gives_the_same_table(lake, write, text):
    lake.load(write("t.csv", text))
    assert lake.columns("t") == {"id": "bigint", "name": "string", "day": "date"}
    assert lake.rows("t") == [(1, "Zoë", date(2026, 3, 1)), (2, "Bo", date(2026, 3, 2))]


@pytest.mark.parametrize(
    ("column", "values"),
    [
        ("bigint", {"0": 0, "-5": -5, str(2**63 - 1): 2**63 - 1, "": None, '""': None}),
        ("decimal(38,0)", {"1": 1, str(2**63): 2**63, "9" * 38: 10**38 - 1}),
        ("decimal(38,6)", {"19.90": Decimal("19.9"), "3": 3, "-.5": Decimal("-0.5")}),
        ("decimal(38,24)", {"0.12345678901234567891": Decimal("0.12345678901234567891")}),
        ("double", {"1.5e-7": 1.5e-7, "2": 2.0, "1E+300": 1e300}),
        ("boolean", {"true": True, "FALSE": False, "": None}),
        ("date", {"2024-02-29": date(2024, 2, 29), "0001-01-01": date.min}),
        ("timestamp", {"2026-03-01T01:00:00.5+01:00": datetime(2026, 3, 1, 0, 0, 0, 500000, UTC)}),
        ("timestamp_ntz", {"2026-03-01 09:15": datetime(2026, 3, 1, 9, 15), "2026-03-02": datetime(2026, 3, 2)}),
        ("string", {"": None, '""': "", "NULL": "NULL", "NA": "NA", " a ": " a ", '"a ""b"", c"': 'a "b", c'}),
        ("string", {'9" tin': '9" tin', "C:\\new": "C:\\new", '"a\r\nb"': "a\r\nb"}),
        ("string", {"": None}),
    ],
)
def test_values_give_the_narrowest_type_that_holds_them_exactly(lake, write, column, values):
    lake.load(write("t.csv", column_of(*values)))
    assert stored(lake) == (column, list(values.values()))


@pytest.mark.parametrize(
    "values",
    [
        ["10115", "02108"],
        ["1.5", "-01.5"],
        ["+4930123456"],
        ["12E3"],
        ["0x1F"],
        ["9" * 39],
        ["0." + "1" * 39],
        ["1e+400"],
        ["1", "true"],
        ["2026-02-30"],
        ["2026-03-01T00:00:00Z", "2026-03-01T00:00:00"],
        ["2026-03-01T00:00:00.123456789Z"],
    ],
    ids=" ".join,
)
def test_values_that_a_type_would_alter_stay_text(lake, write, values):
    lake.load(write("t.csv", column_of(*values)))
    assert stored(lake) == ("string", values)


@pytest.mark.parametrize(
    ("last", "column", "expected"),
    [("007", "string", "007"), ("0.125", "decimal(38,7)", Decimal("0.125")), (str(2**64), "decimal(38,0)", 2**64)],
)
def test_the_last_row_of_a_large_file_still_decides_the_type(lake, write, last, column, expected):
    lake.load(write("t.csv", "v,padding\n" + f"1,{'x' * 200}\n" * 15_000 + f"{last},last\n"))
    assert lake.columns("t")["v"] == column
    assert [value for value, padding in lake.rows("t") if padding == "last"] == [expected]


def test_every_file_of_a_load_has_a_say_in_the_type(lake, write):
    write("t/a.csv", "n,v\n0,10115\n")
    lake.load(write("t/b.csv", "V,N\n02108,1\n").parent)
    assert stored(lake) == ("string", ["10115", "02108"])


def test_declared_types_beat_inference(lake, write):
    path = write("t.csv", "Zip Code,price,n,ok\n10115,1.5,007,Y\n")
    lake.load(path, "--types", "zip_code=string,price=decimal(12,2)", "--types", "n=int,ok=boolean")
    assert lake.columns("t") == {"zip_code": "string", "price": "decimal(12,2)", "n": "int", "ok": "boolean"}
    assert lake.rows("t") == [("10115", Decimal("1.5"), 7, True)]


def test_the_tables_type_beats_a_declared_one_and_inference(lake, write):
    lake.load(write("t.csv", "n,v\n0,02108\n"))
    lake.load(write("b.csv", "n,v\n1,1.50\n"), "--table", "t")
    run = lake.load(write("c.csv", "n,v\n2,10115\n"), "--table", "t", "--types", "v=bigint")
    assert "column v stays string" in run.stderr
    assert stored(lake) == ("string", ["02108", "1.50", "10115"])


@pytest.mark.parametrize(
    ("first", "later", "why"),
    [
        ("10115", "02108", "would lose its leading zero"),
        ("1", "1.5", "is not a whole number"),
        ("1.5", "1.123456", "has too many decimal places"),
        ("1.5", "1.234.567", "is not a number"),
        ("2026-03-01", "31/02/2026", "is not a date"),
        ("2026-03-01", "2026-03-01 09:15", "has a time of day"),
        ("2026-03-01 09:15", "2026-03-01 09:15+01:00", "has a time zone"),
        ("2026-03-01 09:15", "2026-03-01 09:15:00.1234567", "is finer than the microseconds"),
    ],
)
def test_a_later_value_that_the_column_would_alter_is_refused(lake, write, first, later, why):
    lake.load(write("t.csv", column_of(first)))
    run = lake.load(write("later.csv", column_of(later)), "--table", "t", code=1)
    assert f'later.csv, line 2, column v: "{later}" {why}' in run.stderr
    assert len(lake.rows("t")) == 1


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_quoted_line_ends_across_chunks_stay_in_their_field(lake, write, line_end):
    rows = [(number, f'{number},"a"\n' * (number % 40) + "\r\n\nend") for number in range(12_000)]
    rows.append((len(rows), "1,not a row\n" * 250_000))
    csv.writer(text := io.StringIO(), lineterminator=line_end).writerows([("n", "v"), *rows])
    lake.load(write("t.csv", text.getvalue()))
    assert lake.rows("t") == rows


def test_the_header_alone_gives_the_delimiter(lake, write):
    lake.load(write("t.csv", '"Name, full";Price\nDay, Di;1,50\n'))
    assert lake.records("t") == [{"name_full": "Day, Di", "price": Decimal("1.5")}]


def test_a_header_with_a_quoted_line_end_still_gives_the_delimiter(lake, write):
    lake.load(write("t.csv", '"Unit\nprice";n\n1;2\n'))
    assert lake.records("t") == [{"unit_price": 1, "n": 2}]


def test_a_header_with_two_candidates_needs_the_delimiter_named(lake, write):
    path = write("t.csv", "name, full;n\nDay, Di;1\n")
    assert "--delimiter" in lake.load(path, code=1).stderr
    lake.load(path, "--delimiter", ";")
    assert lake.records("t") == [{"name_full": "Day, Di", "n": 1}]


def test_headers_that_conform_alike_need_a_rename(lake, write):
    path = write("t.csv", "名前,住所\na,b\n")
    assert 'columns "名前" and "住所" would both be named _' in lake.load(path, code=1).stderr
    lake.load(path, "--rename", "名前=name,住所=address")
    assert lake.records("t") == [{"name": "a", "address": "b"}]


@pytest.mark.parametrize("text", ["", "\n", "\ufeff", "id,name", "id,name\r\n\r\n"])
def test_a_file_with_no_rows_makes_no_table(lake, write, text):
    assert "t.csv has no rows" in lake.load(write("t.csv", text)).stderr
    assert lake.tables() == []


def test_rows_from_a_pipe_land_in_the_named_table(lake):
    lake.load("-", "--format", "csv", "--table", "t", stdin=column_of("1", "02"))
    assert stored(lake) == ("string", ["1", "02"])


@pytest.mark.parametrize(("name", "value"), [('"v\n"', "x"), ('"v\n"', '",x\n"'), ('"v,"', '",x\n"')])
def test_a_quoted_name_after_a_byte_order_mark_does_not_shift_where_a_large_file_is_cut(lake, write, name, value):
    lake.load(write("t.csv", f"\ufeff{name},n\n" + f"{value},1\n" * 12_000))
    assert lake.rows("t") == [(value.strip('"'), 1)] * 12_000
