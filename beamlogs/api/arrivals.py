"""What has arrived in live input, for runs of `ingest` that follow one another.

A store tells by itself which lines of files are new. Those of pipes and Kafka are kept in growing
temporary files, which it then takes for logs like any other.
"""

import contextlib
import os
import tempfile
import time
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from ..io.access import PRIVATE
from ..io.pipes import is_pipe
from ..io.storages import Storages
from ..io.store.finding import store_at
from ..io.tasks import Piece
from .following import LiveBlock
from .ingesting import IngestStep
from .live_input import LiveInput

# Each run goes through all of such a file, so past this size it gives way to a new one.
_KEPT_BYTES = 64 << 20


class Arrivals:
    """An observer of `Following`. Use it in a `with` block."""

    wanted: Mapping[str, Iterable[str]] = {}

    def __init__(self, source: LiveInput, store: str) -> None:
        self._source, self._stored = source, dict[str, Any]()
        # If the store cannot be opened, the first run says why.
        with contextlib.suppress(OSError):
            self._stored = store_at(store, Storages()).ledger().positions
        # A file's rotations count from when it was first followed, so that a restart loses none.
        files = [
            os.path.abspath(path) for path in source.paths if not ("://" in path or is_pipe(path))
        ]
        self._began = {path: self._stored.get(path, time.time()) for path in files}
        self._folder = tempfile.TemporaryDirectory(prefix="beamlogs-input-")
        self._kept: dict[str, str] = {}
        # Since the last commit.
        self.lines = self.kept_bytes = 0

    def __enter__(self) -> "Arrivals":
        return self

    def __exit__(self, *raised: object) -> None:
        self._folder.cleanup()

    @property
    def start(self) -> Any:
        """For `Following`. What files hold already is left to the store's first run."""
        topic = self._source.topic
        return self._stored.get(topic.name, "start") if topic else "end"

    def __call__(self, block: LiveBlock) -> None:
        self.lines += block.totals.lines
        for each in block.segments:
            if not self._source.is_file(each.source):
                new = os.path.join(self._folder.name, str(time.monotonic_ns()))
                path = self._kept.setdefault(each.source, new)
                with open(path, "ab", opener=PRIVATE.opener) as file:
                    self.kept_bytes += file.write(each.data.removesuffix(b"\n") + b"\n")

    def step(
        self, position: dict[str, Any], new_step: Callable[[list[str]], IngestStep]
    ) -> IngestStep | None:
        """A run that takes all so far, if there is anything. `new_step` makes it of some paths."""
        kept = [Piece(path, name, os.path.getsize(path)) for name, path in self._kept.items()]
        paths = self._source.files_since(min(self._began.values(), default=0))
        if not (paths or kept):
            return None
        step, topic = new_step(paths), self._source.topic
        step.kept, step.positions = kept, {topic.name: position} if topic else self._began
        return step

    def committed(self) -> None:
        self.lines = self.kept_bytes = 0
        for name, path in list(self._kept.items()):
            if os.path.getsize(path) > _KEPT_BYTES:
                os.remove(self._kept.pop(name))
