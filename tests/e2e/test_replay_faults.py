"""A replay is killed at every step that writes, abandoned, maintained under and raced."""

import pytest

from harness.change_model import MODES, feed_ops, live
from harness.program import KILLED
from harness.replays import replay, replay_arguments
from harness.steps import SEAL, WRITES, copy_of, matching, paused
from harness.upkeep import NO_PAST, maintain

BEFORE, AFTER = [(3, "c")], [(1, "a"), (3, "c")]
TABLE_COMMIT = r"^claim (.*/)?t/_delta_log/\d+\.json$"


@pytest.fixture(params=["hard", "history"])
def loaded(request, lake):
    feed_ops(lake, "I,1,1,a I,2,1,a", *MODES[request.param])
    feed_ops(lake, "D,1,5, D,4,5,", "--load-id", "bad")
    feed_ops(lake, "I,3,2,c D,2,5,")
    return lake


def undo(lake, **options):
    return replay(lake, "bad", "--no-audit", skip=["bad"], **options)


def assert_late_rows_meet(lake, *, is_replayed):
    """Only the left-out load had deleted key 4."""
    feed_ops(lake, "I,2,3,late I,4,3,late")
    assert live(lake) == ([*AFTER, (4, "late")] if is_replayed else BEFORE)


@pytest.mark.parametrize("action", ["kill_before", "kill_after"])
def test_killed_at_any_write_it_lands_whole_and_once(loaded, tmp_path, action):
    undo(copy_of(loaded), trace=tmp_path / "trace")
    steps = matching((tmp_path / "trace").read_text().splitlines(), WRITES)
    assert matching(steps, TABLE_COMMIT)
    for number in range(1, len(steps) + 1):
        trial = copy_of(loaded)
        undo(trial, fault=f"{action}:{number}:{WRITES}", code=KILLED)
        assert live(trial) in (BEFORE, AFTER)
        undo(trial)
        assert (live(trial), trial.version("t")) == (AFTER, 4)
        assert_late_rows_meet(trial, is_replayed=True)


def test_maintenance_spares_a_pending_one_and_the_next_load_completes_it(loaded):
    undo(loaded, fault=f"kill_after:1:{SEAL}", code=KILLED)
    assert "would be finished first" in replay(loaded, "bad", "--dry-run").table["note"]
    report = maintain(loaded, *NO_PAST)
    assert (report["deleted_files"], len(report["notes"])) == (0, 1)
    assert_late_rows_meet(loaded, is_replayed=True)


def test_an_abandoned_one_counts_for_nothing(loaded):
    undo(loaded, fault=f"kill_before:1:{TABLE_COMMIT}", code=KILLED)
    assert "the table is as it was" in loaded.run("abandon", "t").stdout
    again = copy_of(loaded)
    assert_late_rows_meet(loaded, is_replayed=False)
    undo(again)
    assert_late_rows_meet(again, is_replayed=True)


def test_a_load_that_seals_first_is_replayed_too(loaded):
    with paused(loaded.start(*replay_arguments(loaded, "bad", skip=["bad"]), fault=f"stop_before:1:{SEAL}")) as resume:
        feed_ops(loaded, "I,4,3,d")
        resume()
    assert live(loaded) == [*AFTER, (4, "d")]
