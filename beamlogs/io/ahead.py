"""Work on the next blocks in other threads while the current one goes downstream."""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Generic, TypeVar
from weakref import WeakSet

from ..engine.threads import cores

T = TypeVar("T")

# Each thread holds a block and its columns in memory, and past this the GIL limits the gain.
_MOST_THREADS = 8
# Those of this process that are at work. They share its cores.
_busy: WeakSet["WorkAhead"] = WeakSet()


class WorkAhead(Generic[T]):
    """Runs jobs in threads, and gives their results in order. NumPy and Polars free the GIL."""

    def __init__(self) -> None:
        self._cores = min(cores(), _MOST_THREADS)
        self._pool = ThreadPoolExecutor(self._cores, thread_name_prefix="beamlogs-ahead")
        self._pending: deque[Future[T]] = deque()

    def submit(self, job: Callable[[], T]) -> Iterator[T]:
        """Start a job, and give the results that must be taken to make room for it."""
        _busy.add(self)
        share = self._cores // len(_busy)
        if share <= 1:
            # With no core to spare, the block is best used while it is in this one's cache.
            yield from self._take(0)
            yield job()
            return
        self._pending.append(self._pool.submit(job))
        # Several threads may finish together, so one more job waits for them.
        yield from self._take(share + 1)

    def drain(self) -> Iterator[T]:
        yield from self._take(0)
        self.close()

    def close(self) -> None:
        _busy.discard(self)
        self._pool.shutdown(wait=False, cancel_futures=True)

    def _take(self, left: int) -> Iterator[T]:
        while len(self._pending) > left:
            yield self._pending.popleft().result()
