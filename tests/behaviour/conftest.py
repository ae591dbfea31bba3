"""What must hold on every destination. --destination chooses the one that `dest` stands for."""

import os

import pytest


@pytest.fixture
def workspace():
    """A new schema in a real workspace, which is dropped afterwards."""
    from harness.unity import Unity

    credentials = {name: value for name, value in os.environ.items() if name.startswith("DATABRICKS_")}
    schema = Unity(credentials, os.environ["LAKELOAD_TEST_CATALOG"])
    yield schema
    schema.sql(f"DROP SCHEMA IF EXISTS {schema.full_schema} CASCADE")


@pytest.fixture
def dest(request):
    fixtures = {"lake": "lake", "standin": "unity", "workspace": "workspace"}
    return request.getfixturevalue(fixtures[request.config.getoption("--destination")])
