"""Merges that mark old rows and leave their files. deltalake reads the results."""

import json
import random
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import write_deltalake

from harness.change_model import MODES, check_random_loads
from harness.feeding import feed_arrow, feed_csv
from harness.program import KILLED
from harness.steps import WRITES, each_step
from harness.table_folder import actions, commit_path, contents

VECTORS = ("--key", "id", "--deletion-vectors")


def shown(lake):
    return sorted(
        tuple(json.loads(line).values()) for line in lake.run("show", "t", "--format", "jsonl").stdout.splitlines()
    )


def last_adds(lake):
    return actions(lake.path("t"), lake.version("t"), "add")


def test_an_update_marks_the_old_row_and_adds_only_the_new(lake):
    feed_csv(lake, "id,v\n1,a\n2,b\n3,c\n", *VECTORS)
    (first,) = last_adds(lake)
    assert feed_csv(lake, "id,v\n2,x\n3,c\n").counts == {"read": 2, "updated": 1, "skipped": 1}
    marked, new = last_adds(lake)
    assert (marked["path"], marked["deletionVector"]["cardinality"]) == (first["path"], 1)
    assert json.loads(marked["stats"]) == json.loads(first["stats"]) | {"tightBounds": False}
    assert pq.read_table(lake.path("t") / new["path"]).to_pylist() == [{"id": 2, "v": "x"}]
    assert lake.rows("t") == shown(lake) == [(1, "a"), (2, "x"), (3, "c")]


def test_a_vector_grows_until_its_file_goes(lake):
    feed_csv(lake, "id,v\n1,a\n2,b\n3,c\n", *VECTORS)
    feed_csv(lake, "id,v\n1,x\n")
    before = last_adds(lake)[0]
    feed_csv(lake, "id,v\n3,y\n")
    (removed,) = actions(lake.path("t"), 3, "remove")
    assert removed["deletionVector"] == before["deletionVector"]
    assert last_adds(lake)[0]["deletionVector"]["cardinality"] == 2
    assert lake.rows("t") == [(1, "x"), (2, "b"), (3, "y")]
    feed_csv(lake, "id,v\n2,z\n")
    assert before["path"] not in [add["path"] for add in last_adds(lake)]
    assert lake.rows("t") == [(1, "x"), (2, "z"), (3, "y")]
    assert feed_csv(lake, "id,v\n9,q\n", "--mode", "overwrite").counts["purged"] == 3


def test_a_table_is_upgraded_only_on_request_and_remembers_it(lake):
    theirs = {"delta.logRetentionDuration": "interval 90 days"}
    write_deltalake(lake.path("t"), pa.table({"id": [1, 2, 3, 4], "v": list("abcd")}), configuration=theirs)
    feed_csv(lake, "id,v\n1,x\n", "--key", "id")
    assert lake.delta("t").protocol().min_reader_version == 1
    before = contents(lake.folder)
    lake.run("load", "-", "--format", "csv", "--table", "t", *VECTORS, "--dry-run", stdin="id,v\n2,y\n")
    assert contents(lake.folder) == before
    assert "now lists the Delta feature deletionVectors" in feed_csv(lake, "id,v\n2,y\n", *VECTORS).stderr
    assert set(lake.delta("t").protocol().writer_features) == {"appendOnly", "invariants", "deletionVectors"}
    assert lake.delta("t").metadata().configuration.items() >= theirs.items()
    feed_csv(lake, "id,v\n3,z\n")
    assert last_adds(lake)[0]["deletionVector"]["cardinality"] == 2
    assert lake.rows("t") == [(1, "x"), (2, "y"), (3, "z"), (4, "d")]


def test_with_the_property_off_old_vectors_hold_and_no_new_one_is_made(lake):
    feed_csv(lake, "id,v\n1,a\n2,b\n3,c\n", *VECTORS)
    feed_csv(lake, "id,v\n1,x\n")
    (table,) = actions(lake.path("t"), 0, "metaData")
    table["configuration"]["delta.enableDeletionVectors"] = "false"
    commit_path(lake.path("t"), 3).write_text(json.dumps({"metaData": table}) + "\n")
    feed_csv(lake, "id,v\n2,y\n")
    assert [add for add in last_adds(lake) if "deletionVector" in add] == []
    assert lake.rows("t") == [(1, "x"), (2, "y"), (3, "c")]


def test_the_bounds_of_wide_decimals_keep_every_digit(lake):
    amounts = pa.array([Decimal("1234567890123456789012345.6789"), Decimal(1)], pa.decimal128(30, 4))
    feed_arrow(lake, pa.table({"id": [1, 2], "amount": amounts}), *VECTORS)
    feed_csv(lake, "id,amount\n2,5\n")
    assert json.loads(last_adds(lake)[0]["stats"], parse_float=Decimal)["maxValues"]["amount"] == amounts[0].as_py()


def test_a_full_vacuum_by_deltalake_leaves_the_vectors(lake):
    feed_csv(lake, "id,v\n1,a\n2,b\n", *VECTORS)
    feed_csv(lake, "id,v\n1,x\n")
    lake.delta("t").vacuum(retention_hours=0, dry_run=False, enforce_retention_duration=False, full=True)
    assert lake.rows("t") == [(1, "x"), (2, "b")]


@pytest.mark.parametrize(
    ("damage", "why"),
    [
        (lambda path: path.unlink(), "is gone"),
        (lambda path: path.write_bytes(path.read_bytes()[:-3]), "is cut short"),
        (lambda path: path.write_bytes(path.read_bytes()[:-5] + b"\1" + path.read_bytes()[-4:]), "fails its checksum"),
    ],
)
def test_a_damaged_vector_is_an_error_and_revives_no_row(lake, damage, why):
    feed_csv(lake, "id,v\n1,a\n2,b\n", *VECTORS)
    feed_csv(lake, "id,v\n1,x\n")
    damage(*lake.path("t").glob("_dv/*"))
    assert why in lake.run("show", "t", code=1).stderr
    assert why in feed_csv(lake, "id,v\n2,y\n", code=1).table["error"]


def z85(data):
    digits = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#"
    words = [int.from_bytes(data[at : at + 4].ljust(4, b"\0")) for at in range(0, len(data), 4)]
    return "".join(digits[word // 85**place % 85] for word in words for place in range(4, -1, -1))


@pytest.mark.parametrize("storage", ["i", "p"])
def test_vectors_in_the_log_and_at_absolute_paths_are_read(lake, storage):
    feed_csv(lake, "id,v\n1,a\n2,b\n3,c\n", *VECTORS)
    feed_csv(lake, "id,v\n2,x\n")
    (file,) = lake.path("t").glob("_dv/*")
    commit = commit_path(lake.path("t"), 2)
    lines = [json.loads(line) for line in commit.read_text().splitlines()]
    vector = next(line["add"]["deletionVector"] for line in lines if "deletionVector" in line.get("add", {}))
    vector |= {"storageType": storage, "pathOrInlineDv": file.as_uri()}
    if storage == "i":
        vector["pathOrInlineDv"] = z85(file.read_bytes()[5:-4])
        del vector["offset"]
        file.unlink()
    commit.write_text("".join(json.dumps(line) + "\n" for line in lines))
    assert shown(lake) == lake.rows("t") == [(1, "a"), (2, "x"), (3, "c")]
    feed_csv(lake, "id,v\n3,y\n")
    assert lake.rows("t") == [(1, "a"), (2, "x"), (3, "y")]


@pytest.mark.parametrize("flags", [VECTORS, ("--key", "id")], ids=["marking", "rewriting"])
@pytest.mark.parametrize("make_key", [int, "{:07}".format], ids=["integers", "strings"])
def test_rows_are_found_across_row_groups_that_are_skipped_or_already_marked(lake, flags, make_key):
    """The table is large enough for a sample to choose which columns are compared first."""
    rows = {make_key(n): {"id": make_key(n), "at": 0, "a": n, "b": "b", "c": n % 7, "own": -n} for n in range(120_000)}
    table = pa.Table.from_pylist(list(rows.values()))
    write_deltalake(lake.path("t"), table)
    (add,) = last_adds(lake)
    pq.write_table(table, lake.path("t") / add["path"], row_group_size=5000)
    add["size"] = (lake.path("t") / add["path"]).stat().st_size
    commit_path(lake.path("t"), 1).write_text(json.dumps({"add": add}) + "\n")

    chance = random.Random(0)
    for load, spans in enumerate([[(0, 5000)], [(4000, 12_000), (110_000, 120_000)], [(0, 120_000)]], 1):
        keys = [make_key(n) for span in spans for n in chance.sample(range(*span), 5000)]
        same, rare, usual = keys[-20:], keys[-25:-20], keys[:-25]
        for key in usual:
            rows[key]["at"] = load
        for key in rare:
            rows[key]["b"] += "!"
        run = feed_arrow(lake, pa.Table.from_pylist([rows[key] for key in keys]).drop_columns("own"), *flags)
        assert run.counts == {"read": len(keys), "updated": len(keys) - len(same), "skipped": len(same)}
    assert sorted(lake.records("t"), key=lambda row: row["id"]) == list(rows.values())


def test_a_merge_opens_no_row_group_that_statistics_rule_out(lake):
    table = pa.table({"id": range(40_000), "v": ["old"] * 40_000})
    write_deltalake(lake.path("t"), table)
    (add,) = last_adds(lake)
    path = lake.path("t") / add["path"]
    pq.write_table(table, path, row_group_size=10_000)
    add["size"] = path.stat().st_size
    commit_path(lake.path("t"), 1).write_text(json.dumps({"add": add}) + "\n")
    whole, last = path.read_bytes(), pq.ParquetFile(path).metadata.row_group(3).column(0).dictionary_page_offset
    path.write_bytes(whole[:4] + bytes(last - 4) + whole[last:])
    assert feed_csv(lake, "id,v\n39998,new\n", *VECTORS).counts == {"read": 1, "updated": 1}
    path.write_bytes(whole)
    assert lake.rows("t")[-3:] == [(39_997, "old"), (39_998, "new"), (39_999, "old")]


def test_a_merge_that_rewrites_far_more_than_it_changes_names_the_flag(lake):
    feed_arrow(lake, pa.table({"id": range(600_000), "v": pa.repeat(0, 600_000)}), "--key", "id")
    assert "599,999 unchanged rows again to change 1. With --deletion-vectors" in feed_csv(lake, "id,v\n5,1\n").stderr
    assert "unchanged rows" not in feed_csv(lake, "id,v\n6,1\n", *VECTORS).stderr


def test_a_replaced_load_gives_back_the_rows_that_it_marked(lake, write):
    feed_csv(lake, "id,v\n1,a\n2,b\n3,c\n", *VECTORS)
    lake.load(write("t.csv", "id,v\n1,wrong\n"), "--load-id", "monday")
    lake.load(write("t.csv", "id,v\n2,right\n"), "--load-id", "monday", "--replace-load")
    assert lake.rows("t") == [(1, "a"), (2, "right"), (3, "c")]


def test_a_merge_that_is_killed_at_any_write_lands_once_on_the_rerun(lake, write):
    feed_csv(lake, "id,p,v\n1,a,0\n2,a,0\n3,b,0\n", "--key", "id", "--partition-by", "p")
    before, after = lake.rows("t"), [(1, "b", 1), (2, "a", 0), (3, "b", 0), (4, "c", 1)]
    load = (write("t.csv", "id,p,v\n1,b,1\n4,c,1\n"), "--deletion-vectors")
    for copy, step in each_step(lake, WRITES, *load):
        copy.load(*load, fault=f"kill_after:{step}", code=KILLED)
        assert copy.rows("t") in (before, after)
        copy.load(*load)
        assert copy.rows("t") == after


@pytest.mark.parametrize("traffic", ["shuffled truncations", "markers", "arrival"])
@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("layout", [(), ("--partition-by", "name")], ids=["plain", "partitioned"])
def test_random_changes_agree_with_the_model(lake, layout, mode, traffic):
    check_random_loads(lake, mode, traffic, seed=1, keys=30, loads=5, more_flags=("--deletion-vectors", *layout))
