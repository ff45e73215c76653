"""The Beam-free core. `__all__` is its public API; modules that start with `_` are private."""

# Nothing here may import Polars: `--help` passes through this file.
from .model.errors import BeamlogsError, RunFailed, UsageError
from .model.options import ParseOptions, Selection
from .processing.processor import Processor

__all__ = ["BeamlogsError", "ParseOptions", "Processor", "RunFailed", "Selection", "UsageError"]
