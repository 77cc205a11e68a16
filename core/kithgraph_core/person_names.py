"""Which properties name a person, and when two spellings are one name."""

import re
from collections.abc import Collection

import pandas as pd

from kithgraph_core.vocabulary import EMAIL, FIRST_NAME, LAST_NAME, WHOLE_NAME, words_of


def name_properties(properties: Collection[str]) -> list[str]:
    """Finds the property that holds a whole name, or else those that hold the first and the last name, if any."""
    return _first(WHOLE_NAME, properties) or _first(FIRST_NAME, properties) + _first(LAST_NAME, properties)


def naming_properties(properties: Collection[str]) -> list[str]:
    """Finds every property that may hold a person's name or e-mail address."""
    patterns = (WHOLE_NAME, FIRST_NAME, LAST_NAME, EMAIL)
    return sorted(name for name in properties if any(each.fullmatch(words_of(name)) for each in patterns))


def names_of(people: pd.DataFrame) -> pd.Series:
    """Gives each person's name, or a missing value if they have none."""
    held = people[naming_properties(people.columns)].dropna(axis=1, how="all")
    names = pd.Series("", people.index, "str")
    for part in name_properties(held.columns):
        names += " " + held[part].astype("str").fillna("")
    return names.str.strip().replace("", None)


def aliases(people: pd.DataFrame) -> pd.Series:
    """Gives the names and e-mail addresses of `people`, normalised by `plain` and indexed by row position."""
    people = people.reset_index(drop=True)
    addresses = [people[name].astype("str") for name in people if EMAIL.fullmatch(words_of(name))]
    return plain(pd.concat([names_of(people), *addresses]).dropna())


def plain(texts: pd.Series) -> pd.Series:
    """Normalises the case, spacing and order of names, so that `IVEL, AMA` and `Ama  Ivel` are both `ama ivel`."""
    turned = (
        texts.astype("str").str.normalize("NFKC").str.casefold().str.replace("^([^,]+),([^,]+)$", r"\2 \1", regex=True)
    )
    return turned.str.replace(r"\s+", " ", regex=True).str.strip()


def _first(pattern: re.Pattern[str], properties: Collection[str]) -> list[str]:
    return sorted(
        (name for name in properties if pattern.fullmatch(words_of(name))), key=lambda name: (len(name), name)
    )[:1]
