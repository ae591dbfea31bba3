import pytest

from harness.buckets import BucketLake
from harness.crowd import load_in_a_crowd


@pytest.mark.parametrize(("name", "mode"), [("s3", "append"), ("s3", "upsert"), ("azure", "append"), ("gcs", "append")])
def test_eight_writers_and_maintenance_lose_and_double_no_row(request, tmp_path, write, name, mode):
    lake = BucketLake(request.getfixturevalue(name), tmp_path / "copy")
    wanted = load_in_a_crowd(lake, write, mode)
    assert lake.rows("t", "id", "seq") == wanted
