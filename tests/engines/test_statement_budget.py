"""What a run sends: how many statements, with which tags, and from which files."""

import re

import pytest
from warehouse_loads import csv_load, requests_to, running_load, wait_for_request, wait_for_writes, write_states

from harness import program
from harness.singer import record, records, schema

TABLES = ["a", "b", "c"]
COLUMNS = {"id": "integer", "name": "string"}
VERBS = {"append": "COPY INTO", "upsert": "MERGE INTO", "overwrite": "INSERT OVERWRITE"}


def load_tables(unity, mode, number, *flags):
    """Loads the row `number` into each table, from one input."""
    key = ["id"] if mode == "upsert" else []
    text = "".join(schema(table, COLUMNS, key) + record(table, {"id": number, "name": table}) for table in TABLES)
    return unity.load("-", "--mode", mode, "--load-id", f"n{number}", *flags, stdin=text)


def verbs_and_tables(standin):
    return sorted(re.match(r"(\w+ \w+) (\S+)", each["sql"]).groups() for each in standin.statements())


def quoted(unity, table):
    return f"`main`.`{unity.schema}`.`{table}`"


@pytest.mark.parametrize("mode", VERBS)
def test_a_steady_run_sends_one_tagged_statement_a_table_and_its_rerun_sends_none(standin, unity, mode):
    load_tables(unity, mode, 1)
    standin.reset()
    load_tables(unity, mode, 2)
    assert verbs_and_tables(standin) == [(VERBS[mode], quoted(unity, table)) for table in TABLES]
    for table, statement in zip(TABLES, sorted(standin.statements(), key=lambda each: each["sql"]), strict=True):
        assert statement["tags"] == {
            "lakeload_table": f"{unity.full_schema}.{table}",
            "lakeload_load_id": "n2",
            "lakeload_statement": statement["sql"].split()[-1],
        }
        if mode == "append":
            assert re.findall(r"COPY_OPTIONS \((.*)\)", statement["sql"]) == ["'mergeSchema' = 'false'"]
    uploads = [each["path"] for each in requests_to(standin, "PUT", "/staged/")]
    staged = r"\.(\w+)/staged/load-n2-[0-9a-f-]{36}/part-00000\.parquet$"
    assert sorted(re.search(staged, path)[1] for path in uploads) == TABLES

    standin.reset()
    (rerun,) = load_tables(unity, mode, 2).loads
    assert [table["status"] for table in rerun["tables"]] == ["skipped"] * 3
    assert standin.statements() == []
    assert requests_to(standin, "PUT", "/staged/") == []
    assert unity.rows("b") == ([(2, "b")] if mode == "overwrite" else [(1, "b"), (2, "b")])


def test_a_landing_table_adds_one_statement_a_table(standin, unity):
    landing = "--landing-table", f"{unity.schema}.raw_*"
    load_tables(unity, "upsert", 1, *landing)
    standin.reset()
    load_tables(unity, "upsert", 2, *landing)
    assert verbs_and_tables(standin) == [
        *(("COPY INTO", quoted(unity, f"raw_{table}")) for table in TABLES),
        *(("MERGE INTO", quoted(unity, table)) for table in TABLES),
    ]


def test_listings_the_history_and_results_are_read_to_their_last_page(standin, unity, write):
    standin.configure(page_size=1, chunk_rows=2)
    rows = [(number, f"name {number}") for number in range(5)]
    load = csv_load(write, "n1", "upsert", rows)
    unity.load(*load, fault=r"kill_before:1:^put .*\.id$", code=program.KILLED)
    wait_for_writes(standin, 1)
    # The history lists the newest first, so these push the write off its first pages.
    for _ in range(2):
        unity.sql("SELECT 1")
    assert unity.load(*load).table["status"] == "skipped"
    assert write_states(standin) == ["SUCCEEDED"]
    assert any("page_token" in each["query"] for each in requests_to(standin, "GET", "/fs/directories/"))
    assert len(requests_to(standin, "GET", "/history/queries")) == 3

    shown = unity.run("show", unity.name("t"), "--format", "csv").stdout.splitlines()
    assert sorted(shown[1:]) == [f"{key},{name}" for key, name in rows]
    assert len(requests_to(standin, "GET", "/result/chunks/")) == 2


def test_a_large_input_is_uploaded_in_several_files_while_it_is_still_being_read(standin, unity):
    count = 16_000
    with running_load(unity, "-", "--load-id", "large") as process:
        process.stdin.write(schema("t", COLUMNS).encode())
        for start in range(0, count, 1000):
            rows = ({"id": number, "name": f"{number:010000}"} for number in range(start, start + 1000))
            process.stdin.write(records("t", rows).encode())
        process.stdin.flush()
        wait_for_request(standin, "PUT", r"/part-00000\.parquet$")
        run = program.finish(process, record("t", {"id": count, "name": "last"}))
    assert run.counts == {"read": count + 1, "inserted": count + 1}
    uploads = [each["path"].rpartition("/")[2] for each in requests_to(standin, "PUT", "/staged/")]
    assert uploads == ["part-00000.parquet", "part-00001.parquet"]
    assert unity.sql(f"SELECT count(*), count(DISTINCT id) FROM {unity.full_name('t')}") == [[str(count + 1)] * 2]
