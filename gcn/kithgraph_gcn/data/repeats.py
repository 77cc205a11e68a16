"""The same person twice: records that agree, in all properties or all but one, more than strangers' could."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from kithgraph_gcn.arrays import Doubles, Mask, Rows

Hashes = NDArray[np.uint64]

_FALSE_SHARE = 0.1  # of the matches, that may be strangers': they lose nothing but are miscounted
_A_PATTERN = 20  # matched records. Fewer must be far rarer, since any file has a pair or two by luck
_FEW_PAIRS = 10  # added to those that a share is taken of, so that one pair of one is no rule


@dataclass(frozen=True)
class Repeats:
    """Hashes of keys: each later record of a person, and their first. Hashed alike, they share a group and a fold."""

    later: Hashes
    first: Hashes
    known: Hashes
    """The first records of those whose value was learnt from."""

    @classmethod
    def find(cls, hashes: Hashes, columns: Sequence[Rows], train: Mask) -> Self | None:
        """Each of `columns` has a code for each person's value, or -1."""
        # A column that no two people share, such as a staff number, is one that the records were given apart.
        shared = [codes for codes in columns if np.bincount(codes + 1)[1:].max(initial=0) > 1]
        first = _first_records(shared, len(hashes))
        later = first != np.arange(len(hashes))
        known = np.intersect1d(first[later], first[train])
        return cls(hashes[later], hashes[first[later]], hashes[known]) if later.any() else None

    def merged(self, hashes: Hashes) -> Hashes:
        places = pd.Index(self.later).get_indexer(hashes)
        return np.where(places >= 0, self.first[places], hashes)


def _first_records(columns: list[Rows], people: int) -> Rows:
    """For each record, the first of the same person. Each that is found is merged, and the rest are searched anew."""
    first = np.arange(people)
    while True:
        rows = np.flatnonzero(first == np.arange(people))
        places, records = next(_matches([each[rows] for each in columns]), (rows[:0], None))
        if not len(places):
            return first
        merged = np.arange(people)
        merged[rows[places]] = pd.Series(rows[places]).groupby(records).transform("first")
        first = merged[first]


def _matches(columns: list[Rows]) -> Iterator[tuple[Rows, Hashes]]:
    """Some rows and their records' hashes, wherever equal hashes among them mean one person."""
    if not columns:
        return
    people = len(columns[0])
    hashes = [pd.util.hash_array(codes * len(columns) + place) for place, codes in enumerate(columns)]
    log_shares = [np.log(_shares(codes)) for codes in columns]
    whole, log_share = np.sum(hashes, axis=0), np.sum(log_shares, axis=0)
    for differing in (None, *range(len(columns))):
        record = whole if differing is None else whole - hashes[differing]
        rows = _unlikely(record, people * np.exp(log_share if differing is None else log_share - log_shares[differing]))
        compared = (each[rows] for place, each in enumerate(hashes) if place != differing)
        if len(rows) and _beyond_chance(record[rows], list(compared)):
            yield rows, record[rows]


def _shares(codes: Rows) -> Doubles:
    """The chance that a stranger has each person's value. For a value of one or two records, it is any two's."""
    counts, people = np.bincount(codes + 1), len(codes)
    any_two = (counts[1:] @ (counts[1:] - 1) + 1) / people**2
    shares = np.where(counts > 2, (counts - 1) / people, min(float(any_two), 1 / people))
    return np.where(codes < 0, 1, shares[codes + 1])


def _unlikely(record: Hashes, chance: Doubles) -> Rows:
    """The rarest records, as far as the matches to expect among them are few beside those found.

    `chance` is that of a stranger's having the same record, if the properties were independent.
    """
    rows = np.flatnonzero(chance < 1 / 2)
    rows = rows[np.argsort(chance[rows], kind="stable")]
    matched = pd.Index(record[rows]).duplicated(keep=False)
    found = np.cumsum(matched)
    passed = matched & (np.cumsum(chance[rows]) <= _FALSE_SHARE * found * np.minimum(1, found / _A_PATTERN) ** 3)
    return np.flatnonzero(chance <= chance[rows[passed]].max(initial=-1))


def _beyond_chance(record: Hashes, columns: list[Hashes]) -> bool:
    """Properties are seldom independent. But where strangers match, many more would without one of the columns."""
    found, different = _pairs(record), np.unique(record, return_index=True)[1]
    for column in columns:
        if nearly := _pairs(record - column) - found:
            # How often strangers agree in it: at most, given that they agree in one other, as in a team's manager.
            givens = [np.zeros(len(different), np.uint64), *(each[different] for each in columns if each is not column)]
            agree = max(_pairs(given + column[different]) / (_pairs(given) + _FEW_PAIRS) for given in givens)
            if nearly * agree > _FALSE_SHARE * found * (1 - agree):
                return False
    return True


def _pairs(hashes: Hashes) -> int:
    counts = np.unique(hashes, return_counts=True)[1]
    return int((counts * (counts - 1) // 2).sum())
