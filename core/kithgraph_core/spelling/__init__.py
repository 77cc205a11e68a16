"""Numbers, booleans and dates that are written as text, read a whole column at a time.

Each reader takes strings with no gaps, and gives a series with the same index, or None where the column is of
another kind. A placeholder such as `N/A` becomes a gap. Text that could mean two things raises `AmbiguousError`.
"""

from kithgraph_core.spelling.booleans import read_booleans
from kithgraph_core.spelling.columns import AmbiguousError, MixedError, are_placeholders
from kithgraph_core.spelling.dates import read_dates, shows_day_first
from kithgraph_core.spelling.numbers import read_numbers, shows_decimal_mark

__all__ = [
    "AmbiguousError",
    "MixedError",
    "are_placeholders",
    "read_booleans",
    "read_dates",
    "read_numbers",
    "shows_day_first",
    "shows_decimal_mark",
]
