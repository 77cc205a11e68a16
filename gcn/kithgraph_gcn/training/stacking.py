"""Stacking: the weights with which several models' out-of-fold predictions are best averaged."""

import numpy as np
import scipy

from kithgraph_gcn.arrays import Doubles

_EVEN = 2.0  # a ridge penalty that pulls towards equal weights as hard as this many people


def least_squares_weights(errors: Doubles) -> Doubles:
    """Finds weights that sum to 1 by non-negative least squares. `errors` is [people, width, parts]."""
    parts = errors.shape[-1]
    flat = errors.reshape(-1, parts)
    scale = np.sqrt((flat**2).sum(axis=0).min() / len(errors)) + 1e-9
    system = np.vstack([np.linalg.qr(flat / scale, mode="r"), np.sqrt(_EVEN) * np.eye(parts), np.ones(parts)])
    weights = scipy.optimize.nnls(system, np.eye(len(system))[-1])[0]
    return np.asarray(weights / weights.sum())
