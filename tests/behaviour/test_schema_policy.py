"""What happens when the input's columns are not the table's."""

from decimal import Decimal

import pytest

from harness import singer
from harness.feeding import feed_csv


def test_a_file_with_new_columns_is_refused_by_their_names_even_when_forced(dest):
    feed_csv(dest, "id\n1\n")
    version = dest.version("t")
    error = feed_csv(dest, "id,city,age\n2,Oslo,3\n", "--force", code=1).table["error"]
    assert "city (string) is new; age (bigint) is new" in error
    assert (dest.version("t"), dest.rows("t")) == (version, [(1,)])


def test_evolve_adds_a_column_and_says_so(dest):
    feed_csv(dest, "id,v\n1,a\n2,b\n", "--key", "id")
    run = feed_csv(dest, "city,id,v\nOslo,2,b\n", "--schema-policy", "evolve")
    assert "added 1 column (city string)" in run.stderr
    assert run.counts == {"read": 1, "updated": 1}
    assert list(dest.columns("t").items()) == [("id", "bigint"), ("v", "string"), ("city", "string")]
    assert dest.rows("t") == [(1, "a", None), (2, "b", "Oslo")]


def test_a_singer_stream_evolves_unless_it_is_frozen(dest):
    feed_csv(dest, "id\n1\n")
    wider = singer.schema("t", {"id": "integer", "v": "string"}) + singer.record("t", {"id": 2, "v": "b"})
    assert "v (string) is new" in dest.load("-", "--schema-policy", "freeze", stdin=wider, code=1).stderr
    dest.load("-", stdin=wider)
    assert dest.rows("t") == [(1, None), (2, "b")]


def test_declared_types_beat_inference_and_the_tables_types_beat_both(dest):
    feed_csv(dest, "zip,price\n1234,1.5\n", "--types", "zip=string,price=decimal(12,2)")
    assert "zip stays string" in feed_csv(dest, "zip,price\n99,2\n", "--types", "zip=int").stderr
    assert dest.columns("t") == {"zip": "string", "price": "decimal(12,2)"}
    assert dest.rows("t") == [("1234", Decimal("1.50")), ("99", Decimal("2.00"))]


def test_rename_maps_a_renamed_key_column_onto_the_tables(dest):
    feed_csv(dest, "id,v\n1,a\n", "--key", "id")
    assert feed_csv(dest, "Customer No,v\n1,b\n", "--rename", "Customer No=id").counts == {"read": 1, "updated": 1}
    assert dest.records("t") == [{"id": 1, "v": "b"}]


def test_a_column_that_only_the_table_has_is_left_alone(dest):
    feed_csv(dest, "id,note,v\n1,mine,a\n2,also mine,b\n", "--key", "id")
    run = feed_csv(dest, "id,v\n1,x\n2,b\n3,c\n")
    assert "lacks note" in run.stderr
    assert run.counts == {"read": 3, "inserted": 1, "updated": 1, "skipped": 1}
    assert dest.rows("t") == [(1, "mine", "x"), (2, "also mine", "b"), (3, None, "c")]


@pytest.mark.parametrize(
    ("sql_type", "fits", "too_much"),
    [
        ("int", "2147483647", ["2147483648", "1.5"]),
        ("decimal(4,2)", "99.99", ["100.00", "1.005"]),
        ("date", "2024-02-29", ["2024-02-29T10:00:00"]),
    ],
)
def test_a_value_that_its_column_cannot_hold_fails_the_load_and_is_never_cut(dest, write, sql_type, fits, too_much):
    feed_csv(dest, f"v\n{fits}\n", "--types", f"v={sql_type}")
    for value in too_much:
        run = dest.load(write("t.csv", f"v\n{fits}\n{value}\n"), "--schema-policy", "evolve", code=1)
        assert "t.csv, line 3, column v" in run.stderr
    assert [str(value) for (value,) in dest.rows("t")] == [fits]
