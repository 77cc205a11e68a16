"""The screens for proxies: protected and audited traits under another name."""

import re
from contextlib import suppress

import numpy as np
import pandas as pd

from kithgraph_core.errors import DataError
from kithgraph_core.findings import PROXY, Finding
from kithgraph_core.selection import Selection
from kithgraph_core.vocabulary import COLOURS, TRAIT_VALUES
from kithgraph_gcn.features.columns import Column, read_column
from kithgraph_gcn.screens.base import Probe, ScreenContext
from kithgraph_gcn.screens.evidence import SAMPLED
from kithgraph_gcn.screens.telling import explained_share

_MOST = 0.8  # this share of people must have one of a trait's values: the rest may have a title such as Dr
_TELLS = 0.85  # a proxy explains this share of a trait. Age bands explain 0.95 of age, and 9:1 teams 0.64 of gender


def has_values_of_a_trait(probe: Probe, context: ScreenContext) -> Finding | None:
    """Finds a protected trait by its values, such as Mr and Ms. Black and white alone may be any colours."""
    if probe.column.kind != "category":
        return None
    shares = probe.column.strings.iloc[:SAMPLED].str.rstrip(".").value_counts(normalize=True)
    for trait, pattern in TRAIT_VALUES.items():
        named = shares[[bool(re.fullmatch(pattern, text)) for text in shares.index]]
        if len(named) > 1 and named.sum() >= _MOST and not {*named.index} <= COLOURS:
            return PROXY.because(f"its values are those of {trait}")
    return None


def tells_an_audited_trait(probe: Probe, context: ScreenContext) -> Finding | None:
    for trait in (each for each in context.audited if each.is_single):
        rows, is_amount = np.flatnonzero(trait.present), trait.numbers is not None and not trait.is_grouping
        values = np.asarray(trait.numbers if is_amount else trait.codes)[rows]
        if explained_share(probe.column, rows, values, classes=not is_amount) >= _TELLS:
            return PROXY.because(f"it tells '{trait.name}'")
    return None


def audited_columns(people: pd.DataFrame, selection: Selection) -> list[Column]:
    columns = []
    for name in selection.audit:
        with suppress(DataError):  # The audit says why.
            columns.append(read_column(people[name], name))
    return columns
