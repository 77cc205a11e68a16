"""What the name of a date says of its part: when someone or something began, or when a tie ended."""

import re

from kithgraph_core.name_screens import words_of

_ARRIVAL = re.compile(
    r"\b(start(ed|s)?|hired?|hiring|join(ed|ing)?|entry|arriv\w+|since|debut|created|sign(ed)? ?up|regist\w+|enrol\w+"
    r"|onboard\w*|doj|eintritt\w*|embauche|ingreso)\b|入职"
)
_BEGINNING = re.compile(r"\b(time(stamp)?|ts|date(time)?|from|begin|began|when|sent|year|season|founded|opened)\b")
_END = re.compile(r"\b(until|till|to|end(ed|s)?|left|exit|closed|expir\w+|terminat\w+|finish\w*|bis)\b")
_LATEST = re.compile(r"\b(last|latest|recent|updated|modified|next)\b")
_EVENT = (
    "date|day|promoted|promotion|hired?|rehired?|start(ed)?|joined|end(ed)?|left|exit|terminated|termination|retired"
    "|born|birth(day)?|review(ed)?|appraisal|transfer(red)?|updated|modified|created|seen|login|since|until|valid|expiry"
)
_QUALIFIER = "last|first|next|latest|original|contract|probation|employment|job|role|of|on|at|from|to"
_ONLY_AN_EVENT = re.compile(rf"(({_QUALIFIER}) )*({_EVENT})( ({_EVENT}|{_QUALIFIER}))*")


def names_only_an_event(name: str) -> bool:
    """Whether every word is about when something happened, as in `last_promoted` but not `salary_at_hire`."""
    return bool(_ONLY_AN_EVENT.fullmatch(words_of(name)))


def is_latest(name: str) -> bool:
    """Such a date is overwritten each time, so it does not say when anything began."""
    return bool(_LATEST.search(words_of(name)))


def names_an_end(name: str) -> bool:
    return bool(_END.search(words_of(name)))


def names_an_arrival(name: str) -> bool:
    return bool(_ARRIVAL.search(words_of(name))) and not (names_an_end(name) or is_latest(name))


def names_a_beginning(name: str) -> bool:
    """Of a tie or a context node."""
    return names_an_arrival(name) or (
        bool(_BEGINNING.search(words_of(name))) and not (names_an_end(name) or is_latest(name))
    )
