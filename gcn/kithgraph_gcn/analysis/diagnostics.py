"""The binned figures behind the report's charts."""

import numpy as np
import pandas as pd

from kithgraph_core.diagnostics import SMALLEST_BIN, Bin, Confusion, Curve, Diagnostics
from kithgraph_gcn.analysis.held_out import HeldOut
from kithgraph_gcn.analysis.importance import importance
from kithgraph_gcn.analysis.metrics import POOLED, class_name
from kithgraph_gcn.arrays import Rows
from kithgraph_gcn.features.target import Amount, Classes, Doubles
from kithgraph_gcn.model.ensemble import Ensemble
from kithgraph_gcn.training.loop import TrainedNetwork
from kithgraph_gcn.training.race import Part
from kithgraph_gcn.training.scene import Scene

_MAX_CLASSES, _CURVE_POINTS = 60, 60


def diagnose(ensemble: Ensemble, scene: Scene, held: HeldOut, gcn: Part) -> Diagnostics:
    target, degree = ensemble.target, np.diff(scene.ties.together.indptr)[held.rows]
    confidence = held.outputs[np.arange(len(held.rows)), held.chosen].astype(np.float64)
    if isinstance(target, Amount):
        by_prediction = [_amount_bin(target, held, rows) for rows in _bins(confidence, 20)]
    else:
        by_prediction = [_bin(held, rows, confidence, 1 - held.error) for rows in _bins(confidence, 10)]
    return Diagnostics(
        by_prediction=tuple(by_prediction),
        by_degree=tuple(_bin(held, rows, degree, held.error) for rows in _bins(degree, 8)),
        confusion=_confusion(target, held) if isinstance(target, Classes) else None,
        importance=importance(ensemble, scene, held),
        curve=_curve(gcn),
        compressed=isinstance(target, Amount) and target.scale != "linear",
    )


def _bins(values: Doubles, most: int) -> list[Rows]:
    """Runs of about equal size, none too small, that never part equal values."""
    order = np.argsort(values, kind="stable")
    ordered, size, ends = values[order], max(2 * SMALLEST_BIN, len(values) // most), [0]
    while len(values) - (end := ends[-1] + size) >= SMALLEST_BIN:
        end = int(np.searchsorted(ordered, ordered[end - 1], side="right"))
        if len(values) - end < size / 2:
            break
        ends.append(end)
    return np.split(order, ends[1:]) if len(values) >= SMALLEST_BIN else []


def _bin(held: HeldOut, rows: Rows, x: Doubles, y: Doubles) -> Bin:
    return Bin(people=len(rows), x=x[rows].mean(), y=y[rows].mean(), coverage=held.covered[rows].mean())


def _amount_bin(target: Amount, held: HeldOut, rows: Rows) -> Bin:
    actual = target.encode(held.truth[rows])
    mean, spread = actual.mean(), actual.std()
    x, y, low, high = target.decode(np.array([held.outputs[rows].mean(), mean, mean - spread, mean + spread]))
    return Bin(people=len(rows), x=x, y=y, low=low, high=high, coverage=held.covered[rows].mean())


def _confusion(target: Classes, held: HeldOut) -> Confusion:
    sizes = pd.Series(held.truth.astype(int)).value_counts()
    shown = [code for code, size in sizes.items() if size >= SMALLEST_BIN and code >= 0][:_MAX_CLASSES]
    while shown and 0 < len(held.rows) - sizes[shown].sum() < SMALLEST_BIN:
        shown.pop()
    pooled = len(sizes) - len(shown)
    place = np.full(target.outputs + 1, len(shown))
    place[shown] = range(len(shown))
    counts = np.zeros((len(shown) + 1,) * 2, int)
    np.add.at(counts, (place[held.truth.astype(int)], place[held.chosen]), 1)
    count = len(shown) + bool(pooled)
    return Confusion(
        classes=(*(class_name(target, code) for code in shown), *([POOLED] if pooled else [])),
        pooled=pooled,
        people=counts.sum(axis=1)[:count].tolist(),
        counts=tuple(
            tuple(None if 0 < n < SMALLEST_BIN else n for n in row) for row in counts[:count, :count].tolist()
        ),
    )


def _curve(part: Part) -> Curve:
    member = part.members[0]
    assert isinstance(member, TrainedNetwork)
    epochs, training, stopping = zip(*member.curve[:: 1 + len(member.curve) // _CURVE_POINTS], strict=True)
    return Curve(name=part.name, epochs=epochs, training=training, stopping=tuple(filter(None, stopping)))
