"""scikit-learn's trees as plain arrays, since its own objects do not load across versions."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.special import softmax

from kithgraph_gcn.arrays import Floats, Rows, chunks
from kithgraph_gcn.records import record
from kithgraph_gcn.threads import in_threads, one_thread

MAX_BOOSTED_OUTPUTS = 10  # Boosting grows a tree for each output in every round, so more would be slow.
_DEPTH = 6  # the greatest depth of a boosted tree
_MAX_LEAF_CELLS = 400_000  # leaves times outputs, which bounds a forest's file
_SELECTION_ROWS = 8000  # enough rows for forward selection to rank the columns
_RIDGE = 0.3  # a penalty, as a share of a column's variance, so that a near copy of a picked column gains little
_NODES_AT_ONCE = 165_000  # rows times trees: a step fits the processor's cache, and is long enough to repay a thread


@dataclass(frozen=True)
class Forest:
    """A tree ensemble. It predicts `link` of `base` plus the leaves that a row reaches. A leaf is its own child."""

    roots: NDArray[Any]
    feature: NDArray[Any]
    threshold: NDArray[Any]
    children: NDArray[Any]
    value: NDArray[Any]
    base: NDArray[Any]
    depth: int
    link: Literal["identity", "softmax"]

    def __call__(self, x: Floats) -> Floats:
        feature, children, trees = self.feature.astype(np.intp), self.children.astype(np.intp).ravel(), len(self.roots)

        def summed(rows: slice) -> Floats:
            part = np.ascontiguousarray(x[rows])
            first = np.repeat(np.arange(len(part)) * part.shape[1], trees)
            node = np.tile(self.roots.astype(np.intp), len(part))
            for _ in range(self.depth):
                right = part.take(feature.take(node) + first) > self.threshold.take(node)
                node = children.take(2 * node + right)
            leaves = csr_array(
                (np.ones(len(node), np.float32), node, trees * np.arange(len(part) + 1)), (len(part), len(feature))
            )
            return np.asarray(leaves @ self.value)

        none = np.empty((0, len(self.base)), np.float32)
        outputs = np.vstack([none, *in_threads(summed, chunks(len(x), max(1, _NODES_AT_ONCE // trees)))])
        outputs += self.base
        return softmax(outputs, axis=1) if self.link == "softmax" else outputs


FOREST = record(
    Forest,
    roots="roots",
    feature="feature",
    threshold="threshold",
    children="children",
    value="value",
    base="base",
    depth="depth",
    link="link",
)


def boosted(
    x: Floats, y: NDArray[Any], seed: int, rounds: int, rate: float, classes: int | None = None, **settings: Any
) -> Forest:
    """Fits histogram gradient boosting to a number or to class codes. It reads scikit-learn's private attributes."""
    from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

    model = (HistGradientBoostingClassifier if classes else HistGradientBoostingRegressor)(
        learning_rate=rate,
        max_iter=rounds,
        max_depth=_DEPTH,
        max_leaf_nodes=int(np.clip(len(x) // 100, 4, 24)),
        min_samples_leaf=int(np.clip(len(x) // 20, 2, 20)),
        l2_regularization=2.0,
        max_features=0.3 if x.shape[1] > 12 else 1.0,
        max_bins=63,
        early_stopping=False,
        random_state=seed,
        **settings,
    )
    with one_thread("sklearn"):
        fitted = model.fit(x, y)
    trees, unit = [], np.eye(classes or 1)[-fitted.n_trees_per_iteration_ :]
    for predictors in fitted._predictors:
        for predictor, column in zip(predictors, unit, strict=True):
            n = predictor.nodes
            value = n["value"][:, None] * column
            trees.append((n["is_leaf"] > 0, n["feature_idx"], n["num_threshold"], n["left"], n["right"], value))
    return _as_forest(trees, fitted._baseline_prediction[0] @ unit, _DEPTH, "softmax" if classes else "identity")


def bagged(x: Floats, values: Floats, seed: int, count: int, leaf: int = 3, share: float = 0) -> Forest:
    """Fits extremely randomised trees. Each split tries `share` of the d columns, and at least 2√d of them."""
    from sklearn import config_context
    from sklearn.ensemble import ExtraTreesRegressor

    outputs = values.shape[1]
    fitted = ExtraTreesRegressor(
        count,
        max_depth=20,
        min_samples_leaf=leaf,
        max_features=min(1.0, max(2 / np.sqrt(x.shape[1]), share)),
        max_leaf_nodes=max(16, min(512, _MAX_LEAF_CELLS // (count * outputs))),
        random_state=seed,
    )
    with config_context(skip_parameter_validation=True):  # Validation costs more than growing a small tree.
        fitted.fit(x, values.squeeze(1) if outputs == 1 else values)
    grown = [estimator.tree_ for estimator in fitted.estimators_]
    trees = [
        (t.children_left < 0, t.feature, t.threshold, t.children_left, t.children_right, t.value[:, :, 0] / count)
        for t in grown
    ]
    return _as_forest(trees, np.zeros(outputs), max(tree.max_depth for tree in grown), "identity")


def on_best_columns(x: Floats, values: Floats, count: int, *growers: Callable[[Floats], Forest]) -> list[Forest]:
    """Grows each forest on the `count` columns that tell most of `values`. The forests then read whole rows."""
    columns = forward_selection(x, values, count)
    forests = (grow(x[:, columns]) for grow in growers)
    return [replace(each, feature=columns[each.feature].astype(np.int32)) for each in forests]


def forward_selection(x: Floats, values: Floats, count: int) -> Rows:
    """Picks `count` columns by forward stepwise regression: each explains the most of what the earlier ones leave."""
    if x.shape[1] <= count:
        return np.arange(x.shape[1])
    x, values = (each[:: 1 + len(each) // _SELECTION_ROWS] for each in (x, values))
    x = x - x.mean(axis=0)
    x /= np.linalg.norm(x, axis=0) + 1e-6
    gram, cov = x.T @ x, x.T @ (values - values.mean(axis=0))
    unexplained, basis, picked = gram.diagonal() + _RIDGE, np.zeros((count, len(gram))), np.zeros(len(gram), bool)
    for step in range(count):  # a Cholesky factor of the picked columns, one row at a time
        best = np.where(picked, -1, (cov**2).sum(axis=1) / unexplained).argmax()
        picked[best], size = True, np.sqrt(unexplained[best])
        basis[step] = (gram[best] - basis[:step, best] @ basis[:step]) / size
        cov, unexplained = cov - np.outer(basis[step], cov[best] / size), unexplained - basis[step] ** 2
    return np.flatnonzero(picked)


def _as_forest(
    trees: Sequence[tuple[NDArray[Any], ...]], base: NDArray[Any], depth: int, link: Literal["identity", "softmax"]
) -> Forest:
    sizes = [len(tree[0]) for tree in trees]
    roots = np.cumsum([0, *sizes[:-1]])
    leaf, feature, threshold, left, right, value = (np.concatenate(parts) for parts in zip(*trees, strict=True))
    children = np.column_stack([left, right]) + np.repeat(roots, sizes)[:, None]
    children[leaf] = np.flatnonzero(leaf)[:, None]
    narrow = np.where(leaf, 0, threshold).astype(np.float32)
    narrow = np.where(narrow > threshold, np.nextafter(narrow, np.float32(-np.inf)), narrow)
    return Forest(
        roots.astype(np.int32),
        np.where(leaf, 0, feature).astype(np.int32),
        narrow,
        children.astype(np.int32),
        value.astype(np.float32),
        base.astype(np.float32),
        int(depth),
        link,
    )
