"""--meta-columns puts the bookkeeping in other columns, and another writer's table must have them."""

from datetime import date

import pyarrow as pa
import pytest
from deltalake import write_deltalake

from harness.change_model import MODES, at, feed_ops, live, versions
from harness.feeding import feed_csv

EVOLVE = ("--schema-policy", "evolve")


def their_table(lake, **columns):
    """The keys 1 and 2 at position 1, with these other columns."""
    write_deltalake(lake.path("t"), pa.table({"id": [1, 2], "seq": [1, 1], "v": ["a", "b"]} | columns))


@pytest.mark.parametrize(
    ("mode", "mapping", "columns"),
    [
        ("soft", "deleted=gone,deleted_at=gone_at", ["seq", "gone", "gone_at"]),
        ("soft", "deleted=none", ["seq", "_deleted_at"]),
        ("soft", "deleted_at=none", ["seq", "_is_deleted"]),
        ("hard", "seq=version", ["version"]),
        ("hard", "position=version", ["version"]),
        ("history", "valid_from=since,valid_to=until,current=none", ["seq", "since", "until"]),
    ],
)
def test_a_new_table_gets_the_names_and_remembers_them(lake, mode, mapping, columns):
    feed_ops(lake, "I,1,1,a D,1,3,", *MODES[mode], "--meta-columns", mapping)
    assert feed_csv(lake, "op,id,seq,v\nD,1,3,\nI,1,4,b\n").counts == {"read": 2, "inserted": 1, "skipped": 1}
    assert set(lake.columns("t")) == {"id", "v", *columns}


@pytest.mark.parametrize(
    ("mode", "lacking"), [("soft", ["_is_deleted", "_deleted_at"]), ("history", ["_valid_from", "_valid_to"])]
)
def test_the_bookkeeping_columns_that_their_table_lacks_are_named_with_the_statement(lake, mode, lacking):
    their_table(lake)
    error = feed_ops(lake, "D,1,2,", *MODES[mode], code=1).table["error"]
    assert [part for part in (*lacking, "ALTER TABLE", "--meta-columns") if part not in error] == []
    assert lake.version("t") == 0


def test_their_rows_are_live_once_the_table_has_evolved(lake):
    their_table(lake)
    run = feed_ops(lake, "D,1,2,", *EVOLVE)
    assert (run.counts, live(lake)) == ({"read": 1, "deleted": 1}, [(2, "b")])
    assert feed_ops(lake, "U,2,2,c").counts == {"read": 1, "updated": 1}


@pytest.mark.parametrize(
    ("mode", "mapping"),
    [("soft", "deleted=x"), ("soft", "deleted_at=x"), ("history", "valid_to=x"), ("history", "current=x")],
)
def test_a_column_of_the_wrong_type_for_its_role_is_refused(lake, mode, mapping):
    their_table(lake, x=["N", "N"])
    error = feed_ops(lake, "D,1,2,", *MODES[mode], "--meta-columns", mapping, *EVOLVE, code=1).table["error"]
    assert " x " in error
    assert lake.version("t") == 0


def test_a_date_alone_can_mark_the_deleted_rows(lake):
    their_table(lake, seq=[at(1), at(1)], Gone_On=[None, date(2020, 1, 1)])
    later = at(86_400 + 5).isoformat()
    run = feed_ops(lake, f"D,1,{later}, I,2,{later},back", "--meta-columns", "deleted=none,deleted_at=gone_on")
    assert run.counts == {"read": 2, "inserted": 1, "deleted": 1}
    assert lake.rows("t", "id", "v", "Gone_On") == [(1, "a", date(2024, 1, 2)), (2, "back", None)]


def test_the_sources_own_time_of_deletion_can_be_the_tables(lake):
    flags = ("--key", "id", "--deleted-when", "deleted_at", "--meta-columns", "deleted=none,deleted_at=deleted_at")
    feed_csv(lake, f"id,deleted_at\n1,\n2,{at(5)}\n", *flags)
    assert feed_csv(lake, f"id,deleted_at\n1,{at(6)}\n2,\n").counts == {"read": 2, "inserted": 1, "deleted": 1}
    assert lake.rows("t") == [(1, at(6)), (2, None)]


def test_a_column_that_only_their_table_has_outlives_updates_and_deletes(lake):
    their_table(lake, owner=["ann", "bob"])
    feed_ops(lake, "U,1,2,c D,2,2, I,3,2,d", *EVOLVE)
    feed_ops(lake, "I,2,3,e")
    assert live(lake, "id", "v", "owner") == [(1, "c", "ann"), (2, "e", "bob"), (3, "d", None)]


def test_their_versions_stay_as_they_were_over_several_loads(lake):
    rows = {"sk": [7, 8, 9], "id": [1] * 3, "v": ["a"] * 3, "_valid_from": [10, 20, 40], "_valid_to": [20, 30, None]}
    write_deltalake(lake.path("t"), pa.table(rows))
    feed_ops(lake, "U,1,60,a", "--mode", "history", "--meta-columns", "current=none", *EVOLVE)
    for change in ("U,1,70,b", "U,1,50,c", "U,1,25,d"):
        feed_ops(lake, change)
    assert versions(lake, "v", "sk") == [
        (1, 10, 20, "a", 7),
        (1, 20, 25, "a", 8),
        (1, 25, 30, "d", None),
        (1, 40, 50, "a", 9),
        (1, 50, 60, "c", None),
        (1, 60, 70, "a", None),
        (1, 70, None, "b", None),
    ]


@pytest.mark.parametrize("mode", ["soft", "hard", "history"])
def test_a_delete_may_leave_out_a_not_null_column_and_an_upsert_may_not(lake, mode):
    schema = pa.schema([("id", pa.int64()), ("seq", pa.int64()), pa.field("v", pa.string(), nullable=False)])
    write_deltalake(lake.path("t"), schema.empty_table())
    feed_ops(lake, "I,1,1,a I,2,1,b D,2,2, D,3,2,", *MODES[mode], *EVOLVE)
    assert "line 3, column v" in feed_ops(lake, "D,1,2, U,4,2,", code=1).stderr
    feed_ops(lake, "I,3,1,late")
    assert live(lake) == [(1, "a")]
    assert None not in {row["v"] for row in lake.records("t")}
