"""How the keys of a range join are compared, and numbered by block."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Any

import polars as pl

from ..model.errors import UsageError
from ..model.values import to_duration

BlockSize = int | float | str | timedelta

# Far enough from the ends of Int128 that the difference of two blocks still fits.
_LAST_BLOCK = 1e30
_LONGEST_PREFIX = 15


class Scale:
    def keys(self, column: pl.Series) -> pl.Series:
        """The column that rows are joined on, in a form that compares with `bounds`."""
        return column.fill_nan(None) if column.dtype.is_float() else column

    def stand_ins(self, keys: pl.Series) -> pl.Series:
        """What is looked up first for each key, and decides its block."""
        return keys

    def holds_keys_with_stand_ins(self, start: pl.Expr, end: pl.Expr) -> pl.Expr:
        """Whether a range may be asked for in any block, as those keys go with their stand-ins."""
        return pl.lit(False)

    def bounds(self, column: pl.Series) -> pl.Series:
        return column

    def blocks(self, keys: pl.Series) -> pl.Series:
        """Each key's block, as an Int128 that never falls as keys rise."""
        raise NotImplementedError

    def show(self, bound: Any) -> str:
        return "no limit" if bound is None else str(bound)


@dataclass(frozen=True)
class _Numbers(Scale):
    size: float

    def blocks(self, keys: pl.Series) -> pl.Series:
        if keys.dtype.is_temporal():
            keys = (keys.cast(pl.Datetime) if keys.dtype == pl.Date else keys).to_physical()
        # Rounding can move a key to the next block, but it moves an equal bound with it.
        blocks = (keys.cast(pl.Float64) / self.size).floor().fill_nan(_LAST_BLOCK)
        return blocks.clip(-_LAST_BLOCK, _LAST_BLOCK).cast(pl.Int128)


@dataclass(frozen=True)
class _Texts(Scale):
    prefix_bytes: int

    def blocks(self, keys: pl.Series) -> pl.Series:
        digits = 2 * self.prefix_bytes
        prefix = keys.cast(pl.Binary).bin.encode("hex").str.head(digits).str.pad_end(digits, "0")
        return prefix.str.to_integer(base=16, dtype=pl.Int128)


def scale_for(dtype: Any, size: BlockSize | None) -> Scale:
    if dtype.is_temporal():
        unit = "ns" if dtype == pl.Time else getattr(dtype, "time_unit", "us")
        if isinstance(size, int | float):
            raise UsageError(f"a block of times is a duration such as '1h', not {size}")
        duration = pl.Series([to_duration(size or "1h")]).cast(pl.Duration(unit))  # type: ignore[arg-type]
        return _Numbers(max(duration.to_physical().item(), 1))
    if dtype.is_numeric():
        size = 1 if size is None else size
        if not isinstance(size, int | float) or not size > 0:
            raise UsageError(f"a block of numbers has a size above 0, not {size!r}")
        return _Numbers(size)
    if dtype in (pl.String, pl.Binary):
        size = 2 if size is None else size
        if not isinstance(size, int) or not 1 <= size <= _LONGEST_PREFIX:
            raise UsageError(f"a block of texts shares 1 to {_LONGEST_PREFIX} bytes, not {size!r}")
        return _Texts(size)
    raise UsageError(f"a range join needs a number, a time or a text as its key, not {dtype}")
