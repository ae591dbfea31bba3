"""Awkward values arrive unchanged, and as keys match themselves alone."""

from datetime import UTC, datetime
from decimal import Decimal

import pyarrow as pa
import pytest

from harness import singer
from harness.feeding import feed_arrow, feed_csv

TEXTS = ["", " ", "a", "A", "a ", "a\0", "a\0b", "it's", '"', "\\", "\\'", "\\n", "\n", "${x}", ":x", "?", "%", "NULL"]
TEXTS += ["`", "\u00e9", "e\u0301", "\U0001f30a", "x" * 300 + "1", "x" * 300 + "2"]
TIMES = [(1969, 12, 31, 23, 59, 59, 999999), (2024, 3, 31, 2, 30, 0, 1), (2024, 3, 31, 2, 30, 0, 2)]
TIMES += [(1, 1, 1, 0, 0, 0, 0), (9999, 12, 31, 23, 59, 59, 999999)]
VALUES = {
    "string": pa.array(TEXTS),
    "bigint": pa.array([-(2**63), 2**53, 2**53 + 1, 2**63 - 1]),
    "decimal(38,0)": pa.array([Decimal(each) for each in (1 - 10**38, 10**38 - 2, 10**38 - 1)], pa.decimal128(38, 0)),
    "decimal(38,18)": pa.array([Decimal(f"{'9' * 20}.{'0' * 17}{last}") for last in "12"], pa.decimal128(38, 18)),
    "timestamp": pa.array([datetime(*time, tzinfo=UTC) for time in TIMES], pa.timestamp("us", "UTC")),
    "timestamp_ntz": pa.array([datetime(*time) for time in TIMES], pa.timestamp("us")),
}


@pytest.mark.parametrize("sql_type", VALUES)
def test_extreme_values_are_kept_exactly_as_keys_and_as_values(dest, sql_type):
    keys = VALUES[sql_type]
    others = pa.concat_arrays([keys[1:], keys[:1]])
    first = feed_arrow(dest, pa.table({"k": keys, "v": keys}), "--key", "k")
    assert first.counts == {"read": len(keys), "inserted": len(keys)}
    assert feed_arrow(dest, pa.table({"k": keys, "v": others})).counts == {"read": len(keys), "updated": len(keys)}
    assert dest.columns("t") == {"k": sql_type, "v": sql_type}
    assert dest.rows("t") == sorted(zip(keys.to_pylist(), others.to_pylist(), strict=True))


def test_one_instant_written_in_two_zones_is_one_key(dest):
    feed_csv(dest, "at,v\n2024-06-01T12:00:00.000001+02:00,a\n", "--key", "at")
    feed_csv(dest, "at,v\n2024-06-01T10:00:00.000001Z,b\n", env={"TZ": "Asia/Tokyo"})
    assert dest.rows("t") == [(datetime(2024, 6, 1, 10, 0, 0, 1, UTC), "b")]


def test_names_in_another_case_and_reserved_words_are_the_same_columns(dest):
    feed_csv(dest, "OrderID,Select,Unit Price\n1,a,2\n", "--key", "OrderID")
    feed_csv(dest, "ORDERID,select,unit price\n1,b,3\n", "--key", "orderId")
    assert dest.records("t") == [{"orderid": 1, "select": "b", "unit_price": 3}]


def test_awkward_text_in_a_load_id_and_a_state_comes_back_unchanged(dest):
    text = 'it\'s \\ "${x}" \u00e9'
    stream = singer.schema("t", {"v": "string"}) + singer.record("t", {"v": text})
    dest.load("-", "--load-id", text, stdin=stream + singer.state({"at": text}))
    (again,) = dest.load("-", "--load-id", text, stdin=stream + singer.state({})).loads
    assert (again["load_id"], again["state"]) == (text, {"at": text})
    assert dest.rows("t") == [(text,)]


def test_an_input_with_types_and_no_rows_makes_an_empty_table_and_later_changes_nothing(dest):
    empty = singer.schema("t", {"id": "integer"}, key=["id"])
    assert dest.load("-", stdin=empty).counts == {}
    assert (dest.columns("t"), dest.rows("t")) == ({"id": "bigint"}, [])
    feed_csv(dest, "id\n1\n1\n")
    assert dest.load("-", stdin=empty).counts == {}
    assert dest.rows("t") == [(1,)]


def test_an_input_with_no_bytes_makes_no_table(dest):
    dest.load("-", stdin="")
    assert dest.tables() == []
