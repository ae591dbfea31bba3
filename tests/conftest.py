import os
from pathlib import Path

import pytest

from harness.destinations import Lake
from harness.postgres import running_postgres
from harness.standin_process import running_standin

pytest.register_assert_rewrite("harness.every_mode", "harness.trigger_cases")


def pytest_addoption(parser):
    parser.addoption(
        "--destination", choices=["lake", "standin", "workspace"], default="lake", help="for tests/behaviour"
    )


@pytest.fixture(scope="session")
def shared_standin(tmp_path_factory):
    with running_standin(tmp_path_factory.mktemp("warehouse")) as running:
        yield running


@pytest.fixture
def standin(shared_standin):
    """The stand-in warehouse with no faults, default settings and empty logs. Tables and grants outlive a test."""
    shared_standin.reset()
    return shared_standin


@pytest.fixture
def unity(standin):
    """A schema of the stand-in's, which does not exist yet."""
    from harness.unity import Unity  # Only the slow suites have the SDK.

    return Unity(standin.environment(), "main")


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


@pytest.fixture(scope="session")
def postgres():
    with running_postgres() as running:
        yield running


@pytest.fixture
def database(postgres):
    """A new, empty PostgreSQL database. Its slots go with the test, as a server has few."""
    made = postgres.new_database()
    yield made
    made.drop_slots()
    postgres.drop(made)
