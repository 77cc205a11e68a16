"""Which gaps share their error. A sum of independent errors shrinks as it grows, and a sum of shared ones does not."""

import numpy as np

from kithgraph_gcn.arrays import Doubles, Floats, Mask, Rows
from kithgraph_gcn.data.examples import MIN_PEOPLE, Examples
from kithgraph_gcn.data.teams import communities, numbered, tie_groups
from kithgraph_gcn.data.tensors import GraphTensors
from kithgraph_gcn.evaluation.estimates import Sharing
from kithgraph_gcn.evaluation.group_effects import GroupEffects, Variances

_WAYS = 3  # of grouping people are kept, such as by manager, by department and by office
_CLEAR = 0.05  # the p-value below which groups are taken to have effects of their own


def in_fixed_shares(teams: Rows, shared: Doubles) -> Sharing:
    """Gives the sharing in which the share `shared` of each person's squared error is their team's."""
    return Sharing(teams, np.sqrt(1 - shared), np.sqrt(shared), np.ones(len(teams)))


def by_selection(outputs: Floats, of_known: Floats, in_teams: Mask) -> Sharing:
    """Gives the sharing among people `in_teams` that are missing, by how unlike the known people they are.

    Teams that differ in what the model sees are taken to differ as much in what it does not, each in standard
    deviations. That is the assumption of Altonji, Elder and Taber (2005).
    """
    shift = ((outputs[in_teams].mean(axis=0) - of_known.mean(axis=0)) ** 2).sum() / (of_known.var(axis=0).sum() + 1e-9)
    by_chance = 1 / in_teams.sum() + 1 / len(of_known)
    return in_fixed_shares(in_teams.astype(np.intp), in_teams * np.clip(shift - by_chance, 0, 1))


def in_teams(
    tensors: GraphTensors, examples: Examples, rows: Rows, widened: Mask, *, by_community: bool
) -> list[Sharing]:
    """Gives the sharings of `rows` by those groupings that leave the sum of the gaps the most unsure.

    `widened` marks the people whose interval already allows for their team's having no known value.
    """
    if examples.split.train.sum() < MIN_PEOPLE or not len(rows):
        return []
    groupings: list[tuple[Rows, str | None]] = [
        (it.codes, it.name) for it in tensors.todays_columns.values() if it.kind == "category"
    ]
    groupings += [(each, None) for each in tie_groups(tensors.adjacency)]
    groupings += [(each, None) for each in (communities(tensors.adjacency, large=True) if by_community else ())]
    effects, found = GroupEffects.fit(tensors, examples), []
    for groups, name in groupings:
        variances = effects.between(groups[: tensors.people], name)
        if variances.of_a_new_group and variances.p_value < _CLEAR:
            variances = variances._replace(between=variances.of_a_new_group)
            found.append(_sharing(variances, numbered(groups[: tensors.people]), examples.split.train, rows, widened))
    gaps = ~examples.labelled[rows]
    return sorted(found, key=lambda it: -(np.bincount(it.teams, it.of_team * gaps) ** 2).sum())[:_WAYS]


def _sharing(variances: Variances, teams: Rows, train: Mask, rows: Rows, widened: Mask) -> Sharing:
    """Splits a gap's squared error into the three parts that the best linear unbiased predictor has.

    They are the person's own, the part of their team's effect that its known values do not show, and the error of the
    overall mean, which stands in for that part.
    """
    known = np.bincount(teams, train)
    unshown = 1 - variances.shown(known[teams[rows]])
    of_team = variances.between * unshown
    of_all = variances.between * unshown**2 / variances.shown(known).sum()
    # A spread was measured on known people, each of whom had their other known teammates to go by.
    of_known = variances.between * np.average(1 - variances.shown(np.maximum(known - 1, 0)), weights=known)
    unit = variances.within + np.where(widened, of_team + of_all, of_known)
    return Sharing(teams[rows], *(np.sqrt(each / unit) for each in (variances.within, of_team, of_all * train.sum())))
