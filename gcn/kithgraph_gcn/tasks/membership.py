"""Predicts the one context node that a person is tied to, such as their department, as a class named after the node."""

from dataclasses import dataclass
from typing import Self

import pandas as pd

from kithgraph_core.config import TargetConfig
from kithgraph_core.matching import is_list
from kithgraph_gcn.features.columns import as_text, folded
from kithgraph_gcn.features.kinds import Spelling
from kithgraph_gcn.tasks.classification import Classification
from kithgraph_gcn.tasks.scalars import Known

_SEVERAL = 0.05  # of the people with such a tie may have several: so few are only moving between two teams


@dataclass(frozen=True, kw_only=True)
class Membership(Classification):
    name = "membership"
    positional = True

    @classmethod
    def read(cls, values: pd.Series, name: str, config: TargetConfig, fitted: Self | None = None) -> Known | None:
        """Reads node names as they are, even if they look like numbers or dates. Of several, the first counts."""
        if not fitted and config.task != cls.name:
            return None
        values = values if config.absent is None else values.astype(object).where(values.notna(), config.absent)
        names = values.dropna().map(lambda cell: next(iter(cell), "") if is_list(cell) else cell).astype(object)
        return Known(names[folded(as_text(names)).index], Spelling(), 0)

    @classmethod
    def fit(cls, known: Known, stored: pd.Series, name: str, config: TargetConfig) -> Self:
        return super().fit(known, known.values, name, config)


def have_several(values: pd.Series) -> bool:
    return bool(values.dropna().map(is_list).mean() > _SEVERAL)
