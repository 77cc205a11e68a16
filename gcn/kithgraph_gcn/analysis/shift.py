"""Whether the people without a value are like those with one."""

import numpy as np
from numpy.typing import NDArray

from kithgraph_gcn.training.forest import bagged
from kithgraph_gcn.training.scene import Scene

_ROWS, _LEAST, _UNLIKE = 1500, 20, 0.8


def shift_note(scene: Scene, unlabelled: NDArray[np.bool_]) -> str | None:
    """A warning, if trees can tell the two groups apart by their features and ties."""
    groups = [scene.folds.sample(np.flatnonzero(group), _ROWS) for group in (scene.folds.fitted, unlabelled)]
    if min(map(len, groups)) < _LEAST:
        return None
    rows = np.concatenate(groups)
    auc = told_apart(np.hstack([scene.x[rows], scene.around(rows)]), unlabelled[rows])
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
