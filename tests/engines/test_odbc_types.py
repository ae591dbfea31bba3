"""Through ODBC every PostgreSQL type lands exactly, or is refused by column."""

import pytest

from harness.odbc import odbc_url
from harness.postgres_types import CASES, NAMES, UUID, make_every_type, padded

# These land as PostgreSQL's own text, where its own reader gives them a type.
AS_TEXT = {"numeric(3,-2)"}
# The driver writes capitals, and the session keeps the database's zone.
SPELLINGS = {"uuid": [UUID.upper()], "tstzrange": ['["2026-01-01 09:00:00+09",)', "empty"]}
# Through the driver a query's numeric of any length looks like a numeric(28,6).
UNBOUNDED = "numeric"


@pytest.fixture(scope="module")
def every_type(postgres):
    return make_every_type(postgres.new_database())


def text_of(database, name):
    with database.connect() as connection:
        connection.execute("SET DateStyle = ISO; SET client_encoding = UTF8")
        query = f"SELECT CASE WHEN {name}::text IS NOT NULL THEN format('%s', {name}) END FROM t ORDER BY id"
        return [text for (text,) in connection.execute(query)]


def assert_all_landed(lake, database, names):
    columns, rows = lake.columns("t"), sorted(lake.records("t"), key=lambda row: row["id"])
    found, wanted = {}, {}
    for name in names:
        declared, landed, values = CASES[NAMES.index(name)]
        is_text = landed == "array" or declared in AS_TEXT
        typed = padded(SPELLINGS.get(declared, values.values()))
        wanted[declared] = ("string", text_of(database, name)) if is_text else (landed, typed)
        found[declared] = (columns[name], [row[name] for row in rows])
    assert found == wanted


@pytest.mark.parametrize("settings", [{}, {"UseDeclareFetch": 1, "Fetch": 2, "BoolsAsChar": 0}], ids=["plain", "pages"])
def test_every_type_lands_with_its_edge_values(lake, every_type, settings):
    lake.load(odbc_url(every_type, **settings), "--source-table", "t")
    assert_all_landed(lake, every_type, NAMES)


def test_every_type_lands_the_same_from_blocks_of_rows(lake, every_type):
    long_ones = ("text", "bytea", "xml")
    names = [name for name, (declared, _, _) in zip(NAMES, CASES, strict=True) if declared not in long_ones]
    lake.load(odbc_url(every_type), "--source-table", "t", "--columns", ",".join(["id", *names]))
    assert_all_landed(lake, every_type, names)


def test_every_type_lands_the_same_from_a_query(lake, every_type):
    names = [name for name, (declared, _, _) in zip(NAMES, CASES, strict=True) if declared != UNBOUNDED]
    lake.load(odbc_url(every_type), "--query", f"SELECT id, {', '.join(names)} FROM t", "--table", "t")
    assert_all_landed(lake, every_type, names)


def test_a_querys_number_is_not_rounded_to_the_drivers_guess(lake, database):
    arguments = (odbc_url(database), "--query", "SELECT 1 / 3::numeric AS third", "--table", "t")
    assert "column third (numeric)" in lake.load(*arguments, code=1).stderr
    lake.load(*arguments, "--types", "third=string")
    assert lake.rows("t") == [("0.33333333333333333333",)]


def test_a_value_longer_than_the_driver_foresaw_is_read_whole_from_within_a_block(lake, database):
    database.sql("CREATE TABLE t AS SELECT id, to_json(repeat('é😀', id % 1000)) AS v FROM generate_series(1, 2500) id")
    lake.load(odbc_url(database), "--source-table", "t")
    assert lake.rows("t") == [(key, '"' + "é😀" * (key % 1000) + '"') for key in range(1, 2501)]


def test_a_domain_over_a_domain_keeps_its_zone(lake, database):
    database.sql(f"""CREATE DOMAIN moment AS timestamptz; CREATE DOMAIN stamp AS moment;
                     CREATE TABLE t AS SELECT '2026-01-01 00:00:00.5Z'::stamp AS v;
                     ALTER DATABASE {database.name} SET TimeZone = 'Asia/Tokyo'""")
    lake.load(odbc_url(database), "--source-table", "t")
    assert lake.rows("t")[0][0].isoformat() == "2026-01-01T00:00:00.500000+00:00"


@pytest.mark.parametrize(
    ("declared", "value"),
    [
        ("date", "infinity"),
        ("date", "0044-03-15 BC"),
        ("timestamp", "10000-01-01 00:00:00"),
        ("timestamptz", "-infinity"),
        ("numeric(5,2)", "NaN"),
    ],
)
def test_a_value_that_no_table_holds_is_refused_and_can_be_read_as_text(lake, database, declared, value):
    database.sql(f"CREATE TABLE t AS SELECT '{value}'::{declared} AS v")
    refusal = lake.load(odbc_url(database), "--source-table", "t", code=1).stderr
    assert f'public.t, column v ({declared.partition("(")[0]}): "{value}"' in refusal
    assert lake.tables() == []
    lake.load(odbc_url(database), "--source-table", "t", "--types", "v=string")
    assert lake.rows("t") == [(value,)]
