"""Stream maps on Singer streams: what is refused and how, and where lakeload goes beyond the SDK."""

from datetime import UTC, datetime

import pytest

from harness import sdk_oracle, singer
from harness.mapped_tables import flattening, load, md5
from harness.target import GONE, Target, delete

PROPERTIES = {
    "id": "integer",
    "n": "integer",
    "email": {"type": "string", "maxLength": 9, "pattern": "@"},
    "at": {"anyOf": [{"type": "string", "format": "date-time"}, {"type": "null"}]},
}
HEADER = singer.schema("t", PROPERTIES, ["id"])
ROW = {"id": 1, "n": 5, "email": "a@b.org", "at": "2024-01-02T03:04:05Z"}
MESSAGES = HEADER + singer.record("t", ROW)
AT = datetime(2024, 1, 2, 3, 4, 5, tzinfo=UTC)


@pytest.mark.parametrize(
    ("maps", "parts"),
    [
        ({"t": {"p": "1 +"}}, ["stream map t, property p", "`1 +`"]),
        ({"other": {"p": "fake.name()"}}, ["stream map other, property p", "fake"]),
        ({"t": {"__filter__": "lambda: 1"}}, ["stream map t, __filter__", "lambda"]),
        ({"t": {"p": 5}}, ["stream map t, p", "a string or null, not 5"]),
        ({"t": {"__alias__": "my table"}}, ["stream map t, __alias__", "`my table`"]),
        ({"t": {"__else__": "keep"}}, ["stream map t, __else__", "only be null"]),
        ({"t": {"__key_properties__": "id"}}, ["__key_properties__", "a list of names"]),
        ({"t": {"__source__": None}}, ["__source__", "a stream's name"]),
        ({"t": "drop"}, ["stream map t", "an object, or null"]),
        ({"__filter__": "n > 1"}, ["stream map __filter__", "a stream's own map"]),
    ],
)
def test_a_map_that_is_wrong_is_refused_before_any_input(tmp_path, maps, parts):
    run, _ = load(tmp_path, "", {"stream_maps": maps}, code=2)
    assert [part for part in parts if part not in run.stderr] == []


@pytest.mark.parametrize(
    "rules", [{"id": None}, {"n": "n", "__else__": None}, {"__key_properties__": ["id"], "id": None}]
)
def test_a_map_cannot_take_away_the_key(tmp_path, rules):
    run, _ = load(tmp_path, MESSAGES, {"stream_maps": {"t": rules}}, code=2)
    assert "stream t: its map leaves no property id, which is part of the key" in run.stderr


@pytest.mark.parametrize(
    ("rules", "part"),
    [
        ({"p": "int(10 / (n - 7))"}, "column p: the stream map's expression `int(10 / (n - 7))` failed"),
        ({"__filter__": "n < 7 or nothing"}, "filter `n < 7 or nothing` failed: the record has no property nothing"),
    ],
)
def test_an_expression_that_fails_names_its_line_and_nothing_lands(lake, tmp_path, rules, part):
    run = Target(lake, tmp_path)(MESSAGES + singer.record("t", ROW | {"n": 7}), code=1, stream_maps={"t": rules})
    assert "line 3" in run.stderr
    assert part in run.stderr
    assert lake.tables() == []


@pytest.mark.parametrize(
    ("rules", "kind", "cell"),
    [
        ({"p": "n + 1"}, "string", "6"),
        ({"p": "[n, email]"}, "string", '[5, "a@b.org"]'),
        ({"p": "datetime.datetime.fromisoformat(at)"}, "timestamp", AT),
        ({"n": None, "p": "n"}, "bigint", 5),
        ({"p": "at"}, "timestamp", AT),
        ({"n": "md5(str(n))"}, "string", md5("5")),
        ({"email": "md5(email)"}, "string", md5("a@b.org")),
    ],
)
def test_a_result_that_the_sdk_fails_to_validate_is_loaded(tmp_path, rules, kind, cell):
    settings = {"stream_maps": {"t": rules}}
    with pytest.raises(sdk_oracle.Refusal):
        sdk_oracle.tables(MESSAGES, settings)
    table = load(tmp_path, MESSAGES, settings)[1]["t"]
    assert table.rows[0][table.columns.index((list(rules)[-1], kind))] == cell


def test_a_copy_is_still_held_to_the_taps_schema(tmp_path):
    text = HEADER + singer.record("t", ROW | {"email": "nobody"})
    run, _ = load(tmp_path, text, {"stream_maps": {"t": {"p": "email", "email": None}}}, code=1)
    assert "column p" in run.stderr


@pytest.mark.parametrize("alias", ["class", "json", "fake", "str"])
def test_an_alias_that_means_something_in_python_is_a_name(tmp_path, alias):
    assert list(load(tmp_path, MESSAGES, {"stream_maps": {"t": {"__alias__": alias}}})[1]) == [alias]


@pytest.mark.parametrize(
    ("rules", "settings"),
    [
        ({"__source__": "t", "__alias__": "email"}, {}),
        ({"__source__": "t", "at": None, "p": "at"}, {}),
        ({"__source__": "t", "email": None, "q": "'x'", "p": "record"}, flattening(1)),
    ],
)
def test_the_sdks_oddities_are_kept(tmp_path, rules, settings):
    settings = settings | {"stream_maps": {"copy": rules, "t": None}}
    assert load(tmp_path, MESSAGES, settings)[1] == sdk_oracle.tables(MESSAGES, settings)


@pytest.mark.parametrize(
    ("glob", "dropped"),
    [("?", ["a", "b", "é"]), ("[!a]", ["b", "é"]), ("[^a]", ["a"]), ("[a-b]*", ["a", "a[x", "b"]), ("a[*", ["a[x"])],
)
def test_globs_are_pythons(tmp_path, glob, dropped):
    streams = ["a", "b", "é", "a[x"]
    text = "".join(singer.schema(name, {"id": "integer"}) + singer.record(name, {"id": 1}) for name in streams)
    settings = {"stream_maps": {glob: None}}
    tables = load(tmp_path, text, settings)[1]
    assert tables == sdk_oracle.tables(text, settings)
    assert sorted(tables) == sorted(sdk_oracle.conform(name) for name in streams if name not in dropped)


def test_filtered_and_emptied_records_count_as_skipped(lake):
    text = singer.schema("t", {"a": "integer", "b": "integer"})
    text += singer.records("t", [{"a": 1, "b": 1}, {"a": 2, "b": 2}, {"b": 1}])
    run = lake.load("-", "--stream-maps", '{"t": {"b": null, "__filter__": "b == 1"}}', stdin=text)
    assert (run.counts, lake.rows("t")) == ({"read": 3, "inserted": 1, "skipped": 2}, [(1,)])


@pytest.mark.parametrize("condition", ["n > 1", "_.get('n') == 5"])
def test_a_delete_with_only_its_key_passes_the_filter_and_keeps_what_was_computed(lake, tmp_path, condition):
    rules = {"id": "int(self) * 10", "email": "md5(self)", "p": "str(_.get('n'))", "__filter__": condition}
    Target(lake, tmp_path)(MESSAGES + delete(1), stream_maps={"t": rules})
    assert lake.rows("t", "id", "email", "p", "_sdc_deleted_at") == [(10, md5("a@b.org"), "5", GONE)]


def test_a_removal_that_misses_by_a_capital_is_warned_of(tmp_path):
    run, _ = load(tmp_path, MESSAGES, {"stream_maps": {"t": {"Email": None}}})
    assert "its map removes Email, which it does not have, and so leaves email" in run.stderr
