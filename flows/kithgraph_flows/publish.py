"""Putting a run's predictions in place: write and stamp, count, and only then clean up."""

from datetime import UTC, datetime, timedelta
from typing import NamedTuple

import numpy as np

from kithgraph_core.errors import DataError
from kithgraph_core.graph import GraphData
from kithgraph_core.naming import output_name
from kithgraph_core.predictions import Predictions
from kithgraph_core.run import Baseline
from kithgraph_cypher.pages import joined
from kithgraph_cypher.read.outputs import own_names, stamped_nodes
from kithgraph_cypher.read.runs import list_runs, runs_elsewhere
from kithgraph_cypher.read.schema import property_tokens
from kithgraph_cypher.write.predictions import remove_predictions, write_predictions
from kithgraph_flows.context import Run

HALF_LOADED = 1 / 3
"""If more than this share of people have left the selection, the graph is taken to be half loaded."""
GRACE = timedelta(days=1)
"""For how long: until a nightly load has had another go."""


class Published(NamedTuple):
    counts: dict[str, int]
    baseline: Baseline | None
    reason: str | None


def publish(run: Run, graph: GraphData, predictions: Predictions) -> Published:
    """Predictions that this run has not replaced are removed, unless the graph looks half loaded."""
    record, target = run.record, predictions.target
    if not len(predictions):
        who = f"is at risk for '{target}'" if predictions.forecast else f"matches the `where` of '{target}'"
        raise DataError(f"No one {who} now. The earlier predictions stay.")
    first = output_name(target, "_run") not in property_tokens(run.db)
    written = write_predictions(run.lock, graph, predictions, record.id)
    if not written:
        raise DataError("Everyone who was read had gone by the time of the write. Run again once the graph is loaded.")
    counts = {"written": written, "missed": len(predictions) - written, "cleared": 0}
    if first:
        return Published(counts, record.baseline, None)
    spare = [record.id, *runs_elsewhere(run.db, target, record.selection.labels)]
    leavers = stamped_nodes(run.db, target, spare)
    # Those whom `where` or a forecast no longer takes are still in the graph, so they are no sign of a load under way.
    unconcerned = np.isin(leavers, joined([*graph.element_ids.values()]))
    gone = int((~unconcerned).sum())
    since, reason = _half_loaded_since(run, gone / (len(leavers) + written)), None
    if since:
        leavers = leavers[unconcerned]
        reason = (
            f"{gone:,} people have left the selection, so the graph may be half loaded. "
            "They keep their predictions for a day."
        )
    counts["cleared"] = remove_predictions(run.lock, leavers, own_names(run.db, target), spare)
    return Published(counts, record.baseline and record.baseline.model_copy(update={"shrunk_since": since}), reason)


def _half_loaded_since(run: Run, share_gone: float) -> datetime | None:
    baseline, now = run.record.baseline, datetime.now(UTC)
    if not baseline or share_gone <= HALF_LOADED or _narrowed_on_purpose(run):
        return None
    since = baseline.shrunk_since or now
    return since if now < since + GRACE else None


def _narrowed_on_purpose(run: Run) -> bool:
    """Whether the user has changed who the people are."""
    now = run.record.selection
    before = [found.selection for found in list_runs(run.db, now.target, now.labels, current=True)]
    return any((old.labels, old.people_query) != (now.labels, now.people_query) for old in before)
