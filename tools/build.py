"""Configuring and building with CMake."""

from __future__ import annotations

import os
import shutil
from pathlib import Path

from tools.provision import CACHE, conda_environment
from tools.shell import CORES, ROOT, locked, run

RELEASE = ROOT / "build/release"


def toolchain() -> Path:
    return conda_environment("toolchain", "environment.yml")


def _variables() -> dict[str, str]:
    return {
        "PATH": f"{toolchain() / 'bin'}{os.pathsep}{os.environ['PATH']}",
        "CCACHE_DIR": str(CACHE / "ccache"),
        "CCACHE_BASEDIR": str(ROOT),
        "CCACHE_SLOPPINESS": "pch_defines,time_macros,include_file_mtime,include_file_ctime",
    }


def configure(tree: Path, *definitions: str) -> None:
    """Makes `tree` a build tree, afresh when its settings or its toolchain have changed."""
    arguments = ["-G", "Ninja", "-S", str(ROOT), "-B", str(tree), f"-DCMAKE_PREFIX_PATH={toolchain()}", *definitions]
    stamp = tree / "configured-with.txt"
    if not stamp.exists() or stamp.read_text() != repr(arguments):
        shutil.rmtree(tree, ignore_errors=True)
        run("cmake", "--log-level=WARNING", *arguments, env=_variables())
        stamp.write_text(repr(arguments))


def make(tree: Path, *targets: str) -> None:
    run("ninja", "-C", tree, f"-j{CORES}", *targets, env=_variables())


def build(*targets: str) -> None:
    definitions = [
        "-DCMAKE_BUILD_TYPE=Release",
        f"-DCMAKE_CXX_COMPILER={toolchain() / 'bin/x86_64-conda-linux-gnu-g++'}",
        "-DCMAKE_CXX_COMPILER_LAUNCHER=ccache",
        "-DCMAKE_LINKER_TYPE=MOLD",
        "-DCMAKE_UNITY_BUILD=ON",
    ]
    with locked(RELEASE.with_suffix(".lock")):
        configure(RELEASE, *definitions)
        make(RELEASE, *targets)
