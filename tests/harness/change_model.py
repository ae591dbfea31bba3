"""What docs/changes.md says a table must hold after any changes, and random changes to try that with."""

import io
import itertools
import json
import random
from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from operator import attrgetter

import pyarrow as pa
import pyarrow.parquet as pq

MARKER = "~same~"
MODES = {
    "soft": (),
    "hard": ("--deletes", "hard"),
    "history": ("--mode", "history"),
    "untracked": ("--mode", "history", "--untracked", "note"),
}


def at(second):
    return datetime(2024, 1, 1, tzinfo=UTC) + timedelta(seconds=second)


@dataclass(frozen=True)
class Change:
    op: str
    id: int | None
    ts: datetime | None
    seq: int | None
    name: str | None = None
    note: str | None = None

    @property
    def position(self):
        """Empty where arrival decides, so that all such changes tie."""
        return (self.ts, self.seq) if self.ts else ()

    @property
    def row(self):
        return self.id, *self.position, self.name, self.note

    def inheriting(self, previous):
        marked = [column for column in ("name", "note") if getattr(self, column) == MARKER]
        return replace(self, **{column: getattr(previous, column) for column in marked})


class Upserts:
    """Each key's newest change. A delete stands for a deleted row or for a tombstone."""

    def __init__(self, soft):
        self.soft = soft
        self.newest = {}
        self.floor = ()

    def load(self, changes):
        """Returns the counts that are not zero."""
        before = dict(self.newest)
        for change in sorted(changes, key=attrgetter("position")):
            self.apply(change)
        counts = Counter()
        for key in {change.id for change in changes}:
            old, new = before.get(key), self.newest.get(key)
            if old != new:
                counts[
                    "deleted" if not new or new.op == "D" else "updated" if old and old.op == "U" else "inserted"
                ] += 1
        return with_totals(counts, changes)

    def apply(self, change):
        old = self.newest.get(change.id)
        if change.op == "T":
            self.floor = max(self.floor, change.position)
            for key in list(self.newest):
                self.apply(replace(change, op="D", id=key))
        elif change.position < self.floor or (old and change.position < old.position):
            return
        elif change.op == "U":
            self.newest[change.id] = change.inheriting(old)
        elif self.soft:
            self.newest[change.id] = replace(old or change, op="D", ts=change.ts, seq=change.seq)
        elif change.position:
            self.newest[change.id] = Change("D", change.id, change.ts, change.seq)
        else:
            self.newest.pop(change.id, None)

    def rows(self, op):
        return [change.row for change in self.newest.values() if change.op == op]


class History:
    """Every change of each key, by position. The versions are worked out from all of them each time."""

    def __init__(self, tracked):
        self.tracked = attrgetter(*tracked)
        self.changes = defaultdict(dict)
        self.truncations = {}
        self.arrivals = itertools.count()

    def load(self, changes):
        """Returns the counts that are not zero."""
        before = {key: dict(known) for key, known in self.changes.items()}
        for change in sorted(changes, key=attrgetter("position")):
            position = change.position or (next(self.arrivals),)
            known = self.truncations if change.op == "T" else self.changes[change.id]
            earlier = [each for each in known if each < position]
            known[position] = change.inheriting(known[max(earlier)] if earlier else None)
        counts = Counter()
        for key in self.changes:
            previous = None
            for position, change in self.timeline(key):
                if change.op != "T" and before.get(key, {}).get(position) != change:
                    counts["deleted" if change.op == "D" else "updated" if previous == "U" else "inserted"] += 1
                previous = change.op
        return with_totals(counts, changes)

    def timeline(self, key):
        return sorted((self.changes[key] | self.truncations).items())

    def versions(self):
        """Yields each version's first change, its last, and the one that closed it or None."""
        for key in self.changes:
            first = last = None
            for _, change in self.timeline(key):
                if first and (change.op != "U" or self.tracked(change) != self.tracked(first)):
                    yield first, last, change
                    first = None
                if change.op == "U":
                    first, last = first or change, change
            if first:
                yield first, last, None


def with_totals(counts, changes):
    return dict(+Counter(counts, read=len(changes), skipped=len(changes) - counts.total()))


@dataclass(frozen=True)
class Traffic:
    """What a source's changes are like, and how they are delivered."""

    ordered: bool = True
    shuffled: bool = False
    ties: bool = False
    markers: bool = False
    truncations: int = 0


TRAFFIC = {
    "shuffled": Traffic(shuffled=True),
    "shuffled truncations": Traffic(shuffled=True, truncations=2),
    "shuffled ties": Traffic(shuffled=True, ties=True),
    "ties": Traffic(ties=True),
    "markers": Traffic(markers=True),
    "arrival": Traffic(ordered=False, markers=True),
    "arrival truncations": Traffic(ordered=False, truncations=2),
}


def random_history(chance, key, traffic):
    """One key's changes in order. There are few seconds and values, so that many changes share them."""
    positions = [(at(second), seq) for second in range(8) for seq in (-1, 2, 10)]
    count = chance.randint(1, 8)
    chosen = chance.choices(chance.sample(positions, 3), k=count) if traffic.ties else chance.sample(positions, count)
    changes = []
    for position in sorted(chosen):
        if chance.random() < 0.25:
            changes.append(Change("D", key, *position, "gone"))
        else:
            marker = [MARKER] if traffic.markers and changes and changes[-1].op == "U" else []
            name, note = chance.choice(["a", "a", "b", None, *marker]), chance.choice(["x", "x", "", None, *marker])
            changes.append(Change("U", key, *position, name, note))
    return changes


def random_loads(chance, traffic, keys, loads):
    changes = [change for key in range(keys) for change in random_history(chance, key, traffic)]
    changes += [Change("T", None, at(second), 5) for second in chance.sample(range(1, 7), traffic.truncations)]
    changes.sort(key=attrgetter("position"))
    if traffic.shuffled:
        changes += chance.choices(changes, k=len(changes) // 3)
        chance.shuffle(changes)
    elif traffic.ordered:
        # A source that restarts sends a stretch of its changes again.
        start, end = sorted(chance.sample(range(len(changes)), 2))
        changes[end:end] = changes[start:end]
    else:
        changes = [replace(change, ts=None, seq=None) for change in changes]
    cuts = [0, *sorted(chance.sample(range(1, len(changes)), loads - 1)), len(changes)]
    return [changes[start:end] for start, end in itertools.pairwise(cuts)]


def encode(changes, file_format):
    types = {"op": pa.string(), "id": pa.int64(), "name": pa.string(), "note": pa.string()}
    if changes[0].position:
        types |= {"ts": pa.timestamp("us", "UTC"), "seq": pa.int64()}
    rows = [{column: getattr(change, column) for column in types} for change in changes]
    if file_format == "parquet":
        parquet = io.BytesIO()
        pq.write_table(pa.Table.from_pylist(rows, pa.schema(types)), parquet, row_group_size=100)
        return parquet.getvalue()
    if file_format == "jsonl":
        return "".join(json.dumps(row, default=datetime.isoformat) + "\n" for row in rows)
    fields = [["" if value is None else str(value) or '""' for value in row.values()] for row in rows]
    return "".join(",".join(line) + "\n" for line in [types, *fields])


def feed_changes(dest, changes, *flags, file_format="csv", **options):
    order = ("--order-by", "ts,seq") if changes[0].position else ()
    flags = ("--format", file_format, "--table", "t", "--key", "id", "--op-column", "op", *order, *flags)
    return dest.load("-", *flags, stdin=encode(changes, file_format), **options)


def new_model(mode):
    if mode in ("soft", "hard"):
        return Upserts(soft=mode == "soft")
    return History(["name"] if mode == "untracked" else ["name", "note"])


def differences(records, model, traffic):
    """The rows that the table has too many of, and those that it lacks, for the first key that has either."""
    columns = ["id", *["ts", "seq"] * traffic.ordered, "name", "note"]
    if isinstance(model, History):
        columns += ["_is_current", *["_valid_from", "_valid_to"] * traffic.ordered]
        wanted = [
            (*last.row, end is None, *[first.ts, end and end.ts] * traffic.ordered)
            for first, last, end in model.versions()
        ]
        assert [row for row in records if row["_is_current"] != (row["_valid_to"] is None)] == []
        assert [row for row in records if row["_valid_from"] > (row["_valid_to"] or row["_valid_from"])] == []
    elif model.soft:
        assert len({row["id"] for row in records}) == len(records)
        assert [row for row in records if row["_is_deleted"] != (row["_deleted_at"] is not None)] == []
        columns += ["_is_deleted", *["_deleted_at"] * traffic.ordered]
        wanted = [(*row, False, *[None] * traffic.ordered) for row in model.rows("U")]
        if traffic.truncations:
            # Nothing says whether a change from before a truncation leaves a deleted row.
            records = [row for row in records if not row["_is_deleted"]]
        else:
            wanted += [(*row, True, *[row[1]] * traffic.ordered) for row in model.rows("D")]
    else:
        wanted = model.rows("U")
    found, wanted = Counter(tuple(row[column] for column in columns) for row in records), Counter(wanted)
    wrong = {"unwanted": found - wanted, "missing": wanted - found}
    key = min((row[0] for rows in wrong.values() for row in rows), default=None)
    return key, {kind: [row for row in rows if row[0] == key] for kind, rows in wrong.items() if rows}


def check_random_loads(dest, mode, traffic_name, seed, keys, loads, repeat=True, more_flags=()):
    """Compares the rows and the counts with the model's after each load. Then all the changes are sent again."""
    chance = random.Random(f"{mode} {traffic_name} {seed}")
    traffic, model = TRAFFIC[traffic_name], new_model(mode)
    flags = (*MODES[mode], *["--unchanged-marker", MARKER] * traffic.markers, *more_flags)
    # The spec leaves open how a truncation's own row counts, and what in a history is a repeat if positions tie.
    counts_are_known = not traffic.truncations and (
        isinstance(model, Upserts) or (traffic.ordered and not traffic.ties)
    )
    sent = []
    for changes in random_loads(chance, traffic, keys, loads):
        run = feed_changes(dest, changes, *flags, file_format=chance.choice(["csv", "jsonl", "parquet"]))
        counts = model.load(changes)
        sent.append(changes)
        records = dest.records("t")
        key, wrong = differences(records, model, traffic)
        assert not wrong, f"{wrong}\nafter\n{story(sent, key)}"
        assert not counts_are_known or run.counts == counts, f"load {len(sent)}: {run.counts}, not {counts}"
    if repeat and traffic.ordered:
        run = feed_changes(dest, list(itertools.chain(*sent)), *flags)
        assert set(run.counts) == {"read", "skipped"}, run.counts
        assert Counter(map(repr, dest.records("t"))) == Counter(map(repr, records))


def story(loads, key):
    """One key's changes, with a line for each load."""
    return "\n".join(
        " ".join(
            f"{change.op}@{change.ts and change.ts.second}.{change.seq}({change.name!r},{change.note!r})"
            for change in changes
            if change.id in (key, None)
        )
        or "-"
        for changes in loads
    )


def feed_ops(dest, rows, *flags, header="op,id,seq,v", **options):
    """Loads CSV rows, given with spaces between them, as changes keyed by id and ordered by seq if there is one."""
    order = ("--order-by", "seq") if "seq" in header.split(",") else ()
    flags = ("--format", "csv", "--table", "t", "--key", "id", "--op-column", "op", *order, *flags)
    return dest.load("-", *flags, stdin="\n".join([header, *rows.split(), ""]), **options)


def live(dest, *columns):
    """The rows of `t` that are neither deleted nor past versions."""
    rows = [row for row in dest.records("t") if not row.get("_is_deleted") and row.get("_valid_to") is None]
    return sorted(tuple(row[column] for column in columns or ("id", "v")) for row in rows)


def versions(dest, *columns):
    """The history `t` as (id, valid from, valid to, v or these columns)."""
    return dest.rows("t", "id", "_valid_from", "_valid_to", *(columns or ["v"]))


def feed_file(dest, write, load_id, rows, *flags, **options):
    path = write(f"{load_id}/t.csv", "\n".join(["op,id,seq,v", *rows.split(), ""]))
    changes = ("--key", "id", "--op-column", "op", "--order-by", "seq")
    return dest.load(path, *changes, "--load-id", load_id, *flags, **options)
