import os
from pathlib import Path

import pytest

from harness import program
from harness.buckets import BucketLake, running_azure, running_gcs, running_s3
from harness.destinations import Lake
from harness.operations import running_webhook
from harness.postgres import running_postgres
from harness.standin_process import running_standin
from harness.target import Target

pytest.register_assert_rewrite("harness.every_mode", "harness.people", "harness.trigger_cases")


def pytest_configure(config):
    """No cloud's client, in lakeload or in a test, finds this machine's credentials or asks a metadata server."""
    for name in list(os.environ):
        if name.startswith(("AWS_", "AZURE_", "GOOGLE_", "CLOUDSDK_", "STORAGE_EMULATOR_")):
            del os.environ[name]
    os.environ.update(
        AWS_CONFIG_FILE=os.devnull,
        AWS_SHARED_CREDENTIALS_FILE=os.devnull,
        AWS_EC2_METADATA_DISABLED="true",
        AZURE_TOKEN_CREDENTIALS="EnvironmentCredential",
        CLOUDSDK_CONFIG=os.devnull,
        NO_GCE_CHECK="true",
    )
    program.audits_by_default = config.getoption("--destination") not in ("standin", "workspace")


def pytest_addoption(parser):
    parser.addoption(
        "--destination",
        choices=["lake", "s3", "azure", "gcs", "standin", "workspace"],
        default="lake",
        help="for tests/behaviour",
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
def target(lake, tmp_path):
    """The Singer target, with no settings but the lake."""
    return Target(lake, tmp_path)


@pytest.fixture(scope="session")
def s3(tmp_path_factory):
    with running_s3(tmp_path_factory.mktemp("s3")) as running:
        yield running


@pytest.fixture(scope="session")
def azure(tmp_path_factory):
    with running_azure(tmp_path_factory.mktemp("azure")) as running:
        yield running


@pytest.fixture(scope="session")
def gcs(tmp_path_factory):
    with running_gcs(tmp_path_factory.mktemp("gcs")) as running:
        yield running


@pytest.fixture(params=["s3", "azure", "gcs"])
def cloud(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def bucket_lake(cloud, tmp_path):
    return BucketLake(cloud, tmp_path / "copy")


@pytest.fixture
def write(tmp_path):
    """Saves text or bytes as an input file, and returns its path."""

    def save(name, content):
        path = tmp_path / "in" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def webhook():
    with running_webhook() as running:
        yield running


@pytest.fixture(scope="session")
def public_data():
    """Test files of other projects, which are not kept in this repository."""
    if "LAKELOAD_PUBLIC_DATA" not in os.environ:
        pytest.skip("LAKELOAD_PUBLIC_DATA is not set; docs/testing.md says what goes there")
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
