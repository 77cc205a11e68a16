"""Finding likely slips in data entry: a mistyped amount, or one category under two names.

Nothing is changed. A slip's own sentence names people and values, so only its count goes into a run's record.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd

from kithgraph_core.evaluation import Evaluation
from kithgraph_core.vocabulary import SMALL_WORDS
from kithgraph_gcn.arrays import Doubles, Mask
from kithgraph_gcn.data.examples import people_of, without_codes
from kithgraph_gcn.features.columns import Column, read_column
from kithgraph_gcn.screens.inputs import Inputs

_FAR = 2.5  # times beyond the usual range: no raise goes so far, and a lost or added zero goes further
_NARROW = 8  # the widest usual range, as high over low, in which a lost or added zero still shows
_LONG_TAIL = 30  # high over low for everyone, past which true amounts often lie far outside their own interval
_ABSURD = 30  # times beyond the usual range: even a chief seldom earns this many times the next best paid
_SLACK = 1.3  # times beyond the usual range that an amount may still lie once its zeros are corrected
_RARE, _FEW = 0.02, 2  # share and least count of outliers at each end: many more are a real group, not slips
_LEAST = 20  # the fewest values from which a usual range can be told
_ZEROS = {1: "an extra zero", 2: "two extra zeros", 3: "three extra zeros"}
_ZEROS |= {-1: "a zero too few", -2: "two zeros too few", -3: "three zeros too few"}
_UNITS, _ROUNDED = (1000, 100, 10, 1, 0.1, 0.01), 0.9  # units of rounding; share of amounts that must fit one
_COUNTS = 1000  # below which whole numbers are ages, years or counts
_MOST_CATEGORIES = 2000  # only the commonest categories are compared, to bound the time
_LONG_WORD = 5  # the least length at which two words that differ in one letter are seldom both meant
_TYPO_SHARE = 0.25  # a typo has at most this many people for each person with the commoner spelling
_PREFIX, _FULL_WORD = (3, 4), 8  # letters in an abbreviation, as in Eng; least in its full word
_NAMED = 5  # the most slips of one property that are named one by one


class Slip(NamedTuple):
    property: str
    sentence: str


def with_slips(evaluation: Evaluation, inputs: Inputs, written: pd.DataFrame | None) -> Evaluation:
    """Adds any likely slips to the evaluation. `written` has everyone's intervals, if the target is a value."""
    slips, counts, named = list(_find(inputs, evaluation.task, written)), Counter[str](), []
    for each in slips:
        counts[each.property] += 1
        named += [each.sentence] * (counts[each.property] <= _NAMED)
    if not slips:
        return evaluation
    listed = ", ".join(f"{count:,} in {name}" for name, count in counts.items())
    note = f"What looks like a slip in the data: {listed}. Nothing was changed."
    others = evaluation.undominated
    others = others and others.model_copy(update={"notes": (*others.notes, note)})
    return evaluation.model_copy(
        update={"slips": tuple(named), "notes": (*evaluation.notes, note), "undominated": others}
    )


def _find(inputs: Inputs, task: str, written: pd.DataFrame | None) -> Iterator[Slip]:
    selection = inputs.selection
    people = people_of(inputs.graph, selection.properties)
    columns = [inputs.columns[name] for name in selection.features if name in inputs.columns]
    if task in ("regression", "classification") and not selection.forecast:
        values = without_codes(people, selection.target, selection)
        columns.insert(0, read_column(values, selection.target, "number" if task == "regression" else "category"))
    for column in columns:
        if column.kind == "category":
            yield from _spellings(column, people[column.name])
        elif column.kind == "number":
            yield from _amounts(column, people.index, written if column.name == selection.target else None)


def _amounts(column: Column, keys: pd.Index, written: pd.DataFrame | None) -> Iterator[Slip]:
    """Finds mistyped amounts, by each person's predicted interval if it is narrow, or else by everyone's range."""
    amounts = np.asarray(column.numbers, np.float64)
    if len(known := amounts[amounts > 0]) < _LEAST:
        return
    few = max(_FEW, int(_RARE * len(known)))
    low, high = (np.full(len(amounts), each) for each in np.sort(known)[[few, -1 - few]])
    if written is not None and high[0] <= _LONG_TAIL * low[0]:
        own_low, own_high = (written[name].to_numpy(np.float64) for name in ("_low", "_high"))
        told = (own_low > 0) & (own_high <= _NARROW * own_low)
        low, high = np.where(told, own_low, low), np.where(told, own_high, high)
    beyond = np.maximum(amounts / high, low / np.where(amounts > 0, amounts, np.nan))
    far = np.flatnonzero(
        np.where(high <= _NARROW * low, beyond > _FAR, (high <= _LONG_TAIL * low) & (beyond > _ABSURD))
    )
    negative = np.flatnonzero((amounts < 0) & (high <= _LONG_TAIL * low))
    for row in (row for rows in (negative, far) if len(rows) <= 2 * few for row in rows):
        if mistake := _mistake(amounts[row], low[row], high[row], known):
            usual = (
                f"{low[row]:,.10g} to {high[row]:,.10g}" if high[row] < 100 else f"{low[row]:,.0f} to {high[row]:,.0f}"
            )
            who = f"{keys.name} {keys[row : row + 1].tolist()[0]}"
            yield Slip(
                column.name, f"{column.name} {amounts[row]:,.12g} of {who} may have {mistake}: {usual} is usual."
            )


def _mistake(amount: float, low: float, high: float, known: Doubles) -> str | None:
    if amount < 0:
        return "the wrong sign"
    is_absurd = amount > _ABSURD * high or (amount < low / _ABSURD and high >= _COUNTS)
    return _zeros_off(amount, low, high, known) or ("a typing error, or another unit" if is_absurd else None)


def _zeros_off(amount: float, low: float, high: float, known: Doubles) -> str | None:
    power = round(float(np.log10(amount / np.sqrt(low * high))))
    mended = amount / 10.0**power
    if not low / _SLACK <= mended <= high * _SLACK:
        return None
    unit = next((each for each in _UNITS if _are_multiples(known, each).mean() >= _ROUNDED), 0)
    # If pay is rounded to hundreds, a chief's 969,500 is not a mistyped 96,950. Nor has a small count lost a zero.
    is_meant = unit and not _are_multiples(np.array(mended), unit) if power > 0 else unit >= 1 and high < _COUNTS
    return None if is_meant else _ZEROS.get(power)


def _are_multiples(amounts: Doubles, unit: float) -> Mask:
    return np.asarray(np.isclose(amounts / unit, np.round(amounts / unit), rtol=0, atol=1e-4))


def _spellings(column: Column, stored: pd.Series) -> Iterator[Slip]:
    texts = column.strings
    counts = texts.value_counts().iloc[:_MOST_CATEGORIES]
    alike = defaultdict(list)
    for text in counts.index:
        for form in _blocking_keys(text):
            alike[form].append(text)
    pairs = {pair for group in alike.values() for pair in combinations(group, 2)}
    for common, rare in sorted(pair for pair in pairs if _may_be_one(*pair, counts[pair[1]] / counts[pair[0]])):
        one, other = (f"'{str(stored.iloc[(texts == it).idxmax()]).strip()}' ({counts[it]:,})" for it in (rare, common))
        yield Slip(column.name, f"{column.name} has {one} beside {other}, which may be the same.")


def _words(text: str) -> list[str]:
    """Splits a text into words, without the small ones. `C`, `C#` and `C++` stay distinct."""
    return [word for word in re.findall(r"[\w#+]+", text.replace(".", "")) if word not in SMALL_WORDS]


def _blocking_keys(text: str) -> set[str]:
    """Gives a text's blocking keys. Texts that may be the same share a key, so not all pairs need comparing."""
    words = _words(text)
    whole = "".join(words)
    shortened = {whole[:length] for length in _PREFIX} if len(words) == 1 else {"".join(word[0] for word in words)}
    return {whole, *shortened, *_deletions(whole)}


def _deletions(text: str) -> set[str]:
    return {text[:at] + text[at + 1 :] for at in range(len(text))} if len(text) >= _LONG_WORD else set()


def _may_be_one(common: str, rare: str, share: float) -> bool:
    """Says whether two texts may name one category. `share` is the count of `rare` over the count of `common`."""
    first, second = sorted(map(_words, (common, rare)), key=lambda words: len("".join(words)))
    short, long = "".join(first), "".join(second)
    if not short or any(map(str.isdigit, short + long)):
        return False
    if short == long or (len(second) > 1 and short == "".join(word[0] for word in second)):
        return True
    if len(second) == 1 and len(short) in _PREFIX and len(long) >= _FULL_WORD and long.startswith(short):
        return True
    differing = [pair for pair in zip(first, second, strict=False) if pair[0] != pair[1]]
    if len(first) != len(second) or len(differing) != 1 or share > _TYPO_SHARE:
        return False
    one, other = differing[0]
    return not ({one} | _deletions(one)).isdisjoint({other} | _deletions(other))
