"""Bytes read by the workers in this process. It only feeds the progress bar."""

from collections.abc import Callable

listeners: list[Callable[[int], None]] = []


def report_read(stored_bytes: int) -> None:
    for listener in listeners:
        listener(stored_bytes)
