"""Coverage-guided fuzzing of the targets in tests/fuzz."""

from __future__ import annotations

import argparse
import os
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tools.build import build_sanitized
from tools.fuzz_seeds import seeds
from tools.shell import CORES, ROOT, StepError, say

FOLDER = ROOT / "build/fuzz"
# The program remembers every secret and warning that it meets, so each process is short.
ROUND_SECONDS = 60


def fuzz(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="./dev fuzz", description=f"Corpora, logs and findings go to {FOLDER}.")
    parser.add_argument("targets", nargs="*", metavar="TARGET", help=f"default: all of {', '.join(seeds())}")
    parser.add_argument("--seconds", type=int, default=600, help="for each target (default: 600)")
    options = parser.parse_args(arguments)
    if unknown := set(options.targets) - set(seeds()):
        parser.error(f"there is no target {', '.join(sorted(unknown))}")
    program = build_sanitized("address", "lakeload_fuzzer") / "lakeload_fuzzer"
    with ThreadPoolExecutor(CORES) as pool:
        passed = list(pool.map(lambda name: _survives(program, name, options.seconds), options.targets or seeds()))
    if not all(passed):
        raise StepError(f"to repeat a finding: LAKELOAD_FUZZ=TARGET {program} FILE")


def _survives(program: Path, target: str, seconds: int) -> bool:
    corpus = FOLDER / target / "corpus"
    corpus.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(seeds()[target]):
        (corpus / f"seed-{number}").write_bytes(seed)
    log = corpus.with_name("log.txt")
    deadline = time.monotonic() + seconds
    status = 0
    with log.open("w") as output, tempfile.TemporaryDirectory() as scratch:
        variables = {name: value for name, value in os.environ.items() if not name.startswith("DATABRICKS_")} | {
            "LAKELOAD_FUZZ": target,
            "TMPDIR": scratch,
            "DATABRICKS_CONFIG_FILE": os.devnull,
            "ARROW_DEFAULT_MEMORY_POOL": "system",
            "UBSAN_OPTIONS": "print_stacktrace=1",
        }
        while status == 0 and (left := round(deadline - time.monotonic())) > 0:
            limits = (
                f"-max_total_time={min(left, ROUND_SECONDS)}",
                "-timeout=20",
                "-max_len=4096",
                "-use_value_profile=1",
            )
            command = [str(program), *limits, f"-artifact_prefix={corpus.parent}/", "-print_final_stats=1", str(corpus)]
            status = subprocess.run(command, env=variables, stdout=output, stderr=output, check=False).returncode
    lines = log.read_text(errors="replace").splitlines()
    runs = sum(int(line.split()[-1]) for line in lines if line.startswith("stat::number_of_executed_units"))
    say(f"{target}: {runs:,} inputs, " + ("no finding" if status == 0 else f"a finding, described in {log}"))
    return status == 0
