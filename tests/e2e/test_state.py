"""`lakeload state` shows, resets and drops the checkpoints that sources keep with a table."""

import json

import pytest

from harness import program
from harness.busy_table import PostgresTable, SqliteTable, live_stock, run_to_its_end
from harness.steps import SEAL, WRITES, matching

OWN_OBJECTS = """
SELECT slot_name::text FROM pg_replication_slots WHERE database = current_database()
UNION ALL SELECT pubname FROM pg_publication
UNION ALL SELECT tgname FROM pg_trigger WHERE NOT tgisinternal
"""


@pytest.fixture
def stock(database):
    return PostgresTable(database)


def state(lake, action, *more, table="stock", **options):
    return json.loads(lake.run("state", action, table, "--json", *more, **options).stdout)


def singer(rows, value):
    schema = {"properties": {"id": {"type": "integer"}}}
    messages = [{"type": "SCHEMA", "stream": "taps", "schema": schema, "key_properties": ["id"]}]
    messages += [{"type": "RECORD", "stream": "taps", "record": {"id": n}} for n in rows]
    return "".join(json.dumps(message) + "\n" for message in [*messages, {"type": "STATE", "value": value}])


@pytest.mark.parametrize("capture", ["full", "cursor", "diff", "trigger", "log"])
def test_a_bookmark_is_shown_without_its_password_and_a_reset_makes_a_full_refresh(lake, stock, tmp_path, capture):
    lake.load(*stock.arguments(capture))
    shown = lake.run("state", "show", "stock", trace=tmp_path / "trace").stdout
    assert f"  capture: {capture}\n" in shown
    assert stock.database.name in shown
    assert stock.database.password not in shown
    assert not matching((tmp_path / "trace").read_text().splitlines(), WRITES)

    lake.delta("stock").update(new_values={"id": 2}, predicate="id = 1")
    spoilt = lake.rows("stock")
    for _ in range(2):
        assert [checkpoint["reset"] for checkpoint in state(lake, "reset")["checkpoints"]] == [True]
    assert lake.rows("stock") == spoilt
    assert "full refresh" in lake.load(*stock.arguments(capture)).stderr
    assert live_stock(lake) == stock.rows()

    stock.sql("UPDATE stock SET revision = 0, updated_at = now() WHERE id = 3")
    assert "full refresh" not in lake.load(*stock.arguments(capture)).stderr
    assert live_stock(lake) == stock.rows()


@pytest.mark.parametrize("capture", ["trigger", "log"])
def test_dropping_removes_what_the_database_keeps_and_the_table_can_be_captured_anew(lake, stock, capture):
    for revision in range(-3, 0):
        lake.load(*stock.arguments(capture))
        stock.sql(f"UPDATE stock SET revision = {revision} WHERE id = 1")
    assert stock.sql(OWN_OBJECTS)

    by_address = {"env": {"PGPASSWORD": stock.database.password}}
    assert state(lake, "drop", **by_address)["checkpoints"] == []
    assert stock.sql(OWN_OBJECTS) == []
    assert state(lake, "drop") == {"table": "default.stock", "done": [], "checkpoints": []}

    lake.load(*stock.arguments(capture))
    assert live_stock(lake) == stock.rows()


@pytest.mark.parametrize("capture", ["trigger", "log"])
def test_dropping_one_table_leaves_another_that_shares_its_source_whole(lake, stock, write, capture):
    pipeline = write(
        "pipeline.yml",
        f"source: ${{SHOP}}\ndefaults: {{capture: {capture}}}\n"
        "tables: [{source_table: stock}, {source_table: stock, table: past, mode: history}]\n",
    )
    lake.run("run", pipeline, "--install", env={"SHOP": stock.url})
    state(lake, "drop", "--source", stock.url)
    stock.sql("DELETE FROM stock WHERE id = 1")
    pipeline.write_text(pipeline.read_text().replace("{source_table: stock}, ", ""))
    assert lake.run("run", pipeline, "--json", env={"SHOP": stock.url}).counts == {"read": 1, "deleted": 1}
    state(lake, "drop", "--source", stock.url, table="past")
    assert stock.sql(OWN_OBJECTS) == []


@pytest.mark.parametrize("capture", ["trigger", "log"])
@pytest.mark.parametrize("step", [f"kill_after:1:{SEAL}", f"kill_before:2:{SEAL}"])
@pytest.mark.parametrize("then", ["drop", "load"])
def test_a_drop_that_is_killed_can_be_repeated_and_loses_no_change(lake, stock, capture, step, then):
    lake.load(*stock.arguments(capture))
    lake.run("state", "drop", "stock", "--source", stock.url, fault=step, code=program.KILLED)
    assert bool(stock.sql(OWN_OBJECTS)) == ("after" in step)
    stock.sql("DELETE FROM stock WHERE id = 1")
    if then == "load":
        run_to_its_end(lambda: lake.load(*stock.arguments(capture), code=None))
        assert live_stock(lake) == stock.rows()
    else:
        assert state(lake, "drop", "--source", stock.url)["checkpoints"] == []
        assert stock.sql(OWN_OBJECTS) == []


def test_nothing_is_dropped_unless_the_table_s_own_database_is_reached(lake, stock, postgres):
    lake.load(*stock.arguments("log"))
    before = state(lake, "show")
    no_password = lake.run("state", "drop", "stock", env={"PGPASSFILE": "/dev/null"}, code=None)
    assert no_password.code != 0
    assert "--source" in no_password.stderr
    other = lake.run("state", "drop", "stock", "--source", postgres.url, code=1).stderr
    assert "is not the database that the table was captured from" in other
    assert postgres.password not in other
    assert state(lake, "show") == before

    assert "until its slot is removed" in lake.run("state", "drop", "stock", "--leave-source").stderr
    assert state(lake, "show")["checkpoints"] == []
    assert stock.sql(OWN_OBJECTS)


def test_a_sqlite_file_is_found_by_its_stored_address(lake, tmp_path):
    table = SqliteTable(tmp_path / "shop.db")
    lake.load(*table.arguments("trigger"))
    assert table.sql("SELECT name FROM sqlite_schema WHERE type = 'trigger'")
    state(lake, "drop")
    assert table.sql("SELECT name FROM sqlite_schema WHERE type = 'trigger'") == []


def test_a_checkpoint_from_long_ago_is_found_beside_a_newer_source_s(lake, tmp_path, write):
    table = SqliteTable(tmp_path / "shop.db")
    lake.load(*table.arguments("diff"), "--columns", "id", "--table", "taps", "--types", "id=bigint")
    for turn in range(10):
        lake.load("-", "--format", "singer", stdin=singer([turn], {"at": 10**30 + turn, "url": "PWD=hunter2;"}))
    tap, capture = state(lake, "show", table="taps")["checkpoints"]
    assert (tap["kind"], capture["kind"]) == ("singer", "capture")
    assert str(10**30 + 9) in tap["state"]
    assert "hunter2" not in tap["state"]

    assert list(lake.path("taps").glob("_lakeload/*/attached/*/*"))
    assert len(state(lake, "drop", table="taps")["done"]) == 2
    assert not list(lake.path("taps").glob("_lakeload/*/attached/*/*"))


def test_a_table_keeps_its_rows_and_its_defaults_when_its_state_is_dropped(lake):
    lake.load("-", "--format", "singer", "--mode", "overwrite", stdin=singer([1, 2], {"at": 1}))
    assert "A tap's state is kept by whatever runs it" in lake.run("state", "reset", "taps", code=1).stderr
    state(lake, "drop", table="taps")
    assert lake.rows("taps", "id") == [(1,), (2,)]
    assert lake.run("state", "show", "taps").stdout == "default.taps: 0 checkpoints\n"
    lake.load("-", "--format", "singer", stdin=singer([3], {"at": 2}))
    assert lake.rows("taps", "id") == [(3,)]


def test_a_mistyped_table_or_action_is_a_usage_error(lake):
    assert "there is no table default.stok" in lake.run("state", "drop", "stok", code=2).stderr
    assert "show" in lake.run("state", "list", "stock", code=2).stderr
    assert "are for `lakeload state drop`" in lake.run("state", "show", "stock", "--leave-source", code=2).stderr
