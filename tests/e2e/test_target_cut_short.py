"""An overwrite or a purge is held back when the input looks cut short, and only then."""

import pytest

from harness.singer import schema, state
from harness.target import COLUMNS, KEYED, Target, activate, assert_error_names, full_sync, rows, states

OLD = [(1, "old"), (2, "old")]
NEW = [(2, "new"), (3, "new")]
STEPS = {"overwrite": {"load_method": "overwrite"}, "purge": {"hard_delete": True}}


@pytest.fixture(params=STEPS)
def target(request, lake, tmp_path):
    """It replaces the rows of a table that holds OLD."""
    made = Target(lake, tmp_path, add_record_metadata=True, **STEPS[request.param])
    made.begin = lambda stream="t": schema(stream, COLUMNS, ["id"]) + (request.param == "purge") * activate(2, stream)
    made(full_sync(1, "old", 1, 2))
    return made


def new_rows(stream="t"):
    return rows("new", 2, 3, version=2, stream=stream)


def bookmark(**members):
    return {"bookmarks": {"t": members}}


def table(lake):
    return lake.rows("t", "id", "v")


@pytest.mark.parametrize("tail", ["{", rows("new", 4)[:40], rows("new", 4)[:-2], '{"type": "STATE", "value": {"a": 1}'])
def test_a_tap_that_dies_in_a_line_leaves_the_old_table_whole(lake, target, tail):
    version = lake.version("t")
    run = target(target.begin() + new_rows() + state({"at": 3}) + tail, code=1, trust_end_of_input=True)
    assert_error_names(run, "stream t is held back")
    assert (run.stdout, table(lake), lake.version("t")) == ("", OLD, version)


def test_a_whole_last_message_needs_no_line_end(lake, target):
    assert states(target(target.begin() + new_rows() + state({"at": 3}).strip())) == [{"at": 3}]
    assert table(lake) == NEW


def test_a_stream_with_no_records_empties_its_table_only_if_that_is_allowed(lake, target):
    run = target(target.begin() + state({"at": 0}), code=1, trust_end_of_input=True)
    assert_error_names(run, "allow_empty")
    assert (run.stdout, table(lake)) == ("", OLD)
    assert (states(target(target.begin() + state({"at": 0}), allow_empty=True)), table(lake)) == ([{"at": 0}], [])


def test_a_stream_with_no_records_and_nothing_to_lose_gets_an_empty_table(lake, target):
    for _ in range(2):
        assert states(target(target.begin("u") + state({"at": 0}))) == [{"at": 0}]
        assert (lake.rows("u"), table(lake)) == ([], OLD)


@pytest.mark.parametrize(
    ("sign", "value"),
    [
        ("currently_syncing", {"currently_syncing": "t"}),
        ("progress_markers", bookmark(progress_markers={"replication_key_value": 3})),
        ("starting_replication_value", bookmark(starting_replication_value=None)),
        ("replication_key_signpost", bookmark(replication_key_signpost="2026-01-01")),
        ("xmin", bookmark(version=2, xmin=731)),
        ("max_pk_values", bookmark(max_pk_values={"id": 9})),
        ("last_pk_fetched", bookmark(last_pk_fetched={"id": 3})),
        ("max_id_value", bookmark(max_id_value="9")),
        ("last_id_fetched", bookmark(last_id_fetched=0)),
        ("progress_markers", bookmark(partitions=[{"context": {"a": 1}}, {"context": {}, "progress_markers": {}}])),
    ],
)
def test_a_last_state_that_shows_the_stream_unfinished_holds_the_step_back(lake, target, sign, value):
    messages = target.begin() + state({"at": 0}) + new_rows() + state(value)
    run = target(messages, code=1)
    assert_error_names(run, sign, "trust_end_of_input")
    assert (run.stdout, table(lake)) == ("", OLD)
    assert (states(target(messages, trust_end_of_input=True)), table(lake)) == ([value], NEW)


@pytest.mark.parametrize(
    "value",
    [
        {"currently_syncing": None, "bookmarks": {"t": {}}},
        bookmark(version=2, xmin=None, max_pk_values=None, last_pk_fetched=None, max_id_value=None),
        bookmark(replication_key="xmin", replication_key_value="progress_markers"),
        bookmark(partitions=[{"context": {"xmin": 5}, "replication_key_value": 3}]),
        {"bookmarks": {"not_selected": {"progress_markers": {}, "xmin": 5}}},
        {"bookmarks": {"t": "2026-01-01"}},
        bookmark(partitions=[7, None]),
        {"bookmarks": ["t"], "currently_syncing": 7},
        ["t"],
    ],
)
def test_a_finished_state_raises_no_alarm_whatever_came_before_it(lake, target, value):
    run = target(target.begin() + state({"currently_syncing": "t"}) + new_rows() + state(value))
    assert (states(run), table(lake)) == ([value], NEW)


def test_records_after_an_unfinished_state_do_not_finish_the_stream(lake, target):
    target(target.begin() + state({"currently_syncing": "t"}) + new_rows(), code=1)
    assert table(lake) == OLD


def test_a_child_stream_is_unfinished_while_its_parent_is(lake, target):
    parent = schema("parent", COLUMNS, ["id"]) + rows("a", 1, stream="parent")
    messages = parent + target.begin() + new_rows() + state({"currently_syncing": "parent"})
    run = target(messages, code=1, streams={"parent": {"mode": "upsert"}})
    assert_error_names(run, "parent", "currently_syncing")
    assert (run.stdout, table(lake)) == ("", OLD)


def test_a_stream_that_ended_before_an_unfinished_one_began_is_finished(lake, target):
    later = schema("later", COLUMNS, ["id"]) + rows("a", 1, stream="later") + state({"currently_syncing": "later"})
    run = target(target.begin() + new_rows() + later, streams={"later": {"mode": "upsert"}})
    assert (states(run), table(lake), lake.rows("later", "id")) == ([{"currently_syncing": "later"}], NEW, [(1,)])


def test_when_one_stream_is_held_back_no_other_is_committed(lake, target):
    messages = target.begin() + new_rows() + target.begin("u") + new_rows("u") + state({"currently_syncing": "u"})
    target(schema("u", COLUMNS, ["id"]) + rows("old", 1, version=1, stream="u"))
    assert (target(messages, code=1).stdout, table(lake), lake.rows("u", "v")) == ("", OLD, [("old",)])


def test_an_aliased_stream_is_judged_by_the_bookmark_of_its_own_name(lake, target):
    messages = target.begin("raw") + new_rows("raw") + state({"bookmarks": {"raw": {"xmin": 5}}})
    assert_error_names(target(messages, code=1, stream_maps={"raw": {"__alias__": "t"}}), "xmin")
    assert table(lake) == OLD


def test_a_stream_that_a_map_drops_is_neither_created_nor_emptied(lake, target):
    messages = target.begin() + new_rows() + target.begin("u") + state({"currently_syncing": "t"})
    run = target(messages, stream_maps={"t": None, "u": None}, allow_empty=True)
    assert (states(run), lake.tables(), table(lake)) == ([{"currently_syncing": "t"}], ["t"], OLD)


def test_a_stream_that_the_run_never_names_keeps_its_table(lake, target):
    target(target.begin("u") + new_rows("u"))
    assert (table(lake), lake.rows("u", "id", "v")) == (OLD, NEW)


def test_an_upsert_lands_whatever_the_last_state_shows(lake, tmp_path):
    run = Target(lake, tmp_path)(KEYED + new_rows() + state({"currently_syncing": "t"}))
    assert (states(run), table(lake)) == ([{"currently_syncing": "t"}], NEW)


def test_a_full_refresh_is_held_back_too(lake, tmp_path):
    target = Target(lake, tmp_path, streams={"t": {"full_refresh": True}})
    target(KEYED + rows("old", 1, 2))
    assert_error_names(target(KEYED + new_rows() + state(bookmark(xmin=5)), code=1), "xmin")
    assert table(lake) == OLD


def test_an_unfinished_input_does_not_use_up_its_load_id(lake, tmp_path):
    target = Target(lake, tmp_path, load_id="night")
    run = target(KEYED + rows("a", 1) + state({"currently_syncing": "t"}), code=1)
    assert_error_names(run, "cut short", "load night")
    target(KEYED + rows("a", 1, 2) + state({"currently_syncing": None}))
    assert table(lake) == [(1, "a"), (2, "a")]


@pytest.mark.parametrize("flags", [("--mode", "overwrite"), ("--deletes", "hard")], ids=STEPS)
def test_a_later_file_finishes_a_stream_only_if_its_state_knows_of_it(lake, write, flags):
    flags = ("--add-record-metadata", *flags)
    lake.load("-", *flags, stdin=full_sync(1, "old", 1, 2))
    cut = write("a.singer", full_sync(2, "new", 2, 3) + state({"currently_syncing": "t"}))
    other = write("b.singer", schema("u", COLUMNS, ["id"]) + new_rows("u") + state({"bookmarks": {"u": {}}}))
    assert "a.singer looks cut short" in lake.load(cut, other, *flags, code=1).stderr
    assert table(lake) == OLD
    lake.load(cut, write("c.singer", state(bookmark())), *flags)
    assert table(lake) == NEW
