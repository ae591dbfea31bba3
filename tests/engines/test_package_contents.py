"""What the wheel and the source archive hold."""

import base64
import csv
import hashlib
import json
import re
import tarfile
import zipfile

import pytest

from harness.installation import wheel
from harness.program import ROOT
from tools.package import backend
from tools.package.metadata import stem, version
from tools.package.notices import collect_notices
from tools.provision import CACHE
from tools.shell import StepError

# A package, and words from its notice. CLI11 and nlohmann's JSON are headers only.
NOTICES = {
    "libarrow/NOTICE.txt": "Apache Arrow",
    "libarrow/LICENSE.txt": "Apache License",
    "libarrow/xsimd/LICENSE": "QuantStack",
    "simdjson/LICENSE": "simdjson",
    "libcurl/COPYING": "Daniel Stenberg",
    "openssl/LICENSE.txt": "Apache License",
    "librdkafka/LICENSES.txt": "LICENSE.snappy",
    "libiconv/COPYING.LIB": "GENERAL PUBLIC LICENSE",
    "libstdcxx/RUNTIME.LIBRARY.EXCEPTION": "GCC RUNTIME LIBRARY EXCEPTION",
    "libstdcxx/COPYING3": "GNU GENERAL PUBLIC LICENSE",
    "libpq/COPYRIGHT": "PostgreSQL Global Development Group",
    "mariadb-connector-c/COPYING.LIB": "GNU LESSER GENERAL PUBLIC LICENSE",
    "unixodbc/COPYING": "GNU LESSER GENERAL PUBLIC LICENSE",
    "libsqlite/NOTICE": "never taking more than you give",
    "yaml-cpp/LICENSE": "Jesse Beder",
    "croaring/LICENSE": "CRoaring",
    "libzlib/LICENSE": "Mark Adler",
    "cli11/LICENSE": "University of Cincinnati",
    "nlohmann_json/LICENSE.MIT": "Niels Lohmann",
}


@pytest.fixture(scope="module")
def files():
    with zipfile.ZipFile(wheel()) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def described(files, name):
    return files[f"{stem()}.dist-info/{name}"].decode()


def test_the_record_lists_every_file_with_its_hash(files):
    expected = {
        name: ["sha256=" + base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode()[:-1], str(len(data))]
        for name, data in files.items()
    }
    expected[f"{stem()}.dist-info/RECORD"] = ["", ""]
    assert {name: rest for name, *rest in csv.reader(described(files, "RECORD").splitlines())} == expected


def test_the_tag_is_the_newest_glibc_that_a_file_asks_for(files):
    newest = max(int(minor) for data in files.values() for minor in re.findall(rb"\0GLIBC_2\.(\d+)", data))
    assert newest <= 28
    assert wheel().name == f"lakeload-{version()}-py3-none-manylinux_2_{newest}_x86_64.whl"
    assert f"Tag: py3-none-manylinux_2_{newest}_x86_64\n" in described(files, "WHEEL")


def test_no_file_points_into_the_build_environment_or_has_debugging_data(files):
    traces = (bytes(CACHE), bytes(ROOT / "src"), bytes(ROOT / "build"), b"\0.symtab\0.strtab\0")
    assert [(name, trace) for name, data in files.items() for trace in traces if trace in data] == []


def test_notices_are_there_for_libraries_bundled_and_compiled_in(files):
    for name, words in NOTICES.items():
        assert words in described(files, f"licenses/{name}")
    listed = re.findall(r"^(\S+) \S+ \(\S+\): ", described(files, "licenses/THIRD-PARTY.txt"), re.M)
    assert set(listed) == {name.split("/")[2] for name in files if re.search(r"dist-info/licenses/.+/", name)}
    assert {"gtest", "cmake"}.isdisjoint(listed)


@pytest.fixture
def header(tmp_path):
    """The one file of the one package of a conda environment."""
    (tmp_path / "env/conda-meta").mkdir(parents=True)
    (tmp_path / "download/info/licenses").mkdir(parents=True)
    record = {"name": "tiny", "version": "1.0", "build": "h0", "license": "MIT", "files": ["include/tiny.h"]}
    record["extracted_package_dir"] = str(tmp_path / "download")
    (tmp_path / "env/conda-meta/tiny.json").write_text(json.dumps(record))
    return tmp_path / "env/include/tiny.h"


def test_a_library_with_no_notice_stops_the_packaging(header, tmp_path):
    with pytest.raises(StepError, match="tiny goes into the program, but has no licence notice"):
        collect_notices(tmp_path / "env", [header])
    (tmp_path / "download/info/licenses/LICENSE").write_text("Do as you like.")
    notices = collect_notices(tmp_path / "env", [header])
    assert notices["tiny/LICENSE"] == b"Do as you like."
    assert notices["THIRD-PARTY.txt"].endswith(b"\ntiny 1.0 (h0): MIT\n")


def test_a_file_from_no_package_stops_the_packaging(header, tmp_path):
    with pytest.raises(StepError, match=r"stray\.h goes into the program"):
        collect_notices(tmp_path / "env", [header.with_name("stray.h")])


def test_the_source_archive_holds_what_a_build_reads(files, tmp_path):
    with tarfile.open(tmp_path / backend.build_sdist(str(tmp_path))) as archive:
        names = {name.removeprefix(f"{stem()}/") for name in archive.getnames()}
        assert archive.extractfile(f"{stem()}/PKG-INFO").read().decode() == described(files, "METADATA")
    assert {"pyproject.toml", "environment.yml", "src/cli/main.cc", "tools/environments/package.yml"} <= names
    assert [name for name in names if name.startswith(("build", "dist")) or name.endswith(".pyc")] == []
