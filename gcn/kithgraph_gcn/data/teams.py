"""Detects whole teams that lack the target's value, and makes folds that hold out whole teams."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array, csr_matrix

from kithgraph_gcn.arrays import Floats, Mask, Rows
from kithgraph_gcn.data.examples import MIN_PEOPLE, Examples
from kithgraph_gcn.data.labels import VisibleLabels
from kithgraph_gcn.data.splits import team_folds
from kithgraph_gcn.data.support import KNOWN, Support
from kithgraph_gcn.data.tensors import GraphTensors
from kithgraph_gcn.graph.edge_types import Adjacency

_HARDLY_ANY = 0.25  # of the known values expected for its size: a team with no more counts as missing
_SURE = 4  # standard errors, since many ways of grouping people are tried
_LEAST_PEOPLE, _LEAST_SHARE = 5, 0.03  # people in missing teams; share of the gaps: fewer are not worth retraining for
_AS_GOOD = 0.5  # of the best grouping's excess of people in missing teams, for another grouping to be considered
_LEAST_LEFT = 0.25  # of the known people must be left for each fold's member to learn from
_ONE_EACH = 0.9  # of the people with a type of tie must have just one, as to a manager, for it to define teams
_LOUVAIN = ({"n_aggregations": 1}, {"resolution": 1}, {"resolution": 1.5}, {"resolution": 3})
"""Settings for Louvain clustering. Stopping after one aggregation finds small teams, however large the graph."""
_PEOPLE = 5000  # sampled, which is enough to estimate mean support


def by_team(tensors: GraphTensors, labels: VisibleLabels, support: Support, *, large: bool) -> VisibleLabels | None:
    """Gives `labels` with folds that hold out whole teams, or None if no teams are missing. Of the groupings that show
    missing teams, it picks the one that leaves held-out people with support most like that of those teams' gaps."""
    examples, split = labels.examples, labels.examples.split
    if split.validation.any() or examples.gaps.sum() < _LEAST_PEOPLE:  # The user's split says how to calibrate.
        return None
    known, gaps = (split.sample(np.flatnonzero(each), _PEOPLE) for each in (split.train, examples.gaps))
    shares = np.split(support(tensors, labels, np.concatenate([known, gaps]))[:, KNOWN], [len(known)])
    groupings = [*groupings_of(tensors), *(communities(tensors.adjacency, large) if _are_cut_off(*shares) else ())]
    options = []
    for teams in (numbered(each[: tensors.people]) for each in groupings):
        missing, excess = _in_missing_teams(teams, examples)
        folds = team_folds(split, teams)
        left = min(folds.visible_to(fold).sum() for fold in range(folds.folds))
        if excess and missing[gaps].any() and left >= max(MIN_PEOPLE, _LEAST_LEFT * split.train.sum()):
            options.append((excess, missing[gaps], replace(labels, examples=replace(examples, split=folds))))
    good = [(missing, each) for excess, missing, each in options if excess >= _AS_GOOD * max(it[0] for it in options)]

    def mismatch(option: tuple[Mask, VisibleLabels]) -> float:
        simulated = support(tensors, option[1], known)[:, KNOWN]
        return float(np.abs(simulated.mean(axis=0) - shares[1][option[0]].mean(axis=0)).sum())

    return min(good, key=mismatch)[1] if good else None


def groupings_of(tensors: GraphTensors) -> Iterator[Rows]:
    """Yields each person's group (-1 for none) by each grouping property, and then by each of `tie_groups`."""
    yield from (column.codes for column in tensors.todays_columns.values() if column.is_grouping)
    yield from tie_groups(tensors.adjacency)


def tie_groups(adjacency: Adjacency) -> Iterator[Rows]:
    """Yields each node's group (-1 for none) by each type of tie that leads to one manager or to a context node."""
    for kind, stored, undirected in zip(adjacency.types, adjacency.stored, adjacency.undirected, strict=True):
        for ties in [undirected] if kind.context else [stored, stored.T.tocsr()]:
            counts = np.diff(ties.indptr)
            if ties.nnz and not kind.onward and (kind.context or np.mean(counts[counts > 0] == 1) >= _ONE_EACH):
                yield np.where(counts > 0, ties.indices[np.minimum(ties.indptr[:-1], ties.nnz - 1)], -1)


def communities(adjacency: Adjacency, large: bool) -> Iterator[Rows]:
    """Yields Louvain communities at several resolutions: over all ties, and unless `large`, over each type too."""
    from sknetwork.clustering import Louvain

    each_type = [ties for kind, ties in zip(adjacency.types, adjacency.undirected, strict=True) if not kind.context]
    graphs: list[csr_array] = [adjacency.together, *(each_type if len(adjacency.types) > 1 and not large else ())]
    for ties in (each for each in graphs if each.nnz):
        for settings in _LOUVAIN[: 2 if large else None]:
            louvain = Louvain(
                **settings, shuffle_nodes=True, random_state=0, return_probs=False, return_aggregate=False
            )
            yield np.asarray(louvain.fit_predict(csr_matrix(ties)), np.intp)


def _are_cut_off(known: Floats, gaps: Floats) -> bool:
    """Says whether, in some channel, gaps have few known neighbours clearly more often than known people do."""
    for bound in np.quantile(known, [0.02, 0.2, 0.5], axis=0):
        expected, found = (known <= bound).mean(axis=0), (gaps <= bound).mean(axis=0)
        error = np.sqrt(expected * (1 - expected) * (1 / len(known) + 1 / len(gaps)))
        if (found - expected > (_SURE - 1) * error).any():
            return True
    return False


def numbered(groups: Rows) -> Rows:
    """Renumbers the groups from 0. A person who is in no group becomes a team of one."""
    return np.unique(np.where(groups < 0, -1 - np.arange(len(groups)), groups), return_inverse=True)[1]


def _in_missing_teams(teams: Rows, examples: Examples) -> tuple[Mask, float]:
    """Marks the people in teams with hardly any known value, and gives their excess over chance, or 0 if unclear."""
    from scipy.stats import binom

    known, gaps = (np.bincount(teams, each) for each in (examples.split.train, examples.gaps))
    sizes, share = known + gaps, known.sum() / (known.sum() + gaps.sum())
    most = np.floor(_HARDLY_ANY * share * sizes)
    missing, chance = (known <= most) & (sizes > 1), binom.cdf(most, sizes, share) * (sizes > 1)
    excess, error = sizes @ (missing - chance), np.sqrt(sizes**2 @ (chance * (1 - chance)))
    clear = excess >= max(_SURE * error, _LEAST_PEOPLE, _LEAST_SHARE * gaps.sum())
    return missing[teams], float(excess * clear)
