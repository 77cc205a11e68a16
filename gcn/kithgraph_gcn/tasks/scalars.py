"""Reads a target that holds one number, boolean or text a person, and guesses whether the values are classes."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from kithgraph_core.config import TargetConfig
from kithgraph_core.errors import DataError
from kithgraph_core.vocabulary import AMOUNT, CLASS, words_of
from kithgraph_gcn.arrays import Rows
from kithgraph_gcn.features.columns import FEW_VALUES, as_text, folded, is_named_as_code
from kithgraph_gcn.features.kinds import Kind, Sorted, Spelling, as_kind, by_kind

COUNTS = "the whole numbers run on as counts do"
_LONGEST_RATING, _SHORTEST_COUNT = 10, 4  # distinct values: the most that a rating has, and the fewest that a count has
_THIN_TAIL = 0.2  # a count's highest value has at most this share of the people that its commonest value has
_CHANCE = 3.5  # standard errors, by which neighbouring values' frequencies may depart from a single peak
_UNBROKEN = 0.8  # of the steps between a count's lower values must be steps of 1
_SHARED = 5  # people: among numbered classes, a word this common, such as `Exec`, is a class and not a mistake
_MOST_CODES, _PEOPLE_A_CODE = 200, 8  # amounts have more different values, and fewer people to each
_IRREGULAR = 2  # times the unevenness of chance, or times the smallest step: past that, values look like codes


class Known(NamedTuple):
    values: pd.Series
    """The known values: all numbers, all booleans, or else as they are stored."""
    spelling: Spelling
    strays: int


def read_target(
    values: pd.Series, name: str, config: TargetConfig, task: str | None = None, spelling: Spelling | None = None
) -> Known:
    """Reads the known ones among `values`. `task` and `spelling` are a trained model's, if there is one."""
    absent = config.absent
    present = (values if absent is None else values.astype(object).where(values.notna(), absent)).dropna()
    try:
        if task == "regression" and spelling:
            found = as_kind(present, name, "number", spelling)
        else:
            found = by_kind(present, name, spelling)
    except DataError:
        if (task or config.task) != "classification":
            raise
        found = Sorted({"category": present}, Spelling(), present.iloc[:0])
    parts, strays = found.parts, found.strays
    if config.task == "classification" and len(strays):
        words = as_text(strays)
        if (shared := words.map(words.value_counts()) >= _SHARED).any():
            (read,), strays = parts.values(), strays[~shared]
            present = present.loc[read.index.union(words.index[shared])]
            parts = {"category": present}
    return Known(_plain_values(parts, present, name, config.task), found.spelling, len(strays))


def _plain_values(parts: dict[Kind, pd.Series], present: pd.Series, name: str, task: str | None) -> pd.Series:
    if odd := parts.keys() - {"number", "boolean", "category"}:
        kind = "lists or vectors" if "tags" in odd else min(odd)
        raise DataError(
            f"A target holds numbers, booleans, text or lists of items, but '{name}' holds another kind ({kind})."
        )
    if task == "regression" and parts.keys() - {"number"}:
        raise DataError(f"Regression needs numbers, but '{name}' holds other values. Correct them, or change `task`.")
    if parts.keys() == {"number"}:
        numbers = parts["number"][np.isfinite(parts["number"].astype(np.float64))]
        whole = ((numbers % 1 == 0) & (numbers.abs() < 2**63)).all()
        return numbers.astype(np.int64 if whole else np.float64)
    if parts.keys() == {"boolean"}:
        return parts["boolean"].astype(bool)
    return present[folded(as_text(present)).index].astype(object)


def guess_task(known: pd.Series, name: str) -> tuple[str, str]:
    """Chooses between classification and regression, and gives the reason."""
    if known.dtype.kind not in "if":
        return "classification", "the values are not numbers"
    if known.dtype.kind == "f":
        return "regression", "the values are fractional numbers"
    levels, counts = np.unique(known, return_counts=True)
    if len(levels) > 2 and AMOUNT.search(words_of(name)):
        return "regression", "the values are numbers, named as an amount"
    if CLASS.search(words_of(name)) or is_named_as_code(name):
        return "classification", "the values are whole numbers, named as codes"
    if _are_counts(levels, counts):
        return "regression", COUNTS
    if len(levels) <= min(FEW_VALUES, len(known) / 2):
        return "classification", f"there are only {len(levels)} different whole numbers"
    uneven = np.median(np.diff(counts) ** 2 / (counts[1:] + counts[:-1])) > _IRREGULAR
    scattered = np.median(np.diff(levels)) > _IRREGULAR * np.gcd.reduce(np.diff(levels))
    if np.median(counts) >= _PEOPLE_A_CODE and len(levels) <= _MOST_CODES and (uneven or scattered):
        return "classification", "the whole numbers repeat as codes do"
    return "regression", "the values are many different numbers"


def _are_counts(levels: Rows, people: Rows) -> bool:
    """Says whether values look like counts: an unbroken run with one peak, either long or from 0 to a thin tail."""
    if len(levels) < _SHORTEST_COUNT or not np.mean(np.diff(levels)[: len(levels) // 2 + 1] == 1) >= _UNBROKEN:
        return False
    peak = people.argmax()
    towards_peak = np.where(np.arange(len(people) - 1) < peak, 1, -1) * np.diff(people)
    if (towards_peak < -_CHANCE * np.sqrt(people[1:] + people[:-1])).any():
        return False
    return bool(len(levels) > _LONGEST_RATING or (levels[0] == 0 and people[-1] <= _THIN_TAIL * people[peak]))


def one_value(name: str) -> DataError:
    return DataError(
        f"Everyone with a known '{name}' has the same value, so there is one class and nothing to learn. "
        f"If having no value means false, set `absent = false` under [targets.{name}] in kithgraph.toml."
    )
