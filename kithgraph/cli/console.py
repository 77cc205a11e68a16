"""Terminal output. Results go to standard output; progress and errors to standard error."""

import math
import re
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from rich import box
from rich.console import Console
from rich.progress import BarColumn, ProgressColumn, SpinnerColumn, Task, TimeRemainingColumn
from rich.progress import Progress as Bar
from rich.table import Column, Table
from rich.text import Text

from kithgraph_core.progress import Measured, Progress

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")

_out = Console(markup=False, emoji=False, highlight=False)
_err = Console(markup=False, emoji=False, highlight=False, stderr=True)
_bars: list[Bar] = []
_turn = threading.Lock()  # Several threads may tell of their progress.


def _plain(text: str, style: str = "") -> Text:
    """Users' text as text: neither markup nor terminal escapes are obeyed."""
    return Text(_CONTROL.sub(lambda found: ascii(found[0])[1:-1], text), style)


def say(line: str = "", style: str = "") -> None:
    _make_room()
    _out.print(_plain(line, style), soft_wrap=True)


def aside(line: str) -> None:
    """For people, while standard output is for a program."""
    _err.print(_plain(line, "dim"), soft_wrap=True)


def complain(line: str) -> None:
    _err.print(_plain(f"Error: {line}", "red"), soft_wrap=True)


def table(headers: Sequence[str], rows: Iterable[Sequence[str]], numeric: Sequence[int] = ()) -> None:
    """Print `rows`; the columns at the positions in `numeric` are aligned right."""
    grid = Table(box=box.SIMPLE_HEAD, show_edge=False)
    for position, header in enumerate(headers):
        grid.add_column(_plain(header), justify="right" if position in numeric else "left", overflow="fold")
    for row in rows:
        grid.add_row(*map(_plain, row))
    _make_room()
    _out.print(grid)


@contextmanager
def progress() -> Iterator[Progress]:
    """On a terminal, a bar for the current stage, with the time left once that is known. Elsewhere, a line a stage."""
    if not _err.is_terminal:
        yield aside
        return
    columns = SpinnerColumn(), _Stage(Column(no_wrap=True, max_width=_err.width * 3 // 5)), BarColumn(), _TimeLeft()
    with Bar(*columns, console=_err, transient=True, redirect_stdout=False, speed_estimate_period=math.inf) as bar:

        def show(step: str) -> None:
            with _turn:
                _clear(bar)
                bar.add_task(step, total=None)

        def advance(share: float) -> None:
            with _turn:
                for task in bar.task_ids:
                    bar.update(task, total=1, completed=share)

        _bars.append(bar)
        try:
            yield Measured(show, advance)
        finally:
            _bars.remove(bar)


def _make_room() -> None:
    """A result takes the bar's line, until the next step."""
    for bar in _bars:
        with _turn:
            _clear(bar)
            bar.refresh()


def _clear(bar: Bar) -> None:
    for task in bar.task_ids:
        bar.remove_task(task)


class _Stage(ProgressColumn):
    def render(self, task: Task) -> Text:
        return _plain(task.description)


class _TimeLeft(TimeRemainingColumn):
    def render(self, task: Task) -> Text:
        return super().render(task).append(" left") if task.time_remaining else Text()
