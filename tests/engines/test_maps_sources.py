"""Stream maps on the sources that need a server: Kafka, and files in a volume."""

import json

from harness.following import reads
from harness.kafka_events import event, inserts, live_rows, tombstone


def test_kafkas_events_are_mapped_and_read_once_though_filtered_or_dropped(lake, topic):
    rules = {"__alias__": "people", "id": "id * 10", "name": "name.upper()", "__filter__": "name != 'n3'"}
    flags = ("--stream-maps", json.dumps({"t": rules, "audit": None}))
    topic.send(*inserts([1, 2]), *inserts([9], "audit"))
    assert reads(lake.load(topic.url, *flags)) == {"people": 2}
    topic.send(*inserts([3]))
    assert lake.load(topic.url, *flags).counts == {"read": 1, "skipped": 1}
    topic.send(event("d", 1, None, 4), tombstone(1))
    assert lake.load(topic.url, *flags).counts == {"read": 1, "deleted": 1}
    assert (lake.tables(), live_rows(lake, "people")) == (["people"], [(20, "N2")])


def test_a_file_in_a_volume_is_read_in_place_only_if_its_rows_stay_as_they_are(unity):
    unity.create_volume()
    unity.stage("t.parquet", {"id": [1, 2], "secret": ["a", "b"]})
    source = f"{unity.volume}/t.parquet"
    run = unity.load(source, "--stream-maps", json.dumps({"t": {"secret": "'x'"}}))
    assert "read through this machine, as their rows are mapped" in run.stderr
    assert unity.rows("t") == [(1, "x"), (2, "x")]
    run = unity.load(source, "--stream-maps", json.dumps({"t": {"__alias__": "plain"}}))
    assert "read through this machine" not in run.stderr
    assert unity.rows("plain") == [(1, "a"), (2, "b")]
