"""Groups people by a property, such as a forecast's `by`, and names the pooled and the unrecorded group."""

import pandas as pd

from kithgraph_core.diagnostics import SMALLEST_BIN
from kithgraph_core.matching import is_list, spelled

POOLED, NOT_RECORDED = "all others", "not recorded"


def group_names(values: pd.Series) -> pd.Series:
    """Gives each person's group name. Case and spacing are ignored, and a group takes its commonest spelling."""

    def shown(value: object) -> str:
        if is_list(value):
            return ", ".join(sorted(map(shown, list(value))))  # type: ignore[call-overload]
        return value.strip() if isinstance(value, str) else spelled(value)

    texts = values.astype(object).reset_index(drop=True).dropna().map(shown).astype(object)
    counts = texts[texts != ""].value_counts().sort_index().sort_values(ascending=False, kind="stable")
    commonest = {spelled(text): text for text in counts.index[::-1]}
    names = texts.map({text: commonest[spelled(text)] for text in counts.index})
    return names.astype(object).reindex(range(len(values))).fillna(NOT_RECORDED)


def pooled(names: pd.Series) -> pd.Series:
    """Pools the groups of under ten people. If the pool is under ten too, the next smallest group joins it."""
    sizes = names.value_counts().sort_index().sort_values(kind="stable")
    small = int((sizes < SMALLEST_BIN).sum())
    small += 0 < sizes.iloc[:small].sum() < SMALLEST_BIN
    return names.mask(names.isin(sizes.index[:small]), POOLED)
