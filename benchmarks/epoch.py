"""The product's own training loop on the script's model: `python -m benchmarks.epoch PEOPLE [DEVICE]`.

It prints the seconds an epoch, and how far its outputs are from PyTorch Geometric's with the same weights.
"""

import json
import sys
import time
from dataclasses import replace

import numpy as np
import torch

from benchmarks import pyg
from benchmarks.speed import prepared
from kithgraph_gcn.data.labels import VisibleLabels
from kithgraph_gcn.problems.values.estimators.gcn import GCNEstimator
from kithgraph_gcn.training.batches import Loader
from kithgraph_gcn.training.presets import recipes_for

EPOCHS = 30


def main(size, device="cpu"):
    dataset = prepared(size, device=device, epochs=EPOCHS)[0]
    tensors = dataset.build_tensors(dataset.encode())
    inputs, (recipe,) = (tensors, VisibleLabels.of(dataset.examples, tensors)), recipes_for(dataset.config.model)
    gcn = GCNEstimator(recipe=recipe, device=device)
    replace(gcn, recipe=replace(recipe, epochs=1)).fit_member(*inputs, 0, 0)  # makes Â, as the script does before
    started = time.perf_counter()
    trained = gcn.fit_member(*inputs, 0, 0)
    seconds = (time.perf_counter() - started) / EPOCHS

    x = torch.from_numpy(Loader(*inputs, recipe).x)
    twin = pyg.GCN(x.shape[1], recipe.hidden, len(dataset.examples.task.prior)).eval()
    for layer, weight in zip((twin.first, twin.second), trained.weights.values(), strict=True):
        layer.lin.weight.data = torch.from_numpy(weight[0].T)
    edge_index = torch.from_numpy(np.hstack([np.stack(edges[:2]) for edges in dataset.graph.edges.values()])).long()
    with torch.no_grad():
        theirs = twin(x, pyg.sparse_adjacency(edge_index, size)).softmax(1).numpy()
    difference = np.abs(
        replace(gcn, members=(trained,)).predict_member(0, *inputs, [(None, np.arange(size))])[0] - theirs
    ).max()
    print(json.dumps({"seconds": seconds, "difference": float(difference)}))


if __name__ == "__main__":
    main(int(sys.argv[1]), *sys.argv[2:])
