"""The two halves of a change of key are in two partitions, and the new key's row has a value that is unavailable."""

import time

import pytest

from harness.following import following
from harness.kafka_events import event, inserts, live_rows, tombstone

# By partition. The old key's value changes just before it moves.
HALVES = [
    [event("u", 1, "latest", 5), (*event("d", 1, None, 10), {"__debezium.newkey": {"id": 2}}), tombstone(1)],
    [(*event("c", 2, "__debezium_unavailable_value", 10), {"__debezium.oldkey": {"id": 1}})],
]


@pytest.fixture
def topic(broker):
    topic = broker.new_topic(partitions=2)
    topic.send(*inserts([1]))
    return topic


@pytest.mark.parametrize("options", [("--deletes", "hard"), ("--mode", "history")], ids=" ".join)
@pytest.mark.parametrize("order", [(0, 1), (1, 0)], ids=["old key first", "new key first"])
def test_the_value_moves_when_a_commit_is_due_between_the_halves(lake, topic, order, options):
    with following(lake, topic.url, *options, "--commit-rows", 1) as follower:
        follower.wait_for_reads(1)
        for partition in order:
            topic.send(*HALVES[partition], partition=partition)
            time.sleep(0.3)
        follower.wait_for_reads(4)
    assert live_rows(lake) == [(2, "latest")]


def test_the_value_moves_from_a_row_that_an_earlier_run_marked_as_deleted(lake, topic):
    for partition, half in enumerate(HALVES):
        topic.send(*half, partition=partition)
        lake.load(topic.url)
    assert live_rows(lake) == [(2, "latest")]
