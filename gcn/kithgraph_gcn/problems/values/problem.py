"""Preparing and training a model of values: who is labelled, what may be read, and which estimators learn it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from kithgraph_core.config import TargetConfig
from kithgraph_core.errors import DataError
from kithgraph_core.graph import GraphData
from kithgraph_core.progress import Tally
from kithgraph_core.selection import Selection
from kithgraph_gcn.data.budget import plan
from kithgraph_gcn.data.earlier import Earlier
from kithgraph_gcn.data.examples import Examples, Reading, people_of
from kithgraph_gcn.data.labels import VisibleLabels
from kithgraph_gcn.data.position import Position
from kithgraph_gcn.data.proportions import ProRata
from kithgraph_gcn.data.repeats import Repeats
from kithgraph_gcn.data.scales import Scales
from kithgraph_gcn.data.splits import roles_of
from kithgraph_gcn.data.strengths import fit_strengths, tie_weights
from kithgraph_gcn.data.tensors import Encoded, GraphTensors, Preprocessor
from kithgraph_gcn.features.columns import Column
from kithgraph_gcn.graph.diffusion import steps_needed
from kithgraph_gcn.graph.edge_types import Adjacency, edge_types
from kithgraph_gcn.problems.base import Problem
from kithgraph_gcn.problems.values.directions import choose_directions
from kithgraph_gcn.problems.values.estimators.ensemble import Ensemble
from kithgraph_gcn.problems.values.estimators.preset import train_preset
from kithgraph_gcn.problems.values.fitted import FittedValues
from kithgraph_gcn.problems.values.gaps.training import GapTraining
from kithgraph_gcn.problems.values.nominal import are_codes
from kithgraph_gcn.problems.values.outputs import Outputs
from kithgraph_gcn.problems.values.past import past_of
from kithgraph_gcn.problems.values.trained import TrainedValues
from kithgraph_gcn.screens.codes import codes_note
from kithgraph_gcn.screens.details import unusable
from kithgraph_gcn.screens.evidence import Evidence
from kithgraph_gcn.screens.inputs import Inputs
from kithgraph_gcn.screens.ties import lost_ties_notes
from kithgraph_gcn.tasks import MIN_LABELLED, fit_task
from kithgraph_gcn.tasks.scalars import COUNTS
from kithgraph_gcn.training.runners import Compute

_LEAST_VISIBLE = 3  # known people that each member must see: two to learn from, and one for early stopping


@dataclass(frozen=True, kw_only=True)
class ValueProblem(Problem):
    fitted_type = FittedValues
    reading: Reading
    examples: Examples
    earlier: Earlier | None
    earlier_columns: dict[str, Column]

    @classmethod
    def suits(cls, graph: GraphData, selection: Selection, config: TargetConfig) -> bool:
        return True

    @classmethod
    def prepare(cls, graph: GraphData, selection: Selection, config: TargetConfig) -> Self:
        people = people_of(graph, selection.properties)
        inputs = Inputs.readable(graph, people, selection, config)
        reading, examples, reason = _examples(graph, people, inputs.selection, inputs.columns, config)
        if 0 < (count := examples.split.validation.sum()) < MIN_LABELLED:
            raise DataError(f"A split needs {MIN_LABELLED} labelled validation people or none, but has {count}.")

        evidence = Evidence.of(examples, selection.target)
        # No prediction could be written without the property that tells the scales apart.
        inputs = inputs.screened(people, evidence, needed=(reading.scales.name,) if reading.scales else ())
        graph, selection, columns, split = inputs.graph, inputs.selection, inputs.columns, examples.split
        reading, examples = _pro_rated(reading, examples, columns, evidence)
        budget = plan(graph, selection, columns, int(split.train.sum()), len(examples.task.prior), config.model)
        if not (config.model.preset == "paper" and split.validation.any()):
            split = replace(split, folds=budget.folds)
        if min(split.visible_to(fold).sum() for fold in range(split.folds)) < _LEAST_VISIBLE:
            raise DataError(
                f"Too few people have '{selection.target}' to hold some of them out. Label more, or try another seed."
            )
        earlier, of_earlier = _earlier(inputs, examples)
        notes = (
            codes_note(graph, people, selection),
            *_notes(reading, inputs),
            *lost_ties_notes(graph, selection, evidence),
            _history_note(earlier, of_earlier[earlier.last_known], examples) if earlier else None,
        )
        examples = replace(examples, split=split)
        return cls(
            inputs=inputs,
            task=examples.task,
            task_reason=reason,
            budget=budget,
            counts=graph.counts | examples.counts,
            notes=tuple(filter(None, (*notes, *inputs.warnings))),
            reading=reading,
            examples=examples,
            earlier=earlier,
            earlier_columns=of_earlier,
        )

    def encode(self) -> Encoded:
        """Puts the columns from people's history after their own, and before those of context nodes and ties."""
        columns, sources = self.inputs.columns, {each.name for each in self.inputs.sources}
        own = {name: column for name, column in columns.items() if name not in sources}
        return replace(self.inputs, columns=own | self.earlier_columns | columns).encoded(self.budget.space)

    def build_tensors(self, encoded: Encoded) -> GraphTensors:
        graph, selection, config, examples = self.graph, self.selection, self.config.model, self.examples
        plain = config.preset == "paper"
        adjacency = Adjacency.of(graph, edge_types(graph, selection, plain=plain), selection.weight)
        if strengths := () if plain else tuple(fit_strengths(graph, selection, adjacency, examples)):
            factors = tie_weights(strengths, graph, selection, adjacency.types)
            adjacency = Adjacency.of(graph, adjacency.types, selection.weight, factors)
        if config.direction or plain:
            adjacency = adjacency.directed([config.direction or "undirected"] * len(adjacency.types))
        else:
            adjacency = adjacency.directed(choose_directions(adjacency, encoded.blocks, examples))
        positional = examples.task.positional and not plain
        preprocessor = Preprocessor.fit(
            encoded,
            adjacency,
            graph.people_count,
            steps_needed(adjacency, examples.split.train),
            sources=self.inputs.sources,
            strengths=strengths,
            earlier=self.earlier,
            position=Position.fit(graph, adjacency, large=self.budget.large) if positional else None,
        )
        return preprocessor.transform(graph, encoded, adjacency, self.budget.space)

    def train(self, tensors: GraphTensors, compute: Compute) -> TrainedValues:
        """Picks networks by search, cross-fits them and the other estimators, and blends them for each kind of gap."""
        examples, tally, config = self.examples, Tally(compute.progress), self.config.model
        past = self.earlier and past_of(self.earlier, self.graph, self.selection, self.config, examples, tensors)
        labels = VisibleLabels.of(replace(examples, past=past) if past else examples, tensors)
        with compute.runners(self.budget) as runners:
            run = runners((tensors, labels), tally)
            candidates, baselines = train_preset(config, self.budget, tensors, labels, run, tally)
            usual, outputs = Ensemble.of(candidates, tensors, self.examples, plain=config.preset == "paper")
            estimators = tuple(each.estimator for each in candidates)
            for_gaps = GapTraining(usual, estimators, tensors, labels, self.budget.large, runners, compute.progress)
            mixture, routes, trials = for_gaps(outputs)
        scored = Outputs.of(mixture, tensors, labels.examples, outputs, routes)
        fitted, split = FittedValues(tensors.preprocessor, self.reading, mixture), self.examples.split
        return TrainedValues(self, fitted, tensors, split, labels, scored, candidates + baselines, trials)


def _examples(
    graph: GraphData, people: pd.DataFrame, selection: Selection, columns: dict[str, Column], config: TargetConfig
) -> tuple[Reading, Examples, str]:
    """Chooses the task. Gives the way that people are read as examples, the examples, and the reason for the task."""
    name, reading = selection.target, Reading(config)
    values = people[name].reset_index(drop=True)[roles_of(people, selection)["train"]]
    task, reason = fit_task(values, name, config, of_nodes=bool(selection.link))
    examples = reading.examples(people, selection, task, folds=1)
    if reason == COUNTS and are_codes(graph, columns.values(), examples):
        task = fit_task(values, name, config.changed(task="classification"))[0]
        examples = reading.examples(people, selection, task, folds=1)
        reason = "the whole numbers are shared as codes are"

    rows = np.flatnonzero(examples.split.train)
    outcome = np.full(len(people), -1)
    outcome[rows] = pd.factorize(task.outcome(examples.truth[rows]))[0]
    compared = [outcome, *(column.codes for column in columns.values())]
    repeats = Repeats.find(examples.split.order, compared, examples.split.train)
    scales = None if task.categorical else Scales.find(people, columns.values(), rows, examples.truth[rows])
    if not (repeats or scales):
        return reading, examples, reason
    reading = Reading(config, repeats, scales)
    examples = reading.examples(people, selection, task, folds=1)
    if scales:
        rescaled = pd.Series(examples.truth[rows])
        refitted = fit_task(rescaled, name, config.changed(task=task.name, absent=None))[0]
        examples = replace(examples, task=replace(refitted, spelling=task.spelling))
    return reading, examples, reason


def _pro_rated(
    reading: Reading, examples: Examples, columns: dict[str, Column], evidence: Evidence
) -> tuple[Reading, Examples]:
    """Makes the target pro rata if it is in proportion to one of the inputs, such as paid hours."""
    found = None if evidence.classes else ProRata.find(columns.values(), evidence.rows, evidence.truth, evidence.target)
    task = examples.task.pro_rated(evidence.truth, found.shares(columns, evidence.rows)) if found else None
    if not task:
        return reading, examples
    return replace(reading, pro_rata=found), replace(examples, task=task).pro_rated(found, columns)


def _earlier(inputs: Inputs, examples: Examples) -> tuple[Earlier | None, dict[str, Column]]:
    """Gives the way that people's history is read, if it helps the gaps, and the columns that tell people apart."""
    graph, selection = inputs.graph, inputs.selection
    own = {name: column for name, column in inputs.columns.items() if name in selection.features}
    earlier = None if inputs.config.model.preset == "paper" else Earlier.fit(graph, selection, own, examples)
    columns = earlier.of_graph(graph, selection, own) if earlier else {}
    columns = {name: column for name, column in columns.items() if not unusable(column)}
    return (
        (replace(earlier, names=tuple(columns)), columns) if earlier and earlier.last_known in columns else (None, {})
    )


def _history_note(earlier: Earlier, last_known: Column, examples: Examples) -> str:
    count = (last_known.present & examples.concerned & ~examples.labelled).sum()
    return (
        f"Gaps with an earlier '{earlier.target}', which the model reads: {count:,}. The scores are for known people "
        "whose history was cut to be as short and as old."
    )


def _notes(reading: Reading, inputs: Inputs) -> Iterator[str]:
    lacking = {name: (~inputs.columns[name].present).sum() for name in inputs.selection.features}
    if listed := ", ".join(f"{name} {count:,}" for name, count in lacking.items() if count):
        yield f"People with a gap, which the model reads as information: {listed}."
    if reading.repeats:
        yield (
            f"Records that repeat another person's: {len(reading.repeats.later):,}. "
            "Repeats share a fold, and do not read each other's value."
        )
    if reading.pro_rata:
        yield f"The amounts are in proportion to '{reading.pro_rata.name}', so they are predicted pro rata."
    if reading.scales:
        yield (
            f"The amounts are on several scales, which '{reading.scales.name}' tells apart. Each person is predicted "
            "on their own scale, and the errors are given on that of the largest group."
        )
