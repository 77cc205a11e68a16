"""What the name of a date says of its part: when someone or something began, or when a tie ended."""

from kithgraph_core.vocabulary import ARRIVAL, BEGINNING, END, LATEST, ONLY_AN_EVENT, words_of


def names_only_an_event(name: str) -> bool:
    """Whether every word is about when something happened, as in `last_promoted` but not `salary_at_hire`."""
    return bool(ONLY_AN_EVENT.fullmatch(words_of(name)))


def is_latest(name: str) -> bool:
    """Such a date is overwritten each time, so it does not say when anything began."""
    return bool(LATEST.search(words_of(name)))


def names_an_end(name: str) -> bool:
    return bool(END.search(words_of(name)))


def names_an_arrival(name: str) -> bool:
    return bool(ARRIVAL.search(words_of(name))) and not (names_an_end(name) or is_latest(name))


def names_a_beginning(name: str) -> bool:
    """Of a tie or a context node."""
    return names_an_arrival(name) or (
        bool(BEGINNING.search(words_of(name))) and not (names_an_end(name) or is_latest(name))
    )
