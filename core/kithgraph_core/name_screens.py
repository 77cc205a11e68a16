"""What is left out for its name alone, before anything is read."""

from collections.abc import Iterable

from kithgraph_core.findings import BOOKKEEPING, IDENTIFIER, PREDICTION, PROTECTED, Finding
from kithgraph_core.naming import is_output
from kithgraph_core.vocabulary import FOLD_OR_SPLIT, IDENTIFYING, KEY, PROTECTED_TRAIT, words_of


def property_reason(name: str) -> Finding | None:
    """Why a property called `name` is no feature by default, if it is not."""
    words = words_of(name)
    if is_output(name):
        return PREDICTION
    if PROTECTED_TRAIT.search(words):
        return PROTECTED
    if IDENTIFYING.fullmatch(words):
        return IDENTIFIER
    if words in FOLD_OR_SPLIT:
        return BOOKKEEPING
    return None


def names_a_key(name: str) -> bool:
    """As `employee_id` and `Staff No.` do, and `manager_id` does not."""
    return bool(KEY.fullmatch(words_of(name)))


def relation_reason(names: Iterable[str]) -> Finding | None:
    """Why ties whose type and context label are `names` are not read by default, if they are not."""
    if any(PROTECTED_TRAIT.search(words_of(name)) for name in names):
        return PROTECTED
    return None


def label_precedence(label: str) -> tuple[bool, str]:
    """Of a context node's labels, the least counts: one that names a protected trait, so that it is screened by it."""
    return relation_reason([label]) is None, label
