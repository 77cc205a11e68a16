"""What a workbook says of itself: how good each model is, what each column means, and how its numbers look."""

import math
from collections.abc import Iterator, Sequence

import pandas as pd

from kithgraph.exporter.marks import MARK
from kithgraph_core.naming import output_name
from kithgraph_core.run import RunRecord
from kithgraph_flows.report import facts, plain

_MEANINGS = {
    "": "The prediction. Where the value is known, it was made without seeing that value.",
    "_low": "The lower end of the 90% interval: nine true values in ten lie between the two ends.",
    "_high": "The upper end of the 90% interval.",
    "_mean": "The expected value. For a total, add this for the gaps to the known values. Predictions add up too low.",
    "_confidence": "The probability that the prediction is right.",
    "_set": "The answers among which the true one is, nine times in ten.",
    "_probability": "The probability of {positive}.",
    "_probabilities": "The probability of each predicted item, in the same order.",
    "_new": "The predicted items that the known list lacks.",
    "_until": "The day before which it would happen.",
    "_unfamiliar": "Whether the person is unlike everyone whose value is known. If so, it may be further off.",
    "_group": "The person's group.",
    "_group_people": "How many of that group are at risk.",
    "_group_expected": "To how many of them it is expected to happen, or the expected sum of their amounts.",
    "_group_low": "The lower end of that number's 90% range.",
    "_group_high": "The upper end of that number's 90% range.",
    "_difference": "The known value less the prediction: above 0 if it is higher than is usual for such a person.",
    "_difference_share": "That difference as a share of the prediction. Sort by it to find who is unlike their circle.",
    "_outside": "Whether the known value lies outside its 90% interval or set. About one in ten does by chance.",
}
_MARK_MEANING = "It lets an import find the cells that you edit. Keep it with its row. It shows no one's values."
_FORMATS = {"_confidence": "0%", "_probability": "0.0%", "_difference_share": "+0.0%;-0.0%;0.0%"}
_AMOUNTS = ("", "_low", "_high", "_mean")
_FIGURES = 4  # that an amount shows at the least: 52,000 needs no decimals, and 18.25 two
_YEARS = 1900, 2100
_CAUTION = (
    "They are estimates, and no grounds for a decision about a person. They repeat the patterns in the known values, "
    "fair or not. Guard this file as you guard those values."
)


def about(table: pd.DataFrame, runs: Sequence[RunRecord]) -> Iterator[tuple[str, str]]:
    """Rows of a title and a text. A heading has no text."""
    meanings = {runs[0].selection.key: "The person's key.", MARK: _MARK_MEANING}
    for run in runs:
        target, evaluation = run.selection.target, facts.publishable(run)
        yield f"How good the predictions of {target} are", ""
        yield from (("", line) for line in plain.with_track_record(run, plain.quality(run)))
        yield "Made", f"On {run.started:%Y-%m-%d} by Kithgraph, in run {run.id}."
        yield "Made from", ", ".join(facts.inputs(run)) or "Nothing but the known values."
        positive = (
            "the event" if run.outlook else (evaluation and evaluation.positive_class) or "one of the two classes"
        )
        meanings |= {output_name(target, end): text.format(positive=positive) for end, text in _MEANINGS.items()}
        meanings[target] = "The known value, as it is recorded."
        meanings[f"{target}_status"] = (
            "'known'; 'estimated' if there is only a prediction; 'missing' if there is neither."
        )
    yield "What the columns mean", ""
    yield from ((name, meanings.get(name, "As it is recorded.")) for name in table)
    yield "What the predictions are not", ""
    yield "", _CAUTION


def number_formats(table: pd.DataFrame, runs: Sequence[RunRecord]) -> dict[str, str]:
    formats: dict[str, str] = {}
    for target in (run.selection.target for run in runs):
        formats |= {output_name(target, suffix): each for suffix, each in _FORMATS.items()}
        if output_name(target, "_low") in table:
            amount = _amount_format(table[output_name(target)].dropna())
            formats |= {output_name(target, suffix): amount for suffix in _AMOUNTS}
            # A sheet that is saved as CSV keeps only what it shows, so no known value is shown rounded.
            known, places = table.get(target, ()), len(amount.partition(".")[2])
            if all(round(value, places) == value for value in known if isinstance(value, float)):
                formats[target] = amount
            formats[output_name(target, "_difference")] = f"+{amount};-{amount};{amount}"
    return formats


def _amount_format(predicted: pd.Series) -> str:
    typical, is_whole = predicted.astype(float).abs().median(), predicted.map(type).eq(int).all()
    if is_whole and predicted.astype(float).between(*_YEARS).all():
        return "0"
    places = 0 if is_whole or not typical else max(0, _FIGURES - 1 - math.floor(math.log10(typical)))
    return "#,##0" + ("." + "0" * places if places else "")
