"""Known values against their predictions, so that one sort finds who is unlike their circle."""

import numpy as np
import pandas as pd

from kithgraph_core.matching import spelled
from kithgraph_core.naming import output_name
from kithgraph_core.spelling.numbers import numbers_among, usual_decimal_mark, whole_if_possible

_PLACES = 8  # of a difference: subtracting cents leaves noise from about the eleventh
_SHARE_PLACES = 4  # a hundredth of a percent


def compared(table: pd.DataFrame, target: str, known: pd.Series) -> pd.DataFrame:
    """The columns to add for `target`. They are empty but for the `known` who have a prediction."""
    some, columns = table[known & table[output_name(target)].notna()], {}
    if output_name(target, "_low") in table:
        amounts = _amounts(some[target])
        predicted, low, high = (
            some[output_name(target, it)][amounts.index].astype(float) for it in ("", "_low", "_high")
        )
        columns = {
            "_difference": whole_if_possible((amounts - predicted).round(_PLACES)),
            "_difference_share": ((amounts - predicted) / predicted.abs().replace(0, np.nan)).round(_SHARE_PLACES),
            "_outside": (amounts < low) | (amounts > high),
        }
    elif output_name(target, "_set") in table and len(some):
        columns = {"_outside": some[target].combine(some[output_name(target, "_set")], _is_outside)}
    named = {output_name(target, suffix): cells.astype(object) for suffix, cells in columns.items()}
    return pd.DataFrame(named, table.index, dtype=object)


def _amounts(values: pd.Series) -> pd.Series:
    """Numbers, and text that spells one."""
    kinds = values.map(type)
    texts = values[kinds.isin([str])].astype("str")
    read = numbers_among(texts, usual_decimal_mark(texts)) if len(texts) else texts
    return pd.concat([values[kinds.isin([int, float])].astype(float), read.astype(float)]).sort_index()


def _is_outside(value: object, candidates: list[object]) -> bool:
    return {*map(spelled, value if isinstance(value, list) else [value])}.isdisjoint(map(spelled, candidates))
