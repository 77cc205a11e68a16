"""Which properties name a person, and when two spellings are one name."""

import re
from collections.abc import Collection

import pandas as pd

from kithgraph_core.vocabulary import EMAIL, FIRST_NAME, LAST_NAME, WHOLE_NAME, words_of


def name_properties(properties: Collection[str]) -> list[str]:
    """The one that holds a whole name; or else those of its parts, in order; or none."""
    return _first(WHOLE_NAME, properties) or _first(FIRST_NAME, properties) + _first(LAST_NAME, properties)


def naming_properties(properties: Collection[str]) -> list[str]:
    """All that a person's name or e-mail address may be in."""
    patterns = (WHOLE_NAME, FIRST_NAME, LAST_NAME, EMAIL)
    return sorted(name for name in properties if any(each.fullmatch(words_of(name)) for each in patterns))


def names_of(people: pd.DataFrame) -> pd.Series:
    """Each person's name, or a gap."""
    held = people[naming_properties(people.columns)].dropna(axis=1, how="all")
    names = pd.Series("", people.index, "str")
    for part in name_properties(held.columns):
        names += " " + held[part].astype("str").fillna("")
    return names.str.strip().replace("", None)


def aliases(people: pd.DataFrame) -> pd.Series:
    """The names and e-mail addresses of `people`, as `plain` spells them, indexed by row position."""
    people = people.reset_index(drop=True)
    addresses = [people[name].astype("str") for name in people if EMAIL.fullmatch(words_of(name))]
    return plain(pd.concat([names_of(people), *addresses]).dropna())


def plain(texts: pd.Series) -> pd.Series:
    """`IVEL, AMA` is `Ama  Ivel`."""
    turned = (
        texts.astype("str").str.normalize("NFKC").str.casefold().str.replace("^([^,]+),([^,]+)$", r"\2 \1", regex=True)
    )
    return turned.str.replace(r"\s+", " ", regex=True).str.strip()


def _first(pattern: re.Pattern[str], properties: Collection[str]) -> list[str]:
    return sorted(
        (name for name in properties if pattern.fullmatch(words_of(name))), key=lambda name: (len(name), name)
    )[:1]
