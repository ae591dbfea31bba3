"""Every capture ends equal to its source, although clients keep writing and its runs are killed."""

import os

import pytest

from harness.busy_table import PostgresTable, SqliteTable, capture_under_fire

# It also chooses the table's mode and deletes. Set it to try others.
SEED = int(os.environ.get("CAPTURE_SEED", 0))


@pytest.mark.parametrize(("seed", "capture"), list(enumerate(["full", "cursor", "diff", "trigger", "log"], SEED)))
def test_postgres_ends_equal_after_kills_amid_long_and_rolled_back_transactions(lake, database, capture, seed):
    capture_under_fire(PostgresTable(database), lake, capture, seed)


@pytest.mark.parametrize(("seed", "capture"), list(enumerate(["full", "cursor", "diff", "trigger"], SEED + 2)))
def test_sqlite_ends_equal_after_kills_amid_long_and_rolled_back_transactions(lake, tmp_path, capture, seed):
    capture_under_fire(SqliteTable(tmp_path / "shop.db"), lake, capture, seed)
