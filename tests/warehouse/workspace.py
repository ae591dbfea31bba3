"""Joins the endpoints: each request is logged, exposed to faults, authenticated and routed."""

import re
import time
import traceback
from typing import Any

from warehouse.auth import Auth, invalid_token
from warehouse.catalog_api import CatalogApi
from warehouse.control_api import ControlApi
from warehouse.errors import ApiError
from warehouse.faults import SUBMIT_PATH, Faults
from warehouse.files_api import FilesApi
from warehouse.settings import Settings
from warehouse.sql.engine import Engine
from warehouse.sql_api import SqlApi
from warehouse.statements import Statements
from warehouse.unity import ADMIN, Unity
from warehouse.wire import Request, Response, error_response


class Workspace:
    def __init__(self, host: str, engine: Engine, unity: Unity) -> None:
        settings = Settings()
        self.auth = Auth(host, settings)
        self._statements = Statements(engine, settings)
        self._faults = Faults()
        self._request_log: list[dict[str, Any]] = []
        self._routes = [
            *self.auth.routes(),
            *SqlApi(self._statements, settings).routes(),
            *CatalogApi(engine).routes(),
            *FilesApi(host, unity, settings).routes(),
            *ControlApi(
                self.auth, engine, self._faults, settings, self._statements, self._request_log, unity.data_dir
            ).routes(),
        ]

    def handle(self, request: Request) -> Response | None:
        """None means that the connection is to be dropped without a reply."""
        if request.path.startswith("/standin/"):
            return self._serve(request)
        request.faults = self._faults.trigger(request.method, request.path, self._sql_of(request))
        entry = {
            "time": time.time(),
            "method": request.method,
            "path": request.path,
            "query": request.query,
            "headers": {key.lower(): value for key, value in request.headers.items() if key.lower() != "authorization"},
            "body_bytes": len(request.body),
            "faults": [fault.kind for fault in request.faults],
            "principal": None,
            "status": None,
        }
        self._request_log.append(entry)
        response = self._serve_with_faults(request)
        entry.update(principal=request.principal or None, status=response and response.status)
        return response

    def _serve_with_faults(self, request: Request) -> Response | None:
        faults = {fault.kind: fault for fault in request.faults}
        if "hold_request" in faults:
            faults["hold_request"].released.wait()
        if "lost_request" in faults:
            return None
        if "throttle" in faults:
            response = error_response(ApiError(429, "REQUEST_LIMIT_EXCEEDED", "Too many requests."))
            if faults["throttle"].retry_after is not None:
                response.headers["Retry-After"] = str(faults["throttle"].retry_after)
            return response
        if "unavailable_before" in faults:
            return _unavailable()
        if "expired_token" in faults:
            self.auth.expire(request)
            return error_response(invalid_token())

        response = self._serve(request)
        if "hold_reply" in faults:
            faults["hold_reply"].released.wait()
        if "lost_reply" in faults:
            return None
        return _unavailable() if "unavailable_after" in faults else response

    def _serve(self, request: Request) -> Response:
        try:
            if request.path.startswith(("/api/", "/standin/")):
                request.principal = self.auth.authenticate(request)
            if request.path.startswith("/standin/") and request.principal != ADMIN:
                raise ApiError(403, "PERMISSION_DENIED", "Only the admin controls the stand-in.")
            for method, pattern, handler in self._routes:
                if method == request.method and (match := re.fullmatch(pattern, request.path, re.DOTALL)):
                    return handler(request, *match.groups())
            raise ApiError(404, "ENDPOINT_NOT_FOUND", f"No API found for '{request.method} {request.path}'.")
        except ApiError as error:
            return error_response(error)
        except Exception as error:  # Dropping the connection would pass for an injected fault.
            traceback.print_exc()
            return error_response(ApiError(500, "INTERNAL_ERROR", f"The stand-in warehouse failed: {error!r}"))

    def _sql_of(self, request: Request) -> str | None:
        """The text of the statement that the request submits or refers to."""
        if not request.path.startswith(SUBMIT_PATH):
            return None
        if statement_id := request.path.removeprefix(SUBMIT_PATH).strip("/").partition("/")[0]:
            statement = self._statements.find(statement_id)
            return statement and statement.query.text
        try:
            return str(request.json().get("statement", ""))
        except ApiError:
            return None


def _unavailable() -> Response:
    """The same before and after running, since a client cannot tell the two apart."""
    return error_response(ApiError(503, "TEMPORARILY_UNAVAILABLE", "The service is temporarily unavailable."))
