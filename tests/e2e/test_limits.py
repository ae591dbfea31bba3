"""Each stated limit takes input that reaches it, and clearly refuses input that is past it."""

import gzip
import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from harness import program
from harness.singer import record, schema

MIB = 2**20
PIPELINE = "dest: ../lake\ntables: [{source: t.csv}]\n"


def nested(depth):
    return "[" * depth + "]" * depth


def refusal(lake, *arguments, code=1, **how):
    error = lake.load(*arguments, code=code, **how).loads[0]["error"]
    assert lake.tables() == []
    return error


@pytest.fixture
def pipeline(lake, write):
    write("t.csv", "n\n1\n")

    def run(more, code=0):
        result = program.run("run", write("p.yml", PIPELINE + more), code=code)
        assert lake.tables() == (["t"] if code == 0 else [])
        return result.stderr

    return run


@pytest.fixture
def mapped(lake, write):
    """Loads one row, with the maps and their settings in files."""

    def load(expression="n", config="{}", code=0):
        maps = write("maps.json", json.dumps({"t": {"v": expression}}))
        flags = ("--stream-maps", maps, "--stream-map-config", write("config.json", config), "--force")
        return lake.load(write("t.csv", "n\n1\n"), *flags, code=code).stderr

    return load


@pytest.mark.parametrize(
    ("kind", "start", "end"),
    [("csv", "a,b\n1,", ""), ("jsonl", '{"a": 1}\n{"a": 1', "}"), ("singer", '\n{"type": "STATE", "value": 1', "}")],
)
def test_a_line_of_256_mib_with_its_end(lake, write, kind, start, end):
    def saved(size):
        padding = size - len(start.split("\n")[1]) - len(end) - 1
        return write(f"t.{kind}.gz", gzip.compress(f"{start}{' ' * padding}{end}\n".encode(), 1))

    assert "line 2: the record is longer than 256 MiB" in refusal(lake, saved(256 * MIB + 1))
    run = lake.load(saved(256 * MIB), "--dry-run", *(["--types", "b=int"] if kind == "csv" else []))
    assert [table["read"] for table in run.loads[0]["tables"]] == {"csv": [1], "jsonl": [2], "singer": []}[kind]


@pytest.mark.parametrize("kind", ["singer", "debezium"])
def test_a_pipe_whose_line_never_ends(lake, kind):
    with open("/dev/zero") as endless:
        run = program.finish(program.start("load", "-", "--format", kind, "--dest", lake.url, stdin=endless), None, 1)
    assert "line 1: the record is longer than 256 MiB" in run.stderr


def test_a_csv_header_of_32768_fields(lake, write):
    def saved(count):
        return write("t.csv", "a" + "," * (count - 1) + "\n1" + "," * (count - 1) + "\n")

    assert "line 1: the header has more than 32,768 fields" in refusal(lake, saved(32_769))
    lake.load(saved(32_768))
    assert lake.rows("t") == [(1,)]


def test_a_csv_row_of_millions_of_fields(lake, write):
    error = refusal(lake, write("t.csv", "a,b\n1,2\n3" + "," * 5_000_000 + "\n"))
    assert "line 3: the row has 5,000,001 fields where the header has 2" in error


def test_last_lines_of_a_mib(lake, write):
    def saved(size):
        return write("t.csv", "a\n" + "1\n" * MIB + "x" * size)

    assert "can leave out 1 MiB at most" in refusal(lake, saved(8 * MIB), "--skip-last-lines", 1)
    assert lake.load(saved(MIB - 1), "--skip-last-lines", 1).counts["inserted"] == MIB


def test_json_lines_with_10000_keys(lake, write):
    def saved(count):
        return write("t.jsonl", json.dumps({f"c{number}": number for number in range(count)}))

    assert "more than 10,000 different keys" in refusal(lake, saved(10_001))
    assert lake.load(saved(10_000), "--dry-run").table["read"] == 1


def test_json_lines_nested_200_deep(lake, write):
    for depth in (200, 1_000_000):
        assert "nested more than 200 deep" in refusal(lake, write("t.jsonl", f'{{"v": {nested(depth)}}}'))
    lake.load(write("t.jsonl", f'{{"v": {nested(199)}}}'))
    assert lake.rows("t") == [(nested(199),)]


@pytest.mark.parametrize(
    ("kind", "text"),
    [
        ("singer", schema("t", {"v": {}}) + record("t", '{"v": DEEP}')),
        ("singer", schema("t", {"v": {"default": "DEEP"}}).replace('"DEEP"', "DEEP")),
        ("singer", '{"type": "STATE", "value": DEEP}\n'),
        ("debezium", '{"op": "c", "before": null, "after": {"v": DEEP}, "source": {"table": "t"}}\n'),
    ],
    ids=["record", "schema", "state", "event"],
)
def test_messages_nested_far_too_deep(lake, kind, text):
    error = refusal(lake, "-", "--format", kind, "--mode", "append", stdin=text.replace("DEEP", nested(1_000_000)))
    assert "nested more than 200 deep" in error


def test_a_json_object_of_ten_million_values(lake, write):
    def saved(count):
        return write("t.jsonl", '{"v": [' + "0," * (count - 2) + "0]}")

    assert "holds more than 10,000,000 values" in refusal(lake, saved(10_000_001))
    assert lake.load(saved(10_000_000), "--dry-run").table["read"] == 1


def referring(definitions):
    """A stream whose one column must satisfy the first of these definitions."""
    column = {"type": "integer", "$ref": "#/$defs/0"}
    return schema("t", {"v": column}, **{"$defs": dict(enumerate(definitions))}) + record("t", {"v": 1})


def test_a_schema_with_a_chain_of_500_references(lake):
    def chain(length, least=0):
        return referring([*({"$ref": f"#/$defs/{number}"} for number in range(1, length)), {"minimum": least}])

    for length in (501, 100_000):
        assert "a chain of more than 500 references" in refusal(lake, "-", stdin=chain(length))
    assert "breaks minimum 2" in refusal(lake, "-", stdin=chain(500, least=2))
    lake.load("-", stdin=chain(500))
    assert lake.rows("t") == [(1,)]


def test_definitions_that_hold_each_other_may_go_on_for_any_length(lake):
    definitions = [{"properties": {"next": {"$ref": f"#/$defs/{(number + 1) % 50_000}"}}} for number in range(50_000)]
    lake.load("-", stdin=referring(definitions))
    assert lake.rows("t") == [(1,)]


def test_a_schema_with_100000_branches_for_one_value(lake):
    doubling = [*({"allOf": [{"$ref": f"#/$defs/{number}"}] * 2} for number in range(1, 60)), {"minimum": 0}]
    for definitions in (doubling, [{"allOf": [True] * 99_999}]):
        assert "more than 100,000 subschemas" in refusal(lake, "-", stdin=referring(definitions))
    lake.load("-", stdin=referring([{"allOf": [True] * 99_998}]))
    assert lake.rows("t") == [(1,)]


def test_a_schema_of_500000_subschemas(lake):
    assert "more than 500,000 subschemas" in refusal(lake, "-", stdin=referring([{"prefixItems": [True] * 499_998}]))
    lake.load("-", stdin=referring([{"prefixItems": [True] * 499_997}]))
    assert lake.rows("t") == [(1,)]


def test_a_settings_file_of_16_mib(lake, mapped):
    assert "larger than the 16 MiB" in mapped(config="{}".ljust(16 * MIB + 1), code=2)
    assert "larger than the 16 MiB" in program.run("singer", "--config", "/dev/zero", code=2).stderr
    mapped(config="{}".ljust(16 * MIB))
    assert lake.rows("t") == [(1, 1)]


def test_settings_nested_200_deep(lake, write, mapped):
    assert "nests more than 200 deep" in mapped(config=f'{{"a": {nested(200)}}}', code=2)
    deep = write("c.json", f'{{"stream_map_config": {{"a": {nested(1_000_000)}}}}}')
    assert "nests more than 200 deep" in program.run("singer", "--config", deep, code=2).stderr
    mapped("config['b'][:2]", f'{{"a": {nested(199)}, "b": "\\"{"[" * 300}"}}')
    assert lake.rows("t", "v") == [('"[',)]


def test_settings_with_20000_keys(lake, mapped):
    def lookup(count):
        return json.dumps({str(number): f"name {number}" for number in range(count)})

    assert "more than 20,000 keys" in mapped(config=lookup(20_001), code=2)
    mapped("config[str(n)]", lookup(20_000))
    assert lake.rows("t") == [(1, "name 1")]


def test_a_pipeline_file_of_4_mib(pipeline):
    room = 4 * MIB - len(PIPELINE)
    assert "larger than the 4 MiB" in pipeline("#" * (room + 1), code=2)
    assert "larger than the 4 MiB" in program.run("run", "/dev/zero", code=2).stderr
    pipeline("#" * room)


def test_a_pipeline_nested_32_deep(pipeline):
    for depth in (33, 100_000):
        assert "may nest 32 deep" in pipeline(f"x-deep: {nested(depth)}\n", code=2)
    pipeline(f"x-deep: {nested(32)}\n")


def test_a_pipeline_with_20000_keys(pipeline):
    def lookup(count):
        return "x-lookup:\n" + "".join(f"  k{number}: v\n" for number in range(count))

    assert "a mapping may have 20,000 keys" in pipeline(lookup(20_001), code=2)
    pipeline(lookup(20_000))


def test_a_pipeline_whose_aliases_make_a_million_values(pipeline):
    def repeated(count):
        return f"x-a: &a [{'[],' * 999}]\nx-b: [{'*a,' * count}]\n"

    assert "1,000,000 values" in pipeline(repeated(999), code=2)
    pipeline(repeated(998))


def test_a_pipeline_whose_aliases_make_64_mib(pipeline):
    def repeated(count):
        return f"x-a: &a {'x' * (MIB - 10)}\nx-b: [{'*a,' * count}]\n"

    assert "64 MiB of text" in pipeline(repeated(64), code=2)
    pipeline(repeated(63))


def test_an_expression_of_a_million_bytes(lake, mapped):
    assert "longer than 1,000,000 bytes" in mapped("n +" + "1".rjust(999_998), code=2)
    mapped("n +" + "1".rjust(999_997))
    assert lake.rows("t", "v") == [("2",)]


def test_an_expression_nested_250_deep(lake, mapped):
    for terms in (251, 400_000):
        assert "nested more than 250 deep" in mapped("+".join("n" * terms), code=2)
    mapped("+".join("n" * 250))
    assert lake.rows("t", "v") == [("250",)]


def test_a_schema_whose_branches_double_with_each_level_of_the_value(lake):
    branch = {"type": "array", "items": {"$ref": "#/$defs/both"}}
    header = schema("t", {"v": {"$ref": "#/$defs/both"}}, **{"$defs": {"both": {"allOf": [branch, branch]}}})
    lake.load("-", "--dry-run", stdin=header + record("t", {"v": json.loads("[" * 10 + "]" * 10)}))
    deep = header + record("t", {"v": json.loads("[" * 60 + "]" * 60)})
    assert "more than 50,000,000 steps" in refusal(lake, "-", stdin=deep)


def test_more_than_32768_columns_from_a_tap_or_in_parquet(lake, tmp_path):
    names = [f"c{number}" for number in range(32_769)]
    assert "more than 32,768 properties" in refusal(lake, "-", stdin=schema("t", dict.fromkeys(names, "integer")))
    pq.write_table(pa.table(dict.fromkeys(names, pa.array([1]))), tmp_path / "t.parquet")
    assert "more than 32,768 columns" in refusal(lake, tmp_path / "t.parquet")
