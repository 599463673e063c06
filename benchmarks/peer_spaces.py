"""One of our spaces in the spelling of each peer. None of them has conditions."""

from optuna import distributions

from skhpo import Categorical, Integer, Real


def for_sklearn(space):
    return _spell(space, Real, Integer, Categorical)


def for_optuna(space):
    return _spell(
        space,
        distributions.FloatDistribution,
        distributions.IntDistribution,
        distributions.CategoricalDistribution,
    )


def for_flaml(space):
    from flaml import tune

    def real(low, high, log):
        return (tune.loguniform if log else tune.uniform)(low, high)

    def integer(low, high, log):
        return (tune.lograndint if log else tune.randint)(low, high + 1)

    return _spell(space, real, integer, tune.choice)


def for_skopt(space):
    import skopt.space

    def with_prior(kind):
        return lambda low, high, log: kind(low, high, "log-uniform" if log else "uniform")

    ranges = map(with_prior, (skopt.space.Real, skopt.space.Integer))
    return _spell(space, *ranges, skopt.space.Categorical)


def _spell(space, real, integer, categorical):
    return {
        name: categorical(each.choices)
        if each.choices
        else (integer if isinstance(each, Integer) else real)(*each.bounds, log=each.log)
        for name, each in space.items()
    }
