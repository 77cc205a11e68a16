"""The screen for identifiers: values that tell people apart, and say nothing else about them."""

import numpy as np

from kithgraph_core.findings import IDENTIFIER, Finding
from kithgraph_core.vocabulary import EMAIL_ADDRESS
from kithgraph_gcn.data.examples import MIN_PEOPLE
from kithgraph_gcn.screens.base import Probe, ScreenContext

_NEARLY_UNIQUE = 0.9  # a text is nearly unique if it has more distinct values than this for each person
_SERIAL = 1.5  # serial numbers have few holes, so their range is under this many times their count
_SAMPLE = 1000  # this many texts show what the rest look like
_PHRASE, _SHARED = 3, 0.8  # phrases average 3 words or more, and 80% of their words occur at least three times


def is_unique(probe: Probe, context: ScreenContext) -> Finding | None:
    """Finds e-mail addresses, serial numbers and nearly unique texts. Job titles are kept, since they share words."""
    column = probe.values or probe.column
    count = int(column.present.sum())
    if probe.kind == "relationship" or count < MIN_PEOPLE or column.kind not in ("category", "number"):
        return None
    different = int(column.codes.max()) + 1
    if column.texts is None:
        values = np.asarray(column.numbers)[column.present]
        is_serial = different == count and not (values % 1).any() and np.ptp(values) < _SERIAL * count
        return IDENTIFIER if is_serial else None
    sample = column.texts.iloc[:_SAMPLE]
    if sample.str.fullmatch(EMAIL_ADDRESS).mean() > 1 / 2:
        return IDENTIFIER
    if different <= _NEARLY_UNIQUE * count:
        return None
    words = sample.str.split().explode()
    are_phrases = len(words) >= _PHRASE * len(sample) and (words.map(words.value_counts()) >= 3).mean() >= _SHARED
    return None if are_phrases else IDENTIFIER
