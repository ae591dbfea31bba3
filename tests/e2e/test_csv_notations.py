"""Numbers and dates in CSV, as spreadsheets and other countries write them."""

import json
from datetime import UTC, date, datetime
from decimal import Decimal

import pytest


def table(*rows, delimiter=";"):
    """The column n counts the rows, v has their first values, and w any second ones."""
    rows = [(row,) if isinstance(row, str) else row for row in rows]
    lines = [("n", *"vw"[: len(rows[0])]), *((number, *row) for number, row in enumerate(rows))]
    quoted = [[f'"{field}"' if delimiter in str(field) else str(field) for field in line] for line in lines]
    return "".join(delimiter.join(line) + "\n" for line in quoted)


def stored(lake, column="v"):
    return lake.columns("t")[column], [value for _, value in lake.rows("t", "n", column)]


@pytest.fixture(params=["new table", "existing table"])
def load_like(request, lake, write):
    """Loads a file into the table t, which either does not exist or was made by the clean file."""

    def load(clean, text, *options, code=0):
        if request.param == "existing table" and not lake.tables():
            lake.load(write("t.csv", clean))
        return lake.load(write("saved.csv", text), "--table", "t", "--mode", "overwrite", *options, code=code)

    return load


@pytest.mark.parametrize(
    ("delimiter", "values"),
    [
        (";", ["1234,56", "-7,25", "1200"]),
        ("\t", ["1234,56", "-7,25", "1200"]),
        (";", ["1.234,56", "-7,25", "1.200"]),
        (";", ["1 234,56", "-7,25", "1\u00a0200"]),
        (";", ["1\u202f234,56", "7,25-", "1\u202f200"]),
        (";", ["1'234.56", "-7.25", "1\u2019200"]),
        (",", ["1,234.56", "-7.25", "1,200"]),
        (",", ["1,234.56", "(7.25)", " 1,200 "]),
        (",", ["1234.56", "\u22127.25", "1200"]),
        (",", ["1234.56", "7.25-", "1200"]),
    ],
    ids=ascii,
)
def test_a_column_that_shows_its_notation_gives_the_same_numbers(lake, load_like, delimiter, values):
    run = load_like(table("1234.56"), table(*values, delimiter=delimiter))
    assert stored(lake) == ("decimal(38,6)", [Decimal("1234.56"), Decimal("-7.25"), 1200])
    assert " is read as " in run.stderr


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ([("1.200", "0,5"), ("25.000", "1")], [1200, 25000]),
        ([("1,200", "0.5"), ("25,000", "1")], [1200, 25000]),
        ([("1 200", "0,5"), ("1.251.250", "1")], [1200, 1251250]),
        ([("12,34,567", "1"), ("1,200", "1")], [1234567, 1200]),
    ],
)
def test_other_values_settle_what_a_separator_means(lake, load_like, rows, expected):
    load_like(table(("1", "0.5")), table(*rows), "--types", "v=bigint")
    assert stored(lake) == ("bigint", expected)


def test_a_decimal_comma_far_into_a_file_settles_its_first_rows(lake, load_like):
    load_like(table("0.5"), table("1.200", *["1"] * 30_000, "0,5"))
    assert stored(lake) == ("decimal(38,5)", [1200] + [1] * 30_000 + [Decimal("0.5")])


def test_an_exponent_may_follow_a_decimal_comma(lake, load_like):
    load_like(table("1.5E+03"), table("1,5E+03", "2,5E-07"))
    assert stored(lake) == ("double", [1500.0, 2.5e-7])


@pytest.mark.parametrize(("mark", "expected"), [("point", 1234), ("comma", Decimal("1.234")), (",", Decimal("1.234"))])
def test_a_number_with_two_meanings_needs_the_decimal_mark(lake, load_like, mark, expected):
    declared = ("--types", "v=decimal(38,7)")
    run = load_like(table("0.125"), table("1,234"), *declared, code=1)
    assert 'saved.csv, line 2, column v: "1,234" is 1234 with --decimal-mark point, and 1.234 with' in run.stderr
    load_like(table("0.125"), table("1,234"), *declared, "--decimal-mark", mark)
    assert stored(lake)[1] == [expected]


def test_between_commas_a_new_column_is_not_assumed_to_have_decimal_commas(lake, write):
    path = write("t.csv", table("1,5", "2", delimiter=","))
    assert "--decimal-mark comma, or keep the text with --types v=string" in lake.load(path, code=1).stderr
    lake.load(path, "--types", "v=string", "--table", "lists")
    lake.load(path, "--decimal-mark", "comma")
    assert (stored(lake)[1], lake.rows("lists", "v")) == ([Decimal("1.5"), 2], [("1,5",), ("2",)])


def test_between_semicolons_a_point_that_may_part_thousands_is_warned_of(lake, load_like):
    assert "give --decimal-mark comma" in load_like(table("0.125"), table("1.200")).stderr
    assert stored(lake)[1] == [Decimal("1.2")]
    assert "warning" not in load_like(table("0.125"), table("1.200"), "--decimal-mark", "point", "--force").stderr


def test_an_integer_column_does_not_take_twenty_five_thousand_for_twenty_five(lake, write):
    lake.load(write("t.csv", table("1")))
    later = (write("later.csv", table(*["1"] * 20_000, "25.000")), "--table", "t", "--mode", "overwrite")
    assert 'line 20002, column v: "25.000" is 25.000 with --decimal-mark point' in lake.load(*later, code=1).stderr
    lake.load(*later, "--decimal-mark", "comma")
    assert stored(lake)[1][-1] == 25_000


def test_a_first_decimal_comma_after_a_plain_start_needs_the_decimal_mark(lake, write):
    lake.load(write("t.csv", table("0.5")))
    run = lake.load(write("later.csv", table(*["1"] * 20_000, "0,5")), "--table", "t", code=1)
    assert 'line 20002, column v: "0,5" may be 0.5, with a decimal comma. If so, give --decimal-mark' in run.stderr


def test_a_point_does_not_fit_once_the_mark_is_a_comma(lake, write):
    lake.load(write("t.csv", table("0.5")))
    run = lake.load(write("later.csv", table("1.5")), "--table", "t", "--decimal-mark", "comma", code=1)
    assert '"1.5" is not a number with a decimal comma' in run.stderr


@pytest.mark.parametrize(
    "values",
    [
        ["02/01/2026", "31/12/2026"],
        ["1/2/2026", "12/31/2026"],
        ["02-01-2026", "31-12-2026"],
        ["2.1.2026", "31.12.2026"],
        ["2026/01/02", "2026/12/31"],
        ["2026-1-2", "2026-12-31"],
        ["2 Jan 2026", "31-DEC-2026"],
        ["January 2, 2026", "Dec. 31 2026"],
    ],
    ids=" ".join,
)
def test_dates_that_show_their_order_give_the_same_days(lake, load_like, values):
    load_like(table("2026-01-02"), table(*values))
    assert stored(lake) == ("date", [date(2026, 1, 2), date(2026, 12, 31)])


@pytest.mark.parametrize(
    "values",
    [
        ["31/01/2026 00:05", "01/02/2026 21:15:30.5"],
        ["1/31/2026 12:05 AM", "2/1/2026 9:15:30.5 PM"],
        ["Jan 31, 2026, 12:05\u202fam", "2026-02-01 09:15:30.5pm"],
        ["2026-01-31 0:05", "2026-02-01T21:15:30.5"],
    ],
    ids=ascii,
)
def test_times_follow_a_date_of_any_spelling(lake, load_like, values):
    load_like(table("2026-01-02 03:04"), table(*values))
    assert stored(lake) == ("timestamp_ntz", [datetime(2026, 1, 31, 0, 5), datetime(2026, 2, 1, 21, 15, 30, 500_000)])


def test_an_offset_follows_a_date_of_any_spelling(lake, load_like):
    load_like(table("2026-01-02T03:04Z"), table("31.01.2026 09:15:00 +01:00"))
    assert stored(lake) == ("timestamp", [datetime(2026, 1, 31, 8, 15, tzinfo=UTC)])


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ([("01/02/2026", "31/01/2026")], date(2026, 2, 1)),
        ([("01/02/2026", "01/31/2026")], date(2026, 1, 2)),
        ([("01.02.2026", "2026-01-31")], date(2026, 2, 1)),
        ([("01/02/2026", "")] + [("2026-01-02", "")] * 5000 + [("01/31/2026", "")], date(2026, 1, 2)),
    ],
    ids=["a column shows day first", "a column shows month first", "dots", "a late row"],
)
def test_other_values_settle_the_order_of_a_date(lake, load_like, rows, expected):
    load_like(table(("2026-01-02", "2026-01-02")), table(*rows))
    assert stored(lake)[1][0] == expected


@pytest.mark.parametrize(
    ("value", "order", "expected"),
    [
        ("01/02/2026", "dmy", date(2026, 2, 1)),
        ("01/02/2026", "mdy", date(2026, 1, 2)),
        ("1/31/68", "mdy", date(2068, 1, 31)),
        ("31-Jan-69", "dmy", date(1969, 1, 31)),
        ("26/01/02", "ymd", date(2026, 1, 2)),
    ],
)
def test_a_date_with_two_meanings_needs_the_order(lake, load_like, value, order, expected):
    error = load_like(table("2026-01-02"), table(value), code=1).loads[0]["error"]
    assert (f'saved.csv, line 2, column v: "{value}"' in error, "--date-order" in error) == (True, True)
    load_like(table("2026-01-02"), table(value), "--date-order", order)
    assert stored(lake) == ("date", [expected])


def test_a_column_with_both_orders_settles_nothing(load_like):
    run = load_like(table("2026-01-02"), table("31/01/2026", "01/31/2026", "01/02/2026"), code=1)
    assert 'line 4, column v: "01/02/2026" is 2026-02-01 with --date-order dmy, and 2026-01-02 with' in run.stderr


def test_a_date_that_breaks_the_given_order_is_refused(load_like):
    run = load_like(table("2026-01-02"), table("01/02/2026", "01/31/2026"), "--date-order", "dmy", code=1)
    assert ('line 3, column v: "01/31/2026" is not a date' in run.stderr, "--date-order" in run.stderr) == (True, True)


@pytest.mark.parametrize("options", [[], ["--decimal-mark", "comma", "--date-order", "dmy"]])
def test_a_string_column_keeps_its_text(lake, write, options):
    lake.load(write("t.csv", table(("a", "b"))))
    lake.load(write("later.csv", table(("1.234,50", "01/02/2026"))), "--table", "t", "--mode", "overwrite", *options)
    assert lake.rows("t") == [(0, "1.234,50", "01/02/2026")]


def test_a_stream_map_still_gets_the_text_that_it_converts(lake, write):
    maps = {"t": {"v": "float(v.replace(',', '.'))", "w": "w[6:]"}}
    lake.load(write("t.csv", table(("1,5", "01/02/2026"))), "--stream-maps", json.dumps(maps))
    assert lake.rows("t") == [(0, 1.5, "2026")]


@pytest.mark.parametrize(
    ("values", "named", "advice"),
    [
        (["1.5", "n/a", "2"], 'line 3, column v: "n/a"', "--null-values"),
        (["1.5", "2", "#DIV/0!"], 'line 4, column v: "#DIV/0!"', "most of its values are numbers"),
        (["2026-01-02", "2026-02-30", "2026-01-03"], 'line 3, column v: "2026-02-30"', "most of its values are dates"),
        (["$19.90", "$5"], 'line 2, column v: "$19.90"', "cannot keep a unit"),
        (["12 kg", "5%"], 'line 2, column v: "12 kg"', "cannot keep a unit"),
        (["1.5", "2,5"], 'line 3, column v: "2,5"', "both decimal points and decimal commas"),
        (["2026-01-02T03:04:05.1234567Z"], "line 2, column v", "microseconds at most"),
        (["2026-01-02T03:04Z", "31/01/2026 03:04"], "column v", "some have none"),
        (["9" * 39], "column v", "no numeric type holds"),
    ],
)
def test_a_column_that_only_looks_typed_stays_text_with_a_warning(lake, write, values, named, advice):
    path = write("t.csv", table(*values))
    (warning,) = (line for line in lake.load(path).stderr.splitlines() if line.startswith("warning"))
    assert (named in warning, advice in warning, stored(lake)) == (True, True, ("string", values))
    assert "warning" not in lake.load(path, "--table", "declared", "--types", "v=string").stderr


@pytest.mark.parametrize(
    "values", [["02108", "10115", "94105"], ["1.2.10", "2026.1.5"], ["1,2,3"], ["a", "b", "3"], ["May"], ["3-5"]]
)
def test_codes_and_words_stay_text_with_no_warning(lake, write, values):
    assert "warning" not in lake.load(write("t.csv", table(*values))).stderr
    assert stored(lake) == ("string", values)


def warnings_of(run):
    return [line for line in run.stderr.splitlines() if line.startswith("warning")]


@pytest.mark.parametrize(
    "values",
    [
        ["192.168.100.200", "172.217.169.110"],
        ["612 345 678"],
        ["(1)", "2"],
        ["100-", "200"],
        ["101,102,103", "205,310", "412"],
        ["205,310"],
        ["10-11-12", "20-05-77"],
        ["2024.10.15", "2025.11.01"],
        ["612 345 678"] * 11 + ["1,5"],
    ],
    ids=lambda values: f"{values[0]} {len(values)}",
)
@pytest.mark.parametrize(
    ("delimiter", "amount", "options"),
    [(";", "12,50", []), (",", "12.50", []), (";", "12,50", ["--decimal-mark", "comma", "--date-order", "dmy"])],
)
def test_what_may_be_a_code_stays_text(lake, write, values, delimiter, amount, options):
    path = write("t.csv", table(*((value, amount) for value in values), delimiter=delimiter))
    (warning,) = warnings_of(lake.load(path, *options))
    assert (f'line 2, column v: "{values[0]}"' in warning, "may be a code" in warning, "--types v=" in warning) == (
        True,
        True,
        True,
    )
    assert (stored(lake), stored(lake, "w")[1][0]) == (("string", values), Decimal("12.5"))


def test_declared_types_convert_what_may_be_a_code(lake, write):
    path = write("t.csv", table(("612 345 678", "10-11-12"), ("(1)", "2024.10.15")))
    assert warnings_of(lake.load(path, "--types", "v=bigint,w=date", "--date-order", "dmy")) == []
    assert lake.rows("t") == [(0, 612345678, date(2012, 11, 10)), (1, -1, date(2024, 10, 15))]


def test_a_column_of_codes_shows_the_others_nothing(lake, write):
    lake.load(write("t.csv", table(("101,102,103", "1,5"))))
    assert lake.rows("t") == [(0, "101,102,103", Decimal("1.5"))]


@pytest.mark.parametrize(
    ("value", "expected"), [("(1)", -1), ("100-", -100), ("123 456", 123456), ("101,102,103", 101102103)]
)
@pytest.mark.parametrize("plain_rows", [0, 20_000])
def test_a_numeric_column_warns_of_what_may_be_a_code(lake, write, value, expected, plain_rows):
    lake.load(write("t.csv", table("5")))
    run = lake.load(write("later.csv", table(*["5"] * plain_rows, value, value)), "--table", "t", "--mode", "overwrite")
    (warning,) = warnings_of(run)
    assert f'line {plain_rows + 2}, column v: "{value}" is read as {expected}, but may be a code' in warning
    assert stored(lake)[1][-1] == expected


@pytest.mark.parametrize(
    ("clean", "delimiter", "values", "option"),
    [
        ("12.50", ",", ["3.125"] * 898 + ["1,5"], "--decimal-mark"),
        ("12.50", ",", ["3.125", "1,5", "2,5"], "--decimal-mark"),
        ("12.50", ";", ["1.500", "2.125", "1,5"], "--decimal-mark"),
        ("12.50", ";", ["1,500"] * 11 + ["1.5"], "--decimal-mark"),
        ("5", ",", ["1,000", "2,000", "1,5"], "--decimal-mark"),
        ("5", ";", ["1,000", "1.5"], "--decimal-mark"),
        ("2026-01-02", ",", ["02/03/2026"] * 11 + ["13/03/2026"], "--date-order"),
        ("2026-01-02", ",", ["02/03/2026", "13/03/2026 09:15"], "--date-order"),
    ],
)
def test_a_stray_does_not_decide_for_the_others(lake, write, clean, delimiter, values, option):
    lake.load(write("t.csv", table(clean)))
    later = write("later.csv", table(*values, delimiter=delimiter))
    error = lake.load(later, "--table", "t", "--on-error", "reject", code=1).loads[0]["error"]
    assert (f'line 2, column v: "{values[0]}"' in error, option in error, len(lake.rows("t"))) == (True, True, 1)


def test_a_stray_is_set_aside_once_the_mark_is_given(lake, write):
    lake.load(write("t.csv", table("12.50")))
    later = write("later.csv", table("3.125", "1,5", delimiter=","))
    lake.load(
        later, "--table", "t", "--mode", "overwrite", "--on-error", "reject", "--decimal-mark", "point", code=None
    )
    assert stored(lake)[1] == [Decimal("3.125")]


@pytest.mark.parametrize(
    ("clean", "rows", "said", "option"),
    [
        ("2026-01-02", ["02/03/2026", "13/03/2026"], '2026-03-02, going by "13/03/2026" on line 3', "--date-order dmy"),
        ("2026-01-02", ["02.03.2026"], "2026-03-02, as dates with dots have the day first", "--date-order dmy"),
        ("0.125", ["1.500", "2.000", "1.5"], '1.500, going by "1.5" on line 4', "--decimal-mark point"),
        (("0.125", "0.5"), [("1.500", "2.5")], '1.500, going by "2.5" on line 2, column w', "--decimal-mark point"),
        ("0.125", ["1.500", "12,5"], '1500, going by "12,5" on line 3', "--decimal-mark comma"),
        ("0.125", ["1,500", "12.5"], '1500, going by "12.5" on line 3', "--decimal-mark point"),
    ],
)
def test_a_value_with_two_meanings_is_never_settled_quietly(load_like, clean, rows, said, option):
    (warning,) = warnings_of(load_like(table(clean), table(*rows)))
    assert "saved.csv, line 2, column v: " in warning
    assert f"is read as {said}. If that is right, give {option} " in warning
    assert warnings_of(load_like(table(clean), table(*rows), *option.split(), "--force")) == []


def test_a_value_with_two_meanings_far_into_a_file_is_warned_of(load_like):
    (warning,) = warnings_of(load_like(table("0.125"), table(*["0.5"] * 20_000, "1.500", delimiter="\t")))
    assert 'line 20002, column v: "1.500" is read as 1.500, going by "0.5" on line 2' in warning


def test_plain_numbers_between_commas_need_no_warning(lake, load_like):
    assert warnings_of(load_like(table("0.125"), table("3.125", "1.5", delimiter=","))) == []
    assert stored(lake)[1] == [Decimal("3.125"), Decimal("1.5")]


@pytest.mark.parametrize(
    ("value", "order", "said"),
    [("03-Feb-26", "ymd", "2003-02-26, with the year first"), ("15-MAR-68", "dmy", "2068-03-15, more than ten years")],
)
def test_a_doubtful_year_of_two_digits_is_warned_of(load_like, value, order, said):
    (warning,) = warnings_of(load_like(table("2026-01-02"), table(value), "--date-order", order))
    assert f'"{value}" is read as {said}' in warning


def test_lists_beside_decimal_points_are_not_taken_for_decimals(lake, write):
    assert "other columns have decimal points" in lake.load(write("t.csv", table(("1,2", "0.5")))).stderr
    assert lake.rows("t") == [(0, "1,2", Decimal("0.5"))]


def test_null_values_leave_a_column_its_type(lake, load_like):
    text = table(("1,5", "n/a"), ("n/a", "x"), (" \\N ", "NULL"))
    load_like(table(("0.5", "x")), text, "--null-values", "n/a,\\N")
    assert stored(lake) == ("decimal(38,5)", [Decimal("1.5"), None, None])
    assert stored(lake, "w") == ("string", [None, "x", "NULL"])


def test_a_spreadsheets_serial_days_are_named_as_such(lake, write):
    serials = write("serials.csv", "id,order_date\n1,46082\n")
    assert "serial numbers of days" in lake.load(serials).stderr
    lake.load(write("t.csv", "id,order_date\n1,2026-03-01\n"))
    assert "A spreadsheet saves a date as a number" in lake.load(serials, "--table", "t", code=1).stderr


def test_json_dates_of_another_spelling_stay_text_with_a_warning(lake, write):
    run = lake.load(write("t.jsonl", '{"n": 0, "v": "31/01/2026"}\n'))
    assert "column v: its dates are not of the form 2026-01-31" in run.stderr
    assert stored(lake) == ("string", ["31/01/2026"])


def test_json_decimals_in_quotes_stay_text_with_a_warning_until_declared(lake, write):
    path = write("t.jsonl", '{"n": 0, "v": "7", "id": "12"}\n{"n": 1, "v": "19.90", "id": "13"}\n')
    (warning,) = (line for line in lake.load(path, "--table", "kept").stderr.splitlines() if line.startswith("warning"))
    assert ("column v: its numbers are in quotes" in warning, lake.rows("kept", "v")) == (True, [("19.90",), ("7",)])
    lake.load(path, "--types", "v=decimal(38,6)")
    assert stored(lake) == ("decimal(38,6)", [7, Decimal("19.9")])
