"""Each kind of target on a large graph, beside the default run of another release.

`python -m benchmarks.targets FOLDER --before CHECKOUT`. The database stays in FOLDER.
"""

import json
from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import Annotated

import numpy as np
import pandas as pd
import typer

from benchmarks.harness import KITHGRAPH, execute, machine, release, servers, show
from benchmarks.speed import company
from kithgraph.sample import company_with_history
from kithgraph_core.graph import Edges, GraphData
from kithgraph_core.selection import Relation
from kithgraph_cypher.write.load import load

AS_OF = date(2026, 1, 1)
AMONG_PEOPLE = '["KNOWS", "REPORTS_TO", "WORKS_WITH"]'
CONFIGS = {
    "A class": f"[targets.department]\nrelationships = {AMONG_PEOPLE}",
    "A class, with a site of half the people and 5 kB of text": '[targets.department]\nexclude = ["WORKS_IN"]',
    "A list": f"[targets.skills]\nrelationships = {AMONG_PEOPLE}",
    "A relationship to context": '[targets.WORKS_IN]\nexclude = ["department", "BASED_AT"]',
    "Missing ties": f"[targets.KNOWS]\nrelationships = {AMONG_PEOPLE}",
    "A forecast": '[graph]\nlabel = "Employee"\n[targets.leaves]\nevent = "exit_date"\nwithin = "180d"\n'
    f'as_of = {AS_OF}\nby = "department"',
    "A missing manager": f"[targets.REPORTS_TO]\nrelationships = {AMONG_PEOPLE}",
}
_SITES = 200


def main(
    folder: Path,
    before: Annotated[Path, typer.Option(help="A checkout of the release to compare with.")],
    people: int = 100_000,
    only: Annotated[list[str] | None, typer.Option(help="A row to run. By default, all.")] = None,
) -> None:
    earlier = release(before)
    with servers(folder.resolve() / f"targets-{people}") as db:
        if not Path("loaded").exists():
            load(db, with_context(company(people)[0]))
            Path("loaded").touch()
        if not Path("dated").exists():
            load(db, company_with_history(AS_OF, people, label="Employee"))
            Path("dated").touch()
        jobs = [("A class, by the earlier release", earlier, CONFIGS["A class"])]
        jobs += [(name, KITHGRAPH, CONFIGS[name]) for name in only or CONFIGS]
        rows, first = [], None
        for name, command, config in jobs:
            Path("kithgraph.toml").write_text(config)
            run = execute(*command, "run", "--json")
            (record,), first = json.loads(run.output), first or run.seconds
            typer.echo(f"{name}: {record['seconds']} {record['evaluation']['verdict']}", err=True)
            rows.append([name, f"{run.seconds:.0f} s", f"{run.seconds / first:.1f}×", f"{run.peak_gb:.1f} GB"])
            execute(*KITHGRAPH, "clear", "--all", "--yes")
    print(f"{people:,} people and {10 * people:,} ties among them, on {machine()}.\n")
    show(["Target", "A run", "Against the first", "Peak memory"], rows)


def with_context(graph: GraphData) -> GraphData:
    """With departments as nodes too, and sites, of which one has half of the people. A tenth lose their manager."""
    people, random = graph.nodes["Person"], np.random.default_rng(0)
    department, names = pd.factorize(people.department)
    everyone, known = np.arange(len(people), dtype=np.int32), department >= 0
    site = random.integers(1, _SITES, len(people), np.int32) * (random.random(len(people)) < 0.5)
    sites = pd.DataFrame({"floors": random.integers(1, 30, _SITES), "history": "It was built long ago. " * 220})
    reports = Relation("Person", "REPORTS_TO", "Person")
    edges = {
        Relation("Person", "WORKS_IN", "Department"): Edges(everyone, department.astype(np.int32)).only(known),
        Relation("Person", "BASED_AT", "Site"): Edges(everyone, site),
        reports: graph.edges[reports].only(random.random(len(people) - 1) >= 0.1),
    }
    context = {"Department": pd.DataFrame({"name": names}), "Site": sites}
    keyed = {label: frame.set_axis(pd.Index(frame.index, name="id")) for label, frame in context.items()}
    return replace(graph, nodes=graph.nodes | keyed, edges=graph.edges | edges)


if __name__ == "__main__":
    typer.run(main)
