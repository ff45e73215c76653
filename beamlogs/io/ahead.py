"""Work on the next blocks in other threads while the current one goes downstream."""

import os
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Generic, TypeVar

T = TypeVar("T")

# Each thread holds a block and its columns in memory, and past this the GIL limits the gain.
_MOST_THREADS = 8


class WorkAhead(Generic[T]):
    """Runs jobs in threads, and gives their results in order. NumPy and Polars free the GIL."""

    def __init__(self, most_threads: int = _MOST_THREADS) -> None:
        threads = min(os.cpu_count() or 1, most_threads)
        self._pool = ThreadPoolExecutor(threads, thread_name_prefix="beamlogs-ahead")
        # Several threads may finish together, so one more job waits for them.
        self._most_pending = threads + (threads > 1)
        self._pending: deque[Future[T]] = deque()

    def submit(self, job: Callable[[], T]) -> Iterator[T]:
        """Start a job, and give the results that must be taken to make room for it."""
        self._pending.append(self._pool.submit(job))
        while len(self._pending) > self._most_pending:
            yield self._pending.popleft().result()

    def drain(self) -> Iterator[T]:
        while self._pending:
            yield self._pending.popleft().result()
        self.close()

    def close(self) -> None:
        self._pool.shutdown(wait=False, cancel_futures=True)
