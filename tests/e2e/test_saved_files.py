"""Text files as editors and spreadsheets save them: encodings, line ends, and lines around the table."""

import gzip
import json
from datetime import date
from decimal import Decimal

import pytest

from harness import program
from harness.singer import record, schema

HEADER = "id,name,day\n"
BODY = "1,Zoë,2026-03-01\n2,Bo,2026-03-02\n"
CLEAN = HEADER + BODY
ROWS = [(1, "Zoë", date(2026, 3, 1)), (2, "Bo", date(2026, 3, 2))]
JSON_LINES = '{"id": 1, "name": "Zoë", "day": "2026-03-01"}\n{"id": 2, "name": "Bo", "day": "2026-03-02"}\n'
SINGER = schema("t", {"id": "integer", "name": "string", "day": {"type": "string", "format": "date"}}) + "".join(
    record("t", line) for line in JSON_LINES.splitlines()
)
TEXTS = {"t.csv": CLEAN, "t.jsonl": JSON_LINES, "t.singer": SINGER}


def semicolons(text):
    return text.replace(",", ";")


@pytest.mark.parametrize(
    "text",
    [
        pytest.param("sep=;\r\n" + semicolons(CLEAN), id="sep line"),
        pytest.param('\ufeff"sep=^"\n' + CLEAN.replace(",", "^"), id="quoted sep line with a rare delimiter"),
        pytest.param("sep=,,,\n" + CLEAN, id="padded sep line"),
        pytest.param(",,\n \n" + CLEAN, id="empty rows above"),
        pytest.param(HEADER + ",,\n" + BODY + " , ,\n,,,,\n,,", id="empty rows within and below"),
        pytest.param(CLEAN.replace("\n", "," * 16_381 + "\n"), id="every column of a sheet"),
    ],
)
@pytest.mark.parametrize("exists", [False, True])
def test_lines_that_hold_nothing_make_no_difference(lake, write, text, exists):
    if exists:
        lake.load(write("clean.csv", CLEAN), "--table", "t")
    assert lake.load(write("t.csv", text), "--mode", "overwrite").table["read"] == 2
    assert lake.rows("t") == ROWS


def test_a_row_of_quoted_empty_fields_is_kept(lake, write):
    lake.load(write("t.csv", 'a,b\nx,y\n"",\n'))
    assert lake.rows("t") == [("", None), ("x", "y")]


def test_a_file_that_quotes_every_field_can_have_nulls(lake, write):
    path = write("t.csv", '"a","b"\n"x",""\n')
    assert """--null-values '""'""" in lake.load(path, "--table", "kept").stderr
    lake.load(path, "--null-values", '""')
    assert (lake.rows("kept"), lake.rows("t")) == ([("x", "")], [("x", None)])


@pytest.mark.parametrize(
    ("above", "table"),
    [
        ("Sales report\n", CLEAN),
        ("Sales report\n\n", semicolons(CLEAN)),
        ("Sales, by day\n", semicolons(CLEAN)),
        ("Sales; March, 2026\n", CLEAN.replace(",", "\t")),
        ("Sales report,,\r\n,,\r\n", CLEAN),
        ("Who,,When\n", CLEAN + "3,Cy,2026-03-03\n"),
        ("# Exported: 2026-03-03\r# By: Al\r", CLEAN.replace("\n", "\r")),
        ("Account;123\nFrom;2026-03-01\n", semicolons(CLEAN)),
    ],
    ids=repr,
)
def test_a_title_is_not_taken_for_the_header(lake, write, above, table):
    path = write("t.csv", above + table)
    count = len(above.splitlines())
    assert f"give --skip-lines {count}" in lake.load(path, "--dry-run", code=None).stderr
    lake.load(path, "--skip-lines", count)
    assert lake.rows("t")[:2] == ROWS


def test_a_title_is_refused_even_where_bad_rows_are_set_aside(lake, write):
    run = lake.load(write("t.csv", "Sales report\n" + semicolons(CLEAN)), "--on-error", "reject", code=1)
    assert ("t.csv, line 1: this looks like a title" in run.stderr, lake.tables()) == (True, [])


def test_one_word_above_prose_is_the_header(lake, write):
    assert "--skip-lines 0" in lake.load(write("t.csv", "name\nSmith; John\nDoe; Jane\n")).stderr
    assert lake.rows("t") == [("Doe; Jane",), ("Smith; John",)]


def test_one_word_above_a_table_needs_a_choice(lake, write):
    error = lake.load(write("t.csv", "Sales\n" + semicolons(CLEAN)), "--on-error", "reject", code=1).stderr
    assert error.index("--skip-lines 0") < error.index("--skip-lines 1")


@pytest.mark.parametrize("first", ["1", "2026-03-01", "31.01.2026"])
def test_a_header_that_looks_like_data_is_warned_of(lake, write, first):
    assert "line 1: this row is taken for the header" in lake.load(write("t.csv", f"{first},a,5\n2,b,6\n")).stderr


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("text", "warns"), [("a\n1\n\n2\n", True), ("a\n1\n \n2", True), ('a\n"x\n\ny"\n2\n\n\n', False)]
)
def test_blank_lines_inside_one_column_are_warned_of(lake, write, text, warns, line_end):
    run = lake.load(write("t.csv", text.replace("\n", line_end)))
    assert ("blank lines are left out" in run.stderr, "t.csv, line 3" in run.stderr, len(lake.rows("t"))) == (
        warns,
        warns,
        2,
    )


@pytest.mark.parametrize("end", ["", "\n", "\r\n"])
@pytest.mark.parametrize(
    ("is_piped", "flags", "is_for_good"),
    [
        (False, ("--mode", "overwrite"), True),
        (False, ("--key", "id", "--full-refresh"), True),
        (False, ("--key", "id", "--capture", "diff"), True),
        (True, ("--load-id", "n1"), True),
        (True, ("--key", "id"), False),
        (False, ("--load-id", "n1"), False),
    ],
)
def test_a_last_value_that_may_be_cut_off_is_pointed_out(lake, write, is_piped, flags, is_for_good, end):
    text = "id,amount\n1,100\n2,25" + end
    source = "-" if is_piped else write("t.csv", text)
    run = lake.load(source, "--format", "csv", "--table", "t", *flags, stdin=text if is_piped else "")
    assert ("line 3: the last row has no line end" in run.stderr) == (is_for_good and not end)
    assert lake.rows("t", "id", "amount") == [(1, 100), (2, 25)]


def test_totals_are_pointed_out_in_any_column(lake, write):
    run = lake.load(write("t.csv", "d;t;amt\n31.01.2026;a;1,50\n;Summe;1,50\n"))
    assert 'line 3: the last row starts with "Summe"' in run.stderr


def test_rows_of_delimiters_do_not_count_as_last_lines(lake, write):
    lake.load(write("t.csv", "a,b\n1,x\n2,y\n,\nTotal,3\n,\n"), "--skip-last-lines", 1)
    assert lake.rows("t") == [(1, "x"), (2, "y")]


def test_a_space_before_a_quote_is_named(lake, write):
    assert "a space before their opening quote" in lake.load(write("t.csv", 'id, n\n1, "a"\n'), "--trim-spaces").stderr
    run = lake.load(write("u.csv", 'id, n, m\n1, "a, b", c\n'), "--trim-spaces", code=1)
    assert "line 2: the row has 4 fields where the header has 3. A space before a quote" in run.stderr


def test_the_mark_of_utf8_contradicts_another_encoding(lake, write):
    path = write("t.csv", "\ufeff" + CLEAN)
    assert "byte-order mark of UTF-8" in lake.load(path, "--encoding", "windows-1252", code=1).stderr
    lake.load(path, "--encoding", "utf-8")
    assert lake.rows("t") == ROWS


def test_one_column_that_holds_delimiters_can_be_declared_to_have_no_title(lake, write):
    lake.load(write("t.csv", "tags\na;b\nc;d\n"), "--skip-lines", 0)
    lake.load(write("later.csv", "tags\ne;f\ng;h\n"), "--table", "t")
    assert lake.rows("t") == [("a;b",), ("c;d",), ("e;f",), ("g;h",)]


@pytest.mark.parametrize("line_end", ["\n", ",\n"])
def test_a_data_frames_nameless_index_is_no_title(lake, write, line_end):
    assert "warning" not in lake.load(write("t.csv", ",a,b\nx,p,q\ny,r,s\n".replace("\n", line_end))).stderr
    assert lake.rows("t") == [("x", "p", "q"), ("y", "r", "s")]


def test_skipped_lines_may_hold_anything_and_still_count(lake, write):
    path = write("t.csv", b'"caf\xe9\r\n' + b"x" * 100_000 + b"\n" + CLEAN.encode() + b"3\n")
    assert "t.csv, line 6: the row has 1 field" in lake.load(path, "--skip-lines", 2, code=1).stderr
    lake.load(path, "--skip-lines", 2, "--skip-last-lines", 1)
    assert lake.rows("t") == ROWS


def test_a_totals_row_is_pointed_out_and_can_be_left_out(lake, write):
    rows = [(f"item {number}", number) for number in range(200_000)]
    path = write("t.csv", "item,n\r\n" + "".join(f"{a},{b}\r\n" for a, b in rows) + "\r\nTotal:,7\r\n\r\n")
    warning = (
        'line 200003: the last row starts with "Total:". If it holds totals, leave it out with --skip-last-lines 1'
    )
    assert warning in lake.load(path, "--dry-run").stderr
    lake.load(path, "--skip-last-lines", 1)
    assert lake.rows("t") == sorted(rows)


def test_spaces_after_delimiters_are_kept_by_text_alone_until_trimmed(lake, write):
    path = write("t.csv", (CLEAN + "3,Cy,\n").replace(",", ", "))
    assert "--trim-spaces" in lake.load(path, "--table", "kept").stderr
    assert lake.rows("kept")[2] == (3, " Cy", None)
    lake.load(path, "--trim-spaces")
    assert lake.rows("t") == [*ROWS, (3, "Cy", None)]


@pytest.mark.parametrize("name", TEXTS)
@pytest.mark.parametrize("encoding", ["windows-1252", "utf-16", "utf-16le", "utf-16be", "macintosh", "gb18030"])
def test_another_encoding_is_refused_until_it_is_named(lake, write, name, encoding):
    path = write(name, TEXTS[name].encode(encoding))
    error = lake.load(path, code=1).loads[0]["error"]
    assert ("not UTF-8" in error, "--encoding" in error, lake.tables()) == (True, True, [])
    lake.load(path, "--encoding", encoding)
    assert lake.rows("t") == ROWS


@pytest.mark.parametrize("encoding", ["utf-16", "shift_jis"])
def test_characters_survive_the_edges_of_buffers(lake, write, encoding):
    word = "表a𠮷" if encoding == "utf-16" else "表aソ"
    rows = [(number, word * (number % 50 + 1)) for number in range(20_000)]
    path = write("t.csv.gz", gzip.compress(("n,v\n" + "".join(f"{n},{v}\n" for n, v in rows)).encode(encoding)))
    lake.load(path, "--encoding", encoding)
    assert lake.rows("t") == rows
    assert lake.load(path, "--encoding", encoding).table["status"] == "skipped"


@pytest.mark.parametrize(
    ("encoding", "content"), [("us-ascii", CLEAN.encode()), ("utf-16", (HEADER + "1,Z").encode("utf-16")[:-1])]
)
def test_bytes_that_the_named_encoding_lacks_are_refused(lake, write, encoding, content):
    run = lake.load(write("t.csv", content), "--encoding", encoding, code=1)
    assert f"t.csv, line 2: the line is not {encoding} text" in run.stderr


def test_rows_on_a_pipe_take_an_encoding_and_messages_do_not(lake):
    lake.load("-", "--format", "csv", "--table", "t", "--encoding", "latin1", stdin=CLEAN.encode("latin1"))
    assert lake.rows("t") == ROWS
    assert "must be UTF-8" in lake.load("-", "--encoding", "latin1", stdin=SINGER, code=2).stderr


@pytest.mark.parametrize(
    ("flag", "value"),
    [("--encoding", "klingon"), ("--decimal-mark", ";"), ("--date-order", "dym"), ("--skip-lines", "-1")],
)
def test_a_wrong_value_is_a_usage_error(lake, write, flag, value):
    assert f'{flag}: "{value}" is not' in lake.load(write("t.csv", CLEAN), f"{flag}={value}", code=2).stderr


@pytest.mark.parametrize("name", ["t.jsonl", "t.singer"])
@pytest.mark.parametrize("line_end", ["\r", "\r\n", "\r\r"])
def test_json_takes_every_line_end(lake, write, name, line_end):
    lake.load(write(name, "\ufeff" + TEXTS[name].replace("\n", line_end)))
    assert lake.rows("t") == ROWS


def test_lines_that_end_with_carriage_returns_are_counted(lake, write):
    run = lake.load(write("t.jsonl", '{"id": 1}\r' * 50_000 + '{"id": x}\r'), code=1)
    assert "t.jsonl, line 50001: " in run.stderr


def test_a_carriage_return_inside_an_object_is_a_space(lake, write):
    lake.load(write("t.jsonl", '{"a":\r{"b": 1},\r"c": 2}'))
    assert lake.rows("t") == [('{"b": 1}', 2)]


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_a_pipeline_takes_every_line_end_and_the_options_of_files(lake, write, line_end):
    write("t.csv", "Umsätze\nname;day;sum\n Zoë;01/02/26;1.200\n-;-;-\nx;-;-\nEnde\n".encode("cp1252"))
    lines = [
        "\ufeff# Each night",
        "dest: ../lake",
        "defaults: {encoding: windows-1252, decimal_mark: comma, date_order: dmy}",
        "tables:",
        "  - source: t.csv",
        "    skip_lines: 1",
        "    skip_last_lines: 2",
        "    null_values: ['-']",
        "    trim_spaces: true",
    ]
    program.run("run", write("p.yml", line_end.join(lines)))
    assert lake.rows("t") == [(None, None, None), ("Zoë", date(2026, 2, 1), Decimal(1200))]


@pytest.mark.parametrize(
    ("text", "why"),
    [
        (",", "line 1: this is not YAML (a stray comma"),
        ('"a", "b"\n', "line 1: this is not YAML (a stray comma"),
        ("{dest: lake},\n", "line 1: this is not YAML (a stray comma"),
        ("```yaml\ndest: lake\n```\n", "Markdown's code fence"),
        ("dest: lake\rtables: [a]\rtabels: x\r", 'line 3: the key "tabels"'),
    ],
)
def test_a_pipeline_that_is_not_yaml_is_told_why(write, text, why):
    assert why in program.run("run", write("p.yml", text), code=2).stderr


@pytest.mark.parametrize("line_end", ["\r\n", "\r"])
def test_settings_take_a_byte_order_mark_and_every_line_end(lake, write, line_end):
    text = json.dumps({"destination": lake.url, "default_target_schema": "default"}, indent=2)
    program.run("singer", "--config", write("c.json", "\ufeff" + text.replace("\n", line_end)), stdin=SINGER)
    assert lake.rows("t", "id", "name", "day") == ROWS


@pytest.mark.parametrize(
    ("text", "line", "why"),
    [
        ('{\n"a": 1,\n}', 3, "a comma follows the last item"),
        ('{\n// why\n"a": 1}', 2, "JSON has no comments"),
        ("{'a': 1}", 1, "quotes are straight and double"),
        ("{\u201ca\u201d: 1}", 1, "quotes are straight and double"),
        ('{"a": 1', 1, "it ends too soon"),
        ('{"a": True}', 1, "put any word but true, false and null in quotes"),
        ('{"a": 1}'.encode("utf-16"), 1, "not UTF-8"),
        ("", 1, "it is empty"),
    ],
)
def test_settings_that_are_not_json_are_told_where_and_why(write, text, line, why):
    error = program.run("singer", "--config", write("c.json", text), code=2).stderr
    assert (f"c.json is not JSON at line {line}," in error, why in error) == (True, True)
