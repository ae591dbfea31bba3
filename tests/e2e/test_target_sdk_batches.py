"""BATCH files and messages as the Singer SDK's own batchers write them."""

from datetime import UTC, date, datetime
from decimal import Decimal

import pytest
from singer_sdk.batch import Batcher
from singer_sdk.helpers._batch import BatchConfig, SDKBatchMessage
from singer_sdk.singerlib.json import serialize_json

from harness.singer import schema
from harness.target import DATE_TIME, Target

PROPERTIES = {
    "id": "integer",
    "Full Name": "string",
    "total": {"type": ["number", "null"], "multipleOf": 0.01},
    "day": {"type": ["string", "null"], "format": "date"},
    "at": DATE_TIME,
    "tags": "array",
}
AT = datetime(2026, 1, 2, 3, 4, 5, 678901, UTC)
TOTAL = Decimal("12345678901234567.10")


@pytest.mark.parametrize("encoding", [("jsonl", "gzip"), ("parquet", None), ("parquet", "gzip")], ids=str)
def test_every_file_of_a_batcher_lands_exactly(lake, tmp_path, encoding):
    sent = [(key, f"Zoë {key}", TOTAL + key, date(2026, 1, 2), AT, ["a", "b"]) for key in range(4)]
    sent.append((4, None, None, None, None, None))
    config = BatchConfig.from_dict(
        {
            "encoding": dict(zip(("format", "compression"), encoding, strict=True)),
            "storage": {"root": f"file://{tmp_path}/batch files", "prefix": "night-"},
            "batch_size": 2,
        }
    )
    manifests = Batcher("tap-shop", "t", config).get_batches(dict(zip(PROPERTIES, row, strict=True)) for row in sent)
    lines = [serialize_json(SDKBatchMessage("t", config.encoding, each).to_dict()) + "\n" for each in manifests]
    Target(lake, tmp_path)(schema("t", PROPERTIES, ["id"]) + "".join(lines))
    assert lake.rows("t") == [(*row[:-1], row[-1] and '["a", "b"]') for row in sent]
    assert len(list((tmp_path / "batch files").iterdir())) == len(lines) == 3
