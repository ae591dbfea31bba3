"""Naming a Databricks workspace and reaching it safely. Every host here is a mock that the test has started."""

import json
import os
import shutil
import ssl
import subprocess
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from harness import program, servers

SECRET = "dapi-0123456789abcdef"
NO_TABLE = 404, {"error_code": "TABLE_DOES_NOT_EXIST", "message": "No such table."}
TABLE_PATH = "/api/2.1/unity-catalog/tables/main.default.t"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.seen.append((self.path, self.headers["Authorization"]))
        status, body = self.server.replies.get(self.path, NO_TABLE)
        content = (body if isinstance(body, str) else json.dumps(body)).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    do_POST = do_GET

    def log_message(self, *_arguments):
        pass


def serving(tls=None):
    """A workspace with no tables. `seen` has each request's path and credential; `replies` overrides by path."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    if tls:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
    server.seen, server.replies = [], {}
    server.address = f"127.0.0.1:{server.server_port}"
    return servers.serving(server)


@pytest.fixture
def mock():
    with serving() as server:
        yield server


def self_signed(folder, address):
    """A certificate file for this IP address, and a server's context that presents it."""
    openssl = shutil.which("openssl", path=f"{Path(sys.executable).resolve().parent}{os.pathsep}{os.environ['PATH']}")
    certificate, key = folder / "certificate.pem", folder / "key.pem"
    options = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2 -subj /CN=mock"
    files = "-addext", f"subjectAltName=IP:{address}", "-out", certificate, "-keyout", key
    subprocess.run([openssl, *options.split(), *files], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    return certificate, context


def show(dest, *flags, code, **variables):
    """Asks for the table `t`, and returns stderr. No secret may be printed."""
    run = program.run("show", "t", "--dest", dest, *flags, code=code, env={"no_proxy": "*"} | variables)
    assert SECRET not in run.stdout + run.stderr
    return run.stderr


JDBC = "jdbc:databricks://{address}/default;ssl=0;"
BAD_DESTINATIONS = {
    "no host": ("databricks:///main", "no Databricks host is given"),
    "no credentials": ("databricks://{address}/main", "there are no credentials"),
    "a password before the host": ("databricks://token:{secret}@{address}/main", "no user or password"),
    "a token in the query": ("databricks://{address}/main?token={secret}", "credentials in DATABRICKS_TOKEN"),
    "a token after the warehouse": ("databricks://{address}/main?warehouse=1&token={secret}", "must be databricks://"),
    "a schema in the path": ("databricks://{address}/main/sales", "A schema goes in --schema"),
    "no slashes": ("databricks:token:{secret}@{address}", "is not a kind of destination"),
    "JDBC without slashes": ("jdbc:databricks:{address};PWD={secret}", "is not a kind of destination"),
    "another JDBC driver": ("jdbc:spark://{address};PWD={secret}", "is not a kind of destination"),
    "JDBC with no host": ("jdbc:databricks://;PWD={secret}", "no Databricks host is given"),
    "JDBC with a password before the host": ("jdbc:databricks://token:{secret}@{address}", "no user or password"),
    "a cluster": (JDBC + "httpPath=sql/protocolv1/o/1/0101-abc;PWD={secret}", "all-purpose cluster"),
    "a missing semicolon": (JDBC + "httpPath=/sql/1.0/warehouses/1 PWD={secret}", "the warehouse must be an id"),
    "a browser login": (JDBC + "AuthMech=11;Auth_Flow=2;PWD={secret}", "Auth_Flow=2"),
    "a missing semicolon after the flow": (JDBC + "AuthMech=11;Auth_Flow=1 OAuth2Secret={secret}", "Auth_Flow"),
    "a secret with no client": (JDBC + "AuthMech=11;Auth_Flow=1;OAuth2Secret={secret}", "there are no credentials"),
    "a placeholder": (JDBC + "AuthMech=3;PWD=<personal-access-token>", "there are no credentials"),
    "two kinds of credential": (JDBC + "PWD={secret};OAuth2ClientId=a;OAuth2Secret={secret}", "both a token and"),
}


@pytest.mark.parametrize(("dest", "reason"), BAD_DESTINATIONS.values(), ids=BAD_DESTINATIONS)
def test_a_bad_destination_is_a_usage_error_that_echoes_no_secret(mock, dest, reason):
    assert reason in show(dest.format(address=mock.address, secret=SECRET), code=2)
    assert mock.seen == []


def test_a_jdbc_url_with_a_query_in_place_of_semicolons_echoes_no_secret(mock):
    dest = f"jdbc:databricks://{mock.address}/default?PWD={SECRET};ssl=0;ConnCatalog=main"
    show(dest, code=2, DATABRICKS_TOKEN="another-token")
    assert mock.seen == []


def test_a_jdbc_url_that_the_shell_split_at_a_space_echoes_no_secret(mock):
    show(f"jdbc:databricks://{mock.address};ssl=0;", f"PWD={SECRET}", code=2)
    assert mock.seen == []


BAD_PROFILES = {
    "a missing profile": ("[other]\nhost = {host}\ntoken = {secret}\n", "has no profile etl"),
    "a token only in DEFAULT": ("[DEFAULT]\ntoken = {secret}\n[etl]\nhost = {host}\n", "there are no credentials"),
    "no host": ("[etl]\ntoken = {secret}\n", "no Databricks host is given"),
    "a token as part of the host": ("[etl]\nhost = {host} token = {secret}\n", "host is not valid"),
    "an unknown auth type": ("[etl]\nhost = {host}\ntoken = {secret}\nauth_type = azure-cli\n", "azure-cli"),
    "two kinds of credential": (
        "[etl]\nhost = {host}\ntoken = {secret}\nclient_id = a\nclient_secret = {secret}\n",
        "both a token and",
    ),
}


@pytest.mark.parametrize(("text", "reason"), BAD_PROFILES.values(), ids=BAD_PROFILES)
def test_a_bad_profile_is_a_usage_error_that_echoes_no_secret(mock, write, text, reason):
    path = write("databrickscfg", text.format(host=f"http://{mock.address}", secret=SECRET))
    assert reason in show("databricks:///main", "--profile", "etl", code=2, DATABRICKS_CONFIG_FILE=str(path))
    assert mock.seen == []


def test_the_token_of_the_default_profile_is_not_sent_to_another_host(mock, write):
    with serving() as other:
        path = write("databrickscfg", f"[DEFAULT]\nhost = http://{other.address}\ntoken = {SECRET}\n")
        variables = {"DATABRICKS_CONFIG_FILE": str(path), "DATABRICKS_HOST": f"http://{mock.address}"}
        assert "there are no credentials" in show("databricks:///main", code=2, **variables)
    assert mock.seen == other.seen == []


@pytest.mark.parametrize(
    "body", [{"message": f"Bad header: Bearer {SECRET}"}, f"<p>Bearer {SECRET}</p>"], ids=["json", "html"]
)
def test_a_token_that_the_server_echoes_is_masked(mock, body):
    mock.replies[TABLE_PATH] = 400, body
    variables = {"DATABRICKS_HOST": f"http://{mock.address}", "DATABRICKS_TOKEN": SECRET}
    assert "Bearer ***" in show("databricks:///main", code=1, **variables)


def test_a_sign_in_page_is_not_taken_for_a_workspace(mock):
    mock.replies[TABLE_PATH] = 200, "<html>Sign in</html>"
    variables = {"DATABRICKS_HOST": f"http://{mock.address}", "DATABRICKS_TOKEN": SECRET}
    assert "does not answer as a workspace does" in show("databricks:///main", code=1, **variables)


def test_a_self_signed_certificate_is_refused_until_ssl_cert_file_names_it(tmp_path):
    certificate, context = self_signed(tmp_path, "127.0.0.1")
    with serving(context) as server:
        dest = f"databricks://{server.address}/main"
        assert "cannot be verified" in show(dest, code=1, DATABRICKS_TOKEN=SECRET)
        assert server.seen == []
        show(dest, code=None, DATABRICKS_TOKEN=SECRET, SSL_CERT_FILE=str(certificate))
        assert server.seen[0] == (TABLE_PATH, f"Bearer {SECRET}")


def test_a_trusted_certificate_of_another_address_is_refused(tmp_path):
    certificate, context = self_signed(tmp_path, "127.0.0.2")
    with serving(context) as server:
        variables = {"DATABRICKS_TOKEN": SECRET, "SSL_CERT_FILE": str(certificate)}
        assert "cannot be verified" in show(f"databricks://{server.address}/main", code=1, **variables)
        assert server.seen == []


# The wildcard address is not loopback, yet a connection to it would reach the mock.
def test_plain_http_is_refused_for_a_host_that_is_not_loopback(mock):
    address = f"0.0.0.0:{mock.server_port}"
    assert "without TLS" in show(
        "databricks:///main", code=2, DATABRICKS_HOST=f"http://{address}", DATABRICKS_TOKEN=SECRET
    )
    assert "without TLS" in show(f"jdbc:databricks://{address};ssl=0;ConnCatalog=main;PWD={SECRET}", code=2)
    assert mock.seen == []


def test_a_client_secret_is_not_sent_to_a_token_endpoint_without_tls(mock):
    discovery = "/oidc/.well-known/oauth-authorization-server"
    mock.replies[discovery] = 200, {"token_endpoint": f"http://0.0.0.0:{mock.server_port}/oidc/v1/token"}
    client = {"DATABRICKS_CLIENT_ID": "client", "DATABRICKS_CLIENT_SECRET": SECRET}
    assert "without TLS" in show("databricks:///main", code=2, DATABRICKS_HOST=f"http://{mock.address}", **client)
    assert mock.seen == [(discovery, None)]
