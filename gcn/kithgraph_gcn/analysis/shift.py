"""Whether the people without a value are like those with one."""

import numpy as np
from numpy.typing import NDArray

from kithgraph_gcn.data.examples import Examples
from kithgraph_gcn.data.tensors import GraphTensors
from kithgraph_gcn.forest import bagged

_ROWS, _LEAST = 1500, 20  # of each group: enough for an AUC, and too few for one
_UNLIKE = 0.8  # the AUC at which the two overlap too little for one to speak for the other


def shift_note(tensors: GraphTensors, examples: Examples) -> str | None:
    """A warning, if trees can tell the two groups apart by their features and ties."""
    split, unlabelled = examples.split, ~examples.labelled
    groups = [split.sample(np.flatnonzero(group), _ROWS) for group in (split.train, unlabelled)]
    if min(map(len, groups)) < _LEAST:
        return None
    rows = np.concatenate(groups)
    auc = told_apart(np.hstack([tensors.x[rows], tensors.around(rows)]), unlabelled[rows])
    if auc < _UNLIKE:
        return None
    return (
        f"The unlabelled people are unlike the labelled ones (they can be told apart with AUC {auc:.2f}), "
        "so neither these scores nor the intervals and sets carry over to them."
    )


def told_apart(x: NDArray[np.float32], groups: NDArray[np.integer | np.bool_]) -> float:
    """The mean AUC with which trees, fitted on every other row, recognise each group in the rest."""
    from sklearn.metrics import roc_auc_score

    members = (groups[:, None] == np.unique(groups)).astype(np.float32)
    guesses = np.empty_like(members)
    order = np.argsort(groups, kind="stable")
    for fit, rest in ((order[::2], order[1::2]), (order[1::2], order[::2])):
        guesses[rest] = bagged(x[fit], members[fit], 0, count=30, leaf=5)(x[rest])
    return float(roc_auc_score(members, guesses, average="weighted"))
