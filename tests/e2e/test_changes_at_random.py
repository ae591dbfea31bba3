"""Random histories, repeated and cut into random loads, must leave what the model does. A case is one key."""

import pytest

from harness.change_model import MODES, TRAFFIC, check_random_loads


@pytest.mark.parametrize(("keys", "loads"), [(4, 3), (30, 8), (300, 3)])
@pytest.mark.parametrize("traffic", TRAFFIC)
@pytest.mark.parametrize("mode", MODES)
def test_random_changes_agree_with_the_model_after_every_load(lake, mode, traffic, keys, loads):
    check_random_loads(lake, mode, traffic, seed=keys, keys=keys, loads=loads)
