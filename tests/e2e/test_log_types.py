"""A value is the same through the snapshot and through the stream of PostgreSQL's log."""

import pytest

from harness.logged import from_log, live
from harness.postgres_types import CASES, NAMES, ROWS, make_every_type


@pytest.mark.parametrize("types", [(), ("--types", ",".join(f"{name}=string" for name in NAMES))], ids=["own", "text"])
def test_every_type_is_the_same_through_the_snapshot_and_the_stream(lake, database, types):
    make_every_type(database)
    database.sql("CREATE TABLE streamed (LIKE t INCLUDING ALL)")
    load = from_log(database, *types, table="t,streamed")
    lake.load(*load)
    database.sql("INSERT INTO streamed SELECT * FROM t")

    (stream,) = lake.load(*load).loads

    assert {table["table"]: table["read"] for table in stream["tables"]} == {"default.streamed": ROWS, "default.t": 0}
    assert lake.columns("streamed") == lake.columns("t")
    copied, streamed = (sorted(lake.records(table), key=lambda row: row["id"]) for table in ("t", "streamed"))
    for name, (declared, _, _) in zip(NAMES, CASES, strict=True):
        assert [row[name] for row in streamed] == [row[name] for row in copied], declared


def test_odd_floats_and_elements_come_through_the_stream(lake, database):
    database.sql("CREATE TABLE t (id int PRIMARY KEY, a real, b float8[], c bytea[], d text[], e date[])")
    lake.load(*from_log(database))
    texts = ["{", "}", "null", " ", "\\", '"', "a\nb", "é"]
    database.sql("INSERT INTO t VALUES (1, 'NaN', '{-0,1e308}', %s, %s, '{2024-02-29}')", [[b"", b'\\"'], texts])

    lake.load(*from_log(database))

    assert repr(lake.rows("t", "a", "b", "c", "d", "e")) == repr(database.sql("SELECT a, b, c, d, e FROM t"))


@pytest.mark.parametrize(
    ("declared", "value", "complaint"),
    [
        ("numeric(5,2)", "NaN", "is not a number"),
        ("date", "0001-12-31 BC", "is not within the years 1 to 9999"),
        ("timestamp without time zone", "0001-12-31 23:59:59 BC", "is not within the years 1 to 9999"),
        ("timestamp with time zone", "infinity", "is not within the years 1 to 9999"),
        ("integer[]", "{{1,2},{3,4}}", "has more than one dimension"),
        ("text[]", "[0:1]={a,b}", "does not start at index 1"),
    ],
)
def test_a_value_that_its_column_cannot_hold_stops_the_stream_until_a_refresh(
    lake, database, declared, value, complaint
):
    database.sql(f"CREATE TABLE t (id int PRIMARY KEY, v {declared})")
    lake.load(*from_log(database))
    database.sql(f"INSERT INTO t VALUES (1, '{value}'); UPDATE t SET v = NULL")

    refused = lake.load(*from_log(database), code=1)

    assert f'public.t, column v ({declared}): "{value}" {complaint}' in refused.stderr
    assert "--full-refresh" in refused.stderr
    lake.load(*from_log(database, "--full-refresh"))
    assert lake.load(*from_log(database)).counts == {}
    assert live(lake) == [(1, None)]
