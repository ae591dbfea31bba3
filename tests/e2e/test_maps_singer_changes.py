"""Stream maps on Singer records that --op-column, --deleted-when or --unchanged-marker makes changes of."""

import pytest

from harness.debezium import HARD
from harness.mapped_tables import maps, md5
from harness.singer import records, schema

TEXT = {"type": "string"}
HEADER = schema("t", {"id": {"type": "integer"}, "v": "string", "op": "string", "gone": "boolean"}, ["id"])
OPERATIONS = ("--op-column", "op")
MARKER = ("--unchanged-marker", "?")


def load(lake, rows, *flags, header=HEADER, **options):
    return lake.load("-", *flags, stdin=header + records("t", rows), **options)


def upsert(key, value):
    return {"id": key, "v": value, "op": "U", "gone": False}


def delete(key, value=None):
    return {"id": key, "v": value, "op": "D", "gone": True}


@pytest.mark.parametrize(
    ("flags", "rules"),
    [
        (OPERATIONS, {}),
        (("--op-column", "kind"), {"kind": "'D' if gone else 'U'"}),
        (("--deleted-when", "gone"), {}),
        (("--deleted-when", "op=D"), {}),
        (("--deleted-when", "ended"), {"ended": "bool(gone)"}),
    ],
    ids=["operation", "computed operation", "flag", "value", "computed flag"],
)
def test_a_marked_delete_passes_a_filter_and_needs_only_its_key(lake, flags, rules):
    mapping = maps(t=rules | {"id": "int(id + 10)", "hashed": "md5(v)", "__filter__": "v == 'eu'"})
    load(lake, [upsert(1, "eu"), upsert(2, "eu"), upsert(3, "eu"), upsert(4, "us")], *flags, *HARD, *mapping)
    run = load(lake, [delete(1), delete(2, "us"), upsert(5, None)], *mapping)
    assert run.counts == {"read": 3, "deleted": 2, "skipped": 1}
    assert lake.rows("t", "id", "hashed") == [(13, md5("eu"))]


def test_the_delete_of_a_filtered_row_brings_none_of_its_values(lake):
    header = schema("t", {"id": "integer", "v": TEXT, "op": TEXT}, ["id"], required=["id", "v", "op"])
    rows = [{"id": 1, "v": "open", "op": "U"}, {"id": 2, "v": "secret", "op": "D"}]
    load(lake, rows, *OPERATIONS, *maps(t={"__filter__": "v == 'open'"}), header=header)
    assert lake.rows("t", "id", "v", "_is_deleted") == [(1, "open", False), (2, None, True)]


def test_a_filter_on_the_key_drops_deletes_too(lake):
    run = load(lake, [upsert(1, "a"), delete(2)], *OPERATIONS, *maps(t={"__filter__": "id == 1"}))
    assert (run.counts, lake.rows("t", "id")) == ({"read": 2, "inserted": 1, "skipped": 1}, [(1,)])


def test_an_expression_that_fails_on_a_delete_gives_null(lake):
    rules = maps(t={"hashed": "md5(v)", "next": "int(id + 1)"})
    load(lake, [upsert(1, "a"), delete(1)], "--deleted-when", "gone", *rules)
    assert lake.rows("t", "hashed", "next", "_is_deleted") == [(None, 2, True)]


def test_a_truncation_passes_a_filter_and_needs_no_key(lake):
    rules = maps(t={"id": "int(id + 10)", "__filter__": "v == 'eu'"})
    load(lake, [upsert(1, "eu"), {"op": "T"}, upsert(2, "eu")], *OPERATIONS, *HARD, *rules)
    assert lake.rows("t", "id") == [(12,)]


def test_a_computed_time_of_deletion_passes_a_filter(lake):
    rules = maps(t={"_sdc_deleted_at": "op", "__filter__": "v == 'eu'"})
    load(lake, [{"id": key, "v": "eu", "op": None} for key in (1, 2)], *HARD, *rules)
    load(lake, [{"id": 1, "v": None, "op": "2026-01-02T03:04:05Z"}], *rules)
    assert lake.rows("t", "id") == [(2,)]


@pytest.mark.parametrize("split", [False, True], ids=["one load", "two loads"])
def test_what_is_made_from_an_unchanged_value_stays(lake, split):
    nested = {"type": ["object", "null"], "properties": {"x": {"type": "integer"}}}
    header = schema("t", {"id": "integer", "v": "string", "u": nested, "n": "integer"}, ["id"])
    flags = (*MARKER, "--flattening-max-depth", 1, *maps(t={"v": "md5(v)", "os": "int(v.count('o'))"}))
    rows = [{"id": 1, "v": "long", "u": {"x": 5}, "n": 1}, {"id": 1, "v": "?", "u": "?", "n": 2}]
    for some in [[each] for each in rows] if split else [rows]:
        load(lake, some, *flags, header=header)
    assert lake.rows("t", "v", "os", "u__x", "n") == [(md5("long"), 1, 5, 2)]


@pytest.mark.parametrize(
    ("rules", "part"),
    [
        ({"p": "v + op"}, "column p: the stream map's expression `v + op` failed: it needs v"),
        ({"__filter__": "v == 'long'"}, "column v: the stream map's filter `v == 'long'` needs this value"),
    ],
)
def test_what_cannot_do_without_an_unchanged_value_is_refused(lake, rules, part):
    assert part in load(lake, [upsert(1, "long"), upsert(1, "?")], *MARKER, *maps(t=rules), code=1).stderr


@pytest.mark.parametrize("flags", [OPERATIONS, ("--deleted-when", "op=D")], ids=["operation", "value"])
@pytest.mark.parametrize("rules", [{"op": None}, {"id": "id", "__else__": None}], ids=["removed", "not listed"])
def test_a_map_cannot_drop_the_mark_that_the_table_remembers(lake, flags, rules):
    load(lake, [upsert(1, "a")], *flags)
    assert "deletes would pass for upserts" in load(lake, [delete(1)], *maps(t=rules), code=2).stderr
    assert lake.rows("t", "id", "v") == [(1, "a")]
