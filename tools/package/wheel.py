"""Builds the program and writes the wheel."""

from __future__ import annotations

import base64
import hashlib
import stat
import tempfile
import zipfile
from pathlib import Path

from tools.build import RELEASE, build, outside_inputs, packaging_tools, toolchain
from tools.package import metadata
from tools.package.bundle import Bundle, make_bundle
from tools.package.notices import collect_notices, embedded_notices
from tools.shell import ROOT

DIST = ROOT / "dist"
# The program acts on the name that it is called by. A wheel cannot hold a link, so each is a copy.
COMMANDS = ("lakeload", "target-databricks")


def package() -> Path:
    """Returns the wheel in dist/, which is written again only if something in it may have changed."""
    build("lakeload")
    inputs = [RELEASE / "lakeload", ROOT / "README.md", *(ROOT / "tools").rglob("*.py"), *ROOT.glob("tools/*/*.yml")]
    changed = max(file.stat().st_mtime for file in inputs)
    for wheel in DIST.glob(f"{metadata.NAME}-*.whl"):
        if wheel.stat().st_mtime > changed:
            return wheel
        wheel.unlink()
    return write_wheel(DIST)


def write_wheel(folder: Path) -> Path:
    """Packs the program as it was last built. The wheel appears whole or not at all."""
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder) as name:
        scratch = Path(name)
        bundle = make_bundle(RELEASE / "lakeload", scratch)
        tag = f"py3-none-{bundle.platform_tag()}"
        _write_archive(scratch / "wheel", _programs(bundle, scratch), _descriptions(bundle, tag))
        return (scratch / "wheel").replace(folder / f"{metadata.stem()}-{tag}.whl")


def _programs(bundle: Bundle, root: Path) -> dict[str, bytes]:
    data = f"{metadata.stem()}.data"
    commands = {f"{data}/scripts/{name}": bundle.program.read_bytes() for name in COMMANDS}
    return commands | {f"{data}/data/{file.relative_to(root)}": file.read_bytes() for file in bundle.libraries}


def _descriptions(bundle: Bundle, tag: str) -> dict[str, bytes]:
    notices = collect_notices(toolchain(), [*bundle.originals, *outside_inputs("lakeload")])
    notices |= embedded_notices(packaging_tools())
    fields = {"Wheel-Version": "1.0", "Generator": metadata.NAME, "Root-Is-Purelib": "false", "Tag": tag}
    files = {f"licenses/{name}": text for name, text in notices.items()}
    files |= {"METADATA": metadata.core_metadata(), "WHEEL": metadata.headers(fields)}
    return {f"{metadata.stem()}.dist-info/{name}": content for name, content in files.items()}


def _write_archive(path: Path, programs: dict[str, bytes], descriptions: dict[str, bytes]) -> None:
    """The same files give the same bytes."""
    files = programs | descriptions
    record = f"{metadata.stem()}.dist-info/RECORD"
    lines = [f"{name},sha256={_digest(content)},{len(content)}\n" for name, content in files.items()]
    files[record] = "".join([*lines, f"{record},,\n"]).encode()
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in files.items():
            entry = zipfile.ZipInfo(name)
            entry.external_attr = (stat.S_IFREG | (0o755 if name in programs else 0o644)) << 16
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED)


def _digest(content: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(content).digest()).decode().rstrip("=")
