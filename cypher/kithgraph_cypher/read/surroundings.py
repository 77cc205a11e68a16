"""What context nodes and ties have to offer, and what of it is too much to read unasked."""

from collections.abc import Collection

from kithgraph_core.choose import Surroundings
from kithgraph_core.errors import ConfigError
from kithgraph_core.findings import COSTLY, IDENTIFIER, Finding
from kithgraph_core.name_screens import property_reason
from kithgraph_core.selection import Detail, Relation
from kithgraph_cypher.database import Database
from kithgraph_cypher.pages import node_count
from kithgraph_cypher.query import query
from kithgraph_cypher.read.schema import unique_properties

_SAMPLE = 20_000  # nodes or ties of a kind: a property that none of them has is too rare to learn from
_MANY_NODES = 50_000  # from which a visit to all of their ties takes seconds
_NEARLY_ALL = 0.9  # of the ties that a share of the nodes should have
_LONG_ON_NODES, _LONG_ON_TIES = 1000, 200  # letters, on average. Ties are far more
_ONWARD_TIES_A_PERSON, _FEW_TIES = 10, 100_000  # past both, context would cost more than the people do
USUAL_NAMES = ("name", "id", "key", "code", "title")


def surroundings(db: Database, labels: tuple[str, ...], relations: Collection[Relation], target: str) -> Surroundings:
    lengths: dict[Detail, float] = {}
    for label in sorted({end for tie in relations for end in tie[::2]} - {*labels}):
        lengths |= {Detail("node", label, name): length for name, length in _node_lengths(db, label).items()}
    counts = {}
    for label, kind in sorted({tie[:2] for tie in relations}):
        counts[label, kind] = count = db.read(query("schema/leaving", label=label, type=kind))[0]["ties"]
        for name, length in _tie_lengths(db, label, kind, count).items():
            detail = Detail("tie", kind, name)
            lengths[detail] = max(length, lengths.get(detail, 0))
    costly: dict[Detail | Relation, Finding] = {
        each: Finding(COSTLY, "too long to read unasked")
        for each, length in lengths.items()
        if length > (_LONG_ON_NODES if each.of == "node" else _LONG_ON_TIES)
    }
    most = max(_FEW_TIES, _ONWARD_TIES_A_PERSON * sum(node_count(db, label) for label in labels))
    too_many = Finding(COSTLY, "too many to read unasked")
    costly |= {tie: too_many for tie in relations if tie.is_between_context(labels) and counts[tie[:2]] > most}
    return Surroundings(tuple(lengths), costly, lambda label: naming_of(db, label, target))


def _node_lengths(db: Database, label: str) -> dict[str, float]:
    found = db.read(query("schema/node_details", label=label), share=_SAMPLE / max(1, node_count(db, label)))
    return {row[0]: row[1] for row in found}


def _tie_lengths(db: Database, label: str, kind: str, count: int) -> dict[str, float]:
    """Of many nodes, only some are visited. If those have too few of the ties, as where hubs have most, all are."""
    text, share = query("schema/tie_details", label=label, type=kind), _SAMPLE / max(1, count)
    found = db.read(text, node_share=share, share=1) if node_count(db, label) > _MANY_NODES else []
    if max((row["ties"] for row in found), default=0) < _NEARLY_ALL * min(count, _SAMPLE):
        found = db.read(text, node_share=1, share=share)
    return {name: length for name, length, _ in found if name is not None}


def naming_of(db: Database, label: str, kind: str) -> str:
    """The property that names the nodes at the end of `kind`: their name if each has its own, or else their key."""
    properties = [*_node_lengths(db, label)]
    keys = [*unique_properties(db, (label,)), *(name for name in properties if property_reason(name) == IDENTIFIER)]
    for name in dict.fromkeys([*USUAL_NAMES[:2], *keys, *USUAL_NAMES[2:], *sorted(properties)]):
        if name in properties and db.read(query("schema/names_nodes", label=label, type=kind, name=name))[0]["unique"]:
            return name
    raise ConfigError(
        f"A prediction or a group of '{kind}' names a {label} node, but no property tells those nodes apart. "
        "Give each a `name` or an `id` of its own."
    )
