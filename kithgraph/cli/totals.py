"""Totals, for people."""

import pandas as pd

from kithgraph.cli.console import say, table
from kithgraph_flows.report.numbers import amount, percent


def show_totals(found: pd.DataFrame) -> None:
    """Prints the rows and their notes. A class that no one in a group is likely to have gets no row."""
    is_headcount, by = "value" in found, " / ".join(found.attrs["by"])
    shown = found[found["high"] >= 1] if is_headcount else found
    figure = "{:,.0f}".format if is_headcount else amount
    ranges = (
        f"{figure(low)} to {figure(high)}" if low < high else "exact" for low, high in shown[["low", "high"]].values
    )
    columns = [
        (by or "Group", shown["group"].fillna("everyone")),
        *((title, shown[name].map(str)) for title, name in (("Value", "value"), ("Unit", "unit")) if name in shown),
        ("People", shown["people"].map("{:,}".format)),
        ("Known", shown["known"].map("{:,}".format)),
        ("Headcount" if is_headcount else "Total", shown["total"].map(figure)),
        ("90% range", ranges),
        ("Share", shown["mean"].map(percent)) if is_headcount else ("Mean", shown["mean"].map(amount)),
        *([("Unmeasured", shown["unmeasured"].map(figure))] if "unmeasured" in shown else []),
    ]
    headers, cells = zip(*columns, strict=True)
    say(f"Totals of {found.attrs['target']}, with estimates at their expected values", "bold")
    table(headers, zip(*cells, strict=True), numeric=range(1 + len({"value", "unit"} & {*shown}), len(headers)))
    for note in found.attrs["notes"]:
        say(note)
