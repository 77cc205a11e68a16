"""The groups of a forecast's `by`, and what any pooled or unrecorded group is called."""

import pandas as pd

from kithgraph_core.diagnostics import SMALLEST_BIN
from kithgraph_core.matching import is_list, spelled

POOLED, NOT_RECORDED = "all others", "not recorded"


def group_names(values: pd.Series) -> pd.Series:
    """Each person's. Case and spacing are ignored, and a group goes by its commonest spelling."""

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
    """Groups of under ten are one. If that is under ten too, the next smallest joins it."""
    sizes = names.value_counts().sort_index().sort_values(kind="stable")
    small = int((sizes < SMALLEST_BIN).sum())
    small += 0 < sizes.iloc[:small].sum() < SMALLEST_BIN
    return names.mask(names.isin(sizes.index[:small]), POOLED)
