"""Records are accepted or refused just as the jsonschema package does, for every keyword of draft 2020-12."""

import json

import pytest
from jsonschema import Draft202012Validator

from harness.singer import record, records, schema

INTEGER = {"type": "integer"}
STRING = {"type": "string"}
DEFINITIONS = {
    "small": {"maximum": 3},
    "a/b c": STRING,
    "named": {"$anchor": "word", "minLength": 2},
    "dynamic": {"$dynamicAnchor": "count", "minimum": 0},
    "tree": {"type": "array", "items": {"$ref": "#/$defs/tree"}},
}

# Each schema with values on both sides of it.
PROPERTIES = [
    (INTEGER, [1, -0, 1.5, "1", True, None]),
    ({"type": ["number", "null"]}, [1, 1.5, None, False]),
    ({"type": ["array", "boolean"]}, [[], True, {}, 0]),
    ({"type": ["object", "string"]}, [{}, "", []]),
    ({"enum": [1, "a", None, [1, {"b": 2}]]}, [1, 1.0, "a", None, [1.0, {"b": 2}], True, "1", [{"b": 2}, 1]]),
    ({"const": {"a": 0, "b": "é"}}, [{"b": "é", "a": -0.0}, {"a": False, "b": "é"}, {"a": 0}]),
    ({"minimum": -1.5, "maximum": 1e2}, [-1.5, 100, 0, "x", -1.51, 100.01]),
    ({"exclusiveMinimum": 0, "exclusiveMaximum": 2**64}, [1e-300, 2**64 - 1, -0.0, 2**64]),
    ({"allOf": [{"multipleOf": 0.25}]}, [0, -1.75, 1e20, 0.3]),
    ({"allOf": [{"multipleOf": 30}]}, [90, 3 * 10**30, 10**30, 45]),
    ({"minLength": 2, "maxLength": 3}, ["ab", "😀😀😀", 1, "😀", "abcd"]),
    ({"pattern": "^[A-Z]{2}\\d+$"}, ["AB12", 5, "ab12", "AB12x"]),
    ({"pattern": "\\u00e9.b"}, ["aé😀bc", "eab"]),
    ({"type": "string", "format": "email", "title": "t", "default": 1, "x-own": {"type": 1}}, ["no address", 1]),
    ({"items": INTEGER, "minItems": 1, "maxItems": 2}, [[1], [1, 2], {}, [], [1, 2, 3], [1, "2"]]),
    ({"prefixItems": [INTEGER, STRING], "items": False}, [[], [1], [1, "a"], ["a"], [1, "a", 2]]),
    ({"uniqueItems": True}, [[1, True, "1"], [[1], [2]], [1, 1.0], [{"a": 1, "b": 2}, {"b": 2, "a": 1}]]),
    ({"contains": STRING}, [[1, "a"], [], [1]]),
    ({"contains": STRING, "minContains": 2, "maxContains": 3}, [["a", 1, "b"], ["a"], list("abcd")]),
    ({"contains": STRING, "minContains": 0, "maxContains": 1}, [[], [1], ["a", "b"]]),
    ({"prefixItems": [INTEGER], "contains": STRING, "unevaluatedItems": False}, [[1, "a"], [1, "a", 2]]),
    (
        {"properties": {"a": {"properties": {"b": INTEGER}}}, "required": ["a"]},
        [{"a": None}, [], {}, {"a": {"b": "x"}}],
    ),
    (
        {"properties": {"a": True}, "patternProperties": {"^x": INTEGER}, "additionalProperties": STRING},
        [{"a": 1, "x1": 1, "b": "s"}, {"x1": "s"}, {"b": 1}],
    ),
    ({"propertyNames": {"maxLength": 2}}, [{"ab": 1}, {"abc": 1}]),
    ({"minProperties": 1, "maxProperties": 2}, [{"a": 1}, {}, {"a": 1, "b": 2, "c": 3}]),
    ({"dependentRequired": {"a": ["b"]}}, [{"b": 1}, {"a": 1, "b": 1}, {"a": 1}]),
    ({"dependentSchemas": {"a": {"properties": {"b": STRING}}}}, [{"b": 1}, {"a": 1, "b": 1}]),
    (
        {"anyOf": [{"properties": {"a": INTEGER}}, {"properties": {"b": INTEGER}}], "unevaluatedProperties": False},
        [{"a": 1, "b": 2}, {"a": 1, "b": "x"}, {"c": 1}],
    ),
    ({"allOf": [INTEGER, {"minimum": 2}]}, [2, 1, 2.5]),
    ({"anyOf": [INTEGER, {"type": "string", "maxLength": 1}]}, [1, "a", "ab", None]),
    ({"oneOf": [INTEGER, {"minimum": 2}]}, [1, 2.5, 3, 1.5]),
    ({"not": STRING}, [1, "a"]),
    ({"if": INTEGER, "then": {"minimum": 1}, "else": STRING}, [1, "a", 0, None]),
    ({"$ref": "#/$defs/small", "minimum": 1}, [1, 4, 0]),
    ({"$ref": "#/$defs/a~1b%20c"}, ["a", 1]),
    ({"$ref": "#word"}, ["ab", "a"]),
    ({"$dynamicRef": "#count"}, [0, -1]),
    ({"$ref": "#/$defs/tree"}, [[[], [[]]], [[[1]]]]),
]

# Keywords of the record's own schema, beside the properties a and b.
RECORDS = [
    ({"required": ["b"]}, [{"b": None}, {"a": 1}]),
    ({"required": ["c"]}, [{"c": 1}, {"a": 1}]),
    ({"additionalProperties": False}, [{"b": 1, "a": 1}, {"a": 1, "c": 1}]),
    ({"additionalProperties": STRING}, [{"c": "x"}, {"c": 1}]),
    ({"patternProperties": {"^a": {"minimum": 1}}}, [{"a": 1}, {"a": 0}, {"a": "x"}]),
    ({"maxProperties": 1}, [{"a": 1}, {"a": 1, "b": 1}]),
    ({"dependentRequired": {"a": ["b"]}}, [{}, {"a": 1}]),
    ({"unevaluatedProperties": False}, [{"a": 1}, {"c": 1}]),
    ({"if": {"required": ["a"]}, "then": {"required": ["b"]}}, [{"b": 1}, {"a": 1}]),
    ({"oneOf": [{"required": ["a"]}, {"required": ["b"]}]}, [{"a": 1}, {"a": 1, "b": 1}]),
]


def assert_same_verdicts(lake, message, rows):
    reference = Draft202012Validator(json.loads(message)["schema"])
    valid = [row for row in rows if reference.is_valid(row)]
    invalid = [row for row in rows if not reference.is_valid(row)]
    assert valid and invalid
    assert lake.load("-", "--dry-run", stdin=message + records("t", valid)).table["read"] == len(valid)
    for row in invalid:
        run = lake.load("-", "--dry-run", stdin=message + record("t", row), code=None)
        assert (run.code, "line 2" in run.stderr, "breaks its schema" in run.stderr) == (1, True, True), row


def keywords_of(argument):
    return "+".join(argument) if isinstance(argument, dict) else ""


@pytest.mark.parametrize(("described", "values"), PROPERTIES, ids=keywords_of)
def test_a_property_gets_the_verdict_of_jsonschema(lake, described, values):
    message = schema("t", {"v": described}, **{"$defs": DEFINITIONS})
    assert_same_verdicts(lake, message, [{"v": value} for value in values])


@pytest.mark.parametrize(("keywords", "rows"), RECORDS, ids=keywords_of)
def test_a_whole_record_gets_the_verdict_of_jsonschema(lake, keywords, rows):
    assert_same_verdicts(lake, schema("t", {"a": "integer", "b": "integer"}, **keywords), rows)


@pytest.mark.parametrize(("value", "code"), [("19.99", 0), ("0.07", 0), ("19.990000000000000001", 1)])
def test_multiple_of_is_checked_in_decimal_not_in_binary(lake, value, code):
    message = schema("t", {"v": {"type": "array", "items": {"multipleOf": 0.01}}})
    run = lake.load("-", "--dry-run", stdin=message + record("t", f'{{"v": [{value}]}}'), code=code)
    assert ("breaks multipleOf 0.01" in run.stderr) == (code == 1)


@pytest.mark.parametrize(
    ("described", "warning"),
    [
        ({"pattern": "^(?!x)"}, "not checked against the pattern ^(?!x)"),
        ({"$ref": "other.json#/name"}, "not checked against $ref other.json#/name"),
    ],
)
def test_a_keyword_that_cannot_be_checked_warns_and_lets_values_through(lake, described, warning):
    assert warning in lake.load("-", stdin=schema("t", {"v": described}) + record("t", {"v": "x"})).stderr
    assert lake.rows("t") == [("x",)]


@pytest.mark.parametrize(
    "described", [{"type": "text"}, {"minimum": "1"}, {"multipleOf": 0}, {"maxLength": -1}, {"enum": 1}, {"items": 1}]
)
def test_a_schema_that_is_not_valid_is_refused_at_its_line(lake, described):
    assert "line 1: the schema is not valid" in lake.load("-", stdin=schema("t", {"v": described}), code=1).stderr


def test_a_schema_that_refers_to_itself_without_end_is_refused(lake):
    text = schema("t", {"v": {"$ref": "#/properties/v"}}) + record("t", {"v": 1})
    assert "refers to itself without end" in lake.load("-", stdin=text, code=1).stderr
