"""Bad input gets an error that says where and why, and leaves each table as its last finished load left it."""

import gzip
import io
import os
import time

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from harness import program
from harness.singer import record, records, schema, state
from harness.table_folder import contents

USERS = schema("users", {"id": "integer", "name": {"type": "string", "maxLength": 50}}, ["id"])
TWO_USERS = "id,name\n2,Bo\n3,Cy\n"
MANY = 60_000


def files_of(lake):
    return {path: content for path, content in contents(lake.folder).items() if content is not None}


@pytest.fixture
def refused(lake, write):
    """Loads a file over the table users, which must fail and change no file. Returns the error."""
    lake.load("-", stdin=USERS + record("users", {"id": 1, "name": "Al"}))
    before = files_of(lake)

    def load(name, content, *options):
        path = write(name, content)
        run = lake.load(path, *options, code=1)
        (report,) = run.loads
        assert (files_of(lake), report["state"]) == (before, None)
        assert f"error: {report['error']}" in run.stderr
        return report["error"].replace(f"{path.parent}/", "")

    return load


def as_bytes(text):
    return text.encode() if isinstance(text, str) else text


def parquet_bytes(table):
    pq.write_table(table, buffer := io.BytesIO(), row_group_size=1000)
    return buffer.getvalue()


def arrow_bytes(table, new_writer):
    with new_writer(buffer := io.BytesIO(), table.schema) as writer:
        writer.write_table(table, max_chunksize=1000)
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("line", "error"),
    [
        (record("users", {"id": 3, "name": "Cy"})[:-6], ": the line ends before its JSON object does"),
        (record("users", {"id": 3, "name": "Cy"})[:-2], ": this is not valid JSON"),
        (record("users", {"id": "3"}), ', column id: "3" is not of type integer or null'),
        (record("users", {"id": 3, "name": None}), ", column name: null is not of type string"),
        (record("users", {"name": "Cy"}), ", column id: the record lacks this key column"),
        (record("users", '{"id": 03}'), ": this is not valid JSON"),
        (record("users", '{"id": 3,}'), ": this is not valid JSON"),
        (record("users", '{"id": 3, "other": nope}'), ": this is not valid JSON"),
        (record("users", r'{"id": 3, "name": "\ud83d"}'), ": a string has an invalid escape"),
        (record("users", '{"id": 3, "name": "\t"}'), ": a string holds a raw tab"),
        (record("users", '{"id": 3, "name": "é"}').encode("latin-1"), ": the line is not UTF-8 text"),
        (record("users", "[3]"), ": the record is not a JSON object"),
        (record("users", '{"id": 3, "x": ' + "[" * 5000 + "]" * 5000 + "}"), ": values are nested more than 200 deep"),
        (record("users", {"id": 3}).strip() * 2, ": more text follows the JSON object"),
        (record("orders", {"id": 3}), ": a RECORD of stream orders comes before its SCHEMA"),
        ("INFO sync finished", ": expected one JSON object on each line"),
        ('{"id": 3}', ': the line has no "type"'),
        ('{"type": "record", "stream": "users", "record": {}}', ': "record" is not a type of Singer message'),
        ('{"type": "RECORD", "stream": "users"}', ': the RECORD message has no "record"'),
        ('{"type": "RECORD", "record": {"id": 3}}', ": the RECORD message names no stream"),
        ('{"type": "STATE"}', ': the STATE message has no "value"'),
        ('{"type": "BATCH", "stream": "users", "manifest": []}', ': the BATCH format "" is not one of'),
        (schema("orders", {"id": "integer"}, ["number"]), ": the key column number of default.orders is missing"),
    ],
    ids=lambda text: str(text)[-40:],
)
def test_a_bad_singer_line_is_named_and_nothing_lands(refused, line, error):
    start = USERS + record("users", {"id": 2, "name": "Bo"}) + state({"at": 2})
    assert refused("tap.singer", start.encode() + as_bytes(line)).startswith(f"tap.singer, line 4{error}")


@pytest.mark.parametrize(
    ("name", "content", "error"),
    [
        ("users.csv", TWO_USERS + "4", "line 4: the row has 1 field where the header has 2"),
        ("users.csv", TWO_USERS + "4,Day, Di\n", "line 4: the row has 3 fields where the header has 2"),
        ("users.csv", TWO_USERS + '4,"Di\n5,Ed\n', "line 4: a quote opens in this row and never closes"),
        ("users.csv", TWO_USERS + '4,"Di\n5,Ed\n6,"Flo"\n', "line 4"),
        ("users.csv", TWO_USERS + '4,"Di \\"Dee\\" Day"\n', "line 4"),
        ("users.csv", TWO_USERS + "four,Di\n", 'line 4, column id: "four" is not a number'),
        ("users.csv", 'id,name\n\n2,"B\no"\n\nx,Cy\n', 'line 6, column id: "x" is not a number'),
        ("users.csv", "id,name\r\n2,Bo\r\nx,Cy\r\n", 'line 3, column id: "x" is not a number'),
        ("users.csv", "id,name\r2,Bo\rx,Cy\r", 'line 3, column id: "x" is not a number'),
        ("users.csv", (TWO_USERS + "4,Zoë\n").encode("cp1252"), "line 4: the line is not UTF-8 text"),
        ("users.csv", TWO_USERS.encode("utf-16"), "line 1: the line is not UTF-8 text"),
        ("users.jsonl", '{"id": 2}\n\n{"id": 3, "na', "line 3: the line ends before its JSON object does"),
        ("users.jsonl", '{"id": 2}\n{"id": 2.5}\n', 'line 2, column id: "2.5" is not a whole number'),
        ("users.jsonl", '{"id": 2}\n{"name": "Cy"}\n', "line 2, column id: the record lacks this key column"),
        ("users.jsonl", '{"id": 2}\n'.encode("utf-16"), "line 1: the line is not UTF-8 text"),
        ("users.json", '[{"id": 2}]', "line 1: expected one JSON object on each line"),
        ("users.json", '{\n  "id": 2\n}\n', "line 1: the line ends before its JSON object does"),
    ],
)
def test_a_bad_row_is_named_and_nothing_lands(refused, name, content, error):
    assert refused(name, content).startswith(f"{name}, {error}")


@pytest.mark.parametrize(
    ("name", "header", "row", "lines_a_row"),
    [
        ("tap.singer", USERS, record("users", '{"id": ID, "name": "someone"}') + "\n", 2),
        ("users.jsonl", "\n", '{"id": ID, "name": "someone with a rather long name"}\n', 1),
        ("users.csv", "id,name\n", "ID,someone with a name that is long enough for chunks\n", 1),
        ("users.csv", "id,name\r\n", 'ID,"someone with a name\r\nthat goes on\nfor three lines"\r\n', 3),
    ],
    ids=["singer", "jsonl", "csv", "quoted csv"],
)
def test_of_bad_lines_far_into_a_file_the_first_is_named(refused, name, header, row, lines_a_row):
    rows = "".join(row.replace("ID", str(number)) for number in range(MANY)) + row.replace("ID", "0.5")
    assert refused(name, header + rows * 2).startswith(f"{name}, line {2 + MANY * lines_a_row}, column id: ")


def test_a_bad_value_far_into_a_parquet_file_is_named_by_its_row(refused):
    content = parquet_bytes(pa.table({"id": [*map(float, range(150_000)), 0.5]}))
    assert refused("users.parquet", content).startswith('users.parquet, row 150001, column id: "0.5" is not a whole')


def test_a_file_without_the_key_column_is_refused(refused):
    assert refused("users.csv", "name\nBo\n").startswith("users.csv: the key column id of default.users is missing")


def test_a_bad_record_in_one_stream_keeps_every_stream_from_landing(refused):
    orders = schema("orders", {"id": "integer"}) + records("orders", ({"id": number} for number in range(MANY)))
    error = refused("tap.singer", orders + USERS + record("users", {}), "--memory", "64MiB")
    assert error.startswith(f"tap.singer, line {MANY + 3}, column id")


def test_a_bad_file_in_a_folder_keeps_the_others_from_landing(lake, write):
    write("users/a.csv", TWO_USERS)
    bad = write("users/b.csv", "id,name\n4\n")
    assert f"{bad}, line 2" in lake.load(bad.parent, code=1).stderr
    assert files_of(lake) == {}


@pytest.mark.parametrize("kept", [0.5, 0.999])
@pytest.mark.parametrize("name", ["users.csv.gz", "users.csv.zst", "users.parquet", "users.arrow", "users.arrows"])
def test_a_truncated_binary_file_is_refused(refused, name, kept):
    table = pa.table({"id": range(5000), "name": [f"user {number}" for number in range(5000)]})
    text = ("id,name\n" + "".join(f"{number},user {number}\n" for number in range(5000))).encode()
    content = {
        "gz": gzip.compress(text),
        "zst": pa.compress(text, "zstd", asbytes=True),
        "parquet": parquet_bytes(table),
        "arrow": arrow_bytes(table, pa.ipc.new_file),
        "arrows": arrow_bytes(table, pa.ipc.new_stream),
    }[name.split(".")[-1]]
    assert name in refused(name, content[: int(len(content) * kept)])


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("users.csv.gz", TWO_USERS),
        ("users.csv.gz", gzip.compress(TWO_USERS.encode())[:-8] + bytes(8)),
        ("users.csv.gz", b""),
        ("users.csv", gzip.compress(TWO_USERS.encode())),
        ("users.parquet", TWO_USERS),
        ("users.parquet", b""),
        ("users.arrow", TWO_USERS),
        ("users.arrow", b""),
    ],
    ids=lambda value: value if "." in str(value)[:6] else len(value),
)
def test_a_file_that_is_not_what_its_name_says_is_refused(refused, name, content):
    assert name in refused(name, content)


def test_a_bad_line_on_a_pipe_keeps_the_commits_before_it(lake):
    committed = USERS + record("users", {"id": 1, "name": "Al"}) + state({"at": 1})
    process = lake.start("load", "-", "--commit-rows", 1, bufsize=0)
    process.stdin.write(committed.encode())
    assert process.stdout.readline() == b'{"at": 1}\n'
    run = program.finish(process, record("users", {"name": "Bo"}) + state({"at": 2}), code=1)
    assert "standard input, line 4, column id" in run.stderr
    assert (run.stdout, lake.rows("users")) == ("", [(1, "Al")])


@pytest.mark.parametrize("addition", ["7,whole row\n", "7"])
def test_a_file_that_grows_while_it_is_read_is_worth_retrying(lake, write, addition):
    path = write("users.csv", "id,name\n" + "1,someone\n" * 500_000)
    process = lake.start_load(path)
    with path.open("a") as file:
        while process.poll() is None:
            os.write(file.fileno(), addition.encode())
            time.sleep(0.001)
    assert f"{path} changed while it was being read" in program.finish(process, code=75).stderr
    assert files_of(lake) == {}
