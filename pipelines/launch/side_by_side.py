"""Run jobs in threads that end together: once one fails, or Ctrl-C comes, the others stop too."""

import ctypes
import queue
import sys
import threading
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

T = TypeVar("T")

_PATIENCE_SECONDS = 0.1


def side_by_side(jobs: Sequence[Callable[[], T]]) -> list[T]:
    """Their results, in any order. No job is still running when it returns or raises."""
    if len(jobs) == 1:
        return [jobs[0]()]
    ended: queue.SimpleQueue[tuple[Any, BaseException | None]] = queue.SimpleQueue()

    def run(job: Callable[[], T]) -> None:
        try:
            ended.put((job(), None))
        except BaseException as error:  # noqa: BLE001 (the caller's thread raises it)
            ended.put((None, error))

    threads = [threading.Thread(target=run, args=(job,), daemon=True) for job in jobs]
    try:
        for thread in threads:
            thread.start()
        results: list[T] = []
        while len(results) < len(threads):
            try:
                # Under Polars' handler of Ctrl-C, a wait with no limit would just go on.
                result, error = ended.get(timeout=_PATIENCE_SECONDS)
            except queue.Empty:
                continue
            if error:
                raise error
            results.append(result)
        return results
    except BaseException:
        _interrupt(threads)
        raise


def _interrupt(threads: list[threading.Thread]) -> None:
    """As Ctrl-C does the main thread. A step may swallow one, so it is repeated."""
    # Python would print each that lands in a finalizer.
    usual, sys.unraisablehook = sys.unraisablehook, lambda ignored: None
    try:
        while running := [thread for thread in threads if thread.is_alive()]:
            for thread in running:
                number, stop = (
                    ctypes.c_ulong(thread.ident or 0),
                    ctypes.py_object(KeyboardInterrupt),
                )
                ctypes.pythonapi.PyThreadState_SetAsyncExc(number, stop)
            running[0].join(_PATIENCE_SECONDS)
    finally:
        sys.unraisablehook = usual
