"""`lakeload status`, in its three forms."""

import pyarrow as pa
import pytest
from deltalake import write_deltalake
from prometheus_client.parser import text_string_to_metric_families

from harness.operations import let_hours_pass, status
from harness.program import KILLED
from harness.steps import COMMIT
from harness.table_folder import contents


def load(lake, write, table, first, count, *flags, **options):
    text = "id\n" + "".join(f"{number}\n" for number in range(first, first + count))
    return lake.load(write("in.csv", text), "--table", table, "--key", "id", *flags, **options)


def metrics(lake, **options):
    families = text_string_to_metric_families(lake.run("status", "--prometheus", **options).stdout)
    samples = [sample for family in families for sample in family.samples]
    assert {sample.labels.pop("destination") for sample in samples} == {lake.url}
    return {(sample.name.removeprefix("lakeload_"), *sample.labels.values()): sample.value for sample in samples}


def test_a_table_shows_its_last_load_its_lag_and_its_recent_volumes(lake, write):
    for number, (first, count) in enumerate([(0, 80), (100, 10), (100, 10), (105, 45)]):
        load(lake, write, "t", first, count, "--load-id", f"n{number}")
    let_hours_pass(lake, 5)
    before = contents(lake.folder, with_accounts=True)

    (table,) = status(lake).values()
    assert 5 * 3600 <= table["lag_seconds"] < 5 * 3600 + 600
    assert (table["state"], table["loads"], table["recent_changes"]) == ("ok", 4, [80, 10, 0, 40])
    last = table["last_load"]
    assert [last[name] for name in ("load_id", "version", "read", "inserted", "skipped")] == ["n3", 4, 45, 40, 5]

    line = lake.run("status").stdout.splitlines()[-1]
    assert line.replace("|", " ").split() == [
        "default.t",
        "ok",
        "n3",
        "5h",
        "ago",
        "5h",
        "45",
        "+40",
        "~0",
        "-0",
        "█▁·▄",
    ]
    found = metrics(lake)
    assert found["last_load_rows", "default.t", "inserted"] == 40
    assert found["lag_seconds", "default.t"] // 3600 == 5
    assert contents(lake.folder, with_accounts=True) == before


def test_what_needs_attention_is_named(lake, write):
    for table in ("alert", "failed", "pending"):
        load(lake, write, table, 0, 1)
    load(lake, write, "stale", 0, 1, "--expect-fresh", "1d")
    let_hours_pass(lake, 25)
    load(lake, write, "alert", 1, 1, "--expect-rows", 2, code=3)
    lake.load(write("bad.csv", "id\nx\n"), "--table", "failed", code=1)
    load(lake, write, "pending", 1, 2, "--load-id", "stuck", fault=f"kill_before:1:{COMMIT}", code=KILLED)

    tables = status(lake)
    assert {name: table["state"] for name, table in tables.items()} == {
        name: name for name in ("alert", "failed", "pending", "stale")
    }
    assert (tables["pending"]["pending"]["load_id"], tables["pending"]["pending"]["rows"]) == ("stuck", 2)
    text = lake.run("status").stdout
    for remark in (
        "default.alert: the run brought 1 row",
        "default.failed: the last run failed",
        "default.pending: load stuck was sealed",
        "default.stale: no row has changed within --expect-fresh 1d",
    ):
        assert remark in text
    flags = "alerts", "last_run_failed", "pending_loads", "stale"
    assert [key for key, value in metrics(lake).items() if key[0] in flags and value] == [
        ("last_run_failed", "default.failed"),
        ("alerts", "default.alert"),
        ("stale", "default.stale"),
        ("pending_loads", "default.pending"),
    ]

    for table in tables:
        load(lake, write, table, 10, 2)
    assert {table["state"] for table in status(lake).values()} == {"ok"}


def test_maintenance_is_due_until_it_is_done(lake, write):
    for number in range(20):
        series = write(f"t/load_id={number}/part.csv", f"id\n{number}\n").parents[1]
    lake.load(series)
    assert status(lake)["t"]["maintenance"] == {"due": True, "files_to_compact": 20, "files_to_delete": 0}
    assert "`lakeload maintain default.t` is due" in lake.run("status").stdout
    lake.run("maintain")
    assert not status(lake)["t"]["maintenance"]["due"]


def test_others_tables_are_left_out_and_a_broken_one_hides_no_other(lake, write):
    awkward = 'say "hi"'
    for table in ("broken", awkward):
        load(lake, write, table, 0, 1)
    write_deltalake(lake.path("theirs"), pa.table({"id": [1]}))
    (manifest,) = lake.path("broken").glob("_lakeload/*/*1.json")
    manifest.write_text("{")
    assert {name: table["state"] for name, table in status(lake, code=1).items()} == {
        "broken": "unreadable",
        awkward: "ok",
    }
    found = metrics(lake, code=1)
    assert (found["readable", "default.broken"], found["readable", f"default.{awkward}"]) == (0, 1)
    assert status(lake, "theirs")["theirs"]["last_load"] is None
    assert "there is no table default.absent" in lake.run("status", "absent", code=2).stderr


def test_a_place_with_no_tables_is_an_error(lake):
    assert "there are no tables" in lake.run("status", "--json", code=2).loads[0]["error"]


@pytest.mark.parametrize("source", ["t.csv", "t_*.csv", "t"])
@pytest.mark.parametrize("command", ["load", "run"])
def test_an_export_that_never_arrives_is_a_failure_of_its_table(lake, write, source, command):
    load(lake, write, "t", 0, 1)
    pipeline = write("p.yml", f"tables: [{{source: '{source}'}}]\n")
    lake.run(command, pipeline if command == "run" else pipeline.with_name(source), code=2)
    assert status(lake)["t"]["state"] == "failed"


def test_a_run_by_hand_or_a_repeat_hides_nothing(lake, write):
    load(lake, write, "t", 0, 1, "--expect-fresh", "1h", "--load-id", "x")
    let_hours_pass(lake, 2)
    lake.load(write("bad.csv", "id\nx\n"), "--table", "t", "--load-id", "y", code=1)
    load(lake, write, "t", 0, 1, "--load-id", "x")
    assert status(lake)["t"]["state"] == "failed"
    load(lake, write, "t", 0, 1, "--force")
    assert status(lake)["t"]["state"] == "stale"
    load(lake, write, "t", 0, 1, "--force", "--expect-fresh", "off")
    assert status(lake)["t"]["state"] == "ok"
