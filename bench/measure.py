"""Timing whole processes."""

import os
import random
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO


@contextmanager
def _pipe_from(path: Path | None) -> Iterator[IO[bytes] | None]:
    """A pipe that another process fills with the file, as a tap would."""
    if path is None:
        yield None
    else:
        with subprocess.Popen(["cat", path], stdout=subprocess.PIPE) as tap:
            yield tap.stdout


@dataclass
class Contender:
    name: str
    command: Sequence[str | Path]
    output: Path  # A folder that each run starts with empty, or as a copy of `start_from`.
    start_from: Path | None = None
    # For a peer that times its own work and prints the seconds, which leaves out Python's start and imports.
    times_itself: bool = False
    piped: Path | None = None  # Its standard input.
    prepare: Callable[[], object] | None = None  # Is called before each run, and not timed.
    seconds: list[float] = field(default_factory=list)
    process_seconds: list[float] = field(default_factory=list)
    peak_mib: float = 0
    stdout: str = ""

    @property
    def median_seconds(self) -> float:
        return statistics.median(self.seconds)

    def run(self) -> None:
        shutil.rmtree(self.output, ignore_errors=True)
        if self.start_from:
            shutil.copytree(self.start_from, self.output, copy_function=os.link)  # A table's files never change.
        self.output.mkdir(parents=True, exist_ok=True)
        if self.prepare:
            self.prepare()
        os.sync()
        with (
            tempfile.TemporaryFile("w+") as stdout,
            tempfile.TemporaryFile("w+") as stderr,
            _pipe_from(self.piped) as stdin,
        ):
            start = time.perf_counter()
            process = subprocess.Popen(self.command, stdin=stdin, stdout=stdout, stderr=stderr)
            _, status, usage = os.wait4(process.pid, 0)
            elapsed = time.perf_counter() - start
            process.returncode = os.waitstatus_to_exitcode(status)
            stdout.seek(0)
            stderr.seek(0)
            self.stdout = stdout.read()
            if process.returncode != 0:
                raise SystemExit(f"{self.name} failed:\n{stderr.read()[-2000:]}")
        self.seconds.append(float(self.stdout.split()[-1]) if self.times_itself else elapsed)
        self.process_seconds.append(elapsed)
        self.peak_mib = max(self.peak_mib, usage.ru_maxrss / 1024)


def race(contenders: Sequence[Contender], rounds: int) -> None:
    """Runs them in turns, so that a slow minute falls on all alike, and in an order that changes each round."""
    chance = random.Random(0)
    for _ in range(rounds):
        for contender in chance.sample(contenders, len(contenders)):
            contender.run()


def _spread(each: Contender) -> str:
    return f"{min(each.seconds):.2f} to {max(each.seconds):.2f}" if len(each.seconds) > 1 else "one run"


def print_table(title: str, contenders: Sequence[Contender]) -> None:
    """The first contender is the one that the others are compared with."""
    print(f"\n{title}\n\n| | Seconds (median) | Range | Times as long | Whole process | Peak MiB |")
    print("|---|--:|--:|--:|--:|--:|")
    for each in contenders:
        ratio = each.median_seconds / contenders[0].median_seconds
        whole = f"{statistics.median(each.process_seconds):.2f}"
        cells = each.name, f"{each.median_seconds:.2f}", _spread(each), f"{ratio:.2f}", whole, f"{each.peak_mib:.0f}"
        print("|", " | ".join(cells), "|", flush=True)


def print_rates(title: str, runs: Sequence[tuple[Contender, int]]) -> None:
    """For contenders whose inputs differ in size: each comes with its number of records."""
    print(
        f"\n{title}\n\n| | Records | Seconds (median) | Range | Records a second | Times as long a record | Peak MiB |"
    )
    print("|---|--:|--:|--:|--:|--:|--:|")
    rates = [records / each.median_seconds for each, records in runs]
    for (each, records), rate in zip(runs, rates, strict=True):
        times = f"{each.median_seconds:.2f} | {_spread(each)}"
        print(
            f"| {each.name} | {records:,} | {times} | {rate:,.0f} | {rates[0] / rate:.1f} | {each.peak_mib:.0f} |",
            flush=True,
        )
