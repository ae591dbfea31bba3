"""Generated expressions give the same results in `lakeload singer` as in the real Singer SDK."""

import json
import random
import re
import time
import warnings
from decimal import Decimal

import pytest
from singer_sdk.mapper import CustomStreamMap

from harness import program, singer
from harness.expression_generator import CONFIG, RECORD, expression

# It has daylight saving time, and needs no database of zones.
ZONE = "EST5EDT,M3.2.0,M11.1.0"

# What the SDK evaluates and lakeload does not, as docs/expressions.md lists.
KNOWN_REFUSALS = "(fractional|whole|positive) power|timedelta of over|view of a dict|on bytes|only beside"


@pytest.fixture(autouse=True)
def same_zone_for_both(monkeypatch):
    monkeypatch.setenv("TZ", ZONE)
    time.tzset()
    yield
    monkeypatch.undo()
    time.tzset()


def sdk_result(text):
    """The exception, if it raises one."""
    with warnings.catch_warnings(action="ignore"):
        try:
            stream_map = CustomStreamMap("t", CONFIG, {}, {"properties": {}}, [], {"result": text}, None)
            return (stream_map.transform(json.loads(RECORD, parse_float=Decimal)) or {})["result"]
        except Exception as error:
            return error


def generated(seed, count):
    rng = random.Random(seed)
    return {text: sdk_result(text) for text in (expression(rng) for _ in range(count))}


@pytest.fixture
def evaluate(lake, write):
    def run(expressions):
        settings = {
            "destination": lake.url,
            "load_method": "append-only",
            "stream_maps": {"t": expressions | {"__else__": None}},
            "stream_map_config": CONFIG,
        }
        messages = singer.schema("t", {"id": "integer"}) + singer.record("t", RECORD)
        return program.run("singer", "--config", write("c.json", json.dumps(settings)), stdin=messages, code=None)

    return run


@pytest.mark.parametrize("seed", range(8))
def test_results_are_those_of_the_sdk(lake, evaluate, seed):
    expected = {text: result for text, result in generated(seed, 600).items() if isinstance(result, str)}
    columns = {f"column_{number}": text for number, text in enumerate(expected)}
    while (run := evaluate(columns)).code != 0:
        (column,) = set(re.findall(r"column_\d+", run.stderr))
        assert re.search(KNOWN_REFUSALS, run.stderr), f"{columns[column]}\n{run.stderr}"
        del columns[column]
    (row,) = lake.records("t")
    assert {text: row[name] for name, text in columns.items()} == {text: expected[text] for text in columns.values()}
    assert len(columns) > 300


def test_what_fails_in_the_sdk_fails_here_naming_the_property(lake, evaluate):
    failing = [text for text, result in generated(100, 250).items() if isinstance(result, Exception)]
    for text in failing:
        run = evaluate({"the_result": text})
        assert run.code > 0, text
        assert "the_result" in run.stderr, text
        assert CONFIG["seed"] not in run.stderr, text
    assert len(failing) > 40
    assert lake.tables() == []
