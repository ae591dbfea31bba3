"""A run reads what its topics hold and exits, and the next one goes on from there."""

import pytest

from harness.following import ledger_reads, reads
from harness.kafka import unique_name
from harness.kafka_events import event, inserted, inserts, live_rows, tombstone
from harness.program import KILLED
from harness.steps import SEAL, each_step, paused_load


def test_a_run_reads_every_partition_from_the_oldest_message_and_exits(lake, broker):
    topic = broker.new_topic(partitions=4)
    topic.send(*inserts([1, 2]), event("u", 1, "changed", 10), partition=0)
    topic.send(*inserts([3]), partition=1)
    topic.send(*inserts([4]), partition=3)
    run = lake.load(topic.url)
    assert run.counts == {"read": 5, "inserted": 4, "skipped": 1}
    assert live_rows(lake) == [(1, "changed"), *inserted([2, 3, 4])]


def test_the_next_run_reads_only_what_is_new(lake, broker):
    topic = broker.new_topic(partitions=3)
    topic.send(*inserts([1, 2]), partition=0)
    topic.send(*inserts([3]), partition=1)
    lake.load(topic.url)
    topic.send(event("u", 3, "changed", 10), partition=1)
    topic.send(*inserts([4]), partition=2)
    assert lake.load(topic.url).counts == {"read": 2, "inserted": 1, "updated": 1}
    assert live_rows(lake) == [*inserted([1, 2]), (3, "changed"), (4, "n4")]

    version = lake.version("t")
    assert reads(lake.load(topic.url)) == {}
    assert lake.version("t") == version


def test_an_empty_topic_makes_no_table(lake, topic):
    lake.load(topic.url)
    assert lake.tables() == []


def test_a_topic_that_does_not_exist_is_named_and_not_created(lake, broker):
    name = unique_name()
    assert name in lake.load(broker.url(name), code=1).stderr
    assert name not in broker.topic_names()


def test_messages_that_come_after_the_start_are_left_for_the_next_run(lake, topic):
    topic.send(*inserts([1, 2, 3]))
    with paused_load(lake, f"1:{SEAL}", topic.url, "--commit-rows", 1) as resume:
        topic.send(*inserts([4]))
        assert reads(resume()) == {"t": 3}
    assert reads(lake.load(topic.url)) == {"t": 1}


def test_a_run_commits_by_size(lake, topic):
    # The size is looked at after each batch of messages, so these are large enough to fill several.
    topic.send(*(event("c", key, "x" * 500_000, key) for key in range(1, 26)))
    *full, last = [load["tables"][0]["read"] for load in lake.load(topic.url, "--commit-rows", 10).loads]
    assert min(full) >= 10 and sum(full) + last == 25
    assert lake.rows("t", "id") == [(key,) for key in range(1, 26)]


def test_a_dry_run_leaves_the_messages_for_the_real_one(lake, topic):
    topic.send(*inserts([1]))
    lake.load(topic.url)
    topic.send(*inserts([2]))
    lake.load(topic.url, "--dry-run")
    assert live_rows(lake) == inserted([1])
    assert reads(lake.load(topic.url)) == {"t": 1}


def test_offsets_belong_to_the_table_and_no_consumer_group_is_made(lake, broker, topic):
    topic.send(*inserts([1, 2]))
    lake.load(topic.url)
    lake.drop("t")
    assert reads(lake.load(topic.url)) == {"t": 2}
    assert broker.consumer_groups() == []


@pytest.mark.parametrize("action", ["kill_before", "kill_after"])
def test_each_message_is_committed_once_wherever_a_run_is_killed(lake, topic, action):
    topic.send(*inserts([1]))
    lake.load(topic.url)
    topic.send(*inserts([2]), event("d", 1, None, 10), tombstone(1), *inserts([3]))
    # How many files are staged depends on how the messages arrive, so the steps are the seal, commit and finish.
    for copy, step in each_step(lake, "^claim ", topic.url):
        copy.load(topic.url, fault=f"{action}:{step}", code=KILLED)
        copy.load(topic.url)
        assert (live_rows(copy), ledger_reads(copy, "t")) == (inserted([2, 3]), 4)


def test_the_loser_of_two_runs_into_one_table_is_told_to_run_again(lake, topic):
    topic.send(*inserts([1]))
    lake.load(topic.url)
    topic.send(*inserts([2]))
    with paused_load(lake, f"1:{SEAL}", topic.url) as resume:
        topic.send(*inserts([3]))
        lake.load(topic.url)
        resume(code=75)
    assert reads(lake.load(topic.url)) == {}
    assert (live_rows(lake), ledger_reads(lake, "t")) == (inserted([1, 2, 3]), 3)


def test_a_tombstone_after_an_envelope_is_passed_over(lake, topic):
    topic.send(*inserts([1, 2]), event("d", 1, None, 10), tombstone(1), tombstone(2))
    assert reads(lake.load(topic.url)) == {"t": 3}
    assert live_rows(lake) == inserted([2])
    assert reads(lake.load(topic.url)) == {}


def test_a_tombstone_that_starts_a_run_of_envelopes_is_passed_over(lake, topic):
    topic.send(*inserts([1, 2]))
    lake.load(topic.url)
    topic.send(tombstone(2))
    assert reads(lake.load(topic.url)) == {}
    assert (lake.tables(), live_rows(lake)) == (["t"], inserted([1, 2]))


def test_a_tombstone_among_flattened_rows_is_the_delete(lake, topic):
    topic.send(*(({"id": key}, {"id": key, "name": "a"}) for key in (1, 2, 3)), tombstone(1))
    lake.load(topic.url)
    assert live_rows(lake, topic.name) == [(2, "a"), (3, "a")]
    topic.send(tombstone(2))
    assert lake.load(topic.url).counts == {"read": 1, "deleted": 1}
    topic.send(({"id": 1}, {"id": 1, "name": "again"}))
    lake.load(topic.url)
    assert live_rows(lake, topic.name) == [(1, "again"), (3, "a")]


def test_a_delete_at_the_same_offset_of_another_partition_is_not_a_change_of_key(lake, broker):
    topic = broker.new_topic(partitions=2)
    for key in (0, 1):
        topic.send(({"id": key}, {"id": key, "name": f"n{key}"}), partition=key)
    lake.load(topic.url)
    topic.send(tombstone(0), partition=0)
    topic.send(({"id": 1}, {"id": 1, "name": "__debezium_unavailable_value"}), partition=1)
    lake.load(topic.url)
    assert live_rows(lake, topic.name) == inserted([1])


def test_aborted_transactions_are_not_read(lake, topic):
    for keys, commit in (([1], True), ([2, 3], False), ([4], True), ([5], False)):
        with topic.transaction(*inserts(keys), commit=commit):
            pass
    assert reads(lake.load(topic.url)) == {"t": 2}
    assert live_rows(lake) == inserted([1, 4])
    assert reads(lake.load(topic.url)) == {}


def test_an_open_transaction_and_what_follows_it_wait_for_the_next_run(lake, topic):
    topic.send(*inserts([1]))
    with topic.transaction(*inserts([2]), commit=True):
        topic.send(*inserts([3]))
        lake.load(topic.url)
        assert live_rows(lake) == inserted([1])
    assert reads(lake.load(topic.url)) == {"t": 2}
    assert live_rows(lake) == inserted([1, 2, 3])


def test_every_compression_is_read(lake, topic):
    for key, codec in enumerate(["gzip", "snappy", "lz4", "zstd"], 1):
        topic.send(event("c", key, codec * 500, key), **{"compression.type": codec})
    lake.load(topic.url)
    assert live_rows(lake) == [(1, "gzip" * 500), (2, "snappy" * 500), (3, "lz4" * 500), (4, "zstd" * 500)]


def test_an_overwrite_reads_the_topic_from_its_start(lake, topic):
    topic.send(*inserts([1]))
    lake.load(topic.url)
    topic.send(*inserts([2]))
    lake.load(topic.url, "--mode", "overwrite")
    assert live_rows(lake) == inserted([1, 2])
