import pytest

from harness.crowd import load_in_a_crowd


@pytest.mark.parametrize("mode", ["append", "upsert"])
def test_eight_writers_and_maintenance_lose_and_double_no_row(lake, write, mode):
    wanted = load_in_a_crowd(lake, write, mode)
    assert lake.rows("t", "id", "seq") == wanted
