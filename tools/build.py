"""Configuring and building with CMake."""

from __future__ import annotations

import os
import platform
import shutil
from functools import cache
from pathlib import Path

from tools.provision import CACHE, conda_environment
from tools.shell import CORES, ROOT, StepError, locked, output, run

RELEASE = ROOT / "build/release"
SANITIZERS = {"address": "address,undefined,fuzzer-no-link", "thread": "thread"}


@cache
def toolchain() -> Path:
    if (platform.system(), platform.machine()) != ("Linux", "x86_64"):
        raise StepError(f"lakeload builds only on Linux for x86-64, not {platform.system()} for {platform.machine()}")
    return conda_environment("toolchain", "environment.yml")


def packaging_tools() -> Path:
    return conda_environment("packaging", "tools/environments/package.yml")


def clang() -> Path:
    return conda_environment("clang", "tools/environments/lint.yml") / "bin"


def clang_definitions(*flags: str) -> list[str]:
    """For a tree that Clang builds, on the toolchain's own standard library."""
    target = "x86_64-conda-linux-gnu"
    gcc = next((toolchain() / "lib/gcc" / target).iterdir())
    places = f"--no-default-config --gcc-install-dir={gcc} --sysroot={toolchain() / target / 'sysroot'}"
    return [f"-DCMAKE_CXX_COMPILER={clang() / 'clang++'}", f"-DCMAKE_CXX_FLAGS={' '.join([places, *flags])}"]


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
        # Otherwise -pthread appears only when a tree is configured again, and a new tree misses its ccache entries.
        "-DTHREADS_PREFER_PTHREAD_FLAG=ON",
    ]
    with locked(RELEASE.with_suffix(".lock")):
        configure(RELEASE, *definitions)
        make(RELEASE, *targets)


def build_sanitized(kind: str, *targets: str) -> Path:
    """Builds under one of SANITIZERS, and gives the tree."""
    tree = ROOT / "build" / kind
    flags = "-O1 -gline-tables-only -fno-omit-frame-pointer -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS"
    definitions = ["-DCMAKE_CXX_COMPILER_LAUNCHER=ccache", "-DCMAKE_LINKER_TYPE=MOLD", "-DCMAKE_UNITY_BUILD=ON"]
    with locked(tree.with_suffix(".lock")):
        configure(tree, *clang_definitions(flags, f"-fsanitize={SANITIZERS[kind]}"), *definitions)
        make(tree, *targets)
    return tree


def outside_inputs(target: str) -> set[Path]:
    """The headers and libraries, other than the project's own, that went into a target which has been built."""
    ninja = (toolchain() / "bin/ninja", "-C", RELEASE, "-t")
    steps = [name for name in output(*ninja, "inputs", target).splitlines() if name.endswith((".o", ".gch"))]
    lines = output(*ninja, "deps", target, *steps).splitlines()
    files = {(RELEASE / name).resolve() for name in {line.strip() for line in lines if line.startswith(" ")}}
    return {file for file in files if file.is_relative_to(CACHE.resolve()) or not file.is_relative_to(ROOT)}
