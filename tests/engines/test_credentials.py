"""Each way to name a workspace and sign in to it, which of them wins, and that none shows a secret."""

import pytest
from warehouse_loads import WRITE_SQL, csv_load, requests_to, running_load, staging_files

from harness import program
from warehouse.client import wait_until

WRONG = "not-the-secret-0123456789"
OAUTH_TOKEN_PREFIX = "standin-oauth-"


@pytest.fixture
def fill(standin):
    """Puts the stand-in's address and credentials into a template. {other_token} is that of `limited`."""
    values = standin.credentials() | {
        "host": standin.host,
        "address": standin.host.removeprefix("http://"),
        "warehouse": standin.warehouse_id,
        "other_token": standin.credentials("limited")["token"],
        "wrong": WRONG,
    }
    return lambda template: template.format(**values)


@pytest.fixture
def secrets_in(fill):
    secrets = [*fill("{token} {client_secret} {other_token} {wrong}").split(), OAUTH_TOKEN_PREFIX]
    return lambda text: [secret for secret in secrets if secret in text]


@pytest.fixture
def lakeload(fill, secrets_in, write):
    """Runs with only these DATABRICKS_* variables and this profile file, and checks that no secret is printed."""

    def run(*arguments, dest="databricks:///main", variables=None, profiles="", code=0):
        env = {f"DATABRICKS_{name}": fill(value) for name, value in (variables or {}).items()}
        env["DATABRICKS_CONFIG_FILE"] = str(write("databrickscfg", fill(profiles)))
        result = program.run(*arguments, "--dest", fill(dest), env=env, code=code)
        assert secrets_in(result.stdout + result.stderr) == []
        return result

    return run


PLACE = {"HOST": "{host}", "WAREHOUSE_ID": "{warehouse}"}
TOKEN = PLACE | {"TOKEN": "{token}"}
OAUTH = PLACE | {"CLIENT_ID": "{client_id}", "CLIENT_SECRET": "{client_secret}"}
OTHER = PLACE | {"TOKEN": "{other_token}"}
JDBC = "jdbc:databricks://{address}/default;ssl=0;httpPath=/sql/1.0/warehouses/{warehouse}?o=123;ConnCatalog=main"
JDBC_TOKEN = JDBC + ";transportMode=http;AuthMech=3;UID=token;PWD={token}"
JDBC_OAUTH = JDBC + ";AuthMech=11;Auth_Flow=1;OAuth2ClientId={client_id};OAuth2Secret={client_secret}"
AS_ADMIN = "host = {host}/\nwarehouse_id = {warehouse}\ntoken = {token}\n"
AS_OTHER = "host = {host}\nwarehouse_id = {warehouse}\ntoken = {other_token}\n"
AS_CLIENT = "host={host}\nwarehouse_id={warehouse}\nclient_id={client_id}\nclient_secret={client_secret}\n"
TWO_PROFILES = f"[DEFAULT]\n{AS_OTHER}\n; a comment\n[etl]\n{AS_ADMIN}"


def principals(standin):
    return {each["principal"] for each in standin.requests() if each["path"].startswith("/api/")}


def test_loads_with_each_kind_of_credential_leave_no_secret_in_the_volume_or_a_statement(
    standin, unity, write, lakeload, secrets_in
):
    ways = [
        {"variables": TOKEN},
        {"variables": OAUTH},
        {"profiles": f"[DEFAULT]\n{AS_CLIENT}"},
        {"dest": JDBC_TOKEN},
        {"dest": JDBC_OAUTH},
    ]
    for number, way in enumerate(ways):
        load = csv_load(write, f"n{number}", "append", [(number, "a")])
        assert lakeload("load", *load, "--schema", unity.schema, "--json", **way).counts == {"read": 1, "inserted": 1}
    assert secrets_in(str(standin.statements()) + str(standin.requests())) == []
    for path in staging_files(unity):
        assert secrets_in(path + unity.sdk.files.download(path).contents.read().decode("latin-1")) == [], path
    assert unity.rows("t") == [(number, "a") for number in range(len(ways))]


def test_an_oauth_token_is_renewed_before_it_expires_while_a_statement_runs(standin, unity, write):
    standin.configure(token_lifetime_seconds=3)
    hold = standin.inject("hold", sql=WRITE_SQL)
    unity.env = standin.environment(oauth=True)
    with running_load(unity, *csv_load(write, "n1", "append", [(1, "a")])) as process:
        hold.wait_until_fired()
        issued = len(requests_to(standin, "POST", "^/oidc/v1/token"))
        wait_until(lambda: len(requests_to(standin, "POST", "^/oidc/v1/token")) >= issued + 3, "three renewals")
        hold.release()
        assert program.finish(process).counts == {"read": 1, "inserted": 1}
    assert [each["path"] for each in standin.requests() if each["status"] in (401, 403)] == []


ADMIN_WINS = {
    "the DEFAULT profile": ([], {"profiles": f"[DEFAULT]\n{AS_ADMIN}"}),
    "a profile file from Windows": ([], {"profiles": f"\ufeff[DEFAULT]\n{AS_ADMIN}".replace("\n", "\r\n")}),
    "default_profile over DEFAULT": ([], {"profiles": f"[__settings__]\ndefault_profile = etl\n{TWO_PROFILES}"}),
    "a profile variable over DEFAULT": ([], {"profiles": TWO_PROFILES, "variables": {"CONFIG_PROFILE": "etl"}}),
    "--profile over its variable": (
        ["--profile", "etl"],
        {"profiles": TWO_PROFILES, "variables": {"CONFIG_PROFILE": "DEFAULT"}},
    ),
    "--profile over variables": (["--profile", "etl"], {"profiles": TWO_PROFILES, "variables": OTHER}),
    "variables over a profile variable": (
        [],
        {"profiles": TWO_PROFILES, "variables": TOKEN | {"CONFIG_PROFILE": "DEFAULT"}},
    ),
    "variables over DEFAULT": ([], {"profiles": TWO_PROFILES, "variables": OAUTH}),
    "a JDBC token over variables": ([], {"dest": JDBC_TOKEN, "variables": OTHER}),
    "a JDBC client over a token variable": ([], {"dest": JDBC_OAUTH, "variables": OTHER}),
    "a variable over a JDBC placeholder": (
        [],
        {"dest": JDBC + ";AuthMech=3;UID=token;PWD=<personal-access-token>", "variables": {"TOKEN": "{token}"}},
    ),
    "the auth type between two kinds": ([], {"variables": OTHER | OAUTH | {"AUTH_TYPE": "oauth-m2m"}}),
    "a URL's warehouse over the variable": (
        [],
        {"dest": "databricks://{address}/main?warehouse={warehouse}", "variables": TOKEN | {"WAREHOUSE_ID": "0"}},
    ),
    "a token pasted with its line end": ([], {"variables": TOKEN | {"TOKEN": "{token}\n"}}),
}


@pytest.mark.parametrize(("flags", "settings"), ADMIN_WINS.values(), ids=ADMIN_WINS)
def test_of_several_settings_the_most_explicit_is_used(standin, lakeload, flags, settings):
    lakeload("show", *flags, **settings)
    assert principals(standin) == {"admin"}


def test_the_workspace_id_of_an_http_path_is_sent_with_every_request(standin, lakeload):
    lakeload("show", dest=JDBC_TOKEN)
    names = "x-databricks-org-id", "x-databricks-workspace-id"
    assert {tuple(each["headers"].get(name) for name in names) for each in standin.requests()} == {("123", "123")}


REFUSED = {
    "token": ({"variables": TOKEN | {"TOKEN": "{wrong}"}}, 1, "rejects the credentials"),
    "JDBC token": ({"dest": JDBC + ";AuthMech=3;PWD={wrong}"}, 1, "rejects the credentials"),
    "secret": ({"variables": OAUTH | {"CLIENT_SECRET": "{wrong}"}}, 1, "gives no token to the OAuth client admin"),
    "warehouse": ({"variables": TOKEN | {"WAREHOUSE_ID": "0123"}}, 2, "has no SQL warehouse 0123"),
}


@pytest.mark.parametrize(("settings", "code", "reason"), REFUSED.values(), ids=REFUSED)
def test_a_wrong_setting_is_named_and_nothing_is_written(standin, unity, write, lakeload, settings, code, reason):
    load = csv_load(write, "n1", "append", [(1, "a")])
    assert reason in lakeload("load", *load, "--schema", unity.schema, "--json", code=code, **settings).stderr
    assert standin.statements() == []


def test_an_oauth_token_that_is_rejected_again_after_renewal_is_an_error(standin, lakeload):
    standin.inject("expired_token", times=1000)
    assert "rejects the credentials" in lakeload("show", variables=OAUTH, code=1).stderr
    assert len(requests_to(standin, "POST", "^/oidc/v1/token")) == 2
