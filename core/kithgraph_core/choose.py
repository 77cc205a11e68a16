"""From what a graph offers and what the user asked for, to a `Selection`, judging by names alone."""

from collections.abc import Collection, Iterable

from kithgraph_core.config import GraphConfig, TargetConfig
from kithgraph_core.errors import ConfigError, near_miss
from kithgraph_core.matching import spelled
from kithgraph_core.name_screens import property_reason, relation_reason
from kithgraph_core.naming import is_output
from kithgraph_core.selection import LeftOut, Relation, Selection, Values


def choose(
    labels: tuple[str, ...],
    key: str,
    target: str,
    properties: Collection[str],
    relations: Collection[Relation],
    graph: GraphConfig,
    target_config: TargetConfig,
) -> Selection:
    """Select for `target` among the people's `properties` and `relations`."""
    nobody = f"No {' or '.join(labels)} has a"
    types = target_config.relationships if target_config.relationships is not None else graph.relationships
    split = [target_config.split] if target_config.split else []
    audit = sorted({*graph.audit, *target_config.audit} - {target})
    _require([key, target, *split, *audit, *(target_config.features or ())], properties, f"{nobody} property")
    coded = target_config.missing if isinstance(target_config.missing, dict) else {}
    _require([*target_config.where, *coded], properties, f"{nobody} property")
    if unfit := [name for name in target_config.where if name in (key, target) or is_output(name)]:
        raise ConfigError(f"`where` cannot go by '{unfit[0]}': it is the key, the target or a prediction.")
    tie_names = {name for tie in relations for name in tie.names(labels)}
    _require(types or (), tie_names, f"{nobody} relationship of type")
    _require(
        [*target_config.include, *target_config.exclude],
        {*properties, *tie_names},
        f"{nobody} property or relationship",
    )
    asked = {*(target_config.features or ()), *target_config.include}
    _check_roles(key, target, asked, {*split, *audit})
    named = asked | {*(types or ())}

    offered = {*properties} if target_config.features is None else asked & {*properties}
    features = sorted(offered - {key, target, *split, *audit})
    ties = sorted(tie for tie in relations if types is None or tie.names(labels) & named)
    left_out = [LeftOut(kind="property", name=name, reason="audited, so never an input") for name in audit]
    for name in features:
        reason = "excluded" if name in target_config.exclude else None if name in named else property_reason(name)
        if reason:
            left_out.append(LeftOut(kind="property", name=name, reason=reason))
    for tie in ties:
        names = tie.names(labels)
        # Naming MEMBER_OF does not ask for (:Religion): the name that would be screened must itself be named.
        screened = None if relation_reason(names & named) else relation_reason(names)
        reason = "excluded" if names & {*target_config.exclude} else screened
        if reason:
            left_out.append(LeftOut(kind="relationship", name=str(tie), reason=reason))
    return Selection(
        labels=labels,
        key=key,
        target=target,
        features=tuple(features),
        relations=tuple(ties),
        weight=target_config.model.weight,
        split=target_config.split,
        audit=tuple(audit),
        people_query=graph.people_query,
        relationships_query=graph.relationships_query,
        named=tuple(sorted(named)),
        where=tuple(
            Values(name=name, values=tuple(map(spelled, v))) for name, v in sorted(target_config.where.items())
        ),
    ).without(left_out)


def _require(names: Iterable[str], known: Collection[str], complaint: str) -> None:
    for name in names:
        if name not in known:
            raise ConfigError(f"{complaint} '{name}'. {near_miss(name, (k for k in known if not is_output(k)))}")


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
