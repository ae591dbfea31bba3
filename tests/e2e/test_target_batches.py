"""BATCH messages: rows in files, which are treated like records."""

import gzip
import hashlib
import json
from datetime import UTC, date, datetime
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from harness.program import KILLED
from harness.singer import schema, state
from harness.steps import COMMIT
from harness.target import (
    COLUMNS,
    DATE_TIME,
    ENCODINGS,
    GONE,
    KEYED,
    KEYLESS,
    LOG_BASED,
    activate,
    assert_error_names,
    batch_message,
    full_sync,
    live_and_deleted,
    logged,
    message,
    record,
    rows,
    states,
)
from warehouse.client import wait_until

every_encoding = pytest.mark.parametrize("encoding", ENCODINGS)
every_format = pytest.mark.parametrize("encoding", ["arrow file", "parquet", "jsonl"])
columnar = pytest.mark.parametrize("encoding", ["arrow file", "parquet"])


def values(text, *ids):
    return [{"id": each, "v": text} for each in ids]


@every_encoding
def test_a_batch_takes_its_place_among_the_records(lake, target, encoding):
    batch = target.batch(encoding, values("first file", 2, 3, 4, 5), values("early", 5) + values("second file", 4, 5))
    run = target(KEYED + rows("before", 1, 2) + batch + rows("after", 3) + state(1))
    assert lake.rows("t") == [(1, "before"), (2, "first file"), (3, "after"), (4, "second file"), (5, "second file")]
    assert (states(run), lake.version("t")) == ([1], 1)


@every_encoding
def test_a_batch_of_many_parts_lands_whole_and_in_order(lake, target, encoding):
    content = [{"id": number % 25_000, "v": f"{number:040}"} for number in range(40_000)]
    target(KEYED + rows("before", *range(20_000)) + target.batch(encoding, content) + rows("after", 0))
    assert dict(lake.rows("t")) == {each["id"]: each["v"] for each in content} | {0: "after"}


@every_format
def test_the_schema_at_the_message_gives_the_columns(lake, target, encoding):
    content = [{"Other Name": "x", "extra": 1, "id": 1}]
    wider = schema("t", {"id": "integer", "absent": "integer", "Other Name": "string"})
    run = target(
        schema("t", {"id": "integer"}) + target.batch(encoding, content) + wider + target.batch(encoding, content)
    )
    assert lake.rows("t", "id", "absent", "other_name") == [(1, None, None), (1, None, "x")]
    assert (len(lake.columns("t")), sum("extra" in warning for warning in logged(run, "WARNING")) > 0) == (3, True)


@every_format
def test_a_map_masks_filters_and_routes_the_rows(lake, target, encoding):
    header = schema("t", COLUMNS | {"secret": "string"}, ["id"])
    batch = target.batch(encoding, [{"id": key, "v": "ann@example.com", "secret": "s"} for key in (1, 2)])
    rules = {"v": "md5(v)", "secret": None, "__filter__": "id > 1", "__alias__": "masked"}
    target(header + batch, stream_maps={"t": rules})
    assert lake.tables() == ["masked"]
    assert lake.records("masked") == [{"id": 2, "v": hashlib.md5(b"ann@example.com").hexdigest()}]


@every_format
def test_rows_are_flattened(lake, target, encoding):
    nested = {"type": "object", "properties": {"a": {"type": "integer"}, "b": {"type": "array"}}}
    batch = target.batch(encoding, [{"id": 1, "o": {"a": 5, "b": [1, 2]}}])
    target(schema("t", {"id": "integer", "o": nested}) + batch, flattening_enabled=True, flattening_max_depth=1)
    assert lake.records("t") == [{"id": 1, "o__a": 5, "o__b": "[1,2]"}]


@every_format
def test_rows_get_metadata_with_the_version_of_the_message_or_the_last_activated(lake, target, encoding):
    target(full_sync(1, "old", 1, 2, 3), add_record_metadata=True)
    batches = [
        target.batch(encoding, values("a", key), version=version) for key, version in ((4, None), (2, None), (3, 7))
    ]
    target(KEYED + batches[0] + activate(5) + batches[1] + batches[2], add_record_metadata=True, hard_delete=True)
    assert lake.rows("t", "id", "_sdc_table_version") == [(2, 5), (3, 7), (4, None)]
    times = lake.rows("t", "_sdc_received_at", "_sdc_batched_at", "_sdc_sequence", "_sdc_sync_started_at")
    assert [row for row in times if None in row] == []


@every_format
@pytest.mark.parametrize(("is_hard", "expected"), [(False, ([2], [1])), (True, ([2], []))], ids=["soft", "hard"])
def test_a_row_may_be_a_delete(lake, target, encoding, is_hard, expected):
    gone = GONE.isoformat() if encoding == "jsonl" else GONE
    batch = target.batch(encoding, [{"id": 1, "_sdc_deleted_at": gone}, {"id": 2, "_sdc_deleted_at": None}])
    target(LOG_BASED + rows("a", 1, 2) + batch, hard_delete=is_hard, add_record_metadata=True)
    assert (live_and_deleted(lake), lake.rows("t", "id", "v")) == (expected, [(1, "a"), (2, None)][is_hard:])


@every_format
def test_rows_are_not_validated_but_must_fit_their_columns(lake, target, encoding):
    header = schema("t", {"id": {"type": "integer", "maximum": 5}, "v": {"type": "string"}}, required=["v"])
    target(header + target.batch(encoding, [{"id": 9}]))
    path = target.batch_file(encoding, [{"id": 1.0}, {"id": 1.5}])
    assert_error_names(target(header + batch_message(encoding, path), code=1), path.name, "id", "1.5")
    assert lake.rows("t") == [(9, None)]


@every_format
def test_rows_without_their_key_are_refused(lake, target, encoding):
    assert_error_names(target(KEYED + target.batch(encoding, [{"v": "a"}]), code=1), "id", "key")
    assert lake.tables() == []


@columnar
@pytest.mark.parametrize("maps", [None, {"t": {"__filter__": "True"}}], ids=["plain", "mapped"])
def test_typed_columns_land_exactly(lake, target, encoding, maps):
    at = datetime(1969, 12, 31, 23, 59, 59, 999999, UTC)
    cases = {
        "small": ("integer", pa.array([-5], pa.int8()), -5),
        "unsigned": ({"type": "integer", "maximum": 2**64 - 1}, pa.array([2**64 - 1], pa.uint64()), 2**64 - 1),
        "real": ("number", pa.array([0.1 + 0.2]), 0.1 + 0.2),
        "infinite": ("number", pa.array([float("-inf")]), float("-inf")),
        "cents": (
            {"type": "number", "multipleOf": 0.01},
            pa.array([Decimal("9" * 30 + ".10")]),
            Decimal("9" * 30 + ".1"),
        ),
        "flag": ("boolean", pa.array([False]), False),
        "text": ("string", pa.array(['é"\\\n\0😀'], pa.large_string()), 'é"\\\n\0😀'),
        "coded": ("string", pa.array(["x"]).dictionary_encode(), "x"),
        "day": ({"type": "string", "format": "date"}, pa.array([date(1, 1, 1)]), date(1, 1, 1)),
        "zoned": (DATE_TIME, pa.array([at], pa.timestamp("us", "Asia/Tokyo")), at),
        "naive": (DATE_TIME, pa.array([-1], pa.timestamp("us")), at),
        "nanos": (DATE_TIME, pa.array([-1], pa.timestamp("ns", "UTC")), at),
        "spelled": (DATE_TIME, pa.array([at.isoformat()]), at),
        "nothing": ("integer", pa.nulls(1), None),
        "object": ("object", pa.array([{"b": [1, None], "a": "é"}]), r'{"b": [1, null], "a": "\u00e9"}'),
        "list": ("array", pa.array([[{"x": True}]]), '[{"x": true}]'),
        "map": ("object", pa.array([[("k", 1)]], pa.map_(pa.string(), pa.int64())), '{"k": 1}'),
    }
    described, arrays, expected = ({name: case[part] for name, case in cases.items()} for part in range(3))
    target(schema("t", described) + target.batch(encoding, pa.table(arrays)), stream_maps=maps)
    assert lake.records("t") == [expected]


@every_encoding
def test_an_empty_file_and_an_empty_manifest_add_nothing(lake, target, encoding):
    nothing = [] if encoding.startswith("jsonl") else pa.table({"id": pa.array([], pa.int64())})
    run = target(KEYED + target.batch(encoding, nothing) + target.batch(encoding) + rows("a", 1) + state(1))
    assert (states(run), lake.rows("t")) == ([1], [(1, "a")])


@every_format
@pytest.mark.parametrize("form", ["file://{folder}/{name}", "{folder}/{name}", "{name}"])
def test_an_entry_is_a_url_or_a_path_taken_as_written(lake, target, encoding, form):
    name = "a b%20é/tap--t[1]=1.csv.gz"
    target.batch_file(encoding, values("a", 1), name)
    target(KEYED + batch_message(encoding, form.format(folder=target.folder, name=name)))
    assert lake.rows("t") == [(1, "a")]


@pytest.mark.parametrize(("encoding", "expected"), [("parquet", "root"), ("jsonl", "root"), ("arrow file", "entry")])
@pytest.mark.parametrize("scheme", ["file://", ""])
def test_the_storage_root_holds_parquet_and_json_lines_files(lake, target, encoding, expected, scheme):
    entry, root = (target.batch_file(encoding, values(each, 1), f"{each}/part") for each in ("entry", "root"))
    config = {"encoding": {"format": "jsonl"}, "storage": {"root": f"{scheme}{root.parent}", "prefix": "unused-"}}
    target(KEYED + batch_message(encoding, f"file://{entry}"), batch_config=config)
    assert lake.rows("t") == [(1, expected)]


def test_parquet_is_gzipped_inside_as_the_sdk_writes_it(lake, target):
    path = target.folder / "tap--t-1=1.parquet.gz"
    pq.write_table(pa.Table.from_pylist(values("a", 1)), path, compression="gzip")
    target(KEYED + batch_message("parquet gzip", f"file://{path}"))
    assert lake.rows("t") == [(1, "a")]


def test_json_lines_may_be_in_several_gzip_members_and_lack_the_last_line_end(lake, target, write):
    path = write("part", gzip.compress(b'{"id": 1, "type": "STATE"}\r\n\n{"id"') + gzip.compress(b": 2}"))
    target(schema("t", {"id": "integer", "type": "string"}) + batch_message("jsonl gzip", path))
    assert lake.rows("t") == [(1, "STATE"), (2, None)]


@every_encoding
@pytest.mark.parametrize("cleans", [None, False])
def test_only_arrow_files_are_cleaned_up(lake, target, encoding, cleans):
    path = target.batch_file(encoding, values("a", 1))
    target(KEYED + batch_message(encoding, path), clean_up_batch_files=cleans)
    assert (lake.rows("t"), path.exists()) == ([(1, "a")], cleans is False or not encoding.startswith("arrow"))


def test_an_arrow_file_stays_until_its_rows_are_committed(lake, target):
    first, second = (target.batch_file("arrow file", values("a", *ids)) for ids in ((1, 2), (3,)))
    with target.pipe(batch_size_rows=3) as pipe:
        pipe.send(KEYED + batch_message("arrow", first) + state(1))
        assert (pipe.next_state(0.5), first.exists()) == (None, True)
        pipe.send(rows("a", 4) + state(2) + batch_message("arrow", second))
        assert pipe.next_state() == 2
        wait_until(lambda: not first.exists(), "the clean-up")
        assert (lake.rows("t", "id"), second.exists()) == ([(1,), (2,), (4,)], True)
        pipe.close()
    assert (len(lake.rows("t")), second.exists()) == (4, False)


def test_an_arrow_file_stays_while_the_state_is_withheld_for_a_purge(lake, target):
    target(full_sync(1, "a", 1), add_record_metadata=True)
    path = target.batch_file("arrow file", values("a", 2))
    messages = KEYED + activate(2) + batch_message("arrow", path) + state(1)
    target(messages + "{", add_record_metadata=True, batch_size_rows=1, code=1)
    assert (live_and_deleted(lake), path.exists()) == (([1, 2], []), True)
    target(messages, add_record_metadata=True, batch_size_rows=1)
    assert (live_and_deleted(lake), path.exists()) == (([2], [1]), False)


@pytest.mark.parametrize(
    ("tail", "fault", "code"), [(record({"id": "x"}), None, 1), ("", f"kill_before:1:{COMMIT}", KILLED)]
)
def test_a_run_that_fails_keeps_its_arrow_files_so_that_it_can_be_repeated(lake, target, tail, fault, code):
    messages = KEYED + target.batch("arrow file", values("a", 1)) + state(1)
    target(messages + tail, fault=fault, code=code)
    assert (states(target(messages)), lake.rows("t")) == ([1], [(1, "a")])


def test_an_input_file_that_was_loaded_is_skipped_though_its_arrow_files_are_gone(lake, target, write):
    path = write("tap.singer", KEYLESS + target.batch("arrow file", values("a", 1)) + state(1))
    assert [states(target("", "--input", path)) for _ in range(2)] == [[1], [1]]
    assert lake.rows("t") == [(1, "a")]


def test_an_arrow_file_that_two_streams_name_feeds_both(lake, target):
    path = target.batch_file("arrow file", values("a", 1))
    target(KEYED + schema("u", COLUMNS) + batch_message("arrow", path) + batch_message("arrow", path, stream="u"))
    assert (lake.rows("t"), lake.rows("u"), path.exists()) == ([(1, "a")], [(1, "a")], False)


@every_format
def test_the_load_command_reads_batches_and_deletes_no_file(lake, target, encoding):
    path = target.batch_file(encoding, values("a", 1, 2))
    assert lake.load("-", stdin=KEYED + batch_message(encoding, path)).counts == {"read": 2, "inserted": 2}
    assert (lake.rows("t"), path.exists()) == ([(1, "a"), (2, "a")], True)


@every_encoding
@pytest.mark.parametrize("damage", ["missing", "cut", "other bytes"])
def test_a_bad_file_is_named_and_nothing_lands(lake, target, encoding, damage):
    good, bad = (target.batch_file(encoding, values("a", *range(500))) for _ in range(2))
    if damage == "missing":
        bad.unlink()
    else:
        bad.write_bytes(bad.read_bytes()[:-100] if damage == "cut" else b"id,v\n1,a\n")
    run = target(KEYED + rows("a", 1) + state(1) + batch_message(encoding, good, bad), code=1)
    assert_error_names(run, bad.name)
    assert (run.stdout, lake.tables(), good.exists(), bad.exists()) == ("", [], True, damage != "missing")


def test_a_bad_json_line_is_named_by_its_line_in_the_file(target, write):
    path = write("part.jsonl", json.dumps({"id": 1}) + "\n\n\n\n[2]\n")
    assert_error_names(target(KEYED + batch_message("jsonl", path), code=1), "part.jsonl", "line 5")


@pytest.mark.parametrize(
    ("members", "named"),
    [
        ({"stream": "unknown"}, "unknown"),
        ({"stream": None}, "stream"),
        ({"encoding": None}, "format"),
        ({"encoding": "jsonl"}, "format"),
        ({"encoding": {"format": "csv"}}, "csv"),
        ({"encoding": {"format": "jsonl", "compression": "lzma"}}, "lzma"),
        ({"manifest": None}, "manifest"),
        ({"manifest": "part.jsonl"}, "manifest"),
        ({"manifest": [7]}, "manifest"),
        ({"manifest": ["memory://part.jsonl"]}, "memory:"),
        ({"manifest": ["."]}, "."),
    ],
)
def test_a_bad_message_is_refused_at_its_line(lake, target, members, named):
    line = message("BATCH", **{"stream": "t", "encoding": {"format": "jsonl"}, "manifest": []} | members)
    assert_error_names(target(KEYED + rows("a", 1) + line, code=1), "line 3", named)
    assert lake.tables() == []


def test_an_arrow_file_that_a_skipped_load_never_read_is_kept(lake, target):
    target(KEYED + target.batch("arrow file", values("a", 1)), load_id="night")
    path = target.batch_file("arrow file", values("b", 2))
    target(KEYED + batch_message("arrow file", path), load_id="night")
    assert (lake.rows("t"), path.exists()) == ([(1, "a")], True)


@columnar
def test_an_object_that_a_file_holds_as_text_is_flattened(lake, target, encoding):
    header = schema("t", {"id": "integer", "o": {"type": "object", "properties": {"a": {"type": "number"}}}})
    batch = target.batch(encoding, [{"id": 1, "o": '{"a":\n 1.5}'}])
    target(header + batch, flattening_enabled=True, flattening_max_depth=1)
    assert lake.records("t") == [{"id": 1, "o__a": 1.5}]


@pytest.mark.parametrize("maps", [None, {"t": {"__filter__": "id > 0"}}], ids=["plain", "mapped"])
def test_floats_are_the_same_with_a_map_and_without(lake, target, maps):
    plain = pa.table({"id": [1], "x": pa.array([0.1], pa.float32())})
    nested = plain.set_column(0, "id", [[2]]).append_column("o", [[{"a": 1.5}]])
    header = schema("t", {"id": "integer", "x": "number", "o": "object"})
    target(header + target.batch("arrow file", plain, nested), stream_maps=maps)
    assert lake.rows("t") == [(1, 0.10000000149011612, None), (2, 0.10000000149011612, '{"a": 1.5}')]
