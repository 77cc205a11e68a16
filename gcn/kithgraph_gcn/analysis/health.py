"""Measuring a `Health`: how much of each input a graph has, and how well the model does on its known values."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from kithgraph_core.diagnostics import SMALLEST_BIN
from kithgraph_core.health import Fit, Health, Input
from kithgraph_gcn.arrays import Floats
from kithgraph_gcn.features.target import Amount, Classes
from kithgraph_gcn.training.scene import Scene


def health(
    scene: Scene,
    target: Classes | Amount,
    name: str,
    outputs: Floats,
    gains: Mapping[tuple[str, str], float] | None = None,
) -> Health:
    """`outputs` has a row for everyone, and `gains` goes by an input's kind and name."""
    columns, rows = scene.features.columns, scene.folds.judged
    inputs = [
        Input(kind="known", name=name, count=int(scene.folds.fitted.sum()), strays=scene.strays),
        *(
            Input(
                kind="property", name=each.name, count=each.usable(columns[each.name]), strays=columns[each.name].strays
            )
            for each in scene.layout.features
        ),
        *(
            Input(kind="relationship", name=kind.name, count=ties.nnz // 2)
            for kind, ties in zip(scene.ties.kinds, scene.ties.undirected, strict=True)
        ),
    ]
    return Health(
        people=scene.people,
        inputs=tuple(each.model_copy(update={"gain": (gains or {}).get((each.kind, each.name), 0)}) for each in inputs),
        fit=_fit(target, scene.values[rows], outputs[rows]) if len(rows) >= SMALLEST_BIN else None,
    )


def _fit(target: Classes | Amount, values: Floats, outputs: Floats) -> Fit:
    if isinstance(target, Amount):
        # Amounts that have all left the model's range are held at one end of it, and so have no variance.
        errors = (outputs - values)[:, 0] ** 2 / max(values.var(), 0.01)
        typical = None if target.signed else float(target.decode(values.mean(axis=0))[0])
        score = 1 - float(errors.mean())
        return Fit(metric="R²", score=score, skill=score, margin=_margin(errors), typical=typical)
    if target.positive is not None and (fewer := values.sum(axis=0).min()) and values.any(axis=1).all():
        positive = values[:, target.positive] > 0
        ranks = pd.Series(outputs[:, target.positive]).rank()[positive]
        auc = float((ranks.mean() - (positive.sum() + 1) / 2) / (~positive).sum())
        return Fit(metric="AUC", score=auc, skill=2 * auc - 1, margin=4 * np.sqrt(auc * (1 - auc) / fewer))
    right, guess = values[np.arange(len(values)), outputs.argmax(axis=1)], values.mean(axis=0).max()
    lead = (right - guess) / max(1 - guess, 1 / len(right))
    return Fit(metric="accuracy", score=right.mean(), skill=lead.mean(), margin=_margin(lead))


def _margin(terms: NDArray[np.floating]) -> float:
    return float(2 * terms.std() / np.sqrt(len(terms)))
