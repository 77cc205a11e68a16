"""Queries from `queries/`, and the one place where a name enters Cypher."""

import re
from functools import cache
from importlib.resources import files

_PLACEHOLDER = re.compile(r"`<(\w+)>`")


def quote(name: str) -> str:
    r"""`name` as a label, type or property name. Cypher reads `\u0060` as a backtick, even inside backticks."""
    return "`" + name.replace("\\", "\\u005C").replace("`", "``") + "`"


@cache
def _text(file: str) -> str:
    lines = files(__package__).joinpath("queries", f"{file}.cypher").read_text(encoding="utf-8").splitlines()
    return "\n".join(line for line in lines if not line.startswith("//"))


def _filled(names: str | tuple[str, ...] | list[str]) -> str:
    if isinstance(names, list):  # The keys of a map are names, so no text ever has to be escaped as a string.
        return "keys({" + ", ".join(f"{quote(text)}: 0" for text in names) + "})"
    return quote(names) if isinstance(names, str) else "|".join(map(quote, names))


def query(file: str, /, **names: str | tuple[str, ...] | list[str]) -> str:
    """The text of `queries/<file>.cypher`, with each `` `<placeholder>` `` replaced by its quoted name.

    A tuple of labels or types matches any of them. A list becomes a list of those texts, for a query that can take no
    parameters.
    """
    return _PLACEHOLDER.sub(lambda found: _filled(names[found[1]]), _text(file))
