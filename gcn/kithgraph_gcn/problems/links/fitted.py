"""A model of missing ties: training it, and scoring a graph with it."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from kithgraph_core.config import TargetConfig
from kithgraph_core.diagnostics import SMALLEST_BIN, Curve
from kithgraph_core.errors import DataError
from kithgraph_core.evaluation import metric_name
from kithgraph_core.health import Fit, Health
from kithgraph_core.matching import concerned
from kithgraph_core.predictions import Predictions
from kithgraph_core.progress import Progress, counted
from kithgraph_core.selection import Selection
from kithgraph_gcn.arrays import Floats, Mask, Rows, Space
from kithgraph_gcn.data.examples import people_of
from kithgraph_gcn.data.familiar import Familiar
from kithgraph_gcn.data.support import blanks
from kithgraph_gcn.data.tensors import Encoded, GraphTensors
from kithgraph_gcn.evaluation.explain import Case
from kithgraph_gcn.evaluation.health import Gains, counted_inputs
from kithgraph_gcn.evaluation.held_out import margin
from kithgraph_gcn.problems.base import Fitted, Scoring, by_label
from kithgraph_gcn.problems.links.candidates import CandidateSearch, Finder
from kithgraph_gcn.problems.links.holdout import LEARNT, TESTED, Hidden, Holdout
from kithgraph_gcn.problems.links.likeness import Likeness
from kithgraph_gcn.problems.links.paths import Limits
from kithgraph_gcn.problems.links.ranker import Ranker, TrainingSet
from kithgraph_gcn.problems.links.sparse import CellLookup
from kithgraph_gcn.problems.links.target import TargetTies, known_and_gaps
from kithgraph_gcn.problems.links.task import LinkTask, MissingTies, Outcome, Ranked, SingleTie
from kithgraph_gcn.problems.stored import CONFIG, FAMILIAR, PREPROCESSOR
from kithgraph_gcn.records import Codec, many, one_of, record
from kithgraph_gcn.training.runners import Runner

_EXAMPLES = 12_000  # candidate lists to train on, one for each person and fold: more do not improve the network
_TESTED = 2500  # people scored in each test fold: enough for a score to two decimal places
_WIDTH, _LARGE_WIDTH = 64, 48  # candidates for each person: the top ten seldom come from further down
_MEMBERS = 2  # networks in the ensemble. A large graph gets only one


class Test(NamedTuple):
    """One test fold: the people whose ties were hidden, and their ranked candidates."""

    hidden: Hidden
    finder: Finder
    ranked: Ranked

    def outcome(self, ends: Rows | None = None) -> Outcome:
        """Marks which of the model's suggestions, or of a baseline's `ends`, are hidden ties."""
        rows, ties = self.hidden.rows, self.hidden.ties
        return Outcome(_right(self.hidden, self.ranked.ends if ends is None else ends), np.diff(ties.indptr)[rows])


@dataclass(frozen=True)
class FittedLinks(Fitted):
    kind = "links"
    config: TargetConfig
    task: LinkTask
    search: CandidateSearch
    ranker: Ranker
    familiar: Familiar

    @classmethod
    def codec(cls) -> Codec:
        return _CODEC

    @classmethod
    def fit(
        cls, task: LinkTask, holdout: Holdout, config: TargetConfig, progress: Progress, run: Runner, *, large: bool
    ) -> tuple[Self, Curve, list[Test]]:
        tensors, target = holdout.tensors, holdout.target
        progress("Hiding ties, and counting paths")
        per_fold = max(1, (holdout.about & (holdout.counts > 0)).sum() // 10 if holdout.single else holdout.about.sum())
        folds = LEARNT[: max(2, math.ceil(_EXAMPLES / per_fold))]
        training_sets, search = [], None
        for hidden in (
            each for fold in counted(progress, folds) if len((each := holdout(fold, _EXAMPLES // len(folds))).rows)
        ):
            search = search or CandidateSearch(
                Limits.fit(tensors.adjacency, tensors.people),
                Likeness.fit(hidden.tensors, target.wanted(hidden.tensors.adjacency.stored[0]), hidden.ties),
                width=_LARGE_WIDTH if large else _WIDTH,
                thorough=holdout.single or not large,
                mutual=not (holdout.single or target.kind.context),
            )
            finder = Finder.of(search, target, hidden.tensors)
            candidates = finder(hidden.rows)
            training_sets.append(TrainingSet(finder.gathered, candidates, _right(hidden, candidates.ends)))
        if not search:
            raise DataError(f"Too few people have one '{target.kind.name}' tie to hold some out. Change `task`.")
        progress("Training the networks that rank candidates")
        known = np.flatnonzero(holdout.about & (holdout.counts > 0))
        ranker, curve = Ranker.fit(task, training_sets, config.model, 1 if large else _MEMBERS, run)
        del training_sets, finder
        familiar = Familiar.fit(tensors.columns, known, _support(holdout, known))
        model = cls(tensors.preprocessor, config, task, search, ranker, familiar)
        if not (tests := model.tests(holdout)):
            raise DataError(
                f"Too few '{target.kind.name}' ties are held out to score by. Add more, or try another seed."
            )
        return replace(model, task=model.task.calibrated(*pooled(tests))), curve, tests

    def predict(self, scoring: Scoring) -> Predictions:
        holdout = self.restore(scoring)
        return self.predictions(holdout, self.health(holdout, self.tests(holdout), {}))

    def predictions(self, holdout: Holdout, health: Health) -> Predictions:
        rows, graph, target = np.flatnonzero(holdout.about), holdout.target.graph, holdout.target.kind.name
        frames = by_label(self.written(holdout, rows).set_axis(rows), graph, target)
        return Predictions(target, frames, health, known_and_gaps(holdout.counts, holdout.about), holdout.single)

    def case(self, scoring: Scoring, label: str, key: Any) -> Case:
        """Predicts for one person. An input's effect is measured on the probability of their first suggestion."""
        (person, keys), holdout = scoring.person(label, key), self.restore(scoring)
        rows, finder = np.array([person]), Finder.of(self.search, holdout.target, holdout.tensors)
        if holdout.single and holdout.counts[person]:
            raise DataError(f"That person has their '{holdout.target.kind.name}' tie, so none is predicted for them.")
        ranked = self.ranker.rank(self.task, finder, rows)

        def effect(tensors: GraphTensors) -> float:
            changed = finder.changed(tensors)
            (without,) = self.ranker.probabilities(self.task, changed.gathered, iter([changed(rows, ranked.ends)]))
            return float(ranked.probabilities[0, 0] - without.probabilities[0, 0])

        return Case(holdout.tensors, person, keys, self.written(holdout, rows), effect, self.familiar)

    def health(self, holdout: Holdout, tests: list[Test], gains: Gains) -> Health:
        """Counts the inputs and scores the model. The target's own ties always count as an input that it relies on."""
        target, fit = holdout.target.kind.name, None
        found = self.task.found(pooled(tests)[1]) if tests else np.empty(0)
        if len(found) >= SMALLEST_BIN:
            fit = Fit(
                metric=metric_name(self.task.headline), score=found.mean(), skill=found.mean(), margin=margin(found)
            )
        inputs = counted_inputs(holdout.tensors, {**gains, ("relationship", target): 1.0})
        return Health(people=holdout.tensors.people, inputs=tuple(inputs), fit=fit)

    def tests(self, holdout: Holdout) -> list[Test]:
        """Ranks candidates in the test folds, which no model with the same seed has learnt from."""
        tests = []
        for hidden in (holdout(fold, _TESTED) for fold in TESTED):
            if hidden.ties[hidden.rows].nnz:
                finder = Finder.of(self.search, holdout.target, hidden.tensors)
                tests.append(Test(hidden, finder, self.ranker.rank(self.task, finder, hidden.rows)))
        return tests

    def written(self, holdout: Holdout, rows: Rows) -> pd.DataFrame:
        """Gives the columns to write for `rows`, by suffix. Someone who has their single tie gets no prediction."""
        tensors, lacking = holdout.tensors, holdout.counts[rows] == 0
        places = np.flatnonzero(lacking | (not holdout.single))
        ranked = self.ranker.rank(self.task, Finder.of(self.search, holdout.target, tensors), rows[places])
        columns = pd.DataFrame(self.task.columns(ranked, holdout.target.names(tensors.adjacency)), places)
        return columns.reindex(range(len(rows))).assign(_unfamiliar=self.unfamiliar(holdout, rows))

    def unfamiliar(self, holdout: Holdout, rows: Rows) -> Mask:
        new = self.familiar.new_values(holdout.tensors.columns, rows)
        return np.asarray((new | self.familiar.lack_all(_support(holdout, rows))) & (holdout.counts[rows] == 0))

    def restore(self, scoring: Scoring) -> Holdout:
        """Encodes a graph with the preprocessor from training, and gives its `Holdout`."""
        graph, selection = scoring.graph, scoring.selection
        target, preprocessor = TargetTies.of(graph, selection), self.preprocessor
        encoded = Encoded.of(preprocessor.features, preprocessor.columns(graph, selection), Space())
        tensors = preprocessor.transform(graph, encoded, preprocessor.adjacency(target.graph, selection), Space())
        return holdout_of(target, tensors, selection, self.task, self.config)


# A name on the left of `=` is in users' files, so it never changes.
# fmt: off
_LINK_TASK = one_of({"link": (MissingTies, record(MissingTies)),
                     "single link": (SingleTie, record(SingleTie, least="least"))})
_LIMITS = record(Limits, fan_out="fan_out", similar="similar", types=("types", many()))
_LIKENESS = record(Likeness, centre="centre", variance="variance", slopes="slopes", left="left")
_SEARCH = record(CandidateSearch, limits=("limits", _LIMITS), likeness=("likeness", _LIKENESS), width="width",
                 thorough="thorough", mutual="mutual")
_RANKER = record(Ranker, centre="centre", spread="spread", members=("members", many()))
_CODEC = record(FittedLinks, config=("config", CONFIG), preprocessor=("preprocessor", PREPROCESSOR),
                task=("task", _LINK_TASK), search=("search", _SEARCH), ranker=("ranker", _RANKER),
                familiar=("familiar", FAMILIAR))
# fmt: on


def holdout_of(
    target: TargetTies, tensors: GraphTensors, selection: Selection, task: LinkTask, config: TargetConfig
) -> Holdout:
    about = concerned(people_of(target.graph, selection.properties), selection)
    return Holdout(target, tensors, about, isinstance(task, SingleTie), config.model.seed)


def pooled(tests: list[Test]) -> tuple[Ranked, Outcome]:
    ranked, outcomes = zip(*((each.ranked, each.outcome()) for each in tests), strict=True)
    return Ranked(*map(np.concatenate, zip(*ranked, strict=True))), joined(outcomes)


def joined(outcomes: Iterable[Outcome]) -> Outcome:
    return Outcome(*map(np.concatenate, zip(*outcomes, strict=True)))


def _right(hidden: Hidden, ends: Rows) -> Mask:
    return CellLookup(ends, hidden.ties.shape[1])(hidden.ties[hidden.rows]) > 0


def _support(holdout: Holdout, rows: Rows) -> Floats:
    """Gives the columns that `Familiar` reads: log degree, without a predicted single tie, and the share of blanks."""
    ties = np.diff(holdout.tensors.adjacency.together.indptr)[rows] - holdout.single * holdout.counts[rows]
    lacking = blanks(holdout.tensors, rows)
    return np.column_stack([np.log1p(ties), lacking.sum(axis=1) / max(1, lacking.shape[1])]).astype(np.float32)
