"""The tasks of the flows. The model is imported by the first one that needs it, since torch is slow to load."""

from __future__ import annotations

from typing import TYPE_CHECKING

from prefect.events import emit_event

from kithgraph_core.graph import GraphData
from kithgraph_core.model import Model
from kithgraph_core.predictions import Predictions
from kithgraph_core.selection import Selection
from kithgraph_cypher.read import extract as reading
from kithgraph_flows.caller import progress
from kithgraph_flows.engine import step
from kithgraph_flows.run import Run
from kithgraph_flows.store import baselines, holding, promotion
from kithgraph_flows.store.publish import publish

if TYPE_CHECKING:
    from kithgraph_gcn.features.encoding import Features
    from kithgraph_gcn.graph.ties import Ties
    from kithgraph_gcn.stages import Fitted, Problem, Trained

REFUSED_EVENT = "kithgraph.model.refused"


@step("reading the graph", retries=1)
def extract(run: Run, selection: Selection) -> GraphData:
    """Read people and relationships with Cypher into pandas."""
    graph = reading.extract(run.db, selection)
    run.record.counts.update(people=graph.people_count, ties=graph.tie_count, stray_ties=graph.stray_ties)
    return graph


@step("screening properties and ties")
def screen(run: Run, graph: GraphData) -> Problem:
    """Infer the task, and leave out what gives the target away."""
    from kithgraph_gcn import stages

    problem = stages.pose(graph, run.job.selection, run.job.wanted)
    run.record.selection = problem.selection
    run.record.counts.update(problem.counts)
    return problem


@step("taking the graph's fingerprint")
def fingerprint(run: Run, graph: GraphData, selection: Selection) -> None:
    """Note what was read, for the retraining rule."""
    baselines.note(run, graph, selection)


@step("encoding the features")
def encode(run: Run, problem: Problem) -> Features:
    """Encode the features X."""
    from kithgraph_gcn import stages

    return stages.encode(problem)


@step("building the tensors")
def build_tensors(run: Run, problem: Problem) -> Ties:
    """Build the sparse adjacency A and the degrees D."""
    from kithgraph_gcn import stages

    return stages.build_tensors(problem)


@step("training")
def train(run: Run, problem: Problem, features: Features, tensors: Ties) -> Trained:
    """Train the GCN and its peers, here or on a Dask cluster."""
    from kithgraph_flows.fanout import runner
    from kithgraph_gcn import stages

    with runner(run.job.config.compute.scheduler) as where:
        return stages.train(problem, features, tensors, lambda doing: progress(f"{run.job.target}: {doing}"), where)


@step("scoring held-out people")
def evaluate(run: Run, trained: Trained) -> Fitted:
    """Score the model on people it was not fitted on."""
    from kithgraph_gcn import stages

    fitted = stages.evaluate(trained)
    run.record.evaluation = fitted.model.evaluation
    run.record.counts["stray_values"] = fitted.model.evaluation.reference(run.job.target).strays
    return fitted


@step("checking against the last good run")
def check(run: Run, model: Model, *, unattended: bool) -> None:
    """Stop an unattended run whose data looks damaged. Whoever asked for a run is only told."""
    if cause := holding.setback(run.job, run.current, model.evaluation):
        if unattended:
            error = holding.held_back(run.job, cause)
            holding.announce(run.record, error)
            raise error
        run.record.reason = f"Since the run before, {cause}. `kithgraph rollback` goes back to its model."


@step("comparing with the current model")
def compare(run: Run, fitted: Fitted, graph: GraphData) -> tuple[Model, str] | None:
    """The current model and a reason, if it does better on today's graph."""
    better = promotion.better_current(run, fitted, graph)
    if better:
        resource = {"prefect.resource.id": f"kithgraph.run.{run.record.id}", "kithgraph.target": run.job.target}
        emit_event(REFUSED_EVENT, resource, payload={"reason": better[1]})
    return better


@step("saving the model", retries=1)
def save(run: Run, model: Model) -> None:
    """Put the model in the store."""
    run.store.save(run.record.id, model)
    run.record.model_id = run.record.id


@step("loading the model", retries=1)
def load(run: Run, model_id: str | None) -> Model:
    """Take a model from the store: the current one, unless another is named."""
    source = promotion.current_run(run)
    if model_id:
        source = promotion.earlier_run(run.db, run.store, source, model_id)
    promotion.adopt(run.record, source)
    return run.store.load(source.model_id or source.id)


@step("predicting")
def predict(run: Run, model: Model, graph: GraphData) -> Predictions:
    """Score today's graph."""
    from kithgraph_gcn import stages

    target = model.selection.target
    run.record.counts["known"] = sum(int(graph.nodes[label][target].notna().sum()) for label in graph.labels)
    predictions = stages.predict(model, reading.narrowed(graph, model.selection))
    if predictions.health:
        run.record.counts["stray_values"] = predictions.health.strays
        run.record.reason = predictions.health.stray_note()
    return predictions


@step("writing the predictions", retries=1)
def write(run: Run, graph: GraphData, predictions: Predictions) -> None:
    """Write the predictions back as node properties."""
    publish(run, graph, predictions)
