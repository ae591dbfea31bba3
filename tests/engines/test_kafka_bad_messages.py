"""A message that cannot be loaded fails the run, which says where it is."""

import re

import pytest

from harness.kafka_events import event, inserted, inserts, live_rows

KEY, VALUE = event("c", 9, "bad", 9)
# Only its message's key can say which row this deletes.
BARE_DELETE = VALUE | {"op": "d", "after": None}
# A zero, a schema's id in four bytes, and then Avro.
AVRO = b"\x00\x00\x00\x00\x07\x12\x06bad"
BAD = {
    "no key": (None, BARE_DELETE),
    "no position": (KEY, VALUE | {"source": VALUE["source"] | {"lsn": None}}),
    "an unknown operation": (KEY, VALUE | {"op": "z"}),
    "a value that is cut short": (KEY, b'{"before": null, "after": {"id": 9'),
    "a key that is cut short": (b'{"id": ', BARE_DELETE),
    "text for a number": ({"id": "nine"}, VALUE | {"after": {"id": "nine", "name": "bad"}}),
}


@pytest.mark.parametrize("message", BAD.values(), ids=BAD)
def test_a_bad_message_is_named_by_topic_partition_and_offset_and_is_never_passed(lake, broker, message):
    topic = broker.new_topic(partitions=3)
    topic.send(*inserts([1, 2, 3, 4]), partition=2)
    lake.load(topic.url)
    topic.send(*inserts([5]), message, *inserts([6]), partition=2)
    for _ in range(2):
        error = lake.load(topic.url, code=1).stderr
        assert re.search(rf"{topic.name}\W+partition 2\W+offset 5\b", error), error
        assert live_rows(lake) == inserted([1, 2, 3, 4])


def test_a_delete_with_no_row_takes_the_key_of_its_message(lake, topic):
    topic.send(*inserts([1, 9]), (KEY, BARE_DELETE | {"source": VALUE["source"] | {"lsn": 10}}))
    lake.load(topic.url)
    assert live_rows(lake) == inserted([1])


def test_messages_with_no_key_load_when_the_key_is_given(lake, topic):
    topic.send((None, VALUE), (None, event("u", 9, "changed", 10)[1]))
    error = lake.load(topic.url, code=1).stderr
    assert re.search(rf"{topic.name}\W+partition 0\W+offset 0\b.*--key", error), error
    lake.load(topic.url, "--key", "id")
    assert live_rows(lake) == [(9, "changed")]


@pytest.mark.parametrize("message", [(AVRO, AVRO), (KEY, AVRO), (AVRO, VALUE)], ids=["both", "value", "key"])
def test_avro_is_refused_with_the_setting_that_gives_json(lake, topic, message):
    topic.send(message)
    error = lake.load(topic.url, code=1).stderr
    assert "Avro" in error and "org.apache.kafka.connect.json.JsonConverter" in error
    assert lake.tables() == []
