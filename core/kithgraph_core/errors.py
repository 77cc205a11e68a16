"""Errors that a user can mend. Each message gives the rule, what was received and the remedy, in a line or two."""

from collections.abc import Collection, Iterable
from difflib import get_close_matches

from kithgraph_core.naming import folded, is_output


class KithError(Exception):
    """A fault in the input or the surroundings, shown without a traceback.

    `message` never holds a password or anything about one person, so it may be stored and logged.
    `private` points at the person concerned, and is only for whoever made the call.
    """

    def __init__(self, message: str, private: str = "") -> None:
        super().__init__(message, private)
        self.message = message
        self.private = private

    def __str__(self) -> str:
        return f"{self.message} {self.private}".strip()


class ConfigError(KithError):
    """A setting is wrong, or names something that does not exist."""


class DataError(KithError):
    """The people, ties or files cannot be used as they are."""


class ServerError(KithError):
    """A server refused us, or could not be started."""


class UnreachableError(ServerError):
    """A server did not answer; the same call may work later."""


class LockError(KithError):
    """Another run holds the target, or took it over."""


def as_known(name: str, known: Collection[str]) -> str:
    """Gives the one known name that differs from `name` only in case and separators, or else `name` itself."""
    alike = [other for other in known if folded(other) == folded(name)]
    return alike[0] if len(alike) == 1 else name


def closest(name: str, known: Iterable[str], likeness: float = 0.6) -> str | None:
    """Finds the known name that `name` may be a misspelling of. The default `likeness` is difflib's own cutoff."""
    by_folded = {option.casefold(): option for option in sorted(known)}
    return next((by_folded[each] for each in get_close_matches(name.casefold(), by_folded, 1, likeness)), None)


def near_miss(name: str, known: Iterable[str]) -> str:
    """Gives a sentence to follow "there is no `name`". It suggests the closest known name, or lists the known names."""
    options = {option.casefold(): option for option in sorted(known)}.values()
    if close := closest(name, options):
        return f"Did you mean '{close}'?"
    names = [f"'{option}'" for option in options]
    if not names:
        return "There are none."
    return f"There {'are' if len(names) > 1 else 'is'}: {', '.join(names[:12])}{', …' if names[12:] else '.'}"


def require(names: Iterable[str], known: Collection[str], complaint: str) -> None:
    for name in names:
        if name not in known:
            raise ConfigError(f"{complaint} '{name}'. {near_miss(name, (k for k in known if not is_output(k)))}")
