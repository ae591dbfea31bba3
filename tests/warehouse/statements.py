"""The life of a statement, from PENDING to a final state, on a thread of its own that no client owns."""

import threading
import time
import traceback
from dataclasses import dataclass, field

from warehouse.errors import ApiError, SqlError, sql_error
from warehouse.faults import Fault
from warehouse.settings import Settings
from warehouse.sql.engine import Engine, FailedAfterCommitError, Query
from warehouse.sql.results import Result

_POLL_SECONDS = 0.01
_INLINE_LIMIT_BYTES = 25 * 1024 * 1024


@dataclass
class Statement:
    query: Query
    tags: list[dict[str, str]]
    chunk_rows: int
    row_limit: int | None = None
    state: str = "PENDING"  # Set last, so that a reader who sees a final state sees the outcome too.
    result: Result = field(default_factory=Result)
    truncated: bool = False
    error: SqlError | None = None
    error_code: str = "BAD_REQUEST"
    started_ns: int = field(default_factory=time.time_ns)
    ended_ns: int | None = None
    ignores_cancel: bool = False
    cancelled: threading.Event = field(default_factory=threading.Event)
    finished: threading.Event = field(default_factory=threading.Event)


class Statements:
    """Safe to use from any thread."""

    def __init__(self, engine: Engine, settings: Settings) -> None:
        self._engine = engine
        self._settings = settings
        self._statements: dict[str, Statement] = {}
        self._ready_at = 0.0

    def warehouse_state(self) -> str:
        if self._settings.stopped:
            return "STOPPED"
        return "STARTING" if time.monotonic() < self._ready_at else "RUNNING"

    def submit(self, statement: Statement, faults: list[Fault]) -> None:
        self._settings.stopped = False
        for fault in faults:
            if fault.kind == "cold_start":
                self._ready_at = time.monotonic() + fault.seconds
            statement.ignores_cancel |= fault.kind == "hold" and fault.ignore_cancel
        self._statements[statement.query.id] = statement
        threading.Thread(target=self._run, args=(statement, faults), daemon=True).start()

    def find(self, statement_id: str) -> Statement | None:
        return self._statements.get(statement_id)

    def get(self, statement_id: str, principal: str) -> Statement:
        statement = self.find(statement_id)
        if not statement or statement.query.principal != principal:
            raise ApiError(404, "NOT_FOUND", f"The statement {statement_id} was not found.")
        return statement

    def all(self) -> list[Statement]:
        return list(self._statements.values())

    def cancel(self, statement: Statement) -> None:
        """Only asks: the statement may still succeed."""
        if not statement.ignores_cancel and not statement.finished.is_set():
            statement.cancelled.set()
            self._engine.cancel(statement.query.id)

    def clear(self) -> None:
        """Cancels every statement, waits for each to end, and forgets them."""
        statements = self.all()
        for statement in statements:
            statement.ignores_cancel = False
            self.cancel(statement)
        for statement in statements:
            statement.finished.wait()
            self._statements.pop(statement.query.id, None)
        self._ready_at = 0.0

    def _run(self, statement: Statement, faults: list[Fault]) -> None:
        try:
            state = self._execute(statement, faults)
        except SqlError as error:
            if not statement.cancelled.is_set():
                statement.error, state = error, "FAILED"
            else:
                state = "CLOSED" if isinstance(error, FailedAfterCommitError) else "CANCELED"
        except Exception as error:  # A bug in the stand-in must not leave a client polling for ever.
            traceback.print_exc()
            statement.error = SqlError(f"The stand-in warehouse failed: {error!r}", None)
            statement.error_code, state = "INTERNAL_ERROR", "FAILED"
        statement.ended_ns = time.time_ns()
        statement.state = state
        statement.finished.set()

    def _execute(self, statement: Statement, faults: list[Fault]) -> str:
        while self.warehouse_state() == "STARTING":
            if statement.cancelled.wait(_POLL_SECONDS):
                return "CANCELED"
        statement.state = "RUNNING"
        while any(fault.kind == "hold" and not fault.released.is_set() for fault in faults):
            if statement.cancelled.wait(_POLL_SECONDS):
                break
        if statement.cancelled.is_set():
            return "CANCELED"
        for fault in faults:
            if fault.kind == "conflict":
                raise sql_error(fault.error_class, fault.sql_state, "A concurrent operation changed the table.")

        result = self._engine.execute(statement.query)
        rows = result.rows[: statement.row_limit]
        if sum(len(value.encode()) for row in rows for value in row if value) > _INLINE_LIMIT_BYTES:
            raise SqlError("Inline byte limit exceeded: a result with disposition INLINE holds 25 MiB at most.", None)
        statement.result = Result(result.columns, rows)
        statement.truncated = len(rows) < len(result.rows)
        return "SUCCEEDED"
