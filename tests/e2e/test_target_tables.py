"""The Singer target's tables: their names, load methods and options, and those that the existing target left."""

import json

import pytest

from harness import singer
from harness.singer import schema
from harness.target import (
    COLUMNS,
    DATE_TIME,
    KEYED,
    KEYLESS,
    LOG_BASED,
    METADATA,
    assert_error_names,
    delete,
    full_sync,
    live_and_deleted,
    logged,
    make_foreign_table,
    record,
    rows,
)


def all_tables(lake):
    return sorted({".".join(log.parts[-3:-1]) for log in lake.folder.glob("*/*/_delta_log")} - {"lakeload.audit"})


def suggested_maps(run):
    """The setting as a user would copy it from the error."""
    (error,) = logged(run, "ERROR")
    after_name = error[error.index("stream_maps") :]
    return json.JSONDecoder().raw_decode(after_name, after_name.index("{"))[0]


@pytest.mark.parametrize(
    ("stream", "setting", "table"),
    [
        ("public-Order Lines", None, "public.order_lines"),
        ("shop-Sales EU-2fa", None, "sales_eu._2fa"),
        ("orders", None, "default.orders"),
        ("order-items", "raw", "raw.items"),
        ("public.größe", "raw", "raw.public_gr_e"),
        ("orders-", "raw", "raw._"),
    ],
)
def test_a_stream_lands_where_the_existing_target_puts_it(lake, target, stream, setting, table):
    target(schema(stream, COLUMNS) + rows("a", 1, stream=stream), default_target_schema=setting)
    assert (all_tables(lake), lake.rows(table)) == ([table], [(1, "a")])


def test_columns_are_named_and_ordered_as_the_existing_target_has_them(lake, target):
    names = {
        "Unit Price ($)": "unit_price_",
        "orderId": "orderid",
        "2fa": "_2fa",
        "größe": "gr_e",
        "": "_",
        "a`b": "a_b",
    }
    target(schema("t", dict.fromkeys(names, "string"), ["orderId"], required=["orderId"]) + record(names))
    assert list(lake.records("t")[0].items()) == [(name, name) for name in names.values()]
    assert {field.nullable for field in lake.delta("t").schema().fields} == {True}


@pytest.mark.parametrize(
    ("first", "second", "setting"),
    [("eu-users", "us-users", "raw"), ("s-Users", "s-users", None), ("a b", 'a"b', "raw"), ("x-a[1]", "y-a[1]", "raw")],
)
def test_two_streams_with_one_table_are_refused_with_the_map_that_parts_them(lake, target, first, second, setting):
    messages = "".join(schema(name, COLUMNS, ["id"]) + rows(name, 1, stream=name) for name in (first, second))
    run = target(messages, default_target_schema=setting, code=2)
    assert lake.tables() == []
    target(messages, default_target_schema=setting, stream_maps=suggested_maps(run))
    assert sorted(row for table in all_tables(lake) for row in lake.rows(table)) == sorted([(1, first), (1, second)])


@pytest.mark.parametrize(
    ("names", "key"),
    [
        (["userId", "userid"], []),
        (["userId", "userid"], ["userId"]),
        (["userId", "userid"], ["userid"]),
        (["Unit Price", "unit-price", "unit_price_2"], []),
        (["it's", 'it"s'], []),
        (["名前", "住所", "電話"], []),
    ],
)
def test_properties_with_one_column_are_refused_with_the_map_that_parts_them(lake, target, names, key):
    messages = schema("shop-t", dict.fromkeys(names, "integer"), key)
    messages += record(dict(zip(names, range(1, 4), strict=False)), stream="shop-t")
    sparse = record(dict.fromkeys(key or names[:1], 9), stream="shop-t")
    run = target(messages, code=1)
    assert_error_names(run, "shop-t", "line 1")
    target(messages + sparse, stream_maps=suggested_maps(run))
    assert sorted(sorted(filter(None, row)) for row in lake.rows("t")) == [[*range(1, len(names) + 1)], [9]]


@pytest.mark.parametrize(
    ("described", "value"),
    [
        (DATE_TIME, '"2026-01-02T03:04:05.678901+01:00"'),
        ({"type": "string", "format": "date"}, '"2026-01-02"'),
        ({"type": "number", "multipleOf": 0.01}, "12345678901234567890.12"),
        ("number", "0.1"),
        ("boolean", "false"),
        ("object", '{"a": [1, "é"]}'),
        ("string", '""'),
    ],
)
def test_the_suggested_map_keeps_the_value(lake, target, described, value):
    messages = schema("t", {"V": described, "v": described}) + singer.record("t", f'{{"V": {value}, "v": {value}}}')
    target(messages, stream_maps=suggested_maps(target(messages, code=1)))
    ((first, second),) = lake.rows("t")
    assert (str(second), first is None) == (str(first), False)


def test_flattened_properties_with_one_column_are_parted_by_a_rename(lake, target):
    """A map runs before flattening, so it cannot name them."""
    target.settings |= {"flattening_enabled": True, "flattening_max_depth": 1}
    nested = {"type": "object", "properties": {"A": {"type": "integer"}, "a": {"type": "integer"}}}
    messages = schema("t", {"o": nested}) + record({"o": {"A": 1, "a": 2}})
    run = target(messages, code=1)
    assert_error_names(run, "o__A", "o__a", "rename")
    assert "stream_maps" not in run.stderr
    target(messages, streams={"t": {"rename": {"o__A": "upper"}}})
    assert lake.records("t") == [{"upper": 1, "o__a": 2}]


@pytest.mark.parametrize(
    ("method", "header", "expected"),
    [
        (None, KEYED, "1a 2c 3b"),
        ("upsert", KEYLESS, "1a 2a 2b 2c 3b"),
        ("append-only", KEYED, "1a 2a 2b 2c 3b"),
        ("overwrite", KEYED, "2c 3b"),
        ("overwrite", KEYLESS, "2b 2c 3b"),
    ],
)
def test_the_load_method_and_the_key_decide_what_stays(lake, target, method, header, expected):
    target(header + rows("a", 1, 2), load_method=method)
    target(header + rows("b", 2, 3) + header + rows("c", 2), load_method=method)
    assert ([f"{key}{text}" for key, text in lake.rows("t")], lake.version("t")) == (expected.split(), 2)


@pytest.mark.parametrize("method", ["overwrite", "append-only"])
def test_going_back_to_upsert_is_not_overruled_by_the_tables_earlier_method(lake, target, method):
    target(KEYED + rows("a", 1, 2), load_method=method)
    target(KEYED + rows("b", 2, 3))
    assert lake.rows("t") == [(1, "a"), (2, "b"), (3, "b")]


def test_a_stream_whose_key_a_map_removes_is_appended(lake, target):
    target(KEYED + rows("a", 1))
    target(KEYED + rows("b", 1), stream_maps={"t": {"__key_properties__": []}})
    assert lake.rows("t") == [(1, "a"), (1, "b")]


def test_an_upsert_replaces_what_the_schema_has_and_matches_a_null_key(lake, target):
    target(schema("t", COLUMNS | {"w": "string"}, ["id"]) + record({"id": None, "v": "a", "w": "kept"}))
    target(KEYED + record({"id": None}))
    assert lake.rows("t") == [(None, None, "kept")]


def test_a_stream_with_no_records_gets_its_table_with_its_metadata(lake, target):
    target(KEYED, add_record_metadata=True)
    assert (list(lake.columns("t")), lake.rows("t")) == ([*COLUMNS, *METADATA], [])


def test_turning_metadata_off_leaves_the_columns_alone(lake, target):
    target(KEYED + rows("a", 1, version=3), add_record_metadata=True)
    target(KEYED + rows("b", 1, 2, version=4))
    assert lake.rows("t", "id", "v", "_sdc_table_version") == [(1, "b", 3), (2, "b", None)]


@pytest.mark.parametrize(
    ("described", "column", "sent", "stored"),
    [
        ({"type": "number", "multipleOf": 0.01}, "double", "19.99", 19.99),
        ({"type": "number", "multipleOf": 1e-38}, "double", "0.1234567890123456789012", 0.1234567890123456789012),
        ({"type": "string", "format": "singer.decimal", "multipleOf": 0.01}, "string", '"1.50"', "1.50"),
        ({"type": ["string", "number"], "format": "singer.decimal"}, "string", "1.50", "1.50"),
        ({"type": "integer", "maximum": 2**64 - 1}, "bigint", "7", 7),
        ({"oneOf": [{"type": "integer"}, {"type": "null"}]}, "string", "7", "7"),
        ({"allOf": [{"type": "boolean"}]}, "string", "true", "true"),
        ({"type": "integer"}, "double", "7", 7.0),
        ({"type": "integer"}, "string", "7", "7"),
        ({"type": "number"}, "bigint", "7.0", 7),
        (
            {"type": "string", "format": "date-time"},
            "string",
            '"2026-01-02T03:04:05+00:00"',
            "2026-01-02T03:04:05+00:00",
        ),
    ],
)
def test_an_existing_column_keeps_its_type_whatever_a_new_one_would_get(lake, target, described, column, sent, stored):
    make_foreign_table(lake, "t", {"id": "bigint", "v": column}, [(1, None)])
    target(schema("t", {"id": "integer", "v": described}, ["id"]) + singer.record("t", f'{{"id": 1, "v": {sent}}}'))
    assert (lake.columns("t")["v"], lake.rows("t")) == (column, [(1, stored)])


def test_an_existing_table_whose_key_is_a_double_is_upserted(lake, target):
    make_foreign_table(lake, "t", {"id": "double", "v": "string"}, [(1.0, "a"), (2.5, "a")])
    target(schema("t", COLUMNS | {"id": "number"}, ["id"]) + rows("b", 1, 2.5, 3))
    assert lake.rows("t") == [(1, "b"), (2.5, "b"), (3, "b")]


@pytest.mark.parametrize("method", ["upsert", "append-only", "overwrite"])
@pytest.mark.parametrize("header", [KEYED, KEYLESS], ids=["key", "no key"])
def test_an_existing_table_is_continued_under_every_method_and_gains_nothing(lake, target, method, header):
    columns = {"V": "string", "dropped": "bigint", "ID": "bigint"}
    make_foreign_table(lake, "t", columns, [("a", 7, 1)])
    before = repr(lake.delta("t").protocol()), lake.delta("t").metadata().configuration
    target(header + rows("b", 2), load_method=method)
    assert lake.rows("t") == [("a", 7, 1), ("b", None, 2)][method == "overwrite" :]
    assert lake.columns("t") == columns
    assert (repr(lake.delta("t").protocol()), lake.delta("t").metadata().configuration) == before


def test_bookkeeping_columns_of_an_existing_table_are_found_in_any_case(lake, target):
    columns = {"id": "bigint", "v": "string"} | {name.upper(): kind for name, kind in METADATA.items()}
    make_foreign_table(lake, "t", columns, [(key, "a", *[None] * 5, 1, None) for key in (1, 2, 3)])
    target(full_sync(2, "b", 3) + delete(2, version=2), add_record_metadata=True)
    assert [(key, at is None) for key, at in lake.rows("t", "id", "_SDC_DELETED_AT")] == [
        (1, False),
        (2, False),
        (3, True),
    ]
    assert lake.columns("t") == columns


def test_null_keys_that_the_existing_target_repeated_end_as_one_row(lake, target):
    make_foreign_table(lake, "t", {"id": "bigint", "v": "string"}, [(None, "a"), (None, "a"), (1, "a"), (2, "a")])
    target(LOG_BASED + rows("b", None) + delete(1))
    assert (lake.rows("t", "v"), live_and_deleted(lake)) == ([("a",), ("a",), ("b",)], ([None, 2], [1]))


def test_options_come_from_every_matching_entry_and_the_later_wins(lake, target):
    streams = {
        "*": {"types": {"id": "int"}, "rename": {"v": "everywhere"}},
        "shop-?": {"rename": {"v": "here"}},
        "shop-[b]": {"table": "core.bees"},
    }
    messages = "".join(schema(name, COLUMNS) + rows("a", 1, stream=name) for name in ("shop-a", "shop-b", "other"))
    target(messages, streams=streams)
    assert {table: lake.columns(table) for table in all_tables(lake)} == {
        "core.bees": {"id": "int", "here": "string"},
        "default.a": {"id": "int", "here": "string"},
        "default.other": {"id": "int", "everywhere": "string"},
    }


def test_options_follow_the_alias(lake, target):
    streams = {"t": {"rename": {"v": "wrong"}}, "people": {"rename": {"v": "name"}}}
    target(KEYED + rows("a", 1), stream_maps={"t": {"__alias__": "people"}}, streams=streams)
    assert lake.records("people") == [{"id": 1, "name": "a"}]


def test_a_table_option_parts_two_streams_and_a_rename_two_properties(lake, target):
    messages = schema("eu-t", {"V": "string", "v": "string"}) + record({"V": "upper", "v": "lower"}, stream="eu-t")
    streams = {"eu-t": {"table": "eu.t", "rename": {"V": "big"}}}
    target(messages + schema("us-t", COLUMNS) + rows("a", 1, stream="us-t"), streams=streams)
    assert (lake.records("eu.t"), lake.rows("t")) == ([{"big": "upper", "v": "lower"}], [(1, "a")])


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"mode": "append"}, "1a 2c 2d 3d"),
        ({"mode": "overwrite"}, "2c 3d"),
        ({"full_refresh": True}, "2c 3d"),
        ({"key": ["v"]}, "1a 2c 3d"),
        ({"order_by": ["v"]}, "1a 2d 3d"),
        ({"order_by": "v"}, "1a 2d 3d"),
        ({"deleted_when": "v=c", "deletes": "hard"}, "1a 3d"),
    ],
)
def test_a_streams_options_apply_to_it_alone(lake, target, options, expected):
    for run in ((("a", 1), ("d", 2)), (("d", 3), ("c", 2))):
        messages = "".join(rows(*each, stream=name) for each in run for name in "tu")
        target(KEYED + schema("u", COLUMNS, ["id"]) + messages, streams={"t": options})
    assert [f"{key}{text}" for key, text in lake.rows("t", "id", "v")] == expected.split()
    assert lake.rows("u") == [(1, "a"), (2, "c"), (3, "d")]


def test_a_frozen_stream_refuses_a_new_property(lake, target):
    target(KEYED + rows("a", 1))
    wider = schema("t", COLUMNS | {"age": "integer"}, ["id"]) + rows("b", 1)
    assert_error_names(target(wider, streams={"*": {"schema_policy": "freeze"}}, code=1), "age")
    assert lake.records("t") == [{"id": 1, "v": "a"}]


def test_a_frozen_stream_still_gains_the_marker_with_its_first_delete(lake, target):
    target.settings["streams"] = {"*": {"schema_policy": "freeze"}}
    target(LOG_BASED + rows("a", 1))
    target(LOG_BASED + delete(1))
    make_foreign_table(lake, "u", {"id": "bigint", "v": "string"}, [(1, "a")])
    target(schema("u", COLUMNS, ["id"]) + delete(1, stream="u"))
    assert live_and_deleted(lake) == live_and_deleted(lake, "u") == ([], [1])


def test_a_load_id_column_holds_the_load_id(lake, target):
    target(KEYED + rows("a", 1), load_id="night-1", streams={"t": {"load_id_column": "run"}})
    assert lake.records("t") == [{"id": 1, "v": "a", "run": "night-1"}]


def test_streams_with_one_alias_keep_the_order_of_their_records(lake, target):
    headers = schema("b", COLUMNS, ["id"]) + schema("a", COLUMNS, ["id"])
    records = rows("old", 1, stream="b") + rows("new", 1, stream="a") + rows("old", 2, stream="a")
    target(headers + records + rows("new", 2, stream="b"), stream_maps={"*": {"__alias__": "t"}})
    assert lake.rows("t") == [(1, "new"), (2, "new")]


def test_an_overwrite_takes_the_key_that_its_stream_now_has(lake, target):
    target(KEYED + rows("a", 1))
    target(schema("t", COLUMNS, ["id", "v"]) + rows("b", 1) + rows("c", 1), load_method="overwrite")
    assert lake.rows("t") == [(1, "b"), (1, "c")]
