"""What the audit costs on a warehouse, and what happens without its privileges."""

import pytest

from harness import singer
from harness.operations import audit
from harness.unity import Unity

AWKWARD = "it's ${x} \\ `q`"


def stream(number):
    return "".join(singer.schema(name, {"id": "integer"}) + singer.record(name, {"id": number}) for name in "ab")


def test_a_run_adds_one_statement_which_is_harmless_to_repeat_and_a_repeated_load_adds_none(standin, unity):
    flags = "--audit-schema", unity.schema, "--pipeline-name", AWKWARD
    unity.load("-", "--load-id", "n1", *flags, stdin=stream(1))
    standin.reset()
    unity.load("-", "--load-id", "n2", *flags, stdin=stream(2))
    assert [each["sql"].split()[0] for each in standin.statements()] == ["COPY", "COPY", "MERGE"]
    standin.reset()
    unity.load("-", "--load-id", "n2", *flags, stdin=stream(2))
    assert standin.statements() == []

    lost = standin.inject("lost_reply", sql=r"^MERGE INTO \S+`audit`")
    unity.load("-", "--load-id", "n3", *flags, stdin=stream(3))
    assert lost.fired() == 1
    rows = audit(unity, "load_id", "pipeline", "statements", table="audit")
    assert [row[:2] for row in rows] == [(f"n{number}", AWKWARD) for number in (1, 1, 2, 2, 3, 3)]
    assert [row[2] for row in rows[2:]] == [1] * 4


@pytest.fixture
def limited(standin, unity):
    """The same schema, as a principal who may use no other."""
    unity.create_schema()
    standin.sql("REVOKE ALL PRIVILEGES ON CATALOG main FROM `limited`")
    standin.sql("GRANT USE CATALOG ON CATALOG main TO `limited`")
    standin.sql(f"GRANT ALL PRIVILEGES ON SCHEMA {unity.full_schema} TO `limited`")
    theirs = Unity(standin.environment("limited"), "main")
    theirs.schema = unity.schema
    yield theirs
    standin.sql("REVOKE ALL PRIVILEGES ON CATALOG main FROM `limited`")


def test_without_the_privilege_there_is_one_warning_and_the_rows_come_once_it_is_granted(standin, unity, limited):
    place = Unity(standin.environment(), "main")
    flags = "--audit-schema", place.schema
    run = limited.load("-", "--commit-rows", 1, *flags, stdin=stream(1) + singer.state(1) + stream(2))
    assert (len(run.loads), run.stderr.count("warning:"), run.stderr.count("GRANT")) == (2, 1, 1)
    assert unity.rows("a") == [(1,), (2,)]

    checked = limited.run("check", "--table", unity.name("a"), *flags)
    remedies = [line for line in checked.stdout.splitlines() if place.schema in line and line.endswith(";")]
    for statement in remedies:
        if not statement.startswith("--"):
            standin.sql(statement.removesuffix(";"))
    assert "warning" not in limited.load("-", *flags, stdin=stream(3)).stderr
    assert audit(place, "rows_inserted", table="audit") == [(1,)] * 6
