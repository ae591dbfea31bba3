"""`check` of databases and of pipelines."""

import uuid
from dataclasses import replace

import pytest

from harness.pipelines import numbered


@pytest.fixture
def check(lake):
    """Gives the findings' texts by level, and the statements."""

    def run(*arguments, code=0, **how):
        (result,) = lake.run("check", *arguments, "--json", code=code, **how).loads
        levels = ("ok", "warning", "problem")
        texts = {level: [each["text"] for each in result["findings"] if each["level"] == level] for level in levels}
        return texts | {"statements": result["statements"]}

    return run


@pytest.fixture
def stranger(database):
    """The database, as a user who has been granted nothing."""
    user = replace(database, user=f"u{uuid.uuid4().hex[:8]}", password=uuid.uuid4().hex)
    database.sql(f"CREATE ROLE {user.user} LOGIN PASSWORD '{user.password}'")
    return user


def test_a_sound_pipeline_passes_and_nothing_is_made(lake, database, write, check):
    database.sql(numbered("a", "b") + "CREATE TABLE keyless (v text)")
    write("f.csv", "id\n1\n")
    text = "source: ${DB}\ntables: [a, keyless, {source_table: b, cursor: id, table: core.b}, {source: f.csv}]\n"
    found = check(write("p.yml", text), env={"DB": database.url})
    assert "public.a feeds default.a: capture full, 2 columns, key id" in found["ok"]
    assert {"core.b can be loaded", "default.f can be loaded"} <= set(found["ok"])
    assert ["public.keyless" in text and "no key" in text for text in found["warning"]] == [True]
    assert database.password not in str(found)
    assert list(lake.folder.iterdir()) == []


def test_every_tables_problem_is_found_in_one_run(lake, database, write, check):
    database.sql(numbered("a", "drifted") + "CREATE TABLE keyless (v text)")
    database.sql("CREATE TABLE wide (id int PRIMARY KEY, x numeric(60, 2), y numeric(70, 2), z numeric(80, 2))")
    lake.load(database.url, "--source-table", "drifted")
    database.sql("ALTER TABLE drifted ADD COLUMN extra int")
    text = """source: ${DB}
tables:
  - gone
  - drifted
  - {source_table: keyless, mode: history}
  - {source_table: wide, types: {z: string}}
  - {source_table: a, table: by_text, cursor: v}
  - {source_table: a, table: by_typo, key: idd}
  - a
"""
    found = check(write("p.yml", text), env={"DB": database.url}, code=1)
    expected = [("gone", "line 3"), ("drifted", "extra"), ("keyless", "--key")]
    expected += [("by_text", "--cursor"), ("by_typo", "idd")]
    assert len(found["problem"]) == len(expected), found["problem"]
    for (table, words), problem in zip(expected, found["problem"], strict=True):
        assert problem.startswith(f"default.{table}")
        assert words in problem
    assert [text.split()[2] for text in found["warning"] if "lands as text" in text] == ["x", "y"]
    assert "default.a can be loaded" in found["ok"]


def test_a_wrong_password_is_a_problem_and_the_destination_is_still_tried(database, check):
    found = check(replace(database, password="not-the-password").url, "--source-table", "a", code=1)
    assert ["authentication failed" in text for text in found["problem"]] == [True]
    assert ["takes durable, exclusive writes" in text for text in found["ok"]] == [True]
    assert "not-the-password" not in str(found)


@pytest.mark.parametrize(
    "flags", [["--capture", "full"], ["--cursor", "id"], ["--capture", "log"], ["--capture", "trigger"]]
)
def test_the_statements_that_it_prints_are_enough_for_the_load(lake, database, stranger, check, flags):
    database.sql("CREATE SCHEMA s;" + numbered("s.a"))
    arguments = [stranger.url, "--source-table", "s.a", *flags]
    # What triggers lack cannot be seen until their schema may be used.
    for _ in range(2 if "trigger" in flags else 1):
        for statement in check(*arguments, code=1)["statements"]:
            database.sql(statement)
    assert check(*arguments)["problem"] == []
    lake.load(*arguments)
    assert lake.rows("a", "id", "v") == [(1, "s.a")]
