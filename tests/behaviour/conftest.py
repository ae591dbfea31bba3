"""What must hold on every destination."""

import pytest


@pytest.fixture
def dest(lake):
    return lake
