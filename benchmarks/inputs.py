"""What context, the properties of ties and `embed` gain: `python -m benchmarks.inputs`."""

import numpy as np
import pandas as pd
import typer
from sklearn.metrics import r2_score

import kithgraph
from benchmarks.employers import employers
from benchmarks.harness import show
from benchmarks.titles import titled


def main(draws: int = 3) -> None:
    rows = []
    for name, measure, without, used in (
        ("Pay that follows firms, sectors and contracts", of_context, {"features": ["skill"]}, {}),
        ("Pay for job titles that training never saw", of_titles, {}, {"embed": ["title"]}),
    ):
        means = (np.mean([measure(draw, **settings) for draw in range(draws)], axis=0) for settings in (without, used))
        rows.append([name, *(f"{score:.3f} ({coverage:.0%})" for score, coverage in means)])
    show(["R² (log), and coverage", "Without", "With"], rows)


def of_context(draw: int, **settings: object) -> tuple[float, float]:
    people, ties, context, pay = employers(seed=draw)
    model = kithgraph.fit(people, ties, context=context, target="pay", **settings)
    return scored(pay, model.predict(people, ties, context=context))


def of_titles(draw: int, **settings: object) -> tuple[float, float]:
    people, pay = titled(seed=draw)
    return scored(pay, kithgraph.fit(people, target="pay", **settings).predict(people))


def scored(pay: pd.Series, written: pd.DataFrame) -> tuple[float, float]:
    written = written.loc[pay.index]
    covered = pay.between(written.pay_predicted_low, written.pay_predicted_high)
    return r2_score(np.log(pay), np.log(written.pay_predicted)), covered.mean()


if __name__ == "__main__":
    typer.run(main)
