"""The official SDK runs, polls, pages and cancels statements on the stand-in."""

import pytest
from databricks.sdk.errors import InvalidParameterValue, NotFound
from databricks.sdk.service.sql import (
    ColumnInfoTypeName,
    ExecuteStatementRequestOnWaitTimeout,
    QueryFilter,
    QueryStatus,
    QueryTag,
    State,
    StatementParameterListItem,
    StatementState,
)
from standin_helpers import final_reply, submit

from warehouse.client import wait_until


def test_values_arrive_as_strings_with_their_types(execute):
    reply = execute(
        f"SELECT 1 AS a, 2L AS a, CAST('{'9' * 28}.{'0' * 9}1' AS DECIMAL(38, 10)) AS d, true, NULL, X'0AFF', "
        "DATE'2024-02-29', TIMESTAMP'2024-01-01 02:00:00.123456+02:00', array(1, 2)"
    )
    decimal, timestamp = f"{'9' * 28}.{'0' * 9}1", "2024-01-01T00:00:00.123Z"
    assert reply.result.data_array == [["1", "2", decimal, "true", None, "Cv8=", "2024-02-29", timestamp, "[1,2]"]]
    assert [(column.name, column.type_name, column.type_text) for column in reply.manifest.schema.columns[:3]] == [
        ("a", ColumnInfoTypeName.INT, "INT"),
        ("a", ColumnInfoTypeName.LONG, "BIGINT"),
        ("d", ColumnInfoTypeName.DECIMAL, "DECIMAL(38,10)"),
    ]


def test_empty_arrays_are_left_out(standin, schema):
    ddl = submit(standin, f"CREATE VOLUME {schema}.v").json()
    assert (ddl["manifest"]["schema"], ddl["result"]) == ({"column_count": 0}, {})
    assert submit(standin, "SELECT 1 WHERE false").json()["result"] == {}


def test_no_wait_returns_pending_and_polling_finds_the_result(sdk, execute):
    reply = execute("SELECT 7", wait_timeout="0s")
    assert reply.status.state == StatementState.PENDING
    assert final_reply(sdk, reply.statement_id).result.data_array == [["7"]]


def test_chunks_lead_to_every_row(sdk, execute, standin):
    standin.configure(chunk_rows=2)
    reply = execute("SELECT id FROM range(5) ORDER BY id")
    chunks = [reply.result]
    while (index := chunks[-1].next_chunk_index) is not None:
        assert chunks[-1].next_chunk_internal_link.endswith(f"/{reply.statement_id}/result/chunks/{index}")
        chunks.append(sdk.statement_execution.get_statement_result_chunk_n(reply.statement_id, index))
    assert [chunk.data_array for chunk in chunks] == [[["0"], ["1"]], [["2"], ["3"]], [["4"]]]
    assert (reply.manifest.total_chunk_count, reply.manifest.total_row_count) == (3, 5)


def test_row_limit_sets_truncated(execute):
    reply = execute("SELECT id FROM range(5)", row_limit=2)
    assert (len(reply.result.data_array), reply.manifest.truncated) == (2, True)


def test_parameters_stay_data(execute):
    awkward = "it's \\ ${x} \0 :n `main`.a.b -- é"
    parameters = [
        StatementParameterListItem("text", value=awkward),
        StatementParameterListItem("n", value="41", type="BIGINT"),
        StatementParameterListItem("nothing"),
        StatementParameterListItem("column", value="id"),
    ]
    reply = execute("SELECT :text, :n + 1, :nothing, ':n', IDENTIFIER(:column) FROM range(1)", parameters=parameters)
    assert reply.result.data_array == [[awkward, "42", None, ":n", "0"]]


@pytest.mark.parametrize(
    ("statement", "error_class", "sql_state"),
    [
        ("SELEC 1", "PARSE_SYNTAX_ERROR", "42601"),
        ("SELECT 'open", "PARSE_SYNTAX_ERROR", "42601"),
        ("SELECT 1; SELECT 2", "PARSE_SYNTAX_ERROR", "42601"),
        ("SELECT * FROM main.default.absent", "TABLE_OR_VIEW_NOT_FOUND", "42P01"),
        ("CREATE TABLE main.absent.t (a INT)", "SCHEMA_NOT_FOUND", "42704"),
        ("SELECT * FROM other.default.t", "NO_SUCH_CATALOG_EXCEPTION", "42704"),
        ("SELECT CAST(concat('x', id) AS INT) FROM range(1)", "CAST_INVALID_INPUT", "22018"),
        ("SELECT :unbound", "UNBOUND_SQL_PARAMETER", "42P02"),
        ("SET spark.sql.shuffle.partitions = 2", "CONFIG_NOT_AVAILABLE", "42K0I"),
        ("UNDROP TABLE t", "STANDIN_NOT_EMULATED", "0A000"),
    ],
)
def test_sql_error_comes_with_http_200_and_its_class(execute, standin, statement, error_class, sql_state):
    status = execute(statement).status
    assert (status.state, status.sql_state) == (StatementState.FAILED, sql_state)
    assert status.error.message.lstrip().startswith(f"[{error_class}]")
    assert "spark_catalog" not in status.error.message
    assert standin.requests()[-1]["status"] == 200


def test_bad_requests_are_refused(sdk, execute):
    with pytest.raises(InvalidParameterValue, match="wait_timeout"):
        execute("SELECT 1", wait_timeout="3s")
    with pytest.raises(NotFound, match="warehouse"):
        sdk.statement_execution.execute_statement("SELECT 1", "absent")
    with pytest.raises(NotFound, match="statement"):
        sdk.statement_execution.get_statement("absent")


def test_cancel_stops_the_spark_job(sdk, execute, standin):
    reply = execute("SELECT max(hash(id)) FROM range(1000000000000)", wait_timeout="0s")
    wait_until(lambda: standin.info()["active_spark_jobs"], "the job to start")
    sdk.statement_execution.cancel_execution(reply.statement_id)
    assert final_reply(sdk, reply.statement_id).status.state == StatementState.CANCELED
    wait_until(lambda: standin.info()["active_spark_jobs"] == 0, "the job to stop")


def test_wait_timeout_can_cancel(execute, standin):
    standin.inject("hold")
    reply = execute("SELECT 1", wait_timeout="5s", on_wait_timeout=ExecuteStatementRequestOnWaitTimeout.CANCEL)
    assert reply.status.state == StatementState.CANCELED


def test_history_finds_a_running_statement_by_status_with_its_tags(sdk, execute, standin):
    execute("SELECT 'done'")
    standin.inject("hold")
    held = execute("SELECT 'held'", wait_timeout="0s", query_tags=[QueryTag("load", "7")])
    running = QueryFilter(statuses=[QueryStatus.RUNNING], warehouse_ids=[standin.warehouse_id])
    [entry] = wait_until(lambda: sdk.query_history.list(filter_by=running).res, "the statement to run")
    assert (entry.query_id, entry.query_text) == (held.statement_id, "SELECT 'held'")
    assert entry.query_tags == [QueryTag("load", "7")]

    first = sdk.query_history.list(max_results=1)
    second = sdk.query_history.list(max_results=1, page_token=first.next_page_token)
    assert [entry.status for entry in first.res + second.res] == [QueryStatus.RUNNING, QueryStatus.FINISHED]
    assert second.next_page_token is None


def test_a_statement_starts_a_stopped_warehouse(sdk, execute, standin):
    standin.configure(stopped=True, auto_stop_mins=120)
    described = sdk.warehouses.get(standin.warehouse_id)
    assert (described.state, described.auto_stop_mins) == (State.STOPPED, 120)
    execute("SELECT 1")
    assert sdk.warehouses.get(standin.warehouse_id).state == State.RUNNING


def test_session_state_ends_with_its_statement(execute):
    for statement in ("SET TIME ZONE '+05:00'", "CREATE TEMPORARY VIEW fleeting AS SELECT 1"):
        assert execute(statement).status.state == StatementState.SUCCEEDED
    assert execute("SELECT current_timezone()").result.data_array == [["UTC"]]
    assert "TABLE_OR_VIEW_NOT_FOUND" in execute("SELECT * FROM fleeting").status.error.message
