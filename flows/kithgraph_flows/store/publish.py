"""Putting a run's predictions in place: write and stamp, count, and only then clean up."""

from datetime import UTC, datetime, timedelta

from kithgraph_core.errors import DataError
from kithgraph_core.graph import GraphData
from kithgraph_core.naming import output_name
from kithgraph_core.predictions import Predictions
from kithgraph_cypher.read.outputs import own_names, stamped_nodes
from kithgraph_cypher.read.runs import list_runs, runs_elsewhere
from kithgraph_cypher.read.schema import property_tokens
from kithgraph_cypher.write.predictions import remove_predictions, write_predictions
from kithgraph_flows.run import Run

HALF_LOADED = 1 / 3
"""If more than this share of people have left the selection, the graph is taken to be half loaded."""
GRACE = timedelta(days=1)
"""For how long."""


def publish(run: Run, graph: GraphData, predictions: Predictions) -> None:
    record = run.record
    first = output_name(predictions.target, "_run") not in property_tokens(run.db)
    written = write_predictions(run.lock, graph, predictions, record.id)
    if not written:
        raise DataError("Everyone who was read had gone by the time of the write. Run again once the graph is loaded.")
    cleared = 0 if first else _clear_leavers(run, written)
    record.counts.update(written=written, missed=len(predictions) - written, cleared=cleared)


def _clear_leavers(run: Run, written: int) -> int:
    """Remove the predictions that this run has not replaced, unless the graph looks half loaded."""
    record, target = run.record, run.job.target
    spare = [record.id, *runs_elsewhere(run.db, target, record.selection.labels)]
    leavers = stamped_nodes(run.db, target, spare)
    baseline, since = record.baseline, None
    if baseline and len(leavers) > HALF_LOADED * (len(leavers) + written) and not _narrowed_on_purpose(run):
        now = datetime.now(UTC)
        if now < (baseline.shrunk_since or now) + GRACE:
            since = baseline.shrunk_since or now
            record.reason = (
                f"{len(leavers):,} people have left the selection, so the graph may be half loaded. "
                "They keep their predictions for a day."
            )
    record.baseline = baseline and baseline.model_copy(update={"shrunk_since": since})
    return 0 if since else remove_predictions(run.lock, leavers, own_names(run.db, target), spare)


def _narrowed_on_purpose(run: Run) -> bool:
    """Whether the user has changed who the people are."""
    now = run.record.selection
    before = [found.selection for found in list_runs(run.db, now.target, now.labels, current=True)]
    return any((old.labels, old.people_query) != (now.labels, now.people_query) for old in before)
