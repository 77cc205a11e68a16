"""GraphML, as yEd, APOC and others write it.

NetworkX's reader turns undirected ties round, drops APOC's labels and takes yEd's boxes for nodes, so it is not used.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any
from xml.etree.ElementTree import Element, fromstring

import networkx as nx

_TYPES: dict[str | None, Callable[[str], Any]] = {
    **dict.fromkeys(("int", "integer", "long"), int),
    **dict.fromkeys(("float", "double"), float),
    "boolean": lambda text: {"true": True, "1": True, "false": False, "0": False}[text.lower()],
}


def graphml_graphs(content: bytes) -> list[tuple[str, Any]]:
    """Returns each graph in the file with its name. Every tie runs from its source to its target, as written."""
    root = fromstring(content)
    if root.find(".//{*}hyperedge") is not None:
        raise ValueError("a tie joins two nodes, but it has hyperedges")
    keys = {key.attrib["id"]: key for key in root.iterfind("{*}key")}
    return [(each.get("id", ""), _graph(each, keys)) for each in root.iterfind("{*}graph")]


def _graph(element: Element, keys: dict[str, Element]) -> Any:
    graph = nx.MultiDiGraph()
    for kind in ("node", "edge"):
        theirs = (key for key in keys.values() if key.get("for", "all") in (kind, "all"))
        graph.graph[f"{kind}_default"] = dict(_value(key, it) for key in theirs for it in key.iterfind("{*}default"))
    boxes = {node: _data(node, keys).get("label") for node in element.iterfind(".//{*}node[@yfiles.foldertype]")}
    groups = {member: {"group": name} for box, name in boxes.items() for member in box.iterfind("{*}graph/{*}node")}
    for node in (node for node in element.iterfind(".//{*}node") if node not in boxes):
        graph.add_nodes_from([(node.attrib["id"], groups.get(node, {}) | _data(node, keys))])
    graph.add_edges_from(
        (it.attrib["source"], it.attrib["target"], _data(it, keys)) for it in element.iterfind(".//{*}edge")
    )
    graph.graph["boxes"] = {box.attrib["id"] for box in boxes}
    return graph


def _data(element: Element, keys: dict[str, Element]) -> dict[str, Any]:
    """APOC leaves a key undeclared if its values are of several types, and repeats labels and names for Gephi."""
    data = dict(_value(keys.get(it.attrib["key"], it), it) for it in element.iterfind("{*}data"))
    own = {name: element.attrib[name] for name in ("labels", "label") if name in element.attrib}
    if data.get("TYPE") in own.values():
        data = {name: value for name, value in data.items() if name not in ("TYPE", "label")}
    return own | {name: value for name, value in data.items() if value is not None}


def _value(key: Element, data: Element) -> tuple[str, Any]:
    """Of a drawing by yEd, only the label is kept."""
    if key.get("yfiles.type") or len(data):
        return "label", data.findtext(".//{*}NodeLabel") or data.findtext(".//{*}EdgeLabel")
    name = key.get("attr.name") or key.get("id") or key.attrib["key"]
    with suppress(ValueError, KeyError):
        return name, _TYPES[key.get("attr.type")](data.text or "")
    return name, data.text or ""
