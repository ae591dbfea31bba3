"""Random logs, shuffled, repeated and cut into loads, must end as the log does when it is played in order."""

import itertools
import random

import pytest

from harness.debezium import (
    HISTORY,
    KEY,
    MODES,
    POSITIONS,
    UNAVAILABLE,
    create,
    delete,
    feed,
    incremental,
    lines,
    live,
    millis,
    row,
    snapshot,
    truncate,
    update,
    versions,
    with_schema,
)


class Source:
    """A table that changes at random, and writes down both its events and its true history."""

    def __init__(self, chance, keys, **source):
        self.chance, self.keys, self.source = chance, keys, source
        self.events, self.closed, self.open = [], [], {}
        for key in chance.sample(range(keys), keys // 2):
            self.set(key, "read", 0)
            self.events.append(snapshot(chance.randrange(200), row(key, "read"), ts_ms=millis(0), **source))

    def set(self, key, value, at):
        if key in self.open and self.open[key][0] != value:
            self.closed.append((key, *self.open.pop(key), at))
        if value is not None:
            self.open.setdefault(key, (value, at))

    def change(self, at):
        key, other = self.chance.sample(range(self.keys), 2)
        value, draw = self.chance.choice("abc"), self.chance.random()
        before = row(key, self.open[key][0]) if key in self.open else None
        if before is None:
            self.events.append(create(at, row(key, value), **self.source))
        elif draw < 0.25:
            self.events.append(delete(at, self.chance.choice([before, row(key)]), **self.source))
            value = None
        elif draw < 0.4 and other not in self.open:
            pair = [delete(at, before, **self.source), create(at, row(other, value), **self.source)]
            self.events += self.chance.choice([pair, [update(at, row(other, value), before, **self.source)]])
            self.set(key, None, at)
            key = other
        else:
            self.events.append(update(at, row(key, value), self.chance.choice([before, None]), **self.source))
        self.set(key, value, at)

    def truncate(self, at):
        self.events.append(truncate(at, **self.source))
        for key in list(self.open):
            self.set(key, None, at)

    def check(self, lake, flags, table="t"):
        assert live(lake, table=table) == sorted((key, value) for key, (value, _) in self.open.items())
        if flags == HISTORY:
            history = self.closed + [(key, *version, None) for key, version in self.open.items()]
            assert versions(lake, table) == sorted(history, key=lambda version: (version[0], version[2]))
        else:
            keys = lake.rows(table, "id")
            assert len(keys) == len(set(keys))


def deliveries(chance, events, loads):
    events = events + chance.choices(events, k=len(events) // 4)
    chance.shuffle(events)
    cuts = [0, *sorted(chance.sample(range(1, len(events)), loads - 1)), len(events)]
    return [events[start:end] for start, end in itertools.pairwise(cuts)]


@MODES
@pytest.mark.parametrize("truncations", [0, 2])
@pytest.mark.parametrize("connector", POSITIONS)
def test_any_delivery_of_a_connectors_log_ends_as_the_source_did(lake, connector, truncations, flags):
    chance = random.Random(f"{connector} {truncations} {flags}")
    source = Source(chance, 40, connector=connector)
    truncated_at = chance.sample(range(1, 250), truncations)
    for at in range(1, 300):
        source.truncate(at) if at in truncated_at else source.change(at)
    for load in deliveries(chance, source.events, 5):
        feed(lake, load, *flags)
    source.check(lake, flags)


@MODES
def test_many_tables_across_many_parse_chunks_end_as_their_sources_did(lake, write, flags):
    chance = random.Random(str(flags))
    sources = {f"t{number}": Source(chance, 10 + 200 * number, table=f"t{number}") for number in range(12)}
    for at, source in enumerate(chance.choices(list(sources.values()), k=30_000), 1):
        source.truncate(at) if at % 5000 == 2500 else source.change(at)
    events = [event for source in sources.values() for event in source.events]
    for number, load in enumerate(deliveries(chance, events, 2)):
        text = lines(with_schema(each, id="int64", v="string") if chance.random() < 0.1 else each for each in load)
        lake.load(write(f"{number}.jsonl", text), "--format", "debezium", *KEY, *flags)
    assert lake.tables() == sorted(sources)
    for table, source in sources.items():
        source.check(lake, flags, table)


@MODES
@pytest.mark.parametrize(("changes", "keys"), [(200, 12), (20_000, 1500)])
def test_a_log_in_order_with_unavailable_values_and_incremental_rows_ends_as_its_source(lake, flags, changes, keys):
    chance = random.Random(f"{changes} {flags}")
    table, events = {}, []
    for at in range(changes):
        key, other = chance.sample(range(keys), 2)
        draw = chance.random()
        if key not in table or draw < 0.1:
            events.append((update if key in table else create)(at, row(key, f"large {at}", n=at)))
            table[key] = (f"large {at}", at)
        elif draw < 0.2:
            events.append(delete(at, row(key, n=None)))
            del table[key]
        elif draw < 0.3:
            table[key] = (f"missed {at}", at)
            events.append(incremental(at, row(key, table[key][0], n=at)))
        elif draw < 0.7 and other not in table:
            events += [delete(at, row(key, n=None)), create(at, row(other, UNAVAILABLE, n=at))]
            table[other] = (table.pop(key)[0], at)
        else:
            events.append(update(at, row(key, UNAVAILABLE, n=at)))
            table[key] = (table[key][0], at)
    whole = [number for number in range(1, len(events)) if events[number - 1]["op"] != "d"]
    for start, end in itertools.pairwise([0, *sorted(chance.sample(whole, 3)), len(events)]):
        feed(lake, events[start:end], *flags)
    assert live(lake, "id", "v", "n") == sorted((key, *values) for key, values in table.items())
