"""What a person sees. Everything passes through `printable`, since much of it is logged text."""

import contextlib
import json
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from beamlogs.engine.news import listen
from beamlogs.model.totals import UNPARSED

_CELL_CHARACTERS = 44
_TABLES_NAMED, _FILES_NAMED = 10, 20
# The reasons in `filtered` that are no flag's name.
_LEFT_OUT = {
    "hits": "from access logs",
    "events": "from application or error logs",
    "repeated": "read from another store or from a log",
    "subrequests": "made by the CDN itself",
    "no_path": "no path to send",
    "interrupted": "not sent before Ctrl-C",
}


def printable(text: str) -> str:
    """The text with its control characters spelled out, line feeds too."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


class WithoutTracebacks:
    """Standard error for Beam's workers, which print each failure besides logging and sending it.

    A traceback may quote a log line, with its control characters.
    """

    def __init__(self, stream: Any) -> None:
        self._stream, self._has_dropped = stream, False

    def write(self, text: str) -> int:
        is_its_end, self._has_dropped = self._has_dropped, text.startswith("Traceback (most recent")
        if not (self._has_dropped or (is_its_end and text == "\n")):
            self._stream.write(text)
        return len(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


def say(message: str) -> None:
    print("\n".join(map(printable, message.split("\n"))), file=sys.stderr)


def warn(*warnings: str) -> None:
    for warning in warnings:
        say(f"warning: {warning}")


def show(line: str = "") -> None:
    encoding = sys.stdout.encoding or "utf-8"
    print(printable(line).encode(encoding, "backslashreplace").decode(encoding))


def show_text(text: str) -> None:
    """Whole lines: as they are for a program, and with no control characters for a terminal."""
    if sys.stdout.isatty():
        for line in text.split("\n")[:-1]:
            show(line.expandtabs())
    elif hasattr(sys.stdout, "buffer"):
        sys.stdout.flush()
        rest = memoryview(text.encode())
        while rest:
            # Under PYTHONUNBUFFERED a write may take only a part, and only the next one fails.
            rest = rest[sys.stdout.buffer.write(rest) :]
        sys.stdout.buffer.flush()
    else:
        sys.stdout.write(text)


def show_rows(columns: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
    cells = [list(columns), *([_cell(value) for value in row] for row in rows)]
    for index, column in enumerate(zip(*cells, strict=True)):
        numbers = all(_is_number(cell) for cell in column[1:])
        width = max(map(len, column))
        for row in cells:
            row[index] = row[index].rjust(width) if numbers else row[index].ljust(width)
    for row in cells:
        show("  ".join(row).rstrip())


def _is_number(cell: str) -> bool:
    return bool(re.fullmatch(r"(-?\d+(\.\d+)?)?", cell))


def _cell(value: Any) -> str:
    text = value if isinstance(value, str) else "" if value is None else json.dumps(value)
    if re.fullmatch(r"-?\d{1,15}\.\d{4,}", text):
        text = str(round(float(text), 3))
    text = printable(text[: _CELL_CHARACTERS + 1])
    return text if len(text) <= _CELL_CHARACTERS else text[: _CELL_CHARACTERS - 3] + "..."


def _count(number: int, plural: str) -> str:
    return f"{number:,} {plural.removesuffix('s') if number == 1 else plural}"


def show_lines(summary: dict[str, Any]) -> None:
    """What became of the input's lines."""
    kinds = ("records", "continued", "skipped", "rejected")
    shown = [kind for kind in kinds if summary[kind] or kind in ("records", "rejected")]
    show(f"{_count(summary['lines'], 'lines')}: " + ", ".join(_count(summary[k], k) for k in shown))
    for reason, count in summary["reject_reasons"].items():
        show(f"  {count:,} rejected: {reason}")
    for reason, count in summary["filtered"].items():
        show(f"  {_count(count, 'records')} left out: {_LEFT_OUT.get(reason, f'by --{reason}')}")
    if unparsed := summary.get("counts", {}).get(UNPARSED):
        show(f"  {unparsed:,} skipped unparsed, as they cannot match")
    if unread := summary.get("unread_files"):
        more, folder = len(unread) - _FILES_NAMED, unread[0][: unread[0].rfind("/") + 1]
        # The folder is said once.
        names = [unread[0], *(name.removeprefix(folder) for name in unread[1:_FILES_NAMED])]
        listed = ", ".join(names) + f" and {more:,} more" * (more > 0)
        show(f"  {_count(len(unread), 'files')} not read, as last changed too long ago: {listed}")


def show_totals(summary: dict[str, Any], folder: str) -> None:
    show_lines(summary)
    tables = ", ".join(
        f"{name} ({_count(rows, 'rows')})" for name, rows in summary["tables"].items()
    )
    if len(summary["tables"]) > _TABLES_NAMED:
        tables = f"{len(summary['tables'])} tables, which summary.json lists"
    show(f"Wrote {folder}: {tables}")
    warn(*summary["warnings"])


@contextlib.contextmanager
def progress_bar(total_bytes: int, after_reading: str) -> Iterator[Callable[[int], None]]:
    """It follows the steps that read, and yields a function for any other reader.

    Without a terminal nothing is drawn."""
    if not sys.stderr.isatty():
        yield lambda size: None
        return
    from rich import progress
    from rich.console import Console

    columns = (
        progress.SpinnerColumn(finished_text=" "),
        "{task.description}",
        progress.BarColumn(),
        progress.DownloadColumn(),
        progress.TimeElapsedColumn(),
    )
    with progress.Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        # One byte is held back, so that the spinner turns until the tables are written.
        task = bar.add_task("Reading", total=total_bytes + 1)

        def advance(size: int) -> None:
            done = min(bar.tasks[0].completed + size, total_bytes)
            bar.update(
                task, completed=done, description="Reading" if done < total_bytes else after_reading
            )

        with listen(int, advance):
            yield advance
