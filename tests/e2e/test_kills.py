"""Real processes get SIGKILL at random moments, and another engine reads what their reruns leave.

LAKELOAD_KILLS sets how many kills there are in all.
"""

import os
import random
import subprocess
import time

import pytest

from harness import program
from harness.change_model import MODES, TRAFFIC, differences, encode, new_model, random_loads
from harness.operations import audit

KINDS = ["append", "soft", "hard", "history"]
KILLS = int(os.environ.get("LAKELOAD_KILLS", 40)) // len(KINDS)


def run_until_done(lake, chance, command, arguments, seconds):
    """Kills it some time within `seconds`, again and again. Returns the number of kills."""
    for kills in range(1000):
        process = lake.start(command, *arguments, stdout=subprocess.DEVNULL)
        time.sleep(chance.uniform(0.25, 1.2 + kills / 4) * seconds)
        process.kill()
        run = program.finish(process, code=None)
        assert run.code in (0, program.KILLED), run.stderr
        if run.code == 0:
            return kills
    pytest.fail("it never ended")


@pytest.mark.parametrize("kind", KINDS)
def test_every_row_lands_once(lake, write, kind):
    chance, traffic, kills = random.Random(kind), TRAFFIC["shuffled"], 0
    folding = () if kind == "append" else ("--key", "id", "--op-column", "op", "--order-by", "ts,seq", *MODES[kind])
    while kills < KILLS:
        model, sent, seconds = new_model(kind), [], None
        flags = "--table", "t", *folding, *["--deletion-vectors"] * chance.randrange(2)
        for number, changes in enumerate(random_loads(chance, traffic, keys=300, loads=8)):
            arguments = write("t.parquet", encode(changes, "parquet")), *flags, "--load-id", number
            if seconds:
                kills += run_until_done(lake, chance, "load", arguments, seconds)
            else:
                started = time.monotonic()
                lake.load(*arguments)
                seconds = time.monotonic() - started
            if number % 4 == 3:
                kills += run_until_done(lake, chance, "maintain", [], seconds)
            sent += changes
            if folding:
                model.load(changes)
                assert differences(lake.records("t"), model, traffic)[1] == {}
        if not folding:
            assert lake.rows("t", "id", "ts", "seq") == sorted((each.id, each.ts, each.seq) for each in sent)
        assert audit(lake, "load_id", "status") == [(str(number), "loaded") for number in range(8)]
        lake.drop("t")
        lake.drop("lakeload.audit")
    print(f"{kills} kills")
