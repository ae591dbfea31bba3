"""--follow keeps reading until it is told to stop."""

import signal

import pytest

from harness.following import following, following_pipeline, ledger_reads, reads
from harness.kafka import unique_name
from harness.kafka_events import event, inserted, inserts, live_rows
from harness.steps import SEAL, has_paused

BY_SIZE_ALONE = ("--commit-seconds", 3600, "--commit-rows")


def wait_until_paused(follower):
    assert has_paused(follower.process), follower.so_far().stderr


def test_it_commits_by_time_when_few_messages_come(lake, topic):
    with following(lake, topic.url, "--commit-seconds", 1) as follower:
        for key in (1, 2):
            topic.send(*inserts([key]))
            follower.wait_for_reads(key)
            assert live_rows(lake) == inserted(range(1, key + 1))
        assert len(follower.stop().loads) == 2


def test_a_pipeline_follows_a_topic_beside_a_file(lake, topic, write):
    write("f.csv", "id\n1\n")
    pipeline = write("p.yml", f"commit_seconds: 1\ntables:\n  - source: {topic.url}\n  - source: f.csv\n")
    with following_pipeline(lake, pipeline) as follower:
        for key in (1, 2):
            topic.send(*inserts([key]))
            follower.wait_for_reads(key + 1)
        follower.stop()
    assert (live_rows(lake), lake.rows("f")) == (inserted([1, 2]), [(1,)])


def test_it_commits_by_size_without_waiting_for_the_time(lake, topic):
    with following(lake, topic.url, *BY_SIZE_ALONE, 3) as follower:
        for keys in ([1, 2, 3], [4, 5, 6]):
            for key in keys:
                topic.send(*inserts([key]))
            follower.wait_for_reads(keys[-1])
        assert [load["tables"][0]["read"] for load in follower.stop().loads] == [3, 3]


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_lets_the_load_in_hand_commit(lake, topic, how):
    topic.send(*inserts([1, 2, 3]))
    with following(lake, topic.url, *BY_SIZE_ALONE, 2, fault=f"stop_before:1:{SEAL}") as follower:
        wait_until_paused(follower)
        follower.process.send_signal(how)
        run = follower.stop(signal.SIGCONT)
    assert live_rows(lake) in (inserted([1, 2]), inserted([1, 2, 3]))
    assert reads(run) == {"t": len(live_rows(lake))}
    lake.load(topic.url)
    assert (live_rows(lake), ledger_reads(lake, "t")) == (inserted([1, 2, 3]), 3)


def test_a_signal_commits_what_was_read_before_size_or_time_is_reached(lake, topic):
    # A table is named on stderr when its first event is read. A large event settles the types of its columns.
    topic.send(*(event("c", key, "x" * 500_000, key) for key in range(1, 7)))
    with following(lake, topic.url, *BY_SIZE_ALONE, 1000) as follower:
        follower.wait_until(lambda: "default.t" in follower.so_far().stderr, "the table was named")
        assert follower.so_far().loads == []
        run = follower.stop()
    assert reads(run) == {"t": len(live_rows(lake))}
    lake.load(topic.url)
    assert ledger_reads(lake, "t") == 6


def test_a_second_signal_stops_it_at_once(lake, topic):
    topic.send(*inserts([1, 2]))
    with following(lake, topic.url, *BY_SIZE_ALONE, 2, fault=f"stop_before:1:{SEAL}") as follower:
        wait_until_paused(follower)
        for how in (signal.SIGINT, signal.SIGTERM, signal.SIGCONT):
            follower.process.send_signal(how)
        assert follower.process.wait(60) != 0
    lake.load(topic.url)
    assert (live_rows(lake), ledger_reads(lake, "t")) == (inserted([1, 2]), 2)


def test_it_picks_up_new_topics_and_partitions_from_their_start(lake, broker):
    prefix = unique_name()
    first = broker.new_topic(f"{prefix}.a")
    first.send(*inserts([1], "a"))
    with following(lake, broker.url(f"{prefix}.*"), *BY_SIZE_ALONE, 1) as follower:
        follower.wait_for_reads(1)
        first.grow(partitions=2)
        first.send(*inserts([2], "a"), partition=1)
        broker.new_topic(f"{prefix}.b").send(*inserts([3, 4], "b"))
        follower.wait_for_reads(4)
        assert reads(follower.stop()) == {"a": 2, "b": 2}
    assert (live_rows(lake, "a"), live_rows(lake, "b")) == (inserted([1, 2]), inserted([3, 4]))


def test_it_waits_for_a_stopped_broker_while_a_run_that_starts_then_must_be_run_again(lake, broker, topic):
    topic.send(*inserts([1]))
    with following(lake, topic.url, *BY_SIZE_ALONE, 1) as follower:
        follower.wait_for_reads(1)
        with broker.stopped():
            assert broker.address() in lake.load(topic.url, code=75).stderr
            follower.wait_until(lambda: broker.address() in follower.so_far().stderr, "it warned of the broker")
        topic.send(*inserts([2]))
        follower.wait_for_reads(2)
        follower.stop()
    assert (live_rows(lake), ledger_reads(lake, "t")) == (inserted([1, 2]), 2)
