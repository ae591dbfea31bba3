"""Options for changes that make no sense, alone or with the table, are refused by name before any write."""

import pytest

from harness.change_model import MODES, feed_ops, live
from harness.feeding import feed_csv
from harness.table_folder import contents

ROWS = "op,id,seq,v\nI,1,1,a\n"
CHANGES = "--key id --op-column op --order-by seq"


@pytest.mark.parametrize(
    ("flags", "named"),
    [
        ("--op-column op", "--key"),
        ("--deleted-when v", "--key"),
        ("--mode history", "--key"),
        (f"{CHANGES} --mode append", "append"),
        (f"{CHANGES} --deletes gently", "gently"),
        (f"{CHANGES} --deletes hard --tombstone-lifetime 30", "--tombstone-lifetime"),
        (f"{CHANGES} --deletes hard --tombstone-lifetime=-1d", "--tombstone-lifetime"),
        (f"{CHANGES} --deletes hard --tombstone-lifetime 1fortnight", "--tombstone-lifetime"),
        (f"{CHANGES} --deletes hard --tombstone-lifetime 99999999999999999d", "--tombstone-lifetime"),
        (f"{CHANGES} --track v", "history"),
        (f"{CHANGES} --meta-columns removed=v", "removed"),
        (f"{CHANGES} --meta-columns deleted", "--meta-columns"),
        (f"{CHANGES} --meta-columns deleted=none,deleted_at=none", "deleted_at"),
        (f"{CHANGES} --meta-columns deleted=flag,deleted_at=flag", "flag"),
        (f"{CHANGES} --mode history --meta-columns valid_to=none", "valid_to"),
        ("--key id,_is_deleted --op-column op", "_is_deleted"),
        ("--key id,_valid_from --op-column op --order-by seq --mode history", "_valid_from"),
        ("--key id,since --op-column op --mode history --meta-columns valid_from=since", "since"),
    ],
)
def test_options_that_make_no_sense_are_bad_usage(lake, flags, named):
    assert named in feed_csv(lake, ROWS, *flags.split(), code=2).stderr.splitlines()[-1]
    assert lake.tables() == []


@pytest.mark.parametrize(
    "flags", ["--op-column", "--deleted-when", "--mode history --track", "--mode history --untracked"]
)
def test_a_column_that_the_input_lacks_is_named(lake, flags):
    run = feed_csv(lake, ROWS, "--key", "id", *flags.split(), "misspelt", code=None)
    assert run.code in (1, 2)
    assert "misspelt" in run.loads[0]["error"]
    assert lake.tables() == []


@pytest.mark.parametrize(
    ("flag", "mode", "after"),
    [("--deleted-when", "hard", []), ("--track", "history", [(1, 0), (1, 1)])],
)
def test_a_remembered_column_that_has_another_name_now_is_refused(lake, flag, mode, after):
    feed_csv(lake, "id,old\n1,0\n", "--key", "id", "--rename", "old=new", flag, "old", *MODES[mode])
    assert f"remembers {flag} old" in feed_csv(lake, "id,new\n1,1\n", code=1).stderr
    assert lake.rows("t", "id", "new") == [(1, 0)]
    feed_csv(lake, "id,new\n1,1\n", flag, "new")
    assert lake.rows("t", "id", "new") == after


@pytest.mark.parametrize(("mode", "column"), [("soft", "_is_deleted"), ("history", "_valid_to")])
def test_an_input_column_with_the_name_of_a_bookkeeping_column_is_refused(lake, mode, column):
    run = feed_ops(lake, "I,1,1,a", *MODES[mode], header=f"op,id,seq,{column}", code=None)
    assert run.code in (1, 2)
    assert column in run.loads[0]["error"]
    assert lake.tables() == []


@pytest.mark.parametrize(("first", "then"), [("soft", "hard"), ("hard", "soft")])
def test_the_other_kind_of_deletes_needs_a_full_refresh_which_replaces_the_table(lake, first, then):
    feed_ops(lake, "I,1,1,a I,2,9,b D,3,9,", "--deletes", first)
    before = contents(lake.folder)
    assert "--full-refresh" in feed_ops(lake, "D,1,2,", "--deletes", then, "--force", code=1).stderr
    assert contents(lake.folder) == before

    feed_ops(lake, "I,2,1,c I,4,1,d", "--deletes", then, "--full-refresh")
    assert lake.rows("t", "id", "v") == [(2, "c"), (4, "d")]
    feed_ops(lake, "D,4,2, I,3,1,e")
    assert live(lake) == [(2, "c"), (3, "e")]
    assert lake.rows("t", "id") == [(2,), (3,), *[(4,)] * (then == "soft")]


@pytest.mark.parametrize("flags", [(), ("--full-refresh",)])
@pytest.mark.parametrize(("first", "then"), [("upsert", "history"), ("history", "upsert"), ("history", "overwrite")])
def test_a_table_cannot_go_to_or_from_history(lake, first, then, flags):
    feed_ops(lake, "I,1,1,a", "--mode", first)
    before = contents(lake.folder)
    assert "history" in feed_ops(lake, "U,1,2,b", "--mode", then, *flags, code=1).table["error"]
    assert contents(lake.folder) == before
