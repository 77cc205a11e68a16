"""How much work and memory a fit may take. The rules count people and ties, never seconds."""

from dataclasses import dataclass

import psutil

from kithgraph_core.config import ModelConfig
from kithgraph_core.errors import DataError
from kithgraph_core.graph import GraphData
from kithgraph_core.memory import total_memory
from kithgraph_core.selection import Selection
from kithgraph_gcn.arrays import Space
from kithgraph_gcn.features.columns import Column

SMALL_PEOPLE, SMALL_TIES = 3000, 200_000  # past which mini-batches are quicker than full ones, and as good
LARGE_PEOPLE, LARGE_TIES = 30_000, 2_000_000  # past which full batches take minutes on two cores
_WORTH_A_WORKER, _MOST_WORKERS = 1500, 4  # nodes, from which a worker repays its start; each takes half a GB
_MOST_COPIED = 1e9  # bytes of full batches for each worker to hold: past it, the copy costs more than it saves
_FEW_LABELLED = 600  # below which one fold's error is too noisy to choose a recipe by, and full batches are quick
_FEW_A_CLASS, _NEVER_FEW = 60, 1000  # labelled people. Many classes need more, but only until full batches get slow
_FEW_OF_ALL = 1 / 3  # of the nodes are labelled. With fewer, the plain GCN often leads, and only full batches try it
_MANY_LABELLED = 10_000  # past which two thirds of them teach a member as much as four fifths
_WIDE_UP_TO = 500  # nodes, up to which a step takes as long whatever the network's width
_BAGGED_BELOW, _BAGGED_CELLS = 4000, 200_000  # labelled people; people times columns: past both, bagging takes seconds
_GB = 1e9


@dataclass(frozen=True)
class Budget:
    small: bool
    large: bool
    folds: int
    search_folds: int
    winners: int
    bagged: bool
    """Whether bagged trees are worth growing."""
    batched: bool
    """Whether to train on sampled mini-batches."""
    light: bool
    """Whether the networks get the lighter settings that do as well on a small graph."""
    space: Space
    one_thread: bool
    """Whether members are trained side by side with a thread each, rather than in turn with all threads."""
    workers: int
    """How many worker processes are worth starting, if there are enough cores."""


def plan(
    graph: GraphData, selection: Selection, columns: dict[str, Column], labelled: int, outputs: int, config: ModelConfig
) -> Budget:
    """Sets the budget by the graph's size. It refuses a graph that would not fit even with large arrays on disk."""
    nodes = sum(len(frame) for frame in graph.nodes.values())
    ties = sum(len(graph.edges[tie].source) for tie in selection.relations if tie in graph.edges)
    kinds = max(1, len({tie.type for tie in selection.relations}))
    width = 1 + sum(_width(column) for column in columns.values())
    states = 5 * (config.layers or 2) * (config.hidden or 64)
    full_batch = 4 * nodes * ((kinds + 2) * width + 3 * (2 * kinds + 1) * (outputs + 1) + states) + 100 * ties
    least = nodes * (200 + 40 * outputs) + 60 * ties
    machine = _memory()
    if least > machine:
        raise DataError(
            f"{nodes:,} nodes, {ties:,} ties and {outputs:,} outputs need about {least / _GB:.0f} GB of memory, "
            f"and this process may use {machine / _GB:.0f} GB. Select fewer people or ties, or group the classes."
        )
    allowed = config.memory_gb * _GB if config.memory_gb else machine / 2
    mapped, thorough = full_batch > allowed, config.preset == "thorough"
    few = labelled < max(_FEW_LABELLED, min(max(_FEW_A_CLASS * outputs, _FEW_OF_ALL * nodes), _NEVER_FEW))
    small, large = nodes <= SMALL_PEOPLE and ties <= SMALL_TIES, nodes > LARGE_PEOPLE or ties > LARGE_TIES
    searches = config.preset != "paper" and config.epochs is None
    batched = mapped or (searches and (large if thorough else not (small and few)))
    copies = int(allowed // full_batch) - 1 if full_batch < _MOST_COPIED else 0
    one_thread = copies > 0 and (batched or not large)
    return Budget(
        small=small,
        large=large,
        folds=3 if not small and labelled > _MANY_LABELLED else 5,
        search_folds=2 if few and not batched else 1,
        winners=3 if thorough else 1 if batched else 2,
        bagged=thorough or labelled < _BAGGED_BELOW or labelled * width < _BAGGED_CELLS,
        batched=batched,
        light=searches and small and not thorough and nodes > _WIDE_UP_TO,
        space=Space(mapped),
        one_thread=one_thread,
        workers=min(copies, _MOST_WORKERS) if one_thread and (thorough or nodes >= _WORTH_A_WORKER) else 0,
    )


def _memory() -> int:
    """Gives the machine's memory in bytes, or the container's or the process's limit if that is lower."""
    limits = [total_memory()]
    if hasattr(psutil, "RLIMIT_DATA"):
        limits.append(psutil.Process().rlimit(psutil.RLIMIT_DATA)[0])
    return int(min(limit for limit in limits if limit > 0))


def _width(column: Column) -> int:
    if column.numbers is None:
        return 32
    return 3 if column.numbers.ndim == 1 else min(column.numbers.shape[1], 64)
