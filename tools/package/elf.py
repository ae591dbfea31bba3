"""Reading and editing programs and shared libraries."""

from __future__ import annotations

import re
from pathlib import Path

from tools.build import packaging_tools, toolchain
from tools.shell import StepError, output, run


def needed_libraries(file: Path) -> list[str]:
    return re.findall(r"\(NEEDED\).*\[(.+)\]", output(_binutil("readelf"), "--dynamic", file))


def needed_glibc(file: Path) -> tuple[int, int]:
    """The oldest glibc that has every symbol which the file uses."""
    needs = output(_binutil("readelf"), "--version-info", "--wide", file).partition("Version needs section")[2]
    versions = [(2, 0)]
    for name in re.findall(r"Name: (GLIBC_\S+)", needs):
        numbers = re.match(r"GLIBC_(\d+)\.(\d+)", name)
        if not numbers:
            raise StepError(f"{file.name} needs {name}, which no manylinux tag promises")
        versions.append((int(numbers[1]), int(numbers[2])))
    return max(versions)


def copy_stripped(source: Path, copy: Path) -> None:
    run(_binutil("strip"), "--strip-unneeded", "-o", copy, source)


def set_library_path(files: list[Path], path: str) -> None:
    """As RPATH, which comes before LD_LIBRARY_PATH: that often holds an older libstdc++ or OpenSSL."""
    run(packaging_tools() / "bin/patchelf", "--force-rpath", "--set-rpath", path, *files)


def _binutil(name: str) -> Path:
    return toolchain() / f"bin/x86_64-conda-linux-gnu-{name}"
