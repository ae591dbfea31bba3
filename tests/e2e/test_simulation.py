"""A quick, fixed set of the schedules of tests/simulation."""

import re
import subprocess

import pytest

from harness.program import BUILD

SCHEDULES = 150


def simulate(*numbers):
    return subprocess.run(
        [BUILD / "lakeload_simulation", *map(str, numbers)], capture_output=True, text=True, check=False
    )


@pytest.mark.parametrize("first", [1, 1 + SCHEDULES])
def test_the_table_is_always_one_that_the_model_allows(first):
    run = simulate(first, SCHEDULES)
    assert run.returncode == 0, f"{run.stdout}`./dev simulate NUMBER` tells a schedule's story"
    mishaps, intrusions = map(int, re.search(r"(\d+) mishaps and (\d+) second writers", run.stdout).groups())
    assert mishaps > SCHEDULES and intrusions > SCHEDULES


def test_one_number_decides_every_call():
    digests = [simulate(number).stdout.splitlines()[-1] for number in (7, 8, 9) * 2]
    assert digests[:3] == digests[3:] and len(set(digests)) == 3
