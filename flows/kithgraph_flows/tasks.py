"""The tasks of the flows. The model is imported by the first one that needs it, since torch is slow to load."""

from __future__ import annotations

from datetime import date
from typing import TYPE_CHECKING

from kithgraph_core.forecast import Outlook
from kithgraph_core.graph import GraphData
from kithgraph_core.model import Model
from kithgraph_core.predictions import Predictions
from kithgraph_core.run import Baseline, RunRecord
from kithgraph_core.selection import Selection
from kithgraph_cypher.read.extract import narrowed
from kithgraph_flows import baselines, holding, outcomes, promotion
from kithgraph_flows.context import Run
from kithgraph_flows.publish import Published, publish
from kithgraph_flows.report import as_html, as_log, as_markdown
from kithgraph_flows.runtime.caller import Summary, public
from kithgraph_flows.runtime.engine import step

if TYPE_CHECKING:
    from kithgraph_gcn.data.tensors import Encoded, GraphTensors
    from kithgraph_gcn.pipeline import NewModel
    from kithgraph_gcn.problems.base import Problem, Trained


@step("reading the graph", retries=1)
def extract(run: Run, selection: Selection) -> GraphData:
    """Read people and relationships with Cypher into pandas."""
    return run.read(selection)


@step("screening properties and ties")
def screen(run: Run, graph: GraphData) -> Problem:
    """Infer the task, and leave out what gives the target away."""
    from kithgraph_gcn import pipeline

    return pipeline.prepare(graph, run.job.selection, run.job.target_config)


@step("taking the graph's fingerprint")
def fingerprint(run: Run, graph: GraphData, selection: Selection) -> tuple[str, Baseline]:
    """Sum up what was read, for the retraining rule."""
    return baselines.measure(run, graph, selection)


@step("encoding the features")
def encode(run: Run, problem: Problem) -> Encoded:
    """Turn each property into columns of numbers."""
    return problem.encode()


@step("building the tensors")
def build_tensors(run: Run, problem: Problem, encoded: Encoded) -> GraphTensors:
    """Build the sparse adjacency A, the degrees D and the features X."""
    return problem.build_tensors(encoded)


@step("training")
def train(run: Run, problem: Problem, tensors: GraphTensors) -> Trained:
    """Train the GCN and its peers, here or on a Dask cluster."""
    from kithgraph_gcn.training.runners import Compute

    if scheduler := run.job.config.compute.scheduler:
        from kithgraph_flows.runtime.fanout import on_dask

        return problem.train(tensors, Compute(run.tell, lambda _: on_dask(scheduler)))
    return problem.train(tensors, Compute(run.tell))


@step("loading the earlier estimates", retries=1)
def recall(run: Run) -> bytes:
    """Take the last run's estimates from the store, to score those whose values have come in."""
    return outcomes.earlier_estimates(run)


@step("scoring held-out people")
def evaluate(run: Run, trained: Trained, earlier: bytes) -> NewModel:
    """Score the model on people it was not fitted on."""
    from kithgraph_gcn import pipeline

    return pipeline.package(trained, pipeline.evaluate(trained), earlier)


@step("checking against the last good run")
def check(run: Run, model: Model, *, unattended: bool) -> str | None:
    """Stop an unattended run whose data looks damaged. Whoever asked for a run gets only a warning."""
    cause = holding.setback(run.job, run.current, model.evaluation)
    if cause and unattended:
        error = holding.held_back(run.job, cause)
        holding.announce(holding.HELD_EVENT, run.record, error.message)
        raise error
    return cause and f"Since the run before, {cause}. `kithgraph rollback` goes back to its model."


@step("comparing with the current model", retries=1)
def compare(run: Run, new: NewModel, graph: GraphData) -> tuple[Model | None, str | None]:
    """The current model and a reason, if it does better on today's graph."""
    better, reason = promotion.better_current(run, new, graph)
    if better and reason:
        holding.announce(holding.REFUSED_EVENT, run.record, reason)
    return better, reason


@step("saving the model", retries=1)
def save(run: Run, model: Model) -> None:
    """Put the model in the store."""
    run.store.save(run.record.id, model)


@step("loading the model", retries=1)
def load(run: Run, source: RunRecord) -> Model:
    """Take a run's model from the store."""
    return run.store.load(source.model_id or source.id)


@step("predicting")
def predict(
    run: Run, model: Model, graph: GraphData, as_of: date, earlier: bytes
) -> tuple[Predictions, dict[str, int]]:
    """Score today's graph, and count what it holds."""
    from kithgraph_gcn import pipeline

    graph = narrowed(graph, model.selection)
    predictions = pipeline.predict(model, graph, as_of, earlier)
    return predictions, graph.counts | predictions.counts | {"stray_values": predictions.health.strays}


@step("scoring the forecasts whose windows have closed", retries=1)
def look_back(run: Run, predictions: Predictions) -> Outlook:
    """Set earlier forecasts beside what then happened."""
    return outcomes.outlook(run, predictions)


@step("writing the predictions", retries=1)
def write(run: Run, graph: GraphData, predictions: Predictions) -> Published:
    """Write the predictions back as node properties."""
    return publish(run, graph, predictions)


@step("writing the report")
def report(run: Run) -> Summary:
    """Save the HTML report beside the models, and give what Prefect is to show of the run."""
    try:
        place = run.store.save_report(run.record.id, as_html(run.record, run.current))
    except Exception as error:  # The run is over, and `kithgraph report` can draw the page from its record.
        place = public(error).message
    return Summary(run.job.target, as_markdown(run.record, run.current, place), as_log(run.record, run.current, place))
