"""Stream maps on changes: deletes, unchanged values and changes of key, from Debezium and from files."""

import json

import pytest

from harness import debezium
from harness.debezium import (
    HARD,
    MODES,
    SPLIT,
    UNAVAILABLE,
    create,
    delete,
    feed,
    feed_split,
    live,
    pipe,
    row,
    struct,
    truncate,
    update,
    with_schema,
)
from harness.mapped_tables import maps, md5


@MODES
@SPLIT
@pytest.mark.parametrize("image", [{"id": 1}, row(1), row(1, "")], ids=["key only", "nulls", "made up"])
def test_a_delete_needs_only_what_the_key_is_made_from(lake, flags, split, image):
    rules = {"id": "md5(str(self))", "v": "v[0].upper()", "__filter__": "v.startswith('a')"}
    events = [create(1, row(1, "ann")), create(2, row(2, "al")), create(3, row(3, "bob")), delete(4, image)]
    feed_split(lake, split, events, *flags, *maps(t=rules))
    assert live(lake) == [(md5("2"), "A")]


@SPLIT
def test_a_table_that_starts_with_a_delete_still_gets_its_computed_columns(lake, split):
    events = [delete(1, row(1, "ann")), create(2, row(2, "bob"))]
    feed_split(lake, split, events, *maps(t={"v": "md5(v)", "n": "int(id + 1)"}))
    assert live(lake, "id", "v", "n") == [(2, md5("bob"), 3)]
    assert "ann" not in str(lake.rows("t"))


def test_the_delete_of_a_filtered_row_brings_none_of_its_values(lake):
    events = [create(1, row(1, "open")), create(2, row(2, "secret")), delete(3, row(2, "secret"))]
    run = feed(lake, events, *maps(t={"__filter__": "v == 'open'"}))
    assert lake.rows("t", "id", "v", "_is_deleted") == [(1, "open", False), (2, None, True)]
    assert run.counts["read"] == 3


@pytest.mark.parametrize("before", [[], [create(2, row(2))]], ids=["alone", "after a null"])
def test_a_delete_passes_a_filter_on_a_column_that_the_run_has_no_value_for(lake, before):
    flags = maps(t={"__filter__": "_.get('v') == 'open'", "v": None})
    feed(lake, [create(1, row(1, "open"))], *flags)
    feed(lake, [*before, delete(3, {"id": 1})], *flags)
    assert lake.rows("t", "id", "_is_deleted") == [(1, True)]


def test_a_filter_on_the_key_drops_deletes_too(lake):
    run = feed(lake, [create(1, row(1, "a")), delete(2, row(2))], *maps(t={"__filter__": "id == 1"}))
    assert (run.counts, lake.rows("t", "id")) == ({"read": 2, "inserted": 1, "skipped": 1}, [(1,)])


@MODES
@SPLIT
def test_what_is_made_from_an_unchanged_value_stays(lake, flags, split):
    rules = {"v": "md5(self)", "copy": "v", "first": "v[0]", "twice": "int(n * 2)"}
    events = [create(1, row(1, "long", n=1)), update(2, row(1, UNAVAILABLE, n=2))]
    feed_split(lake, split, events, *flags, *maps(t=rules))
    assert live(lake, "v", "copy", "first", "twice") == [(md5("long"), "long", "l", 4)]


@SPLIT
def test_an_unchanged_value_follows_a_change_of_a_hashed_key(lake, split):
    events = [create(1, row(1, "long")), update(2, row(2, UNAVAILABLE), row(1))]
    rules = {"who": "md5(str(id))", "id": None, "v": "v.upper()", "__key_properties__": ["who"]}
    for some in [[each] for each in events] if split else [events]:
        pipe(lake, some, *maps(t=rules))
    assert live(lake, "who", "v") == [(md5("2"), "LONG")]


@pytest.mark.parametrize(
    ("rules", "part"),
    [
        ({"p": "v + str(n)"}, "column p: the stream map's expression `v + str(n)` failed: it needs v"),
        ({"__filter__": "v != 'x'"}, "column v: the stream map's filter `v != 'x'` needs this value"),
    ],
)
def test_what_cannot_do_without_an_unchanged_value_is_refused(lake, rules, part):
    events = [create(1, row(1, "long", n=1)), update(2, row(1, UNAVAILABLE, n=2))]
    assert part in feed(lake, events, *maps(t=rules), code=1).stderr


def test_a_filter_beside_unchanged_values_is_warned_of(lake):
    events = [create(1, row(1, "long", n=1)), update(2, row(1, UNAVAILABLE, n=2))]
    assert "can come back with those missing or old" in feed(lake, events, *maps(t={"__filter__": "n > 0"})).stderr
    assert live(lake) == [(1, "long")]


def test_a_column_that_has_had_only_nulls_can_be_named(lake):
    flags = maps(t={"known": "bool(v)", "w": "v", "v": None})
    feed_split(lake, True, [create(1, row(1))], *flags)
    feed_split(lake, True, [create(2, row(2, "x"))], *flags)
    assert live(lake, "id", "known", "w") == [(1, False, None), (2, True, "x")]


def test_a_placeholder_in_a_column_that_has_had_only_nulls_is_no_null(lake):
    flags = maps(t={"hash": "v and md5(v)", "v": None})
    feed(lake, [create(1, row(1, "long"))], *flags)
    nulls = [create(at, row(2)) for at in range(2, 20_000)]  # More than is looked at for types.
    feed(lake, [*nulls, update(20_000, row(1, UNAVAILABLE))], *flags)
    assert live(lake, "id", "hash") == [(1, md5("long")), (2, None)]


def test_tables_are_renamed_and_dropped_and_truncations_pass(lake):
    events = [create(1, row(1, "a")), create(2, row(1, "b"), table="audit"), truncate(3), create(4, row(2, "c"))]
    run = feed(lake, events, *maps(t={"__alias__": "kept", "v": "v * 2"}, audit=None, absent={}))
    assert (lake.tables(), live(lake, table="kept")) == (["kept"], [(2, "cc")])
    assert "the stream map for absent matched no stream" in run.stderr
    assert "for audit" not in run.stderr


def test_a_map_under_the_qualified_name_is_refused(lake):
    run = feed(lake, [create(1, row(1, "a"))], *maps(**{"public.t": {"v": None}}), code=2)
    assert "public.t does not match the stream t" in run.stderr
    assert lake.tables() == []


def test_events_feed_two_tables_from_a_file_but_not_from_a_pipe(lake, write):
    events = [create(1, row(1, "a")), create(2, row(2, "b")), delete(3, row(1))]
    flags = maps(loud={"__source__": "t", "v": "v.upper()"})
    assert "can be read only once" in feed(lake, events, *flags, code=2).stderr
    lake.load(write("events.jsonl", debezium.lines(events)), "--key", "id", *flags)
    assert (live(lake), live(lake, table="loud")) == ([(2, "b")], [(2, "B")])


def test_a_struct_is_flattened_and_an_object_with_no_schema_is_warned_of(lake):
    event = create(1, row(1, {"x": 5}))
    feed(lake, [with_schema(event, v=struct({"x": "int32"}))], "--flattening-max-depth", 1)
    assert debezium.source_columns(lake) == {"id": "bigint", "v__x": "int"}
    run = feed(lake, [event], "--flattening-max-depth", 1, "--table", "plain")
    assert "v is not flattened, and stays JSON text" in run.stderr


def test_the_operations_of_a_file_outlast_a_map_that_does_not_list_them(lake, write):
    rules = maps(t={"id": "int(id + 10)", "v": "md5(v)", "__filter__": "v > ''", "__else__": None})
    lake.load(
        write("a/t.csv", "op,id,v\nI,9,z\nT,,\nI,1,a\nI,2,b\n"), "--key", "id", "--op-column", "op", *HARD, *rules
    )
    lake.load(write("b/t.csv", "op,id,v\nD,1,\n"), *rules)
    assert lake.rows("t") == [(12, md5("b"))]


def test_the_column_that_marks_deleted_rows_outlasts_it_too(lake, write):
    path = write("t.csv", "id,v,gone\n1,a,false\n2,b,true\n")
    lake.load(path, "--key", "id", "--deleted-when", "gone", *HARD, *maps(t={"id": "id", "__else__": None}))
    assert lake.records("t") == [{"id": 1, "gone": False}]


@pytest.mark.parametrize(
    ("flags", "rules"),
    [
        (("--deleted-when", "gone"), {}),
        (("--deleted-when", "gone=yes"), {}),
        (("--deleted-when", "ended"), {"ended": "bool(gone)"}),
        (("--op-column", "op"), {"op": "'D' if gone else 'U'"}),
    ],
    ids=["flag", "value", "computed flag", "computed operation"],
)
def test_a_marked_delete_passes_a_filter_however_it_is_marked(lake, write, flags, rules):
    flags = (*flags, "--key", "id", "--types", "gone=string", *HARD)
    flags += maps(t=rules | {"hashed": "md5(region)", "__filter__": "region == 'eu'"})
    lake.load(write("a/t.csv", "id,region,gone\n1,eu,\n2,eu,\n3,eu,\n4,us,\n"), *flags)
    run = lake.load(write("b/t.csv", "id,region,gone\n1,,yes\n2,us,yes\n5,,\n"), *flags)
    assert run.counts == {"read": 3, "deleted": 2, "skipped": 1}
    assert lake.rows("t", "id") == [(3,)]


@pytest.mark.parametrize(
    ("column", "rules"),
    [("op", {"op": None}), ("m__op", {"m": None}), ("m__op", {"id": "id", "v": "v", "__else__": None})],
    ids=["removed", "its object removed", "its object not listed"],
)
def test_a_map_cannot_drop_the_operations_that_the_table_remembers(lake, write, column, rules):
    def file(op, value):
        values = {"id": 1, "v": value} | ({"op": op} if column == "op" else {"m": {"op": op}})
        return write(f"{op}/t.jsonl", json.dumps(values) + "\n"), "--flattening-max-depth", 1

    lake.load(*file("I", "a"), "--key", "id", "--op-column", column)
    assert "deletes would pass for upserts" in lake.load(*file("D", ""), *maps(t=rules), code=2).stderr
    assert lake.rows("t", "id", "v") == [(1, "a")]


def test_a_files_marker_keeps_hashed_and_flattened_values(lake, write):
    flags = ("--key", "id", "--unchanged-marker", "?", "--flattening-max-depth", 1, *maps(t={"v": "md5(v)"}))
    rows = [{"id": 1, "v": "a", "u": {"x": 5}, "n": 1}, {"id": 1, "v": "?", "u": "?", "n": 2}]
    lake.load(write("t.jsonl", "".join(json.dumps(each) + "\n" for each in rows)), *flags)
    assert lake.rows("t", "v", "u__x", "n") == [(md5("a"), 5, 2)]
