"""What must hold on every destination. --destination chooses the one that `dest` stands for."""

import os

import pytest

from harness.buckets import BucketLake


@pytest.fixture
def workspace():
    """A new schema in a real workspace, which is dropped afterwards."""
    from harness.unity import Unity

    credentials = {name: value for name, value in os.environ.items() if name.startswith("DATABRICKS_")}
    schema = Unity(credentials, os.environ["LAKELOAD_TEST_CATALOG"])
    yield schema
    schema.sql(f"DROP SCHEMA IF EXISTS {schema.full_schema} CASCADE")


@pytest.fixture
def dest(request, tmp_path):
    fixtures = {"lake": "lake", "standin": "unity", "workspace": "workspace"}
    chosen = request.config.getoption("--destination")
    if chosen in fixtures:
        return request.getfixturevalue(fixtures[chosen])
    return BucketLake(request.getfixturevalue(chosen), tmp_path / "copy")
