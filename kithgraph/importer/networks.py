"""Whole graphs in one file: GraphML, GEXF, GML, Pajek and APOC's export."""

import io
import json
import re
import shlex
import warnings
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree

import networkx as nx
import pandas as pd

from kithgraph.importer.formats import ending_of, read_bytes, read_text
from kithgraph.importer.graphml import graphml_graphs
from kithgraph.importer.grid import Grid, check_width
from kithgraph.importer.limits import CELL_BYTES, check_size
from kithgraph.importer.options import ImportOptions, Notes
from kithgraph_core.errors import ConfigError, DataError
from kithgraph_core.naming import USUAL_LABEL, folded

NODE, LABELS, START, END, TYPE = "<node>", "<labels>", "<start>", "<end>", "<type>"
"""Columns that are no properties, under names that none has."""
_APOC = {"_id": NODE, "_labels": LABELS, "_start": START, "_end": END, "_type": TYPE}
_DRAWING = ("viz", "graphics", "LabelGraphics")
_PAJEK_VALUES = ("partition", "vector", "permutation")
"""These sections of a Pajek project have a list of vertices too, but are no networks."""
_NAMES = {".gexf": "GEXF", ".gml": "GML", ".graphml": "GraphML", ".xml": "GraphML"}


class GraphFile(NamedTuple):
    nodes: Grid
    """With `NODE`, and `LABELS` as in `:Person:Manager`."""
    ties: Grid
    """With `START` and `END`, which hold values of `NODE`, and perhaps `TYPE`."""


def apoc_export(grid: Grid) -> GraphFile | None:
    """Nodes and ties have rows and columns of their own, and a name may head a column of each. Lists are JSON."""
    header = [_APOC.get(str(cell).strip().partition(":")[0].lower(), cell) for cell in grid.header]
    if not {NODE, LABELS} <= {*header}:
        return None
    body = grid.body.apply(_with_lists)
    filled = body.replace("", None).notna()
    is_node = filled[header.index(NODE)]

    def part(rows: pd.Series, needed: tuple[str, ...]) -> Grid:
        columns = [at for at, name in enumerate(header) if name in needed or filled.loc[rows, at].any()]
        cells = body.loc[rows, columns].set_axis(range(len(columns)), axis=1)
        return Grid(grid.file, [header[at] for at in columns], cells, ".")

    if filled[~is_node].any(axis=None) and not {START, END} <= {*header}:
        raise DataError(f"{grid.file} has rows with no '_id', but not both '_start' and '_end'. Export it again.")
    return GraphFile(part(is_node, (NODE, LABELS)), part(~is_node, (START, END)))


def graph_file(path: Path, options: ImportOptions, notes: Notes) -> GraphFile:
    graph = _parsed(path, options.encoding)
    listed = {node: data for node, data in graph.nodes(data=True) if node not in graph.graph.get("boxes", ())}
    nodes = _frame([*listed.values()], graph.graph.get("node_default", {}), path, notes)
    ends = pd.DataFrame([(str(a), str(b)) for a, b in graph.edges()], columns=[START, END], dtype="str")
    ties = _frame([data for *_, data in graph.edges(data=True)], graph.graph.get("edge_default", {}), path, notes)
    ids, ties = pd.Series(list(map(str, listed)), dtype="str"), ties.drop(columns="id", errors="ignore")
    if kinds := next((name for name in ("labels", "labelV") if name in nodes), None):  # from Neo4j, or TinkerPop
        nodes = nodes.rename(columns={kinds: LABELS})
        ties = ties.rename(columns={"label" if kinds == "labels" else "labelE": TYPE})
    else:
        nodes = _named(nodes, ids, numbered=ending_of(path) not in (".graphml", ".xml", ".gexf"))
        nodes = _with_kinds(nodes, path, options)
    return GraphFile(Grid.of(path.name, nodes.assign(**{NODE: ids})), Grid.of(path.name, ends.join(ties)))


def _parsed(path: Path, encoding: str) -> Any:
    """Every graph is read as directed, since NetworkX may otherwise swap the ends of a tie."""
    ending = ending_of(path)
    try:
        with warnings.catch_warnings(action="ignore"):
            if ending == ".gexf":
                return _gexf(read_bytes(path))
            if ending in (".graphml", ".xml"):
                return _only(graphml_graphs(read_bytes(path)), path)
            if ending == ".gml":  # Many files repeat an edge without saying that they may.
                text = re.sub(r'("[^"]*")|\b(?:multigraph|directed)\s+\d', r"\1", read_text(path, encoding))
                return nx.parse_gml(re.sub(r"\bgraph\s*\[", "graph [ multigraph 1 directed 1 ", text, count=1), None)
            return _pajek(read_text(path, encoding), path)
    except (nx.NetworkXException, SyntaxError, ValueError, LookupError, TypeError, StopIteration) as error:
        raise DataError(
            f"{path.name} is not a readable {_NAMES.get(ending, 'Pajek')} file. Save it again.",
            f"({error})",
        ) from None


def _only(networks: list[tuple[str, Any]], path: Path) -> Any:
    if networks[1:]:
        names = ", ".join(f"'{name or at}'" for at, (name, _) in enumerate(networks, 1))
        raise DataError(
            f"An import reads one network, but {path.name} has several: {names}. Save each in its own file."
        )
    if not networks:
        raise ValueError("it has no network")
    return networks[0][1]


def _gexf(content: bytes) -> Any:
    """Times are left as text, since NetworkX cannot convert one that is open at an end."""
    root = ElementTree.fromstring(content)
    for graph in root.iterfind("{*}graph"):
        graph.attrib.update(defaultedgetype="directed", timeformat="string")
    for edge in root.iterfind(".//{*}edge[@type='undirected']"):
        del edge.attrib["type"]
    return nx.read_gexf(io.BytesIO(ElementTree.tostring(root)))


def _pajek(text: str, path: Path) -> Any:
    """NetworkX goes by labels, which two people may share, and reads only a full list of vertices and plain edges."""
    lines = [line.strip() for line in text.splitlines() if line.strip() and not line.lstrip().startswith("%")]
    sections = [part.splitlines() for part in re.split(r"(?m)^\*", "\n".join(lines))[1:]]
    networks = [
        (above.partition(" ")[2] if above.lower().startswith("network") else "", each)
        for (above, *_), each in pairwise([[""], *sections])
        if each[0].lower().startswith("vertices") and not above.lower().startswith(_PAJEK_VALUES)
    ]
    title, *rows = _only(networks, path)
    count, *first_kind = map(int, title.split()[1:])
    listed = {words[0]: words[1:] for words in map(_words, rows)}
    if count > len(listed) + len(text):
        raise ValueError(f"it counts {count:,} vertices, which it cannot hold")
    vertices = {key: listed.get(key, []) for key in dict.fromkeys([*listed, *map(str, range(1, count + 1))])}
    vertices = listed if len(listed) == count else vertices
    plain = [f"*vertices {len(vertices)}", *(shlex.join([key, key, *words[1:]]) for key, words in vertices.items())]
    arcs = (shlex.join(arc) for each in sections for arc in _arcs(sum(first_kind), *each))
    graph = nx.parse_pajek([*plain, "*arcs", *arcs])
    for at, (key, words) in enumerate(vertices.items()):
        data = graph.nodes[key]
        for name in ("id", "x", "y", "shape"):
            data.pop(name, None)
        data |= ({"label": words[0]} if words else {}) | ({"bipartite": int(at >= first_kind[0])} if first_kind else {})
    return graph


def _arcs(first_kind: int, title: str, *rows: str) -> Iterator[list[str]]:
    """In a network of two kinds, a matrix's columns are the vertices that follow the `first_kind`."""
    kind = title.split()[0].lower()
    relation = ["type", named[1]] if (named := re.search(r':\d+\s+"(.+)"', title)) else []
    for at, words in enumerate(map(_words, rows), 1):
        if kind in ("arcs", "edges"):
            yield [*words[:2], words[2] if words[2:] else "", *words[3:], *relation]
        elif kind in ("arcslist", "edgeslist"):
            yield from ([words[0], other, "", *relation] for other in words[1:])
        elif kind == "matrix":
            cells = enumerate(words, 1 + first_kind)
            yield from ([str(at), str(other), cell, *relation] for other, cell in cells if float(cell))


def _words(line: str) -> list[str]:
    """Only double quotes join words: O'Neill is a name."""
    return [quoted or word for quoted, word in re.findall(r'"([^"]*)"|(\S+)', line)]


def _frame(rows: list[dict[str, Any]], defaults: dict[str, Any], path: Path, notes: Notes) -> pd.DataFrame:
    check_width(path.name, width := len(set(defaults).union(*rows)))
    check_size(path, len(rows) * (CELL_BYTES * width + len(str(defaults))))
    frame = pd.DataFrame([defaults | row for row in rows], dtype=object).drop(columns=[*_DRAWING], errors="ignore")
    frame = frame.mask(frame.eq("")).dropna(axis=1, how="all").apply(_with_lists)
    if nested := [name for name in frame if frame[name].map(_is_nested).any()]:
        notes.lines.append(f"Skipped in {path.name}, as nested or changing over time: {', '.join(nested)}.")
    for name in (name for name in frame if frame[name].map(type).eq(list).any()):  # GML has no list of one item.
        frame[name] = frame[name].map(lambda cell: cell if isinstance(cell, list) else [cell], na_action="ignore")
    return frame.drop(columns=nested)


def _is_nested(cell: Any) -> bool:
    return isinstance(cell, dict) or (
        isinstance(cell, list) and any(isinstance(it, dict | tuple | list) for it in cell)
    )


def _named(nodes: pd.DataFrame, ids: pd.Series, *, numbered: bool) -> pd.DataFrame:
    """With an `id`. Where the format only numbers its nodes, labels that are all different are that, as in NetworkX."""
    names = {folded(name): name for name in nodes}
    labels = nodes.get(names.get("label"))
    if labels is not None:
        texts = labels.dropna().map(str)
        is_id = "id" not in names and texts.nunique() == len(ids) and (numbered or (texts == ids).all())
        if is_id:
            return nodes.rename(columns={labels.name: "id"})
        nodes = nodes if "name" in names else nodes.rename(columns={labels.name: "name"})
    return nodes if "id" in names else nodes.assign(id=ids)


def _with_kinds(nodes: pd.DataFrame, path: Path, options: ImportOptions) -> pd.DataFrame:
    """The second kind of node of a bipartite graph is not people."""
    if "bipartite" not in nodes or {*nodes["bipartite"].map(str)} != {"0", "1"}:
        return nodes.assign(**{LABELS: None})
    if not options.via:
        raise two_kinds(path.name)
    labels = nodes["bipartite"].map(str).map({"0": options.label or USUAL_LABEL, "1": options.via})
    return nodes.drop(columns="bipartite").assign(**{LABELS: labels})


def two_kinds(file: str) -> ConfigError:
    return ConfigError(f"{file} ties people to nodes of a second kind. Name those with --via, as in --via Group.")


def _with_lists(cells: pd.Series) -> pd.Series:
    texts = cells.replace("", None).dropna()
    if pd.api.types.infer_dtype(texts) == "string" and len(texts) and texts.str.startswith("[").all():
        with suppress(ValueError):
            lists = texts.astype(object).map(json.loads)
            return cells if lists.map(_is_nested).any() else lists.reindex(cells.index)
    return cells
