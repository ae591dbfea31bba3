"""`lakeload maintain` joins a lake table's small files, and changes no row."""

import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable, write_deltalake

from harness import program
from harness.feeding import feed_arrow, feed_csv
from harness.steps import COMMIT, WRITES, copy_of, matching, paused_load
from harness.table_folder import actions, contents
from harness.upkeep import NO_PAST, data_files, live_files, maintain, paused_maintenance

CHANGES = ("--key", "id", "--order-by", "at", "--op-column", "op", "--deletes", "hard")


def three_files(lake, *flags):
    for rows in ("9,i\n2,b", "5,e\n1,a", "7,g"):
        feed_csv(lake, f"id,v\n{rows}\n", *flags)
    return lake.rows("t")


def column_in_files(lake, column):
    return sorted(pq.read_table(lake.path("t") / file)[column].to_pylist() for file in live_files(lake))


def hidden_rows(lake):
    (folder,) = lake.path("t").glob("_lakeload/*/hidden")
    return sorted(pq.read_table(uri)["id"].to_pylist() for uri in DeltaTable(folder).file_uris())


@pytest.mark.parametrize(("flags", "order"), [(("--key", "id"), [1, 2, 5, 7, 9]), ((), [9, 2, 5, 1, 7])])
def test_small_files_are_joined_in_the_order_of_the_key_or_else_of_arrival(lake, flags, order):
    rows = three_files(lake, *flags)
    report = maintain(lake)
    assert (report["status"], report["compacted_files"], report["written_files"]) == ("maintained", 3, 1)
    assert (lake.rows("t"), column_in_files(lake, "id")) == (rows, [order])
    changes = actions(lake.path("t"), 4, "add") + actions(lake.path("t"), 4, "remove")
    assert [action["dataChange"] for action in changes] == [False] * 4
    assert len(lake.records("t", version=3)) == 5


def test_a_second_run_does_nothing(lake):
    three_files(lake, "--key", "id")
    tables = "default.t", "lakeload.audit"
    assert lake.run("maintain").stdout == "".join(f"{table}: compacted 3 files into 1\n" for table in tables)
    before = contents(lake.folder)
    assert lake.run("maintain").stdout == "".join(f"{table}: nothing to do\n" for table in tables)
    assert contents(lake.folder) == before


def test_the_cluster_key_outranks_the_merge_key(lake):
    feed_csv(lake, "id,v\n1,z\n2,x\n", "--key", "id", "--cluster-by", "v")
    feed_csv(lake, "id,v\n3,y\n")
    maintain(lake)
    assert column_in_files(lake, "v") == [["x", "y", "z"]]


def test_other_cluster_columns_for_a_table_that_exists_are_warned_of(lake):
    feed_csv(lake, "id,v\n1,z\n", "--cluster-by", "v")
    assert "--cluster-by" not in feed_csv(lake, "id,v\n2,x\n", "--cluster-by", "V").stderr
    assert "stays clustered by v" in feed_csv(lake, "id,v\n3,y\n", "--cluster-by", "id").stderr
    maintain(lake)
    assert column_in_files(lake, "v") == [["x", "y", "z"]]


def test_a_table_clustered_by_none_is_sorted_by_its_key(lake):
    feed_csv(lake, "id,v\n2,z\n3,x\n", "--key", "id", "--cluster-by", "none")
    feed_csv(lake, "id,v\n1,y\n")
    maintain(lake)
    assert column_in_files(lake, "id") == [[1, 2, 3]]


def test_partitions_stay_apart_and_deletion_vectors_are_folded_in(lake):
    rows = "".join(f"{n},{'abc'[n % 3]},0\n" for n in range(30))
    feed_csv(lake, f"id,p,v\n{rows}", "--key", "id", "--partition-by", "p", "--deletion-vectors")
    feed_csv(lake, "id,p,v\n0,a,1\n1,a,1\n")
    assert sum("deletionVector" in add for add in actions(lake.path("t"), 2, "add")) == 2
    rows = lake.rows("t")
    report = maintain(lake, *NO_PAST)
    assert (report["compacted_files"], report["written_files"], lake.rows("t")) == (3, 2, rows)
    assert column_in_files(lake, "id") == [[0, 1, *range(3, 30, 3)], [*range(2, 30, 3)], [*range(4, 30, 3)]]
    assert data_files(lake.path("t")) == live_files(lake)


def test_more_rows_than_fit_in_memory_are_sorted_and_full_files_are_not_joined_again(lake):
    ids = random.Random(1).sample(range(3000), 3000)
    for part in (ids[:1000], ids[1000:2000], ids[2000:]):
        feed_arrow(lake, pa.table({"id": part, "v": pa.repeat("x" * 100_000, 1000)}), "--key", "id")
    report = maintain(lake, "--memory", "32MiB")
    files = [pq.read_table(lake.path("t") / file, columns=["id"])["id"].to_pylist() for file in live_files(lake)]
    assert (report["written_files"], [id for file in sorted(files) for id in file]) == (2, sorted(ids))
    assert maintain(lake)["compacted_files"] == 0


def test_an_append_that_lands_meanwhile_is_kept_and_undoes_nothing(lake):
    rows = three_files(lake)
    with paused_maintenance(lake, f"1:{COMMIT}") as resume:
        feed_csv(lake, "id,v\n10,j\n")
        assert resume()["compacted_files"] == 3
    assert lake.rows("t") == [*rows, (10, "j")]


def test_a_merge_that_lands_meanwhile_is_not_undone(lake):
    three_files(lake, "--key", "id")
    with paused_maintenance(lake, f"1:{COMMIT}", *NO_PAST) as resume:
        feed_csv(lake, "id,v\n1,new\n")
        assert resume()["written_files"] == 1
    assert lake.rows("t") == [(1, "new"), (2, "b"), (5, "e"), (7, "g"), (9, "i")]
    assert data_files(lake.path("t")) == live_files(lake)


def test_a_merge_that_was_planned_before_it_doubles_no_row(lake, write):
    three_files(lake, "--key", "id")
    with paused_load(lake, f"1:{COMMIT}", write("t.csv", "id,v\n1,new\n")) as resume:
        assert maintain(lake, *NO_PAST)["compacted_files"] == 3
        resume()
    assert lake.rows("t") == [(1, "new"), (2, "b"), (5, "e"), (7, "g"), (9, "i")]


def test_a_kill_at_any_step_loses_nothing_and_the_next_run_finishes(lake, tmp_path):
    rows = three_files(lake, "--key", "id")
    maintain(copy_of(lake), *NO_PAST, trace=tmp_path / "trace")
    steps = matching((tmp_path / "trace").read_text().splitlines(), WRITES)
    assert matching(steps, COMMIT)
    for number in range(1, len(steps) + 1):
        copy = copy_of(lake)
        copy.run("maintain", *NO_PAST, fault=f"kill_after:{number}:{WRITES}", code=program.KILLED)
        assert copy.rows("t") == rows
        maintain(copy, *NO_PAST, "--abandoned-after", "0")
        assert (copy.rows("t"), len(data_files(copy.path("t")))) == (rows, 1)


@pytest.mark.parametrize("flags", [(), ("--key", "id")])
def test_a_load_is_replaced_after_its_rows_were_compacted(lake, flags):
    feed_csv(lake, "id\n1\n", "--load-id", "a", *flags)
    feed_csv(lake, "id\n2\n")
    assert maintain(lake)["compacted_files"] == 2
    feed_csv(lake, "id\n3\n", "--load-id", "a", "--replace-load")
    assert lake.rows("t") == [(2,), (3,)]


def test_hidden_changes_are_compacted_but_for_those_of_a_load_that_may_be_tried_again(lake):
    feed_csv(lake, "id,at,op\n1,5,I\n4,5,D\n", *CHANGES)
    feed_csv(lake, "id,at,op\n3,5,D\n")
    feed_csv(lake, "id,at,op\n2,5,D\n", fault=r"kill_after:1:^claim .*/hidden/_delta_log/", code=program.KILLED)
    maintain(lake, *NO_PAST)
    assert hidden_rows(lake) == [[2], [3, 4]]
    assert len(list(lake.path("t").glob("_lakeload/*/hidden/*.parquet"))) == 2
    assert feed_csv(lake, "id,at,op\n2,1,I\n3,1,I\n4,1,I\n").counts == {"read": 3, "skipped": 3}


def test_a_dry_run_writes_nothing_and_tells_what_would_be_done(lake):
    three_files(lake, "--key", "id")
    feed_csv(lake, "id,v\n7,new\n")
    before = contents(lake.folder)
    report = maintain(lake, "--dry-run", *NO_PAST)
    assert (report["status"], report["compacted_files"], report["deleted_files"]) == ("planned", 3, 1)
    assert contents(lake.folder) == before


def test_a_table_that_fails_does_not_stop_the_others_and_others_tables_must_be_named(lake, write):
    for name in ("a", "z"):
        for number in (1, 2):
            lake.load(write(f"{name}{number}.csv", f"id\n{number}\n"), "--table", name)
    for number in (1, 2):
        write_deltalake(lake.path("theirs"), pa.table({"id": [number]}), mode="append")
    next(lake.path("a").glob("*.parquet")).unlink()
    (run,) = lake.run("maintain", "--json", code=1).loads
    assert [(each["table"], each["status"]) for each in run["tables"]] == [
        ("default.a", "failed"),
        ("default.z", "maintained"),
        ("lakeload.audit", "maintained"),
    ]
    assert "is gone" in run["tables"][0]["error"]
    run = lake.run("maintain", "nope", "theirs", code=2)
    assert "there is no table default.nope" in run.stderr
    assert "default.theirs: compacted 2 files into 1" in run.stdout


def test_a_destination_with_no_tables_is_taken_for_a_mistake(lake):
    assert "there are no tables in" in lake.run("maintain", code=2).stderr
