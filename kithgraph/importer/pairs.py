"""Whether a file that was given alone lists ties, where its header does not call them a source and a target."""

import pandas as pd

from kithgraph.importer.grid import HEADER_WITHIN, Grid
from kithgraph.importer.headers import Header
from kithgraph.importer.options import ImportOptions, Stored
from kithgraph.importer.table import tidy
from kithgraph.importer.ties import kind_beside_a_key, may_name_people, needs_via, other_kind
from kithgraph.importer.values import as_text
from kithgraph_core.errors import DataError
from kithgraph_core.name_screens import names_a_key
from kithgraph_core.naming import USUAL_KEY
from kithgraph_core.person_names import naming_properties
from kithgraph_core.spelling.dates import dates_among, last_year
from kithgraph_core.vocabulary import SIDES, TIE_PROPERTIES, words_of

_TIE_COLUMNS = 8  # a file of ties seldom has more, and looking for dates in thousands would be slow
_AS_PEOPLE = "If its rows are people, name their key with --key, after adding a column of ids if there is none."


def as_pairs(grid: Grid, options: ImportOptions, stored: Stored) -> Grid | None:
    """Returns the file headed as ties, or None if it lists people. A file that could be either is refused."""
    headers = dict(enumerate(map(Header.parse, grid.header)))
    plain = {at: it for at, it in headers.items() if it.name and not _may_describe_a_tie(grid, at)}
    if len(plain) < 2 or options.links or all(_is_known(it, stored) for it in [*plain.values()][:2]):
        return None
    if not (ends := _sided(plain)):
        ends = sorted([*plain][:2], key=lambda at: (not names_the_row(plain[at]), bool(other_kind(plain[at], None))))
        if not _are_ends(grid, ends, [it for at, it in plain.items() if at not in ends], options):
            return None
        ends = ends if options.via else sorted(ends)  # Between people, a tie runs from the left column to the right.
    names = dict(zip(ends, ("source", "target"), strict=True))
    return grid._replace(header=[names.get(at, cell) for at, cell in enumerate(grid.header)])


def _sided(headers: dict[int, Header]) -> list[int]:
    """Finds the columns that are called like `from_user` and `to_user`, or `person1` and `person2`."""
    words = {at: {*words_of(it.name).split()} - {"id"} for at, it in headers.items()}
    sided = [
        [at for at in words if words[at] & side and names_a_key(" ".join([*words[at] - side, "id"]))] for side in SIDES
    ]
    is_roster = any(names_the_row(it) and not it.is_called(USUAL_KEY) for it in headers.values())
    return [each[0] for each in sided] if all(sided) and not is_roster else []


def _are_ends(grid: Grid, ends: list[int], rest: list[Header], options: ImportOptions) -> bool:
    """Whether two columns are the ends of ties. A file of people names each once, and has more to say of them."""
    one, other = (Header.parse(grid.header[at]) for at in ends)
    first, second = (texts_of(grid, at) for at in ends)
    repeats, is_named = not first.is_unique, names_the_row(one)
    signs_of_ties = repeats + (not is_named)  # Each further column weighs against them.
    if any(map(names_the_row, rest)) or signs_of_ties < min(len(rest), 2):
        return False
    kind = kind_beside_a_key(one, other)
    kind = kind or (other_kind(other, None) if repeats and may_name_people(one) and not rest else None)
    if options.via and (kind or other.is_called(options.via)):
        return True
    if kind and len(rest) <= repeats:
        raise needs_via(grid.file, kind, _AS_PEOPLE)
    are_shared = second[second != first.reindex(second.index)].isin(first).any()
    if _are_numbers(second) and not may_name_people(other):  # Small numbers, such as levels, are also someone's id.
        are_shared &= not (is_named or rest[1:]) and (repeats or not (rest or may_name_people(one)))
    elif rest[1:]:  # Two columns of answers, or of cities, often agree within a row, and the ends of a tie do not.
        are_shared &= first.nunique() > 2 and not second.eq(first).any()
    are_people = are_shared or (not rest and may_name_people(other) and not names_the_row(other))
    are_alike = (
        signs_of_ties == 2 and not (rest or names_the_row(other)) and _are_numbers(first) == _are_numbers(second)
    )
    if not (are_people or are_alike):
        return False
    if options.type or options.via or (are_people and signs_of_ties > len(rest)):
        return True
    raise DataError(
        f"{grid.file} may list people, or ties between '{one.name}' and '{other.name}'. If its rows are ties, name "
        f"their type, as in --type REPORTS_TO. {_AS_PEOPLE}"
    )


def _are_numbers(texts: pd.Series) -> bool:
    return bool(texts.str.fullmatch(r"[-+0-9.,]+").all())


def names_the_row(header: Header) -> bool:
    """Whether a column holds the key, the name or the address of the person whom a row describes."""
    return header.is_called(USUAL_KEY) or names_a_key(header.name) or bool(naming_properties([header.name]))


def texts_of(grid: Grid, column: int) -> pd.Series:
    return as_text(tidy(grid.body[column])).dropna()


def _may_describe_a_tie(grid: Grid, column: int) -> bool:
    """Whether a column is as likely to describe a tie as a person, as a date or a weight is."""
    if column >= _TIE_COLUMNS:
        return False
    texts = as_text(grid.body[column].iloc[:HEADER_WITHIN]).dropna()
    has_dates = any(len(dates_among(texts, day_first, last_year())) for day_first in (True, False))
    return has_dates or Header.parse(grid.header[column]).is_called(*TIE_PROPERTIES)


def _is_known(header: Header, stored: Stored) -> bool:
    """Whether an earlier import took this column for a property of people, or for a link."""
    return any(header.is_called(*it.links, it.key, *stored.types(label)) for label, it in stored.earlier.items())
