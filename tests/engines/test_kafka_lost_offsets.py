"""Stored offsets that no longer mean what they did stop the run, and each remedy gets it going again."""

import pytest

from harness.following import following, reads
from harness.kafka_events import event, inserted, inserts, live_rows

SNAPSHOT = [event("r", 2, "snapshot", 1), event("r", 5, "snapshot", 1)]


def expired(topic, messages):
    topic.send(*inserts([3, 4]))
    topic.expire(before=4)
    topic.send(*messages)


def made_anew(topic, messages):
    topic.delete()
    topic.create()
    topic.send(*messages)


@pytest.fixture(autouse=True)
def first_run(lake, topic):
    topic.send(*inserts([1, 2]))
    lake.load(topic.url)


def assert_refused(lake, topic):
    version = lake.version("t")
    error = lake.load(topic.url, code=1).stderr
    assert [part for part in (topic.name, "snapshot", "--full-refresh", "--force") if part not in error] == [], error
    assert lake.version("t") == version


@pytest.mark.parametrize(
    ("lose", "keys"),
    [(expired, [5]), (made_anew, [5]), (made_anew, [5, 6, 7])],
    ids=["expired", "anew and shorter", "anew and longer"],
)
def test_force_goes_on_from_the_oldest_message(lake, topic, lose, keys):
    lose(topic, inserts(keys))
    assert_refused(lake, topic)
    assert reads(lake.load(topic.url, "--force")) == {"t": len(keys)}
    topic.send(*inserts([9]))
    assert reads(lake.load(topic.url)) == {"t": 1}
    assert live_rows(lake) == inserted([1, 2, *keys, 9])


@pytest.mark.parametrize("lose", [expired, made_anew])
def test_a_full_refresh_makes_the_table_equal_a_new_snapshot(lake, topic, lose):
    lose(topic, SNAPSHOT)
    assert_refused(lake, topic)
    lake.load(topic.url, "--full-refresh")
    assert live_rows(lake) == [(2, "snapshot"), (5, "snapshot")]
    # The position is lower than the one that the row had before.
    topic.send(event("u", 2, "streamed", 1))
    assert lake.load(topic.url).counts == {"read": 1, "updated": 1}


def test_a_full_refresh_that_is_larger_than_a_commit_keeps_every_key(lake, topic):
    expired(topic, [event("r", key, f"n{key}", 100) for key in range(2, 9)])
    lake.load(topic.url, "--full-refresh", "--commit-rows", 2)
    assert live_rows(lake) == inserted(range(2, 9))


def test_a_partition_that_has_expired_to_its_end_is_a_loss_too(lake, topic):
    expired(topic, [])
    assert_refused(lake, topic)


def test_the_expiry_of_messages_that_were_read_is_no_loss(lake, topic):
    topic.send(*inserts([3]))
    topic.expire(before=2)
    assert reads(lake.load(topic.url)) == {"t": 1}


def test_a_table_with_no_offsets_starts_at_the_oldest_message_that_is_left(lake, topic):
    lake.drop("t")
    topic.expire(before=1)
    lake.load(topic.url)
    assert live_rows(lake) == inserted([2])


def test_a_topic_that_is_made_anew_stops_a_run_that_follows_it(lake, topic):
    topic.send(*inserts([3]))
    with following(lake, topic.url, "--commit-rows", 1) as follower:
        follower.wait_for_reads(1)
        made_anew(topic, inserts(range(5, 12)))
        assert topic.name in follower.end(code=1).stderr
    assert_refused(lake, topic)
    assert live_rows(lake) == inserted([1, 2, 3])


def test_more_partitions_need_force_where_offsets_are_the_order(lake, broker):
    rows = broker.new_topic()
    rows.send(*(({"id": 1}, {"id": 1, "name": name}) for name in "abc"))
    lake.load(rows.url)
    rows.grow(partitions=2)
    rows.send(({"id": 1}, {"id": 1, "name": "moved"}), partition=1)
    error = lake.load(rows.url, code=1).stderr
    assert "partition" in error and "--force" in error
    lake.load(rows.url, "--force")
    assert live_rows(lake, rows.name) == [(1, "moved")]
    assert reads(lake.load(rows.url)) == {}
