"""What is read from PostgreSQL, with which key, and by whom."""

from dataclasses import replace
from datetime import UTC, date, datetime

import pytest

from harness.servers import reserved_port

ITEMS = "CREATE TABLE items (id int PRIMARY KEY, v text); INSERT INTO items VALUES (1, 'a'), (2, 'b'), (3, NULL);"
ROWS = [(1, "a"), (2, "b"), (3, None)]
CHANGE = "UPDATE items SET v = 'c' WHERE id = 1; DELETE FROM items WHERE id = 2; INSERT INTO items VALUES (4, 'd')"


@pytest.fixture
def items(database):
    database.sql(ITEMS)
    return database


@pytest.fixture
def reader(items):
    """The same database, as a user with no grants."""
    user = replace(items, user=f"reader_{items.name}")
    items.sql(f"CREATE ROLE {user.user} LOGIN PASSWORD '{user.password}'")
    return user


@pytest.mark.parametrize(
    ("options", "columns", "expected"),
    [
        (("--deletes", "soft"), ("_is_deleted",), [(1, "c", False), (2, "b", True), (3, None, False), (4, "d", False)]),
        ((), (), [(1, "c"), (3, None), (4, "d")]),
        (("--mode", "overwrite"), (), [(1, "c"), (3, None), (4, "d")]),
        (("--mode", "append"), (), [(1, "a"), (1, "c"), (2, "b"), (3, None), (3, None), (4, "d")]),
        (
            ("--mode", "history"),
            ("_is_current",),
            [(1, "a", False), (1, "c", True), (2, "b", False), (3, None, True), (4, "d", True)],
        ),
    ],
    ids=["soft deletes", "upsert", "overwrite", "append", "history"],
)
def test_a_full_capture_feeds_every_mode(lake, items, options, columns, expected):
    lake.load(items.url, "--source-table", "items", *options)
    assert lake.rows("items", "id", "v") == ROWS
    items.sql(CHANGE)

    lake.load(items.url, "--source-table", "items", *options)

    assert lake.rows("items", "id", "v", *columns) == expected


def test_views_and_foreign_tables_are_read_by_name_but_not_by_wildcard(lake, items):
    items.sql("""
        CREATE VIEW plain AS TABLE items; CREATE MATERIALIZED VIEW kept AS TABLE items;
        CREATE EXTENSION file_fdw; CREATE SERVER files FOREIGN DATA WRAPPER file_fdw;
        CREATE FOREIGN TABLE far (id int, v text) SERVER files
            OPTIONS (program 'printf "1,a\\n2,b\\n3,\\n"', format 'csv');
        CREATE TABLE parted (LIKE items) PARTITION BY RANGE (id);
        CREATE TABLE low PARTITION OF parted FOR VALUES FROM (0) TO (2); CREATE TABLE high PARTITION OF parted DEFAULT;
        INSERT INTO parted TABLE items; CREATE TABLE lakeload_own (id int)""")

    lake.load(items.url, "--source-table", "*")
    assert lake.tables() == ["items", "parted"]
    lake.load(items.url, "--source-table", "plain,kept,far")

    for table in ("parted", "plain", "kept", "far"):
        assert lake.rows(table, "id", "v") == ROWS


@pytest.mark.parametrize(
    ("definition", "key"),
    [
        ("ALTER TABLE t ADD UNIQUE (c), ADD PRIMARY KEY (b, a)", "b+a"),
        ("ALTER TABLE t ADD UNIQUE (a, b), ADD UNIQUE (c) INCLUDE (a, nullable)", "c"),
        ("ALTER TABLE t ADD UNIQUE (a, nullable)", None),
        ("ALTER TABLE t ADD UNIQUE (nullable), ADD NOT NULL nullable NOT VALID", None),
        (
            "CREATE UNIQUE INDEX ON t (a) WHERE b > 0; CREATE UNIQUE INDEX ON t (a, (b + 1)); CREATE INDEX ON t (c)",
            None,
        ),
        ("ALTER TABLE t ADD PRIMARY KEY (a); CREATE TABLE child () INHERITS (t)", None),
    ],
)
def test_the_key_is_one_that_tells_all_rows_apart(lake, database, definition, key):
    database.sql("CREATE TABLE t (a int NOT NULL, b int NOT NULL, c int NOT NULL, nullable int)")
    database.sql(f"INSERT INTO t VALUES (1, 2, 3, 4); {definition}")

    result = lake.load(database.url, "--source-table", "t")

    assert (f"upsert, key {key}\n" if key else "overwrite, no key") in result.stderr


def test_names_are_only_text(lake, database):
    table = '"o\'d; --"."Ta""ble\\{} é"'
    database.sql(f"""CREATE SCHEMA "o'd; --";
        CREATE TABLE {table} ("I'd" int PRIMARY KEY, gone int, "a""b\\{{0}}" inet, "select" text);
        ALTER TABLE {table} DROP gone; INSERT INTO {table} VALUES (1, '::1', 'x')""")

    lake.load(database.url, "--source-table", "o'd; --.Ta\"ble\\{} é", "--table", "t")

    assert lake.rows("t") == [(1, "::1", "x")]


def test_columns_and_a_filter_choose_what_is_read(lake, items):
    items.sql("ALTER TABLE items ADD bad date DEFAULT 'infinity'")

    lake.load(items.url, "--source-table", "items", "--columns", "V,id", "--where", "id = 1 OR bad IS NULL -- why")

    assert list(lake.columns("items"))[:2] == ["v", "id"]
    assert lake.rows("items", "id", "v") == [(1, "a")]


def test_a_querys_last_row_for_a_key_wins(lake, items):
    query = "WITH n AS (TABLE items) SELECT 1 AS k, v FROM n WHERE v IS NOT NULL ORDER BY v DESC; "

    lake.load(items.url, "--query", query, "--table", "t", "--key", "k")

    assert lake.rows("t", "k", "v") == [(1, "a")]


@pytest.mark.parametrize(
    ("options", "code", "complaint"),
    [
        (("--query", "SELECT id, v AS id FROM items"), 2, "two columns named id"),
        (("--query", "SELECT FROM items"), 2, "no columns"),
        (("--query", "SELECT 1; DROP TABLE items"), 2, "syntax error"),
        (("--query", "SELECT nextval('numbers')"), 1, "read-only transaction"),
        (("--query", "SELECT 1 / (3 - id) AS n FROM items"), 1, "the query: PostgreSQL: division by zero"),
        (("--source-table", "items", "--where", "nope > 1"), 2, 'public.items: PostgreSQL: column "nope" does not'),
        (("--source-table", "items", "--where", "true); DROP TABLE items; SELECT (1"), 2, "multiple commands"),
        (("--source-table", "items", "--columns", "nope"), 2, "has: id, v"),
    ],
)
def test_a_selection_that_cannot_be_read_loads_and_changes_nothing(lake, items, options, code, complaint):
    items.sql("CREATE SEQUENCE numbers")

    assert complaint in lake.load(items.url, *options, "--table", "t", code=code).stderr

    assert (lake.tables(), items.sql("TABLE items")) == ([], ROWS)


def test_check_prints_the_grants_that_a_load_lacks(lake, items, reader):
    items.sql("CREATE SCHEMA shop; ALTER TABLE items SET SCHEMA shop; ALTER TABLE shop.items ENABLE ROW LEVEL SECURITY")
    arguments = reader.url, "--source-table", "shop.items", "--cursor", "id"
    assert "lakeload check" in lake.load(*arguments, code=1).stderr

    statements = lake.run("check", *arguments, "--json", code=1).loads[0]["statements"]

    assert statements == [
        f'GRANT USAGE ON SCHEMA "shop" TO "{reader.user}"',
        f'GRANT SELECT ON "shop"."items" TO "{reader.user}"',
        f'ALTER ROLE "{reader.user}" BYPASSRLS',
        f'GRANT pg_read_all_stats TO "{reader.user}"',
    ]
    items.sql(";".join(statements))
    assert {finding["level"] for finding in lake.run("check", *arguments, "--json").loads[0]["findings"]} == {"ok"}
    lake.load(*arguments)
    assert lake.rows("items", "id", "v") == ROWS


def test_a_policy_hides_rows_only_if_the_url_allows_it(lake, items, reader):
    items.sql(f"GRANT SELECT ON items TO {reader.user}; ALTER TABLE items ENABLE ROW LEVEL SECURITY")
    items.sql("CREATE POLICY few ON items USING (id = 1)")

    assert "row-level security" in lake.load(reader.url, "--source-table", "items", code=1).stderr
    lake.load(f"{reader.url}&options=-c%20row_security%3Don", "--source-table", "items")

    assert lake.rows("items", "id", "v") == [(1, "a")]


def test_a_checkpoint_outlasts_a_change_of_user_and_address(lake, items, reader):
    items.sql(f"GRANT SELECT ON items TO {reader.user}")
    options = "--source-table", "items", "--cursor", "id", "--mode", "append"
    lake.load(items.url, *options)

    lake.load(f"{replace(reader, host='localhost').url}&hostaddr={items.host}", *options)

    assert lake.rows("items", "id", "v") == ROWS


def test_a_password_is_neither_printed_nor_stored(lake, items):
    wrong = replace(items, password="wr0ng%2Fs3cret")
    in_query = f"postgresql://{items.host}:{items.port}/{items.name}?user={items.user}&password={items.password}"
    with reserved_port() as closed:
        cases = [(items.url, 0), (in_query, 0), (wrong.url, 1), (replace(wrong, port=closed).url, 75)]
        cases += [(wrong.url + "&nonsense=1", 2), (replace(items, password="s3cret%zz").url, 2)]
        runs = [lake.load(url, "--source-table", "items", code=code) for url, code in cases]

    stored = [path.read_text(errors="replace") for path in lake.folder.rglob("*") if path.is_file()]
    for text in (*(run.stdout + run.stderr for run in runs), *stored):
        assert items.password not in text
        assert "s3cret" not in text
    assert "password authentication failed" in runs[2].stderr


@pytest.mark.parametrize(
    "selection",
    [
        ("--source-table", "days"),
        ("--query", "SELECT * FROM days"),
        ("--source-table", "events", "--where", "at::date = '2026-01-01'"),
    ],
)
def test_the_users_sql_runs_in_the_databases_zone(lake, database, selection):
    database.sql(
        f"ALTER DATABASE {database.name} SET timezone = 'America/Los_Angeles';"
        "CREATE TABLE events AS SELECT timestamptz '2026-01-01 20:00-08' AS at, date '2026-01-01' AS day;"
        "CREATE VIEW days AS SELECT at, at::date AS day FROM events"
    )
    for _ in range(2):
        assert lake.load(database.url, *selection, "--table", "t", "--cursor", "at").counts["read"] == 1
    assert lake.rows("t") == [(datetime(2026, 1, 2, 4, tzinfo=UTC), date(2026, 1, 1))]


@pytest.mark.parametrize("password", ["Hunter/Two9", "42/Two9", "Hunter@Two9"])
def test_no_part_of_a_password_that_is_not_escaped_is_printed(lake, database, password):
    run = lake.load(f"postgresql://user:{password}@127.0.0.1:{database.port}/db", "--source-table", "t", code=2)
    assert "URL cannot be read" in run.stderr
    assert not any(part in run.stdout + run.stderr for part in ("Hunter", "Two9"))
