"""Most events are laid out like the one before. One that is nearly so must still be read for what it is."""

import json
import random

import pytest

from harness.debezium import create, feed, lines, live, pipe, row, update, with_schema

USUAL = [update(at, row(at, "usual", n=1), row(at, "before", n=0)) for at in range(300)]
LAST = lines([update(300, row(300, "usual", n=1), row(300, "before", n=0))]).strip()


def altered(old, new):
    assert LAST.count(old) == 1
    return LAST.replace(old, new)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('"usual"', '"a\tb"'),
        ('"usual"', r'"\x"'),
        ('"usual"', r'"\ud83d"'),
        ('"usual"', '"usual\\"'),
        ('"n":1', '"n":01'),
        ('"n":1', '"n":1.'),
        ('"n":1', '"n":-'),
        ('"n":1', '"n":'),
        ('"n":1', '"n":1,'),
        ('"n":1', '"n":nul'),
        ('"n":1', '"n":1e'),
        ('"n":0', '"n":[0'),
        ('"op":"u"', '"op":"uu"'),
        ('"lsn":', '"lsn":99999999999999999999'),
        ('"lsn":', '"lsm":'),
    ],
)
def test_a_bad_line_after_many_good_ones_of_its_layout_is_refused(lake, old, new):
    assert "line 301" in feed(lake, [*USUAL, altered(old, new), *USUAL], code=1).stderr


@pytest.mark.parametrize(
    ("old", "new", "table", "values"),
    [
        ('"usual"', r'"\",\"n\":2}\\"', "t", ('","n":2}\\', 1)),
        ('"usual"', r'"\ud83c\udf0a"', "t", ("\U0001f30a", 1)),
        ('"usual"', "null", "t", (None, 1)),
        ('"usual"', '{"n":2}', "t", ('{"n": 2}', 1)),
        ('"n":1', f'"n":{2**63 + 1}', "t", ("usual", 2**63 + 1)),
        ('"n":1', '"n": -7 ', "t", ("usual", -7)),
        ('"v":"usual","n":1', '"n":2,"v":"moved"', "t", ("moved", 2)),
        ('"v":"usual","n":1', '"v":"short"', "t", ("short", None)),
        ('"table":"t"', '"table":"u"', "u", ("usual", 1)),
        ('"table":"t"', r'"table":"\u0074"', "t", ("usual", 1)),
        ('"op":"u"', r'"op":"\u0075"', "t", ("usual", 1)),
    ],
)
def test_a_good_line_that_breaks_the_layout_is_read_and_so_are_those_after_it(lake, old, new, table, values):
    feed(lake, [*USUAL[:200], altered(old, new), *USUAL[200:]])
    assert live(lake, "id", "v", "n", table=table)[-1] == (300, *values)
    assert live(lake, "id", "v", "n")[:300] == [(key, "usual", 1) for key in range(300)]


def test_awkward_text_of_every_length_is_kept_in_keys_and_values(lake):
    chance = random.Random(0)
    pieces = ["a", "a", "a", '"', "\\", "\\\\", "é", "\U0001f30a", "\n", "}", ",", ":", "null", '","v":"']

    def text():
        return "".join(chance.choices(pieces, k=chance.randrange(70)))

    rows = [row(f"{text()}{at}.", text()) for at in range(5000)]
    events = [update(at, each, row(each["id"], text())) for at, each in enumerate(rows)]
    feed(lake, [json.dumps(each, separators=(",", ":")) if chance.random() < 0.1 else each for each in events])
    assert lake.rows("t", "id", "v") == sorted((each["id"], each["v"]) for each in rows)


@pytest.mark.parametrize(("old", "new"), [("a\nb", r"a\nb"), ("a\\b", r"a\\b"), (None, "null"), ("null", None)])
def test_a_key_that_changes_to_the_way_it_was_written_is_another_key(lake, old, new):
    usual = [update(at, row(at, "same"), row(at, "same")) for at in (1, 2)]
    pipe(lake, [create(0, row(0, old)), *usual, update(3, row(0, new), row(0, old))], "--key", "id,v")
    assert live(lake, "id") == [(0,), (1,), (2,)]
    assert live(lake)[0] == (0, new)


def test_a_payload_may_be_spaced_otherwise_than_the_last_of_its_schema(lake):
    first, second = lines(with_schema(create(key, row(key, "a"))) for key in (1, 2)).splitlines()
    feed(lake, [first, second.replace('"payload":', '"payload": ')])
    assert live(lake) == [(1, "a"), (2, "a")]
