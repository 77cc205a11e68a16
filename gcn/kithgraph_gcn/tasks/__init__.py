"""The kinds of target. A new one is a subclass of `base.Task` in a file of its own, and an entry in `TASKS`."""

import pandas as pd

from kithgraph_core.config import TargetConfig
from kithgraph_core.errors import ConfigError, DataError, near_miss
from kithgraph_gcn.tasks.base import Task
from kithgraph_gcn.tasks.classification import Classification
from kithgraph_gcn.tasks.membership import Membership, have_several
from kithgraph_gcn.tasks.multilabel import Multilabel
from kithgraph_gcn.tasks.regression import Regression

TASKS: list[type[Task]] = [Membership, Multilabel, Classification, Regression]
"""The first task that suits the values is chosen. The last two accept whatever is left, so they must come last."""

MIN_LABELLED = 10  # with fewer, a fold has one person or none, and no 90% interval can be calibrated


def fit_task(values: pd.Series, name: str, config: TargetConfig, *, of_nodes: bool = False) -> tuple[Task, str]:
    """Chooses and fits the task for the `values` of the people who may be trained on, and gives the reason for it.

    `of_nodes` says that the values name the context nodes at the far end of a relationship.
    """
    if of_nodes and not config.task:
        chosen, many = (Multilabel, "several") if have_several(values) else (Membership, "one")
        return fit_task(values, name, config.changed(task=chosen.name))[0], f"people have {many} of these ties"
    candidates = [cls for cls in TASKS if config.task in (None, cls.name)]
    if not candidates:
        raise ConfigError(f"There is no task '{config.task}'. {near_miss(str(config.task), [c.name for c in TASKS])}")
    for cls in candidates:
        if (known := cls.read(values, name, config)) is None:
            continue
        if len(known.values) < MIN_LABELLED:
            among = f" among those whose '{config.split}' is train" if config.split else ""
            raise DataError(
                f"Training needs at least {MIN_LABELLED} people with a known '{name}', but there are "
                f"{len(known.values)}{among}. Label more people."
            )
        if reason := "the config says so" if config.task else cls.suits(known.values, name):
            return cls.fit(known, values[known.values.index], name, config), reason
    raise DataError(f"The values of '{name}' do not suit {config.task or 'any task'}. Correct them, or change `task`.")
