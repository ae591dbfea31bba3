"""What --max-delete counts, and what a refusal leaves."""

import random
import re

import pytest

from harness.change_model import MODES, TRAFFIC, feed_changes, feed_ops, live, random_loads
from harness.replays import feed
from harness.steps import SEAL, matching, paused_load, traced_load
from harness.target import LOG_BASED, delete, rows

FOUR = "I,1,1,a I,2,1,a I,3,1,a I,4,1,a"
NONE = ("--max-delete", "0%")


def figures(run):
    """The rows that a refused load would delete, and the live rows."""
    return tuple(map(int, re.search(r"would delete (\d+) of (\d+) live row", run.loads[-1]["error"]).groups()))


def files_of(lake):
    """The table's, the manifests and the hidden changes, but not the note of how the last run ended."""
    files = (path for path in lake.path("t").rglob("*") if path.suffix == ".parquet" or path.name[0].isdigit())
    return {path: path.read_bytes() for path in files if path.is_file()}


@pytest.mark.parametrize("mode", ["soft", "hard", "history"])
def test_a_refusal_gives_the_way_on_and_leaves_every_file_as_it_was(lake, mode):
    feed_ops(lake, FOUR, *MODES[mode])
    before = files_of(lake)
    run = feed_ops(lake, "D,1,2, D,2,2, I,5,2,b", "--max-delete", "49.5%", "--force", code=1)
    assert "2 of 4 live rows (50%), and --max-delete allows 49.5%" in run.stderr
    assert "run it once with --max-delete 50%" in run.stderr
    assert files_of(lake) == before
    feed_ops(lake, "D,1,2, D,2,2, I,5,2,b", "--max-delete", "50%")
    assert live(lake, "id") == [(3,), (4,), (5,)]


@pytest.mark.parametrize("mode", ["soft", "hard", "history"])
def test_truncations_and_absent_keys_count_among_the_live_rows_alone(lake, mode):
    feed_ops(lake, FOUR + " I,5,1,a D,5,2, I,6,9,a", *MODES[mode])
    assert figures(feed_ops(lake, "T,,5, I,1,6,b", *NONE, code=1)) == (3, 5)
    assert figures(feed_ops(lake, "U,1,6,b I,7,6,b", "--full-refresh", *NONE, code=1)) == (4, 5)
    assert figures(feed_ops(lake, "", "--full-refresh", "--allow-empty", *NONE, code=1)) == (5, 5)
    feed_ops(lake, "D,5,3, D,6,8, D,99,1, T,,0,", *NONE)


@pytest.mark.parametrize("mode", ["soft", "hard", "history"])
@pytest.mark.parametrize("traffic", ["shuffled truncations", "shuffled ties", "arrival truncations"])
def test_the_figures_are_those_of_the_load_when_it_is_let_through(lake, mode, traffic):
    refusals = 0
    for number, changes in enumerate(random_loads(random.Random(traffic), TRAFFIC[traffic], 40, 9)):
        before = set(live(lake, "id")) if number else set()
        capped = feed_changes(lake, changes, *MODES[mode], *NONE, code=None)
        if capped.code:
            feed_changes(lake, changes, *MODES[mode])
            refusals += 1
        lost = len(before - set(live(lake, "id")))
        assert figures(capped) == (lost, len(before)) if capped.code else lost == 0
    assert refusals


def test_an_overwrite_and_a_replacement_count_by_how_much_they_shrink_the_table(lake):
    feed(lake, "n1", "1,a 2,a")
    feed(lake, "n2", "3,a 4,a 5,a")
    assert figures(feed(lake, "n3", "7,b", "--mode", "overwrite", *NONE, code=1)) == (4, 5)
    assert figures(feed(lake, "n3", "7,b 8,b", "--full-refresh", *NONE, code=1)) == (3, 5)
    assert figures(feed(lake, "n2", "3,b", "--replace-load", *NONE, code=1)) == (2, 5)
    feed(lake, "n3", "6,b 7,b 8,b 9,b 10,b", "--mode", "overwrite", *NONE)


def test_an_overwrite_of_softly_deleted_rows_compares_live_rows(lake):
    feed_ops(lake, FOUR + " D,4,2,")
    assert figures(feed_ops(lake, "I,7,1,a I,8,1,a D,9,1,", "--mode", "overwrite", *NONE, code=1)) == (1, 3)


def test_a_refused_diff_keeps_its_checkpoint(lake, write):
    diff = ("--capture", "diff", "--table", "t", "--key", "id")
    lake.load(write("monday.csv", "id,v\n1,a\n2,a\n3,a\n"), *diff)
    tuesday = write("tuesday.csv", "id,v\n1,a\n")
    assert figures(lake.load(tuesday, *diff, *NONE, code=1)) == (2, 3)
    assert lake.load(tuesday, *diff).counts == {"read": 3, "deleted": 2, "skipped": 1}


def test_the_deletes_that_a_singer_stream_marks_count(lake):
    lake.load("-", stdin=LOG_BASED + rows("a", 1, 2, 3) + delete(3))
    assert figures(lake.load("-", *NONE, stdin=LOG_BASED + delete(1) + delete(3), code=1)) == (1, 2)


def test_a_load_that_cannot_delete_too_much_reads_no_data_before_its_seal(lake):
    def opened(changes, *flags):
        arguments = ("-", "--format", "csv", "--table", "t", *flags)
        _, steps = traced_load(lake, *arguments, stdin=f"op,id,seq,v\n{changes}\n")
        return len(matching(steps[: steps.index(matching(steps, SEAL)[0])], r"^open .*\.parquet$"))

    feed_ops(lake, FOUR, "--deletes", "hard")
    assert opened("U,1,2,b", *NONE) == 0
    assert opened("D,1,3,", "--max-delete", "90%") == 0
    assert opened("D,2,0,", *NONE) > 0


def test_the_share_is_judged_again_if_another_load_lands_first(lake):
    feed_ops(lake, FOUR, "--deletes", "hard")
    changes = lake.folder.parent / "t.csv"
    changes.write_text("op,id,seq,v\nD,1,2,\n")
    with paused_load(lake, f"1:{SEAL}", changes, "--max-delete", "30%") as resume:
        feed_ops(lake, "D,3,2, D,4,2,")
        assert figures(resume(code=1)) == (1, 2)
    assert live(lake, "id") == [(1,), (2,)]
