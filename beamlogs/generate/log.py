"""Which log to make up, and where to write it."""

import io
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import polars as pl
from xopen import xopen

from ..model.errors import UsageError, unknown_name
from .access import access_log
from .app import app_log
from .cloudfront import cloudfront_log

_KINDS, _ADDRESSES = ("access", "app", "cloudfront"), ("documentation", "public")
_MOST_DAYS = 3660


@dataclass(frozen=True, kw_only=True)
class GeneratedLog:
    """A made-up log, the same for the same seed. Each field is the `generate` flag of its name."""

    kind: str = "access"
    lines: int = 10_000
    seed: int = 0
    days: int = 7
    addresses: str = "documentation"
    pattern: str | None = None
    pattern_rate: float = 0.05

    def __post_init__(self) -> None:
        for name, known in (("kind", _KINDS), ("addresses", _ADDRESSES)):
            if getattr(self, name) not in known:
                raise unknown_name(name, getattr(self, name), known)
        if not 1 <= self.days <= _MOST_DAYS:
            raise UsageError(f"--days: a log covers 1 to {_MOST_DAYS:,} days")
        if min(self.lines, self.seed) < 0 or not 0 <= self.pattern_rate <= 1:
            raise UsageError("lines and seed must be 0 or more, and pattern_rate from 0 to 1")
        if self.pattern and self.kind != "app":
            raise UsageError("--pattern goes with --kind app")

    def chunks(self) -> Iterator[pl.Series]:
        """Its text in order, as series of strings: each a line, or an event with its trace."""
        extent = self.lines, self.seed, self.days
        if self.kind == "app":
            return app_log(*extent, self.pattern, self.pattern_rate)
        log = access_log if self.kind == "access" else cloudfront_log
        return log(*extent, self.addresses == "public")

    def write(self, output: str | os.PathLike[str], *, force: bool = False) -> str:
        """Write it to a local file, a folder or `-`, and give the path. `.gz` compresses.

        A file that exists is refused, unless `force` is given.
        """
        return write_log(self.chunks(), os.fspath(output), f"{self.kind}.log", force)


def write_log(
    chunks: Iterable[pl.Series], output: str, default_name: str, force: bool = False
) -> str:
    """Write to a file, a folder (a name with no ending is one) or `-`, and give the path."""
    if "://" in output:
        raise UsageError(f"generate writes local files only: copy the log to {output} afterwards")
    path = output = os.path.expanduser(output)
    if output != "-" and (os.path.isdir(output) or not os.path.splitext(output)[1]):
        path = output if os.path.isfile(output) else os.path.join(output, default_name)
    if path != "-" and os.path.isfile(path) and not force:
        raise UsageError(f"{path} exists, and may be a real log. --force overwrites it.")
    try:
        os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
        file = xopen(path, "wb", threads=0)
    except OSError as error:
        raise UsageError(f"cannot write to {path}: {error.strerror}") from None
    with file:
        for lines in chunks:
            text = io.BytesIO()
            lines.to_frame().write_csv(text, include_header=False, quote_style="never")
            file.write(text.getbuffer())
    return path
