"""Changes with nested values, more of them than fit in memory, and other engines reading the result."""

import os
import random

import polars as pl
import pyarrow as pa
import pytest

from harness.change_model import (
    MODES,
    TRAFFIC,
    Change,
    at,
    differences,
    feed_changes,
    feed_ops,
    live,
    new_model,
    versions,
)
from harness.feeding import feed_arrow

CHANGES = ("--key", "id", "--op-column", "op", "--order-by", "seq")
# A type, and two values that differ only deep inside.
NESTED = {
    "array": (pa.list_(pa.int64()), [1, None], [1]),
    "struct": (pa.struct({"a": pa.int64(), "b": pa.list_(pa.string())}), {"a": 1, "b": []}, {"a": 1, "b": None}),
    "map": (pa.map_(pa.string(), pa.int64()), [("k", 1)], [("k", 2)]),
}


def nested_changes(kind, *rows):
    schema = pa.schema({"op": pa.string(), "id": pa.int64(), "seq": pa.int64(), "v": kind})
    return pa.table(list(zip(*rows, strict=True)), schema)


@pytest.mark.parametrize(("kind", "one", "other"), NESTED.values(), ids=NESTED)
def test_nested_values_are_tracked_and_come_back_from_the_hidden_changes(lake, kind, one, other):
    first = nested_changes(kind, ("I", 1, 1, one), ("U", 1, 3, one), ("D", 1, 4, None))
    feed_arrow(lake, first, *CHANGES, "--mode", "history")
    assert versions(lake) == [(1, 1, 4, one)]
    feed_arrow(lake, nested_changes(kind, ("U", 1, 2, other)))
    assert feed_arrow(lake, first).counts == {"read": 3, "skipped": 3}
    assert versions(lake) == [(1, 1, 2, one), (1, 2, 3, other), (1, 3, 4, one)]


@pytest.mark.parametrize(("kind", "one", "other"), NESTED.values(), ids=NESTED)
def test_a_deleted_row_keeps_its_nested_values(lake, kind, one, other):
    feed_arrow(lake, nested_changes(kind, ("I", 1, 1, one), ("I", 2, 1, one)), *CHANGES)
    feed_arrow(lake, nested_changes(kind, ("D", 1, 3, None), ("U", 2, 2, other), ("D", 2, 3, None)))
    assert lake.rows("t", "id", "v", "_is_deleted") == [(1, one, True), (2, other, True)]


@pytest.mark.parametrize("mode", ["soft", "hard", "untracked"])
def test_changes_larger_than_memory_spill_and_agree_with_the_model(lake, tmp_path, mode):
    chance = random.Random(mode)
    model = new_model(mode)
    spill = tmp_path / "spill"
    spill.mkdir()
    for seq in range(2):
        changes = [
            Change(chance.choice("UUUD"), key, at(second), seq, chance.choice("ab"), chance.randbytes(200).hex())
            for key in range(20_000)
            for second in chance.sample(range(9), 3)
        ]
        chance.shuffle(changes)
        os.utime(spill, (0, 0))
        run = feed_changes(lake, changes, *MODES[mode], "--memory", "16MiB", env={"TMPDIR": str(spill)})
        assert run.counts == model.load(changes)
    assert spill.stat().st_mtime > 0, "nothing was spilled"
    assert list(spill.iterdir()) == []
    assert differences(lake.records("t"), model, TRAFFIC["shuffled"]) == (None, {})


@pytest.mark.parametrize("mode", ["soft", "hard", "history"])
def test_polars_reads_the_rows_and_none_of_the_hidden_changes_past_a_checkpoint(lake, mode):
    for seq in range(1, 13):
        feed_ops(lake, f"U,0,{seq},same I,{seq},{seq},new D,{seq - 1 or 99},{seq},", *MODES[mode])
    table = pl.scan_delta(str(lake.path("t")))
    assert sorted(table.collect().rows(), key=repr) == sorted(lake.rows("t"), key=repr)
    current = {"soft": ~pl.col("_is_deleted"), "hard": pl.lit(True), "history": pl.col("_valid_to").is_null()}[mode]
    assert sorted(table.filter(current).select("id", "v").collect().rows()) == [(0, "same"), (12, "new")]


@pytest.mark.parametrize("mode", ["hard", "history"])
def test_another_engines_compaction_and_vacuum_leave_the_hidden_changes(lake, mode):
    feed_ops(lake, "I,1,1,a D,2,5,", *MODES[mode])
    feed_ops(lake, "I,3,1,b D,4,5,")
    lake.delta("t").optimize.compact()
    lake.delta("t").vacuum(retention_hours=0, enforce_retention_duration=False, dry_run=False, full=True)
    feed_ops(lake, "I,2,1,late I,4,1,late")
    assert live(lake) == [(1, "a"), (3, "b")]
