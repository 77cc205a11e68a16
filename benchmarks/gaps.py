"""Gaps that are not random: `python -m benchmarks.gaps FOLDER`. docs/accuracy.md describes the protocol.

It calls only `kithgraph.fit`, so `--save` also runs on an earlier release, for `--against` to compare with.
"""

import json
from pathlib import Path
from typing import Annotated

import networkx as nx
import numpy as np
import pandas as pd
import typer

import kithgraph
from benchmarks.harness import show
from kithgraph.sample import company_with_truth

ROWS = (
    "company/salary",
    "company/department",
    "nba/salary",
    "email-eu-core/department",
    "twitch-pt/views",
    "twitch-pt/mature",
)
GAPS = ("random", "teams", "newcomers", "bare", "skewed")
HIDDEN, COMPANY = 0.2, 1000
FIGURES = ["people", "error", "stated", "log_error", "stated_log", "coverage", "unsure", "unsure_covered", "width"]
RARE, UNSURE = 5, 0.7  # known people, below which a class is counted apart; and a confidence


def main(
    folder: Path,
    row: Annotated[list[str] | None, typer.Option(help="A set/target to run. By default, all.")] = None,
    gap: Annotated[list[str] | None, typer.Option(help="A kind of gap. By default, all.")] = None,
    draws: int = 5,
    save: Annotated[Path, typer.Option(help="Each draw is added to it. Those in it are not run again.")] = Path(
        "gaps.jsonl"
    ),
    against: Annotated[Path | None, typer.Option(help="What another release saved.")] = None,
) -> None:
    for name in row or ROWS:
        for kind in gap or GAPS:
            for draw in range(draws):
                case = {"set": name, "gap": kind, "draw": draw}
                if not any(case.items() <= done.items() for done in saved(save)) and (found := measure(folder, **case)):
                    with save.open("a") as file:
                        print(json.dumps(case | found), file=file)
    report(pooled(saved(save)), pooled(saved(against)) if against else None)


def saved(path: Path) -> list[dict]:
    return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []


def load(folder: Path, name: str, draw: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    source, target = name.split("/")
    if source == "company":
        graph, truth = company_with_truth(COMPANY, seed=draw)
        (people,) = graph.nodes.values()
        ties = [
            pd.DataFrame({"source": people.index[edges.source], "target": people.index[edges.target], "type": tie.type})
            for tie, edges in graph.edges.items()
        ]
        return people.assign(**{target: truth[target]}).drop(columns="name").reset_index(), pd.concat(ties)
    people = pd.read_csv(folder / source / "people.csv").drop(columns="fold")
    for column in people.filter(like=":string[]"):
        people[column.partition(":")[0]] = people.pop(column).str.split(";")
    return people, pd.read_csv(folder / source / "relationships.csv").query("source != target")


def hide(people: pd.DataFrame, ties: pd.DataFrame, target: str, gap: str, draw: int, share: float = HIDDEN):
    """Who is hidden, and the people and ties that are left to learn from."""
    random, properties = np.random.default_rng(draw), people.columns.drop(["id", target])
    chance = pd.Series(1.0, people.index)
    if gap == "skewed":  # by degree and by a feature, in turn
        numbers = people[properties].select_dtypes("number")
        degree = people.id.map(pd.concat([ties.source, ties.target]).value_counts())
        by = numbers.iloc[:, draw // 2 % numbers.shape[1]] if draw % 2 and numbers.shape[1] else degree
        chance = 1 + 4 * by.astype(float).rank(pct=True).fillna(0)
    hidden = people.index.isin(people.sample(frac=share, weights=chance, random_state=random).index)
    if gap == "teams":
        hidden = whole_teams(people, ties, random, share)
    elif gap == "newcomers":
        ties = few_ties(ties, people.id[hidden], random)
    elif gap == "bare":
        places = random.random((len(people), len(properties))).argsort(axis=1)
        lost = hidden[:, None] & (places >= random.integers(1, 3, (len(people), 1)))
        people = people.assign(**people[properties].astype(object).mask(lost, None))
    return hidden, people.assign(**{target: people[target].astype(object).mask(hidden, None)}), ties


def whole_teams(people: pd.DataFrame, ties: pd.DataFrame, random: np.random.Generator, share: float) -> np.ndarray:
    """Those with one manager, or else Louvain's communities, as long as they bring the hidden nearer to `share`."""
    if "type" in ties:
        teams = [set(team) for _, team in ties[ties.type == "REPORTS_TO"].groupby("target").source]
    else:
        teams = nx.community.louvain_communities(nx.from_pandas_edgelist(ties), seed=int(random.integers(1000)))
    hidden: set = set()
    for place in random.permutation(len(teams)):
        if len(hidden) + len(teams[place]) / 2 < share * len(people):
            hidden |= teams[place]
    return people.id.isin(hidden).to_numpy()


def few_ties(ties: pd.DataFrame, newcomers: pd.Series, random: np.random.Generator) -> pd.DataFrame:
    """Each newcomer keeps one or two ties, to people who are not newcomers."""
    ties = ties.iloc[random.permutation(len(ties))].reset_index(drop=True)
    leaves, arrives = ties.source.isin(newcomers), ties.target.isin(newcomers)
    whose = ties.source.where(leaves, ties.target)[leaves != arrives]
    kept = whose.groupby(whose).cumcount() < whose.map(pd.Series(random.integers(1, 3, len(newcomers)), newcomers))
    return ties[~(leaves | arrives) | ties.index.isin(kept.index[kept])]


def measure(folder: Path, set: str, gap: str, draw: int) -> dict[str, float] | None:
    (everyone, ties), target = load(folder, set, draw), set.split("/")[1]
    if gap == "bare" and everyone.shape[1] == 2:
        return None
    hidden, people, ties = hide(everyone, ties, target, gap, draw)
    model = kithgraph.fit(people, ties, target=target)
    scored = hidden & everyone[target].notna()
    written = model.predict(people, ties).rename(columns=lambda name: name.removeprefix(f"{target}_predicted"))[scored]
    truth, evaluation = everyone[target][scored], model.evaluation
    claimed = getattr(evaluation, "for_gaps", None) or evaluation.scores["model"]
    stated = claimed.metrics
    if "_low" in written:
        truth = truth.astype(float)
        return {
            "people": len(truth),
            "error": (written[""] - truth).abs().mean(),
            "stated": stated["mae"],
            "log_error": np.abs(np.log1p(written[""]) - np.log1p(truth)).mean(),
            "stated_log": getattr(claimed, "log_error", None),
            "coverage": truth.between(written._low, written._high).mean(),
            "width": (np.log1p(written._high) - np.log1p(written._low)).mean(),
        }
    common = (truth.map(people[target].value_counts()) >= RARE).to_numpy()
    truth, written = truth[common], written[common]
    covered = np.array([value in found for value, found in zip(truth, written._set, strict=True)])
    unsure = (written._confidence < UNSURE).to_numpy()
    return {
        "people": len(truth),
        "apart": int((~common).sum()),
        "error": (written[""] != truth).mean(),
        "stated": 1 - stated["accuracy"],
        "coverage": covered.mean(),
        "unsure": unsure.mean(),
        "unsure_covered": (covered & unsure).mean(),
        "width": written._set.map(len).mean(),
    }


def pooled(draws: list[dict]) -> pd.DataFrame:
    """Each figure's mean over all the hidden people of a set and a kind of gap."""
    frame = pd.DataFrame(draws).set_index(["set", "gap"]).reindex(columns=FIGURES).astype(float)
    people = frame.pop("people")
    sums = frame.mul(people, axis=0).groupby(["set", "gap"], sort=False).sum(min_count=1)
    return sums.div(people.groupby(["set", "gap"], sort=False).sum(), axis=0)


def report(now: pd.DataFrame, before: pd.DataFrame | None) -> None:
    columns = {
        "Coverage": (now.coverage, "{:.1%}"),
        "Of the unsure": (now.unsure_covered / now.unsure, "{:.1%}"),
        "True error": (now.error, "{:,.8g}"),
        "Stated / true": (now.stated / now.error, "{:.2f}"),
        "The same, in logs": (now.stated_log / now.log_error, "{:.2f}"),
    }
    if before is not None:
        columns["Coverage before"] = before.coverage, "{:.1%}"
        columns["Error / before"] = now.error / before.error, "{:.2f}"
        columns["Width / before"] = now.width / before.width, "{:.2f}"

    def cell(value: float, form: str) -> str:
        return "" if pd.isna(value) else form.format(float(f"{value:.3g}"))

    lines = [
        [case[0].replace("/", ", "), case[1], *(cell(values.get(case), form) for values, form in columns.values())]
        for case in now.index
    ]
    show(["Set, target", "Gap", *columns], lines)


if __name__ == "__main__":
    typer.run(main)
