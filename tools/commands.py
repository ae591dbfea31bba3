"""The commands of `./dev`."""

from __future__ import annotations

import os
from collections.abc import Callable
from pathlib import Path

from tools.build import RELEASE, build
from tools.lint import lint, reformat
from tools.provision import python_environment
from tools.shell import CORES, ROOT, StepError, run, say

USAGE = """\
usage: ./dev COMMAND

  run ARGS        build the program and run `lakeload ARGS`
  build           leave build/release/lakeload
  test [ARGS]     run the unit and end-to-end tests; with ARGS, only pytest with those arguments
  lint [PATH...]  run every linter; with PATHs, clang-tidy looks only there
  format          rewrite the code as the linters want it laid out
  bench [ARGS]    measure lakeload beside its peers (`./dev bench --help`)
"""


def _run(arguments: list[str]) -> None:
    build("lakeload")
    os.execv(RELEASE / "lakeload", ["lakeload", *arguments])


def _test(arguments: list[str]) -> None:
    python = python_environment("tests", "tests/requirements.txt") / "python"
    build("lakeload", "lakeload_faulty", *([] if arguments else ["lakeload_unit_tests"]))
    if not arguments:
        run(RELEASE / "lakeload_unit_tests", "--gtest_brief=1")
    run(python, "-m", "pytest", f"-n{CORES}", *(arguments or ["tests/e2e", "tests/behaviour"]))


def _bench(arguments: list[str]) -> None:
    python = python_environment("bench", "bench/requirements.txt") / "python"
    build("lakeload")
    os.chdir(ROOT)
    os.execv(python, [python, "-m", "bench", *arguments])


COMMANDS: dict[str, Callable[[list[str]], None]] = {
    "run": _run,
    "build": lambda targets: build("lakeload", *targets),
    "test": _test,
    "lint": lambda paths: lint([Path(path).resolve() for path in paths]),
    "format": lambda _: reformat(),
    "bench": _bench,
}


def main(arguments: list[str]) -> int:
    if not arguments or arguments[0] not in COMMANDS:
        print(USAGE, end="")
        return 0 if arguments in (["--help"], ["-h"]) else 2
    try:
        COMMANDS[arguments[0]](arguments[1:])
    except StepError as error:
        say(str(error))
        return 1
    return 0
