"""The official SDK signs in to the stand-in with a personal token and with OAuth."""

import base64
import os
import subprocess
import sys
from pathlib import Path

import pytest
from databricks.sdk.errors import PermissionDenied
from standin_helpers import send

from warehouse.client import wait_until

ME = "/api/2.0/preview/scim/v2/Me"


@pytest.mark.parametrize("auth_type", ["pat", "oauth-m2m"])
@pytest.mark.parametrize("principal", ["admin", "limited"])
def test_each_principal_signs_in_both_ways(connect, standin, principal, auth_type):
    client = connect(principal, auth_type)
    reply = client.statement_execution.execute_statement("SELECT current_user()", standin.warehouse_id)
    assert client.current_user.me().user_name == principal
    assert reply.result.data_array == [[principal]]


def test_wrong_token_is_403_with_a_numeric_code(connect, standin):
    with pytest.raises(PermissionDenied, match="Invalid access token"):
        connect(token="wrong").current_user.me()
    assert send(standin, "GET", ME, token="wrong").json()["error_code"] == 403


def test_no_token_is_401(standin):
    assert send(standin, "GET", ME, token="").status == 401


def test_wrong_client_secret_is_an_oauth_error(connect):
    with pytest.raises(ValueError, match="invalid_client"):
        connect(auth_type="oauth-m2m", client_secret="wrong").current_user.me()


def test_discovery_needs_no_credentials_and_escapes_slashes(standin):
    reply = send(standin, "GET", "/oidc/.well-known/oauth-authorization-server", token="")
    assert reply.json()["token_endpoint"] == f"{standin.host}/oidc/v1/token"
    assert rb"\/oidc\/v1\/token" in reply.body


def test_token_is_refused_after_its_lifetime(standin):
    standin.configure(token_lifetime_seconds=2)
    basic = base64.b64encode(f"admin:{standin.credentials()['client_secret']}".encode()).decode()
    form = "grant_type=client_credentials&scope=all-apis"
    grant = send(standin, "POST", "/oidc/v1/token", form, "", {"Authorization": f"Basic {basic}"}).json()
    assert grant["expires_in"] == 2
    assert send(standin, "GET", ME, token=grant["access_token"]).status == 200
    wait_until(lambda: send(standin, "GET", ME, token=grant["access_token"]).status == 403, "expiry", 5)


def test_sdk_renews_a_short_lived_token(connect, standin):
    standin.configure(token_lifetime_seconds=30)  # Within the SDK's margin of 40 s, so it renews every time.
    client = connect(auth_type="oauth-m2m")
    assert [client.current_user.me().user_name for _ in range(2)] == ["admin", "admin"]
    assert [request["path"] for request in standin.requests()].count("/oidc/v1/token") >= 2


def test_only_the_admin_reaches_the_control_endpoints(standin):
    assert send(standin, "GET", "/standin/info", token=standin.credentials("limited")["token"]).status == 403


def test_start_without_jars_fails_and_says_why(tmp_path):
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[1])}
    command = [sys.executable, "-m", "warehouse", "--jars", str(tmp_path)]
    outcome = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=60)
    assert (outcome.returncode, outcome.stdout) == (2, "")
    assert "no delta-spark jar" in outcome.stderr
