"""What each kind of model writes, as `Predictions`."""

from functools import partial

import numpy as np
import pandas as pd

from kithgraph_core.evaluation import Evaluation
from kithgraph_core.graph import GraphData
from kithgraph_core.health import Health
from kithgraph_core.naming import output_name
from kithgraph_core.predictions import OpenForecast, Predictions
from kithgraph_gcn.data.examples import Examples
from kithgraph_gcn.data.splits import label_and_key_hashes
from kithgraph_gcn.forecasts import analysis as forecast_analysis
from kithgraph_gcn.forecasts import dataset as forecast_data
from kithgraph_gcn.forecasts.model import Day, ForecastModel
from kithgraph_gcn.links import dataset as link_data
from kithgraph_gcn.links.holdout import Holdout
from kithgraph_gcn.links.model import LinkModel


def of_values(columns: pd.DataFrame, graph: GraphData, examples: Examples, target: str, found: Health) -> Predictions:
    written = examples.on_own_scales(columns, np.arange(len(columns)))[examples.concerned]
    return Predictions(target, _by_label(written, graph, target), found, examples.counts)


def of_ties(fitted: LinkModel, holdout: Holdout, found: Health) -> Predictions:
    rows, (graph, target) = np.flatnonzero(holdout.about), (holdout.target.graph, holdout.target.kind.name)
    frames = _by_label(fitted.written(holdout, rows).set_axis(rows), graph, target)
    return Predictions(target, frames, found, link_data.known_and_gaps(holdout.counts, holdout.about), holdout.single)


def of_forecast(fitted: ForecastModel, day: Day, evaluation: Evaluation, found: Health) -> Predictions:
    written, timeline = fitted.written(day, day.rows), day.timeline
    probabilities, target = written["_probability"].to_numpy(), timeline.selection.target
    kept = OpenForecast(
        "",
        timeline.question,
        fitted.outlook(day, probabilities),
        evaluation.scores["model"].metrics["auc"],
        label_and_key_hashes(timeline.graph)[day.rows],
        probabilities.astype(np.float32),
    )
    frames, counts = _by_label(written, timeline.graph, target), forecast_data.counts_of(timeline)
    return Predictions(target, frames, found, counts, forecast=kept, close=partial(forecast_analysis.closed, timeline))


def _by_label(written: pd.DataFrame, graph: GraphData, target: str) -> dict[str, pd.DataFrame]:
    """`written` is indexed by row among all people."""
    written, frames = written.rename(columns=partial(output_name, target)), {}
    for label in graph.labels:
        keys, first = graph.nodes[label].index, graph.first_row(label)
        own = written[(written.index >= first) & (written.index < first + len(keys))]
        frames[label] = own.set_axis(keys[own.index - first])
    return frames
