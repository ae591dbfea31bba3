"""What a log capture needs of PostgreSQL: identities, publications and grants."""

import json
from dataclasses import replace

import pytest

from harness.logged import from_log, live, make_t, publications, slots


def check(lake, *arguments, code):
    return json.loads(lake.run("check", *arguments, "--json", code=code).stdout)


@pytest.mark.parametrize(
    ("table", "key", "complaint"),
    [
        ("TABLE t (id int)", "id", "t has no replica identity"),
        ("TABLE t (id int PRIMARY KEY DEFERRABLE)", "id", "t has no replica identity"),
        ("TABLE t (id int PRIMARY KEY); ALTER TABLE t REPLICA IDENTITY NOTHING", "id", "t has no replica identity"),
        ("TABLE t (id int PRIMARY KEY DEFERRABLE); ALTER TABLE t REPLICA IDENTITY FULL", "id", "is deferrable"),
        ("TABLE t (id int, v int, PRIMARY KEY (id) INCLUDE (v))", "v", "logs only id of a row that is deleted"),
        ("TABLE t (id int) PARTITION BY LIST (id); CREATE TABLE part PARTITION OF t DEFAULT", "id", "part has no"),
        ("TABLE t (id int, g int GENERATED ALWAYS AS (1)); ALTER TABLE t REPLICA IDENTITY FULL", "id", "a virtual"),
        ("TABLE t (id int PRIMARY KEY); CREATE TABLE heir () INHERITS (t)", "id", "tables that inherit"),
        ("UNLOGGED TABLE t (id int PRIMARY KEY)", "id", "ALTER TABLE t SET LOGGED"),
        ("VIEW t AS SELECT 1 AS id", "id", "is not a plain table"),
    ],
)
def test_a_table_whose_log_would_not_do_is_refused_before_it_is_published(lake, database, table, key, complaint):
    database.sql(f"CREATE {table}")

    assert complaint in lake.load(*from_log(database, "--key", key), code=1).stderr

    assert slots(database) == publications(database) == lake.tables() == []
    assert complaint in json.dumps(check(lake, *from_log(database, "--key", key), code=1))


def test_a_unique_index_can_be_the_identity(lake, database):
    database.sql("CREATE TABLE t (id int NOT NULL, v text); CREATE UNIQUE INDEX i ON t (id)")
    database.sql("ALTER TABLE t REPLICA IDENTITY USING INDEX i; INSERT INTO t VALUES (1, 'a')")
    lake.load(*from_log(database))
    database.sql("UPDATE t SET id = 2")

    lake.load(*from_log(database))

    assert live(lake) == [(2, "a")]


def test_a_partition_cannot_share_a_slot_with_its_table(lake, database):
    database.sql("CREATE TABLE t (id int PRIMARY KEY) PARTITION BY LIST (id); CREATE TABLE part PARTITION OF t DEFAULT")
    lake.load(*from_log(database, table="part"))
    (slot,) = slots(database)

    refused = lake.load(*from_log(database, "--slot", slot), code=1)

    assert "part is a partition of t" in refused.stderr
    database.sql("INSERT INTO t VALUES (1)")
    assert lake.load(*from_log(database, table="part")).counts == {"read": 1, "inserted": 1}


@pytest.mark.parametrize(
    ("definition", "complaint"),
    [
        ("", 'ALTER PUBLICATION "theirs" ADD TABLE "public"."t"'),
        ("FOR TABLE t WITH (publish = 'insert, update, delete')", "leaves out some kinds of change"),
        ("FOR TABLE t WHERE (id > 1)", "filters the rows of public.t"),
        ("FOR TABLE t (id)", "lacks the column v of public.t"),
    ],
)
def test_a_publication_that_hides_something_is_refused_and_left_alone(lake, database, definition, complaint):
    make_t(database).sql(f"CREATE PUBLICATION theirs {definition}")

    assert complaint in lake.load(*from_log(database, "--publication", "theirs"), code=1).stderr

    assert (slots(database), publications(database)) == ([], ["theirs"])


def test_the_statements_that_check_prints_are_all_that_a_new_user_needs(lake, database):
    make_t(database).sql(f"CREATE ROLE {database.name} LOGIN PASSWORD '{database.password}'")
    load = from_log(replace(database, user=database.name), "--publication", "theirs")
    assert "permission denied" in lake.load(*load, code=1).stderr

    statements = [text for text in check(lake, *load, code=1)["statements"] if "ALTER SYSTEM" not in text]

    assert f"ALTER ROLE {database.name} REPLICATION" in statements
    assert slots(database) == publications(database) == []
    for statement in statements:
        database.sql(statement)
    check(lake, *load, code=0)
    lake.load(*load)
    database.sql("DELETE FROM t WHERE id = 1")
    lake.load(*load)
    assert live(lake) == [(2, "a")]
    lake.load(*load, "--uninstall")
    assert (slots(database), publications(database)) == ([], ["theirs"])
    assert "is gone" in json.dumps(check(lake, *load, code=1))


def test_a_slot_that_is_misnamed_or_of_another_database_is_refused(lake, database, postgres):
    make_t(database)
    assert "lower-case letters" in lake.load(*from_log(database, "--slot", "it's"), code=2).stderr

    with postgres.connect() as elsewhere:
        elsewhere.execute("SELECT pg_create_logical_replication_slot(%s, 'pgoutput', true)", [database.name])
        refused = lake.load(*from_log(database, "--slot", database.name), code=1)

    assert "is not one for this database" in refused.stderr


def test_a_key_that_no_index_enforces_is_warned_of(lake, database):
    make_t(database).sql("ALTER TABLE t REPLICA IDENTITY FULL; UPDATE t SET v = id")
    assert "no unique index enforces the key v" in lake.load(*from_log(database, "--key", "v")).stderr
    database.sql("CREATE UNIQUE INDEX ON t (v)")
    assert "no unique index" not in lake.load(*from_log(database)).stderr


def test_an_order_of_the_users_is_refused(lake, database):
    assert "Leave out --order-by" in lake.load(*from_log(make_t(database), "--order-by", "v"), code=2).stderr
    assert slots(database) == publications(database) == lake.tables() == []
