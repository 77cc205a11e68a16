"""A graph made ready to learn missing ties from."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import csr_array

from kithgraph_core.config import TargetConfig
from kithgraph_core.errors import ConfigError, DataError
from kithgraph_core.graph import Edges, GraphData
from kithgraph_core.matching import concerned
from kithgraph_core.selection import GIVEAWAY, LeftOut, Relation, Selection
from kithgraph_gcn.arrays import Mask
from kithgraph_gcn.data.budget import Budget, plan
from kithgraph_gcn.data.codes import codes_note
from kithgraph_gcn.data.evidence import Evidence
from kithgraph_gcn.data.examples import people_of, without_codes
from kithgraph_gcn.data.inputs import Inputs
from kithgraph_gcn.features.columns import as_text
from kithgraph_gcn.graph.adjacency import oriented
from kithgraph_gcn.graph.edge_types import Adjacency, EdgeType
from kithgraph_gcn.links.sparse import ones
from kithgraph_gcn.tasks.link import Link, LinkTask, SingleLink
from kithgraph_gcn.tasks.membership import have_several

LEAST_TIES = 60  # with fewer, under a dozen are held out
_ENDS = ":ends"  # the label of the nodes that a target's values name
_MOST_CLASSES, _MOST_CELLS, _LEAST_MEMBERS = 200, 5_000_000, 3
"""Context nodes; those times people; and members to a node. Within these, each node can have weights of its own."""
_ONE_EACH = 0.9  # of those who have such a tie
_USUAL, _FAN_IN = 0.3, 2  # of the people, who have one; or else ties to each far end. Sparse ties are not one each
_TWIN, _TWINS_OWN = 0.9, 0.7  # of the target's ties, that a copy has; and of the copy's, that the target has
Way = Literal["out", "in", "undirected"]


@dataclass(frozen=True)
class Target:
    """The ties to be predicted, as the first edge type of a graph."""

    graph: GraphData
    """If they lead to context, it has a label for those nodes."""
    kind: EdgeType
    way: Way

    @classmethod
    def of(cls, graph: GraphData, selection: Selection) -> "Target":
        assert selection.link
        name, labels = selection.target, graph.labels
        if not selection.link.context:
            ties = tuple(tie for tie in selection.relations if tie.type == name and not tie.context(labels))
            unweighted = {tie: Edges(*edges[:2]) for tie, edges in graph.edges.items() if tie in ties}
            way = selection.link.single or "undirected"
            return cls(replace(graph, edges=graph.edges | unweighted), EdgeType(name, ties, context=False), way)
        ends = without_codes(people_of(graph, (name,)), name, selection).reset_index(drop=True).explode().dropna()
        names, edges = pd.Index(sorted(ends.unique(), key=str), object), {}
        for label in labels:
            first = graph.first_row(label)
            own = ends[(ends.index >= first) & (ends.index < first + len(graph.nodes[label]))]
            rows = (own.index - first).to_numpy(np.int32), names.get_indexer(own).astype(np.int32)
            edges[Relation(label, name, _ENDS)] = Edges(*rows)
        whole = replace(graph, nodes=graph.nodes | {_ENDS: pd.DataFrame(index=names)}, edges=graph.edges | edges)
        return cls(whole, EdgeType(name, tuple(edges), context=True), "out")

    def wanted(self, stored: csr_array) -> csr_array:
        """From each person to their other ends."""
        return oriented(stored, self.way)[0]

    def alone(self) -> Adjacency:
        return Adjacency.of(self.graph, (self.kind,), None)

    def ends(self, adjacency: Adjacency) -> slice:
        """The nodes that such a tie may lead to."""
        first = adjacency.first[_ENDS] if self.kind.context else 0
        return slice(first, first + (len(self.graph.nodes[_ENDS]) if self.kind.context else self.graph.people_count))

    def names(self, adjacency: Adjacency) -> NDArray[Any]:
        """What is written for each node: of one type, as Neo4j's lists are, and with its label if the key is shared."""
        frames = {label: self.graph.nodes[label] for label in ([_ENDS] if self.kind.context else self.graph.labels)}
        keys = [(label, key) for label, frame in frames.items() for key in frame.index.tolist()]
        bare = pd.Series([key for _, key in keys], dtype=object)
        names = np.full(adjacency.size, None, object)
        if bare.duplicated().any():
            bare = pd.Series([f"{label} {key}" for label, key in keys])
        names[self.ends(adjacency)] = bare if bare.map(type).nunique() == 1 else as_text(bare)
        return names


@dataclass(frozen=True)
class LinkDataset:
    inputs: Inputs
    task: LinkTask
    task_reason: str
    budget: Budget
    notes: tuple[str, ...]
    counts: dict[str, int]

    @property
    def graph(self) -> GraphData:
        return self.inputs.graph

    @property
    def selection(self) -> Selection:
        return self.inputs.selection


def is_ranked(graph: GraphData, selection: Selection, config: TargetConfig) -> bool:
    """Whether the target's other ends are people, or context nodes too many or too small to be classes."""
    if not selection.link or not selection.link.context:
        return bool(selection.link)
    if config.task:
        return config.task in (Link.name, SingleLink.name)
    ends = people_of(graph, (selection.target,))[selection.target].explode().dropna()
    nodes = ends.nunique()
    small = len(ends) < _LEAST_MEMBERS * nodes and len(ends) >= LEAST_TIES
    return bool(nodes > _MOST_CLASSES or nodes * graph.people_count > _MOST_CELLS or small)


def prepare(graph: GraphData, selection: Selection, config: TargetConfig) -> LinkDataset:
    """Choose the task, and screen the inputs."""
    name, link = selection.target, selection.link
    assert link
    _check(name, config)
    people = people_of(graph, selection.properties)
    inputs = Inputs.readable(graph, people, selection, config)
    selection, about = inputs.selection, concerned(people, selection)
    target = Target.of(graph, selection)
    stored = target.alone().stored[0]
    if link.context:
        single = config.task == SingleLink.name or not (config.task or have_several(people[name]))
    else:
        way = _one_each(stored, about, insist=bool(config.task)) if config.task != Link.name else None
        selection = selection.model_copy(update={"link": link.model_copy(update={"single": way})})
        target, single = Target.of(graph, selection), bool(way)
    counts = np.diff(target.wanted(stored).indptr)[: len(about)] * about
    if (ties := counts.sum() // (2 if target.way == "undirected" else 1)) < LEAST_TIES:
        raise DataError(
            f"Learning missing ties takes at least {LEAST_TIES} of them, but '{name}' has {ties}. Add more."
        )
    selection = selection.without(_copies(target, people, selection))
    columns = {
        each: column for each, column in inputs.columns.items() if each not in people or each in selection.features
    }
    # Nothing is set against the truth: what the gaps have too is fair, and held-out people lack what the gaps lack.
    known, gaps = np.flatnonzero(counts), about & (counts == 0)
    evidence = Evidence(name, True, known, np.zeros(len(known)), gaps) if single else None
    inputs = replace(inputs, selection=selection, columns=columns).screened(people, evidence)
    graph, selection = inputs.graph, inputs.selection
    reason = "the config says so" if config.task else f"people have {'one' if single else 'several'} of these ties"
    return LinkDataset(
        inputs,
        SingleLink() if single else Link(),
        reason,
        plan(graph, selection, inputs.columns, len(known), 1, config.model),
        tuple(filter(None, [codes_note(graph, people, selection)])),
        {"people": len(about), "ties": graph.tie_count, "stray_ties": graph.stray_ties} | known_and_gaps(counts, about),
    )


def known_and_gaps(ties: NDArray[np.integer], about: Mask) -> dict[str, int]:
    return {"known": int((about & (ties > 0)).sum()), "gaps": int((about & (ties == 0)).sum())}


def _check(name: str, config: TargetConfig) -> None:
    if config.task not in (None, Link.name, SingleLink.name):
        raise ConfigError(f"'{name}' joins people, so its task is '{Link.name}' or '{SingleLink.name}'. Change `task`.")
    if config.split or config.absent is not None:
        raise ConfigError(f"The ties of '{name}' are held out a tenth at a time, so it takes no `split` or `absent`.")


def _one_each(stored: csr_array, about: Mask, *, insist: bool) -> Way | None:
    """The direction in which people have one such tie: as to a spouse, to a manager, or from one.

    In a flat hierarchy, nearly everyone also has just one tie in either direction. So a direction in which many ties
    lead to each far end comes first, or else a manager's reports would pass for their boss.
    """
    shares: dict[Way, float] = {}
    fitting: dict[Way, bool] = {}
    for way in ("undirected", "out", "in"):
        wanted = oriented(stored, way)[0]
        counts = np.diff(wanted.indptr)[about]
        shares[way] = (counts == 1).sum() / max(1, (counts > 0).sum())
        fans_in = wanted.nnz >= _FAN_IN * len(np.unique(wanted.indices))
        if shares[way] >= _ONE_EACH and (fans_in or (counts > 0).mean() >= _USUAL):
            fitting[way] = fans_in and way != "undirected"
    if fitting:
        return max(fitting, key=fitting.__getitem__)
    return max(shares, key=shares.__getitem__) if insist else None


def _copies(target: Target, people: pd.DataFrame, selection: Selection) -> Iterator[LeftOut]:
    """The same ties under another name: as another type, such as MANAGES, or as a property, such as `manager_id`."""
    graph, alone, reason = target.graph, target.alone(), f"{GIVEAWAY}: it is the same ties under another name"
    own, context = alone.undirected[0], selection.link and selection.link.context
    counts = np.diff(own.indptr)[: len(people)]

    def is_copy(other: csr_array) -> bool:
        shared = own.multiply(other).nnz
        return bool(shared >= _TWIN * own.nnz and shared >= _TWINS_OWN * other.nnz)

    for tie in (tie for tie in selection.relations if tie in graph.edges and tie not in target.kind.relations):
        if (
            tie.context(graph.labels) != context
            or tie.is_onward(graph.labels)
            or tie.is_named(graph.labels, selection.named)
        ):
            continue
        other = Adjacency.of(graph, (EdgeType(tie.type, (tie,), bool(context)),), selection.weight).undirected[0]
        # Context nodes are not named in other ties, so they are compared by who shares one.
        if _same_circles(own[: len(counts)], other[: len(counts)]) if context else is_copy(other):
            yield LeftOut(kind="relationship", name=str(tie), reason=reason)
    names = pd.Series(target.names(alone)).dropna()
    nodes = pd.Series(names.index, as_text(names)).groupby(level=0).first()
    for name in (name for name in selection.features if name not in selection.named):
        named = as_text(people[name].reset_index(drop=True).explode().dropna()).map(nodes).dropna()
        if 2 * len(named) >= _TWIN * own.nnz:
            pairs = csr_array((np.ones(len(named)), (named.index, named.to_numpy(np.intp))), shape=own.shape)
            if is_copy(oriented(pairs, "undirected")[0]):
                yield LeftOut(kind="property", name=name, reason=reason)


def _same_circles(own: csr_array, other: csr_array) -> bool:
    """Both are [people, nodes]."""
    overlaps = own.T @ ones(other)
    shared = min(overlaps.max(axis=0).sum(), overlaps.max(axis=1).sum())
    return bool(shared >= _TWIN * own.nnz and shared >= _TWINS_OWN * other.nnz)
