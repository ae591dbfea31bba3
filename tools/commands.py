"""The commands of `./dev`."""

from __future__ import annotations

import os
from collections.abc import Callable
from pathlib import Path

from tools.build import RELEASE, SANITIZERS, build, build_sanitized
from tools.engines import engine_variables, engines_python, postgres_variables, spark_variables
from tools.fuzz import fuzz
from tools.lint import lint, reformat
from tools.package.wheel import package
from tools.provision import python_environment
from tools.shell import CORES, ROOT, StepError, run, say

USAGE = """\
usage: ./dev COMMAND

  run ARGS               build the program and run `lakeload ARGS`
  build                  leave build/release/lakeload
  package                leave a self-contained wheel in dist/
  test [ARGS]            run the unit and end-to-end tests; with ARGS, only pytest with those arguments
  test engines [ARGS]    run the suites that need Spark, Kafka, MySQL, Meltano or the wheel
  test workspace [ARGS]  run the behaviour suite in a real Databricks workspace (docs/databricks.md)
  test address|thread [ARGS]
                         run the unit and end-to-end tests under AddressSanitizer and UBSan, or ThreadSanitizer
  simulate FIRST [COUNT] play schedules of faults against a model; without COUNT, tell that one's story
  fuzz [ARGS]            fuzz the parsers under sanitizers (`./dev fuzz --help`)
  warehouse              serve the stand-in warehouse on loopback, and print the variables that reach it
  lint [PATH...]         run every linter; with PATHs, clang-tidy looks only there
  format                 rewrite the code as the linters want it laid out
  bench [ARGS]           measure lakeload beside its peers (`./dev bench --help`)
"""

TESTED_PROGRAMS = ("lakeload", "lakeload_faulty", "lakeload_simulation", "lakeload_unit_tests")
# A finding ends the program with a code that no test expects. The libraries are not built with the sanitizers, so
# their own locking cannot be seen, and Arrow's allocator would hide its buffers' bounds. The simulation forks
# after Arrow has started a thread.
SANITIZER_VARIABLES = {
    "ASAN_OPTIONS": "exitcode=86:detect_leaks=0",
    "UBSAN_OPTIONS": "exitcode=86:print_stacktrace=1",
    "TSAN_OPTIONS": "exitcode=86:halt_on_error=1:atexit_sleep_ms=0:ignore_noninstrumented_modules=1:die_after_fork=0",
    "ARROW_DEFAULT_MEMORY_POOL": "system",
}


def _run(arguments: list[str]) -> None:
    build("lakeload")
    os.execv(RELEASE / "lakeload", ["lakeload", *arguments])


def _test_engines(arguments: list[str]) -> None:
    python, variables = engines_python(), engine_variables()
    build("lakeload", "lakeload_faulty")
    variables["LAKELOAD_WHEEL"] = str(package())
    suites = arguments or ["tests/engines", "tests/behaviour"]
    # Each worker has a Spark of its own.
    run(python, "-m", "pytest", f"-n{min(CORES, 4)}", *suites, "--destination=standin", env=variables)


def _test_workspace(arguments: list[str]) -> None:
    needed = ("LAKELOAD_TEST_CATALOG", "DATABRICKS_HOST", "DATABRICKS_WAREHOUSE_ID")
    if missing := [name for name in needed if not os.environ.get(name)]:
        raise StepError(f"these tests write to a real workspace; set {', '.join(missing)} to allow it")
    build("lakeload", "lakeload_faulty")
    run(
        engines_python(),
        "-m",
        "pytest",
        f"-n{CORES}",
        "tests/behaviour",
        "--destination=workspace",
        *arguments,
        env=postgres_variables(),
    )


def _warehouse(arguments: list[str]) -> None:
    python, variables = engines_python(), spark_variables()
    command = [str(python), "-m", "warehouse", "--jars", variables["LAKELOAD_SPARK_JARS"], *arguments]
    os.execve(python, command, {**os.environ, **variables, "PYTHONPATH": str(ROOT / "tests")})


def _test(arguments: list[str]) -> None:
    if arguments[:1] == ["engines"]:
        return _test_engines(arguments[1:])
    if arguments[:1] == ["workspace"]:
        return _test_workspace(arguments[1:])
    if arguments and arguments[0] in SANITIZERS:
        tree = build_sanitized(arguments[0], *TESTED_PROGRAMS)
        return _test_build(tree, arguments[1:], SANITIZER_VARIABLES)
    build(*TESTED_PROGRAMS)
    _test_build(RELEASE, arguments, {})


def _test_build(tree: Path, arguments: list[str], variables: dict[str, str]) -> None:
    python = python_environment("tests", "tests/requirements.txt") / "python"
    if not arguments:
        run(tree / "lakeload_unit_tests", "--gtest_brief=1", env=variables)
    variables = variables | postgres_variables() | {"LAKELOAD_BUILD": str(tree)}
    # Many tests wait for a server or a timer, which leaves room for one more worker.
    run(python, "-m", "pytest", f"-n{CORES + 1}", *(arguments or ["tests/e2e", "tests/behaviour"]), env=variables)


def _simulate(arguments: list[str]) -> None:
    build("lakeload_simulation")
    os.execv(RELEASE / "lakeload_simulation", ["lakeload_simulation", *arguments])


def _bench(arguments: list[str]) -> None:
    python = python_environment("bench", "bench/requirements.txt", "tests/requirements.txt") / "python"
    build("lakeload")
    os.chdir(ROOT)
    # The tests' harness starts PostgreSQL.
    variables = postgres_variables() | {"PYTHONPATH": str(ROOT / "tests")}
    os.execve(python, [str(python), "-m", "bench", *arguments], {**os.environ, **variables})


COMMANDS: dict[str, Callable[[list[str]], None]] = {
    "run": _run,
    "build": lambda targets: build("lakeload", *targets),
    "package": lambda _: print(package()),
    "test": _test,
    "simulate": _simulate,
    "fuzz": fuzz,
    "warehouse": _warehouse,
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
