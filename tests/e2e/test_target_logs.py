"""The Singer target's log lines and metrics, which Meltano parses."""

import json
import re
import time

import pytest

from harness import program
from harness.singer import schema, state
from harness.target import COLUMNS, KEYED, logged, record, rows

SDK_LINE = r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d,\d{3} \| (?=.{8} \| )(DEBUG|INFO|WARNING|ERROR) * \| [\w. -]{30} \| .+"
WARNED = KEYED + record({"id": 1, "undeclared": 1})
STRUCTURED = {
    "version": 1,
    "formatters": {"structured": {"()": "singer_sdk.logging.StructuredFormatter"}},
    "handlers": {"console": {"class": "logging.StreamHandler", "formatter": "structured"}},
    "root": {"level": "INFO", "handlers": ["console"]},
}


def metrics(run):
    return [json.loads(text.removeprefix("METRIC: ")) for text in logged(run, "INFO") if text.startswith("METRIC: ")]


@pytest.mark.parametrize(
    ("messages", "settings", "code", "last_level"),
    [(WARNED, {}, 0, "INFO"), (WARNED + "{\n", {}, 1, "ERROR"), ("", {"load_method": "merge"}, 2, "ERROR")],
)
def test_every_line_has_the_sdks_form(target, messages, settings, code, last_level):
    lines = target(messages, code=code, **settings).stderr.splitlines()
    assert [line for line in lines if not re.fullmatch(SDK_LINE, line)] == []
    assert lines[-1].split(" | ")[1].strip() == last_level


@pytest.mark.parametrize(
    ("env", "levels"),
    [
        ({}, {"INFO", "WARNING"}),
        ({"LOGLEVEL": "warning"}, {"WARNING"}),
        ({"LOGLEVEL": "INFO", "TARGET_DATABRICKS_LOGLEVEL": "ERROR"}, set()),
        ({"LOGLEVEL": "ERROR", "TARGET_DATABRICKS_LOGLEVEL": "info"}, {"INFO", "WARNING"}),
    ],
)
def test_the_targets_own_level_beats_the_general_one(target, env, levels):
    assert {line.split(" | ")[1].strip() for line in target(WARNED, env=env).stderr.splitlines()} == levels


def test_each_commit_logs_a_timer_and_a_counter_for_each_stream(target):
    with target.pipe(batch_size_rows=5) as pipe:
        pipe.send(KEYED + schema("shop-u", COLUMNS) + rows("a", 1, 1, 2) + rows("a", 1, 2, stream="shop-u") + state(1))
        assert pipe.next_state() == 1
        found = metrics(pipe.close(rows("b", 3)))
    counters = [each for each in found if each["type"] == "counter" and each["value"]]
    timers = [each for each in found if each["type"] == "timer"]
    assert sorted((each["tags"]["stream"], each["value"]) for each in counters) == [("shop-u", 2), ("t", 1), ("t", 3)]
    assert sorted(each["tags"]["stream"] for each in timers) == ["shop-u", "t", "t"]
    assert {each["metric"] for each in counters} == {"record_count"}
    assert {(each["metric"], each["tags"]["status"], type(each["value"])) for each in timers} == {
        ("batch_processing_time", "succeeded", float)
    }
    assert {each["tags"]["pid"] for each in found} == {pipe.process.pid}


def test_lines_are_json_with_what_meltano_needs_when_its_log_file_asks(target, write):
    env = {"SINGER_SDK_LOG_CONFIG": str(write("logging.json", json.dumps(STRUCTURED)))}
    began = time.time()
    with target.pipe(env=env, batch_size_rows=1) as pipe:
        pipe.send(WARNED + state(1))
        assert pipe.next_state() == 1
        lines = [json.loads(line) for line in pipe.close(record({"id": 'é"\n'}), code=1).stderr.splitlines()]
    needed = {"level", "pid", "logger_name", "ts", "thread_name", "app_name", "stream_name", "message"}
    assert [line for line in lines if needed - line.keys() or not began - 1 < line["ts"] < time.time() + 1] == []
    assert {(line["pid"], line["app_name"]) for line in lines} == {(pipe.process.pid, "target-databricks")}
    assert {line["level"] for line in lines} == {"info", "warning", "error"}
    assert "line 4" in lines[-1]["message"]
    counted = [line["metric_info"] for line in lines if line["logger_name"] == "singer_sdk.metrics"]
    assert [each["value"] for each in counted if each["metric"] == "record_count"] == [1]


@pytest.mark.parametrize(
    "content", [json.dumps({"version": 1, "formatters": {"plain": {"format": "%(message)s"}}}), None]
)
def test_a_log_file_that_asks_for_something_else_or_is_missing_leaves_plain_lines(target, write, tmp_path, content):
    path = write("logging.json", content) if content else tmp_path / "missing.json"
    lines = target(WARNED, env={"SINGER_SDK_LOG_CONFIG": str(path)}).stderr.splitlines()
    assert {bool(re.fullmatch(SDK_LINE, line)) for line in lines} == {True}


def test_the_load_command_logs_no_metrics(lake):
    run = program.run("load", "-", "--dest", lake.url, stdin=KEYED + rows("a", 1))
    assert ("default.t" in run.stderr, "METRIC" in run.stderr, " | INFO" in run.stderr) == (True, False, False)
