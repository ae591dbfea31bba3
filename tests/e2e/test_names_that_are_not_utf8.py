"""A ledger is JSON, so it cannot hold every name that a file system can."""

import os

LATIN_1 = [os.fsdecode(b"caf\xe8"), os.fsdecode(b"caf\xe9")]


def test_a_load_id_that_the_ledger_could_not_find_again_is_refused(lake, write):
    series = write(f"series/load_id={LATIN_1[0]}/part.csv", "id\n1\n").parents[1]
    assert "is not UTF-8 text" in lake.load(series, "--table", "t", code=2).stderr
    assert "t" not in lake.tables()


def test_a_rerun_skips_both_of_two_files_whose_names_the_ledger_spells_alike(lake, write):
    write(f"files/{LATIN_1[0]}.csv", "id,v\n1,old\n")
    folder = write(f"files/{LATIN_1[1]}.csv", "id,v\n1,new\n").parent
    lake.load(folder, "--table", "t", "--key", "id")
    assert lake.load(folder, "--table", "t").table["status"] == "skipped"
    assert lake.rows("t", "id", "v") == [(1, "new")]
