"""The networks that rank candidates, and their training."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, Self

import numpy as np

from kithgraph_core.config import ModelConfig
from kithgraph_core.diagnostics import Curve
from kithgraph_gcn.arrays import Floats, Mask, Rows
from kithgraph_gcn.nn.pair import PairNetwork
from kithgraph_gcn.nn.weights import Weights
from kithgraph_gcn.problems.links.candidates import Candidates, Finder
from kithgraph_gcn.problems.links.task import LinkTask, Ranked
from kithgraph_gcn.threads import one_thread
from kithgraph_gcn.training.runners import Call, Runner
from kithgraph_gcn.training.trained import member_seed

NAME = "a GCN that is given path counts"
_STATE, _HIDDEN, _DROPOUT = 16, 32, 0.5
_BATCH, _STEPS, _CHECK, _PATIENCE = 32, 800, 50, 300  # people in a batch; the other three count steps
_LEARNING_RATE, _WEIGHT_DECAY = 0.008, 0.1
_STOP_EVERY = 7  # one person in this many is kept out of a member's training, for early stopping
_PADDING = -30.0  # the logit given to padding, whose probability is then nearly 0


class TrainingSet(NamedTuple):
    """The candidates of one fold, with `right` marking which of them are hidden ties."""

    gathered: Floats
    candidates: Candidates
    right: Mask


@dataclass(frozen=True)
class Ranker:
    centre: Floats
    spread: Floats
    members: tuple[dict[str, Floats], ...] = ()

    @classmethod
    def fit(
        cls, task: LinkTask, folds: Sequence[TrainingSet], config: ModelConfig, members: int, run: Runner
    ) -> tuple[Self, Curve]:
        first = folds[0].candidates
        features = first.features[first.ends >= 0]
        unfitted = cls(features.mean(axis=0), np.maximum(features.std(axis=0), np.float32(0.1)))
        trained = [*run([Call("torch", partial(unfitted._member, task, folds, config, it)) for it in range(members)])]
        return cls(unfitted.centre, unfitted.spread, tuple(weights for weights, _ in trained)), trained[0][1]

    def probabilities(self, task: LinkTask, gathered: Floats, parts: Iterator[Candidates]) -> Iterator[Ranked]:
        """Gives each part's probabilities, in the order of its candidates, from the mean of the members' logits."""
        networks = list(map(PairNetwork.of, self.members))
        states = [network.states(gathered) for network in networks]
        for part in parts:
            counts = self._standardised(part)
            logits = [net(counts, h[part.rows], h[part.ends]) for net, h in zip(networks, states, strict=True)]
            padded = np.where(part.ends < 0, _PADDING, np.mean(logits, axis=0))
            yield Ranked(part.ends, task.activate(padded) * (part.ends >= 0))

    def rank(self, task: LinkTask, finder: Finder, rows: Rows) -> Ranked:
        none = Ranked(np.empty((0, finder.search.width), np.intp), np.empty((0, finder.search.width), np.float32))
        found = map(in_order, self.probabilities(task, finder.gathered, finder.in_parts(rows)))
        return Ranked(*map(np.concatenate, zip(none, *found, strict=True)))

    def _standardised(self, part: Candidates) -> Floats:
        return np.asarray((part.features - self.centre) / self.spread)

    def _member(
        self, task: LinkTask, folds: Sequence[TrainingSet], config: ModelConfig, number: int
    ) -> tuple[dict[str, Floats], Curve]:
        """Trains one member, with its own people for early stopping. A configured `epochs` fixes the step count."""
        import torch

        from kithgraph_gcn.training.dropout import Masks
        from kithgraph_gcn.training.steps import Steps

        seed = member_seed(config.seed, number)
        dropout = Masks(seed).dropout(_DROPOUT if config.dropout is None else config.dropout)
        random, inputs = np.random.default_rng(seed), folds[0].gathered.shape[1] // 2
        initial = PairNetwork.initial(inputs, len(self.centre), _STATE, config.hidden or _HIDDEN, random)
        initial["out.bias"][:] = math.log(max(np.mean([each.right.mean() for each in folds]).item(), 1e-4))
        stops = [np.arange(len(each.right)) % _STOP_EVERY == number for each in folds]

        def loss(network: PairNetwork, fold: TrainingSet, places: Rows) -> torch.Tensor:
            part = Candidates._make(each[places] for each in fold.candidates)
            own, ends = (network.states(torch.from_numpy(fold.gathered[it])) for it in (part.rows, part.ends))
            logits = network(torch.from_numpy(self._standardised(part)), own, ends)
            padded = logits.masked_fill(torch.from_numpy(part.ends < 0), _PADDING)
            return task.loss(padded, torch.from_numpy(fold.right[places]).float())

        def batch_loss(weights: Weights, step: int) -> torch.Tensor:
            places = random.permutation(np.flatnonzero(~stops[step % len(folds)]))[:_BATCH]
            return loss(PairNetwork.of(weights, dropout), folds[step % len(folds)], places)

        def stopping_error(weights: Weights) -> float | None:
            parts = zip(folds, map(np.flatnonzero, stops), strict=True)
            losses = [loss(PairNetwork.of(weights), fold, places) for fold, places in parts if len(places)]
            return float(torch.stack(losses).mean()) if losses else None

        steps = Steps(
            most=_STEPS, check=_CHECK, patience=_PATIENCE, learning_rate=_LEARNING_RATE, weight_decay=_WEIGHT_DECAY
        )
        with one_thread("torch"):
            trained = steps.with_config(config).train(initial, batch_loss, stopping_error)
        epochs, training, stopping = zip(*trained.curve[:: 1 + len(trained.curve) // 60], strict=True)
        return trained.weights, Curve(
            name=NAME, epochs=epochs, training=training, stopping=tuple(filter(None, stopping))
        )


def in_order(found: Ranked) -> Ranked:
    order = np.lexsort((-found.probabilities, found.ends < 0))
    return Ranked._make(np.take_along_axis(each, order, 1) for each in found)
