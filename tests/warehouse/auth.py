"""Personal access tokens, OAuth machine-to-machine tokens, discovery and the current user."""

import base64
import secrets
import time
from dataclasses import dataclass, field
from urllib.parse import parse_qs

from warehouse.errors import ApiError
from warehouse.settings import WORKSPACE_ID, Settings
from warehouse.unity import ADMIN, LIMITED
from warehouse.wire import Request, Response, Route, json_response


@dataclass(frozen=True)
class Credentials:
    """A principal's name is also its OAuth client id, as a service principal's is."""

    client_id: str
    client_secret: str = field(default_factory=lambda: secrets.token_hex(16))
    token: str = field(default_factory=lambda: "standin-" + secrets.token_hex(16))


def invalid_token() -> ApiError:
    return ApiError(403, 403, "Invalid access token.")


class Auth:
    def __init__(self, host: str, settings: Settings) -> None:
        self.credentials = {name: Credentials(name) for name in (ADMIN, LIMITED)}
        self._host = host
        self._settings = settings
        self._issued: dict[str, tuple[str, float]] = {}  # Access token to principal and expiry time.

    def routes(self) -> list[Route]:
        return [
            ("GET", r"/\.well-known/databricks-config", self._host_metadata),
            ("GET", r"/oidc/\.well-known/oauth-authorization-server", self._discovery),
            ("POST", "/oidc/v1/token", self._issue_token),
            ("GET", r"/api/2\.0/preview/scim/v2/Me", self._current_user),
        ]

    def authenticate(self, request: Request) -> str:
        """Returns the caller's name."""
        token = _authorization(request, "Bearer")
        if not token:
            raise ApiError(401, 401, "Credential was not sent or was of an unsupported type for this API.")
        for name, credentials in self.credentials.items():
            if token == credentials.token:
                return name
        name, expiry = self._issued.get(token, ("", 0.0))
        if time.monotonic() >= expiry:
            raise invalid_token()
        return name

    def expire(self, request: Request) -> None:
        """Ends the life of the request's OAuth token. A personal token stays valid."""
        self._issued.pop(_authorization(request, "Bearer"), None)

    def _host_metadata(self, _request: Request) -> Response:
        return json_response({"oidc_endpoint": f"{self._host}/oidc", "workspace_id": WORKSPACE_ID})

    def _discovery(self, _request: Request) -> Response:
        oidc = f"{self._host}/oidc"
        response = json_response(
            {"issuer": oidc, "authorization_endpoint": f"{oidc}/v1/authorize", "token_endpoint": f"{oidc}/v1/token"}
        )
        response.body = response.body.replace(b"/", b"\\/")  # As workspaces write it.
        return response

    def _issue_token(self, request: Request) -> Response:
        try:
            client_id, _, secret = base64.b64decode(_authorization(request, "Basic")).decode().partition(":")
        except ValueError:
            client_id = secret = ""
        if client_id not in self.credentials or secret != self.credentials[client_id].client_secret:
            return _oauth_error(401, "invalid_client", "Client authentication failed")
        form = parse_qs(request.body.decode(errors="replace"))
        if form.get("grant_type") != ["client_credentials"]:
            return _oauth_error(400, "unsupported_grant_type", "Only client_credentials is supported")
        if form.get("scope") != ["all-apis"]:
            return _oauth_error(400, "invalid_scope", "The scope must be all-apis")
        token, lifetime = "standin-oauth-" + secrets.token_hex(16), self._settings.token_lifetime_seconds
        self._issued[token] = (client_id, time.monotonic() + lifetime)
        return json_response({"access_token": token, "token_type": "Bearer", "expires_in": lifetime})

    def _current_user(self, request: Request) -> Response:
        name = request.principal
        number = list(self.credentials).index(name) + 1
        return json_response({"id": str(number), "userName": name, "displayName": name, "active": True})


def _authorization(request: Request, scheme: str) -> str:
    sent_scheme, _, value = request.headers.get("Authorization", "").partition(" ")
    return value if sent_scheme == scheme else ""


def _oauth_error(status: int, error: str, description: str) -> Response:
    return json_response({"error": error, "error_description": description}, status)
