"""Large reads and writes as pages of node ids: the driver costs far more a record than a value."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from kithgraph_cypher.database import CAN_SHRINK, Database
from kithgraph_cypher.faults import QueryError, TooBigError
from kithgraph_cypher.query import query

T = TypeVar("T")
Ids = NDArray[np.int64]

PAGE = 10_000  # rows a query: round trips no longer count, and a small heap holds it
IDS_AT_ONCE = 200_000  # bare ids are far lighter than rows
THREADS = 2  # one page is decoded while the server makes the next


def in_pages(work: Callable[[slice], T], length: int, size: int = PAGE) -> list[T]:
    """`work` on slices that cover `range(length)`, in order.

    A page is halved and done again if it passes the server's memory limit, or a node is deleted under it.
    """
    too_big = size + 1

    def page(start: int, stop: int) -> list[T]:
        nonlocal too_big
        CAN_SHRINK.set(stop - start > 1)  # For this thread, which ends with the call.
        if stop - start == 1:
            return [work(slice(start, stop))]
        if stop - start < too_big:
            try:
                return [work(slice(start, stop))]
            except TooBigError:
                # Later pages start smaller, but one hub does not make them all tiny.
                too_big = min(too_big, max(stop - start, size // 8))
            except QueryError as error:
                if error.code != "EntityNotFound":
                    raise
        middle = (start + stop) // 2
        return page(start, middle) + page(middle, stop)

    pool = ThreadPoolExecutor(THREADS)
    try:
        done = pool.map(lambda start: page(start, min(start + size, length)), range(0, length, size))
        return [result for results in done for result in results]
    finally:
        pool.shutdown(cancel_futures=True)


def joined(parts: list[Ids]) -> Ids:
    return np.concatenate([np.empty(0, np.int64), *parts])


def node_count(db: Database, label: str) -> int:
    return int(db.read(query("schema/count", label=label))[0]["nodes"])


def node_ids(db: Database, label: str, unless: tuple[str, ...] = ()) -> Ids:
    """The sorted ids of the nodes that have `label` and none of the labels in `unless`."""
    parts = node_count(db, label) // IDS_AT_ONCE + 1
    text = query("extract/ids_unless", label=label, unless=unless) if unless else query("extract/ids", label=label)
    found = in_pages(
        lambda part: np.array(db.read(text, parts=parts, part=part.start)[0]["ids"], np.int64), parts, size=1
    )
    return np.sort(joined(found))
