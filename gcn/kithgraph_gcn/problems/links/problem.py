"""A graph made ready to learn missing ties from."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from kithgraph_core.config import TargetConfig
from kithgraph_core.errors import ConfigError, DataError
from kithgraph_core.graph import GraphData
from kithgraph_core.matching import concerned
from kithgraph_core.progress import Tally
from kithgraph_core.selection import Selection
from kithgraph_gcn.arrays import Mask
from kithgraph_gcn.data.budget import plan
from kithgraph_gcn.data.examples import people_of
from kithgraph_gcn.data.tensors import Encoded, GraphTensors, Preprocessor
from kithgraph_gcn.graph.adjacency import oriented
from kithgraph_gcn.graph.edge_types import Adjacency, edge_types
from kithgraph_gcn.problems.base import Problem
from kithgraph_gcn.problems.links.copies import copies
from kithgraph_gcn.problems.links.fitted import FittedLinks, holdout_of
from kithgraph_gcn.problems.links.target import TargetTies, Way, known_and_gaps
from kithgraph_gcn.problems.links.task import LinkTask, MissingTies, SingleTie
from kithgraph_gcn.problems.links.trained import TrainedLinks
from kithgraph_gcn.screens.codes import codes_note
from kithgraph_gcn.screens.evidence import Evidence
from kithgraph_gcn.screens.inputs import Inputs
from kithgraph_gcn.tasks.membership import have_several
from kithgraph_gcn.training.runners import Compute

LEAST_TIES = 60  # with fewer ties, under a dozen are held out to score on
_MOST_CLASSES, _MOST_CELLS, _LEAST_MEMBERS = 200, 5_000_000, 3
"""Context nodes can be classes, each with its own weights, within these limits on nodes, nodes × people and members."""
_ONE_EACH = 0.9  # for a single link, this share of the people who have such a tie must have exactly one
# Sparse ties also look like one each, so this share of people must have one, or each far end this many on average.
_USUAL, _FAN_IN = 0.3, 2


@dataclass(frozen=True, kw_only=True)
class LinkProblem(Problem):
    fitted_type = FittedLinks
    task: LinkTask

    @classmethod
    def suits(cls, graph: GraphData, selection: Selection, config: TargetConfig) -> bool:
        """Says whether the target's other ends are people, or context nodes too many or too small to be classes."""
        if not selection.link or not selection.link.context:
            return bool(selection.link)
        if config.task:
            return config.task in (MissingTies.name, SingleTie.name)
        ends = people_of(graph, (selection.target,))[selection.target].explode().dropna()
        nodes = ends.nunique()
        small = len(ends) < _LEAST_MEMBERS * nodes and len(ends) >= LEAST_TIES
        return bool(nodes > _MOST_CLASSES or nodes * graph.people_count > _MOST_CELLS or small)

    @classmethod
    def prepare(cls, graph: GraphData, selection: Selection, config: TargetConfig) -> Self:
        name, link = selection.target, selection.link
        assert link
        _check(name, config)
        people = people_of(graph, selection.properties)
        inputs = Inputs.readable(graph, people, selection, config)
        selection, about = inputs.selection, concerned(people, selection)
        target = TargetTies.of(graph, selection)
        stored = target.alone().stored[0]
        if link.context:
            single = config.task == SingleTie.name or not (config.task or have_several(people[name]))
        else:
            way = _one_each(stored, about, insist=bool(config.task)) if config.task != MissingTies.name else None
            selection = selection.model_copy(update={"link": link.model_copy(update={"single": way})})
            target, single = TargetTies.of(graph, selection), bool(way)
        counts = np.diff(target.wanted(stored).indptr)[: len(about)] * about
        if (ties := counts.sum() // (2 if target.way == "undirected" else 1)) < LEAST_TIES:
            raise DataError(
                f"Learning missing ties takes at least {LEAST_TIES} of them, but '{name}' has {ties}. Add more."
            )
        inputs = replace(inputs, selection=selection).with_findings(dict(copies(target, people, selection)))
        # The truth is all zeros, so no leakage is found: held-out people keep only the inputs that the gaps have too.
        known, gaps = np.flatnonzero(counts), about & (counts == 0)
        evidence = Evidence(name, True, known, np.zeros(len(known)), gaps) if single else None
        inputs = inputs.screened(people, evidence)
        graph, selection = inputs.graph, inputs.selection
        reason = "the config says so" if config.task else f"people have {'one' if single else 'several'} of these ties"
        return cls(
            inputs=inputs,
            task=SingleTie() if single else MissingTies(),
            task_reason=reason,
            budget=plan(graph, selection, inputs.columns, len(known), 1, config.model),
            counts=graph.counts | known_and_gaps(counts, about),
            notes=tuple(filter(None, [codes_note(graph, people, selection)])),
        )

    def build_tensors(self, encoded: Encoded) -> GraphTensors:
        """Builds the tensors, with the target's ties as the first edge type."""
        graph, selection, target = self.graph, self.selection, TargetTies.of(self.graph, self.selection)
        rest = tuple(tie for tie in selection.relations if tie not in target.kind.relations)
        types = target.kind, *edge_types(graph, selection.model_copy(update={"relations": rest}))
        adjacency = Adjacency.of(target.graph, types, selection.weight)
        preprocessor = Preprocessor.fit(encoded, adjacency, graph.people_count, 0, sources=self.inputs.sources)
        return preprocessor.transform(graph, encoded, adjacency, self.budget.space)

    def train(self, tensors: GraphTensors, compute: Compute) -> TrainedLinks:
        target = TargetTies.of(self.graph, self.selection)
        holdout = holdout_of(target, tensors, self.selection, self.task, self.config)
        large = self.budget.large  # Such a graph has only one network, and a smaller one two.
        budget = replace(self.budget, one_thread=self.budget.one_thread and not large, workers=0)
        with compute.runners(budget) as runners:
            run = runners((), Tally(compute.progress, expected=2))
            fitted, curve, tests = FittedLinks.fit(self.task, holdout, self.config, compute.progress, run, large=large)
        return TrainedLinks(self, fitted, tensors, holdout.split, holdout, curve, tests)


def _check(name: str, config: TargetConfig) -> None:
    if config.task not in (None, MissingTies.name, SingleTie.name):
        raise ConfigError(
            f"'{name}' joins people, so its task is '{MissingTies.name}' or '{SingleTie.name}'. Change `task`."
        )
    if config.split or config.absent is not None:
        raise ConfigError(f"The ties of '{name}' are held out a tenth at a time, so it takes no `split` or `absent`.")


def _one_each(stored: csr_array, about: Mask, *, insist: bool) -> Way | None:
    """Finds the direction, if any, in which people have one such tie: to a spouse, to a manager, or from a manager.

    In a flat hierarchy, nearly everyone also has just one undirected tie. So a direction in which many ties lead to
    each far end is preferred, or else a manager's reports would pass for their boss.
    """
    shares: dict[Way, float] = {}
    fitting: dict[Way, bool] = {}
    for way in ("undirected", "out", "in"):
        wanted = oriented(stored, way)[0]
        counts = np.diff(wanted.indptr)[about]
        shares[way] = (counts == 1).sum() / max(1, (counts > 0).sum())
        fans_in = wanted.nnz >= _FAN_IN * len(np.unique(wanted.indices))
        if shares[way] >= _ONE_EACH and (fans_in or (counts > 0).mean() >= _USUAL):
            fitting[way] = fans_in and way != "undirected"
    if fitting:
        return max(fitting, key=fitting.__getitem__)
    return max(shares, key=shares.__getitem__) if insist else None
