"""With no privilege for a volume, the Singer target writes its rows into statements."""

import json
import math
from datetime import UTC, date, datetime
from decimal import Decimal

import pytest

from harness import program, singer
from harness.target import GONE, LOG_BASED, delete, full_sync, live_and_deleted, rows

WARNING = "rows are written into statements"
TEXT = "it's '' \\ \\' ${x} $\\{y} \0\n\U0001f30a :p ?"
PROPERTIES = {
    "id": "integer",
    "text": "string",
    "exact": {"type": ["string", "null"], "format": "singer.decimal", "precision": 38, "scale": 0},
    "at": {"type": ["string", "null"], "format": "date-time"},
    "day": {"type": ["string", "null"], "format": "date"},
    "real": "number",
    "flag": "boolean",
}


@pytest.fixture
def target(unity, standin, write):
    """Runs the Singer target as a principal who may create tables but no volume."""
    unity.create_schema()
    standin.sql("REVOKE ALL PRIVILEGES ON CATALOG main FROM `limited`")
    standin.sql("GRANT USE CATALOG ON CATALOG main TO `limited`")
    standin.sql(f"GRANT USE SCHEMA, CREATE TABLE ON SCHEMA {unity.full_schema} TO `limited`")
    connection = {
        "server_hostname": standin.host,
        "http_path": f"/sql/1.0/warehouses/{standin.warehouse_id}",
        "access_token": standin.credentials("limited")["token"],
        "catalog": "main",
        "default_target_schema": unity.schema,
    }

    def run(stream, code=0, **settings):
        config = write("config.json", json.dumps(connection | settings))
        return program.run("singer", "--config", config, stdin=stream, code=code)

    yield run
    standin.sql("REVOKE ALL PRIVILEGES ON CATALOG main FROM `limited`")


def pairs(values, key=(), name="t"):
    header = singer.schema(name, {"id": "integer", "v": "string"}, key)
    return header + singer.records(name, [{"id": number, "v": value} for number, value in values])


@pytest.mark.parametrize("method", ["append-only", "upsert", "overwrite"])
def test_awkward_values_land_exactly(unity, target, method):
    unity.sql(
        f"CREATE TABLE {unity.full_name('t')} "
        "(id BIGINT, text STRING, exact DECIMAL(38,0), at TIMESTAMP, day DATE, real DOUBLE, flag BOOLEAN) USING DELTA"
    )
    unity.sql(f"INSERT INTO {unity.full_name('t')} (id, text) VALUES (0, 'old'), (1, 'old')")
    unity.sql(f"GRANT SELECT, MODIFY ON TABLE {unity.full_name('t')} TO `limited`")
    row = {"text": TEXT, "exact": "9" * 38, "at": "1969-01-02T03:04:05.000006+01:00", "day": "0001-01-01"}
    sent = [{"id": 1, "real": 5e-324, "flag": False} | row, {"id": 2, "text": "", "real": math.nan}]
    run = target(
        singer.schema("t", PROPERTIES, ["id"]) + singer.records("t", sent) + singer.state({"at": 1}), load_method=method
    )
    assert (run.stderr.count(WARNING), json.loads(run.stdout)) == (1, {"at": 1})

    *kept, first, second = unity.rows("t")
    if method == "append-only":
        kept[1], first = sorted([kept[1], first], key=lambda each: each[1] != "old")
    assert [each[0] for each in kept] == {"append-only": [0, 1], "upsert": [0], "overwrite": []}[method]
    assert first == (1, TEXT, Decimal("9" * 38), datetime(1969, 1, 2, 2, 4, 5, 6, UTC), date(1, 1, 1), 5e-324, False)
    assert repr(second) == repr((2, "", None, None, None, math.nan, None))


def test_several_streams_warn_once_and_a_changed_schema_keeps_earlier_values(unity, target):
    stream = pairs([(1, "a"), (None, "b"), (1, "c")], ["id"]) + pairs([(2, "d")], name="u")
    stream += singer.schema("t", {"id": "integer", "w": "string"}, ["id"]) + singer.record("t", {"id": 1, "w": "e"})
    assert target(stream).stderr.count(WARNING) == 1
    assert (unity.rows("t"), unity.rows("u")) == ([(None, "b", None), (1, "c", "e")], [(2, "d")])


def test_an_overwrite_too_large_for_one_statement_is_one_commit_and_leaves_no_scratch_table(unity, target):
    target(pairs([(-1, "old")], ["id"]))
    version = unity.version("t")
    target(pairs([(number, "a") for number in range(10_001)] + [(0, "last")], ["id"]), load_method="overwrite")
    assert unity.rows("t") == [(0, "last")] + [(number, "a") for number in range(1, 10_001)]
    assert (unity.version("t"), unity.tables()) == (version + 1, ["t"])


def test_an_insert_whose_outcome_is_unknown_is_not_sent_again(unity, standin, target):
    standin.inject("lost_request", sql="^INSERT INTO")
    run = target(pairs([(1, "a")]) + singer.state({"at": 1}), code=1)
    assert ("it is not sent again" in run.stderr, run.stdout, unity.rows("t")) == (True, "", [])


def test_an_insert_whose_reply_is_lost_lands_once(unity, standin, target):
    standin.inject("lost_reply", sql="^INSERT INTO")
    target(pairs([(1, "a")]))
    assert unity.rows("t") == [(1, "a")]


def test_with_the_privilege_rows_are_staged_in_meltanos_volume(unity, standin, target):
    standin.sql(f"GRANT CREATE VOLUME ON SCHEMA {unity.full_schema} TO `limited`")
    assert WARNING not in target(pairs([(1, "a")])).stderr
    staged = [each["path"] for each in standin.requests() if each["method"] == "PUT" and "/staged/" in each["path"]]
    assert ([path.split("/")[8] for path in staged], unity.rows("t")) == (["meltano_staging"], [(1, "a")])


def test_deletes_mark_or_remove_rows(unity, target):
    target(LOG_BASED + rows("a", 1, 2, 3, 4))
    run = target(LOG_BASED + delete(1) + rows("b", 2) + delete(2) + delete(3, v="last") + delete(9))
    assert run.stderr.count(WARNING) == 1
    assert unity.rows("t") == [(1, "a", GONE), (2, "b", GONE), (3, "last", GONE), (4, "a", None), (9, None, GONE)]
    target(LOG_BASED + rows("back", 1) + delete(2) + delete(4) + delete(8), hard_delete=True)
    assert unity.rows("t") == [(1, "back", None), (3, "last", GONE), (9, None, GONE)]


def test_a_new_version_purges_softly_or_for_good(unity, target):
    target(full_sync(1, "a", 1, 2, 3), add_record_metadata=True)
    run = target(full_sync(2, "a", 2, 3) + singer.state({"at": 2}), add_record_metadata=True)
    assert (run.stderr.count(WARNING), run.stdout, live_and_deleted(unity)) == (1, '{"at": 2}\n', ([2, 3], [1]))
    assert "allow_empty" in target(full_sync(3, "a"), add_record_metadata=True, hard_delete=True, code=1).stderr
    target(full_sync(3, "a", 3), add_record_metadata=True, hard_delete=True)
    assert live_and_deleted(unity) == ([3], [])
