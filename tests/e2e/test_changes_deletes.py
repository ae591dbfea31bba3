"""What makes a row a delete, and what soft and hard deletes leave."""

import time
from datetime import UTC, datetime

import pyarrow as pa
import pytest

from harness.change_model import at, feed_ops, live
from harness.feeding import feed_arrow, feed_csv

HARD = ("--deletes", "hard")
ORDERED = ("--key", "id", "--order-by", "seq")


def test_every_spelling_of_an_operation_is_known_in_any_case_and_the_column_is_not_stored(lake):
    upserts = ["I", "u", "C", "r", "insert", "UPDATE", "Upsert", "create", "READ"]
    deletes = ["D", "d", "delete", "DELETE"]
    feed_ops(lake, " ".join(f"{op},{key},1,{op}" for key, op in enumerate(upserts + deletes)))
    assert lake.rows("t", "id", "_is_deleted") == [(key, key >= len(upserts)) for key in range(13)]
    assert lake.columns("t") == {
        "id": "bigint",
        "seq": "bigint",
        "v": "string",
        "_is_deleted": "boolean",
        "_deleted_at": "timestamp",
    }


@pytest.mark.parametrize("op", ["X", "deleted", "1", "", '""'])
def test_another_operation_fails_the_load_at_its_line(lake, write, op):
    feed_ops(lake, "I,1,1,a")
    error = lake.load(write("t.csv", f"op,id,seq,v\nD,1,2,\n{op},2,2,b\n"), code=1).table["error"]
    assert "t.csv, line 3, column op" in error
    assert live(lake) == [(1, "a")]


def test_a_bad_operation_or_key_in_json_lines_or_parquet_is_located_too(lake, write):
    feed_ops(lake, "I,1,1,a")
    for bad in ('{"op": "X", "id": 2, "seq": 2}', '{"id": 2, "seq": 2}', '{"op": "D", "seq": 2}'):
        path = write("t.jsonl", f'{{"op": "D", "id": 1, "seq": 2}}\n{bad}\n')
        assert "t.jsonl, line 2" in lake.load(path, code=1).table["error"]
    assert "row 2" in feed_arrow(lake, pa.table({"op": ["D", "X"], "id": [1, 2], "seq": [2, 2]}), code=1).stderr
    assert live(lake) == [(1, "a")]


def test_a_key_that_is_only_partly_null_is_a_key(lake):
    feed_csv(lake, "op,a,b\nI,1,\nI,,1\nI,1,1\n", "--key", "a,b", "--op-column", "op", *HARD)
    assert feed_csv(lake, "op,a,b\nD,1,\n").counts == {"read": 1, "deleted": 1}
    assert lake.rows("t") == [(None, 1), (1, 1)]


def test_tombstones_tell_the_parts_of_a_compound_key_apart(lake):
    feed_csv(lake, "op,a,b,seq\nD,a1,x2,5\nD,k,,5\n", "--key", "a,b", "--order-by", "seq", "--op-column", "op", *HARD)
    feed_csv(lake, 'op,a,b,seq\nI,a1,x2,1\nI,a,1x2,1\nI,k,,1\nI,k,"",1\nI,,k,1\n')
    assert lake.rows("t", "a", "b") == [(None, "k"), ("a", "1x2"), ("k", "")]


def test_a_file_of_deletes_needs_only_the_key_and_the_position(lake):
    feed_ops(lake, "I,1,1,a I,2,1,b")
    assert feed_ops(lake, "D,1,2", header="op,id,seq").counts == {"read": 1, "deleted": 1}
    assert lake.rows("t", "id", "seq", "v", "_is_deleted") == [(1, 2, "a", True), (2, 1, "b", False)]


def test_a_deleted_row_keeps_its_values_unless_the_key_was_never_seen(lake):
    feed_ops(lake, "I,1,1,known I,2,1,known D,2,2,own D,3,2,own")
    feed_ops(lake, "D,1,2,own D,3,3,again")
    assert lake.rows("t", "id", "seq", "v", "_is_deleted") == [
        (1, 2, "known", True),
        (2, 2, "known", True),
        (3, 3, "own", True),
    ]


@pytest.mark.parametrize("header", ["op,id,seq", "op,id,v"], ids=["a number for the order", "no order"])
def test_without_a_time_in_the_order_a_row_is_deleted_when_it_is_read_and_a_repeat_keeps_that_time(lake, header):
    start = datetime.now(UTC).replace(microsecond=0)
    feed_ops(lake, "I,1,1 D,1,2", header=header)
    ((deleted_at,),) = lake.rows("t", "_deleted_at")
    assert start <= deleted_at <= datetime.now(UTC)
    assert feed_ops(lake, "D,1,2", header=header).counts == {"read": 1, "skipped": 1}
    assert lake.rows("t", "_deleted_at") == [(deleted_at,)]


@pytest.mark.parametrize(
    ("kept", "deleted"),
    [
        (pa.array([None, None], pa.timestamp("us", "UTC")), [at(0), datetime(1970, 1, 2, tzinfo=UTC)]),
        (pa.array([None, False]), [True]),
        (pa.array([None, 0]), [1, -1]),
        (pa.array([None, 0.0]), [0.5]),
        (pa.array([None, "", "0", "false", "FALSE", "f", "no", "N"]), ["true", "Y", "1", "2024-01-01"]),
    ],
    ids=["timestamp", "boolean", "integer", "double", "string"],
)
def test_deleted_when_a_column_is_set(lake, kept, deleted):
    flags = pa.concat_arrays([kept, pa.array(deleted, kept.type)])
    feed_arrow(lake, pa.table({"id": range(len(flags)), "gone": flags}), "--key", "id", "--deleted-when", "gone")
    wanted = [(key, value, key >= len(kept)) for key, value in enumerate(flags.to_pylist())]
    assert lake.rows("t", "id", "gone", "_is_deleted") == wanted


@pytest.mark.parametrize(("value", "other"), [("D", "DD"), ("9", "90"), ("false", "true"), ("a=b", "a")])
def test_deleted_when_a_column_has_a_value_and_the_table_remembers_that(lake, value, other):
    feed_csv(lake, f"id,status\n1,{other}\n2,{value}\n3,\n", "--key", "id", "--deleted-when", f"status={value}", *HARD)
    assert lake.rows("t", "id") == [(1,), (3,)]
    assert feed_csv(lake, f"id,status\n1,{value}\n").counts == {"read": 1, "deleted": 1}
    assert lake.rows("t", "id") == [(3,)]


def test_a_row_that_deleted_when_marks_brings_its_own_values_and_can_come_back(lake):
    feed_csv(lake, "id,seq,v,status\n1,1,a,A\n2,1,a,A\n2,2,b,D\n", *ORDERED, "--deleted-when", "status=D")
    feed_csv(lake, "id,seq,v,status\n1,3,c,D\n")
    assert lake.rows("t", "id", "v", "status", "_is_deleted") == [(1, "c", "D", True), (2, "b", "D", True)]
    assert feed_csv(lake, "id,seq,v,status\n1,2,late,A\n2,3,back,A\n").counts == {
        "read": 2,
        "inserted": 1,
        "skipped": 1,
    }
    assert live(lake, "id", "v", "_deleted_at") == [(2, "back", None)]


def test_deleted_when_closes_a_version(lake):
    feed_csv(
        lake, "id,seq,gone\n1,1,false\n1,2,true\n1,3,false\n", *ORDERED, "--deleted-when", "gone", "--mode", "history"
    )
    assert lake.rows("t", "_valid_from", "_valid_to", "gone") == [(1, 2, False), (3, None, False)]


def test_a_table_that_gains_soft_deletes_gains_the_columns_and_its_rows_get_false(lake):
    feed_csv(lake, "id,seq,v\n1,1,a\n2,1,b\n", *ORDERED)
    feed_csv(lake, "id,seq,v\n100,1,in a file of its own\n")
    assert feed_ops(lake, "D,1,2,").counts == {"read": 1, "deleted": 1}
    assert lake.rows("t", "id", "_is_deleted") == [(1, True), (2, False), (100, False)]
    assert live(lake, "_deleted_at") == [(None,), (None,)]


def test_a_table_with_hard_deletes_has_no_bookkeeping_columns(lake):
    feed_csv(lake, "id,seq,v\n1,1,a\n2,1,b\n", *ORDERED)
    feed_ops(lake, "D,1,2,", *HARD)
    assert lake.records("t") == [{"id": 2, "seq": 1, "v": "b"}]


def test_with_no_order_a_hard_delete_leaves_no_tombstone(lake):
    run = feed_ops(lake, "I,1,a D,2,", *HARD, header="op,id,v")
    assert run.counts == {"read": 2, "inserted": 1, "skipped": 1}
    feed_ops(lake, "D,1,", header="op,id,v")
    assert feed_ops(lake, "I,1,b I,2,c", header="op,id,v").counts == {"read": 2, "inserted": 2}


@pytest.mark.parametrize("lifetime", ["30d", "12h", "90m", "3600s"])
def test_a_tombstone_within_its_lifetime_keeps_a_late_change_out(lake, lifetime):
    feed_ops(lake, "D,1,5,x", *HARD, "--tombstone-lifetime", lifetime)
    feed_ops(lake, "D,2,99999999,x")
    assert feed_ops(lake, "I,1,4,late").counts == {"read": 1, "skipped": 1}
    assert lake.rows("t") == []


def test_a_tombstone_past_its_lifetime_lets_a_late_change_in(lake):
    feed_ops(lake, "D,1,5,x", *HARD, "--tombstone-lifetime", "1s")
    time.sleep(2)
    assert feed_ops(lake, "I,1,4,late").counts == {"read": 1, "inserted": 1}
    assert live(lake) == [(1, "late")]


def test_a_dropped_table_forgets_its_tombstones(lake):
    feed_ops(lake, "D,1,5,x", *HARD)
    lake.drop("t")
    feed_ops(lake, "I,1,4,new", *HARD)
    assert live(lake) == [(1, "new")]


@pytest.mark.parametrize("value", ["0000-00-00 00:00:00", "NULL", "\\\\N", "off", "SAME"])
def test_a_mark_that_an_export_writes_for_no_value_deletes_nothing(lake, write, value):
    path = write("t.jsonl", f'{{"id": 1, "gone": "{value}"}}\n{{"id": 2, "gone": "yes"}}\n')
    lake.load(path, "--key", "id", "--deleted-when", "gone", "--unchanged-marker", "SAME", "--deletes", "hard")
    assert lake.rows("t", "id") == [(1,)]
