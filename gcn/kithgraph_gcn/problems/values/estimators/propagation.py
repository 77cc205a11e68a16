"""Label propagation: known values diffused over all ties."""

import numpy as np

from kithgraph_gcn.arrays import Floats, chunks
from kithgraph_gcn.data.labels import VisibleLabels
from kithgraph_gcn.data.tensors import GraphTensors
from kithgraph_gcn.problems.values.estimators.base import CrossFitted, View


class Propagation(CrossFitted):
    name = "label propagation"

    def fit_member(self, tensors: GraphTensors, labels: VisibleLabels, fold: int, seed: int) -> None:
        """There is nothing to fit."""

    def predict_member(
        self, member: int, tensors: GraphTensors, labels: VisibleLabels, views: list[View]
    ) -> list[Floats]:
        return [
            np.vstack([labels.known_value_means(fold, rows[chunk])[:, -1, :-1] for chunk in chunks(len(rows))])
            for fold, rows in views
        ]
