"""The README and the guides do what they say, as far as a folder and PostgreSQL can show."""

import gzip
import json
import os
import shlex
import subprocess
import sys
from contextlib import chdir, nullcontext
from datetime import UTC, datetime
from decimal import Decimal
from types import SimpleNamespace
from unittest import mock

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from prometheus_client.parser import text_string_to_metric_families

from harness import manual, program
from harness.kafka_events import live_rows
from harness.manual import reading
from harness.operations import audit, status
from harness.servers import installed
from harness.steps import COMMIT, SEAL

PRICES = {"00412": Decimal("39.90"), "00413": Decimal("19.99"), "07781": Decimal("8.75"), "07790": Decimal("17")}


def at(day, hour):
    return datetime(2026, 3, day, hour, tzinfo=UTC)


def prices(lake, table="products"):
    return dict(lake.rows(table, "sku", "price"))


def test_the_readme_in_a_folder(lake, tmp_path):
    with reading(test_the_readme_in_a_folder, tmp_path) as reader:
        # `./dev test` has done the build.
        reader.swap("./dev run", "lakeload")
        shown = reader.run("examples/shop.singer")
        assert ("Zürich" in shown.stdout + shown.stderr, lake.rows("shop.stores", "id")) == (True, [(1,), (2,)])
        assert lake.rows("shop.orders", "order_id", "status") == [(1001, "shipped"), (1002, "paid"), (1003, "new")]

        reader.run("load examples/products")
        assert prices(lake) == PRICES
        assert "Café press" in reader.run("show products").stdout
        assert "Braga" in reader.run("--mode history").stdout
        assert lake.rows("customer_changes", "id", "_valid_from", "city", "_is_current") == [
            (1, at(1, 9), "Lisbon", False),
            (1, at(2, 9), "Braga", False),
            (1, at(3, 9), "Porto", True),
            (2, at(1, 10), "Cork", False),
        ]
        reader.run("run examples/pipeline.yml")
        assert prices(lake, "core.products") == PRICES
        assert live_rows(lake, "core.customers", ("id", "city")) == [(1, "Porto")]

        tables = ["core.customers", "core.products", "default.customer_changes", "default.products"]
        tables += ["shop.orders", "shop.stores"]
        lines = reader.run("status").stdout.splitlines()[2:]
        assert [line.split()[:2] for line in lines] == [[table, "ok"] for table in tables]
        reader.run("maintain")
        assert (len(lake.delta("lakeload.audit").file_uris()), prices(lake)) == (1, PRICES)

        (tmp_path / "exports").mkdir()
        late = b"id,status,updated_at\n1,paid,2026-03-02\n1,new,2026-03-01\n"
        (tmp_path / "exports/orders.csv.gz").write_bytes(gzip.compress(late))
        reader.run("exports/orders.csv.gz")
        assert lake.rows("orders", "id", "status") == [(1, "paid")]


def test_the_capture_guide(lake, database, tmp_path):
    def left_in_the_source():
        return database.sql(
            "SELECT (SELECT count(*) FROM pg_replication_slots WHERE database = current_database()),"
            " (SELECT count(*) FROM pg_publication), (SELECT count(*) > 0 FROM pg_class WHERE relname ~ '^lakeload')"
        )

    with reading(test_the_capture_guide, tmp_path) as reader:
        reader.install(installed("LAKELOAD_POSTGRES") / "bin/psql")
        reader.swap("postgresql://loader@db/shop", database.url)
        reader.run("export SHOP_URL")
        reader.run("examples/shop.sql")
        assert "can be loaded" in reader.run("check").stdout
        assert (lake.tables(), left_in_the_source()) == ([], [(0, 0, False)])

        for table, count in {"stores": 2, "customers": 2, "payments": 1, "orders": 3, "stock": 3}.items():
            reader.run(f"--source-table {table}")
            assert len(lake.rows(table)) == count
        assert left_in_the_source() == [(1, 1, True)]

        reader.save("yaml", "source:", "pipeline.yml")
        for change in ("UPDATE customers", "UPDATE orders", "DELETE FROM stores", "DELETE FROM payments"):
            reader.run(change)
        reader.run("run pipeline.yml")
        assert "Braga" in reader.run("show customers").stdout
        assert lake.rows("customers", "city", "_is_current") == [
            ("Braga", False),
            ("Cork", True),
            ("Lisbon", False),
            ("Porto", True),
        ]
        assert lake.rows("stores", "id") == [(1,)]
        assert lake.rows("payments", "id", "_is_deleted") == [(1, True)]
        assert lake.rows("stock", "sku", "_is_deleted") == [("00412", False), ("00413", False), ("07781", True)]
        assert lake.rows("orders", "id", "status") == [(1001, "paid"), (1002, "paid"), (1003, "new")]

        found = reader.run("reconcile").stdout
        assert (found.count("differs"), "1 extra: id=1002" in found) == (1, True)
        reader.run("--fix")
        assert live_rows(lake, "orders", ("id",)) == [(1001,), (1003,)]

        database.sql("INSERT INTO stores VALUES (3, 'Lyon')")
        with reader.following("--follow") as follower:
            follower.wait_until(lambda: lake.rows("stores", "id") == [(1,), (3,)], "the new store landed")
            follower.stop()

        reader.run("state drop customers")
        reader.run("state drop payments")
        assert (left_in_the_source(), len(lake.rows("customers"))) == ([(0, 0, False)], 4)


def test_the_operations_guide(lake, webhook, write, tmp_path):
    with reading(test_the_operations_guide, tmp_path) as reader:
        reader.swap("https://hooks.example.com/lakeload", webhook.url)
        reader.run("export LAKELOAD_WEBHOOK")
        reader.run("--expect-fresh")
        assert (prices(lake), webhook.posts) == (PRICES, [])

        assert reader.run("status").stdout.splitlines()[2].split()[:3] == ["default.products", "ok", "2026-03-02"]
        assert "2026-03-02" in reader.run("show lakeload.audit").stdout
        reader.run("--prometheus")
        families = text_string_to_metric_families((tmp_path / "lakeload.prom").read_text())
        gauges = {sample.name.removeprefix("lakeload_"): sample.value for each in families for sample in each.samples}
        assert [gauges[name] for name in ("stale", "last_run_failed", "alerts", "readable")] == [0, 0, 0, 1]

        assert "--max-delete" in reader.run("cut_short.csv").stderr
        assert (prices(lake), [post["event"] for post in webhook.posts]) == (PRICES, ["load_failed"])

        assert "line 3, column Price" in reader.run("bad_row.csv").stderr
        assert prices(lake) == PRICES
        reader.run("--on-error reject")
        assert "Whisk" in reader.run("show products_rejects").stdout
        expected = PRICES | {"00412": Decimal("34.90")}
        assert prices(lake) == expected

        assert "colour" in reader.run("new_column.csv").stderr
        reader.run("--schema-policy evolve")
        expected |= {"07800": Decimal(22)}
        assert (prices(lake), "colour" in audit(lake)[-1]["schema_changes"]) == (expected, True)

        reader.run("in_cents.csv")
        assert prices(lake)["00413"] == 1999
        reader.run("replay")
        assert prices(lake) == expected

        stuck = write("stuck.csv", "sku,price\n00412,0\n")
        lake.load(stuck, "--table", "products", fault=f"kill_before:1:{COMMIT}", code=program.KILLED)
        assert status(lake)["products"]["state"] == "pending"
        reader.run("abandon")
        assert (status(lake)["products"]["pending"], prices(lake)) == (None, expected)

        assert len(lake.delta("lakeload.audit").file_uris()) > 1
        reader.run("maintain")
        assert (len(lake.delta("lakeload.audit").file_uris()), prices(lake)) == (1, expected)


def export_night(reader, night, **columns):
    """A folder stands in for the volume, and another for the catalog."""
    reader.swap("/Volumes/prod/raw", reader.folder)
    reader.env["LAKELOAD_DEST"] = "lake"
    folder = reader.folder / f"exports/orders/load_id={night}"
    folder.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(columns), folder / "part.parquet")


def test_the_command_for_talend(lake, tmp_path):
    with reading(test_the_command_for_talend, tmp_path) as reader:
        export_night(reader, "2026-03-01", id=[1, 1], updated_at=[2, 1])
        lines = reader.take("java", '"lakeload"').replace('" + context.night', '2026-03-01"').splitlines()
        command = shlex.join(map(json.loads, lines))
        first, again = reader.shell(command), reader.shell(command)
        assert (first.loads[0]["load_id"], first.counts) == ("2026-03-01", {"read": 2, "inserted": 1, "skipped": 1})
        assert (again.table["status"], lake.rows("sales.orders")) == ("skipped", [(1, 2)])


class AirflowFailException(Exception):
    pass


def tasks_of(source, monkeypatch):
    """The functions that a DAG's file makes into tasks, with a stub in place of Airflow."""
    tasks = []
    sdk = SimpleNamespace(DAG=lambda *_, **__: nullcontext(), task=lambda **_: lambda run: lambda: tasks.append(run))
    exceptions = SimpleNamespace(AirflowFailException=AirflowFailException)
    for name, module in {"airflow": SimpleNamespace(), "airflow.sdk": sdk, "airflow.exceptions": exceptions}.items():
        monkeypatch.setitem(sys.modules, name, module)
    exec(source, {})
    return tasks


def test_the_task_for_airflow(lake, write, tmp_path, monkeypatch):
    with reading(test_the_task_for_airflow, tmp_path) as reader:
        export_night(reader, "2026-03-01", id=[1, 2], updated_at=[1, 1])
        export_night(reader, "2026-03-02", id=[1], updated_at=[2])
        export_night(reader, "2026-03-03", id=[1], updated_at=[3], colour=["blue"])
        none = pa.array([], pa.int64())
        export_night(reader, "2026-03-04", id=none, updated_at=none)
        (load_orders,) = tasks_of(reader.take("python", "def load_orders"), monkeypatch)

        def run_task(night, **variables):
            with mock.patch.dict(os.environ, reader.env | variables, clear=True), chdir(tmp_path):
                load_orders(ds=night)

        reader.install(program.BUILD / "lakeload_faulty", "lakeload")
        with pytest.raises(subprocess.CalledProcessError, match="SIGKILL"):
            run_task("2026-03-02", LAKELOAD_FAULT=f"kill_before:1:{SEAL}")
        # A folder is never busy.
        busy = write("busy", "#!/bin/sh\nexit 75\n")
        busy.chmod(0o755)
        reader.install(busy, "lakeload")
        with pytest.raises(subprocess.CalledProcessError, match="status 75"):
            run_task("2026-03-02")
        reader.install(program.BUILD / "lakeload")
        # The retry, a backfill of the night before, and a task that was cleared.
        for night in ("2026-03-02", "2026-03-01", "2026-03-02"):
            run_task(night)
        assert lake.rows("sales.orders") == [(1, 2), (2, 1)]

        # A new column, a night with no export, and an empty export, whose verdict stands.
        for night, code in (("2026-03-03", 1), ("2026-03-09", 2), ("2026-03-04", 3), ("2026-03-04", 3)):
            with pytest.raises(AirflowFailException, match=f"exited {code}"):
                run_task(night)
        assert lake.rows("sales.orders") == [(1, 2), (2, 1)]


def test_each_step_of_the_readme_and_the_guides_has_one_test_or_a_reason():
    guides = [str(path.relative_to(program.ROOT)) for path in program.ROOT.glob("docs/guides/**/*.md")]
    steps = [step for page in (manual.README, *guides) for step in manual.steps_of(page)]
    assert [step for step in steps if len(manual.takers(step)) != 1] == []
    assert {manual.takers(step)[0] for step in steps} == {*manual.WALKS, *manual.NOT_RUN.values()}
    tests = "".join(path.read_text() for path in program.ROOT.glob("tests/*/test_manual_*.py"))
    assert [name for name in manual.WALKS if f"\ndef {name}(" not in tests or f"reading({name}," not in tests] == []


@pytest.mark.parametrize("block", ["```sh\nlakeload new\n```", "  ```console\n  $ new\n  ```", "~~~\nnew\n~~~"])
def test_a_step_that_its_test_does_not_know_fails_that_test(block, tmp_path, monkeypatch):
    steps = manual.steps_of(manual.CAPTURE, f"```sh\ntrue\n```\n\nThen:\n\n{block}\n")
    monkeypatch.setattr(manual, "steps_of", lambda _: steps)
    with pytest.raises(AssertionError, match=r"has not run .*new"), reading(test_the_capture_guide, tmp_path) as reader:
        reader.run("true")
