"""Protected and audited traits under another name."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd

from kithgraph_core.selection import PROXY
from kithgraph_gcn.data.evidence import A_FEW, ENOUGH, explained, settles
from kithgraph_gcn.features.columns import FEW_VALUES, Column
from kithgraph_gcn.features.kinds import SCALAR

_TRAITS = {
    "gender": r"mrs?|ms|miss|mx|sir|madam|herrn?|frau|m|mme|mlle|monsieur|madame|se[nñ]ora?|srt?a|sig(\.ra)?|dhr|mevr"
    r"|先生|女士|(fe)?male|(wo)?m[ae]n|f|männlich|weiblich|homme|femme|hombre|mujer|[男女]性?|(s?he|they) ?/.*",
    "marital status": r"single|married|divorced|widowed|separated|ledig|verheiratet|geschieden|célibataire|mariée?",
    "religion": r"christian|catholic|protestant|muslim|islam|jewish|hindu|buddhist|sikh|atheist|katholisch|evangelisch",
    "ethnicity": r"white|black( or .*)?|asian|caucasian|african[- ]american|hispanic( or .*)?|latin[oax]",
}
_MOST, _PURE = 0.8, 0.98  # of the people; and of those with one value, to be of one group
_SPELLINGS = 4  # values to a group, as Ms, Mrs, Miss and Dr are: teams that are segregated are more
_SAME_AMOUNT = 0.9  # of the ranks explained, as by bands of age. Tenure explains far less of it
_PEOPLE = 20_000  # more would change no verdict


def proxy_reason(column: Column, audited: Iterable[Column]) -> str | None:
    if column.kind == "category" and column.texts is not None:
        shares = column.texts.iloc[:_PEOPLE].str.rstrip(".").value_counts(normalize=True)
        for trait, pattern in _TRAITS.items():
            named = shares[[bool(re.fullmatch(pattern, text)) for text in shares.index]]
            if len(named) > 1 and named.sum() >= _MOST:
                return f"{PROXY}: its values are those of {trait}"
    return next((f"{PROXY}: it tells '{trait.name}'" for trait in audited if _tells(column, trait)), None)


def _tells(column: Column, trait: Column) -> bool:
    rows = np.flatnonzero(column.present & trait.present)
    rows = rows[:: 1 + len(rows) // _PEOPLE]
    if len(rows) < ENOUGH or not {column.kind, trait.kind} <= {*SCALAR, "category"}:
        return False
    amounts = [each for each in (column, trait) if each.numbers is not None and each.codes.max() >= FEW_VALUES]
    ranks = [pd.Series(np.asarray(each.numbers)[rows]).rank() for each in amounts]
    if len(amounts) == 2:
        return bool(np.ptp(ranks, axis=1).all() and ranks[0].corr(ranks[1]) ** 2 >= _SAME_AMOUNT)
    if amounts:
        return explained((trait if amounts[0] is column else column).codes[rows], ranks[0]) >= _SAME_AMOUNT
    values, groups = column.codes[rows], trait.codes[rows]
    if settles(values, groups):
        return True
    pairs = pd.DataFrame({"value": values, "group": groups}).value_counts()
    pure = pairs[(pairs >= A_FEW) & (pairs >= _PURE * pairs.groupby("value").transform("sum"))]
    few = len(np.unique(values)) <= _SPELLINGS * len(np.unique(groups))
    return few and pure.index.get_level_values("group").nunique() > 1 and pure.sum() >= _MOST * len(rows)
