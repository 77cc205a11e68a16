"""From what a graph offers and what the user asked for, to a `Selection`, judging by names alone."""

from collections.abc import Collection, Iterable

from kithgraph_core.config import GraphConfig, TargetConfig
from kithgraph_core.errors import ConfigError, near_miss
from kithgraph_core.name_screens import property_reason, relation_reason
from kithgraph_core.naming import is_output
from kithgraph_core.selection import LeftOut, Relation, Selection


def choose(
    labels: tuple[str, ...],
    key: str,
    target: str,
    properties: Collection[str],
    relations: Collection[Relation],
    graph: GraphConfig,
    wanted: TargetConfig,
) -> Selection:
    """Select for `target` among the people's `properties` and `relations`."""
    who = " or ".join(labels)
    tie_names = {name for tie in relations for name in _names(tie, labels)}
    types = wanted.relationships if wanted.relationships is not None else graph.relationships
    split = [wanted.split] if wanted.split else []
    _require([key, target, *split, *(wanted.features or ())], properties, f"No {who} has a property")
    _require(types or (), {tie.type for tie in relations}, f"No {who} has a relationship of type")
    _require(
        [*wanted.include, *wanted.exclude],
        {*properties, *tie_names},
        f"No {who} has a property or relationship",
    )
    if target == key or is_output(target):
        raise ConfigError(f"'{target}' cannot be a target: it is {'the key' if target == key else 'a prediction'}.")
    asked = {*(wanted.features or ()), *wanted.include}
    for name in sorted(asked):
        if name in (key, target, *split) or is_output(name):
            raise ConfigError(
                f"'{name}' cannot be a feature of '{target}': the key, the target, the split and predictions never are."
            )
    named = asked | set(types or ())

    features = sorted(set(properties if wanted.features is None else asked & {*properties}) - {key, target, *split})
    ties = sorted(tie for tie in relations if types is None or tie.type in types or asked & _names(tie, labels))
    left_out = []
    for name in features:
        reason = "excluded" if name in wanted.exclude else None if name in named else property_reason(name)
        if reason:
            left_out.append(LeftOut(kind="property", name=name, reason=reason))
    for tie in ties:
        names = _names(tie, labels)
        reason = "excluded" if names & {*wanted.exclude} else None if names & named else relation_reason(names)
        if reason:
            left_out.append(LeftOut(kind="relationship", name=str(tie), reason=reason))
    return Selection(
        labels=labels,
        key=key,
        target=target,
        features=tuple(features),
        relations=tuple(ties),
        weight=wanted.model.weight,
        split=wanted.split,
        people_query=graph.people_query,
        relationships_query=graph.relationships_query,
        named=tuple(sorted(named)),
    ).without(left_out)


def _names(tie: Relation, labels: tuple[str, ...]) -> set[str]:
    """What a user may call `tie`: its type, or its context label."""
    return {tie.type} | ({tie.source, tie.target} - {*labels})


def _require(names: Iterable[str], known: Collection[str], complaint: str) -> None:
    for name in names:
        if name not in known:
            raise ConfigError(f"{complaint} '{name}'. {near_miss(name, (k for k in known if not is_output(k)))}")
