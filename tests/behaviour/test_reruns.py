"""What it means to run a load again: files, pipes and load ids."""

import pytest

from harness import singer
from harness.feeding import feed_csv


def statuses(run):
    return [(load["load_id"], table["status"]) for load in run.loads for table in load["tables"]]


def stream(ids, bookmark):
    rows = singer.records("t", [{"id": each} for each in ids])
    return singer.schema("t", {"id": "integer"}) + rows + singer.state({"at": bookmark})


def test_an_unchanged_file_is_skipped_unless_forced(dest, write):
    path = write("t.csv", "id\n1\n")
    dest.load(path)
    version = dest.version("t")
    again = dest.load(path)
    assert (again.table["status"], again.counts, dest.version("t")) == ("skipped", {}, version)
    assert dest.load(path, "--force").counts == {"read": 1, "inserted": 1}
    assert dest.rows("t") == [(1,), (1,)]


def test_a_folder_that_gained_a_file_loads_only_that_file(dest, write):
    folder = write("t/a.csv", "id\n1\n").parent
    dest.load(folder)
    write("t/b.csv", "id\n2\n")
    assert dest.load(folder).counts == {"read": 1, "inserted": 1}
    assert dest.rows("t") == [(1,), (2,)]


def test_a_keyed_file_is_loaded_whenever_it_changes_even_back_to_older_content(dest, write):
    for value in "aba":
        dest.load(write("t.csv", f"id,v\n1,{value}\n"), "--key", "id")
        assert dest.rows("t") == [(1, value)]


def test_an_appended_file_that_changed_is_refused_with_the_ways_on(dest, write):
    dest.load(write("t.csv", "id\n1\n"))
    path = write("t.csv", "id\n1\n2\n")
    error = dest.load(path, code=1).table["error"]
    assert [way for way in ("--key", "--mode overwrite", "--load-id", "--force") if way not in error] == []
    assert dest.rows("t") == [(1,)]
    dest.load(path, "--key", "id")
    assert dest.rows("t") == [(1,), (2,)]


def test_a_file_appended_from_another_path_is_skipped_with_a_warning(dest, write):
    dest.load(write("monday/t.csv", "id\n1\n"))
    run = dest.load(write("tuesday/t.csv", "id\n1\n"))
    assert run.table["status"] == "skipped"
    assert "monday/t.csv" in run.stderr
    assert dest.rows("t") == [(1,)]


def test_an_overwrite_reads_all_of_its_files_or_none(dest, write):
    write("t/a.csv", "id\n1\n")
    overwrite = (write("t/b.csv", "id\n2\n").parent, "--mode", "overwrite")
    dest.load(*overwrite)
    assert dest.load(*overwrite).table["status"] == "skipped"
    write("t/b.csv", "id\n3\n")
    assert dest.load(*overwrite).counts == {"read": 2, "inserted": 2} | dest.overwritten(2)
    assert dest.rows("t") == [(1,), (3,)]


def test_an_overwrite_is_repeated_once_it_is_not_the_latest_load(dest, write):
    overwrite = (write("t.csv", "id\n1\n"), "--mode", "overwrite")
    dest.load(*overwrite)
    feed_csv(dest, "id\n2\n", "--mode", "append")
    assert dest.load(*overwrite).counts == {"read": 1, "inserted": 1} | dest.overwritten(2)
    assert dest.rows("t") == [(1,)]


def test_an_overwrite_is_repeated_if_it_only_replaced_an_earlier_load(lake, write):
    feed_csv(lake, "id\n1\n", "--load-id", "n1", "--mode", "overwrite")
    feed_csv(lake, "id\n2\n", "--mode", "append")
    overwrite = (write("t.csv", "id\n3\n"), "--mode", "overwrite")
    lake.load(*overwrite, "--load-id", "n1", "--replace-load")
    assert lake.rows("t") == [(2,), (3,)]
    lake.load(*overwrite)
    assert lake.rows("t") == [(3,)]


def test_a_known_load_id_is_skipped_with_the_same_content_and_refused_with_other(dest, write):
    dest.load(write("t.csv", "id\n1\n"), "--load-id", "n1")
    assert statuses(dest.load(write("moved/t.csv", "id\n1\n"), "--load-id", "n1")) == [("n1", "skipped")]
    assert "--replace-load" in dest.load(write("t.csv", "id\n2\n"), "--load-id", "n1", code=1).stderr
    assert dest.rows("t") == [(1,)]


def test_a_new_load_id_loads_a_file_that_would_be_skipped_or_refused(dest, write):
    for load_id, value in (("n1", 1), ("n2", 1), ("n3", 2)):
        dest.load(write("t.csv", f"id\n{value}\n"), "--load-id", load_id)
    assert dest.rows("t") == [(1,), (1,), (2,)]


def test_a_pipe_with_a_known_load_id_is_drained_and_gets_the_stored_state(dest):
    dest.load("-", "--load-id", "n1", stdin=stream([1, 2], 2))
    run = dest.load("-", "--load-id", "n1", stdin=stream(range(20_000), 20_000))
    assert (statuses(run), run.loads[0]["state"]) == ([("n1", "skipped")], {"at": 2})
    assert dest.rows("t") == [(1,), (2,)]


def test_a_keyless_pipe_with_no_load_id_lands_again(dest):
    for _ in range(2):
        assert dest.load("-", stdin=stream([1], 1)).loads[0]["state"] == {"at": 1}
    assert dest.rows("t") == [(1,), (1,)]


def test_load_id_folders_load_in_name_order_and_each_once(dest, write):
    write("t/load_id=02/part.csv", "id,v\n1,second\n")
    folder = write("t/load_id=01/part.csv", "id,v\n1,first\n2,first\n").parents[1]
    assert statuses(dest.load(folder, "--key", "id")) == [("01", "loaded"), ("02", "loaded")]
    write("t/load_id=03/part.csv", "id,v\n3,third\n")
    assert statuses(dest.load(folder)) == [("01", "skipped"), ("02", "skipped"), ("03", "loaded")]
    assert dest.rows("t") == [(1, "second"), (2, "first"), (3, "third")]


def test_since_load_leaves_out_the_folders_up_to_and_including_that_one(dest, write):
    paths = [write(f"t/load_id=0{number}/part.csv", f"id\n{number}\n") for number in (1, 2, 3)]
    assert statuses(dest.load(paths[0].parents[1], "--since-load", "02")) == [("03", "loaded")]
    assert dest.rows("t") == [(3,)]


def test_replacing_an_appended_load_swaps_its_rows_alone_and_once(dest, write):
    dest.load(write("t.csv", "id\n1\n2\n"), "--load-id", "n1")
    dest.load(write("t.csv", "id\n2\n"), "--load-id", "n2")
    replace = (write("t.csv", "id\n3\n"), "--load-id", "n1", "--replace-load")
    assert dest.load(*replace).counts == {"read": 1, "inserted": 1} | dest.overwritten(2)
    assert dest.load(*replace).table["status"] == "skipped"
    assert dest.rows("t") == [(2,), (3,)]


def test_replacing_an_upserted_load_undoes_it_and_keeps_what_later_loads_did(dest, write):
    dest.load(write("t.csv", "id,v\n1,n1\n2,n1\n"), "--load-id", "n1", "--key", "id")
    dest.load(write("t.csv", "id,v\n1,wrong\n3,wrong\n"), "--load-id", "n2")
    dest.load(write("t.csv", "id,v\n4,n3\n"), "--load-id", "n3")
    dest.load(write("t.csv", "id,v\n2,right\n4,right\n"), "--load-id", "n2", "--replace-load")
    assert dest.rows("t") == [(1, "n1"), (2, "right"), (4, "n3")]


@pytest.mark.parametrize("again", ["t.csv", "moved/t.csv"])
def test_a_file_is_still_known_after_the_load_that_doubled_it_is_replaced(lake, write, again):
    lake.load(write("t.csv", "id\n1\n"))
    lake.load(write("t.csv", "id\n1\n"), "--load-id", "n2")
    lake.load(write("right/t.csv", "id\n2\n"), "--load-id", "n2", "--replace-load")
    assert lake.load(write(again, "id\n1\n")).table["status"] == "skipped"
    assert lake.rows("t") == [(1,), (2,)]


def test_of_the_loads_with_one_id_only_the_files_of_the_replaced_one_are_forgotten(lake, write):
    paths = [write(f"{number}/t.csv", f"id\n{number}\n") for number in (1, 2, 3, 4)]
    for path, flag in zip(paths, ("--force", "--force", "--replace-load", "--force"), strict=True):
        lake.load(path, "--load-id", "n1", flag)
        if flag == "--replace-load":
            assert lake.load(paths[0]).table["status"] == "skipped"
    assert [lake.load(path).table["status"] for path in paths] == ["skipped", "loaded", "skipped", "skipped"]
    assert lake.rows("t") == [(1,), (2,), (3,), (4,)]


def test_a_dropped_table_forgets_its_loads_and_its_key(dest, write):
    path = write("t.csv", "id\n1\n1\n")
    dest.load(path, "--key", "id", "--load-id", "n1")
    dest.drop("t")
    assert dest.load(path, "--load-id", "n1").counts == {"read": 2, "inserted": 2}
    assert dest.rows("t") == [(1,), (1,)]


def test_a_dry_run_writes_nothing_and_does_not_count_as_a_load(dest, write):
    path = write("t.csv", "id\n1\n")
    assert dest.load(path, "--dry-run").table["status"] == "planned"
    assert dest.tables() == []
    assert dest.load(path).counts == {"read": 1, "inserted": 1}

    version = dest.version("t")
    run = dest.load("-", "--dry-run", "--mode", "overwrite", stdin=stream([2], 2))
    assert (run.table["status"], run.loads[0]["state"]) == ("planned", None)
    assert (dest.version("t"), dest.rows("t")) == (version, [(1,)])
