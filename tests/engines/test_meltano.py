"""Real Meltano runs real tap-postgres, on a real PostgreSQL, into the target that it installed from the wheel."""

import json
from datetime import UTC, datetime

import jsonschema
import pytest

from harness.installation import wheel
from harness.meltano import DEFINITION, STATE_ID, TARGET, Project, read_yaml
from harness.servers import installed

ORDERS = """
CREATE TABLE orders (id integer PRIMARY KEY, item text, price numeric(8,2), changed timestamptz NOT NULL);
INSERT INTO orders VALUES
  (1, 'tea', 3.50, '2026-01-01Z'), (2, 'größe', NULL, '2026-01-02Z'), (3, 'jam', 12.25, '2026-01-03Z')
"""
INCREMENTAL = {"public-orders": {"replication-method": "INCREMENTAL", "replication-key": "changed"}}
VERSIONED = {"emit_activate_version_messages": True}


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    return Project.with_target(tmp_path_factory.mktemp("meltano"), wheel())


@pytest.fixture
def project(template, database, tmp_path):
    database.sql(ORDERS)
    return lambda **settings: template.copy(tmp_path / "project", database, **settings)


def day(number):
    return datetime(2026, 1, number, tzinfo=UTC)


def bookmark(project):
    return datetime.fromisoformat(project.bookmarks()["public-orders"]["replication_key_value"])


def metrics(events, name):
    return [event["metric_info"] for event in events if event.get("metric_info", {}).get("metric") == name]


def records_counted(events):
    return sum(point["value"] for point in metrics(events, "record_count"))


def test_a_second_run_goes_on_from_the_bookmark(project, database, lake):
    shop = project(metadata=INCREMENTAL, destination=lake.url)
    assert records_counted(shop.run()) == 3
    assert lake.rows("public.orders", "id", "item", "price", "changed") == [
        (1, "tea", 3.5, day(1)),
        (2, "größe", None, day(2)),
        (3, "jam", 12.25, day(3)),
    ]
    assert bookmark(shop) == day(3)

    database.sql(
        "UPDATE orders SET item = 'green tea', changed = '2026-01-04Z' WHERE id = 1;"
        "UPDATE orders SET item = 'behind the bookmark' WHERE id = 2;"
        "INSERT INTO orders VALUES (4, 'oats', 2, '2026-01-05Z')"
    )
    # The tap sends the row that is at the bookmark again.
    assert records_counted(shop.run()) == 3
    assert lake.rows("public.orders", "id", "item") == [(1, "green tea"), (2, "größe"), (3, "jam"), (4, "oats")]
    assert bookmark(shop) == day(5)


def test_a_run_loads_the_warehouse(project, standin, unity):
    shop = project(
        metadata=INCREMENTAL,
        server_hostname=standin.host,
        http_path=f"/sql/1.0/warehouses/{standin.warehouse_id}",
        access_token=unity.env["DATABRICKS_TOKEN"],
        catalog="main",
        default_target_schema=unity.schema,
    )
    assert unity.env["DATABRICKS_TOKEN"] not in json.dumps(shop.run())
    assert unity.columns("orders") == {"id": "bigint", "item": "string", "price": "double", "changed": "timestamp"}
    assert unity.rows("orders") == [(1, "tea", 3.5, day(1)), (2, "größe", None, day(2)), (3, "jam", 12.25, day(3))]
    assert bookmark(shop) == day(3)


@pytest.mark.parametrize(
    ("hard_delete", "expected"), [(False, [(1, False), (2, True), (3, False)]), (True, [(1, False), (3, False)])]
)
def test_a_row_that_left_a_full_table_is_purged(project, database, lake, hard_delete, expected):
    shop = project(tap=VERSIONED, destination=lake.url, add_record_metadata=True, hard_delete=hard_delete)

    def deleted():
        return [(key, when is not None) for key, when in lake.rows("public.orders", "id", "_sdc_deleted_at")]

    shop.run()
    assert deleted() == [(1, False), (2, False), (3, False)]
    database.sql("DELETE FROM orders WHERE id = 2")
    shop.run()
    assert deleted() == expected


def test_meltano_parses_the_log_lines_and_metrics(project, lake):
    events = project(destination=lake.url, metadata=INCREMENTAL).run()
    # A line that Meltano could not parse has no logger of the plugin's.
    assert [event for event in events if event["stdio"] == "stderr" and "plugin_logger" not in event] == []
    (counter,), (timer,) = metrics(events, "record_count"), metrics(events, "batch_processing_time")
    assert (counter["type"], counter["value"], counter["tags"]["stream"]) == ("counter", 3, "public-orders")
    assert (timer["type"], timer["tags"]["status"]) == ("timer", "succeeded")


def test_a_failed_load_is_logged_as_an_error_and_saves_no_bookmark(project, lake):
    shop = project(destination=lake.url, metadata=INCREMENTAL, streams={"*": {"types": {"item": "int"}}})
    errors = [event for event in shop.run(code=1) if event["level"] == "error" and "plugin_logger" in event]
    assert "item" in errors[0]["event"]
    assert lake.tables() == []
    assert json.loads(shop.meltano("state", "get", STATE_ID).stdout) == {}


def test_the_definition_has_the_settings_and_capabilities_that_the_target_reports(template):
    about = json.loads(template.meltano("invoke", TARGET, "--about", "--format", "json").stdout)
    definition = read_yaml(DEFINITION)

    def reported(schema):
        (kind,) = set(schema["type"] if isinstance(schema["type"], list) else [schema["type"]]) - {"null"}
        options = {value for value in schema.get("enum", []) if value is not None}
        return "options" if options else kind, options, schema.get("secret", False)

    def defined(setting):
        options = {option["value"] for option in setting.get("options", [])}
        return setting["kind"], options, setting.get("sensitive", False)

    assert {setting["name"]: defined(setting) for setting in definition["settings"]} == {
        name: reported(schema) for name, schema in about["settings"]["properties"].items()
    }
    # Meltano has no name for this one.
    assert set(definition["capabilities"]) == set(about["capabilities"]) - {"validate-records"}


def test_the_project_is_valid_by_meltanos_own_schema(template):
    (schema,) = installed("LAKELOAD_MELTANO").parent.glob("lib/*/site-packages/meltano/schemas/meltano.schema.json")
    jsonschema.validate(read_yaml(template.folder / "meltano.yml"), json.loads(schema.read_text()))
