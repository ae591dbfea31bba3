"""Slips in arguments and settings, which must neither hang a run nor be taken for something else."""

import json

import pytest

from harness import program
from harness.target import KEYED, rows


@pytest.mark.parametrize("password", ["*", "**", "***"])
def test_an_unexpected_password_that_looks_like_its_mask_is_refused(password):
    process = program.start("load", "t.csv", f"--password={password}")
    try:
        process.wait(timeout=20)
    finally:
        process.kill()
    assert "--password=***" in program.finish(process, code=2).stderr


@pytest.mark.parametrize("quote", ["'", '"'])
def test_a_dotenv_value_with_no_closing_quote_is_ignored_and_not_cut_short(lake, tmp_path, quote):
    name = "TARGET_DATABRICKS_DEFAULT_TARGET_SCHEMA"
    (tmp_path / ".env").write_text(f"{name}={quote}sales\n")
    (tmp_path / "settings.json").write_text(json.dumps({"destination": lake.url, "default_target_schema": "raw"}))
    flags = "--config", "settings.json", "--config", "ENV"
    run = program.run("singer", *flags, stdin=KEYED + rows("a", 1), cwd=tmp_path)
    assert len(lake.rows("raw.t")) == 1
    assert f"{name} has no closing quote" in run.stderr


def test_a_list_of_tables_that_is_limited_to_none_does_not_deny_them(lake, write):
    lake.load(write("t.csv", "id\n1\n"))
    run = program.run("show", "--dest", lake.url, "--limit", 0, "--format", "csv")
    assert (run.stdout, run.stderr) == ("table,rows,version\n", "")
