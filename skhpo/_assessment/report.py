"""The printed report of a nested assessment."""

from collections import Counter
from collections.abc import Iterator
from numbers import Integral, Real
from textwrap import fill, shorten
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from skhpo._analysis.paired import describe_interval
from skhpo._text_table import text_table

if TYPE_CHECKING:
    from skhpo._assessment.result import NestedResult

WIDTH = 88
MAX_ROWS = 12
FEW_DEGREES_OF_FREEDOM = 3


class Context(NamedTuple):
    """What the report tells beyond the result's own attributes."""

    periods: list[str] | None  # of the test blocks, for time-ordered splits
    baseline: str
    loss: str
    horizon: int
    ignores_dates: bool
    weighs_only_inner_scores: bool


def write_report(result: "NestedResult", context: Context) -> str:
    search = type(result.searches[0]).__name__
    kind = "time-ordered outer split" if context.periods else "outer split"
    title = f"Nested cross-validation of {search} on {_count(len(result.splits), kind)}"
    title += f"\nMetric: {result.metric} (higher is better)"
    findings = [
        *_score(result),
        *_optimism(result, context),
        *_comparison(result, context),
        *_edges(result),
        *_cautions(context),
    ]
    paragraphs = [
        title,
        _table(result, context),
        "\n".join(_winners(result)),
        *(fill(finding, WIDTH, break_on_hyphens=False) for finding in findings),
    ]
    return "\n\n".join(filter(None, paragraphs))


def _table(result: "NestedResult", context: Context) -> str:
    columns = {"split": [str(split) for split in range(len(result.splits))]}
    if context.periods:
        columns["test period"] = context.periods
    scores = {"outer score": result.outer_scores}
    if _inner_scores_compare(result, context):
        scores["inner score"] = result.inner_scores
    if result.baseline_scores is not None:
        scores["baseline"] = result.baseline_scores
    style = _score_format(np.concatenate(list(scores.values())))
    columns |= {name: [format(score, style) for score in each] for name, each in scores.items()}
    rows = [tuple(columns), *zip(*columns.values(), strict=True)]
    if len(rows) > MAX_ROWS + 1:
        rows[MAX_ROWS // 2 + 1 : 1 - MAX_ROWS // 2] = [("...",) * len(columns)]
    return text_table(rows)


def _winners(result: "NestedResult") -> Iterator[str]:
    names = list(dict.fromkeys(name for winner in result.best_params for name in winner))
    is_short = len(result.splits) <= MAX_ROWS
    if names:
        yield "Winners, by split:" if is_short else "Winners:"
    for name in names:
        values = [winner[name] for winner in result.best_params if name in winner]
        texts = [_value(winner[name]) if name in winner else "-" for winner in result.best_params]
        if len(set(texts)) == 1 and len(texts) > 1:
            text = f"always {texts[0]}"
        elif is_short:
            text = ", ".join(texts)
        elif all(isinstance(value, Real) for value in values):
            low, median, high = np.sort(values)[[0, len(values) // 2, -1]]
            text = f"{_value(low)} to {_value(high)}, median {_value(median)}"
        else:
            text = ", ".join(f"{text} ({n}x)" for text, n in Counter(texts).most_common(5))
        label = f"  {name.ljust(max(map(len, names)))}  "
        yield fill(text, WIDTH, initial_indent=label, subsequent_indent=" " * len(label))


def _score(result: "NestedResult") -> Iterator[str]:
    if n_undefined := np.sum(~np.isfinite(result.outer_scores)):
        yield f"Score: undefined on {_count(n_undefined, 'split')}, so there is no mean."
    elif len(result.splits) == 1:
        yield f"Score: {result.mean_score:.4g}. One split gives no interval."
    else:
        low, high = result.interval
        if result.metric.startswith("neg_") and result.outer_scores.max() <= 0:
            high = min(high, 0)  # no loss is negative
        interval = describe_interval((low, high), result.confidence)
        yield f"Score: {result.mean_score:.4g}, {interval}."


def _inner_scores_compare(result: "NestedResult", context: Context) -> bool:
    differ = context.periods or context.weighs_only_inner_scores
    return not differ and bool(np.isfinite(result.optimism).all())


def _optimism(result: "NestedResult", context: Context) -> Iterator[str]:
    if _inner_scores_compare(result, context):
        yield (
            f"Optimism: {result.optimism.mean():+.3g} (inner minus outer). The inner scores "
            "picked the winners, so the outer score is the one to report."
        )


def _cautions(context: Context) -> Iterator[str]:
    if context.ignores_dates:
        yield (
            "Dates: X is indexed by dates, which neither splitter reads. If the model is to "
            "forecast, these scores may be far too good: use PurgedTimeSeriesSplit at both levels."
        )
    if context.weighs_only_inner_scores:
        yield (
            "Weights: as in cross_validate, sample_weight reached the searches but not the outer "
            "scores. To weigh those, enable metadata routing and request it for the scorer."
        )


def _comparison(result: "NestedResult", context: Context) -> Iterator[str]:
    test = result.comparison
    if test is None or result.baseline_scores is None:
        return
    opening = f"Baseline: {context.baseline} scores {result.baseline_scores.mean():.4g}."
    if np.isnan(test.pvalue):
        yield f"{opening} A test needs defined scores on at least two splits."
        return
    if test.pvalue >= 1 - test.confidence:
        verdict = "The difference is not significant"
    else:
        winner = "tuned model" if test.mean_difference > 0 else "baseline"
        verdict = f"The {winner} is significantly better"
    is_ahead = test.mean_difference >= 0
    method, subject, is_higher = test.method, "score", is_ahead
    if result.losses is not None:
        method += f" on {test.n} times, horizon {context.horizon}"
        subject, is_higher = context.loss, not is_ahead
    low, high = test.interval
    interval = describe_interval((low, high) if is_ahead else (-high, -low), test.confidence)
    caveat = ""
    if test.df <= FEW_DEGREES_OF_FREEDOM:
        weakness = "has little power" if test.pvalue >= 1 - test.confidence else "is fragile"
        caveat = f" With {_count(int(test.df), 'degree')} of freedom the test {weakness}."
    yield (
        f"{opening} {verdict} (p = {test.pvalue:.2g}; {method}). The tuned model's {subject} is "
        f"{'higher' if is_higher else 'lower'} by {abs(test.mean_difference):.4g}, {interval}."
        f"{caveat}"
    )


def _edges(result: "NestedResult") -> Iterator[str]:
    if result.edges:
        found = "; ".join(
            f"{name} at the {edge.side} edge of its range ({_value(edge.bound)}) in "
            f"{edge.n_splits} of {len(result.splits)} splits"
            for name, edge in result.edges.items()
        )
        yield f"Range: the winner has {found}. Widen the range if it can go further."


def _score_format(values: Any) -> str:
    """One number of decimals, which gives the largest value four digits."""
    largest = np.abs(values[np.isfinite(values)]).max(initial=0)
    if not 1e-4 <= largest < 1e9:
        return ".4g"
    decimals = max(0, 3 - int(np.floor(np.log10(largest))))
    return f"z.{decimals}f"


def _value(value: Any) -> str:
    if isinstance(value, Real) and not isinstance(value, Integral):
        return f"{float(f'{value:.3g}'):g}"
    return shorten(str(value), 40, placeholder="...") if hasattr(value, "fit") else str(value)


def _count(n: Any, noun: str) -> str:
    return f"{n} {noun}{'' if n == 1 else 's'}"
