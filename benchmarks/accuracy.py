"""The accuracy table: `python -m benchmarks.accuracy FOLDER`. docs/accuracy.md describes the folder and protocol."""

import json
import tempfile
from collections.abc import Iterator
from contextlib import nullcontext
from itertools import islice
from pathlib import Path
from typing import Annotated

import numpy as np
import pandas as pd
import typer
from sklearn.metrics import r2_score, roc_auc_score

import kithgraph
from benchmarks.harness import KITHGRAPH, empty, execute, machine, servers, show, written
from benchmarks.peers import Peers
from kithgraph_cypher.database import Database

ROWS = {
    "nba/salary": "R² (log)",
    "email-eu-core/department": "accuracy",
    "twitch-pt/views": "R² (log)",
    "twitch-pt/mature": "AUC",
    "tolokers/banned": "AUC",
    "cora/topic": "accuracy",
}
PEERS = {
    "Trees": Peers.trees,
    "Label propagation": Peers.label_propagation,
    "Trees + graph": Peers.trees_with_graph,
    "PyG": Peers.pyg,
    "Tuned PyG": Peers.tuned_pyg,
}
PRESETS = ("auto", "thorough")


def main(
    folder: Path,
    row: Annotated[list[str] | None, typer.Option(help="A set/target to run. By default, all.")] = None,
    column: Annotated[list[str] | None, typer.Option(help="A peer or preset to run. By default, all.")] = None,
    folds: Annotated[int, typer.Option(help="How many of a set's folds to run.")] = 5,
    paper_seeds: Annotated[int, typer.Option(help="How often to train the paper preset on cora.")] = 20,
) -> None:
    folder, columns, lines = folder.resolve(), column or [*PEERS, *PRESETS], []
    presets = [name for name in columns if name in PRESETS]
    with tempfile.TemporaryDirectory() as home, servers(Path(home)) if presets else nullcontext() as db:
        for name in row or ROWS:
            found = pd.DataFrame(list(islice(measure(db, folder, name, columns), folds)))
            typer.echo(f"{name}, by fold:\n{found.round(3).to_string()}", err=True)
            lines.append([name.replace("/", ", "), ROWS[name], *(f"{found[each].mean():.3f}" for each in columns)])
            for preset in presets:
                coverage = np.average(found[f"{preset} coverage"], weights=found["people"])
                lines[-1].append(f"{coverage:.1%}, {found[f'{preset} seconds'].mean():.0f} s")
    print(f"On {machine()}:\n")
    show(["Set, target", "Score", *columns, *(f"Coverage and a run, {preset}" for preset in presets)], lines)
    if paper_seeds:
        scores = paper_scores(folder / "cora", paper_seeds)
        print(f"The paper preset on cora, {paper_seeds} seeds: {np.mean(scores):.1%} ± {np.std(scores):.1%}")


def rounds(people: pd.DataFrame) -> list[tuple[pd.Series, pd.Series]]:
    """For each fold, or for the set's split, who is hidden and who is scored."""
    if "fold" in people:
        return [(people.fold == fold, people.fold == fold) for fold in sorted(people.fold.dropna().unique())]
    return [(~people.split.isin(["train", "validation"]), people.split == "test")]


def measure(db: Database, folder: Path, name: str, columns: list[str]) -> Iterator[dict[str, float]]:
    source, target = folder / name.split("/")[0], name.split("/")[1]
    people = pd.read_csv(source / "people.csv")
    known = people[target].notna()
    for hidden, scored in rounds(people):
        rows, truth = (scored & known).to_numpy(), people[target][scored & known]
        result: dict[str, float] = {"people": len(truth)}
        for preset in (each for each in columns if each in PRESETS):
            found, result[f"{preset} seconds"] = through_neo4j(db, source, target, hidden, preset)
            found = found.loc[people.id[rows]].set_axis(truth.index)
            if "low" in found:
                ours, covered = np.log1p(found.value), truth.between(found.low, found.high)
            else:
                ours = found.get("probability", found.value)
                covered = [value in some for value, some in zip(truth, found.set, strict=True)]
            result |= {preset: score(ROWS[name], truth, ours), f"{preset} coverage": np.mean(covered)}
        peers = [each for each in columns if each not in PRESETS]
        yield result | (peer_scores(people, source, name, (known & ~hidden).to_numpy(), rows, peers) if peers else {})


def through_neo4j(
    db: Database, source: Path, target: str, hidden: pd.Series, preset: str, bookkeeping: tuple[str, ...] = ("fold",)
) -> tuple[pd.DataFrame, float]:
    """Blank the hidden values, import into an empty database, run, and read the predictions back."""
    empty(db)
    texts = pd.read_csv(source / "people.csv", dtype=str, keep_default_na=False)
    texts.loc[hidden, target] = ""
    texts = texts.drop(columns=[*bookkeeping], errors="ignore")
    texts.to_csv("people.csv", index=False)
    execute(*KITHGRAPH, "import", "people.csv", source / "relationships.csv")
    split = ["--split", "split"] if "split" in texts else []
    run = execute(*KITHGRAPH, "run", "--target", target, "--preset", preset, "--json", *split)
    assert json.loads(run.output)[0]["status"] == "complete"
    return written(db, target), run.seconds


def peer_scores(people: pd.DataFrame, source: Path, name: str, seen, rows, peers: list[str]) -> dict[str, float]:
    target, metric = name.split("/")[1], ROWS[name]
    values = people[target].where(seen)
    y = np.log1p(values).to_frame() if metric.startswith("R²") else pd.get_dummies(values)
    validation = seen & (people.split == "validation").to_numpy() if "split" in people else np.zeros_like(seen)
    ties = pd.read_csv(source / "relationships.csv").apply(pd.Index(people.id).get_indexer)
    features = people.drop(columns=["id", target, "fold", "split"], errors="ignore")
    fitted = Peers(features, ties, y.fillna(0).to_numpy(float), seen & ~validation, validation)
    outputs = {title: PEERS[title](fitted)[rows] for title in peers}
    return {
        title: score(
            metric, people[target][rows], y.columns[out.argmax(axis=1)] if metric == "accuracy" else out[:, -1]
        )
        for title, out in outputs.items()
    }


def score(metric: str, truth: pd.Series, predicted) -> float:
    if metric == "accuracy":
        return float((truth.to_numpy() == np.asarray(predicted)).mean())
    return roc_auc_score(truth.astype(bool), predicted) if metric == "AUC" else r2_score(np.log1p(truth), predicted)


def paper_scores(source: Path, seeds: int) -> list[float]:
    """Through `kithgraph.fit`, which is the same model as the command's, without twenty imports."""
    people, ties = pd.read_csv(source / "people.csv"), pd.read_csv(source / "relationships.csv")
    people["words"] = people.pop("words:string[]").str.split(";")
    blanked, test = (
        people.assign(topic=people.topic.where(people.split.isin(["train", "validation"]))),
        people.split == "test",
    )
    models = (kithgraph.fit(blanked, ties, target="topic", split="split", preset="paper", seed=n) for n in range(seeds))
    return [(model.predict(blanked, ties).topic_predicted == people.topic)[test].mean() for model in models]


if __name__ == "__main__":
    typer.run(main)
