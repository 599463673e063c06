import sys
from importlib.util import find_spec
from pathlib import Path

import fakes
import numpy as np
import pytest

collect_ignore = ["stand_ins"]

# The stand-in goes on the path, since worker processes import the tests' modules too.
if sys.version_info >= (3, 15) and not find_spec("catboost"):
    sys.path.append(str(Path(__file__).parent / "stand_ins"))


@pytest.fixture(autouse=True)
def seeded():
    """A search without a `random_state` draws its seeds from here."""
    np.random.seed(0)  # noqa: NPY002


@pytest.fixture
def calls():
    """What the fake estimators have logged during this test."""
    fakes.CALLS.clear()
    return fakes.CALLS
