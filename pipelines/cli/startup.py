"""Shorten a command's run in ways that only the owner of a process may."""

import ctypes
import gc
import importlib
import os
import platform
import sys
from argparse import Namespace

from beamlogs.parsing.native import mention_missing_scanner

from .terminal import say

# Beam imports every connector whose client is installed, which is half of its import time.
# These come with its extras, so it is made to do without them.
_CONNECTORS = ("google.cloud", "google.auth", "google.api_core", "apitools", "boto3", "azure")
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def start_up(settings: Namespace, module: str) -> None:
    """Import the slow module that a run needs. A program that has Beam already is left as it is."""
    mention_missing_scanner(say)
    if "apache_beam" in sys.modules:
        return
    _reuse_buffers()
    # Large pages spare Polars most of its page faults. NumPy's idle threads would spin.
    os.environ.setdefault("POLARS_THP", "1" if sys.platform == "linux" else "0")
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    hidden = _CONNECTORS if _stays_local(settings) else ()
    absent = [name for name in hidden if name not in sys.modules]
    # Imports leave no garbage, but would have the collector search for it again and again.
    gc.disable()
    sys.modules.update(dict.fromkeys(absent))  # type: ignore[arg-type]
    try:
        importlib.import_module(module)
    finally:
        for name in absent:
            del sys.modules[name]
        gc.freeze()
        gc.enable()


def needs_no_pipeline(settings: Namespace) -> bool:
    """Whether a query in this process can do all that the flags ask."""
    given = vars(settings)
    return _stays_local(settings) and not (given.get("geo_db") or given.get("asn_db"))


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
        os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
