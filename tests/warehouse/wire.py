"""HTTP requests and responses as the endpoints see them."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from email.message import Message
from typing import Any

from warehouse.errors import ApiError, invalid_parameter


@dataclass
class Request:
    method: str
    path: str  # Percent-decoded.
    query: dict[str, list[str]]
    headers: Message
    body: bytes
    principal: str = ""  # Set once the request is authenticated.
    faults: list[Any] = field(default_factory=list)  # The injected faults that it triggered.

    def argument(self, name: str, default: str = "") -> str:
        return self.query.get(name, [default])[0]

    def number(self, name: str, default: int) -> int:
        """A count from the query string, where 0 also asks for the default."""
        text = self.argument(name, "0")
        if not text.isdecimal():
            raise invalid_parameter(f"{name} must be a number that is not negative.")
        return int(text) or default

    def json(self) -> dict[str, Any]:
        try:
            document = json.loads(self.body.decode() or "{}")
        except ValueError as error:
            raise ApiError(400, "MALFORMED_REQUEST", f"Invalid JSON in the body: {error}") from None
        if not isinstance(document, dict):
            raise ApiError(400, "MALFORMED_REQUEST", "The body must be a JSON object.")
        return document


@dataclass
class Response:
    status: int = 200
    body: bytes = b""
    headers: dict[str, str] = field(default_factory=dict)


# A method, a regular expression for the whole path, and a handler that takes the request and the groups.
Route = tuple[str, str, Callable[..., Response]]


def json_response(document: Any, status: int = 200) -> Response:
    return Response(status, json.dumps(document).encode(), {"Content-Type": "application/json"})


def error_response(error: ApiError) -> Response:
    document: dict[str, Any] = {"error_code": error.error_code, "message": str(error)}
    if error.reason:
        kind = "type.googleapis.com/google.rpc.ErrorInfo"
        document["details"] = [{"@type": kind, "reason": error.reason, "domain": "filesystem", "metadata": {}}]
    return json_response(document, error.status)


def page[Item](
    items: Sequence[Item], key: Callable[[Item], str], token: str, size: int
) -> tuple[list[Item], str | None]:
    """One page in key order and the next page's token. A token names a key, so removals skip nothing."""
    try:
        after = bytes.fromhex(token).decode()
    except ValueError:
        raise invalid_parameter("Invalid page_token.") from None
    remaining = sorted((item for item in items if key(item) > after), key=key)
    return remaining[:size], key(remaining[size - 1]).encode().hex() if len(remaining) > size else None
