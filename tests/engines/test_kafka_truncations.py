"""A truncation has no message key, so it may come before its table can be made."""

import pytest

from harness.kafka_events import event, inserted, inserts, live_rows
from harness.rejects import REJECT, places
from harness.steps import FINISH, each_step

TRUNCATION = (None, event("t", None, None, 10, "u")[1] | {"after": None})
# More than a batch holds.
PADDING = [({"id": 1}, event("c", 1, "n1", 1)[1] | {"padding": "x" * 900_000})] * 6


@pytest.mark.parametrize("between", [[], PADDING], ids=["one batch", "several batches"])
def test_a_truncation_before_the_first_row_holds_back_older_rows(lake, topic, between):
    topic.send(*inserts([1]), TRUNCATION, *between, *inserts([5, 20], "u"))
    assert "not kept" not in lake.load(topic.url).stderr
    assert live_rows(lake, "u") == inserted([20])
    topic.send(*inserts([6, 21], "u"))
    lake.load(topic.url)
    assert live_rows(lake, "u") == inserted([20, 21])


def test_a_truncation_that_waits_outlasts_a_kill_after_any_commit(lake, topic):
    topic.send(*inserts([1]), *PADDING, TRUNCATION, *PADDING, *PADDING, *inserts([5, 20], "u"))
    arguments = (topic.url, "--commit-rows", "1")
    for trial, at in each_step(lake, FINISH, *arguments):
        # How many commits there are depends on how the messages arrive, so a run may end before the last step.
        trial.load(*arguments, fault=f"kill_after:{at}", code=None)
        trial.load(*arguments)
        assert live_rows(trial, "u") == inserted([20])


def test_a_truncation_of_a_table_that_never_has_a_row_is_warned_of(lake, topic):
    topic.send(*inserts([1]), TRUNCATION)
    assert "offset 1: the truncation of shop.public.u is not kept" in lake.load(topic.url).stderr
    assert lake.tables() == ["t"]
    topic.send(*inserts([5, 20], "u"))
    lake.load(topic.url, "--full-refresh")
    assert live_rows(lake, "u") == inserted([20])


def test_a_bad_event_after_a_first_truncation_is_set_aside(lake, topic):
    topic.send(*inserts([1]), TRUNCATION, event("z", 3, "bad", 15), *inserts([5, 20], "u"))
    lake.load(topic.url, *REJECT)
    assert (live_rows(lake, "u"), places(lake)) == (inserted([20]), [2])
