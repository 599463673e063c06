import fakes
import pytest


@pytest.fixture
def calls():
    """What the fake estimators have logged during this test."""
    fakes.CALLS.clear()
    return fakes.CALLS
