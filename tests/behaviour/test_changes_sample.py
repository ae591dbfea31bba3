"""A sample of the random histories that tests/e2e/test_changes_at_random.py tries on a folder."""

import pytest

from harness.change_model import check_random_loads


@pytest.mark.parametrize("mode", ["soft", "hard", "untracked"])
def test_shuffled_changes_agree_with_the_model_and_a_repeat_changes_nothing(dest, mode):
    check_random_loads(dest, mode, "shuffled", seed="sample", keys=200, loads=3)


@pytest.mark.parametrize(
    ("mode", "traffic"),
    [
        ("soft", "markers"),
        ("hard", "shuffled truncations"),
        ("history", "shuffled truncations"),
        ("history", "arrival"),
    ],
)
def test_markers_truncations_and_arrival_order_agree_with_the_model(dest, mode, traffic):
    check_random_loads(dest, mode, traffic, seed="sample", keys=200, loads=2, repeat=False)
