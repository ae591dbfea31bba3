"""Starts and stops the stand-in warehouse. A missing tool is an error, never a skip."""

import os
import select
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from harness.program import ROOT
from warehouse.client import StandIn

START_TIMEOUT_SECONDS = 180


@contextmanager
def running_standin(folder):
    """The running stand-in. Stopping it also checks that it stops cleanly."""
    jars = os.environ.get("LAKELOAD_SPARK_JARS")
    if not jars:
        pytest.fail("LAKELOAD_SPARK_JARS is not set; `./dev test engines` sets up Spark")
    log = folder / "stderr.log"
    command = [sys.executable, "-m", "warehouse", "--jars", str(Path(jars).resolve()), "--data", str(folder / "data")]
    environment = os.environ | {"PYTHONPATH": str(ROOT / "tests")}
    with (
        log.open("w") as stderr,
        subprocess.Popen(command, env=environment, cwd=folder, stdout=subprocess.PIPE, stderr=stderr) as process,
    ):
        try:
            readable, _, _ = select.select([process.stdout], [], [], START_TIMEOUT_SECONDS)
            line = process.stdout.readline().decode() if readable else ""
            if not line.startswith("export "):
                pytest.fail(f"The stand-in warehouse did not start:\n{log.read_text()}")
            standin = StandIn.from_export_line(line)
            jvm_pid = standin.info()["jvm_pid"]
            yield standin
        finally:
            process.terminate()
            try:
                later_output, _ = process.communicate(timeout=60)
            finally:
                process.kill()
    assert (process.returncode, later_output) == (0, b""), log.read_text()
    with pytest.raises(ProcessLookupError):
        os.kill(jvm_pid, 0)
