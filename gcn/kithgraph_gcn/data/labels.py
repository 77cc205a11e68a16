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
_KEPT_A_PERSON = 1.6  # rows of those sums, if that is more: enough for three folds where half of the values are known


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
    _arrived: dict[tuple[int | None, bool], Floats] = field(default_factory=dict, init=False, repr=False)
    """A cache of the sums that a fold's member sees, for the known people (True) or for the others."""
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
        inside = split.visible_to(fold, rows)
        sums = self._sums_of_few(fold, rows, inside) if self.for_few else self._sums_of_all(fold, rows, inside)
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

    def _sums_of_all(self, fold: int | None, rows: Rows, inside: Mask) -> Floats:
        """Gives the sums that reach `rows`. Those who are `inside` the member's view lose their own group's."""
        is_known, places = (each[rows] for each in self._sides)
        sums = np.empty((len(rows), len(self.channels), len(self.examples.task.prior) + 1), np.float32)
        for side in np.unique(is_known).tolist():
            sums[is_known == side] = self._arrived_at(fold, side)[places[is_known == side]]
        if inside.any():
            sums[inside] -= self._from_own_group[places[inside]]
        return sums

    def _sums_of_few(self, fold: int | None, rows: Rows, inside: Mask) -> Floats:
        if (key := (fold, rows.tobytes())) not in self._of_few:
            self._of_few[key] = self._sent(self.examples.split.visible_to(fold), rows) - self._own_groups(rows, inside)
        return self._of_few[key]

    @cached_property
    def _sides(self) -> tuple[Mask, Rows]:
        """Marks the known people, and numbers each side. A fold's sums are asked for them, and None's for the rest."""
        is_known = self.examples.split.held | self.examples.split.validation
        return is_known, np.where(is_known, is_known.cumsum(), (~is_known).cumsum()) - 1

    def _arrived_at(self, fold: int | None, side: bool) -> Floats:
        is_known, kept = self._sides[0], self._arrived
        if (fold, side) not in kept:
            for other in [key for key in kept if key[0] is not None]:
                rows, size = sum(map(len, kept.values())), sum(each.nbytes for each in kept.values())
                if size > _KEPT_BYTES and rows > _KEPT_A_PERSON * len(is_known):
                    del kept[other]
            kept[fold, side] = self._sent(self.examples.split.visible_to(fold), np.flatnonzero(is_known == side))
        return kept[fold, side]

    @cached_property
    def _from_own_group(self) -> Floats:
        rows = np.flatnonzero(self._sides[0])
        return self._own_groups(rows, self.examples.split.train[rows])

    def _own_groups(self, rows: Rows, wanted: Mask) -> Floats:
        """Gives the sums that reach each of `rows` from their own group, or 0 for rows that are not `wanted`."""
        split, sums = self.examples.split, self._no_sums(len(rows))
        for group in np.unique(split.group[rows[wanted]]):
            places = np.flatnonzero(wanted & (split.group[rows] == group))
            sums[places] = self._sent(split.train & (split.group == group), rows[places])
        return sums

    def _sent(self, senders: Mask, rows: Rows) -> Floats:
        sums = self._no_sums(len(rows))
        for channel, arrived in enumerate(self.channels.send(self.messages(senders), rows)):
            sums[:, channel] = arrived
        return sums

    def _no_sums(self, people: int) -> Floats:
        return self.space.zeros((people, len(self.channels), len(self.examples.task.prior) + 1))
