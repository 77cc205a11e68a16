"""How much groups differ once all else is allowed for, by the one-way random effects model.

A person's value is what their properties predict, plus an effect that their group shares, plus their own error. Known
values in a group show its effect. Where there are none, everyone in it is off by the same unknown amount.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.special import fdtrc

from kithgraph_gcn.arrays import Doubles, Rows
from kithgraph_gcn.data.examples import Examples
from kithgraph_gcn.data.tensors import GraphTensors
from kithgraph_gcn.tasks.conformal import students_factor

LEAST_GROUPS = 3  # Two groups give one difference, which says next to nothing about a third.
_PEOPLE = 20_000  # sampled: even of a million people, thousands of these share a team
_OUTPUTS = 8  # the commonest classes or items, which stand for the rest
_PENALTY = 3.0  # of the ridge regression: enough to solve it with repeated columns, and too little to hide a group


class Variances(NamedTuple):
    between: float
    """The variance of the groups' effects."""
    within: float
    groups: int
    p_value: float
    """The chance of such differences between groups that have no effects, by the F-test."""

    @classmethod
    def of(cls, values: NDArray[np.floating], groups: Rows) -> Self:
        """Makes the analysis of variance of `values`, [people, width], for the people whose group is not -1."""
        values, groups = values[groups >= 0], np.unique(groups[groups >= 0], return_inverse=True)[1]
        sizes, people = np.bincount(groups), len(groups)
        if not 1 < len(sizes) < people:
            return cls(0.0, 1.0, min(len(sizes), 1), 1.0)
        means = sums_by(groups, values, len(sizes)) / sizes[:, None]
        within = float(((values - means[groups]) ** 2).sum() / (people - len(sizes))) + 1e-12
        among = float(sizes @ ((means - values.mean(axis=0)) ** 2).sum(axis=1) / (len(sizes) - 1))
        typical_size = (people - sizes @ sizes / people) / (len(sizes) - 1)
        p_value = float(fdtrc(len(sizes) - 1, people - len(sizes), among / within))
        return cls(max(0.0, float((among - within) / typical_size)), within, len(sizes), p_value)

    @property
    def of_a_new_group(self) -> float:
        """The variance to allow for one more group's effect. Student's t enlarges it where few groups were seen."""
        if self.groups < LEAST_GROUPS:
            return 0.0
        return self.between * students_factor(self.groups - 1) ** 2

    def shown(self, known: NDArray[np.number]) -> Doubles:
        """Gives the share of a group's effect that so many `known` values show: the shrinkage factor."""
        return np.asarray(known * self.between / (known * self.between + self.within))


@dataclass(frozen=True)
class GroupEffects:
    """A ridge regression of known values on people's inputs. It sees no one else's value, so effects stay in view."""

    tensors: GraphTensors
    rows: Rows
    outputs: Rows
    x: Doubles
    slopes: Doubles
    residuals: Doubles

    @classmethod
    def fit(cls, tensors: GraphTensors, examples: Examples) -> Self:
        rows = examples.split.sample(np.flatnonzero(examples.split.train), _PEOPLE)
        outputs = np.argsort(-examples.task.prior, kind="stable")[:_OUTPUTS]
        x, y = (
            each - each.mean(axis=0, dtype=np.float64) for each in (tensors.x[rows], examples.values[rows][:, outputs])
        )
        slopes = np.linalg.solve(x.T @ x + _PENALTY * np.eye(x.shape[1]), x.T @ y)
        return cls(tensors, rows, outputs, x, slopes, y - x @ slopes)

    def between(self, groups: Rows, name: str | None = None) -> Variances:
        """Measures how `groups` differ. If they are the values of the input `name`, its own effect is put back."""
        span = self.tensors.spans[name] if name else slice(0)
        return Variances.of(self.residuals + self.x[:, span] @ self.slopes[span], groups[self.rows])


def sums_by(groups: Rows, values: NDArray[np.floating], count: int) -> Doubles:
    """Adds up the rows of `values` for each of `count` groups."""
    members = csr_array((np.ones(len(groups)), (groups, np.arange(len(groups)))), (count, len(groups)))
    return np.asarray(members @ values)
