"""Watching and interrupting a load's store steps, which tests/support/faulty_main.cc describes."""

import os
import re
import shutil
import signal
import tempfile
from contextlib import contextmanager
from pathlib import Path

from harness import program
from harness.destinations import Lake

# Patterns of steps.
WRITES = "^(create|write|close|put|claim|sync|delete) "
# Without those of the accounts, whose failure is only a warning.
LOAD_WRITES = "^(create|write|close|claim|sync|delete) |^put .*/index$"
SEAL = r"^claim .*/_lakeload/.*/\d+\.json$"
COMMIT = r"^claim .*/_delta_log/\d+\.json$"
FINISH = r"^claim .*\.done\.json$"


def traced_load(lake, *arguments, **options):
    """Returns the run and its steps."""
    with tempfile.TemporaryDirectory() as folder:
        trace = Path(folder, "trace")
        return lake.load(*arguments, trace=trace, **options), trace.read_text().splitlines()


def matching(steps, pattern):
    return [step for step in steps if re.search(pattern, step)]


def copy_of(lake):
    """Another lake with the same tables and ledgers, beside this one."""
    folder = Path(tempfile.mkdtemp(dir=lake.folder.parent), "lake")
    if lake.folder.exists():
        shutil.copytree(lake.folder, folder)
    return Lake(folder)


def each_step(lake, pattern, *arguments, **options):
    """For each such step of a clean run, yields a copy of the lake as it is now, and "N:PATTERN"."""
    _, steps = traced_load(copy_of(lake), *arguments, **options)
    assert matching(steps, pattern)
    for number, step in enumerate(matching(steps, pattern), 1):
        print(f"step {number}: {step}")
        yield copy_of(lake), f"{number}:{pattern}"


def has_paused(process):
    """Waits until the run stops at its fault, or ends. Its exit code is left to be collected."""
    return os.waitid(os.P_PID, process.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT).si_code == os.CLD_STOPPED


def wait_until_paused(process):
    assert has_paused(process), f"the run ended before its step:\n{process.stderr.read().decode(errors='replace')}"


@contextmanager
def paused(process):
    """Waits until the run has stopped at its fault. Yields a function that lets it run to its end."""

    def resume(code=0):
        process.send_signal(signal.SIGCONT)
        return program.finish(process, code=code)

    with process:
        try:
            wait_until_paused(process)
            yield resume
        finally:
            process.kill()


def paused_load(lake, at, *arguments, **options):
    """Starts a load and holds it before the step "N:PATTERN", as `paused` does."""
    return paused(lake.start_load(*arguments, fault=f"stop_before:{at}", **options))
