"""What was said once need not be said again: a label, a key, an exclusion, and a forecast's question."""

import shlex
from typing import Any, NamedTuple

from kithgraph_core.config import Config, GraphConfig, TargetConfig
from kithgraph_core.imports import EarlierImport
from kithgraph_core.naming import SAMPLE_LABEL, USUAL_KEY, USUAL_LABEL
from kithgraph_core.selection import Selection
from kithgraph_cypher.database import Database
from kithgraph_cypher.pages import node_count
from kithgraph_cypher.read.runs import list_runs
from kithgraph_cypher.read.schema import has_property
from kithgraph_cypher.read.select import people_labels, standing_imports


class Recalled(NamedTuple):
    config: Config
    excluded: tuple[str, ...]
    """Those of the config's exclusions that an earlier run was given."""
    options: tuple[str, ...]
    """All that was filled in, as it would be typed. What is the default anyway is not listed."""

    def note(self) -> str | None:
        undo = " --include brings back what was excluded." * bool(self.excluded)
        return f"Remembered: {shlex.join(self.options)}.{undo}" if self.options else None


def recall(db: Database, config: Config, name: str) -> Recalled:
    """`config` for the target `name`, filled in from earlier runs and imports where it is silent."""
    runs, imports = [run.selection for run in list_runs(db, current=True)], standing_imports(db)
    given, graph = config.targets.get(name, TargetConfig()), config.graph
    question = _question(db, given, [each for each in runs if each.target == name])
    target = given.changed(**question)
    labels = graph.label or _labels(db, name, target, runs)
    is_recalled = bool(labels) and not graph.label
    labels = labels or people_labels(db, graph, target.learnt_from(name), imports)
    is_recalled |= not graph.label and labels[0] in imports
    key = graph.key or _key(db, graph, labels, runs, imports)
    last = list_runs(db, name, labels, kind="train", limit=1)
    excluded = tuple(each for run in last for each in run.excluded if each not in target.include)
    options = [
        *(("--label", label) for label in labels if is_recalled and labels != (USUAL_LABEL,)),
        *([("--key", key)] if key and not graph.key and key != USUAL_KEY else []),
        *(
            (f"--{setting}", it)
            for setting, value in question.items()
            for it in (value if setting == "by" else [value])
        ),
        *(("--exclude", each) for each in excluded),
    ]
    target = target.changed(exclude=tuple(dict.fromkeys((*target.exclude, *excluded))))
    filled = config.changed(graph=graph.changed(label=labels, key=key), targets={name: target})
    return Recalled(filled, excluded, tuple(word for option in options for word in option))


def _question(db: Database, target: TargetConfig, runs: list[Selection]) -> dict[str, Any]:
    """Of the forecast of that name, unless one is asked now, or the name is that of a property too."""
    last = next(iter(runs), None)
    if target.is_forecast or not (last and (asked := last.forecast)):
        return {}
    if any(has_property(db, label, last.target) for label in last.labels):
        return {}
    settings = {
        "event": asked.event,
        "when": asked.when and "=".join(asked.when),
        "silent": asked.silent,
        "forecast": asked.measure and str(asked.measure),
        "within": f"{asked.days}d",
        "by": asked.groupings,
    }
    return {name: value for name, value in settings.items() if value and not getattr(target, name)}


def _labels(db: Database, name: str, target: TargetConfig, runs: list[Selection]) -> tuple[str, ...]:
    """Of the one set of people for whom this target has been predicted; or else any other that they have."""
    own = [each for each in runs if each.labels != (SAMPLE_LABEL,)]
    found = {each.labels for each in own if each.target == name} or {
        labels
        for labels in {each.labels for each in own}
        if not name or any(has_property(db, label, target.learnt_from(name)) for label in labels)
    }
    return min(found) if len(found) == 1 and all(node_count(db, label) for label in min(found)) else ()


def _key(
    db: Database, graph: GraphConfig, labels: tuple[str, ...], runs: list[Selection], imports: dict[str, EarlierImport]
) -> str | None:
    if graph.people_query:
        return None
    keys = [each.key for each in runs if {*each.labels} & {*labels} and not each.people_query]
    keys += [imports[label].key for label in labels if label in imports]
    return next((key for key in dict.fromkeys(keys) if all(has_property(db, label, key) for label in labels)), None)
