"""The peers in the accuracy table. Each gives, for everyone, class probabilities or a number on the log scale."""

from functools import partial

import numpy as np
import pandas as pd
import torch
from scipy import sparse
from sklearn.decomposition import TruncatedSVD
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.preprocessing import MultiLabelBinarizer

from benchmarks import pyg
from kithgraph_core.config import ModelConfig
from kithgraph_gcn.data.budget import SMALL_PEOPLE

CHOICES = {
    "hidden": (64, 128, 256),
    "layers": (1, 2, 3, 4),
    "dropout": (0.1, 0.3, 0.5, 0.7),
    "norm": (False, True),
    "residual": (False, True),
    "rate": (0.003, 0.01),
    "svd": (False, True),
}
"""For the tuned GCN. With `svd`, it reads each list as 64 singular vectors, and not item by item."""


class Peers:
    """`y` has one-hot rows or one column, and is zero outside `train` and `validation`."""

    def __init__(self, features: pd.DataFrame, ties: pd.DataFrame, y, train, validation):
        self.y, self.train, self.validation, size = y, train, validation, len(y)
        lists = [name for name in features if name.endswith("[]")]
        plain = pd.get_dummies(features.drop(columns=lists).assign(one=1.0)).astype(float)
        plain = ((plain - plain.mean()) / plain.std()).fillna(0).to_numpy()
        bags = [MultiLabelBinarizer().fit_transform(features[name].fillna("").str.split(";")) for name in lists]
        self.full = np.hstack([plain, *bags])
        self.compact = np.hstack([plain, *(TruncatedSVD(64, random_state=0).fit_transform(bag) for bag in bags)])
        self.edge_index = torch.tensor(ties[["source", "target"]].query("source != target").to_numpy().T)
        a = sparse.csr_array((np.ones(self.edge_index.shape[1]), self.edge_index.numpy()), shape=(size, size))
        self.a = ((a + a.T) > 0).astype(float)
        self.degree = self.a.sum(axis=1)[:, None]
        self.known = y * train[:, None]

    def trees(self, x=None):
        x, classes = self.compact if x is None else x, self.y.shape[1]
        if classes == 1:
            return (
                HistGradientBoostingRegressor(random_state=0)
                .fit(x[self.train], self.y[self.train, 0])
                .predict(x)[:, None]
            )
        model = HistGradientBoostingClassifier(l2_regularization=1, early_stopping=False, random_state=0)
        model.fit(x[self.train], self.y[self.train].argmax(axis=1))
        return model.predict_proba(x) @ np.eye(classes)[model.classes_]

    def trees_with_graph(self):
        count = self.a @ self.train[:, None]
        around = self.a @ self.compact / np.maximum(self.degree, 1), self.a @ self.known / np.maximum(count, 1)
        return self.trees(np.hstack([self.compact, *around, self.degree, count]))

    def label_propagation(self):
        scale, prior = 1 / np.sqrt(np.maximum(self.degree, 1)), self.y[self.train].mean(axis=0)
        start = state = np.hstack([self.known, self.train[:, None]])
        for _ in range(30):
            state = start + 0.8 * scale * (self.a @ (scale * state))
        return (state[:, :-1] + 1e-9 * prior) / (state[:, -1:] + 1e-9)

    def pyg(self):
        """Two layers of 64, for 200 epochs."""
        return self._trained(lambda inputs, outputs: pyg.GCN(inputs, 64, outputs), self.full, 0.01, 200, 200)[1]

    def tuned_pyg(self):
        """As many networks as a search of `thorough` trains, for as long, and the mean of as many of the best.

        They are Luo, Shi and Wu's two styles, and then variations on the best so far. They read log degrees too.
        """
        random, degree = np.random.default_rng(0), np.log1p(self.degree)
        plain = {
            "hidden": 256,
            "layers": 3,
            "dropout": 0.7,
            "norm": False,
            "residual": False,
            "rate": 0.003,
            "svd": True,
        }
        first = [plain, plain | {"hidden": 128, "layers": 4, "dropout": 0.2, "norm": True, "residual": True}]
        tried = []
        while len(tried) < ModelConfig().trials:
            if len(tried) < len(first):
                settings = first[len(tried)]
            else:
                changes = {name: it[random.integers(len(it))] for name, it in CHOICES.items() if random.random() < 0.4}
                settings = tried[len(tried) % 2][2] | changes
            settings = settings | {"hidden": min(settings["hidden"], 256 if len(self.y) <= SMALL_PEOPLE else 128)}
            if settings not in [each[2] for each in tried]:
                shape = {name: value for name, value in settings.items() if name not in ("rate", "svd")}
                x = np.hstack([self.compact if settings["svd"] else self.full, (degree - degree.mean()) / degree.std()])
                error, outputs = self._trained(partial(pyg.TunableGCN, **shape), x, settings["rate"], 500, 50)
                tried = sorted([*tried, (error, outputs, settings)], key=lambda each: each[0])
        return np.mean([outputs for _, outputs, _ in tried[:3]], axis=0)

    def _trained(self, network, features, rate, epochs, patience):
        """The best validation loss, and everyone's outputs at that epoch."""
        torch.manual_seed(0)
        stop = self.validation if self.validation.any() else self.train & (np.arange(len(self.y)) % 7 == 0)
        number = self.y.shape[1] == 1
        centre, spread = (self.y[self.train].mean(), self.y[self.train].std()) if number else (0, 1)
        x, y = (torch.tensor(array, dtype=torch.float32) for array in (features, (self.y - centre) / spread))
        model, adjacency = network(x.shape[1], y.shape[1]), pyg.sparse_adjacency(self.edge_index, len(y))
        optimiser = torch.optim.Adam(model.parameters(), lr=rate, weight_decay=5e-4)
        loss = torch.nn.functional.mse_loss if number else torch.nn.functional.cross_entropy
        best, fit = (np.inf, None, 0), self.train & ~stop
        for epoch in range(epochs):
            optimiser.zero_grad()
            loss(model.train()(x, adjacency)[fit], y[fit]).backward()
            optimiser.step()
            if epoch % 5 == 4:
                with torch.no_grad():
                    outputs = model.eval()(x, adjacency)
                best = min(best, (loss(outputs[stop], y[stop]).item(), outputs, epoch), key=lambda each: each[0])
                if epoch - best[2] >= patience:
                    break
        return best[0], (best[1] * spread + centre if number else best[1].softmax(1)).numpy()
