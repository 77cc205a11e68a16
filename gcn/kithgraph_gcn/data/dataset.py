"""A graph made ready to learn from: who is labelled, and what may be read."""

from dataclasses import dataclass, replace

from kithgraph_core.config import TargetConfig
from kithgraph_core.errors import DataError
from kithgraph_core.graph import GraphData
from kithgraph_core.selection import Selection
from kithgraph_gcn.data import screens
from kithgraph_gcn.data.budget import Budget, plan
from kithgraph_gcn.data.examples import Examples, people_of
from kithgraph_gcn.data.splits import roles_of
from kithgraph_gcn.features.columns import Column
from kithgraph_gcn.tasks import MIN_LABELLED, fit_task

_LEAST_VISIBLE = 3  # to a member: two to learn from, and one to stop by


@dataclass(frozen=True)
class Dataset:
    graph: GraphData
    selection: Selection
    """What is left after the screens."""
    config: TargetConfig
    examples: Examples
    task_reason: str
    columns: dict[str, Column]
    budget: Budget
    notes: tuple[str, ...]

    @property
    def counts(self) -> dict[str, int]:
        graph, ties = self.graph, self.selection.relations
        return {
            "people": graph.people_count,
            "ties": sum(len(graph.edges[tie].source) for tie in ties if tie in graph.edges),
            "stray_ties": graph.stray_ties,
            "known": int(self.examples.labelled.sum()),
        }


def prepare(graph: GraphData, selection: Selection, config: TargetConfig) -> Dataset:
    """Choose the task, split the people and screen the inputs."""
    name, people = selection.target, people_of(graph, selection.properties)
    task, reason = fit_task(people[name].reset_index(drop=True)[roles_of(people, config.split)["train"]], name, config)
    examples = Examples.of(people, name, task, config, folds=1)
    split = examples.split
    if 0 < (count := split.validation.sum()) < MIN_LABELLED:
        raise DataError(f"A split needs {MIN_LABELLED} labelled validation people or none, but has {count}.")

    evidence = screens.Evidence.of(examples, name)
    selection, columns = screens.screen(graph, people, selection, evidence)
    budget = plan(graph, selection, columns, int(split.train.sum()), len(task.prior), config.model)
    if not (config.model.preset == "paper" and split.validation.any()):
        split = replace(split, folds=budget.folds)
    if min(split.visible_to(fold).sum() for fold in range(split.folds)) < _LEAST_VISIBLE:
        raise DataError(f"Too few people have '{name}' to hold some of them out. Label more, or try another seed.")
    notes = tuple(screens.notes(graph, selection, columns, evidence))
    return Dataset(graph, selection, config, replace(examples, split=split), reason, columns, budget, notes)
