"""The official SDK's view of the stand-in warehouse, and the real servers that changes come from."""

import os
import uuid

import pytest
from databricks.sdk import WorkspaceClient

from harness.kafka import running_broker
from harness.kafka_connect import running_connect
from harness.mysql import running_mysql


@pytest.fixture
def connect(standin, tmp_path, monkeypatch):
    """Makes official SDK clients that can find no host or credential but the stand-in's."""
    for name in list(os.environ):
        if name.startswith(("DATABRICKS_", "ARM_", "GOOGLE_")) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    empty_config = tmp_path / "databrickscfg"
    empty_config.touch()

    def make_client(principal="admin", auth_type="pat", **overrides):
        credentials = standin.credentials(principal)
        names = ("token",) if auth_type == "pat" else ("client_id", "client_secret")
        chosen = {name: credentials[name] for name in names} | overrides
        return WorkspaceClient(host=standin.host, auth_type=auth_type, config_file=str(empty_config), **chosen)

    return make_client


@pytest.fixture
def sdk(connect):
    return connect()


@pytest.fixture
def execute(sdk, standin):
    """Submits a statement through the SDK and returns its reply."""

    def submit(statement, wait_timeout="50s", **fields):
        api = sdk.statement_execution
        return api.execute_statement(statement, standin.warehouse_id, wait_timeout=wait_timeout, **fields)

    return submit


@pytest.fixture
def schema(standin):
    """The full name of a new, empty schema."""
    name = f"main.s{uuid.uuid4().hex[:12]}"
    standin.sql(f"CREATE SCHEMA {name}")
    return name


@pytest.fixture
def volume(standin, schema):
    """The path of a new volume `files` in `schema`."""
    standin.sql(f"CREATE VOLUME {schema}.files")
    return f"/Volumes/{schema.replace('.', '/')}/files"


@pytest.fixture(scope="session")
def broker(tmp_path_factory):
    with running_broker(tmp_path_factory.mktemp("kafka")) as running:
        yield running


@pytest.fixture
def topic(broker):
    """A new topic with one partition."""
    return broker.new_topic()


@pytest.fixture(scope="module")
def debezium(broker, tmp_path_factory):
    """It ends with the module, so that no connector is left when a test stops the broker."""
    with running_connect(tmp_path_factory.mktemp("connect"), broker) as running:
        yield running


@pytest.fixture(scope="session")
def mysql_server(tmp_path_factory):
    with running_mysql(tmp_path_factory.mktemp("mysql")) as running:
        yield running


@pytest.fixture
def mysql(mysql_server):
    """A new, empty MySQL database."""
    return mysql_server.new_database()
