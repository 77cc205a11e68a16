"""A `Scorer` for each kind of `Task`."""

from typing import Any

from kithgraph_gcn.evaluation.scorers.amounts import AmountScorer
from kithgraph_gcn.evaluation.scorers.base import Scorer
from kithgraph_gcn.evaluation.scorers.classes import ClassScorer
from kithgraph_gcn.evaluation.scorers.lists import ListScorer
from kithgraph_gcn.tasks.base import Task
from kithgraph_gcn.tasks.classification import Classification
from kithgraph_gcn.tasks.multilabel import Multilabel
from kithgraph_gcn.tasks.regression import Regression

SCORERS: dict[type[Task], type[Scorer[Any]]] = {
    Regression: AmountScorer,
    Classification: ClassScorer,
    Multilabel: ListScorer,
}


def scorer_of(task: Task) -> Scorer[Any]:
    """Gives the task's scorer, or that of its nearest base class if it has none of its own."""
    return next(SCORERS[each] for each in type(task).__mro__ if each in SCORERS)(task)
