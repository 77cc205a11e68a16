"""Whether the values of a property are people: their names, their keys or their e-mail addresses."""

import re
from collections import Counter
from collections.abc import Collection

import pandas as pd

from kithgraph_core.person_names import aliases, plain
from kithgraph_core.vocabulary import EMAIL_ADDRESS, NAME_PARTICLES, NOT_A_NAME, SOMEONE_ELSE, YES_OR_NO, words_of

_NAMED_LIKE_PEOPLE = 0.8  # the share of values that must look like names: a few may be `Vacant`, or one word
_LONGEST_SCALE = 20  # levels and ratings go no higher, so smaller numbers are not taken for the keys that they equal
_YEARS = range(1950, 2100)


def are_people(name: str, values: Collection[str]) -> bool:
    """Says whether `values` are people, from their shape and the property's name. They need not be in the graph."""
    if SOMEONE_ELSE.fullmatch(words_of(name)) and not {each.lower() for each in values} <= YES_OR_NO:
        return True
    if any(re.search(EMAIL_ADDRESS, each) for each in values):
        return True
    named = [words for words in map(_name_words, values) if words]
    commonest = max(Counter(word for words in named for word in words).values(), default=0)
    return (
        len(named) >= _NAMED_LIKE_PEOPLE * len(values)
        and commonest <= max(1, len(named) / 2)
        and not any(NOT_A_NAME.search(each.lower()) for each in values)
    )


def are_among(values: Collection[str], people: pd.DataFrame) -> bool:
    """Says whether any value holds the whole name of one of `people`, or most are their keys or parts of their names.

    `people` has the columns that hold names and e-mail addresses, and is indexed by key.
    """
    texts = plain(pd.Series([*values])).tolist()
    held = " ".join(f" {_words(each)} |" for each in (*texts, *map(str.casefold, values)))
    whole = {_words(each) for each in aliases(people)} - {""}
    if any(f" {each} " in held for each in whole):
        return True
    parts = {word for each in whole for word in each.split()}
    keys = set() if _are_amounts(texts) else {*plain(people.index.to_series())}
    return 2 * sum(each in keys or (each in parts and not each.isdigit()) for each in texts) > len(texts)


def _name_words(value: str) -> list[str]:
    """Gives the words of a value that looks like a name: two to four capitalised words, as in `IVEL, Ama (1001)`."""
    words = [each for each in re.sub(r"\(.*\)|,", " ", value).split() if each not in NAME_PARTICLES]
    is_name = 2 <= len(words) <= 4 and all(it[0].isupper() and re.fullmatch(r"([^\W\d_]|[-.'’])+", it) for it in words)
    return words if is_name else []


def _words(text: str) -> str:
    return " ".join(re.findall(r"\w+", text))


def _are_amounts(texts: Collection[str]) -> bool:
    """Says whether `texts` are levels, round numbers or years, which may equal some people's keys by chance."""
    if not all(re.fullmatch(r"[0-9]{1,18}", each) for each in texts):
        return False
    numbers = [*map(int, texts)]
    return max(numbers) <= _LONGEST_SCALE or not any(it % 5 for it in numbers) or all(it in _YEARS for it in numbers)
