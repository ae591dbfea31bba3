"""The list of files that a vacuum is deleting, which a rebuild must be able to read."""

import pytest

from harness.feeding import feed_csv
from harness.upkeep import NO_PAST, paused_maintenance, staged_files


@pytest.fixture
def lists(lake):
    feed_csv(lake, "id,v\n1,a\n", "--key", "id")
    feed_csv(lake, "id,v\n1,b\n", "--load-id", "b")
    folder = lake.path("t") / "_lakeload" / "vacuums"
    folder.mkdir()
    return folder


def refusal(lake):
    return feed_csv(lake, "id,v\n2,c\n", "--load-id", "b", "--replace-load", code=1).stderr


def test_a_list_starts_with_its_format(lake, lists):
    with paused_maintenance(lake, r"1:^delete .*\.parquet", *NO_PAST) as resume:
        (text,) = (path.read_text() for path in lists.iterdir())
        resume()
    assert text.splitlines() == ['{"format":1}', *staged_files(lake.path("t"), 1)]


@pytest.mark.parametrize("start", ["", '{"format":1}\n'])
def test_a_list_is_honoured_with_or_without_its_format(lake, lists, start):
    (lists / "list").write_text(start + "\n".join(staged_files(lake.path("t"), 1)))
    assert "has been vacuumed" in refusal(lake)


def test_a_newer_list_is_refused(lake, lists):
    (lists / "list").write_text('{"format":2}\n')
    assert "has format 2, and this lakeload knows up to 1" in refusal(lake)
    assert lake.rows("t") == [(1, "b")]
