"""Fit and predict on frames."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any

import pandas as pd

from kithgraph.frames import LABEL, graph_of, keys_of, labelled, surroundings, with_target
from kithgraph.totals import as_names, of_graph, require_totals
from kithgraph_core.choose import choose
from kithgraph_core.config import GraphConfig, TargetConfig
from kithgraph_core.errors import DataError, near_miss
from kithgraph_core.evaluation import Evaluation
from kithgraph_core.graph import GraphData
from kithgraph_core.health import KEPT, Health
from kithgraph_core.home import write_private
from kithgraph_core.model import Model
from kithgraph_core.predictions import Predictions
from kithgraph_core.selection import Selection
from kithgraph_gcn import pipeline

Context = Mapping[str, pd.DataFrame] | None
_NEARLY_ALL = 0.9
"""Of the ties. A few that name no one are usual in real files."""


@dataclass(frozen=True, repr=False)
class FittedModel:
    """A trained model, as `fit` and `load` give it."""

    _model: Model

    @property
    def evaluation(self) -> Evaluation:
        """Its scores on held-out people, beside the baselines'."""
        return self._model.evaluation

    @property
    def selection(self) -> Selection:
        """What it reads, and what was left out and why."""
        return self._model.selection

    def predict(
        self,
        people: pd.DataFrame,
        ties: pd.DataFrame | None = None,
        *,
        context: Context = None,
        as_of: date | str | None = None,
    ) -> pd.DataFrame:
        """A row for each of `people`, in their order and with their index: the key and `<target>_predicted…`.

        Those whom `where` leaves out have gaps there, and so have those who are not at risk in a forecast. That is made
        `as_of` a day: by default the one that `fit` was given, or today.
        """
        (frame,), key = self._scored(people, ties, context, as_of)[1].frames.values(), self.selection.key
        predicted = frame.reindex(keys_of(people, key))
        return predicted.rename_axis(key).reset_index().set_axis(people.index) if key in people.columns else predicted

    def totals(
        self,
        people: pd.DataFrame,
        ties: pd.DataFrame | None = None,
        by: str | Sequence[str] = (),
        *,
        context: Context = None,
    ) -> pd.DataFrame:
        """The total for everyone and for each group, with its 90% range, as `kithgraph totals` gives them."""
        require_totals(self.selection)
        graph, predictions = self._scored(people, ties, context, earlier=b"")
        assert predictions.estimates
        return of_graph(self._model, graph, predictions.estimates, as_names(by), surroundings(graph).naming)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one safetensors file, which only its owner can read."""
        write_private(Path(path), self._model.to_bytes())

    def _scored(
        self,
        people: pd.DataFrame,
        ties: pd.DataFrame | None,
        context: Context,
        as_of: date | str | None = None,
        earlier: bytes | None = None,
    ) -> tuple[GraphData, Predictions]:
        selection = self.selection
        label, *others = selection.labels
        if others:
            raise DataError(f"The model is of {' and '.join(selection.labels)}, and a frame holds only one label.")
        ties = (
            labelled(people, ties, selection.key, selection.target, selection.link.context) if selection.link else ties
        )
        graph = with_target(graph_of(people, ties, selection.key, selection.weight, label, context), selection)
        dates = (selection.forecast.event, *selection.people_dates) if selection.forecast else ()
        for name in filter(None, (*selection.features, *(each.name for each in selection.where), *dates)):
            if name not in (columns := graph.nodes[label].columns):
                raise DataError(f"The model reads '{name}', which `people` lacks. {near_miss(name, columns)}")
        predictions = pipeline.predict(self._model, graph, TargetConfig().updated({"as_of": as_of}).as_of, earlier)
        self._require_inputs(graph, predictions.health)
        return graph, predictions

    def _require_inputs(self, graph: GraphData, found: Health) -> None:
        """A subset of the people shows in the ties that have lost an end, and then a smaller loss is enough."""
        target = self.selection.target
        is_subset = graph.stray_ties > (1 - _NEARLY_ALL) * graph.tie_count
        lacking = self.evaluation.reference(target).lacks(found, _NEARLY_ALL if is_subset else KEPT)
        if not lacking:
            return
        types = {tie.type for tie in self.selection.relations}
        unknown = sorted({tie.type for tie in graph.edges} - types)
        raise DataError(
            f"The model relies on what this input lacks: {lacking}. Pass everyone, with their known values and all "
            "their ties, and take the rows that you need from the result; or fit a model on this input."
            + (f" It knows no type '{unknown[0]}'. {near_miss(unknown[0], types)}" if unknown else "")
        )

    def __repr__(self) -> str:
        return f"<Kithgraph model of '{self.selection.target}'. {self.evaluation.verdict}>"


def fit(
    people: pd.DataFrame,
    ties: pd.DataFrame | None = None,
    *,
    target: str,
    key: str = "id",
    context: Context = None,
    **settings: Any,
) -> FittedModel:
    """Learn `target` from those of `people` who have it.

    `ties` has the columns `source` and `target`, which hold keys, and perhaps `type`. `context` has a frame for each
    other label, which `source_label` or `target_label` names. `target` is a column of `people`, or a type of tie.
    `settings` are those of a target and of its model in `kithgraph.toml`: `exclude=["bonus"]`, `layers=3`, …
    """
    named = settings.keys() & {"start", "end", "time", "until"}
    dates = GraphConfig().updated({name: settings.pop(name) for name in named})
    config = TargetConfig().with_settings(settings)
    graph = graph_of(people, labelled(people, ties, key, target), key, config.model.weight, context=context)
    properties = [key, *graph.nodes[LABEL].columns]
    selection = choose(graph.labels, key, target, properties, graph.edges, dates, config, surroundings(graph))
    return FittedModel(pipeline.fit(with_target(graph, selection), selection, config))


def load(path: str | os.PathLike[str]) -> FittedModel:
    """A model that `save` or a run wrote. Loading runs no code from the file."""
    return FittedModel(Model.from_bytes(Path(path).read_bytes()))
