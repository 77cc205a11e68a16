"""Terminal output. Results go to standard output; progress and errors to standard error."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

from rich import box
from rich.console import Console, Group
from rich.live import Live
from rich.spinner import Spinner
from rich.table import Table
from rich.text import Text

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")

_out = Console(markup=False, emoji=False, highlight=False)
_err = Console(markup=False, emoji=False, highlight=False, stderr=True)
_spinners: list[Live] = []


def _plain(text: str, style: str = "") -> Text:
    """Users' text as text: neither markup nor terminal escapes are obeyed."""
    return Text(_CONTROL.sub(lambda found: ascii(found[0])[1:-1], text), style)


def say(line: str = "", style: str = "") -> None:
    for live in _spinners:  # A result takes the spinner's line, until the next step.
        live.update(Group(), refresh=True)
    _out.print(_plain(line, style), soft_wrap=True)


def complain(line: str) -> None:
    _err.print(_plain(f"Error: {line}", "red"), soft_wrap=True)


def table(headers: Sequence[str], rows: Iterable[Sequence[str]], numeric: Sequence[int] = ()) -> None:
    """Print `rows`; the columns at the positions in `numeric` are aligned right."""
    grid = Table(box=box.SIMPLE_HEAD, show_edge=False)
    for position, header in enumerate(headers):
        grid.add_column(_plain(header), justify="right" if position in numeric else "left", overflow="fold")
    for row in rows:
        grid.add_row(*map(_plain, row))
    _out.print(grid)


@contextmanager
def progress() -> Iterator[Callable[[str], None]]:
    """A callback that shows the current step: a spinner on a terminal, else a line a step."""
    if _err.is_terminal:
        with Live(console=_err, transient=True, redirect_stdout=False) as live:
            spinner = Spinner("dots")

            def show(step: str) -> None:
                spinner.update(text=_plain(step))
                live.update(spinner)

            _spinners.append(live)
            try:
                yield show
            finally:
                _spinners.remove(live)
    else:
        yield lambda step: _err.print(_plain(step, "dim"), soft_wrap=True)
