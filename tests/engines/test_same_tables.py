"""One history of loads gives the same table on a lake and on a warehouse."""

import random

import pytest

from harness import singer
from harness.feeding import feed_csv


def random_stream(chance):
    """Runs of rows, each with its own columns, over few keys and positions so that they collide."""
    stream = ""
    for _ in range(chance.randint(1, 4)):
        columns = chance.sample("abc", chance.randint(0, 3))
        stream += singer.schema("t", {"id": "integer", "at": "integer"} | dict.fromkeys(columns, "string"))
        for _ in range(chance.randint(1, 6)):
            values = {name: chance.choice([None, "x", "y", "z"]) for name in columns}
            stream += singer.record("t", {"id": chance.choice([None, *range(5)]), "at": chance.randrange(4)} | values)
    return stream


@pytest.mark.parametrize(
    ("seed", "rule"),
    [
        (1, "--key id"),
        (3, "--key id --order-by at --load-id-column batch"),
        (4, "--load-id-column batch"),
    ],
)
def test_a_random_history_gives_equal_tables_after_every_load(lake, unity, seed, rule):
    chance = random.Random(seed)
    history = ["n1", "n2", "n3", "n2 --replace-load", "n4 --full-refresh", "n4 --replace-load"]
    for step in history:
        stream = random_stream(chance)
        flags = f"{rule} --load-id {step}".split()
        for dest in (lake, unity):
            dest.load("-", *flags, stdin=stream)
        assert unity.rows("t") == lake.rows("t"), f"{step}\n{stream}"


def test_replacing_a_load_id_that_was_forced_twice_gives_equal_tables(lake, unity):
    for dest in (lake, unity):
        feed_csv(dest, "id\n1\n", "--load-id", "n1", "--load-id-column", "batch")
        feed_csv(dest, "id\n2\n", "--load-id", "n1", "--force")
        feed_csv(dest, "id\n3\n", "--load-id", "n1", "--replace-load")
    assert unity.rows("t") == lake.rows("t")
