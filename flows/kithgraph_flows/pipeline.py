"""The flows: train a model and write its predictions; write those of the current model; go back to an earlier one."""

from kithgraph_core.run import RunRecord
from kithgraph_flows import tasks
from kithgraph_flows.engine import job_flow
from kithgraph_flows.job import Job
from kithgraph_flows.report.task import report
from kithgraph_flows.run import Run
from kithgraph_flows.store import baselines, holding, promotion


@job_flow
def train(job: Job, unattended: bool = False) -> RunRecord:
    """Train a model for one target, and write its predictions unless the current model is better.

    An `unattended` run writes none if the data looks damaged.
    """
    with Run(job, "train") as run:
        graph = tasks.extract(run, job.selection)
        problem = tasks.screen(run, graph)
        tasks.fingerprint(run, graph, job.selection.without_lasting(problem.selection.left_out))
        features = tasks.encode(run, problem)
        tensors = tasks.build_tensors(run, problem)
        run.begin()
        fitted = tasks.evaluate(run, tasks.train(run, problem, features, tensors))
        del problem, features, tensors
        tasks.check(run, fitted.model, unattended=unattended)
        if better := tasks.compare(run, fitted, graph):
            model, reason = better
            refused = run.finish("refused", reason)
            report(run)
            run.follow("predict")
            promotion.adopt(run.record, promotion.current_run(run))
            tasks.write(run, graph, tasks.predict(run, model, graph))
            _complete(run)
            return refused
        tasks.save(run, fitted.model)
        tasks.write(run, graph, fitted.predictions)
        record = _complete(run)
        promotion.prune(run)
        return record


@job_flow
def predict(job: Job) -> RunRecord:
    """Score today's graph with the current model."""
    with Run(job, "predict") as run:
        return _score(run)


@job_flow
def rollback(job: Job, to: str) -> RunRecord:
    """Make the model of run `to` current again, and write its predictions."""
    with Run(job, "rollback") as run:
        return _score(run, to)


def _score(run: Run, model_id: str | None = None) -> RunRecord:
    model = tasks.load(run, model_id)
    watched = baselines.watched(run)
    graph = tasks.extract(run, watched)
    tasks.fingerprint(run, graph, watched)
    if not promotion.covers(watched, model.selection):
        graph = tasks.extract(run, model.selection)
    predictions = tasks.predict(run, model, graph)
    if run.record.kind == "predict" and (cause := holding.misfit(model, predictions.health)):
        raise holding.held_back(run.job, cause)
    run.begin()
    tasks.write(run, graph, predictions)
    return _complete(run)


def _complete(run: Run) -> RunRecord:
    record = run.finish("complete")
    report(run)
    return record
