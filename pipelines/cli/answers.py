"""A command's main table as its answer: in the terminal, on standard output, or in one file."""

import contextlib
import io
import os
import sys
from argparse import Namespace
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from beamlogs import UsageError
from beamlogs.model.options import format_of

from . import terminal

if TYPE_CHECKING:
    import polars as pl

    from beamlogs import Input

STANDARD_OUTPUT = "-"
DAMAGED = 3
REJECTS_SHOWN = 3


@dataclass(frozen=True)
class Answer:
    """Where the main table goes. With neither a file nor a format, it is shown to a person."""

    file: str | None = None
    format: str | None = None

    @property
    def is_shown(self) -> bool:
        return not (self.file or self.format)

    def give(self, batches: "Iterable[pl.DataFrame]", source: "Input") -> None:
        from beamlogs import export

        if self.file:
            export(batches, self.file, source=source)
        elif hasattr(sys.stdout, "buffer") and not sys.stdout.isatty():
            sys.stdout.flush()
            export(batches, sys.stdout.buffer, self.format)
        else:
            export(batches, text := io.BytesIO(), self.format)
            terminal.show_text(text.getvalue().decode())
        sys.stdout.flush()


def answer_of(settings: Namespace) -> Answer | None:
    """None if the flags ask for a folder."""
    if getattr(settings, "streaming", False) and (
        settings.output_file or settings.output in (None, STANDARD_OUTPUT)
    ):
        raise UsageError("a stream has no end at which to give one table: it needs --output DIR")
    if "output" not in settings:
        return None
    if settings.output_file:
        if settings.output:
            raise UsageError("give either --output or --output_file")
        _check_file(settings.output_file)
        return Answer(file=settings.output_file)
    if settings.output != STANDARD_OUTPUT:
        return None if settings.output else Answer()
    if settings.output_format == "parquet" and sys.stdout.isatty():
        raise UsageError("Parquet is no text: redirect it, or use --output_file FILE.parquet")
    return Answer(format=settings.output_format)


def _check_file(path: str) -> None:
    """Refuse now what would fail when the work is done."""
    format_of(path)
    if "://" in path:
        return
    place = folder = os.path.realpath(os.path.expanduser(path))
    if os.path.exists(place) and not os.path.isfile(place):
        raise UsageError(f"--output_file {path} is no plain file. `--output -` writes to a pipe.")
    while not os.path.exists(folder := os.path.dirname(folder)):
        pass
    if not (os.path.isdir(folder) and os.access(folder, os.W_OK)):
        raise UsageError(f"cannot write {path}: {folder} is no folder that you may write to")


def tell_totals(summary: dict[str, Any], rejects: Sequence[tuple[Any, ...]]) -> int:
    """On standard error, since standard output has the answer. Gives the exit status."""
    with contextlib.redirect_stdout(sys.stderr):
        terminal.show_lines(summary)
        for source, offset, _, line in rejects[:REJECTS_SHOWN]:
            terminal.show(f"  rejected at byte {offset:,} of {source}: {line[:200]}")
    terminal.warn(*summary["warnings"])
    return DAMAGED if summary["damaged_files"] else 0
