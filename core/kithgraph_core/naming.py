"""The names of the labels and properties that Kithgraph writes."""

import re
import unicodedata

USUAL_LABEL, USUAL_KEY = "Person", "id"
SAMPLE_LABEL = "SamplePerson"
LABEL_COLUMN = ":label"
"""The column that holds people's labels, in a frame with several."""
OWN_LABELS = ("KithRun", "KithTarget")
STATE_LABEL, STATE_TYPE, FORMERLY = "DatedState", "HAD_STATE", "FORMERLY_"
"""An import's history is `(:Person)-[:HAD_STATE]->(:DatedState)`, and ties of types such as `FORMERLY_REPORTS_TO`."""
OUTPUT_SUFFIXES = (
    "", "_low", "_high", "_mean", "_confidence", "_set", "_probability", "_probabilities", "_new", "_until",
    "_unfamiliar", "_run",
)  # fmt: skip
GROUP_SUFFIXES = ("_group", "_group_people", "_group_expected", "_group_low", "_group_high")
COMPARISON_SUFFIXES = ("_difference", "_difference_share", "_outside")
"""The suffixes of the columns that compare a known value with its prediction. Only an export has them."""

_OUTPUT = re.compile(f".+_predicted({'|'.join(OUTPUT_SUFFIXES + GROUP_SUFFIXES + COMPARISON_SUFFIXES)})", re.DOTALL)


def output_name(target: str, suffix: str = "") -> str:
    return f"{target}_predicted{suffix}"


def is_output(name: str) -> bool:
    """Says whether `name` is that of a prediction property or export column, for any target."""
    return _OUTPUT.fullmatch(name) is not None


def folded(name: str) -> str:
    """Normalises case and separators, so that `Hire Date`, `hire_date` and `hireDate` are equal."""
    return re.sub(r"[\s_\u200b]+|(?<=\w)-(?=\w)", "", unicodedata.normalize("NFC", name).casefold())
