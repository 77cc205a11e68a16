"""What is left out for its name alone, before anything is read."""

import re
from collections.abc import Iterable

from kithgraph_core.findings import BOOKKEEPING, IDENTIFIER, PREDICTION, PROTECTED, Finding
from kithgraph_core.naming import is_output

_PROTECTED = re.compile(
    r"\b(genders?|sex|sexes|male|female|woman|women|transgender|nonbinary|pronouns?|salutation|honorific"
    r"|races?|racial|ethnic\w*|hispanic|latin[oax]|indigenous|caste|skin colou?r|minority|bame"
    r"|religio\w*|faith|creed|church|mosque|synagogue|denomination|worships?"
    r"|sexual\w*|lgbt\w*|disab(led|ility|ilities)|handicap\w*|pregnan\w*|maternity|marital|married|civil status"
    r"|paternity|parental leave|fmla|dependants|dependents|visa|anrede|civilit[eé]"
    r"|nationality|national origin|citizen\w*|veteran|politic\w*|trade union|union member\w*"
    r"|eeo(?! (1 )?(job|cat|class|code|occ|func))"  # An EEO job category is a family of jobs.
    r"|genetic|diagnos[ie]s|(health|medical) (condition|status|history)s?"
    r"|birth\w*|dob|born|geschlecht|sexe|sexo|g[eé]nero)\b|性别|性別|民族|宗教"
)
_PERSONAL = "first|last|full|given|family|middle|maiden|nick|sur|fore|user|display|preferred|legal|screen"
_WHO = "employee|emp|staff|person|personnel|worker|user|member|badge|payroll|account|tax|national|customer|player"
_IDENTIFIER = re.compile(
    rf"(({_PERSONAL}|{_WHO}) ?)?name|({_WHO}) ?(id|no|nr|num|number|code)|id|key|login|姓名"
    r"|(.* )?(e ?mail( address)?|(tele)?phone( number| no)?|ssn|uuid|guid|iban|passport( number| no)?|password)"
    r"|mobile( number| no)?|social security( number)?|(home|street) address"
)
_KEY = re.compile(rf"({_WHO}) ?(id|no|nr|num|number|code)|(node|vertex) ?id|[eup]id|uuid|guid|personalnummer|matricule")
_BOOKKEEPING = ("fold", "split")


def words_of(name: str) -> str:
    """`dateOfBirth`, `DATE_OF_BIRTH` and `Date of birth` all become `date of birth`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", " ", name)
    return " ".join(re.findall(r"[^\W\d_]+|\d+", spaced.casefold()))


def property_reason(name: str) -> Finding | None:
    """Why a property called `name` is no feature by default, if it is not."""
    words = words_of(name)
    if is_output(name):
        return PREDICTION
    if _PROTECTED.search(words):
        return PROTECTED
    if _IDENTIFIER.fullmatch(words):
        return IDENTIFIER
    if words in _BOOKKEEPING:
        return BOOKKEEPING
    return None


def names_a_key(name: str) -> bool:
    """As `employee_id` and `Staff No.` do, and `manager_id` does not."""
    return bool(_KEY.fullmatch(words_of(name)))


def relation_reason(names: Iterable[str]) -> Finding | None:
    """Why ties whose type and context label are `names` are not read by default, if they are not."""
    if any(_PROTECTED.search(words_of(name)) for name in names):
        return PROTECTED
    return None


def label_precedence(label: str) -> tuple[bool, str]:
    """Of a context node's labels, the least counts: one that names a protected trait, so that it is screened by it."""
    return relation_reason([label]) is None, label
