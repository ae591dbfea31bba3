"""`lakeload singer` and its settings files."""

import json

import pytest

from harness import program, singer


def rows(*ids):
    return singer.schema("t", {"id": "integer"}, key=["id"]) + singer.records("t", [{"id": each} for each in ids])


@pytest.fixture
def target(lake, write):
    def run(stdin, code=0, **settings):
        place = write("place.json", json.dumps({"destination": lake.url, "load_method": "overwrite"}))
        files = ("--config", place, "--config", write("more.json", json.dumps({"load_method": None} | settings)))
        return program.run("singer", *files, stdin=stdin, code=code)

    return run


def test_only_the_state_is_printed_and_the_schema_is_the_settings(lake, target):
    run = target(rows(1) + singer.state({"at": 1}), default_target_schema="raw", some_other_tools_setting=1)
    assert (run.stdout, lake.rows("raw.t")) == ('{"at": 1}\n', [(1,)])


@pytest.mark.parametrize("method", ["overwrite", "append-only"])
def test_going_back_to_upsert_is_not_overruled_by_the_tables_earlier_method(lake, target, method):
    target(rows(1, 2), load_method=method)
    target(rows(2, 3))
    assert lake.rows("t") == [(1,), (2,), (3,)]


@pytest.mark.parametrize(
    "settings", [{"stream_maps": {"t": {"id": None}}}, {"load_method": "merge"}, {"batch_size_rows": 0}]
)
def test_a_setting_that_is_wrong_or_not_honoured_is_refused_by_name(lake, target, settings):
    assert f"the setting {next(iter(settings))}" in target("", code=2, **settings).stderr
    assert lake.tables() == []


def test_a_settings_file_that_is_not_json_is_not_quoted(write):
    run = program.run("singer", "--config", write("c.json", '{"access_token": "dapi-secret\n"}'), code=2)
    assert "c.json is not JSON" in run.stderr
    assert "dapi" not in run.stderr
