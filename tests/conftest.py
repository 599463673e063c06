import sys
from importlib.util import find_spec
from pathlib import Path

import fakes
import pytest

collect_ignore = ["stand_ins"]

# The stand-in goes on the path, since worker processes import the tests' modules too.
if sys.version_info >= (3, 15) and not find_spec("catboost"):
    sys.path.append(str(Path(__file__).parent / "stand_ins"))


@pytest.fixture
def calls():
    """What the fake estimators have logged during this test."""
    fakes.CALLS.clear()
    return fakes.CALLS
