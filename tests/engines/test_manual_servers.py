"""The steps of the README and the guides that need a warehouse, Kafka, a bucket, a real tap or Meltano."""

import json
from decimal import Decimal

import pytest

from harness import program
from harness.buckets import BucketLake
from harness.installation import offline
from harness.kafka import unique_name
from harness.kafka_events import inserted, inserts, live_rows
from harness.manual import reading
from harness.meltano import QUIET, TAP, read_yaml
from harness.servers import installed

ORDERS = [(1001, "new"), (1002, "paid"), (1003, "new")]


@pytest.fixture
def shop(database):
    """The example's orders alone, as each further table costs the stand-in seconds."""
    database.sql((program.ROOT / "examples/shop.sql").read_text() + "DROP TABLE stores, stock, customers, payments")
    return database


def install_tap(reader, shop):
    """Leaves tap.json and catalog.json, without which the tap selects nothing. Returns the settings."""
    login = {"host": shop.host, "port": shop.port, "user": shop.user, "password": shop.password}
    settings = login | {"database": shop.name, "filter_schemas": ["public"]}
    (reader.folder / "tap.json").write_text(json.dumps(settings))
    columns = {"id": {"type": "integer"}, "status": {"type": "string"}}
    stream = {"tap_stream_id": "public-orders", "table_name": "orders", "key_properties": ["id"]}
    stream |= {"replication_method": "FULL_TABLE", "schema": {"type": "object", "properties": columns}}
    stream["metadata"] = [{"breadcrumb": [], "metadata": {"selected": True, "schema-name": "public"}}]
    (reader.folder / "catalog.json").write_text(json.dumps({"streams": [stream]}))
    reader.install(installed("LAKELOAD_MELTANO") / TAP)
    return settings


def test_the_readme_with_a_tap(lake, shop, tmp_path):
    with reading(test_the_readme_with_a_tap, tmp_path) as reader:
        install_tap(reader, shop)
        state = json.loads(reader.run("tap-postgres").stdout)
        assert (list(state["bookmarks"]), lake.rows("public.orders", "id", "status")) == (["public-orders"], ORDERS)


def test_the_readme_with_kafka(lake, broker, tmp_path):
    with reading(test_the_readme_with_kafka, tmp_path) as reader:
        prefix = unique_name()
        broker.new_topic(f"{prefix}.public.t").send(*inserts([1]))
        reader.swap("broker:9092/shop", f"{broker.address()}/{prefix}")
        with reader.following("--follow") as follower:
            # It would commit after a minute, and does so when it is stopped.
            follower.wait_until(lambda: "default.t" in follower.so_far().stderr, "it had read the topic")
            follower.stop()
        assert live_rows(lake) == inserted([1])


def test_the_readme_with_a_bucket(s3, shop, tmp_path):
    with reading(test_the_readme_with_a_bucket, tmp_path) as reader:
        lake = BucketLake(s3, tmp_path / "copy")
        reader.env |= lake.env
        reader.swap("my-bucket", lake.bucket)
        reader.swap("postgresql://db/shop", shop.url)
        reader.run("--capture log")
        assert lake.rows("orders", "id", "status") == ORDERS
        assert "deletionVectors" in lake.delta("orders").protocol().writer_features


def export_night(unity, night, **columns):
    unity.stage(f"orders/load_id={night}/part.parquet", columns)


def test_the_readme_with_a_warehouse(unity, tmp_path):
    with reading(test_the_readme_with_a_warehouse, tmp_path) as reader:
        unity.create_volume()
        export_night(unity, "2026-03-01", id=[1, 2])
        reader.fill(unity.env)
        reader.env["LAKELOAD_AUDIT"] = "off"
        reader.swap("/Volumes/prod/raw/exports", unity.volume)
        reader.swap("prod", "main")
        reader.swap("sales", unity.schema)
        reader.run("export DATABRICKS_HOST")
        reader.run("lakeload load")
        assert unity.rows("orders") == [(1,), (2,)]


@pytest.fixture
def loader(standin):
    """The variables of a service principal with no privileges. No other test shares its grants or its audit."""

    def clear():
        standin.sql("REVOKE ALL PRIVILEGES ON CATALOG main FROM `limited`")
        standin.sql("DROP SCHEMA IF EXISTS main.lakeload CASCADE")

    clear()
    yield standin.environment("limited", oauth=True)
    clear()


def test_the_databricks_guide(standin, unity, loader, tmp_path):
    with reading(test_the_databricks_guide, tmp_path) as reader:
        unity.create_volume()
        export_night(unity, "2026-03-01", id=[1, 1, 2], updated_at=[2, 1, 1])
        sales = f"{unity.schema}_sales"
        reader.fill(loader)
        reader.swap("/Volumes/prod/raw/exports", unity.volume)
        reader.swap("prod.raw.exports", f"{unity.full_schema}.files")
        reader.swap("prod.raw", unity.full_schema)
        reader.swap("prod", "main")
        reader.swap("sales", sales)
        reader.swap("`loader`", "`limited`")
        for variable in ("DATABRICKS_HOST", "DATABRICKS_CLIENT_ID", "LAKELOAD_DEST"):
            reader.run(variable)
        for statement in reader.take("sql", "GRANT").splitlines():
            if not statement.startswith("--"):
                standin.sql(statement.removesuffix(";"))
        assert {line.split()[0] for line in reader.run("check").stdout.splitlines()} == {"ok"}

        command = reader.take("sh", "lakeload load")
        assert "warning" not in reader.shell(command).stderr
        assert standin.sql(f"SELECT id, updated_at FROM main.{sales}.orders ORDER BY 1") == [["1", "2"], ["2", "1"]]
        writes = [each["sql"].split()[2] for each in standin.statements() if each["sql"].startswith("MERGE")]
        assert writes == [f"`main`.`{sales}`.`orders`", "`main`.`lakeload`.`audit`"]

        standin.reset()
        assert "skipped" in reader.shell(command).stdout
        assert "2026-03-01" in reader.shell(f"lakeload status {sales}.orders").stdout
        assert standin.statements() == []


def configure_loader(reader, piece):
    """Adds the page's next piece of meltano.yml to the loader's entry."""
    reader.save("yaml", piece, "piece.yml")
    (entry,), project = read_yaml(reader.folder / "piece.yml"), read_yaml(reader.folder / "meltano.yml")
    (loader,) = project["plugins"]["loaders"]
    assert {"name": loader["name"], "config": entry["config"]} == entry
    loader["config"] = loader.get("config", {}) | entry["config"]
    (reader.folder / "meltano.yml").write_text(json.dumps(project))


def test_the_meltano_guide(lake, shop, standin, unity, tmp_path):
    with reading(test_the_meltano_guide, tmp_path) as reader:
        shop.sql("INSERT INTO orders VALUES (1, 'test', 0, '2026-01-01Z')")
        tap = {"name": TAP, "namespace": "tap_postgres", "executable": TAP, "config": install_tap(reader, shop)}
        tap["capabilities"] = ["catalog", "discover", "state"]
        tap["metadata"] = {"public-orders": {"replication-method": "INCREMENTAL", "replication-key": "updated_at"}}
        project = {"default_environment": "dev", "environments": [{"name": "dev"}], "plugins": {"extractors": [tap]}}
        (tmp_path / "meltano.yml").write_text(json.dumps(project | {"send_anonymous_usage_stats": False}))
        reader.install(installed("LAKELOAD_MELTANO") / "meltano")
        reader.env = offline(tmp_path) | QUIET | {"PATH": reader.env["PATH"], "LAKELOAD_AUDIT": "off"}

        reader.swap("/path/to/lakeload", program.ROOT)
        reader.run("meltano add")
        configure_loader(reader, "streams:")
        reader.run("--no-state-update")
        assert "64.40" in reader.run("show public.orders").stdout
        assert lake.rows("public.orders", "id", "status") == ORDERS

        credentials = standin.credentials()
        reader.fill({f"TARGET_DATABRICKS_{name.upper()}": credentials[name] for name in ("client_id", "client_secret")})
        reader.swap("my-workspace.cloud.databricks.com", standin.host)
        reader.swap("WAREHOUSE_ID", standin.warehouse_id)
        reader.swap("prod", "main")
        reader.swap("sales", unity.schema)
        configure_loader(reader, "server_hostname:")
        reader.run("export TARGET_DATABRICKS_CLIENT_ID")
        reader.run("meltano run")
        # All of them, so the trial has left no bookmark.
        totals = [(1001, Decimal("64.40")), (1002, Decimal("8.75")), (1003, Decimal("19.99"))]
        assert unity.rows("orders", "id", "total") == totals

        reader.save("json", "overwrite", "target.json")
        reader.run("--input run.singer")
        assert lake.rows("copy.orders", "id", "status") == [(1, "test"), *ORDERS]
