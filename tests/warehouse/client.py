"""A test's handle on a running stand-in. Needs only the standard library."""

import json
import time
from collections.abc import Callable
from dataclasses import dataclass
from http.client import HTTPConnection
from typing import Any
from urllib.parse import urlsplit

from warehouse.errors import SqlError


def wait_until[Value](condition: Callable[[], Value], what: str, timeout_seconds: float = 60) -> Value:
    """Returns the first true value of `condition`, or raises TimeoutError."""
    deadline = time.monotonic() + timeout_seconds
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {timeout_seconds} s for {what}")
        time.sleep(0.02)
    return value


@dataclass(frozen=True)
class StandIn:
    """Its calls are hit by no fault and appear in no log."""

    host: str
    token: str
    warehouse_id: str

    @classmethod
    def from_export_line(cls, line: str) -> "StandIn":
        values = dict(pair.split("=", 1) for pair in line.split()[1:])
        return cls(values["DATABRICKS_HOST"], values["DATABRICKS_TOKEN"], values["DATABRICKS_WAREHOUSE_ID"])

    def info(self) -> dict[str, Any]:
        return self.call("GET", "info")

    def credentials(self, principal: str = "admin") -> dict[str, str]:
        """The `token`, `client_id` and `client_secret` of "admin" or "limited"."""
        return self.info()["credentials"][principal]

    def environment(self, principal: str = "admin", oauth: bool = False) -> dict[str, str]:
        """The DATABRICKS_* variables for a client process."""
        credentials = self.credentials(principal)
        chosen = {name: credentials[name] for name in (("client_id", "client_secret") if oauth else ("token",))}
        values = {"host": self.host, "warehouse_id": self.warehouse_id} | chosen
        return {f"DATABRICKS_{name.upper()}": value for name, value in values.items()}

    def configure(self, **settings: int | bool) -> None:
        """Takes the fields of `warehouse.settings.Settings`."""
        self.call("POST", "settings", settings)

    def inject(self, kind: str, **fields: Any) -> "InjectedFault":
        """Takes the fields of `warehouse.faults.Fault`."""
        return InjectedFault(self, self.call("POST", "faults", {"kind": kind} | fields)["id"])

    def requests(self) -> list[dict[str, Any]]:
        """Oldest first. `status` is None while a request is being served, and if its connection was dropped."""
        return self.call("GET", "requests")

    def statements(self) -> list[dict[str, Any]]:
        """Every accepted statement, oldest first."""
        return self.call("GET", "statements")

    def sql(self, statement: str, principal: str = "admin") -> list[list[str | None]]:
        """Runs a statement to its end and returns its rows. Raises SqlError."""
        reply = self.call("POST", "sql", {"statement": statement, "principal": principal})
        if "error" in reply:
            raise SqlError(reply["error"], reply["sql_state"])
        return reply["rows"]

    def reset(self, data: bool = False) -> None:
        """Cancels live statements and clears faults, settings and logs; with `data`, all objects and grants too."""
        self.call("POST", "reset", {"data": data})

    def call(self, method: str, endpoint: str, body: dict[str, Any] | None = None) -> Any:
        connection = HTTPConnection(urlsplit(self.host).netloc, timeout=300)
        try:
            headers = {"Authorization": f"Bearer {self.token}"}
            connection.request(method, f"/standin/{endpoint}", json.dumps(body) if body else None, headers)
            response = connection.getresponse()
            reply = json.load(response)
        finally:
            connection.close()
        if response.status != 200:
            raise RuntimeError(f"{method} /standin/{endpoint}: {reply['message']}")
        return reply


@dataclass(frozen=True)
class InjectedFault:
    standin: StandIn
    id: int

    def fired(self) -> int:
        """How many requests it has hit."""
        return self.standin.call("GET", f"faults/{self.id}")["fired"]

    def wait_until_fired(self) -> None:
        wait_until(self.fired, f"fault {self.id} to fire")

    def release(self) -> None:
        self.standin.call("POST", f"faults/{self.id}/release")
