"""Reads a property as days, whether it holds dates, years or timestamps."""

from dataclasses import dataclass
from datetime import date
from typing import Literal, Self

import numpy as np
import pandas as pd

from kithgraph_core.selection import Detail
from kithgraph_gcn.arrays import Doubles
from kithgraph_gcn.features.columns import Column, read_column
from kithgraph_gcn.features.kinds import Spelling

Unit = Literal["date", "year", "seconds", "milliseconds"]
_RANGES: dict[Unit, tuple[float, float]] = {"year": (1800, 2200), "seconds": (3e8, 7e9), "milliseconds": (3e11, 7e12)}
"""The range within which a number is read as a date, for each unit. The timestamps span 1979 to 2191."""
_EPOCH, _SECONDS = date(1970, 1, 1).toordinal(), 86_400
_FIRST_LOOK = 2000  # this many values are enough to tell whether a property holds dates


@dataclass(frozen=True)
class Dated:
    """A property that is read as dates. It is a person's, unless `detail` names a tie's or a context node's."""

    name: str
    unit: Unit
    spelling: Spelling
    detail: Detail | None = None

    @classmethod
    def of(cls, values: pd.Series, name: str, *, numbers: bool, detail: Detail | None = None) -> Self | None:
        """Finds how to read `values` as dates, or gives None. With `numbers`, years and timestamps count as dates."""
        present = values.dropna()
        column = read_column(present if _are_texts(present) else present.iloc[:_FIRST_LOOK], name)
        if column.kind == "date" or present.empty:
            return cls(name, "date", column.spelling, detail)
        if numbers and column.kind == "number" and column.present.any():
            typical = np.nanmedian(np.asarray(column.numbers))
            units = (unit for unit, (low, high) in _RANGES.items() if low <= typical <= high)
            return next((cls(name, unit, column.spelling, detail) for unit in units), None)
        return None

    def column(self, values: pd.Series) -> Column:
        return read_column(values, self.name, "date" if self.unit == "date" else "number", self.spelling)

    def days(self, values: pd.Series) -> Doubles:
        """Gives ordinal days, with NaN for a gap. A year counts as its last day, so that nothing is known too early."""
        numbers = np.array(self.column(values).numbers, np.float64)
        if self.unit == "date":
            return numbers
        low, high = _RANGES[self.unit]
        numbers[(numbers < low) | (numbers > high)] = np.nan
        if self.unit != "year":
            return _EPOCH + numbers / (_SECONDS * (1000 if self.unit == "milliseconds" else 1))
        years = numbers // 1
        return np.asarray(365 * years + years // 4 - years // 100 + years // 400)


def _are_texts(present: pd.Series) -> bool:
    """Says whether values are text. Texts are all read, since only some may show whether day or month comes first."""
    return bool(present.iloc[:_FIRST_LOOK].map(type).eq(str).any())
