"""Where a known learner's good settings usually lie: its starts, its prior and its default space.

The ``*.toml`` files hold what ``benchmarks/priors/`` learned from public tables.
"""

from skhpo._learners.priors.kinds import final_learner
from skhpo._learners.priors.prior import BoosterPrior, Prior, prior_for
from skhpo._learners.priors.spaces import default_space

__all__ = ["BoosterPrior", "Prior", "default_space", "final_learner", "prior_for"]
