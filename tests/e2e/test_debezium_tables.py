"""Which table an event lands in, with which key and which columns."""

from datetime import datetime

import pytest

from harness.debezium import (
    EVOLVE,
    HARD,
    KEY,
    create,
    decimal_field,
    delete,
    feed,
    field,
    lines,
    live,
    pipe,
    row,
    source_columns,
    truncate,
    unscaled,
    update,
    with_schema,
)
from harness.feeding import feed_csv

SHOP = [
    create(1, row(1, "order"), table="orders"),
    create(2, row(1, "line"), table="order_lines"),
    create(3, row(1, "user"), table="users", schema="crm"),
]


def test_each_source_table_lands_under_its_own_name_and_is_counted_apart(lake):
    (load,) = feed(lake, [*SHOP, delete(4, row(1), table="orders")]).loads
    assert {table: live(lake, table=table) for table in lake.tables()} == {
        "order_lines": [(1, "line")],
        "orders": [],
        "users": [(1, "user")],
    }
    read = {"default.orders": 2, "default.order_lines": 1, "default.users": 1}
    assert {table["table"]: table["read"] for table in load["tables"]} == read


@pytest.mark.parametrize(
    ("connector", "schema"),
    [("postgresql", "public"), ("mysql", "shop"), ("mariadb", "shop"), ("sqlserver", "dbo"), ("oracle", "shop")],
)
def test_a_star_keeps_the_sources_schema_or_its_database(lake, write, connector, schema):
    lake.run("load", write("e.jsonl", lines([create(1, row(1, "a"), connector=connector)])), *KEY, "--schema", "*")
    assert live(lake, table=f"{schema}.t") == [(1, "a")]


def test_tables_of_one_name_in_two_schemas_are_not_mixed(lake, write):
    path = write("e.jsonl", lines([create(1, row(1, "a"), schema="eu"), create(2, row(1, "b"), schema="us")]))
    error = lake.run("load", path, *KEY, code=None)
    assert error.code in (1, 2)
    assert "eu.t" in error.stderr and "us.t" in error.stderr
    assert lake.tables() == []
    lake.run("load", path, *KEY, "--schema", "*")
    assert (live(lake, table="eu.t"), live(lake, table="us.t")) == ([(1, "a")], [(1, "b")])


@pytest.mark.parametrize(
    ("choice", "tables"),
    [
        ("orders", ["orders"]),
        ("orders,crm.users", ["orders", "users"]),
        ("order*", ["order_lines", "orders"]),
        ("crm.*", ["users"]),
        ("*.users", ["users"]),
        ("public.users", []),
    ],
)
def test_source_table_picks_by_name_schema_or_wildcard(lake, choice, tables):
    feed(lake, SHOP, "--source-table", choice)
    assert lake.tables() == tables


def test_a_table_that_is_not_picked_needs_no_key_and_its_truncation_does_nothing(lake):
    others = [create(4, {"text": "a"}, table="log"), delete(5, None, table="log"), truncate(6, table="log")]
    feed(lake, SHOP + others, "--source-table", "orders", "--table", "sales")
    assert (lake.tables(), live(lake, table="sales")) == (["sales"], [(1, "order")])


def test_one_table_name_for_several_source_tables_is_refused(lake):
    run = feed(lake, SHOP, "--table", "t", code=None)
    assert run.code in (1, 2)
    assert "--table" in run.stderr
    assert lake.tables() == []


def test_a_key_with_a_tables_name_applies_to_that_table_alone(lake):
    def line(number, value):
        return {"id": 1, "order_id": 7, "line": number, "v": value}

    events = [create(1, row(1, "a"), table="orders"), update(2, row(1, "b"), table="orders")]
    events += [create(3, line(1, "a"), table="order_lines"), create(4, line(2, "b"), table="order_lines")]
    pipe(lake, events, "--key", "id,order_lines.order_id,order_lines.line")
    assert live(lake, table="orders") == [(1, "b")]
    assert live(lake, "line", "v", table="order_lines") == [(1, "a"), (2, "b")]

    pipe(lake, [delete(5, {"order_id": 7, "line": 1}, table="order_lines"), update(6, row(1, "c"), table="orders")])
    assert live(lake, table="orders") == [(1, "c")]
    assert live(lake, "line", "v", table="order_lines") == [(2, "b")]


def test_a_new_table_with_no_key_is_refused_with_the_option_that_gives_one(lake):
    run = pipe(lake, SHOP, "--key", "orders.id,users.id", code=None)
    assert run.code in (1, 2)
    assert "order_lines" in run.stderr and "--key" in run.stderr
    assert lake.tables() == []


def test_an_append_refuses_a_delete(lake):
    run = feed(lake, [create(1, row(1)), delete(2, row(1))], "--mode", "append", code=1)
    assert "line 2: this is a delete" in run.stderr
    assert lake.tables() == []


def test_an_overwrite_leaves_the_live_rows_of_its_own_events(lake):
    feed(lake, [create(9, row(1, "old")), create(9, row(2, "old"))])
    feed(lake, [delete(3, row(3)), create(1, row(1, "new")), create(2, row(3, "gone"))], "--mode", "overwrite")
    assert live(lake) == [(1, "new")]


@pytest.mark.parametrize("form", [dict, with_schema], ids=["no schema", "schema"])
def test_names_are_conformed_and_can_be_renamed(lake, form):
    values = {"ORDER_ID": 1, "Unit Price": 2, "OLD": "a"}
    events = [create(1, values, table="Order Details"), delete(2, values | {"ORDER_ID": 2}, table="Order Details")]
    pipe(lake, map(form, events), "--key", "ORDER_ID", "--rename", "OLD=new", *HARD)
    assert lake.rows("order_details", *source_columns(lake, "order_details")) == [(1, 2, "a")]
    assert list(source_columns(lake, "order_details")) == ["order_id", "unit_price", "new"]


@pytest.mark.parametrize("name", ["_position", "_is_deleted"])
def test_a_source_column_with_a_bookkeeping_name_is_refused_until_it_is_renamed(lake, name):
    events = [create(1, row(1, "a") | {name: "mine"})]
    run = feed(lake, events, code=None)
    assert run.code in (1, 2)
    assert name in run.stderr
    feed(lake, events, "--rename", f"{name}=theirs")
    assert live(lake, "id", "theirs") == [(1, "mine")]


@pytest.mark.parametrize("form", [dict, with_schema], ids=["no schema", "schema"])
def test_a_new_column_needs_evolve_once_the_table_exists(lake, form):
    feed(lake, map(form, [create(1, row(1, "a")), create(2, row(2, "b", first=1))]))
    later = [form(update(3, row(2, "c", first=2, second="x")))]
    error = feed(lake, later, code=1).stderr
    assert "second" in error and "--schema-policy evolve" in error
    assert live(lake, "id", "v", "first") == [(1, "a", None), (2, "b", 1)]
    feed(lake, later, *EVOLVE)
    assert live(lake, "id", "v", "first", "second") == [(1, "a", None, None), (2, "c", 2, "x")]


@pytest.mark.parametrize("form", [dict, with_schema], ids=["no schema", "schema"])
def test_a_dropped_column_keeps_its_values_and_columns_may_change_places(lake, form):
    feed(lake, [form(create(1, row(1, "a", gone=7)))])
    feed(lake, map(form, [update(2, {"v": "b", "id": 1}), create(3, {"id": 2, "v": "c"})]))
    assert live(lake, "id", "v", "gone") == [(1, "b", 7), (2, "c", None)]


def test_schemas_may_alternate_as_when_events_are_sent_again(lake):
    old, new = with_schema(create(1, row(1, "a"))), with_schema(update(2, row(1, "b", extra="x")))
    feed(lake, [old, new, old, new, old])
    assert live(lake, "id", "v", "extra") == [(1, "b", "x")]


def test_a_widened_source_column_loads_while_its_values_fit(lake):
    feed(lake, [with_schema(create(1, row(1, 5)), v="int32")])
    feed(lake, [with_schema(create(2, row(2, 6)), v="int64")])
    run = feed(lake, [with_schema(create(3, row(3, 2**31)), v="int64")], code=1)
    assert "line 1, column v" in run.stderr
    assert (lake.columns("t")["v"], live(lake)) == ("int", [(1, 5), (2, 6)])


def test_a_new_scale_is_read_from_each_events_own_schema(lake):
    def price(key, number, scale):
        return with_schema(create(key, row(key, unscaled(number))), v=decimal_field(scale, 10))

    feed(lake, [price(1, 150, 2), price(2, 15, 1), price(3, 1500, 3)])
    assert "line 1, column v" in feed(lake, [price(4, 1501, 3)], code=1).stderr
    assert live(lake) == [(1, 1.5), (2, 1.5), (3, 1.5)]


def test_a_new_unit_is_read_from_each_events_own_schema(lake):
    units = {"Timestamp": 1000, "MicroTimestamp": 10**6, "NanoTimestamp": 10**9}
    schemas = {field_name: field("int64", f"io.debezium.time.{field_name}") for field_name in units}
    feed(lake, [with_schema(create(1, row(name, second)), v=schemas[name]) for name, second in units.items()])
    assert live(lake, "v") == [(datetime(1970, 1, 1, 0, 0, 1),)] * 3


def test_events_continue_a_table_that_was_filled_from_a_file(lake):
    feed_csv(lake, "id,v\n1,a\n2,b\n3,c\n", *KEY)
    pipe(lake, [update(1, row(1, "new")), delete(2, row(2))])
    assert lake.rows("t", "id", "v", "_is_deleted") == [(1, "new", False), (2, "b", True), (3, "c", False)]


def test_the_bookkeeping_can_take_other_names_which_are_remembered(lake):
    feed(lake, [update(2, row(1, "a"))], "--meta-columns", "position=lsn,deleted=gone,deleted_at=none")
    pipe(lake, [delete(1, row(1)), delete(3, row(2, "b"))])
    assert set(lake.columns("t")) == {"id", "v", "lsn", "gone"}
    assert lake.rows("t", "id", "v", "gone") == [(1, "a", False), (2, "b", True)]
