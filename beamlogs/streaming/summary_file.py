"""A stream's running `summary.json`."""

import json
import threading
import time
from functools import cache
from typing import Any

from ..io.folder import SUMMARY, OutputFolder

# Cloud Storage allows one write a second to a name.
_PAUSE_SECONDS = 1.1


class SummaryFile:
    """A summary that comes too soon waits, and gives way to any later one."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._waiting: tuple[OutputFolder, dict[str, Any]] | None = None
        self._free_at = 0.0

    def write(self, folder: OutputFolder, summary: dict[str, Any]) -> None:
        with self._lock:
            has_timer, self._waiting = self._waiting is not None, (folder, summary)
            if (early := self._free_at - time.monotonic()) <= 0:
                self.flush()
            elif not has_timer:
                threading.Timer(early, self.flush).start()

    def flush(self) -> None:
        """If this fails in the timer's thread, the next `write` tries again, and raises."""
        with self._lock:
            if self._waiting:
                time.sleep(max(self._free_at - time.monotonic(), 0))
                folder, summary = self._waiting
                staged = folder.stage(json.dumps(summary, indent=2).encode() + b"\n", SUMMARY)
                folder.storage.move([(staged.path, folder.path(SUMMARY))])
                self._waiting, self._free_at = None, time.monotonic() + _PAUSE_SECONDS


@cache
def summary_file(root: str) -> SummaryFile:
    """One for each folder, as a runner may give each bundle to another copy of its step."""
    return SummaryFile()
