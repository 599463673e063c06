"""Quadratic surfaces of a booster's regret, rounds and cost, with each table's own departures."""

from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np
from designs import BOOSTER_RANGES

from skhpo._learners.priors.boosters import quantities
from skhpo._learners.priors.surface import Surface, coordinates

TABLE_RANGES = {"rows": (500, 12000), "features": (4, 73), "classes": (1, 2)}
SETTING_QUANTITIES = [
    "rate",
    "leaves",
    "size",
    "leaf_rows",
    "subsample",
    "colsample",
    "l1",
    "l2",
    "split_noise",
]
N_FACTORS = 6
# The spread of the coefficients before any data: of linear terms, of products, and of terms that
# involve the table. They were chosen by leaving tables out.
SPREAD_LINEAR, SPREAD_PRODUCT, SPREAD_TABLE = 0.5, 0.25, 0.1
PRIOR_TABLES = 10  # what that spread counts for, in the covariance across tables


def as_quantities(learner, settings, fit):
    """`fit` is any record of the table."""
    columns = {name: np.array([each[name] for each in settings]) for name in settings[0]}
    columns["subsample_freq"] = 1
    return quantities(learner, columns, fit["n_rows"], fit["n_features"], fit["classify"])


def ranges_for(learner):
    """The range of each quantity that the learner's design varies."""
    ends = [{name: getattr(span, end) for name, span in BOOSTER_RANGES[learner].items()}
            for end in ("low", "high")]  # fmt: skip
    found = [
        as_quantities(learner, ends, {"n_rows": 1, "n_features": 1, "classify": classify})
        for classify in (False, True)
    ]
    ranges = {}
    for name in SETTING_QUANTITIES:
        values = np.ravel([each.get(name, 0) for each in found])
        if name == "size" and "max_depth" in ends[0]:
            ranges[name] = (2, 1024)
        elif name == "size" and "depth" not in ends[0]:  # CatBoost's trees are always full
            ranges[name] = (2, 256)
        elif name != "size" and np.ptp(values):
            ranges[name] = (float(values.min()), float(values.max()))
    return ranges | TABLE_RANGES


@dataclass
class Fit:
    """A table's values are its level, plus terms times (mean + departure), plus noise."""

    mean: np.ndarray
    covariance: np.ndarray  # of the departures
    noise: float  # a variance
    departures: np.ndarray
    levels: np.ndarray


def fit_tables(terms, values, spread, departs, n_steps=25):
    """Empirical Bayes by expectation maximisation. `terms` has shape (tables, settings, terms)."""
    X = terms - terms.mean(axis=1, keepdims=True)
    y = values - values.mean(axis=1, keepdims=True)
    Z = X[:, :, departs]
    ZZ, ZX, Zy = Z.mT @ Z, Z.mT @ X, Z.mT @ y[..., None]
    XX, Xy = (X.mT @ X).sum(axis=0), (X.mT @ y[..., None]).sum(axis=0)
    covariance = before = np.diag((spread[departs] / 2.5) ** 2)
    noise = y.var() / 4
    for _ in range(n_steps):
        posterior = np.linalg.inv(ZZ / noise + np.linalg.inv(covariance))
        gain = ZX.mT @ posterior / noise
        precision = XX - (gain @ ZX).sum(axis=0) + noise * np.diag(spread**-2.0)
        mean = np.linalg.solve(precision, Xy - (gain @ Zy).sum(axis=0))
        departures = posterior @ (Zy - ZX @ mean) / noise
        scatter = (departures @ departures.mT + posterior).sum(axis=0)
        covariance = (scatter + PRIOR_TABLES * before) / (len(y) + PRIOR_TABLES)
        errors = y - (X @ mean + Z @ departures)[..., 0]
        noise = ((errors**2).sum() + (ZZ * posterior).sum()) / (y.size - len(y))
    levels = (values - (terms @ mean + terms[:, :, departs] @ departures)[..., 0]).mean(axis=1)
    return Fit(mean[:, 0], covariance, noise, departures[..., 0], levels)


class Surfaces:
    """What one booster's results say of any setting, on their tables and on new ones."""

    def __init__(self, results):
        self.results, self.ranges = results, ranges_for(results.learner)
        own = [name for name in self.ranges if name not in TABLE_RANGES]
        products = ["*".join(pair) for pair in combinations_with_replacement(own, 2)]
        with_table = [f"{name}*{other}" for other in TABLE_RANGES for name in own]
        self.names = own + products + with_table
        self.departs = np.arange(len(self.names)) < len(own + products)
        counts = [len(own), len(products), len(with_table)]
        spread = np.repeat([SPREAD_LINEAR, SPREAD_PRODUCT, SPREAD_TABLE], counts)
        self.terms = self.terms_of(results.settings, results)
        values = {
            "regret": results.regret,
            "log_rounds": np.log(results["best_rounds"]),
            "log_cost": np.log(results["seconds"] / results["rounds"]),
            "log_seconds": np.log(results.cost),
        }
        self.fits = {k: fit_tables(self.terms, v, spread, self.departs) for k, v in values.items()}

    def points_of(self, settings, results):
        found = (as_quantities(results.learner, settings, row[0]) for row in results.fits)
        return np.array([coordinates(each, self.ranges) for each in found])

    def terms_of(self, settings, results):
        surface = Surface(dict.fromkeys(self.names, 0.0), list(self.ranges))
        return np.array([surface.terms(points) for points in self.points_of(settings, results)])

    def on_own_tables(self, name, settings):
        fit, terms = self.fits[name], self.terms_of(settings, self.results)
        own = (terms[:, :, self.departs] @ fit.departures[..., None])[..., 0]
        return fit.levels[:, None] + terms @ fit.mean + own

    def expected(self, name):
        """The coefficients for a new table, by term."""
        fit = self.fits[name]
        # The tables' levels, with their departures' averages, against the tables' descriptions.
        own = self.terms[:, :, self.departs].mean(axis=1) * fit.departures
        levels = fit.levels + own.sum(axis=1)
        table = self.points_of(self.results.settings, self.results)[:, 0, -len(TABLE_RANGES) :]
        X = np.column_stack([np.ones(len(table)), table])
        ridge = np.diag([0.0, *np.full(len(TABLE_RANGES), 0.5)])
        coefficients = [*np.linalg.solve(X.T @ X + ridge, X.T @ levels), *fit.mean]
        return dict(zip(["1", *TABLE_RANGES, *self.names], coefficients, strict=True))

    def factors(self):
        """The regret's coefficients, with those of its principal components, and what is left."""
        fit = self.fits["regret"]
        Z = self.terms[:, :, self.departs]
        centred = (Z - Z.mean(axis=1, keepdims=True)).reshape(-1, Z.shape[2])
        root = np.linalg.cholesky(fit.covariance)
        variances, directions = np.linalg.eigh(np.cov(centred @ root, rowvar=False))
        loadings = root @ directions[:, ::-1][:, :N_FACTORS]
        loadings *= np.sign(loadings[np.abs(loadings).argmax(axis=0), range(N_FACTORS)])
        by_term = dict(zip(self.names, loadings, strict=False))
        by_term["1"] = -Z.mean(axis=(0, 1)) @ loadings
        coefficients = {
            term: [mean, *by_term.get(term, np.zeros(N_FACTORS))]
            for term, mean in self.expected("regret").items()
        }
        return coefficients, float(np.sqrt(fit.noise + variances[:-N_FACTORS].sum()))
