"""The graph as the members see it: X, the operators and the known values, each made once and shared."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, vstack

from kithgraph_gcn.arrays import Array, Floats, Rows, Space
from kithgraph_gcn.features.encoding import Feature, Features
from kithgraph_gcn.graph.adjacency import degrees, inverse_power
from kithgraph_gcn.graph.kernel import times
from kithgraph_gcn.graph.known import Channels, shares
from kithgraph_gcn.graph.operator import Operator
from kithgraph_gcn.graph.ties import Kind, Ties
from kithgraph_gcn.nn.network import Shape
from kithgraph_gcn.training.device import device_for
from kithgraph_gcn.training.folds import GROUPS, Folds
from kithgraph_gcn.training.recipes import Recipe

T = TypeVar("T")
CHUNK = 1 << 15


@dataclass(frozen=True)
class Layout:
    """What a model must remember to build the same scene from another day's graph."""

    features: tuple[Feature, ...]
    kinds: tuple[Kind, ...]
    steps: int
    degree_centre: Array
    degree_spread: Array


@dataclass
class Scene:
    layout: Layout
    features: Features
    ties: Ties
    folds: Folds
    values: Floats
    """[people, outputs]: standard scores or one-hot classes. Zero for people who are not labelled."""
    prior: Floats
    space: Space
    wanted_device: str = "cpu"
    strays: int = 0
    """How many of the target's values could not be read."""
    hides_values: bool = False
    """Whether no known value is an input, to measure what they are worth."""
    _kept: dict[str, tuple[object, Any]] = field(default_factory=dict, init=False, repr=False)

    @property
    def people(self) -> int:
        return len(self.values)

    @property
    def device(self) -> str:
        return device_for(self.wanted_device)

    @property
    def classes(self) -> bool:
        return len(self.prior) > 1

    @cached_property
    def own_width(self) -> int:
        """How many of the columns of `x` are a person's properties."""
        return sum(block.shape[1] for block in self.features.blocks)

    @cached_property
    def x(self) -> Floats:
        """[nodes, columns]: properties, then degrees, then whether the node is a person."""
        scores = (self.ties.log_degrees() - self.layout.degree_centre) / self.layout.degree_spread
        x = self.space.zeros((self.ties.size, self.own_width + scores.shape[1] + 1))
        start, blocks = 0, self.features.blocks
        for place, block in enumerate(blocks):
            view = x[: self.people, start : start + block.shape[1]]
            view[:] = block
            blocks[place] = view  # so that X is held only once
            start += block.shape[1]
        x[:, start:-1] = np.clip(scores, -5, 5)
        x[: self.people, -1] = 1
        return x

    @cached_property
    def _words(self) -> csr_array | Floats:
        words, context = self.features.words, self.ties.size - self.people
        if not context:
            return words
        if isinstance(words, np.ndarray):
            return self.space.keep(np.pad(words, ((0, context), (0, 0))))
        return vstack([words, csr_array((context, words.shape[1]), dtype=np.float32)], format="csr")

    @cached_property
    def channels(self) -> Channels:
        return Channels(self.ties, self.layout.steps)

    def with_features(self, features: Features) -> Scene:
        """This scene with other features. What depends only on ties and known values is not made again."""
        scene = replace(self, features=features)
        scene._kept.update(self._kept)
        return scene

    def with_ties(self, ties: Ties) -> Scene:
        """This scene with other ties. It gets its own list of blocks, which would otherwise keep its X alive."""
        return replace(self, ties=ties, features=self.features.copy())

    def release(self) -> None:
        """Let go of the large arrays that can be made again."""
        self.__dict__.pop("_from_own_group", None)
        self._kept.clear()

    def around(self, rows: Rows) -> Floats:
        """The mean of `x` over everyone whom each of `rows` reads."""
        ties = self.ties.together[rows]
        return np.asarray(times(ties, self.x) * inverse_power(degrees(ties), 1)[:, None])

    def inputs(self, recipe: Recipe) -> csr_array | Floats:
        return self._words if recipe.words else self.x

    def gathers_once(self, recipe: Recipe) -> bool:
        """Whether ÂX is the same in every epoch."""
        fixed = not recipe.input_dropout and recipe.self_weight != "learned"
        return fixed and isinstance(self.inputs(recipe), np.ndarray)

    def shape(self, recipe: Recipe) -> Shape:
        channels = len(self.channels) if recipe.known_values else 0
        return Shape(self.inputs(recipe).shape[1], len(self.prior), len(self.operators(recipe)), channels)

    def operators(self, recipe: Recipe) -> list[Operator]:
        def make() -> list[Operator]:
            ties = self.ties
            both = any(kind.direction == "both" for kind in ties.kinds)
            views = [(view, kind.direction == "undirected") for kind, view in ties.apart] if recipe.own else []
            if both and not recipe.own and (recipe.by_direction or recipe.name == "paper"):
                views = [(view, False) for _, view in ties.apart]
            operators = [
                Operator.of(view, recipe.aggregation, recipe.self_weight, undirected=undirected)
                for view, undirected in views or [(ties.together, not ties.one_way)]
            ]
            for operator in operators:
                self.space.keep_sparse(operator.matrix)
            return operators

        return self._latest(
            "operators", (recipe.aggregation, recipe.self_weight, recipe.own, recipe.by_direction), make
        )

    def gathered(self, recipe: Recipe, nodes: Rows | None) -> Floats:
        """Some rows of [Â₁X | Â₂X | … | X], or with None all of them."""
        x = self.inputs(recipe)
        parts = [times(each.matrix if nodes is None else each.matrix[nodes], x) for each in self.operators(recipe)]
        parts += [x if nodes is None else x[nodes]] if recipe.own else []
        return np.hstack(parts) if parts[1:] else parts[0]

    def known(self, member: int | None, rows: Rows) -> Floats:
        """The known values around `rows`, as `member` may see them; with None, all that may be fitted on.

        No one sees their own value: a member never sees its fold, and those whom it does see lose their own
        group. The sums are scaled up by what was left out, so that they mean the same for everyone.
        """
        folds = self.folds
        seen = folds.fitted if member is None else folds.seen_by(member)
        sums = self._latest("arrived", member, lambda: self._arrived(seen))[rows]
        groups = np.full(len(rows), GROUPS if member is None or folds.count == 1 else GROUPS - GROUPS // folds.count)
        if (inside := seen[rows]).any():
            sums[inside] -= self._from_own_group[rows[inside]]
        return shares(sums * (GROUPS / (groups - inside)).astype(np.float32)[:, None, None], self.prior)

    def messages(self, senders: NDArray[np.bool_]) -> Floats:
        """Each sender's value, and a 1 that counts it."""
        rows = np.flatnonzero(senders & (not self.hides_values))
        messages = np.zeros((self.ties.size, len(self.prior) + 1), np.float32)
        messages[rows, :-1], messages[rows, -1] = self.values[rows], 1
        return messages

    def _arrived(self, senders: NDArray[np.bool_]) -> Floats:
        sums = self.space.zeros((self.people, len(self.channels), len(self.prior) + 1))
        for channel, arrived in enumerate(self.channels.send(self.messages(senders))):
            sums[:, channel] = arrived[: self.people]
        return sums

    @cached_property
    def _from_own_group(self) -> Floats:
        sums = self.space.zeros((self.people, len(self.channels), len(self.prior) + 1))
        for group in range(GROUPS):
            senders = self.folds.fitted & (self.folds.group == group)
            rows = np.flatnonzero(senders)
            for channel, arrived in enumerate(self.channels.send(self.messages(senders))):
                sums[rows, channel] = arrived[rows]
        return sums

    def _latest(self, slot: str, key: object, make: Callable[[], T]) -> T:
        """`make()`, remembered until the slot is asked for another key: these arrays are the large ones."""
        kept = self._kept.get(slot)
        if kept is None or kept[0] != key:
            kept = None
            self._kept.pop(slot, None)
            kept = self._kept[slot] = key, make()
        value: T = kept[1]
        return value
