from datetime import UTC, date, datetime, timedelta, timezone

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kithgraph_core.spelling import AmbiguousError, MixedError, read_booleans, read_dates, read_numbers


def column(*texts):
    return pd.Series(texts, index=range(10, 10 + len(texts)), dtype=object)


def cells(series):
    assert series.index.tolist() == list(range(10, 10 + len(series)))
    return [None if pd.isna(value) else value for value in series.tolist()]


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["1", " -2 ", "+3", "0"], [1, -2, 3, 0]),
        (["52000.0", "N/A", "-", "#DIV/0!"], [52000, None, None, None]),
        (["123456789012345678", "NA"], [123456789012345678, None]),
        (["1.5", ".25", "1e-3", "-2.5E+2"], [1.5, 0.25, 0.001, -250.0]),
        (["0.125", "1.234"], [0.125, 1.234]),
        (["1,5", "1.234"], [1.5, 1234.0]),
        (["1,234", "1,234,567", "12,34,567"], [1234, 1234567, 1234567]),
        (["1\u202f234,50 €", "−7,25 €"], [1234.5, -7.25]),
        (["$52,000", "($1,200)", "-$5", "$-6"], [52000, -1200, -5, -6]),
        (["EUR 1'200.50", "3 EUR", "4-"], [1200.5, 3.0, -4.0]),
        (["7%", "12.5 %"], [0.07, 0.125]),
        (["85k", "$64.1K", "81000", "1.2M", "401k"], [85000, 64100, 81000, 1200000, 401000]),
        (["52,5 k€", "-3 k€"], [52500, -3000]),
        (["950", "1.2k", "30"], [950, 1200, 30]),
        (["85 kr", "9 kr"], [85, 9]),
    ],
)
def test_numbers(texts, expected):
    values = cells(read_numbers(column(*texts), "pay"))
    assert values == expected
    assert [*map(type, values)] == [*map(type, expected)]


@pytest.mark.parametrize(
    "texts",
    [["007", "12"], ["+4915112345678"], ["1" * 20], ["1" * 18, "0.5"], ["NA"], ["Sales", "4"], ["1.2.3"], ["12E4"], []],
)
def test_not_numbers(texts):
    assert read_numbers(column(*texts), "code") is None


@pytest.mark.parametrize("texts", [["401k", "none"], ["3M", "6M"], ["1.8m"], ["70kg"], ["4K", "HD", "SD"]])
def test_a_letter_after_digits_is_not_always_a_multiple(texts):
    assert read_numbers(column(*texts), "code") is None


@given(st.lists(st.integers(-(10**12), 10**12), min_size=1, max_size=5), st.sampled_from([",.", ".,", " ,", "'."]))
def test_any_amount_comes_back(cents, marks):
    texts = [f"{amount / 100:,.2f}".translate(str.maketrans(",.", marks)) for amount in cents]
    assert cells(read_numbers(column(*texts), "pay")) == [amount / 100 for amount in cents]


@pytest.mark.parametrize(
    ("reader", "texts", "error", "cause"),
    [
        (read_numbers, ["52,000", "61,500"], AmbiguousError, "decimals or thousands"),
        (read_numbers, ["52.000"], AmbiguousError, "decimals or thousands"),
        (read_numbers, ["7,5", "2.5"], MixedError, "decimal commas"),
        (read_numbers, ["$55", "€66"], MixedError, "more than one unit"),
        (read_numbers, ["55%", "0.5"], MixedError, "more than one unit"),
        (read_numbers, ["ask Ann", "1", "2", "3", "4"], MixedError, "1 of its 5"),
        (read_numbers, ["86k", "72", "90k"], MixedError, "may mean the same"),
        (read_dates, ["03/04/2020"], AmbiguousError, "day or the month"),
        (read_dates, ["13/04/2020", "04/13/2020"], MixedError, "one order"),
        (read_dates, ["2020-02-30", *["2020-02-03"] * 4], MixedError, "1 of its 5"),
        (read_dates, ["2020-02-03T10:00Z", "2020-02-03T10:00"], MixedError, "offset"),
    ],
)
def test_refusals_name_the_column_and_keep_values_private(reader, texts, error, cause):
    with pytest.raises(error, match=cause) as caught:
        reader(column(*texts), "field")
    assert "'field'" in caught.value.message
    assert texts[0] not in caught.value.message


def test_an_assumption_settles_only_what_is_open():
    assert cells(read_numbers(column("52,000"), "pay", ".")) == [52000]
    assert cells(read_numbers(column("52,125"), "pay", ",")) == [52.125]
    assert cells(read_numbers(column("1,5"), "pay", ".")) == [1.5]
    assert cells(read_dates(column("03/04/2020"), "day", False)) == [date(2020, 3, 4)]
    assert cells(read_dates(column("03/04/2020", "13/04/2020"), "day", False))[0] == date(2020, 4, 3)


@pytest.mark.parametrize(
    "form",
    [
        *("%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y", "%m/%d/%y", "%d.%m.%Y", "%d.%m.%y", "%d-%b-%y"),
        *("%d %B %Y", "%b %d, %Y", "%A, %B %d, %Y", "%Y-%m-%d %H:%M:%S", "%m/%d/%Y %I:%M %p"),
    ],
)
def test_dates(form):
    days = [date(1998, 3, 4), date(2021, 11, 30)]
    assert cells(read_dates(column(*(day.strftime(form) for day in days), "n/a"), "hired")) == [*days, None]


def test_times_keep_their_offset():
    values = cells(read_dates(column("2024-03-01T09:30:00+05:30", "9999-12-31 00:00 UTC"), "seen"))
    assert values == [datetime(2024, 3, 1, 4, tzinfo=UTC), datetime(9999, 12, 31, tzinfo=UTC)]
    assert values[0].tzinfo == timezone(timedelta(hours=5.5))


@pytest.mark.parametrize("texts", [["May"], ["2024"], ["1.2.10"], ["40-47-84"], ["3/4"]])
def test_not_dates(texts):
    assert read_dates(column(*texts), "note") is None


def test_booleans():
    assert cells(read_booleans(column("TRUE", "false ", "Yes", "N", "n/a"))) == [True, False, True, False, None]
    for texts in (["NO"], ["F"], ["F", "M"], ["1", "0"], ["yes", "no", "maybe"]):
        assert read_booleans(column(*texts)) is None
    assert cells(read_booleans(column("1", "0"), expected=True)) == [True, False]
