"""Training experts for the kinds of gap that the graph has, and calibrating for the kinds that it may get later."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from kithgraph_core.evaluation import GAP_NAMES
from kithgraph_core.progress import Progress, Tally
from kithgraph_gcn.arrays import Doubles, Floats, Rows
from kithgraph_gcn.data.familiar import Familiar
from kithgraph_gcn.data.labels import VisibleLabels
from kithgraph_gcn.data.support import Support
from kithgraph_gcn.data.teams import by_team
from kithgraph_gcn.data.tensors import GraphTensors
from kithgraph_gcn.data.thinning import Graph, Thinning
from kithgraph_gcn.evaluation.group_effects import GroupEffects
from kithgraph_gcn.problems.values.estimators.base import CrossFitted, fit_all
from kithgraph_gcn.problems.values.estimators.ensemble import Ensemble
from kithgraph_gcn.problems.values.estimators.trees import Trees
from kithgraph_gcn.problems.values.gaps.categories import NewCategories
from kithgraph_gcn.problems.values.gaps.experts import Profile, Trial, blend_expert, calibrated, recalibrated_on_teams
from kithgraph_gcn.problems.values.gaps.gate import Gate
from kithgraph_gcn.problems.values.gaps.mixture import Mixture, Router, Routes
from kithgraph_gcn.training.runners import Runners

_THINNED = {"newcomers": (True, False), "bare": (False, True), "bare newcomers": (True, True)}
"""For each kind of gap, whether it lacks ties and whether it lacks properties."""
_TRIAL, _FIRST_TRIAL = 5000, (200, 1000)  # people in a trained kind's trial; least and most in a first, quick trial
_ROUNDS, _ROUNDS_UP_TO = 3, 2000  # most rounds of thinning everyone anew; most examples that more rounds may make
_WORTH_TRAINING = 5, 0.03  # a kind gets its own trees from this many gaps and this share of all gaps
_GAPS = 20_000  # real gaps sampled, which is enough to fit the gate and the importance weights


class Weighted(NamedTuple):
    """A trial, its people's importance weights, and the number of real gaps of its kind that it speaks for."""

    trial: Trial
    weights: Doubles
    gaps: int


@dataclass(frozen=True)
class GapTraining:
    usual: Ensemble
    estimators: tuple[CrossFitted, ...]
    """Every candidate for the usual blend, including any that got no weight."""
    tensors: GraphTensors
    labels: VisibleLabels
    large: bool
    runner: Runners
    progress: Progress

    def __call__(self, outputs: Floats) -> tuple[Mixture, Routes, list[Weighted]]:
        """Builds the mixture, and routes everyone. In the usual ensemble's `outputs`, experts overwrite their gaps."""
        tensors, labels, examples = self.tensors, self.labels, self.labels.examples
        support, split = Support.fit(tensors, examples.split.train), examples.split
        known, gaps = split.sample(split.calibration_rows, _TRIAL), np.flatnonzero(examples.gaps)
        sampled = np.append(known, split.sample(gaps, _GAPS))  # together, since each call passes over every tie
        of_known, of_gaps = np.split(support(tensors, labels, sampled), [len(known)])
        as_they_are = Trial(examples, known, Profile.of(tensors, known, of_known, outputs[known]))
        trials = {"random": (self.usual, as_they_are), **dict(self._first_trials(support, known))}

        gate = Gate.fit([trial.profile.support for _, trial in trials.values()], of_gaps)
        familiar = Familiar.fit(tensors.todays_columns, np.flatnonzero(split.train), as_they_are.profile.support)
        effects = GroupEffects.fit(tensors, examples)
        categories = NewCategories.fit(effects, examples, [trial for _, trial in trials.values()])
        router = Router(tuple(trials), support, gate, familiar, categories)
        routes, ensembles, weighted = router(tensors, labels, np.arange(tensors.people)), [], []
        for kind, (name, (ensemble, trial)) in enumerate(trials.items()):
            rows = gaps[routes.kind[gaps] == kind]
            if name in _THINNED and len(rows) >= max(_WORTH_TRAINING[0], _WORTH_TRAINING[1] * len(gaps)):
                ensemble, trial = self._trained_for(name, rows, support)
            if kind and len(rows):
                outputs[rows] = ensemble.predict(tensors, labels, rows)
            promised = rows[~routes.allowance.apart[rows]]
            some = promised[:: 1 + len(promised) // _GAPS]
            weights = trial.weights(Profile.of(tensors, some, routes.support[some], outputs[some]))
            ensembles.append(calibrated(ensemble, trial, weights) if kind else ensemble)
            weighted.append(Weighted(trial, weights, len(promised)))
        return Mixture(tuple(ensembles), router), routes, weighted

    def _first_trials(self, support: Support, known: Rows) -> Iterator[tuple[str, tuple[Ensemble, Trial]]]:
        """Gives a first expert and trial for each kind. For teams, members are retrained on folds of whole teams."""
        tensors, labels, split = self.tensors, self.labels, self.labels.examples.split
        if teams := by_team(tensors, labels, support, large=self.large):
            self.progress(f"Calibrating for people {GAP_NAMES['teams']}")
            learnt_from = replace(teams, examples=replace(teams.examples, split=teams.examples.split.regrouped(split)))
            fresh = [replace(each, members=()) for each in self.usual.estimators]
            run = self.runner((tensors, learnt_from), Tally(self.progress, split.folds * len(fresh)))
            twins = fit_all(fresh, split.folds, run)
            yield "teams", recalibrated_on_teams(self.usual, twins, Graph(tensors, teams, known), support)
        self.progress("Calibrating for newcomers and bare records")
        part = split.part[known]
        few = split.sample(known[part <= np.sort(part)[: _FIRST_TRIAL[0]][-1]], _FIRST_TRIAL[1])
        for name, (ties, properties) in _THINNED.items():
            if (tensors.adjacency.together.nnz or not ties) and (tensors.columns or not properties):
                if ties and self.large:  # A thinned graph takes as much memory again.
                    tensors.release()
                    labels.release()
                graphs = Thinning(Graph(tensors, labels, few), ties, properties, gaps=few[:0])
                yield name, blend_expert(self.usual, self.estimators, graphs, support)

    def _trained_for(self, name: str, gaps: Rows, support: Support) -> tuple[Ensemble, Trial]:
        """Blends an expert that also has new trees, grown on known people thinned to resemble the real `gaps`."""
        self.progress(f"Training for people {GAP_NAMES[name]}")
        split = self.labels.examples.split
        rows = np.union1d(*(split.sample(np.flatnonzero(each), _TRIAL) for each in (split.train, split.validation)))
        rounds = int(np.clip(_ROUNDS_UP_TO // len(rows), 1, _ROUNDS))
        graphs = Thinning(Graph(self.tensors, self.labels, rows), *_THINNED[name], gaps, rounds)
        trees = [each.refitted(graphs) for each in self.estimators if isinstance(each, Trees) and each.style != "own"]
        return blend_expert(self.usual, [*self.estimators, *trees], graphs, support)
