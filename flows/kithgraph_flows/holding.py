"""When predictions are held back, because the data is more likely damaged than changed."""

import shlex

from kithgraph_core.config import ModelConfig
from kithgraph_core.errors import DataError
from kithgraph_core.evaluation import Evaluation
from kithgraph_core.health import Health
from kithgraph_core.model import Model
from kithgraph_core.run import RunRecord
from kithgraph_flows.spec import Job

HELD_EVENT, REFUSED_EVENT = "kithgraph.run.held", "kithgraph.model.refused"


class HeldBackError(DataError):
    """The run has written no prediction, and says how to have them written all the same."""


def misfit(model: Model, today: Health) -> str | None:
    """Why `model` should not score the graph on which it has just been tried."""
    reference = model.evaluation.reference(model.selection.target)
    if lacking := reference.lacks(today):
        return f"the graph lacks what the model relies on: {lacking}"
    fall = reference.collapse(today)
    return f"today's known values no longer fit the model: {fall}" if fall else None


def setback(job: Job, good: RunRecord | None, new: Evaluation) -> str | None:
    """How a new model falls short of the last good run's, unless the user has changed the settings since."""
    if not (good and good.evaluation and good.settings == job.settings):
        return None
    if new.task != good.evaluation.task:
        return f"the values of '{job.target}' are now read for {new.task}, since {new.task_reason}"
    before, now = (each.reference(job.target) for each in (good.evaluation, new))
    if lacking := before.lacks(now):
        return f"the graph lacks what the model relies on: {lacking}"
    if fall := before.collapse(now):
        return f"the score has collapsed: {fall}"
    return before.other_unit(now)


def held_back(job: Job, cause: str) -> HeldBackError:
    return HeldBackError(
        f"Held back, because {cause}. The earlier predictions stay. "
        f"Mend the data, or accept the change with `{_command(job)}`."
    )


def announce(event: str, record: RunRecord, reason: str) -> None:
    from prefect.events import emit_event  # Not before the client has chosen its Prefect.

    resource = {"prefect.resource.id": f"kithgraph.run.{record.id}", "kithgraph.target": record.selection.target}
    emit_event(event, resource, payload={"reason": reason})


def _command(job: Job) -> str:
    """`run --target` starts from the config, so the options that the job may have come from are spelled out."""
    config, selection, usual = job.target_config, job.selection, ModelConfig()
    options = [
        ("--target", job.target),
        *(("--label", label) for label in selection.labels if selection.labels != ("Person",)),
        *([("--key", selection.key)] if selection.key != "id" else []),
        *(("--include", name) for name in config.include),
        *(("--exclude", name) for name in config.exclude),
        *(("--by", name) for name in config.by or ()),
        *(
            (f"--{name}", value)
            for name in ("split", "event", "when", "silent", "forecast", "within")
            if (value := getattr(config, name))
        ),
        *([("--preset", config.model.preset)] if config.model.preset != usual.preset else []),
        *([("--seed", str(config.model.seed))] if config.model.seed != usual.seed else []),
    ]
    return shlex.join(["kithgraph", "run", *(word for option in options for word in option)])
