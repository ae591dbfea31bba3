"""The Singer target on every destination. Streams that differ share a run, since a run on a warehouse is slow."""

import hashlib
import signal
from datetime import UTC, datetime

import pytest

from harness import singer
from harness.destinations import Lake
from harness.singer import schema, state
from harness.target import (
    COLUMNS,
    DATE_TIME,
    GONE,
    KEYED,
    KEYLESS,
    LOG_BASED,
    METADATA,
    Target,
    activate,
    assert_error_names,
    batch_message,
    delete,
    full_sync,
    live_and_deleted,
    make_foreign_table,
    record,
    rows,
    states,
)

SECONDS = 1_780_000_000
EARLIER = datetime(2025, 1, 1, tzinfo=UTC)
soft_and_hard = pytest.mark.parametrize("is_hard", [False, True], ids=["soft", "hard"])


@pytest.fixture
def target(dest, tmp_path):
    return Target(dest, tmp_path)


def layout(dest):
    """The table's protocol, features, properties and clustering. The home of the ledger is all that it may gain."""
    if isinstance(dest, Lake):
        return repr(dest.delta("t").protocol()), dest.delta("t").metadata().configuration
    properties = dest.sql(f"SHOW TBLPROPERTIES {dest.full_name('t')}")
    return {name: value for name, value in properties if name != "lakeload.home"}


def make_versioned(dest, versions):
    """The table `t` as the existing target leaves it, with a row for each id and version."""
    values = [(key, "old", None, EARLIER, EARLIER, None, 1, version, 1) for key, version in versions.items()]
    make_foreign_table(dest, "t", {"id": "bigint", "v": "string"} | METADATA, values)


def test_a_table_that_the_existing_target_left_is_continued_as_it_is(dest, target):
    columns = {"id": "bigint", "Price": "double", "exact": "string", "tags": "string", "opens": "string"}
    columns |= METADATA | {"dropped_since": "string", "SEEN_AT": "timestamp"}
    old = (1.5, "1.50", '{"a": "1.50"}', '"03:04:05"', None, EARLIER, EARLIER, None, 1, 1, 1, "kept", EARLIER)
    make_foreign_table(dest, "t", columns, [(key, *old) for key in (1, 2, 3)])
    before = layout(dest)
    properties = {
        "seen_at": DATE_TIME,
        "id": "integer",
        "price": {"type": "number", "multipleOf": 0.01},
        "exact": {"type": "string", "format": "singer.decimal", "multipleOf": 0.01},
        "tags": "object",
        "opens": {"type": "string", "format": "time"},
        "added": "boolean",
    }
    sent = '"price": 19.99, "exact": "2.10", "tags": {"a":2.10}, "opens": "09:30Z", "added": true'
    messages = "".join(singer.record("t", f'{{"id": {key}, {sent}}}') for key in (2, 4))
    run = target(schema("t", properties, ["id"]) + messages + delete(3) + state(1), add_record_metadata=True)

    assert list(dest.columns("t").items()) == [*columns.items(), ("added", "boolean")]
    assert (states(run), layout(dest), dest.tables()) == ([1], before, ["t"])
    new = (19.99, "2.10", '{"a": "2.10"}', '"09:30:00+00:00"')
    assert dest.rows("t", *list(columns)[:5], "dropped_since", "SEEN_AT", "added", "_sdc_deleted_at") == [
        (1, *old[:4], "kept", EARLIER, None, None),
        (2, *new, "kept", None, True, None),
        (3, *old[:4], "kept", EARLIER, None, GONE),
        (4, *new, None, None, True, None),
    ]


def test_a_tap_that_dies_in_a_line_under_overwrite_leaves_the_old_table_whole(dest, target):
    make_foreign_table(dest, "t", {"id": "bigint", "v": "string"}, [(1, "old"), (2, "old")])
    version = dest.version("t")
    messages = KEYED + rows("new", 2, 3) + state(1)
    run = target(messages + rows("new", 4)[:45], load_method="overwrite", batch_size_rows=1, code=1)
    assert (run.stdout, dest.rows("t"), dest.version("t")) == ("", [(1, "old"), (2, "old")], version)
    assert states(target(messages, load_method="overwrite")) == [1]
    assert dest.rows("t") == [(2, "new"), (3, "new")]


def test_each_state_follows_its_rows_and_a_signal_commits_the_rest(dest, target):
    with target.pipe(batch_size_rows=2) as pipe:
        pipe.send(KEYLESS + rows("a", 1, 2) + state(1) + rows("a", 3) + state(2))
        assert (pipe.next_state(120), dest.rows("t", "id")) == (1, [(1,), (2,)])
        assert states(pipe.stop(signal.SIGTERM, code=0)) == [2]
    assert dest.rows("t", "id") == [(1,), (2,), (3,)]


@soft_and_hard
def test_a_purge_takes_only_the_rows_of_earlier_versions(dest, target, is_hard):
    earlier, later = SECONDS - 60, SECONDS + 60
    make_versioned(dest, {1: earlier, 2: earlier * 1000, 3: earlier, 4: None, 5: later, 6: later * 1000})
    messages = rows("a", 7, version=earlier) + activate(SECONDS) + rows("old", 3, 8, version=SECONDS) + state(1)
    assert states(target(KEYED + messages, add_record_metadata=True, hard_delete=is_hard)) == [1]
    assert live_and_deleted(dest) == ([3, 4, 5, 6, 8], [] if is_hard else [1, 2, 7])


def test_a_purge_of_appended_rows_follows_the_commits_along_the_way(dest, target):
    make_versioned(dest, {1: 1, 2: 1})
    messages = full_sync(2, "a", 2, 2, header=KEYLESS) + state(1) + state(2)
    assert states(target(messages, add_record_metadata=True, batch_size_rows=2)) == [2]
    assert live_and_deleted(dest) == ([2, 2], [1, 2])


def test_a_purge_with_no_records_needs_a_row_to_stay_or_allow_empty(dest, target):
    make_versioned(dest, {1: 1, 2: 2})
    target.settings["add_record_metadata"] = True
    target(KEYED + activate(2))
    assert_error_names(target(KEYED + activate(3), code=1), "allow_empty")
    assert live_and_deleted(dest) == ([2], [1])
    target(KEYED + activate(3), allow_empty=True, hard_delete=True)
    assert dest.rows("t") == []


def test_a_stale_record_of_the_new_version_keeps_its_key_alive(dest, target):
    make_versioned(dest, {1: 1, 2: 1})
    target(
        full_sync(2, "before old", 2), add_record_metadata=True, hard_delete=True, streams={"t": {"order_by": ["v"]}}
    )
    assert dest.rows("t", "id", "v") == [(2, "old")]


def test_deletes_mark_or_remove_rows_as_each_run_asks(dest, target):
    make_foreign_table(dest, "t", {"id": "bigint", "v": "string"}, [(key, "old") for key in range(1, 6)])
    target(
        LOG_BASED
        + delete(1)
        + delete(2, v="last")
        + rows("new", 3)
        + delete(3)
        + delete(4)
        + rows("new", 4)
        + delete(9)
    )
    marked = [(1, "old", GONE), (2, "last", GONE), (3, "new", GONE)]
    assert dest.rows("t") == [*marked, (4, "new", None), (5, "old", None), (9, None, GONE)]
    target(
        LOG_BASED + rows("back", 1) + delete(2) + delete(4) + delete(5) + record({"id": 5}) + delete(8),
        hard_delete=True,
    )
    assert dest.rows("t") == [(1, "back", None), (3, "new", GONE), (5, None, None), (9, None, GONE)]
    assert dest.tables() == ["t"]


def test_a_history_closes_a_deleted_key_and_does_not_track_metadata(dest, target):
    messages = LOG_BASED + rows("a", 1, 2, version=1) + rows("a", 1, version=2) + delete(2)
    target(messages, add_record_metadata=True, streams={"t": {"mode": "history"}})
    assert dest.rows("t", "id", "v", "_is_current", "_sdc_table_version") == [(1, "a", True, 2), (2, "a", False, 1)]


def test_batches_keep_their_order_and_are_masked_and_then_cleaned_up(dest, target):
    arrow = target.batch_file("arrow file", [{"id": key, "v": "arrow"} for key in (2, 3, 4, 5)])
    messages = KEYED + rows("record", 1, 2) + batch_message("arrow", arrow, version=7) + rows("record", 3)
    messages += target.batch("parquet", [{"id": 4, "v": "parquet"}]) + target.batch("jsonl gzip", [{"id": 5, "v": "é"}])
    target(messages, add_record_metadata=True, stream_maps={"t": {"v": "md5(v)"}})
    texts = ["record", "arrow", "record", "parquet", "é"]
    assert dest.rows("t", "id", "v", "_sdc_table_version") == [
        (key, hashlib.md5(text.encode()).hexdigest(), 7 if text == "arrow" else None)
        for key, text in enumerate(texts, 1)
    ]
    assert (list(dest.columns("t")), arrow.exists()) == ([*COLUMNS, *METADATA], False)
    assert [name for name in layout(dest) if "cluster" in str(name).lower()] == []
