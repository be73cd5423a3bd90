"""Keeps the small inputs of a folder's tests on the paths that large ones take on a GPU."""

import pytest

from gpumetrics._plans import traced


@pytest.fixture(autouse=True)
def _long_calls():
    with traced(call="long"):
        yield
