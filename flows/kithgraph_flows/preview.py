"""A dry run: all that a run would read, write and create, found with read rights alone."""

from pydantic import BaseModel

from kithgraph_core.config import Task
from kithgraph_core.naming import output_name
from kithgraph_core.selection import Selection
from kithgraph_cypher.database import Database
from kithgraph_cypher.read.extract import extract
from kithgraph_cypher.read.outputs import claims, refuse_foreign
from kithgraph_flows.job import Job
from kithgraph_flows.store.models import ModelStore


class Preview(BaseModel, frozen=True):
    selection: Selection
    task: Task
    task_reason: str
    counts: dict[str, int]
    writes: tuple[str, ...]
    """Properties of each person."""
    creates: tuple[str, ...]


def preview(db: Database, job: Job) -> Preview:
    from kithgraph_gcn import stages
    from kithgraph_gcn.features.target import Classes

    target, labels = job.target, job.selection.labels
    graph = extract(db, job.selection)
    problem = stages.pose(graph, job.selection, job.wanted)
    stages.encode(problem)
    stages.build_tensors(problem)
    refuse_foreign(db, target, labels)
    suffixes = ["_low", "_high"]
    if isinstance(problem.target, Classes):
        suffixes = ["_confidence", "_set", *(["_probability"] if len(problem.target.values) == 2 else [])]
    known = claims(db)
    return Preview(
        selection=problem.selection,
        task=problem.task,
        task_reason=problem.task_reason,
        counts=problem.counts,
        writes=tuple(output_name(target, suffix) for suffix in ("", *suffixes, "_run")),
        creates=(
            *([] if known else ["the constraint kithgraph_target, which keeps (:KithTarget).name unique"]),
            *([] if target in known else ["a (:KithTarget) node, the target's lock"]),
            "a (:KithRun) node",
            f"a model file in {ModelStore(job.config.store, db, target, labels).url}",
            "a flow run in Prefect",
        ),
    )
