"""What each run leaves for the retraining rule to measure from."""

from kithgraph_core.graph import GraphData
from kithgraph_core.run import Baseline
from kithgraph_core.selection import Selection
from kithgraph_cypher.read.change import digest
from kithgraph_flows.context import Run


def watched(run: Run) -> Selection:
    """The selection that a run which does not train takes its fingerprint of."""
    if run.record.kind == "rollback" and run.record.settings == run.job.settings:
        return run.job.selection.without_lasting(run.record.selection.left_out)
    return run.job.watched(run.current.baseline if run.current else None)


def measure(run: Run, graph: GraphData, selection: Selection) -> tuple[str, Baseline]:
    """The fingerprint and the baseline. Scoring keeps the old baseline, and notes since when the graph differs."""
    record, now = run.record, digest(graph, selection)
    before = run.current.baseline if run.current else None
    if before and record.kind == "predict":
        since = (before.changed_since or record.started) if now.fingerprint != before.digest.fingerprint else None
        return now.fingerprint, before.model_copy(update={"changed_since": since})
    return now.fingerprint, Baseline(
        settings=run.job.settings,
        left_out=selection.left_out,
        digest=now,
        rolled_back=record.kind == "rollback",
        shrunk_since=before.shrunk_since if before else None,
    )
