"""An amount's expected value. A prediction is a median, and medians of a long-tailed amount add up to too little."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from kithgraph_gcn.arrays import Doubles, Rows
from kithgraph_gcn.records import record

_STRATA, _PEOPLE_A_STRATUM = 3, 30  # low, middling and high predictions err differently; fewer people show only noise


def strata_cuts(predictions: NDArray[np.floating]) -> Doubles:
    """Gives the predictions at which people are divided into strata of equal size."""
    count = int(np.clip(len(predictions) // _PEOPLE_A_STRATUM, 1, _STRATA))
    return np.quantile(predictions.astype(np.float64), np.arange(1, count) / count) if count > 1 else np.empty(0)


@dataclass(frozen=True)
class Rectifier:
    """Corrects expected values by the held-out errors of people with a similar prediction.

    This is the survey statistician's model-assisted estimator, also known as prediction-powered inference. Within a
    stratum, each person takes a part of the correction in proportion to the width of their interval.
    """

    cuts: Doubles
    slopes: Doubles

    @classmethod
    def fit(cls, predictions: NDArray[np.floating], errors: Doubles, widths: Doubles, weights: Doubles) -> Self:
        """Fits the correction that makes the weighted `errors`, actual less expected, add up to 0 in each stratum."""
        cuts, weights, errors = strata_cuts(predictions), weights * ~np.isnan(errors), np.nan_to_num(errors)
        strata: Rows = np.searchsorted(cuts, predictions)
        missed, room = (np.bincount(strata, weights * each, len(cuts) + 1) for each in (errors, widths))
        return cls(cuts, np.divide(missed, room, out=np.zeros(len(room)), where=room > 0))

    def __call__(self, predictions: NDArray[np.floating], widths: Doubles) -> Doubles:
        return np.asarray(self.slopes[np.searchsorted(self.cuts, predictions)] * widths)


RECTIFIER = record(Rectifier, cuts="cuts", slopes="slopes")
