"""Parses dates such as `2024-03-31`, `31.03.2024`, `3/31/24` or `31 Mar 2024`, perhaps with a time and an offset."""

import re
from collections import Counter
from datetime import date, datetime, time, timezone

import pandas as pd

from kithgraph_core.spelling.columns import AmbiguousError, MixedError, spellings, without_placeholders

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = (
    "(?P<month>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?"
    r"|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\.?"
)
_DAY, _YEAR = r"(?P<day>[0-9]{1,2})(?:st|nd|rd|th|\.)?", "(?P<year>[0-9]{4}|[0-9]{2})"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
_TIME = (
    r"(?:(?:t|,? +)(?P<time>[0-9]{1,2}:[0-9]{2}(?::[0-9]{2}(?:\.[0-9]+)?)?(?: ?[ap]m)?"
    r"(?: ?(?:z|utc|gmt|[-+][0-9]{2}(?::?[0-9]{2})?))?)(?:\[[a-z_/]+\])?)?"
)
_FORMS = [
    f"{_WEEKDAY}{form}{_TIME}"
    for form in (
        "(?P<year>[0-9]{4})[-/.年](?P<month>[0-9]{1,2})[-/.月](?P<day>[0-9]{1,2})日?",
        f"(?P<first>[0-9]{{1,2}})(?P<mark>[-/])(?P<second>[0-9]{{1,2}})[-/]{_YEAR}",
        r"(?P<first>[0-9]{1,2})(?P<mark>\.) ?(?P<second>[0-9]{1,2})\. ?(?P<year>[0-9]{4})",
        r"(?P<first>[0-9]{2})(?P<mark>\.)(?P<second>[0-9]{2})\.(?P<year>[0-9]{2})",
        f"{_DAY}[-/ ]?{_MONTH},?[-/ ]?{_YEAR}",
        f"{_MONTH}[-/ ]{_DAY}(?:, ?|[-/ ]){_YEAR}",
        f"(?P<year>[0-9]{{4}})[-/ ]{_MONTH}[-/ ]{_DAY}",
    )
]
_SHAPE = "(?:" + re.sub(r"\?P<\w+>", "?:", "|".join(_FORMS)) + ")"
_MATCHERS = [re.compile(form, re.IGNORECASE).fullmatch for form in _FORMS]
_YEARS_AHEAD = 10
"""A two-digit year is read as the latest year that is at most this many years ahead."""

Parts = dict[str, str]


def read_dates(texts: pd.Series, name: str, day_first: bool | None = None) -> pd.Series | None:
    """Parses `texts` into an `object` series of `date`, or of `datetime` if any value has a time or an offset.

    `day_first` is the order to assume where the column itself does not show one, as with `01/02/2024`.
    """
    found = spellings(texts, _SHAPE)
    if found is None:
        return None
    parts = _parts_as_of_today(found.texts)
    orders = _orders_shown(parts)
    if len(orders) == 1:
        day_first = next(iter(orders))
    moments = [_to_datetime(one, day_first is not False) or _to_datetime(one, day_first is False) for one in parts]
    if not found.all_are("dates", pd.Series([moment is not None for moment in moments]), name):
        return None
    if len(orders) > 1:
        raise MixedError(f"'{name}' holds dates with the day first and others with the month first. Use one order.")
    unsure = [text for text, one in zip(found.texts.tolist(), parts, strict=True) if _could_be_either(one)]
    if unsure and day_first is None:
        raise AmbiguousError(
            f"'{name}' holds dates like 01/02/2024, and none shows whether the day or the month comes first. "
            "Write them as 2024-02-01, or store them as dates.",
            private=f"One is {unsure[0]!r}.",
        )
    return found.spread(pd.Series(dates_if_possible([moment for moment in moments if moment], name), dtype=object))


def shows_day_first(texts: pd.Series) -> bool | None:
    """Says whether a column of dates has the day first, or gives None unless it shows exactly one order."""
    found = spellings(texts, _SHAPE)
    orders = _orders_shown(_parts_as_of_today(found.texts)) if found else set()
    return orders.pop() if len(orders) == 1 else None


def usual_day_order(texts: pd.Series) -> bool | None:
    """Says whether the day comes first in most of the dates that show their order, or gives None for a tie."""
    found = spellings(texts, _SHAPE)
    if not found:
        return None
    shown = Counter(order for parts in _parts_as_of_today(found.texts) for order in _orders_shown([parts]))
    return None if shown[True] == shown[False] else shown[True] > shown[False]


def dates_among(texts: pd.Series, day_first: bool | None, latest: int) -> pd.Series:
    """Parses the texts that are dates, and drops the rest. If `day_first` is None, it drops `01/02/2024` too."""

    def read(text: str) -> datetime | None:
        parts = _parts(text, latest)
        if day_first is not None:
            return _to_datetime(parts, day_first)
        one, other = _to_datetime(parts, True), _to_datetime(parts, False)
        return None if one and other and _could_be_either(parts) else one or other

    tidy = without_placeholders(texts)
    moments = {text: read(text) for text in tidy.unique()}
    return pd.Series([moments[text] for text in tidy], tidy.index, object).dropna()


def last_year() -> int:
    """Gives the latest year that two digits can stand for, as of today."""
    return date.today().year + _YEARS_AHEAD


def dates_if_possible(moments: list[datetime], name: str) -> list[date] | list[datetime]:
    """Converts `moments` to dates if all are midnight with no zone, which is how spreadsheets and pandas keep dates."""
    zoned = {moment.tzinfo is not None for moment in moments}
    if len(zoned) > 1:
        raise MixedError(f"'{name}' holds times with an offset from UTC and others without. Give all of them one.")
    if zoned == {False} and all(moment.time() == time() for moment in moments):
        return [moment.date() for moment in moments]
    return moments


def _parts_as_of_today(texts: pd.Series) -> list[Parts]:
    latest = last_year()
    return [_parts(text, latest) for text in texts.tolist()]


def _parts(text: str, latest: int) -> Parts:
    parts = next((found.groupdict("") for matcher in _MATCHERS if (found := matcher(text))), {})
    if parts and len(parts["year"]) == 2:
        parts["year"] = str(latest - (latest - int(parts["year"])) % 100)
    return parts


def _orders_shown(parts: list[Parts]) -> set[bool]:
    """Gives each value of `day_first` that some date requires, as `31/01/2024` requires True."""
    return {
        order
        for one in parts
        for order in (True, False)
        if "first" in one and _to_datetime(one, order) and not _to_datetime(one, not order)
    }


def _could_be_either(parts: Parts) -> bool:
    """Says whether day and month could be swapped. A date with dots cannot, as no country writes it month first."""
    return "first" in parts and parts["mark"] != "." and int(parts["first"]) != int(parts["second"])


def _to_datetime(parts: Parts, day_first: bool) -> datetime | None:
    if not parts:
        return None
    places = ("day", "month") if "day" in parts else ("first", "second") if day_first else ("second", "first")
    day, month = (parts[place] for place in places)
    year = int(parts["year"])
    try:
        calendar_day = date(year, int(month) if month.isdigit() else _MONTHS.index(month[:3].lower()) + 1, int(day))
        return datetime.combine(calendar_day, _time_of_day(parts["time"]))
    except ValueError:
        return None


def _time_of_day(text: str) -> time:
    if not text:
        return time()
    stamp = pd.Timestamp(f"2000-01-01 {text.upper()}")
    zone = None if stamp.tzinfo is None else timezone(stamp.utcoffset())
    return time(stamp.hour, stamp.minute, stamp.second, stamp.microsecond, zone)
