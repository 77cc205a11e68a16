"""The networks that rank candidates, and their training."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from kithgraph_core.config import ModelConfig
from kithgraph_core.diagnostics import Curve
from kithgraph_core.errors import DataError
from kithgraph_gcn.arrays import Floats, Mask, Rows, chunks
from kithgraph_gcn.links.candidates import PEOPLE_AT_ONCE, Candidates, Finder
from kithgraph_gcn.nn.dropout import Dropout, Masks
from kithgraph_gcn.nn.pair import PairNetwork
from kithgraph_gcn.tasks.link import LinkTask, Ranked
from kithgraph_gcn.training.loop import member_seed
from kithgraph_gcn.training.steps import Steps

NAME = "a GCN that is given path counts"
_STATE, _HIDDEN, _DROPOUT = 16, 32, 0.5
_BATCH, _STEPS, _CHECK, _PATIENCE = 32, 1200, 50, 400  # people; and in steps
_LEARNING_RATE, _WEIGHT_DECAY = 0.005, 0.1
_STOP_EVERY = 7  # of the people, one stops a member in place of training it
_PADDING = -30.0  # the logit of no one


class Lesson(NamedTuple):
    """Candidates in a graph whose hidden ties are known."""

    gathered: Floats
    candidates: Candidates
    right: Mask


@dataclass(frozen=True)
class Ranker:
    centre: Floats
    spread: Floats
    members: tuple[dict[str, Floats], ...] = ()

    @classmethod
    def fit(cls, task: LinkTask, lessons: Sequence[Lesson], config: ModelConfig, members: int) -> tuple[Self, Curve]:
        first = lessons[0].candidates
        features = first.features[first.ends >= 0]
        unfitted = cls(features.mean(axis=0), np.maximum(features.std(axis=0), np.float32(0.1)))
        trained = [unfitted._member(task, lessons, config, number) for number in range(members)]
        return cls(unfitted.centre, unfitted.spread, tuple(weights for weights, _ in trained)), trained[0][1]

    @torch.no_grad()
    def probabilities(self, task: LinkTask, gathered: Floats, parts: Iterator[Candidates]) -> Iterator[Ranked]:
        """For each part, in the order of its candidates. The members' logits are averaged."""
        networks = [self._network(gathered, len(weights["mix.bias"]), 0, 0).eval() for weights in self.members]
        for network, weights in zip(networks, self.members, strict=True):
            network.load_state_dict({name: torch.from_numpy(array) for name, array in weights.items()})
        states = [network.states(torch.from_numpy(gathered)) for network in networks]
        for part in parts:
            logits = [
                self._logits(net, part, h[part.rows], h[part.ends]) for net, h in zip(networks, states, strict=True)
            ]
            yield Ranked(part.ends, task.activate(torch.stack(logits).mean(0)).numpy() * (part.ends >= 0))

    def rank(self, task: LinkTask, finder: Finder, rows: Rows) -> Ranked:
        parts = (finder(rows[part]) for part in chunks(len(rows), PEOPLE_AT_ONCE))
        none = Ranked(np.empty((0, finder.search.width), np.intp), np.empty((0, finder.search.width), np.float32))
        found = map(in_order, self.probabilities(task, finder.gathered, parts))
        return Ranked(*map(np.concatenate, zip(none, *found, strict=True)))

    def _network(self, gathered: Floats, hidden: int, dropout: float, seed: int) -> PairNetwork:
        return PairNetwork(
            gathered.shape[1] // 2, len(self.centre), _STATE, hidden, Dropout(dropout, Masks(seed)), seed
        )

    def _logits(self, network: PairNetwork, part: Candidates, own: Tensor, ends: Tensor) -> Tensor:
        logits: Tensor = network(torch.from_numpy((part.features - self.centre) / self.spread), own, ends)
        return logits.masked_fill(torch.from_numpy(part.ends < 0), _PADDING)

    def _loss(self, task: LinkTask, network: PairNetwork, lesson: Lesson, places: Rows) -> Tensor:
        part, gathered = Candidates._make(each[places] for each in lesson.candidates), torch.from_numpy(lesson.gathered)
        logits = self._logits(network, part, network.states(gathered[part.rows]), network.states(gathered[part.ends]))
        return task.loss(logits, torch.from_numpy(lesson.right[places]).float())

    def _member(
        self, task: LinkTask, lessons: Sequence[Lesson], config: ModelConfig, number: int
    ) -> tuple[dict[str, Floats], Curve]:
        """Each member is stopped by other people. With `epochs`, those count batches, and it is not stopped."""
        seed, dropout = member_seed(config.seed, number), _DROPOUT if config.dropout is None else config.dropout
        network = self._network(lessons[0].gathered, config.hidden or _HIDDEN, dropout, seed)
        network.out.bias.data.fill_(math.log(max(np.mean([each.right.mean() for each in lessons]).item(), 1e-4)))
        random = np.random.default_rng(seed)
        stops = [np.arange(len(each.right)) % _STOP_EVERY == number for each in lessons]

        def batch_loss(step: int) -> Tensor:
            places = np.flatnonzero(~stops[step % len(lessons)])
            return self._loss(task, network, lessons[step % len(lessons)], random.permutation(places)[:_BATCH])

        def stopping_error(kept: PairNetwork) -> float | None:
            parts = zip(lessons, map(np.flatnonzero, stops), strict=True)
            losses = [self._loss(task, kept, lesson, places) for lesson, places in parts if len(places)]
            return float(torch.stack(losses).mean()) if losses else None

        steps = Steps(
            most=_STEPS, check=_CHECK, patience=_PATIENCE, learning_rate=_LEARNING_RATE, weight_decay=_WEIGHT_DECAY
        )
        trained = steps.train(network, config, batch_loss, stopping_error)
        if not math.isfinite(trained.error):
            raise DataError("Training diverged. Lower `learning_rate`.")
        epochs, training, stopping = zip(*trained.curve[:: 1 + len(trained.curve) // 60], strict=True)
        return trained.weights, Curve(name=NAME, epochs=epochs, training=training, stopping=stopping)


def in_order(found: Ranked) -> Ranked:
    order = np.lexsort((-found.probabilities, found.ends < 0))
    return Ranked._make(np.take_along_axis(each, order, 1) for each in found)
