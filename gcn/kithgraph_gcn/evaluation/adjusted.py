"""The adjusted gap: how a group's known values differ from those of otherwise comparable people.

It is the group's coefficient in a least-squares fit, beside people's own properties and a fixed effect for each team.
So people are compared within teams, and a group that works in better-paid teams does not seem better paid.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
import scipy
from numpy.typing import NDArray
from scipy.sparse import csr_array, hstack

from kithgraph_core.diagnostics import SMALLEST_BIN, AdjustedGap
from kithgraph_core.findings import LEAKAGE, PROXY
from kithgraph_gcn.arrays import Doubles, Rows
from kithgraph_gcn.data.examples import Examples, people_of
from kithgraph_gcn.data.proportions import follows_from_target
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

    @classmethod
    def of(cls, inputs: Inputs, examples: Examples, tensors: GraphTensors) -> Self | None:
        """Builds the design, or gives None for an unordered target. A proxy for the trait is never adjusted for."""
        selection = inputs.selection
        known = np.flatnonzero(examples.labelled)
        rows = examples.split.sample(known[~pd.Index(examples.split.order[known]).duplicated()], _PEOPLE)
        if (level := scorer_of(examples.task).level(examples.truth[rows])) is None:
            return None
        compared = ~np.isnan(level.values)
        rows, level = rows[compared], level._replace(values=level.values[compared])
        found = _screen_codes(inputs, examples)
        names = [name for name in tensors.columns if found.get(name) != PROXY.code]
        columns, amounts = inputs.columns.values(), np.asarray(examples.task.amounts(examples.truth[rows]))
        derived = [
            name
            for name in names
            if found.get(name) == LEAKAGE.code
            or follows_from_target(tensors.columns[name], columns, rows, amounts, selection.target)
        ]
        names = [name for name in names if name not in derived]
        blocks = [csr_array(tensors.x[rows, tensors.spans[name]]) for name in names]
        teams = [*tie_groups(tensors.adjacency), *communities(tensors.adjacency, large=True)]
        categories = [tensors.columns[name].codes for name in names if tensors.columns[name].kind == "category"]
        blocks += [] if examples.shares is None else [csr_array(np.log(examples.shares[rows, None]))]
        blocks += [_one_hot(each[rows]) for each in (np.zeros(tensors.people, np.intp), *categories, *teams)]
        design = hstack(blocks, format="csr", dtype=np.float64)
        design.data /= np.sqrt(design.power(2).sum(axis=0))[design.indices]  # so that the solver needs few steps
        return cls(rows, level, design, (*names, *[TEAMS] * bool(teams)), tuple(derived))

    def gaps(self, groups: NDArray[np.object_], flag_below: float) -> dict[str, AdjustedGap]:
        """Estimates each group's gap against the largest other group, skipping any with no comparable people."""
        groups = groups[self.rows]
        sizes = pd.Series(groups).value_counts().sort_index().sort_values(ascending=False, kind="stable")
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
            value, low, high = (float(self.level.told(each)) for each in (effect, effect - half, effect + half))
            flagged = bool(2 * scipy.stats.t.sf(abs(effect) / error, free) < flag_below)
            found[name] = AdjustedGap(value=value, low=low, high=high, flagged=flagged, against=sizes.index[other])
        return found

    def _residuals(self, values: Doubles) -> Doubles:
        """Gives the residuals of a least-squares fit of `values` on the design."""
        return np.asarray(
            values - self.design @ scipy.sparse.linalg.lsqr(self.design, values, atol=1e-8, btol=1e-8, iter_lim=2000)[0]
        )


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
