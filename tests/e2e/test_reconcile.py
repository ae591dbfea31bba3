"""`lakeload reconcile` finds how a table differs from its source, and repairs just that."""

import signal
import sqlite3
from contextlib import closing

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import write_deltalake

from harness import program
from harness.busy_table import PostgresTable, live_stock, run_to_its_end
from harness.kafka_events import live_rows
from harness.steps import COMMIT, SEAL, WRITES, matching, wait_until_paused

FAULTS = ("missing", "extra", "different", "duplicated")
CAPTURES = {
    "full": [],
    "cursor": ["--cursor", "version"],
    "diff": ["--capture", "diff"],
    "trigger": ["--capture", "trigger", "--install"],
    "log": ["--capture", "log"],
}
SHAPES = {"usual": [], "soft": ["--deletes", "soft"], "hard": ["--deletes", "hard"], "history": ["--mode", "history"]}


@pytest.fixture
def shop(database):
    database.sql(
        "CREATE TABLE items (id int PRIMARY KEY, name text, version int NOT NULL DEFAULT 1);"
        "INSERT INTO items VALUES (1, 'axe'), (2, 'bolt'), (3, 'cog'), (4, NULL), (9, 'saw')"
    )
    return database


def items(shop, *more):
    return [shop.url, "--source-table", "items", *more]


def reconcile(lake, *arguments, code=0, **options):
    return lake.run("reconcile", *arguments, "--json", code=code, **options).table


def faults(found):
    return {fault: found[fault] for fault in FAULTS if found[fault]}


def live(lake, table="items"):
    return live_rows(lake, table)


def drift(shop):
    shop.sql("DELETE FROM items WHERE id = 1; UPDATE items SET name = 'Bolt' WHERE id = 2")
    shop.sql("INSERT INTO items VALUES (5, 'nut')")


def spoil(lake):
    """As another writer might."""
    lake.delta("items").delete("id = 1")
    lake.delta("items").update(new_values={"name": "spoilt"}, predicate="id = 2")
    lake.delta("items").update(new_values={"id": 7}, predicate="id = 3")


def test_differences_are_counted_and_named_and_nothing_is_written(lake, shop, tmp_path):
    lake.load(*items(shop))
    assert (
        lake.run("reconcile", *items(shop)).stdout
        == "default.items: equal by keys: 5 rows in the source, 5 in the table\n"
    )
    drift(shop)

    by_keys = reconcile(lake, *items(shop), code=1, trace=tmp_path / "trace")
    assert (by_keys["status"], faults(by_keys)) == ("differs", {"missing": 1, "extra": 1})
    assert by_keys["examples"] == {"missing": [{"id": "5"}], "extra": [{"id": "1"}]}
    assert not matching((tmp_path / "trace").read_text().splitlines(), WRITES)
    assert lake.run("reconcile", *items(shop), "--rows", "--fix", "--dry-run", code=1).stdout == (
        "default.items: differs by rows: 5 rows in the source, 5 in the table\n"
        "  1 missing: id=5\n  1 extra: id=1\n  1 different: id=2\n"
    )


@pytest.mark.parametrize(
    ("capture", "shape"),
    [
        *zip(CAPTURES, ["usual", "usual", "history", "hard", "usual"], strict=True),
        ("cursor", "soft"),
        ("log", "history"),
    ],
)
def test_a_repair_writes_just_what_differs_and_the_capture_goes_on(lake, shop, capture, shape):
    arguments = items(shop, *CAPTURES[capture], *SHAPES[shape])
    lake.load(*arguments)
    columns = lake.columns("items")
    spoil(lake)

    found = reconcile(lake, *arguments, "--rows", "--fix")
    assert (found["status"], faults(found)) == ("repaired", {"missing": 2, "extra": 1, "different": 1})
    assert found["repair"]["read"] == 4
    assert live(lake) == shop.sql("SELECT id, name FROM items ORDER BY id")
    assert lake.columns("items") == columns
    keeps_row = shape in ("soft", "history") or (shape == "usual" and capture in ("diff", "log"))
    assert ((7, "cog") in lake.rows("items", "id", "name")) == keeps_row
    assert reconcile(lake, *arguments, "--rows", "--fix")["repair"] is None

    shop.sql("UPDATE items SET name = 'later', version = 2 WHERE id IN (1, 2); INSERT INTO items VALUES (7, 'new', 2)")
    counts = lake.load(*arguments).counts
    assert live(lake) == shop.sql("SELECT id, name FROM items ORDER BY id")
    assert capture not in ("trigger", "log") or counts["read"] == 3


def test_a_diff_trusts_no_digest_after_a_repair(lake, shop):
    arguments = items(shop, "--capture", "diff")
    lake.load(*arguments)
    drift(shop)
    reconcile(lake, *arguments, "--rows", "--fix")
    # The source is now again as the digests have it.
    shop.sql("DELETE FROM items WHERE id = 5; UPDATE items SET name = 'bolt' WHERE id = 2")
    shop.sql("INSERT INTO items VALUES (1, 'axe')")
    lake.load(*arguments)
    assert live(lake) == [(1, "axe"), (2, "bolt"), (3, "cog"), (4, None), (9, "saw")]


def test_a_repair_of_a_table_without_deletes_leaves_it_free_to_choose_them(lake, shop):
    lake.load(*items(shop, "--cursor", "version"))
    drift(shop)
    reconcile(lake, *items(shop, "--cursor", "version"), "--fix")
    shop.sql("DELETE FROM items WHERE id = 3")
    reconcile(lake, *items(shop, "--cursor", "version"), "--fix", "--deletes", "soft")
    assert lake.rows("items", "id", "_is_deleted") == [(2, False), (3, True), (4, False), (5, False), (9, False)]


@pytest.mark.parametrize("capture", ["trigger", "log"])
def test_changes_that_are_only_waiting_are_loaded_and_not_repaired(lake, shop, capture):
    arguments = items(shop, *CAPTURES[capture])
    lake.load(*arguments)
    drift(shop)
    assert faults(reconcile(lake, *arguments, "--rows", code=1)) == {"missing": 1, "extra": 1, "different": 1}
    found = reconcile(lake, *arguments, "--rows", "--fix")
    assert (found["status"], found["repair"]) == ("equal", None)
    assert live(lake) == shop.sql("SELECT id, name FROM items ORDER BY id")


def held(lake, step, *arguments):
    """Starts a repair, and returns once it has stopped before this step."""
    process = lake.start("reconcile", *arguments, "--rows", "--fix", "--json", fault=f"stop_before:1:{step}")
    wait_until_paused(process)
    return process


def let_go(process, code=0):
    process.send_signal(signal.SIGCONT)
    return program.finish(process, code=code)


def test_a_key_that_moves_during_a_repair_keeps_the_value_that_the_log_leaves_out(lake, database):
    table = PostgresTable(database)
    arguments = [*table.arguments("log"), "--deletes", "hard"]
    lake.load(*arguments)
    lake.delta("stock").delete("id = 3")
    table.sql("UPDATE stock SET revision = 0 WHERE id = 5")

    # This change comes after the first catch-up, and before the reading.
    process = held(lake, COMMIT, *arguments)
    table.sql("UPDATE stock SET id = 2 WHERE id = 1")
    found = let_go(process).table
    assert (faults(found), found["changing"]) == ({"missing": 1}, 1)
    lake.load(*arguments)
    assert live_stock(lake) == table.rows()


@pytest.mark.parametrize(("capture", "shape"), [("log", "history"), ("log", "hard"), ("trigger", "soft")])
def test_repairs_amid_writers_leave_the_table_right(lake, database, capture, shape):
    table = PostgresTable(database)
    arguments = [*table.arguments(capture), *SHAPES[shape]]
    lake.load(*arguments)
    with table.writing(seed=1):
        for key in (1000, 1010, 1020):
            lake.delta("stock").delete(f"id = {key}")
            table.wait_for_commits()
            found = run_to_its_end(lambda: lake.run("reconcile", *arguments, "--rows", "--fix", "--json", code=None))
            assert {"id": str(key)} in found.table["examples"]["missing"]
            assert (found.table["extra"], found.table["different"]) == (0, 0)
    lake.load(*arguments)
    assert live_stock(lake) == table.rows()


@pytest.mark.parametrize("kill", [f"kill_before:1:{SEAL}", f"kill_after:1:{SEAL}", f"kill_after:1:{COMMIT}"])
def test_a_repair_that_is_killed_is_finished_or_made_again(lake, shop, kill):
    lake.load(*items(shop))
    drift(shop)
    lake.run("reconcile", *items(shop), "--rows", "--fix", fault=kill, code=program.KILLED)
    assert reconcile(lake, *items(shop), "--rows", "--fix")["status"] == ("repaired" if "before" in kill else "equal")
    assert live(lake) == shop.sql("SELECT id, name FROM items ORDER BY id")


def test_a_repair_does_not_undo_a_load_that_read_the_source_later(lake, shop):
    lake.load(*items(shop))
    drift(shop)
    process = held(lake, r"^open .*\.parquet$", *items(shop))
    shop.sql("UPDATE items SET name = 'newest' WHERE id = 2")
    lake.load(*items(shop))
    assert "loaded by another run" in let_go(process, code=75).stderr
    assert (2, "newest") in live(lake)


def test_an_empty_source_deletes_nothing_without_leave(lake, shop):
    lake.load(*items(shop))
    shop.sql("DELETE FROM items")
    assert "--allow-empty" in reconcile(lake, *items(shop), "--fix", code=1)["note"]
    assert len(live(lake)) == 5
    assert reconcile(lake, *items(shop), "--fix", "--allow-empty")["repair"]["deleted"] == 5
    assert live(lake) == []


def test_a_read_that_fails_part_way_deletes_nothing(lake, shop):
    query = [shop.url, "--table", "items", "--key", "id", "--query"]
    lake.load(*query, "SELECT id, name FROM items")
    failed = reconcile(lake, *query, "SELECT id, name FROM items WHERE 1 / (id - 3) < 1", "--fix", code=None)
    assert (failed["status"], len(live(lake))) == ("failed", 5)
    assert "division by zero" in failed["error"]


def test_rows_are_compared_after_maps_renames_and_types(lake, shop):
    maps = '{"items": {"name": "md5(name) if name else None", "__filter__": "name != \'saw\'"}}'
    arguments = items(shop, "--stream-maps", maps, "--rename", "version=edition", "--types", "id=string")
    lake.load(*arguments)
    assert reconcile(lake, *arguments, "--rows")["source_rows"] == 4
    drift(shop)
    assert faults(reconcile(lake, *arguments, "--rows", "--fix")) == {"missing": 1, "extra": 1, "different": 1}
    lake.load(*arguments, "--table", "fresh")
    assert lake.rows("items") == lake.rows("fresh")


def test_keys_are_compared_as_bytes_whatever_the_collation(lake, tmp_path):
    with closing(sqlite3.connect(tmp_path / "tags.db", isolation_level=None)) as database:
        database.execute("CREATE TABLE tags (tag text COLLATE NOCASE PRIMARY KEY)")
        database.execute("INSERT INTO tags VALUES ('red'), ('blue ')")
        arguments = [f"sqlite:{tmp_path / 'tags.db'}", "--source-table", "tags"]
        lake.load(*arguments)
        database.execute("UPDATE tags SET tag = iif(tag = 'red', 'RED', 'blue')")
    assert faults(reconcile(lake, *arguments, "--fix")) == {"missing": 2, "extra": 2}
    assert lake.rows("tags") == [("RED",), ("blue",)]


def test_a_new_column_with_a_default_is_filled_in_by_a_repair(lake, shop):
    arguments = items(shop, "--capture", "log", "--schema-policy", "evolve")
    lake.load(*arguments)
    shop.sql("ALTER TABLE items ADD size int DEFAULT 7")
    assert faults(reconcile(lake, *arguments, "--rows", "--fix")) == {"different": 5}
    assert lake.rows("items", "size") == [(7,)] * 5


def test_a_table_with_no_key_is_compared_copy_by_copy(lake, shop):
    shop.sql("CREATE TABLE notes (text text); INSERT INTO notes VALUES ('a'), ('a'), (NULL), ('')")
    arguments = [shop.url, "--source-table", "notes"]
    lake.load(*arguments)
    shop.sql("DELETE FROM notes; INSERT INTO notes VALUES ('a'), (NULL), (NULL), ('')")
    found = reconcile(lake, *arguments, "--fix", code=1)
    assert found["examples"] == {"missing": [{"text": None}], "extra": [{"text": "a"}]}
    assert "load it again" in found["note"]


def test_a_key_that_the_table_has_twice_is_reported_and_not_called_repaired(lake, shop):
    lake.load(*items(shop))
    write_deltalake(
        lake.path("items"), lake.delta("items").to_pyarrow_table(engine="datafusion").slice(0, 1), mode="append"
    )
    found = reconcile(lake, *items(shop), "--fix", code=1)
    assert (found["status"], faults(found)) == ("differs", {"duplicated": 1})


def test_a_file_of_the_whole_table_is_a_source_too(lake, write):
    lake.load(write("items.csv", "id,name\n1,axe\n2,bolt\n3,cog\n"), "--key", "id", "--capture", "diff")
    newer = write("new/items.csv", "id,name\n2,old\n3,cog\n4,nut\n2,Bolt\n")
    assert faults(reconcile(lake, newer, "--rows", "--fix")) == {"missing": 1, "extra": 1, "different": 1}
    assert live(lake) == [(2, "Bolt"), (3, "cog"), (4, "nut")]
    lake.load(write("next/items.csv", "id,name\n1,axe\n2,bolt\n3,cog\n"), "--capture", "diff")
    assert live(lake) == [(1, "axe"), (2, "bolt"), (3, "cog")]


def test_a_row_that_the_table_ranks_higher_is_not_called_repaired(lake, write):
    lake.load(write("items.csv", "id,name,at\n1,axe,5\n2,bolt,5\n3,cog,5\n"), "--key", "id", "--order-by", "at")
    found = reconcile(lake, write("items.csv", "id,name,at\n1,new,6\n1,old,1\n2,old,4\n"), "--rows", "--fix", code=1)
    assert "the table keeps 1 row" in found["note"]
    assert live(lake) == [(1, "new"), (2, "bolt")]


def test_rows_that_a_column_marks_as_deleted_count_as_absent(lake, write):
    arguments = [write("items.csv", "id,name,gone\n1,axe,no\n2,bolt,yes\n"), "--key", "id", "--deleted-when", "gone"]
    lake.load(*arguments)
    assert reconcile(lake, *arguments, "--rows")["source_rows"] == 1


def test_more_rows_than_fit_in_memory_are_compared_and_repaired(lake, tmp_path):
    def save(ids):
        pq.write_table(pa.table({"id": ids, "seventh": [n // 7 for n in ids]}), tmp_path / "big.parquet")
        return tmp_path / "big.parquet"

    lake.load(save(range(400_000)), "--key", "id")
    found = reconcile(lake, save(range(100_000, 450_000)), "--rows", "--fix", "--memory", "32M")
    assert faults(found) == {"missing": 50_000, "extra": 100_000}
    assert found["examples"]["missing"] == [{"id": str(n)} for n in range(400_000, 400_005)]
    rows = lake.delta("big").to_pyarrow_table(engine="datafusion")
    assert rows.sort_by("id").equals(pq.read_table(tmp_path / "big.parquet"))


def test_what_cannot_be_compared_is_refused_with_the_reason(lake, shop, write):
    events = items(shop, "--capture", "diff", "--mode", "append")
    lake.load(*events)
    changes = write("changes.csv", "id,op\n1,I\n")
    lake.load(changes, "--key", "id", "--op-column", "op")
    for arguments, reason in [
        (events, "is a log of events"),
        ([changes], "--op-column of default.changes holds changes"),
        ([write("tap.singer", '{"type": "STATE", "value": {}}\n'), "--format", "singer"], "a Singer stream holds"),
        (items(shop, "--table", "other"), "there is no table default.other"),
        (items(shop, "--full-refresh"), "takes no --load-id, --full-refresh"),
    ]:
        assert reason in lake.run("reconcile", *arguments, code=2).stderr


def test_a_pipeline_s_tables_are_each_reported_and_one_that_fails_stops_no_other(lake, shop, write):
    shop.sql("CREATE TABLE gone (id int PRIMARY KEY); INSERT INTO gone VALUES (1)")
    pipeline = write(
        "pipeline.yml",
        "source: ${SHOP}\ndefaults: {capture: diff}\ntables:\n"
        "  - {source_table: gone}\n"
        "  - {source_table: items}\n"
        "  - {source_table: items, table: past, mode: history}\n"
        "  - {source_table: items, table: events, mode: append}\n",
    )
    env = {"SHOP": shop.url}
    lake.run("run", pipeline, env=env)
    lake.run("reconcile", pipeline, env=env)
    drift(shop)
    shop.sql("DROP TABLE gone")

    run = lake.run("reconcile", pipeline, "--rows", "--fix", "--json", env=env, code=2)
    assert {table["table"].removeprefix("default."): table["status"] for table in run.loads[0]["tables"]} == {
        "gone": "failed",
        "items": "repaired",
        "past": "repaired",
        "events": "skipped",
    }
    assert live(lake, "past") == live(lake) == shop.sql("SELECT id, name FROM items ORDER BY id")
    assert shop.password not in run.stdout + run.stderr


@pytest.mark.parametrize("tables", [("as_text", "typed"), ("typed", "as_text")], ids="-".join)
def test_a_column_that_one_table_takes_as_text_is_compared_and_repaired_in_its_type_in_another(
    lake, database, write, tables
):
    database.sql(r"CREATE TABLE t (id int PRIMARY KEY, b bytea); INSERT INTO t VALUES (1, '\x00ff')")
    entries = {"as_text": "table: as_text, types: {b: string}", "typed": "table: typed"}
    listed = "".join(f"  - {{source_table: t, {entries[table]}}}\n" for table in tables)
    pipeline = write("pipeline.yml", "source: ${SHOP}\ndefaults: {capture: diff}\ntables:\n" + listed)
    env = {"SHOP": database.url}
    lake.run("run", pipeline, env=env)
    lake.run("reconcile", pipeline, "--rows", env=env)
    database.sql(r"INSERT INTO t VALUES (2, '\x01')")
    lake.run("reconcile", pipeline, "--rows", "--fix", env=env)
    assert lake.rows("as_text", "id", "b") == [(1, r"\x00ff"), (2, r"\x01")]
    assert lake.rows("typed", "id", "b") == [(1, b"\x00\xff"), (2, b"\x01")]
