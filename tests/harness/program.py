"""Runs the built program as a user would."""

import json
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("LAKELOAD_BUILD", ROOT / "build/release"))
COUNTS = ("read", "inserted", "updated", "deleted", "skipped", "rejected", "purged")
KILLED = -9
# The slow suites clear it, as an audit row costs the stand-in seconds. A test that wants one gives --audit-schema.
audits_by_default = True


@dataclass
class Run:
    code: int
    stdout: str
    stderr: str

    @property
    def loads(self):
        """What --json printed: one entry a load."""
        return [json.loads(line) for line in self.stdout.splitlines()]

    @property
    def tables(self):
        """The report of every table of every load."""
        return [table for load in self.loads for table in load["tables"]]

    @property
    def table(self):
        """The report of the one table of the one load."""
        (load,) = self.loads
        (table,) = load["tables"]
        return table

    @property
    def counts(self):
        """That table's counts, without those that are zero."""
        return {name: self.table[name] for name in COUNTS if self.table[name]}

    def balanced(self):
        """The run itself. Every table that it loaded must account for all that it read."""
        for table in self.tables:
            if table["status"] == "loaded":
                assert table["read"] == sum(table[count] for count in COUNTS[1:-1]), table
        return self


def start(*arguments, fault=None, trace=None, env=None, **popen):
    """Starts lakeload. `fault` and `trace` are described in tests/support/faulty_main.cc."""
    variables = {name: value for name, value in os.environ.items() if not name.startswith(("LAKELOAD_", "DATABRICKS_"))}
    # The steps that a test counts are then the load's own.
    if fault or trace or not audits_by_default:
        variables["LAKELOAD_AUDIT"] = "off"
    variables |= {"DATABRICKS_CONFIG_FILE": os.devnull} | (env or {})
    if fault:
        variables["LAKELOAD_FAULT"] = fault
    if trace:
        variables["LAKELOAD_TRACE"] = str(trace)
    program = BUILD / ("lakeload_faulty" if fault or trace else "lakeload")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | popen
    return subprocess.Popen([program, *map(str, arguments)], env=variables, **pipes)


def finish(process, stdin=b"", code=0):
    """Waits for a started run, which must end with this exit code unless that is None."""
    try:
        stdout, stderr = process.communicate(stdin.encode() if isinstance(stdin, str) else stdin, timeout=300)
    finally:
        process.kill()
    result = Run(process.returncode, (stdout or b"").decode(), (stderr or b"").decode(errors="replace"))
    assert code in (None, result.code), f"exit code {result.code}, not {code}:\n{result.stderr}"
    return result


def run(*arguments, stdin=b"", code=0, **options):
    return finish(start(*arguments, **options), stdin, code)
