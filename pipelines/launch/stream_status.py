"""Show a stream's running totals, and its warnings as they come."""

import contextlib
import sys
import threading
from collections.abc import Iterator
from typing import Any

from beamlogs import Results

from ..cli import terminal

_EVERY_SECONDS = 10


def status_line(summary: dict[str, Any]) -> str:
    until = summary["complete_until"]
    return (
        f"{summary['lines']:,} lines: {summary['rejected']:,} rejected, "
        f"{summary['filtered'].get('max_delay', 0):,} late. "
        + (f"Written until {until}." if until else "No window has closed yet.")
    )


@contextlib.contextmanager
def status_lines(results: Results) -> Iterator[None]:
    stopped = threading.Event()
    threading.Thread(target=_watch, args=(results, stopped), daemon=True).start()
    try:
        yield
    finally:
        stopped.set()


def _watch(results: Results, stopped: threading.Event) -> None:
    shown, warned = "", set[str]()
    while not stopped.wait(_EVERY_SECONDS):
        if not results.exist():
            continue
        summary = results.summary()
        if shown != (shown := status_line(summary)):
            terminal.show(shown)
            sys.stdout.flush()
        for warning in sorted(set(summary["warnings"]) - warned):
            terminal.say(f"warning: {warning}")
        warned.update(summary["warnings"])
