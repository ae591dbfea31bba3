"""What the package says about itself. It is not in pyproject.toml, since Python 3.9 cannot read TOML."""

from __future__ import annotations

import re

from tools.shell import ROOT, StepError

NAME = "lakeload"
SUMMARY = "Lands data in Delta Lake tables. Also a drop-in for Meltano's target-databricks."


def version() -> str:
    """The one that is compiled into the program."""
    found = re.search(r"^project\(lakeload VERSION ([0-9.]+)", (ROOT / "CMakeLists.txt").read_text("utf-8"), re.M)
    if not found:
        raise StepError("CMakeLists.txt has no `project(lakeload VERSION ...)`")
    return found[1]


def stem() -> str:
    """What the names of the wheel, its folders and the source archive start with."""
    return f"{NAME}-{version()}"


def core_metadata() -> bytes:
    fields = {
        "Metadata-Version": "2.1",
        "Name": NAME,
        "Version": version(),
        "Summary": SUMMARY,
        "Requires-Python": ">=3.9",
        "Description-Content-Type": "text/markdown",
    }
    return headers(fields) + b"\n" + (ROOT / "README.md").read_bytes()


def headers(fields: dict[str, str]) -> bytes:
    return "".join(f"{name}: {value}\n" for name, value in fields.items()).encode()
