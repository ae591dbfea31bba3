"""`state` with Kafka's offsets, and `reconcile` with a table that is larger than a warehouse's result."""

import json

import pyarrow as pa
import pyarrow.parquet as pq

from harness.following import reads
from harness.kafka_events import inserted, inserts, live_rows


def test_kafka_s_offsets_are_shown_and_a_reset_reads_the_topic_again(lake, topic):
    topic.send(*inserts([1, 2, 3]))
    lake.load(topic.url)
    (checkpoint,) = json.loads(lake.run("state", "show", "t", "--json").stdout)["checkpoints"]
    assert (checkpoint["kind"], checkpoint["next_offsets"]) == ("kafka", {topic.name: [3]})
    assert "Kafka holds changes" in lake.run("reconcile", topic.url, code=2).stderr

    for action in ("reset", "drop"):
        lake.delta("t").delete("id = 2")
        lake.run("state", action, "t")
        assert reads(lake.load(topic.url)) == {"t": 3}
        assert live_rows(lake) == inserted([1, 2, 3])


def test_a_reset_that_would_double_appended_rows_is_refused(lake, topic):
    topic.send(*inserts([1]))
    lake.load(topic.url, "--mode", "append")
    assert "--full-refresh" in lake.run("state", "reset", "t", code=1).stderr
    assert reads(lake.load(topic.url)) == {}


def test_a_table_of_more_than_25_mib_is_compared_in_slices(unity, tmp_path):
    def save(changed):
        texts = [("y" if n == changed else "x") * 30_000 for n in range(1000)]
        pq.write_table(pa.table({"id": range(1000), "text": texts}), tmp_path / "wide.parquet")
        return tmp_path / "wide.parquet"

    unity.load(save(changed=None), "--key", "id")
    found = unity.run("reconcile", save(changed=77), "--schema", unity.schema, "--rows", "--json", code=1).table
    assert (found["table_rows"], found["examples"]) == (1000, {"different": [{"id": "77"}]})
