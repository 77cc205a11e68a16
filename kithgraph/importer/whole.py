"""The nodes and ties of a whole graph, sorted by label: the people's, and each of the context."""

from collections.abc import Iterator

import pandas as pd

from kithgraph.importer.headers import Header
from kithgraph.importer.networks import END, LABELS, NODE, START, TYPE, GraphFile
from kithgraph.importer.options import ImportOptions, Notes
from kithgraph.importer.people import key_column
from kithgraph.importer.table import Table, table_of
from kithgraph.importer.ties import FileTies, by_type
from kithgraph.importer.values import as_text
from kithgraph_core.errors import ConfigError, DataError
from kithgraph_core.name_screens import label_precedence
from kithgraph_core.naming import OWN_LABELS, USUAL_KEY, USUAL_LABEL
from kithgraph_core.selection import Relation

_PEOPLE = ""
"""In place of their label, which may yet be recalled."""


class WholeGraph:
    def __init__(self, network: GraphFile, options: ImportOptions, notes: Notes) -> None:
        self._options, self._notes = options, notes
        nodes, self._ties = table_of(network.nodes, notes), table_of(network.ties, notes)
        self._ids = as_text(nodes.columns.pop(Header(NODE)))
        if not len(self._ids) or not self._ids.is_unique:
            raise DataError(f"{nodes.file} has no nodes, or one of them twice. Export it again.")
        texts = as_text(nodes.columns.pop(Header(LABELS))).fillna("")
        sets = {text: [label for label in text.split(":") if label] for text in texts.unique()}
        sets = {text: labels for text, labels in sets.items() if {*labels}.isdisjoint(OWN_LABELS)}
        self.label = _people_label(nodes.file, [*sets.values()], options.label)
        self._kinds = texts.map({text: _kind(labels, self.label) for text, labels in sets.items()}).dropna()
        tables = {kind: nodes.part(rows) for kind, rows in self._kinds.groupby(self._kinds).groups.items()}
        self.people, self.context = tables.pop(_PEOPLE), tables
        if self.label:
            self.people.add(Header("", role="LABEL"), texts[self.people.rows].str.strip(":").str.replace(":", ";"))

    def key_of(self, table: Table, named: str | None, earlier: str | None) -> Header:
        """A key of the nodes' own if each has one, and else their number in the file."""
        header = key_column(table, named, earlier) or (None if table is self.people else table.find(None, "name"))
        if named and not header:
            raise ConfigError(f"No one in {table.file} has a property '{named}'. Name another key, or none.")
        if header and (
            named or header.is_called(USUAL_KEY) or as_text(table.columns[header]).nunique() == len(table.rows)
        ):
            return header
        table.add(header := Header(USUAL_KEY), self._ids[table.rows])
        return header

    def ties(self, label: str) -> Iterator[tuple[Relation, FileTies]]:
        """Their ends are positions among the nodes of their label."""
        table, ends = self._ties, (Header(START), Header(END))
        if table.rows.empty:
            return
        nodes = pd.DataFrame({"kind": self._kinds, "at": self._kinds.groupby(self._kinds).cumcount()})
        nodes = nodes.set_axis(self._ids[nodes.index])
        source, target = (nodes.reindex(as_text(table.columns.pop(end))).set_axis(table.rows) for end in ends)
        if strays := int((source["at"].isna() | target["at"].isna()).sum()):
            self._notes.stray_ties += strays
            self._notes.lines.append(f"Ties to nodes that {table.file} does not list, skipped: {strays:,}.")
        if Header(TYPE) in table.columns:
            table.add(Header("", role="TYPE"), table.columns.pop(Header(TYPE)))
        for kinds, rows in source.groupby([source["kind"], target["kind"]]).groups.items():
            if pd.notna([*kinds]).all():
                first, second = (each["at"][rows].to_numpy("int32") for each in (source, target))
                usual = "MEMBER_OF" if any(kinds) else "KNOWS"
                for ties in by_type(table.part(rows), ends, first, second, usual, self._options, self._notes):
                    yield Relation(kinds[0] or label, ties.type, kinds[1] or label), ties


def _people_label(file: str, sets: list[list[str]], wanted: str | None) -> str | None:
    """None if no node has a label."""
    every = sorted({label for labels in sets for label in labels})
    shared = [label for label in every if all(label in labels for labels in sets if labels)]
    found = [label for label in every if label == wanted] or shared
    found = found or [label for label in every if not wanted and label.casefold() == USUAL_LABEL.casefold()]
    if every and not found:
        raise ConfigError(f"{file} has the labels {', '.join(every)}. Say which is the people's with --label.")
    if not sets:
        raise DataError(f"{file} has no people. Check the export.")
    return USUAL_LABEL if USUAL_LABEL in found else next(iter(found), None)


def _kind(labels: list[str], people: str | None) -> str:
    if not labels:
        return "Node" if people else _PEOPLE
    return _PEOPLE if people in labels else min(labels, key=label_precedence)
