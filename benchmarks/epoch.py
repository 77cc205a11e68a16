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
from benchmarks.speed import posed
from kithgraph_gcn import stages
from kithgraph_gcn.model.scenes import scene_for_training
from kithgraph_gcn.training.loop import train_network
from kithgraph_gcn.training.recipes import recipes_for

EPOCHS = 30


def main(size, device="cpu"):
    problem = posed(size, device=device, epochs=EPOCHS)[0]
    scene = scene_for_training(problem, stages.encode(problem), stages.build_tensors(problem))
    (recipe,) = recipes_for(problem.wanted.model)
    train_network(scene, replace(recipe, epochs=1), 0, 0, batched=False)  # makes Â, as the script does before
    started = time.perf_counter()
    trained = train_network(scene, recipe, 0, 0, batched=False)
    seconds = (time.perf_counter() - started) / EPOCHS

    x = torch.from_numpy(scene.inputs(recipe))
    twin = pyg.GCN(x.shape[1], recipe.hidden, problem.target.outputs).eval()
    for layer, weight in zip((twin.first, twin.second), trained.weights.values(), strict=True):
        layer.lin.weight.data = torch.from_numpy(weight[0].T)
    edge_index = torch.from_numpy(np.hstack([np.stack(edges[:2]) for edges in problem.graph.edges.values()])).long()
    with torch.no_grad():
        theirs = twin(x, pyg.sparse_adjacency(edge_index, size)).softmax(1).numpy()
    difference = np.abs(trained.predict(scene, [(None, np.arange(size))])[0] - theirs).max()
    print(json.dumps({"seconds": seconds, "difference": float(difference)}))


if __name__ == "__main__":
    main(int(sys.argv[1]), *sys.argv[2:])
