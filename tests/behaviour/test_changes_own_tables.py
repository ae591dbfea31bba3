"""Tables that another writer made and filled go on through --meta-columns."""

from datetime import datetime

import pyarrow as pa
from deltalake import write_deltalake

from harness.change_model import at, feed_ops
from harness.destinations import Lake

TYPES = {"bigint": pa.int64(), "string": pa.string(), "boolean": pa.bool_(), "timestamp": pa.timestamp("us", "UTC")}


def literal(value):
    return "NULL" if value is None else f"TIMESTAMP'{value}'" if isinstance(value, datetime) else repr(value)


def fill(dest, table, columns, rows):
    """Makes the table with another engine. A column is "NAME TYPE", and may end in NOT NULL."""
    if isinstance(dest, Lake):
        fields = [pa.field(name, TYPES[kind], nullable=not rest) for name, kind, *rest in map(str.split, columns)]
        write_deltalake(dest.path(table), pa.table(list(zip(*rows, strict=True)), pa.schema(fields)))
    else:
        dest.create_schema()
        dest.sql(f"CREATE TABLE {dest.full_name(table)} ({', '.join(columns)}) USING DELTA")
        values = ", ".join(f"({', '.join(map(literal, row))})" for row in rows)
        dest.sql(f"INSERT INTO {dest.full_name(table)} VALUES {values}")


def test_a_filled_dim_customer_is_told_what_it_lacks_and_then_goes_on(dest, write):
    columns = ["id bigint", "name string", "email string"]
    columns += ["is_deleted boolean", "deleted_at timestamp", "last_change_ts timestamp"]
    rows = [(key, "old", f"{key}@old", False, None, at(5)) for key in range(1, 6)]
    rows += [(key, "old", f"{key}@old", True, at(5), at(5)) for key in (6, 7)]
    fill(dest, "dim_customer", columns, rows)
    header = "op,id,name,email,change_ts,change_seq\n"
    first = f"""U,1,newer,1@new,{at(6)},1
U,2,stale,2@new,{at(4)},9
U,3,same second,3@new,{at(5)},0
D,4,,,{at(7)},1
I,6,back,6@new,{at(8)},1
U,7,stale,7@new,{at(4)},1
I,8,new,8@new,{at(1)},1
D,9,,,{at(9)},2
"""
    load = (write("first.csv", header + first), "--table", "dim_customer", "--key", "id", "--op-column", "op")
    load += ("--order-by", "change_ts,change_seq")
    load += ("--meta-columns", "deleted=is_deleted,deleted_at=deleted_at,change_ts=last_change_ts")

    error = dest.load(*load, code=1).table["error"]
    assert [part for part in ("change_seq", "ALTER TABLE", "--schema-policy evolve") if part not in error] == []
    assert "change_seq" not in dest.columns("dim_customer")

    run = dest.load(*load, "--schema-policy", "evolve")
    assert run.counts == {"read": 8, "inserted": 2, "updated": 2, "deleted": 2, "skipped": 2}
    late = write("late.csv", f"{header}I,9,late,9@new,{at(9)},1\nU,1,next,1@new,{at(6)},2\n")
    assert dest.load(late, "--table", "dim_customer").counts == {"read": 2, "updated": 1, "skipped": 1}
    assert list(dest.columns("dim_customer")) == [*(column.split()[0] for column in columns), "change_seq"]
    assert dest.rows("dim_customer") == [
        (1, "next", "1@new", False, None, at(6), 2),
        (2, "old", "2@old", False, None, at(5), None),
        (3, "same second", "3@new", False, None, at(5), 0),
        (4, "old", "4@old", True, at(7), at(7), 1),
        (5, "old", "5@old", False, None, at(5), None),
        (6, "back", "6@new", False, None, at(8), 1),
        (7, "old", "7@old", True, at(5), at(5), None),
        (8, "new", "8@new", False, None, at(1), 1),
        (9, None, None, True, at(9), at(9), 2),
    ]


def test_a_filled_type_2_table_keeps_its_times_its_gaps_and_its_surrogate_keys(dest):
    columns = ["sk bigint", "id bigint", "v string", "since bigint", "until bigint", "is_open boolean"]
    spans = [("a", 10, 20, False), ("a", 30, 40, False), ("b", 40, None, True)]
    fill(dest, "t", columns, [(key * 10 + n, key, *span) for key in range(1, 6) for n, span in enumerate(spans)])
    flags = ("--mode", "history", "--meta-columns", "valid_from=since,valid_to=until,current=is_open")
    feed_ops(dest, "U,1,50,next U,2,15,split U,3,25,gap D,4,50, U,5,50,b", *flags, "--schema-policy", "evolve")
    assert dest.rows("t", "id", "since", "until", "v", "is_open", "sk") == [
        (1, 10, 20, "a", False, 10),
        (1, 30, 40, "a", False, 11),
        (1, 40, 50, "b", False, 12),
        (1, 50, None, "next", True, None),
        (2, 10, 15, "a", False, 20),
        (2, 15, 20, "split", False, None),
        (2, 30, 40, "a", False, 21),
        (2, 40, None, "b", True, 22),
        (3, 10, 20, "a", False, 30),
        (3, 25, 30, "gap", False, None),
        (3, 30, 40, "a", False, 31),
        (3, 40, None, "b", True, 32),
        (4, 10, 20, "a", False, 40),
        (4, 30, 40, "a", False, 41),
        (4, 40, 50, "b", False, 42),
        (5, 10, 20, "a", False, 50),
        (5, 30, 40, "a", False, 51),
        (5, 40, None, "b", True, 52),
    ]


def test_a_soft_delete_of_an_unseen_key_leaves_a_tombstone_where_a_column_is_not_null(dest):
    columns = ["id bigint NOT NULL", "seq bigint", "v string NOT NULL", "gone boolean NOT NULL"]
    fill(dest, "t", columns, [(1, 1, "a", False)])
    run = feed_ops(dest, "D,1,5, D,2,5, D,3,5,", "--meta-columns", "deleted=gone,deleted_at=none")
    assert run.counts == {"read": 3, "deleted": 3}
    assert feed_ops(dest, "I,2,4,late I,3,6,new").counts == {"read": 2, "inserted": 1, "skipped": 1}
    assert dest.rows("t") == [(1, 5, "a", True), (3, 6, "new", False)]
