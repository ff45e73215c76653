"""The Beam-free core. `__all__` is its public API, and `beamlogs.transforms` has the transforms."""

import importlib
from typing import TYPE_CHECKING, Any

from .model.budget import Budget
from .model.errors import BeamlogsError, RunFailed, UsageError
from .model.options import ColumnOptions, ParseOptions, Selection
from .model.totals import Totals
from .processing.processor import Processor

if TYPE_CHECKING:
    from .analysis.patterns.tables import mine_patterns
    from .generate.log import GeneratedLog
    from .previews import KnownFormat, Preview, list_formats, preview
    from .report.options import ReportOptions
    from .results import Results

# These import Polars, for which `--help` must not wait.
_LAZY = {
    "GeneratedLog": ".generate.log",
    "KnownFormat": ".previews",
    "Preview": ".previews",
    "ReportOptions": ".report.options",
    "Results": ".results",
    "list_formats": ".previews",
    "mine_patterns": ".analysis.patterns.tables",
    "preview": ".previews",
}

__all__ = [
    "BeamlogsError",
    "Budget",
    "ColumnOptions",
    "GeneratedLog",
    "KnownFormat",
    "ParseOptions",
    "Preview",
    "Processor",
    "ReportOptions",
    "Results",
    "RunFailed",
    "Selection",
    "Totals",
    "UsageError",
    "list_formats",
    "mine_patterns",
    "preview",
]


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module 'beamlogs' has no attribute '{name}'")
    return getattr(importlib.import_module(_LAZY[name], __name__), name)
