"""What the commands print, where they print it, and how they exit."""

import json
import os
import pty
import select
from decimal import Decimal

import pytest

from harness import program
from harness.singer import record, schema

ITEMS = 'id,name,price,at\n1,"Tin 9"", round",8.75,2026-03-01T09:15:00.5Z\n2,"",,\n30,Café,0.10,\n'
NO_COUNTS = dict.fromkeys(program.COUNTS, 0)


@pytest.fixture
def items(lake, write):
    lake.load(write("items.csv", ITEMS), "--types", "price=decimal(6,2)")


@pytest.mark.usefixtures("items")
@pytest.mark.parametrize(
    ("options", "lines"),
    [
        (
            [],
            [
                "    id  name                  price  at",
                "bigint  string         decimal(6,2)  timestamp",
                "------  -------------  ------------  ---------------------------",
                '     1  Tin 9", round          8.75  2026-03-01T09:15:00.500000Z',
                "     2                         NULL  NULL",
                "    30  Café                   0.10  NULL",
                "(3 rows)",
            ],
        ),
        (
            ["--format", "jsonl"],
            [
                r'{"id":1,"name":"Tin 9\", round","price":8.75,"at":"2026-03-01T09:15:00.500000Z"}',
                '{"id":2,"name":"","price":null,"at":null}',
                '{"id":30,"name":"Café","price":0.10,"at":null}',
            ],
        ),
        (["--format", "csv"], ITEMS.replace(".5Z", ".500000Z").splitlines()),
        (["--format", "csv", "--limit", 0], ["id,name,price,at"]),
        (["--format", "csv", "--version", 0], ["id,name,price,at"]),
    ],
    ids=["table", "jsonl", "csv", "limit 0", "empty version"],
)
def test_show_prints_a_table_in_the_format_asked_for(lake, options, lines):
    assert lake.run("show", "items", *options).stdout.splitlines() == lines


def test_show_limits_only_the_table_format_by_default(lake, write):
    lake.load(write("t.csv", "n\n" + "1\n" * 25))
    assert lake.run("show", "t").stdout.splitlines()[3:] == ["     1"] * 20 + ["(20 of 25 rows)"]
    assert lake.run("show", "t", "--format", "csv").stdout == "n\n" + "1\n" * 25
    assert lake.run("show", "t", "--format", "jsonl", "--limit", 2).stdout == '{"n":1}\n' * 2


def test_show_prints_an_earlier_version(lake, write):
    first = lake.load(write("t.csv", "n\n1\n")).table["version"]
    lake.load(write("t.csv", "n\n2\n"), "--mode", "overwrite")
    assert lake.run("show", "default.t", "--format", "csv", "--version", first).stdout == "n\n1\n"
    assert lake.run("show", "default.t", "--format", "csv").stdout == "n\n2\n"


@pytest.mark.usefixtures("items")
def test_show_with_no_table_lists_them(lake, write):
    lake.run("load", write("t.csv", "n\n1\n"), "--table", "raw.t")
    assert (
        lake.run("show", "--format", "csv").stdout
        == "table,rows,version\ndefault.items,3,1\nlakeload.audit,2,2\nraw.t,1,1\n"
    )


@pytest.mark.usefixtures("items")
@pytest.mark.parametrize(
    ("arguments", "message"), [(["itmes"], "It has: default.items"), (["items", "--version", 9], "9")]
)
def test_show_of_what_is_not_there_is_a_usage_error(lake, arguments, message):
    run = lake.run("show", *arguments, code=2)
    assert (run.stdout, message in run.stderr) == ("", True)


def test_show_of_an_empty_destination_prints_nothing_and_creates_nothing(lake):
    assert (lake.run("show").stdout, lake.folder.exists()) == ("", False)


def test_json_reports_a_load_on_one_line(lake, write):
    run = lake.load(write("t.csv", "id\n1\n1\n2\n"), "--key", "id", "--load-id", "night-1")
    table = {"table": "default.t", "status": "loaded", "error": None, "version": 1, "note": None}
    counts = NO_COUNTS | {"read": 3, "inserted": 2, "skipped": 1}
    assert run.loads == [{"load_id": "night-1", "tables": [table | counts], "error": None, "state": None}]


def test_json_reports_a_failed_load_with_its_table(lake, write):
    path = write("t.csv", "id\nx\n")
    run = lake.load(path, "--types", "id=int", "--load-id", "night-1", code=1)
    error = run.table["error"]
    assert error.startswith(f'{path}, line 2, column id: "x" is not a number')
    table = {"table": "default.t", "status": "failed", "error": error, "version": None, "note": None}
    assert run.loads == [{"load_id": "night-1", "tables": [table | NO_COUNTS], "error": error, "state": None}]


@pytest.mark.parametrize("options", [["--mode", "merge"], ["--no-such-option"]])
def test_json_reports_a_usage_error_too(lake, write, options):
    (report,) = lake.load(write("t.csv", "id\n1\n"), *options, code=2).loads
    assert (report["tables"], options[-1] in report["error"]) == ([], True)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--no-such-option"], "--no-such-option"),
        (["--mode", "merge"], "merge"),
        (["--mode", "upsert"], "upsert needs a key"),
        (["--order-by", "id"], "--order-by needs a key"),
        (["--format", "xlsx"], "xlsx"),
        (["--delimiter", "ab"], "delimiter"),
        (["--types", "id"], "types"),
        (["--types", "id=decimal(39,0)"], "decimal(39,0)"),
        (["--types", "di=string"], '--types names the column "di"'),
        (["--rename", "di=x"], '--rename names the column "di"'),
        (["--table", "a.b.c"], "is not a table name"),
        (["--memory", "lots"], "lots"),
        (["--commit-rows", "0"], "commit-rows"),
        (["--since-load", "1"], "--since-load applies to load_id= folders"),
    ],
    ids=lambda value: " ".join(value) if isinstance(value, list) else "",
)
def test_bad_usage_exits_2_and_writes_nothing(lake, write, options, message):
    run = lake.run("load", write("t.csv", "id\n1\n"), *options, code=2)
    assert message in run.stderr
    assert (run.stdout, [path for path in lake.folder.rglob("*") if path.is_file()]) == ("", [])


@pytest.mark.parametrize(
    "arguments", [[], ["lode"], ["load"], ["load", "-", "--format", "csv"], ["show", "--limit", "-1"]]
)
def test_an_incomplete_command_exits_2(tmp_path, arguments):
    assert program.run(*arguments, code=2, cwd=tmp_path).stdout == ""


@pytest.mark.parametrize(
    ("variables", "options", "folder"),
    [({}, [], "lake"), ({"LAKELOAD_DEST": "env"}, [], "env"), ({"LAKELOAD_DEST": "env"}, ["--dest", "flag"], "flag")],
)
def test_the_destination_is_the_flag_else_the_variable_else_lake(tmp_path, write, variables, options, folder):
    program.run("load", write("t.csv", "n\n1\n"), *options, env=variables, cwd=tmp_path)
    assert list(tmp_path.glob("*/default/t")) == [tmp_path / folder / "default/t"]
    assert program.run("show", "t", "--format", "csv", *options, env=variables, cwd=tmp_path).stdout == "n\n1\n"


@pytest.mark.parametrize(
    ("options", "plan"), [([], "append, no key"), (["--key", "a,b", "--order-by", "c"], "upsert, key a+b, order by c")]
)
def test_a_load_first_names_its_table_destination_mode_and_key(lake, write, options, plan):
    run = lake.run("load", write("t.csv", "a,b,c\n1,2,3\n"), *options)
    assert run.stderr == f"default.t in {lake.folder}: {plan}\n"
    assert run.stdout == "default.t: 1 read, 1 inserted (version 1)\n"


def test_a_dry_run_prints_the_plan_and_writes_nothing(lake, write):
    run = lake.run("load", write("t.csv", "id,zip\n1,02108\n2,10115\n"), "--dry-run")
    assert run.stdout == "default.t: would append 2 rows, after creating the table (id bigint, zip string)\n"
    assert not lake.folder.exists()


def test_a_terminal_gets_a_live_progress_line(lake):
    screen, terminal = pty.openpty()
    process = lake.start("load", "-", stderr=terminal, env={"TERM": "xterm"}, bufsize=0)
    process.stdin.write((schema("t", {"n": "integer"}) + record("t", {"n": 1}) * 3).encode())
    shown = b""
    while shown.count(b"reading: 3 rows") < 2 and len(shown) < 10_000 and select.select([screen], [], [], 20)[0]:
        shown += os.read(screen, 1000)
    assert program.finish(process).stdout == ""
    os.close(screen)
    os.close(terminal)
    _, between, *_ = shown.split(b"reading: 3 rows")
    assert (b"\r" in between, b"\n" in between) == (True, False)


def test_the_singer_example_loads_two_tables(lake):
    run = lake.run("load", program.ROOT / "examples/shop.singer")
    assert json.loads(run.stdout) == {"bookmarks": {"shop-orders": {"updated_at": "2026-03-02T16:45:10Z"}}}
    assert lake.rows("shop.stores", "city", "zip") == [("Boston", "02108"), ("Zürich", "8001")]
    assert lake.rows("shop.orders", "order_id", "status", "amount") == [
        (1001, "shipped", Decimal("64.40")),
        (1002, "paid", Decimal("8.75")),
        (1003, "new", Decimal("19.99")),
    ]


def test_the_products_example_loads_two_nights_and_shows_them(lake):
    run = lake.run("load", program.ROOT / "examples/products", "--key", "sku", "--show")
    assert run.stdout.strip().endswith("(4 rows)")
    assert lake.rows("products", "sku", "product_name", "price") == [
        ("00412", "Kettle, 1.7 l", Decimal("39.90")),
        ("00413", "Toaster", Decimal("19.99")),
        ("07781", 'Cake tin 9"', Decimal("8.75")),
        ("07790", "Café press", Decimal("17.00")),
    ]


def test_check_passes_a_folder_and_leaves_nothing_in_it(lake, write):
    run = lake.run("check", write("t.csv", "id\n1\n"))
    assert "ok       default.t can be loaded" in run.stdout
    assert list(lake.folder.iterdir()) == []


def test_check_reports_a_source_that_is_missing(lake):
    assert "problem  nowhere.csv does not exist" in lake.run("check", "nowhere.csv", code=1).stdout


def test_an_option_for_databricks_is_refused_for_a_folder(lake, write):
    assert (
        "--landing-table is for Databricks"
        in lake.load(write("t.csv", "id\n1\n"), "--landing-table", "raw", code=2).stderr
    )
