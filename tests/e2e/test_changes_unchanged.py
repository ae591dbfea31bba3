"""--unchanged-marker names a value that stands for the one before."""

from datetime import date
from decimal import Decimal

import pyarrow as pa
import pytest

from harness.change_model import MODES, feed_ops, live, versions
from harness.feeding import feed_arrow, feed_csv

MARKED = ("--unchanged-marker", "?")


@pytest.mark.parametrize("mode", ["soft", "hard", "history"])
def test_the_value_comes_from_the_load_or_the_table_and_may_be_null(lake, mode):
    feed_ops(lake, "I,1,1,stored I,2,1,stored I,3,1, I,4,1,stored", *MARKED, *MODES[mode])
    run = feed_ops(lake, "U,1,2,? U,1,3,? U,2,2,loaded U,2,3,? U,3,2,? U,4,2, U,4,3,?")
    assert live(lake, "id", "seq", "v") == [(1, 3, "stored"), (2, 3, "loaded"), (3, 2, None), (4, 3, None)]
    assert "warning" not in run.stderr.lower()


@pytest.mark.parametrize("mode", ["soft", "hard", "history"])
def test_with_nothing_to_take_the_column_gets_null_and_a_warning(lake, mode):
    run = feed_ops(lake, "I,1,1,a U,2,1,?", *MARKED, *MODES[mode])
    assert live(lake) == [(1, "a"), (2, None)]
    assert "warning" in run.stderr.lower()


def test_in_csv_it_may_stand_in_any_type_and_does_not_sway_the_inference(lake):
    feed_csv(lake, "id,n,price,day,ok\n1,7,1.5,2024-01-02,true\n1,?,?,?,?\n", "--key", "id", *MARKED)
    assert feed_csv(lake, "id,n,price,day,ok\n1,8,?,?,?\n").counts == {"read": 1, "updated": 1}
    assert lake.rows("t") == [(1, 8, Decimal("1.5"), date(2024, 1, 2), True)]


@pytest.mark.parametrize("marker", ["-1", "null", "false"])
def test_in_json_lines_it_needs_no_quotes_however_the_line_is_spaced(lake, write, marker):
    first = True if marker == "false" else 5
    lines = [f'{{"id": {key}, "n": {str(first).lower()}}}' for key in (1, 2)]
    lines += [f'{{"id": 1, "n": {marker}}}', f'{{"id": 2,\t"n": {marker}}}']
    lake.load(write("t.jsonl", "\n".join(lines) + "\n"), "--key", "id", f"--unchanged-marker={marker}")
    assert lake.rows("t") == [(1, first), (2, first)]


def test_in_json_lines_it_may_stand_in_any_type(lake, write):
    text = '{"id": 1, "n": 7, "ok": true, "o": {"a": 1}}\n{"id": 1, "n": "?", "ok": false, "o": "?"}\n'
    lake.load(write("t.jsonl", text), "--key", "id", *MARKED)
    lake.load(write("t.jsonl", '{"id": 1, "n": "?", "ok": "?", "o": "?"}\n'))
    assert lake.rows("t") == [(1, 7, False, '{"a": 1}')]


@pytest.mark.parametrize("kind", [pa.string(), pa.large_string(), pa.dictionary(pa.int32(), pa.string())], ids=str)
def test_in_parquet_it_stands_in_strings_and_only_as_the_whole_value(lake, kind):
    feed_arrow(lake, pa.table({"id": [1, 2], "v": ["a", "b"]}), "--key", "id", *MARKED)
    run = feed_arrow(lake, pa.table({"id": [1, 2], "v": pa.array(["?", "??"], kind)}))
    assert run.counts == {"read": 2, "updated": 1, "skipped": 1}
    assert lake.rows("t") == [(1, "a"), (2, "??")]


def test_each_of_many_columns_inherits_on_its_own(lake):
    header = ",".join(["id", *(f"c{n}" for n in range(70))])
    feed_csv(lake, f"{header}\n1{',old' * 70}\n", "--key", "id", *MARKED)
    feed_csv(lake, f"{header}\n1{',?,new' * 35}\n1{',?' * 69},last\n")
    assert lake.rows("t") == [(1, *["old", "new"] * 34, "old", "last")]


def test_a_change_that_only_inherits_continues_its_version(lake):
    feed_ops(lake, "I,1,1,a", *MARKED, "--mode", "history")
    feed_ops(lake, "U,1,2,? U,1,3,b")
    assert versions(lake) == [(1, 1, 3, "a"), (1, 3, None, "b")]


@pytest.mark.parametrize("row", ["U,?,2,b", "U,1,?,b"], ids=["key", "position"])
def test_a_key_or_a_position_cannot_be_inherited(lake, row):
    feed_ops(lake, "I,1,1,a", *MARKED)
    assert "line 2" in feed_ops(lake, row, code=1).stderr
    assert lake.rows("t", "id", "seq", "v") == [(1, 1, "a")]
