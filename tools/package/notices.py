"""The licence notices of the conda packages that the program is made from."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from tools.shell import StepError

INDEX = "THIRD-PARTY.txt"
INDEX_HEADING = """\
lakeload bundles these libraries, or has code from them compiled in. Each is conda-forge's build of the given version,
whose recipe names its source. The bundled files are stripped, and the search paths in them are changed. The folder of
each name holds its notices. Those under the LGPL are shared libraries in libexec/lakeload, where you may replace them
with builds of your own.

"""
INSTALLED_NOTICE = re.compile(r"share/licenses/.*|share/doc/[^/]+/(LICEN[CS]E|COPYING|NOTICE)[^/]*")
# Packages that are split from another, which has the notices of both.
PARTS_OF = {"libgcc-devel_linux-64": "libgcc", "libstdcxx-devel_linux-64": "libstdcxx"}
# GCC's packages have only their exception to the GPL. This one has the text of the GPL itself.
GPL_3_PACKAGE, GPL_3_FILE = "binutils_impl_linux-64", "COPYING3"
# Packages whose only notice is the comment that opens a header.
NOTICE_IN_HEADER = {"libsqlite": "include/sqlite3.h"}
# Compiled into a bundled library whose own notices leave them out.
EMBEDDED = {"mimalloc": "libarrow", "xsimd": "libarrow"}


@dataclass(frozen=True)
class _Package:
    name: str
    version: str
    licence: str
    files: list[str]
    download: Path  # Where it was unpacked. Its `info` folder is not installed.


def collect_notices(prefix: Path, used: Iterable[Path]) -> dict[str, bytes]:
    """The notices of every package of the environment that owns a `used` file, and an index, by relative path.

    Fails if a file belongs to no package, or a package has no notice.
    """
    packages = _installed_packages(prefix)
    root = prefix.resolve()
    owners = {root / file: package.name for package in packages.values() for file in package.files}
    names = set()
    for file in {file.resolve() for file in used}:
        if file not in owners:
            raise StepError(f"{file} goes into the program, but is from no package of environment.yml")
        names.add(PARTS_OF.get(owners[file], owners[file]))

    notices, index = {}, INDEX_HEADING
    for package in (packages[name] for name in sorted(names)):
        texts = _notices_of(package, prefix)
        if "GPL-3.0" in package.licence:
            texts[GPL_3_FILE] = _notices_of(packages[GPL_3_PACKAGE], prefix)[GPL_3_FILE]
        notices.update({f"{package.name}/{name}": text for name, text in texts.items()})
        index += f"{package.name} {package.version}: {package.licence}\n"
    return {INDEX: index.encode(), **notices}


def embedded_notices(prefix: Path) -> dict[str, bytes]:
    """The notices of `EMBEDDED`, from an environment that has them, each in the folder of the library that holds it."""
    packages = _installed_packages(prefix)
    return {
        f"{holder}/{name}/{file}": text
        for name, holder in EMBEDDED.items()
        for file, text in _notices_of(packages[name], prefix).items()
    }


def _installed_packages(prefix: Path) -> dict[str, _Package]:
    records = (json.loads(file.read_bytes()) for file in (prefix / "conda-meta").glob("*.json"))
    return {
        record["name"]: _Package(
            record["name"],
            f"{record['version']} ({record['build']})",
            record.get("license", "see its notices"),
            record["files"],
            Path(record["extracted_package_dir"]),
        )
        for record in records
    }


def _notices_of(package: _Package, prefix: Path) -> dict[str, bytes]:
    if not package.download.is_dir():
        raise StepError(
            f"the notices of {package.name} went with {package.download}. Delete {prefix} to have it set up again"
        )
    folder = package.download / "info/licenses"
    files = {Path(file).name: prefix / file for file in package.files if INSTALLED_NOTICE.fullmatch(file)}
    files.update({str(file.relative_to(folder)): file for file in folder.rglob("*") if file.is_file()})
    texts = {name: text for name, file in sorted(files.items()) if (text := file.read_bytes()).strip()}
    if header := NOTICE_IN_HEADER.get(package.name):
        texts["NOTICE"] = (prefix / header).read_bytes().partition(b"*****")[0]
    if not texts:
        raise StepError(f"{package.name} goes into the program, but has no licence notice")
    return texts
