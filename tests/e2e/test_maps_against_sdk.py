"""Stream maps and flattening, against Meltano's Singer SDK: its own cases, and generated ones run through both.

The deliberate differences are those of docs/maps.md. Three of them come up here:

- Where the SDK fails its own validation on sound records, lakeload must load what the SDK does with validation off.
- lakeload refuses a rule that cannot be evaluated even if no record reaches it.
- lakeload refuses names that conform alike, which the SDK's target lets share a column.

test_flattening.py and test_maps.py have the others, which the generator keeps clear of.
"""

import json
import random
from collections import Counter
from decimal import Decimal

import pytest

from harness import sdk_oracle
from harness.map_cases import random_case
from harness.mapped_tables import flattening, load

CASES_A_RUN = 60
CONFIG = {"stream_map_config": {"salt": "pepper", "size": 2.5}}
SETTINGS = {
    "not flattened": {},
    "unmatched streams dropped": {"stream_maps": {"__else__": None}},
    "depth 0": flattening(0),
    "depth 1": flattening(1),
    "depth 2 with a short separator": flattening(2, separator="_"),
    "depth 3": flattening(3),
    "names under 24": flattening(5, max_key_length=24),
    "names under 14": flattening(2, max_key_length=14),
}


def test_the_sdks_own_cases_give_the_tables_that_its_snapshots_describe(public_data, tmp_path):
    folder = public_data / "singer-sdk/maps"
    configs = json.loads((folder / "configs.json").read_text())
    messages = (folder / "no_map.jsonl").read_text()
    assert sorted(configs) == sorted(path.name for path in folder.glob("*.jsonl"))
    assert len(configs) == 22

    run, _ = load(tmp_path, messages, configs.pop("fake_credit_card_number.jsonl"), code=2)
    assert "stream map mystream, property cc" in run.stderr
    assert "fake" in run.stderr

    for name, settings in configs.items():
        snapshot = [json.loads(line, parse_float=Decimal) for line in (folder / name).read_text().splitlines()]
        expected = {
            sdk_oracle.conform(header["stream"]): sdk_oracle.table_of(
                header["schema"],
                header["key_properties"],
                [
                    each["record"]
                    for each in snapshot
                    if each["type"] == "RECORD" and each["stream"] == header["stream"]
                ],
            )
            for header in snapshot
            if header["type"] == "SCHEMA"
        }
        assert load(tmp_path, messages, settings)[1] == expected, name


def settings_with(base, cases):
    maps = base.get("stream_maps", {}) | {name: rules for case in cases for name, rules in case.stream_maps.items()}
    return base | CONFIG | {"stream_maps": maps}


def verdict_of_sdk(case, base):
    """A word for what it did, and the tables unless it refused."""
    settings = settings_with(base, [case])
    try:
        try:
            return "loaded", sdk_oracle.tables(case.messages, settings)
        except sdk_oracle.FailedValidation:
            if case.has_bad_record:
                raise
        return "loaded without validation", sdk_oracle.tables(case.messages, settings | {"validate_records": False})
    except sdk_oracle.Refusal as refusal:
        return f"refused: {refusal}", None


def has_twin_columns(tables):
    return any(len(dict(table.columns)) < len(table.columns) for table in tables.values())


@pytest.mark.parametrize("name", SETTINGS)
def test_generated_cases_agree_with_the_sdk(name, tmp_path):
    base = SETTINGS[name]
    rng = random.Random(name)
    verdicts = Counter()
    loadable, expected = [], {}
    for number in range(CASES_A_RUN):
        case = random_case(rng, f"c{number}_")
        verdict, tables = verdict_of_sdk(case, base)
        if tables is None or has_twin_columns(tables) or case.has_unusable_rule:
            run, _ = load(tmp_path, case.messages, settings_with(base, [case]), code=None)
            assert run.code in (1, 2), f"{verdict}\n{case}"
            verdict = "refused by both" if tables is None else "refused by lakeload alone"
        else:
            loadable.append(case)
            expected |= {table: (content, case) for table, content in tables.items()}
        verdicts[verdict] += 1

    _, loaded = load(tmp_path, "".join(case.messages for case in loadable), settings_with(base, loadable))
    assert sorted(loaded) == sorted(expected)
    for table, (content, case) in expected.items():
        assert loaded[table] == content, str(case)
    print(dict(verdicts), len(loaded), "tables")
    assert verdicts["loaded"] >= 25
    assert verdicts["refused by both"] >= 3
    assert len(loaded) >= 35
