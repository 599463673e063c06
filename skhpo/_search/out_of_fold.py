"""Predictions for the test rows of a search's own splits."""

from skhpo._evaluation.jobs import Problem
from skhpo._search.plan import Plan
from skhpo._search.splits import Inputs


class OutOfFoldMixin:
    def _remember(self, problem: Problem, inputs: Inputs, plan: Plan) -> None:
        """Keep what it takes to fit on the same splits again."""
