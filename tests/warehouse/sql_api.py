"""The Statement Execution, Query History and Warehouses endpoints."""

import re
import uuid
from typing import Any

from warehouse.errors import ApiError, invalid_parameter
from warehouse.faults import SUBMIT_PATH
from warehouse.settings import WAREHOUSE_ID, Settings
from warehouse.sql.engine import Query
from warehouse.sql.parameters import Parameter
from warehouse.statements import Statement, Statements
from warehouse.unity import ADMIN, CATALOG
from warehouse.wire import Request, Response, Route, json_response, page

_MAX_STATEMENT_BYTES = 16 * 1024 * 1024
_MAX_PARAMETERS = 255
_MAX_TAGS = 20
_HISTORY_STATUS = {"PENDING": "QUEUED", "SUCCEEDED": "FINISHED", "CLOSED": "FINISHED"}


class SqlApi:
    def __init__(self, statements: Statements, settings: Settings) -> None:
        self._statements = statements
        self._settings = settings

    def routes(self) -> list[Route]:
        return [
            ("POST", f"{SUBMIT_PATH}/?", self._submit),
            ("GET", f"{SUBMIT_PATH}/([^/]+)", self._poll),
            ("GET", rf"{SUBMIT_PATH}/([^/]+)/result/chunks/(\d+)", self._fetch_chunk),
            ("POST", f"{SUBMIT_PATH}/([^/]+)/cancel", self._cancel),
            ("GET", r"/api/2\.0/sql/history/queries", self._history),
            ("GET", r"/api/2\.0/sql/warehouses/([^/]+)", self._warehouse),
        ]

    def _submit(self, request: Request) -> Response:
        body = request.json()
        query = parse_query(body, request.principal)
        _require_warehouse(body.get("warehouse_id"))
        wait_seconds = _wait_seconds(body.get("wait_timeout", "10s"))
        on_timeout = body.get("on_wait_timeout", "CONTINUE")
        if on_timeout not in ("CONTINUE", "CANCEL"):
            raise invalid_parameter("on_wait_timeout must be CONTINUE or CANCEL.")
        form = (body.get("disposition", "INLINE"), body.get("format", "JSON_ARRAY"))
        if form != ("INLINE", "JSON_ARRAY") or "byte_limit" in body:
            raise invalid_parameter("The stand-in serves only INLINE JSON_ARRAY results, with no byte_limit.")
        tags = body.get("query_tags", [])[:_MAX_TAGS]
        if not all(tag.get("key") for tag in tags):
            raise invalid_parameter("A query tag's key must not be empty.")

        statement = Statement(query, tags, self._settings.chunk_rows, body.get("row_limit"))
        self._statements.submit(statement, request.faults)
        if wait_seconds == 0:
            return json_response({"statement_id": query.id, "status": {"state": "PENDING"}})
        if not statement.finished.wait(wait_seconds) and on_timeout == "CANCEL":
            self._statements.cancel(statement)
            statement.finished.wait(wait_seconds)
        return json_response(_describe(statement))

    def _poll(self, request: Request, statement_id: str) -> Response:
        return json_response(_describe(self._statements.get(statement_id, request.principal)))

    def _fetch_chunk(self, request: Request, statement_id: str, index: str) -> Response:
        statement = self._statements.get(statement_id, request.principal)
        if statement.state != "SUCCEEDED" or int(index) >= len(_chunks(statement)):
            raise invalid_parameter(f"The statement has no chunk {index}.")
        return json_response(_chunk_with_rows(statement, int(index)))

    def _cancel(self, request: Request, statement_id: str) -> Response:
        self._statements.cancel(self._statements.get(statement_id, request.principal))
        return json_response({})

    def _history(self, request: Request) -> Response:
        visible = [each for each in self._statements.all() if request.principal in (ADMIN, each.query.principal)]
        entries = [_history_entry(statement) for statement in visible]
        for name, key in (("statuses", "status"), ("warehouse_ids", "warehouse_id"), ("statement_ids", "query_id")):
            if wanted := request.query.get(f"filter_by.{name}"):
                entries = [entry for entry in entries if entry[key] in wanted]
        earliest = request.number("filter_by.query_start_time_range.start_time_ms", 0)
        latest = request.number("filter_by.query_start_time_range.end_time_ms", 10**14)
        entries, token = page(
            [entry for entry in entries if earliest <= entry["query_start_time_ms"] <= latest],
            lambda entry: f"{10**14 - entry['query_start_time_ms']:015}{entry['query_id']}",  # Newest first.
            request.argument("page_token"),
            min(request.number("max_results", 100), self._settings.page_size),
        )
        listing = {key: value for key, value in (("res", entries), ("next_page_token", token)) if value}
        return json_response(listing | {"has_next_page": token is not None})

    def _warehouse(self, _request: Request, warehouse_id: str) -> Response:
        _require_warehouse(warehouse_id)
        return json_response(
            {
                "id": WAREHOUSE_ID,
                "name": "Stand-in warehouse",
                "state": self._statements.warehouse_state(),
                "auto_stop_mins": self._settings.auto_stop_mins,
            }
        )


def parse_query(body: dict[str, Any], principal: str) -> Query:
    text = body.get("statement")
    if not isinstance(text, str) or not text.strip():
        raise invalid_parameter("statement is required.")
    if len(text.encode()) > _MAX_STATEMENT_BYTES:
        raise invalid_parameter("The statement is longer than 16 MiB.")
    listed = body.get("parameters", [])
    if len(listed) > _MAX_PARAMETERS:
        raise invalid_parameter(f"A statement takes at most {_MAX_PARAMETERS} parameters.")
    if not all(each.get("name") and isinstance(each.get("value"), str | None) for each in listed):
        raise invalid_parameter("A parameter needs a name, and its value must be a string.")
    parameters = {each["name"]: Parameter(each.get("value"), each.get("type", "STRING")) for each in listed}
    catalog, schema = body.get("catalog") or CATALOG, body.get("schema") or "default"
    return Query(str(uuid.uuid4()), text, principal, catalog, schema, parameters)


def _require_warehouse(warehouse_id: str | None) -> None:
    if not warehouse_id:
        raise invalid_parameter("warehouse_id is required.")
    if warehouse_id != WAREHOUSE_ID:
        raise ApiError(404, "RESOURCE_DOES_NOT_EXIST", f"SQL warehouse {warehouse_id} does not exist.")


def _wait_seconds(timeout: Any) -> int:
    match = re.fullmatch(r"(\d+)s", str(timeout))
    if not match or not (int(match[1]) == 0 or 5 <= int(match[1]) <= 50):
        raise invalid_parameter("wait_timeout must be 0s, or from 5s to 50s.")
    return int(match[1])


def _describe(statement: Statement) -> dict[str, Any]:
    state = statement.state
    status: dict[str, Any] = {"state": state}
    reply = {"statement_id": statement.query.id, "status": status}
    if state == "FAILED":
        status["error"] = {"error_code": statement.error_code, "message": str(statement.error)}
        if statement.error.sql_state:
            status["sql_state"] = statement.error.sql_state
    elif state == "SUCCEEDED":
        columns, chunks = statement.result.columns, _chunks(statement)
        # Empty arrays are left out, as a warehouse leaves them out.
        reply["manifest"] = {
            "format": "JSON_ARRAY",
            "schema": {"column_count": len(columns)} | ({"columns": columns} if columns else {}),
            "total_row_count": len(statement.result.rows),
            "total_chunk_count": len(chunks),
            "truncated": statement.truncated,
        } | ({"chunks": chunks} if chunks else {})
        reply["result"] = _chunk_with_rows(statement, 0) if chunks else {}
    return reply


def _chunks(statement: Statement) -> list[dict[str, Any]]:
    total, size = len(statement.result.rows), statement.chunk_rows
    return [
        {"chunk_index": index, "row_offset": offset, "row_count": min(size, total - offset)}
        for index, offset in enumerate(range(0, total, size))
    ]


def _chunk_with_rows(statement: Statement, index: int) -> dict[str, Any]:
    chunks = _chunks(statement)
    chunk = chunks[index]
    chunk["data_array"] = statement.result.rows[chunk["row_offset"] : chunk["row_offset"] + chunk["row_count"]]
    if index + 1 < len(chunks):
        chunk["next_chunk_index"] = index + 1
        chunk["next_chunk_internal_link"] = f"{SUBMIT_PATH}/{statement.query.id}/result/chunks/{index + 1}"
    return chunk


def _history_entry(statement: Statement) -> dict[str, Any]:
    state = statement.state
    entry = {
        "query_id": statement.query.id,
        "query_text": statement.query.text,
        "status": _HISTORY_STATUS.get(state, state),
        "is_final": state not in ("PENDING", "RUNNING"),
        "warehouse_id": WAREHOUSE_ID,
        "user_name": statement.query.principal,
        "query_start_time_ms": statement.started_ns // 10**6,
        "query_end_time_ms": statement.ended_ns and statement.ended_ns // 10**6,
        "query_tags": statement.tags or None,
        "error_message": statement.error and str(statement.error),
    }
    return {key: value for key, value in entry.items() if value is not None}
