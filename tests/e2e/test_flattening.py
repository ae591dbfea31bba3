"""Flattening of Singer streams, where it goes beyond the SDK or refuses. Each difference is shown on the SDK too."""

import pytest

from harness import sdk_oracle, singer
from harness.mapped_tables import flattening, load
from harness.target import Target, delete

INTEGER = {"type": "integer"}
NULL = {"type": "null"}
STRING = {"type": "string"}


def object_of(types="object", **members):
    return {"type": types, "properties": members}


def messages(schema, values, **keywords):
    records = [{"id": number, "p": value} for number, value in enumerate(values)]
    return singer.schema("t", {"id": "integer", "p": schema}, ["id"], **keywords) + singer.records("t", records)


def columns_and_values(table):
    return table.columns[1:], [row[1:] for row in table.rows]


@pytest.mark.parametrize(
    ("schema", "values", "kind", "cells"),
    [
        ({"anyOf": [INTEGER, NULL]}, [1, None], "bigint", [1, None]),
        ({"anyOf": [NULL, STRING | {"format": "date-time"}]}, [None], "timestamp", [None]),
        ({"anyOf": [{"type": ["string", "null"]}]}, ["a"], "string", ["a"]),
        ({"anyOf": [NULL, object_of(a=INTEGER)]}, [{"a": 1}], "string", ['{"a":1}']),
        ({"oneOf": [{"type": "boolean"}, {"type": "array"}]}, [True, [1, 2]], "string", ["true", "[1,2]"]),
        (object_of(), [{"a": [1]}], "string", ['{"a":[1]}']),
    ],
)
def test_a_column_that_the_sdk_drops_is_kept(tmp_path, schema, values, kind, cells):
    text = messages(schema, values)
    assert sdk_oracle.tables(text, flattening(1))["t"].columns == [("id", "bigint")]
    _, tables = load(tmp_path, text, flattening(1))
    assert columns_and_values(tables["t"]) == ([("p", kind)], [(cell,) for cell in cells])


def test_an_object_that_may_be_a_string_keeps_a_column_for_that(tmp_path):
    text = messages(object_of(["object", "string"], a=INTEGER), [{"a": 1}, "none"])
    assert sdk_oracle.tables(text, flattening(1))["t"].rows == [(0, 1), (1, None)]
    _, tables = load(tmp_path, text, flattening(1))
    assert columns_and_values(tables["t"]) == ([("p", "string"), ("p__a", "bigint")], [(None, 1), ("none", None)])


@pytest.mark.parametrize(
    ("schema", "value", "keywords", "column", "cell"),
    [
        (object_of(a=INTEGER), {"a": 1}, {"required": ["p"]}, ("p__a", "bigint"), 1),
        (object_of(["object", "null"], a=INTEGER), None, {"additionalProperties": False}, ("p__a", "bigint"), None),
        (object_of(a=INTEGER), {"a": 1, "b": 2}, {"additionalProperties": False}, ("p__a", "bigint"), 1),
        ({}, 5, {}, ("p", "string"), "5"),
        ({"anyOf": [{"type": "array"}, NULL]}, [1], {}, ("p", "string"), "[1]"),
        ({"anyOf": [STRING, INTEGER]}, 7, {}, ("p", "string"), "7"),
        ({"type": ["array", "boolean"]}, False, {}, ("p", "string"), "false"),
        ({"description": "a count", "anyOf": [INTEGER, NULL]}, 7, {}, ("p", "bigint"), 7),
        ({"enum": ["a", 1]}, 1, {}, ("p", "string"), "1"),
    ],
)
def test_a_sound_record_that_the_sdk_fails_on_is_loaded(tmp_path, schema, value, keywords, column, cell):
    text = messages(schema, [value], **keywords)
    with pytest.raises(sdk_oracle.Refusal):
        sdk_oracle.tables(text, flattening(1))
    assert columns_and_values(load(tmp_path, text, flattening(1))[1]["t"]) == ([column], [(cell,)])


def test_members_are_still_validated(tmp_path):
    text = messages(object_of(a=INTEGER | {"maximum": 5}), [{"a": 1}, {"a": 6}])
    run, _ = load(tmp_path, text, flattening(1), code=1)
    assert "line 3" in run.stderr
    assert "column p__a" in run.stderr


def test_a_members_decimal_keeps_its_scale_and_digits(tmp_path):
    header = singer.schema("t", {"p": object_of(price={"type": "number", "multipleOf": 0.01})})
    _, tables = load(tmp_path, header + singer.record("t", '{"p": {"price": 12345678901234567.89}}'), flattening(1))
    assert tables["t"].columns == [("p__price", "decimal(38,2)")]
    assert str(tables["t"].rows[0][0]) == "12345678901234567.89"


def test_compact_json_is_spelt_as_the_sdk_spells_it(tmp_path):
    value = '[1.50, 1e3, 1E-7, 0.00000012, -0, -0.0, NaN, -Infinity, "é\\u007f\\n🙂", {"k": [null, true, {}]}]'
    text = singer.schema("t", {"p": "array"}) + singer.record("t", f'{{"p": {value}}}')
    _, tables = load(tmp_path, text, flattening(1))
    assert tables == sdk_oracle.tables(text, flattening(1))
    assert tables["t"].rows[0][0].startswith('[1.50,1E+3,1E-7,1.2E-7,0,-0.0,null,null,"\\u00e9')


def test_undeclared_members_are_named_unless_their_flat_name_is_a_column(tmp_path):
    header = singer.schema("t", {"p": object_of(a=INTEGER), "q__b": "integer"})
    text = header + singer.record("t", {"p": {"a": 1, "more": 2}, "q": {"b": 3}})
    run, tables = load(tmp_path, text, flattening(1))
    assert tables == sdk_oracle.tables(text, flattening(1))
    assert tables["t"].rows == [(1, 3)]
    assert "the property p__more is not in the schema" in run.stderr


def test_long_names_are_cut_to_initials_and_the_key_follows(tmp_path):
    properties = {"customer_account_number": INTEGER, "billing_address": object_of(geo=object_of(postal_code=STRING))}
    header = singer.schema("t", properties, ["customer_account_number"], required=["customer_account_number"])
    text = header + singer.record(
        "t", {"customer_account_number": 1, "billing_address": {"geo": {"postal_code": "A1"}}}
    )
    _, tables = load(tmp_path, text, flattening(2, max_key_length=20))
    assert tables["t"] == sdk_oracle.Table(["can"], [("can", "bigint"), ("ba__geo__pc", "string")], [(1, "A1")])


def test_two_properties_with_one_flat_name_are_refused_until_a_map_removes_one(tmp_path):
    text = singer.schema("t", {"a": object_of(b=INTEGER), "a__b": "integer"})
    text += singer.record("t", {"a": {"b": 1}, "a__b": 2})
    assert "gives both a.b and a__b the name a__b" in load(tmp_path, text, flattening(1), code=2)[0].stderr
    assert load(tmp_path, text, flattening(1) | {"stream_maps": {"t": {"a__b": None}}})[1]["t"].rows == [(1,)]


def test_a_key_cannot_be_flattened_away(tmp_path):
    run, _ = load(tmp_path, singer.schema("t", {"p": object_of(a=INTEGER)}, ["p"]), flattening(1), code=2)
    assert "would replace p, which is part of the key" in run.stderr


def test_a_delete_keeps_the_members_that_it_lacks_and_clears_those_of_a_null_object(lake, tmp_path):
    schema = object_of(["object", "null"], a={"type": ["integer", "null"]})
    text = messages(schema, [{"a": 5}, {"a": 6}]) + delete(0) + delete(1, p=None)
    Target(lake, tmp_path)(text, **flattening(1))
    assert lake.rows("t", "id", "p__a") == [(0, 5), (1, None)]
