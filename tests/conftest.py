import os
from pathlib import Path

import pytest

from harness.destinations import Lake


@pytest.fixture
def lake(tmp_path):
    return Lake(tmp_path / "lake")


@pytest.fixture
def write(tmp_path):
    """Saves text or bytes as an input file, and returns its path."""

    def save(name, content):
        path = tmp_path / "in" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture(scope="session")
def public_data():
    """Test files of other projects, which are not kept in this repository."""
    if "LAKELOAD_PUBLIC_DATA" not in os.environ:
        pytest.skip("LAKELOAD_PUBLIC_DATA is not set; docs/architecture.md says what goes there")
    return Path(os.environ["LAKELOAD_PUBLIC_DATA"])
