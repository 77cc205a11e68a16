"""Which estimators a preset trains, and in what order."""

from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from kithgraph_core.config import ModelConfig
from kithgraph_core.progress import Tally
from kithgraph_gcn.data.budget import Budget
from kithgraph_gcn.data.labels import VisibleLabels
from kithgraph_gcn.data.tensors import GraphTensors
from kithgraph_gcn.forest import MAX_BOOSTED_OUTPUTS
from kithgraph_gcn.problems.values.estimators.base import CrossFitted, start_all
from kithgraph_gcn.problems.values.estimators.ensemble import Candidate, as_candidates
from kithgraph_gcn.problems.values.estimators.gcn import GCNEstimator
from kithgraph_gcn.problems.values.estimators.propagation import Propagation
from kithgraph_gcn.problems.values.estimators.ridge import Ridge
from kithgraph_gcn.problems.values.estimators.search import RecipeSearch
from kithgraph_gcn.problems.values.estimators.trees import Trees
from kithgraph_gcn.training.runners import Runner


class TrainedPreset(NamedTuple):
    to_blend: list[Candidate]
    baselines: list[Candidate]
    """The estimators that are only compared with the model, and not blended into it."""


def train_preset(
    config: ModelConfig, budget: Budget, tensors: GraphTensors, labels: VisibleLabels, run: Runner, tally: Tally
) -> TrainedPreset:
    """Searches for the best networks and trains them, while the preset's other estimators train alongside."""
    examples, folds = labels.examples, labels.examples.split.folds
    shared: dict[str, Any] = {"seed": config.seed, "averaged": not budget.large}
    gcn = partial(GCNEstimator, device=config.device, batched=budget.batched, **shared)
    search = RecipeSearch(config, budget, examples, gcn)
    own = Trees(style="own", thorough=config.preset == "thorough", **shared)
    alone = not config.blend or config.preset == "paper"
    peers: list[CrossFitted] = [own] if alone else [own, replace(own, style="boosted")]
    if not alone and budget.bagged and len(examples.task.prior) <= MAX_BOOSTED_OUTPUTS:
        peers.append(replace(own, style="bagged"))
    if not (alone or budget.large or examples.task.categorical) and tensors.reduced_bags:
        peers.append(Ridge(**shared))
    tally.expected = search.jobs + folds * len(peers)

    wait_for_peers = start_all(peers, folds, run)
    wait_for_networks = start_all(search(run), folds, run)
    peers = wait_for_peers() + ([] if alone else [Propagation(members=(None,) * folds, **shared)])
    if budget.workers:  # The workers are still training the networks, so this process has time to predict.
        scored_peers = as_candidates(peers, tensors, labels)
        networks = as_candidates(wait_for_networks(), tensors, labels)
    else:  # One pass over all estimators sums each fold's known values only once.
        found = as_candidates([*wait_for_networks(), *peers], tensors, labels)
        networks, scored_peers = found[: -len(peers)], found[-len(peers) :]
    return TrainedPreset(networks, scored_peers) if alone else TrainedPreset(networks + scored_peers, [])
