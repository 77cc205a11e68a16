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

_KEPT_BYTES = 100e6  # of cached sums for other folds, which are kept since every estimator asks for them in turn


@dataclass(frozen=True)
class VisibleLabels:
    """The `y` that goes with a `GraphTensors`: the examples, and the known values that reach each person by ties."""

    examples: Examples
    channels: Channels
    space: Space
    hidden: bool = False
    """Whether all known values are withheld, to measure what they are worth as inputs."""
    for_few: bool = False
    """Whether only a few people will be scored, so that it is not worth summing for everyone."""
    _arrived: dict[int | None, tuple[Mask, Floats]] = field(default_factory=dict, init=False, repr=False)
    """A cache by fold: the people whose values its member may see, and the sums that reach everyone."""
    _of_few: dict[tuple[int | None, bytes], Floats] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def of(cls, examples: Examples, tensors: GraphTensors) -> Self:
        return cls(examples, Channels(tensors.adjacency, tensors.preprocessor.steps), tensors.space)

    def over(self, tensors: GraphTensors) -> Self:
        """Gives these labels over the ties of `tensors`. If the ties differ, sums are made only for the rows asked."""
        same = tensors.adjacency is self.channels.ties
        return self if same else replace(self, channels=replace(self.channels, ties=tensors.adjacency), for_few=True)

    def known_value_means(self, fold: int | None, rows: Rows) -> Floats:
        """Gives the mean known values around `rows`, as [rows, channels, width + 1], that `fold`'s member may see.

        With None, all of `train` is seen. No one sees their own value: a member never sees its fold, and people it does
        see lose their own group. Sums are scaled up by the share left out, so that they mean the same for everyone.
        """
        split = self.examples.split
        inside, sums = self._sums_of_few(fold, rows) if self.for_few else self._sums_of_all(fold, rows)
        groups = GROUPS if fold is None or split.folds == 1 else GROUPS - GROUPS // split.folds
        return shares(sums * (GROUPS / (groups - inside)).astype(np.float32)[:, None, None], self.examples.task.prior)

    def messages(self, senders: Mask) -> Floats:
        """Gives what each node sends: a sender's value and a 1 that counts it, and zeros for all other nodes."""
        rows, values = np.flatnonzero(senders & (not self.hidden)), self.examples.values
        messages = np.zeros((self.channels.ties.size, values.shape[1] + 1), np.float32)
        messages[rows, :-1], messages[rows, -1] = values[rows], 1
        return messages

    def release(self) -> None:
        """Frees the cached sums, which are rebuilt when next needed."""
        self.__dict__.pop("_from_own_group", None)
        self._arrived.clear()

    def _sums_of_all(self, fold: int | None, rows: Rows) -> tuple[Mask, Floats]:
        """Gives which of `rows` the member sees, and the sums that reach `rows` from outside their own group."""
        if fold not in self._arrived:
            for other in [*self._arrived.keys() - {None}]:
                if sum(kept.nbytes for _, kept in self._arrived.values()) > _KEPT_BYTES:
                    del self._arrived[other]
            visible = self.examples.split.visible_to(fold)
            self._arrived[fold] = visible, self._sent(visible, None)
        visible, sums = self._arrived[fold]
        inside, sums = visible[rows], sums[rows]
        if inside.any():
            sums[inside] -= self._from_own_group[rows[inside]]
        return inside, sums

    def _sums_of_few(self, fold: int | None, rows: Rows) -> tuple[Mask, Floats]:
        visible, key = self.examples.split.visible_to(fold), (fold, rows.tobytes())
        if key not in self._of_few:
            self._of_few[key] = self._sent(visible, rows) - self._own_groups(rows, visible[rows])
        return visible[rows], self._of_few[key]

    @cached_property
    def _from_own_group(self) -> Floats:
        train = self.examples.split.train
        return self._own_groups(np.arange(len(train)), train)

    def _own_groups(self, rows: Rows, wanted: Mask) -> Floats:
        """Gives the sums that reach each of `rows` from their own group, or 0 for rows that are not `wanted`."""
        split, sums = self.examples.split, self._no_sums(len(rows))
        for group in np.unique(split.group[rows[wanted]]):
            places = np.flatnonzero(wanted & (split.group[rows] == group))
            sums[places] = self._sent(split.train & (split.group == group), rows[places])
        return sums

    def _sent(self, senders: Mask, rows: Rows | None) -> Floats:
        sums = self._no_sums(len(senders if rows is None else rows))
        for channel, arrived in enumerate(self.channels.send(self.messages(senders), rows)):
            sums[:, channel] = arrived[: len(sums)]
        return sums

    def _no_sums(self, people: int) -> Floats:
        return self.space.zeros((people, len(self.channels), len(self.examples.task.prior) + 1))
