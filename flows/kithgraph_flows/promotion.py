"""Which model is current: a new one takes over unless it is shown to be worse."""

from __future__ import annotations

from contextlib import suppress
from typing import TYPE_CHECKING

from kithgraph_core.errors import ConfigError, DataError, KithError, UnreachableError, near_miss
from kithgraph_core.graph import GraphData
from kithgraph_core.model import Model
from kithgraph_core.run import RunRecord
from kithgraph_core.selection import Selection
from kithgraph_cypher.database import Database
from kithgraph_cypher.read.extract import narrowed
from kithgraph_cypher.read.runs import list_runs
from kithgraph_flows.context import Run
from kithgraph_flows.holding import misfit
from kithgraph_flows.runtime.caller import public
from kithgraph_flows.store.models import ModelStore

if TYPE_CHECKING:
    from kithgraph_gcn.pipeline import NewModel


def better_current(run: Run, new: NewModel, graph: GraphData) -> tuple[Model | None, str | None]:
    """The current model and why it stays, if it can be compared with the new one and beats it.

    It cannot be compared if the user has changed the settings, the task has changed, it reads something that is gone
    or now left out, its file is lost, or it does not fit today's graph.
    """
    from kithgraph_gcn.pipeline import predict, why_worse

    current = run.current
    if not current or not current.model_id or current.settings != run.job.settings:
        return None, None
    try:
        model = run.store.load(current.model_id)
        if new.model.selection.covers(model.selection):
            its_graph = narrowed(graph, model.selection)
            if (reason := why_worse(new, model, its_graph)) and not misfit(model, predict(model, its_graph).health):
                return model, reason
    except UnreachableError:
        raise
    except Exception as error:
        return None, f"The model before it could not be compared: {public(error).message}"
    return None, None


def current_run(run: Run) -> RunRecord:
    if not run.current:
        raise DataError(f"There is no model for '{run.job.target}'. Train one with `kithgraph run`.")
    return run.current


def _were_current(runs: list[RunRecord], selection: Selection) -> list[RunRecord]:
    """The trainings whose models have been current for these people."""
    return [
        run for run in runs if (run.kind, run.status, run.selection.labels) == ("train", "complete", selection.labels)
    ]


def earlier_run(db: Database, store: ModelStore, current: RunRecord, wanted: str | None) -> RunRecord:
    """The run that trained the model of run `wanted`; without one, the last kept model before the current."""
    history = list_runs(db, current.selection.target, current.selection.labels)
    runs, kept = _were_current(history, current.selection), store.models()
    if wanted is None:
        ids = [run.id for run in runs]
        older = runs[ids.index(current.model_id) + 1 :] if current.model_id in ids else runs
        if found := next((run for run in older if run.id in kept), None):
            return found
        raise DataError(
            f"No earlier model of '{current.selection.target}' is kept. `kithgraph runs` shows the history."
        )
    models = {run.id: run.model_id for run in history}
    if found := next((run for run in runs if run.id == models.get(wanted) and run.id in kept), None):
        return found
    choices = [run.id for run in runs if run.id in kept]
    raise ConfigError(f"No model is kept for a run '{wanted}'. {near_miss(wanted, choices)}")


def prune(run: Run) -> None:
    """Keep the newest models. The run is complete already, so a store that fails now does not undo it."""
    with suppress(KithError):
        selection = run.job.selection
        known = list_runs(run.db, selection.target, selection.labels, kind="train")
        newest = _were_current(known, selection)[: run.job.config.store.keep]
        run.store.prune({found.id for found in known} - {run.record.id, *(found.id for found in newest)})
