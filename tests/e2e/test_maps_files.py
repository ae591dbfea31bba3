"""Stream maps and flattening on CSV, JSON Lines, Parquet and Arrow files."""

import json
from datetime import UTC, date, datetime
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from harness import singer
from harness.mapped_tables import maps, md5

PEOPLE = "id,email,age,joined\n1,ann@x.org,34,2024-01-02\n2,bob@x.org,12,2024-02-03\n3,cy@x.org,51,2024-03-04\n"
AT = datetime(2024, 1, 2, 3, 4, 5, tzinfo=UTC)
ADDRESS = pa.struct([("city", pa.string()), ("floor", pa.int16()), ("geo", pa.struct([("lat", pa.float32())]))])
TYPED = pa.table(
    {
        "id": pa.array([1, 2, 3], pa.int32()),
        "price": pa.array([Decimal("1.50"), Decimal("2.25"), None], pa.decimal128(9, 2)),
        "ratio": [2.0, 0.5, None],
        "at": pa.array([AT, None, None], pa.timestamp("us", "UTC")),
        "raw": [b"\x00\xff", None, b""],
        "tags": [["a", "b"], [], None],
        "extra": pa.array([[("k", 1)], [], None], pa.map_(pa.string(), pa.int64())),
        "address": pa.array([{"city": "Oslo", "floor": 3, "geo": {"lat": 0.5}}, {"city": "Rome"}, None], ADDRESS),
    }
)


def depth(levels):
    return "--flattening-max-depth", levels


def lines(*rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


@pytest.fixture
def people(write):
    return write("people.csv", PEOPLE)


@pytest.fixture(params=["parquet", "arrow"])
def typed(request, write):
    path = write(f"t.{request.param}", b"")
    if request.param == "parquet":
        pq.write_table(TYPED, path)
    else:
        with pa.ipc.new_file(path, TYPED.schema) as writer:
            writer.write_table(TYPED, max_chunksize=2)
    return path


def test_rows_are_filtered_and_columns_masked_renamed_and_computed(lake, people, write):
    rules = {"email": "md5(config.salt + email)", "since": "joined", "joined": None, "decade": "int(age // 10)"}
    file = write("maps.json", json.dumps({"people": rules | {"__filter__": "age >= 18"}}))
    run = lake.load(people, "--stream-maps", file, "--stream-map-config", '{"salt": "s"}')
    assert run.counts == {"read": 3, "inserted": 2, "skipped": 1}
    assert list(lake.columns("people").items()) == [
        ("id", "bigint"),
        ("email", "string"),
        ("age", "bigint"),
        ("since", "date"),
        ("decade", "bigint"),
    ]
    assert lake.rows("people") == [
        (1, md5("sann@x.org"), 34, date(2024, 1, 2), 3),
        (3, md5("scy@x.org"), 51, date(2024, 3, 4), 5),
    ]
    assert not any(b"@x.org" in path.read_bytes() for path in lake.folder.rglob("*") if path.is_file())


def test_a_second_load_goes_by_the_mapped_key_and_the_tables_types(lake, write):
    rules = {"who": "md5(str(id))", "id": None, "code": "zip", "zip": None, "n": "n + 1", "__key_properties__": ["who"]}
    flags = maps(t=rules | {"__alias__": "Masked"})
    lake.load(write("a/t.csv", "id,zip,n\n1,A1,1.5\n2,B2,2.5\n"), *flags)
    run = lake.load(write("b/t.csv", "id,zip,n\n2,10115,7\n"), *flags)
    assert run.counts == {"read": 1, "updated": 1}
    assert set(lake.rows("masked", "who", "code", "n")) == {(md5("1"), "A1", Decimal("2.5")), (md5("2"), "10115", 8)}


def test_table_options_name_the_mapped_columns(lake, people):
    flags = ("--types", "half=decimal(4,1)", "--rename", "half=h", "--key", "h")
    lake.load(people, *maps(people={"half": "age * 5", "__else__": None}), *flags)
    assert (lake.columns("people"), lake.rows("people")) == ({"h": "decimal(4,1)"}, [(60,), (170,), (255,)])


@pytest.mark.parametrize("name", ["people", "staff", "*"])
def test_with_a_table_named_the_files_go_by_either_name(lake, people, name):
    lake.load(people, "--table", "staff", *maps(**{name: {"id": "id", "__else__": None}}))
    assert lake.rows("staff") == [(1,), (2,), (3,)]


def test_rows_from_a_pipe_go_by_their_table(lake):
    lake.load("-", "--format", "csv", "--table", "t", *maps(t={"id": "id", "__else__": None}), stdin=PEOPLE)
    assert lake.rows("t") == [(1,), (2,), (3,)]


def test_one_file_feeds_several_tables_and_each_skips_what_it_has(lake, people, write):
    tap = write("tap.singer", singer.schema("s", {"id": "integer"}) + singer.record("s", {"id": 1}))
    entries = {"young": {"__source__": "people", "__filter__": "age < 18", "id": "id", "__else__": None}}
    lake.load(people, tap, *maps(**entries))
    assert (len(lake.rows("people")), lake.rows("young"), lake.rows("s")) == (3, [(2,)], [(1,)])
    entries["ages"] = {"__source__": "p*", "age": "age", "__else__": None}
    (load,) = lake.load(people, *maps(**entries)).loads
    statuses = {table["table"]: table["status"] for table in load["tables"]}
    assert statuses == {"default.people": "skipped", "default.young": "skipped", "default.ages": "loaded"}
    assert lake.rows("ages") == [(12,), (34,), (51,)]


def test_a_dropped_stream_gets_no_table(lake, people, write):
    run = lake.load(people, write("other.csv", "a\n1\n"), *maps(other={}, __else__=None))
    assert lake.tables() == ["other"]
    assert "stream people is dropped" in run.stderr


@pytest.mark.parametrize(
    ("entries", "part"),
    [
        ({"persons": {"email": None}}, "the stream maps are for persons, but this input's stream is people"),
        ({"*": {}, "people.csv": {"email": None}}, "people.csv does not match the stream people"),
        ({"*": {}, "People": {"email": None}}, "People does not match the stream people"),
        ({"people": {"Email": None}}, "names Email, which is not a column of the input, and so would leave email"),
        ({"people": {"EMAIL": "'x'"}}, "names EMAIL, which is not a column of the input, and so would leave email"),
        ({"people": {"__key_properties__": ["nobody"]}}, "leaves no property nobody"),
        ({"people": {"p": "fake.name()"}}, "stream map people, property p"),
    ],
)
def test_a_map_that_would_miss_is_refused_and_nothing_lands(lake, people, entries, part):
    assert part in lake.load(people, *maps(**entries), code=2).stderr
    assert lake.tables() == []


def test_entries_and_removals_that_match_nothing_are_warned_of(lake, people):
    run = lake.load(people, *maps(people={"phone": None}, orders={"card": None}))
    assert "its map removes phone, which the input does not have" in run.stderr
    assert "the stream map for orders matched no stream" in run.stderr


@pytest.mark.parametrize(
    ("rules", "part"),
    [
        ({"p": "int(1 / (age - 51))"}, "people.csv, line 4, column p: the stream map's expression"),
        ({"age": "age / 17 if age < 40 else 'old'"}, 'people.csv, line 4, column age: "old"'),
        ({"p": "nothing"}, "people.csv, line 2, column p"),
    ],
)
def test_a_failure_names_its_line_though_rows_before_it_were_filtered(lake, people, rules, part):
    assert part in lake.load(people, *maps(people=rules | {"__filter__": "id != 2"}), code=1).stderr
    assert lake.tables() == []


def test_untouched_and_renamed_columns_keep_their_types_and_values(lake, typed):
    lake.load(typed, "--table", "plain")
    lake.load(typed, *maps(t={"cost": "_['price']", "price": None, "__filter__": "id != 2"}))
    plain = {field.name.replace("price", "cost"): field.type for field in lake.delta("plain").schema().fields}
    assert {field.name: field.type for field in lake.delta("t").schema().fields} == plain
    assert lake.rows("t", *plain) == [row for row in lake.rows("plain") if row[0] != 2]


def test_expressions_see_typed_values_as_a_tap_would_send_them(lake, typed):
    text = "f\"{price} {ratio} {at} {raw} {tags[1]} {extra['k']} {address.geo.lat} {address['floor'] + 1}\""
    lake.load(typed, *maps(t={"p": text, "price": "price * 2", "__filter__": "id == 1", "__else__": None}))
    assert lake.rows("t") == [("1.50 2.0 2024-01-02T03:04:05Z 00ff b 1 0.5 4", Decimal("3.00"))]
    assert lake.columns("t")["price"] == "decimal(9,2)"


def test_structs_are_flattened_with_their_own_types(lake, typed):
    lake.load(typed, *depth(2), *maps(t={"id": "id", "home": "address", "tags": "tags", "__else__": None}))
    assert lake.columns("t") == {
        "id": "int",
        "home__city": "string",
        "home__floor": "smallint",
        "home__geo__lat": "float",
        "tags": "array",
    }
    assert lake.rows("t") == [(1, "Oslo", 3, 0.5, ["a", "b"]), (2, "Rome", None, None, []), (3, None, None, None, None)]


def test_a_member_is_masked_by_giving_its_struct_a_new_value(lake, typed):
    lake.load(typed, *depth(1), *maps(t={"address": "address and {'city': md5(address.city), 'geo': address.geo}"}))
    assert lake.rows("t", "id", "address__city", "address__floor", "address__geo") == [
        (1, md5("Oslo"), None, {"lat": 0.5}),
        (2, md5("Rome"), None, None),
        (3, None, None, None),
    ]


@pytest.mark.parametrize("name", ["address__city", "address.city"])
def test_a_flat_column_cannot_be_removed_by_name(lake, typed, name):
    assert "address.city" in lake.load(typed, *depth(1), *maps(t={name: None}), code=2).stderr
    assert lake.tables() == []


def test_json_objects_are_flattened_and_typed_over_all_files(lake, write):
    write("t/1.jsonl", lines({"id": 1, "u": {"n": 1, "at": "2024-01-02", "deep": {"a": [1]}}}, {"id": 2, "u": "none"}))
    last = write("t/2.jsonl", lines({"id": 3, "u": {"ok": True, "n": 2.5}}, {"id": 4, "u": None}))
    lake.load(last.parent, *depth(1), "--flattening-separator", "_")
    assert list(lake.columns("t")) == ["id", "u", "u_n", "u_at", "u_deep", "u_ok"]
    assert lake.rows("t") == [
        (1, None, 1, date(2024, 1, 2), '{"a": [1]}', None),
        (2, "none", None, None, None, None),
        (3, None, Decimal("2.5"), None, None, True),
        (4, None, None, None, None, None),
    ]


def test_flattened_json_continues_a_table_by_a_flat_key(lake, write):
    lake.load(write("a/t.jsonl", lines({"u": {"id": 1, "zip": "A1"}})), *depth(1), "--key", "u__id")
    run = lake.load(write("b/t.jsonl", lines({"u": {"id": 1, "zip": 10115}})), *depth(1))
    assert (run.counts, lake.rows("t")) == ({"read": 1, "updated": 1}, [(1, "10115")])


def test_json_objects_and_arrays_can_be_indexed_without_flattening(lake, write):
    rows = [{"u": {"name": 'A "b"'}, "tags": ["x", "y"], "text": "[1]"}, {"u": None, "tags": "[cut", "text": "z"}]
    lake.load(write("t.jsonl", lines(*rows)), *maps(t={"p": "(u.name if u else '') + tags[-1] + text[0]"}))
    assert lake.rows("t", "p", "u", "tags") == [
        ('A "b"y[', '{"name": "A \\"b\\""}', '["x", "y"]'),
        ("tz", None, "[cut"),
    ]


def test_two_columns_with_one_flat_name_are_refused(lake, write):
    run = lake.load(write("t.jsonl", lines({"a": {"b": 1}, "a__b": 2})), *depth(1), code=2)
    assert "gives both a.b and a__b the name a__b" in run.stderr


def test_a_computed_member_that_has_no_column_is_refused(lake, write):
    run = lake.load(write("t.jsonl", lines({"a": {"b": 1}})), *depth(1), *maps(t={"a": "{'c': a.b}"}), code=1)
    assert "flattening has no column for the member c" in run.stderr


def test_a_folders_value_can_be_read_and_removed(lake, write):
    write("t/region=eu/1.csv", "id\n1\n")
    last = write("t/region=us/1.csv", "id\n2\n")
    lake.load(last.parents[1], *maps(t={"__filter__": "region == 'eu'", "region": None}))
    assert lake.rows("t") == [(1,)]


def test_a_file_of_many_batches_is_mapped_in_full(lake, write):
    count = 150_000
    path = write("t.jsonl", lines(*({"id": number, "u": {"n": number % 7}} for number in range(count))))
    run = lake.load(path, *depth(1), *maps(t={"__filter__": "u.n == 3", "twice": "int(id * 2)"}))
    expected = [(number, 3, number * 2) for number in range(3, count, 7)]
    assert (lake.rows("t"), run.counts["skipped"]) == (expected, count - len(expected))


def test_the_hash_of_a_number_does_not_depend_on_the_files_other_rows(lake, write):
    for name, text in (("first", "id,p\n1,7\n2,1.5\n"), ("second", "id,p\n3,7\n")):
        lake.load(write(f"{name}.csv", text), "--table", "t", *maps(t={"p": "md5(str(p))"}))
    assert lake.rows("t") == [(1, md5("7")), (2, md5("1.5")), (3, md5("7"))]


def test_a_glob_that_misses_a_file_only_by_its_case_is_refused(lake, write, people):
    run = lake.load(write("other.csv", "id\n1\n"), people, *maps(other={}, **{"Peop*": {"email": None}}), code=2)
    assert ("Name it people" in run.stderr, lake.tables()) == (True, [])
