"""A ridge regression on every tag and word. The dense features hold only the commonest, and components of the rest."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array, hstack

from kithgraph_gcn.arrays import Floats, Rows
from kithgraph_gcn.data.labels import VisibleLabels
from kithgraph_gcn.data.tensors import GraphTensors
from kithgraph_gcn.problems.values.estimators.base import CrossFitted, View

_PENALTIES = (0.1, 1, 10)  # L2 penalties to try: from tags that nearly decide the value, to tags that only hint at it
_DENSE_SCALE = 0.1  # shrinks the dense columns, which are far larger than a rare tag's and would slow the solver
_RANGE = (0.005, 0.995)  # quantiles of the known values: on a log scale, a sum of tags can overshoot by millions
_HOLD_OUT_EVERY = 5  # one person in this many is held out to choose the penalty


@dataclass(frozen=True, kw_only=True)
class Ridge(CrossFitted):
    """Predicts a number. A member is one array: the slopes, the intercept, and the least and greatest prediction."""

    name = "a regression on every tag and word"

    def fit_member(self, tensors: GraphTensors, labels: VisibleLabels, fold: int, seed: int) -> Floats:
        split = labels.examples.split
        rows = np.flatnonzero(split.visible_to(fold))
        x, y = _inputs(tensors, labels, fold, rows), labels.examples.values[rows, 0]
        checks = np.arange(len(rows)) % _HOLD_OUT_EVERY == 0
        errors = [_applied(_fitted(x[~checks], y[~checks], each), x[checks]) - y[checks] for each in _PENALTIES]
        return _fitted(x, y, _PENALTIES[int(np.square(errors).sum(axis=1).argmin())])

    def predict_member(
        self, member: int, tensors: GraphTensors, labels: VisibleLabels, views: list[View]
    ) -> list[Floats]:
        return [_applied(self.members[member], _inputs(tensors, labels, fold, rows))[:, None] for fold, rows in views]


def _inputs(tensors: GraphTensors, labels: VisibleLabels, fold: int | None, rows: Rows) -> csr_array:
    flags = [encoder.flags(tensors.columns[name].taken(rows)) for name, encoder in tensors.reduced_bags.items()]
    dense = np.hstack([tensors.x[rows], labels.known_value_means(fold, rows).reshape(len(rows), -1)])
    return hstack([*flags, csr_array(_DENSE_SCALE * dense)], format="csr")


def _fitted(x: csr_array, y: Floats, penalty: float) -> Floats:
    from sklearn import linear_model

    fitted = linear_model.Ridge(penalty, solver="lsqr").fit(x, y)
    return np.append(fitted.coef_, [fitted.intercept_, *np.quantile(y, _RANGE)]).astype(np.float32)


def _applied(slopes: Floats, x: csr_array) -> Floats:
    intercept, least, most = slopes[-3:]
    return np.asarray(np.clip(x @ slopes[:-3] + intercept, least, most), np.float32)
