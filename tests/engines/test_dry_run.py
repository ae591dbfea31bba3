"""--dry-run writes nothing, and prints SQL that does what the load would."""

from datetime import UTC, date, datetime
from decimal import Decimal

import pyarrow as pa
import pytest

from harness.feeding import feed_arrow, feed_csv
from harness.unity import Unity

VALUES = {
    "id": [1, 1, None],
    "text": ["early", "it's \\ ${x} \0\n;--", None],
    "exact": [None, Decimal("9" * 28 + "." + "9" * 10), None],
    "bytes": [None, b"\0\xff", b""],
    "day": [None, date(1, 1, 1), None],
    "zoned": [None, datetime(1969, 1, 2, 3, 4, 5, 6, UTC), None],
    "local": [None, datetime(2024, 1, 2, 3, 4, 5, 6), None],
    "nested": [None, {"a b": [0.1, float("inf")], "at": datetime(2024, 1, 2, 3, 4, 5, 6, UTC), "s": "'\\\""}, None],
    "map": pa.array([None, [("k", 1)], []], pa.map_(pa.string(), pa.int64())),
}


def paste(unity, standin, dry_run):
    """Makes the dry run, which must only read, and runs what it printed."""
    standin.reset()
    statements = dry_run().table["sql"]
    assert [each["path"] for each in standin.requests() if each["method"] in ("PUT", "DELETE")] == []
    assert [each["sql"] for each in standin.statements() if not each["sql"].startswith(("SELECT", "DESCRIBE"))] == []
    for statement in statements:
        if not statement.startswith("--"):
            unity.sql(statement)


@pytest.mark.parametrize("flags", [(), ("--key", "id"), ("--key", "id", "--mode", "overwrite")])
def test_the_sql_for_a_small_input_gives_the_table_that_the_load_gives(unity, standin, flags):
    real = Unity(unity.env, "main")
    feed_arrow(real, pa.table(VALUES), *flags)
    paste(unity, standin, lambda: feed_arrow(unity, pa.table(VALUES), *flags, "--dry-run"))
    assert (unity.columns("t"), unity.rows("t")) == (real.columns("t"), real.rows("t"))


@pytest.mark.parametrize(
    "column", [pa.array([[b"x"]]), pa.array([[(7, "x")]], pa.map_(pa.int32(), pa.string()))], ids=["bytes", "map"]
)
def test_a_value_that_json_cannot_spell_gives_no_sql_that_fails(unity, standin, column):
    paste(unity, standin, lambda: feed_arrow(unity, pa.table({"v": column}), "--dry-run"))
    assert unity.tables() == ["t"]


@pytest.mark.parametrize(
    ("mode", "rows"), [("append", [(1, None), (2, None), (2, "b")]), ("upsert", [(1, None), (2, "b")])]
)
def test_the_sql_for_files_in_a_volume_adds_their_column_and_loads_them(unity, standin, mode, rows):
    unity.create_volume()
    feed_csv(unity, "id\n1\n2\n", "--key", "id")
    path = unity.stage("t.parquet", {"id": [2], "v": ["b"]})
    paste(unity, standin, lambda: unity.load(path, "--mode", mode, "--schema-policy", "evolve", "--dry-run"))
    assert unity.rows("t") == rows


def test_the_plain_output_is_sql_alone(unity, write):
    stdout = unity.run("load", write("t.csv", "id\n1\n"), "--schema", unity.schema, "--dry-run").stdout
    code = "\n".join(line for line in stdout.splitlines() if not line.startswith("--"))
    for statement in code.split(";")[:-1]:
        unity.sql(statement.strip())
    assert unity.rows("t") == [(1,)]
