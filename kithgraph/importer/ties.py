"""Ties, from a file of relationships or a file of memberships."""

from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from kithgraph.importer.directory import NO_ONE, SEVERAL, Directory, Positions
from kithgraph.importer.grid import IsHeader
from kithgraph.importer.headers import SOURCES, TARGETS, Header, property_name
from kithgraph.importer.keys import Keyring, key_texts, loose
from kithgraph.importer.options import ImportOptions, Notes, Stored
from kithgraph.importer.table import Table, knowing
from kithgraph.importer.values import as_text, read_properties
from kithgraph_core.errors import DataError
from kithgraph_core.name_screens import names_a_key
from kithgraph_core.vocabulary import HEADER_OF_PEOPLE, HEADER_OF_THINGS, words_of
from kithgraph_cypher.write.load_doubts import Doubt

MAX_TYPES = 100  # a column with more holds free text, not types
_DIRECTIONS = ("directed", "undirected")  # what Gephi calls a tie's type
DOUBTS = {
    NO_ONE: "names someone who is neither in the file nor stored. Correct it, or add that person.",
    SEVERAL: "has a name that several people share. Put the key of the one who is meant after it, in brackets.",
}
_NAMES_SHOWN = 10  # that are ambiguous, which fit a few lines


class FileTies(NamedTuple):
    """Ends are positions in keyrings. `properties` has a row a tie."""

    type: str
    source: Positions
    target: Positions
    properties: pd.DataFrame
    doubts: list[tuple[int, int, Doubt]]
    """Rows that cannot be trusted, with those of their ends that can, and -1 for the others."""


class Context(NamedTuple):
    key: str
    ring: Keyring


def knows_ties(options: ImportOptions) -> IsHeader:
    def knows(row: list[Header]) -> bool:
        named = [header.role == "END_ID" or header.is_called(*TARGETS, *_context_names(options)) for header in row]
        return any(named) and sum(bool(header.name or header.role) for header in row) > 1

    return knowing(knows)


def between_people(
    table: Table, people: Directory, label: str, space: str | None, options: ImportOptions, notes: Notes
) -> Iterator[FileTies]:
    """`space` is what the people's ids are the ids of, if their header says."""
    ends = [table.find("START_ID", *SOURCES), table.find("END_ID", *TARGETS)]
    first, second = [end for end in ends if end] if all(ends) else _unnamed_ends(table, people, notes)
    for header in (first, second):
        if kind := other_kind(header, space or (label if label == second.space else first.space)):
            raise needs_via(table.file, kind)
    table.drop_footer(first, notes)
    senders, named = _take_keys(table, first), each_named(_take_keys(table, second), people)
    source, target = (_found(texts, people, table.file, notes) for texts in (senders.loc[named.index], named))
    table.keep(named.index)
    return by_type(table, (first, second), source, target, "KNOWS", options, notes)


def each_named(texts: pd.Series, people: Directory) -> pd.Series:
    """Repeats a row for each person whom its cell lists, as the recipients of a message are listed.

    A comma separates only after an address, or between known people, since `IVEL, Ama` is one name.
    """
    lists = texts[texts.str.contains("[;,]")]
    lists = lists[people.ring.positions(lists) < 0].str.replace(r"(@[^\s,;]+)\s*,", r"\1;", regex=True)
    if lists.empty:
        return texts
    parts = _items(lists, "[;,]")
    are_known = pd.Series(people.positions(parts) >= 0, parts.index).groupby(level=0).transform("all")
    rest = _items(lists.drop(parts.index[are_known]), ";")
    listed = pd.concat([parts[are_known], rest])
    return pd.concat([texts.drop(listed.index), listed]).sort_index(kind="stable")


def _items(lists: pd.Series, marks: str) -> pd.Series:
    return lists.str.split(marks, regex=True).explode().astype("str").str.strip().loc[lambda items: items != ""]


def needs_via(file: str, kind: str, otherwise: str = "") -> DataError:
    return DataError(
        f"Ties join people, but a column of {file} holds ids of {kind} nodes. Add --via {kind}. "
        f"If they are people, head the two columns 'source' and 'target'. {otherwise}".strip()
    )


def memberships(
    table: Table, people: Directory, space: str | None, key: str, stored: Stored, options: ImportOptions, notes: Notes
) -> tuple[Context, Iterator[FileTies]]:
    """Ties from people to the context nodes that the file names, in whatever letter case."""
    label = str(options.via)
    group = table.find("END_ID", *_context_names(options)) or table.find(None, *TARGETS)
    member = table.find("START_ID", *SOURCES)
    if member is None:
        fitting = [header for header in _holding_keys(table, people) if header != group]
        member = fitting[0] if len(fitting) == 1 else table.find(None, key, "person", "person id")
    others = [header for header in _plain(table) if header != member]
    group = group or (others[0] if len(others) == 1 else None)
    if member is None or group is None:
        raise DataError(f"Cannot tell which columns of {table.file} to join. Head them '{key}' and '{label}'.")
    if space and member.space not in (None, space):
        member, group = group, member
        if member.space != space:
            raise DataError(f"The people are {space} nodes, but no column of {table.file} holds ids of those.")
    elif member.space == label != group.space:
        member, group = group, member
    _refuse_headless(table, [member], people)
    table.drop_footer(member, notes)
    if (group.kind or "").endswith("[]"):
        names = _items(as_text(table.columns[group]).dropna(), ";")
        table.keep(names.index)
        table.columns[group] = names
    source, names = _found(_take_keys(table, member), people, table.file, notes), _take_keys(table, group)
    context = context_of(names[source >= 0].dropna().drop_duplicates(), label, key, stored)
    target = context.ring.positions(names)
    return context, by_type(table, (member, group), source, target, "MEMBER_OF", options, notes)


def other_kind(header: Header, people: str | None) -> str | None:
    """What the column's ids are the ids of, if its header says that they are not the `people`'s."""
    if header.space:
        return header.space if people not in (None, header.space) else None
    named = HEADER_OF_THINGS.fullmatch(words_of(header.name))
    return named[1].title().replace(" ", "") if named else None


def may_name_people(header: Header) -> bool:
    is_a_role = HEADER_OF_PEOPLE.fullmatch(words_of(header.name)) and not other_kind(header, None)
    return bool(is_a_role) or names_a_key(header.name)


def kind_beside_a_key(*ends: Header) -> str | None:
    """Returns `Hobby` for `PersonId` and `HobbyId`: beside a person's key, ids that name no one are of another kind."""
    for key, other in (ends, ends[::-1]):
        kind, _, last = words_of(other.name).rpartition(" ")
        if names_a_key(key.name) and kind and last == "id" and not may_name_people(Header(f"{kind.split()[-1]} id")):
            return kind.title().replace(" ", "")
    return None


def _context_names(options: ImportOptions) -> list[str]:
    return [f"{options.via}{ending}" for ending in ("", " id", " name")] if options.via else []


def context_of(names: pd.Series, label: str, people_key: str, stored: Stored) -> Context:
    """Keyed by `name`, unless they are stored under the same key as people are."""
    types = stored.types(label)
    for key in (property_name(people_key, types), property_name("name", types)):
        keys = stored.keys(label, key) if key in types else ()
        is_stored = Keyring(names.iloc[:0], keys).positions(names) >= 0
        if is_stored.any():
            break
    new = names[~is_stored].sort_values()
    return Context(key, Keyring(new[~loose(new).duplicated()], keys))


def _plain(table: Table) -> list[Header]:
    return [header for header in table.columns if not (header.role or header.is_called("type", "weight"))]


def _holding_keys(table: Table, people: Directory) -> list[Header]:
    samples = {header: as_text(table.columns[header].dropna().iloc[:1000]) for header in _plain(table)}
    return [header for header, texts in samples.items() if 2 * (people.positions(texts) >= 0).sum() > len(texts)]


def _unnamed_ends(table: Table, people: Directory, notes: Notes) -> list[Header]:
    ends = _plain(table) if len(_plain(table)) == 2 else _holding_keys(table, people)
    _refuse_headless(table, ends, people)
    for pair in combinations(ends if len(ends) == 2 else _plain(table), 2):
        if kind := kind_beside_a_key(*pair):
            raise needs_via(table.file, kind)
    if len(ends) != 2:
        raise DataError(f"Cannot tell which two columns of {table.file} name people. Head them 'source' and 'target'.")
    notes.lines.append(f"Read {table.file} as ties from '{ends[0].name}' to '{ends[1].name}'.")
    return ends


def _refuse_headless(table: Table, ends: list[Header], people: Directory) -> None:
    if (people.positions(pd.Series([header.name for header in ends], dtype="str")) >= 0).any():
        raise DataError(f"{table.file} needs a header, but its first row is a tie. Add the line 'source,target'.")


def _take_keys(table: Table, header: Header) -> pd.Series:
    return key_texts(table.columns.pop(header), header.name or f":{header.role}", table.file)


def _found(texts: pd.Series, people: Directory, file: str, notes: Notes) -> Positions:
    found = people.positions(texts)
    name_ambiguous(texts[found == SEVERAL], file, notes)
    return found


def name_ambiguous(texts: pd.Series, where: str, notes: Notes) -> None:
    """`texts` is indexed by row."""
    if len(names := texts.drop_duplicates()):
        listed = ", ".join(f"'{name}' (row {row})" for row, name in names.iloc[:_NAMES_SHOWN].items())
        notes.lines.append(
            f"Ambiguous in {where}, since several people have the name: {listed}{', …' * (len(names) > _NAMES_SHOWN)}. "
            f"Ties skipped: {len(texts):,}. Put the key of the one who is meant after the name, in brackets."
        )


def by_type(
    table: Table,
    ends: tuple[Header, Header],
    source: Positions,
    target: Positions,
    default: str,
    options: ImportOptions,
    notes: Notes,
) -> Iterator[FileTies]:
    """A row of `table` may be repeated, once for each tie that it gives."""
    rows = table.rows
    header = table.find("TYPE", *([] if options.type else ["type"]))
    if header and not header.role and as_text(table.columns[header]).str.lower().isin(_DIRECTIONS).all():
        header = None
    default = options.type or default
    codes, kinds = np.zeros(len(rows), np.int8), [default]
    if header and len(rows):
        codes, kinds = pd.factorize(as_text(table.columns[header]).fillna(default))
    if len(kinds) > MAX_TYPES:
        raise DataError(
            f"A file may have {MAX_TYPES} relationship types, but {table.file} has {len(kinds):,}. "
            + (
                "Import it in parts."
                if header and header.role
                else "Give one --type to keep that column as a property."
            )
        )
    table.columns = {other: cells[~rows.duplicated()] for other, cells in table.columns.items() if other != header}
    properties = read_properties(table, rows.unique(), {}, options, notes).loc[rows]
    stray = (source < 0) | (target < 0)
    count_strays((source == NO_ONE) | (target == NO_ONE), table.file, rows, notes, 1)
    doubts = list(_doubts(table, ends, source, target))
    untyped = table.placed(table.doubts[header]) if header else {}
    stray[[at for at, doubt in untyped.items() if not doubt.start]] = True
    for code, kind in enumerate(kinds):
        keep = (codes == code) & ~stray
        # A row whose type cannot be read may be a tie of any type.
        more = [
            (source[at], -1, each._replace(start=None))
            for at, each in untyped.items()
            if each.covers(kind) and not keep[at]
        ]
        yield FileTies(kind, source[keep], target[keep], properties[keep], doubts + more)


def _doubts(
    table: Table, ends: tuple[Header, Header], source: Positions, target: Positions
) -> Iterator[tuple[int, int, Doubt]]:
    yield from ((-1, -1, doubt) for doubt in table.lost)
    for header in table.columns:
        yield from ((source[at], target[at], doubt) for at, doubt in table.placed(table.doubts[header]).items())
    yield from ((-1, target[at], doubt) for at, doubt in table.placed(table.doubts[ends[0]]).items())
    yield from ((source[at], -1, doubt) for at, doubt in table.placed(table.doubts[ends[1]]).items())
    for at in np.flatnonzero((source < 0) != (target < 0)):  # With neither end known, it is about other people.
        yield source[at], target[at], Doubt(table.file, table.rows[at], DOUBTS[min(source[at], target[at])])


def count_strays(stray: NDArray[np.bool_], where: str, rows: pd.Index, notes: Notes, enough: int) -> None:
    """If there are `enough` ties and all are stray, they are not these people's."""
    if len(stray) >= enough and stray.all():
        raise DataError(
            f"Ties name people by key, name or e-mail address, but none of the {len(stray):,} in {where} does. "
            "Check it, and --key."
        )
    if count := int(stray.sum()):
        notes.stray_ties += count
        notes.lines.append(
            f"Ties to unknown people skipped in {where}: {count:,}, first in row {rows[stray.argmax()]}."
        )
