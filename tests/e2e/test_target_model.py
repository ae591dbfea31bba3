"""Random runs of records, deletes, batches, versions and schema changes, against a model of the documented rules."""

import random
from datetime import UTC, datetime, timedelta

import pytest

from harness.singer import schema, state
from harness.target import ENCODINGS, Target, activate, record, states

VALUES = ("a", "b", "c")
MARKER = "_sdc_deleted_at"
VERSION = "_sdc_table_version"
LONG_AGO = datetime(2001, 1, 1, tzinfo=UTC)
STAMPED = "by a purge"


class Model:
    def __init__(self, is_keyed):
        self.is_keyed = is_keyed
        self.rows = []

    def apply(self, values, columns, version, is_hard):
        old = next((row for row in self.rows if self.is_keyed and row["id"] == values["id"]), {})
        if old:
            self.rows.remove(old)
        if not values.get(MARKER):
            self.rows.append(old | dict.fromkeys([*columns, MARKER]) | values | {VERSION: version})
        elif not (is_hard and self.is_keyed):
            self.rows.append(old | values | {VERSION: version})

    def to_purge(self, version, is_hard):
        older = [row for row in self.rows if row[VERSION] is not None and row[VERSION] < version]
        return [row for row in older if is_hard or not row[MARKER]]

    def purge(self, version, is_hard):
        for row in self.to_purge(version, is_hard):
            if is_hard:
                self.rows.remove(row)
            else:
                row[MARKER] = STAMPED


def comparable(rows, has_metadata):
    def marker(value):
        if isinstance(value, datetime):
            return value.isoformat() if value.year == LONG_AGO.year else STAMPED
        return value

    names = ("id", *VALUES, VERSION) if has_metadata else ("id", *VALUES)
    return sorted(([*map(row.get, names), marker(row.get(MARKER))] for row in rows), key=repr)


def random_run(chance, target, model, version, is_hard, has_metadata):
    """Returns the messages, which it has applied to the model."""
    lines, columns = [], []
    activated, is_pending = None, False

    def declare():
        columns[:] = chance.sample(VALUES, chance.randint(1, 3))
        lines.append(schema("t", {"id": "integer"} | dict.fromkeys(columns, "string"), ["id"] * model.is_keyed))

    def change(row_version, is_columnar):
        is_delete = chance.random() < 0.3
        sent = [name for name in columns if chance.random() < (0.3 if is_delete else 0.8)]
        values = {"id": chance.randrange(8)} | {name: chance.choice([*"uvwxyz", None]) for name in sent}
        if is_delete:
            values[MARKER] = (LONG_AGO + timedelta(seconds=chance.randrange(10**6))).isoformat()
        if is_delete and is_columnar:  # There a null is the only way to leave a value out.
            values = {name: value for name, value in values.items() if value is not None}
        model.apply(values, columns, row_version, is_hard)
        return values

    declare()
    if chance.random() < 0.5:
        lines.append(activate(activated := version))
        is_pending = bool(model.to_purge(version, is_hard))
    for kind in [
        "record",
        *chance.choices(["record", "batch", "state", "schema"], [8, 1, 3, 1], k=chance.randrange(20)),
    ]:
        row_version = chance.choice([version] * 6 + [version - 1, None])
        if kind == "record":
            lines.append(record(change(row_version, is_columnar=False), row_version))
        elif kind == "batch":
            encoding = chance.choice(ENCODINGS)
            content = [change(row_version or activated, "jsonl" not in encoding) for _ in range(chance.randint(1, 4))]
            lines.append(target.batch(encoding, content, version=row_version))
        elif kind == "state":
            lines.append(state(len(lines)))
        else:
            declare()
    if chance.random() < 0.3:
        lines.append(activate(version))
        is_pending = True
    if is_pending and has_metadata:
        model.purge(version, is_hard)
    return "".join(lines) + state("end")


@pytest.mark.parametrize("seed", range(24))
def test_after_each_run_the_table_is_the_models(lake, tmp_path, seed):
    chance = random.Random(seed)
    has_metadata = seed % 4 != 0
    model = Model(is_keyed=seed % 6 != 5)
    maps = {"t": {"__filter__": "id >= 0"}} if seed % 5 == 0 else None
    target = Target(lake, tmp_path, add_record_metadata=has_metadata, stream_maps=maps)
    for version in range(2, 8):
        settings = {"hard_delete": chance.random() < 0.4, "batch_size_rows": chance.choice([None, None, 1, 4])}
        messages = random_run(chance, target, model, version, settings["hard_delete"], has_metadata)
        print(settings, messages, sep="\n")
        assert states(target(messages, **settings))[-1] == "end"
        assert comparable(lake.records("t"), has_metadata) == comparable(model.rows, has_metadata)
