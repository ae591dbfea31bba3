"""One run is held before each step that writes while another runs to its end. Then it goes on."""

import pyarrow as pa
import pytest
from deltalake import write_deltalake

from harness import program, singer
from harness.feeding import feed_csv
from harness.steps import COMMIT, SEAL, WRITES, each_step, paused_load


def races(lake, slow, fast):
    """Yields the lake and both runs of each interleaving."""
    for trial, at in each_step(lake, WRITES, *slow):
        with paused_load(trial, at, *slow) as resume:
            fast_run = trial.load(*fast)
            yield trial, resume(), fast_run


def statuses(*runs):
    return sorted(run.table["status"] for run in runs)


@pytest.mark.parametrize("flags", [(), ("--load-id", "n1")], ids=["same file", "same load id"])
def test_two_runs_of_one_load_land_it_once(lake, write, flags):
    load = (write("t.csv", "id\n1\n2\n"), *flags)
    for trial, slow, fast in races(lake, load, load):
        assert statuses(slow, fast) == ["loaded", "skipped"]
        assert (trial.rows("t"), trial.version("t")) == ([(1,), (2,)], 1)
        assert len(list(trial.path("t").glob("*.parquet"))) == 1


def test_two_files_that_race_to_create_a_table_both_land(lake, write):
    for trial, slow, fast in races(lake, [write("a/t.csv", "id\n1\n")], [write("b/t.csv", "id\n2\n3\n")]):
        assert (slow.counts, fast.counts) == ({"read": 1, "inserted": 1}, {"read": 2, "inserted": 2})
        assert (trial.rows("t"), trial.version("t")) == ([(1,), (2,), (3,)], 2)


def test_the_loser_of_a_race_to_create_a_table_takes_the_winners_types_and_key(lake, write):
    with paused_load(lake, f"1:{COMMIT}", write("t.csv", "id,v\n1,7\n")) as resume:
        feed_csv(lake, "id,v\n1,text\n", "--key", "id")
        assert resume().counts == {"read": 1, "updated": 1}
    assert lake.rows("t") == [(1, "7")]


def test_two_upserts_of_the_same_keys_leave_the_newest_of_each(lake, write):
    feed_csv(lake, "id,seq\n1,0\n2,0\n3,0\n", "--key", "id", "--order-by", "seq")
    one, other = write("a/t.csv", "id,seq\n1,2\n2,1\n4,2\n"), write("b/t.csv", "id,seq\n1,1\n2,2\n4,1\n")
    for trial, slow, fast in races(lake, [one], [other]):
        assert trial.rows("t") == [(1, 2), (2, 2), (3, 0), (4, 2)]
        assert slow.table["inserted"] + fast.table["inserted"] == 1
        assert sorted(run.table["version"] for run in (slow, fast)) == [2, 3]


def test_a_run_that_loses_a_race_for_its_files_loads_only_the_rest(lake, write):
    first = write("t/a.csv", "id\n1\n")
    write("t/b.csv", "id\n2\n")
    with paused_load(lake, f"1:{SEAL}", first.parent) as resume:
        lake.load(first, "--table", "t")
        assert resume().counts == {"read": 1, "inserted": 1}
    assert lake.rows("t") == [(1,), (2,)]


def test_a_pipe_that_loses_the_race_for_its_load_id_prints_the_winners_state(lake, write):
    stream = singer.schema("t", {"id": "integer"}) + singer.record("t", {"id": 1})
    longer = write("tap", stream + singer.record("t", {"id": 2}) + singer.state({"at": 2}))
    with longer.open() as pipe, paused_load(lake, f"1:{SEAL}", "-", "--load-id", "n1", stdin=pipe) as resume:
        lake.load("-", "--load-id", "n1", stdin=stream + singer.state({"at": 1}))
        slow = resume()
    assert (slow.table["status"], slow.loads[0]["state"]) == ("skipped", {"at": 1})
    assert lake.rows("t") == [(1,)]


def test_two_runs_that_add_different_columns_keep_both(lake, write):
    feed_csv(lake, "id\n1\n", "--key", "id")
    evolve = ("--schema-policy", "evolve")
    one, other = write("a/t.csv", "id,a\n1,x\n"), write("b/t.csv", "id,b\n1,y\n")
    for trial, _, _ in races(lake, [one, *evolve], [other, *evolve]):
        assert trial.records("t") == [{"id": 1, "a": "x", "b": "y"}]


@pytest.mark.parametrize(
    ("mode", "counts", "rows"),
    [
        ("append", {"read": 1, "inserted": 1}, [(1, "old"), (2, "ours"), (2, "theirs"), (3, "theirs")]),
        ("upsert", {"read": 1, "updated": 1}, [(1, "old"), (2, "ours"), (3, "theirs")]),
        ("overwrite", {"read": 1, "inserted": 1, "purged": 3}, [(2, "ours")]),
    ],
)
def test_rows_that_another_engine_commits_between_plan_and_commit_are_taken_into_account(
    lake, write, mode, counts, rows
):
    feed_csv(lake, "id,v\n1,old\n", "--key", "id")
    with paused_load(lake, f"1:{COMMIT}", write("t.csv", "id,v\n2,ours\n"), "--mode", mode) as resume:
        write_deltalake(lake.path("t"), pa.table({"id": [2, 3], "v": ["theirs"] * 2}), mode="append")
        run = resume()
    assert (run.counts, run.table["version"], lake.rows("t")) == (counts, 3, rows)


def test_a_row_that_another_engine_deletes_during_a_merge_stays_deleted(lake, write):
    feed_csv(lake, "id,v\n1,a\n2,b\n3,c\n", "--key", "id")
    with paused_load(lake, f"1:{COMMIT}", write("t.csv", "id,v\n1,x\n")) as resume:
        lake.delta("t").delete("id = 2")
        resume()
    assert lake.rows("t") == [(1, "x"), (3, "c")]


@pytest.mark.parametrize("step", [SEAL, COMMIT], ids=["seal", "commit"])
def test_a_load_whose_table_is_dropped_and_made_again_stays_out_of_the_new_one(lake, write, step):
    feed_csv(lake, "id\n1\n")
    path = write("t.csv", "id\n2\n")
    with paused_load(lake, f"1:{step}", path) as resume:
        lake.drop("t")
        feed_csv(lake, "id\n3\n")
        resume(code=75)
    assert lake.rows("t") == [(3,)]
    lake.load(path)
    assert lake.rows("t") == [(2,), (3,)]


def test_a_file_that_changes_while_it_is_read_exits_75_and_lands_nothing(lake, write):
    feed_csv(lake, "id\n0\n")
    lake.load(write("u.csv", "id\n0\n"))
    # Opening the second table comes between reading the first file and the end of the input.
    with paused_load(lake, "1:^get default/u/", write("t.csv", "id\n1\n"), write("u.csv", "id\n0\n")) as resume:
        write("t.csv", "id\n1\n2\n")
        resume(code=75)
    assert lake.rows("t") == [(0,)]


def test_a_crowd_that_loads_each_file_twice_lands_each_once(lake, write):
    paths = [write(f"{number}/t.csv", f"id\n{number}\n") for number in range(12)]
    runs = [program.finish(process) for process in [lake.start_load(path) for path in paths * 2]]
    assert statuses(*runs) == ["loaded"] * 12 + ["skipped"] * 12
    assert (lake.rows("t"), lake.version("t")) == ([(number,) for number in range(12)], 12)
