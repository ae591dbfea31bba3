"""Which topics a source names, and many tables in one topic."""

import pytest

from harness.following import ledger_reads, reads
from harness.kafka import unique_name
from harness.kafka_events import inserted, inserts, live_rows
from harness.program import KILLED
from harness.servers import HOST, reserved_port
from harness.steps import COMMIT, SEAL


@pytest.fixture(scope="module")
def prefix(broker):
    """What the names of four topics start with. Each topic has a row for a table of its own."""
    name = unique_name()
    for suffix, table in ((".shop.a", "a"), (".shop.b", "b"), (".hr.c", "c"), (".shop-d", "d")):
        broker.new_topic(name + suffix).send(*inserts([1], table))
    return name


@pytest.mark.parametrize(
    ("topics", "tables"),
    [
        ("@.shop.a", "a"),
        ("@.shop.a,@.hr.c", "ac"),
        ("@.shop.*", "ab"),
        ("@.*.c,@.shop.b", "bc"),
        ("@.shop.*,@.shop.a", "ab"),
        (r"^@\.(shop|hr)\.[ac]{1,2}$", "ac"),
    ],
)
def test_topics_are_named_by_list_wildcard_or_regular_expression(lake, broker, prefix, topics, tables):
    assert reads(lake.load(broker.url(topics.replace("@", prefix)))) == dict.fromkeys(tables, 1)
    assert lake.tables() == list(tables)


def test_a_topic_that_is_added_to_the_source_is_read_from_its_start(lake, broker):
    first, second = broker.new_topic(), broker.new_topic()
    first.send(*inserts([1, 2]))
    second.send(*inserts([3]))
    lake.load(first.url)
    assert reads(lake.load(broker.url(f"{first.name},{second.name}"))) == {"t": 1}
    assert live_rows(lake) == inserted([1, 2, 3])


def test_one_broker_of_the_list_is_enough_and_offsets_do_not_depend_on_the_list(lake, broker, topic):
    topic.send(*inserts([1]))
    lake.load(topic.url)
    topic.send(*inserts([2]))
    with reserved_port() as down:
        assert reads(lake.load(f"kafka://{HOST}:{down},{broker.address()}/{topic.name}")) == {"t": 1}


def mixed(keys):
    return [message for key in keys for table in "ab" for message in inserts([key], table)]


def test_each_table_of_a_topic_lands_under_its_own_name(lake, topic):
    topic.send(*mixed([1, 2]))
    assert reads(lake.load(topic.url)) == {"a": 2, "b": 2}
    topic.send(*inserts([3], "b"), *inserts([4], "c"))
    assert reads(lake.load(topic.url)) == {"b": 1, "c": 1}
    assert [live_rows(lake, table) for table in "abc"] == [inserted([1, 2]), inserted([1, 2, 3]), inserted([4])]


@pytest.mark.parametrize("fault", [f"kill_after:1:{COMMIT}", f"kill_before:2:{SEAL}", f"kill_before:2:{COMMIT}"])
def test_a_kill_between_the_commits_of_two_tables_loses_and_repeats_nothing(lake, topic, fault):
    topic.send(*mixed([1]))
    lake.load(topic.url)
    topic.send(*mixed([2, 3]))
    lake.load(topic.url, fault=fault, code=KILLED)
    assert min(len(live_rows(lake, table)) for table in "ab") == 1
    topic.send(*mixed([4]))
    lake.load(topic.url)
    for table in "ab":
        assert (live_rows(lake, table), ledger_reads(lake, table)) == (inserted([1, 2, 3, 4]), 4)


def test_a_kill_before_the_second_table_has_its_first_load_loses_nothing(lake, topic):
    topic.send(*mixed([1, 2]))
    lake.load(topic.url, fault=f"kill_before:2:{SEAL}", code=KILLED)
    lake.load(topic.url)
    for table in "ab":
        assert (live_rows(lake, table), ledger_reads(lake, table)) == (inserted([1, 2]), 2)


def test_a_table_that_was_left_out_starts_at_the_oldest_message(lake, topic):
    topic.send(*mixed([1, 2]))
    assert reads(lake.load(topic.url, "--source-table", "a")) == {"a": 2}
    topic.send(*mixed([3]))
    assert reads(lake.load(topic.url)) == {"a": 1, "b": 3}


def test_a_dropped_table_starts_at_the_oldest_message_while_the_other_goes_on(lake, topic):
    topic.send(*mixed([1, 2]))
    lake.load(topic.url)
    lake.drop("b")
    topic.send(*mixed([3]))
    assert reads(lake.load(topic.url)) == {"a": 1, "b": 3}


def test_a_quiet_table_does_not_stop_the_run_when_messages_that_were_read_expire(lake, topic):
    topic.send(*mixed([1]))
    lake.load(topic.url)
    topic.send(*inserts([2, 3], "a"))
    lake.load(topic.url)
    topic.expire(before=4)
    topic.send(*mixed([4]))
    assert reads(lake.load(topic.url)) == {"a": 1, "b": 1}
