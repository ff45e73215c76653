"""Shorten a command's run in ways that only the owner of a process may."""

import ctypes
import gc
import importlib
import os
import platform
import sys
from argparse import Namespace
from types import ModuleType
from typing import Any

from ..launch.internals import remember_answers, sample_often, spare_local_steps

# Beam imports each of these if it is installed, which is half of its import time. They come with
# its extras, so it is made to do without them.
_OPTIONAL = (
    *("google.cloud", "google.auth", "google.api_core", "apitools", "boto3", "azure", "pandas"),
    *("apache_beam.io.gcp.bigquery", "apache_beam.io.hadoopfilesystem"),
)
# It insists on these, though a local run has no use for them.
_POSTPONED = (
    *(f"apache_beam.io.{name}io" for name in ("avro", "mongodb", "parquet", "tfrecord")),
    *("apache_beam.internal.http_client", "fastavro"),
)
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8


def start_up(settings: Namespace, module: str) -> None:
    """Import the slow module that a run needs. A program that has Beam already is left as it is."""
    if "apache_beam" in sys.modules:
        return
    _reuse_buffers()
    # Large pages spare Polars most of its page faults. NumPy's idle threads would spin.
    os.environ.setdefault("POLARS_THP", "1" if sys.platform == "linux" else "0")
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Else Polars gives large arrays back to the kernel at once, and each thread has a heap.
    os.environ.setdefault("_RJEM_MALLOC_CONF", "narenas:1,oversize_threshold:0,dirty_decay_ms:5000")
    # A thread that is back from Polars would wait 5 ms for one that runs Python.
    sys.setswitchinterval(0.0002)
    # Imports leave no garbage, but would have the collector search for it again and again.
    gc.disable()
    if module == "beamlogs.transforms" and _stays_local(settings):
        _import_lean_beam()
        remember_answers()
        spare_local_steps()
        sample_often()
    importlib.import_module(module)
    gc.freeze()
    gc.enable()


def _import_lean_beam() -> None:
    stand_ins: dict[str, Any] = dict.fromkeys(_OPTIONAL)
    stand_ins |= {name: _StandIn(name) for name in _POSTPONED}
    absent = stand_ins.keys() - sys.modules.keys()
    sys.modules.update({name: stand_ins[name] for name in absent})
    try:
        importlib.import_module("apache_beam")
    finally:
        for name in absent:
            del sys.modules[name]


class _StandIn(ModuleType):
    """Stands for a module while Beam is imported. A function taken from it imports the real one."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)

        def call(*args: Any, **kwargs: Any) -> Any:
            return getattr(importlib.import_module(self.__name__), name)(*args, **kwargs)

        return call


def needs_no_pipeline(settings: Namespace) -> bool:
    """Whether a query in this process can do all that the flags ask."""
    given = vars(settings)
    return _stays_local(settings) and not any(map(given.get, ("geo_db", "asn_db", "assign")))


def _stays_local(settings: Namespace) -> bool:
    given = vars(settings)
    local_runner = (given.get("runner") or "direct").lower().startswith("direct")
    paths = {name: value for name, value in given.items() if name not in ("where", "column")}
    return local_runner and "://" not in str(paths) and not given.get("processor")


def _reuse_buffers() -> None:
    """Else glibc gives each block's arrays back to the kernel, which must clear them again."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_THRESHOLD, 32 << 20)
        libc.mallopt(_M_TRIM_THRESHOLD, 128 << 20)
        libc.mallopt(_M_ARENA_MAX, 1)
        os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
