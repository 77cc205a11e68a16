"""Guesses a date's role from its name: when someone or something began, or when a tie ended."""

from kithgraph_core.vocabulary import ARRIVAL, BEGINNING, END, LATEST, ONLY_AN_EVENT, words_of


def names_only_an_event(name: str) -> bool:
    """Says whether every word is about when something happened, as in `last_promoted` but not `salary_at_hire`."""
    return bool(ONLY_AN_EVENT.fullmatch(words_of(name)))


def is_latest(name: str) -> bool:
    """Says whether a date is named like `last_login`. Such a date is overwritten, so it cannot mark a beginning."""
    return bool(LATEST.search(words_of(name)))


def names_an_end(name: str) -> bool:
    return bool(END.search(words_of(name)))


def names_an_arrival(name: str) -> bool:
    return bool(ARRIVAL.search(words_of(name))) and not (names_an_end(name) or is_latest(name))


def names_a_beginning(name: str) -> bool:
    """Says whether `name` suggests the date on which a tie or a context node began."""
    return names_an_arrival(name) or (
        bool(BEGINNING.search(words_of(name))) and not (names_an_end(name) or is_latest(name))
    )
