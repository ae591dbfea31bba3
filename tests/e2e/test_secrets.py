"""Every way of failing is driven with a marked secret, which must reach no output, ledger, audit row or webhook."""

import json
from dataclasses import replace

import pytest

from harness import program, singer
from harness.operations import audit, running_webhook
from harness.secrets import MARK, SECRET, leaks, stored
from harness.servers import reserved_port
from harness.steps import each_step


@pytest.fixture
def hook():
    with running_webhook(f"/services/{SECRET}") as running:
        yield running


@pytest.fixture
def drive(lake, write, hook):
    """Runs a command on a lake that has had a load, and searches all that it leaves."""
    lake.load(write("first.csv", "id\n1\n"), "--table", "t", "--key", "id")

    def run(*arguments, code=None, dest=lake, env=None, **options):
        place = () if dest is None else ("--dest", dest.url)
        ran = program.run(*arguments, *place, code=code, env={"LAKELOAD_WEBHOOK": hook.url} | (env or {}), **options)
        kept = dest or lake
        shown = [kept.run("status", *form, code=None) for form in ([], ["--json"], ["--prometheus"])]
        assert leaks(ran.stdout, ran.stderr, *shown, hook.posts, *stored(kept.folder)) == []
        return ran

    return run


@pytest.fixture
def closed_port():
    with reserved_port() as port:
        yield port


def test_the_search_finds_a_secret_in_an_audit_row(lake, write):
    lake.load(write("t.csv", "id\n1\n"), "--pipeline-name", SECRET)
    assert any("lakeload/audit/" in text and ".parquet " in text and leaks(text) for text in stored(lake.folder))


SOURCES = [
    "postgresql://me:{secret}@127.0.0.1:{port}/db",
    "postgresql://me@127.0.0.1:{port}/db?password={secret}&sslpassword={secret}",
    "postgresql://me:{secret}%zz@127.0.0.1:{port}/db",
    "postgresql://me:{secret}@127.0.0.1:{port}/db?no_such_setting=1",
    "postgres-ql://me:{secret}@127.0.0.1:{port}/db",
    "postgresql:/me:{secret}@127.0.0.1:{port}/db",
    "mysql://me:{secret}@127.0.0.1:{port}/db",
    "mysql://me:{secret}@127.0.0.1:x/db",
    "mysql://me:{secret}@127.0.0.1:{port}/db?no_such_setting=1",
    "odbc:Driver=/no/such/driver.so;UID=me;PWD={secret}",
    "odbc:Driver=/no/such/driver.so;UID=me;PWD={{{secret}",
    "jdbc:postgresql://127.0.0.1:{port}/db?user=me&password={secret}",
    "kafka://127.0.0.1:{port}/topic?sasl.password={secret}&no.such.setting=1",
    "kafka://me:{secret}@127.0.0.1:{port}",
]


@pytest.mark.parametrize("source", SOURCES)
def test_a_source_that_cannot_be_reached_or_understood(drive, lake, write, hook, closed_port, source):
    url = source.format(secret=SECRET, port=closed_port)
    pipeline = write("p.yml", "source: ${URL}\ntables: [{source_table: t, table: default.t}]\n")
    for command in ("load", "check", "reconcile"):
        assert drive(command, url, "--source-table", "t", "--table", "t", "--json").code in (1, 2, 75)
    assert drive("run", pipeline, env={"URL": url}).code in (1, 2, 75)
    assert hook.posts and audit(lake, "status")[-1] == ("failed",)


@pytest.fixture
def marked(database):
    """The database as a user whose password is the secret, and who may read only the table t."""
    user = f"reader_{database.name}"
    database.sql("CREATE TABLE t (id int PRIMARY KEY); CREATE TABLE u (id int); INSERT INTO t VALUES (2)")
    database.sql(f"CREATE ROLE {user} LOGIN PASSWORD '{SECRET}'; GRANT SELECT ON t TO {user}")
    return replace(database, user=user, password=SECRET)


@pytest.mark.parametrize(
    "flags",
    [
        ["--source-table", "absent"],
        ["--source-table", "u"],
        ["--source-table", "t", "--where", "id / 0 = 1"],
        ["--query", f"SELECT '{SECRET}'::int", "--table", "q"],
        ["--source-table", "t", "--capture", "log"],
        ["--source-table", "t", "--capture", "trigger", "--install"],
        ["--source-table", "t", "--expect-rows", "5"],
        ["--source-table", "t", "--max-delete", "1%"],
    ],
    ids=lambda flags: " ".join(flags).replace(SECRET, "secret").replace("/", "over"),
)
def test_a_database_that_refuses_or_disappoints(drive, lake, hook, marked, flags):
    assert drive("load", marked.url, *flags, "--json").code in (1, 2, 3)
    assert len(hook.posts) == 1 and len(audit(lake)) == 2


def test_a_wrong_password(drive, marked):
    assert "password" in drive("load", replace(marked, password=SECRET + "x").url, "--source-table", "t", code=1).stderr


def test_a_store_that_fails_at_any_step_of_a_capture(drive, lake, marked):
    arguments = marked.url, "--source-table", "t", "--capture", "diff", "--audit-schema", "lakeload"
    codes = set()
    for trial, at in each_step(lake, "^(close|put|claim) ", *arguments):
        codes.add(drive("load", *arguments, dest=trial, fault=f"fail_before:{at}").code)
        drive("state", "show", "t", dest=trial, code=0)
    assert codes == {0, 1}


@pytest.mark.parametrize("on_error", ["fail", "reject"])
def test_input_that_holds_a_setting_s_secret(drive, lake, write, on_error):
    settings = {"destination": lake.url, "client_secret": SECRET, "on_error": on_error}
    stream = singer.schema("t", {"id": "integer"}, ["id"]) + singer.record("t", {"id": SECRET})
    ran = drive("singer", "--config", write("c.json", json.dumps(settings)), stdin=stream, dest=None)
    assert (ran.code, len(audit(lake))) == (1 if on_error == "fail" else 0, 2)


@pytest.mark.parametrize(
    "text",
    [
        '{"access_token": "@", }',
        '{"access_token": "@',
        '{"access_token": @}',
        '{"access_token": ["@"], "destination": "."}',
        '{"destination": ".", "webhook": "@"}',
        '{"destination": ".", "access_token": "@", "load_method": "@"}',
        '{"server_hostname": "http://127.0.0.1:1/?token=@", "access_token": "@"}',
    ],
)
def test_settings_that_are_wrong(drive, write, tmp_path, text):
    drive("singer", "--config", write("c.json", text.replace("@", SECRET)), dest=None, code=2, cwd=tmp_path)


@pytest.mark.parametrize(
    "text",
    [
        "source: postgresql://me:@@127.0.0.1/db: x\n",
        'source: "postgresql://me:@@127.0.0.1/db\ntables: [a]\n',
        "postgresql://me:@@127.0.0.1/db: 1\n",
        "source: a.csv\nwebhook: hooks/@\ntables: [{table: t}]\n",
        "source: a.csv\ntables: [{table: t, mode: '${SECRET}'}]\n",
    ],
)
def test_a_pipeline_file_that_is_wrong(drive, write, text):
    drive("run", write("p.yml", text.replace("@", SECRET, 1)), "--json", env={"SECRET": SECRET}, code=2)


@pytest.mark.parametrize(
    "arguments",
    [
        ["load", "a.csv", "--webhok", "https://127.0.0.1/services/@"],
        ["load", "a.csv", "--webhok=https://127.0.0.1/services/@"],
        ["status", "--webhook", "https://127.0.0.1/services/@"],
        ["show", "t", "postgresql://me:@@127.0.0.1/db"],
        ["load", "a.csv", "--dest", "jdbc:databricks://127.0.0.1:1;AuthMech=9;PWD=@"],
        ["load", "a.csv", "--dest", "databricks://token:@@127.0.0.1:1/main"],
        ["load", "a.csv", "--dest", "s3://key:@@bucket/lake"],
        ["load", "a.csv", "--dest", "snowflake://me:@@127.0.0.1/db"],
    ],
    ids=lambda arguments: " ".join(arguments).replace("/", ""),
)
def test_a_command_line_that_is_wrong(drive, tmp_path, closed_port, arguments):
    env = {"AWS_ENDPOINT_URL": f"http://127.0.0.1:{closed_port}"}
    drive(*(each.replace("@", SECRET, 1) for each in arguments), dest=None, code=2, cwd=tmp_path, env=env)


def test_a_webhook_that_refuses_or_is_gone(drive, write, hook, closed_port):
    hook.statuses = [403]
    arguments = "load", write("t.csv", "id\n2\n"), "--expect-rows", 2
    assert "HTTP 403" in drive(*arguments, code=3).stderr
    for url in (f"http://127.0.0.1:{closed_port}/{SECRET}", f"https://127.0.0.1:{hook.server_port}/?key={MARK}"):
        assert "did not take the alert" in drive(*arguments, "--webhook", url, code=3).stderr
