"""Finding sentinel values: codes for "unknown", such as 99999, −1, 31 December 9999 and the word itself."""

import re
from collections.abc import Iterator
from datetime import date

import numpy as np
import pandas as pd

from kithgraph_core.config import TargetConfig
from kithgraph_core.errors import DataError
from kithgraph_core.graph import GraphData
from kithgraph_core.matching import among, spelled, without_lists
from kithgraph_core.selection import Selection, Values
from kithgraph_core.vocabulary import NEVER_ZERO, OFTEN_ZERO, UNKNOWN, words_of
from kithgraph_gcn.arrays import Mask
from kithgraph_gcn.data.sources import stored_values
from kithgraph_gcn.features.columns import FEW_VALUES, read_column

_NEGATIVE = re.compile(r"-([1-9]|9+[78]?|8+|7+|1+)")
_BEYOND = re.compile(r"9+(\.9+)?|9+[78]|8{2,}|7{2,}")
_ANYWHERE = re.compile(r"-?(9{4,}(\.9+)?|9{3,}8|8{5,}|7{5,}|1{5,}|12345(67?8?9?)?)")

_SHOWN = 10  # codes of one property that the run's note lists
_REPEATED = 3  # people who must share a code: with fewer it is a slip, which training clips
_SPIKE = 3  # a code such as 99999 is this many times as common as the median of the values nearest to it
_NEAREST = 10  # the number of distinct nearby values with which a spike is compared
_LONGEST_SCALE = 20  # values above this are amounts and not ratings, so a small negative one is always a code
_SCALE = 4  # with this many distinct values from 0 up, a −1 may be a code and not the start of the scale
# 0 is a code only if the next amount is at least this share of the median, and at most this share of people have 0.
_FAR_FROM_ZERO, _FEW_ZEROS = 0.2, 0.3
_OF_A_GROUP = 0.9  # 0 is a value if groups with this share of zeros hold this share of all zeros, as unpaid interns do
_FAR_DAYS = 3650  # a code lies this far from every other date: no contract's end or first hire stands so alone
_NEVER = date(2, 1, 1).toordinal(), date(2500, 1, 1).toordinal()


def find_codes(
    graph: GraphData, people: pd.DataFrame, selection: Selection, config: TargetConfig, train: Mask
) -> tuple[Values, ...]:
    """Finds the codes in the target and each input: those that the config lists, or else those that the values show."""
    found = []
    frames = {selection.target: people[train]} | dict.fromkeys(selection.features, people)
    for name, rows in (frames | _detail_frames(graph, selection)).items():
        listed = config.missing.get(name) if isinstance(config.missing, dict) else config.missing
        codes = sorted({*(_guessed(rows, name, selection) if listed is None else map(spelled, listed))})
        if codes:
            found.append(Values(name=name, values=tuple(codes)))
    return tuple(found)


def codes_note(graph: GraphData, people: pd.DataFrame, selection: Selection) -> str | None:
    frames = dict.fromkeys((selection.target, *selection.features), people) | _detail_frames(graph, selection)
    read = ((each, frames[each.name][each.name]) for each in selection.missing if each.name in frames)
    counts = {(each.name, code): among(values, [code]).sum() for each, values in read for code in each.values[:_SHOWN]}
    listed = ", ".join(f"{code} in {name} ({count:,})" for (name, code), count in counts.items() if count)
    return f"Read as gaps, not as values: {listed}. Set `missing` in the config to change that." if listed else None


def _detail_frames(graph: GraphData, selection: Selection) -> dict[str, pd.DataFrame]:
    return {str(each): stored_values(graph, each, selection.relations) for each in selection.details}


def _guessed(people: pd.DataFrame, name: str, selection: Selection) -> Iterator[str]:
    counts = without_lists(people[name]).value_counts()
    if ... in counts.index:
        return
    stored = counts.index.to_series(index=range(len(counts)))
    if stored.dtype.kind not in "iufb":
        yield from _words([spelled(value) for value in stored if isinstance(value, str)])
    try:
        column = read_column(stored, name)
    except DataError:  # The screens say why.
        return
    if column.kind not in ("number", "date") or column.present.sum() < 2:
        return
    tally = pd.Series(counts.to_numpy(np.int64)).groupby(column.numbers).sum()
    codes = _dates(tally) if column.kind == "date" else _numbers(tally)
    if column.kind == "number" and _zero_is_a_code(tally.drop(codes), people, name, selection):
        codes.append(0)
    yield from map(spelled, stored[np.isin(np.asarray(column.numbers), codes)])


def _words(texts: list[str]) -> list[str]:
    """Finds the words that mean "unknown". `None` is an answer, and so is `NA` beside short codes such as `EU`."""
    others = [len(text) for text in texts if text != "na"]
    lone_na = bool(others) and np.median(others) > len("emea")
    return [text for text in texts if UNKNOWN.fullmatch(text) or (text == "na" and lone_na)]


def _numbers(tally: pd.Series) -> list[float]:
    """Finds the numbers that are codes. `tally` counts the people with each number, in ascending order."""
    common = {value: spelled(value) for value in tally.index[(tally >= _REPEATED) & (tally.index % 1000 != 0)]}
    codes = [value for value, text in common.items() if _ANYWHERE.fullmatch(text) and _is_spike(tally, value)]
    for pattern in (_NEGATIVE, _BEYOND):
        odd = [value for value, text in common.items() if pattern.fullmatch(text) and value not in codes]
        rest = tally.index.drop([*codes, *odd])
        if len(rest) < 2:
            continue
        low, high = rest[0], rest[-1]
        if pattern is _BEYOND:
            codes += [value for value in odd if value - high >= high - low and (value > 9 or len(rest) > 2)]
        elif (low > 0 or (low == 0 and len(rest) >= _SCALE)) and not _continues_scale(odd, high):
            codes += odd
        else:
            codes += [value for value in odd if low - value >= high - low and value <= -9]
    return codes


def _continues_scale(negatives: list[float], high: float) -> bool:
    """Says whether small `negatives` are values, as in a rating from −2 to 2 or an offset from UTC.

    Surveys count their codes down from −1 or up from −9, and those stay far short of mirroring the answers.
    """
    small = sorted(-int(each) for each in negatives if each >= -9)
    first = next(count for count in range(10) if count + 1 not in small)
    are_usual = first <= 3 and small[first:] == [*range(10 - len(small[first:]), 10)] and len(small[first:]) <= 3
    return bool(small) and high <= _LONGEST_SCALE and (not are_usual or high < 2 * first)


def _is_spike(tally: pd.Series, value: float) -> bool:
    nearest = np.argsort(np.abs(tally.index - value))[1 : 1 + _NEAREST]
    return bool(tally[value] >= _SPIKE * np.median(tally.iloc[nearest]))


def _dates(tally: pd.Series) -> list[float]:
    """Finds dates that are codes: impossible ones, and a year's first or last day that is far from all others."""
    never = (tally.index < _NEVER[0]) | (tally.index > _NEVER[1])
    days = {day: date.fromordinal(int(day)) for day in tally.index[(tally >= _REPEATED) & ~never]}
    round_days = [day for day, it in days.items() if (it.month, it.day) in ((1, 1), (12, 30), (12, 31))]
    rest = tally.index[~never].drop(round_days)
    far = [day for day in round_days if len(rest) and np.abs(rest - day).min() > _FAR_DAYS]
    return [*tally.index[never], *far]


def _zero_is_a_code(tally: pd.Series, people: pd.DataFrame, name: str, selection: Selection) -> bool:
    """Says whether 0 is a code: far below all other amounts, and not one group's. A feature's name must agree too."""
    if len(tally) <= FEW_VALUES or tally.index[0] != 0 or not _REPEATED <= tally[0] <= _FEW_ZEROS * tally.sum():
        return False
    words, far = words_of(name), tally.index[1] >= _FAR_FROM_ZERO * np.median(tally.index[1:])
    if not far or OFTEN_ZERO.search(words) or not (name == selection.target or NEVER_ZERO.search(words)):
        return False
    known = people[people[name].notna()]
    zero = pd.Series(among(known[name], ["0"]))
    for other in {*selection.features} & {*people} - {name}:
        groups = zero.groupby(pd.factorize(without_lists(known[other]))[0]).agg(["mean", "sum"])
        if groups["sum"][(groups["mean"] >= _OF_A_GROUP) & (groups["sum"] > 1)].sum() >= _OF_A_GROUP * zero.sum():
            return False
    return True
