"""Known values as inputs, and the guard that keeps each person's own value out of them."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from kithgraph_gcn.arrays import Floats, Mask, Rows, Space
from kithgraph_gcn.data.examples import Examples
from kithgraph_gcn.data.splits import GROUPS
from kithgraph_gcn.data.tensors import GraphTensors
from kithgraph_gcn.graph.diffusion import Channels, shares

_KEPT_BYTES = 100e6  # of other folds' sums, which every estimator asks for in turn


@dataclass(frozen=True)
class VisibleLabels:
    """The `y` that goes with a `GraphTensors`: the examples, and what of them reaches each person along the ties."""

    examples: Examples
    channels: Channels
    space: Space
    hidden: bool = False
    """Whether no value is sent at all, to measure what they are worth."""
    _arrived: dict[int | None, tuple[Mask, Floats]] = field(default_factory=dict, init=False, repr=False)
    """For the last folds that were asked for: whose values it may see, and their sums."""

    @classmethod
    def of(cls, examples: Examples, tensors: GraphTensors) -> Self:
        return cls(examples, Channels(tensors.adjacency, tensors.preprocessor.steps), tensors.space)

    def over(self, tensors: GraphTensors) -> Self:
        """These labels for `tensors`, which may have other ties."""
        same = tensors.adjacency is self.channels.ties
        return self if same else replace(self, channels=replace(self.channels, ties=tensors.adjacency))

    def around(self, fold: int | None, rows: Rows) -> Floats:
        """[rows, channels, width + 1], as the member of `fold` may see them; with None, all that may be trained on.

        No one sees their own value: a member never sees its fold, and those whom it does see lose their own
        group. The sums are scaled up by what was left out, so that they mean the same for everyone.
        """
        split = self.examples.split
        if fold not in self._arrived:
            if sum(kept.nbytes for _, kept in self._arrived.values()) > _KEPT_BYTES:
                self._arrived.clear()
            visible, sums = split.visible_to(fold), self._no_sums()
            for channel, arrived in enumerate(self.channels.send(self.messages(visible))):
                sums[:, channel] = arrived[: len(sums)]
            self._arrived[fold] = visible, sums
        visible, sums = self._arrived[fold]
        inside, sums = visible[rows], sums[rows]
        groups = GROUPS if fold is None or split.folds == 1 else GROUPS - GROUPS // split.folds
        if inside.any():
            sums[inside] -= self._from_own_group[rows[inside]]
        return shares(sums * (GROUPS / (groups - inside)).astype(np.float32)[:, None, None], self.examples.task.prior)

    def messages(self, senders: Mask) -> Floats:
        """Each sender's value, and a 1 that counts it."""
        rows, values = np.flatnonzero(senders & (not self.hidden)), self.examples.values
        messages = np.zeros((self.channels.ties.size, values.shape[1] + 1), np.float32)
        messages[rows, :-1], messages[rows, -1] = values[rows], 1
        return messages

    def release(self) -> None:
        """Let go of the sums, which can be made again."""
        self.__dict__.pop("_from_own_group", None)
        self._arrived.clear()

    @cached_property
    def _from_own_group(self) -> Floats:
        sums, split = self._no_sums(), self.examples.split
        for group in range(GROUPS):
            senders = split.train & (split.group == group)
            rows = np.flatnonzero(senders)
            for channel, arrived in enumerate(self.channels.send(self.messages(senders), rows)):
                sums[rows, channel] = arrived
        return sums

    def _no_sums(self) -> Floats:
        people, width = self.examples.values.shape
        return self.space.zeros((people, len(self.channels), width + 1))
