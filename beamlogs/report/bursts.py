"""Bursts of errors: spans with far more of them than is usual in the same log."""

import polars as pl

from .aggregates import SLOT

_SECONDS = int(SLOT.total_seconds())
# Fewer errors than this are no burst, however quiet the log is.
_FEWEST_ERRORS = 5
# A slot is hot at this many times the usual errors, and so many deviations above them.
_TIMES_USUAL, _SLOT_DEVIATIONS = 3, 3
# A whole burst must stand out further, since a long log has many chances to show one.
_BURST_DEVIATIONS = 5
# A service is down where this share of its records are errors.
_DOWN = 0.75
# Seconds between two hot slots of one burst: whatever happened, and if all but nothing worked.
_ANY_GAP, _SILENT_GAP, _DOWN_GAP = _SECONDS, 1800, 86_400
_BLOCKS, _FEWEST_UP = 12, 3

_START, _ERRORS, _FINE = pl.col("start"), pl.col("errors"), pl.col("fine")


def find_bursts(slots: pl.DataFrame) -> pl.DataFrame:
    """Slots, with `start` in seconds, `count` and `errors`, in; those in a `burst` out."""
    slots = slots.with_columns(fine=pl.col("count") - _ERRORS).sort("start")
    up = slots.filter(_around(_ERRORS) < _DOWN * _around(pl.col("count")))
    # An error log has nothing but errors, and so is never up.
    is_ever_up = up.height >= _FEWEST_UP
    errors, odds = _usual(up if is_ever_up else slots)
    usual = pl.max_horizontal(errors, _FINE * odds if is_ever_up else 0)
    least = pl.max_horizontal(_TIMES_USUAL * usual, usual + _SLOT_DEVIATIONS * usual.sqrt())
    hot = slots.with_columns(usual=usual, failed=_ERRORS.cum_sum(), worked=_FINE.cum_sum()).filter(
        least < _ERRORS
    )

    gap = _START.diff() - _SECONDS
    failed, worked = pl.col("failed").diff() - _ERRORS, pl.col("worked").diff() - _FINE
    stayed_down = (failed >= _DOWN * (failed + worked)) & (
        gap <= _DOWN_GAP if is_ever_up else (gap <= _SILENT_GAP) & (failed == 0)
    )
    begins = ~((gap <= _ANY_GAP) | stayed_down).fill_null(False)
    spans = hot.group_by(burst=begins.cum_sum()).agg(first=_START.min(), last=_START.max())
    members = slots.join_asof(spans.sort("first"), left_on="start", right_on="first")
    total, expected = _ERRORS.sum().over("burst"), usual.sum().over("burst")
    return (
        members.filter(pl.col("last") >= _START)
        .filter(total >= _FEWEST_ERRORS, total >= expected + _BURST_DEVIATIONS * expected.sqrt())
        .select("burst", "start", "count", "errors")
    )


def _around(counts: pl.Expr) -> pl.Expr:
    return counts + counts.shift(1, fill_value=0) + counts.shift(-1, fill_value=0)


def _usual(slots: pl.DataFrame) -> tuple[float, float]:
    """The errors in a slot, and for each record that is none, in the median hour."""
    span = slots.select(_START.max() - _START.min()).item() or 0
    length = min(max(span // _SECONDS // _BLOCKS, 1), 3600 // _SECONDS)
    blocks = slots.group_by(_START // (length * _SECONDS)).agg(_ERRORS.sum(), _FINE.sum())
    # A log of one or two slots has nothing to hold them against.
    if blocks.height < _FEWEST_UP:
        return 0, 0
    return blocks.select(
        _ERRORS.quantile(0.5, "lower") / length,
        odds=(_ERRORS / _FINE.clip(1)).quantile(0.5, "lower"),
    ).row(0)
