"""Finds duplicate records: those that agree in all properties, or all but one, more than chance would allow."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from kithgraph_gcn.arrays import Doubles, Mask, Rows

Hashes = NDArray[np.uint64]

_FALSE_SHARE = 0.1  # of the matches may be false: a false match is only miscounted, and loses nothing
_ENOUGH_MATCHES = 20  # matched records: fewer need far stronger evidence, since any file has a pair or two by luck
_PRIOR_PAIRS = 10  # added to the denominator of a share of pairs, so that one pair out of one is not a rule


@dataclass(frozen=True)
class Repeats:
    """The key hashes of each duplicate record and of its first record. Given one hash, they share a group and fold."""

    later: Hashes
    first: Hashes
    known: Hashes
    """The first records of the duplicated people whose value was trained on."""

    @classmethod
    def find(cls, hashes: Hashes, columns: Sequence[Rows], train: Mask) -> Self | None:
        """Finds the duplicates, if there are any. Each of `columns` has a code for each person's value, or -1."""
        # A column in which no two people agree, such as a staff number, differs even between duplicates.
        shared = [codes for codes in columns if np.bincount(codes + 1)[1:].max(initial=0) > 1]
        first = _first_records(shared, len(hashes))
        later = first != np.arange(len(hashes))
        known = np.intersect1d(first[later], first[train])
        return cls(hashes[later], hashes[first[later]], hashes[known]) if later.any() else None

    def merged(self, hashes: Hashes) -> Hashes:
        places = pd.Index(self.later).get_indexer(hashes)
        return np.where(places >= 0, self.first[places], hashes)


def _first_records(columns: list[Rows], people: int) -> Rows:
    """Gives the row of the same person's first record, for each record. It merges matches until none are left."""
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
    """Yields candidate rows and their records' hashes, among which equal hashes mean the same person."""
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
    """Gives the chance that a stranger has each person's value. For a rare value, it is that any two people agree."""
    counts, people = np.bincount(codes + 1), len(codes)
    any_two = (counts[1:] @ (counts[1:] - 1) + 1) / people**2
    shares = np.where(counts > 2, (counts - 1) / people, min(float(any_two), 1 / people))
    return np.where(codes < 0, 1, shares[codes + 1])


def _unlikely(record: Hashes, chance: Doubles) -> Rows:
    """Selects the rarest records, for as long as the matches expected by chance are few beside those found.

    `chance` is the probability that a stranger has the same record, if the properties were independent.
    """
    rows = np.flatnonzero(chance < 1 / 2)
    rows = rows[np.argsort(chance[rows], kind="stable")]
    matched = pd.Index(record[rows]).duplicated(keep=False)
    found = np.cumsum(matched)
    passed = matched & (np.cumsum(chance[rows]) <= _FALSE_SHARE * found * np.minimum(1, found / _ENOUGH_MATCHES) ** 3)
    return np.flatnonzero(chance <= chance[rows[passed]].max(initial=-1))


def _beyond_chance(record: Hashes, columns: list[Hashes]) -> bool:
    """Says whether correlated properties cannot explain the matches. If they could, dropping one would add many."""
    found, different = _pairs(record), np.unique(record, return_index=True)[1]
    for column in columns:
        if nearly := _pairs(record - column) - found:
            # An upper bound on strangers' agreeing in this column: another may imply it, as a team does a manager.
            givens = [np.zeros(len(different), np.uint64), *(each[different] for each in columns if each is not column)]
            agree = max(_pairs(given + column[different]) / (_pairs(given) + _PRIOR_PAIRS) for given in givens)
            if nearly * agree > _FALSE_SHARE * found * (1 - agree):
                return False
    return True


def _pairs(hashes: Hashes) -> int:
    counts = np.unique(hashes, return_counts=True)[1]
    return int((counts * (counts - 1) // 2).sum())
