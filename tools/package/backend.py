"""The PEP 517 hooks, through which pip and uv build from source as `./dev package` does."""

from __future__ import annotations

import io
import tarfile
from pathlib import Path

from tools.build import build
from tools.package import metadata
from tools.package.wheel import write_wheel
from tools.provision import RATTLER, needs_rattler
from tools.shell import ROOT

# CMake wants the tests' sources to exist, though they are not built.
SOURCES = ("CMakeLists.txt", "README.md", "environment.yml", "pyproject.toml", "src", "tests", "tools")


def get_requires_for_build_wheel(config_settings: object = None) -> list[str]:
    """An isolated build has no pip to fetch a conda client with, so the installer is asked for one."""
    return [RATTLER] if needs_rattler() else []


def prepare_metadata_for_build_wheel(metadata_directory: str, config_settings: object = None) -> str:
    """Spares a build when only the name and version are wanted."""
    folder = Path(metadata_directory) / f"{metadata.stem()}.dist-info"
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "METADATA").write_bytes(metadata.core_metadata())
    return folder.name


def build_wheel(wheel_directory: str, config_settings: object = None, metadata_directory: object = None) -> str:
    build("lakeload")
    return write_wheel(Path(wheel_directory).resolve()).name


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    path = Path(sdist_directory) / f"{metadata.stem()}.tar.gz"
    path.parent.mkdir(parents=True, exist_ok=True)
    description = metadata.core_metadata()
    entry = tarfile.TarInfo(f"{metadata.stem()}/PKG-INFO")
    entry.size = len(description)
    with tarfile.open(path, "w:gz") as archive:
        archive.addfile(entry, io.BytesIO(description))
        for name in SOURCES:
            archive.add(ROOT / name, f"{metadata.stem()}/{name}", filter=_unless_bytecode)
    return path.name


def _unless_bytecode(entry: tarfile.TarInfo) -> tarfile.TarInfo | None:
    return None if "__pycache__" in entry.name else entry
