"""The metadata columns, and records that `_sdc_deleted_at` marks as deletes."""

import time
from datetime import UTC, datetime

import pytest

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
    assert_error_names,
    delete,
    live_and_deleted,
    logged,
    record,
    rows,
)


@pytest.fixture(params=[False, True], ids=["plain", "metadata"])
def either(request, lake, tmp_path):
    return Target(lake, tmp_path, add_record_metadata=request.param)


@pytest.fixture(params=["one run", "commits", "runs"])
def feed(request, either):
    """Sends groups of records in one commit, in a commit each, or in a run each."""

    def send(*groups, header=LOG_BASED, **settings):
        if request.param == "runs":
            for group in groups:
                either(header + group, **settings)
        else:
            limit = 1 if request.param == "commits" else None
            either(header + state(1).join(groups), batch_size_rows=limit, **settings)

    return send


def table(lake):
    return lake.rows("t", "id", "v", "_sdc_deleted_at")


def test_metadata_follows_the_streams_columns_and_holds_the_times_of_the_run(lake, target):
    began = time.time_ns() // 10**6
    first = rows("a", 1, version=7, time_extracted="2026-01-02T03:04:05.678901+01:00")
    target(KEYED + first + rows("a", 2), add_record_metadata=True)
    ended = time.time_ns() // 10**6
    assert list(lake.columns("t").items()) == [("id", "bigint"), ("v", "string"), *METADATA.items()]
    assert lake.rows("t", "id", "_sdc_extracted_at", "_sdc_table_version", "_sdc_deleted_at") == [
        (1, datetime(2026, 1, 2, 2, 4, 5, 678901, UTC), 7, None),
        (2, None, None, None),
    ]
    for row in lake.records("t"):
        received, batched = (int(row[f"_sdc_{name}_at"].timestamp() * 1000) for name in ("received", "batched"))
        assert began <= row["_sdc_sync_started_at"] <= batched + 1 <= received + 2 <= ended + 2
        assert abs(row["_sdc_sequence"] - received) <= 1


def test_each_commit_has_its_own_batch_time_and_the_run_one_start(lake, target):
    with target.pipe(add_record_metadata=True, batch_size_rows=5000) as pipe:
        pipe.send(KEYED + rows("a", *range(5000)) + state(1))
        assert pipe.next_state() == 1
        between = datetime.now(UTC)
        time.sleep(0.01)
        pipe.close(rows("b", 5000, 5001))
    first, second = sorted(set(lake.rows("t", "v", "_sdc_batched_at", "_sdc_sync_started_at")))
    assert (first[1] < between < second[1], first[2]) == (True, second[2])


def test_the_envelope_is_read_in_any_order_and_row_by_row(lake, target):
    lines = [
        '{"version":1,"time_extracted":"2026-01-01T00:00:00Z","record":{"id":1},"stream":"t","type":"RECORD"}',
        '{"type":"RECORD","stream":"t","record":{"id":2},"time_extracted":"2026-01-02T00:00:00Z","version":2}',
        '{"type":"RECORD","stream":"t","record":{"id":3},"time_extracted":null,"version":null}',
        '{"type":"RECORD","stream":"t","version":4,"record":{"id":4},"other":{"version":9}}',
        '{"type":"RECORD","stream":"t","record":{"id":5}}',
    ]
    target(KEYED + "\n".join(lines), add_record_metadata=True)
    found = [
        (version, at and at.day) for _, version, at in lake.rows("t", "id", "_sdc_table_version", "_sdc_extracted_at")
    ]
    assert found == [(1, 1), (2, 2), (None, None), (4, None), (None, None)]


def test_a_bad_extraction_time_matters_only_with_metadata(lake, target):
    messages = KEYED + rows("a", 1, time_extracted="yesterday")
    assert_error_names(target(messages, add_record_metadata=True, code=1), "line 2", "yesterday")
    target(messages)
    assert lake.rows("t") == [(1, "a")]


DECLARING = schema("t", {"_sdc_sequence": "string", "id": "integer", "_sdc_lsn": "integer"}, ["id"])
DECLARED = record({"_sdc_sequence": "the tap's", "id": 1, "_sdc_lsn": 9})


def test_metadata_that_the_tap_declares_keeps_its_place_and_takes_the_targets_value(lake, target):
    target(DECLARING + DECLARED, add_record_metadata=True)
    assert list(lake.columns("t")) == list(dict.fromkeys(["_sdc_sequence", "id", "_sdc_lsn", *METADATA]))
    ((sequence, started, lsn),) = lake.rows("t", "_sdc_sequence", "_sdc_sync_started_at", "_sdc_lsn")
    assert (sequence >= started, lsn) == (True, 9)


def test_without_metadata_the_taps_own_is_left_out_without_a_warning(lake, target):
    run = target(DECLARING + DECLARED + record({"id": 2, "_sdc_batched_at": "x", "_sdc_deleted_at": None}))
    assert (list(lake.columns("t")), lake.rows("t"), logged(run, "WARNING")) == (
        ["id", "_sdc_lsn"],
        [(1, 9), (2, None)],
        [],
    )


def test_the_load_command_keeps_the_metadata_that_the_tap_declares(lake):
    lake.load("-", stdin=DECLARING + DECLARED)
    assert lake.records("t") == [{"_sdc_sequence": "the tap's", "id": 1, "_sdc_lsn": 9}]


def test_metadata_passes_a_schema_that_allows_no_other_properties(lake, target):
    target(schema("t", COLUMNS, ["id"], additionalProperties=False) + rows("a", 1, version=3), add_record_metadata=True)
    assert lake.rows("t", "id", "_sdc_table_version") == [(1, 3)]


def test_a_deleted_row_keeps_the_values_that_its_record_lacks(lake, feed):
    feed(rows("a", 1, 2, 3, 4), delete(1) + delete(2, v="last") + delete(3, v=None) + delete(9))
    assert table(lake) == [(1, "a", GONE), (2, "last", GONE), (3, None, GONE), (4, "a", None), (9, None, GONE)]


def test_hard_delete_removes_the_row_and_adds_no_column_or_table(lake, either, feed):
    feed(rows("a", 1, 2, 3), delete(1) + delete(2, v="last") + delete(9), hard_delete=True)
    assert (lake.rows("t", "id", "v"), list(lake.path("t").rglob("hidden"))) == ([(3, "a")], [])
    assert set(lake.columns("t")) == {*COLUMNS, *(METADATA if either.settings["add_record_metadata"] else ())}


@pytest.mark.parametrize("is_hard", [False, True])
def test_a_record_after_a_delete_brings_the_row_back_with_only_its_own_values(lake, feed, is_hard):
    feed(rows("a", 1, 2), delete(1) + delete(2), rows("b", 1) + record({"id": 2}), hard_delete=is_hard)
    assert [
        (row["id"], row["v"], row.get("_sdc_deleted_at"))
        for row in sorted(lake.records("t"), key=lambda row: row["id"])
    ] == [
        (1, "b", None),
        (2, None, None),
    ]


def test_a_hard_deleted_row_leaves_nothing_to_the_next_of_its_key(lake, either, feed):
    either(
        schema("t", {"id": "integer", "dropped_since": "string"}, ["id"]) + record({"id": 1, "dropped_since": "old"})
    )
    feed(delete(1), rows("new", 1), hard_delete=True)
    assert lake.rows("t", "id", "v", "dropped_since") == [(1, "new", None)]


def test_without_metadata_the_column_comes_with_the_first_delete(lake, target):
    target(LOG_BASED + record({"id": 1, "v": "a", "_sdc_deleted_at": None}) + rows("a", 2))
    assert lake.columns("t") == {"id": "bigint", "v": "string"}
    target(LOG_BASED + delete(2))
    assert lake.columns("t") == {"id": "bigint", "v": "string", "_sdc_deleted_at": "timestamp"}
    assert table(lake) == [(1, "a", None), (2, "a", GONE)]
    target(KEYED + rows("b", 2))
    assert table(lake) == [(1, "a", None), (2, "b", None)]


def test_a_first_delete_deep_in_a_large_input_marks_only_its_row(lake, either):
    either(LOG_BASED + rows("a", *range(40_000)) + delete(7) + rows("a", *range(40_000, 50_000)))
    assert table(lake) == [(key, "a", GONE if key == 7 else None) for key in range(50_000)]


@pytest.mark.parametrize("described", [{}, {"_sdc_deleted_at": "string"}], ids=["undeclared", "plain string"])
def test_the_marker_need_not_be_declared_as_a_time_and_an_empty_one_is_no_delete(lake, either, described):
    alive = record({"id": 2, "v": "b", "_sdc_deleted_at": ""}) + record({"id": 3, "v": "b", "_sdc_deleted_at": None})
    either(schema("t", COLUMNS | described, ["id"]) + rows("a", 1, 2, 3) + delete(1) + alive)
    assert table(lake) == [(1, "a", GONE), (2, "b", None), (3, "b", None)]


def test_a_delete_needs_its_key_but_no_other_required_property(lake, either):
    header = schema(
        "t", {"id": "integer", "v": {"type": "string"}, "_sdc_deleted_at": DATE_TIME}, ["id"], required=["v"]
    )
    either(header + rows("a", 1) + delete(1))
    assert table(lake) == [(1, "a", GONE)]
    assert_error_names(either(header + record({"id": 1, "_sdc_deleted_at": None}), code=1), "line 2", "required")
    assert_error_names(either(header + record({"_sdc_deleted_at": GONE.isoformat()}), code=1), "line 2", "key")


def test_a_delete_may_send_null_for_what_the_schema_requires(lake, either):
    header = schema(
        "t", {"id": "integer", "v": {"type": "string"}, "_sdc_deleted_at": DATE_TIME}, ["id"], required=["v"]
    )
    either(header + rows("a", 1, 2) + delete(1, v=None), hard_delete=True)
    assert lake.rows("t", "id") == [(2,)]


def test_a_marker_that_is_no_time_is_refused(lake, either):
    run = either(LOG_BASED + record({"id": 1, "_sdc_deleted_at": "soon"}), code=1)
    assert_error_names(run, "line 2", "_sdc_deleted_at", "soon")
    assert lake.tables() == []


def test_a_delete_matches_the_whole_of_a_compound_key_with_a_null_in_it(lake, either):
    header = schema("t", COLUMNS, ["id", "v"])
    either(header + rows("a", 1) + rows(None, 1, 2))
    either(header + delete(1, v=None), hard_delete=True)
    assert lake.rows("t", "id", "v") == [(1, "a"), (2, None)]


def test_hard_delete_may_be_turned_on_and_off_between_runs(lake, either):
    either(LOG_BASED + rows("a", 1, 2, 3, 4, 5) + delete(1))
    either(LOG_BASED + delete(2), hard_delete=True)
    either(LOG_BASED + delete(3))
    assert live_and_deleted(lake) == ([4, 5], [1, 3])
    either(LOG_BASED + delete(3) + rows("b", 1), hard_delete=True)
    assert live_and_deleted(lake) == ([1, 4, 5], [])


@pytest.mark.parametrize("is_hard", [False, True])
@pytest.mark.parametrize(
    ("header", "method"), [(KEYLESS, "upsert"), (LOG_BASED, "append-only")], ids=["no key", "append"]
)
def test_where_rows_are_appended_a_delete_is_appended_too(lake, either, header, method, is_hard):
    either(header + rows("a", 1), load_method=method, hard_delete=is_hard)
    either(header + rows("b", 2) + delete(1), load_method=method, hard_delete=is_hard)
    assert table(lake) == [(1, None, GONE), (1, "a", None), (2, "b", None)]


@pytest.mark.parametrize(("is_hard", "expected"), [(False, [(2, "b"), (3, "b")]), (True, [(3, "b")])])
def test_an_overwrite_applies_its_own_deletes(lake, either, is_hard, expected):
    either(LOG_BASED + rows("a", 1, 2))
    either(LOG_BASED + rows("b", 2, 3) + delete(2), load_method="overwrite", hard_delete=is_hard)
    assert lake.rows("t", "id", "v") == expected


@pytest.mark.parametrize(
    ("is_hard", "expected"), [(False, [(1, "6"), (2, "5"), (3, "7")]), (True, [(2, "5"), (3, "7")])]
)
def test_with_an_order_neither_a_late_record_nor_a_late_delete_wins(lake, feed, is_hard, expected):
    groups = rows("5", 1, 2, 3), delete(1, v="6") + delete(2, v="4") + delete(3, v="6"), rows("5", 1) + rows("7", 3)
    feed(*groups, hard_delete=is_hard, streams={"t": {"order_by": ["v"]}})
    assert lake.rows("t", "id", "v") == expected
    assert [row["id"] for row in lake.records("t") if row.get("_sdc_deleted_at")] == ([] if is_hard else [1])


def test_a_table_with_deletes_of_its_own_uses_them(lake, feed):
    feed(rows("a", 1, 2), delete(1), hard_delete=True, streams={"t": {"deletes": "soft"}})
    assert lake.rows("t", "id", "v", "_is_deleted") == [(1, "a", True), (2, "a", False)]


def test_a_history_closes_a_deleted_key_and_does_not_track_metadata(lake, feed):
    groups = rows("a", 1, 2, 3, version=1), rows("a", 1, version=2) + rows("b", 2) + delete(3)
    feed(*groups, streams={"t": {"mode": "history"}})
    assert lake.rows("t", "id", "v", "_is_current") == [
        (1, "a", True),
        (2, "a", False),
        (2, "b", True),
        (3, "a", False),
    ]


@pytest.mark.parametrize(
    ("rules", "expected"),
    [
        ({"id": "id", "__else__": None}, [2]),
        ({"__filter__": "id > 0", "__alias__": "t"}, [2]),
        ({"_sdc_deleted_at": None}, [1, 2]),
    ],
)
def test_a_map_passes_the_marker_on_unless_it_names_it(lake, either, rules, expected):
    either(LOG_BASED + rows("a", 1, 2) + delete(1), stream_maps={"t": rules}, hard_delete=True)
    assert [key for (key,) in lake.rows("t", "id")] == expected


def test_a_flattened_row_keeps_its_values_when_it_is_deleted(lake, either):
    header = schema("t", {"id": "integer", "o": {"type": "object", "properties": {"a": {"type": "string"}}}}, ["id"])
    either(header + record({"id": 1, "o": {"a": "x"}}) + delete(1), flattening_enabled=True, flattening_max_depth=1)
    assert lake.rows("t", "id", "o__a", "_sdc_deleted_at") == [(1, "x", GONE)]


@pytest.mark.parametrize(("flags", "expected"), [((), [1, 2]), (("--deletes", "hard"), [2])], ids=["soft", "hard"])
def test_the_load_command_deletes_and_counts(lake, flags, expected):
    lake.load("-", *flags, stdin=LOG_BASED + rows("a", 1, 2))
    assert lake.load("-", *flags, stdin=LOG_BASED + delete(1)).counts == {"read": 1, "deleted": 1}
    assert table(lake) == [(key, "a", GONE if key == 1 else None) for key in expected]


def test_a_filter_does_not_drop_a_delete_for_its_nulls(lake, target):
    target.settings |= {"hard_delete": True, "stream_maps": {"t": {"__filter__": "v == 'a'"}}}
    target(KEYED + rows("a", 1, 2))
    target(KEYED + delete(1, v=None))
    assert lake.rows("t") == [(2, "a")]


def test_a_filter_on_the_marker_drops_deletes(lake, target):
    target.settings |= {"hard_delete": True, "stream_maps": {"t": {"__filter__": "not _.get('_sdc_deleted_at')"}}}
    target(LOG_BASED + rows("a", 1) + delete(1) + delete(1, v=None))
    assert lake.rows("t") == [(1, "a")]


@pytest.mark.parametrize(
    ("settings", "kept"),
    [
        ({"validate_records": False}, "a"),
        ({"stream_maps": {"t": {"v": "str(v)"}}}, "a"),
        ({"stream_maps": {"t": {"v": "v.upper()"}}}, "A"),
    ],
)
def test_a_null_that_the_schema_bars_is_lacking_in_a_delete_however_it_is_read(lake, target, settings, kept):
    header = schema("t", {"id": "integer", "v": {"type": "string"}}, ["id"])
    target(header + rows("a", 1) + delete(1, v=None), **settings)
    assert lake.rows("t") == [(1, kept, GONE)]


def test_a_null_in_a_delete_does_not_fail_the_expression_that_reads_it(lake, target):
    target(KEYED + rows("a", 1) + delete(1, v=None), stream_maps={"t": {"v": "v.upper()"}})
    assert lake.rows("t") == [(1, "A", GONE)]


def test_a_marker_in_upper_case_is_an_ordinary_column(lake, target):
    header = schema("t", {"id": "integer", "_SDC_DELETED_AT": "string"}, ["id"])
    for text in ("first", "second"):
        target(header + record({"id": 1, "_SDC_DELETED_AT": text}))
        assert lake.records("t") == [{"id": 1, "_sdc_deleted_at": text}]


@pytest.mark.parametrize("deletes", ["soft", "hard"])
def test_an_op_column_that_says_upsert_does_not_undo_the_records_own_delete(lake, deletes):
    header = schema("t", COLUMNS | {"op": "string", "_sdc_deleted_at": DATE_TIME}, ["id"])
    flags = ("--op-column", "op", "--deletes", deletes)
    lake.load("-", *flags, stdin=header + "".join(record({"id": key, "v": "a", "op": "I"}) for key in (1, 2, 3)))
    run = lake.load("-", *flags, stdin=header + delete(1, op="U") + record({"id": 2, "op": "D"}))
    assert run.counts == {"read": 2, "deleted": 2}
    assert [row["id"] for row in lake.records("t") if not row.get("_is_deleted")] == [3]
