"""Which folders of src/ may include which. docs/architecture.md gives each folder's job."""

from __future__ import annotations

import re
from pathlib import Path

_BELOW_SOURCES = {"model", "store", "cloud", "columnar", "json", "transform"}
_BELOW_PIPELINE = _BELOW_SOURCES | {"source", "destination", "load", "ops", "config"}

# Every folder may also use itself and base.
MAY_USE: dict[str, set[str]] = {
    "base": set(),
    "model": set(),
    "store": set(),
    "cloud": {"store"},
    "columnar": {"model", "store"},
    "json": {"model", "columnar"},
    "expression": {"json"},
    "transform": {"model", "columnar", "json", "expression"},
    "source": _BELOW_SOURCES,
    "delta": {"model", "store", "columnar"},
    "destination/lake": {"model", "store", "columnar", "delta"},
    "destination/databricks": {"model", "store", "cloud", "columnar"},
    "load": {"model", "store", "columnar"},
    "ops": _BELOW_SOURCES | {"source", "load"},
    "config": {"model"},
    "pipeline": _BELOW_PIPELINE,
    "cli": _BELOW_PIPELINE | {"pipeline"},
}


def violations(src: Path) -> list[str]:
    found = []
    for file in sorted([*src.rglob("*.h"), *src.rglob("*.cc")]):
        name = file.relative_to(src).as_posix()
        folder = next((folder for folder in MAY_USE if name.startswith(f"{folder}/")), None)
        if folder is None:
            found.append(f"src/{name}: its folder is not listed in tools/layers.py")
            continue
        allowed = tuple(f"{other}/" for other in {folder, "base", *MAY_USE[folder]})
        for header in re.findall(r'^#include "(.+)"', file.read_text(), re.MULTILINE):
            if not header.startswith(allowed):
                found.append(f"src/{name}: {folder}/ may not include {header}")
    return found
