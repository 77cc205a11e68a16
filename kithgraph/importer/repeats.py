"""Files that list people several times, though no option says so. They are never taken for so many people."""

import pandas as pd

from kithgraph.importer.headers import Header
from kithgraph.importer.options import ImportOptions
from kithgraph.importer.table import Table
from kithgraph.importer.values import as_text
from kithgraph_core.date_names import is_latest, names_a_beginning, names_an_arrival, names_an_end
from kithgraph_core.errors import DataError
from kithgraph_core.name_screens import names_a_key
from kithgraph_core.naming import folded
from kithgraph_core.person_names import name_properties, naming_properties
from kithgraph_core.vocabulary import LASTING_FACT, PERIOD, words_of

_REPEATED = 0.25  # of the rows must repeat someone, which is far more than a roster's namesakes and slips do
_SAME_DAY = 0.02  # of the repeats may fall on the same day as an earlier one, as namesakes' rows do
_AGREE, _BY_CHANCE = 0.8, 0.6  # One person's rows agree in a column this often, where any two agree at most so often.
_SHARED_COLUMNS = 2  # that a file of ties seldom has in common with the people's file, beside their key


class ClearlyDatedError(DataError):
    """People are repeated, and only `column` can say from when each row holds."""

    def __init__(self, file: str, column: str) -> None:
        super().__init__(f"{file} has several rows a person. Import it with --dated {column}.")
        self.column = column


def refuse_repeats(table: Table, key: Header, options: ImportOptions) -> None:
    """Raises `ClearlyDatedError` if the key repeats by date, and refuses rows that only their number tells apart."""
    keys = as_text(table.columns[key])
    if keys.hasnans:
        return
    if not keys.is_unique:
        dates = [each for each in _dates(table) if _are_one_persons(table, keys, each)]
        dates = [each for each in dates if not names_an_arrival(each.name)] or dates
        if len(dates) == 1 and not options.relationships:
            raise ClearlyDatedError(table.file, dates[0].name)
        return
    names = [each.name for each in table.columns]
    identities = [[name] for name in names if name != key.name and names_a_key(name)] + [name_properties(names)]
    for identity in (each for each in identities if each and not options.as_people):
        who = pd.concat([_texts(table, name) for name in identity], axis=1).dropna()
        who = who.groupby([*who], sort=False).ngroup()
        if who.duplicated().sum() < max(2, _REPEATED * len(keys)):
            continue
        for each in (each for each in _dates(table) if PERIOD.search(words_of(each.name))):
            days = as_text(table.columns[each])[who.index]
            is_a_panel = pd.concat([who, days], axis=1).duplicated().sum() <= _SAME_DAY * who.duplicated().sum()
            if is_a_panel and (
                names_a_key(identity[0]) or days.nunique() <= who.value_counts().max() or _agree(table, who, identity)
            ):
                told = f"--key {identity[0]}" if not identity[1:] else "an id for each person"
                raise DataError(
                    f"{table.file} has {len(keys):,} rows, but they seem to be {who.nunique():,} people at different "
                    f"times. Import it with {told} and --dated {each.name}. If each row is a person, add --yes."
                )


def refuse_history_as_ties(people: Table, key: Header | None, second: Table) -> None:
    """Refuses a second file that holds the people's own columns by date, and so would make a tie of every row."""
    ours = {folded(each.name) for each in people.columns if each.name and each != key}
    shared = [each for each in second.columns if folded(each.name) in ours and each not in _dates(second)]
    if (
        key
        and key.name
        and second.find(None, key.name)
        and len(shared) >= _SHARED_COLUMNS
        and (dates := _dates(second))
    ):
        raise DataError(
            f"{second.file} has people's own columns by date, so it is their history and not a file of ties. Add "
            f"--dated {dates[0].name}. If its rows are ties, head their two ends 'source' and 'target'."
        )


def _texts(table: Table, name: str) -> pd.Series:
    return next(as_text(cells) for header, cells in table.columns.items() if header.name == name).rename(name)


def _dates(table: Table) -> list[Header]:
    """The columns that are filled in every row, and are named as the day from which it holds."""
    named = (each for each in table.columns if names_a_beginning(each.name) or PERIOD.search(words_of(each.name)))
    return [
        each
        for each in named
        if not (is_latest(each.name) or names_an_end(each.name) or "birth" in words_of(each.name))
        and as_text(table.columns[each]).str.contains(r"[12][0-9]{3}|[0-9][-/.][0-9]|^[0-9]{5}$", na=False).all()
    ]


def _are_one_persons(table: Table, keys: pd.Series, dated: Header) -> bool:
    """Whether the rows of a key are one person's on different days, and not two people's who were given one id."""
    rows = pd.DataFrame({"key": keys, "day": as_text(table.columns[dated])})
    if rows.duplicated().sum() > _SAME_DAY * keys.duplicated().sum():
        return False
    names = [each.name for each in table.columns]
    lasting = [name for name in names if LASTING_FACT.fullmatch(words_of(name)) and not names_an_arrival(name)]
    differing = (_texts(table, name).groupby(keys).nunique() > 1 for name in {*naming_properties(names), *lasting})
    if any(each.sum() > _SAME_DAY * keys[keys.duplicated()].nunique() for each in differing):
        return False
    ends = [cells for header, cells in table.columns.items() if names_an_end(header.name)]
    # Rows that go by the day of arrival are stays, of which only one can be open.
    return not names_an_arrival(dated.name) or any((each.isna().groupby(keys).sum() <= 1).all() for each in ends)


def _agree(table: Table, who: pd.Series, identity: list[str]) -> bool:
    """Whether the rows of one name have more in common than namesakes would, such as a hire date or a department."""
    for cells in (as_text(cells)[who.index] for header, cells in table.columns.items() if header.name not in identity):
        chance = (cells.value_counts(normalize=True) ** 2).sum()
        if chance <= _BY_CHANCE and (cells == cells.groupby(who).shift())[who.duplicated()].mean() >= _AGREE:
            return True
    return False
