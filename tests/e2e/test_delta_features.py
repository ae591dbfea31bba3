"""A table with a Delta feature that lakeload does not handle is refused by that name, and left as it was."""

import json
import shutil

import pyarrow as pa
import pytest
from deltalake import write_deltalake

from harness.feeding import feed_csv
from harness.table_folder import actions, alter_by_hand, commit_by_hand, contents

ROW = "id,v\n1,new\n"


def create(lake, **options):
    write_deltalake(lake.path("t"), pa.table({"id": [1], "v": ["old"]}), **options)


def assert_refused(lake, feature, *flags, text=ROW):
    before = contents(lake.folder)
    assert f"Delta feature {feature}" in feed_csv(lake, text, *flags, code=1).table["error"]
    assert contents(lake.folder) == before


@pytest.fixture
def copy_public(lake, public_data):
    return lambda name: shutil.copytree(public_data / "delta-tables" / name, lake.path("t"))


def test_a_check_constraint_is_refused(lake):
    create(lake)
    lake.delta("t").alter.add_constraint({"positive": "id > 0"})
    assert_refused(lake, "checkConstraints", "--mode", "append")


@pytest.mark.parametrize(
    ("feature", "metadata"),
    [
        ("invariants", {"delta.invariants": '{"expression":{"expression":"id > 0"}}'}),
        ("generatedColumns", {"delta.generationExpression": "length(v)"}),
        ("identityColumns", {"delta.identity.start": 1, "delta.identity.step": 1}),
    ],
)
def test_a_column_with_a_rule_of_its_own_is_refused(lake, feature, metadata):
    create(lake)
    (table,) = actions(lake.path("t"), 0, "metaData")
    schema = json.loads(table["schemaString"])
    schema["fields"][0]["metadata"] = metadata
    commit_by_hand(lake.path("t"), {"metaData": table | {"schemaString": json.dumps(schema)}})
    assert_refused(lake, f"{feature} (on column id)", "--mode", "append")


@pytest.mark.parametrize(
    ("feature", "protocol"),
    [
        ("teleport", {"minReaderVersion": 3, "readerFeatures": ["teleport"], "writerFeatures": ["teleport"]}),
        ("teleport", {"writerFeatures": ["teleport"]}),
        (
            "catalogManaged",
            {"minReaderVersion": 3, "readerFeatures": ["catalogManaged"], "writerFeatures": ["catalogManaged"]},
        ),
        ("coordinatedCommits-preview", {"writerFeatures": ["coordinatedCommits-preview"]}),
        ("reader version 4", {"minReaderVersion": 4}),
        ("writer version 8", {"minWriterVersion": 8}),
    ],
)
def test_an_unknown_feature_or_protocol_version_is_refused(lake, feature, protocol):
    create(lake)
    commit_by_hand(lake.path("t"), {"protocol": {"minReaderVersion": 1, "minWriterVersion": 7} | protocol})
    assert_refused(lake, feature, "--mode", "append")


@pytest.mark.parametrize("edition", [1, 2, 3])
def test_iceberg_compatibility_is_refused_while_it_is_on(lake, edition):
    create(lake)
    feature, setting = f"icebergCompatV{edition}", f"delta.enableIcebergCompatV{edition}"
    alter_by_hand(lake.path("t"), {setting: "true"}, [feature])
    assert_refused(lake, feature, "--mode", "append")
    alter_by_hand(lake.path("t"), {setting: "false"})
    assert feed_csv(lake, ROW, "--mode", "append").counts == {"read": 1, "inserted": 1}


@pytest.mark.parametrize(
    ("feature", "properties"),
    [
        ("columnMapping (in mode colour)", {"delta.columnMapping.mode": "colour"}),
        ("coordinatedCommits-preview", {"delta.coordinatedCommits.commitCoordinator-preview": "dynamodb"}),
    ],
)
def test_a_table_that_could_be_misread_is_not_shown_either(lake, feature, properties):
    create(lake)
    alter_by_hand(lake.path("t"), properties)
    assert f"Delta feature {feature}" in lake.run("show", "t", code=1).stderr
    assert_refused(lake, feature, "--mode", "append")


@pytest.mark.parametrize("prefix", ["/", "file:/", "s3://bucket/"])
def test_a_shallow_clone_is_refused(lake, prefix):
    create(lake)
    (add,) = actions(lake.path("t"), 0, "add")
    commit_by_hand(lake.path("t"), {"add": add | {"path": prefix + add["path"]}})
    assert_refused(lake, "absolute file paths", "--mode", "append")


def test_a_default_is_refused_only_where_it_would_be_needed(lake):
    create(lake)
    (table,) = actions(lake.path("t"), 0, "metaData")
    schema = json.loads(table["schemaString"])
    schema["fields"][1]["metadata"] = {"CURRENT_DEFAULT": "'none'"}
    commit_by_hand(lake.path("t"), {"metaData": table | {"schemaString": json.dumps(schema)}})
    assert_refused(lake, "allowColumnDefaults (on column v", "--mode", "append", text="id\n2\n")
    assert feed_csv(lake, ROW, "--mode", "append").counts == {"read": 1, "inserted": 1}


def test_a_column_name_that_the_change_data_feed_keeps_is_refused(lake):
    create(lake, configuration={"delta.enableChangeDataFeed": "true"})
    flags = ("--mode", "append", "--schema-policy", "evolve")
    assert_refused(lake, "changeDataFeed", *flags, text="id,v,_change_type\n2,new,x\n")


@pytest.mark.parametrize(
    "flags", [("--key", "id"), ("--mode", "overwrite"), ("--mode", "append", "--full-refresh")], ids=str
)
def test_an_append_only_table_still_lets_rows_be_appended(lake, flags):
    create(lake, configuration={"delta.appendOnly": "true"})
    assert_refused(lake, "appendOnly", *flags)
    feed_csv(lake, ROW, "--mode", "append")
    assert lake.rows("t") == [(1, "new"), (1, "old")]


def test_a_table_that_allows_deletion_vectors_but_has_none_is_loaded(lake):
    create(lake, configuration={"delta.enableDeletionVectors": "true"})
    feed_csv(lake, ROW, "--key", "id")
    assert lake.rows("t") == [(1, "new")]


def test_a_zoneless_time_column_is_not_added_to_someone_elses_table(lake):
    create(lake)
    flags = ("--mode", "append", "--schema-policy", "evolve")
    assert_refused(lake, "timestampNtz", *flags, text="id,v,at\n2,new,2024-01-02T03:04:05\n")


def test_a_not_null_column_takes_no_null(lake):
    schema = pa.schema([("id", pa.int64()), pa.field("v", pa.string(), nullable=False)])
    write_deltalake(lake.path("t"), pa.table({"id": [1], "v": ["old"]}, schema))
    for text in ("id,v\n2,\n", "id\n2\n"):
        assert "NOT NULL" in feed_csv(lake, text, "--mode", "append", code=1).table["error"]
    feed_csv(lake, ROW, "--key", "id")
    assert lake.rows("t") == [(1, "new")]


def test_a_table_with_liquid_clustering_is_shown_but_not_written(lake, copy_public):
    copy_public("table_with_liquid_clustering")
    assert sorted(lake.run("show", "t", "--format", "csv").stdout.split()) == [*"0123456789", "id"]
    before = contents(lake.folder)
    assert "liquid" in feed_csv(lake, "id\n1\n", "--mode", "append", code=1).table["error"]
    assert contents(lake.folder) == before


def test_a_plain_table_from_spark_is_continued_from_its_checkpoint(lake, copy_public):
    copy_public("basic-with-inserts-deletes-checkpoint")
    run = feed_csv(lake, "id\n4\n5\n65\n", "--key", "id")
    assert (run.counts, run.table["version"]) == ({"read": 3, "inserted": 1, "skipped": 2}, 14)
    stated = [number for number in range(66) if number % 10 < 5 or number >= 50]
    assert lake.rows("t") == [(number,) for number in sorted([*stated, 5])]


def test_files_from_before_a_type_was_widened_are_read_as_the_wider_type(lake, copy_public):
    copy_public("type-widening")
    header, older, _ = (line.split(",") for line in lake.run("show", "t", "--format", "csv").stdout.splitlines())
    values = dict(zip(header, older, strict=True))
    wanted = {"float_double": "3.4000000953674316", "int_decimal": "3.0", "date_timestamp_ntz": "2024-09-09T00:00:00"}
    assert {name: values[name] for name in wanted} == wanted
