"""Finding the people, their key and the likely targets, and screening each target's inputs."""

from collections.abc import Sequence
from dataclasses import dataclass

from kithgraph_core.config import Config, GraphConfig, TargetConfig
from kithgraph_core.errors import ConfigError, DataError
from kithgraph_core.name_screens import property_reason
from kithgraph_core.naming import is_output
from kithgraph_core.progress import Progress
from kithgraph_core.selection import Selection
from kithgraph_core.vocabulary import USUAL_TARGET, words_of
from kithgraph_cypher.database import Database
from kithgraph_cypher.read.extract import extract
from kithgraph_cypher.read.names import StoredNames
from kithgraph_cypher.read.schema import Property, Schema, describe
from kithgraph_cypher.read.select import people_labels, select
from kithgraph_flows.recall import recall
from kithgraph_gcn.pipeline import prepare
from kithgraph_gcn.tasks import MIN_LABELLED

_MOST_TARGETS = 3  # so that a first `run` ends in minutes
_WIDE_GAPS = 0.9  # filled: a second target is worth its time only with a tenth to predict
_PEOPLE_A_CLASS, _MOST_CLASSES = 3, 200  # text that repeats less is a name or a note


@dataclass(frozen=True)
class Target:
    selection: Selection
    task: str
    task_reason: str
    known: int
    remembered: str | None


@dataclass(frozen=True)
class Survey:
    schema: Schema
    key: str
    targets: list[Target]
    others: list[str]
    """Properties that could be targets too."""

    @property
    def properties(self) -> list[Property]:
        return [each for each in self.schema.properties.values() if not is_output(each.name)]


def survey(db: Database, graph: GraphConfig, named: Sequence[str], progress: Progress) -> Survey:
    """With no `named` targets, the likeliest that can be trained are taken."""
    progress("Looking at the database")
    names = StoredNames(db)
    named, given = list(map(names, named)), names.in_config(Config(graph=graph))
    graph = recall(db, given, next(iter(named), "")).config.graph
    schema = describe(db, people_labels(db, graph))
    key = graph.key or next((name for name in schema.keys if not is_output(name)), None)
    if key is None:
        raise ConfigError(
            f"No property is present and unique on every {' and '.join(schema.labels)}, so there is no key. Add one."
        )
    likely = _likely_targets(schema, key)
    wide_gaps = [name for name in likely if schema.properties[name].fill <= _WIDE_GAPS]
    targets: list[Target] = []
    refusal = DataError("No property looks like a target: a number, a boolean or a category. Name one with --target.")
    for name in named or likely:
        if not named and targets and (len(targets) == _MOST_TARGETS or name not in wide_gaps):
            continue
        progress(f"Screening the inputs of {name}")
        config = TargetConfig(exclude=(found := recall(db, Config(graph=graph), name)).excluded)
        whole = Config(graph=graph.changed(label=schema.labels, key=key), targets={name: config})
        selection = select(db, whole, name, config.exclude)
        try:
            problem = prepare(extract(db, selection), selection, config)
        except DataError as error:
            if named:
                raise
            refusal = error
        else:
            about = problem.task.name, problem.task_reason, problem.counts["known"]
            targets.append(Target(problem.selection, *about, found.note()))
    if not targets:
        raise refusal
    taken = {target.selection.target for target in targets}
    return Survey(schema, key, targets, [name for name in likely if name not in taken])


def _likely_targets(schema: Schema, key: str) -> list[str]:
    """Numbers, booleans and categories: first those with gaps, then those usually asked for, then the emptiest."""

    def fits(each: Property) -> bool:
        scalar = {*each.types} <= {"INTEGER", "FLOAT", "BOOLEAN", "STRING"}
        repeats = (
            each.types != ("STRING",)
            or each.distinct <= min(each.count / _PEOPLE_A_CLASS, _MOST_CLASSES)
            or _usual(each)
        )
        return scalar and repeats and each.distinct > 1 and each.count >= MIN_LABELLED

    found = [each for each in schema.properties.values() if fits(each) and each.name != key]
    found.sort(key=lambda each: (each.fill == 1, not _usual(each), each.fill))
    return [each.name for each in found if property_reason(each.name) is None]


def _usual(each: Property) -> bool:
    return bool(USUAL_TARGET.search(words_of(each.name)))
