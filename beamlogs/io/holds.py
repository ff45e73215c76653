"""The locks that this process holds for its runs. A pipeline tells no one when it has failed.

So a hold ends with the first of these: its run publishes or is discarded, its owner is collected,
the thread that took it starts another run in that folder, or the process ends.
"""

import contextlib
import threading
import weakref
from typing import NamedTuple

from .locks import locked
from .storage import Storage

# A look at a lock holds it for a moment.
_GLANCE_SECONDS = 0.3


class _Hold(NamedTuple):
    run: str
    thread: threading.Thread
    release: weakref.finalize


_HOLDS: dict[str, _Hold] = {}


def hold(storage: Storage, path: str, run: str, owner: object) -> None:
    """Raises `Locked` if another run holds it."""
    earlier = _HOLDS.get(path)
    if earlier and (earlier.thread is threading.current_thread() or not earlier.thread.is_alive()):
        earlier.release()
    stack = contextlib.ExitStack()
    stack.enter_context(locked(storage, path, run, _GLANCE_SECONDS))
    _HOLDS[path] = _Hold(run, threading.current_thread(), weakref.finalize(owner, stack.close))


def release(path: str, run: str) -> None:
    if (held := _HOLDS.get(path)) and held.run == run:
        del _HOLDS[path]
        held.release()


def is_held_here(path: str) -> bool:
    return path in _HOLDS and _HOLDS[path].release.alive
