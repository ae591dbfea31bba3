"""A ledger is JSON, so it cannot hold every name that a file system can."""

import os
import sqlite3
from contextlib import closing

LATIN_1 = [os.fsdecode(b"caf\xe8"), os.fsdecode(b"caf\xe9")]


def test_a_load_id_that_the_ledger_could_not_find_again_is_refused(lake, write):
    series = write(f"series/load_id={LATIN_1[0]}/part.csv", "id\n1\n").parents[1]
    assert "is not UTF-8 text" in lake.load(series, "--table", "t", code=2).stderr
    assert "t" not in lake.tables()


def test_two_files_whose_names_differ_only_in_such_bytes_are_each_loaded_once(lake, write):
    for name, value in zip(LATIN_1, ("old", "new"), strict=True):
        folder = write(f"files/{name}.csv", f"id,v\n1,{value}\n").parent
        assert lake.load(folder, "--table", "t", "--key", "id").counts["read"] == 1
    assert lake.load(folder, "--table", "t").table["status"] == "skipped"
    assert lake.rows("t", "id", "v") == [(1, "new")]


def test_a_database_in_such_a_folder_goes_on_from_its_checkpoint(lake, write):
    path = write(f"{LATIN_1[0]}/shop.db", "")
    for key in (1, 2):
        with closing(sqlite3.connect(path)) as connection:
            connection.executescript(f"CREATE TABLE IF NOT EXISTS t (id integer); INSERT INTO t VALUES ({key})")
        lake.load(f"sqlite:{path}", "--source-table", "t", "--capture", "cursor", "--cursor", "id", "--mode", "append")
    assert lake.rows("t") == [(1,), (2,)]
