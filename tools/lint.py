"""Formatters, linters and the type checker. Every warning is an error."""

from __future__ import annotations

import json
import re
import subprocess
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tools import layers
from tools.build import clang, clang_definitions, configure, make
from tools.provision import python_environment
from tools.shell import CORES, ROOT, StepError, run, say

TIDY_TREE = ROOT / "build/tidy"


def _python_linters() -> Path:
    return python_environment("linters", "tools/requirements.txt")


def _cpp_files() -> list[Path]:
    return sorted(file for top in ("src", "tests") for file in (ROOT / top).rglob("*") if file.suffix in (".h", ".cc"))


def reformat() -> None:
    run(clang() / "clang-format", "-i", *_cpp_files())
    run(_python_linters() / "ruff", "check", "--quiet", "--fix-only")
    run(_python_linters() / "ruff", "format", "--quiet")


def lint(tidy_only: list[Path]) -> None:
    """Checks everything, except that clang-tidy, the slow one, keeps to `tidy_only` when that names any path."""
    if found := layers.violations(ROOT / "src"):
        raise StepError("\n".join(found))
    run(clang() / "clang-format", "--dry-run", "--Werror", *_cpp_files())
    run(_python_linters() / "ruff", "check")
    run(_python_linters() / "ruff", "format", "--check")
    run(_python_linters() / "mypy")
    sources = [file for file in _cpp_files() if file.suffix == ".cc"]
    _tidy([file for file in sources if not tidy_only or any(file.is_relative_to(path) for path in tidy_only)])


def _units_by_source() -> dict[Path, Path]:
    """Most of clang-tidy's time goes on the libraries' templates, which the files of a unity unit share."""
    units: dict[Path, Path] = {}
    for entry in json.loads((TIDY_TREE / "compile_commands.json").read_text()):
        unit = Path(entry["file"])
        members = re.findall(r'#include "(.+)"', unit.read_text()) if unit.parent.name == "Unity" else [unit]
        units |= {Path(member): unit for member in members}
    return units


def _tidy(sources: list[Path]) -> None:
    # clang-tidy gets a tree of its own, as it cannot read GCC's precompiled header.
    configure(
        TIDY_TREE,
        *clang_definitions(),
        "-DCMAKE_TRY_COMPILE_TARGET_TYPE=STATIC_LIBRARY",
        "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON",
        "-DCMAKE_UNITY_BUILD=ON",
    )
    make(TIDY_TREE, "lakeload_headers")
    unit_of = _units_by_source()
    if strays := [str(file) for file in sources if file not in unit_of]:
        raise StepError(f"no CMake target builds {', '.join(strays)}")
    units = [unit for unit, _ in Counter(unit_of[file] for file in sources).most_common()]

    say(f"clang-tidy on {len(sources)} files, in {len(units)} units")
    program = clang() / "clang-tidy"

    def passes(file: Path) -> bool:
        result = subprocess.run(
            [program, "--quiet", "-p", TIDY_TREE, file], capture_output=True, text=True, check=False
        )
        if result.returncode != 0:
            print(result.stdout or result.stderr, flush=True)
        return result.returncode == 0

    with ThreadPoolExecutor(CORES) as pool:
        failures = list(pool.map(passes, units)).count(False)
    if failures:
        raise StepError(f"clang-tidy found faults in {failures} units")
