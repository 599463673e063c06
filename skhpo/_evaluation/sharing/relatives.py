"""The models of candidates that share one fit, where that is more than cutting one learner down."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

from skhpo._evaluation.sharing.planning import Fit, Member
from skhpo._evaluation.sharing.rows import private_rows
from skhpo._evaluation.sharing.stages import Memo, Stage
from skhpo._evaluation.sharing.stand_ins import StandIns
from skhpo._evaluation.training import Trainer
from skhpo._learners import Rows


class Relative(NamedTuple):
    member: Member
    model: Any
    stage: Stage  # the model predicts on these very rows
    fitted: bool  # whether it took more than the others had done


def on_path(fit: Fit, trainer: Trainer, stage: Stage) -> Iterator[Relative]:
    """The members that one regularisation path answers for."""
    links = [fit.finals[member.job] for member in fit.members]
    penalties = [link.parts.penalty for link in links if link.parts and link.parts.penalty]
    step, models = links[0].step, {}
    with suppress(Exception):
        rows = Rows(
            stage.X_fit, stage.y_fit, trainer.arguments(step).get("fit", {}), stage.X_scored
        )
        values = (penalty.value for penalty in penalties)
        models = penalties[0].path.by_value(trainer.build(step), values, rows)
    for member, penalty in zip(fit.members, penalties, strict=True):
        if penalty.value in models:
            yield Relative(member, models[penalty.value], stage, fitted=False)


def in_wrapper(
    fit: Fit, trainer: Trainer, shared: Memo, own: Memo, fresh_stage: Callable[[], Stage]
) -> Iterator[Relative]:
    """The members whose wrappers can be fitted with stand-ins for their parts."""
    roots = [link.parts for link in fit.finals.values() if link.parts]
    stage = None
    for member in fit.members:
        with suppress(Exception):
            if stage is None or shared.is_spoiled:
                stage = fresh_stage()
            link, quick = fit.finals[member.job], bool(stage.X_scored)
            stand_ins = StandIns(link, trainer.seed, shared, own, roots, quick=quick)
            data = stage.X_fit, private_rows(stage.y_fit)
            model = replace(trainer, params=member.params).final(link.step, *data, None, stand_ins)
            model = stand_ins.reading(model, stage.X_scored)
            yield Relative(member, model, stage, stand_ins.has_fitted)
