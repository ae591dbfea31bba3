"""Random loads must leave the rows and report the counts that a dictionary does."""

import itertools
import os
import random
from collections import Counter
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from harness.feeding import feed_arrow, feed_csv

# Each key type, and how to make a key of it from a small number.
KEYS = {
    "bigint": (pa.int64(), lambda n: n * 2**55),
    "string": (pa.string(), lambda n: "k" * (n % 3 * 20) + str(n)),
    "binary": (pa.binary(), lambda n: b"\0" * (n % 3) + bytes([n % 256])),
    "double": (pa.float64(), lambda n: n / 7),
    "decimal": (pa.decimal128(20, 4), lambda n: Decimal(n) / 16),
    "date": (pa.date32(), lambda n: date(1970, 1, 1) + timedelta(n)),
    "timestamp": (pa.timestamp("us", "UTC"), lambda n: datetime(1970, 1, 1, tzinfo=UTC) + timedelta(0, 0, n * 333)),
}


class Model:
    """An upsert keyed by k and j, ordered by seq or by arrival."""

    def __init__(self, ordered):
        self.rows = {}
        self.position = (lambda row: row["seq"]) if ordered else (lambda row: 0)

    def load(self, rows, full_refresh):
        """Returns the counts that are not zero."""
        newest = {(row["k"], row["j"]): row for row in sorted(rows, key=self.position)}
        counts = Counter(read=len(rows), skipped=len(rows) - len(newest))
        for key, row in newest.items():
            stored = self.rows.get(key)
            if stored and (self.position(row) < self.position(stored) or all(stored.get(c) == row[c] for c in row)):
                counts["skipped"] += 1
            else:
                counts["updated" if stored else "inserted"] += 1
                self.rows[key] = (stored or {}) | row
        if full_refresh:
            counts["purged"] = len(self.rows) - len(newest)
            self.rows = {key: self.rows[key] for key in newest}
        return dict(+counts)


def random_load(chance, key_type):
    """Rows with keys from a narrow range, so that some files can be skipped, and with only some of the columns."""
    arrow_type, make_key = KEYS[key_type]
    low = chance.randrange(-20, 20)
    columns = {
        "k": (arrow_type, lambda: make_key(low + chance.randrange(15)) if chance.random() > 0.05 else None),
        "j": (pa.int32(), lambda: chance.choice([0, 0, 1, None])),
        "seq": (pa.int64(), lambda: chance.randrange(-2, 2)),
    }
    for name in chance.sample("abc", chance.randrange(3)):
        columns[name] = (pa.string(), lambda: chance.choice(["", "x", None]))
    names = chance.sample(list(columns), len(columns))
    rows = [{name: columns[name][1]() for name in names} for _ in range(chance.choice([1, 10, 80]))]
    return pa.Table.from_pylist(rows, pa.schema((name, columns[name][0]) for name in names))


@pytest.mark.parametrize("ordered", [True, False], ids=["ordered", "by arrival"])
@pytest.mark.parametrize("key_type", KEYS)
def test_random_upserts_agree_with_the_model_after_every_load(lake, key_type, ordered):
    chance = random.Random(f"{key_type} {ordered}")
    model = Model(ordered)
    loads = [random_load(chance, key_type) for _ in range(5)]
    for table in chance.sample(loads + loads[:2], 7):
        full_refresh = chance.random() < 0.15
        flags = ["--order-by", "seq"] * ordered + ["--full-refresh"] * full_refresh
        run = feed_arrow(lake, table, "--key", "k,j", "--schema-policy", "evolve", *flags)
        assert run.counts == model.load(table.to_pylist(), full_refresh)
        names = list(lake.columns("t"))
        assert Counter(lake.rows("t")) == Counter(tuple(map(row.get, names)) for row in model.rows.values())


@pytest.mark.parametrize("seed", range(3))
def test_changes_with_distinct_positions_end_alike_in_any_order_batching_and_number(lake, seed):
    chance = random.Random(seed)
    changes = [{"id": key, "seq": seq, "v": f"{key}.{seq}"} for key in range(50) for seq in range(key % 5 + 1)]
    changes += chance.sample(changes, 50)
    chance.shuffle(changes)
    cuts = [0, *sorted(chance.sample(range(1, len(changes)), 3)), len(changes)]
    for start, end in itertools.pairwise(cuts):
        feed_arrow(lake, pa.Table.from_pylist(changes[start:end]), "--key", "id", "--order-by", "seq")
    assert lake.rows("t") == [(key, key % 5, f"{key}.{key % 5}") for key in range(50)]


def test_files_of_one_load_with_different_columns_each_set_their_own(lake, write):
    write("t/a.csv", "id,a\n1,x\n")
    folder = write("t/b.csv", "id,b\n1,y\n").parent
    lake.load(folder, "--key", "id", "--schema-policy", "evolve")
    assert lake.records("t") == [{"id": 1, "a": "x", "b": "y"}]


def test_a_merge_larger_than_memory_spills_and_agrees_with_the_model(lake, tmp_path):
    chance = random.Random(0)
    model = Model(ordered=True)
    spill = tmp_path / "spill"
    spill.mkdir()
    for number, extra in enumerate(["a", "b"]):
        keys = [f"customer-{chance.randrange(150_000):020}" for _ in range(120_000)]
        rows = [{"k": key, "j": 0, "seq": chance.randrange(3), extra: key[-3:]} for key in keys]
        path = tmp_path / f"{number}.parquet"
        pq.write_table(pa.Table.from_pylist(rows), path)
        os.utime(spill, (0, 0))
        flags = ("--key", "k,j", "--order-by", "seq", "--schema-policy", "evolve", "--memory", "16MiB")
        run = lake.load(path, "--table", "t", *flags, env={"TMPDIR": str(spill)})
        assert run.counts == model.load(rows, full_refresh=False)
    assert spill.stat().st_mtime > 0, "nothing was spilled"
    assert list(spill.iterdir()) == []
    wanted = {key: {"a": None, "b": None} | row for (key, _), row in model.rows.items()}
    records = lake.records("t")
    assert len(records) == len(wanted)
    assert [row for row in records if row != wanted[row["k"]]] == []


def test_a_key_that_is_stored_twice_collapses_when_it_changes(lake):
    feed_csv(lake, "id,v\n1,a\n1,b\n1,c\n2,d\n")
    assert feed_csv(lake, "id,v\n1,e\n", "--key", "id").counts == {"read": 1, "updated": 1, "purged": 2}
    assert lake.rows("t") == [(1, "e"), (2, "d")]


def test_a_key_that_repeats_across_row_groups_of_a_sorted_file_lands_once(lake):
    def feed(keys):
        return feed_arrow(lake, pa.table({"id": keys, "v": pa.repeat("x" * 100, len(keys))}), "--key", "id").counts

    rows = 450_000
    feed(range(rows))
    (path,) = lake.delta("t").file_uris()
    footer = pq.read_metadata(path)
    starts = list(itertools.accumulate(footer.row_group(group).num_rows for group in range(footer.num_row_groups - 1)))
    assert len(starts) >= 2
    for start in starts:
        lake.drop("t")
        assert feed([*range(start), *range(start - 1, rows - 1)]) == {"read": rows, "inserted": rows - 1, "skipped": 1}
