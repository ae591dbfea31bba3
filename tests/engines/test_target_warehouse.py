"""What only a warehouse shows of the Singer target: its connection settings, and purges that are interrupted."""

import json
import signal

import pytest

from harness import program
from harness.singer import schema, state
from harness.target import COLUMNS, KEYED, KEYLESS, METADATA, Target, full_sync, live_and_deleted, rows, states

PURGE_SQL = "^(UPDATE|DELETE FROM) "


@pytest.fixture
def target(unity, tmp_path):
    return Target(unity, tmp_path, add_record_metadata=True)


def test_a_service_principal_from_the_environment_loads_into_the_default_catalog(unity, standin, tmp_path):
    credentials = standin.credentials()
    settings = {
        "SERVER_HOSTNAME": standin.host,
        "HTTP_PATH": f"/sql/1.0/warehouses/{standin.warehouse_id}",
        "AUTH_TYPE": "oauth_m2m",
        "CLIENT_ID": credentials["client_id"],
        "DEFAULT_TARGET_SCHEMA": unity.schema,
        "SCHEMA_CREATION_PARAMETERS": json.dumps({"retention_days": 7}),
        "STREAMS": json.dumps({"u": {"cluster_by": ["v"]}}),
        "LOGLEVEL": "debug",
    }
    (tmp_path / ".env").write_text(f"TARGET_DATABRICKS_CLIENT_SECRET={credentials['client_secret']}\n")
    env = {f"TARGET_DATABRICKS_{name}": value for name, value in settings.items()}
    messages = KEYED + rows("a", 1) + schema("u", COLUMNS, ["id"]) + state(1)
    run = program.run("singer", "--config", "ENV", stdin=messages, env=env, cwd=tmp_path)
    sent = [each["sql"] for each in standin.statements()]
    assert (states(run), unity.rows("t"), credentials["client_secret"] in run.stderr) == ([1], [(1, "a")], False)
    assert {"RETAIN DROPPED FOR 7 DAYS" in sql for sql in sent if sql.startswith("CREATE SCHEMA")} == {True}
    created = {"`u`" in sql: "CLUSTER BY" in sql for sql in sent if sql.startswith("CREATE TABLE")}
    assert created == {False: False, True: True}


@pytest.mark.parametrize(
    ("header", "is_hard", "expected"),
    [(KEYED, True, ([2, 3, 4], [])), (KEYLESS, False, ([2, 3, 4], [1, 2]))],
    ids=["hard upsert", "soft append"],
)
def test_a_purge_that_the_warehouse_never_got_is_finished_by_the_next_run(
    unity, standin, target, header, is_hard, expected
):
    target(full_sync(1, "a", 1, 2, header=header))
    held = standin.inject("hold", sql=PURGE_SQL)
    with target.pipe(hard_delete=is_hard) as pipe:
        pipe.send(full_sync(2, "a", 2, 3, header=header) + state(1))
        pipe.process.stdin.close()
        pipe.process.stdin = None
        held.wait_until_fired()
        assert pipe.stop(signal.SIGKILL, program.KILLED).stdout == ""
    target(header + rows("a", 4))
    held.release()
    assert (live_and_deleted(unity), list(unity.columns("t"))) == (expected, [*COLUMNS, *METADATA])
