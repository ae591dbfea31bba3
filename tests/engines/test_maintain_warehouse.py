"""`lakeload maintain`, `--partition-by` and `--deletion-vectors` on a warehouse."""

import json

import pytest
from warehouse_loads import staging_files

from harness import program
from harness.feeding import feed_csv
from harness.upkeep import maintain

SEAL = r"^claim .*/\d{20}\.json$"
NO_STAGED = ("--retain-changes", "0", "--abandoned-after", "0", "--force")


def staged(unity):
    return [path for path in staging_files(unity) if "/staged/" in path]


def layout(unity):
    table = unity.describe("t")
    partitions = [column.name for column in table.columns if column.partition_index is not None]
    return partitions, table.properties.get("delta.enableDeletionVectors")


def test_the_table_and_its_hidden_changes_are_optimized_and_vacuumed(unity, standin):
    changes = ("--key", "id", "--order-by", "at", "--op-column", "op", "--deletes", "hard", "--cluster-by", "none")
    feed_csv(unity, "id,at,op\n1,5,I\n3,5,D\n", *changes)
    unity.sql(f"INSERT INTO {unity.full_name('t')} VALUES (2, 5)")
    unity.sql(f"CREATE VIEW {unity.full_name('theirs')} AS SELECT 1 AS id")
    standin.reset()
    planned = maintain(unity, "--dry-run", *NO_STAGED)
    assert (planned["deleted_files"], {each["method"] for each in standin.requests()}) == (1, {"GET"})
    assert "deletedFileRetentionDuration" in maintain(unity, "--retain", "30d", code=2)["error"]

    report = unity.run("maintain", "--schema", unity.schema, "--json").table
    sent = [each["sql"].partition("\n-- lakeload ")[0] for each in standin.statements()][1:]
    assert [(sql.split()[0], "_lakeload_hidden_" in sql) for sql in sent] == [
        ("OPTIMIZE", False),
        ("VACUUM", False),
        ("OPTIMIZE", True),
        ("VACUUM", True),
    ]
    assert sent == report["sql"] == planned["sql"]
    assert (report["compacted_files"], report["written_files"], report["deleted_files"]) == (2, 1, 0)
    assert unity.rows("t") == [(1, 5), (2, 5)]


def test_staged_files_go_unless_a_pending_load_of_any_table_in_the_home_names_them(unity):
    feed_csv(unity, "id\n1\n", "--load-id", "done")
    feed_csv(unity, "id\n2\n", "--load-id", "unsealed", fault=f"kill_before:1:{SEAL}", code=program.KILLED)
    feed_csv(unity, "id\n3\n", "--load-id", "pending", fault=f"kill_after:1:{SEAL}", code=program.KILLED)
    home = unity.describe("t").properties["lakeload.home"]
    unity.sql(f"CREATE TABLE {unity.full_name('twin')} (id BIGINT) TBLPROPERTIES ('lakeload.home' = '{home}')")
    assert maintain(unity, "--dry-run", "--retain-changes", "0")["deleted_files"] == 1
    assert unity.run("maintain", unity.name("twin"), "--json", *NO_STAGED).table["deleted_files"] == 2
    (folder,) = unity.sdk.files.list_directory_contents(f"{home}/staged")
    assert (folder.name.startswith("load-pending-"), len(staged(unity))) == (True, 1)
    feed_csv(unity, "id\n4\n")
    assert unity.rows("t") == [(1,), (3,), (4,)]


def test_a_new_table_is_partitioned_in_place_of_clustered_and_keeps_its_partitions(unity):
    feed_csv(unity, "day,id,v\nmon,1,a\ntue,2,b\n", "--key", "id", "--partition-by", "Day", "--deletion-vectors")
    assert layout(unity) == (["day"], "true")
    feed_csv(unity, "day,id,v\ntue,1,c\n", "--partition-by", "day")
    assert "is partitioned by day" in feed_csv(unity, "day,id,v\nwed,3,d\n", "--partition-by", "v", code=1).stderr
    empty = json.dumps({"day": "", "id": 3, "v": "d"}) + "\n"
    assert "store as NULL" in unity.load("-", "--format", "jsonl", "--table", "t", stdin=empty, code=1).stderr
    assert unity.rows("t") == [("tue", 1, "c"), ("tue", 2, "b")]


def test_an_existing_table_gets_deletion_vectors_once(unity, standin):
    feed_csv(unity, "id\n1\n")
    assert "enableDeletionVectors" in feed_csv(unity, "id\n2\n", "--deletion-vectors", "--dry-run").table["sql"][0]
    assert layout(unity) == ([], None)
    for number in (2, 3):
        feed_csv(unity, f"id\n{number}\n", "--deletion-vectors")
    assert layout(unity) == ([], "true")
    assert sum("enableDeletionVectors" in each["sql"] for each in standin.statements()) == 1


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (("--partition-by", "nope"), "cannot be partitioned by nope"),
        (("--partition-by", "id,v"), "cannot be partitioned by v"),
        (("--partition-by", "v", "--cluster-by", "id"), "--cluster-by"),
    ],
)
def test_partitions_that_cannot_be_are_refused(unity, flags, message):
    assert message in feed_csv(unity, "id,v\n1,a\n", *flags, code=2).stderr
    assert unity.tables() == []
