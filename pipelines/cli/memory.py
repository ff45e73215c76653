"""Warn before the local runner, which holds every session's hits in memory, runs out of it."""

import os
from pathlib import Path

# Peak memory for each byte of log, if a third of the hits are page views. See docs/performance.md.
_PER_BYTE = 0.25
_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def machine_memory() -> int | None:
    if not hasattr(os, "sysconf"):
        return None
    physical = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    limit = _CONTAINER_LIMIT.read_text().strip() if _CONTAINER_LIMIT.exists() else ""
    return min(physical, int(limit)) if limit.isdigit() else physical


def memory_warning(log_bytes: int, all_requests: bool, memory: int | None) -> str | None:
    needed = log_bytes * _PER_BYTE * (3 if all_requests else 1)
    if memory is None or needed < memory * 0.75:
        return None
    return (
        f"warning: the sessions of {log_bytes / 1e9:,.1f} GB of logs may take {needed / 1e9:,.1f} "
        f"GB of memory, and this machine has {memory / 1e9:,.1f}. --runner FlinkRunner and "
        "--runner SparkRunner spill to disk, and need only Java."
    )
