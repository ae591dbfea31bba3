"""Watching a load that runs until it is stopped."""

import json
import signal
import tempfile
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from harness.program import Run
from warehouse.client import wait_until

TIMEOUT_SECONDS = 240


def following(dest, *arguments, **options):
    """Starts `lakeload load --follow`, and kills it on leaving."""
    return _watching(partial(dest.start_load, *arguments, "--follow", **options))


def following_pipeline(dest, *arguments, **options):
    """The same for `lakeload run --follow`."""
    return _watching(partial(dest.start, "run", *arguments, "--follow", "--json", **options))


@contextmanager
def _watching(start):
    with tempfile.TemporaryDirectory() as folder, watching(start, Path(folder)) as follower:
        yield follower


@contextmanager
def watching(start, folder):
    """Calls `start` with the streams of a run, and kills that on leaving."""
    # Files, since a pipe that nobody reads would fill and hold the load up.
    paths = folder / "stdout", folder / "stderr"
    with paths[0].open("wb") as stdout, paths[1].open("wb") as stderr, start(stdout=stdout, stderr=stderr) as process:
        try:
            yield Follower(process, *paths)
        finally:
            process.kill()


class Follower:
    def __init__(self, process, stdout, stderr):
        self.process, self._stdout, self._stderr = process, stdout, stderr

    def so_far(self):
        """The run up to its last whole line."""
        code = self.process.poll()
        return Run(code, self._stdout.read_text().rpartition("\n")[0], self._stderr.read_text(errors="replace"))

    def wait_until(self, condition, what):
        def holds():
            assert self.process.poll() is None, f"the load ended before {what}:\n{self.so_far().stderr}"
            return condition()

        return wait_until(holds, what, TIMEOUT_SECONDS)

    def wait_for_reads(self, count):
        """Waits until it has reported committing this many events."""
        self.wait_until(lambda: sum(reads(self.so_far()).values()) >= count, f"{count} events were committed")

    def end(self, code):
        self.process.wait(TIMEOUT_SECONDS)
        run = self.so_far()
        assert run.code == code, f"exit code {run.code}, not {code}:\n{run.stderr}"
        return run

    def stop(self, how=signal.SIGTERM, code=0):
        self.process.send_signal(how)
        return self.end(code)


def reads(run):
    """How many events the run committed to each table that got any, by its name without the schema."""
    totals = {}
    for table in run.tables:
        if table["status"] == "loaded" and table["read"]:
            name = table["table"].rpartition(".")[2]
            totals[name] = totals.get(name, 0) + table["read"]
    return totals


def ledger_reads(lake, table):
    """How many events all runs have committed to the table. An upsert hides a second reading, but this shows it."""
    outcomes = (json.loads(path.read_text()) for path in lake.path(table).glob("_lakeload/*/*.done.json"))
    return sum(outcome["counts"]["read"] for outcome in outcomes)
