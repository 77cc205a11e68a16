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


def query(file: str, /, **names: str) -> str:
    """The text of `queries/<file>.cypher`, with each `` `<placeholder>` `` replaced by its quoted name."""
    return _PLACEHOLDER.sub(lambda found: quote(names[found[1]]), _text(file))
