"""A dry run: all that a run would read, write and create, found with read rights alone."""

from pydantic import BaseModel

from kithgraph_core.naming import output_name
from kithgraph_core.selection import Selection
from kithgraph_cypher.database import Database
from kithgraph_cypher.read.extract import extract
from kithgraph_cypher.read.outputs import claims, refuse_foreign
from kithgraph_flows.spec import Job
from kithgraph_flows.store.models import ModelStore


class Preview(BaseModel, frozen=True):
    selection: Selection
    task: str
    task_reason: str
    counts: dict[str, int]
    notes: tuple[str, ...]
    writes: tuple[str, ...]
    """Properties of each person."""
    creates: tuple[str, ...]


def preview(db: Database, job: Job) -> Preview:
    from kithgraph_gcn import pipeline

    target, labels = job.target, job.selection.labels
    problem = pipeline.prepare(extract(db, job.selection), job.selection, job.target_config)
    problem.check()
    refuse_foreign(db, target, labels)
    task, known = problem.task, claims(db)
    return Preview(
        selection=problem.selection,
        task=task.name,
        task_reason=problem.task_reason,
        counts=problem.counts,
        notes=problem.notes,
        writes=tuple(output_name(target, suffix) for suffix in (*task.suffixes, "_unfamiliar", "_run")),
        creates=(
            *([] if known else ["the constraint kithgraph_target, which keeps (:KithTarget).name unique"]),
            *([] if target in known else ["a (:KithTarget) node, the target's lock"]),
            "a (:KithRun) node",
            f"a model file in {ModelStore(job.config.store, db, target, labels).url}",
            "a flow run in Prefect",
        ),
    )
