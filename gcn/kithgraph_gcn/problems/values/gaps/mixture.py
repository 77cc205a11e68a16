"""The mixture of experts: the usual ensemble, an expert for each other kind of gap, and a gate that picks one."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from kithgraph_gcn.arrays import Floats, Mask, Rows
from kithgraph_gcn.data.examples import Examples
from kithgraph_gcn.data.familiar import Familiar
from kithgraph_gcn.data.labels import VisibleLabels
from kithgraph_gcn.data.support import Support
from kithgraph_gcn.data.tensors import GraphTensors
from kithgraph_gcn.problems.values.estimators.ensemble import Ensemble, scored
from kithgraph_gcn.problems.values.gaps.categories import Allowance, NewCategories
from kithgraph_gcn.problems.values.gaps.experts import Profile
from kithgraph_gcn.problems.values.gaps.gate import Gate
from kithgraph_gcn.tasks.base import Task


class Routes(NamedTuple):
    """Each person's kind of gap. People with a known value are of the first kind, and their `support` is left at 0."""

    kind: Rows
    support: Floats
    unfamiliar: Mask
    allowance: Allowance

    def parts(self) -> Iterator[tuple[int, Rows]]:
        return ((kind, np.flatnonzero(self.kind == kind)) for kind in np.unique(self.kind).tolist())


@dataclass(frozen=True)
class Router:
    kinds: tuple[str, ...]
    """Keys of `GAP_NAMES`. The first is always `random`."""
    support: Support
    gate: Gate
    familiar: Familiar
    categories: NewCategories | None = None
    """This is None in format 2."""

    def in_teams(self, kind: Rows) -> Mask:
        return np.asarray(np.array(self.kinds)[kind] == "teams")

    def __call__(self, tensors: GraphTensors, labels: VisibleLabels, rows: Rows) -> Routes:
        examples, familiar = labels.examples, self.familiar
        gaps = np.flatnonzero(examples.gaps[rows])
        kind, unfamiliar = np.zeros(len(rows), np.intp), np.zeros(len(rows), bool)
        if not len(gaps):
            return Routes(kind, np.zeros((len(rows), 0), np.float32), unfamiliar, Allowance.none(len(rows)))
        found = self.support(tensors, labels, rows[gaps])
        support = np.zeros((len(rows), found.shape[1]), np.float32)
        support[gaps], kind[gaps], new = found, self.gate(found), familiar.new_values(tensors.columns, rows[gaps])
        if "teams" in self.kinds:  # A category that no known person has may be a team that the ties do not show.
            kind[gaps[new & (kind[gaps] == 0)]] = self.kinds.index("teams")
        else:
            new |= familiar.are_cut_off(found)
        unfamiliar[gaps] = new | familiar.lack_all(found)
        repeats = examples.split.held[rows]  # Duplicate records of known people are scored like known people.
        kind, unfamiliar, allowance = kind * ~repeats, unfamiliar & ~repeats, Allowance.none(len(rows))
        if self.categories and new.any():
            alone = examples.gaps[rows] & ~repeats
            allowance = self.categories(familiar, tensors.columns, alone, rows, kind, self.in_teams(kind))
        return Routes(kind, support, unfamiliar, allowance)


@dataclass(frozen=True)
class Mixture:
    ensembles: tuple[Ensemble, ...]
    """One for each of the router's kinds."""
    router: Router | None = None
    """None for a model stored in format 1, which has only the usual ensemble."""

    @property
    def usual(self) -> Ensemble:
        return self.ensembles[0]

    @property
    def task(self) -> Task:
        return self.usual.task

    def predict(self, tensors: GraphTensors, labels: VisibleLabels, rows: Rows, routes: Routes | None = None) -> Floats:
        """Gives the outputs of `rows`, each by its own expert. A caller that has their `routes` may pass them."""
        outputs = np.zeros((len(rows), len(self.task.prior)), np.float32)
        for kind, places in (routes or self.routes(tensors, labels, rows)).parts():
            outputs[places] = self.ensembles[kind].predict(tensors, labels, rows[places])
        return outputs

    def routes(self, tensors: GraphTensors, labels: VisibleLabels, rows: Rows) -> Routes:
        if self.router:
            return self.router(tensors, labels, rows)
        none = np.zeros(len(rows), bool)
        return Routes(none.astype(np.intp), np.zeros((len(rows), 0), np.float32), none, Allowance.none(len(rows)))

    def columns(
        self,
        tensors: GraphTensors,
        examples: Examples,
        rows: Rows,
        outputs: Floats,
        routes: Routes,
        widening: float = 1,
    ) -> pd.DataFrame:
        """Turns the `outputs` of `rows` into the written columns, each named by its suffix to `<target>_predicted`.

        The intervals and sets of those who have no value are stretched by the track record's `widening`.
        """
        stretch, parts = routes.allowance.stretch * np.where(examples.labelled[rows], 1, widening), []
        for kind, places in routes.parts():
            people = rows[places]
            if kind:
                profile = Profile.of(tensors, people, routes.support[places], outputs[places])
                theirs = profile.scored(examples.split.group[people])
            else:
                theirs = scored(tensors, examples, people, outputs[places])
            columns = self.ensembles[kind].task.columns(theirs._replace(stretch=stretch[places]))
            parts.append(pd.DataFrame(columns).set_axis(places))
        written = self.task.against_known(pd.concat(parts).sort_index(), examples.truth[rows], examples.labelled[rows])
        return written.assign(_unfamiliar=routes.unfamiliar) if self.router else written
