"""What every family of targets provides, so that `pipeline.py` never asks which one it has.

A `Problem` is a graph made ready to learn from. Training it gives a `Trained`, which can be evaluated. Its `Fitted`
is the part that is stored, and that scores another day's graph.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from functools import partial
from typing import Any, ClassVar, NamedTuple, Protocol, Self

import pandas as pd

from kithgraph_core.config import TargetConfig
from kithgraph_core.diagnostics import Diagnostics
from kithgraph_core.errors import DataError
from kithgraph_core.evaluation import Evaluation
from kithgraph_core.graph import GraphData
from kithgraph_core.health import Health
from kithgraph_core.matching import concerned
from kithgraph_core.naming import output_name
from kithgraph_core.predictions import Predictions
from kithgraph_core.selection import Selection
from kithgraph_gcn.arrays import Doubles
from kithgraph_gcn.data.budget import Budget
from kithgraph_gcn.data.examples import people_of
from kithgraph_gcn.data.splits import Split
from kithgraph_gcn.data.tensors import Encoded, GraphTensors, Preprocessor
from kithgraph_gcn.evaluation.adjusted import Adjustment
from kithgraph_gcn.evaluation.audit import audits
from kithgraph_gcn.evaluation.bins import binned, coverage
from kithgraph_gcn.evaluation.estimates import Estimates
from kithgraph_gcn.evaluation.explain import Case
from kithgraph_gcn.evaluation.held_out import DEGREE_BINS, HeldOut
from kithgraph_gcn.evaluation.verdict import Wording, verdict
from kithgraph_gcn.features import embedding
from kithgraph_gcn.graph.edge_types import Adjacency, edge_types
from kithgraph_gcn.records import Codec
from kithgraph_gcn.screens.inputs import Inputs
from kithgraph_gcn.training.runners import Compute


class Scoring(NamedTuple):
    """A graph that is to be scored, with what was stored beside the model."""

    graph: GraphData
    selection: Selection
    evaluation: Evaluation
    as_of: date | None
    """The day from which to forecast, if the caller has chosen one."""
    earlier: bytes | None = None
    """The estimates that the last run kept, which are empty if it kept none. With None, no new ones are wanted."""
    widening: float = 1
    """For one person's prediction, the factor by which the track record has widened the written ones."""

    def person(self, label: str, key: Any) -> tuple[int, pd.Index]:
        """Finds one person's row, and gives it with everyone's keys. Refuses someone outside the target's `where`."""
        people = people_of(self.graph, self.selection.properties)
        row = self.graph.first_row(label) + int(self.graph.nodes[label].index.get_loc(key))
        if not concerned(people, self.selection)[row]:
            raise DataError(
                f"'{self.selection.target}' is not about that {label}, by its `where`, so has no prediction."
            )
        return row, people.index


class Grouping(NamedTuple):
    """Each person's group by one property or type of tie, and whether the model reads that as an input."""

    name: str
    groups: pd.Series
    is_input: bool


@dataclass(frozen=True)
class Fitted(ABC):
    """The stored part of a model: all that it takes to score a graph."""

    kind: ClassVar[str]
    """The name by which a stored model says what it is. It is in users' files, so it never changes."""
    preprocessor: Preprocessor

    @classmethod
    @abstractmethod
    def codec(cls) -> Codec:
        """Gives the codec that writes the model to its stored form and reads it back."""

    @abstractmethod
    def predict(self, scoring: Scoring) -> Predictions: ...

    @abstractmethod
    def case(self, scoring: Scoring, label: str, key: Any) -> Case:
        """Predicts for one person, and keeps what it takes to explain that."""

    def reach(self) -> int | None:
        """Gives the number of hops within which a node's properties can matter, or None if the whole graph can."""
        return None

    def totals(self, scoring: Scoring, estimates: Estimates, groupings: list[Grouping]) -> pd.DataFrame:
        """Adds up the graph's known values and the `estimates`. Only a family that keeps estimates is asked to."""
        raise NotImplementedError


Comparison = Callable[[Fitted, Scoring], tuple[Doubles, Doubles] | None]
"""Gives a new model's losses and an earlier one's on the same held-out examples, if the two can be compared."""


@dataclass(frozen=True)
class Trained(ABC):
    """A fitted model, with the tensors and the held-out predictions that it is evaluated on."""

    problem: "Problem"
    fitted: Fitted
    tensors: GraphTensors
    split: Split
    """The split, whose `order` decides which people are sampled."""

    @abstractmethod
    def evaluate(self) -> Evaluation: ...

    @abstractmethod
    def predictions(self, evaluation: Evaluation, earlier: bytes | None) -> Predictions:
        """Gives the predictions to write for the graph that the model was trained on. `earlier` is as in `Scoring`."""

    def comparison(self) -> Comparison | None:
        """Gives a function that compares this model with the one in use. The function must not keep the tensors."""
        return None

    def intervals(self) -> pd.DataFrame | None:
        """Gives everyone's written columns, if a known value that lies far outside them may be a slip."""
        return None

    def summary(
        self,
        held: HeldOut,
        wording: Wording,
        health: Health,
        diagnostics: Diagnostics,
        adjustment: Adjustment | None = None,
        notes: tuple[str | None, ...] = (),
        **fields: Any,
    ) -> Evaluation:
        """Makes an evaluation. All that families have in common comes from `held`, and the rest from `fields`."""
        said, (people, by_person) = verdict(held, wording), held.by_person()
        by_degree = binned(held.degree, held.errors.error, held.errors.covered, DEGREE_BINS)
        return Evaluation(
            task=self.problem.task.name,
            task_reason=self.problem.task_reason,
            headline=held.headline,
            held_out=len(people),
            scores=held.scores,
            verdict=said.sentence,
            finding=said.without_figures,
            coverage=coverage(held.errors.covered),
            notes=tuple(filter(None, (health.stray_note(), *self.problem.notes, *notes))),
            diagnostics=diagnostics.model_copy(update={"by_degree": by_degree}),
            audits=audits(self.problem.inputs, self.tensors, self.split, people, by_person, adjustment),
            health=health,
            **fields,
        )


class Output(Protocol):
    """What any family's task tells a user before training."""

    @property
    def name(self) -> str: ...

    @property
    def suffixes(self) -> tuple[str, ...]:
        """The suffix after `<target>_predicted` in the name of each written property."""


@dataclass(frozen=True, kw_only=True)
class Problem(ABC):
    """A graph made ready to learn one target from."""

    fitted_type: ClassVar[type[Fitted]]
    inputs: Inputs
    """The inputs that passed the screens."""
    task: Output
    task_reason: str
    budget: Budget
    counts: dict[str, int]
    notes: tuple[str, ...]

    @classmethod
    @abstractmethod
    def suits(cls, graph: GraphData, selection: Selection, config: TargetConfig) -> bool:
        """Says whether the target is of this family."""

    @classmethod
    @abstractmethod
    def prepare(cls, graph: GraphData, selection: Selection, config: TargetConfig) -> Self:
        """Chooses the task and the examples, and screens the inputs."""

    @property
    def graph(self) -> GraphData:
        return self.inputs.graph

    @property
    def selection(self) -> Selection:
        return self.inputs.selection

    @property
    def config(self) -> TargetConfig:
        return self.inputs.config

    def check(self) -> None:
        """Refuses what `encode` and `build_tensors` would refuse, without doing their work."""
        if self.selection.weight:
            Adjacency.of(self.graph, edge_types(self.graph, self.selection), self.selection.weight)
        if any(self.inputs.embed_models().values()):
            embedding.require_library()

    def encode(self) -> Encoded:
        """Turns each property into columns of numbers."""
        return self.inputs.encoded(self.budget.space)

    @abstractmethod
    def build_tensors(self, encoded: Encoded) -> GraphTensors:
        """Builds the adjacency A for each type of tie, the degrees D, and the features X."""

    @abstractmethod
    def train(self, tensors: GraphTensors, compute: Compute) -> Trained: ...


def by_label(written: pd.DataFrame, graph: GraphData, target: str) -> dict[str, pd.DataFrame]:
    """Names the `written` columns as properties, and splits its rows, which are indexed among all people, by label."""
    written, frames = written.rename(columns=partial(output_name, target)), {}
    for label in graph.labels:
        keys, first = graph.nodes[label].index, graph.first_row(label)
        own = written[(written.index >= first) & (written.index < first + len(keys))]
        frames[label] = own.set_axis(keys[own.index - first])
    return frames
