"""Hyperparameter search for scikit-learn that fits less."""

from skhpo._analysis.importances import param_importances
from skhpo._analysis.one_standard_error import one_standard_error
from skhpo._assessment.compare import compare_models
from skhpo._assessment.nested import nested_cross_validate
from skhpo._assessment.statistics.forecast_tests import clark_west, diebold_mariano
from skhpo._assessment.window import TrainingWindow
from skhpo._evaluation.journal import read_journal
from skhpo._learners.priors import default_space
from skhpo._plot.beliefs.gaussian_process import GaussianProcessDisplay
from skhpo._plot.beliefs.parzen import ParzenDisplay
from skhpo._plot.blocks import BlockScoresDisplay
from skhpo._plot.boosting import BoostingCurveDisplay
from skhpo._plot.brackets import BracketDisplay
from skhpo._plot.convergence import ConvergenceDisplay
from skhpo._plot.effects import EffectsDisplay
from skhpo._plot.importances import ImportanceDisplay
from skhpo._plot.pareto import ParetoDisplay
from skhpo._plot.rungs import RungCurveDisplay
from skhpo._plot.trials import TrialsDisplay
from skhpo._plot.validation.forecasts import ForecastDisplay
from skhpo._plot.validation.nested import NestedScoresDisplay
from skhpo._plot.validation.splits import SplitDisplay
from skhpo._search.blocked import BlockedGridSearchCV
from skhpo._search.hyperband import HyperbandSearchCV
from skhpo._search.model_based import GPBayesSearchCV, TPESearchCV
from skhpo._search.predicting.ensemble import SearchEnsemble
from skhpo._space import Categorical, Derived, Integer, Real
from skhpo._split import PurgedKFold, PurgedTimeSeriesSplit
from skhpo._strategy.hyperband.brackets import hyperband_schedule

__all__ = [
    "BlockScoresDisplay",
    "BlockedGridSearchCV",
    "BoostingCurveDisplay",
    "BracketDisplay",
    "Categorical",
    "ConvergenceDisplay",
    "Derived",
    "EffectsDisplay",
    "ForecastDisplay",
    "GPBayesSearchCV",
    "GaussianProcessDisplay",
    "HyperbandSearchCV",
    "ImportanceDisplay",
    "Integer",
    "NestedScoresDisplay",
    "ParetoDisplay",
    "ParzenDisplay",
    "PurgedKFold",
    "PurgedTimeSeriesSplit",
    "Real",
    "RungCurveDisplay",
    "SearchEnsemble",
    "SplitDisplay",
    "TPESearchCV",
    "TrainingWindow",
    "TrialsDisplay",
    "clark_west",
    "compare_models",
    "default_space",
    "diebold_mariano",
    "hyperband_schedule",
    "nested_cross_validate",
    "one_standard_error",
    "param_importances",
    "read_journal",
]
