"""Shorten a command's run in ways that only the owner of a process may."""

import atexit
import ctypes
import gc
import importlib
import mmap
import os
import platform
import sys

_M_TRIM_THRESHOLD, _M_TOP_PAD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -2, -3, -8
_USUAL_PAD, _HEAP_BYTES = 128 << 10, 512 << 20
_JEMALLOC = "narenas:1,oversize_threshold:0,dirty_decay_ms:30000"


def start_up(module: str) -> None:
    """Import the slow module that a run needs. A program that has Polars is left as it is."""
    if "polars" in sys.modules:
        return
    _reuse_buffers()
    # Large pages spare Polars most of its page faults. NumPy's idle threads would spin.
    os.environ.setdefault("POLARS_THP", "1" if sys.platform == "linux" else "0")
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Else Polars gives large arrays back to the kernel at once, and each thread has a heap.
    # A parent that has imported Polars hands its own settings down, and the later ones win.
    inherited = os.environ.get("_RJEM_MALLOC_CONF")
    os.environ["_RJEM_MALLOC_CONF"] = f"{inherited},{_JEMALLOC}" if inherited else _JEMALLOC
    # A thread that is back from Polars would wait 5 ms for one that runs Python.
    sys.setswitchinterval(0.0002)
    # Imports leave no garbage, but would have the collector search for it again and again.
    gc.disable()
    importlib.import_module(module)
    gc.freeze()
    gc.enable()
    # Its last search, as Python ends, takes a tenth of a second and frees nothing that matters.
    atexit.register(gc.freeze)


def _reuse_buffers() -> None:
    """Else glibc gives each block's arrays back to the kernel, which must clear them again."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_THRESHOLD, 32 << 20)
        libc.mallopt(_M_TRIM_THRESHOLD, _HEAP_BYTES + (128 << 20))
        libc.mallopt(_M_ARENA_MAX, 1)
        os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
        _ask_for_large_pages(libc)


def _ask_for_large_pages(libc: ctypes.CDLL) -> None:
    """Grow the heap at once, so that one piece of advice covers it. Unused, it takes no memory.

    Each pass over a block would else miss the processor's table of pages every few lines.
    """
    libc.malloc.restype = libc.sbrk.restype = ctypes.c_void_p
    libc.mallopt(_M_TOP_PAD, _HEAP_BYTES)
    libc.free(ctypes.c_void_p(libc.malloc(16 << 20)))
    libc.mallopt(_M_TOP_PAD, _USUAL_PAD)
    libc.madvise(ctypes.c_void_p(libc.sbrk(0) - _HEAP_BYTES), _HEAP_BYTES, mmap.MADV_HUGEPAGE)
