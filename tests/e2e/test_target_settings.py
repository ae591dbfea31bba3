"""The Singer target's command line, and its settings from files and the environment."""

import json
import os
import re
import subprocess
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from harness import program
from harness.servers import serving
from harness.singer import state
from harness.target import KEYED, KEYLESS, METADATA, assert_error_names, logged, record, rows, states

SECRET = "dapi-0123456789abcdef"
PREFIX = "TARGET_DATABRICKS_"
SETTING_TYPES = {
    "string": "server_hostname http_path catalog auth_type access_token client_id client_secret destination "
    "default_target_schema staging landing_table load_method load_id memory flattening_separator "
    "on_error max_delete expect_fresh expect_volume pipeline_name audit_schema webhook",
    "boolean": "force validate_records add_record_metadata hard_delete process_activate_version_messages allow_empty "
    "trust_end_of_input flattening_enabled clean_up_batch_files expect_change audit",
    "integer": "max_rejects expect_rows batch_size_rows commit_seconds flattening_max_depth flattening_max_key_length",
    "object": "schema_creation_parameters stream_maps stream_map_config faker_config batch_config streams",
}
SETTINGS = {name: kind for kind, names in SETTING_TYPES.items() for name in names.split()}


@pytest.fixture
def run_with(lake, tmp_path, monkeypatch):
    """Loads one row. Each source is "ENV" or a file's settings; keywords are the variables, without their prefix."""
    for name in [name for name in os.environ if name.startswith(PREFIX)]:
        monkeypatch.delenv(name)
    (tmp_path / ".env").touch()  # Hides any that is further up.

    def run(*sources, code=0, cwd=tmp_path, **variables):
        flags = []
        for number, source in enumerate(sources):
            if source != "ENV":
                (tmp_path / f"{number}.json").write_text(json.dumps({"destination": lake.url} | source))
            flags += ["--config", source if source == "ENV" else tmp_path / f"{number}.json"]
        env = {PREFIX + name: value for name, value in variables.items()}
        return program.run("singer", *flags, stdin=KEYED + rows("a", 1), env=env, cwd=cwd, code=code)

    return run


@pytest.fixture
def refusing_workspace():
    """The settings of a workspace that refuses each request and quotes its credentials, and those credentials."""
    seen = []

    class Handler(BaseHTTPRequestHandler):
        def refuse(self):
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            seen.append(self.headers.get("Authorization"))
            body = json.dumps({"error_code": "UNAUTHENTICATED", "message": f"{SECRET} is not valid"}).encode()
            self.send_response(401)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        do_GET = do_POST = do_PUT = refuse

        def log_message(self, *_):
            pass

    with serving(HTTPServer(("127.0.0.1", 0), Handler)) as server:
        place = {"server_hostname": f"http://127.0.0.1:{server.server_port}", "http_path": "/sql/1.0/warehouses/abc"}
        yield place | {"destination": None, "catalog": "main"}, seen


def schemas(lake):
    return sorted(path.name for path in lake.folder.iterdir() if path.name != "lakeload")


def test_only_the_state_is_printed_and_an_unknown_setting_warns(lake, target):
    run = target(KEYED + rows("a", 1) + state({"at": 1}), default_target_schema="raw", some_other_tools_setting=SECRET)
    assert (run.stdout, lake.rows("raw.t")) == ('{"at": 1}\n', [(1, "a")])
    assert ["some_other_tools_setting" in warning for warning in logged(run, "WARNING")] == [True]
    assert SECRET not in run.stderr


@pytest.mark.parametrize(
    ("sources", "variable", "winner"),
    [
        (["first", "second"], None, "second"),
        (["first", None], None, "default"),
        (["first", "ENV"], "variable", "variable"),
        (["ENV", "first"], "variable", "variable"),
        (["ENV", "first"], None, "first"),
        (["first"], "variable", "first"),
    ],
)
def test_a_later_file_wins_and_the_environment_beats_files_only_when_asked(lake, run_with, sources, variable, winner):
    sources = [each if each == "ENV" else {"default_target_schema": each} for each in sources]
    run_with(*sources, **({"DEFAULT_TARGET_SCHEMA": variable} if variable else {}))
    assert schemas(lake) == [winner]


def test_files_merge_by_top_level_key_only(lake, run_with):
    first = {"default_target_schema": "raw", "streams": {"t": {"rename": {"v": "first"}}}}
    run_with(first, {"streams": {"t": {"types": {"id": "int"}}}})
    assert lake.columns("raw.t") == {"id": "int", "v": "string"}


def test_the_environment_alone_gives_text_numbers_and_objects(lake, run_with):
    streams = json.dumps({"t": {"rename": {"v": "w"}}})
    run_with("ENV", DESTINATION=lake.url, DEFAULT_TARGET_SCHEMA="007", BATCH_SIZE_ROWS="10", STREAMS=streams)
    assert lake.records("007.t") == [{"id": 1, "w": "a"}]


@pytest.mark.parametrize(
    ("text", "is_true"),
    [("true", True), ("True", True), ("1", True), ("YES", True), ("on", True), ("false", False), ("y", False)],
)
def test_four_words_in_any_case_are_true_in_the_environment(lake, run_with, text, is_true):
    run_with({"add_record_metadata": not is_true}, "ENV", ADD_RECORD_METADATA=text)
    assert list(lake.columns("t")) == ["id", "v", *(METADATA if is_true else ())]


@pytest.mark.parametrize(
    "line",
    [
        "TARGET_DATABRICKS_DEFAULT_TARGET_SCHEMA=raw",
        "export TARGET_DATABRICKS_DEFAULT_TARGET_SCHEMA='raw'",
        'TARGET_DATABRICKS_DEFAULT_TARGET_SCHEMA = "raw" # where it lands',
        "TARGET_DATABRICKS_DEFAULT_TARGET_SCHEMA=raw # where it lands\r",
    ],
)
def test_a_dotenv_file_above_the_working_folder_is_read(lake, run_with, tmp_path, line):
    (tmp_path / ".env").write_text(f"# Settings\n\nOTHER=1\n{line}\n")
    (tmp_path / "a/b").mkdir(parents=True)
    run_with({"default_target_schema": "file"}, "ENV", cwd=tmp_path / "a/b")
    assert schemas(lake) == ["raw"]


def test_only_the_nearest_dotenv_counts_and_only_under_env_and_below_real_variables(lake, run_with, tmp_path, write):
    (tmp_path / ".env").write_text(f"{PREFIX}DEFAULT_TARGET_SCHEMA=far\n{PREFIX}ADD_RECORD_METADATA=true\n")
    near = write(
        ".env", f"""{PREFIX}DEFAULT_TARGET_SCHEMA=near\n{PREFIX}STREAMS='{{"t": {{"rename": {{"v": "w"}}}}}}'"""
    )
    run_with({}, cwd=near.parent)
    run_with({}, "ENV", cwd=near.parent)
    run_with({}, "ENV", cwd=near.parent, DEFAULT_TARGET_SCHEMA="real")
    assert {name: list(lake.columns(f"{name}.t")) for name in schemas(lake)} == {
        "default": ["id", "v"],
        "near": ["id", "w"],
        "real": ["id", "w"],
    }


@pytest.mark.parametrize(("name", "text"), [("BATCH_SIZE_ROWS", "many"), ("STREAMS", "{t: 1}"), ("STREAM_MAPS", "[]")])
def test_a_variable_that_is_not_of_its_type_is_refused_by_name(lake, run_with, name, text):
    assert name in "".join(logged(run_with({}, "ENV", code=2, **{name: text}), "ERROR")).upper()
    assert lake.tables() == []


@pytest.mark.parametrize("name", SETTINGS)
def test_a_setting_of_the_wrong_type_is_refused_by_name(lake, target, name):
    wrong = {"string": ["a"], "boolean": "true", "integer": "5", "object": "{}"}[SETTINGS[name]]
    assert_error_names(target(KEYED + rows("a", 1), code=2, **{name: wrong}), name)
    assert lake.tables() == []


def test_a_null_is_as_if_unset(lake, target):
    run = target(KEYED + rows("a", 1), **dict.fromkeys(SETTINGS.keys() - {"destination"}))
    assert (lake.rows("t"), logged(run, "WARNING")) == ([(1, "a")], [])


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({"load_method": "merge"}, "load_method"),
        ({"auth_type": "password"}, "auth_type"),
        ({"batch_size_rows": 0}, "batch_size_rows"),
        ({"batch_size_rows": 1.5}, "batch_size_rows"),
        ({"commit_seconds": -1}, "commit_seconds"),
        ({"memory": "plenty"}, "memory"),
        ({"flattening_enabled": True}, "flattening_max_depth"),
        ({"schema_creation_parameters": {"retention_days": 3}}, "retention_days"),
        ({"streams": {"t": "history"}}, "streams"),
        ({"streams": {"t": {"mode": "merge"}}}, "mode"),
        ({"streams": {"t": {"ordr_by": ["v"]}}}, "ordr_by"),
        ({"streams": {"t": {"dest": "elsewhere"}}}, "dest"),
        ({"streams": {"other": {"types": {"v": "varchar2"}}}}, "varchar2"),
        ({"destination": None}, "server_hostname"),
    ],
)
def test_a_setting_with_a_wrong_value_is_refused_by_name(lake, target, settings, named):
    run = target(KEYED + rows("a", 1) + state({"at": 1}), code=2, **settings)
    assert_error_names(run, named)
    assert (run.stdout, lake.tables()) == ("", [])


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({}, "access_token"),
        ({"access_token": ""}, "access_token"),
        ({"access_token": SECRET, "http_path": None}, "http_path"),
        ({"auth_type": "oauth_m2m", "client_id": "app", "access_token": SECRET}, "client_secret"),
        ({"auth_type": "oauth_m2m", "client_secret": SECRET}, "client_id"),
    ],
)
def test_a_warehouse_with_a_setting_missing_is_not_contacted(target, refusing_workspace, settings, named):
    place, seen = refusing_workspace
    run = target(KEYED + rows("a", 1), code=2, **place | settings)
    assert_error_names(run, named)
    assert (seen, SECRET in run.stderr) == ([], False)


@pytest.mark.parametrize(
    "credentials", [{"access_token": SECRET}, {"auth_type": "oauth_m2m", "client_id": "app", "client_secret": SECRET}]
)
def test_a_secret_that_the_server_quotes_is_not_printed(target, refusing_workspace, credentials):
    place, seen = refusing_workspace
    run = target(KEYED + rows("a", 1), code=1, env={"LOGLEVEL": "debug"}, **place | credentials)
    assert seen
    assert (len(logged(run, "ERROR")), SECRET in run.stderr, run.stdout) == (1, False, "")


@pytest.mark.parametrize(
    ("content", "why"),
    [
        (f'{{"access_token": "{SECRET}\n"}}', "c.json is not JSON"),
        (f'["{SECRET}"]', "c.json"),
        (f'{{"access_token": ["{SECRET}"]}}', "access_token"),
        (f'{{"client_secret": {{"value": "{SECRET}"}}}}', "client_secret"),
    ],
)
def test_a_bad_settings_file_is_not_quoted(write, content, why):
    run = program.run("singer", "--config", write("c.json", content), code=2)
    assert (why in run.stderr, "dapi" in run.stderr) == (True, False)


@pytest.mark.parametrize(
    ("flags", "named"), [(["--config", "no.json"], "no.json"), (["--input", "no.jsonl"], "no.jsonl"), (["--x"], "--x")]
)
def test_a_missing_file_or_an_unknown_flag_is_bad_usage(target, flags, named):
    run = target("", *flags, code=2)
    assert (named in run.stderr, run.stdout) == (True, "")


def test_with_no_settings_nothing_lands_in_a_default_folder(tmp_path):
    run = program.run("singer", stdin=KEYED + rows("a", 1), cwd=tmp_path, code=2)
    assert ("--config" in run.stderr or "server_hostname" in run.stderr, list(tmp_path.iterdir())) == (True, [])


def test_an_empty_input_succeeds_and_prints_nothing(lake, target):
    assert (target("").stdout, lake.tables()) == ("", [])


def test_an_input_file_of_any_name_is_one_load_and_lands_once_unless_forced(lake, target, write):
    path = write("tap.out", KEYLESS + rows("a", 1) + state({"at": 1}) + rows("a", 2) + state({"at": 2}))
    for _ in range(2):
        assert states(target("not read", "--input", path, batch_size_rows=1)) == [{"at": 2}]
        assert (lake.rows("t", "id"), lake.version("t")) == ([(1,), (2,)], 1)
    target("", "--input", path, force=True)
    assert lake.rows("t", "id") == [(1,), (1,), (2,), (2,)]


def test_a_load_id_lands_once_and_its_rerun_prints_the_stored_state(lake, target):
    target(KEYLESS + rows("a", 1) + state({"at": 1}), load_id="night-1")
    assert states(target(KEYLESS + rows("a", 1, 2) + state({"at": 2}), load_id="night-1")) == [{"at": 1}]
    assert lake.rows("t") == [(1, "a")]


def test_validation_is_on_unless_it_is_turned_off(lake, target):
    messages = KEYED + record({"id": "12", "v": 3})
    assert_error_names(target(messages, code=1), "line 2", "id", "is not of type integer")
    target(messages, validate_records=False)
    assert lake.rows("t") == [(12, "3")]


def test_the_version_has_the_sdks_form_under_either_name():
    printed = program.run("singer", "--version").stdout
    assert re.fullmatch(r"target-databricks v0\.1\.0, Meltano SDK v\d.*\n", printed)
    assert subprocess.check_output([program.BUILD / "target-databricks", "--version"], text=True) == printed


def test_help_names_every_flag():
    printed = program.run("singer", "--help").stdout
    assert [flag for flag in ("--config", "--input", "--about", "--format", "--version") if flag not in printed] == []


def test_about_as_json_has_the_sdks_members_and_a_schema_of_every_setting():
    about = json.loads(program.run("singer", "--about", "--format", "json").stdout)
    members = {"name", "description", "version", "sdk_version", "supported_python_versions", "capabilities", "settings"}
    assert (about.keys(), about["name"], about["version"]) == (members, "target-databricks", "0.1.0")
    capabilities = {"about", "stream-maps", "schema-flattening", "structured-logging", "validate-records", "batch"}
    assert capabilities - set(about["capabilities"]) == set()

    described = about["settings"]["properties"]
    assert {name: set(each["type"]) - {"null"} for name, each in described.items()} == {
        name: {kind} for name, kind in SETTINGS.items()
    }
    assert [name for name, each in described.items() if each.get("secret")] == [
        "access_token",
        "client_secret",
        "webhook",
    ]
    assert set(described["load_method"]["enum"]) - {None} == {"upsert", "append-only", "overwrite"}
    defaults = {"load_method": "upsert", "auth_type": "pat", "validate_records": True, "batch_size_rows": 1_000_000}
    assert {name: described[name]["default"] for name in defaults} == defaults


@pytest.mark.parametrize(
    ("flags", "start", "entry"), [([], "Name: target-databricks", "{}"), (["--format=markdown"], "# ", "| {} |")]
)
def test_about_as_text_or_markdown_lists_every_setting_and_no_value(flags, start, entry):
    printed = program.run("singer", "--about", *flags, env={f"{PREFIX}ACCESS_TOKEN": SECRET}).stdout
    assert (printed[: len(start)], SECRET in printed) == (start, False)
    assert [name for name in SETTINGS if entry.format(name) not in printed] == []


def test_about_in_another_form_is_bad_usage():
    assert "yaml" in program.run("singer", "--about", "--format", "yaml", code=2).stderr


def test_settings_given_in_place_of_their_path_are_not_printed(target):
    run = target("", "--config", f'{{"access_token": "{SECRET}"}}', code=2)
    assert_error_names(run, "from a file")
    assert SECRET not in run.stderr
