"""Displays. They read only the public state of a search, and import matplotlib on use."""

from skhpo._plot.brackets import BracketDisplay
from skhpo._plot.convergence import ConvergenceDisplay
from skhpo._plot.gaussian_process import GaussianProcessDisplay
from skhpo._plot.importances import ImportanceDisplay
from skhpo._plot.nested import NestedScoresDisplay
from skhpo._plot.parzen import ParzenDisplay
from skhpo._plot.rungs import RungCurveDisplay
from skhpo._plot.splits import SplitDisplay
from skhpo._plot.trials import TrialsDisplay

__all__ = [
    "BracketDisplay",
    "ConvergenceDisplay",
    "GaussianProcessDisplay",
    "ImportanceDisplay",
    "NestedScoresDisplay",
    "ParzenDisplay",
    "RungCurveDisplay",
    "SplitDisplay",
    "TrialsDisplay",
]
