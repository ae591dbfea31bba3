"""lakeload, Spark and deltalake take turns at one table, with maintenance in between, and read the same rows."""

import json
import random

import pyarrow as pa
import pytest

from harness.feeding import feed_arrow
from harness.upkeep import NO_PAST, maintain

SCHEMA = pa.schema({"id": pa.int64(), "part": pa.string(), "v": pa.int64()})
PARTS = ["a", "b c", "d/%=", None]
KEYS = 60
# With these the log is cut back to the last checkpoint too, so that the others must start from lakeload's.
NOTHING_KEPT = (*NO_PAST, "--abandoned-after", "0")


def as_arrow(rows):
    return pa.Table.from_pylist([dict(zip(SCHEMA.names, row, strict=True)) for row in rows], SCHEMA)


def write_with_lakeload(lake, _standin, rows, _gone):
    feed_arrow(lake, as_arrow(rows))
    return False


def write_with_spark(lake, standin, rows, gone):
    values = ", ".join(f"({key}, {'NULL' if part is None else repr(part)}, {v})" for key, part, v in rows)
    standin.sql(
        f"MERGE INTO delta.`{lake.path('t')}` t USING (SELECT * FROM VALUES {values} AS s(id, part, v)) s "
        f"ON t.id = s.id WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT * "
        f"WHEN NOT MATCHED BY SOURCE AND t.id = {gone} THEN DELETE"
    )
    return True


def write_with_deltalake(lake, _standin, rows, gone):
    merge = lake.delta("t").merge(as_arrow(rows), "t.id = s.id", source_alias="s", target_alias="t")
    merge.when_matched_update_all().when_not_matched_insert_all().execute()
    lake.delta("t").delete(f"id = {gone}")
    return True


def rows_read_by_each(lake, standin):
    shown = lake.run("show", "t", "--format", "jsonl").stdout.splitlines()
    by_spark = standin.sql(f"SELECT id, part, v FROM delta.`{lake.path('t')}`")
    return {
        "lakeload": sorted(tuple(json.loads(line)[name] for name in SCHEMA.names) for line in shown),
        "spark": sorted((int(key), part, int(v)) for key, part, v in by_spark),
        "deltalake": lake.rows("t", *SCHEMA.names),
    }


@pytest.mark.parametrize(("seed", "flags"), [(1, ()), (2, ("--partition-by", "part", "--deletion-vectors"))])
def test_three_engines_write_in_turn_and_read_the_same_rows(lake, standin, seed, flags):
    chance = random.Random(seed)
    model = {key: (key, chance.choice(PARTS), 0) for key in range(0, KEYS, 2)}
    feed_arrow(lake, as_arrow(model.values()), "--key", "id", *flags)
    standin.sql(f"ALTER TABLE delta.`{lake.path('t')}` SET TBLPROPERTIES ('delta.logRetentionDuration' = '0 seconds')")
    writers = [write_with_lakeload, write_with_spark, write_with_deltalake]
    reports = []

    def check(step):
        read = rows_read_by_each(lake, standin)
        assert read == dict.fromkeys(read, sorted(model.values())), step

    for turn in range(1, 4):
        for write in chance.sample(writers, 3):
            gone, *keys = chance.sample(range(KEYS), 9)
            rows = [(key, chance.choice(PARTS), chance.randrange(10**12)) for key in keys]
            if write(lake, standin, rows, gone):
                model.pop(gone, None)
            model |= {row[0]: row for row in rows}
        check(f"after the writes of turn {turn}")
        feed_arrow(lake, as_arrow([model.setdefault(KEYS + turn, (KEYS + turn, "a", 0))]))
        reports.append(maintain(lake, *(NOTHING_KEPT if turn > 1 else ())))
        check(f"after the maintenance of turn {turn}")

    assert all(report["compacted_files"] for report in reports)
    assert all(report["deleted_files"] and report["deleted_log_files"] for report in reports[1:])
