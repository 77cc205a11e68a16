"""Builds a `Selection` from the graph's schema and the user's settings, judging inputs by their names alone."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from kithgraph_core.choose_forecast import question_of, with_dates, with_measured
from kithgraph_core.choose_records import is_lifted
from kithgraph_core.config import GraphConfig, TargetConfig
from kithgraph_core.errors import ConfigError, require
from kithgraph_core.findings import AUDITED, EXCLUDED, Finding, LeftOut
from kithgraph_core.matching import spelled
from kithgraph_core.name_screens import property_reason, relation_reason
from kithgraph_core.naming import STATE_TYPE, is_output
from kithgraph_core.selection import Detail, Link, Records, Relation, Selection, Values, within_reach
from kithgraph_core.staff import Stays


@dataclass(frozen=True)
class Surroundings:
    """What a graph offers beside people's properties and the kinds of tie."""

    details: Collection[Detail] = ()
    costly: Mapping[Detail | Relation, Finding] = field(default_factory=dict)
    """The inputs that are too large to read unless the user names them, each with its reason."""
    naming: Callable[[str], str] = lambda label: "name"
    """Gives the property that identifies the nodes of a context label."""
    has_states: bool = False
    """Whether an import has stored these people's history."""
    records: Records | None = None


def choose(
    labels: tuple[str, ...],
    key: str,
    target: str,
    properties: Collection[str],
    relations: Collection[Relation],
    graph: GraphConfig,
    config: TargetConfig,
    around: Surroundings | None = None,
    remembered: Collection[str] = (),
) -> Selection:
    """Selects the inputs for `target`, which is one of the people's `properties`, a relationship type or a forecast.

    An exclusion that is `remembered` from an earlier run is not checked, since what it names may no longer exist.
    """
    around, relations = around or Surroundings(), within_reach(labels, relations)
    types = config.relationships if config.relationships is not None else graph.relationships
    audit = sorted({*graph.audit, *config.audit} - {target})
    said = config.changed(exclude=tuple(name for name in config.exclude if name not in (*remembered, STATE_TYPE)))
    _check_names(labels, key, target, properties, relations, around.details, types or (), audit, said)
    require(filter(None, [graph.end]), properties, f"No {' or '.join(labels)} has a property")
    reserved = {*audit, *([config.split] if config.split else [])}
    asked = {*(config.features or ()), *config.include, *config.embed}
    _check_roles(key, target, asked, reserved)
    details = [each for each in sorted(around.details) if each[::2] != ("tie", config.model.weight)]
    # A record's dates still date its ties, though they are no inputs of those.
    dates, records = details, around.records
    details = [each for each in details if not (records and is_lifted(each, records))]
    # A bare name means the people's property, or where they have none, that of any node or tie.
    asked |= {str(each) for each in details if each.name in asked - {*properties}}
    link, question = None, question_of(target, config, labels, properties, relations, graph.end)
    named = asked | {*(types or ()), *filter(None, [question.tie_type if question else None])}
    ties = {tie for tie in relations if types is None or tie.is_named(labels, named)}
    if question:
        # These say whether and how someone has gone, so they are never inputs.
        reserved |= {*filter(None, (question.event, question.exit, question.when and question.when[0]))}
    elif target not in properties:
        link, own = _link(labels, target, relations, config, around)
        ties = ties - own if link.context else ties | own
        details = [each for each in details if each[:2] != ("tie", target)]
    offered = {*properties} if config.features is None else asked & {*properties}
    selection = Selection(
        labels=labels,
        key=key,
        target=target,
        features=tuple(sorted(offered - {key, target, *reserved})),
        relations=tuple(sorted(ties)),
        details=tuple(each for each in details if config.features is None or str(each) in asked),
        history=bool(around.has_states or records) and STATE_TYPE not in config.exclude,
        records=records,
        link=link,
        forecast=question,
        end=graph.end,
        stays=Stays.among(properties, graph.end).names if audit or question else (),
        weight=config.model.weight,
        split=config.split,
        audit=tuple(audit),
        people_query=graph.people_query,
        relationships_query=graph.relationships_query,
        named=tuple(sorted(named)),
        where=tuple(Values(name=name, values=tuple(map(spelled, v))) for name, v in sorted(config.where.items())),
    ).without(())
    selection = selection.without(
        [*_properties_left_out(selection, config), *_ties_left_out(selection, config, around)]
    )
    selection = selection.without(_details_left_out(selection, config, around))
    if not question:
        return selection
    return with_measured(with_dates(selection, graph, properties, dates), around.details, around.naming)


def _link(
    labels: tuple[str, ...], target: str, relations: Collection[Relation], config: TargetConfig, around: Surroundings
) -> tuple[Link, set[Relation]]:
    """Describes a target that is a relationship type, and finds the relations of that type."""
    own = {tie for tie in relations if tie.type == target and not tie.is_between_context(labels)}
    own = {tie for tie in own if not (tie.names(labels) - {target}) & {*config.exclude}}
    ends = {tie.context(labels) for tie in own}
    if not ends or target in config.exclude:
        raise ConfigError(f"'{target}' is the target, so it cannot be excluded, nor all the nodes that it leads to.")
    if len(ends) > 1:
        listed = " and ".join(sorted(end or "people" for end in ends))
        raise ConfigError(
            f"'{target}' leads to {listed}, and a target has one kind of end. --exclude the other labels."
        )
    (context,) = ends
    return Link(context=context, naming=context and around.naming(context)), own


def _properties_left_out(selection: Selection, config: TargetConfig) -> Iterator[LeftOut]:
    for name in selection.audit:
        yield AUDITED.about("property", name)
    for name in selection.features:
        screened = None if name in selection.named else property_reason(name)
        if found := EXCLUDED if name in config.exclude else screened:
            yield found.about("property", name)


def _ties_left_out(selection: Selection, config: TargetConfig, around: Surroundings) -> Iterator[LeftOut]:
    labels, named = selection.labels, {*selection.named}
    for tie in selection.relations:
        if selection.link and tie.type == selection.target and not tie.context(labels):
            continue
        if selection.forecast and tie.type == selection.forecast.tie_type and not tie.context(labels):
            continue
        names = tie.names(labels)
        # Naming MEMBER_OF does not ask for (:Religion): the name that would be screened must itself be named.
        screened = None if relation_reason(names & named) else relation_reason(names)
        costly = None if tie.is_named(labels, named) else around.costly.get(tie)
        if found := EXCLUDED if names & {*config.exclude} else screened or costly:
            yield found.about("relationship", tie)


def _details_left_out(selection: Selection, config: TargetConfig, around: Surroundings) -> Iterator[LeftOut]:
    """Screens the properties of context nodes and ties. A bare name, excluded or audited, applies to all of them."""
    for each in selection.details:
        screened = None if str(each) in selection.named else property_reason(each.name) or around.costly.get(each)
        screened = AUDITED if each.name in selection.audit else screened
        if found := EXCLUDED if {str(each), each.name} & {*config.exclude} else screened:
            yield found.about("property", each)


def _check_names(
    labels: tuple[str, ...],
    key: str,
    target: str,
    properties: Collection[str],
    relations: Collection[Relation],
    details: Collection[Detail],
    types: Iterable[str],
    audit: Iterable[str],
    config: TargetConfig,
) -> None:
    nobody = f"No {' or '.join(labels)} has a"
    own_types = {tie.type for tie in relations if not tie.is_between_context(labels)}
    inputs = {*properties, *(name for each in details for name in (str(each), each.name))}
    tie_names = {name for tie in relations for name in tie.names(labels)}
    coded = config.missing if isinstance(config.missing, dict) else {}
    require([key], properties, f"{nobody} property")
    if not (config.is_forecast or config.within):
        require([target], {*properties, *own_types}, f"{nobody} property")
    require([*([config.split] if config.split else []), *audit, *config.where], properties, f"{nobody} property")
    require([*(config.features or ()), *config.embed], inputs, f"{nobody} property")
    require(coded, {*properties, *map(str, details), target}, f"{nobody} property")
    if unfit := [name for name in config.where if name in (key, target) or is_output(name)]:
        raise ConfigError(f"`where` cannot go by '{unfit[0]}': it is the key, the target or a prediction.")
    require(types, tie_names, f"{nobody} relationship of type")
    require([*config.include, *config.exclude], {*inputs, *tie_names}, f"{nobody} property or relationship")


def _check_roles(key: str, target: str, features: set[str], reserved: set[str]) -> None:
    if target == key or is_output(target):
        raise ConfigError(f"'{target}' cannot be a target: it is {'the key' if target == key else 'a prediction'}.")
    if clash := reserved & {key, target}:
        raise ConfigError(f"'{min(clash)}' is the key or the target, so it cannot also be the split or audited.")
    for name in sorted(features):
        if name in {key, target, *reserved} or is_output(name):
            raise ConfigError(
                f"'{name}' cannot be a feature of '{target}': the key, the target, the split, audited properties "
                "and predictions never are. Take it off the list."
            )
