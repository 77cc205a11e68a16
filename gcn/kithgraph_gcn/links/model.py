"""A model of missing ties: training it, and scoring a graph with it."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from kithgraph_core.config import TargetConfig
from kithgraph_core.diagnostics import Curve
from kithgraph_core.errors import DataError
from kithgraph_core.graph import GraphData
from kithgraph_core.matching import concerned
from kithgraph_core.progress import Progress, counted
from kithgraph_core.selection import Selection
from kithgraph_gcn.arrays import Floats, Mask, Rows, Space
from kithgraph_gcn.data.examples import people_of
from kithgraph_gcn.data.familiar import Familiar
from kithgraph_gcn.data.support import blanks
from kithgraph_gcn.data.tensors import Encoded, GraphTensors, Preprocessor
from kithgraph_gcn.graph.edge_types import Adjacency, edge_types
from kithgraph_gcn.links.candidates import Finder, Search
from kithgraph_gcn.links.dataset import LinkDataset, Target
from kithgraph_gcn.links.holdout import LEARNT, TESTED, Hidden, Holdout
from kithgraph_gcn.links.likeness import Likeness
from kithgraph_gcn.links.paths import Limits
from kithgraph_gcn.links.ranker import Lesson, Ranker
from kithgraph_gcn.links.sparse import Cells
from kithgraph_gcn.tasks.link import LinkTask, Outcome, Ranked, SingleLink

_LESSONS = 12_000  # people's lists of candidates, past which the network gains no more
_TESTED = 2500  # people in each tested fold: enough for a score to two places
_WIDTH, _LARGE_WIDTH = 64, 48  # candidates to a person: the first ten seldom come from further down
_MEMBERS = 3  # networks, or on a large graph one


class Test(NamedTuple):
    """People with one fold's ties hidden, and how they were ranked."""

    hidden: Hidden
    finder: Finder
    ranked: Ranked

    def outcome(self, ends: Rows | None = None) -> Outcome:
        """Of the model, or of other `ends`."""
        rows, ties = self.hidden.rows, self.hidden.ties
        return Outcome(_right(self.hidden, self.ranked.ends if ends is None else ends), np.diff(ties.indptr)[rows])


@dataclass(frozen=True)
class LinkModel:
    config: TargetConfig
    preprocessor: Preprocessor
    task: LinkTask
    search: Search
    ranker: Ranker
    familiar: Familiar

    @classmethod
    def fit(cls, dataset: LinkDataset, holdout: Holdout, progress: Progress) -> tuple[Self, Curve, list[Test]]:
        tensors, target, large = holdout.tensors, holdout.target, dataset.budget.large
        progress("Hiding ties, and counting paths")
        per_fold = max(1, (holdout.about & (holdout.counts > 0)).sum() // 10 if holdout.single else holdout.about.sum())
        folds = LEARNT[: max(2, math.ceil(_LESSONS / per_fold))]
        lessons, search = [], None
        for hidden in (
            each for fold in counted(progress, folds) if len((each := holdout(fold, _LESSONS // len(folds))).rows)
        ):
            search = search or Search(
                Limits.fit(tensors.adjacency, tensors.people),
                Likeness.fit(hidden.tensors, target.wanted(hidden.tensors.adjacency.stored[0]), hidden.ties),
                width=_LARGE_WIDTH if large else _WIDTH,
                thorough=holdout.single or not large,
                mutual=not (holdout.single or target.kind.context),
            )
            finder = Finder.of(search, target, hidden.tensors)
            candidates = finder(hidden.rows)
            lessons.append(Lesson(finder.gathered, candidates, _right(hidden, candidates.ends)))
        if not search:
            raise DataError(f"Too few people have one '{target.kind.name}' tie to hold some out. Change `task`.")
        progress("Training the networks that rank candidates")
        config, known = dataset.inputs.config, np.flatnonzero(holdout.about & (holdout.counts > 0))
        ranker, curve = Ranker.fit(dataset.task, lessons, config.model, 1 if large else _MEMBERS, progress)
        del lessons, finder
        familiar = Familiar.fit(tensors.columns, known, _support(holdout, known))
        model = cls(config, tensors.preprocessor, dataset.task, search, ranker, familiar)
        if not (tests := model.tests(holdout)):
            raise DataError(
                f"Too few '{target.kind.name}' ties are held out to score by. Add more, or try another seed."
            )
        return replace(model, task=model.task.calibrated(*pooled(tests))), curve, tests

    def tests(self, holdout: Holdout) -> list[Test]:
        """On the folds that no model of these settings has learnt from."""
        tests = []
        for hidden in (holdout(fold, _TESTED) for fold in TESTED):
            if hidden.ties[hidden.rows].nnz:
                finder = Finder.of(self.search, holdout.target, hidden.tensors)
                tests.append(Test(hidden, finder, self.ranker.rank(self.task, finder, hidden.rows)))
        return tests

    def written(self, holdout: Holdout, rows: Rows) -> pd.DataFrame:
        """For `rows`, by suffix. Those who have their one tie get nothing."""
        tensors, lacking = holdout.tensors, holdout.counts[rows] == 0
        places = np.flatnonzero(lacking | (not holdout.single))
        ranked = self.ranker.rank(self.task, Finder.of(self.search, holdout.target, tensors), rows[places])
        columns = pd.DataFrame(self.task.columns(ranked, holdout.target.names(tensors.adjacency)), places)
        return columns.reindex(range(len(rows))).assign(_unfamiliar=self.unfamiliar(holdout, rows))

    def unfamiliar(self, holdout: Holdout, rows: Rows) -> Mask:
        new = self.familiar.new_values(holdout.tensors.columns, rows)
        return np.asarray((new | self.familiar.lack_all(_support(holdout, rows))) & (holdout.counts[rows] == 0))

    def restore(self, graph: GraphData, selection: Selection) -> Holdout:
        """`graph`, as training settled that it is read."""
        target, preprocessor = Target.of(graph, selection), self.preprocessor
        encoded = Encoded.of(preprocessor.features, preprocessor.columns(graph, selection), Space())
        tensors = preprocessor.transform(graph, encoded, preprocessor.adjacency(target.graph, selection), Space())
        return holdout_of(target, tensors, selection, self.task, self.config)


def build_tensors(dataset: LinkDataset, encoded: Encoded) -> GraphTensors:
    """The target's ties are the first edge type."""
    graph, selection, target = dataset.graph, dataset.selection, Target.of(dataset.graph, dataset.selection)
    rest = tuple(tie for tie in selection.relations if tie not in target.kind.relations)
    types = target.kind, *edge_types(graph, selection.model_copy(update={"relations": rest}))
    adjacency = Adjacency.of(target.graph, types, selection.weight)
    preprocessor = Preprocessor.fit(encoded, adjacency, graph.people_count, 0, sources=dataset.inputs.sources)
    return preprocessor.transform(graph, encoded, adjacency, dataset.budget.space)


def holdout_of(
    target: Target, tensors: GraphTensors, selection: Selection, task: LinkTask, config: TargetConfig
) -> Holdout:
    about = concerned(people_of(target.graph, selection.properties), selection)
    return Holdout(target, tensors, about, isinstance(task, SingleLink), config.model.seed)


def pooled(tests: list[Test]) -> tuple[Ranked, Outcome]:
    ranked, outcomes = zip(*((each.ranked, each.outcome()) for each in tests), strict=True)
    return Ranked(*map(np.concatenate, zip(*ranked, strict=True))), joined(outcomes)


def joined(outcomes: Iterable[Outcome]) -> Outcome:
    return Outcome(*map(np.concatenate, zip(*outcomes, strict=True)))


def _right(hidden: Hidden, ends: Rows) -> Mask:
    return Cells(ends, hidden.ties.shape[1])(hidden.ties[hidden.rows]) > 0


def _support(holdout: Holdout, rows: Rows) -> Floats:
    """As `Familiar` reads it: people's ties, but for the one that is predicted, and their share of blanks."""
    ties = np.diff(holdout.tensors.adjacency.together.indptr)[rows] - holdout.single * holdout.counts[rows]
    lacking = blanks(holdout.tensors, rows)
    return np.column_stack([np.log1p(ties), lacking.sum(axis=1) / max(1, lacking.shape[1])]).astype(np.float32)
