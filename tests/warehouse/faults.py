"""Scripted faults: what they are, and which request triggers them."""

import dataclasses
import itertools
import re
import threading
from dataclasses import dataclass, field
from typing import Any

from warehouse.errors import ApiError, invalid_parameter

SUBMIT_PATH = "/api/2.0/sql/statements"
STATEMENT_KINDS = ("conflict", "cold_start", "hold")
REQUEST_KINDS = (
    "lost_request",
    "lost_reply",
    "throttle",
    "unavailable_before",
    "unavailable_after",
    "expired_token",
    "hold_request",
    "hold_reply",
)


@dataclass
class Fault:
    kind: str
    method: str | None = None
    path: str | None = None  # A regular expression, searched for in the decoded path.
    sql: str | None = None  # A regular expression, searched for in the statement without regard to case.
    nth: int = 1  # The first matching request to be hit, counted from the fault's injection.
    times: int = 1  # How many matching requests in a row are hit.
    retry_after: int | None = 1  # For throttle; None leaves the header out.
    error_class: str = "DELTA_CONCURRENT_APPEND"  # For conflict.
    sql_state: str = "2D521"  # For conflict.
    seconds: float = 2.0  # For cold_start.
    ignore_cancel: bool = False  # For hold: the statement outlives a cancel, and runs when released.
    id: int = field(default=0, init=False)
    matched: int = field(default=0, init=False)
    fired: int = field(default=0, init=False)
    released: threading.Event = field(default_factory=threading.Event, init=False)

    def __post_init__(self) -> None:
        if self.kind not in STATEMENT_KINDS + REQUEST_KINDS:
            raise ValueError(f"the kinds are {STATEMENT_KINDS + REQUEST_KINDS}")
        if self.nth < 1 or self.times < 1:
            raise ValueError("nth and times start at 1")
        for pattern in (self.path, self.sql):
            re.compile(pattern or "")

    def matches(self, method: str, path: str, sql: str | None) -> bool:
        """`sql` is the text of the statement that the request submits, polls or cancels."""
        only_submissions = self.kind in STATEMENT_KINDS or (self.sql and not self.method and not self.path)
        if only_submissions and (method, path.rstrip("/")) != ("POST", SUBMIT_PATH):
            return False
        if self.sql and (sql is None or not re.search(self.sql, sql, re.IGNORECASE | re.DOTALL)):
            return False
        return self.method in (None, method) and bool(re.search(self.path or "^/api/", path))

    def describe(self) -> dict[str, Any]:
        values = {each.name: getattr(self, each.name) for each in dataclasses.fields(self)}
        return values | {"released": self.released.is_set()}


class Faults:
    """Safe to use from any thread."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._faults: dict[int, Fault] = {}
        self._ids = itertools.count(1)

    def add(self, fields: dict[str, Any]) -> Fault:
        try:
            fault = Fault(**fields)
        except (TypeError, ValueError, re.error) as error:
            raise invalid_parameter(f"Bad fault: {error}") from None
        with self._lock:
            fault.id = next(self._ids)
            self._faults[fault.id] = fault
        return fault

    def get(self, fault_id: int) -> Fault:
        if fault := self._faults.get(fault_id):
            return fault
        raise ApiError(404, "NOT_FOUND", f"There is no fault {fault_id}.")

    def trigger(self, method: str, path: str, sql: str | None) -> list[Fault]:
        """Counts the request against each fault separately, and returns those that hit it."""
        hits = []
        with self._lock:
            for fault in self._faults.values():
                if fault.matches(method, path, sql):
                    fault.matched += 1
                    if fault.nth <= fault.matched < fault.nth + fault.times:
                        fault.fired += 1
                        hits.append(fault)
        return hits

    def clear(self) -> None:
        """Removes every fault and lets go of whatever they hold."""
        with self._lock:
            for fault in self._faults.values():
                fault.released.set()
            self._faults.clear()
