"""The /standin endpoints, through which tests inject faults and see what a client sent."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from warehouse.auth import Auth
from warehouse.errors import SqlError
from warehouse.faults import Faults
from warehouse.settings import Settings
from warehouse.spark import jvm_process
from warehouse.sql.engine import Engine
from warehouse.sql_api import parse_query
from warehouse.statements import Statements
from warehouse.wire import Request, Response, Route, json_response


@dataclass
class ControlApi:
    auth: Auth
    engine: Engine
    faults: Faults
    settings: Settings
    statements: Statements
    request_log: list[dict[str, Any]]
    data_dir: Path

    def routes(self) -> list[Route]:
        return [
            ("GET", "/standin/info", self._info),
            ("POST", "/standin/settings", self._configure),
            ("POST", "/standin/faults", self._inject),
            ("GET", r"/standin/faults/(\d+)", self._fault),
            ("POST", r"/standin/faults/(\d+)/release", self._release),
            ("GET", "/standin/requests", self._requests),
            ("GET", "/standin/statements", self._statements),
            ("POST", "/standin/sql", self._sql),
            ("POST", "/standin/reset", self._reset),
        ]

    def _info(self, _request: Request) -> Response:
        return json_response(
            {
                "credentials": {name: asdict(each) for name, each in self.auth.credentials.items()},
                "active_spark_jobs": self.engine.active_job_count(),
                "data_dir": str(self.data_dir),
                "jvm_pid": jvm_process().pid,
            }
        )

    def _configure(self, request: Request) -> Response:
        self.settings.update(request.json())
        return json_response(asdict(self.settings))

    def _inject(self, request: Request) -> Response:
        return json_response(self.faults.add(request.json()).describe())

    def _fault(self, _request: Request, fault_id: str) -> Response:
        return json_response(self.faults.get(int(fault_id)).describe())

    def _release(self, _request: Request, fault_id: str) -> Response:
        self.faults.get(int(fault_id)).released.set()
        return json_response({})

    def _requests(self, _request: Request) -> Response:
        return json_response(list(self.request_log))

    def _statements(self, _request: Request) -> Response:
        return json_response(
            [
                {
                    "id": statement.query.id,
                    "sql": statement.query.text,
                    "principal": statement.query.principal,
                    "parameters": {name: each.value for name, each in statement.query.parameters.items()},
                    "tags": {tag["key"]: tag.get("value") for tag in statement.tags},
                    "state": statement.state,
                    "error": statement.error and str(statement.error),
                }
                for statement in self.statements.all()
            ]
        )

    def _sql(self, request: Request) -> Response:
        """Runs a test's own SQL, which no fault hits and no log counts."""
        body = request.json()
        try:
            result = self.engine.execute(parse_query(body, body.get("principal", request.principal)))
        except SqlError as error:
            return json_response({"error": str(error), "sql_state": error.sql_state})
        return json_response({"columns": [column["name"] for column in result.columns], "rows": result.rows})

    def _reset(self, request: Request) -> Response:
        self.statements.clear()  # Before the faults, so that a held statement is cancelled and not let go.
        self.faults.clear()
        self.settings.reset()
        self.request_log.clear()
        if request.json().get("data"):
            self.engine.drop_everything()
        return json_response({})
