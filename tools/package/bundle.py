"""Copies the program and its shared libraries into a folder that works wherever it is put.

    bin/lakeload
    libexec/lakeload/*.so*
    libexec/lakeload/mariadb/plugin/*.so
    libexec/lakeload/sasl2/*.so

Every installer puts a wheel's scripts in `bin` under the folder where it puts its data, so the commands can be the
program itself, with no Python in between.
"""

from __future__ import annotations

import os
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

from tools.build import toolchain
from tools.package import elf
from tools.shell import ROOT, StepError

LIBRARY_FOLDER = "libexec/lakeload"  # Not in lib, which `pip install --target` drops.
# What every manylinux system has, all from glibc.
SYSTEM_LIBRARIES = {
    "ld-linux-x86-64.so.2",
    "libc.so.6",
    "libdl.so.2",
    "libm.so.6",
    "libpthread.so.0",
    "libresolv.so.2",
    "librt.so.1",
    "libutil.so.1",
}
LIBRARY_SOURCES = ("lib", "lib/mariadb")  # In the toolchain.
# MySQL's and MariaDB's logins, but for the oldest, which is built in.
MYSQL_LOGINS = (
    "auth_gssapi_client",
    "caching_sha2_password",
    "client_ed25519",
    "dialog",
    "mysql_clear_password",
    "parsec",
    "sha256_password",
)
# No file of ours lists these.
OPENED_AT_RUN_TIME = (
    "sasl2/libgssapiv2.so",  # Kerberos for Kafka; librdkafka has the other logins built in.
    "libodbcinst.so.2",  # ODBC drivers read their settings through it.
    *(f"mariadb/plugin/{login}.so" for login in MYSQL_LOGINS),
)


@dataclass(frozen=True)
class Bundle:
    program: Path
    libraries: list[Path]
    originals: list[Path]  # The toolchain's files that the libraries are copies of.

    def platform_tag(self) -> str:
        major, minor = max(elf.needed_glibc(file) for file in (self.program, *self.libraries))
        return f"manylinux_{major}_{minor}_x86_64"


def make_bundle(program: Path, folder: Path) -> Bundle:
    originals = _libraries_of(program)
    copies = {folder / LIBRARY_FOLDER / name: original for name, original in originals.items()}
    bundle = Bundle(folder / "bin/lakeload", sorted(copies), list(originals.values()))
    copies[bundle.program] = program
    for copy, original in copies.items():
        copy.parent.mkdir(parents=True, exist_ok=True)
        elf.copy_stripped(original, copy)

    for parent, files in groupby(sorted(copies, key=os.path.dirname), key=os.path.dirname):
        elf.set_library_path(list(files), f"$ORIGIN/{os.path.relpath(folder / LIBRARY_FOLDER, parent)}")
    for copy in copies:
        _erase_prefix(copy)
    # Some libraries' macros record the name of the source file that uses them.
    _replace_path(bundle.program, ROOT / "src", b"src")
    return bundle


def _libraries_of(program: Path) -> dict[str, Path]:
    """The toolchain's file for each name that the loader will ask for."""
    found: dict[str, Path] = {}
    wanted = [*elf.needed_libraries(program), *OPENED_AT_RUN_TIME]
    while wanted:
        name = wanted.pop()
        if name in found or name in SYSTEM_LIBRARIES:
            continue
        files = [file for source in LIBRARY_SOURCES if (file := toolchain() / source / name).is_file()]
        if not files:
            raise StepError(f"the program needs {name}, which is neither glibc's nor in environment.yml")
        found[name] = files[0].resolve()
        wanted += elf.needed_libraries(found[name])
    return found


def _erase_prefix(file: Path) -> None:
    """Conda writes the toolchain's path into libraries, as the home of CA roots, OpenSSL's settings and plugins.

    On another machine, whoever could make that folder could have the program trust their roots or run their code. Only
    root can make the one that replaces it.
    """
    _replace_path(file, toolchain(), b"/nonexistent")


def _replace_path(file: Path, folder: Path, other: bytes) -> None:
    """Slashes pad the other path to the same length, so that no offset moves."""
    old, content = bytes(folder), file.read_bytes()
    if old in content:
        file.write_bytes(content.replace(old, other.ljust(len(old), b"/")))
