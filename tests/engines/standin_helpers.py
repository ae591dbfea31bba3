"""Small helpers shared by the stand-in's own tests."""

import json
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPMessage
from urllib.parse import urlsplit

import pytest

from warehouse.client import wait_until
from warehouse.errors import SqlError

STATEMENTS = "/api/2.0/sql/statements"


@dataclass
class Reply:
    status: int
    headers: HTTPMessage
    body: bytes

    def json(self):
        return json.loads(self.body)


def send(standin, method, path, body=None, token=None, headers=None):
    """One request with no retries, which the SDK would add. An empty `token` sends no credentials."""
    token = standin.token if token is None else token
    headers = (headers or {}) | ({"Authorization": f"Bearer {token}"} if token else {})
    connection = HTTPConnection(urlsplit(standin.host).netloc, timeout=60)
    try:
        connection.request(method, path, json.dumps(body) if isinstance(body, dict) else body, headers)
        response = connection.getresponse()
        return Reply(response.status, response.headers, response.read())
    finally:
        connection.close()


def submit(standin, statement, **fields):
    body = {"statement": statement, "warehouse_id": standin.warehouse_id, "wait_timeout": "50s"}
    return send(standin, "POST", STATEMENTS, body | fields)


def final_reply(sdk, statement_id):
    def poll():
        reply = sdk.statement_execution.get_statement(statement_id)
        return reply.status.state.value not in ("PENDING", "RUNNING") and reply

    return wait_until(poll, "the statement to end")


def failure(standin, statement, principal="admin"):
    """The message of a statement that must fail."""
    with pytest.raises(SqlError) as caught:
        standin.sql(statement, principal)
    return str(caught.value)
