"""scikit-learn's trees as plain arrays, since its own objects do not load across versions."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.special import softmax

from kithgraph_gcn.arrays import Floats, chunks
from kithgraph_gcn.records import record

MAX_BOOSTED_OUTPUTS = 10  # boosting grows a tree for each in every round
_DEPTH = 6  # of a boosted tree
_MAX_LEAF_CELLS = 400_000  # leaves times outputs, which bounds a forest's file
_NODES_AT_ONCE = 200_000  # rows times trees, so that a step stays in the processor's cache


@dataclass(frozen=True)
class Forest:
    """The sum of the leaves that a row reaches, plus `base`. A leaf is its own child."""

    roots: NDArray[Any]
    feature: NDArray[Any]
    threshold: NDArray[Any]
    children: NDArray[Any]
    value: NDArray[Any]
    base: NDArray[Any]
    depth: int
    link: Literal["identity", "softmax"]

    def __call__(self, x: Floats) -> Floats:
        feature, threshold, children, value = map(
            torch.from_numpy, (self.feature, self.threshold, self.children.reshape(-1), self.value)
        )
        outputs = np.empty((len(x), len(self.base)), np.float32)
        for rows in chunks(len(x), max(1, _NODES_AT_ONCE // len(self.roots))):
            part = torch.from_numpy(np.ascontiguousarray(x[rows]))
            first = (torch.arange(len(part), dtype=torch.int32) * part.shape[1]).repeat_interleave(len(self.roots))
            node = torch.from_numpy(self.roots).repeat(len(part))
            for _ in range(self.depth):
                right = part.view(-1).index_select(0, feature.index_select(0, node).add_(first))
                node = children.index_select(0, node.mul(2).add_(right > threshold.index_select(0, node)))
            outputs[rows] = torch.nn.functional.embedding_bag(node.view(len(part), -1), value, mode="sum").numpy()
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


def boosted(x: Floats, y: NDArray[Any], seed: int, rounds: int, rate: float, classes: int | None = None) -> Forest:
    """Histogram gradient boosting, of a number or of the codes of `classes`. It reads private attributes."""
    from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

    fitted = (HistGradientBoostingClassifier if classes else HistGradientBoostingRegressor)(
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
    ).fit(x, y)
    trees, unit = [], np.eye(classes or 1)[-fitted.n_trees_per_iteration_ :]
    for predictors in fitted._predictors:
        for predictor, column in zip(predictors, unit, strict=True):
            n = predictor.nodes
            value = n["value"][:, None] * column
            trees.append((n["is_leaf"] > 0, n["feature_idx"], n["num_threshold"], n["left"], n["right"], value))
    return _joined(trees, fitted._baseline_prediction[0] @ unit, _DEPTH, "softmax" if classes else "identity")


def bagged(x: Floats, values: Floats, seed: int, count: int = 100, leaf: int = 3, share: float = 0) -> Forest:
    """Extremely randomised trees. Each split looks at `share` of the columns, and at least at twice their root."""
    from sklearn import config_context
    from sklearn.ensemble import ExtraTreesRegressor

    outputs = values.shape[1]
    fitted = ExtraTreesRegressor(
        count,
        max_depth=20,
        min_samples_leaf=leaf,
        max_features=min(1.0, max(2 / np.sqrt(x.shape[1]), share)),
        max_leaf_nodes=max(16, min(512, _MAX_LEAF_CELLS // (count * outputs))),
        n_jobs=torch.get_num_threads(),
        random_state=seed,
    )
    with config_context(skip_parameter_validation=True):  # which costs more than growing a small tree
        fitted.fit(x, values.squeeze(1) if outputs == 1 else values)
    grown = [estimator.tree_ for estimator in fitted.estimators_]
    trees = [
        (t.children_left < 0, t.feature, t.threshold, t.children_left, t.children_right, t.value[:, :, 0] / count)
        for t in grown
    ]
    return _joined(trees, np.zeros(outputs), max(tree.max_depth for tree in grown), "identity")


def _joined(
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
