"""The names of what the product writes."""

import re
import unicodedata

USUAL_LABEL, USUAL_KEY = "Person", "id"
SAMPLE_LABEL = "SamplePerson"
OWN_LABELS = ("KithRun", "KithTarget")
OUTPUT_SUFFIXES = (
    "", "_low", "_high", "_confidence", "_set", "_probability", "_probabilities", "_new", "_until", "_unfamiliar",
    "_run",
)  # fmt: skip
GROUP_SUFFIXES = ("_group", "_group_people", "_group_expected", "_group_low", "_group_high")
COMPARISON_SUFFIXES = ("_difference", "_difference_share", "_outside")
"""Of columns that only an export has."""

_OUTPUT = re.compile(f".+_predicted({'|'.join(OUTPUT_SUFFIXES + GROUP_SUFFIXES + COMPARISON_SUFFIXES)})", re.DOTALL)


def output_name(target: str, suffix: str = "") -> str:
    return f"{target}_predicted{suffix}"


def is_output(name: str) -> bool:
    """Whether `name` is one that the product writes, for any target."""
    return _OUTPUT.fullmatch(name) is not None


def folded(name: str) -> str:
    """What `Hire Date`, `hire_date` and `hireDate` have in common."""
    return re.sub(r"[\s_\u200b]+|(?<=\w)-(?=\w)", "", unicodedata.normalize("NFC", name).casefold())
