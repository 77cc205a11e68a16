"""What happened to each held-out person."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from kithgraph_gcn.arrays import Floats, Rows
from kithgraph_gcn.features.target import Amount, Doubles
from kithgraph_gcn.model.ensemble import Ensemble
from kithgraph_gcn.model.uncertainty import ClassSets


@dataclass(frozen=True)
class HeldOut:
    rows: Rows
    truth: Doubles
    outputs: Floats
    chosen: NDArray[np.intp]
    """The predicted class; zeros for a number."""
    error: Doubles
    """The absolute error in the target's units, a wild value held within the model's range; or 1 for a wrong class."""
    bias: Doubles
    residual: NDArray[np.floating]
    """`bias` on the model's own scale."""
    covered: NDArray[np.bool_]

    @classmethod
    def of(cls, ensemble: Ensemble, rows: Rows, truth: Doubles, outputs: Floats, written: pd.DataFrame) -> HeldOut:
        """`written` holds their properties, in the order of `Ensemble.frame`."""
        target, everyone = ensemble.target, np.arange(len(rows))
        if isinstance(target, Amount):
            held = target.encode(truth)[:, 0]
            bias = target.decode(outputs[:, 0]) - target.decode(held)
            low, high = written.iloc[:, 1].to_numpy(), written.iloc[:, 2].to_numpy()
            covered = (low <= truth) & (truth <= high)
            return cls(rows, truth, outputs, 0 * everyone, np.abs(bias), bias, outputs[:, 0] - held, covered)
        assert isinstance(ensemble.uncertainty, ClassSets)
        chosen, sets = ensemble.uncertainty.choose(outputs)
        watched = chosen if target.positive is None else np.full(len(rows), target.positive)
        bias = outputs[everyone, watched].astype(np.float64) - (truth == watched)
        covered = sets[everyone, truth.astype(int)] & (truth >= 0)
        return cls(rows, truth, outputs, chosen, (chosen != truth).astype(np.float64), bias, bias, covered)
