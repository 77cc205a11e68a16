"""Scores of predictions against known values."""

import numpy as np
from numpy.typing import NDArray

from kithgraph_core.evaluation import Score
from kithgraph_gcn.arrays import Floats
from kithgraph_gcn.features.target import Amount, Classes, Doubles


def macro_f1(truth: NDArray[np.intp], chosen: NDArray[np.intp]) -> float:
    from sklearn.metrics import f1_score

    return float(f1_score(truth, chosen, labels=np.unique(truth), average="macro", zero_division=0))


def score_classes(target: Classes, truth: NDArray[np.intp], chosen: NDArray[np.intp], probabilities: Floats) -> Score:
    from sklearn.metrics import roc_auc_score

    metrics = {"accuracy": float((chosen == truth).mean()), "macro_f1": macro_f1(truth, chosen)}
    if target.positive is not None and 0 < (truth == target.positive).mean() < 1:
        metrics["auc"] = float(roc_auc_score(truth == target.positive, probabilities[:, target.positive]))
    present = [int(code) for code in np.unique(truth) if code >= 0]
    recall = {class_name(target, code): float((chosen[truth == code] == code).mean()) for code in present}
    return Score(metrics=metrics, recall=dict(sorted(recall.items())))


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


def class_name(target: Classes, code: int) -> str:
    value = target.values[code]
    return str(value).lower() if isinstance(value, bool) else str(value)


def _r2(truth: NDArray[np.floating], predicted: NDArray[np.floating]) -> float:
    return float(1 - ((truth - predicted) ** 2).mean() / truth.var()) if truth.var() else 0.0
