"""`lakeload check` tries what a load needs, and prints what an admin must run."""

import json

import pytest

from harness.feeding import feed_csv


@pytest.fixture
def limited(standin):
    """The environment of a principal who has no privilege on the catalog."""
    standin.sql("REVOKE ALL PRIVILEGES ON CATALOG main FROM `limited`")
    yield standin.environment("limited")
    standin.sql("REVOKE ALL PRIVILEGES ON CATALOG main FROM `limited`")


def check(unity, *arguments, **options):
    return json.loads(unity.run("check", *arguments, "--table", unity.name("t"), "--json", **options).stdout)


def texts(report, level):
    return [finding["text"] for finding in report["findings"] if finding["level"] == level]


def obey(standin, report):
    for statement in report["statements"]:
        if not statement.startswith("--"):
            standin.sql(statement)


def objects(standin):
    views = {"schemata": "schema_name", "tables": "table_name", "volumes": "volume_name"}
    return [
        standin.sql(f"SELECT {name} FROM main.information_schema.{view} ORDER BY 1") for view, name in views.items()
    ]


@pytest.mark.parametrize("has_schema", [False, True])
def test_an_admin_passes_with_warnings_and_nothing_is_left_behind(unity, standin, has_schema):
    if has_schema:
        unity.create_schema()
    standin.configure(auto_stop_mins=120)
    before = objects(standin)
    report = check(unity)
    token, auto_stop = texts(report, "warning")
    assert ("personal access token" in token, "120 minutes" in auto_stop) == (True, True)
    assert (texts(report, "problem"), report["statements"], objects(standin)) == ([], [], before)


def test_checking_a_loaded_table_changes_neither_it_nor_its_volume(unity, standin):
    feed_csv(unity, "id\n1\n")
    version = unity.version("t")
    standin.reset()
    assert f"{unity.full_schema}.t may be read and written" in texts(check(unity), "ok")
    put, deleted = (
        [each["path"] for each in standin.requests() if each["method"] == method] for method in ("PUT", "DELETE")
    )
    assert (unity.version("t"), put) == (version, deleted)


@pytest.mark.parametrize("flags", [(), ("--landing-table", "{schema}_raw.*")])
def test_the_printed_statements_let_a_principal_with_no_privileges_load(unity, standin, limited, flags):
    flags = [flag.format(schema=unity.schema) for flag in flags]
    obey(standin, check(unity, *flags, env=limited, code=1))
    assert check(unity, *flags, env=limited)["statements"] == []
    feed_csv(unity, "id\n1\n", "--key", "id", *flags, env=limited)
    assert unity.rows("t") == [(1,)]


def test_the_printed_statements_let_a_principal_continue_anothers_table_from_a_volume(unity, standin, limited):
    unity.create_volume()
    unity.sql(f"CREATE TABLE {unity.full_name('t')} (id BIGINT) USING DELTA")
    source = unity.stage("t.parquet", {"id": [1]})
    obey(standin, check(unity, source, env=limited, code=1))
    # The table was hidden until now.
    report = check(unity, source, env=limited, code=1)
    assert report["statements"] == [f"GRANT SELECT, MODIFY ON TABLE `main`.`{unity.schema}`.`t` TO `limited`"]
    obey(standin, report)
    check(unity, source, env=limited)
    unity.load(source, "--mode", "append", env=limited)
    assert unity.rows("t") == [(1,)]


@pytest.mark.parametrize("has_volume", [False, True])
def test_a_load_with_no_volume_privilege_stops_with_a_grant_that_is_enough(unity, standin, limited, has_volume):
    unity.create_schema()
    standin.sql("GRANT USE CATALOG ON CATALOG main TO `limited`")
    standin.sql(f"GRANT USE SCHEMA, CREATE TABLE ON SCHEMA {unity.full_schema} TO `limited`")
    if has_volume:
        unity.create_volume()
    flags = ("--staging", unity.volume)
    stderr = feed_csv(unity, "id\n1\n", *flags, env=limited, code=1).stderr
    grants = [line.strip(" ;") for line in stderr.splitlines() if line.lstrip().startswith("GRANT ")]
    assert (bool(grants), unity.tables()) == (True, []), stderr
    obey(standin, {"statements": grants})
    feed_csv(unity, "id\n1\n", *flags, env=limited)
    assert unity.rows("t") == [(1,)]
