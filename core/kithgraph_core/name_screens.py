"""The screens that leave an input out for its name alone, before any value is read."""

from collections.abc import Iterable

from kithgraph_core.findings import BOOKKEEPING, IDENTIFIER, PREDICTION, PROTECTED, Finding
from kithgraph_core.naming import is_output
from kithgraph_core.vocabulary import FOLD_OR_SPLIT, IDENTIFYING, KEY, PROTECTED_TRAIT, words_of


def property_reason(name: str) -> Finding | None:
    """Says why a property called `name` is left out by default, or gives None if it is kept."""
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
    """Says whether `name` suggests a person's own key, as `employee_id` and `Staff No.` do, but not `manager_id`."""
    return bool(KEY.fullmatch(words_of(name)))


def relation_reason(names: Iterable[str]) -> Finding | None:
    """Says why ties with this type and context label are left out by default, or gives None if they are kept."""
    if any(PROTECTED_TRAIT.search(words_of(name)) for name in names):
        return PROTECTED
    return None


def label_precedence(label: str) -> tuple[bool, str]:
    """Gives the sort key that picks a context node's one label. Protected traits come first, so they are screened."""
    return relation_reason([label]) is None, label
