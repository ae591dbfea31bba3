"""Which tables a pipeline loads, side by side, and what a failing one does to the rest."""

from dataclasses import replace

import pytest

from harness import program
from harness.logged import published, slots
from harness.pipelines import numbered, reports, sqlite_script, statuses
from harness.servers import reserved_port
from warehouse.client import wait_until

WAITING = "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'"


@pytest.fixture
def start(lake, database, write):
    def begin(text, *flags, env=None, **how):
        path = write("p.yml", "source: ${DB}\n" + text)
        return lake.start("run", path, "--json", *flags, env={"DB": database.url} | (env or {}), **how)

    return begin


@pytest.fixture
def run(start):
    return lambda *arguments, code=0, **how: program.finish(start(*arguments, **how), code=code)


def test_a_wildcard_leaves_out_what_is_excluded_and_yields_to_an_entry_for_the_same_table(lake, database, run):
    database.sql("CREATE SCHEMA sales;" + numbered("sales.a", "sales.b", "sales.c", "sales.tmp_1", "public.other"))
    text = """defaults: {table: "raw.*"}
tables:
  - {source_table: "sales.*", exclude_table: ["tmp_*", absent]}
  - {source_table: sales.b, columns: id}
  - {source_table: sales.c, table: core.c, mode: history}
"""
    result = run(text)
    assert set(statuses(result)) == {"raw.a", "raw.b", "raw.c", "core.c"}
    assert (lake.rows("raw.a"), lake.rows("raw.b")) == ([(1, "sales.a")], [(1,)])
    assert "--exclude-table absent matches none" in result.stderr


def test_a_wildcard_does_not_load_a_table_whose_own_entry_fails(lake, database, run):
    database.sql(numbered("a", "people"))
    result = run('tables:\n  - "*"\n  - {source_table: people, stream_maps: {people: {v: "md5("}}}\n', code=2)
    assert statuses(result) == {"default.a": "loaded", "default.people": "failed"}
    assert lake.tables() == ["a"]


def test_tables_of_one_source_table_share_a_read_and_one_added_later_gets_its_own_snapshot(lake, database, run):
    database.sql(numbered("a") + "INSERT INTO a VALUES (2, 'two')")
    text = "defaults: {capture: diff}\ntables:\n  - a\n"
    run(text)
    database.sql("UPDATE a SET v = 'new' WHERE id = 1")
    result = run(text + "  - {source_table: a, table: past, mode: history}\n")
    assert len(result.loads) == 1
    assert {name: (table["inserted"], table["updated"]) for name, table in reports(result).items()} == {
        "default.a": (0, 1),
        "default.past": (2, 0),
    }
    assert lake.rows("a", "id", "v") == lake.rows("past", "id", "v") == [(1, "new"), (2, "two")]


def test_a_table_that_was_left_out_of_its_logs_run_catches_up_later(lake, database, run):
    database.sql(numbered("a", "b"))
    text = "defaults: {capture: log}\ntables: [a, b]\n"
    run(text)
    database.sql("INSERT INTO a VALUES (2, 'two'); INSERT INTO b VALUES (2, 'two'); ALTER TABLE b RENAME TO away")
    assert statuses(run(text, code=2)) == {"default.a": "loaded", "default.b": "failed"}
    database.sql("ALTER TABLE away RENAME TO b")
    run(text)
    assert lake.rows("a", "id") == lake.rows("b", "id") == [(1,), (2,)]


def test_a_table_that_cannot_join_a_slot_stops_no_other_and_joins_once_it_is_mended(lake, database, run):
    database.sql(numbered("a", "b") + "ALTER TABLE b REPLICA IDENTITY NOTHING")
    text = 'defaults: {capture: log}\ntables:\n  - "*"\n'
    first = run(text, code=1)
    assert [(table["table"], table["status"]) for table in first.tables] == [
        ("default.b", "failed"),
        ("default.a", "loaded"),
    ]
    assert "replica identity" in reports(first)["default.b"]["error"].lower()
    assert published(database) == ["a"]

    database.sql("INSERT INTO a VALUES (2, 'two'); INSERT INTO b VALUES (2, 'two')")
    second = run(text + "  - {source_table: a, table: typo, key: idd}\n", code=None)
    assert statuses(second) == {"default.a": "loaded", "default.b": "failed", "default.typo": "failed"}
    assert (lake.tables(), lake.rows("a", "id")) == (["a"], [(1,), (2,)])

    database.sql("ALTER TABLE b REPLICA IDENTITY DEFAULT; UPDATE a SET v = 'new'")
    run(text + "  - {source_table: a, table: past, mode: history}\n")
    assert lake.rows("a", "id", "v") == lake.rows("past", "id", "v") == [(1, "new"), (2, "new")]
    assert (lake.rows("b", "id"), len(slots(database))) == ([(1,), (2,)], 1)


def test_tables_that_are_on_a_slot_fail_together_and_stop_no_other_slot(lake, database, run):
    database.sql(numbered("a", "b", "c"))
    text = f"defaults: {{capture: log}}\ntables: [a, b, {{source_table: c, slot: {database.name}}}]\n"
    run(text)
    database.sql("ALTER TABLE b ADD COLUMN drift int;" + "".join(f"INSERT INTO {t} VALUES (2, 'two');" for t in "abc"))
    assert statuses(run(text, code=1)) == {"default.a": "failed", "default.b": "failed", "default.c": "loaded"}
    run(text, "--schema-policy", "evolve")
    assert [lake.rows(name, "id") for name in "abc"] == [[(1,), (2,)]] * 3


def test_install_and_uninstall_pass_over_the_entries_that_keep_nothing_in_the_database(lake, database, write, run):
    names = [f"t{number}" for number in range(5)]
    database.sql(numbered("a", *names))
    write("f.csv", "id\n1\n")
    text = 'tables: [{source_table: "t*", capture: trigger}, a, {source: f.csv}]\n'
    triggered = "SELECT count(DISTINCT tgrelid) FROM pg_trigger WHERE NOT tgisinternal"
    run(text, "--install")
    assert (lake.tables(), database.sql(triggered)) == (["a", "f", *names], [(5,)])
    database.sql("INSERT INTO a VALUES (2, 'two')")
    run(text, "--uninstall")
    assert (lake.rows("a", "id"), database.sql(triggered)) == ([(1,)], [(0,)])


def test_failing_tables_are_named_and_the_rest_are_loaded(lake, database, write, run):
    good = [f"t{number:02}" for number in range(12)]
    database.sql(numbered(*good, "clash") + "CREATE SCHEMA s;" + numbered("s.clash"))
    database.sql("CREATE TABLE bad (id int PRIMARY KEY, n numeric(5, 2)); INSERT INTO bad VALUES (1, 'NaN')")
    write("ragged.csv", "id,v\n1,2,3\n")
    text = """tables:
  - bad
  - {source_table: bad, table: bad_history, mode: history}
  - gone
  - {source_table: t00, table: no_cursor, capture: cursor}
  - {source_table: t00, table: no_column, columns: nope}
  - "*.clash"
  - source: ragged.csv
  - source: absent.csv
    table: absent
  - "t*"
"""
    result = run(text, code=1)
    why = {"bad": "NaN", "bad_history": "NaN", "gone": "line 5: ", "no_cursor": "needs a column", "no_column": "nope"}
    why |= {"clash": "would both land", "ragged": "ragged.csv", "absent": "does not exist"}
    assert statuses(result) == {f"default.{name}": "failed" if name in why else "loaded" for name in [*why, *good]}
    errors = [line for line in result.stderr.splitlines() if line.startswith("error: ")]
    for name, words in why.items():
        assert words in reports(result)[f"default.{name}"]["error"]
        assert any(f"default.{name}" in line and words in line for line in errors)
        assert f"default.{name}" in errors[-1]
    assert lake.tables() == good
    assert [lake.rows(name) for name in good] == [[(1, name)] for name in good]


@pytest.mark.parametrize(("also", "code"), [("", 75), ("  - gone\n", 2), ("  - gone\n  - source: ragged.csv\n", 1)])
def test_a_source_that_is_down_stops_no_other_and_the_gravest_failure_gives_the_exit_code(
    lake, database, write, run, also, code
):
    database.sql(numbered("a"))
    write("ragged.csv", "id,v\n1,2,3\n")
    with reserved_port() as port:
        text = 'tables:\n  - {source: "${DOWN}", source_table: [x, "y*"]}\n  - a\n' + also
        result = run(text, code=code, env={"DOWN": replace(database, port=port).url})
    assert statuses(result).items() >= {"default.x": "failed", "default.y*": "failed", "default.a": "loaded"}.items()
    assert lake.rows("a") == [(1, "a")]
    assert database.password not in result.stdout + result.stderr


def test_a_second_source_for_a_table_is_refused(lake, database, write, run):
    database.sql(numbered("a"))
    sqlite_script(write("s.db", ""), numbered("a") + "UPDATE a SET id = 2")
    write("a.csv", "id,v\n3,file\n")
    result = run("tables:\n  - a\n  - {source: 'sqlite:s.db', source_table: a}\n  - source: a.csv\n", code=2)
    assert result.stderr.count("default.a is fed by the source of") == 2
    assert lake.rows("a") == [(1, "a")]


@pytest.mark.parametrize(("flags", "at_once"), [([], 4), (["--parallel", "3"], 3), (["--memory", "256MiB"], 2)])
def test_as_many_tables_load_at_once_as_the_memory_and_the_option_allow(lake, database, start, flags, at_once):
    names = [f"t{number}" for number in range(6)]
    database.sql(numbered(*names))
    with database.connect() as holder, holder.transaction():
        holder.execute(f"LOCK TABLE {', '.join(names)}")
        process = start('tables: ["t*"]\n', *flags)
        wait_until(lambda: database.sql(WAITING)[0][0] >= at_once, "the loads to wait for the lock")
        assert {database.sql(WAITING)[0][0] for _ in range(10)} == {at_once}
    program.finish(process)
    assert lake.tables() == names


def test_a_run_that_is_killed_among_its_tables_is_completed_by_the_next(lake, database, run):
    names = [f"t{number}" for number in range(8)]
    database.sql(numbered(*names))
    text = 'defaults: {capture: diff, mode: append}\ntables: ["t*"]\n'
    run(text, fault="kill_after:7:claim .*_delta_log", code=program.KILLED)
    run(text)
    assert [lake.rows(name, "id", "v") for name in names] == [[(1, name)] for name in names]


def test_a_dry_run_plans_every_table_and_writes_nothing(lake, database, run):
    database.sql(numbered("a", "b"))
    assert statuses(run("tables: [a, b]\n", "--dry-run")) == {"default.a": "planned", "default.b": "planned"}
    assert not lake.folder.exists()


def test_load_goes_on_past_a_table_that_is_missing(lake, database):
    database.sql(numbered("a", "b"))
    result = lake.load(database.url, "--source-table", "gone,*", "--exclude-table", "b", code=2)
    assert statuses(result) == {"default.gone": "failed", "default.a": "loaded"}


def test_two_entries_may_not_feed_one_table_when_their_files_are_flattened(lake, write, run):
    write("a/t.csv", "id\n1\n")
    write("b/t.csv", "id\n2\n")
    entries = "tables:\n  - source: a/t.csv\n  - source: b/t.csv\n"
    assert "already" in run("defaults: {mode: overwrite, flattening_max_depth: 1}\n" + entries, code=2).stderr
    assert lake.rows("t") == [(1,)]
