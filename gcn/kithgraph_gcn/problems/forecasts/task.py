"""Whether something happens to a person within a window: two classes, scored by how well the people are ranked."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from kithgraph_gcn.arrays import Doubles, Mask, Rows
from kithgraph_gcn.evaluation.held_out import Errors
from kithgraph_gcn.evaluation.scorers.classes import auc_of
from kithgraph_gcn.features.kinds import Spelling
from kithgraph_gcn.tasks.classification import Classification

_TOP = 0.1  # the share of those at risk on whom precision is measured: as many as a manager could talk to


@dataclass(frozen=True, kw_only=True)
class Forecast(Classification):
    """The task of a forecast. It is never inferred from a property's values, so it is not among `TASKS`."""

    name = "forecast"

    @classmethod
    def at_rate(cls, rate: float) -> Self:
        shares, favour = (1 - rate, rate), np.ones(2, np.float32)
        return cls(spelling=Spelling(), classes=(False, True), keys=("false", "true"), shares=shares, favour=favour)

    @property
    def suffixes(self) -> tuple[str, ...]:
        return "", "_probability", "_until"


class AmountOutput(NamedTuple):
    """What is written for an amount. Its task is fitted later, to each origin's own examples."""

    name: str = "regression"
    suffixes: tuple[str, ...] = ("", "_low", "_high", "_mean", "_until")


def auc_or_none(happened: Mask, probabilities: Doubles) -> float | None:
    return auc_of(happened, probabilities) if 0 < happened.sum() < len(happened) else None


def scores_of(happened: NDArray[Any], said: Doubles) -> dict[str, Any]:
    """Gives the fields of a `Window` that say what happened, and how well that was forecast."""
    if happened.dtype == bool:
        return {"happened": int(happened.sum()), "auc": auc_or_none(happened, said)}
    return {"happened": float(happened.sum()), "auc": None, "error": np.abs(happened - said).sum() / max(len(said), 1)}


def metrics(happened: Mask, probabilities: Doubles, window: Rows) -> dict[str, float]:
    """Gives AUC, top-tenth precision and Brier score. Ranks are within a window, so a drifting rate earns nothing."""
    parts = [(happened[window == each], probabilities[window == each]) for each in np.unique(window)]
    aucs = [(auc, min(y.sum(), (~y).sum())) for y, p in parts if (auc := auc_or_none(y, p)) is not None]
    tops = [(y, _in_top(p)) for y, p in parts]
    return {
        "auc": float(np.average([auc for auc, _ in aucs], weights=[weight for _, weight in aucs])) if aucs else 0.5,
        "top_tenth": float(sum(y @ top for y, top in tops) / sum(top.sum() for _, top in tops)),
        "brier": float(((probabilities - happened) ** 2).mean()),
    }


def errors(happened: Mask, probabilities: Doubles) -> Errors:
    bias = probabilities - happened
    return Errors(np.abs(bias), bias, np.abs(bias), bias, None)


def _in_top(probabilities: Doubles) -> Doubles:
    """Gives 1 for the top tenth and 0 for the rest. People with equal scores at the cut-off share the last places."""
    places = max(1, round(_TOP * len(probabilities)))
    edge = np.sort(probabilities)[-places]
    above, level = probabilities > edge, probabilities == edge
    return np.asarray(above + level * (places - above.sum()) / level.sum())
