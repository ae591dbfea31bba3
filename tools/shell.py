"""Running the programs that the commands are made of."""

from __future__ import annotations

import fcntl
import os
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CORES = len(os.sched_getaffinity(0)) if sys.platform == "linux" else 1


class StepError(Exception):
    """A step failed, and has printed its own details."""


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Makes other runs of `./dev` that want the same lock file wait their turn."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def say(message: str) -> None:
    print(f"dev: {message}", file=sys.stderr, flush=True)


def run(*command: str | Path, env: Mapping[str, str] | None = None) -> None:
    """Runs a step at the project's root. Its output goes to stderr: stdin and stdout belong to `./dev run`."""
    status = subprocess.run(
        command, cwd=ROOT, env={**os.environ, **(env or {})}, stdin=subprocess.DEVNULL, stdout=sys.stderr, check=False
    ).returncode
    if status != 0:
        raise StepError(f"{Path(command[0]).name} failed with exit code {status}")


def output(*command: str | Path) -> str:
    """What a program prints, untranslated."""
    result = subprocess.run(command, env={**os.environ, "LC_ALL": "C"}, stdout=subprocess.PIPE, check=False)
    if result.returncode != 0:
        raise StepError(f"{Path(command[0]).name} failed with exit code {result.returncode}")
    return os.fsdecode(result.stdout)
