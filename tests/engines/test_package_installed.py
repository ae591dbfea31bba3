"""The installed commands work on a machine that has neither the checkout, nor the toolchain, nor Python."""

import base64
import json
import shutil
import signal
import socket
import sqlite3
import ssl
import subprocess
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlencode

import pytest
import trustme

from harness import odbc, program, singer
from harness.installation import BareMachine, install, wheel
from harness.mysql import certified
from harness.servers import HOST, prepare, serving
from tools.package.metadata import version
from tools.provision import CACHE

SCHEMA = singer.schema("default-people", {"id": "integer", "name": "string"}, key=["id"])
TOKEN = "dapi-0123456789abcdef"
ROOTS_OF_DISTRIBUTIONS = {
    "Debian": "ssl/certs/ca-certificates.crt",
    "Red Hat": "pki/tls/certs/ca-bundle.crt",
    "SUSE": "ssl/ca-bundle.pem",
}


@pytest.fixture
def machine(tmp_path):
    (tmp_path / "etc").mkdir()
    return BareMachine(tmp_path / "etc")


@pytest.fixture(scope="module")
def commands(tmp_path_factory):
    return install("pip", wheel(), tmp_path_factory.mktemp("home"))


@pytest.fixture
def config(lake, write):
    return write("target.json", json.dumps({"destination": lake.url, "batch_size_rows": 1}))


@pytest.fixture
def git_url(tmp_path):
    """A repository of the checkout as it stands, committed or not."""
    repository = tmp_path / "repository"
    listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    for name in subprocess.check_output(listing, cwd=program.ROOT, text=True).split("\0"):
        if (program.ROOT / name).is_file():
            (repository / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(program.ROOT / name, repository / name)
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
    for step in (["init"], ["add", "."], ["commit", "--message=Everything"]):
        prepare([*git, *step], cwd=repository)
    return f"git+{repository.as_uri()}"


def person(key, name):
    return singer.record("default-people", {"id": key, "name": name}) + singer.state({"at": key})


def assert_both_commands_work(commands, machine, lake, config):
    lakeload, target = commands / "lakeload", commands / "target-databricks"
    assert machine.run(lakeload, "--version").stdout.split()[-1] == version()
    assert machine.run(target, "--version").stdout.startswith(f"target-databricks v{version()}")
    about = json.loads(machine.run(target, "--about", "--format", "json").stdout)
    assert (about["name"], about["version"]) == ("target-databricks", version())

    machine.run(lakeload, "load", "-", "--dest", lake.url, stdin=SCHEMA + person(1, "Ada") + person(2, "Bo"))
    run = machine.run(target, "--config", config, stdin=SCHEMA + person(2, "Böh") + person(3, "Cy"))
    assert json.loads(run.stdout.splitlines()[-1]) == {"at": 3}
    assert lake.rows("people", "id", "name") == [(1, "Ada"), (2, "Böh"), (3, "Cy")]


def test_the_bare_machine_lacks_the_build_environment(machine, tmp_path):
    assert machine.run("find", CACHE, program.ROOT, "/etc", "-mindepth", "1").stdout == ""
    unpackaged = shutil.copy(program.BUILD / "lakeload", tmp_path)
    assert "error while loading shared libraries" in machine.run(unpackaged, "--version", code=127).stderr


@pytest.mark.parametrize("installer", ["pip", "pip --user", "uv pip", "uv tool"])
def test_the_wheel_gives_working_commands(installer, machine, lake, config, tmp_path):
    assert_both_commands_work(install(installer, wheel(), tmp_path), machine, lake, config)


@pytest.mark.parametrize("installer", ["pip", "uv pip"])
def test_a_git_url_gives_working_commands(installer, git_url, machine, lake, config, tmp_path):
    commands = install(installer, git_url, tmp_path)
    for sources in ("repository", "uv-cache"):
        shutil.rmtree(tmp_path / sources, ignore_errors=True)
    assert_both_commands_work(commands, machine, lake, config)


def test_signals_and_exit_codes_pass_between_the_caller_and_the_program(commands, machine, lake, config):
    machine.run(commands / "target-databricks", "--no-such-flag", code=2)
    process = machine.start(commands / "target-databricks", "--config", config)
    try:
        process.stdin.write((SCHEMA + person(1, "Ada")).encode())
        process.stdin.flush()
        assert json.loads(process.stdout.readline()) == {"at": 1}
        process.send_signal(signal.SIGTERM)
        assert process.wait(60) == 0
    finally:
        program.finish(process, code=None)
    assert lake.rows("people", "id", "name") == [(1, "Ada")]


def test_libraries_on_the_users_library_path_are_not_taken(commands, machine, write):
    for name in ("libstdc++.so.6", "libcrypto.so.3", "libz.so.1"):
        folder = write(name, "not a library").parent
    run = machine.run("env", f"LD_LIBRARY_PATH={folder}", commands / "lakeload", "--version")
    assert version() in run.stdout


class Refusal(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.credentials.append(self.headers["Authorization"])
        body = json.dumps({"error_code": "PERMISSION_DENIED", "message": "Heard over TLS."}).encode()
        self.send_response(403)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    do_POST = do_GET

    def log_message(self, *_arguments):
        pass


@pytest.fixture
def server():
    """Answers over TLS, with a certificate from its own `authority`."""
    running = ThreadingHTTPServer((HOST, 0), Refusal)
    running.authority, running.credentials = trustme.CA(), []
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    running.authority.issue_cert(HOST).configure_cert(context)
    running.socket = context.wrap_socket(running.socket, server_side=True)
    with serving(running):
        yield running


def trust(machine, authority, roots=ROOTS_OF_DISTRIBUTIONS["Debian"]):
    (machine.etc / roots).parent.mkdir(parents=True)
    authority.cert_pem.write_to_path(machine.etc / roots)


def ask(server, commands, machine):
    dest = f"databricks://{HOST}:{server.server_port}/main"
    return machine.run(commands / "lakeload", "show", "t", "--dest", dest, env={"DATABRICKS_TOKEN": TOKEN}, code=1)


@pytest.mark.parametrize("roots", ROOTS_OF_DISTRIBUTIONS.values(), ids=ROOTS_OF_DISTRIBUTIONS)
def test_a_server_is_reached_through_the_machines_roots(roots, server, commands, machine):
    trust(machine, server.authority, roots)
    assert "Heard over TLS" in ask(server, commands, machine).stderr
    assert set(server.credentials) == {f"Bearer {TOKEN}"}


@pytest.mark.parametrize("has_roots", [True, False], ids=["other roots", "no roots"])
def test_a_server_that_the_machine_does_not_trust_is_refused(has_roots, server, commands, machine):
    if has_roots:
        trust(machine, trustme.CA())
    assert "cannot be verified" in ask(server, commands, machine).stderr
    assert server.credentials == []


@pytest.fixture
def silent_broker():
    with socket.create_server((HOST, 0)) as listener:
        listener.settimeout(60)
        yield listener


def read_topic(broker, settings, commands, machine, lake):
    query = urlencode({"security.protocol": "SASL_PLAINTEXT"} | settings)
    source = f"kafka://{HOST}:{broker.getsockname()[1]}/t?{query}"
    return machine.start(commands / "lakeload", "load", source, "--dest", lake.url)


def test_kafkas_token_server_is_reached_through_the_machines_roots(silent_broker, server, commands, machine, lake):
    trust(machine, server.authority)
    oidc = {"method": "oidc", "client.id": "me", "client.secret": TOKEN}
    oidc["token.endpoint.url"] = f"https://{HOST}:{server.server_port}/token"
    settings = {"sasl.mechanism": "OAUTHBEARER"} | {f"sasl.oauthbearer.{name}": value for name, value in oidc.items()}
    run = program.finish(read_topic(silent_broker, settings, commands, machine, lake), code=1)
    assert set(server.credentials) == {"Basic " + base64.b64encode(f"me:{TOKEN}".encode()).decode()}, run.stderr


def test_kafkas_kerberos_plugin_is_found(silent_broker, commands, machine, lake):
    # No kinit is run.
    settings = {"sasl.mechanism": "GSSAPI", "sasl.kerberos.min.time.before.relogin": 0}
    process = read_topic(silent_broker, settings, commands, machine, lake)
    try:
        with silent_broker.accept()[0]:
            loaded = Path(f"/proc/{process.pid}/maps").read_text()
    finally:
        process.kill()
        process.communicate()
    assert f"{commands.parent}/libexec/lakeload/sasl2/libgssapiv2.so" in loaded


PEOPLE = "CREATE TABLE people (id int PRIMARY KEY, name text); INSERT INTO people VALUES (1, 'Böh')"


def load_people(source, commands, machine, lake, **options):
    arguments = (source, "--source-table", "people", "--dest", lake.url)
    return machine.run(commands / "lakeload", "load", *arguments, **options)


def test_a_pipeline_file_reads_sqlite(commands, machine, lake, write, tmp_path):
    with closing(sqlite3.connect(tmp_path / "shop.db")) as shop:
        shop.executescript(PEOPLE)
    text = f"source: sqlite:{tmp_path / 'shop.db'}\ndest: {lake.url}\ntables:\n  - source_table: people\n"
    machine.run(commands / "lakeload", "run", write("pipeline.yml", text))
    assert lake.rows("people", "id", "name") == [(1, "Böh")]


def test_postgres_is_read(database, commands, machine, lake):
    database.sql(PEOPLE)
    load_people(database.url, commands, machine, lake)
    assert lake.rows("people", "id", "name") == [(1, "Böh")]


@pytest.mark.parametrize(("is_trusted", "why"), [(True, "without ALPN"), (False, "certificate verify failed")])
def test_libpqs_system_roots_are_the_machines(is_trusted, why, server, commands, machine, lake):
    # Only once it has accepted the certificate does libpq find that this server is no PostgreSQL.
    trust(machine, server.authority if is_trusted else trustme.CA())
    url = f"postgresql://me@{HOST}:{server.server_port}/d?sslrootcert=system&sslnegotiation=direct&gssencmode=disable"
    assert why in load_people(url, commands, machine, lake, code=None).stderr


@pytest.mark.parametrize("login", ["caching_sha2_password", "sha256_password"])
def test_mysql_is_read_with_a_login_plugin_and_the_machines_roots(login, mysql, commands, machine, lake, tmp_path):
    mysql.sql(PEOPLE)
    reader, authority = mysql.new_user("SELECT ON people"), trustme.CA()
    mysql.sql(f"ALTER USER {reader.user} IDENTIFIED WITH {login} BY %s", [reader.password])
    trust(machine, authority)
    with certified(mysql, authority, tmp_path):
        load_people(f"{reader.url}?ssl-mode=verify-identity", commands, machine, lake)
    assert lake.rows("people", "id", "name") == [(1, "Böh")]


@pytest.mark.parametrize("sources", ["etc/odbc.ini", "home/.odbc.ini"])
def test_odbc_finds_the_machines_drivers_and_data_sources(sources, database, commands, machine, lake, tmp_path):
    database.sql(PEOPLE)
    (tmp_path / "home").mkdir()
    (machine.etc / "passwd").write_text(f"root:x:0:0::{tmp_path / 'home'}:/bin/sh\n")
    (machine.etc / "odbcinst.ini").write_text(odbc.ini("pg", {"Driver": shutil.copy(odbc.driver(), tmp_path)}))
    (tmp_path / sources).write_text(odbc.ini("shop", {"Driver": "pg"} | odbc.settings(database)))
    load_people("odbc:DSN=shop", commands, machine, lake, env={"PGGSSENCMODE": "disable"})
    assert lake.rows("people", "id", "name") == [(1, "Böh")]
