"""Another engine renames or widens a column of a table that lakeload loads. tests/engines has Spark do it."""

import json

import pytest

from harness.change_model import MODES, feed_ops, versions
from harness.feeding import feed_csv
from harness.steps import COMMIT, paused_load
from harness.table_folder import actions, commit_by_hand, last_version
from harness.upkeep import maintain


def alter(lake, column, feature, properties, **changes):
    """Turns on a feature, and changes the column's entry in the schema."""
    table = lake.path("t")
    metadata = [found for version in range(last_version(table) + 1) for found in actions(table, version, "metaData")][
        -1
    ]
    schema = json.loads(metadata["schemaString"])
    for number, field in enumerate(schema["fields"], 1):
        if feature == "columnMapping":
            field["metadata"] = {"delta.columnMapping.id": number, "delta.columnMapping.physicalName": field["name"]}
        if field["name"] == column:
            field.update(changes)
    protocol = {"minReaderVersion": 3, "minWriterVersion": 7, "readerFeatures": [feature], "writerFeatures": [feature]}
    metadata |= {"schemaString": json.dumps(schema), "configuration": metadata["configuration"] | properties}
    commit_by_hand(table, {"protocol": protocol}, {"metaData": metadata})


def rename(lake, old, new):
    properties = {"delta.columnMapping.mode": "name", "delta.columnMapping.maxColumnId": "20"}
    alter(lake, old, "columnMapping", properties, name=new)


@pytest.mark.parametrize("flags", [(), ("--key", "id")], ids=["append", "upsert"])
def test_a_load_from_before_a_renaming_is_not_replayed(lake, write, flags):
    for number in (1, 2):
        lake.load(write("t.csv", f"id,v\n{number},a\n"), "--load-id", f"n{number}", *flags)
    maintain(lake)
    rename(lake, "v", "w")

    run = lake.load(write("t.csv", "id,w\n3,b\n"), "--load-id", "n1", "--replace-load", code=1)

    assert "the column v has been renamed" in run.stderr
    feed_csv(lake, "id,w\n4,c\n")
    assert lake.rows("t", "id", "w") == [(1, "a"), (2, "a"), (4, "c")]


def test_a_sealed_load_does_not_bring_a_renamed_column_back(lake, write):
    feed_csv(lake, "id,v\n1,a\n")
    with paused_load(lake, f"1:{COMMIT}", write("t.csv", "id,v\n2,b\n")) as resume:
        rename(lake, "v", "w")
        assert "another writer has changed column v" in resume(code=1).stderr

    lake.run("abandon", "t")
    assert lake.records("t") == [{"id": 1, "w": "a"}]


def test_a_hidden_change_keeps_its_value_through_a_renaming(lake):
    feed_ops(lake, "I,1,1,a U,1,5,a", *MODES["history"])
    rename(lake, "v", "w")
    feed_ops(lake, "U,1,3,b I,2,1,c U,2,5,c", header="op,id,seq,w")
    maintain(lake)
    feed_ops(lake, "U,2,3,d", header="op,id,seq,w")

    assert [(key, value) for key, _, _, value in versions(lake, "w")] == [
        *((1, value) for value in "aba"),
        *((2, value) for value in "cdc"),
    ]


def test_tombstones_follow_a_key_to_a_wider_type(lake):
    feed_ops(lake, "I,1,1,a D,2,5,", *MODES["hard"], "--types", "id=int")
    alter(lake, "id", "typeWidening", {"delta.enableTypeWidening": "true"}, type="long")
    for key in (5_000_000_000, 3, 4):
        feed_ops(lake, f"D,{key},5,")
    maintain(lake)
    feed_ops(lake, "I,2,1,late I,5000000000,1,late I,5000000001,1,b")

    shown = lake.run("show", "t", "--format", "jsonl").stdout.splitlines()
    assert sorted(json.loads(line)["id"] for line in shown) == [1, 5_000_000_001]
