"""A fitted model of values, which scores any day's graph."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from kithgraph_core.predictions import Predictions
from kithgraph_gcn.data.budget import plan
from kithgraph_gcn.data.examples import Reading, people_of
from kithgraph_gcn.data.labels import VisibleLabels
from kithgraph_gcn.data.tensors import Encoded, GraphTensors
from kithgraph_gcn.evaluation.estimates import Estimates
from kithgraph_gcn.evaluation.explain import Case
from kithgraph_gcn.evaluation.health import health
from kithgraph_gcn.problems.base import Fitted, Grouping, Scoring
from kithgraph_gcn.problems.stored import PREPROCESSOR
from kithgraph_gcn.problems.values.gaps.mixture import Mixture
from kithgraph_gcn.problems.values.outputs import Outputs
from kithgraph_gcn.problems.values.stored import READING, mixture_codec
from kithgraph_gcn.problems.values.totals import Staff
from kithgraph_gcn.records import Codec, record


@dataclass(frozen=True)
class FittedValues(Fitted):
    kind = "values"
    reading: Reading
    mixture: Mixture

    @classmethod
    def codec(cls) -> Codec:
        return record(
            cls,
            reading=("reading", READING),
            preprocessor=("preprocessor", PREPROCESSOR),
            mixture=("mixture", mixture_codec()),
        )

    def predict(self, scoring: Scoring) -> Predictions:
        """Predicts for everyone. A person with a known value is scored by the member that never saw that value."""
        (tensors, labels), target = self.restore(scoring), scoring.selection.target
        everyone = np.arange(tensors.people)
        routes = self.mixture.routes(tensors, labels, everyone)
        outputs = self.mixture.predict(tensors, labels, everyone, routes)
        found = health(tensors, labels.examples, target, outputs, {})
        scored = Outputs.of(self.mixture, tensors, labels.examples, outputs, routes)
        return scored.predictions(scoring.graph, target, found, scoring.evaluation, scoring.earlier)

    def totals(self, scoring: Scoring, estimates: Estimates, groupings: list[Grouping]) -> pd.DataFrame:
        return Staff.of(self.reading, self.mixture.task, scoring, estimates).table(groupings)

    def case(self, scoring: Scoring, label: str, key: Any) -> Case:
        (person, keys), (tensors, labels), model = scoring.person(label, key), self.restore(scoring), self.mixture
        rows, examples = np.array([person]), labels.examples
        outputs = model.predict(tensors, labels, rows)
        scale = 1.0 if examples.scale is None else float(np.nan_to_num(examples.scale[person], nan=1))

        def effect(changed: GraphTensors) -> float:
            return scale * model.task.effect(outputs[0], model.predict(changed, labels.over(changed), rows)[0])

        written = model.columns(tensors, examples, rows, outputs, model.routes(tensors, labels, rows), scoring.widening)
        written = examples.on_own_scales(written, rows)
        return Case(tensors, person, keys, written, effect, model.router.familiar if model.router else None)

    def reach(self) -> int:
        steps = self.preprocessor.steps  # A person's support is measured as far as known values are diffused.
        hops = max(steps, *(each.reach(steps) for blend in self.mixture.ensembles for each in blend.estimators))
        # Position features read two hops more: the keys of a node's neighbours, and the members of a context node.
        return hops + 2 * bool(self.preprocessor.position)

    def restore(self, scoring: Scoring) -> tuple[GraphTensors, VisibleLabels]:
        """Builds the graph's tensors and labels with the encoders and choices that were fixed in training."""
        graph, selection = scoring.graph, scoring.selection
        preprocessor, mixture, people = self.preprocessor, self.mixture, people_of(graph, selection.properties)
        examples = self.reading.examples(people, selection, mixture.task, len(mixture.usual.estimators[0].members))
        columns = preprocessor.columns(graph, selection)
        space = plan(graph, selection, columns, len(people), len(mixture.task.prior), self.reading.config.model).space
        encoded = Encoded.of(preprocessor.features, columns, space)
        tensors = preprocessor.transform(graph, encoded, preprocessor.adjacency(graph, selection), space)
        return tensors, VisibleLabels.of(examples.pro_rated(self.reading.pro_rata, columns), tensors)
