"""The flows: train a model and write its predictions; write those of the current model; go back to an earlier one."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date

from kithgraph_core.graph import GraphData
from kithgraph_core.model import Model
from kithgraph_core.predictions import Predictions
from kithgraph_core.run import RunRecord
from kithgraph_flows import baselines, holding, outcomes, promotion, tasks
from kithgraph_flows.context import Kind, Run
from kithgraph_flows.report import as_markdown
from kithgraph_flows.runtime.caller import Summary
from kithgraph_flows.runtime.engine import job_flow
from kithgraph_flows.spec import Job


@job_flow
def train(job: Job, unattended: bool = False) -> RunRecord:
    """Train a model for one target, and write its predictions unless the current model is better.

    An `unattended` run writes none if the data looks damaged.
    """
    with _running(job, "train") as run:
        graph = tasks.extract(run, job.selection)
        problem = tasks.screen(run, graph)
        fingerprint, baseline = tasks.fingerprint(run, graph, job.selection.without_lasting(problem.selection.left_out))
        run.note(selection=problem.selection, counts=problem.counts, fingerprint=fingerprint, baseline=baseline)
        tensors = tasks.build_tensors(run, problem, tasks.encode(run, problem))
        run.begin()
        new = tasks.evaluate(run, tasks.train(run, problem, tensors), tasks.recall(run))
        del tensors  # The current model needs room for its own.
        run.note(evaluation=new.model.evaluation, counts={"stray_values": new.predictions.health.strays})
        run.note(track_record=new.predictions.track_record)
        warning = tasks.check(run, new.model, unattended=unattended)
        better, reason = tasks.compare(run, new, graph)
        if better:
            return _refuse(run, reason, better, graph)
        run.lock.confirm()  # A run that was paused while its target was cleared must leave no model.
        tasks.save(run, new.model)
        run.note(model_id=run.record.id, reason=warning)
        run.note(reason=reason)
        record = _publish(run, graph, new.predictions)
        promotion.prune(run)
        return record


@job_flow
def predict(job: Job) -> RunRecord:
    """Score today's graph with the current model."""
    with _running(job, "predict") as run:
        return _score(run, promotion.current_run(run))


@job_flow
def rollback(job: Job, to: str) -> RunRecord:
    """Make the model of run `to` current again, and write its predictions."""
    with _running(job, "rollback") as run:
        return _score(run, promotion.earlier_run(run.db, run.store, promotion.current_run(run), to))


@contextmanager
def _running(job: Job, kind: Kind) -> Iterator[Run]:
    """A run that fails or is held back has an artifact too, which says why."""
    run = Run(job, kind)
    try:
        with run:
            yield run
    finally:
        if run.failure:
            run.caller.summaries.append(Summary(job.target, as_markdown(run.failure), []))


def _score(run: Run, source: RunRecord) -> RunRecord:
    _adopt(run, source)
    model = tasks.load(run, source)
    watched = baselines.watched(run)
    both = watched.including(model.selection)
    graph = tasks.extract(run, both)
    fingerprint, baseline = tasks.fingerprint(run, graph, watched)
    if not both.covers(model.selection):  # The people themselves are read otherwise now, as by another key.
        graph = tasks.extract(run, model.selection)
    run.note(fingerprint=fingerprint, baseline=baseline)
    predictions = _predict(run, model, graph, _day(run, source))
    if run.record.kind == "predict" and (cause := holding.misfit(model, predictions.health)):
        raise holding.held_back(run.job, cause)
    run.begin()
    return _publish(run, graph, predictions)


def _refuse(run: Run, reason: str | None, current: Model, graph: GraphData) -> RunRecord:
    """End the training as refused, and let the current model score the graph that it read."""
    run.note(reason=reason)
    refused = run.finish("refused")
    run.caller.summaries.append(tasks.report(run))
    run.follow("predict")
    _adopt(run, promotion.current_run(run))
    _publish(run, graph, _predict(run, current, graph, run.job.as_of))
    return refused


def _adopt(run: Run, source: RunRecord) -> None:
    run.note(
        model_id=source.model_id, evaluation=source.evaluation, selection=source.selection, settings=source.settings
    )


def _day(run: Run, source: RunRecord) -> date:
    """A rollback forecasts from the same day as the run that it replaces, unless its model has learnt from later."""
    days = [each.outlook.as_of for each in (source, run.current) if each and each.outlook]
    return max(days) if days and run.record.kind == "rollback" else run.job.as_of


def _predict(run: Run, model: Model, graph: GraphData, as_of: date) -> Predictions:
    predictions, counts = tasks.predict(run, model, graph, as_of, tasks.recall(run))
    run.note(counts=counts, track_record=predictions.track_record, reason=predictions.health.stray_note())
    return predictions


def _publish(run: Run, graph: GraphData, predictions: Predictions) -> RunRecord:
    if predictions.forecast:
        run.note(outlook=tasks.look_back(run, predictions))
    run.note(**tasks.write(run, graph, predictions)._asdict())
    outcomes.keep_estimates(run, predictions)
    record = run.finish("complete")
    outcomes.drop_earlier_estimates(run)
    outcomes.keep(run, predictions)
    run.caller.summaries.append(tasks.report(run))
    return record
