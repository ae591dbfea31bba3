"""Singer messages: streams, their order, their names and the state."""

import itertools
import json
import select

import pytest

from harness import program
from harness.singer import record, records, schema, state

USERS = schema("users", {"id": "integer", "name": "string"}, ["id"])


def user(number):
    return record("users", {"id": number, "name": f"user {number}"})


def users(*numbers):
    return [(number, f"user {number}") for number in numbers]


@pytest.fixture(params=["file", "pipe"])
def feed(request, lake, write):
    """Loads messages, once from a file and once from a pipe."""

    def load(text, *options, code=0):
        if request.param == "pipe":
            return lake.run("load", "-", *options, stdin=text, code=code)
        return lake.run("load", write("tap.singer", text), *options, code=code)

    return load


@pytest.fixture
def target(lake):
    """Starts a load from a pipe that stays open."""
    processes = []

    def start(*options):
        processes.append(lake.start("load", "-", *options, bufsize=0))
        return processes[-1]

    yield start
    for process in processes:
        process.kill()
        process.wait()


def next_line(process, seconds=20):
    """What the process prints next, or None if it stays silent that long."""
    return process.stdout.readline().decode() if select.select([process.stdout], [], [], seconds)[0] else None


def test_records_land_and_stdout_holds_only_the_last_state(lake, feed):
    run = feed(USERS + user(1) + state({"at": 1}) + user(2) + state({"at": 2}))
    assert run.stdout == '{"at": 2}\n'
    assert lake.rows("users") == users(1, 2)


def test_many_interleaved_streams_over_several_chunks_keep_their_own_rows(lake, feed):
    lines = []
    expected = {f"s{stream:02}": [] for stream in range(12)}
    for number in range(30_000):
        # Later streams are first declared deep into the input.
        stream = f"s{number % min(12, 1 + number // 2000):02}"
        if not expected[stream]:
            lines.append(schema(stream, {"id": "integer", stream: "string"}, ["id"] if number % 2 else []))
        expected[stream].append((number, f"{stream} {number:060}"))
        lines.append(record(stream, {"id": number, stream: expected[stream][-1][1]}))
    feed("".join(lines))
    assert {table: lake.rows(table) for table in lake.tables()} == expected


@pytest.mark.parametrize("key", [[], ["id"]])
def test_a_schema_that_changes_in_every_chunk_applies_from_its_own_line(lake, feed, key):
    text = ""
    expected = []
    for step, column in enumerate("abacb"):
        numbers = range(step * 6000, (step + 1) * 6000)
        text += schema("t", {"id": "integer", column: "string"}, key)
        text += records("t", ({"id": number} | {name: f"{name}{number:030}" for name in "abc"} for number in numbers))
        expected += [
            (number, *(f"{name}{number:030}" if name == column else None for name in "abc")) for number in numbers
        ]
    feed(text)
    assert lake.rows("t", "id", "a", "b", "c") == expected


def test_a_schema_that_reorders_its_properties_keeps_values_in_their_columns(lake, feed):
    first = schema("t", {"a": "string", "b": "string"}) + record("t", {"a": "a1", "b": "b1"})
    feed(first + schema("t", {"b": "string", "a": "string"}) + record("t", {"b": "b2", "a": "a2"}))
    assert lake.rows("t", "a", "b") == [("a1", "b1"), ("a2", "b2")]


def test_a_column_added_in_mid_stream_is_null_in_earlier_rows(lake, feed):
    wider = schema("users", {"id": "integer", "name": "string", "age": "integer"}, ["id"])
    feed(USERS + user(1) + user(2) + wider + record("users", {"id": 2, "name": "Bo", "age": 40}))
    assert lake.rows("users") == [(1, "user 1", None), (2, "Bo", 40)]


def test_a_column_dropped_in_mid_stream_keeps_its_value_as_it_does_across_loads(lake, feed):
    feed(USERS + user(1) + schema("users", {"id": "integer"}, ["id"]) + records("users", [{"id": 1}, {"id": 2}]))
    assert lake.rows("users") == [(1, "user 1"), (2, None)]


def test_a_frozen_schema_refuses_a_column_added_in_mid_stream(lake, feed):
    wider = schema("users", {"id": "integer", "name": "string", "age": "integer"}, ["id"])
    run = feed(USERS + user(1) + wider, "--schema-policy", "freeze", code=1)
    assert "line 3: the columns differ from those of default.users: age (bigint) is new" in run.stderr
    assert lake.tables() == []


def test_an_integer_that_turns_fractional_in_mid_stream_is_not_cut(lake, feed):
    text = (
        schema("t", {"n": "integer"}) + record("t", {"n": 1}) + schema("t", {"n": "number"}) + record("t", {"n": 1.5})
    )
    assert 'line 4, column n: "1.5" is not a whole number' in feed(text, code=1).stderr
    assert lake.tables() == []


def test_a_key_that_changes_in_mid_stream_is_refused(lake, feed):
    run = feed(USERS + user(1) + schema("users", {"id": "integer", "name": "string"}, ["name"]), code=1)
    assert "changes its key from id to name" in run.stderr
    assert lake.tables() == []


def test_a_schema_repeated_before_every_record_changes_nothing(lake, feed):
    feed("".join(USERS + user(number) for number in range(500)))
    assert lake.rows("users") == users(*range(500))


def test_members_in_any_order_give_the_same_rows(lake, feed):
    lines = [json.dumps(dict(reversed(json.loads(USERS).items())))]
    for number, order in enumerate(itertools.permutations(["type", "stream", "record", "version"])):
        values = {"name": f"user {number}", "id": number}
        message = {"type": "RECORD", "stream": "users", "record": values, "version": 1}
        lines.append(json.dumps({member: message[member] for member in order}, separators=(",", ":")))
    lines.append('{ "value" : { "at" : 24 } , "type" : "STATE" }')
    assert feed("\n".join(lines)).stdout == '{"at": 24}\n'
    assert lake.rows("users") == users(*range(24))


def test_properties_named_like_the_envelope_are_plain_columns(lake, feed):
    values = {"type": "STATE", "stream": "other", "record": "x"}
    feed(schema("t", dict.fromkeys(values, "string")) + record("t", values))
    assert lake.records("t") == [values]


def test_escaped_and_repeated_property_names_are_read_as_json_has_them(lake, feed):
    feed(USERS + record("users", r'{"\u0069d": 1, "name": "first", "name": "last"}'))
    assert lake.rows("users") == [(1, "last")]


@pytest.mark.parametrize(
    ("stream", "options", "table"),
    [
        ("Orders", [], "default.orders"),
        ("sales-Order Lines", [], "sales.order_lines"),
        ("shop-sales-orders", [], "sales.orders"),
        ("public.2fa", [], "default.public_2fa"),
        ("2fa", [], "default._2fa"),
        ("größe", [], "default.gr_e"),
        ("sales-orders", ["--schema", "raw"], "raw.orders"),
        ("sales-orders", ["--table", "core.facts"], "core.facts"),
    ],
)
def test_a_stream_name_gives_the_schema_and_table(lake, stream, options, table):
    run = lake.run("load", "-", "--json", *options, stdin=schema(stream, {"id": "integer"}) + record(stream, {"id": 1}))
    assert run.table["table"] == table
    assert lake.rows(table) == [(1,)]


def test_two_streams_with_one_table_name_are_refused(lake):
    run = lake.load("-", stdin=schema("eu-orders", {"id": "integer"}) + schema("us-orders", {"id": "integer"}), code=2)
    assert "streams eu-orders and us-orders would both land in default.orders" in run.stderr
    assert lake.tables() == []


def test_property_names_and_keys_are_conformed(lake):
    names = ["orderId", "Unit Price ($)", "2fa", "größe"]
    rows = [dict.fromkeys(names, 1), dict.fromkeys(names, 2) | {"orderId": 1}]
    lake.load("-", stdin=schema("t", dict.fromkeys(names, "integer"), ["orderId"]) + records("t", rows))
    assert lake.records("t") == [{"orderid": 1, "unit_price_": 2, "_2fa": 2, "gr_e": 2}]


def test_properties_that_conform_alike_need_a_rename(lake):
    text = schema("t", {"userId": "integer", "userid": "integer"}) + record("t", {"userId": 1, "userid": 2})
    assert '"userId" and "userid" would both be named userid' in lake.load("-", stdin=text, code=1).stderr
    lake.load("-", "--rename", "userid=legacy_id", stdin=text)
    assert lake.records("t") == [{"userid": 1, "legacy_id": 2}]


def test_an_undeclared_property_warns_once_and_is_left_out(lake, feed):
    run = feed(USERS + records("users", [{"id": number, "extra": {"a": [1]}, "name": "x"} for number in (1, 2)]))
    assert run.stderr.count("the property extra is not in the schema") == 1
    assert lake.rows("users") == [(1, "x"), (2, "x")]


def test_without_metadata_activate_version_warns_and_removes_nothing(lake, feed):
    run = feed(USERS + user(1) + '{"type": "ACTIVATE_VERSION", "stream": "users", "version": 2}\n')
    assert "ACTIVATE_VERSION is ignored" in run.stderr
    assert lake.rows("users") == users(1)


def test_a_schema_with_no_records_makes_an_empty_table(lake, feed):
    feed(USERS)
    assert (lake.columns("users"), lake.rows("users")) == ({"id": "bigint", "name": "string"}, [])


def test_a_byte_order_mark_crlf_and_blank_lines_change_nothing(lake, feed):
    run = feed("\ufeff" + (USERS + "\n" + user(1) + "  \n" + user(2) + state({"at": 2})).replace("\n", "\r\n"))
    assert (run.stdout, lake.rows("users")) == ('{"at": 2}\n', users(1, 2))


def test_a_line_of_many_megabytes_lands_whole(lake, feed):
    name = "é0123456789" * 500_000
    feed(USERS + user(1) + record("users", {"id": 2, "name": name}) + user(3))
    assert lake.rows("users") == [*users(1), (2, name), *users(3)]


def test_a_jsonl_file_of_singer_messages_is_read_as_singer(lake, write):
    lake.load(write("tap.jsonl", state({"at": 0}) + USERS + user(1)))
    assert (lake.tables(), lake.rows("users")) == (["users"], users(1))


def test_a_schema_in_one_file_serves_the_records_of_the_next(lake, write):
    write("tap/part-2.singer", USERS + record("users", {"id": 1, "name": "old"}))
    lake.load(write("tap/part-10.singer", user(1)).parent)
    assert lake.rows("users") == users(1)


@pytest.mark.parametrize(
    ("value", "printed"),
    [
        ('{"lsn":123456789012345678901234567890,"at":1.10}', '{"lsn": 123456789012345678901234567890, "at": 1.10}\n'),
        ('{"city": "Zürich\\n"}', '{"city": "Z\\u00fcrich\\n"}\n'),
        ("{}", ""),
        ("null", ""),
    ],
)
def test_a_state_with_no_records_is_printed_with_every_digit_unless_empty(lake, value, printed):
    assert lake.run("load", "-", stdin=f'{{"type": "STATE", "value": {value}}}\n').stdout == printed


def test_a_state_is_held_back_while_its_rows_are_not_committed(lake, target):
    process = target()
    process.stdin.write((USERS + user(1) + state({"at": 1})).encode())
    assert (next_line(process, seconds=0.7), lake.tables()) == (None, [])
    assert program.finish(process).stdout == '{"at": 1}\n'
    assert lake.rows("users") == users(1)


def test_enough_rows_commit_at_the_next_state_while_the_pipe_is_open(lake, target):
    process = target("--commit-rows", 2)
    process.stdin.write((USERS + user(1) + user(2) + state({"at": 2}) + user(3)).encode())
    assert next_line(process) == '{"at": 2}\n'
    assert lake.rows("users") == users(1, 2)
    assert program.finish(process, state({"at": 3})).stdout == '{"at": 3}\n'
    assert lake.rows("users") == users(1, 2, 3)


def test_an_idle_pipe_commits_by_age_and_keeps_its_half_line(lake, target):
    process = target("--commit-seconds", 1)
    process.stdin.write((USERS + user(1) + state({"at": 1}) + user(2)[:30]).encode())
    assert next_line(process) == '{"at": 1}\n'
    assert lake.rows("users") == users(1)
    assert program.finish(process, user(2)[30:]).stdout == ""
    assert lake.rows("users") == users(1, 2)


def test_a_state_after_every_record_does_not_commit_each_one(lake):
    lake.run("load", "-", stdin=USERS + "".join(user(number) + state({"at": number}) for number in range(200)))
    assert (lake.version("users"), lake.rows("users")) == (1, users(*range(200)))


@pytest.mark.parametrize("options", [["--load-id", "night-1"], ["--mode", "overwrite"]])
def test_a_pipe_that_is_one_load_prints_no_state_before_its_end(lake, target, options):
    process = target("--commit-rows", 1, *options)
    process.stdin.write((USERS + user(1) + user(2) + state({"at": 2})).encode())
    assert (next_line(process, seconds=0.7), lake.tables()) == (None, [])
    assert program.finish(process).stdout == '{"at": 2}\n'


def test_a_dry_run_prints_no_state(lake, feed):
    assert feed(USERS + user(1) + state({"at": 1}), "--dry-run").stdout == ""
    assert lake.tables() == []
