"""Parses numbers that are written as text: `1234.5`, `1.234,5`, `$1,234.50`, `(12)`, `7%`, `85k`."""

import numpy as np
import pandas as pd

from kithgraph_core.spelling.columns import AmbiguousError, MixedError, Spellings, spellings, without_placeholders

_UNIT = r"(?:%|(?:US|CA|AU|R)?\$|[€£¥₹₩₽₺]|USD|EUR|GBP|CHF|CAD|AUD|JPY|CNY|INR|SEK|NOK|DKK|PLN|BRL|kr|zł)"
_EXPONENT = r"(?:[eE][-+]?[0-9]{1,3}| ?[kKM]\b)?"
_THOUSANDS, _MILLIONS = r"[0-9] ?[kK]\b", r"[0-9] ?M\b"
SCALED = f"{_THOUSANDS}|{_MILLIONS}"
"""The pattern of the end of an amount such as `85k` or `1.2M`."""
_NOT_SCALED = "(?:401[kK]|[0-9]+M)"
"""Texts such as `401k` and `6M`. A column with nothing else names a pension plan or counts months."""
_BEFORE, _AFTER = rf"[-+−(]? ?{_UNIT}? ?[-−(]?", rf"\)? ?{_UNIT}?[-)]?"
_SHAPE = rf"{_BEFORE}[0-9.,][0-9.,'’ ]*{_EXPONENT}{_AFTER}"
_NEGATIVE = r"^[^0-9]*[-−(]|-$"
_CODE = r"0[0-9]+|\+[0-9 ]{8,}|[0-9]{2,}[eE][0-9]+"
"""Digits that are not an amount, such as `007`, a telephone number or `12E4`."""
_POINT_CURRENCY = "^[^0-9]*[$£¥₹][^.]*$"
"""An amount in $, £, ¥ or ₹ with no point. With these currencies, a comma separates thousands."""
_MAX_EXACT_INTEGER = 2**53  # past which a float drops a whole number's last digits


def _pattern(decimal: str, group: str) -> str:
    whole = (
        rf"[0-9]+|[1-9][0-9]{{0,2}}(?:[{group}'’ ][0-9]{{3}})+|[1-9][0-9]?(?:[{group}][0-9]{{2}})+[{group}][0-9]{{3}}"
    )
    return rf"{_BEFORE}(?:(?:{whole})(?:[{decimal}][0-9]+)?|[{decimal}][0-9]+){_EXPONENT}{_AFTER}"


_BY_MARK = {".": _pattern(".", ","), ",": _pattern(",", ".")}


def read_numbers(texts: pd.Series, name: str, decimal: str | None = None) -> pd.Series | None:
    """Parses `texts` as `Int64` if all are whole, or else as `float64`. A column of codes such as `007` gives None.

    `decimal` is the decimal mark to assume where the column itself does not show one, as with `1,234`.
    """
    found = spellings(texts, _SHAPE)
    if found is None or found.texts.str.fullmatch(f"(?:{_CODE})").any() or found.texts.str.fullmatch(_NOT_SCALED).all():
        return None
    fits = {mark: found.texts.str.fullmatch(pattern) for mark, pattern in _BY_MARK.items()}
    if not found.all_are("numbers", fits["."] | fits[","], name):
        return None
    percent = _is_percent(found, name)
    if _may_all_be_thousands(found.texts):
        raise MixedError(f"'{name}' holds numbers like 85k and like 85, which may mean the same. Write them in full.")
    mark = _decimal_mark(found.texts, [mark for mark in fits if fits[mark].all()], decimal, name)
    digits = found.texts.str.replace(f"{_UNIT}|^[^0-9.,]+|[^0-9]+$", "", regex=True)
    digits = digits.str.replace(f"^[^0-9.,]+|[^0-9eE+{mark}-]", "", regex=True).str.replace(",", ".")
    for suffix, exponent in ((_THOUSANDS, "e3"), (_MILLIONS, "e6")):
        digits = digits.mask(found.texts.str.contains(suffix), digits + exponent)
    values = _values(digits.mask(found.texts.str.contains(_NEGATIVE), "-" + digits), percent)
    return None if values is None else found.spread(values)


def shows_decimal_mark(texts: pd.Series) -> str | None:
    """Gives the decimal mark of a column of numbers, if only one mark fits every value."""
    found = spellings(texts, _SHAPE)
    marks = [mark for mark, pattern in _BY_MARK.items() if found and found.texts.str.fullmatch(pattern).all()]
    return marks[0] if len(marks) == 1 else None


def usual_decimal_mark(texts: pd.Series) -> str | None:
    """Gives the decimal mark that fits more of `texts` than the other mark does, or None for a tie."""
    if spellings(texts, _SHAPE) is None:
        return None
    tidy = without_placeholders(texts)
    points, commas = (tidy.str.fullmatch(pattern).sum() for pattern in _BY_MARK.values())
    return None if points == commas else "." if points > commas else ","


def numbers_among(texts: pd.Series, decimal: str | None) -> pd.Series:
    """Parses the numbers in the commonest unit, and drops the rest. If `decimal` is None, it drops `1,234` too."""
    tidy = without_placeholders(texts)
    fits = tidy.str.fullmatch(_BY_MARK[decimal or "."]) & ~tidy.str.fullmatch(f"(?:{_CODE})")
    if decimal is None:
        fits &= ~tidy.str.fullmatch(_BY_MARK[","]) | ~tidy.str.contains("[.,]") | tidy.str.contains(_POINT_CURRENCY)
    if _may_all_be_thousands(tidy[fits].drop_duplicates()):
        fits &= ~tidy.str.contains(_THOUSANDS)
    units = _units(tidy[fits])
    currency = units[~units.isin(["", "%"])].mode()[:1]
    kept = units.isin(["%"] if (units == "%").mean() > 0.5 else ["", *currency])
    values = read_numbers(tidy[fits][kept], "", decimal or ".") if kept.any() else None
    return pd.Series([], texts.index[:0], "float64") if values is None else values


def _may_all_be_thousands(texts: pd.Series) -> bool:
    """Says whether the plain numbers may lack a `k`, like 72 beside `85k`: the medians are within a factor of two."""
    if not (scaled := texts.str.contains(_THOUSANDS)).any():
        return False
    sizes = texts.str.replace(r"[.,'’ ]([0-9]{3})", r"\1", regex=True).str.extract("([0-9]+)")[0].astype("float64")
    return bool(sizes[scaled].median() / 2 <= sizes[~scaled].median() <= 2 * sizes[scaled].median())


def _units(texts: pd.Series) -> pd.Series:
    return texts.str.replace(rf"{SCALED}|[0-9][eE][-+]?[0-9]|[-+−()0-9.,'’ ]", "", regex=True)


def _is_percent(found: Spellings, name: str) -> bool:
    units = {*_units(found.texts).unique()}
    if len(units - {""}) > 1 or units == {"", "%"}:
        listed = ", ".join(sorted(unit or "none" for unit in units))
        raise MixedError(f"'{name}' holds numbers in more than one unit ({listed}). Convert them to one.")
    return units == {"%"}


def _decimal_mark(texts: pd.Series, possible: list[str], assumed: str | None, name: str) -> str:
    marked = texts[texts.str.contains("[.,]")]
    if not possible:
        raise MixedError(f"'{name}' holds numbers with decimal points and others with decimal commas. Use one mark.")
    if len(possible) == 1 or marked.empty:
        return possible[0]
    if assumed:
        return assumed
    if marked.str.contains(_POINT_CURRENCY).all():
        return "."
    raise AmbiguousError(
        f"'{name}' holds numbers like 1,234 or 1.234, and none shows whether that mark is for decimals or thousands. "
        "Write them with no thousands mark, or store them as numbers.",
        private=f"One is {marked.iloc[0]!r}.",
    )


def _values(plain: pd.Series, percent: bool) -> pd.Series | None:
    """Parses texts in Python's number syntax. It gives None if a value would overflow or lose whole digits."""
    if not percent and plain.str.fullmatch(r"-?[0-9]+(?:\.0+)?").all():
        try:
            return plain.str.replace(r"\.0+$", "", regex=True).astype("int64[pyarrow]").astype("Int64")
        except (ValueError, OverflowError):
            return None
    if plain.str.fullmatch("-?[0-9]{17,}").any():
        return None
    if percent:  # moving the point in the text gives 0.07, where dividing gives 0.07000000000000001
        scientific = plain.str.contains("[eE]")
        return plain.where(scientific, plain + "e-2").astype("float64") / np.where(scientific, 100, 1)
    values = plain.astype("float64")
    return whole_if_possible(values) if np.isfinite(values).all() else None


def whole_if_possible(values: pd.Series) -> pd.Series:
    """Converts floats to `Int64` if all are whole or missing. Spreadsheets and pandas turn such columns into floats."""
    known = values.dropna()
    return values.astype("Int64") if ((known.abs() < _MAX_EXACT_INTEGER) & (known == known.round())).all() else values
