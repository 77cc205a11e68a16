"""A graph made ready to learn from: who is labelled, and what may be read."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from kithgraph_core.config import TargetConfig
from kithgraph_core.errors import DataError
from kithgraph_core.graph import GraphData
from kithgraph_core.selection import Selection
from kithgraph_gcn.data import screens
from kithgraph_gcn.data.budget import Budget, plan
from kithgraph_gcn.data.codes import codes_note
from kithgraph_gcn.data.evidence import Evidence
from kithgraph_gcn.data.examples import Examples, Reading, people_of
from kithgraph_gcn.data.inputs import Inputs
from kithgraph_gcn.data.nominal import are_codes
from kithgraph_gcn.data.proportions import ProRata
from kithgraph_gcn.data.repeats import Repeats
from kithgraph_gcn.data.scales import Scales
from kithgraph_gcn.data.splits import roles_of
from kithgraph_gcn.features.columns import Column
from kithgraph_gcn.tasks import MIN_LABELLED, fit_task
from kithgraph_gcn.tasks.base import Task
from kithgraph_gcn.tasks.scalars import COUNTS

_LEAST_VISIBLE = 3  # to a member: two to learn from, and one to stop by


@dataclass(frozen=True)
class Dataset:
    inputs: Inputs
    """What is left after the screens."""
    reading: Reading
    examples: Examples
    task_reason: str
    budget: Budget
    notes: tuple[str, ...]

    @property
    def graph(self) -> GraphData:
        return self.inputs.graph

    @property
    def selection(self) -> Selection:
        return self.inputs.selection

    @property
    def config(self) -> TargetConfig:
        return self.inputs.config

    @property
    def task(self) -> Task:
        return self.examples.task

    @property
    def counts(self) -> dict[str, int]:
        graph, ties = self.graph, self.selection.relations
        return {
            "people": graph.people_count,
            "ties": sum(len(graph.edges[tie].source) for tie in ties if tie in graph.edges),
            "stray_ties": graph.stray_ties,
            **self.examples.counts,
        }


def prepare(graph: GraphData, selection: Selection, config: TargetConfig) -> Dataset:
    """Choose the task, split the people and screen the inputs."""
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
    notes = codes_note(graph, people, selection), *_notes(reading), *screens.notes(graph, selection, columns, evidence)
    examples = replace(examples, split=split)
    return Dataset(inputs, reading, examples, reason, budget, tuple(filter(None, notes)))


def _examples(
    graph: GraphData, people: pd.DataFrame, selection: Selection, columns: dict[str, Column], config: TargetConfig
) -> tuple[Reading, Examples, str]:
    """How people are read as examples; the examples; and why the task is what it is."""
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
    """Where an amount is in proportion to one of the inputs, such as paid hours, it is learnt pro rata."""
    found = None if evidence.classes else ProRata.find(columns.values(), evidence.rows, evidence.truth, evidence.target)
    task = examples.task.pro_rated(evidence.truth, found.shares(columns, evidence.rows)) if found else None
    if not task:
        return reading, examples
    return replace(reading, pro_rata=found), replace(examples, task=task).pro_rated(found, columns)


def _notes(reading: Reading) -> Iterator[str]:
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
