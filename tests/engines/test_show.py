"""`lakeload show` on a warehouse."""

import json
import math
from datetime import UTC, date, datetime
from decimal import Decimal

import pyarrow as pa

from harness.feeding import feed_arrow, feed_csv

VALUES = {
    "id": [1, 2, 3, 4],
    "flag": [True, False, True, None],
    "tiny": pa.array([-128, 0, 127, None], pa.int8()),
    "single": pa.array([0.1, 1e-45, -math.inf, None], pa.float32()),
    "double": [math.nan, -0.0, 1e308, None],
    "exact": [Decimal("9" * 28 + "." + "9" * 10), Decimal("-1e-10"), Decimal(0), None],
    "text": ["", " a\0\n'\\ ", "NULL", None],
    "bytes": [b"\0\xff", b"", b"a", None],
    "day": [date(1, 1, 1), date(1582, 10, 10), date(9999, 12, 31), None],
    "zoned": [datetime(year, 1, 2, 3, 4, 5, 6, UTC) for year in (1, 1969, 9999)] + [None],
    "local": [datetime(1, 1, 1), datetime(2024, 1, 2, 3, 4, 5, 600), datetime(9999, 1, 1), None],
}


def show(dest, *flags, **options):
    return sorted(dest.run("show", dest.name("t"), "--format", "jsonl", *flags, **options).stdout.splitlines())


def test_every_plain_type_is_printed_as_it_is_for_a_lake(unity, lake, standin):
    for dest in (unity, lake):
        feed_arrow(dest, pa.table(VALUES))
    standin.configure(chunk_rows=3)
    assert show(unity) == show(lake)


def test_nested_values_are_printed_as_json_text(unity):
    feed_arrow(unity, pa.table({"v": [{"a": [1, None], "b": "x"}]}))
    assert [json.loads(line) for line in show(unity)] == [{"v": '{"a":[1,null],"b":"x"}'}]


def test_a_limit_an_earlier_version_and_the_listing_are_printed(unity):
    feed_csv(unity, "id\n1\n1\n")
    version = unity.version("t")
    feed_csv(unity, "id,v\n2,a\n", "--schema-policy", "evolve")
    assert [json.loads(line) for line in show(unity, "--version", version)] == [{"id": 1}, {"id": 1}]
    assert unity.run("show", unity.name("t"), "--limit", 2).stdout.splitlines()[-1] == "(2 of 3 rows)"
    listed = map(json.loads, unity.run("show", "--format", "jsonl").stdout.splitlines())
    assert [each["table"] for each in listed if each["table"].startswith(unity.schema)] == [unity.name("t")]
    assert "there is no table" in unity.run("show", unity.name("nope"), code=2).stderr
