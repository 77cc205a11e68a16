"""The allowance for a whole category with no known value, such as a unit that has just been acquired."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from kithgraph_gcn.arrays import Doubles, Mask, Rows
from kithgraph_gcn.data.examples import Examples
from kithgraph_gcn.data.familiar import Familiar
from kithgraph_gcn.evaluation.group_effects import LEAST_GROUPS, GroupEffects
from kithgraph_gcn.features.columns import Column
from kithgraph_gcn.problems.values.gaps.experts import Trial

_LEAST_ERROR = 1e-4  # of the target's variance, so that a model with no error is not stretched without end
_SETS_IT = 0.4  # of the target's variance is explained by a number that is a level, and less by one such as age


class Allowance(NamedTuple):
    """What is allowed for each person's new category. Those who are in none have a `category` of -1."""

    category: Rows
    excess: Doubles
    """The variance of the category's effect, as a multiple of a known person's squared error."""
    stretch: Doubles
    apart: Mask
    """Whether it could not be learnt how much such categories differ, so that no promise covers the person."""

    @classmethod
    def none(cls, people: int) -> Self:
        return cls(np.full(people, -1), np.zeros(people), np.ones(people), np.zeros(people, bool))


@dataclass(frozen=True)
class NewCategories:
    """For each input that groups people, how far off a group with no known value may be.

    That is learnt from how the input's known categories differ. If it has too few, it gets the most that any other
    input's do. A level is listed twice. One between known levels may be off by the largest step among those. One above
    or below them all, such as the chief's, cannot be learnt, and may be off by as much as they lie apart.
    """

    names: tuple[str, ...]
    excess: Doubles
    learnt: Mask
    errors: Doubles
    """The squared error of each kind of gap, as a multiple of the first kind's."""

    @classmethod
    def fit(cls, effects: GroupEffects, examples: Examples, trials: Sequence[Trial]) -> Self:
        groupings = [each for each in effects.tensors.todays_columns.values() if each.is_grouping]
        categories = {it.name: effects.between(it.codes, it.name) for it in groupings if it.kind != "number"}
        learnt = {name: it.of_a_new_group for name, it in categories.items() if it.groups >= LEAST_GROUPS}
        found = [(name, learnt.get(name, max(learnt.values(), default=0.0)), name in learnt) for name in categories]
        # The two differ where the target is pro rata, since `values` are then net of that.
        truth, values = (
            pd.DataFrame(each[:, effects.outputs])
            for each in (examples.task.encode(examples.truth[effects.rows]), examples.values[effects.rows])
        )
        for level in (each for each in groupings if each.kind == "number"):
            means = values.groupby(numbers := np.asarray(level.numbers)[effects.rows]).mean()
            if len(means) > 1 and truth.groupby(numbers).transform("mean").var().sum() >= _SETS_IT * truth.var().sum():
                found.append((level.name, (means.diff() ** 2).sum(axis=1).max(), True))
                found.append((level.name, ((means.max() - means.min()) ** 2).sum(), False))
        misses = (it.profile.outputs - examples.task.encode(examples.truth[it.rows]) for it in trials)
        errors = np.array([(each[:, effects.outputs] ** 2).sum(axis=1).mean() for each in misses]) + _LEAST_ERROR
        names, variances, are_learnt = zip(*found, strict=True) if found else ((), (), ())
        return cls(names, np.array(variances) / errors[0], np.array(are_learnt, bool), errors / errors[0])

    def __call__(
        self, familiar: Familiar, columns: dict[str, Column], gaps: Mask, rows: Rows, kinds: Rows, in_teams: Mask
    ) -> Allowance:
        """Gives the allowance for those of `rows` that are `gaps`. Of several new categories, the most unsure counts.

        The expert for people `in_teams` already allows for some effect, so theirs are stretched only by the rest.
        """
        category, excess, _, apart = Allowance.none(len(rows))
        seen = {each.name: each for each in familiar.properties}
        for at in (at for at in np.argsort(self.excess, kind="stable") if self.names[at] in seen):
            column, values = columns[self.names[at]].taken(rows), seen[self.names[at]]
            is_of_the_ends = column.kind == "number" and not self.learnt[at]
            new = gaps & (values.is_beyond(column) if is_of_the_ends else values.is_new(column))
            category[new], excess[new] = column.codes[new] * len(self.names) + at, self.excess[at]
            apart |= new & ~self.learnt[at]
        needed = (np.where(in_teams, 1, self.errors[kinds]) + excess) / self.errors[kinds]
        return Allowance(category, excess, np.sqrt(np.where(excess > 0, np.maximum(needed, 1), 1)), apart)
