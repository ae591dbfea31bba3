"""Each injected fault does what its name says, to the request that it was aimed at."""

import io
from concurrent.futures import ThreadPoolExecutor

import pytest
from databricks.sdk.errors import PermissionDenied
from databricks.sdk.service.sql import State, StatementState
from standin_helpers import STATEMENTS, failure, final_reply, send, submit

from warehouse.client import wait_until


def states(standin):
    return [statement["state"] for statement in standin.statements()]


def volumes(standin, schema):
    return [name for _, name in standin.sql(f"SHOW VOLUMES IN {schema}")]


@pytest.mark.parametrize(("kind", "expected"), [("lost_request", []), ("lost_reply", ["v"])])
def test_connection_drops_before_or_after_running(standin, schema, kind, expected):
    standin.inject(kind, sql="create volume")
    with pytest.raises(ConnectionError):
        submit(standin, f"CREATE VOLUME {schema}.v")
    assert volumes(standin, schema) == expected
    assert [(request["faults"], request["status"]) for request in standin.requests()] == [([kind], None)]


@pytest.mark.parametrize(("kind", "expected"), [("unavailable_before", []), ("unavailable_after", ["v"])])
def test_503_comes_before_or_after_running(standin, schema, kind, expected):
    standin.inject(kind, sql="create volume")
    assert submit(standin, f"CREATE VOLUME {schema}.v").status == 503
    assert volumes(standin, schema) == expected


def test_sdk_retry_after_a_503_runs_the_statement_twice(execute, standin):
    standin.inject("unavailable_after", sql="SELECT 1")
    assert execute("SELECT 1").result.data_array == [["1"]]
    assert states(standin) == ["SUCCEEDED", "SUCCEEDED"]


def test_sdk_waits_as_long_as_a_429_asks(execute, standin):
    standin.inject("throttle", sql="SELECT 1", retry_after=2)
    assert execute("SELECT 1").result.data_array == [["1"]]
    refused, accepted = (request for request in standin.requests() if request["path"].startswith(STATEMENTS))
    assert (refused["status"], accepted["status"]) == (429, 200)
    assert accepted["time"] - refused["time"] >= 2
    assert states(standin) == ["SUCCEEDED"]


def test_fault_hits_only_the_chosen_occurrences(standin, volume):
    fault = standin.inject("throttle", method="PUT", path=r"/log/\d+$", nth=2, times=2)
    calls = [
        ("PUT", "log/1"),
        ("GET", "log/1"),
        ("PUT", "data/1"),
        ("PUT", "log/2"),
        ("PUT", "log/2"),
        ("PUT", "log/2"),
    ]
    statuses = [send(standin, method, f"/api/2.0/fs/files{volume}/{name}").status for method, name in calls]
    assert statuses == [204, 200, 204, 429, 429, 204]
    assert fault.fired() == 2


def test_fault_can_aim_at_the_polls_of_one_statement(standin):
    standin.inject("unavailable_before", method="GET", sql="'aimed'")
    ids = [submit(standin, f"SELECT '{word}'").json()["statement_id"] for word in ("other", "aimed")]
    assert [send(standin, "GET", f"{STATEMENTS}/{each}").status for each in ids] == [200, 503]


def test_expired_token_stays_expired_and_a_new_one_works(connect, standin):
    client = connect(auth_type="oauth-m2m")
    standin.inject("expired_token")
    for _ in range(2):
        with pytest.raises(PermissionDenied, match="Invalid access token"):
            client.current_user.me()
    assert connect(auth_type="oauth-m2m").current_user.me().user_name == "admin"


def test_conflict_fails_the_statement_without_running_it(execute, standin, schema):
    standin.inject("conflict", sql="^CREATE", error_class="DELTA_METADATA_CHANGED")
    status = execute(f"CREATE VOLUME {schema}.v").status
    assert (status.state, status.sql_state) == (StatementState.FAILED, "2D521")
    assert status.error.message.startswith("[DELTA_METADATA_CHANGED]")
    assert execute(f"CREATE VOLUME {schema}.v").status.state == StatementState.SUCCEEDED


def test_cold_start_keeps_statements_pending(sdk, execute, standin):
    standin.inject("cold_start", seconds=2)
    replies = [execute("SELECT 1", "0s") for _ in range(2)]
    assert sdk.warehouses.get(standin.warehouse_id).state == State.STARTING
    assert states(standin) == ["PENDING", "PENDING"]
    assert [final_reply(sdk, reply.statement_id).result.data_array for reply in replies] == [[["1"]], [["1"]]]
    assert sdk.warehouses.get(standin.warehouse_id).state == State.RUNNING


def test_held_statement_outlives_its_connection_and_runs_when_released(standin, schema):
    hold = standin.inject("hold", sql="create volume")
    standin.inject("lost_reply", sql="create volume")
    with pytest.raises(ConnectionError):
        submit(standin, f"CREATE VOLUME {schema}.v", wait_timeout="0s")
    wait_until(lambda: states(standin) == ["RUNNING"], "the statement to be held")
    assert volumes(standin, schema) == []
    hold.release()
    wait_until(lambda: states(standin) == ["SUCCEEDED"], "the statement to succeed")
    assert volumes(standin, schema) == ["v"]


@pytest.mark.parametrize(("ignore_cancel", "state", "expected"), [(False, "CANCELED", []), (True, "SUCCEEDED", ["v"])])
def test_cancel_of_a_held_statement_wins_or_loses(sdk, execute, standin, schema, ignore_cancel, state, expected):
    hold = standin.inject("hold", ignore_cancel=ignore_cancel)
    reply = execute(f"CREATE VOLUME {schema}.v", "0s")
    sdk.statement_execution.cancel_execution(reply.statement_id)
    hold.release()
    assert final_reply(sdk, reply.statement_id).status.state.value == state
    assert volumes(standin, schema) == expected


@pytest.mark.parametrize(("kind", "status_while_held"), [("hold_request", 404), ("hold_reply", 200)])
def test_upload_is_held_before_or_after_it_lands(sdk, standin, volume, kind, status_while_held):
    def status():
        return send(standin, "HEAD", f"/api/2.0/fs/files{volume}/f").status

    hold = standin.inject(kind, method="PUT")
    with ThreadPoolExecutor(1) as pool:
        upload = pool.submit(sdk.files.upload, f"{volume}/f", io.BytesIO(b"1"))
        try:
            hold.wait_until_fired()
            wait_until(lambda: status() == status_while_held, "the upload to be held")
            assert not upload.done()
        finally:
            hold.release()
        upload.result()
    assert status() == 200


def test_mistyped_faults_and_settings_are_refused(standin):
    with pytest.raises(RuntimeError, match="the kinds are"):
        standin.inject("lost_replies")
    with pytest.raises(RuntimeError, match="regex"):
        standin.inject("hold", regex="MERGE")
    with pytest.raises(RuntimeError, match="chunk_rows"):
        standin.configure(chunk_rows=0)


def test_reset_cancels_what_is_held_and_clears_the_logs(execute, standin, schema):
    standin.inject("hold", times=9)
    execute(f"CREATE VOLUME {schema}.v", "0s")
    standin.reset()
    assert (standin.statements(), standin.requests(), volumes(standin, schema)) == ([], [], [])
    assert execute("SELECT 1").result.data_array == [["1"]]


def test_reset_of_data_drops_objects_and_grants(standin, volume):
    standin.sql("CREATE TABLE leftover (a INT)")
    standin.sql("GRANT USE CATALOG ON CATALOG main TO `limited`")
    standin.reset(data=True)
    assert (standin.sql("SHOW SCHEMAS"), standin.sql("SHOW TABLES")) == ([["default"]], [])
    assert send(standin, "GET", f"/api/2.0/fs/directories{volume}").status == 404
    assert "USE CATALOG" in failure(standin, "SHOW SCHEMAS", "limited")
