"""Toolchains and Python packages, kept in the user's cache folder under the hash of what they were made from."""

from __future__ import annotations

import hashlib
import importlib.util
import os
import shutil
import sys
from collections.abc import Callable
from pathlib import Path

from tools.shell import ROOT, locked, run, say

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "lakeload"
RATTLER = "py-rattler==0.25.0"  # The last that runs on Python 3.9.
READY = ".ready"


def _folder(name: str, recipe: str) -> Path:
    return CACHE / f"{name}-{hashlib.sha256(recipe.encode()).hexdigest()[:12]}"


def cached(name: str, recipe: str, make: Callable[[Path], None]) -> Path:
    """Returns the folder that `make` fills. One left half made by an interrupted run is made again."""
    folder = _folder(name, recipe)
    ready = folder / READY
    with locked(CACHE / f"{name}.lock"):
        if not ready.exists():
            say(f"setting up {name} in {folder}")
            shutil.rmtree(folder, ignore_errors=True)
            make(folder)
            ready.touch()
    return folder


def conda_environment(name: str, manifest: str) -> Path:
    dependencies = (ROOT / manifest).read_text().partition("dependencies:")[2]
    specs = [line.strip()[2:] for line in dependencies.splitlines() if line.strip().startswith("- ")]

    def make(prefix: Path) -> None:
        installer = _conda_client() or _micromamba()
        command = ["create", "--yes", "--quiet", "--override-channels", "--channel", "conda-forge", "--prefix"]
        run(installer, *command, prefix, *specs, env={"MAMBA_ROOT_PREFIX": str(CACHE / "mamba")})

    return cached(name, "\n".join(specs), make)


def python_environment(name: str, *requirements: str) -> Path:
    """Returns the `bin` folder of a virtual environment that holds these requirements files."""
    interpreter = conda_environment("python", "tools/environments/python.yml") / "bin/python"

    def make(folder: Path) -> None:
        run(interpreter, "-m", "venv", folder)
        run(folder / "bin/pip", "install", "--quiet", "--no-compile", *(f"-r{file}" for file in requirements))

    recipe = str(interpreter) + "".join((ROOT / file).read_text() for file in requirements)
    return cached(name, recipe, make) / "bin"


def needs_rattler() -> bool:
    """Whether making a conda environment would begin by fetching micromamba."""
    return not _conda_client() and not (_folder("micromamba", RATTLER) / READY).exists()


def _conda_client() -> str | None:
    return shutil.which("micromamba") or shutil.which("mamba") or shutil.which("conda")


def _micromamba() -> Path:
    def make(folder: Path) -> None:
        variables = {}
        # An isolated build has been given rattler, and has no pip.
        if not importlib.util.find_spec("rattler"):
            run(sys.executable, "-m", "pip", "install", "--quiet", "--target", folder / "rattler", RATTLER)
            variables["PYTHONPATH"] = str(folder / "rattler")
        run(sys.executable, "-m", "tools.get_micromamba", folder / "env", env=variables)

    return cached("micromamba", RATTLER, make) / "env/bin/micromamba"
