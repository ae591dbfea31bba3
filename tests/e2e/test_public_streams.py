"""The streams that Meltano's Singer SDK feeds to every target, with the outcomes that the SDK's own targets give."""

import pytest

from harness.target import Target, states

LOCATION_TABLES = ("test_users", "test_locations", "test_user_in_location")


@pytest.fixture(params=["load", "singer"])
def load(request, lake, public_data, tmp_path):
    """Pipes a stream into either command, and returns the run."""

    def pipe(name, validates=True, code=0):
        messages = (public_data / "singer-sdk/streams" / f"{name}.singer").read_bytes()
        if request.param == "singer":
            return Target(lake, tmp_path)(messages, validate_records=validates, code=code)
        return lake.run("load", "-", *([] if validates else ["--no-validate"]), stdin=messages, code=code)

    return pipe


def test_arrays_become_json_text(lake, load):
    assert states(load("array_data")) == [{"test_array_data": 4}]
    assert lake.rows("test_array_data") == [
        (1, '["apple", "orange", "pear"]'),
        (2, '["banana", "apple"]'),
        (3, '["pear"]'),
        (4, '["orange", "banana", "apple", "pear"]'),
    ]


def test_camel_case_names_are_lowered(lake, load):
    assert states(load("camelcase")) == []
    assert lake.columns("testcamelcase") == {"id": "string", "clientname": "string"}
    assert lake.rows("testcamelcase") == [("1", "Gitter Windows Desktop App"), ("2", "Gitter iOS App")]


def test_of_duplicate_records_the_last_wins(lake, load):
    assert states(load("duplicate_records")) == [{"test_duplicate_records": 2}]
    assert lake.rows("test_duplicate_records") == [(1, 100), (2, 20)]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("invalid_schema", 'line 1: the schema of stream test_invalid_schema has no "properties"'),
        ("record_before_schema", "line 1: a RECORD of stream test_record_before_schema comes before its SCHEMA"),
        ("record_missing_required_property", "line 2, column id: this required property is missing"),
    ],
)
def test_an_invalid_stream_fails_and_makes_no_table(lake, load, name, message):
    run = load(name, code=1)
    assert message in run.stderr
    assert (states(run), lake.tables()) == ([], [])


def test_without_validation_a_missing_required_property_is_null(lake, load):
    assert states(load("record_missing_required_property", validates=False)) == []
    assert lake.rows("test_record_missing_required_property") == [(None, 3215)]


def test_a_stream_without_a_key_loads_every_record(lake, load):
    assert states(load("no_primary_keys_append")) == [{"test_no_pk": 5}]
    assert lake.rows("test_no_pk") == [(n, 101 * n) for n in range(1, 6)]


def test_a_second_stream_without_a_key_is_appended(lake, load):
    first = [(1, 11), (2, 22), (3, 33)]
    assert states(load("no_primary_keys")) == [{"test_no_pk": 3}]
    assert lake.rows("test_no_pk") == first
    assert states(load("no_primary_keys_append")) == [{"test_no_pk": 5}]
    assert lake.rows("test_no_pk") == sorted(first + [(n, 101 * n) for n in range(1, 6)])


def test_absent_optional_attributes_are_null(lake, load):
    assert states(load("optional_attributes")) == [{"test_optional_attributes": 4}]
    assert lake.rows("test_optional_attributes") == [
        (1, "This is optional"),
        (2, None),
        (3, "Also optional"),
        (4, None),
    ]


def test_an_empty_state_is_not_printed(lake, load):
    assert states(load("record_missing_fields")) == []
    assert lake.rows("record_missing_fields") == [(1, "now you see me"), (2, None)]


def test_objects_with_or_without_properties_become_json_text(lake, load):
    assert states(load("schema_no_properties")) == []
    assert {table: lake.rows(table) for table in lake.tables()} == {
        "test_object_schema_with_properties": [('{"id": 1, "metric": 187}',), ('{"id": 2, "metric": 203}',)],
        "test_object_schema_no_properties": [('{"id": 1, "metric": 1}',), ('{"id": 2, "metric": 2}',)],
    }


@pytest.mark.parametrize(
    ("names", "row_counts", "first_user", "bookmarks"),
    [
        (["user_location_data"], [5, 3, 3], "Yannis", [5, 3, 3]),
        (["user_location_upsert_data"], [6, 4, 4], "Johny", [13, 8, 14]),
        (["user_location_data", "user_location_upsert_data"], [8, 5, 5], "Johny", [13, 8, 14]),
    ],
)
def test_three_streams_upsert_three_tables(lake, load, names, row_counts, first_user, bookmarks):
    runs = [load(name) for name in names]
    assert states(runs[-1]) == [dict(zip(LOCATION_TABLES, bookmarks, strict=True))]
    assert [len(lake.rows(table)) for table in LOCATION_TABLES] == row_counts
    assert lake.rows("test_users")[0] == (1, first_user)
