"""Scores of predictions against known values."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from kithgraph_core.diagnostics import SMALLEST_BIN
from kithgraph_core.evaluation import Score
from kithgraph_gcn.arrays import Floats
from kithgraph_gcn.features.target import Amount, Classes, Doubles

POOLED = "all others"


def macro_f1(truth: NDArray[np.intp], chosen: NDArray[np.intp]) -> float:
    from sklearn.metrics import f1_score

    return float(f1_score(truth, chosen, labels=np.unique(truth), average="macro", zero_division=0))


def score_classes(target: Classes, truth: NDArray[np.intp], chosen: NDArray[np.intp], probabilities: Floats) -> Score:
    from sklearn.metrics import roc_auc_score

    metrics = {"accuracy": float((chosen == truth).mean()), "macro_f1": macro_f1(truth, chosen)}
    if target.positive is not None and 0 < (truth == target.positive).mean() < 1:
        metrics["auc"] = float(roc_auc_score(truth == target.positive, probabilities[:, target.positive]))
    names = pd.Series(truth).map(public_names(target, truth)).fillna(POOLED)
    return Score(metrics=metrics, recall=pd.Series(chosen == truth).groupby(names).mean().to_dict())


def score_amount(target: Amount, truth: Doubles, standard: Floats) -> Score:
    """`r2_log` is R² on the compressed scale of a heavy-tailed target, where no wild value rules."""
    predicted = target.decode(standard[:, 0])
    metrics = {"r2": _r2(truth, predicted), "mae": float(np.abs(truth - predicted).mean())}
    if target.scale != "linear":
        metrics["r2_log"] = _r2(target.encode(truth)[:, 0], standard[:, 0])
    return Score(metrics=metrics)


def losses(target: Classes | Amount, truth: Doubles, outputs: Floats) -> Floats:
    """Each person's squared error on the model's scale: for classes, the Brier score."""
    return np.asarray(((outputs - target.encode(truth)) ** 2).sum(axis=1))


def clear_gain(before: Floats, after: Floats, least: float = 0.01) -> bool:
    """A paired test: `after` is lower by two standard errors, and by the share `least` of `before`."""
    gain = before - after
    return bool(gain.mean() > max(2 * gain.std() / np.sqrt(len(gain)), least * before.mean()))


def public_names(target: Classes, truth: NDArray[np.intp]) -> dict[int, str]:
    """By code, what a run's record may call the classes that it does not pool. Two classes are always told apart."""
    sizes = np.bincount(truth[truth >= 0], minlength=target.outputs)
    names = {code: class_name(target, code) for code in range(target.outputs) if sizes[code] >= SMALLEST_BIN}
    if target.positive is None:
        return names
    if "true" in target.keys:
        return {code: class_name(target, code) for code in range(2)}
    return {target.positive: "the rarer class", 1 - target.positive: "the commoner class"} | names


def class_name(target: Classes, code: int) -> str:
    value = target.values[code]
    return str(value).lower() if isinstance(value, bool) else str(value)


def _r2(truth: NDArray[np.floating], predicted: NDArray[np.floating]) -> float:
    return float(1 - ((truth - predicted) ** 2).mean() / truth.var()) if truth.var() else 0.0
