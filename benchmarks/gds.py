"""Kithgraph beside the pipelines of Neo4j's Graph Data Science: `python -m benchmarks.gds FOLDER`.

Both sides run on one server, on the first fold or the set's split, with `validation` as known values. The library is
GPL software, so its jars are fetched for this benchmark and never shipped.
"""

import shutil
import tempfile
import time
from pathlib import Path
from typing import Annotated

import numpy as np
import pandas as pd
import typer
from sklearn.decomposition import TruncatedSVD
from sklearn.preprocessing import MultiLabelBinarizer

from benchmarks.accuracy import ROWS, rounds, score, through_neo4j
from benchmarks.harness import machine, servers, show
from kithgraph.local import jars
from kithgraph.local.settings import settings
from kithgraph_core.progress import silent
from kithgraph_cypher.database import Database

_COMPONENTS, _EMBEDDING = 128, 256
_FOREST = {"maxDepth": {"range": [4, 20]}, "minSplitSize": {"range": [2, 20]}}
_LINEAR = {"penalty": {"range": [1e-4, 1e2]}, "maxEpochs": 500}
PREPARE = """
UNWIND $rows AS row MATCH (p:Person {id: row.id}) SET p.features = row.features, p.y = row.y
FOREACH (_ IN CASE WHEN row.y IS NULL THEN [] ELSE [1] END | SET p:Known)
"""
PROJECT = """
CALL gds.graph.project('people', {Person: {properties: ['features']}, Known: {properties: ['features', 'y']}},
  {ALL: {type: '*', orientation: 'UNDIRECTED'}})
"""


def main(
    folder: Path,
    row: Annotated[list[str] | None, typer.Option(help="A set/target to run. By default, all.")] = None,
    trials: Annotated[int, typer.Option(help="How many settings its auto-tuning tries. Its own default is 10.")] = 10,
) -> None:
    folder, lines = folder.resolve(), []
    plugins = jars.fetch(jars.read_list(Path(__file__).with_name("gds_jars.txt")), settings().cache / "gds", silent)
    with tempfile.TemporaryDirectory() as home:
        shutil.copytree(plugins[0].parent, Path(home, "neo4j", "plugins"))
        with servers(Path(home), conf={"dbms.security.procedures.unrestricted": "gds.*"}, plugins=plugins) as db:
            measure(db, folder, "nba/salary", 1)  # so that neither side pays for a cold server
            for name in row or ROWS:
                lines.append([name.replace("/", ", "), ROWS[name], *measure(db, folder, name, trials)])
                typer.echo(lines[-1], err=True)
    print(f"On {machine()}, with {trials} trials:\n")
    show(["Set, target", "Score", "Graph Data Science", "Kithgraph", "Times as fast"], lines)


def measure(db: Database, folder: Path, name: str, trials: int) -> list[str]:
    source, target, metric = folder / name.split("/")[0], name.split("/")[1], ROWS[name]
    people = pd.read_csv(source / "people.csv")
    hidden, scored = rounds(people)[0]
    truth = people.set_index("id")[target][scored.to_numpy()].dropna()
    found, our_seconds = through_neo4j(db, source, target, hidden, "auto", bookkeeping=("fold", "split"))
    found, known = found.loc[truth.index], people[target].mask(hidden)
    ours = np.log1p(found.value) if "low" in found else found.get("probability", found.value)

    classes = None if "low" in found else np.array(sorted(known.dropna().unique()))
    y = known.dropna().map(np.log1p if classes is None else {it: at for at, it in enumerate(classes)})
    x, y = features(people.drop(columns=["id", target, "fold", "split"], errors="ignore")), y.to_dict()
    db.write("CREATE INDEX person_id IF NOT EXISTS FOR (p:Person) ON (p.id)")
    db.write(PREPARE, rows=[{"id": key, "features": x[at], "y": y.get(at)} for at, key in enumerate(people.id)])
    their_seconds = pipeline(db, trials, is_amount=classes is None)
    rows = db.read("MATCH (p:Person) RETURN p.id, p.predicted, p.probabilities[-1]")
    theirs = pd.DataFrame(map(tuple, rows), columns=["id", "value", "probability"]).set_index("id").loc[truth.index]
    theirs = theirs.probability if metric == "AUC" else theirs.value if classes is None else classes[theirs.value]
    sides = (theirs, their_seconds), (ours, our_seconds)
    return [
        *(f"{score(metric, truth, predicted):.3f} in {seconds:.1f} s" for predicted, seconds in sides),
        f"{their_seconds / our_seconds:.1f}",
    ]


def features(people: pd.DataFrame) -> list[list[float]]:
    """Makes the numbers that the library needs: ranks, one-hot categories, and components of tags. It is untimed."""
    lists = [name for name in people if name.endswith("[]")]
    plain = people.drop(columns=lists).assign(one=1.0)
    numbers = plain.select_dtypes("number").columns
    plain[numbers] = plain[numbers].rank(pct=True).fillna(0.5)
    bags = (MultiLabelBinarizer().fit_transform(people[name].fillna("").str.split(";")) for name in lists)
    reduced = (TruncatedSVD(_COMPONENTS, random_state=0).fit_transform(bag) for bag in bags)
    return np.hstack([pd.get_dummies(plain).to_numpy(float), *reduced]).tolist()


def pipeline(db: Database, trials: int, *, is_amount: bool) -> float:
    """Projects, embeds, tunes, trains and writes, and gives the seconds that all of that took."""
    kind = "nodeRegression" if is_amount else "nodeClassification"
    alpha, own = f"gds.alpha.pipeline.{kind}", f"gds.{'alpha' if is_amount else 'beta'}.pipeline.{kind}"
    embedding = {"embeddingDimension": _EMBEDDING, "propertyRatio": 0.5, "featureProperties": ["features"]}
    embedding |= {"mutateProperty": "embedding", "contextNodeLabels": ["Person"], "randomSeed": 0}
    training = {"pipeline": "pipe", "modelName": "model", "targetNodeLabels": ["Known"], "targetProperty": "y"}
    training |= {"metrics": ["MEAN_SQUARED_ERROR" if is_amount else "ACCURACY"], "randomSeed": 0}
    predicting = {"modelName": "model", "targetNodeLabels": ["Person"]}
    write = {"writeProperty": "predicted", "predictedProbabilityProperty": "probabilities"}
    calls = [
        (f"{own}.create", "pipe"),
        (f"{own}.addNodeProperty", "pipe", "fastRP", embedding),
        (f"{own}.selectFeatures", "pipe", ["embedding", "features"]),
        (f"{own}.configureSplit", "pipe", {"testFraction": 0.1, "validationFolds": 3}),
        (f"{own}.add{'Linear' if is_amount else 'Logistic'}Regression", "pipe", _LINEAR),
        (f"{own}.addRandomForest", "pipe", _FOREST),
        (f"{alpha}.configureAutoTuning", "pipe", {"maxTrials": trials}),
        (f"{own}.train", "people", training),
    ]
    if is_amount:  # Regression has no mode that writes.
        calls += [(f"{own}.predict.mutate", "people", predicting | {"mutateProperty": "predicted"})]
        calls += [("gds.graph.nodeProperties.write", "people", ["predicted"], ["Person"])]
    else:
        calls += [(f"{own}.predict.write", "people", predicting | write)]
    started = time.perf_counter()
    db.write(PROJECT)
    for procedure, *arguments in calls:
        named = {f"a{at}": each for at, each in enumerate(arguments)}
        db.write(f"CALL {procedure}({', '.join(f'${name}' for name in named)})", **named)
    seconds = time.perf_counter() - started
    for part, name in (("graph", "people"), ("model", "model"), ("pipeline", "pipe")):
        db.write(f"CALL gds.{part}.drop($name)", name=name)
    return seconds


if __name__ == "__main__":
    typer.run(main)
