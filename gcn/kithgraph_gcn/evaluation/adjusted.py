"""The adjusted gap: how a group's known values differ from those of otherwise comparable people.

It is the group's coefficient in a least-squares fit, beside people's own properties and a fixed effect for each team.
So people are compared within teams, and a group that works in better-paid teams does not seem better paid.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
import scipy
from numpy.typing import NDArray
from scipy.sparse import csr_array, hstack

from kithgraph_core.diagnostics import SMALLEST_BIN, AdjustedGap
from kithgraph_core.findings import LEAKAGE, PROXY
from kithgraph_core.staff import Stays
from kithgraph_gcn.arrays import Doubles, Rows
from kithgraph_gcn.data.examples import Examples, people_of
from kithgraph_gcn.data.proportions import follows_from_target
from kithgraph_gcn.data.staff import leavers, units_of
from kithgraph_gcn.data.teams import communities, tie_groups
from kithgraph_gcn.data.tensors import GraphTensors
from kithgraph_gcn.evaluation.scorers import scorer_of
from kithgraph_gcn.evaluation.scorers.base import Level
from kithgraph_gcn.screens.base import ScreenContext
from kithgraph_gcn.screens.evidence import Evidence
from kithgraph_gcn.screens.inputs import Inputs
from kithgraph_gcn.screens.registry import findings
from kithgraph_gcn.screens.traits import audited_columns

TEAMS = "the teams that the ties show"
_PEOPLE = 50_000  # the most that are sampled: the confidence interval is then a fraction of a percentage point
_PROBES = 4  # random vectors for Hutchinson's trace estimator, which gives the degrees of freedom to a few percent
_COMPARABLE = 2  # the least effective number of a group's people who have someone comparable in another group
_LEAST_FREEDOM = 10  # residual degrees of freedom, below which the error cannot be estimated


@dataclass(frozen=True)
class Adjustment:
    rows: Rows
    level: Level
    design: csr_array
    """The design matrix: [rows, columns that are adjusted for]."""
    names: tuple[str, ...]
    derived: tuple[str, ...]
    """The inputs that follow from the target. They carry its gap, so adjusting for them would hide it."""
    owners: Rows
    """For each column of the design, its input's position in `names`, or -1 if it is a team's or the intercept."""
    amounts: pd.Series
    """By row, the known values that the raw gaps compare. Of several units, only the commonest is compared."""
    of_classes: bool
    leavers: int

    @classmethod
    def of(cls, inputs: Inputs, examples: Examples, tensors: GraphTensors, units: tuple[str, ...] = ()) -> Self | None:
        """Builds the design, or gives None for an unordered target. A proxy for the trait is never adjusted for."""
        selection, people = inputs.selection, people_of(inputs.graph, (*inputs.selection.stays, *units))
        # A class may be about leaving itself, so only an amount is limited to today's staff.
        left = leavers(people, Stays.among(() if examples.task.categorical else selection.stays, selection.end))
        known = np.flatnonzero(examples.labelled & ~left)
        known = known[~pd.Index(examples.split.order[known]).duplicated()]
        if len(known) < SMALLEST_BIN or (level := scorer_of(examples.task).level(examples.truth[known])) is None:
            return None
        levels = pd.Series(level.values, known).dropna()
        known, rows = levels.index.to_numpy(), examples.split.sample(levels.index.to_numpy(), _PEOPLE)
        level = level._replace(values=levels[rows].to_numpy())
        if (unit := units_of(people, units, examples)) is not None:
            known = known[unit[known] == unit[known].mode()[0]]
        found = _screen_codes(inputs, examples)
        names = [name for name in tensors.todays_columns if found.get(name) != PROXY.code]
        columns, amounts = inputs.columns.values(), np.asarray(examples.task.amounts(examples.truth[rows]))
        derived = [
            name
            for name in names
            if found.get(name) == LEAKAGE.code
            or follows_from_target(tensors.columns[name], columns, rows, amounts, selection.target)
        ]
        names = [name for name in names if name not in derived]
        blocks = [(at, csr_array(tensors.x[rows, tensors.spans[name]])) for at, name in enumerate(names)]
        teams = [*tie_groups(tensors.adjacency), *communities(tensors.adjacency, large=True)]
        if examples.pro_rata and examples.shares is not None:
            hours = names.index(examples.pro_rata.name) if examples.pro_rata.name in names else -1
            blocks.append((hours, csr_array(np.log(examples.shares[rows, None]))))
        categories = [
            (at, it.codes) for at, it in enumerate(map(tensors.columns.__getitem__, names)) if it.kind == "category"
        ]
        groupings = [(-1, np.zeros(tensors.people, np.intp)), *categories, *((-1, each) for each in teams)]
        blocks += [(at, _one_hot(each[rows])) for at, each in groupings]
        design = hstack([block for _, block in blocks], format="csr", dtype=np.float64)
        design.data /= np.sqrt(design.power(2).sum(axis=0))[design.indices]  # so that the solver needs few steps
        return cls(
            rows,
            level,
            design,
            names=(*names, *[TEAMS] * bool(teams)),
            derived=tuple(derived),
            owners=np.concatenate([np.full(block.shape[1], at) for at, block in blocks]),
            amounts=pd.Series(examples.task.amounts(examples.truth[known]), known),
            of_classes=examples.task.categorical,
            leavers=int((examples.labelled & left).sum()),
        )

    def without(self, rows: Rows) -> Self:
        """Leaves people out of the raw gaps. The adjusted gap clips their values, so no one can dominate it."""
        return replace(self, amounts=self.amounts.drop(rows, errors="ignore"))

    def gaps(self, groups: NDArray[np.object_], flag_below: float) -> dict[str, AdjustedGap]:
        """Estimates each group's gap against the largest other group, skipping any with no comparable people."""
        groups = groups[self.rows]
        sizes = by_size(groups)
        probes = np.random.default_rng(0).choice([-1.0, 1.0], (_PROBES, len(groups)))
        free = float(np.mean([self._residuals(probe) @ probe for probe in probes])) - len(sizes) + 1
        if len(sizes) < 2 or free < _LEAST_FREEDOM:
            return {}
        # Frisch-Waugh-Lovell: regress the values' residuals on the groups' residuals. The largest group is the base.
        members = np.column_stack([self._residuals(1.0 * (groups == name)) for name in sizes.index[1:]])
        values = self._residuals(self.level.values)
        inverse = np.linalg.inv(members.T @ members + 1e-6 * np.eye(len(sizes) - 1))
        influence = inverse @ members.T
        effects = influence @ values
        squared = (values - members @ effects) ** 2
        found = {}
        for place, name in enumerate(sizes.index):
            other, column, sign = (0, place - 1, 1) if place else (1, 0, -1)  # The largest mirrors the second.
            weights, effect, inflation = influence[column], sign * effects[column], inverse[column, column]
            if min(sizes[name], sizes.iloc[other]) < SMALLEST_BIN or inflation > 1 / _COMPARABLE:
                continue
            # Take the larger of White's robust standard error and the classical one, which is steadier for few people.
            error = np.sqrt(max(weights**2 @ squared * len(values), inflation * squared.sum()) / free) + 1e-12
            half = scipy.stats.t.ppf(0.975, free) * error
            value, low, high = (
                float(np.expm1(each) if self.level.is_log else each) for each in (effect, effect - half, effect + half)
            )
            flagged = bool(2 * scipy.stats.t.sf(abs(effect) / error, free) < flag_below)
            found[name] = AdjustedGap(value=value, low=low, high=high, flagged=flagged, against=sizes.index[other])
        return found

    def _residuals(self, values: Doubles) -> Doubles:
        """Gives the residuals of a least-squares fit of `values` on the design."""
        return np.asarray(values - self.design @ least_squares(self.design, values))


def by_size(groups: NDArray[np.object_]) -> pd.Series:
    """Counts the people in each group, the largest first."""
    return pd.Series(groups).value_counts().sort_index().sort_values(ascending=False, kind="stable")


def least_squares(design: csr_array, values: Doubles) -> Doubles:
    return np.asarray(scipy.sparse.linalg.lsqr(design, values, atol=1e-8, btol=1e-8, iter_lim=2000)[0])


def _screen_codes(inputs: Inputs, examples: Examples) -> dict[str, str]:
    """Gives the code under which the screens would leave out each column, had the user not asked for it."""
    selection, details = inputs.selection, {each.name: str(each.detail) for each in inputs.sources}
    audited = audited_columns(people_of(inputs.graph, selection.audit), selection)
    others = [name for name in inputs.columns if details.get(name, name) not in selection.named]
    found = findings(inputs.probes(), ScreenContext(Evidence.of(examples, selection.target), audited, ()), others)
    return {name: each.code for name, each in found.items()}


def _one_hot(groups: Rows) -> csr_array:
    codes = pd.factorize(groups)[0]
    return csr_array((np.ones(len(codes)), (np.arange(len(codes)), codes)))
