"""Terminal output that `replay` and `evaluate` share. Users' text is never read as markup."""

import math
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn
from rich.table import Table
from rich.text import Text

# Where standard error is a file or a pipe, progress is a line this often.
_LOG_EVERY_SECONDS = 10


def printable(text: str) -> str:
    """Escape what could steer the terminal, and what its encoding lacks."""
    safe = "".join(c if c >= " " and not "\x7f" <= c <= "\x9f" else repr(c)[1:-1] for c in text)
    encoding = sys.stdout.encoding or "utf-8"
    return safe.encode(encoding, "backslashreplace").decode(encoding)


def show_lines(lines: Iterable[str]) -> None:
    for line in lines:
        print(printable(line))


def show_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for position, title in enumerate(header):
        table.add_column(title, justify="right" if position else "left", overflow="fold")
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    # Only a terminal has an edge to wrap at.
    console = Console(width=None if sys.stdout.isatty() else 200)
    with console.capture() as drawn:
        console.print(table)
    print("\n".join(line.rstrip() for line in drawn.get().splitlines()))


def number_format(values: Iterable[float]) -> Callable[[float], str]:
    """One count of decimals for all these values: four digits, or enough to tell them apart."""
    values = list(values)
    scale = min(max(map(abs, values)), 10 * (max(values) - min(values)) or math.inf) or 1.0
    decimals = max(3 - math.floor(math.log10(scale)), 0)
    return lambda value: f"{value:z,.{decimals}f}" if decimals <= 9 else f"{value:.4g}"


@contextmanager
def progress() -> Iterator[Callable[[str, float], None]]:
    """Give a function that reports a task's name and the share done, on standard error."""
    if sys.stderr.isatty():
        label = TextColumn("{task.description}", markup=False)
        columns = label, BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
        with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
            task = bar.add_task("reading", total=1)
            yield lambda name, share: bar.update(task, description=printable(name), completed=share)
        return
    last = time.monotonic()

    def log(name: str, share: float) -> None:
        nonlocal last
        if time.monotonic() - last >= _LOG_EVERY_SECONDS:
            last = time.monotonic()
            print(f"{printable(name)}: {share:.0%}", file=sys.stderr)

    yield log
